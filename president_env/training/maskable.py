"""sb3-contrib's MaskablePPO, learning one seat against agents."""

import math
import time
import warnings
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch import Tensor, nn

from president_env.encoding.lists import lists_of
from president_env.envs.sb3 import PresidentVecEnv
from president_env.networks.columns import choose_columns, cut_columns
from president_env.networks.featurizers import Featurizer, network_inputs
from president_env.training.config import STEPS_IN_ROUND, Config
from president_env.training.dense import load_layers
from president_env.training.job import Job
from president_env.training.soap import Soap

LISTED = 48  # moves of a position in version 2


class HandEpisodes(VecEnvWrapper):
    """The network's inputs as observations, and each hand as an episode.

    For a policy whose moves share outputs, the slots of all actions follow the inputs.
    """

    def __init__(self, tables: PresidentVecEnv, featurizer: Featurizer) -> None:
        self.tables, self.featurizer, self.seconds = tables, featurizer, 0.0
        nothing = np.zeros((0, featurizer.encoding.size), np.int8)
        seen = self.inputs(nothing, np.zeros((0, featurizer.encoding.actions), np.int8))
        super().__init__(
            tables, spaces.Box(0, np.iinfo(seen.dtype).max, seen.shape[1:], seen.dtype)
        )

    def inputs(self, observations: Any, masks: np.ndarray | None = None) -> np.ndarray:
        """Return the policy's observations (N, k). The masks are by default the tables' own."""
        if self.featurizer.name == "columns":
            return cut_columns(self.featurizer.columns, observations)
        masks = self.tables.action_masks() if masks is None else masks
        inputs, slots = self.featurizer(observations, masks)
        return np.hstack([inputs, slots.reshape(len(slots), np.prod(slots.shape[1:]))])

    def reset(self) -> np.ndarray:
        return self.inputs(self.venv.reset())

    def step_wait(self) -> Any:
        started = time.perf_counter()
        observations, rewards, _, infos = self.venv.step_wait()
        inputs = self.inputs(observations)
        self.seconds += time.perf_counter() - started
        return inputs, rewards, self.tables.hand_ended, infos


