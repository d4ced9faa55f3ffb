"""Determinized search: each move is rolled out to the hand's end in the same sampled worlds.

This is perfect-information Monte Carlo with a rollout policy that sees only its own seat. `search`
and `expert` are two settings of it, and docs/search.md explains both.
"""

import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from president_env.agents.search.policies import Tempering, seated_everywhere
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine
from president_env.errors import PresidentError
from president_env.inference.weighted import WeightedWorlds
from president_env.options import Rules

# (observations, histories, worlds, rules, generator) -> an engine, or that and weights (N, worlds)
Sampler: TypeAlias = Callable[
    [np.ndarray, np.ndarray, int, Rules, np.random.Generator], Engine | tuple[Engine, np.ndarray]
]
# (places (G, players), scores (G, players), hands left (G,)) -> the value (G,) for player 0
LeafValue: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

NEGLIGIBLE = 0.001  # a gain below which two moves are as good
NO_VALUES = (
    "depth needs a policy that gives values: 'generalist', a run of self-play in version 1 or 2, "
    "or a network of your own."
)
CHOICES_FOR_A_CARD = 0.6  # in a rollout: five cards take about three turns that have a choice


class Positions(NamedTuple):
    """The N positions to be searched."""

    seen: Seen
    candidates: np.ndarray  # (N, A): the moves to compare, if any
    reference: np.ndarray  # (N,): one of those, which the others are compared with
    budget: np.ndarray  # (N,): about how many moves the rollouts may make
    scores: np.ndarray  # (N, players): like the next, it may be more than an observation shows
    hands_left: np.ndarray  # (N,)
    history: np.ndarray | None = None  # (N, T, k)

    def take(self, rows: np.ndarray) -> "Positions":
        seen = Seen(self.seen.encoding, self.seen.observations[rows])
        return Positions(seen, *(None if column is None else column[rows] for column in self[1:]))  # type: ignore[arg-type]

    def worlds_for(self, moves: np.ndarray | int, depth: int | None, rounds: int = 1) -> np.ndarray:
        """Return how many worlds (N,) a round's budget allows, with so many moves in each."""
        length = CHOICES_FOR_A_CARD * self.seen.seats["cards"].sum(axis=1)
        if depth is not None:  # it goes on to the searcher's next turn
            length = np.minimum(length, depth + self.seen.encoding.players)
        return (self.budget / rounds / (length * moves)).astype(int).clip(2)


class Estimates(NamedTuple):
    """The values of the moves. Both fields have shape (N, A), with NaN for an untried move."""

    values: np.ndarray  # the mean leaf value
    errors: np.ndarray  # the standard error of its difference from the reference move's


class Margin(NamedTuple):
    """A move must beat the reference by so many standard errors, and by this much more."""

    errors: float | np.ndarray  # one number, or by position and move (N, A)
    gain: float


