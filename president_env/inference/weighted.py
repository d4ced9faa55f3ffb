"""Weighted worlds for a search, in an order in which the first few are a fair sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.engine.engine import Engine


class Sample(NamedTuple):
    """Some of one position's worlds."""

    rows: np.ndarray
    odds: np.ndarray  # as shares of all its worlds
    bars: np.ndarray  # `bars[k]` is the least that any of the first k + 1 must weigh
    noise: float  # of all its worlds: one over the number of independent ones that they are worth


def sample(odds: np.ndarray, count: int, noise: float, rng: np.random.Generator) -> Sample:
    """Priority sampling, whose weights keep every mean unbiased."""
    priorities = odds / (1 - rng.random(len(odds)))
    order = priorities.argsort()[::-1][: min(count + 1, np.count_nonzero(odds))]
    bars = np.append(priorities[order], 0)[1 : count + 1]
    return Sample(order[:count], odds[order[:count]], bars, noise)


class Worlds:
    """`engine` has the games of the samples, end to end. A position may have none."""

    def __init__(self, engine: Engine, samples: Sequence[Sample]) -> None:
        self.engine, self.counts = engine, np.array([len(found.rows) for found in samples])
        self.starts = self.counts.cumsum() - self.counts
        self._odds, self._bars = np.zeros((2, len(samples), self.counts.max()))
        used = np.arange(self.counts.max()) < self.counts[:, None]
        self._odds[used] = np.concatenate([found.odds for found in samples])
        self._bars[used] = np.concatenate([found.bars for found in samples])
        self._noise = np.array([found.noise for found in samples])

    def first(self, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For so many worlds of these positions: their weights, padded, and their noise."""
        odds = self._odds[rows] * (np.arange(self._odds.shape[1]) < counts[:, None])
        weights = np.maximum(odds, self._bars[rows, counts - 1, None]) * (odds > 0)
        noise = (weights * (weights - odds)).sum(axis=1) / weights.sum(axis=1) ** 2
        return weights / weights.sum(axis=1, keepdims=True), self._noise[rows] + noise
