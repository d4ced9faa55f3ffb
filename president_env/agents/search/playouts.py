"""Comparing moves by letting a network finish the hand, in the same worlds for each of them."""

from typing import NamedTuple

import numpy as np

from president_env.agents.search.judge import Judge
from president_env.agents.search.match_chances import MatchChances
from president_env.agents.search.worlds import Worlds
from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine

ROUNDS = 4  # after each, the moves that have no more hope are dropped
LEAST_GAIN = 0.001  # in the chance of the match, below which two moves are as good
LUCK = 0.1  # the usual spread of a gain, for when the worlds are too few to show their own


class Estimates(NamedTuple):
    """By position and action, and NaN for a move that was not tried."""

    values: np.ndarray  # the chance of winning the match
    errors: np.ndarray  # the standard error of its difference from the reference move's


def worlds_for(effort: np.ndarray, seen: Seen, moves: np.ndarray | int) -> np.ndarray:
    """A hand takes about three choices for every five cards."""
    return (effort / (0.6 * seen.seats["cards"].sum(axis=1) * moves)).astype(int).clip(2)


class Playouts:
    def __init__(self, judge: Judge, chances: MatchChances) -> None:
        self.judge, self.chances = judge, chances

    def race(
        self,
        seen: Seen,
        worlds: Worlds,
        effort: np.ndarray,
        tried: np.ndarray,
        reference: np.ndarray,
        rounds: int = ROUNDS,
    ) -> Estimates:
        """The moves that are `tried`, the reference among them, share each position's `effort`."""
        rows, moves = (tried & (worlds.counts[:, None] > 0)).nonzero()
        usual, hands_left = np.empty(len(seen), int), seen.number("hands_left")
        usual[rows[moves == reference[rows]]] = (moves == reference[rows]).nonzero()[0]
        results, done = np.zeros((len(rows), worlds.counts.max())), np.zeros(len(seen), int)
        (values, gains, errors), columns = np.zeros((3, len(rows))), np.arange(results.shape[1])
        live = np.arange(len(rows))
        for _ in range(rounds):
            if not len(live):
                break
            at = rows[live]
            more = worlds_for(effort / rounds, seen, np.bincount(at, minlength=len(seen)).clip(1))
            begun, done = done, np.minimum(done + more, worlds.counts)
            # The moves of one world are side by side, where the judge is quicker.
            world, which = (
                (begun[at] <= columns[:, None]) & (columns[:, None] < done[at])
            ).nonzero()
            games = worlds.starts[at[which]] + world
            order = games.argsort(kind="stable")
            which, world, games = live[which[order]], world[order], games[order]
            results[which, world] = self._play_out(
                worlds.engine[games], moves[which], hands_left[rows[which]]
            )

            weights, noise = worlds.first(at, done[at])
            paired = results[live] - results[usual[at]]
            values[live], gains[live] = ((x * weights).sum(axis=1) for x in (results[live], paired))
            spread = ((paired - gains[live, None]) ** 2 * weights).sum(axis=1)
            errors[live] = np.sqrt(noise * (spread + noise * LUCK**2)) * (live != usual[at])
            bars = np.full(len(seen), LEAST_GAIN)
            np.maximum.at(bars, at, gains[live] - errors[live])
            hopeful = live[(gains[live] + errors[live] > bars[at]) & (done < worlds.counts)[at]]
            live = np.union1d(hopeful, usual[rows[hopeful]])
        found = Estimates(*np.full((2, *tried.shape), np.nan))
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
