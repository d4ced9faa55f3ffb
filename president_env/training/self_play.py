"""PPO straight on the engine, with one policy in every seat or in one seat against an agent.

Each round plays one hand at every table and then learns from it once. A hand is a whole episode
for each seat: its reward stands for the points and for what the new title is worth.
"""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from president_env.agents.base import Agent
from president_env.agents.checkpoint import Checkpoint
from president_env.agents.features import choose_features, extract
from president_env.agents.seated import ask
from president_env.engine.rules import Rules, points_by_place
from president_env.engine.tables import Tables
from president_env.training.network import (
    Network,
    export_layers,
    export_state,
    has_bfloat16,
    restore_state,
)


@dataclass(frozen=True)
class SelfPlayConfig:
    tables: int = 1024  # hands in a round
    widths: tuple[int, ...] = (256, 256, 256)
    batch: int = 4096
    rate: float = 1e-3
    muon_rate: float = 1e-3
    entropy: tuple[float, float] = (0.07, 0.01)  # its weight at the start and at the end
    gae_lambda: float = 0.8
    clip: float = 0.2
    guess_weight: float = 0.0
    value_weight: float = 1.0
    peek: bool = True
    history: bool = True
    decay: float = 0.0
    title: float = 0.5


def place_values(rules: Rules, title: float = 0.5) -> np.ndarray:
    """What each place is worth: its points, and the head start that it gives in the next hand."""
    points = np.array(points_by_place(rules), float)
    head_start = np.linspace(1, -1, rules.players) * (title if any(rules.exchange) else 0.15)
    values = 0.8 * points / max(points.max(), 1) + head_start * (rules.max_hands != 1)
    return values - values.mean()


