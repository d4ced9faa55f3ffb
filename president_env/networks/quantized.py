"""A shipped network in 16-bit integers, for the many moves of a search. Imports numba.

Three quarters of its inputs and hidden units are zero, so only the others' weights are added up,
and at half their size they stay in the processor's cache. Its logits are off by about 0.03.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext as Context
from numba.core.types import Type
from numba.core.typing import Signature
from numba.extending import intrinsic

from president_env.backends.intrinsics import BIT_PLACES, Lowering, Values, in_all_lanes
from president_env.backends.jit import (
    Floats,
    Int8Rows,
    Int16Rows,
    Int16s,
    Int64Rows,
    Int64s,
    Kernel,
)
from president_env.networks.featurizers import Features
from president_env.networks.forward import Layers
from president_env.rules.ops import portable

# What stands for 1. A hidden unit times a weight, less its low 16 bits, is at the scale of a sum.
SUM, UNIT, WEIGHT = 512, 2048, 16384
LINE = 32  # numbers in a line of the cache. Every width is padded to whole lines.
WIDE = 4 * LINE  # sums that stay in registers on any processor
_I16, _I32, _I64 = (ir.IntType(bits) for bits in (16, 32, 64))


class QuantizedNetwork:
    def __init__(self, layers: Layers) -> None:
        blocks = [
            np.pad(
                np.vstack([bias * SUM, weight.T * (WEIGHT if number else SUM)]),
                ((0, -weight.shape[1] % LINE), (0, -len(bias) % LINE)),
            )
            for number, (weight, bias) in enumerate(layers)
        ]
        numbers = np.concatenate([block.ravel() for block in blocks]).round()
        if np.abs(numbers).max() >= 2**15:
            raise ValueError("This network's weights are too large for 16 bits.")
        self.shapes = np.array([(len(block) - 1, block.shape[1]) for block in blocks])
        spare = np.empty(len(numbers) + LINE, np.int16)
        self.weights = spare[-spare.ctypes.data // 2 % LINE :][
            : len(numbers)
        ]  # from a line's start
        self.weights[:] = numbers

    def logits(self, features: Features) -> np.ndarray:
        """The logit (M,) of each legal move. Like rows are quicker in a run."""
        inputs, counts, slots, _ = features
        logits = np.empty(len(slots), np.float32)
        work = np.zeros((5, self.shapes.max() + LINE), np.int16)
        _score_all(self.weights, self.shapes, BIT_PLACES, work, inputs, counts, slots, logits)
        return logits


def _address(context: Context, builder: Builder, kind: Type, array: Value, index: Value) -> Value:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _lanes(builder: Builder, address: Value, count: int) -> Value:
    return builder.bitcast(address, ir.VectorType(_I16, count).as_pointer())


@intrinsic
def _list_nonzero(_: object, x: Type, width: Type, bits: Type, listed: Type) -> Lowering:
    """Writes their places, eight at a time and with no branch to mispredict. Returns how many."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        def at(nth: int, index: Value) -> Value:
            return _address(context, builder, signature.args[nth], args[nth], index)

        count = cgutils.alloca_once_value(builder, _I64(0))
        with cgutils.for_range_slice(builder, _I64(0), args[1], _I64(8)) as (start, _):
            eight = builder.load(_lanes(builder, at(0, start), 8), align=2)
            found = builder.bitcast(
                builder.icmp_signed("!=", eight, eight.type(None)), ir.IntType(8)
            )
            row, done = builder.mul(builder.zext(found, _I64), _I64(9)), builder.load(count)
            places = builder.load(_lanes(builder, at(2, row), 8), align=2)
            places = builder.add(places, in_all_lanes(builder, builder.trunc(start, _I16), 8))
            builder.store(places, _lanes(builder, at(3, done), 8), align=2)
            more = builder.load(at(2, builder.add(row, _I64(8))))
            builder.store(builder.add(done, builder.zext(more, _I64)), count)
        return builder.load(count)

    return types.int64(x, types.int64, bits, listed), generate


