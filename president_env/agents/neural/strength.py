"""A hand and its moves by how strong they are, whatever their ranks.

A pair of 9s that nothing can beat any more plays like a pair of aces. Told so, a network learns
once what it would otherwise learn for each rank. Checkpoints depend on every number made here.

Arrays have the batch as their last axis, where numpy is fastest, and ranks run from the weakest.
"""

import functools

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.encoding.notation import set_of
from president_env.encoding.reader import Seen

# A set's grade is how many of these the count of unseen sets above it, or below it, exceeds.
GRADE_EDGES = (0, 1, 2, 4, 7, 12, 20)
GRADES = len(GRADE_EDGES) + 1
ENDS = 3  # the weakest and the strongest ranks in hand that are described one by one

INPUTS = 2 * 4 * GRADES + 9 + 2 * ENDS * 7 + 4 + (GRADES - 1) + 6  # in the order of `inputs`
_TRAIT_VALUES = (10 * 4, 8 * GRADES, 4 * GRADES, 8 * 4, 4 * 4)
_TRAIT_STARTS = np.cumsum((0, *_TRAIT_VALUES))
NO_TRAIT = int(_TRAIT_STARTS[-1])  # of a pass or a decree
TRAITS = NO_TRAIT + 1

_SPARE = np.arange(4, dtype=np.int8)[:, None]  # a set's size, less one
_SPLITS = np.array([0, 4, 7, 9])  # by size: where its numbers of cards left over start


class Strength:
    """Of a batch of positions. Their legal moves are `actions`, in the positions `rows`."""

    def __init__(self, seen: Seen, rows: np.ndarray, actions: np.ndarray) -> None:
        self._rows, self._size, encoding = rows, len(seen), seen.encoding
        reversed_ = seen.reversed

        def by_rank(name: str) -> np.ndarray:
            counts = seen.counts(name).T
            return np.where(reversed_, counts[::-1], counts) if reversed_.any() else counts

        self._held, self._to_beat = by_rank("hand"), by_rank("to_beat")
        self._whole = _flags(self._held[:, None] == _SPARE + 1)

        # By set: the ways to lay it from the unseen cards, if anybody holds that many.
        longest = np.ascontiguousarray(seen.seats["cards"][:, 1:].T).max(axis=0)
        unseen = (by_rank("unseen")[:, None] - _SPARE).clip(0, None) * _flags(longest > _SPARE)
        higher = _above(unseen)
        self._over, self._under = _grade(higher), _grade(higher[0] + unseen[0] - higher - unseen)

        self._has = _flags(self._held > 0)
        self._from_top = _above(self._has)
        self._ranks = self._from_top[0] + self._has[0]
        self._from_bottom = self._ranks - self._from_top - self._has

        sets = _sets(encoding)[reversed_.take(rows) * encoding.actions + actions]
        legal = np.zeros((53, self._size), np.int8)
        legal.put(sets * self._size + rows, 1)
        self._sets, self._legal = sets, legal[:52].reshape(13, 4, self._size)

    def inputs(self) -> np.ndarray:
        """`INPUTS` small numbers for each position."""
        whole, parts = self._whole, []
        for grades in (self._over, self._under):  # how many ranks we hold, by size and grade
            marks = ((grades + 1) * whole)[:, :, None] == _upto(GRADES) + 1
            parts.append(_total(_flags(marks)).reshape(4 * GRADES, self._size))
        parts.append(self._ranks > _upto(9) + 1)  # how many in all
        grade = _total(whole * self._over, axis=1)
        for position in (self._from_bottom, self._from_top):  # size and grade at the hand's ends
            for nth in range(ENDS):
                chosen = _flags(position == nth) * self._has
                parts += [
                    _total(chosen * self._held) > _SPARE,
                    _total(chosen * grade) > 2 * _upto(3),
                ]
        to_beat = _flags(self._to_beat[:, None] == _SPARE + 1)
        parts += [_total(to_beat), _total(to_beat * self._over, (0, 1)) > _upto(GRADES - 1)]
        clean = _total(self._legal * whole, (0, 1))  # legal sets that split nothing
        parts += [clean > _SPARE, _total(self._legal, (0, 1)) - clean > _upto(2)]
        return np.concatenate(parts).T

    def traits(self) -> np.ndarray:
        """Five numbers below `TRAITS` for each move. Each joins the set's size with:

        - the cards left of its rank, and how many weaker ranks we hold
        - whether it splits a rank, and its grade by the unseen sets above
        - its grade by the unseen sets below
        - whether it splits a rank, and how many cheaper moves there are
        - how many stronger ranks we hold
        """
        sets = np.minimum(self._sets, 51)
        spare = sets & 3
        at_set, at_rank = sets * self._size + self._rows, (sets >> 2) * self._size + self._rows
        left = (self._held.take(at_rank) - spare - 1).clip(0, None)
        kind = 2 * spare + (left > 0)
        clean = self._legal * self._whole
        cheaper = _above(clean[::-1])[::-1]  # lower moves of this size that split nothing
        traits = np.stack(
            [
                4 * (_SPLITS.take(spare) + left) + np.minimum(self._from_bottom, 3).take(at_rank),
                GRADES * kind + self._over.take(at_set),
                GRADES * spare + self._under.take(at_set),
                4 * kind + np.minimum(cheaper, 3).take(at_set),
                4 * spare + np.minimum(self._from_top, 3).take(at_rank),
            ]
        )
        return np.where(self._sets < 52, traits + _TRAIT_STARTS[:-1, None], NO_TRAIT)


@functools.cache
def _sets(encoding: Encoding) -> np.ndarray:
    """The set of each action, or 52; and then the same with the ranks reversed."""
    sets = np.full((2, encoding.actions), 52)
    plays = np.array([set_of(encoding, action) for action in range(encoding.pass_action)])
    sets[:, : len(plays)] = plays, 4 * (12 - plays // 4) + plays % 4
    return sets.ravel()


def _flags(conditions: np.ndarray) -> np.ndarray:
    return conditions.view(np.int8)


def _upto(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.int8)[:, None]


def _total(counts: np.ndarray, axis: int | tuple[int, ...] = 0) -> np.ndarray:
    return counts.sum(axis, np.int8)


def _above(counts: np.ndarray) -> np.ndarray:
    """By rank, the total of all later ranks. `cumsum` is many times slower on this axis."""
    totals = np.zeros_like(counts)
    for rank in range(11, -1, -1):
        np.add(totals[rank + 1], counts[rank + 1], out=totals[rank])
    return totals


def _grade(counts: np.ndarray) -> np.ndarray:
    grades = np.zeros_like(counts)
    for edge in GRADE_EDGES:
        grades += _flags(counts > edge)
    return grades
