"""Choosing the decisions that are worth learning from.

Most decisions teach next to nothing: the move was obvious, or it turned out as the critic expected.
Learning from one costs more than playing it, so it pays to play more and keep the telling ones.
"""

from typing import NamedTuple

import numpy as np

from president_env.training.rollout import Rollout

# Even an obvious move teaches the critic, and even an expected outcome has its entropy bonus.
FOR_CRITIC, FOR_ENTROPY = 0.15, 0.03


class Batch(NamedTuple):
    """A minibatch is some rows of a rollout, with their importance weights."""

    rows: np.ndarray  # of a rollout
    shares: np.ndarray  # a sum with these weights estimates the mean over the whole rollout


def batches(
    rollout: Rollout, spread: float, keep: float, shape: tuple[int, int], rng: np.random.Generator
) -> list[Batch]:
    """Return the minibatches of one round, drawn by importance sampling.

    `shape` is their number and size, and `spread` the standard deviation of the advantages.
    """
    ready, decisions = rollout.ready(), rollout.decisions
    # Roughly the size of each gradient. Probabilities in proportion to it make the variance least.
    doubt = 1 - np.exp(decisions.log_probabilities) + FOR_CRITIC
    sizes = np.abs(rollout.advantages()) / spread * decisions.ratios * doubt + FOR_ENTROPY
    kept, weights = sample_by_size(sizes[ready], keep, rng)
    orders = np.resize(rng.permutation(len(kept)), shape)
    return [Batch(ready[kept[order]], weights[order] / len(order)) for order in orders]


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
