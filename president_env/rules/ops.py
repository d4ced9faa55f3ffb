"""The few operations that let one rule source run in three ways.

A `@portable` function takes `g`, the games to work on. Under numpy `g` is an index array, and each
value is an array with one entry a game. In plain Python (small batches) and under numba `g` is one
index, and each value is a scalar. `backends/numba_ops.py` has each operation's numba version.
For a whole batch numpy passes a slice, so a value read from the state may be a view of it: do not
change it in place, or use it after writing that field.

Portable code branches on a game's state only through `some` and `those`, and joins conditions
with `&` and `|`. It negates with `no`, because `~True` is -2 in Python.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

from president_env.rules.state import SeatFields

Games: TypeAlias = Any  # an index array, or one index
Ints: TypeAlias = Any  # a number for each of those games
Bools: TypeAlias = Any  # a condition for each of those games
Rows: TypeAlias = Any  # int8 rows and the index of ours; in plain Python, one row as a bytearray

Blocks: TypeAlias = Any  # a list for `add_moves`; under numba, a count and then the actions
Function = TypeVar("Function", bound=Callable[..., Any])
PORTABLE: list[Callable[..., Any]] = []


class Constants(tuple):
    """A base for named tuples whose `size` numba must know while it compiles, at any depth."""


def portable(function: Function) -> Function:
    """Mark a function for the compiled back end. It stays plain Python, and numba unimported."""
    PORTABLE.append(function)
    return function


def where(condition: Bools, yes: Ints, otherwise: Ints) -> Ints:
    """Return `yes` in the games that meet the condition, and `otherwise` in the rest."""
    if type(condition) is ndarray:
        return np.where(condition, yes, otherwise)
    return yes if condition else otherwise


def some(condition: Bools) -> Any:
    """Return whether any game meets the condition."""
    return np.count_nonzero(condition) if type(condition) is ndarray else condition


def those(values: Ints, condition: Bools) -> Ints:
    """Return the values of the games that meet the condition. Only call it after `some`."""
    if type(condition) is not ndarray:
        return values
    if type(values) is slice:
        return condition.nonzero()[0] + values.start
    return values.compress(condition)


def first_row(g: Games, players: int) -> Ints:
    """Return where a game's rows start in the arrays by seat and by player."""
    if type(g) is slice:
        return np.arange(g.start * players, g.stop * players, players, dtype=np.int64)
    return g * players


def by_rank(chair: Ints, rank: Ints) -> Any:
    """Return an index into a seat's field by rank. numpy is twice as fast on one axis."""
    return chair * 32 + rank


def each(count: int, g: Games) -> Iterable[Ints]:
    """Return `range(count)`, for a loop of independent rounds, which numpy runs all at once."""
    return (np.arange(count, dtype=np.int64)[:, None],) if type(g) is ndarray else range(count)


def lookup(table: ndarray, index: Ints) -> Ints:
    """Return each game's entry of a constant table."""
    return table.take(index) if type(index) is ndarray else table.item(index)


def add_moves(moves: Blocks, first: int, word: Ints, width: int) -> None:
    """Add action `first + k` for each bit k of `word`, which has none from `width` up."""
    moves.append((first, word))


def ranks_in(word: Ints) -> Iterable[int]:
    """Return rising ranks up to the 2: all in which `word` has a bit, and perhaps others."""
    return range(13)


def integers(numbers: tuple[Ints, ...]) -> tuple[Ints, ...]:
    """Return a tuple of numbers and conditions as one that a loop may index, even under numba."""
    return numbers


def bit_length(word: Ints) -> Ints:
    """Return the position of the highest set bit, plus one. It is exact below 2**54 - 1."""
    if type(word) is ndarray:
        return np.frexp(word)[1].astype(np.int64)
    return int(word).bit_length()


@portable
def no(condition: Bools) -> Bools:
    """Negate a condition. Python's `not` takes no array, and `~` gives a bool the wrong value."""
    return condition ^ True


@portable
def at_most(number: Ints, most: int) -> Ints:
    return where(number < most, number, most)


@portable
def at_least(number: Ints, least: Ints) -> Ints:
    return where(number > least, number, least)


