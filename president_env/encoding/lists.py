"""Legal moves in their three forms: masks (N, A), lists (N, K) and pairs.

A list has a row's actions in rising order, and is padded with -1. *Pairs* are the row (M,) and the
action (M,) of each legal move, in that same order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from president_env.errors import PresidentError


class Pairs(NamedTuple):
    """The pairs name each of M legal moves by its row (M,) and its action (M,)."""

    rows: np.ndarray
    actions: np.ndarray

    @classmethod
    def of_masks(cls, masks: np.ndarray) -> "Pairs":
        # numpy finds True many times faster than any other nonzero number.
        found = (masks.view(bool) if masks.itemsize == 1 else masks != 0).ravel().nonzero()[0]
        rows = found // masks.shape[1]
        return cls(rows, found - rows * masks.shape[1])

    @classmethod
    def of_lists(cls, lists: np.ndarray) -> "Pairs":
        found = np.flatnonzero(lists >= 0)
        return cls(found // lists.shape[1], lists.take(found).astype(np.int64))

    def lists(self, size: int) -> np.ndarray:
        """Return the lists (size, K) as int16. K is the most moves of any row, and at least 1."""
        counts = np.bincount(self.rows, minlength=size)
        lists = np.full((size, counts.max(initial=1)), -1, np.int16)
        turns = np.arange(len(self.rows)) - (counts.cumsum() - counts)[self.rows]
        lists[self.rows, turns] = self.actions
        return lists

    def masks(self, size: int, actions: int) -> np.ndarray:
        """Return the masks (size, actions) as int8."""
        masks = np.zeros((size, actions), np.int8)
        masks[self.rows, self.actions] = 1
        return masks

    def best(self, scores: np.ndarray, size: int) -> np.ndarray:
        """Return each row's first action (size,) with the top score (M,) from 0 up, or else 0."""
        best, chosen = np.zeros(size, scores.dtype), np.zeros(size, np.int64)
        np.maximum.at(best, self.rows, scores)
        found = np.flatnonzero(scores == best[self.rows])[::-1]
        chosen[self.rows[found]] = self.actions[found]
        return chosen


def lists_of(masks: np.ndarray) -> np.ndarray:
    """Return the lists (N, K) of masks (N, A)."""
    return Pairs.of_masks(masks).lists(len(masks))


def by_action(legal: np.ndarray, listed: np.ndarray, actions: int) -> np.ndarray:
    """Spread a number (N, K) for each listed move over all actions (N, A), with 0 for the rest."""
    spread = np.zeros((len(legal), actions), listed.dtype)
    spread[Pairs.of_lists(legal)] = listed[legal >= 0]
    return spread


def best_listed(legal: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each list's first action (N,) with the highest of `scores` (N, K)."""
    return legal[np.arange(len(legal)), scores.argmax(axis=1)].astype(np.int64)


def check_lists(given: ArrayLike, rows: int, actions: int) -> np.ndarray:
    """Check that there is a list for each of so many rows, and return them as int16 (N, K)."""
    lists = np.asarray(given)
    fits = lists.ndim == 2 and len(lists) == rows and lists.dtype.kind == "i"
    if not (fits and lists.min(initial=0) >= -1 and lists.max(initial=0) < actions):
        raise PresidentError(
            f"The legal actions must be a list for each of the {rows} observations, of actions "
            f"below {actions} and then -1, as `Engine.legal_actions` gives them."
        )
    return np.ascontiguousarray(lists, np.int16)


def random_listed(lists: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one action (N,) of each list, all equally likely."""
    chosen = (rng.random(len(lists)) * np.count_nonzero(lists >= 0, axis=1)).astype(np.int64)
    return lists[np.arange(len(lists)), chosen].astype(np.int64)