def _adder(lanes: int, hidden: bool) -> Any:
    """Adds `x[k] * weights[start + k * stride:]` to `sums[first:]`, for each listed k."""

    @intrinsic
    def add(_: object, arrays: Type, numbers: Type) -> Lowering:
        def generate(context: Context, builder: Builder, __: Signature, args: Values) -> None:
            x, weights, listed, sums = cgutils.unpack_tuple(builder, args[0])
            start, stride, first, count = cgutils.unpack_tuple(builder, args[1])

            def at(array: Value, index: Value) -> Value:
                return _address(context, builder, arrays[0], array, index)

            target, wide = _lanes(builder, at(sums, first), lanes), ir.VectorType(_I32, lanes)
            total = cgutils.alloca_once_value(builder, builder.load(target, align=2))
            with cgutils.for_range(builder, count) as loop:
                k = builder.zext(builder.load(at(listed, loop.index)), _I64)
                row = at(weights, builder.add(start, builder.mul(k, stride)))
                row = builder.load(_lanes(builder, row, lanes), align=2)
                factor = in_all_lanes(builder, builder.load(at(x, k)), lanes)
                if hidden:
                    product = builder.mul(builder.sext(row, wide), builder.sext(factor, wide))
                    product = builder.trunc(builder.lshr(product, wide([16] * lanes)), row.type)
                else:
                    product = builder.mul(row, factor)
                builder.store(builder.add(builder.load(total), product), total)
            builder.store(builder.load(total), target, align=2)

        return types.void(arrays, types.UniTuple(types.int64, 4)), generate

    return add


_add_inputs, _add_wide_inputs = _adder(LINE, False), _adder(WIDE, False)
_add_units, _add_wide_units = _adder(LINE, True), _adder(WIDE, True)


@portable
def _add_layer(
    arrays: tuple[np.ndarray, ...], start: int, width: int, count: int, hidden: bool
) -> None:
    whole = width - width % WIDE
    for first in range(0, whole, WIDE):
        if hidden:
            _add_wide_units(arrays, (start + first, width, first, count))
        else:
            _add_wide_inputs(arrays, (start + first, width, first, count))
    for first in range(whole, width, LINE):
        if hidden:
            _add_units(arrays, (start + first, width, first, count))
        else:
            _add_inputs(arrays, (start + first, width, first, count))


@portable
def _first_layer(
    weights: np.ndarray,
    shapes: np.ndarray,
    bits: np.ndarray,
    work: np.ndarray,
    inputs: np.ndarray,
    i: int,
) -> None:
    """Update the first layer's sums from the row before, which is often less work than all."""
    x, listed, kept, width = work[0], work[1], work[2], shapes[0, 1]
    now, before, gain = inputs[i], inputs[max(i - 1, 0)], np.int16(0)
    for k in range(len(now)):
        x[k] = now[k] - before[k]
        gain = np.int16(gain + (now[k] != 0) - (now[k] != before[k]))
    if i == 0 or gain < 0:
        for k in range(len(now)):
            x[k] = now[k]
        for k in range(width):
            kept[k] = weights[k]
    count = _list_nonzero(x, shapes[0, 0], bits, listed)
    _add_layer((x, weights, listed, kept), width, width, count, False)


@Kernel
def _score_all(
    weights: Int16s,
    shapes: Int64Rows,
    bits: Int16Rows,
    work: Int16Rows,
    inputs: Int8Rows,
    counts: Int64s,
    moves: Int16Rows,
    logits: Floats,
) -> None:
    listed, units, move = work[1], work[3], 0
    for i in range(len(inputs)):
        _first_layer(weights, shapes, bits, work, inputs, i)
        sums, start = work[2], (shapes[0, 0] + 1) * shapes[0, 1]
        for layer in range(1, len(shapes)):
            height, width = shapes[layer, 0], shapes[layer, 1]
            for k in range(height):
                units[k] = min(max(sums[k], np.int16(0)), np.int16(8191)) * (UNIT // SUM)
            count, sums, bias = _list_nonzero(units, height, bits, listed), work[4], weights[start:]
            for k in range(width):
                sums[k] = bias[k] + count // 2  # each product is rounded down
            _add_layer((units, weights, listed, sums), start + width, width, count, True)
            start += (height + 1) * width
        for _ in range(counts[i]):
            total = 0
            for slot in moves[move]:
                total += sums[slot]
            logits[move], move = total / SUM, move + 1
