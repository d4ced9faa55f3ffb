"""The rules on numpy: over whole arrays, or game by game in plain Python when there are few."""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from president_env.backends.base import Backend, attributes, turn_and_look, write_outcome
from president_env.encoding.fields import Encoding
from president_env.encoding.lists import Pairs
from president_env.encoding.versions import starts, write_mask, write_observation
from president_env.rules.legal import find_legal, is_legal
from president_env.rules.listing import legal_pairs
from president_env.rules.ops import Games, first_row
from president_env.rules.state import (
    GAME,
    GOES_ON,
    MATCH_ENDED,
    PLAYER,
    PRIVATE,
    PUBLIC,
    PUBLIC_BYTES,
    State,
    field_names,
)
from president_env.rules.turn import begin, make_forced_moves, take_turn

FEW = 8  # up to this many games, plain Python beats numpy's cost for each call
CHUNK = 8192  # numpy's temporaries for this many games stay in the cache


class _OwnDeals:
    """A stand-in for one fixed deal, which the rules read for all games at once."""

    def __init__(self, hands: np.ndarray) -> None:
        self.hands = hands

    def __len__(self) -> int:
        return 1

    def __getitem__(self, hand_and_player: object) -> np.ndarray:
        return self.hands.T


class NumpyBackend(Backend):
    """This back end keeps an array for each field, and needs no compiler."""

    name = "numpy"

    def __init__(self, size: int, encoding: Encoding, log_size: int, threads: int) -> None:
        super().__init__(size, encoding, log_size, threads)
        self.at, chairs = attributes(starts(encoding)), size * encoding.players

        def arrays(names: tuple[str, ...], rows: int) -> SimpleNamespace:
            # numpy is fastest on contiguous int64.
            return SimpleNamespace(**{name: np.zeros(rows, np.int64) for name in names})

        self.s = s = State(
            arrays(field_names(GAME), size),
            arrays(PRIVATE, chairs),
            arrays(field_names(PLAYER), chairs),
            self.log.reshape(-1),
        )
        s.player.reward = np.zeros(chairs, np.float32)
        s.seat.public = np.zeros((chairs, PUBLIC_BYTES), np.int8)
        flat = s.seat.public.reshape(-1)
        for name in field_names(PUBLIC):
            start = PUBLIC.fields[name][1]  # type: ignore[index]
            setattr(s.seat, name, flat[start :: 1 if PUBLIC[name].shape else PUBLIC_BYTES])

    @functools.cached_property
    def scalars(self) -> State:
        """The same memory, read as Python ints: several times faster than numpy's scalars."""
        game, seat, player = (
            SimpleNamespace(**{name: values.data for name, values in vars(part).items()})
            for part in self.s[:3]
        )
        return State(game, seat, player, cast(np.ndarray, self.s.log.data))

    def blocks(self) -> list[np.ndarray]:
        return self._blocks

    @functools.cached_property
    def _blocks(self) -> list[np.ndarray]:
        return list(self.fields().values())

    def begin(self, games: np.ndarray, skip_forced: bool) -> None:
        for s, rows, g in self._parts(games):
            g = games[rows] if type(g) is slice else g  # dealing needs an array
            begin(s, self.t, self.deals, g)
            if skip_forced:
                make_forced_moves(s, self.t, self.deals, g, False)

    def begin_with(self, hands: np.ndarray, skip_forced: bool) -> None:
        """Start all matches, with these words of cards by game and player for the first hand."""
        begin(self.s, self.t, _OwnDeals(hands), self.everyone)
        if skip_forced:
            make_forced_moves(self.s, self.t, self.deals, self.everyone, False)

    def refresh(self) -> None:
        find_legal(self.s, self.t, self.everyone)

    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        count = self.t.actions
        if len(games) <= FEW:
            for i, (g, action) in enumerate(zip(games.tolist(), actions.tolist(), strict=True)):
                if not (0 <= action < count and is_legal(self.scalars, self.t, g, action)):
                    return i
            return -1
        for s, rows, g in self._parts(games):
            inside = actions[rows].view(np.uint64) < count
            legal = inside & is_legal(s, self.t, g, actions[rows] * inside)
            if not legal.all():
                return rows.start + int(legal.argmin())
        return -1

    def step(
        self, games: np.ndarray, actions: np.ndarray, restart: bool, skip_forced: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        moves, n = actions.tolist() if len(games) <= FEW else actions, self.encoding.players
        for s, rows, g in self._parts(games):
            s.game.ended[g] = GOES_ON
            take_turn(s, self.t, self.deals, g, moves[rows], restart)
            if skip_forced:
                make_forced_moves(s, self.t, self.deals, g, restart)
        rewards, ended = np.zeros((len(games), n), np.float32), self.s.game.ended.take(games)
        if len(paid := (ended != GOES_ON).nonzero()[0]):
            rewards[paid] = self.s.player.reward.reshape(-1, n)[games[paid]]
        return rewards, ended == MATCH_ENDED

    def outcome(self, games: np.ndarray, places: np.ndarray, scores: np.ndarray) -> None:
        for s, rows, g in self._parts(games):
            write_outcome(s, self.t, g, places, scores, rows)

    def observe(self, encoding: Encoding, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        t, listed = self.t, players.tolist() if len(games) <= FEW else players

        at = attributes(starts(encoding))

        def write(s: State, rows: Any, g: Games, out: Any) -> None:
            if len(players):
                seat = s.player.seat[first_row(g, t.players) + listed[rows]]
            else:
                seat = s.game.turn[g]
            write_observation(s, t, at, g, seat, out, 0)

        return self._rows(games, encoding.size, write)

    def masks(self, encoding: Encoding, games: np.ndarray) -> np.ndarray:
        t, at = self.t, attributes(starts(encoding))
        return self._rows(
            games, encoding.actions, lambda s, _, g, out: write_mask(s, t, at, g, out, 0)
        )

    def legal_actions(self, games: np.ndarray) -> np.ndarray:
        if not (self.encoding.suits and len(games)):
            return super().legal_actions(games)
        parts = [(legal_pairs(s, self.t, g), rows) for s, rows, g in self._parts(games)]
        rows = [found[0] + getattr(first, "start", first) for found, first in parts]
        return Pairs(np.hstack(rows), np.hstack([found[1] for found, _ in parts])).lists(len(games))

    def single_turn(self, action: int) -> tuple[int, np.ndarray, np.ndarray]:
        view, mask = bytearray(self.encoding.size), bytearray(self.encoding.actions)
        code = turn_and_look(self.scalars, self.t, self.at, self.deals, action, view, mask)
        return code, np.frombuffer(view, np.int8), np.frombuffer(mask, np.int8)

    def _rows(self, games: np.ndarray, width: int, write: Callable[..., None]) -> np.ndarray:
        out = np.empty((len(games), width), np.int8)
        for s, rows, g in self._parts(games):
            if s is self.s:
                write(s, rows, g, out[rows])
            else:
                write(s, rows, g, row := bytearray(width))
                out[rows] = np.frombuffer(row, np.int8)
        return out

    def _parts(self, games: np.ndarray) -> Iterator[tuple[State, Any, Games]]:
        """Yield a state for the rules, with a row and its game, or a slice and its games."""
        if len(games) <= FEW:
            for row, g in enumerate(games.tolist()):
                yield self.scalars, row, g
            return
        for start in range(0, len(games), CHUNK):
            rows = slice(start, min(start + CHUNK, len(games)))
            yield self.s, rows, rows if games is self.everyone else games[rows]
