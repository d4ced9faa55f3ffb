"""The featurizer "strength": a hand and its moves by how strong they are, whatever their ranks.

A pair of 9s that nothing can beat any more plays like a pair of aces. Told so, a network learns
once what it would otherwise learn for each rank. It reads version 0, and its inputs follow the
columns that are cut from the observation. This is portable code (see `rules/ops.py`), and
checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Field, Starts
from president_env.encoding.reader import read_cards_in_play, read_held_sets, read_sets
from president_env.networks.grades import GRADES, grade_above, grade_below, weaker_than
from president_env.networks.layout import (
    Group,
    Row,
    put_counts,
    put_flags,
    put_shared_slots,
    slot_in,
    spans_of,
    tables_of,
)
from president_env.rules.cards import SINGLES, card_count, mirror, whole_sets
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    Rows,
    at_least,
    at_most,
    bit_length,
    get_number,
    lookup,
    portable,
    some,
    thermometer,
    where,
)
from president_env.rules.powers import PowerRanks

ENDS = 3  # so many of the weakest ranks in the hand are described one by one, and of the strongest
RANK_BITS = 7  # for each of those: its size as 4 flags, and half of its grade above as 3
_BY_GRADE = "by size and grade: the ranks of which we hold"
INPUTS = [
    Field("small_by_grade_above", 2 * GRADES, 13, f"{_BY_GRADE} one or two cards"),
    Field("large_by_grade_above", 2 * GRADES, 13, f"{_BY_GRADE} three or four"),
    Field("small_by_grade_below", 2 * GRADES, 13, f"{_BY_GRADE} one or two"),
    Field("large_by_grade_below", 2 * GRADES, 13, f"{_BY_GRADE} three or four"),
    Field("ranks_held", 9, 1, "at least 2 to 10"),
    Field("weakest", ENDS * RANK_BITS, 1, "our weakest ranks, weakest first: size, grade above"),
    Field("strongest", ENDS * RANK_BITS, 1, "our strongest ranks, strongest first: likewise"),
    Field("to_beat_size", 4, 1, "one of: 1 to 4 cards"),
    Field("to_beat_grade", GRADES - 1, 1, "its grade above: at least 1 to 7"),
    Field("legal_whole_sets", 4, 1, "the legal sets that split no rank: at least 1 to 4"),
    Field("legal_split_sets", 2, 1, "the other legal sets: at least 1 and 2"),
]
# Before these, each action has an output of its own.
GROUPS = [
    Group("weaker", {"size and cards left of the rank": 10, "weaker ranks held": 4}),
    Group("above", {"size": 4, "splits a rank": 2, "grade above": GRADES}),
    Group("below", {"size": 4, "grade below": GRADES}),
    Group("cheaper", {"size": 4, "splits a rank": 2, "weaker whole sets that are legal": 4}),
    Group("stronger", {"size": 4, "stronger ranks held": 4}),
    Group("unused", {"for a pass or a decree": 1}),
]
SLOTS = 6
OWN_OUTPUTS = True
_FIELD = spans_of("StrengthInputs", INPUTS)
_TABLE = tables_of("StrengthOutputs", GROUPS)
# A single card can leave 0 to 3 of its rank, a pair 0 to 2, and so on. These number the ten cases.
_FIRST_CASE_BY_SIZE = np.array([0, 4, 7, 9])
_NO_SET = 52  # as the set of a pass or a decree


class Facts(NamedTuple):
    """What the inputs and slots are made from. Words of sets have the weakest rank first."""

    mirrored: Bools  # low ranks beat high ones now
    held: Ints
    whole: Ints  # the held sets that split no rank
    unseen: Ints
    to_beat: Ints
    legal: Ints
    longest_hand: Ints  # the most cards that another seat holds


@portable
def read_facts(
    at: Starts,
    suits: bool,
    players: int,
    powers: PowerRanks,
    rows: np.ndarray,
    legal_sets: Ints,
    i: Games,
) -> Facts:
    """Read what the inputs and slots are made from, in row `i` of the observations (N, D)."""
    mirrored = get_number(rows, i, at.reversed) == 1
    held = mirror(read_held_sets(at, suits, rows, i), mirrored)
    longest_hand = held * 0
    for seat in range(1, players):
        longest_hand = at_least(longest_hand, read_cards_in_play(at, seat, rows, i))
    unseen = mirror(read_sets(at.unseen, suits, rows, i), mirrored)
    return Facts(
        mirrored=mirrored,
        held=held,
        whole=whole_sets(held),
        unseen=unseen,
        to_beat=mirror(read_sets(at.to_beat, suits, rows, i), mirrored),
        legal=mirror(legal_sets, mirrored),
        longest_hand=longest_hand,
    )


@portable
def _rivals(facts: Facts, size: Ints) -> Ints:
    """Return the unseen sets, or none if no other hand has enough cards to lay one of this size."""
    return facts.unseen * (facts.longest_hand >= size)


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, row: Row
) -> None:
    """Write the inputs that are made from row `i` of the observations."""
    _put_hand(facts, row)

    top = bit_length(facts.to_beat | 1) - 1
    rank, size = top >> 2, (top & 3) + 1
    on_table = facts.to_beat > 0
    grade = grade_above(_rivals(facts, size), rank, size, 0)
    put_flags(row, _FIELD.to_beat_size, (1 << size - 1) * on_table)
    put_flags(row, _FIELD.to_beat_grade, thermometer(grade) * on_table)
    put_flags(row, _FIELD.legal_whole_sets, thermometer(card_count(facts.legal & facts.whole)))
    put_flags(row, _FIELD.legal_split_sets, thermometer(card_count(facts.legal & ~facts.whole)))


@portable
def _put_hand(facts: Facts, row: Row) -> None:
    """Count the hand's ranks by size and grade, and describe its two ends."""
    zero = facts.held * 0
    small_above = large_above = small_below = large_below = zero  # four bits for each count
    weakest = strongest = ranks = zero
    for rank in range(13):
        size = card_count(facts.held >> 4 * rank & 15)
        held = size > 0
        if some(held):
            size = at_least(size, 1)
            above = grade_above(_rivals(facts, size), rank, size, 0)
            below = grade_below(_rivals(facts, size), rank, size)
            small, large = (held & (size <= 2)) * 1, (size > 2) * 1
            first = GRADES * (size - 1 & 1)  # pairs follow singles, and quads follow triples
            small_above = small_above + (small << 4 * (first + above))
            large_above = large_above + (large << 4 * (first + above))
            small_below = small_below + (small << 4 * (first + below))
            large_below = large_below + (large << 4 * (first + below))

            half_grade = at_most(above + 1 >> 1, 3)
            described = (thermometer(size) | thermometer(half_grade) << 4) * held
            weakest = weakest | described << RANK_BITS * at_most(ranks, ENDS)
            pushed = (strongest << RANK_BITS | described) & thermometer(ENDS * RANK_BITS)
            strongest = where(held, pushed, strongest)
            ranks = ranks + held
    put_counts(row, _FIELD.small_by_grade_above, small_above)
    put_counts(row, _FIELD.large_by_grade_above, large_above)
    put_counts(row, _FIELD.small_by_grade_below, small_below)
    put_counts(row, _FIELD.large_by_grade_below, large_below)
    put_flags(row, _FIELD.ranks_held, thermometer(ranks) >> 1)
    put_flags(row, _FIELD.weakest, weakest)
    put_flags(row, _FIELD.strongest, strongest)


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action, with a byte each for its set, its number and A."""
    sets = np.array([_NO_SET if move.set is None else move.set for move in encoding.moves])
    return sets | np.arange(encoding.actions) << 8 | encoding.actions << 16


@portable
def write_slots(facts: Facts, code: Ints, slots: Rows, move: Games) -> None:
    """Write the outputs that add up to a move's logit: its own, and five that like moves share."""
    set_, action, actions = code & 255, code >> 8 & 255, code >> 16
    size = (set_ & 3) + 1
    true_rank = at_most(set_ >> 2, 12)
    rank = where(facts.mirrored, 12 - true_rank, true_rank)

    left = at_least(card_count(facts.held >> 4 * rank & 15) - size, 0)
    splits = left > 0
    case = lookup(_FIRST_CASE_BY_SIZE, size - 1) + left
    weaker = facts.whole & weaker_than(rank)
    cheaper = card_count(facts.legal & weaker & SINGLES << size - 1)
    stronger = card_count(facts.whole >> 4 * (rank + 1))
    above = grade_above(_rivals(facts, size), rank, size, 0)
    below = grade_below(_rivals(facts, size), rank, size)

    shared = (
        actions + slot_in(_TABLE.weaker, (case, card_count(weaker))),
        actions + slot_in(_TABLE.above, (size - 1, splits, above)),
        actions + slot_in(_TABLE.below, (size - 1, below)),
        actions + slot_in(_TABLE.cheaper, (size - 1, splits, cheaper)),
        actions + slot_in(_TABLE.stronger, (size - 1, stronger)),
    )
    slots[move, 0] = action
    put_shared_slots(slots, move, shared, set_ != _NO_SET, actions + _TABLE.unused.start)
