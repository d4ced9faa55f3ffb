"""`search`: plays each legal move out to the hand's end in sampled worlds, and takes the best."""

import copy
import functools

import numpy as np

from president_env.agents.base import Agent, check_batch, check_chosen
from president_env.agents.blame import reseed
from president_env.agents.places import place_values
from president_env.inference.heuristic import likelihood
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of, version_at
from president_env.engine.asking import fitted
from president_env.engine.engine import Engine
from president_env.inference.uniform import sample_worlds
from president_env.errors import whole_number
from president_env.options import Rules

PLAYOUTS_AT_ONCE = 8192  # their state stays in the cache
DOUBT = 0.5  # standard errors by which a move must beat the playout policy's own
AMBITION = 1.6  # only the leader wins a match, so the top places count for more than their points


class SearchAgent:
    version = 0  # for one that was pickled without its own

    def __init__(
        self, rules: Rules, playout: Agent, seed: int, backend: str, version: int, worlds: int = 192
    ) -> None:
        self.rules, self.playout, self.backend, self.version = rules, playout, backend, version
        self.worlds = whole_number("worlds", worlds, 1, 20_000)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        reseed(self.playout, seed + 1)

    def for_rules(self, rules: Rules) -> "SearchAgent":
        """The same agent for another table. Both draw from one generator."""
        other = copy.copy(self)
        other.rules, other.version = rules, version_at(rules, self.version)
        other.playout = fitted(self.playout, rules)
        return other

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(
            encoding_of(self.rules, self.version), observations, masks
        )
        actions = check_chosen(masks.argmax(axis=1), masks)
        moves = np.count_nonzero(masks, axis=1)
        choosing = (moves > 1).nonzero()[0]
        batches = moves[choosing].cumsum() * self.worlds // PLAYOUTS_AT_ONCE
        for batch in np.unique(batches):
            rows = choosing[batches == batch]
            actions[rows] = self._choose(observations[rows], masks[rows])
        return actions

    def _choose(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen, stakes = (
            Seen(encoding_of(self.rules, self.version), observations),
            place_values(self.rules),
        )
        worlds = sample_worlds(
            observations,
            self.worlds,
            self.rules,
            self._rng,
            self.backend,
            reward=(stakes - stakes.min()) ** AMBITION,
            autoreset=False,
            skip_forced=True,
            likelihood=functools.partial(likelihood, seen, self.rules),
            scores=seen.seats["score"],  # no playout goes past the hand, so these two do not count
            hands_left=seen.number("hands_left"),
        )
        seating, firsts = self._seating(worlds), np.arange(0, worlds.num_games, self.worlds)
        instinct = seating.ask(firsts)
        seating.vet(firsts, instinct)

        # Every move of a position meets the same worlds, so their luck cancels.
        rows, moves = masks.nonzero()
        games = (rows[:, None] * self.worlds + np.arange(self.worlds)).ravel()
        values = self._play_out(worlds[games], moves.repeat(self.worlds))
        values = values.reshape(len(rows), self.worlds)
        gains = values - values[moves == instinct[rows]][rows]
        scores = np.full(masks.shape, -np.inf)
        scores[rows, moves] = gains.mean(axis=1) - DOUBT * gains.std(axis=1) / self.worlds**0.5
        return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), instinct)

    def _seating(self, engine: Engine) -> Seating:
        return Seating(engine, [(self.playout, "playout")], version=encoding_of(self.rules).version)

    def _play_out(self, engine: Engine, actions: np.ndarray) -> np.ndarray:
        """The reward of the player to act, when the hand ends."""
        seating, games, searcher = self._seating(engine), np.arange(len(actions)), engine.player
        values = np.empty(len(games), np.float32)
        stepped, seats = (
            seating.step(games, actions),
            np.zeros((len(games), self.rules.players), int),
        )
        while True:
            ended = engine.hand_ended
            if len(rows := ended.nonzero()[0]):
                values[games[rows]], games = stepped[0][rows, searcher[games[rows]]], games[~ended]
            if not len(games):
                return values
            stepped = seating.advance(games, seats[: len(games)])
