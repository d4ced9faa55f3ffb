"""Legal moves in their three forms: masks (N, A), lists (N, K) and pairs.

A list has a row's actions in rising order, and is padded with -1. *Pairs* are the row (M,) and the
action (M,) of each legal move, in that same order.
"""

from typing import NamedTuple

import numpy as np


class Pairs(NamedTuple):
    """The pairs name each of M legal moves by its row (M,) and its action (M,)."""

    rows: np.ndarray
    actions: np.ndarray

    @classmethod
    def of_masks(cls, masks: np.ndarray) -> "Pairs":
        found = (masks != 0).ravel().nonzero()[0]
        rows = found // masks.shape[1]
        return cls(rows, found - rows * masks.shape[1])

    @classmethod
    def of_lists(cls, lists: np.ndarray) -> "Pairs":
        found = np.flatnonzero(lists >= 0)
        return cls(found // lists.shape[1], lists.take(found).astype(np.int64))

    @classmethod
    def of(cls, legal: np.ndarray) -> "Pairs":
        """Return the pairs of masks (N, A) or of lists (N, K)."""
        return cls.of_lists(legal) if are_lists(legal) else cls.of_masks(legal)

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


def are_lists(legal: np.ndarray) -> bool:
    """Tell lists, which are int16, from masks, which are int8, where our own code passes either."""
    return legal.dtype == np.int16


def lists_of(masks: np.ndarray) -> np.ndarray:
    """Return the lists (N, K) of masks (N, A)."""
    return Pairs.of_masks(masks).lists(len(masks))


def random_listed(lists: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one action (N,) of each list, all equally likely."""
    chosen = (rng.random(len(lists)) * np.count_nonzero(lists >= 0, axis=1)).astype(np.int64)
    return lists[np.arange(len(lists)), chosen].astype(np.int64)
