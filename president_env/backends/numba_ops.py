"""The numba version of each operation that portable code calls. Imports numba.

`rules/ops.py` says what each one does. The lists of moves and the shuffle have theirs here too.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import typeof_impl

from president_env.backends.base import LANES
from president_env.backends.inlining import inline
from president_env.backends.intrinsics import (
    BIT_PLACES,
    BOUNDS_CHECKS,
    as_int64s,
    bits_below,
    copy_lanes,
    copy_seat,
    count_lower,
    load_bits,
    load_word,
    pointer,
    popcount,
    stack_moves,
    stack_words,
    store_bits,
    store_nibbles,
    store_places,
    store_sets,
)
from president_env.encoding.v0 import put_sets
from president_env.rules import listing, ops, shuffle
from president_env.rules.cards import DECK, card_count
from president_env.rules.legal import is_legal
from president_env.rules.listing import propose_moves
from president_env.rules.ops import Blocks
from president_env.rules.shuffle import card_hash, mix
from president_env.rules.state import PUBLIC_BYTES, Setup, State


def replaces(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Compile the decorated function wherever portable code calls `function`."""
    return functools.partial(
        inline, function, sized=function in (ops.put_bits, ops.get_bits, put_sets)
    )


@ops.portable
def _address(array: np.ndarray, row: int, at: int, width: int) -> Any:
    """Return the address of `width` bytes from byte `at` of a row, which numba would not check."""
    stride = array.strides[0]
    if BOUNDS_CHECKS:
        # One check of the byte offset would make LLVM count a loop's turns with a 128-bit
        # division, which numba cannot link.
        room = stride if stride > 1 else len(array) - row  # a single game's row has one axis
        if not (0 <= row < len(array) and 0 <= at <= room - width):
            raise IndexError("an address is out of bounds")
    return pointer(array, row * stride + at)


@typeof_impl.register(ops.Constants)
def _type_of_constants(members: Any, context: object) -> Any:
    """Type a named tuple as numba would, but with its `size` as a literal that stays one."""
    kinds = [
        types.literal(value)
        if name == "size" and type(value) is int
        else typeof_impl(value, context)
        for name, value in zip(members._fields, members, strict=True)
    ]
    return types.NamedTuple(kinds, type(members))


@replaces(ops.integers)
def _integers(numbers: tuple) -> Any:
    return as_int64s(numbers)


@replaces(ops.where)
def _where(condition: bool, yes: int, otherwise: int) -> Any:
    return yes if condition else otherwise


@replaces(ops.some)
def _some(condition: bool) -> Any:
    return condition


@replaces(ops.those)
def _those(values: int, condition: bool) -> Any:
    return values


@replaces(ops.by_rank)
def _by_rank(chair: int, rank: int) -> Any:
    return chair, np.uint64(rank)


@replaces(ops.each)
def _each(count: int, g: int) -> Any:
    return range(count)


@replaces(ops.lookup)
def _lookup(table: np.ndarray, index: int) -> Any:
    return table[np.uint64(index)]


@replaces(card_count)
def _card_count(cards: int) -> Any:
    return popcount(np.int64(cards) & (1 << 56) - 1)


@replaces(ops.bit_length)
def _bit_length(word: int) -> Any:
    return 64 - leading_zeros(np.int64(word))


@replaces(ops.put_bits)
def _put_bits(out: np.ndarray, row: int, at: int, word: int, width: int) -> None:
    store_bits(_address(out, row, at, width), word, width)


@replaces(put_sets)
def _put_sets(out: np.ndarray, row: int, at: int, counts: int, width: int) -> None:
    store_sets(_address(out, row, at, width), counts, width)


@replaces(ops.put_nibbles)
def _put_nibbles(out: np.ndarray, row: int, at: int, word: int) -> None:
    store_nibbles(_address(out, row, at, 16), word)


@replaces(ops.put_number)
def _put_number(out: np.ndarray, row: int, at: int, number: int) -> None:
    _address(out, row, at, 1)[0] = number


@replaces(ops.put_seats)
def _put_seats(
    out: np.ndarray, row: int, at: int, seats: np.ndarray, table: int, first: int, n: int
) -> None:
    # The targets go round, not the sources, so that no load waits for `first`.
    for seat in range(n):
        ahead = (seat - first) * PUBLIC_BYTES
        ahead = ahead & 4 * PUBLIC_BYTES - 1 if n == 4 else ahead + n * PUBLIC_BYTES * (ahead < 0)
        target = _address(out, row, at + ahead, PUBLIC_BYTES)
        copy_seat(target, _address(seats, table + seat, 0, PUBLIC_BYTES))


@replaces(ops.get_bits)
def _get_bits(rows: np.ndarray, row: int, at: int, width: int) -> Any:
    return load_bits(_address(rows, row, at, width), width)


@ops.portable
def _nibbles_of(octets: int) -> Any:
    octets = (octets | octets >> 4) & 0x00FF00FF00FF00FF
    octets = (octets | octets >> 8) & 0x0000FFFF0000FFFF
    return (octets | octets >> 16) & 0xFFFFFFFF


@replaces(ops.get_nibbles)
def _get_nibbles(rows: np.ndarray, row: int, at: int) -> Any:
    low, high = load_word(_address(rows, row, at, 8)), load_word(_address(rows, row, at + 5, 8))
    return _nibbles_of(low) | _nibbles_of(high) << 20


