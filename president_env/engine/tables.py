"""A batch of games that can be stepped in any part: the base of `Engine`, `Game` and the arena."""

import os
from typing import Any

import numpy as np
import psutil

from president_env.backends.jit import choose_backend
from president_env.backends.numpy_backend import NumbaBackend, NumpyBackend
from president_env.encoding.v0 import layout_of
from president_env.engine.refusal import refusal
from president_env.errors import IllegalMoveError, PresidentError, brief, whole_number
from president_env.options import Rules
from president_env.rules.cards import card_flags, sets_in
from president_env.rules.setup import Position, make_setup, with_position
from president_env.rules.shuffle import game_keys
from president_env.rules.state import GAME, PLAYER, PRIVATE, SEAT, field_names


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


class Tables:
    """`size` games under one set of rules. `start` deals their first hands."""

    def __init__(
        self,
        size: int,
        rules: Rules,
        backend: str = "auto",
        reward: str = "points",
        sip_cost: float = 0.0,
        threads: int | None = None,
    ) -> None:
        self.size = whole_number("The number of games", size, 1, 2**40)
        self.rules, self.layout = rules, layout_of(rules)
        self.setup = make_setup(rules, reward, sip_cost)
        self.deals = np.zeros((0, rules.players), np.int64)
        self.threads = whole_number(
            "threads", usable_cores() if threads is None else threads, 1, 4096
        )
        self._check_memory()
        self.backend_name = choose_backend(backend)
        self._allocate()

    def _check_memory(self) -> None:
        by_chair = len(field_names(SEAT)) + len(field_names(PLAYER))
        state = 8 * (len(field_names(GAME)) + self.rules.players * by_chair)  # at the most
        needed = self.size * (state + 2 * (self.layout.size + self.layout.actions))
        if needed > 2**26 and needed > (free := psutil.virtual_memory().available):
            raise PresidentError(
                f"{self.size:,} games need about {needed / 2**30:,.1f} GiB of memory, "
                f"and {free / 2**30:,.1f} GiB are free. Use a smaller batch."
            )

    def _allocate(self) -> None:
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each
        # step's fresh arrays come from the system page by page, which costs more than the step.
        np.empty(30 << 20, np.uint8)
        self.backend = (
            NumbaBackend(self.size, self.layout, self.threads)
            if self.backend_name == "numba"
            else NumpyBackend(self.size, self.layout)
        )
        self.backend.configure(self.setup, self.deals)
        self.s = self.backend.s
        self.everyone = np.arange(self.size, dtype=np.int64)

    def start(
        self,
        seed: int,
        numbers: np.ndarray | None = None,
        match: int = 0,
        position: Position = Position(),  # noqa: B008 (frozen)
    ) -> None:
        """Start a match at every table. Tables with the same number get the same deals."""
        self.setup = with_position(self.setup, position)
        self.deals = np.array(position.deals, np.int64).reshape(-1, self.rules.players)
        self.backend.configure(self.setup, self.deals)
        self.s.game.key[:] = game_keys(seed, self.everyone if numbers is None else numbers)
        self.s.game.match[:] = match
        self.backend.begin(self.everyone)

    def next_match(self, games: np.ndarray) -> None:
        self.s.game.match[games] += 1
        self.backend.begin(games)

    def observe(self, games: np.ndarray, player: int = -1) -> np.ndarray:
        """What `player` sees; by default, whoever acts."""
        return self.backend.observe(games, player)

    def masks(self, games: np.ndarray) -> np.ndarray:
        return self.backend.masks(games)

    def other_hands(self, games: np.ndarray) -> np.ndarray:
        """The sets that the other seats hold, in turn order from whoever acts. Privileged."""
        n = self.rules.players
        seats = (self.s.game.turn[games, None] + np.arange(1, n)) % n
        sets = sets_in(self.s.seat.hand[games[:, None] * n + seats])
        return card_flags(sets).reshape(len(games), 52 * (n - 1)).view(np.int8)

    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """Fresh `rewards` and `ended` for `step` to fill."""
        return np.zeros((self.size, self.rules.players), np.float32), np.zeros(self.size, np.int8)

    def step(
        self,
        games: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        ended: np.ndarray,
        restart: bool = False,
        to_choice: bool = False,
    ) -> None:
        """Make moves that are known to be legal; with `to_choice`, also the forced ones after."""
        self.backend.step(games, actions, rewards.reshape(-1), ended, restart, to_choice)

    def skip_forced(self, games: np.ndarray, rewards: np.ndarray, ended: np.ndarray) -> None:
        self.step(games, np.full(len(games), -1, np.int64), rewards, ended, to_choice=True)

    def checked(self, games: np.ndarray, actions: Any) -> np.ndarray:
        """The actions as an array, if each is legal in its game."""
        actions = as_actions(actions, len(games))
        row = self.backend.first_illegal(games, actions)
        if row >= 0:
            g = int(games[row])
            reason = refusal(self, g, int(actions[row]))
            raise IllegalMoveError(f"Game {g}: {reason}" if self.size > 1 else reason)
        return actions

    def pay_by_place(self, values: np.ndarray) -> None:
        """Replace the reward that each place gets."""
        self.setup["place_rewards"][0, : self.rules.players] = values
        self.backend.configure(self.setup, self.deals)

    def copy_of(self, games: np.ndarray, backend: str | None = None) -> "Tables":
        """New tables in the positions of these games, which may repeat."""
        chairs = (games[:, None] * self.rules.players + np.arange(self.rules.players)).ravel()
        state = self._settings() | {"size": len(games), "fields": self._fields(games, chairs)}
        if backend is not None:
            state["backend_name"] = choose_backend(backend)
        copy = Tables.__new__(Tables)
        copy.__setstate__(state)
        return copy

    def _fields(self, games: Any, chairs: Any) -> list[dict[str, np.ndarray]]:
        """The state in a form that both back ends take."""
        names = field_names(GAME), ("public", *PRIVATE), field_names(PLAYER)
        return [
            {name: getattr(part, name)[rows] for name in part_names}
            for part, part_names, rows in zip(self.s, names, (games, chairs, chairs), strict=True)
        ]

    def _settings(self) -> dict[str, Any]:
        return {
            k: vars(self)[k] for k in ("size", "rules", "setup", "deals", "threads", "backend_name")
        }

    def __getstate__(self) -> dict[str, Any]:
        return self._settings() | {"fields": self._fields(slice(None), slice(None))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({k: v for k, v in state.items() if k != "fields"})
        self.layout = layout_of(self.rules)
        if self.backend_name == "numba":  # the back ends agree, so a pickle opens without numba
            self.backend_name = choose_backend("auto")
        self._allocate()
        for part, fields in zip(self.s, state["fields"], strict=True):
            for name, values in fields.items():
                getattr(part, name)[:] = values


def as_actions(actions: Any, count: int) -> np.ndarray:
    """`count` whole numbers as a contiguous int64 array."""
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError):
        raise PresidentError(
            f"Actions must be an array of integers, not {brief(actions)}."
        ) from None
    if array.shape != (count,):
        raise PresidentError(f"Expected one action a game, shape ({count},), not {array.shape}.")
    if array.dtype.kind not in "iu":
        raise PresidentError(f"Actions must be integers, not {array.dtype}.")
    return (
        np.ascontiguousarray(array, np.int64) if array.flags.writeable else array.astype(np.int64)
    )
