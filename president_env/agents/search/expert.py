"""`expert`: a network's move, unless playouts by that network clearly favour another."""

import functools
from typing import NamedTuple

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.neural.agent import NeuralAgent
from president_env.agents.search.likely_worlds import likely_worlds
from president_env.agents.search.match_chances import MatchChances
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.checks import as_actions
from president_env.engine.engine import Engine
from president_env.errors import whole_number
from president_env.options import Rules

BUDGET = 30_000
PLAUSIBLE, MOST_MOVES = 0.002, 4  # which moves are tried, by the network's probabilities
FIRST_LOOK = 0.25  # the share of the worlds after which hopeless moves are dropped
DOUBT = 0.8  # standard errors by which a move must beat the network's own
AT_ONCE = 400_000  # of the budget, for positions that share their playouts' batches


class Estimates(NamedTuple):
    """By position and action, and NaN for a move that was not tried."""

    values: np.ndarray  # the chance of winning the match
    errors: np.ndarray  # the standard error of its difference from the reference move's


class ExpertAgent:
    """`budget` is about how many moves the network makes in the playouts for one hard choice."""

    def __init__(
        self,
        rules: Rules,
        policy: NeuralAgent,
        reader: NeuralAgent,
        seed: int,
        backend: str,
        budget: int = BUDGET,
    ) -> None:
        self.rules, self.backend, self.version = rules, backend, policy.version
        self.policy, self.reader = policy, reader
        self.budget = whole_number("budget", budget, 1000, 5_000_000)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    @functools.cached_property
    def _chances(self) -> MatchChances:
        return MatchChances(self.rules, self.policy, self.backend)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(
            encoding_of(self.rules, self.version), observations, masks
        )
        odds = self.policy.probabilities(observations, masks)
        actions, least = odds.argmax(axis=1), np.sort(odds, axis=1)[:, -MOST_MOVES, None]
        tried = odds >= np.maximum(least, PLAUSIBLE)
        if len(rows := (tried.sum(axis=1) > 1).nonzero()[0]):
            values, errors = self._estimate(observations[rows], tried[rows], actions[rows], True)
            gains = values - values[np.arange(len(rows)), actions[rows], None] - DOUBT * errors
            better = np.nanmax(gains, axis=1) > 0
            actions[rows[better]] = np.nanargmax(gains[better], axis=1)
        return actions

    def values(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Its chance of winning the match after each legal move, and NaN for the other actions."""
        return self.estimates(observations, masks).values

    def estimates(
        self, observations: np.ndarray, masks: np.ndarray, reference: np.ndarray | None = None
    ) -> Estimates:
        """With errors, against a legal action for each row: by default the network's own."""
        observations, masks = check_batch(
            encoding_of(self.rules, self.version), observations, masks
        )
        if reference is None:
            reference = self.policy.act(observations, masks)
        reference = check_chosen(
            as_actions(reference, len(masks)).clip(0, masks.shape[1] - 1), masks
        )
        return self._estimate(observations, masks != 0, reference, False)

    def _estimate(
        self, observations: np.ndarray, tried: np.ndarray, reference: np.ndarray, prune: bool
    ) -> Estimates:
        found, step = Estimates(*np.full((2, *tried.shape), np.nan)), max(AT_ONCE // self.budget, 1)
        for start in range(0, len(tried), step):
            part = slice(start, start + step)
            rows, moves = tried[part].nonzero()
            usual = (moves == reference[part][rows]).nonzero()[0][rows]
            compared = self._compare(observations[part], rows, moves, usual, prune)
            found.values[start + rows, moves], found.errors[start + rows, moves] = compared
        return found

    def _compare(
        self,
        observations: np.ndarray,
        rows: np.ndarray,
        moves: np.ndarray,
        usual: np.ndarray,
        prune: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each move: its value and error. `usual` is the index of its position's reference."""
        seen = Seen(encoding_of(self.rules, self.version), observations)
        # A hand takes about three choices for every four cards.
        lengths = 0.75 * seen.seats["cards"].sum(axis=1) * np.bincount(rows)
        wanted = (self.budget / lengths).astype(int).clip(8)
        worlds = likely_worlds(
            seen, self.rules, self.reader, wanted, self.budget // 12, self._rng, self.backend
        )
        # Every move of a position meets the same worlds, so their luck cancels.
        games, weights = worlds.games[rows], worlds.weights[rows]
        results, played = np.zeros(games.shape), np.zeros(games.shape, bool)
        columns, left = np.arange(games.shape[1]), seen.number("hands_left")[rows]
        early = columns < FIRST_LOOK * np.count_nonzero(weights, axis=1)[:, None]
        stage = early if prune else np.ones_like(early)
        for _ in range(1 + prune):
            which, where = (stage & (weights > 0)).nonzero()
            if len(which):
                results[which, where] = self._play_out(
                    worlds.engine[games[which, where]], moves[which], left[which]
                )
            played |= stage
            gains, errors = _paired(
                results - results[usual], weights * played, worlds.draws[rows], weights
            )
            hopeful = gains + 0.5 * errors > 0
            hopeful[usual[hopeful]] = True
            stage = ~played & hopeful[:, None]
        own = weights * played
        return ((results * own).sum(axis=1) / own.sum(axis=1))[usual] + gains, errors

    def _play_out(self, engine: Engine, actions: np.ndarray, hands_left: np.ndarray) -> np.ndarray:
        """The searcher's chance of the match, once the network has finished each hand."""
        seating, games = Seating(engine, [(self.policy, "policy")]), np.arange(len(actions))
        places, scores = np.empty((2, len(games), self.rules.players), np.int64)
        while len(games):
            engine.step(actions, games)
            ended, *outcome = engine.outcome
            places[games[ended]], scores[games[ended]] = (part[ended] for part in outcome)
            if len(games := games[~ended]):
                actions = seating.ask(games)
        return self._chances.of_player_0(scores, places, hands_left)


def _paired(
    gains: np.ndarray, weights: np.ndarray, draws: np.ndarray, all_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean of each row, and its standard error."""
    total = weights.sum(axis=1)
    mean = (gains * weights).sum(axis=1) / total
    spread = ((gains - mean[:, None]) ** 2 * weights).sum(axis=1) / total
    return mean, np.sqrt(
        spread / np.where(total < all_weights.sum(axis=1), np.count_nonzero(weights, axis=1), draws)
    )
