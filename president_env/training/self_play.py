"""PPO straight on the engine, with one policy in every seat or in one seat against an agent.

A hand is a whole episode for each seat: its reward stands for all that it does for the match.
"""

import dataclasses
import functools
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from president_env.agents.registry import Entrant
from president_env.networks.checkpoint import Checkpoint
from president_env.networks.featurizers import network_inputs
from president_env.options import Rules
from president_env.training.config import SelfPlayConfig
from president_env.training.importance_sampling import Batch, batches
from president_env.training.mixed import SIDE_BY_SIDE, training_table
from president_env.training.network import (
    Network,
    ValueAndBeliefs,
    export_layers,
    export_state,
    load_layers,
    restore_state,
)
from president_env.training.rollout import HIDDEN_RANKS, Rollout, RolloutWorker, join
from president_env.training.soap import Soap
from president_env.training.win_probability import WinProbability

CLIP = 0.2
ROUNDS_BETWEEN_TABLES = 3  # so that each drawn table stays for about two matches
VALUE_NETWORK_WEIGHT = 0.003  # so small that it has no say in how far gradients are shrunk
CHANCES = "chances."  # begins their keys in a checkpoint


class SelfPlay:
    """This `Trainer` plays a round at all its tables, and then makes one epoch of PPO on it."""

    def __init__(
        self,
        rules: Rules,
        config: SelfPlayConfig,
        seed: int,
        device: torch.device,
        opponent: Entrant | None,
        start_from: Checkpoint | None,
        mixed: bool = False,
    ) -> None:
        self.config, self.device, self.seed, self.rounds = config, device, seed, 0
        scores, version = config.match_weight > 0, config.version
        fresh = network_inputs(rules, history=config.history, scores=scores, version=version)
        self.policy = start_from or Checkpoint(fresh)
        if config.kl:
            self.policy = dataclasses.replace(self.policy, sample=True)
        featurizer, general = self.policy.featurizer, self.policy.general
        torch.manual_seed(seed)
        hidden = HIDDEN_RANKS if general else 52 * (rules.players - 1)
        self.network = Network(featurizer.inputs, config.widths, featurizer.outputs, hidden)
        if general and config.appraise:
            known = self.policy.value_layers
            width = len(known[0][1]) if known else max(3 * config.widths[-1] // 4, 1)
            self.network.appraiser = ValueAndBeliefs(featurizer.inputs, width)
            if known:
                load_layers(self.network.appraiser, known)
        if start_from:
            load_layers(self.network.policy_layers(), start_from.layers)
        self.weights = list(self.network.to(device).parameters())
        self.optimizer = (Soap if config.optimizer == "soap" else torch.optim.Adam)(self.weights)
        self.chances, self.mixed = WinProbability(None if mixed else rules.players), mixed

        # The products are too small for torch to share well, so threads take a part of the tables
        # each. An opponent may be the user's own object, which only one thread may call.
        self.cores = torch.get_num_threads()
        threads = 1 if opponent else min(self.cores, 2 if device.type == "cpu" else SIDE_BY_SIDE)
        count = SIDE_BY_SIDE if mixed else threads
        self.size, self.learners = max(config.tables // count, 1), min(threads, 3)
        self.workers = [
            self._worker(training_table(seed, n, config.presets) if mixed else rules, n, opponent)
            for n in range(count)
        ]
        self.threads = ThreadPoolExecutor(
            threads, initializer=torch.set_flush_denormal, initargs=(True,)
        )
        self.each = self.threads.map if threads > 1 else map

    def _worker(self, rules: Rules, number: int, opponent: Entrant | None = None) -> RolloutWorker:
        return RolloutWorker(
            rules, self.policy, self.config, self.size, self.seed + number, opponent
        )

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        torch.set_num_threads(self.cores // self.learners if self.device.type == "cpu" else 1)
        try:
            return self._round(progress)
        finally:
            torch.set_num_threads(self.cores)

    def _round(self, progress: float) -> tuple[int, dict[str, float]]:
        """Collect the rollouts and learn from them. Return the steps and the metrics."""
        started, self.rounds = time.perf_counter(), self.rounds + 1
        if self.mixed and self.rounds % ROUNDS_BETWEEN_TABLES == 0:
            number = SIDE_BY_SIDE - 1 + self.rounds // ROUNDS_BETWEEN_TABLES
            if (place := number % SIDE_BY_SIDE) >= len(presets := self.config.presets):
                self.workers[place] = self._worker(
                    training_table(self.seed, number, presets), number
                )
        rollouts = list(self.each(lambda w: w.play(self.network, self.chances), self.workers))
        hands = [(w.engine.rules, *w.hands) for w in self.workers if len(w.hands.over)]
        if self.config.match_weight and hands:
            self.chances.learn(hands)
        if len(rollouts) > self.learners:
            rollouts = list(
                self.each(join, (rollouts[n :: self.learners] for n in range(self.learners)))
            )
        steps, metrics = self._update(rollouts, progress)
        share = self.workers[0].environment_seconds / (time.perf_counter() - started)
        return steps, metrics | {"time/environment_share": share}

    def _update(self, rollouts: list[Rollout], progress: float) -> tuple[int, dict[str, float]]:
        """Take a gradient step for each minibatch, of which each thread has a part."""
        self.optimizer.param_groups[0]["lr"], entropy_weight = self.config.schedule(progress)
        if not all(len(rollout.ready()) for rollout in rollouts):
            return 0, {}  # at a very few tables, no decision may have its return yet
        steps = sum(len(rollout.ready()) for rollout in rollouts)
        warm = progress >= self.config.warm_up
        critics = torch.nn.ModuleList(filter(None, (self.network.critic, self.network.appraiser)))
        self.learning = self.weights if warm else list(critics.parameters())
        spread = (
            np.nanstd(join([r.advantages() * r.decisions.ratios**0.5 for r in rollouts])) + 1e-8
        )
        # All batches have one size, because each new size costs torch a compilation.
        kept, batch = round(steps * self.config.keep), self.config.batch
        shape = max(round(kept / batch), 1), max(min(batch, kept) // len(rollouts), 1)
        minibatches = self.each(
            lambda rollout, worker: batches(rollout, spread, self.config.keep, shape, worker.rng),
            rollouts,
            self.workers,
        )
        gradients = functools.partial(self._gradients, spread=spread, entropy_weight=entropy_weight)
        for minibatch in zip(*minibatches, strict=True):
            parts, metrics = zip(*self.each(gradients, rollouts, minibatch), strict=True)
            self._step(
                [functools.reduce(Tensor.add_, halves) for halves in zip(*parts, strict=True)]
            )
        return steps, {name: metric.item() for name, metric in metrics[0].items()}

    def _gradients(
        self, rollout: Rollout, chosen: Batch, spread: float, entropy_weight: float
    ) -> tuple[Sequence[Tensor], dict[str, Tensor]]:
        """Return the gradients of PPO's clipped loss on one minibatch, and its metrics."""
        batch, targets = rollout.decisions.take(chosen.rows), rollout.returns.take(chosen.rows)
        taken, logs_then, returns, advantages, shares, move_shares = (
            torch.from_numpy(_narrowed(column)).to(self.device)
            for column in (
                batch.features.starts() + batch.choices,
                batch.log_probabilities,
                targets,
                (targets - batch.values) / spread,
                chosen.shares * batch.ratios,
                chosen.shares.repeat(
                    batch.features.counts
                ),  # entropy is of all moves, drawn or not
            )
        )
        inputs: Any = torch.from_numpy(batch.features.inputs).to(self.device)
        logs, values = self.network(batch.features._replace(inputs=inputs), batch.hidden)
        ratio = (log_ratio := logs.index_select(0, taken) - logs_then).exp()
        clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
        gain = torch.minimum(ratio * advantages, clipped * advantages).dot(shares)
        entropy = -(logs.exp() * logs).dot(move_shares)
        value_loss = (values - returns).square().dot(shares)
        loss = value_loss - gain - entropy_weight * entropy
        if self.config.kl:  # estimated from the moves that were drawn
            loss = loss + self.config.kl * (ratio * log_ratio - ratio + 1).dot(shares)
        if value_network := self.network.appraiser:
            losses = value_network.losses(inputs, batch.hidden, returns)
            loss = loss + VALUE_NETWORK_WEIGHT * losses.dot(shares)
        metrics = {
            "train/entropy": entropy,
            "train/value_loss": value_loss,
            "train/clip_fraction": (ratio != clipped).float().mean(),
        }
        return torch.autograd.grad(loss / self.learners, self.learning), metrics

    def _step(self, gradients: list[Tensor]) -> None:
        shrink = 1 / torch.nn.utils.get_total_norm(gradients).clamp(min=1)
        if isinstance(optimizer := self.optimizer, Soap):
            each = self.each if self.device.type == "cpu" else map
            list(each(lambda w, g: optimizer.move(w, g.mul_(shrink)), self.learning, gradients))
            return
        for weight, gradient in zip(self.learning, gradients, strict=True):
            weight.grad = gradient.mul_(shrink)
        optimizer.step()

    def checkpoint(self) -> Checkpoint:
        state = export_state(self.network, self.optimizer)
        for key, array in export_state(self.chances, self.chances.optimizer).items():
            state[CHANCES + key] = array
        values = export_layers(self.network.appraiser or ()) or self.policy.value_layers
        layers = export_layers(self.network.policy_layers())
        return dataclasses.replace(
            self.policy, layers=layers, trainer_state=state, value_layers=values
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        state = dict(checkpoint.trainer_state)
        keys = [key for key in state if key.startswith(CHANCES)]
        chances = {key.removeprefix(CHANCES): state.pop(key) for key in keys}
        if chances:  # format 1 has none
            restore_state(chances, self.chances, self.chances.optimizer)
        restore_state(state, self.network, self.optimizer)


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Return a column that any device can take, since Apple's GPUs have no float64."""
    return column.astype(np.float32) if column.dtype == np.float64 else column
