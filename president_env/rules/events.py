"""What happens in a game, recorded by the rules as it happens. History and narration read it.

An event is one word. A game's log is a ring that holds the present hand and the end of the last
one, because one step both ends a hand and deals the next. Callers test `t.log_size` themselves, so
that a table without a log does not even work out the arguments.
"""

from president_env.rules.cards import DECK, JOKER
from president_env.rules.ops import Games, Ints, bit_length, first_row, portable
from president_env.rules.state import Setup, State

# The kinds of event. What `player` is, and the `detail`:
PLAYED = 0  # who laid a set; the cards
SOCIAL = 1  # who laid social 4s; the cards
PASSED = 2
SKIPPED = 3
CLEARED = 4  # who leads next
REVOLUTION = 5
WENT_OUT = 6
DECREED = 7  # the President; 0 to decline, or 1 + the setting's number
TRIBUTE = 8  # who paid one card; the card, and its receiver
GAVE = 9  # who gave one card back; the card, and its receiver
JACK_BACK = 10
FOULED = 11  # who went out on a forbidden set, instead of WENT_OUT
# Only for narration. The numbers in between are free for later rules.
DEALT = 28  # the dealer
REFILLED = 29  # who refilled a cup
PLACED = 30  # each player, from first place to last; their points
WON = 31  # each winner of the match
MOVES = (PLAYED, SOCIAL, PASSED, DECREED, GAVE)  # the kinds that are an action
WITH_CARDS = (PLAYED, SOCIAL, TRIBUTE, GAVE)
CARD_BITS = 10  # of a detail; the receiver follows

NEXT_SLOT, HAND_SLOT, HEADER = range(3)  # a log starts with where to write, and its hand's DEALT


def log_size(players: int) -> int:
    """At worst each card is a play, which the others pass on, and the table is cleared."""
    return HEADER + 54 * (players + 1) + 112  # and the exchange, the places and the next deal


@portable
def record(s: State, t: Setup, g: Games, kind: Ints, player: Ints, detail: Ints) -> None:
    log = first_row(g, t.log_size)
    slot = s.log[log + NEXT_SLOT]
    s.log[log + HEADER + slot] = kind | player << 5 | detail << 8
    s.log[log + NEXT_SLOT] = (slot + 1) % (t.log_size - HEADER)


@portable
def record_at(s: State, t: Setup, g: Games, kind: Ints, seat: Ints) -> None:
    """An event with no detail, of whoever has this seat."""
    record(s, t, g, kind, s.seat.player[first_row(g, t.players) + seat], 0)


@portable
def record_deal(s: State, t: Setup, g: Games, dealer: Ints) -> None:
    log = first_row(g, t.log_size)
    s.log[log + HAND_SLOT] = s.log[log + NEXT_SLOT]
    record_at(s, t, g, DEALT, dealer)


@portable
def cards_detail(cards: Ints, receiver: Ints) -> Ints:
    """For cards of one rank, and any jokers."""
    rank = bit_length(cards & DECK | 1) - 1 >> 2
    return cards >> 4 * rank & 15 | rank << 4 | cards >> 4 * JOKER << 8 | receiver << CARD_BITS


def unpack_event(word: Ints) -> tuple[Ints, Ints, Ints]:
    """Its kind, player and detail."""
    return word & 31, word >> 5 & 7, word >> 8


def unpack_cards(detail: int) -> tuple[int, int]:
    """The cards, and their receiver."""
    cards = (detail & 15) << 4 * (detail >> 4 & 15) | (detail >> 8 & 3) << 4 * JOKER
    return cards, detail >> CARD_BITS
