"""Going out: which place a player takes, and when the hand is over."""

import numpy as np

from president_env.rules.cards import FOUR, JOKERS, card_count
from president_env.rules.events import FELL, FOULED, WENT_OUT, record_at
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    first_row,
    lookup,
    lowest_bit,
    no,
    portable,
    some,
    those,
    where,
)
from president_env.rules.state import Setup, State

_SEAT_COUNT = card_count(np.arange(256, dtype=np.int64))
_PLACE_BITS = 1 << np.arange(9, dtype=np.int64)  # a shift would overflow a place's one byte


@portable
def titled_seat(s: State, table: Ints, place: Ints) -> Ints:
    """Return the seat of the player who took `place`, from 0, in the last hand."""
    return s.player.seat[table + s.player.order[table + place]]


@portable
def forbidden_cards(t: Setup, revolution: Bools, social_fours: Bools) -> Ints:
    """Return the cards that a last play must not hold (H10, P3). Social 4s have no power (P1)."""
    strongest = where(revolution, 15, 15 << 4 * (t.ranks - 1))
    return strongest | JOKERS | where(social_fours, t.clearing & ~(15 << 4 * FOUR), t.clearing)


@portable
def go_out(s: State, t: Setup, g: Games, seat: Ints, foul: Bools) -> None:
    """Give a place to a seat that has laid its last card. It takes no more turns in this hand."""
    s.game.holding[g] &= ~(1 << seat)
    take_place(s, t, g, seat, foul)
    if t.log_size:
        record_at(s, t, g, where(foul, FOULED, WENT_OUT), seat)


@portable
def topple(s: State, t: Setup, g: Games, seat: Ints) -> None:
    """P7: if this seat has just taken first place, a President who is still in is out at once.

    They keep their cards, which stay unseen. As the last one in, they need no toppling.
    """
    table = first_row(g, t.players)
    president = titled_seat(s, table, 0)
    still_in = (s.game.titled[g] == 1) & (s.game.holding[g] >> president & 1 == 1)
    falls = still_in & (s.seat.place[table + seat] == 1) & no(hand_is_over(s, g))
    if some(falls):
        g, president = those(g, falls), those(president, falls)
        s.game.holding[g] &= ~(1 << president)
        take_place(s, t, g, president, True)
        if t.log_size:
            record_at(s, t, g, FELL, president)


@portable
def take_place(s: State, t: Setup, g: Games, seat: Ints, worst: Bools) -> None:
    """Give a seat the best place left (C8), or else the `worst` (H10, P7)."""
    table = first_row(g, t.players)
    place = t.players - lookup(_SEAT_COUNT, s.game.holding[g] & ~(1 << seat))
    if t.forbidden_finish or t.presidents_fall:  # places are then no longer taken in their order
        left = (2 << t.players) - 2
        for other in range(t.players):
            left = left & ~lookup(_PLACE_BITS, s.seat.place[table + other])
        place = bit_length(where(worst, left, lowest_bit(left))) - 1
    s.seat.place[table + seat] = place


@portable
def hand_is_over(s: State, g: Games) -> Ints:
    """Return whether only one seat is still in (C8)."""
    holding = s.game.holding[g]
    return holding & (holding - 1) == 0
