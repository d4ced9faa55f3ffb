"""What the featurizers of versions 1 and 2 both read about the table. It is portable code."""

import numpy as np

from president_env.encoding.fields import Starts
from president_env.encoding.reader import read_cards_in_play, read_play_rules
from president_env.encoding.v1 import SEATS, describe
from president_env.rules.cards import EIGHT, JACK, SINGLES, TWO
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    at_least,
    at_most,
    get_number,
    portable,
    thermometer,
    where,
)
from president_env.rules.play_rules import TWOS_CLEAR
from president_env.rules.powers import PowerRanks

_SLICES = describe(4, False, False).slices
# The lengths of two runs of flags, which the featurizers copy from the observation.
PHASE_AND_ORDER = _SLICES["jack_back"].stop - _SLICES["phase"].start
SWITCHES = _SLICES["rule_later"].stop - _SLICES["rule_draw"].start
WHOLE_DECK = 54  # cards, and so more than any hand has


@portable
def read_mirrored(at: Starts, rows: np.ndarray, i: Games) -> Bools:
    """Return whether the order is reversed for the trick. A power `lower` does not count."""
    return get_number(rows, i, at.revolution) != get_number(rows, i, at.jack_back)


@portable
def read_clearing(at: Starts, powers: PowerRanks, rows: np.ndarray, i: Games) -> Ints:
    """Return the ranks that have the power to clear the table.

    `powers` are the table's own, without the two that each row shows for itself.
    """
    return get_number(rows, i, at.rule_eights_clear) * (15 << 4 * EIGHT) | powers.clearing


@portable
def read_clearing_twos(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the word of the 2s if they clear the table, and otherwise 0."""
    return (read_play_rules(at, rows, i) & TWOS_CLEAR != 0) * (15 << 4 * TWO)


@portable
def read_turning(at: Starts, powers: PowerRanks, rows: np.ndarray, i: Games) -> Ints:
    """Return the ranks whose play would turn the order round for whoever answers it."""
    back = get_number(rows, i, at.rule_jack_back) * (15 << 4 * JACK) | powers.turning
    return back * (1 - get_number(rows, i, at.jack_back)) | powers.lowering


@portable
def sizes_others_can_hold(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the word of all sets that are no larger than the longest other hand."""
    longest = read_cards_in_play(at, 1, rows, i)
    for seat in range(2, SEATS):
        longest = at_least(longest, read_cards_in_play(at, seat, rows, i))
    return thermometer(at_most(longest, 4)) * SINGLES


@portable
def shortest_other_hand(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the fewest cards of another seat that still has any."""
    shortest = read_cards_in_play(at, 0, rows, i) * 0 + WHOLE_DECK
    for seat in range(1, SEATS):
        cards = read_cards_in_play(at, seat, rows, i)
        shortest = where((cards > 0) & (cards < shortest), cards, shortest)
    return shortest


@portable
def read_title_flags(at: Starts, seat: int, rows: np.ndarray, i: Games) -> Ints:
    """Return four flags for a seat's place in the last hand: first, second, last but one, last."""
    title = get_number(rows, i, at.title + seat * at.next_seat)
    players = get_number(rows, i, at.rule_players)
    from_the_top = (title == 1) * 1 | (title == 2) * 2
    return from_the_top | (title == players - 1) * 4 | (title == players) * 8
