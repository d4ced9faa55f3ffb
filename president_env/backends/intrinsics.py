"""The numba version of each operation in `ops.py` and `shuffle.py`. Imports numba.

Moving bits into bytes is written as LLVM vector code, which becomes a handful of instructions on
any processor; as a loop it halves the steps a second. A trick stays only while it is worth a
tenth of them.
"""

import collections
import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext as Context
from numba.core.types import Type
from numba.core.typing import Signature
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from president_env.backends.base import LANES
from president_env.backends.inlining import inline
from president_env.encoding.v0 import put_sets
from president_env.rules import listing, ops, shuffle
from president_env.rules.cards import DECK, card_count
from president_env.rules.legal import is_legal
from president_env.rules.listing import propose_moves
from president_env.rules.moves import move_table
from president_env.rules.ops import Blocks
from president_env.rules.shuffle import card_hash, mix
from president_env.rules.state import PUBLIC_BYTES, Setup, State, field_names

Values: TypeAlias = tuple[Value, ...]
# What an intrinsic gives numba: its signature and its code generator, or None to be asked again.
Lowering: TypeAlias = tuple[Signature, Callable[..., Value | None]] | None
BOUNDS_CHECKS = bool(config.BOUNDSCHECK)  # NUMBA_BOUNDSCHECK=1, as one run of the tests sets it

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
# By a byte: where its set bits are, and then how many.
BIT_PLACES = np.array(
    [[*sorted(range(8), key=lambda k: ~b >> k & 1), b.bit_count()] for b in range(256)], np.int16
)


