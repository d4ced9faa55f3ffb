"""A network's forward pass that leaves out its zeros. Imports numba.

Three quarters of a trained policy's inputs and hidden units are zero, so only the others' weights
are added up. That pays in a batch of any size. Of the outputs, it works out only those that a
legal move needs.
"""

import functools
from typing import Annotated, Any, Literal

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

from president_env.backends.cache import processor
from president_env.backends.intrinsics import BIT_PLACES, Lowering, Values, in_all_lanes, lanes_at
from president_env.backends.jit import (
    FloatRows,
    Floats,
    Int8Rows,
    Int8s,
    Int16Rows,
    Int64Rows,
    Int64s,
    Kernel,
    array_of,
)
from president_env.errors import PresidentError
from president_env.networks.forward import Layers
from president_env.rules.ops import portable

LANES = 32  # every width is padded to a multiple of it
# A strip is as many of a layer's columns as have room for their sums in the registers. Where many
# networks take turns, their weights come from main memory, and long pieces come quicker.
FLOAT_STRIP, INT_STRIP = (256, 256) if "+avx512f" in processor()[1] else (96, 128)
BLOCK = 48  # positions that go through a strip together, while its weights are in the nearest cache
HUGE_PAGE = 2**21
CLEAR_LEAD = 1e-4  # two ways of adding up in float32 differ by a third of this at the very most
NO_NOISE = np.zeros((0, 0))
NOT_ITS_FEATURES = "These are not the features that this network's featurizer makes of those lists."
_I16, _I32, _I64 = (ir.IntType(bits) for bits in (16, 32, 64))


class SparseNetwork:
    """A policy network with at least one hidden layer, packed for compiled code.

    Its logits are those of `forward`, but for the rounding of float32.
    """

    def __init__(self, layers: Layers) -> None:
        self.layers = layers
        self._weights, self._shapes = packed(layers[:-1], np.float32)
        weight, bias = layers[-1]
        padded = np.pad(weight, [(0, 0), (0, -weight.shape[1] % LANES)])
        self._last = np.array(padded, np.float32, order="C"), np.array(bias, np.float32)
        self._room = int(self._shapes.max()) + LANES
        self._centre(np.zeros(layers[0][0].shape[1], bool))

    def _centre(self, usual: np.ndarray) -> None:
        """Take the inputs that are usually 1 into the first bias, so that they become zeros."""
        weight, bias = self.layers[0]
        self._first = usual.view(np.int8), (bias + weight @ usual).astype(np.float32)
        self._due = 2048  # positions until it looks again

    def choose(
        self, inputs: np.ndarray, slots: np.ndarray, legal: np.ndarray, noise: np.ndarray = NO_NOISE
    ) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the logits (N, K), each list's best action (N,), and how many of those are -1.

        An action is -1 where rounding could decide it. The arrays are those of `listed_logits`,
        contiguous and of the types that a featurizer gives. `noise` (N, K) is float64.
        """
        if inputs.shape != (len(legal), len(self._first[0])) or (legal.ndim, slots.ndim) != (2, 2):
            raise PresidentError(NOT_ITS_FEATURES)
        self._due -= len(inputs)
        if self._due < 0 and len(inputs) >= BLOCK:
            self._centre((inputs[: 2 * BLOCK] == 1).mean(axis=0) > 0.5)
        room = min(BLOCK, len(inputs)), self._room
        scratch = np.empty(room, np.float32), np.empty(room, np.float32), np.empty(room, np.int16)
        logits, actions = np.empty(legal.shape, np.float32), np.empty(len(legal), np.int64)
        network = self._weights, self._shapes, *self._first, *self._last, BIT_PLACES
        unclear = _score.run(*network, *scratch, inputs, slots, legal, noise, logits, actions)
        if unclear < 0:
            raise PresidentError(NOT_ITS_FEATURES)
        return logits, actions, unclear


def packed(layers: Layers, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights end to end, and each layer's padded inputs and outputs (layers, 2).

    A layer is its bias, and then strips of its columns, each with a row for every input.
    """
    parts, shapes, wide = [], [], FLOAT_STRIP if dtype is np.float32 else INT_STRIP
    for weight, bias in layers:
        rows = np.pad(weight.T, [(0, -size % LANES) for size in weight.T.shape])
        parts.append(np.pad(bias, (0, -len(bias) % LANES)))
        parts += [rows[:, first : first + wide].ravel() for first in range(0, rows.shape[1], wide)]
        shapes.append(rows.shape)
    numbers = np.concatenate(parts)
    # On Linux numpy asks for huge pages from 4 MB on, which are much quicker to read at random.
    spare = np.empty(numbers.size * (size := np.dtype(dtype).itemsize) + 2 * HUGE_PAGE, np.uint8)
    weights: np.ndarray = spare[-spare.ctypes.data % HUGE_PAGE :][: numbers.size * size].view(dtype)
    weights[:] = numbers
    return weights, np.array(shapes)


def _address(context: Context, builder: Builder, kind: Type, array: Value, index: Value) -> Value:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