class Rollout(NamedTuple):
    inputs: Tensor
    masks: Tensor
    hidden: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class SelfPlay:
    def __init__(
        self,
        rules: Rules,
        config: SelfPlayConfig,
        seed: int,
        device: torch.device,
        opponent: tuple[Agent, str] | None = None,
        start_from: Checkpoint | None = None,
    ) -> None:
        self.rules, self.config, self.device, self.opponent = rules, config, device, opponent
        self.tables = Tables(config.tables * (rules.players if opponent else 1), rules, threads=1)
        self.tables.setup["place_rewards"][0, : rules.players] = place_values(rules, config.title)
        self.tables.start(seed)
        self.rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.features, widths = choose_features(rules, config.history), config.widths
        if start_from:
            self.features, widths = start_from.features, tuple(len(b) for _, b in start_from.layers[:-1])
        hidden = 52 * (rules.players - 1)
        self.network = Network(len(self.features), widths, self.tables.layout.actions, hidden)
        if start_from:
            for layer, (weight, bias) in zip(self.network.policy_layers(), start_from.layers, strict=True):
                layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        self.network.to(device)
        self.dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        matrices = [layer.weight for layer in (*self.network.trunk, self.network.critic[0])] if config.muon_rate else []
        rest = [p for p in self.network.parameters() if not any(p is m for m in matrices)]
        self.optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, fused=True)]
        if matrices: self.optimizers.append(torch.optim.Muon(matrices, weight_decay=config.decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"))
        self.environment_seconds = 0.0

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        """One round, at this fraction of the run. Returns its decisions and its figures."""
        with torch.no_grad(), self._autocast():
            rollout = self._play_hands()
        return len(rollout.actions), self._update(rollout, progress)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def _play_hands(self) -> Rollout:
        tables, players = self.tables, self.rules.players
        rewards, ended = tables.outcomes()
        games, steps, turns = tables.everyone, [], []
        tables.step(games, np.full(len(games), -1), rewards, ended, restart=True, to_choice=True)
        while len(games):
            actors = tables.s.game.actor[games]
            ours = actors == games % players if self.opponent else np.ones(len(games), bool)
            actions = np.empty(len(games), np.int64)
            if self.opponent and not ours.all():
                actions[~ours] = ask(tables, games[~ours], *self.opponent)
            if ours.any():
                *step, values = self._decide(games[ours])
                actions[ours] = step[3].cpu().numpy()
                steps.append(step)
                turns.append((games[ours] * players + actors[ours], values.cpu().numpy()))
            tables.step(games, actions, rewards, ended, restart=True, to_choice=True)
            games = games[ended[games] == 0]
        advantages, returns = credit(turns, rewards.ravel(), self.config.gae_lambda)
        advantages /= advantages.std() + 1e-8
        columns = [torch.cat(column) for column in zip(*steps, strict=True)]
        return Rollout(*columns, self._tensor(advantages), self._tensor(returns))

    def _decide(self, games: np.ndarray) -> tuple[Tensor, ...]:
        inputs = self._tensor(extract(self.features, self.tables.observe(games)))
        masks = self._tensor(self.tables.masks(games).view(bool))
        hidden = self._tensor(self.tables.other_hands(games))
        logs, values, _ = self.network(inputs.to(self.dtype), masks, hidden.to(self.dtype) * self.config.peek)
        # The first action whose running total passes a uniform draw: never a masked one.
        totals = logs.exp().cumsum(dim=1)
        draws = self._tensor(self.rng.random((len(games), 1), np.float32)) * totals[:, -1:] * 0.999999
        actions = (totals <= draws).sum(dim=1)
        return inputs, masks, hidden, actions, logs.gather(1, actions[:, None])[:, 0], values

    def _update(self, rollout: Rollout, progress: float) -> dict[str, float]:
        config = self.config
        entropy_weight = float(np.interp(progress, (0, 1), config.entropy))
        for optimizer, rate in zip(self.optimizers, (config.rate, config.muon_rate)):
            optimizer.param_groups[0]["lr"] = rate * max(1 - progress, 0.02)
        order = self._tensor(self.rng.permutation(len(rollout.actions)))
        for rows in order.tensor_split(max(1, round(len(order) / config.batch))):
            batch = Rollout(*(column.index_select(0, rows) for column in rollout))
            hidden = batch.hidden.to(self.dtype)
            with self._autocast():
                logs, values, trunk = self.network(batch.inputs.to(self.dtype), batch.masks, hidden * config.peek)
                guess_loss = torch.nn.functional.mse_loss(self.network.guess(trunk), hidden) if config.guess_weight else 0
            ratio = (logs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probabilities).exp()
            clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
            gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
            entropy = -(logs.exp() * logs).sum(dim=1).mean()
            value_loss = (values - batch.returns).square().mean()
            loss = config.value_weight * value_loss - gain - entropy_weight * entropy + config.guess_weight * guess_loss
            self.network.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            for optimizer in self.optimizers:
                optimizer.step()
        return {
            "entropy": entropy.item(),
            "value_loss": value_loss.item(),
            "clip_fraction": (ratio != clipped).float().mean().item(),
        }

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def checkpoint(self) -> Checkpoint:
        layers = export_layers(self.network.policy_layers())
        state = export_state(self.network, self.optimizers)
        return Checkpoint(self.rules, self.features, layers, trainer_state=state)

    def restore(self, checkpoint: Checkpoint) -> None:
        restore_state(checkpoint.trainer_state, self.network, self.optimizers)


def credit(
    turns: list[tuple[np.ndarray, np.ndarray]], rewards: np.ndarray, gae_lambda: float
) -> tuple[np.ndarray, np.ndarray]:
    """Advantages and returns along each player's own turns.

    `turns` holds, step by step, who decided (as an index into `rewards`) and the critic's value.
    """
    ahead = rewards.astype(np.float32)  # each player's λ-return from their next turn on
    returns = []
    for who, values in reversed(turns):
        returns.append(ahead[who])
        ahead[who] = gae_lambda * ahead[who] + (1 - gae_lambda) * values
    targets = np.concatenate(returns[::-1])
    return targets - np.concatenate([values for _, values in turns]), targets
