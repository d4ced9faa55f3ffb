"""95% intervals over runs as well as deals. Each function takes scores shaped (runs, sets).

A score is a run's strength, plus the luck of the set, which all runs share, plus noise. The spread
of the runs' means gives Student's interval, which holds at three runs where a bootstrap is far too
narrow. The shared luck, which that spread cannot show, gives another, and they add in quadrature.
"""

import math

import numpy as np
from scipy import stats

from president_env.arena.statistics import Estimate

TRIMMED = 0.25  # of the runs, at each end
DRAWS = 20_000


def _t(degrees: float) -> float:
    return float(stats.t.ppf(0.975, degrees))


def _noise(scores: np.ndarray) -> float:
    """Return the variance of one run's mean that comes from its own luck."""
    runs, sets = scores.shape
    rest = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    return float(np.square(rest).sum() / ((runs - 1) * (sets - 1)) / sets)


def _shared_luck(by_set: np.ndarray, *methods: np.ndarray) -> float:
    """Return the variance that the choice of sets adds to a figure (sets,) of these methods."""
    noise = sum(_noise(scores) / len(scores) for scores in methods)
    return max(float(by_set.var(ddof=1)) / len(by_set) - noise, 0.0)


def _estimate(value: float, over_runs: float, by_set: np.ndarray, *methods: np.ndarray) -> Estimate:
    over_sets = _t(len(by_set) - 1) * math.sqrt(_shared_luck(by_set, *methods))
    # Scores can all come out alike by luck, and then one more set could still move the figure.
    half = max(math.hypot(over_runs, over_sets), 1 / len(by_set))
    return Estimate(float(value), (float(value - half), float(value + half)))


def mean(scores: np.ndarray) -> Estimate:
    """Estimate the mean of `scores` (runs, sets), with Student's interval over the runs."""
    runs = scores.mean(axis=1)
    return _estimate(runs.mean(), _t(len(runs) - 1) * stats.sem(runs), scores.mean(axis=0), scores)


def interquartile_mean(scores: np.ndarray) -> Estimate:
    """Estimate the mean of the middle half of the runs, with Yuen's error for a trimmed mean."""
    runs = np.sort(scores.mean(axis=1))
    cut = int(TRIMMED * len(runs))
    kept, winsorized = len(runs) - 2 * cut, runs.clip(runs[cut], runs[-1 - cut])
    error = math.sqrt(winsorized.var() * len(runs) / (kept * (kept - 1)))
    value = stats.trim_mean(runs, TRIMMED)
    return _estimate(value, _t(kept - 1) * error, scores.mean(axis=0), scores)


def difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Compare two methods' means on the same sets, with Welch's interval over the runs."""
    variances = np.array([stats.sem(scores.mean(axis=1)) ** 2 for scores in (first, second)])
    half = 0.0
    if total := variances.sum():
        shares = np.square(variances / total) / [len(first) - 1, len(second) - 1]
        half = _t(1 / shares.sum()) * math.sqrt(total)
    gaps = first.mean(axis=0) - second.mean(axis=0)
    return _estimate(gaps.mean(), half, gaps, first, second)


def improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Estimate the probability that a run of the first method beats a run of the second.

    The value is the share of pairs of runs in which it is, with ties as halves. The interval is
    the generalized pivotal one for normal strengths: it stays wide when all pairs agree.
    """
    a, b = first.mean(axis=1), second.mean(axis=1)
    value = float(np.mean(np.sign(np.subtract.outer(a, b).round(12)) + 1) / 2)
    rng, gaps = np.random.default_rng(0), first.mean(axis=0) - second.mean(axis=0)
    # What the variance of each method's measured runs may truly be.
    of_a, of_b = (x.var() * len(x) / rng.chisquare(len(x) - 1, DRAWS) for x in (a, b))
    error = np.sqrt(of_a / len(a) + of_b / len(b) + _shared_luck(gaps, first, second))
    spread = np.sqrt((of_a + of_b - _noise(first) - _noise(second)).clip(1e-30))
    gap = gaps.mean() + error * rng.standard_normal(DRAWS)
    low, high = np.quantile(stats.norm.cdf(gap / spread), (0.025, 0.975)).tolist()
    return Estimate(value, (min(low, value), max(high, value)))
