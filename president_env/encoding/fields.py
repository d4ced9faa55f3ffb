"""An encoding as a list of named fields. Its spaces, slices and positions all follow from it."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from president_env.rules.moves import move_table, pass_action


class Field(NamedTuple):
    """A field is `size` entries of an observation, each from 0 to `high`."""

    name: str
    size: int
    high: int
    meaning: str


def slices_of(fields: Sequence[Field]) -> dict[str, slice]:
    """Return where each field lies, by its name, when they follow each other."""
    ends = itertools.accumulate(field.size for field in fields)
    return {
        field.name: slice(end - field.size, end) for field, end in zip(fields, ends, strict=True)
    }


class Starts(Protocol):
    """What portable code calls `at`: the `version`, and where each field starts, by its name."""

    def __getattr__(self, name: str) -> int: ...


class Encoding:
    """How one version shows one kind of table: what is where, and the sizes of both spaces.

    `table_fields` come first, and then `seat_fields` for each of `seats`, as `name_0`, `name_1`
    and on. Seats that the table lacks are zeros.
    """

    def __init__(
        self,
        version: int,
        players: int,
        suits: bool,
        jokers: bool,
        table_fields: Sequence[Field],
        seat_fields: Sequence[Field],
        seats: int,
        actions: int,
        history_length: int,
    ) -> None:
        self.version, self.players, self.suits, self.jokers = version, players, suits, jokers
        self.actions, self.history_length = actions, history_length
        self.moves, self.pass_action = move_table(suits)[:actions], pass_action(suits)
        by_seat = (f._replace(name=f"{f.name}_{n}") for n in range(seats) for f in seat_fields)
        self.table_fields, self.seat_fields = table_fields, seat_fields
        self.fields = [*table_fields, *by_seat]
        self.slices = slices_of(self.fields)
        self.size = sum(field.size for field in self.fields)
        self.spaces = version, self.size, actions  # equal where one network can play both
        self.high = np.concatenate([np.full(f.size, f.high, np.int8) for f in self.fields])
        self.seat = np.dtype([(f.name, "i1", (f.size,) * (f.size > 1)) for f in seat_fields])
        self.seats_at = self.size - seats * self.seat.itemsize
        # Where each field starts. A seat's are seat 0's.
        self.starts = {field.name: self.slices[field.name].start for field in table_fields}
        self.starts |= {field.name: self.slices[f"{field.name}_0"].start for field in seat_fields}
        self.starts |= {"seats": self.seats_at, "next_seat": self.seat.itemsize, "actions": actions}
        # Version 0 has one entry for the order now in force, and calls it a revolution.
        self.starts.setdefault("reversed", self.starts["revolution"])

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("Pickle the rules, and find their encoding again.")

    def __str__(self) -> str:
        return f"version {self.version} with {self.size} observations and {self.actions} actions"
