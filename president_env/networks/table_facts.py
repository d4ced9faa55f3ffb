"""What the featurizers of versions 1 and 2 both read about the table. It is portable code."""

import numpy as np

from president_env.encoding.fields import Starts
from president_env.encoding.reader import read_card_count
from president_env.encoding.v1 import SEATS, describe
from president_env.rules.cards import SINGLES
from president_env.rules.ops import (
    Games,
    Ints,
    at_least,
    at_most,
    get_number,
    portable,
    thermometer,
    where,
)

_SLICES = describe(4, False, False).slices
# The lengths of two runs of flags, which the featurizers copy from the observation.
PHASE_AND_ORDER = _SLICES["jack_back"].stop - _SLICES["phase"].start
SWITCHES = _SLICES["rule_later"].stop - _SLICES["rule_draw"].start
WHOLE_DECK = 54  # cards, and so more than any hand has


@portable
def sizes_others_can_hold(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the word of all sets that are no larger than the longest other hand."""
    longest = read_card_count(at, 1, rows, i)
    for seat in range(2, SEATS):
        longest = at_least(longest, read_card_count(at, seat, rows, i))
    return thermometer(at_most(longest, 4)) * SINGLES


@portable
def shortest_other_hand(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the fewest cards of another seat that still has any."""
    shortest = read_card_count(at, 0, rows, i) * 0 + WHOLE_DECK
    for seat in range(1, SEATS):
        cards = read_card_count(at, seat, rows, i)
        shortest = where((cards > 0) & (cards < shortest), cards, shortest)
    return shortest


@portable
def read_title_flags(at: Starts, seat: int, rows: np.ndarray, i: Games) -> Ints:
    """Return four flags for a seat's place in the last hand: first, second, last but one, last."""
    title = get_number(rows, i, at.title + seat * at.next_seat)
    players = get_number(rows, i, at.rule_players)
    from_the_top = (title == 1) * 1 | (title == 2) * 2
    return from_the_top | (title == players - 1) * 4 | (title == players) * 8