@portable
def thermometer(count: Ints) -> Ints:
    """Return a count's thermometer code: a word whose bit k says that the count is above k."""
    return (1 << count) - 1


@portable
def lowest_bit(word: Ints) -> Ints:
    """Return the word with only its lowest set bit left, or 0."""
    return word & -word


@portable
def highest_bit(word: Ints) -> Ints:
    """Return the word with only its highest set bit left, or 0."""
    return (1 << bit_length(word)) >> 1


# Writing words into rows of bytes, and reading them back.

_DIGITS = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))
_ROTATIONS = {n: (np.arange(n)[:, None] + np.arange(n)) % n for n in range(2, 9)}
_NIBBLE_VALUES = 1 << 4 * np.arange(13, dtype=np.int64)


def _put_bytes(out: ndarray, at: int, block: ndarray, width: int) -> None:
    # As one opaque item a row, numpy copies several times faster than byte by byte.
    item = f"S{width}"
    out[:, at : at + width].view(item)[:] = block[:, :width].view(item)


def put_bits(out: Rows, row: Games, at: int, word: Ints, width: int) -> None:
    """Write the low `width` bits of `word` as zeros and ones. `width` must be a constant."""
    if type(out) is ndarray:
        bits = np.unpackbits(word.view(np.uint8), bitorder="little")
        _put_bytes(out, at, bits.reshape(-1, 64), width)
    else:
        out[at : at + width] = bin(word | 1 << width).encode()[:~width:-1].translate(_DIGITS)


def put_nibbles(out: Rows, row: Games, at: int, word: Ints) -> None:
    """Write the sixteen 4-bit numbers of `word`, one to a byte."""
    if type(out) is ndarray:
        pairs = word.view(np.uint8).astype(np.uint16)
        pairs |= pairs << 4
        pairs &= 0x0F0F
        _put_bytes(out, at, pairs.view(np.uint8).reshape(-1, 16), 16)
    else:
        out[at : at + 16] = (b"%016x" % word)[::-1].translate(_DIGITS)


def put_number(out: Rows, row: Games, at: int, number: Ints) -> None:
    """Write a number as one byte."""
    if type(out) is ndarray:
        out[:, at] = number
    else:
        out[at] = number


def put_seats(
    out: Rows, row: Games, at: int, seats: SeatFields, table: Ints, first: Ints, n: int
) -> None:
    """Write the public bytes of the `n` seats from row `table` on, going round from `first`."""
    if type(out) is ndarray:
        index = _ROTATIONS[n].take(first, axis=0)
        index += table.repeat(n).reshape(-1, n)
        rows = seats.public.take(index, axis=0).reshape(len(out), -1)
        _put_bytes(out, at, rows, rows.shape[1])
    else:
        wrap = at + 32 * (n - first)
        out[at:wrap] = seats.public[table + first : table + n]
        out[wrap : at + 32 * n] = seats.public[table : table + first]


def get_bits(rows: ndarray, row: Games, at: int, width: int) -> Ints:
    """Return the word that `put_bits` wrote. `width` must be a constant."""
    if type(row) is ndarray:
        padded = np.zeros((len(rows), 64), np.int8)
        padded[:, :width] = rows[:, at : at + width]
        return np.packbits(padded, bitorder="little").view(np.int64)
    return int.from_bytes(np.packbits(rows[row, at : at + width], bitorder="little").data, "little")


def get_nibbles(rows: ndarray, row: Games, at: int) -> Ints:
    """Return the first thirteen numbers that `put_nibbles` wrote, as a word."""
    if type(row) is ndarray:
        return rows[:, at : at + 13] @ _NIBBLE_VALUES
    return int(rows[row, at : at + 13] @ _NIBBLE_VALUES)


def get_number(rows: ndarray, row: Games, at: int) -> Ints:
    """Return the number that `put_number` wrote."""
    return rows[:, at].astype(np.int64) if type(row) is ndarray else rows.item(row, at)


def clear_public(seats: SeatFields, chair: Ints) -> None:
    """Set all of a seat's public fields to 0."""
    np.asarray(seats.public)[chair] = 0
