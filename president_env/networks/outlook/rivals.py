"""What the other seats could play, as far as the observer can tell."""

import math
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Starts
from president_env.encoding.reader import read_cards_in_play, read_play_rules
from president_env.encoding.v1 import SEATS
from president_env.networks.suited import Facts
from president_env.rules.cards import SINGLES, card_count, mirror
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    at_least,
    at_most,
    get_nibbles,
    get_number,
    lookup,
    no,
    portable,
    thermometer,
    where,
)
from president_env.rules.play_rules import PASS_LOCKS

LARGEST = 5  # cards in a play. A longer sequence is so rare that it counts as this long.
CERTAIN = 2048  # the whole number that stands for a probability of 1
_CHANCE_BITS = 12
_BINOMIALS = np.array([math.comb(n, k) for n in range(128) for k in range(LARGEST + 1)], np.int64)


class Rivals(NamedTuple):
    """The other seats that have cards. Those that may still play in this trick are *active*.

    The words of sets have the weakest rank first.
    """

    chances: Ints  # for `chance_of`: that some given unseen cards are all in one hand
    active_chances: Ints  # likewise, in one active hand
    active_sizes: Ints  # a bit for the number of cards in each active hand
    next_size: Ints  # the cards of the next active seat, or 0
    wild_joker: Ints  # 1 if a joker is unseen, and could fill out a play
    spade_three: Ints  # the word of the 3♠, if it beats a joker
    # A seat that has passed on a set probably cannot beat it, or any stronger one of its size.
    passed_up: Ints  # the sets that no rival is likely to beat
    one_threat: Ints  # those that at least one active seat may well beat
    two_threats: Ints
    three_threats: Ints


@portable
def binomial(n: Ints, k: Ints) -> Ints:
    """Return the ways to choose `k` of `n` things, for k up to `LARGEST`."""
    return lookup(_BINOMIALS, (n & 127) * (LARGEST + 1) + k)


@portable
def chance_of(chances: Ints, size: Ints) -> Ints:
    """Return the probability, out of `CERTAIN`, that so many given cards are in one hand."""
    return chances >> _CHANCE_BITS * (at_most(size, LARGEST) - 1) & thermometer(_CHANCE_BITS)


@portable
def is_active(at: Starts, seat: int, rows: np.ndarray, i: Games) -> Bools:
    """Return whether a seat has cards, and has not passed where that keeps it out (H1)."""
    passes_lock = read_play_rules(at, rows, i) & PASS_LOCKS != 0
    locked_out = passes_lock & (get_number(rows, i, at.passed + seat) == 1)
    return (read_cards_in_play(at, seat, rows, i) > 0) & no(locked_out)


@portable
def read_rivals(facts: Facts, at: Starts, rows: np.ndarray, i: Games) -> Rivals:
    """Read row `i` of the observations (N, D)."""
    active_sizes = next_size = any_threat = facts.hand * 0
    one_threat = two_threats = three_threats = facts.hand * 0
    for seat in range(SEATS - 1, 0, -1):
        cards, active = read_cards_in_play(at, seat, rows, i), is_active(at, seat, rows, i)
        active_sizes = active_sizes | active * (1 << at_most(cards, LARGEST + 1))
        next_size = where(active, cards, next_size)

        passed_on = get_nibbles(rows, i, at.passed_on + seat * at.next_seat)
        passed_on = mirror(passed_on, facts.mirrored)
        for ranks in (1, 2, 4, 8):  # spread each size up to all the stronger ranks
            passed_on = passed_on | passed_on << 4 * ranks
        threat = thermometer(at_most(cards, 4)) * SINGLES & ~passed_on
        any_threat = any_threat | threat
        three_threats = three_threats | two_threats & threat * active
        two_threats = two_threats | one_threat & threat * active
        one_threat = one_threat | threat * active

    unseen = card_count(facts.unseen) + facts.unseen_joker
    return Rivals(
        chances=_chances(at, rows, i, unseen, False),
        active_chances=_chances(at, rows, i, unseen, True),
        active_sizes=active_sizes,
        next_size=next_size,
        wild_joker=facts.unseen_joker * get_number(rows, i, at.rule_wild_jokers),
        spade_three=8 * get_number(rows, i, at.rule_spade_three),
        passed_up=~any_threat,
        one_threat=one_threat,
        two_threats=two_threats,
        three_threats=three_threats,
    )


@portable
def _chances(at: Starts, rows: np.ndarray, i: Games, unseen: Ints, only_active: bool) -> Ints:
    """Return the word that `chance_of` reads, as if the unseen cards were dealt at random."""
    chances = unseen * 0
    for size in range(1, LARGEST + 1):
        within_a_hand = unseen * 0
        for seat in range(1, SEATS):
            ways = binomial(read_cards_in_play(at, seat, rows, i), size)
            within_a_hand = within_a_hand + (
                ways * is_active(at, seat, rows, i) if only_active else ways
            )
        all_ways = at_least(binomial(unseen, size), 1)
        # Rounded up, so that only what cannot happen has no chance.
        chance = at_most((CERTAIN * within_a_hand + all_ways - 1) // all_ways, CERTAIN)
        chances = chances | chance << _CHANCE_BITS * (size - 1)
    return chances
