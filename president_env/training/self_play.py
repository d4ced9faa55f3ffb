"""PPO straight on the engine, with one policy in every seat or in one seat against an agent.

Each round plays one hand at every table and then learns from it once. A hand is a whole episode
for each seat: its reward stands for the points and for what the new title is worth.
"""

import time
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from president_env.agents.checkpoint import Checkpoint
from president_env.agents.features import choose_features, extract
from president_env.agents.registry import Entrant
from president_env.agents.seated import ask
from president_env.engine.rules import Rules
from president_env.engine.tables import Tables
from president_env.training.config import Config
from president_env.training.network import (
    Network,
    export_layers,
    export_state,
    has_bfloat16,
    restore_state,
)
from president_env.training.soap import Soap

CLIP = 0.2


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
        config: Config,
        seed: int,
        device: torch.device,
        opponent: Entrant | None,
        start_from: Checkpoint | None,
    ) -> None:
        self.rules, self.config, self.device = rules, config, device
        self.opponent = (opponent.build(seed), opponent.name) if opponent else None
        self.tables = Tables(config.tables * (rules.players if opponent else 1), rules, threads=1)
        self.tables.pay_by_place(config.place_rewards(rules))
        self.tables.start(seed)
        self.rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.features = (
            start_from.features if start_from else choose_features(rules, config.history)
        )
        actions, hidden = self.tables.layout.actions, 52 * (rules.players - 1)
        self.network = Network(len(self.features), config.widths, actions, hidden)
        if start_from:
            for layer, arrays in zip(self.network.policy_layers(), start_from.layers, strict=True):
                weight, bias = map(torch.tensor, arrays)
                layer.load_state_dict({"weight": weight, "bias": bias})
        self.network.to(device)
        self.optimizer = Soap(self.network.parameters())
        self.dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self._deciding = 0.0  # seconds of this round's play that the network took

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        started, self._deciding = time.perf_counter(), 0.0
        with torch.no_grad(), self._autocast():
            rollout = self._play_hands()
        environment = time.perf_counter() - started - self._deciding
        figures = self._update(rollout, progress)
        figures["time/environment_share"] = environment / (time.perf_counter() - started)
        return len(rollout.actions), figures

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
        inputs, masks, hidden, taken, logs = map(torch.cat, zip(*steps, strict=True))
        return Rollout(
            inputs, masks, hidden, taken, logs, *map(self._tensor, (advantages, returns))
        )

    def _decide(self, games: np.ndarray) -> tuple[Tensor, ...]:
        inputs = self._tensor(extract(self.features, self.tables.observe(games)))
        masks = self._tensor(self.tables.masks(games).view(bool))
        hidden = self._tensor(self.tables.other_hands(games))
        started = time.perf_counter()
        logits, values = self.network(inputs.to(self.dtype), masks, hidden.to(self.dtype))
        # The first action whose running total passes a uniform draw: never a masked one.
        odds = logits.softmax(dim=1)
        totals = odds.cumsum(dim=1)
        draws = (
            self._tensor(self.rng.random((len(games), 1), np.float32) * 0.99999) * totals[:, -1:]
        )
        actions = (totals <= draws).sum(dim=1)
        logs = odds.gather(1, actions[:, None])[:, 0].log()
        self._deciding += time.perf_counter() - started
        return inputs, masks, hidden, actions, logs, values

    def _update(self, rollout: Rollout, progress: float) -> dict[str, float]:
        self.optimizer.param_groups[0]["lr"], entropy_weight = self.config.schedule(progress)
        order = self._tensor(self.rng.permutation(len(rollout.actions)))
        for rows in order.tensor_split(max(1, round(len(order) / self.config.batch))):
            batch = Rollout(*(column.index_select(0, rows) for column in rollout))
            with self._autocast():
                inputs, hidden = batch.inputs.to(self.dtype), batch.hidden.to(self.dtype)
                logits, values = self.network(inputs, batch.masks, hidden)
            logs = logits.log_softmax(dim=1)
            ratio = (logs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probabilities).exp()
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
            entropy = -(logits.softmax(dim=1) * logs).sum(dim=1).mean()  # exp is slow on -1e4
            value_loss = (values - batch.returns).square().mean()
            self.network.zero_grad()
            (value_loss - gain - entropy_weight * entropy).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            self.optimizer.step()
        return {
            "train/entropy": entropy.item(),
            "train/value_loss": value_loss.item(),
            "train/clip_fraction": (ratio != clipped).float().mean().item(),
        }

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def checkpoint(self) -> Checkpoint:
        layers = export_layers(self.network.policy_layers())
        state = export_state(self.network, self.optimizer)
        return Checkpoint(self.rules, self.features, layers, trainer_state=state)

    def restore(self, checkpoint: Checkpoint) -> None:
        restore_state(checkpoint.trainer_state, self.network, self.optimizer)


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
