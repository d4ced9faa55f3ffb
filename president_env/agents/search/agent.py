"""`search`: plays each legal move out to the hand's end in sampled worlds, and takes the best."""

import numpy as np

from president_env.agents.base import Agent, check_batch, check_chosen, reseed
from president_env.agents.places import place_values
from president_env.agents.search.beliefs import likely_deals
from president_env.agents.seated import ask
from president_env.encoding.v0 import layout_of
from president_env.engine.tables import Tables
from president_env.engine.worlds import sample_tables
from president_env.errors import whole_number
from president_env.options import Rules

PLAYOUTS_AT_ONCE = 8192  # their state stays in the cache
DOUBT = 0.5  # standard errors by which a move must beat the playout policy's own
AMBITION = 1.6  # only the leader wins a match, so the top places count for more than their points


class SearchAgent:
    def __init__(
        self, rules: Rules, playout: Agent, seed: int, backend: str, worlds: int = 192
    ) -> None:
        self.rules, self.playout, self.backend = rules, playout, backend
        self.worlds = whole_number("worlds", worlds, 1, 20_000)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        reseed(self.playout, seed + 1)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(layout_of(self.rules), observations, masks)
        actions = check_chosen(masks.argmax(axis=1), masks)
        moves = np.count_nonzero(masks, axis=1)
        choosing = (moves > 1).nonzero()[0]
        batches = moves[choosing].cumsum() * self.worlds // PLAYOUTS_AT_ONCE
        for batch in np.unique(batches):
            rows = choosing[batches == batch]
            actions[rows] = self._choose(observations[rows], masks[rows])
        return actions

    def _choose(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        worlds = sample_tables(
            observations, self.worlds, self.rules, self._rng, "points", likely_deals
        )
        stakes = place_values(self.rules)
        worlds.pay_by_place((stakes - stakes.min()) ** AMBITION)
        instinct = ask(worlds, worlds.everyone[:: self.worlds], self.playout, "playout")

        # Every move of a position meets the same worlds, so their luck cancels.
        rows, moves = masks.nonzero()
        games = (rows[:, None] * self.worlds + np.arange(self.worlds)).ravel()
        values = self._play_out(worlds.copy_of(games, self.backend), moves.repeat(self.worlds))
        values = values.reshape(len(rows), self.worlds)
        gains = values - values[moves == instinct[rows]][rows]
        scores = np.full(masks.shape, -np.inf)
        scores[rows, moves] = gains.mean(axis=1) - DOUBT * gains.std(axis=1) / self.worlds**0.5
        return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), instinct)

    def _play_out(self, tables: Tables, actions: np.ndarray) -> np.ndarray:
        rewards, ended = tables.outcomes()
        games, searcher = tables.everyone, tables.s.game.actor.copy()
        while True:
            tables.step(games, actions, rewards, ended, to_choice=True)
            games = games[ended[games] == 0]
            if not len(games):
                return rewards[tables.everyone, searcher]
            actions = ask(tables, games, self.playout, "playout")
