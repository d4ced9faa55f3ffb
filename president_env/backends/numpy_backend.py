"""The two ways of running the rules over a batch. Neither knows a rule, or checks its input.

`games` is always an int64 array of games, rising. Row `i` of an argument or a result belongs to
game `games[i]`, except in `rewards` and `ended`, which cover the whole batch.
"""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from president_env.backends.jit import compiled_for
from president_env.encoding.v0 import Layout, write_observation
from president_env.rules.legal import is_legal, write_mask
from president_env.rules.ops import Games
from president_env.rules.state import (
    GAME,
    PLAYER,
    PUBLIC_BYTES,
    SEAT,
    SETUP,
    State,
    columns,
    field_names,
    separate_arrays,
)
from president_env.rules.turn import begin, play_to_choice, take_turn, turn_and_look

FEW = 8  # up to this many games, plain Python beats numpy's cost for each call
CHUNK = 8192  # numpy's temporaries for this many games stay in the cache
PER_THREAD = 16_384  # fewer games do not repay waking a thread
_INT8 = np.dtype(np.int8)


class NumpyBackend:
    def __init__(self, size: int, layout: Layout) -> None:
        self.size, self.layout = size, layout
        self.s = separate_arrays(size, layout.players)
        # The same memory, read as Python ints: several times faster than numpy's scalars.
        self.scalars = State(
            *(SimpleNamespace(**{k: v.data for k, v in vars(part).items()}) for part in self.s)
        )

    def configure(self, setup: np.ndarray, deals: np.ndarray) -> None:
        self.t = SimpleNamespace(**dict(zip(field_names(SETUP), setup[0].item(), strict=True)))
        self.deals = deals

    def begin(self, games: np.ndarray) -> None:
        if len(games) <= FEW:
            for g in games.tolist():
                begin(self.scalars, self.t, self.deals, g)
            return
        for rows, _ in self._chunks(games):
            begin(self.s, self.t, self.deals, games[rows])

    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        count = self.layout.actions
        if len(games) <= FEW:
            for i, action in enumerate(actions.tolist()):
                if not (
                    0 <= action < count and is_legal(self.scalars, self.t, games.item(i), action)
                ):
                    return i
            return -1
        for rows, g in self._chunks(games):
            inside = actions[rows].view(np.uint64) < count
            legal = inside & is_legal(self.s, self.t, g, actions[rows] * inside)
            if not legal.all():
                return rows.start + int(legal.argmin())
        return -1

    def step(
        self,
        games: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        ended: np.ndarray,
        restart: bool,
        to_choice: bool,
    ) -> None:
        move = play_to_choice if to_choice else take_turn
        if len(games) <= FEW:
            for i, g in enumerate(games.tolist()):
                move(self.scalars, self.t, self.deals, g, actions.item(i), rewards, ended, restart)
            return
        for rows, g in self._chunks(games):
            move(self.s, self.t, self.deals, g, actions[rows], rewards, ended, restart)

    def observe(self, games: np.ndarray, player: int) -> np.ndarray:
        def write(s: Any, t: Any, g: Any, out: Any, row: Any) -> None:
            write_observation(s, t, g, player, out, row)

        return self._rows(games, self.layout.size, write)

    def masks(self, games: np.ndarray) -> np.ndarray:
        return self._rows(games, self.layout.actions, write_mask)

    def single_turn(
        self, action: int, rewards: np.ndarray, ended: np.ndarray
    ) -> tuple[int, np.ndarray, np.ndarray]:
        view, mask = bytearray(self.layout.size), bytearray(self.layout.actions)
        s, t = self.scalars, self.t
        code = turn_and_look(s, t, self.deals, action, rewards, ended.data, view, mask)
        return code, np.frombuffer(view, np.int8), np.frombuffer(mask, np.int8)

    def _rows(self, games: np.ndarray, width: int, write: Callable[..., None]) -> np.ndarray:
        out = np.empty((len(games), width), np.int8)
        if len(games) <= FEW:
            row = bytearray(width)
            for i, g in enumerate(games.tolist()):
                write(self.scalars, self.t, g, row, 0)
                out[i] = np.frombuffer(row, np.int8)
        else:
            for rows, g in self._chunks(games):
                write(self.s, self.t, g, out[rows], None)
        return out

    def _chunks(self, games: np.ndarray) -> Iterator[tuple[slice, Games]]:
        for start in range(0, len(games), CHUNK):
            rows = slice(start, min(start + CHUNK, len(games)))
            yield rows, rows if len(games) == self.size else games[rows]


class NumbaBackend:
    def __init__(self, size: int, layout: Layout, threads: int) -> None:
        from president_env.backends import kernels

        self.kernels, self.layout, self.threads = kernels, layout, threads
        self._single_turn: Callable[..., int] | None = None
        chairs = size * layout.players
        self.records = _aligned(size, GAME), _aligned(chairs, SEAT), _aligned(chairs, PLAYER)
        self.s = State(*(SimpleNamespace(**columns(records)) for records in self.records))
        self.s.seat.public = self.records[1].view(np.int8).reshape(chairs, -1)[:, :PUBLIC_BYTES]

    def configure(self, setup: np.ndarray, deals: np.ndarray) -> None:
        self.tables, self.deals = (*self.records, setup), deals

    def begin(self, games: np.ndarray) -> None:
        self.kernels.begin_games(*self.tables, self.deals, games)

    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        check = functools.partial(self.kernels.first_illegal, *self.tables)
        if len(games) >= 2 * PER_THREAD:
            found = self._shared(games, lambda i: check(games[i], actions[i], self.layout.actions))
            if max(found) < 0:
                return -1
        return check(games, actions, self.layout.actions)

    def step(
        self,
        games: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        ended: np.ndarray,
        restart: bool,
        to_choice: bool,
    ) -> None:
        step, tables = self.kernels.step, (*self.tables, self.deals)
        self._shared(
            games, lambda i: step(*tables, games[i], actions[i], rewards, ended, restart, to_choice)
        )

    def observe(self, games: np.ndarray, player: int) -> np.ndarray:
        out, observe = np.empty((len(games), self.layout.size), np.int8), self.kernels.observe
        self._shared(games, lambda i: observe(*self.tables, games[i], player, out[i]))
        return out

    def masks(self, games: np.ndarray) -> np.ndarray:
        out = np.empty((len(games), self.layout.actions), np.int8)
        self._shared(games, lambda i: self.kernels.masks(*self.tables, games[i], out[i]))
        return out

    def single_turn(
        self, action: int, rewards: np.ndarray, ended: np.ndarray
    ) -> tuple[int, np.ndarray, np.ndarray]:
        view, mask = np.empty(self.layout.size, _INT8), np.empty(self.layout.actions, _INT8)
        arguments = *self.tables, self.deals, action, rewards, ended, view, mask
        if self._single_turn is None:
            # The types never change, and finding them anew costs more than the turn.
            self._single_turn = compiled_for(self.kernels.single_turn, arguments)
        return self._single_turn(*arguments), view, mask

    def _shared(self, games: np.ndarray, work: Callable[[slice], Any]) -> list[Any]:
        """Share the rows among threads. Games are independent, so the result is the same."""
        threads = min(self.threads, len(games) // PER_THREAD)
        if threads < 2:
            return [work(slice(None))]
        from president_env.backends.threads import share

        return share(len(games), threads, work)


def _aligned(rows: int, dtype: np.dtype) -> np.ndarray:
    """Zeroed records that start on a cache line."""
    raw = np.zeros(rows * dtype.itemsize + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][: rows * dtype.itemsize].view(dtype)
