"""PPO straight on the engine, with one policy in every seat or in one seat against an agent.

A hand is a whole episode for each seat: its reward stands for all that it does for the match.
"""

import dataclasses
import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from president_env.agents.neural.checkpoint import Checkpoint
from president_env.agents.neural.features import choose_features
from president_env.agents.registry import Entrant
from president_env.options import Rules
from president_env.training.config import Config
from president_env.training.importance_sampling import Batch, batches
from president_env.training.network import (
    Network,
    export_layers,
    export_state,
    load_layers,
    restore_state,
)
from president_env.training.rollout import Rollout, RolloutWorker, join
from president_env.training.soap import Soap
from president_env.training.win_probability import WinProbability

CLIP = 0.2
CHANCES = "chances."  # begins their keys in a checkpoint


class SelfPlay:
    def __init__(
        self,
        rules: Rules,
        config: Config,
        seed: int,
        device: torch.device,
        opponent: Entrant | None,
        start_from: Checkpoint | None,
    ) -> None:
        self.config, self.device = config, device
        features = choose_features(rules, config.history, scores=config.match_weight > 0)
        self.policy = dataclasses.replace(
            start_from or Checkpoint(rules, features, [], by_strength=True), rules=rules
        )
        self.input_maker = self.policy.input_maker()
        torch.manual_seed(seed)
        hidden = 52 * (rules.players - 1)
        self.network = Network(
            self.input_maker.inputs, config.widths, self.input_maker.outputs, hidden
        )
        if start_from:
            load_layers(self.network.policy_layers(), start_from.layers)
        self.weights = list(self.network.to(device).parameters())
        self.optimizer = (Soap if config.optimizer == "soap" else torch.optim.Adam)(self.weights)
        self.chances = WinProbability(rules)

        # The products are too small for torch to share well, so two threads take half the tables
        # each. An opponent may be the user's own object, which only one thread may call.
        self.cores = torch.get_num_threads()
        halves = 2 if device.type == "cpu" and self.cores > 1 and not opponent else 1
        self.workers = [
            RolloutWorker(rules, config, config.tables // halves, seed + half, opponent)
            for half in range(halves)
        ]
        self.threads = ThreadPoolExecutor(
            halves, initializer=torch.set_flush_denormal, initargs=(True,)
        )
        self.each = self.threads.map if halves > 1 else map

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        torch.set_num_threads(self.cores // len(self.workers))
        try:
            return self._round(progress)
        finally:
            torch.set_num_threads(self.cores)

    def _round(self, progress: float) -> tuple[int, dict[str, float]]:
        started = time.perf_counter()
        play = functools.partial(
            RolloutWorker.play,
            network=self.network,
            input_maker=self.input_maker,
            chances=self.chances,
        )
        rollouts = list(self.each(play, self.workers))
        hands = join([rollout.hands for rollout in rollouts])
        if self.config.match_weight and len(hands.over):
            self.chances.learn(*hands)
        steps, figures = self._update(rollouts, progress)
        seconds = time.perf_counter() - started
        return steps, figures | {
            "time/environment_share": self.workers[0].environment_seconds / seconds
        }

    def _update(self, rollouts: list[Rollout], progress: float) -> tuple[int, dict[str, float]]:
        self.optimizer.param_groups[0]["lr"], entropy_weight = self.config.schedule(progress)
        if not all(len(rollout.ready()) for rollout in rollouts):
            return 0, {}  # at a very few tables, no decision may have its return yet
        steps = sum(len(rollout.ready()) for rollout in rollouts)
        warm = progress >= self.config.warm_up
        self.learning = self.weights if warm else list(self.network.critic.parameters())
        spread = (
            np.nanstd(join([r.advantages() * r.decisions.ratios**0.5 for r in rollouts])) + 1e-8
        )
        # All batches have one size, because each new size costs torch a compilation.
        kept, batch = round(steps * self.config.keep), self.config.batch
        shape = max(round(kept / batch), 1), max(min(batch, kept) // len(rollouts), 1)
        lessons = self.each(
            lambda rollout, worker: batches(rollout, spread, self.config.keep, shape, worker.rng),
            rollouts,
            self.workers,
        )
        gradients = functools.partial(self._gradients, spread=spread, entropy_weight=entropy_weight)
        for lesson in zip(*lessons, strict=True):
            parts, figures = zip(*self.each(gradients, rollouts, lesson), strict=True)
            self._step(
                [functools.reduce(Tensor.add_, halves) for halves in zip(*parts, strict=True)]
            )
        return steps, {name: figure.item() for name, figure in figures[0].items()}

    def _gradients(
        self, rollout: Rollout, chosen: Batch, spread: float, entropy_weight: float
    ) -> tuple[Sequence[Tensor], dict[str, Tensor]]:
        batch, targets = rollout.decisions.take(chosen.rows), rollout.returns.take(chosen.rows)
        taken, logs_then, returns, advantages, shares, move_shares = (
            torch.from_numpy(_narrowed(column)).to(self.device)
            for column in (
                batch.encoded.starts() + batch.choices,
                batch.log_probabilities,
                targets,
                (targets - batch.values) / spread,
                chosen.shares * batch.ratios,
                chosen.shares.repeat(batch.encoded.counts),  # entropy is of all moves, drawn or not
            )
        )
        logs, values = self.network(batch.encoded, batch.hidden)
        ratio = (logs.index_select(0, taken) - logs_then).exp()
        clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
        gain = torch.minimum(ratio * advantages, clipped * advantages).dot(shares)
        entropy = -(logs.exp() * logs).dot(move_shares)
        value_loss = (values - returns).square().dot(shares)
        loss = (value_loss - gain - entropy_weight * entropy) / len(self.workers)
        return torch.autograd.grad(loss, self.learning), {
            "train/entropy": entropy,
            "train/value_loss": value_loss,
            "train/clip_fraction": (ratio != clipped).float().mean(),
        }

    def _step(self, gradients: list[Tensor]) -> None:
        shrink = 1 / torch.nn.utils.get_total_norm(gradients).clamp(min=1)
        if isinstance(optimizer := self.optimizer, Soap):
            list(
                self.each(lambda w, g: optimizer.move(w, g.mul_(shrink)), self.learning, gradients)
            )
            return
        for weight, gradient in zip(self.learning, gradients, strict=True):
            weight.grad = gradient.mul_(shrink)
        optimizer.step()

    def checkpoint(self) -> Checkpoint:
        state = export_state(self.network, self.optimizer)
        for key, array in export_state(self.chances, self.chances.optimizer).items():
            state[CHANCES + key] = array
        layers = export_layers(self.network.policy_layers())
        return dataclasses.replace(self.policy, layers=layers, trainer_state=state)

    def restore(self, checkpoint: Checkpoint) -> None:
        state = dict(checkpoint.trainer_state)
        keys = [key for key in state if key.startswith(CHANCES)]
        chances = {key.removeprefix(CHANCES): state.pop(key) for key in keys}
        if chances:  # format 1 has none
            restore_state(chances, self.chances, self.chances.optimizer)
        restore_state(state, self.network, self.optimizer)


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Apple's GPUs have no float64."""
    return column.astype(np.float32) if column.dtype == np.float64 else column