def replaces(function: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """Compile the decorated function wherever portable code calls `function`."""
    return functools.partial(
        inline, function, sized=function in (ops.put_bits, ops.get_bits, put_sets)
    )


def _vector_at(builder: Builder, address: Value, width: int, offset: int = 0) -> Value:
    vector = ir.VectorType(_I8, width)
    return builder.bitcast(builder.gep(address, [_I64(offset)]), vector.as_pointer())


def _pieces(width: int) -> tuple[int, set[int]]:
    """The size and the starts of whole vectors, which may overlap, that cover so many bytes."""
    size = min(1 << width.bit_length() - 1, 32)
    return size, {*range(0, width - size, size), width - size}


def _word_writer(tests: Callable[[int], tuple[int, int]]) -> Any:
    """An intrinsic that writes a 0 or a 1 for each of the low `width` bits of a word.

    `tests(k)` gives a mask and a limit for bit k of a byte: it is 1 if the masked byte is higher.
    """

    @intrinsic(prefer_literal=True)
    def write(_: object, address: Type, word: Type, width: Type) -> Lowering:
        def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
            size, starts = _pieces(width.literal_value)
            vector = ir.VectorType(_I8, size)
            copies = builder.bitcast(in_all_lanes(builder, args[1], 4), ir.VectorType(_I8, 32))
            for start in sorted(starts):
                bits = range(start, start + size)
                # Each half takes from a copy of its own, since few processors can cross halves.
                order = ir.VectorType(_I32, size)([k // 8 + (k - start) // 16 * 16 for k in bits])
                masks, limits = zip(*(tests(k % 8) for k in bits), strict=True)
                kept = builder.and_(builder.shuffle_vector(copies, copies, order), vector(masks))
                ones = builder.zext(builder.icmp_unsigned(">", kept, vector(limits)), vector)
                builder.store(ones, _vector_at(builder, args[0], size, start), align=1)

        if isinstance(width, types.IntegerLiteral):
            return types.void(address, types.int64, width), generate
        return None

    return write


_store_bits = _word_writer(lambda k: (1 << k, 0))
_store_sets = _word_writer(lambda k: (7 << k // 4 * 4, k % 4 << k // 4 * 4))


@intrinsic(prefer_literal=True)
def _load_bits(_: object, address: Type, width: Type) -> Lowering:
    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        (size, starts), word = _pieces(width.literal_value), _I64(0)
        for start in sorted(starts):
            lanes = builder.load(_vector_at(builder, args[0], size, start), align=1)
            bits = builder.icmp_unsigned("!=", lanes, lanes.type(None))
            piece = builder.zext(builder.bitcast(bits, ir.IntType(size)), _I64)
            word = builder.or_(word, builder.shl(piece, _I64(start)))
        return word

    if isinstance(width, types.IntegerLiteral):
        return types.int64(address, width), generate
    return None


@intrinsic
def _load_word(_: object, address: Type) -> Lowering:
    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return builder.load(builder.bitcast(args[0], _I64.as_pointer()), align=1)

    return types.int64(address), generate


@intrinsic
def _store_nibbles(_: object, address: Type, word: Type) -> Lowering:
    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        pairs = ir.VectorType(ir.IntType(16), 8)
        wide = builder.zext(builder.bitcast(args[1], ir.VectorType(_I8, 8)), pairs)
        wide = builder.or_(wide, builder.shl(wide, pairs([4] * 8)))
        spread = builder.bitcast(builder.and_(wide, pairs([0x0F0F] * 8)), ir.VectorType(_I8, 16))
        builder.store(spread, _vector_at(builder, args[0], 16), align=1)

    return types.void(address, types.int64), generate


@intrinsic
def _copy_seat(_: object, target: Type, source: Type) -> Lowering:
    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        row = builder.load(_vector_at(builder, args[1], PUBLIC_BYTES), align=1)
        builder.store(row, _vector_at(builder, args[0], PUBLIC_BYTES), align=1)

    return types.void(target, source), generate


@intrinsic
def _stack_words(_: object, kind: Type) -> Lowering:
    """Room for 64 numbers of a numpy type."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=64)

    return types.CPointer(kind.dtype)(kind), generate


@intrinsic
def stack_moves(_: object) -> Lowering:
    """Room for a count, every action and some padding, until the calling function returns."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return cgutils.alloca_once(builder, ir.IntType(16), size=64 + len(move_table(suits=True)))

    return types.CPointer(types.int16)(), generate


def _all_64(builder: Builder, address: Value) -> Value:
    return builder.bitcast(address, ir.VectorType(address.type.pointee, 64).as_pointer())


@intrinsic
def _count_lower(_: object, counts: Type, numbers: Type, other: Type) -> Lowering:
    """Adds 1 to each of 64 counts where `other` is lower than the number in that place."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        before, numbers = (builder.load(_all_64(builder, arg), align=2) for arg in args[:2])
        lower = builder.icmp_signed("<", in_all_lanes(builder, args[2], 64), numbers)
        after = builder.add(before, builder.zext(lower, before.type))
        builder.store(after, _all_64(builder, args[0]), align=2)

    return types.void(counts, numbers, numbers.dtype), generate


@intrinsic
def _below(_: object, numbers: Type, limit: Type) -> Lowering:
    """A word with a bit for each of 64 numbers that is below `limit`."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        numbers = builder.load(_all_64(builder, args[0]), align=2)
        below = builder.icmp_signed("<", numbers, in_all_lanes(builder, args[1], 64))
        return builder.bitcast(below, _I64)

    return types.int64(numbers, numbers.dtype), generate


@intrinsic
def prefetch(_: object, records: Type, row: Type) -> Lowering:
    """Without it a batch too large for the cache runs at under half the speed."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> None:
        data = context.make_array(records)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(1), _I32(3), _I32(1)])  # to write, soon, data

    return types.void(records, types.int64), generate


@functools.cache
def _tuple_of(names: tuple[str, ...]) -> type:
    """One class for equal fields, since numba translates a function again for each class."""
    return collections.namedtuple("values", names)


def values_of(dtype: np.dtype, **constants: Any) -> Any:
    """A compiled function from a record to a named tuple, with `constants` for those fields.

    A record would be read again after each write to the state. With constants LLVM also drops the
    rules that cannot apply, which gives the classic game a third more steps a second.
    """
    names = field_names(dtype)
    values = _tuple_of(names)

    @intrinsic
    def unpack(_: object, record: Type) -> Lowering:
        def generate(
            context: Context, builder: Builder, signature: Signature, args: Values
        ) -> Value:
            def field(name: str) -> Any:
                if name in constants:
                    return context.get_constant(record.typeof(name), constants[name])
                return context.get_getattr(record, name)(context, builder, record, args[0], name)

            return context.make_tuple(builder, signature.return_type, list(map(field, names)))

        return types.BaseTuple.from_types(list(map(record.typeof, names)), values)(record), generate

    return unpack


@intrinsic
def plain(_: object, records: Type) -> Lowering:
    """The array with a constant stride and no length, so that indexing it is one addition.

    numba otherwise multiplies by the stride, and adds the length to any negative index, which costs
    an eighth of the steps a second.
    """

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> Value:
        array = context.make_array(records)(context, builder, args[0])
        if not BOUNDS_CHECKS:
            array.shape = cgutils.pack_array(builder, [_I64(0)])
        array.strides = cgutils.pack_array(builder, [_I64(records.dtype.size)])
        return array._getvalue()

    return records(records), generate


@intrinsic
def _pointer(_: object, array: Type, offset: Type) -> Lowering:
    """Never from an integer: LLVM may then take row 0 for a null pointer, and drop the store."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> Value:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])

    return types.CPointer(types.int8)(array, types.int64), generate


@ops.portable
def _address(array: np.ndarray, row: int, at: int, width: int) -> Any:
    """The address of `width` bytes from byte `at` of a row, which numba would not check."""
    stride = array.strides[0]
    if BOUNDS_CHECKS:
        # One check of the byte offset would make LLVM count a loop's turns with a 128-bit
        # division, which numba cannot link.
        room = stride if stride > 1 else len(array) - row  # a single game's row has one axis
        if not (0 <= row < len(array) and 0 <= at <= room - width):
            raise IndexError("an address is out of bounds")
    return _pointer(array, row * stride + at)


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


@intrinsic
def _population(_: object, word: Type) -> Lowering:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@replaces(card_count)
def _card_count(cards: int) -> Any:
    return _population(np.int64(cards) & (1 << 56) - 1)


@replaces(ops.bit_length)
def _bit_length(word: int) -> Any:
    return 64 - leading_zeros(np.int64(word))


@replaces(ops.put_bits)
def _put_bits(out: np.ndarray, row: int, at: int, word: int, width: int) -> None:
    _store_bits(_address(out, row, at, width), word, width)


@replaces(put_sets)
def _put_sets(out: np.ndarray, row: int, at: int, counts: int, width: int) -> None:
    _store_sets(_address(out, row, at, width), counts, width)


@replaces(ops.put_nibbles)
def _put_nibbles(out: np.ndarray, row: int, at: int, word: int) -> None:
    _store_nibbles(_address(out, row, at, 16), word)


@replaces(ops.put_number)
def _put_number(out: np.ndarray, row: int, at: int, number: int) -> None:
    _address(out, row, at, 1)[0] = number


@replaces(ops.put_seats)
def _put_seats(
    out: np.ndarray, row: int, at: int, seats: np.ndarray, table: int, first: int, n: int
) -> None:
    for seat in range(n):
        turn = (seat - first) * PUBLIC_BYTES
        turn = turn & 4 * PUBLIC_BYTES - 1 if n == 4 else turn + n * PUBLIC_BYTES * (turn < 0)
        target = _address(out, row, at + turn, PUBLIC_BYTES)
        _copy_seat(target, _address(seats, table + seat, 0, PUBLIC_BYTES))


@replaces(ops.get_bits)
def _get_bits(rows: np.ndarray, row: int, at: int, width: int) -> Any:
    return _load_bits(_address(rows, row, at, width), width)


@ops.portable
def _nibbles_of(octets: int) -> Any:
    octets = (octets | octets >> 4) & 0x00FF00FF00FF00FF
    octets = (octets | octets >> 8) & 0x0000FFFF0000FFFF
    return (octets | octets >> 16) & 0xFFFFFFFF


@replaces(ops.get_nibbles)
def _get_nibbles(rows: np.ndarray, row: int, at: int) -> Any:
    low, high = _load_word(_address(rows, row, at, 8)), _load_word(_address(rows, row, at + 5, 8))
    return _nibbles_of(low) | _nibbles_of(high) << 20


@replaces(ops.get_number)
def _get_number(rows: np.ndarray, row: int, at: int) -> Any:
    return np.int64(rows[row, at])


@replaces(ops.clear_public)
def _clear_public(seats: np.ndarray, chair: int) -> None:
    _store_bits(_address(seats, chair, 0, PUBLIC_BYTES), 0, PUBLIC_BYTES)


@replaces(ops.first_row)
def _first_row(g: int, players: int) -> Any:
    return g * players


@replaces(ops.ranks_in)
def _ranks_in(word: int) -> Any:
    return range(trailing_zeros(word) >> 2, 67 - leading_zeros(word & DECK) >> 2)


def _moves_vector(builder: Builder, address: Value, index: Value, lanes: int) -> Value:
    moves = builder.gep(builder.bitcast(address, _I16.as_pointer()), [index])
    return builder.bitcast(moves, ir.VectorType(_I16, lanes).as_pointer())


def in_all_lanes(builder: Builder, number: Value, count: int) -> Value:
    one = builder.insert_element(ir.VectorType(number.type, count)(None), number, _I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_I32, count)(None))


@intrinsic
def _store_places(_: object, moves: Type, at: Type, places: Type, first: Type) -> Lowering:
    """Writes eight places, each plus `first`, into the moves from `at` on."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        eight = builder.load(_moves_vector(builder, args[2], _I64(0), 8), align=2)
        eight = builder.add(eight, in_all_lanes(builder, builder.trunc(args[3], _I16), 8))
        builder.store(eight, _moves_vector(builder, args[0], args[1], 8), align=2)

    return types.void(moves, types.int64, places, types.int64), generate


@intrinsic
def _copy_lanes(_: object, target: Type, source: Type, at: Type, count: Type) -> Lowering:
    """Copies `LANES` moves from `at` on, with -1 in the place of all but the first `count`."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        moves = builder.load(_moves_vector(builder, args[1], args[2], LANES), align=2)
        limit = in_all_lanes(builder, builder.trunc(args[3], _I16), LANES)
        wanted = builder.icmp_signed("<", moves.type(list(range(LANES))), limit)
        moves = builder.select(wanted, moves, moves.type([-1] * LANES))
        builder.store(moves, _moves_vector(builder, args[0], args[2], LANES), align=2)

    return types.void(target, source, types.int64, types.int64), generate


@ops.portable
def moves_at(moves: np.ndarray, start: int, count: int) -> Any:
    """The address of so many moves, and of the spare room that `copy_moves` takes."""
    if BOUNDS_CHECKS and not 0 <= start <= len(moves) - count - LANES:
        raise IndexError("a list of moves is out of bounds")
    return _pointer(moves, 2 * start)


@ops.portable
def copy_moves(target: Any, source: Any, count: int) -> None:
    """Lists differ in length, so a loop over their moves would nearly always be mispredicted."""
    _copy_lanes(target, source, 0, count)
    for at in range(LANES, count, LANES):
        _copy_lanes(target, source, at, count - at)


@replaces(ops.add_moves)
def _add_moves(moves: Blocks, first: int, word: int, width: int) -> None:
    count = np.int64(moves[0])
    if width <= 32:  # byte by byte, for the same reason
        for at in range(0, width, 8):
            byte = word >> at & 255
            _store_places(moves, count + 1, _address(BIT_PLACES, byte, 0, 16), first + at)
            count += _population(byte)
    else:
        while word:
            count += 1
            moves[count], word = first + trailing_zeros(word), word & word - 1
    moves[0] = count


@ops.portable
def list_legal(s: State, t: Setup, g: int, moves: Blocks) -> Any:
    """Put a suited table's legal actions at the start of `moves`. Returns how many they are."""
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
    key = mix(np.uint64(s.game.key[g]), np.uint64(s.game.match[g] << 24 ^ number))
    tops, places = _stack_words(np.int16), _stack_words(np.int16)
    for card in range(64):
        tops[card] = places[card] = 0
    for card in range(52 + t.jokers):
        tops[card] = np.int64(card_hash(key, np.uint64(card)) >> np.uint64(48)) - 2**15
    # A card's place is the count of lower hashes. That has no branch, and beats sorting.
    for card in range(54):
        if t.deck >> card & 1:
            _count_lower(places, tops, tops[card])
    if _is_tied(t, places, size):  # in one deal of 400, the hashes' tops cannot tell who gets what
        _place_exactly(t, key, places)
    for player in range(t.players):
        pile = _below(places, (player + 1) * size) ^ _below(places, player * size)
        s.player.dealt[g * t.players + player] = pile & t.deck
    odd = 0
    for turn in range(t.odd_cards):
        place = t.players * size + turn
        card = trailing_zeros((_below(places, place + 1) ^ _below(places, place)) & t.deck)
        odd |= card << 6 * turn
    return odd


@ops.portable
def _is_tied(t: Setup, places: Any, size: int) -> Any:
    """Whether two cards share the last place of a pile, or that of an odd card."""
    tied = False
    for turn in range(1, t.players + t.odd_cards + 1):
        count = turn * size if turn <= t.players else t.players * (size - 1) + turn
        tied |= _population(_below(places, count) & t.deck) != count
    return tied


@ops.portable
def _place_exactly(t: Setup, key: Any, places: Any) -> None:
    for card in range(54):
        own, places[card] = card_hash(key, np.uint64(card)), 0
        for other in range(54):
            places[card] += t.deck >> other & (card_hash(key, np.uint64(other)) < own)
