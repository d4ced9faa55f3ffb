"""95% intervals. Most functions take one value for each set of deals: the sets are independent.

One set alone says nothing of its own luck, and gets the widest interval.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import choix
import numpy as np
from scipy import special

from president_env.options import Rules, points_by_place

RESAMPLES, MAX_GROUPS = 400, 500
ELO = 400 / math.log(10)
NORMAL_QUANTILE = float(special.ndtri(0.975))


class Estimate(NamedTuple):
    """An estimate is a figure with its 95% interval."""

    value: float
    interval: tuple[float, float]

    def within(self, least: float, most: float) -> "Estimate":
        """Return the estimate of a figure that cannot be outside these bounds."""
        low, high = self.interval
        return Estimate(self.value, (float(max(low, least)), float(min(high, most))))


def _quantile(sets: int) -> float:
    return float(special.stdtrit(max(sets - 1, 1), 0.975))


def _variance_of_mean(values: np.ndarray, step: float) -> float:
    # A few sets can all come out alike by luck. Counting one more that is a `step` away keeps
    # the interval from closing to a point.
    values, count = np.asarray(values, float), len(values)
    squares = float(np.square(values - values.mean()).sum() + step**2)
    return squares / count / (count - 1) if count > 1 else math.inf


def plain_matches(shares: np.ndarray, matches_in_set: int) -> float:
    """Return how many independent matches would measure this share of wins as precisely."""
    p = float(np.mean(shares, dtype=float))
    if not 0 < p < 1 or len(shares) < 2:
        return len(shares)
    return max(p * (1 - p) / _variance_of_mean(shares, 1 / matches_in_set), len(shares) - 1)


def share(shares: np.ndarray, matches_in_set: int) -> Estimate:
    """Estimate a share, with Wilson's interval for the plain matches that the sets are worth."""
    p = float(np.mean(shares, dtype=float))
    if len(shares) < 2:
        return Estimate(p, (0.0, 1.0))
    return _wilson(p, plain_matches(shares, matches_in_set), _quantile(len(shares)))


def independent_share(p: float, matches: float) -> Estimate:
    """Return Wilson's interval for a share `p` of matches that each had a deal of their own."""
    return _wilson(float(p), matches, NORMAL_QUANTILE)


def mean_of_independent_shares(shares: Sequence[float], matches: int) -> Estimate:
    """Estimate the mean of some shares, each of so many matches with deals of their own."""
    p = float(np.mean(shares))
    within = float(np.mean([share * (1 - share) for share in shares]))
    # How far the shares differ from each other is no luck, so the matches are worth more.
    gain = p * (1 - p) / within if within else 1
    return independent_share(p, matches * len(shares) * gain)


def _wilson(p: float, matches: float, quantile: float) -> Estimate:
    k = quantile**2 / matches
    centre, half = (p + k / 2) / (1 + k), math.sqrt(k * p * (1 - p) + k * k / 4) / (1 + k)
    return Estimate(p, (min(max(centre - half, 0.0), p), max(min(centre + half, 1.0), p)))


def by_set(amounts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each set's amount over its count (sets,), by the delta method where counts differ.

    Either way their mean is the total amount over the total count.
    """
    amounts, counts = np.asarray(amounts, float), np.asarray(counts, float)
    if counts.min() == counts.max():
        return amounts / counts
    value = amounts.sum() / counts.sum()
    return value + (amounts - value * counts) / counts.mean()


def share_of(wins: np.ndarray, matches: np.ndarray) -> Estimate:
    """Return the `share` of each set's matches. A set without any says nothing."""
    return share(by_set(wins[matches > 0], matches[matches > 0]), int(matches.max()))


def difference(first: np.ndarray, second: np.ndarray, matches_in_set: int) -> Estimate:
    """Estimate the paired difference of two shares on the same deals, with Student's interval."""
    gaps = np.asarray(first, float) - second
    half = _quantile(len(gaps)) * math.sqrt(_variance_of_mean(gaps, 1 / matches_in_set))
    gap = float(gaps.mean())
    return Estimate(gap, (gap - half, gap + half)).within(-1, 1)


def points_per_hand(points: np.ndarray, hands: np.ndarray, rules: Rules) -> Estimate:
    """Estimate the points a hand, which lie between those of the worst place and the best."""
    by_place = points_by_place(rules)
    return ratio(points, hands, max(by_place)).within(min(by_place), max(by_place))


def ratio(amounts: np.ndarray, counts: np.ndarray, high: float) -> Estimate:
    """Estimate total amount over total count, from 0 to `high`, by the delta method."""
    amounts, counts = np.asarray(amounts, float), np.asarray(counts, float)
    if not counts.any():
        return Estimate(0.0, (0.0, high))
    value = float(amounts.sum() / counts.sum())
    error = math.sqrt(_variance_of_mean(amounts - value * counts, 1)) / float(counts.mean())
    half = _quantile(len(counts)) * error
    return Estimate(value, (value - half, value + half)).within(0, high)


def ratings(ahead: np.ndarray) -> list[Estimate]:
    """Fit Bradley-Terry ratings on Elo's scale, with mean 0 and bootstrap intervals.

    `ahead[set, i, j]` counts the times that agent i ended a match ahead of agent j.
    """

    def fit(counts: np.ndarray) -> np.ndarray:
        # Half a win each way keeps the rating of an agent that never wins finite.
        counts = (counts + 0.5) * (1 - np.eye(len(counts)))
        return ELO * choix.ilsr_pairwise_dense(counts, max_iter=10_000, tol=1e-6)

    groups = np.stack([part.sum(0) for part in np.array_split(ahead, min(len(ahead), MAX_GROUPS))])
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    errors = np.std([fit(groups[draw].sum(0)) for draw in draws], axis=0, ddof=1)
    total = groups.sum(0)
    values, meetings = fit(total), (total + total.T) / len(ahead)
    # Sets that all came out alike resample to a point. So an error is at least what one more set
    # would do that the agent won, or lost, outright.
    for agent, own in enumerate(np.eye(len(values))):
        for extra in (meetings * own[:, None], meetings * own):
            errors[agent] = max(errors[agent], abs(fit(total + extra)[agent] - values[agent]))
    bounds = zip(values.tolist(), (errors * _quantile(len(groups))).tolist(), strict=True)
    return [Estimate(value, (value - half, value + half)) for value, half in bounds]
