"""The forward pass of a network that scores each move, leaving out its zeros. Imports numba.

It is built from the parts of `sparse.py`, and gives what `forward.py` does but for the rounding of
float32.
"""

import numpy as np

from president_env.backends.intrinsics import BIT_PLACES
from president_env.backends.jit import FloatRows, Floats, Int16Rows, Int64Rows, Int64s, Kernel
from president_env.errors import PresidentError
from president_env.networks.forward import WIDEST, Layers
from president_env.networks.sparse import BLOCK, LANES, add_layer, list_nonzero, packed


class SparseLayers:
    """Dense layers with ReLU between them, packed for compiled code."""

    def __init__(self, layers: Layers) -> None:
        self._weights, self._shapes = packed(layers, np.float32)
        self._inputs = layers[0][0].shape[1]
        self._first_width, self._outputs = len(layers[0][1]), len(layers[-1][1])
        if (self._shapes[1:, 0] != self._shapes[:-1, 1]).any() or self._shapes.max() > WIDEST:
            raise PresidentError("These layers do not fit together, or are too wide.")

    def __call__(
        self, inputs: np.ndarray, context: np.ndarray | None = None, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the outputs (M, outputs) for `inputs` (M, inputs).

        With a `context` (N, first width), its row `rows[i]` is added to the first layer's sums for
        input `i`.
        """
        if context is None or rows is None:
            context, rows = np.zeros((1, self._first_width)), np.zeros(len(inputs), np.int64)
        fits = inputs.shape == (len(rows), self._inputs) and rows.ndim == 1
        fits &= context.shape[1:] == (self._first_width,)
        if not (fits and ((rows >= 0) & (rows < len(context))).all()):
            raise PresidentError("These are not the inputs that those layers take.")
        inputs, context = (np.ascontiguousarray(x, np.float32) for x in (inputs, context))
        room = BLOCK, int(self._shapes.max()) + LANES
        scratch = np.empty(room, np.float32), np.empty(room, np.float32), np.empty(room, np.int16)
        outputs = np.empty((len(inputs), self._outputs), np.float32)
        given = inputs, context, np.ascontiguousarray(rows, np.int64)
        _run_layers(self._weights, self._shapes, BIT_PLACES, *scratch, *given, outputs)
        return outputs


class SparseScorer:
    """The two stacks of layers that `scored_logits` takes, packed for compiled code."""

    def __init__(self, layers: Layers, move_layers: Layers) -> None:
        self.layers, self.move_layers = layers, move_layers
        self._of_positions, self._of_moves = SparseLayers(layers), SparseLayers(move_layers)

    def __call__(self, positions: np.ndarray, moves: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return what `scored_logits` does."""
        return self._of_moves(moves, self._of_positions(positions), rows)[:, 0]


@Kernel
def _run_layers(
    weights: Floats,
    shapes: Int64Rows,
    bit_places: Int16Rows,
    units: FloatRows,
    sums: FloatRows,
    listed: Int16Rows,
    inputs: FloatRows,
    context: FloatRows,
    rows: Int64s,
    outputs: FloatRows,
) -> None:
    """Write the `outputs`. The three arrays before the `inputs` are room for a block of those.

    The last entry of a row of `listed` is its length.
    """
    last = listed.shape[1] - 1
    for done in range(0, len(inputs), BLOCK):
        count, start = min(BLOCK, len(inputs) - done), 0
        for layer in range(len(shapes)):
            height, width = shapes[layer, 0], shapes[layer, 1]
            bias = weights[start : start + width]
            for i in range(count):
                x, total = units[i], sums[i]
                if layer:
                    for k in range(height):
                        x[k] = max(total[k], np.float32(0))
                for k in range(width):
                    total[k] = bias[k]
                if not layer:
                    given, added = inputs[done + i], context[rows[done + i]]
                    for k in range(height - LANES, height):
                        x[k] = 0
                    for k in range(len(given)):
                        x[k] = given[k]
                    for k in range(len(added)):
                        total[k] += added[k]
                listed[i, last] = list_nonzero(x, height, bit_places, listed[i])
            add_layer(units, weights, listed, sums, (start, height, width), count)
            start += (height + 1) * width
        for i in range(count):
            out, total = outputs[done + i], sums[i]
            for k in range(len(out)):
                out[k] = total[k]
