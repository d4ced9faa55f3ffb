"""95% intervals over runs as well as deals. Each function takes scores shaped (runs, sets).

A score is a run's strength, plus the luck of the set, which all runs share, plus noise. The spread
of the runs' means gives Yuen's interval for a trimmed mean, which holds at three runs where a
bootstrap is far too narrow. With nothing trimmed it is Student's, or for a difference Welch's. The
shared luck, which that spread cannot show, gives another interval, and the two add in quadrature.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from president_env.arena.statistics import Estimate

INTERQUARTILE = 0.25  # the share of the runs that the interquartile mean trims at each end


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


class _Trimmed(NamedTuple):
    """A trimmed mean of runs, with its squared standard error and its degrees of freedom."""

    value: float
    variance: float
    degrees: int

    @classmethod
    def of(cls, scores: np.ndarray, trimmed: float) -> "_Trimmed":
        runs = np.sort(scores.mean(axis=1))
        cut = int(trimmed * len(runs))
        kept = len(runs) - 2 * cut
        winsorized = runs.clip(runs[cut], runs[-1 - cut])
        variance = winsorized.var() * len(runs) / (kept * (kept - 1))
        return cls(float(runs[cut : cut + kept].mean()), float(variance), kept - 1)


def mean(scores: np.ndarray, trimmed: float = 0.0) -> Estimate:
    """Estimate the mean of the runs, without the share `trimmed` of them at each end."""
    runs = _Trimmed.of(scores, trimmed)
    half = _t(runs.degrees) * math.sqrt(runs.variance)
    return _estimate(runs.value, half, scores.mean(axis=0), scores)


def difference(first: np.ndarray, second: np.ndarray, trimmed: float = 0.0) -> Estimate:
    """Estimate the difference between the `mean` of two methods on the same sets."""
    one, other = _Trimmed.of(first, trimmed), _Trimmed.of(second, trimmed)
    half = 0.0
    if variance := one.variance + other.variance:
        degrees = 1 / sum((runs.variance / variance) ** 2 / runs.degrees for runs in (one, other))
        half = _t(degrees) * math.sqrt(variance)
    gaps = first.mean(axis=0) - second.mean(axis=0)
    return _estimate(one.value - other.value, half, gaps, first, second)


def improvement(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Estimate the probability that a run of the first method beats a run of the second.

    The value is the share of pairs of runs in which it does, with ties as halves. Whatever the
    runs' distributions, that share varies no more than one of as many independent pairs as the
    smaller method has runs (Hoeffding, 1963). So the interval is Clopper and Pearson's for that
    number. A pair that the deals do not tell apart counts as lost for the lower end, and as won for
    the upper. Both ends are rounded outwards to whole pairs.
    """
    gaps = np.subtract.outer(first.mean(axis=1), second.mean(axis=1)).round(12)
    margins = _t(first.shape[1] - 1) * _paired_errors(first, second)
    value = float(np.mean(np.sign(gaps) + 1) / 2)
    pairs = min(gaps.shape)
    won = np.count_nonzero(gaps > margins) * pairs // gaps.size
    not_lost = pairs - np.count_nonzero(gaps < -margins) * pairs // gaps.size
    low = stats.beta.ppf(0.025, won, pairs - won + 1) if won else 0
    high = stats.beta.ppf(0.975, not_lost + 1, pairs - not_lost) if not_lost < pairs else 1
    return Estimate(value, (float(low), float(high)))


def _paired_errors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the standard error over the sets of each pair's difference, shape (runs, runs)."""
    sets = first.shape[1]
    a, b = (scores - scores.mean(axis=1, keepdims=True) for scores in (first, second))
    squares = np.add.outer(np.square(a).sum(axis=1), np.square(b).sum(axis=1)) - 2 * a @ b.T
    return np.sqrt(squares.clip(0) / (sets * (sets - 1)))
