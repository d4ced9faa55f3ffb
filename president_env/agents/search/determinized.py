"""Comparing moves by letting a network finish the hand, in the same worlds for each of them."""

from typing import NamedTuple

import numpy as np

from president_env.agents.search.policies import Judge
from president_env.agents.search.match_chances import MatchChances
from president_env.inference.weighted import Worlds
from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine

ROUNDS = 4  # after each, the moves that have no more hope are dropped
LEAST_GAIN = 0.001  # in the chance of the match, below which two moves are as good
LUCK = 0.1  # the usual spread of a gain, for when the worlds are too few to show their own


class Estimates(NamedTuple):
    """By position and action, and NaN for a move that was not tried."""

    values: np.ndarray  # the chance of winning the match
    errors: np.ndarray  # the standard error of its difference from the reference move's


class Turns(NamedTuple):
    """Positions to be searched."""

    seen: Seen
    tried: np.ndarray  # by action: the moves to compare, if any
    usual: np.ndarray  # one of those, the reference
    effort: np.ndarray  # about how many moves the network may make
    scores: np.ndarray  # by seat; like the next, it may be more than an observation can show
    hands_left: np.ndarray

    def take(self, rows: np.ndarray) -> "Turns":
        seen = Seen(self.seen.encoding, self.seen.observations[rows])
        return Turns(seen, *(column[rows] for column in self[1:]))

    def worlds_for(self, moves: np.ndarray | int, rounds: int = 1) -> np.ndarray:
        """How many the effort allows. A hand takes about three choices for every five cards."""
        cost = 0.6 * self.seen.seats["cards"].sum(axis=1) * moves
        return (self.effort / rounds / cost).astype(int).clip(2)


class Playouts:
    def __init__(self, judge: Judge, chances: MatchChances) -> None:
        self.judge, self.chances = judge, chances

    def race(self, turns: Turns, worlds: Worlds, rounds: int = ROUNDS) -> Estimates:
        """Each round gives the moves that are left an even share of the effort, in new worlds."""
        rows, moves = (turns.tried & (worlds.counts[:, None] > 0)).nonzero()
        usual, done = np.zeros((2, len(turns.usual)), int)  # by position; the rest is by move
        usual[rows[moves == turns.usual[rows]]] = np.flatnonzero(moves == turns.usual[rows])
        results, hands_left = np.zeros((len(rows), worlds.counts.max())), turns.hands_left
        (values, gains, errors), live = np.zeros((3, len(rows))), np.arange(len(rows))
        for _ in range(rounds):
            if not len(at := rows[live]):
                break
            more = turns.worlds_for(np.bincount(at, minlength=len(done)).clip(1), rounds)
            begun, done = done, np.minimum(done + more, worlds.counts)
            which, world = _ranges(begun[at], done[at], worlds.starts[at])
            which, engine = live[which], worlds.engine[worlds.starts[at[which]] + world]
            results[which, world] = self._play_out(engine, moves[which], hands_left[rows[which]])

            weights, noise = worlds.first(at, done[at])
            paired = results[live] - results[usual[at]]
            values[live], gains[live] = ((x * weights).sum(axis=1) for x in (results[live], paired))
            spread = ((paired - gains[live, None]) ** 2 * weights).sum(axis=1)
            errors[live] = np.sqrt(noise * (spread + noise * LUCK**2)) * (live != usual[at])

            bars = np.full(len(done), LEAST_GAIN)
            np.maximum.at(bars, at, gains[live] - errors[live])
            hopeful = live[(gains[live] + errors[live] > bars[at]) & (done < worlds.counts)[at]]
            live = np.union1d(hopeful, usual[rows[hopeful]])
        found = Estimates(*np.full((2, *turns.tried.shape), np.nan))
        found.values[rows, moves], found.errors[rows, moves] = values[usual[rows]] + gains, errors
        return found

    def _play_out(self, engine: Engine, actions: np.ndarray, hands_left: np.ndarray) -> np.ndarray:
        """The searcher's chance of the match, once the network has finished each hand."""
        games = np.arange(len(actions))
        places, scores = np.empty((2, len(games), engine.rules.players), np.int64)
        while len(games):
            engine.step(actions, games)
            if (ended := engine.hand_ended).any():
                _, *outcome = engine.outcome
                places[games[ended]], scores[games[ended]] = (part[ended] for part in outcome)
            if len(games := games[~ended]):
                games = games[engine.to_act(games).astype(np.int8).argsort(kind="stable")]
                actions = self.judge.moves(engine, games)
        return self.chances.of_player_0(scores, places, hands_left)


def _ranges(begun: np.ndarray, done: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each move with each of its new worlds. Those of one world go together, which is quicker."""
    worlds = np.arange(done.max())[:, None]
    world, which = ((begun <= worlds) & (worlds < done)).nonzero()
    order = (starts[which] + world).argsort(kind="stable")
    return which[order], world[order]
