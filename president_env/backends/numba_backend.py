"""The rules compiled by numba, on arrays of records. Making one imports numba."""

import functools
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from president_env.backends.base import LANES, Backend, Script
from president_env.backends.threads import share
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of, starts
from president_env.rules.state import GAME, PLAYER, PUBLIC_BYTES, SEAT, State, field_names

PER_THREAD = 16_384  # fewer games do not repay waking a thread
AT_ONCE = 62  # games that a script plays side by side, as the bits of a word
_BOOL, _INT8, _FLOAT32 = map(np.dtype, (bool, np.int8, np.float32))


class NumbaBackend(Backend):
    """This back end keeps a record for each game and seat, and calls `kernels.py` on them."""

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
        self.state, self.setup = (*self.records, self.log.reshape(-1)), setup
        self._turn: Callable[..., int] | None = None

    def begin(self, games: np.ndarray, skip_forced: bool) -> None:
        self.kernels.begin_games(self.state, self.setup, self.deals, games)
        if skip_forced:
            self.step(games, np.full(len(games), -1, np.int64), False, True)

    def refresh(self) -> None:
        self.kernels.refresh(self.state, self.setup)

    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        check, common = self.kernels.first_illegal.run, (self.state, self.setup)
        if max(self._run(check, common, games, actions)) < 0:
            return -1
        return check(*common, games, actions)  # a thread's answer is a row of its own piece

    def step(
        self, games: np.ndarray, actions: np.ndarray, restart: bool, skip_forced: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        rewards = np.zeros((len(games), self.encoding.players), _FLOAT32)
        done = np.zeros(len(games), _BOOL)
        common = self.state, self.setup, self.deals, restart, skip_forced
        self._run(self.kernels.step.run, common, games, actions, rewards, done)
        return rewards, done

    def play(
        self,
        games: np.ndarray,
        scripts: list[Script],
        seats: np.ndarray,
        restart: bool,
        skip_forced: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let scripts in `seats` (N, players) play on. They may differ only in their settings."""
        rewards = np.zeros((len(games), self.encoding.players), _FLOAT32)
        done = np.zeros(len(games), _BOOL)
        choose, settings, rules, version, _ = scripts[0]
        encoding = encoding_of(rules, version)
        if len(scripts) > 1:
            settings = np.frombuffer(
                bytearray().join(s.settings.data for s in scripts), settings.dtype
            )
        from president_env.backends.script_kernel import playing

        kernel = playing(choose, settings.dtype)

        def play(*arguments: Any) -> None:
            """Call the kernel, with this thread's own room for what the scripts see and choose."""
            view, mask = (np.empty((AT_ONCE, n), _INT8) for n in (encoding.size, encoding.actions))
            kernel(*arguments, view, mask, np.empty(AT_ONCE, np.int64))

        at = starts(encoding)
        common = self.state, self.setup, self.deals, restart, skip_forced, at, settings
        self._run(play, common, games, seats, rewards, done)
        return rewards, done

    def outcome(self, games: np.ndarray, places: np.ndarray, scores: np.ndarray) -> None:
        self.kernels.outcome(self.state, self.setup, games, places, scores)

    def observe(self, encoding: Encoding, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        out = np.empty((len(games), encoding.size), _INT8)
        common = self.state, self.setup, starts(encoding)
        self._run(self.kernels.observe.run, common, games, players, out)
        return out

    def masks(self, encoding: Encoding, games: np.ndarray) -> np.ndarray:
        out = np.empty((len(games), encoding.actions), _INT8)
        self._run(self.kernels.masks.run, (self.state, self.setup, starts(encoding)), games, out)
        return out

    def legal_actions(self, games: np.ndarray) -> np.ndarray:
        counts = np.empty(len(games), np.int64)
        if self.encoding.suits:
            room, most = 8 * len(games) + 256, -1
            while most < 0:  # the mean is about three moves, so once is nearly always enough
                moves, room = np.empty(room, np.int16), 4 * room
                most = self.kernels.list_moves(self.state, self.setup, games, moves, counts)
        else:
            masks = self.masks(self.encoding, games)
            moves = np.empty(masks.size + LANES, np.int16)
            most = self.kernels.list_masks(masks, moves, counts)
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
        kernel = self.kernels.single_turn
        fixed = self.state, self.setup, starts(self.encoding), self.deals
        code = kernel(*fixed, *arguments)
        self._turn = functools.partial(kernel.run, *fixed)
        return code

    def _run(self, kernel: Callable[..., Any], common: tuple, *rows: np.ndarray) -> list[Any]:
        """Call `kernel(*common, *rows)`, in pieces on several threads if the batch is large.

        Each of `rows` has a row for each game. It returns the result of each piece.
        """
        if len(rows[0]) < 2 * PER_THREAD or self.threads < 2:
            return [kernel(*common, *rows)]
        threads = min(self.threads, len(rows[0]) // PER_THREAD)
        return share(functools.partial(kernel, *common), rows, threads)
