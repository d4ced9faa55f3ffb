"""A network of dense layers in 16-bit integers, for the many moves of a search. Imports numba.

It leaves out zeros as `sparse.py` does, and at half their size the weights stay in the processor's
cache. Its logits are off by about 0.04.

Sums in 16 bits wrap round, and nothing in the result shows that they have. So each layer also
bounds its true sums, by the Cauchy-Schwarz inequality. A sum that had wrapped would be 2**16 away
from the true one, and where the bound leaves room for that, the position is computed in float32
instead.
"""

import math

import numpy as np

from president_env.backends.intrinsics import BIT_PLACES
from president_env.backends.jit import (
    Flags,
    FloatRows,
    Int8Rows,
    Int16Rows,
    Int16s,
    Int64Rows,
    Kernel,
)
from president_env.networks.forward import Layers, listed_logits
from president_env.networks.sparse import INT_STRIP, LANES, list_nonzero, packed, strip_adder
from president_env.rules.ops import Bools, Ints, portable

WRAP = 2**16
LARGEST = 2**15 - 1
# The integers that stand for 1. With these, a hidden unit times a weight is at the scale of a sum
# once its low 16 bits are dropped, which the processor does in the same instruction.
SUM_SCALE = 512  # of a layer's sums, which may then be from -64 to 64
UNIT_SCALE = 2048  # of a hidden unit, which may be up to 16
WEIGHT_SCALE = SUM_SCALE * WRAP // UNIT_SCALE  # of a weight after the first layer, up to 2
LARGEST_HIDDEN_SUM = LARGEST * SUM_SCALE // UNIT_SCALE  # which still fits as a unit
# A layer is halved until this share of the sample positions fits. The rest cost time, and no more.
SHARE_THAT_FITS = 0.98
_add_low_products = strip_adder("low")
_add_high_products = strip_adder("high")


