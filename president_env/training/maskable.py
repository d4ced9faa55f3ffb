"""sb3-contrib's MaskablePPO, learning one seat against agents."""

import time
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch import Tensor, nn

from president_env.agents.neural.checkpoint import Checkpoint
from president_env.agents.neural.features import choose_features, extract
from president_env.agents.registry import AgentLike
from president_env.envs.sb3 import PresidentVecEnv
from president_env.options import Rules
from president_env.training.config import STEPS_IN_ROUND, Config
from president_env.training.network import export_layers, export_state, restore_state
from president_env.training.soap import Soap


class HandEpisodes(VecEnvWrapper):
    """The network's inputs as observations, and each hand as an episode rewarded by place."""

    def __init__(self, tables: PresidentVecEnv, features: np.ndarray) -> None:
        super().__init__(tables, spaces.Box(0, 4, (len(features),), np.int8))
        self.features, self.seat, self.seconds = features, tables._seat, 0.0

    def reset(self) -> np.ndarray:
        return extract(self.features, np.asarray(self.venv.reset()))

    def step_wait(self) -> Any:
        started = time.perf_counter()
        observations, rewards, _, infos = self.venv.step_wait()
        inputs = extract(self.features, np.asarray(observations))
        self.seconds += time.perf_counter() - started
        return inputs, rewards, self.seat.hand_ended, infos


class Trunk(BaseFeaturesExtractor):
    """The layers that the policy and the critic share."""

    def __init__(self, observation_space: spaces.Box, widths: tuple[int, ...]) -> None:
        super().__init__(observation_space, widths[-1])
        sizes = pairwise((observation_space.shape[0], *widths))
        self.layers = nn.Sequential(
            *(m for a, b in sizes for m in (nn.Linear(a, b), nn.ReLU(True)))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs)


class MaskableTrainer:
    def __init__(
        self,
        rules: Rules,
        config: Config,
        seed: int,
        device: torch.device,
        opponents: Sequence[AgentLike],
        saved: Checkpoint | None,
    ) -> None:
        self.rules, self.config = rules, config
        self.features = saved.features if saved else choose_features(rules, config.history)
        self.env = HandEpisodes(PresidentVecEnv(config.tables, opponents, rules), self.features)
        self.env.seat.tables.pay_by_place(config.place_rewards(rules))
        self.model = MaskablePPO(
            "MlpPolicy",
            self.env,
            n_steps=STEPS_IN_ROUND,
            batch_size=min(config.batch, STEPS_IN_ROUND * config.tables),
            n_epochs=1,
            gamma=1.0,
            gae_lambda=config.gae_lambda,
            vf_coef=1.0,
            max_grad_norm=1.0,
            policy_kwargs={
                "features_extractor_class": Trunk,
                "features_extractor_kwargs": {"widths": config.widths},
                "net_arch": [],
                "optimizer_class": Soap,
            },
            seed=seed,
            device=device,
        )
        self.model.set_logger(Logger(None, []))

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        model, steps = self.model, STEPS_IN_ROUND * self.config.tables
        rate, model.ent_coef = self.config.schedule(progress)
        model.lr_schedule = lambda _: rate
        started, self.env.seconds = time.perf_counter(), 0.0
        model.learn(steps, reset_num_timesteps=False)
        share = self.env.seconds / (time.perf_counter() - started)
        return steps, {**model.logger.name_to_value, "time/environment_share": share}

    def checkpoint(self) -> Checkpoint:
        policy = self.model.policy
        layers = export_layers([*policy.features_extractor.modules(), policy.action_net])
        state = export_state(policy, policy.optimizer)
        return Checkpoint(self.rules, self.features, layers, trainer_state=state)

    def restore(self, checkpoint: Checkpoint) -> None:
        restore_state(checkpoint.trainer_state, self.model.policy, self.model.policy.optimizer)
