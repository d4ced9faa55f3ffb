"""A shipped network in 16-bit integers, for the many moves of a search. Imports numba.

It leaves out zeros as `sparse.py` does, and at half their size the weights stay in the processor's
cache. Its logits are off by about 0.03.
"""

import numpy as np

from president_env.backends.intrinsics import BIT_PLACES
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
from president_env.networks.sparse import INT_STRIP, LANES, list_nonzero, packed, strip_adder
from president_env.rules.ops import portable

# What stands for 1. A hidden unit times a weight, less its low 16 bits, is at the scale of a sum.
SUM, UNIT, WEIGHT = 512, 2048, 16384
_add_inputs, _add_units = strip_adder("low"), strip_adder("high")


class QuantizedNetwork:
    """This packs a network's layers as int16, or refuses weights that do not fit."""

    def __init__(self, layers: Layers) -> None:
        scaled = [
            (np.round(weight * (WEIGHT if number else SUM)), np.round(bias * SUM))
            for number, (weight, bias) in enumerate(layers)
        ]
        if max(np.abs(numbers).max() for layer in scaled for numbers in layer) >= 2**15:
            raise ValueError("This network's weights are too large for 16 bits.")
        self.weights, self.shapes = packed(scaled, np.int16)

    def logits(self, features: Features) -> np.ndarray:
        """Return the logit (M,) of each legal move. Like rows are quicker in a run."""
        inputs, counts, slots, _ = features
        logits = np.empty(len(slots), np.float32)
        work = np.zeros((5, self.shapes.max() + LANES), np.int16)
        _score_all(self.weights, self.shapes, BIT_PLACES, work, inputs, counts, slots, logits)
        return logits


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
    count = list_nonzero(x, shapes[0, 0], bits, listed)
    for first in range(0, width, INT_STRIP):
        _add_inputs((x, weights, listed, kept), (0, shapes[0, 0], width, first, count))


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
    """Write the logits (M,). `work` has a row of room for each step of a layer."""
    listed, units, move = work[1], work[3], 0
    for i in range(len(inputs)):
        _first_layer(weights, shapes, bits, work, inputs, i)
        sums, start = work[2], (shapes[0, 0] + 1) * shapes[0, 1]
        for layer in range(1, len(shapes)):
            height, width = shapes[layer, 0], shapes[layer, 1]
            for k in range(height):
                units[k] = min(max(sums[k], np.int16(0)), np.int16(8191)) * (UNIT // SUM)
            count, sums, bias = list_nonzero(units, height, bits, listed), work[4], weights[start:]
            for k in range(width):
                sums[k] = bias[k] + count // 2  # each product is rounded down
            for first in range(0, width, INT_STRIP):
                _add_units((units, weights, listed, sums), (start, height, width, first, count))
            start += (height + 1) * width
        for _ in range(counts[i]):
            total = 0
            for slot in moves[move]:
                total += sums[slot]
            logits[move], move = total / SUM, move + 1
