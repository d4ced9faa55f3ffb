"""Cards as bits of one word.

Card `4 * rank + suit` is that bit of a word, so each rank has four bits of its own. The same
numbering serves for sets: bit `4 * rank + size - 1` stands for `size` cards of that rank.
The jokers are the two cards of a fourteenth rank.
"""

import numpy as np

from president_env.card_text import JOKER as JOKER
from president_env.card_text import RANKS, SUITS
from president_env.options import Rules
from president_env.rules.ops import Bools, Ints, portable, some, where

FOUR, EIGHT, JACK, TWO = map(RANKS.index, "48J2")
CLUBS = SUITS.index("C")
DECK = (1 << 52) - 1
JOKERS = 3 << 4 * JOKER
SINGLES = DECK // 15  # the lowest bit of every rank
_ONES = SINGLES | 1 << 4 * JOKER
# By suit: its turn where the engine picks the suits. Clubs go first, so an opening set has the 3♣.
PICKING_TURNS = np.argsort(np.argsort(np.arange(4) != CLUBS, kind="stable"))


@portable
def rank_counts(cards: Ints) -> Ints:
    """Count the cards of each rank, as a number in that rank's four bits."""
    pairs = cards - (cards >> 1 & 5 * _ONES)
    return (pairs & 3 * _ONES) + (pairs >> 2 & 3 * _ONES)


@portable
def sets_from_counts(counts: Ints) -> Ints:
    """Return every set that can be made from so many cards of each rank."""
    two_or_three, four = counts >> 1 & _ONES, counts >> 2 & SINGLES
    return counts + two_or_three + 3 * (counts & two_or_three) + 11 * four  # 0, 1, 3, 7, 15


@portable
def sets_in(cards: Ints) -> Ints:
    """Return every set that the cards can make, by moving each rank's cards to its lowest bits."""
    cards = cards - (cards >> 1 & ~cards & 5 * _ONES)
    cards = cards - 3 * (cards >> 2 & ~cards & 3 * _ONES)
    return cards - (cards >> 1 & ~cards & 2 * _ONES)


@portable
def whole_sets(sets: Ints) -> Ints:
    """Return the largest set of each rank in a word of `sets_in`: the one that splits no rank."""
    return sets & ~(sets >> 1 & 7 * SINGLES)


def card_count(cards: Ints) -> Ints:
    """Count the low 56 bits that are set. Portable code may call it, as numba has its own."""
    counts = rank_counts(cards)
    return (counts + (counts >> 4) & 0x0F0F0F0F0F0F0F) % 255


@portable
def whole_ranks(sets: Ints) -> Ints:
    """Return all four bits of each rank that has any."""
    return ((sets | sets >> 1 | sets >> 2 | sets >> 3) & SINGLES) * 15


@portable
def mirror(sets: Ints, mirrored: Bools) -> Ints:
    """Put the sets' thirteen ranks in the opposite order, in the games that are `mirrored`."""
    if not some(mirrored):
        return sets
    reflection = sets * 0
    for rank in range(13):
        reflection |= (sets >> 4 * rank & 15) << 4 * (12 - rank)
    return where(mirrored, reflection, sets)


@portable
def lone_runs(cards: Ints) -> Ints:
    """Return each run of three ranks in one suit, of which two cards are alone in their rank.

    Laid as sequences, these save plays. Other sequences would break up as many sets as they save.
    """
    counts = rank_counts(cards)
    lone = cards & (counts & ~(counts >> 1) & SINGLES) * 15
    two_lone = lone & lone >> 4 | lone & lone >> 8 | lone >> 4 & lone >> 8
    lowest = cards & cards >> 4 & (cards & DECK) >> 8 & two_lone
    return lowest | lowest << 4 | lowest << 8


@portable
def in_rising_order(cards: Ints, clubs_lowest: bool) -> Ints:
    """Renumber the cards so that a higher bit is a higher card. Doing it twice undoes it.

    U1: where suits are visible but none beats another, they rise ♣ ♦ ♥ ♠.
    """
    if not clubs_lowest:
        return cards
    return cards & ~(3 * SINGLES) | (cards & SINGLES) << 1 | cards >> 1 & SINGLES


def deck_of(rules: Rules) -> int:
    """Return the table's deck as a word (C1, H6, H11)."""
    return (1 << 4 * rules.ranks) - 1 | (1 << rules.jokers) - 1 << 4 * JOKER


def single_cards(cards: int) -> list[int]:
    """Return each card of a word as a word of its own, lowest first."""
    return [1 << card for card in range(cards.bit_length()) if cards >> card & 1]


def card_flags(words: np.ndarray, count: int = 52) -> np.ndarray:
    """Return the low bits of each word, as booleans along a new last axis."""
    octets = words.astype("<i8", order="C")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)


def flags_by_rank(flags: np.ndarray) -> np.ndarray:
    """Count int8 flags (..., 52 or 54) by rank, shape (..., 13). The jokers are left out."""
    # One product adds up a rank's four bytes, many times faster than numpy sums so short an axis.
    return flags[..., :52].view(np.uint32) * np.uint32(0x01010101) >> 24