class DeterminizedSearch(NamedTuple):
    """The `policy` plays every seat in the rollouts, and `leaf_value` judges how they end.

    With `others`, the policy plays only the searcher's seat, and that agent plays the rest.
    With a `depth`, a rollout stops at the searcher's first turn after so many moves, and the
    policy's value judges the position. Its values are for the seat that is to act.
    """

    policy: Agent
    leaf_value: LeafValue
    usual_std: float = 0.0  # of a gain, for when the worlds are too few to show their own
    depth: int | None = None
    in_runs: bool = False  # like rows follow each other, which makes the 16-bit pass quicker
    tempering: Tempering | None = None  # by world. Without it, the policy's `act` plays.
    others: Agent | None = None

    def best_moves(
        self, positions: Positions, worlds: WeightedWorlds, margin: Margin, rounds: int = 1
    ) -> np.ndarray:
        """Return the reference moves (N,), except where another is better by the margin."""
        values, errors = self.estimates(positions, worlds, rounds)
        own = np.take_along_axis(values, positions.reference[:, None], axis=1)
        # Rounded, so that of equally good moves the lowest wins and not the luckiest sum.
        gains = np.nan_to_num(values - own - margin.errors * errors, nan=-1).round(9)
        return np.where(gains.max(axis=1) > margin.gain, gains.argmax(axis=1), positions.reference)

    def estimates(self, positions: Positions, worlds: WeightedWorlds, rounds: int = 1) -> Estimates:
        """Estimate the moves' values in a race: after each round, hopeless moves are dropped.

        Each round gives the moves that are left an even share of the budget, in new worlds.
        """
        # An arm is one candidate move of one position, as in a bandit.
        rows, moves = (positions.candidates & (worlds.counts[:, None] > 0)).nonzero()
        is_reference = moves == positions.reference[rows]
        reference_arms = np.zeros(len(worlds.counts), int)  # by position, like the next
        reference_arms[rows[is_reference]] = np.flatnonzero(is_reference)
        used = np.zeros(len(worlds.counts), int)  # the worlds that have been rolled out
        results = np.zeros((len(rows), worlds.counts.max()))  # by arm and world
        values, gains, errors = np.zeros((3, len(rows)))
        live = np.arange(len(rows))
        for _ in range(rounds):
            if not len(live):
                break
            at = rows[live]  # each live arm's position
            arms_left = np.bincount(at, minlength=len(used)).clip(1)
            used_before = used
            used = np.minimum(
                used + positions.worlds_for(arms_left, self.depth, rounds), worlds.counts
            )
            every = np.arange(used.max())
            which, world = ((used_before[at, None] <= every) & (every < used[at, None])).nonzero()
            games = worlds.starts[at[which]] + world
            order = games.argsort(kind="stable") if self.in_runs else slice(None)
            arms, world, games = live[which[order]], world[order], games[order]
            hands_left = positions.hands_left[rows[arms]]
            results[arms, world] = self._roll_out(worlds, games, moves[arms], hands_left)

            # Every move of a position meets the same worlds, so their luck cancels.
            weights, inverse_ess = worlds.first(at, used[at])
            paired = results[live] - results[reference_arms[at]]
            values[live] = (results[live] * weights).sum(axis=1)
            gains[live] = (paired * weights).sum(axis=1)
            variance = ((paired - gains[live, None]) ** 2 * weights).sum(axis=1)
            variance += inverse_ess * self.usual_std**2  # as if one more world had the usual one
            errors[live] = np.sqrt(inverse_ess * variance) * (live != reference_arms[at])

            # An arm stays while its upper bound is above the best lower bound of its position.
            best_lower_bounds = np.full(len(used), NEGLIGIBLE)
            np.maximum.at(best_lower_bounds, at, gains[live] - errors[live])
            promising = gains[live] + errors[live] > best_lower_bounds[at]
            hopeful = live[promising & (used < worlds.counts)[at]]
            live = np.union1d(hopeful, reference_arms[rows[hopeful]])
        found = Estimates(*np.full((2, *positions.candidates.shape), np.nan))
        found.values[rows, moves] = values[reference_arms[rows]] + gains
        found.errors[rows, moves] = errors
        return found

    def _roll_out(
        self,
        worlds: WeightedWorlds,
        chosen: np.ndarray,
        actions: np.ndarray,
        hands_left: np.ndarray,
    ) -> np.ndarray:
        """Return the value (G,) of each chosen world, after its action and a rollout."""
        engine = worlds.engine[chosen]
        engine.autoreset, engine.skip_forced = False, True
        seating = seated_everywhere(self.policy, engine)
        tempering = self.tempering and self.tempering.take(chosen)
        places, scores, seats = np.zeros((3, len(actions), engine.rules.players), np.int64)
        if self.others is not None:
            seats[:, 1:] = seating.add(self.others, "others")
        values = np.full(len(actions), np.nan)
        games = np.arange(len(actions))
        engine.step(actions)
        for moves_made in itertools.count():
            if (ended := engine.hand_ended).any():
                outcome = engine.outcome
                places[games[ended]] = outcome.places[ended]
                scores[games[ended]] = outcome.scores[ended]
            games = games[~ended]
            if self.depth is not None and moves_made >= self.depth:
                ours = engine.to_act(games) == 0
                values[games[ours]] = _policys_values(seating, games[ours])
                games = games[~ours]
            if not len(games):
                break
            if self.in_runs:
                games = games[engine.to_act(games).astype(np.int8).argsort(kind="stable")]
            if tempering:
                who = seats[games, engine.to_act(games)]
                engine.step(tempering.moves(seating, games, who), games)
            else:
                seating.advance(games, seats[: len(games)])
        if (ended := np.isnan(values)).any():
            values[ended] = self._leaf_values(places[ended], scores[ended], hands_left[ended])
        return values

    def _leaf_values(
        self, places: np.ndarray, scores: np.ndarray, hands_left: np.ndarray
    ) -> np.ndarray:
        values = np.asarray(self.leaf_value(places, scores, hands_left), float)
        if values.shape != hands_left.shape or not np.isfinite(values).all():
            raise PresidentError(
                f"leaf_value must give finite numbers of shape {hands_left.shape}."
            )
        return values


def _policys_values(seating: Seating, games: np.ndarray) -> np.ndarray:
    """Return what the policy expects (G,) for the seats that are to act."""
    if not len(games):
        return np.zeros(0)
    values = seating.evaluate(games)[1].values
    if values is None:
        raise PresidentError(NO_VALUES)
    return values


def users_worlds(
    sampler: Sampler, positions: Positions, count: int, rules: Rules, rng: np.random.Generator
) -> WeightedWorlds:
    """Ask a user's sampler for `count` worlds of each position, and check what it gives."""
    observations = positions.seen.observations
    if positions.history is None:
        raise PresidentError("A sampler is given the history, so this search needs a context.")
    found = sampler(observations, positions.history, count, rules, rng)
    engine, weights = found if isinstance(found, tuple) else (found, None)
    fits = isinstance(engine, Engine) and np.array_equal(
        engine.observe(0, version=positions.seen.encoding.version), observations.repeat(count, 0)
    )
    if not fits:
        raise PresidentError(
            f"A sampler must give an Engine with {count} worlds for each observation, in which "
            "player 0 sees that observation."
        )
    return WeightedWorlds.of(engine, len(observations), weights)