class ListedMoves(HandEpisodes):
    """For version 2: an action is a place in the list of legal moves, so only those are scored.

    The rare position with more than `LISTED` moves offers a random choice of them.
    """

    def __init__(self, tables: PresidentVecEnv, featurizer: Featurizer, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        super().__init__(tables, featurizer)
        self.action_space = spaces.Discrete(LISTED)

    def inputs(self, observations: Any, masks: np.ndarray | None = None) -> np.ndarray:
        every = lists_of(self.tables.action_masks() if masks is None else masks)
        self.legal = np.pad(every, ((0, 0), (0, LISTED)), constant_values=-1)[:, :LISTED]
        for row in np.flatnonzero((every[:, LISTED:] >= 0).any(axis=1)):
            self.legal[row] = self.rng.choice(every[row][every[row] >= 0], LISTED, replace=False)
        inputs, found = self.featurizer.listed(observations, self.legal)
        slots = np.zeros((*self.legal.shape, found.shape[1]), np.int16)
        slots[self.legal >= 0] = found
        return np.hstack([inputs, slots.reshape(len(slots), LISTED * found.shape[1])])

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(self.legal[np.arange(len(actions)), actions])

    def env_method(self, method_name: str, *arguments: Any, **options: Any) -> Any:
        if method_name == "action_masks":
            return self.legal >= 0
        return super().env_method(method_name, *arguments, **options)


class Trunk(BaseFeaturesExtractor):
    """The layers that the policy and the critic share. Any slots pass through."""

    def __init__(self, observation_space: spaces.Box, sizes: tuple[int, ...]) -> None:
        super().__init__(observation_space, sizes[-1])
        self.inputs = sizes[0]
        self.layers = nn.Sequential(
            *(m for a, b in pairwise(sizes) for m in (nn.Linear(a, b), nn.ReLU(True)))
        )

    def forward(self, seen: Tensor) -> Tensor:
        if seen.shape[1] == self.inputs:
            return self.layers(seen)
        return torch.cat([self.layers(seen[:, : self.inputs]), seen[:, self.inputs :]], dim=1)


class SharedOutputs(nn.Linear):
    """Each action's logit is the sum of the outputs at its slots."""

    def __init__(self, width: int, featurizer: Featurizer) -> None:
        super().__init__(width, featurizer.outputs)
        self.actions = LISTED if featurizer.version == 2 else featurizer.encoding.actions

    def forward(self, hidden: Tensor) -> Tensor:
        outputs = super().forward(hidden[:, : self.in_features])
        slots = hidden[:, self.in_features :]
        return outputs.gather(1, slots.long()).view(len(hidden), self.actions, -1).sum(dim=2)


class ValueWithoutSlots(nn.Linear):
    """This value head ignores the slots that follow the trunk's outputs."""

    def forward(self, hidden: Tensor) -> Tensor:
        return super().forward(hidden[:, : self.in_features])


class PolicyLayers(NamedTuple):
    """The part of SB3's policy that plays, as a `Trainer` shows it to the run."""

    featurizer: Featurizer
    layers: list[nn.Module]

    def dense_layers(self) -> list[nn.Module]:
        return self.layers


class MaskableTrainer:
    """This `Trainer` runs MaskablePPO on a `PresidentVecEnv`, one rollout to a round."""

    Settings = Config

    def __init__(self, job: Job) -> None:
        rules, seed, device = job.rules, job.seed, job.device
        self.config: Config = job.settings
        config = self.config
        if job.start:
            featurizer = job.start.featurizer
        elif config.version == 2:
            featurizer = network_inputs(rules, version=2)
        else:
            columns = choose_columns(rules, config.version, config.history)
            featurizer = Featurizer("columns", rules, config.version, columns)
        tables = PresidentVecEnv(
            max(config.tables // job.count, 1),
            job.opponents,
            rules,
            reward=config.place_rewards(rules),
            version=featurizer.version,
            dtype=np.int8,
        )
        listed = featurizer.version == 2
        self.steps = STEPS_IN_ROUND * tables.num_envs
        self.env = (
            ListedMoves(tables, featurizer, seed) if listed else HandEpisodes(tables, featurizer)
        )
        batch = min(max(config.batch // job.count, 2), self.steps)
        while (
            self.steps % batch == 1
        ):  # MaskablePPO divides by each batch's spread, and one has none
            batch += 1
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")
            self.model = MaskablePPO(
                "MlpPolicy",
                self.env,
                n_steps=STEPS_IN_ROUND,
                batch_size=batch,
                n_epochs=1,
                gamma=1.0,
                gae_lambda=config.gae_lambda,
                vf_coef=1.0,
                max_grad_norm=1.0,
                policy_kwargs={
                    "features_extractor_class": Trunk,
                    "features_extractor_kwargs": {"sizes": (featurizer.inputs, *config.widths)},
                    "net_arch": [],
                    **({"optimizer_class": Soap} if config.optimizer == "soap" else {}),
                },
                seed=seed,
                device=device,
            )
        self.model.set_logger(Logger(None, []))
        policy = self.model.policy
        if listed or featurizer.name != "columns":
            policy.action_net = SharedOutputs(config.widths[-1], featurizer).to(device)
            policy.value_net = ValueWithoutSlots(config.widths[-1], 1).to(device)
            policy.optimizer = policy.optimizer_class(
                policy.parameters(), **policy.optimizer_kwargs
            )
        self.layers = [*policy.features_extractor.modules(), policy.action_net]
        self.network = PolicyLayers(featurizer, self.layers)
        if job.start:
            load_layers(self.layers, job.start.layers)
        job.keep("network", policy)
        job.share(policy.optimizer)

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        model, steps = self.model, self.steps
        rate, model.ent_coef = self.config.schedule(progress)
        model.lr_schedule = lambda _: rate
        for layer in self.layers:
            layer.requires_grad_(progress >= self.config.warm_up)
        started, self.env.seconds = time.perf_counter(), 0.0
        try:
            model.learn(steps, reset_num_timesteps=False)
        except ValueError:  # torch's own check of the probabilities
            if all(weight.isfinite().all() for weight in model.policy.parameters()):
                raise
            return steps, {"train/loss": math.nan}
        share = self.env.seconds / (time.perf_counter() - started)
        metrics = {**model.logger.name_to_value, "time/environment_share": share}
        if math.isnan(metrics["train/explained_variance"]):  # a round whose returns are all alike
            del metrics["train/explained_variance"]
        return steps, metrics
