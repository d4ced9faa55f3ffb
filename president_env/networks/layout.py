"""Describing a network's inputs and outputs by name. Every offset and size follows from that.

The inputs are *fields*, as an observation's entries are. The outputs come in *groups*, each a table
with an axis for each of some traits of a move. A move has one *slot*, an output, in each of several
groups, and its logit is their sum. So moves that are alike in those traits share what is learnt.
"""

import collections
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from president_env.encoding.fields import Field, slices_of
from president_env.rules.ops import (
    Bools,
    Constants,
    Games,
    Ints,
    Rows,
    at_most,
    integers,
    portable,
    put_bits,
    put_nibbles,
    put_number,
    where,
)


class Span(collections.namedtuple("Span", "start size"), Constants):
    """Where a field lies among the inputs."""


class Row(NamedTuple):
    """The row of inputs that is being written: `out[index, first:]`."""

    out: Rows
    index: Games
    first: int


class Group(NamedTuple):
    """A table of outputs, and how many values each of its traits has."""

    name: str
    traits: dict[str, int]


class Table(NamedTuple):
    """Where a group lies among the outputs."""

    start: int
    shape: tuple[int, ...]


def by_seat(fields: Sequence[Field], seats: Iterable[int]) -> list[Field]:
    """Repeat fields for each of these seats, as `name_0`, `name_1` and so on."""
    return [field._replace(name=f"{field.name}_{seat}") for seat in seats for field in fields]


def spans_of(name: str, fields: Sequence[Field]) -> Any:
    """Return a named tuple with the `Span` of each field, which portable code can read."""
    spans = {
        field: Span(place.start, place.stop - place.start)
        for field, place in slices_of(fields).items()
    }
    return type(name, (collections.namedtuple(name, spans), Constants), {})(**spans)


def as_fields(groups: Sequence[Group]) -> list[Field]:
    """Return a field for each group, whose size is its number of outputs."""
    return [
        Field(name, math.prod(traits.values()), 0, ", ".join(traits)) for name, traits in groups
    ]


def tables_of(name: str, groups: Sequence[Group]) -> Any:
    """Return a named tuple with the `Table` of each group, which portable code can read."""
    places = slices_of(as_fields(groups))
    tables = {
        group.name: Table(places[group.name].start, tuple(group.traits.values()))
        for group in groups
    }
    return collections.namedtuple(name, tables)(**tables)


def thermometers(*marks: int) -> np.ndarray:
    """Return a word for each count up to 255, with a bit for each mark that the count reaches."""
    reached = np.searchsorted(marks, np.arange(256), "right")
    return (1 << reached.astype(np.int64)) - 1


@portable
def put_flags(row: Row, field: Span, word: Ints) -> None:
    """Write a field of zeros and ones, from the low bits of a word."""
    put_bits(row.out, row.index, row.first + field.start, word, field.size)


@portable
def put_count(row: Row, field: Span, number: Ints) -> None:
    """Write a field of one small number."""
    put_number(row.out, row.index, row.first + field.start, number)


@portable
def put_counts(row: Row, field: Span, word: Ints) -> None:
    """Write a field of small numbers, from a word with four bits for each.

    It always writes sixteen entries, so the fields that follow must be written after it.
    """
    put_nibbles(row.out, row.index, row.first + field.start, word)


@portable
def moved_on(row: Row, entries: int) -> Row:
    """Return the row with all its fields so many entries further on, as for a later seat."""
    return Row(row.out, row.index, row.first + entries)


@portable
def slot_in(table: Table, traits: tuple[Ints, ...]) -> Ints:
    """Return a group's output for these traits. One that is too large counts as its last value."""
    values, index = integers(traits), 0
    for axis in range(len(table.shape)):
        count = table.shape[axis]
        index = index * count + at_most(values[axis], count - 1)
    return table.start + index


@portable
def put_shared_slots(
    slots: Rows, move: Games, shared: tuple[Ints, ...], has_cards: Bools, unused: Ints
) -> None:
    """Write a move's slots after its first. A pass or a decree has the output `unused` in each."""
    for nth, slot in enumerate(shared):
        slots[move, nth + 1] = where(has_cards, slot, unused)
