"""Playing at some tables with the network, and crediting each decision with what came of it."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from president_env.agents.reader import Reader, Reading
from president_env.agents.registry import Entrant
from president_env.agents.seated import ask
from president_env.engine.rules import Rules, points_by_place
from president_env.engine.tables import Tables
from president_env.engine.turn import HAND_ENDED
from president_env.training.config import STEPS_IN_ROUND, Config
from president_env.training.network import Network
from president_env.training.standings import Chances, Standing


class Decisions(NamedTuple):
    reading: Reading
    hidden: np.ndarray  # the other hands, for the critic
    who: np.ndarray  # `table * players + player`
    choices: np.ndarray  # among the position's legal moves
    log_probabilities: np.ndarray
    values: np.ndarray

    def take(self, rows: np.ndarray) -> "Decisions":
        return Decisions(self.reading.take(rows), *(column.take(rows, 0) for column in self[1:]))


class Hands(NamedTuple):
    before: Standing
    after: Standing
    over: np.ndarray


class Rollout(NamedTuple):
    decisions: Decisions
    returns: np.ndarray  # NaN until the player has decided again, or the hand has ended
    hands: Hands


class Room:
    """One thread's tables. Their hands go on from round to round, so every batch is full."""

    def __init__(
        self, rules: Rules, config: Config, size: int, seed: int, opponent: Entrant | None
    ) -> None:
        n = rules.players
        self.config, self.rng = config, np.random.default_rng(seed)
        self.opponent = (opponent.build(seed), opponent.name) if opponent else None
        self.tables = Tables(size * (n if opponent else 1), rules, threads=1)
        self.tables.pay_by_place(np.arange(n))
        self.tables.start(seed)
        games = self.tables.everyone
        self.tables.skip_forced(games, *self.tables.outcomes())
        self.points, self.worth = np.array(points_by_place(rules)), config.place_rewards(rules)
        learners = (games[:, None] % n == np.arange(n)) | (opponent is None)
        places = np.tile(np.arange(n), (len(games), 1))
        self.standing = Standing(0 * places, places, learners, 0 * games)
        self.waiting: list[Decisions] = []  # from the last round, without a return yet
        self.environment_seconds = 0.0  # of the last round

    @torch.no_grad()
    def play(self, network: Network, reader: Reader, chances: Chances) -> Rollout:
        tables, games, n = self.tables, self.tables.everyone, self.tables.rules.players
        started, self.environment_seconds = time.perf_counter(), 0.0
        steps, hands, ends = self.waiting, [], [games[:0]] * len(self.waiting)
        for _ in range(STEPS_IN_ROUND):
            actors, actions = tables.s.game.actor[games], np.empty(len(games), np.int64)
            ours = self.standing.learners[games, actors]
            if self.opponent and not ours.all():
                actions[~ours] = ask(tables, games[~ours], *self.opponent)
            decisions = self._decide(network, reader, games[ours])
            reading = decisions.reading
            actions[ours] = reading.moves[reading.starts() + decisions.choices, 0]
            places, ended = tables.outcomes()
            tables.step(games, actions, places, ended, restart=True, to_choice=True)
            done = ended.nonzero()[0]
            hands.append(self._close(done, places[done].astype(np.int64), ended[done] > HAND_ENDED))
            steps.append(decisions)
            ends.append((done[:, None] * n + np.arange(n)).ravel())
        self.environment_seconds += time.perf_counter() - started

        finished = join(hands)
        rewards = self.worth[finished.after.places]
        if (weight := self.config.match_weight * chances.trust()) and len(rewards):
            rewards += weight * (chances.rewards(*finished) - rewards)
        paid = np.split(rewards.ravel(), np.cumsum([len(who) for who in ends[:-1]]))
        turns = [(s.who, s.values, *end) for s, *end in zip(steps, ends, paid, strict=True)]
        returns, decisions = credit(turns, len(games) * n, self.config.gae_lambda), join(steps)
        self.waiting = [decisions.take(np.isnan(returns).nonzero()[0])]
        return Rollout(decisions, returns, finished)

    def _decide(self, network: Network, reader: Reader, games: np.ndarray) -> Decisions:
        tables = self.tables
        reading = reader.read(tables.observe(games), tables.masks(games))
        hidden = tables.other_hands(games)
        started = time.perf_counter()
        logs, values = (tensor.cpu().numpy() for tensor in network(reading, hidden))
        # The first move whose running total of probability passes a uniform draw.
        totals, starts = np.r_[0, np.exp(logs).cumsum(dtype=np.float64)], reading.starts()
        drawn = totals.searchsorted(totals[starts] + self.rng.random(len(games)), "right") - 1
        choices = np.minimum(drawn - starts, reading.counts - 1)
        self.environment_seconds -= time.perf_counter() - started
        who = games * tables.rules.players + tables.s.game.actor[games]
        return Decisions(reading, hidden, who, choices, logs[starts + choices], values)

    def _close(self, games: np.ndarray, places: np.ndarray, over: np.ndarray) -> Hands:
        """The engine has dealt again by now, and forgotten the scores of matches that are over."""
        before = Standing(*(column[games] for column in self.standing))
        after = Standing(
            before.scores + self.points[places], places, before.learners, before.hands + 1
        )
        self.standing.scores[games] = after.scores * ~over[:, None]
        self.standing.hands[games] = after.hands * ~over
        self.standing.places[games] = places
        return Hands(before, after, over)


def credit(turns: Sequence[Sequence[np.ndarray]], players: int, gae_lambda: float) -> np.ndarray:
    """λ-returns along each player's own turns; NaN for a turn that nothing has followed yet.

    For each step, `turns` holds who decided and the critic's values, and then whose hand ended
    and their rewards. Players of all tables are numbered together.
    """
    ahead, returns = np.full(players, np.nan, np.float32), []
    for who, values, paid, rewards in reversed(turns):
        ahead[paid] = rewards
        later = ahead[who]
        returns.append(later)
        ahead[who] = values + gae_lambda * np.nan_to_num(later - values)
    return np.concatenate(returns[::-1])


def join(batches: Sequence[Any]) -> Any:
    """Arrays end to end; or named tuples of them, field by field."""
    if isinstance(batches[0], np.ndarray):
        return np.concatenate(batches)
    return type(batches[0])(*map(join, zip(*batches, strict=True)))
