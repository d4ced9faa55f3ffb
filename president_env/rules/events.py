"""What happens in a game, recorded by the rules as it happens. History and narration read it.

An event is one word. A game's log is a ring that holds the present hand and the end of the last
one, because one step both ends a hand and deals the next. Callers test `t.log_size` themselves, so
that a table without a log does not even work out the arguments.
"""

from president_env.options import Rules
from president_env.rules.cards import DECK, JOKER
from president_env.rules.moves import Move
from president_env.rules.ops import Games, Ints, bit_length, first_row, portable
from president_env.rules.state import Setup, State

# The kinds of event, and who their `player` is. The `detail` of a move is its action.
PLAYED = 0  # who laid a set or a sequence
SOCIAL = 1  # who laid social 4s
PASSED = 2
SKIPPED = 3
CLEARED = 4  # who leads next
REVOLUTION = 5
WENT_OUT = 6
DECREED = 7  # the President
TRIBUTE = 8  # who paid one card. It has the action that would give that card.
GAVE = 9  # who gave one card back
JACK_BACK = 10  # who laid a play with the power `back`
FOULED = 11  # who went out on a forbidden set, instead of WENT_OUT
FELL = 12  # the President
# Only for narration. The numbers in between are free for later rules.
LOCKED = 26  # who bound the trick to its suits
STALEMATE = 27  # who made the last pass
DEALT = 28  # the dealer
REFILLED = 29  # who refilled a cup
PLACED = 30  # each player, from first place to last. The detail has their points and seat.
WON = 31  # each winner of the match

MOVES = (PLAYED, SOCIAL, PASSED, DECREED, GAVE)  # the kinds that a player chooses
WITH_ACTION = (*MOVES, TRIBUTE)
ACTION_BITS = 12  # of a detail. A receiver and the suits that the engine picked follow.
NEXT_SLOT, HAND_SLOT, HEADER = range(3)  # a log starts with where to write, and its hand's DEALT


def log_size(rules: Rules) -> int:
    """Return a log's size in words. At worst all pass on each card, and the table is cleared."""
    # Before a stalemate there is room for 19 passes, with a clearing or a refill after each.
    each_card = 42 if rules.lead_pass else rules.players + 1 + rules.own_play + rules.suit_lock
    each_card += bool(rules.powers)  # any play may turn the order back
    return HEADER + 54 * each_card + 112  # and the exchange, the places and the next deal


@portable
def record(s: State, t: Setup, g: Games, kind: Ints, player: Ints, detail: Ints) -> None:
    """Add an event to the game's log, which is a ring of words."""
    log = first_row(g, t.log_size)
    slot = s.log[log + NEXT_SLOT]
    s.log[log + HEADER + slot] = pack_event(kind, player, detail)
    s.log[log + NEXT_SLOT] = (slot + 1) % (t.log_size - HEADER)


@portable
def record_at(s: State, t: Setup, g: Games, kind: Ints, seat: Ints) -> None:
    """Record an event with no detail, of whoever has this seat."""
    record(s, t, g, kind, s.seat.player[first_row(g, t.players) + seat], 0)


@portable
def record_deal(s: State, t: Setup, g: Games, dealer: Ints) -> None:
    """Record the deal, and note that the present hand's events start there."""
    log = first_row(g, t.log_size)
    s.log[log + HAND_SLOT] = s.log[log + NEXT_SLOT]
    record_at(s, t, g, DEALT, dealer)


@portable
def move_detail(action: Ints, cards: Ints, receiver: Ints) -> Ints:
    """Return the detail of a move with cards. An action may name no suits, so those are kept."""
    rank = bit_length(cards & DECK | 1) - 1 >> 2
    suits = cards >> 4 * rank & 15 | cards >> 4 * JOKER << 4
    return action | (receiver | suits << 3) << ACTION_BITS


@portable
def pack_event(kind: Ints, player: Ints, detail: Ints) -> Ints:
    """Return an event as one word."""
    return kind | player << 5 | detail << 8


def unpack_event(word: Ints) -> tuple[Ints, Ints, Ints]:
    """Return an event's kind, player and detail."""
    return word & 31, word >> 5 & 7, word >> 8


def unpack_move(detail: Ints) -> tuple[Ints, Ints]:
    """Return a move's action, and the player who received its card."""
    return detail & (1 << ACTION_BITS) - 1, detail >> ACTION_BITS & 7


@portable
def placing_detail(points: Ints, seat: Ints) -> Ints:
    """Return the detail of a PLACED event."""
    return points | seat << 8


def unpack_placing(detail: Ints) -> tuple[Ints, Ints]:
    """Return the points of a place, and the seat that took it."""
    return detail & 255, detail >> 8


def cards_moved(moves: tuple[Move, ...], detail: int) -> int:
    """Return the very cards of a move, as a word."""
    move, suits = moves[unpack_move(detail)[0]], detail >> ACTION_BITS + 3
    return move.cards if move.suits else (suits & 15) << 4 * move.rank | suits >> 4 << 4 * JOKER