@intrinsic
def list_nonzero(_: object, x: Type, width: Type, bits: Type, listed: Type) -> Lowering:
    """List the places of nonzero entries, eight at a time with no branch, and return how many."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        def at(nth: int, index: Value) -> Value:
            return _address(context, builder, signature.args[nth], args[nth], index)

        compare = builder.fcmp_unordered if x.dtype == types.float32 else builder.icmp_signed
        count = cgutils.alloca_once_value(builder, _I64(0))
        with cgutils.for_range_slice(builder, _I64(0), args[1], _I64(8)) as (start, _):
            eight = builder.load(lanes_at(builder, at(0, start), 8), align=2)
            found = builder.bitcast(compare("!=", eight, eight.type(None)), ir.IntType(8))
            row, done = builder.mul(builder.zext(found, _I64), _I64(9)), builder.load(count)
            places = builder.load(lanes_at(builder, at(2, row), 8), align=2)
            places = builder.add(places, in_all_lanes(builder, builder.trunc(start, _I16), 8))
            builder.store(places, lanes_at(builder, at(3, done), 8), align=2)
            more = builder.load(at(2, builder.add(row, _I64(8))))
            builder.store(builder.add(done, builder.zext(more, _I64)), count)
        return builder.load(count)

    return types.int64(x, types.int64, bits, listed), generate


@intrinsic
def _dot(_: object, a: Type, b: Type, width: Type) -> Lowering:
    """Return the dot product of `width` entries, a multiple of LANES, summed in any order."""

    def generate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        def load(nth: int, index: Value) -> Value:
            address = _address(context, builder, signature.args[nth], args[nth], index)
            return builder.load(lanes_at(builder, address, LANES), align=4)

        vector = ir.VectorType(single := ir.FloatType(), LANES)
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range_slice(builder, _I64(0), args[2], _I64(LANES)) as (start, _):
            product = builder.fmul(load(0, start), load(1, start), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        kind, name = ir.FunctionType(single, [single, vector]), f"vector.reduce.fadd.v{LANES}f32"
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
        return builder.call(add_up, [single(0), builder.load(total)], fastmath=["reassoc"])

    return types.float32(a, b, types.int64), generate


def _add_product(builder: Builder, product: str, total: Value, row: Value, factor: Value) -> Value:
    if product == "float":
        fused = ["contract"]
        return builder.fadd(total, builder.fmul(row, factor, flags=fused), flags=fused)
    if product == "low":
        return builder.add(total, builder.mul(row, factor))
    wide = ir.VectorType(_I32, LANES)
    whole = builder.mul(builder.sext(row, wide), builder.sext(factor, wide))
    return builder.add(total, builder.trunc(builder.lshr(whole, wide([16] * LANES)), row.type))


def strip_adder(product: Literal["float", "low", "high"]) -> Any:
    """Make a compiled function that adds the listed inputs' weights to a strip of a layer's sums.

    It takes the arrays (x, weights, listed, sums), and then the numbers: where the layer starts,
    its height and width, the strip's first column, and how many inputs are listed. `product` is of
    float32, or the low or high 16 bits of a product of int16.
    """
    widest = FLOAT_STRIP if product == "float" else INT_STRIP

    @intrinsic
    def add_strip(_: object, arrays: Type, numbers: Type) -> Lowering:
        def generate(context: Context, builder: Builder, __: Signature, args: Values) -> None:
            x, weights, listed, sums = (
                _address(context, builder, kind, builder.extract_value(args[0], nth), _I64(0))
                for nth, kind in enumerate(arrays)
            )
            start, height, width, first, count = cgutils.unpack_tuple(builder, args[1])
            strip = builder.gep(weights, [builder.add(start, width)])
            strip = builder.gep(strip, [builder.mul(first, height)])

            def vectors(address: Value, columns: int) -> list[Value]:
                starts = (builder.gep(address, [_I64(k)]) for k in range(0, columns, LANES))
                return [lanes_at(builder, at, LANES) for at in starts]

            def add(columns: int) -> None:
                targets = vectors(builder.gep(sums, [first]), columns)
                totals = [cgutils.alloca_once_value(builder, load(at)) for at in targets]
                with cgutils.for_range(builder, count) as loop:
                    k = builder.zext(load(builder.gep(listed, [loop.index])), _I64)
                    factor = in_all_lanes(builder, load(builder.gep(x, [k])), LANES)
                    row = vectors(builder.gep(strip, [builder.mul(k, _I64(columns))]), columns)
                    for total, at in zip(totals, row, strict=True):
                        more = _add_product(builder, product, load(total), load(at), factor)
                        builder.store(more, total)
                for total, at in zip(totals, targets, strict=True):
                    builder.store(load(total), at, align=2)

            # Each width has a loop of its own, so that its sums can stay in the registers.
            load, left = functools.partial(builder.load, align=2), builder.sub(width, first)
            for columns in range(LANES, widest + 1, LANES):
                fits = builder.icmp_signed(">=" if columns == widest else "==", left, _I64(columns))
                with builder.if_then(fits):
                    add(columns)

        return types.void(arrays, types.UniTuple(types.int64, 5)), generate

    return add_strip


_add_strip = strip_adder("float")


@portable
def add_layer(
    units: np.ndarray,
    weights: np.ndarray,
    listed: np.ndarray,
    sums: np.ndarray,
    layer: tuple[int, int, int],
    rows: int,
) -> None:
    """Add a layer's products to the first `rows` of a block's `sums`, one strip after another.

    `layer` is its start among the `weights`, its height and its width. A row of `listed` has the
    places of the nonzero `units`, and their number as its last entry.
    """
    start, height, width = layer
    last = listed.shape[1] - 1
    for first in range(0, width, FLOAT_STRIP):
        for i in range(rows):
            arrays = units[i], weights, listed[i], sums[i]
            _add_strip(arrays, (start, height, width, first, np.int64(listed[i, last])))


@Kernel
def _score(
    weights: Floats,
    shapes: Int64Rows,
    usual: Int8s,
    first_bias: Floats,
    last_weight: FloatRows,
    last_bias: Floats,
    bits: Int16Rows,
    units: FloatRows,
    sums: FloatRows,
    listed: Int16Rows,
    inputs: Int8Rows,
    slots: Int16Rows,
    legal: Int16Rows,
    noise: Annotated[np.ndarray, array_of(np.float64, 2)],
    logits: FloatRows,
    actions: Int64s,
) -> int:
    """Write the logits (N, K) and `_choose` the actions (N,), or return -1 if the slots do not fit.

    `units`, `sums` and `listed` are room for a block of positions. The last entry of a row of
    `listed` is its length.
    """
    if not _slots_fit(slots, legal, len(last_bias)):
        return -1
    move, last = 0, listed.shape[1] - 1
    for done in range(0, len(inputs), BLOCK):
        rows, start = min(BLOCK, len(inputs) - done), 0
        for layer in range(len(shapes)):
            height, width = shapes[layer, 0], shapes[layer, 1]
            bias = weights[start : start + width] if layer else first_bias
            for i in range(rows):
                row, x, total = inputs[done + i], units[i], sums[i]
                if layer:
                    for k in range(height):
                        x[k] = max(total[k], np.float32(0))
                else:
                    for k in range(height - LANES, height):
                        x[k] = 0
                    for k in range(len(row)):
                        x[k] = np.float32(row[k]) - np.float32(usual[k])
                    for k in range(width - LANES, width):
                        total[k] = 0
                for k in range(len(bias)):
                    total[k] = bias[k]
                listed[i, last] = list_nonzero(x, height, bits, listed[i])
            add_layer(units, weights, listed, sums, (start, height, width), rows)
            start += (height + 1) * width
        for i in range(rows):
            x, total = units[i], sums[i]
            for k in range(width):
                x[k] = max(total[k], np.float32(0))
            for place in range(legal.shape[1]):
                logit = np.float32(-np.inf)
                if legal[done + i, place] >= 0:
                    logit = np.float32(0)
                    for slot in slots[move]:
                        logit += last_bias[slot] + _dot(last_weight[slot], x, width)
                    move += 1
                logits[done + i, place] = logit
    return _choose(logits, noise, slots, legal, actions)


@portable
def _slots_fit(slots: np.ndarray, legal: np.ndarray, outputs: int) -> bool:
    """Return whether each listed move has its slots, and all are among the outputs."""
    moves = strays = 0
    for action in legal.flat:
        moves += action >= 0
    for slot in slots.flat:
        strays += (slot < 0) | (slot >= outputs)
    return moves == len(slots) and strays == 0


@portable
def _with_noise(logits: np.ndarray, noise: np.ndarray, i: int, place: int) -> float:
    return np.float64(logits[i, place]) + (noise[i, place] if len(noise) else 0.0)


@portable
def _choose(
    logits: np.ndarray, noise: np.ndarray, slots: np.ndarray, legal: np.ndarray, actions: np.ndarray
) -> int:
    """Write each list's best action, or -1 if it leads by less than `CLEAR_LEAD`. Count the -1s."""
    move, unclear = 0, 0
    for i in range(len(legal)):
        first_move, best_move, best_logit = move, move, -np.inf
        actions[i] = -1
        for place in range(legal.shape[1]):
            if legal[i, place] >= 0:
                logit = _with_noise(logits, noise, i, place)
                if logit > best_logit:
                    actions[i], best_move, best_logit = legal[i, place], move, logit
                move += 1
        rival = first_move
        for place in range(legal.shape[1]):
            if legal[i, place] >= 0:
                lead = best_logit - _with_noise(logits, noise, i, place)
                if not lead >= CLEAR_LEAD:
                    # Moves that share their outputs tie exactly either way, and the first wins.
                    twins = lead == 0
                    for k in range(slots.shape[1]):
                        twins &= slots[rival, k] == slots[best_move, k]
                    if not twins:
                        actions[i] = -1
                rival += 1
        unclear += actions[i] < 0
    return unclear
