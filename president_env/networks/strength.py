"""A hand and its moves by how strong they are, whatever their ranks.

A pair of 9s that nothing can beat any more plays like a pair of aces. Told so, a network learns
once what it would otherwise learn for each rank. Checkpoints depend on every number made here.

Arrays have the batch as their last axis, where numpy is fastest, and ranks run from the weakest.
This serves numpy and JAX. `kernel.py` makes the same numbers under numba.
"""

import functools
import itertools
import operator
from typing import Any

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.encoding.notation import set_of
from president_env.encoding.reader import Seen
from president_env.encoding.suits import masks_of_sets

# A set's grade is how many of these the count of unseen sets above it, or below it, exceeds.
GRADE_EDGES = (0, 1, 2, 4, 7, 12, 20)
GRADES = len(GRADE_EDGES) + 1
ENDS = 3  # the weakest and the strongest ranks in hand that are described one by one

INPUTS = 2 * 4 * GRADES + 9 + 2 * ENDS * 7 + 4 + (GRADES - 1) + 6  # in the order of `inputs`
_TRAIT_VALUES = (10 * 4, 8 * GRADES, 4 * GRADES, 8 * 4, 4 * 4)
TRAIT_STARTS = np.cumsum((0, *_TRAIT_VALUES))
NO_TRAIT = int(TRAIT_STARTS[-1])  # of a pass or a decree
TRAITS = NO_TRAIT + 1

_CARDS = ("hand", "to_beat", "unseen")
_SPARE = np.arange(4, dtype=np.int8)[:, None]  # a set's size, less one
SPLITS = np.array([0, 4, 7, 9])  # by size: where its numbers of cards left over start


class Strength:
    """Of a batch of positions. It computes with the `xp` of `seen`."""

    def __init__(self, seen: Seen, masks: Any) -> None:
        self._size, self._encoding, self._reversed = len(seen), seen.encoding, seen.reversed
        self._xp = xp = seen.xp
        some_reversed = xp is not np or self._reversed.any()

        def in_order(by_rank: Any) -> Any:
            return xp.where(self._reversed, by_rank[::-1], by_rank) if some_reversed else by_rank

        self._held, self._to_beat, unseen = (in_order(seen.counts(name).T) for name in _CARDS)
        self._whole = _flags(self._held[:, None] == _SPARE + 1)

        # By set: the ways to lay it from the unseen cards, if anybody holds that many.
        longest = xp.stack([seen[f"cards_{n}"][:, 0] for n in range(1, seen.encoding.players)]).max(
            0
        )
        unseen = (unseen[:, None] - _SPARE).clip(0, None) * _flags(longest > _SPARE)
        higher = _above(unseen, xp)
        self._over, self._under = _grade(higher), _grade(higher[0] + unseen[0] - higher - unseen)

        self._has = _flags(self._held > 0)
        self._from_top = _above(self._has, xp)
        self._ranks = self._from_top[0] + self._has[0]
        self._from_bottom = self._ranks - self._from_top - self._has

        sets = (masks_of_sets(masks, xp) if seen.encoding.suits else masks)[:, :52]
        self._legal = in_order(sets.T.copy().reshape(13, 4, self._size))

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
        return self._xp.concatenate(parts).T

    def traits(self, rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Five numbers below `TRAITS` for each of these moves. Each joins the set's size with:

        - the cards left of its rank, and how many weaker ranks we hold
        - whether it splits a rank, and its grade by the unseen sets above
        - its grade by the unseen sets below
        - whether it splits a rank, and how many cheaper moves there are
        - how many stronger ranks we hold
        """
        xp, moves = self._xp, self._reversed.take(rows) * self._encoding.actions + actions
        own_sets = xp.take(sets_of_actions(self._encoding), moves)
        sets = xp.minimum(own_sets, 51)
        spare = sets & 3
        at_set, at_rank = sets * self._size + rows, (sets >> 2) * self._size + rows
        left = (self._held.take(at_rank) - spare - 1).clip(0, None)
        kind = 2 * spare + (left > 0)
        clean = self._legal * self._whole
        cheaper = _above(clean[::-1], xp)[::-1]  # lower moves of this size that split nothing
        traits = xp.stack(
            [
                4 * (xp.take(SPLITS, spare) + left)
                + xp.minimum(self._from_bottom, 3).take(at_rank),
                GRADES * kind + self._over.take(at_set),
                GRADES * spare + self._under.take(at_set),
                4 * kind + xp.minimum(cheaper, 3).take(at_set),
                4 * spare + xp.minimum(self._from_top, 3).take(at_rank),
            ]
        )
        return xp.where(own_sets < 52, traits + TRAIT_STARTS[:-1, None], NO_TRAIT)


@functools.cache
def sets_of_actions(encoding: Encoding) -> np.ndarray:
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


def _above(counts: np.ndarray, xp: Any) -> np.ndarray:
    """By rank, the total of all later ranks. `cumsum` is many times slower on this axis."""
    totals = itertools.accumulate(counts[:0:-1], initial=counts[0] * 0)
    return xp.stack(list(totals)[::-1])


def _grade(counts: np.ndarray) -> np.ndarray:
    return functools.reduce(operator.add, (_flags(counts > edge) for edge in GRADE_EDGES))
