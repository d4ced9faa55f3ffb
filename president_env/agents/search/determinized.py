"""Determinized search: each move is rolled out to the hand's end in the same sampled worlds.

This is perfect-information Monte Carlo with a rollout policy that sees only its own seat. `search`
and `expert` are two settings of it, and docs/search.md explains both.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from president_env.agents.search.policies import QuantizedAgent, Tempering
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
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

    def worlds_for(self, moves: np.ndarray | int, rounds: int = 1) -> np.ndarray:
        """Return how many worlds (N,) the budget allows. Five cards take about three choices."""
        cost = 0.6 * self.seen.seats["cards"].sum(axis=1) * moves
        return (self.budget / rounds / cost).astype(int).clip(2)


class Estimates(NamedTuple):
    """The values of the moves. Both fields have shape (N, A), with NaN for an untried move."""

    values: np.ndarray  # the mean leaf value
    errors: np.ndarray  # the standard error of its difference from the reference move's


class Margin(NamedTuple):
    """A move must beat the reference by so many standard errors, and by this much more."""

    errors: float | np.ndarray  # one number, or by position and move (N, A)
    gain: float


class DeterminizedSearch(NamedTuple):
    """The `policy` plays every seat in the rollouts, and `leaf_value` judges how they end."""

    policy: Agent
    leaf_value: LeafValue
    usual_spread: float = 0.0  # of a gain, for when the worlds are too few to show their own
    tempering: Tempering | None = None  # by world. Without it, the policy's `act` plays.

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
        rows, moves = (positions.candidates & (worlds.counts[:, None] > 0)).nonzero()
        reference, done = np.zeros((2, len(worlds.counts)), int)  # by position; the rest is by move
        is_reference = moves == positions.reference[rows]
        reference[rows[is_reference]] = np.flatnonzero(is_reference)
        results = np.zeros((len(rows), worlds.counts.max()))
        (values, gains, errors), live = np.zeros((3, len(rows))), np.arange(len(rows))
        for _ in range(rounds):
            if not len(at := rows[live]):
                break
            more = positions.worlds_for(np.bincount(at, minlength=len(done)).clip(1), rounds)
            begun, done = done, np.minimum(done + more, worlds.counts)
            every = np.arange(done.max())
            which, world = ((begun[at, None] <= every) & (every < done[at, None])).nonzero()
            if self._likes_runs:
                order = (worlds.starts[at[which]] + world).argsort(kind="stable")
                which, world = which[order], world[order]
            which, games = live[which], worlds.starts[at[which]] + world
            hands_left = positions.hands_left[rows[which]]
            results[which, world] = self._roll_out(worlds, games, moves[which], hands_left)

            # Every move of a position meets the same worlds, so their luck cancels.
            weights, noise = worlds.first(at, done[at])
            paired = results[live] - results[reference[at]]
            values[live], gains[live] = ((x * weights).sum(axis=1) for x in (results[live], paired))
            spread = ((paired - gains[live, None]) ** 2 * weights).sum(axis=1)
            variance = noise * (spread + noise * self.usual_spread**2)
            errors[live] = np.sqrt(variance) * (live != reference[at])

            bars = np.full(len(done), NEGLIGIBLE)
            np.maximum.at(bars, at, gains[live] - errors[live])
            hopeful = live[(gains[live] + errors[live] > bars[at]) & (done < worlds.counts)[at]]
            live = np.union1d(hopeful, reference[rows[hopeful]])
        found = Estimates(*np.full((2, *positions.candidates.shape), np.nan))
        found.values[rows, moves] = values[reference[rows]] + gains
        found.errors[rows, moves] = errors
        return found

    @property
    def _likes_runs(self) -> bool:
        """A quantized network is quicker where rows of one world and one seat follow each other."""
        return isinstance(self.policy, QuantizedAgent)

    def seating(self, engine: Engine) -> Seating:
        """Seat the policy in every seat of these worlds."""
        return Seating(
            engine, [(self.policy, "playout")], version=encoding_of(engine.rules).version
        )

    def _roll_out(
        self,
        worlds: WeightedWorlds,
        chosen: np.ndarray,
        actions: np.ndarray,
        hands_left: np.ndarray,
    ) -> np.ndarray:
        """Return the leaf value (G,) of each chosen world, after its action and a rollout."""
        engine, tempering = worlds.engine[chosen], self.tempering and self.tempering.take(chosen)
        seating, games = self.seating(engine), np.arange(len(actions))
        places, scores, seats = np.zeros((3, len(games), engine.rules.players), np.int64)
        engine.autoreset, engine.skip_forced = False, True
        engine.step(actions)
        while True:
            if (ended := engine.hand_ended).any():
                outcome = engine.outcome
                places[games[ended]] = outcome.places[ended]
                scores[games[ended]] = outcome.scores[ended]
            if not len(games := games[~ended]):
                break
            if self._likes_runs:
                games = games[engine.to_act(games).astype(np.int8).argsort(kind="stable")]
            if tempering:
                engine.step(tempering.moves(self.policy, engine, games), games)
            else:
                seating.advance(games, seats[: len(games)])
        values = np.asarray(self.leaf_value(places, scores, hands_left), float)
        if values.shape != actions.shape or not np.isfinite(values).all():
            raise PresidentError(f"leaf_value must give finite numbers of shape {actions.shape}.")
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
