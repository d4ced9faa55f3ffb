"""Grades: how strong a play is, by the ways in which unseen cards could beat it or fall below it.

A grade runs from 0, for no way at all, to 7. Words of sets have the weakest rank first here. This
is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

import numpy as np

from president_env.rules.cards import SINGLES, card_count
from president_env.rules.ops import Ints, lookup, portable

# The fewest ways for each grade from 1 up. They grow about geometrically, since the difference
# between none and one matters more than that between twenty and thirty.
GRADE_MARKS = (1, 2, 3, 5, 8, 13, 21)
GRADES = len(GRADE_MARKS) + 1
_GRADE = np.searchsorted(GRADE_MARKS, np.arange(256), "right")


@portable
def grade_of(ways: Ints) -> Ints:
    """Return the grade for a number of ways."""
    return lookup(_GRADE, ways)


@portable
def weaker_than(rank: Ints) -> Ints:
    """Return the word that has all four bits of each rank below this one."""
    return (1 << 4 * rank) - 1


@portable
def ways_to_lay(sets: Ints, size: Ints) -> Ints:
    """Return a bit for each way to lay `size` cards of a rank: three cards make two pairs."""
    return sets >> size - 1 & (15 >> size - 1) * SINGLES


@portable
def grade_above(unseen: Ints, rank: Ints, size: Ints, jokers: Ints) -> Ints:
    """Grade a set by the ways to lay a stronger one from the `unseen` sets, or one of `jokers`."""
    return grade_of(card_count(ways_to_lay(unseen, size) >> 4 * (rank + 1)) + jokers)


@portable
def grade_below(unseen: Ints, rank: Ints, size: Ints) -> Ints:
    """Grade a set by the ways to lay a weaker one from the `unseen` sets."""
    return grade_of(card_count(ways_to_lay(unseen, size) & weaker_than(rank)))
