"""What a hand pays: its place, and what it did to each player's chance of winning the match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from president_env.options import MAX_PLAYERS, Rules, smallest_hand, tributes
from president_env.rules.scoring import win_shares
from president_env.training.config import TablesConfig

MARKS = 13  # inputs for one score
SETTLED_AFTER = 200  # updates, after which the chances are fully trusted
RATE = 1e-2  # of learning, at first
FINAL_RATE = 1e-3  # and from then on
SCALE = 2.5  # makes the two rewards about equally large


class MatchScore(NamedTuple):
    """Matches between two hands. Each field has a row for each, and most a column a player."""

    scores: np.ndarray
    places: np.ndarray  # in the last hand
    learners: np.ndarray  # 1 for those whom the network plays
    hands: np.ndarray  # played so far


class Hands(NamedTuple):
    """N hands that have ended, with their matches before and after them."""

    before: MatchScore
    after: MatchScore
    over: np.ndarray  # whether the hand ended the match

    @classmethod
    def joined(cls, parts: Sequence["Hands"]) -> "Hands":
        before, after, over = zip(*parts, strict=True)
        scores = (
            MatchScore(*map(np.concatenate, zip(*one, strict=True))) for one in (before, after)
        )
        return cls(*scores, np.concatenate(over))  # type: ignore[call-arg, arg-type]


class Rewards:
    """The rewards of a run. Each job learns the chances of the match from its own hands."""

    def __init__(self, config: TablesConfig, players: int | None) -> None:
        self.config, self.chances = config, WinProbability(players)

    def of(self, rules: Rules, hands: Hands) -> np.ndarray:
        """Return what these hands pay (N, players): a blend of the two, by `match_weight`."""
        rewards = self.config.place_rewards(rules)[hands.after.places]
        if (weight := self.config.match_weight * self.chances.trust()) and len(rewards):
            rewards += weight * (self.chances.rewards(rules, *hands) - rewards)
        return rewards

    def learn(self, ended: Sequence[tuple[Rules, Hands]]) -> None:
        """Learn the chances from the hands that have ended at each kind of table."""
        tables = [(rules, *hands) for rules, hands in ended if len(hands.over)]
        if self.config.match_weight and tables:
            with torch.enable_grad():
                self.chances.learn(tables)


class WinProbability(nn.Module):
    """Each player's chance of winning the match, learnt from the hands that are played."""

    updates: Tensor

    def __init__(self, players: int | None) -> None:
        """Make the network. With no number of `players` it serves every table."""
        super().__init__()
        self.general, n = players is None, players or MAX_PLAYERS
        inputs = n * (MARKS + 1) + 1 + self.general * len(_described(Rules()))
        width = 128 if self.general else 64
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, n))
        self.register_buffer("updates", torch.zeros(()))
        self.optimizer = torch.optim.Adam(self.parameters())

    def trust(self) -> float:
        """Return how far its estimates are trusted by now, from 0 to 1."""
        return min(self.updates.item() / SETTLED_AFTER, 1)

    def rewards(
        self, rules: Rules, before: MatchScore, after: MatchScore, over: np.ndarray
    ) -> np.ndarray:
        """Return the rewards (N, players) of hands from `before` to `after`.

        `over` marks those that ended the match.
        """
        with torch.no_grad():
            was, now = self(rules, before).exp().numpy(), self._outcome(rules, after, over)
        # Divided by the doubt that is left, so that lopsided matches teach as much as close ones.
        return SCALE * (now - was) / (np.sqrt(was * (1 - was)) + 0.1)

    def learn(self, tables: Sequence[tuple[Rules, MatchScore, MatchScore, np.ndarray]]) -> None:
        """Take one step of temporal-difference learning on each table's finished hands."""
        self.optimizer.param_groups[0]["lr"] = RATE + self.trust() * (FINAL_RATE - RATE)
        self.zero_grad()
        losses = []
        for rules, before, after, over in tables:
            targets = torch.from_numpy(self._outcome(rules, after, over)).float()
            losses.append((-self(rules, before) * targets).sum(1))
        torch.cat(losses).mean().backward()
        self.optimizer.step()
        self.updates += 1

    def forward(self, rules: Rules, match_score: MatchScore) -> Tensor:
        """Return log-probabilities (N, players). Players go in by place, so names cannot matter."""
        order, target = match_score.places.argsort(axis=1), rules.target
        scores = np.take_along_axis(match_score.scores, order, axis=1)
        scores = scores - (scores.max(axis=1, keepdims=True) - target - 1).clip(0, None)
        marks = (scores[..., None] * (MARKS - 1) / (target + 1) - np.arange(MARKS)).clip(0, 1)
        left = (rules.max_hands or np.inf) - match_score.hands[:, None]
        learners = np.take_along_axis(match_score.learners, order, axis=1)
        inputs = [marks.reshape(len(order), -1), learners, 1 / left.clip(1, None)]
        if self.general:
            absent = MAX_PLAYERS - rules.players
            inputs[0] = np.pad(inputs[0], ((0, 0), (0, MARKS * absent)))
            inputs[1] = np.pad(inputs[1], ((0, 0), (0, absent)))
            inputs.append(np.tile(_described(rules), (len(order), 1)))
        logits = self.layers(torch.from_numpy(np.hstack(inputs, dtype=np.float32)))
        return logits.gather(1, torch.from_numpy(match_score.places)).log_softmax(dim=1)

    @torch.no_grad()
    def _outcome(self, rules: Rules, after: MatchScore, over: np.ndarray) -> np.ndarray:
        return np.where(over[:, None], win_shares(after.scores), self(rules, after).exp())


def _described(rules: Rules) -> list[float]:
    """Return how quickly a match ends, and what makes a title stick."""
    padded = (rules.points + (0,) * MAX_PLAYERS)[:MAX_PLAYERS]
    points = [min(3 * points / rules.target, 3) for points in padded]
    paid = [5 * tribute / smallest_hand(rules) for tribute in tributes(rules)]
    return [*points, *paid, rules.later_lead == "scum", rules.reseat, rules.decrees]
