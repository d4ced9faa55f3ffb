"""Going out: which place a player takes, and when the hand is over."""

import numpy as np

from president_env.rules.cards import EIGHT, JOKERS, card_count
from president_env.rules.events import FOULED, WENT_OUT, record_at
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    first_row,
    lookup,
    lowest_bit,
    portable,
    where,
)
from president_env.rules.state import Setup, State

_SEAT_COUNT = card_count(np.arange(256, dtype=np.int64))
_PLACE_BITS = 1 << np.arange(9, dtype=np.int64)  # a shift would overflow a place's one byte


@portable
def forbidden_cards(t: Setup, revolution: Bools) -> Ints:
    """Return the cards that a last set must not hold (H10)."""
    strongest = where(revolution, 15, 15 << 4 * (t.ranks - 1))
    return strongest | JOKERS | t.eights_clear * (15 << 4 * EIGHT)


@portable
def go_out(s: State, t: Setup, g: Games, seat: Ints, foul: Bools) -> None:
    """Give a place to a seat that has laid its last card. It takes no more turns in this hand."""
    s.game.holding[g] &= ~(1 << seat)
    take_place(s, t, g, seat, foul)
    if t.log_size:
        record_at(s, t, g, where(foul, FOULED, WENT_OUT), seat)


@portable
def take_place(s: State, t: Setup, g: Games, seat: Ints, foul: Bools) -> None:
    """Give a seat the best place left (C8) or, after a forbidden finish, the worst (H10)."""
    table = first_row(g, t.players)
    place = t.players - lookup(_SEAT_COUNT, s.game.holding[g] & ~(1 << seat))
    if t.forbidden_finish:  # places are then no longer taken in their order
        left = (2 << t.players) - 2
        for other in range(t.players):
            left = left & ~lookup(_PLACE_BITS, s.seat.place[table + other])
        place = bit_length(where(foul, left, lowest_bit(left))) - 1
    s.seat.place[table + seat] = place


@portable
def hand_is_over(s: State, g: Games) -> Ints:
    """Return whether only one seat has cards (C8)."""
    holding = s.game.holding[g]
    return holding & (holding - 1) == 0