@replaces(ops.get_number)
def _get_number(rows: np.ndarray, row: int, at: int) -> Any:
    return np.int64(rows[row, at])


@replaces(ops.clear_public)
def _clear_public(seats: np.ndarray, chair: int) -> None:
    store_bits(_address(seats, chair, 0, PUBLIC_BYTES), 0, PUBLIC_BYTES)


@replaces(ops.first_row)
def _first_row(g: int, players: int) -> Any:
    return g * players


@replaces(ops.ranks_in)
def _ranks_in(word: int) -> Any:
    return range(trailing_zeros(word) >> 2, 67 - leading_zeros(word & DECK) >> 2)


@ops.portable
def moves_at(moves: np.ndarray, start: int, count: int) -> Any:
    """Return the address of so many moves, and of the spare room that `copy_moves` takes."""
    if BOUNDS_CHECKS and not 0 <= start <= len(moves) - count - LANES:
        raise IndexError("a list of moves is out of bounds")
    return pointer(moves, 2 * start)


@ops.portable
def copy_moves(target: Any, source: Any, count: int) -> None:
    """Copy a list in whole vectors, since a loop over its moves would be mispredicted."""
    copy_lanes(target, source, 0, count)
    for at in range(LANES, count, LANES):
        copy_lanes(target, source, at, count - at)


@replaces(ops.add_moves)
def _add_moves(moves: Blocks, first: int, word: int, width: int) -> None:
    count = np.int64(moves[0])
    if width <= 32:  # byte by byte, for the same reason
        for at in range(0, width, 8):
            byte = word >> at & 255
            store_places(moves, count + 1, _address(BIT_PLACES, byte, 0, 16), first + at)
            count += popcount(byte)
    else:
        while word:
            count += 1
            moves[count], word = first + trailing_zeros(word), word & word - 1
    moves[0] = count


@ops.portable
def list_legal(s: State, t: Setup, g: int, moves: Blocks) -> Any:
    """Put a suited table's legal actions at the start of `moves`. Return how many they are."""
    moves[0] = 0
    propose_moves(s, t, g, moves)
    proposed, count = np.int64(moves[0]), np.int64(0)
    # Nearly all are legal. Closing the gaps as it goes would make each wait for the last verdict.
    for k in range(proposed):
        legal = np.int64(is_legal(s, t, g, np.int64(moves[k + 1])))
        moves[k], count = moves[k + 1] | legal - 1, count + legal
    if count < proposed:
        _close_gaps(moves, proposed)
    return count


@ops.portable
def _close_gaps(moves: Blocks, length: ops.Ints) -> None:
    kept = 0
    for k in range(length):
        moves[kept] = action = moves[k]
        kept += action >= 0


@replaces(listing.put_legal)
def _put_legal(s: State, t: Setup, g: int, out: np.ndarray, row: int, width: int) -> None:
    moves, mask = stack_moves(), _address(out, row, 0, width)
    for action in range(width):
        mask[action] = 0
    for k in range(list_legal(s, t, g, moves)):
        mask[moves[k]] = 1


@replaces(listing.only_legal)
def _only_legal(s: State, t: Setup, g: int) -> int:
    moves = stack_moves()
    return int(moves[0]) if list_legal(s, t, g, moves) == 1 else -1


@replaces(shuffle.deal_piles)
def _deal_piles(s: State, t: Setup, g: int, number: int, size: int) -> Any:
    """Deal as `shuffle.deal_piles` does, for one game and without sorting."""
    key = mix(np.uint64(s.game.key[g]), np.uint64(s.game.match[g] << 24 ^ number))
    tops, places = stack_words(np.int16), stack_words(np.int16)
    for card in range(64):
        tops[card] = places[card] = 0
    for card in range(52 + t.jokers):
        tops[card] = np.int64(card_hash(key, np.uint64(card)) >> np.uint64(48)) - 2**15
    # A card's place is the count of lower hashes. That has no branch, and beats sorting.
    for card in range(54):
        if t.deck >> card & 1:
            count_lower(places, tops, tops[card])
    if _is_tied(t, places, size):  # a few deals in a thousand need more than the hashes' tops
        _place_exactly(t, key, places)
    for player in range(t.players):
        pile = bits_below(places, (player + 1) * size) ^ bits_below(places, player * size)
        s.player.dealt[g * t.players + player] = pile & t.deck
    odd = 0
    for turn in range(t.odd_cards):
        place = t.players * size + turn
        card = trailing_zeros((bits_below(places, place + 1) ^ bits_below(places, place)) & t.deck)
        odd |= card << 6 * turn
    return odd


@ops.portable
def _is_tied(t: Setup, places: Any, size: int) -> Any:
    """Return whether two cards share the last place of a pile, or that of an odd card."""
    tied = False
    for turn in range(1, t.players + t.odd_cards + 1):
        count = turn * size if turn <= t.players else t.players * (size - 1) + turn
        tied |= popcount(bits_below(places, count) & t.deck) != count
    return tied


@ops.portable
def _place_exactly(t: Setup, key: Any, places: Any) -> None:
    for card in range(54):
        own, places[card] = card_hash(key, np.uint64(card)), 0
        for other in range(54):
            places[card] += t.deck >> other & (card_hash(key, np.uint64(other)) < own)
