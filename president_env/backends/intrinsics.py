"""The few operations that numba lacks, written in LLVM's intermediate code. Imports numba.

Their vectors belong to no processor: LLVM turns each into a handful of the instructions that the
machine has. As loops, the operations that move bits into bytes would halve the steps a second.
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
from numba.extending import intrinsic

from president_env.backends.base import LANES
from president_env.rules.moves import move_table
from president_env.rules.state import PUBLIC_BYTES, field_names

Values: TypeAlias = tuple[Value, ...]
# What an intrinsic gives numba: its signature and its code generator, or None to be asked again.
Lowering: TypeAlias = tuple[Signature, Callable[..., Value | None]] | None
BOUNDS_CHECKS = bool(config.BOUNDSCHECK)  # NUMBA_BOUNDSCHECK=1, as one run of the tests sets it

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
# By a byte: where its set bits are, and then how many.
BIT_PLACES = np.array(
    [[*sorted(range(8), key=lambda k: ~b >> k & 1), b.bit_count()] for b in range(256)], np.int16
)


def lanes_at(builder: Builder, address: Value, count: int) -> Value:
    """Return the address as that of a vector of `count` of its numbers."""
    return builder.bitcast(address, ir.VectorType(address.type.pointee, count).as_pointer())


def _vector_at(builder: Builder, address: Value, width: int, offset: int = 0) -> Value:
    return lanes_at(builder, builder.gep(address, [_I64(offset)]), width)


def _pieces(width: int) -> tuple[int, set[int]]:
    """Return the size and starts of whole vectors, perhaps overlapping, that cover the bytes."""
    size = min(1 << width.bit_length() - 1, 32)
    return size, {*range(0, width - size, size), width - size}


def _word_writer(tests: Callable[[int], tuple[int, int]]) -> Any:
    """Make an intrinsic that writes a 0 or a 1 for each of the low `width` bits of a word.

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


store_bits = _word_writer(lambda k: (1 << k, 0))
# Here each four bits are a count. Its four bytes say whether it is above 0, 1, 2 and 3.
store_sets = _word_writer(lambda k: (7 << k // 4 * 4, k % 4 << k // 4 * 4))


@intrinsic(prefer_literal=True)
def load_bits(_: object, address: Type, width: Type) -> Lowering:
    """Read `width` bytes as the bits of a word, with a 1 for each that is not 0."""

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
def load_word(_: object, address: Type) -> Lowering:
    """Read eight bytes as an int64, from any alignment."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return builder.load(builder.bitcast(args[0], _I64.as_pointer()), align=1)

    return types.int64(address), generate


@intrinsic
def store_nibbles(_: object, address: Type, word: Type) -> Lowering:
    """Write a word's sixteen nibbles as a byte each."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        pairs = ir.VectorType(ir.IntType(16), 8)
        wide = builder.zext(builder.bitcast(args[1], ir.VectorType(_I8, 8)), pairs)
        wide = builder.or_(wide, builder.shl(wide, pairs([4] * 8)))
        spread = builder.bitcast(builder.and_(wide, pairs([0x0F0F] * 8)), ir.VectorType(_I8, 16))
        builder.store(spread, _vector_at(builder, args[0], 16), align=1)

    return types.void(address, types.int64), generate


@intrinsic
def copy_seat(_: object, target: Type, source: Type) -> Lowering:
    """Copy a seat's public bytes as one vector."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        row = builder.load(_vector_at(builder, args[1], PUBLIC_BYTES), align=1)
        builder.store(row, _vector_at(builder, args[0], PUBLIC_BYTES), align=1)

    return types.void(target, source), generate


@intrinsic
def stack_words(_: object, kind: Type) -> Lowering:
    """Reserve room on the stack for 64 numbers of a numpy type."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=64)

    return types.CPointer(kind.dtype)(kind), generate


@intrinsic
def stack_moves(_: object) -> Lowering:
    """Reserve room for a count, every action and some padding, until the caller returns."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        return cgutils.alloca_once(builder, ir.IntType(16), size=64 + len(move_table(suits=True)))

    return types.CPointer(types.int16)(), generate


@intrinsic
def count_lower(_: object, counts: Type, numbers: Type, other: Type) -> Lowering:
    """Add 1 to each of 64 counts where `other` is lower than the number in that place."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        before, numbers = (builder.load(lanes_at(builder, arg, 64), align=2) for arg in args[:2])
        lower = builder.icmp_signed("<", in_all_lanes(builder, args[2], 64), numbers)
        after = builder.add(before, builder.zext(lower, before.type))
        builder.store(after, lanes_at(builder, args[0], 64), align=2)

    return types.void(counts, numbers, numbers.dtype), generate


@intrinsic
def bits_below(_: object, numbers: Type, limit: Type) -> Lowering:
    """Return a word with a bit for each of 64 numbers that is below `limit`."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> Value:
        numbers = builder.load(lanes_at(builder, args[0], 64), align=2)
        below = builder.icmp_signed("<", numbers, in_all_lanes(builder, args[1], 64))
        return builder.bitcast(below, _I64)

    return types.int64(numbers, numbers.dtype), generate


@intrinsic
def prefetch(_: object, records: Type, row: Type) -> Lowering:
    """Fetch a record into the cache ahead of its use. That doubles the speed of a large batch."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> None:
        data = context.make_array(records)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(1), _I32(3), _I32(1)])  # to write, soon, data

    return types.void(records, types.int64), generate


