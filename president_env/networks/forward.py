"""The forward pass of our networks, for numpy and JAX alike."""

from collections.abc import Sequence
from types import ModuleType
from typing import TypeAlias

import numpy as np

Layers: TypeAlias = Sequence[tuple[np.ndarray, np.ndarray]]  # weight (outputs, inputs) and bias
WIDEST = 2**14  # compiled code numbers a layer's units in 16 bits
TIE = 1e-4  # about a hundred times what rounding does to a logit


def forward(layers: Layers, inputs: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Return the outputs (..., outputs) of dense layers with ReLU between them.

    `xp` is numpy or `jax.numpy`.
    """
    x = inputs.astype(np.float32, copy=False)
    for number, (weight, bias) in enumerate(layers):
        x = (xp.maximum(x, 0) if number else x) @ weight.T
        x += bias
    return x


def listed_logits(
    layers: Layers, inputs: np.ndarray, slots: np.ndarray, legal: np.ndarray
) -> np.ndarray:
    """Return the logits (N, K) of listed moves, with -inf for the padding.

    `inputs` (N, inputs) and `slots` (M, k) are what a featurizer made of the lists `legal` (N, K).
    """
    outputs, listed = forward(layers, inputs), legal >= 0
    logits = np.full(legal.shape, -np.inf, np.float32)
    logits[listed] = outputs[listed.nonzero()[0][:, None], slots].sum(axis=1)
    return logits


def for_playing(layers: Layers) -> Layers:
    """Return the layers as float32, laid out in memory as numpy multiplies them fastest.

    They are read-only, because compiled code plays from a copy that would not see a change.
    """
    return tuple((_read_only(weight), _read_only(bias)) for weight, bias in layers)


def _read_only(numbers: np.ndarray) -> np.ndarray:
    view = np.asfortranarray(numbers, np.float32).view()
    view.flags.writeable = False
    return view


def scored_logits(
    layers: Layers,
    move_layers: Layers,
    positions: np.ndarray,
    moves: np.ndarray,
    rows: np.ndarray,
    xp: ModuleType = np,
) -> np.ndarray:
    """Return the logits (M,) of a network that scores each move by dense layers of its own.

    What `layers` make of a position (N, P) is added to the first of the `move_layers`, for each of
    its `moves` (M, Q). `rows` (M,) has the position of each move.
    """
    first = forward(move_layers[:1], moves, xp)
    first += forward(layers, positions, xp).take(rows, axis=0)
    return forward(move_layers[1:], xp.maximum(first, 0), xp)[:, 0]


def with_ties(logits: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Raise the logits (..., K) that are within `TIE` of the best of their position to that.

    Moves that differ only in their suits often have one outlook, yet a product may round their rows
    differently. With this, the first of them is played in any batch and on any processor.
    """
    best = logits.max(axis=-1, keepdims=True, initial=-np.inf)
    return xp.where(logits >= best - TIE, best, logits)
