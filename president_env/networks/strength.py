"""The featurizer "strength": a hand and its moves by how strong they are, whatever their ranks.

A pair of 9s that nothing can beat any more plays like a pair of aces. Told so, a network learns
once what it would otherwise learn for each rank. It reads version 0. This is portable code (see
`rules/ops.py`), and checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.reader import read_card_count, read_held_sets, read_sets
from president_env.rules.cards import SINGLES, card_count, mirror, whole_sets
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    Rows,
    at_most,
    bit_length,
    get_bits,
    get_number,
    lookup,
    portable,
    put_bits,
    put_nibbles,
    some,
    thermometer,
    where,
)

# A set's grade is how many of these the count of unseen sets above it, or below it, exceeds.
GRADE_EDGES = (0, 1, 2, 4, 7, 12, 20)
_GRADE = np.searchsorted(GRADE_EDGES, np.arange(65))

INPUTS, SLOTS = 132, 6
_GROUP_STARTS = np.cumsum((0, 40, 64, 32, 32, 16))  # of the shared outputs: see `write_slots`
_NO_SET = int(_GROUP_STARTS[-1])  # the shared output of a pass or a decree
_SPLITS = np.array([0, 4, 7, 9])  # by a set's size: where its numbers of cards left over start


def outputs(encoding: Encoding) -> int:
    """Count the outputs. Each action has one of its own, and the shared ones follow."""
    return encoding.actions + _NO_SET + 1


class Facts(NamedTuple):
    """What the inputs and slots are made from. Words of sets have the weakest rank first."""

    mirrored: Bools
    held: Ints
    whole: Ints  # the sets that split no rank
    unseen: Ints
    longest: Ints  # the most cards in another hand
    top: Ints
    legal: Ints


@portable
def read_facts(
    at: Starts, suits: bool, players: int, rows: np.ndarray, set_masks: np.ndarray, i: Games
) -> Facts:
    """Read what the inputs and slots are made from, in row `i` of the observations (N, D)."""
    mirrored = get_number(rows, i, at.reversed) == 1
    held = mirror(read_held_sets(at, suits, rows, i), mirrored)
    longest = held * 0
    for seat in range(1, players):
        cards = read_card_count(at, seat, rows, i)
        longest = where(cards > longest, cards, longest)
    return Facts(
        mirrored=mirrored,
        held=held,
        whole=whole_sets(held),
        unseen=mirror(read_sets(at.unseen, suits, rows, i), mirrored),
        longest=longest,
        top=mirror(read_sets(at.to_beat, suits, rows, i), mirrored),
        legal=mirror(get_bits(set_masks, i, 0, 52), mirrored),
    )


@portable
def _grades(facts: Facts, rank: Ints, spare: Ints) -> tuple[Ints, Ints]:
    """Grade a set of `spare + 1` cards, by the ways to lay one above it and below it."""
    ways = (facts.unseen >> spare & (15 >> spare) * SINGLES) * (facts.longest > spare)
    over, under = card_count(ways >> 4 * rank + 4), card_count(ways & (1 << 4 * rank) - 1)
    return lookup(_GRADE, over), lookup(_GRADE, under)


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, out: Rows, first: int
) -> None:
    """Write the ranks held by size and grade, the hand's two ends, and the set to beat."""
    small_over = big_over = small_under = big_under = weakest = strongest = ranks = facts.held * 0
    for rank in range(13):
        size = card_count(facts.held >> 4 * rank & 15)
        has = size > 0
        if some(has):
            spare = size - has
            over, under = _grades(facts, rank, spare)
            big, odd = spare >> 1, 8 * (spare & 1)
            small = has * 1 - big
            small_over = small_over + (small << 4 * (odd + over))
            big_over = big_over + (big << 4 * (odd + over))
            small_under = small_under + (small << 4 * (odd + under))
            big_under = big_under + (big << 4 * (odd + under))
            told = (thermometer(size) | thermometer(at_most(over + 1 >> 1, 3)) << 4) * has
            weakest = weakest | told << 7 * at_most(ranks, 3)
            strongest = where(has, (strongest << 7 | told) & (1 << 21) - 1, strongest)
            ranks = ranks + has
    for nth, word in enumerate((small_over, big_over, small_under, big_under)):
        put_nibbles(out, i, first + 16 * nth, word)
    ends = weakest & (1 << 21) - 1 | strongest << 21
    put_bits(out, i, first + 64, thermometer(at_most(ranks, 10)) >> 1 | ends << 9, 51)

    top = bit_length(facts.top | 1) - 1
    grade, _ = _grades(facts, top >> 2, top & 3)
    word = (1 << (top & 3) | thermometer(grade) << 4) * (facts.top > 0)
    word |= thermometer(at_most(card_count(facts.legal & facts.whole), 4)) << 11
    word |= thermometer(at_most(card_count(facts.legal & ~facts.whole), 2)) << 15
    put_bits(out, i, first + 115, word, 17)


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action, a byte each: its set or else 52, its number, and A."""
    moves = encoding.moves
    sets = [52 if move.set is None else move.set for move in moves]
    return np.array(sets) | np.arange(len(moves)) << 8 | len(moves) << 16


@portable
def write_slots(facts: Facts, code: Ints, slots: Rows, row: Games) -> None:
    """Write the outputs that add up to a move's logit: its own, and five that like moves share."""
    set_, spare = code & 255, code & 3
    rank = at_most(set_ >> 2, 12)
    rank = where(facts.mirrored, 12 - rank, rank)
    left, weaker = card_count(facts.held >> 4 * rank & 15) - spare - 1, (1 << 4 * rank) - 1
    left = left * (left > 0)
    kind, (over, under) = 2 * spare + (left > 0), _grades(facts, rank, spare)
    cheaper = card_count(facts.legal & facts.whole & weaker & SINGLES << spare)
    shared = (
        4 * (lookup(_SPLITS, spare) + left) + at_most(card_count(facts.whole & weaker), 3),
        8 * kind + over,
        8 * spare + under,
        4 * kind + at_most(cheaper, 3),
        4 * spare + at_most(card_count(facts.whole >> 4 * rank + 4), 3),
    )
    slots[row, 0] = code >> 8 & 255
    for nth, value in enumerate(shared):
        slot = where(set_ < 52, lookup(_GROUP_STARTS, nth) + value, _NO_SET)
        slots[row, nth + 1] = (code >> 16) + slot
