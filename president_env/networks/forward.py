"""The forward pass of our networks, for numpy and JAX alike."""

from collections.abc import Sequence
from types import ModuleType
from typing import TypeAlias

import numpy as np

Layers: TypeAlias = Sequence[tuple[np.ndarray, np.ndarray]]  # weight (outputs, inputs) and bias


def forward(layers: Layers, inputs: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Return the outputs (..., outputs) of dense layers with ReLU between them.

    `xp` is numpy or `jax.numpy`.
    """
    x = inputs.astype(np.float32)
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
