"""An encoding as a list of named fields. Its spaces, slices and positions all follow from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Field(NamedTuple):
    name: str
    size: int
    high: int
    meaning: str


class Encoding:
    """How one version shows one kind of table: what is where, and the sizes of both spaces.

    `table_fields` come first, and then `seat_fields` for each seat, as `name_0`, `name_1` and on.
    """

    def __init__(
        self,
        version: int,
        players: int,
        suits: bool,
        table_fields: Sequence[Field],
        seat_fields: Sequence[Field],
        pass_action: int,
        actions: int,
        history_length: int,
    ) -> None:
        self.version, self.players, self.suits = version, players, suits
        self.pass_action, self.actions, self.history_length = pass_action, actions, history_length
        by_seat = (f._replace(name=f"{f.name}_{n}") for n in range(players) for f in seat_fields)
        self.fields = [*table_fields, *by_seat]
        ends = np.cumsum([field.size for field in self.fields]).tolist()
        self.slices = {f.name: slice(e - f.size, e) for f, e in zip(self.fields, ends, strict=True)}
        self.size: int = ends[-1]
        self.high = np.concatenate([np.full(f.size, f.high, np.int8) for f in self.fields])
        self.seat = np.dtype([(f.name, "i1", (f.size,) * (f.size > 1)) for f in seat_fields])
        self.seats_at = self.size - players * self.seat.itemsize

        # For portable code, which calls it `at`: where each field starts. A seat's are seat 0's.
        starts = {field.name: self.slices[field.name].start for field in table_fields}
        starts |= {field.name: self.slices[f"{field.name}_0"].start for field in seat_fields}
        starts |= {"seats": self.seats_at, "next_seat": self.seat.itemsize}
        self.starts = np.array([tuple(starts.values())], [(name, np.int64) for name in starts])

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("Pickle the rules, and find their encoding again.")

    def __str__(self) -> str:
        return f"version {self.version} with {self.size} observations and {self.actions} actions"
