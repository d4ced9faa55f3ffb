"""The rules compiled by numba, on arrays of records. Making one imports numba."""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from president_env.backends.base import LANES, Backend, Script
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of, starts
from president_env.rules.state import GAME, PLAYER, PUBLIC_BYTES, SEAT, State, field_names

PER_THREAD = 16_384  # fewer games do not repay waking a thread
AT_ONCE = 62  # games that a script plays side by side, as the bits of a word
_INT8 = np.dtype(np.int8)


class NumbaBackend(Backend):
    name = "numba"
    _looks: Iterator[tuple[np.ndarray, np.ndarray]] = iter(())

    def __init__(self, size: int, encoding: Encoding, log_size: int, threads: int) -> None:
        from president_env.backends import kernels

        super().__init__(size, encoding, log_size, threads)
        self.kernels, chairs = kernels, size * encoding.players
        self.records = np.zeros(size, GAME), np.zeros(chairs, SEAT), np.zeros(chairs, PLAYER)

    @functools.cached_property
    def s(self) -> State:  # type: ignore[override]
        game, seat, player = (
            SimpleNamespace(**{name: records[name] for name in field_names(records.dtype)})
            for records in self.records
        )
        seat.public = self.records[1].view(np.int8).reshape(-1, SEAT.itemsize)[:, :PUBLIC_BYTES]
        return State(game, seat, player, self.log.reshape(-1))

    def blocks(self) -> list[np.ndarray]:
        rows = 1, self.encoding.players, self.encoding.players
        return [r.view(f"V{n * r.itemsize}") for r, n in zip(self.records, rows, strict=True)]

    def configure(self, setup: np.ndarray, deals: np.ndarray) -> None:
        super().configure(setup, deals)
        self.table = (*self.records, self.log.reshape(-1)), setup
        self._turn: Callable[..., int] | None = None

    def begin(self, games: np.ndarray, skip_forced: bool) -> None:
        self.kernels.begin_games(*self.table, self.deals, games)
        if skip_forced:
            self.step(games, np.full(len(games), -1, np.int64), False, True)

    def refresh(self) -> None:
        self.kernels.refresh(*self.table)

    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        check = self.kernels.first_illegal
        if len(games) >= 2 * PER_THREAD:
            found = self._shared(games, lambda i: check(*self.table, games[i], actions[i]))
            if max(found) < 0:
                return -1
        return check(*self.table, games, actions)

    def step(
        self, games: np.ndarray, actions: np.ndarray, restart: bool, skip_forced: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        rewards = np.zeros((len(games), self.encoding.players), np.float32)
        ended, step = np.zeros(len(games), _INT8), self.kernels.step
        fixed = *self.table, self.deals, restart, skip_forced
        self._shared(games, lambda i: step(*fixed, games[i], actions[i], rewards[i], ended[i]))
        return rewards, ended

    def play(
        self,
        games: np.ndarray,
        scripts: list[Script],
        seats: np.ndarray,
        restart: bool,
        skip_forced: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let scripts play on, as `Engine.play` does. They may differ only in their settings."""
        rewards = np.zeros((len(games), self.encoding.players), np.float32)
        ended, (choose, settings, rules, version) = np.zeros(len(games), _INT8), scripts[0]
        encoding = encoding_of(rules, version)
        if len(scripts) > 1:
            settings = np.frombuffer(
                bytearray().join(s.settings.data for s in scripts), settings.dtype
            )
        play = self.kernels.playing(choose, settings.dtype)
        fixed = *self.table, self.deals, restart, skip_forced, starts(encoding), settings

        def work(i: slice) -> None:
            view, mask = (np.empty((AT_ONCE, n), _INT8) for n in (encoding.size, encoding.actions))
            chosen = np.empty(AT_ONCE, np.int64)
            play(*fixed, games[i], seats[i], view, mask, chosen, rewards[i], ended[i])

        self._shared(games, work)
        return rewards, ended

    def outcome(self, games: np.ndarray, places: np.ndarray, scores: np.ndarray) -> None:
        self.kernels.outcome(*self.table, games, places, scores)

    def observe(self, encoding: Encoding, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        out, observe = np.empty((len(games), encoding.size), _INT8), self.kernels.observe
        at = starts(encoding)
        self._shared(games, lambda i: observe(*self.table, at, games[i], players[i], out[i]))
        return out

    def masks(self, encoding: Encoding, games: np.ndarray) -> np.ndarray:
        out, at = np.empty((len(games), encoding.actions), _INT8), starts(encoding)
        self._shared(games, lambda i: self.kernels.masks(*self.table, at, games[i], out[i]))
        return out

    def legal_actions(self, games: np.ndarray) -> np.ndarray:
        if not self.encoding.suits:
            return super().legal_actions(games)
        counts, room, most = np.empty(len(games), np.int64), 8 * len(games) + 256, -1
        while most < 0:  # the mean is about three moves, so once is nearly always enough
            moves, room = np.empty(room, np.int16), 4 * room
            most = self.kernels.list_moves(*self.table, games, moves, counts)
        out = np.full(len(games) * (width := max(most, 1)) + LANES, -1, np.int16)
        self.kernels.pad_lists(moves, counts, width, out)
        return out[:-LANES].reshape(len(games), width)

    def single_turn(self, action: int) -> tuple[int, np.ndarray, np.ndarray]:
        view, mask = next(self._looks, None) or self._more_looks()
        return (self._turn or self._first_turn)(action, view, mask), view, mask

    def _more_looks(self) -> tuple[np.ndarray, np.ndarray]:
        """Allocate more rows for observations and masks, at half the cost of single arrays."""
        blocks = (np.empty((64, n), _INT8) for n in (self.encoding.size, self.encoding.actions))
        self._looks = zip(*blocks, strict=False)
        return next(self._looks)

    def _first_turn(self, *arguments: Any) -> int:
        """Load the kernel of `single_turn`, so that later turns go straight to it."""
        fixed, kernel = (*self.table, starts(self.encoding), self.deals), self.kernels.single_turn
        code = kernel(*fixed, *arguments)
        self._turn = functools.partial(kernel.run, *fixed)
        return code

    def _shared(self, games: np.ndarray, work: Callable[[slice], Any]) -> list[Any]:
        """Share the rows among threads. Games are independent, so the result is the same."""
        if len(games) < 2 * PER_THREAD or self.threads < 2:
            return [work(_ALL)]
        from president_env.backends.threads import share

        return share(len(games), min(self.threads, len(games) // PER_THREAD), work)


_ALL = slice(None)
