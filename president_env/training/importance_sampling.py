"""Choosing the decisions that are worth learning from.

Most decisions teach next to nothing: the move was obvious, or it turned out as the critic expected.
Learning from one costs more than playing it, so it pays to play more and keep the telling ones.
"""

from collections.abc import Iterator

import numpy as np

from president_env.training.experience import Experience
from president_env.training.ppo import Minibatch

FOR_CRITIC = (
    0.15  # is added to a move's improbability, since even an obvious one teaches the critic
)
FOR_ENTROPY = 0.03  # is added to a gradient's size, since each position has its entropy bonus


def minibatches(
    experience: Experience, keep: float, shape: tuple[int, int], rng: np.random.Generator
) -> Iterator[Minibatch]:
    """Yield the minibatches of one round, drawn by importance sampling.

    `shape` is their number and size, and `keep` the share of the decisions that they are made of.
    """
    if not shape[0]:
        return
    advantages = experience.returns - experience.values
    std = np.std(advantages * experience.ratios**0.5) + 1e-8
    advantages /= std
    # Roughly the size of each gradient. Probabilities in proportion to it make the variance least.
    improbability = 1 - np.exp(experience.log_probabilities) + FOR_CRITIC
    sizes = np.abs(advantages) * experience.ratios * improbability + FOR_ENTROPY
    kept, weights = sample_by_size(sizes, keep, rng)
    for order in np.resize(rng.permutation(len(kept)), shape):
        rows = kept[order]
        yield Minibatch(experience.take(rows), weights[order] / len(order), advantages[rows], std)


def sample_by_size(
    sizes: np.ndarray, keep: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw this share of the rows (K,), the large more often, with unbiasing weights (K,)."""
    chances = _chances(sizes.astype(np.float64), max(keep * len(sizes), 1))
    # Evenly spaced marks along the running total keep the count within one of what is asked.
    marks = np.floor(np.r_[0, chances.cumsum()] + rng.random())
    rows = np.diff(marks).nonzero()[0]
    return rows, (chances.mean() / chances[rows]).astype(np.float32)


def _chances(sizes: np.ndarray, total: float) -> np.ndarray:
    """Return probabilities (N,) in proportion to `sizes` but at most 1, that add up to `total`."""
    # For each row, the scale if just the larger ones were certain. A wrong guess gives too little.
    scales = (total - np.arange(len(sizes))[::-1]) / np.sort(sizes).cumsum()
    return np.minimum(scales.max() * sizes, 1)