@functools.cache
def _tuple_of(names: tuple[str, ...]) -> type:
    """Return one class for equal fields, since numba translates a function for each class."""
    return collections.namedtuple("values", names)


def values_of(dtype: np.dtype, **constants: Any) -> Any:
    """Make a compiled function from a record to a named tuple, with these fields as constants.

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
    """Give the array a constant stride and no length, so that indexing it is one addition.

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
def pointer(_: object, array: Type, offset: Type) -> Lowering:
    """Point into an array. From an integer, LLVM may take row 0 for null, and drop the store."""

    def generate(context: Context, builder: Builder, __: Signature, args: Values) -> Value:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])

    return types.CPointer(types.int8)(array, types.int64), generate


@intrinsic
def as_int64s(_: object, numbers: Type) -> Lowering:
    """Convert each member of a tuple, since numba indexes only a tuple of one type."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        members = zip(cgutils.unpack_tuple(builder, args[0]), numbers, strict=True)
        converted = [context.cast(builder, value, kind, types.int64) for value, kind in members]
        return context.make_tuple(builder, signature.return_type, converted)

    return types.UniTuple(types.int64, len(numbers))(numbers), generate


@intrinsic
def popcount(_: object, word: Type) -> Lowering:
    """Count the set bits of a word."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _moves_vector(builder: Builder, address: Value, index: Value, lanes: int) -> Value:
    moves = builder.gep(builder.bitcast(address, _I16.as_pointer()), [index])
    return lanes_at(builder, moves, lanes)


def in_all_lanes(builder: Builder, number: Value, count: int) -> Value:
    """Return a vector of `count` copies of a number."""
    one = builder.insert_element(ir.VectorType(number.type, count)(None), number, _I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_I32, count)(None))


@intrinsic
def store_places(_: object, moves: Type, at: Type, places: Type, first: Type) -> Lowering:
    """Write eight places, each plus `first`, into the moves from `at` on."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        eight = builder.load(_moves_vector(builder, args[2], _I64(0), 8), align=2)
        eight = builder.add(eight, in_all_lanes(builder, builder.trunc(args[3], _I16), 8))
        builder.store(eight, _moves_vector(builder, args[0], args[1], 8), align=2)

    return types.void(moves, types.int64, places, types.int64), generate


@intrinsic
def copy_lanes(_: object, target: Type, source: Type, at: Type, count: Type) -> Lowering:
    """Copy `LANES` moves from `at` on, with -1 in the place of all but the first `count`."""

    def generate(_: Context, builder: Builder, __: Signature, args: Values) -> None:
        moves = builder.load(_moves_vector(builder, args[1], args[2], LANES), align=2)
        limit = in_all_lanes(builder, builder.trunc(args[3], _I16), LANES)
        wanted = builder.icmp_signed("<", moves.type(list(range(LANES))), limit)
        moves = builder.select(wanted, moves, moves.type([-1] * LANES))
        builder.store(moves, _moves_vector(builder, args[0], args[2], LANES), align=2)

    return types.void(target, source, types.int64, types.int64), generate
