"""The half of `Engine` that reads its games and changes nothing."""

import numpy as np
from numpy.typing import ArrayLike

from president_env.backends.base import NOBODY, Backend
from president_env.encoding.fields import Encoding
from president_env.encoding.history import write_history
from president_env.encoding.prompt import prompt
from president_env.encoding.versions import encoding_of, full_encoding
from president_env.engine.checks import GamesLike, Lock, as_games, as_integers, check_below
from president_env.engine.ended import EndedHand, read_ended
from president_env.engine.settings import Settings
from president_env.errors import PresidentError, whole_number
from president_env.options import Rules
from president_env.rules.cards import card_flags
from president_env.rules.shuffle import mix
from president_env.rules.state import OVER


class EngineView:
    """What each seat is given, and what lies on the tables. `Engine` sets the three attributes."""

    _backend: Backend
    _settings: Settings
    _lock: Lock

    @property
    def num_games(self) -> int:
        """How many tables there are."""
        return self._backend.size

    @property
    def rules(self) -> Rules:
        """The rules of all the tables."""
        return self._settings.rules

    @property
    def backend(self) -> str:
        """What runs the games now: "numpy" or "numba"."""
        return self._backend.name

    @property
    def version(self) -> int:
        """The version of its observations, masks and history. Their methods can give another."""
        return self._backend.encoding.version

    @property
    def has_history(self) -> bool:
        """Whether it records the events that `history` gives."""
        return self._settings.history

    # What a seat is given.

    def observe(
        self,
        player: ArrayLike | None = None,
        games: GamesLike = None,
        *,
        version: int | None = None,
    ) -> np.ndarray:
        """Return what `player` sees, shape (N, D).

        Name one player, or one for each row. By default it is whoever acts.
        """
        with self._lock:
            games, encoding = self._games(games), self._encoding(version)
            return self._backend.observe(encoding, games, self._players(player, len(games)))

    def action_mask(self, games: GamesLike = None, *, version: int | None = None) -> np.ndarray:
        """Return the mask of the legal actions of whoever acts, shape (N, A)."""
        with self._lock:
            return self._backend.masks(self._encoding(version), self._games(games))

    def legal_actions(self, games: GamesLike = None) -> np.ndarray:
        """Return the legal actions (N, K) of whoever acts, as int16: rising, and padded with -1.

        K is the most that any of these games has. In version 2 this is far quicker than a mask.
        """
        with self._lock:
            return self._backend.legal_actions(self._games(games))

    def history(
        self,
        player: ArrayLike | None = None,
        games: GamesLike = None,
        *,
        version: int | None = None,
    ) -> np.ndarray:
        """Return the hand so far as `player` saw it, shape (N, T, k), padded with -1.

        A row is an event, in the columns of `HISTORY_COLUMNS`. `player` is as for `observe`.
        """
        with self._lock:
            backend, (games, players) = self._backend, self._observers(player, games, True)
            seats = backend.by_player(backend.s.player.seat, games)
            own = np.take_along_axis(seats, players[:, None], axis=1)
            seats = (seats - own) % self.rules.players
            blind = self.rules.blind_tribute
            return write_history(self._encoding(version), blind, *backend.events(games), seats)

    def ended_hand(
        self, player: ArrayLike, games: GamesLike = None, *, version: int | None = None
    ) -> EndedHand:
        """Return each game's last hand to end, whole and as `player` saw it. It needs history."""
        with self._lock:
            games, players = self._observers(player, games, True)
            return read_ended(self._backend, self._encoding(version), games, players)

    def players_by_seat(
        self, player: ArrayLike | None = None, games: GamesLike = None
    ) -> np.ndarray:
        """Return who sits in each seat (N, players), counted from `player` as in an observation."""
        with self._lock:
            games, players = self._observers(player, games)
            n, s = self.rules.players, self._backend.s
            seats = (s.player.seat[games * n + players, None] + np.arange(n)) % n
            return s.seat.player[games[:, None] * n + seats].astype(np.int64)

    def text(self, player: ArrayLike | None = None, games: GamesLike = None) -> list[str]:
        """Return each game's prompt, from which `player` can play. This needs history."""
        with self._lock:
            games, players = self._observers(player, games, True)
            version = full_encoding(self.rules).version
            seated = self.players_by_seat(players, games)
            acting = (self.to_act(games) == players).tolist()
            masks = zip(self.action_mask(games, version=version), acting, strict=True)
            columns = (
                self.observe(players, games, version=version),
                [mask if acts else None for mask, acts in masks],
                self.history(players, games, version=version),
                seated.tolist(),
                np.take_along_axis(self.scores(games), seated, axis=1).tolist(),
                (self._backend.s.game.hand[games] + ~self.finished(games)).tolist(),
            )
            return [prompt(self.rules, *row) for row in zip(*columns, strict=True)]

    # The tables.

    @property
    def player(self) -> np.ndarray:
        """Who acts in each game of the batch, shape (N,)."""
        with self._lock:
            return self._backend.s.game.actor.astype(np.int64)

    def to_act(self, games: GamesLike = None) -> np.ndarray:
        """Return who acts, shape (N,). It is `player`, for some games."""
        with self._lock:
            return self._backend.s.game.actor[self._games(games)].astype(np.int64)

    def finished(self, games: GamesLike = None) -> np.ndarray:
        """Return which matches are over and wait for `reset`, shape (N,)."""
        with self._lock:
            return self._backend.s.game.phase[self._games(games)] == OVER

    def scores(self, games: GamesLike = None) -> np.ndarray:
        """Return the match scores by player, shape (N, players)."""
        with self._lock:
            return self._backend.by_player(self._backend.s.player.score, self._games(games))

    def seating(self, games: GamesLike = None) -> np.ndarray:
        """Return the players in turn order, shape (N, players)."""
        with self._lock:
            return self._backend.by_player(self._backend.s.seat.player, self._games(games))

    def hands(self, games: GamesLike = None) -> np.ndarray:
        """Return who holds card `4 * rank + suit`, shape (N, players, 52), or 54 with jokers.

        Privileged: not for agents.
        """
        with self._lock:
            backend, games = self._backend, self._games(games)
            chairs = backend.by_player(backend.s.player.seat, games)
            chairs += games[:, None] * self.rules.players
            cards = 52 + 2 * backend.encoding.jokers
            return card_flags(backend.s.seat.hand[chairs], cards).view(np.int8)

    def hidden(self, player: ArrayLike | None = None, games: GamesLike = None) -> np.ndarray:
        """Return `hands` (N, players, cards) by seat, counted from `player`, for a critic.

        Privileged: not for agents.
        """
        with self._lock:
            seated = self.players_by_seat(player, games)
            return self.hands(games)[np.arange(len(seated))[:, None], seated]

    def lots(self, games: GamesLike = None) -> np.ndarray:
        """Return a random uint64 (N,) for each game's present match, to draw seats or opponents by.

        Like the deals, it depends only on the seed, the game's number and which match it is.
        """
        with self._lock:
            s, games = self._backend.s.game, self._games(games)
            return mix(~s.key[games].view(np.uint64), s.match[games].view(np.uint64))

    # Checking the arguments.

    def _observers(
        self, player: ArrayLike | None, games: GamesLike, of_history: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the games (N,), and whose view of each is wanted (N,)."""
        if of_history and not self.has_history:
            raise PresidentError("This engine records no history: make it with history=True.")
        games = self._games(games)
        return games, self.to_act(games) if player is None else self._players(player, len(games))

    def _encoding(self, version: int | None) -> Encoding:
        own = self._backend.encoding
        if version is None or (type(version) is int and version == own.version):
            return own  # looking it up would hash all the rules
        return encoding_of(self.rules, version)

    def _games(self, games: GamesLike, distinct: bool = False) -> np.ndarray:
        if games is None:
            return self._backend.everyone
        return as_games(games, self._backend.size, distinct)

    def _players(self, player: ArrayLike | None, rows: int) -> np.ndarray:
        if player is None:
            return NOBODY
        if not isinstance(player, list | tuple | np.ndarray):
            player = whole_number("player", player, 0, self.rules.players - 1)
        players = as_integers("player", player)
        if players.shape not in ((), (rows,)):
            raise PresidentError(f"Name one player, or one for each of the {rows} games.")
        players = players if players.ndim else np.full(rows, players)
        check_below("Player", players, self.rules.players)
        return players
