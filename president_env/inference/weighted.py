"""Weighted worlds for a search, in an order in which the first few are a fair sample."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from president_env.engine.engine import Engine
from president_env.errors import PresidentError

FEWEST = 32  # worlds that are worth a rollout, however small the effective sample size
FOR_EACH_EFFECTIVE = 4  # and so many more for each effective world; further ones weigh too little


class Sample(NamedTuple):
    """K of one position's worlds."""

    rows: np.ndarray  # (K,)
    weights: np.ndarray  # (K,): as shares of all its worlds
    thresholds: np.ndarray  # (K,): entry k is the least that any of the first k + 1 must weigh
    inverse_ess: float  # one over the effective sample size (ESS) of all its worlds


def priority_sample(
    weights: np.ndarray, count: int, inverse_ess: float, rng: np.random.Generator
) -> Sample:
    """Draw up to `count` distinct rows, by Duffield, Lund and Thorup's priority sampling."""
    priorities = weights / (1 - rng.random(len(weights)))
    order = priorities.argsort()[::-1][: min(count + 1, np.count_nonzero(weights))]
    thresholds = np.append(priorities[order], 0)[1 : count + 1]
    return Sample(order[:count], weights[order[:count]], thresholds, inverse_ess)


class WeightedWorlds:
    """The weighted worlds of N positions, of which some may have none.

    `engine` has their games end to end: `counts` (N,) of them, from `starts` (N,) on. `inverse_ess`
    (N,) is one over their effective sample size.
    """

    def __init__(self, engine: Engine, samples: Sequence[Sample]) -> None:
        self.engine, self.counts = engine, np.array([len(found.rows) for found in samples])
        self.starts = self.counts.cumsum() - self.counts
        self._weights, self._thresholds = np.zeros((2, len(samples), self.counts.max()))
        used = np.arange(self.counts.max()) < self.counts[:, None]
        self._weights[used] = np.concatenate([found.weights for found in samples])
        self._thresholds[used] = np.concatenate([found.thresholds for found in samples])
        self.inverse_ess = np.array([found.inverse_ess for found in samples])

    @classmethod
    def of(
        cls, engine: Engine, positions: int, weights: ArrayLike | None = None
    ) -> "WeightedWorlds":
        """Wrap an engine with equally many worlds for each position, and their weights (N, W)."""
        shape = positions, engine.num_games // positions
        shares = np.ones(shape) if weights is None else np.asarray(weights, float)
        if shares.shape != shape or not (np.isfinite(shares) & (shares >= 0)).all():
            raise PresidentError(f"The weights of worlds are finite, from 0 up, of shape {shape}.")
        if not shares.any(axis=1).all():
            raise PresidentError("Some world of each position must have a weight above 0.")
        shares = (shares / shares.sum(axis=1, keepdims=True)).clip(1e-300)
        return cls(engine, [Sample(np.arange(shape[1]), row, 0 * row, row @ row) for row in shares])

    def first(self, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the padded weights (R, K) and the inverse ESS (R,) of each row's first worlds."""
        own = self._weights[rows] * (np.arange(self._weights.shape[1]) < counts[:, None])
        weights = np.maximum(own, self._thresholds[rows, counts - 1, None]) * (own > 0)
        weights = np.divide(weights, total := weights.sum(axis=1, keepdims=True))
        return weights, self.inverse_ess[rows] + (weights * (weights - own / total)).sum(axis=1)

    def for_rollouts(
        self, wanted: np.ndarray, by_chance: np.ndarray, rng: np.random.Generator
    ) -> "WeightedWorlds":
        """Keep up to `wanted` (N,) worlds, and fewer where their own noise would drown the rest.

        As far as the rollouts are random, from 0 to 1 in `by_chance` (N,), a likely world is worth
        several of them, and so it is repeated.
        """
        rows, samples, games = self.counts.nonzero()[0], [], []
        weights, inverse_ess = np.zeros(self._weights.shape), np.zeros(len(wanted))
        if len(rows):
            weights[rows], inverse_ess[rows] = self.first(rows, self.counts[rows])
        wanted = np.minimum(wanted, FEWEST + FOR_EACH_EFFECTIVE / inverse_ess.clip(1e-9)).astype(
            int
        )
        for row, shares in enumerate(weights):
            copies = np.ceil(shares * max(wanted[row] * by_chance[row], 1)).astype(int)
            worlds = np.arange(len(shares)).repeat(copies)
            shares = shares[worlds] / copies[worlds]
            its_inverse_ess = max(inverse_ess[row], shares @ shares * by_chance[row])
            samples.append(priority_sample(shares, wanted[row], its_inverse_ess, rng))
            games.append(self.starts[row] + worlds[samples[-1].rows])
        return WeightedWorlds(self.engine[np.concatenate(games)], samples)
