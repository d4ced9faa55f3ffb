"""Calling agents on an engine's games, each with what it names."""

import functools
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from president_env.engine.asking import Context
from president_env.engine.ended import EndedHand
from president_env.engine.policy import player_of
from president_env.errors import PresidentError
from president_env.options import MAX_PLAYERS


class Asker:
    """The caller of agents on an engine's games. It keeps the keys of their contexts.

    `first_key` is where the keys start. By default it is random, so that environments that share
    an agent do not share keys.
    """

    def __init__(self, engine: Any, first_key: int | None = None) -> None:
        self.engine = engine
        self._next_key = secrets.randbits(62) if first_key is None else first_key
        self._keys = np.zeros(engine.num_games, np.int64)  # of player 0
        self._asked = np.zeros((engine.num_games, engine.rules.players), bool)
        self.sit_down(np.arange(engine.num_games))

    @functools.cached_property
    def replies(self) -> np.ndarray:
        """Count the decisions of agents that set `Context.unusable`, shape (games, players, 2).

        The last axis has the unusable ones, and all of them.
        """
        return np.zeros((*self._asked.shape, 2), np.int64)

    def sit_down(self, games: np.ndarray) -> None:
        """Note that these games have started new matches."""
        self._keys[games] = self._next_key + MAX_PLAYERS * np.arange(len(games))
        self._next_key += MAX_PLAYERS * len(games)
        self._asked[games] = False

    def looks(self, games: np.ndarray, version: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the observations (N, D) and masks (N, A) of whoever acts in these games."""
        observations = self.engine.observe(None, games, version=version)
        return observations, self.engine.action_mask(games, version=version)

    def call(
        self, act: Callable[..., Any], with_context: bool, version: int | None, games: np.ndarray
    ) -> Any:
        """Call an agent's `act` for these games, and return what it returns."""
        if policy := player_of(act):
            observations = self.engine.observe(None, games, version=version)
            ask = functools.partial(policy.choose, observations, self.engine.legal_actions(games))
        else:
            ask = functools.partial(act, *self.looks(games, version))
        return self.call_in_context(ask, version, games) if with_context else ask()

    def call_in_context(
        self, ask: Callable[..., Any], version: int | None, games: np.ndarray
    ) -> Any:
        """Return `ask(context=...)`, with the context of whoever acts in these games."""
        players, engines = self.engine.to_act(games), [self.engine]
        context = self.context(games, players, ~self._asked[games, players], version, engines)
        self.note_asked(games)
        try:
            answer = ask(context=context)
        finally:
            engines.clear()
        if context.unusable is not None:
            self.replies[games, players, 0] += np.asarray(context.unusable, bool)
            self.replies[games, players, 1] += 1
        return answer

    def note_asked(self, games: np.ndarray) -> None:
        """Note that whoever acts in these games has now had its first decision."""
        self._asked[games, self.engine.to_act(games)] = True

    def context(
        self,
        games: np.ndarray,
        players: np.ndarray,
        first: np.ndarray,
        version: int | None,
        engines: list[Any],
    ) -> Context:
        """Return the context of these seats (N,). It reads `engines[0]` while there is one."""

        def engine() -> Any:
            if not engines:
                raise PresidentError("Read the context within act: the games have moved on.")
            return engines[0]

        return Context(
            self.keys(games, players),
            first,
            history=lambda: engine().history(players, games, version=version),
            players=lambda: engine().players_by_seat(players, games),
            text=lambda: engine().text(players, games),
        )

    def keys(self, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        """Return the `Context.key` (N,) of these seats."""
        return self._keys[games] + players

    def ended_hand(self, games: np.ndarray, players: np.ndarray, version: int | None) -> EndedHand:
        """Return the hands just ended, for these seats (N,), before they `sit_down` again."""
        ended = self.engine.ended_hand(players, games, version=version)
        return ended._replace(key=self.keys(games, players))