class QuantizedNetwork:
    """A network with at least one hidden layer, packed as int16.

    Args:
        sample: inputs (N, inputs) of usual positions, which show the ranges of its layers.
    """

    def __init__(self, layers: Layers, sample: np.ndarray) -> None:
        self._layers = layers
        shrunk, self._logit_scale = _shrunk_to_fit(layers, sample)
        rounded, bounds = [], []
        for number, (weight, bias) in enumerate(shrunk):
            weight = np.round(weight * (WEIGHT_SCALE if number else SUM_SCALE))
            bias = np.round(bias * SUM_SCALE)
            rounded.append((weight, bias))
            longest_row = np.linalg.norm(weight, axis=1).max() / (WRAP if number else 1)
            bounds.append((longest_row, np.abs(bias).max()))
        self._weights, self._shapes = packed(rounded, np.int16)
        self._bounds = np.array(bounds, np.float32)

    def logits(self, inputs: np.ndarray, slots: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Return about what `listed_logits` does. Like positions are quicker in a run."""
        logits = np.empty(legal.shape, np.float32)
        in_doubt = np.empty(len(legal), bool)
        scratch = np.zeros((4, self._shapes.max() + LANES), np.int16)
        network = self._weights, self._shapes, self._bounds, BIT_PLACES
        _score_all(*network, *scratch, inputs, slots, legal, logits, in_doubt)
        logits /= SUM_SCALE * self._logit_scale
        if in_doubt.any():
            their_slots = slots[in_doubt[(legal >= 0).nonzero()[0]]]
            logits[in_doubt] = listed_logits(
                self._layers, inputs[in_doubt], their_slots, legal[in_doubt]
            )
        return logits


def _shrunk_to_fit(layers: Layers, sample: np.ndarray) -> tuple[Layers, float]:
    """Scale each layer down by a power of two until it fits. Also return the last one's factor.

    A ReLU passes any positive factor through, so the next layer can undo it.
    """
    shrunk, units, factor = [], sample.astype(np.float32), 1.0
    for number, (weight, bias) in enumerate(layers):
        weight = weight / factor
        sums = units @ weight.T + bias
        bound = np.linalg.norm(units, axis=1) * np.linalg.norm(weight, axis=1).max()
        reach = bound + np.abs(bias).max() + np.abs(sums).max(axis=1)
        # Each is the share of its range that this layer would take as it is.
        loads = [
            np.abs(weight).max() * (WEIGHT_SCALE if number else SUM_SCALE) / LARGEST,
            np.abs(bias).max() * SUM_SCALE / LARGEST,
            np.quantile(reach, SHARE_THAT_FITS) * SUM_SCALE / WRAP,
        ]
        if number < len(layers) - 1:
            highest = np.quantile(sums.max(axis=1), SHARE_THAT_FITS)
            loads.append(highest * SUM_SCALE / LARGEST_HIDDEN_SUM)
        factor = 0.5 ** math.ceil(math.log2(max(*loads, 1)))
        shrunk.append((weight * factor, bias * factor))
        units = np.maximum(sums * factor, 0)
    return shrunk, factor


@portable
def _may_have_wrapped(
    bounds: np.ndarray, square_norm: int, slack: int, sums: np.ndarray, width: int
) -> Bools:
    """Return whether any of a layer's `sums` could be a whole `WRAP` away from the true one.

    `bounds` are the length of its longest row of weights and its largest bias, `square_norm` is the
    squared length of its input, and `slack` is what rounding can add.
    """
    highest = lowest = np.int16(0)
    for k in range(width):
        highest, lowest = max(highest, sums[k]), min(lowest, sums[k])
    largest_true_sum = math.sqrt(square_norm) * bounds[0] + bounds[1] + slack
    return largest_true_sum + max(np.int64(highest), -np.int64(lowest)) >= WRAP


@portable
def _write_change(inputs: np.ndarray, i: int, change: np.ndarray) -> Bools:
    """Write how position `i` differs from the one before it. Return whether that has more zeros."""
    now, before = inputs[i], inputs[max(i - 1, 0)]
    zeros_gained = np.int16(0)
    for k in range(len(now)):
        change[k] = now[k] - before[k]
        zeros_gained = np.int16(zeros_gained + (now[k] != 0) - (now[k] != before[k]))
    return i > 0 and zeros_gained >= 0


@portable
def _square_norm(numbers: np.ndarray, count: int) -> Ints:
    total: Ints = 0
    for k in range(count):
        total += np.int32(np.int32(numbers[k]) * np.int32(numbers[k]))
    return total


@Kernel
def _score_all(
    weights: Int16s,
    shapes: Int64Rows,
    bounds: FloatRows,
    bit_places: Int16Rows,
    units: Int16s,
    nonzero: Int16s,
    first_sums: Int16s,
    later_sums: Int16s,
    inputs: Int8Rows,
    slots: Int16Rows,
    legal: Int16Rows,
    logits: FloatRows,
    in_doubt: Flags,
) -> None:
    """Write the logits (N, K) at the scale of a sum, and mark the positions (N,) in doubt.

    `weights` and `shapes` are what `packed` gives. `units`, `nonzero` and the two arrays of sums
    are room for one layer of one position.
    """
    move, size = 0, inputs.shape[1]
    for i in range(len(inputs)):
        # The first layer's sums are kept, since adding what has changed is often less work.
        height, width = shapes[0, 0], shapes[0, 1]
        if not _write_change(inputs, i, units):
            for k in range(size):
                units[k] = inputs[i, k]
            for k in range(width):
                first_sums[k] = weights[k]  # the bias
        for k in range(size, height):
            units[k] = 0
        count = list_nonzero(units, height, bit_places, nonzero)
        for first in range(0, width, INT_STRIP):
            _add_low_products(
                (units, weights, nonzero, first_sums), (0, height, width, first, count)
            )
        doubt = _may_have_wrapped(bounds[0], _square_norm(inputs[i], size), 0, first_sums, width)

        sums, start = first_sums, (height + 1) * width
        for layer in range(1, len(shapes)):
            height, width = shapes[layer, 0], shapes[layer, 1]
            highest = np.int16(0)
            for k in range(height):
                highest = max(highest, sums[k])
                units[k] = max(sums[k], np.int16(0)) * (UNIT_SCALE // SUM_SCALE)
            doubt |= highest > LARGEST_HIDDEN_SUM

            count = list_nonzero(units, height, bit_places, nonzero)
            sums, bias = later_sums, weights[start:]
            for k in range(width):
                sums[k] = bias[k] + count // 2  # each product is rounded down, by a half on average
            for first in range(0, width, INT_STRIP):
                layout = start, height, width, first, count
                _add_high_products((units, weights, nonzero, sums), layout)
            doubt |= _may_have_wrapped(
                bounds[layer], _square_norm(units, height), count, sums, width
            )
            start += (height + 1) * width

        in_doubt[i] = doubt
        for place in range(legal.shape[1]):
            logits[i, place] = -np.inf
            if legal[i, place] >= 0:
                total = 0
                for slot in slots[move]:
                    total += sums[slot]
                logits[i, place] = total
                move += 1
