"""Version 2 of observations and masks: one shape for every table whose suits are visible.

It has the fields of version 1, with an entry for each card, and its own before the seats. It is
frozen, and `describe` is its one description. A later option takes entries of the two spare fields.
"""

import functools

from president_env.encoding import v1
from president_env.encoding.fields import Encoding, Field, Starts
from president_env.encoding.v1 import SEATS, from_seat, kth_seat
from president_env.power_text import POWERS
from president_env.rules.lots import STALEMATE_PASSES
from president_env.rules.moves import LENGTH_OF, LONE_JOKER, RANK_OF, SUITS_OF, move_table
from president_env.rules.ops import (
    Games,
    Ints,
    Rows,
    bit_length,
    first_row,
    lookup,
    portable,
    put_bits,
    put_nibbles,
    put_number,
    where,
)
from president_env.rules.scoring import capped, lead
from president_env.rules.state import DECREE, GIVE, Setup, State

CARDS = 53
BASE = 100  # an exact number is two entries: its hundreds, and the rest
_BY_CARD = {
    "hand": "by card, at `4 * rank + suit` and the joker last: own cards",
    "to_beat": "by card: the real cards of the play to beat",
    "unseen": "by card: in all other hands, or face down",
    "gave": "by card: given away in this hand's exchange",
    "got": "by card: received in this hand's exchange, but for a blind tribute",
}
_OWN = [
    Field("to_beat_ranks", 15, 1, "from below the 3 to above the 2: the ranks that it covers"),
    Field("to_beat_suits", 4, 1, "its suits, that of a declared joker included"),
    Field("locked", 1, 1, "plays must have those suits"),
    Field("opener", SEATS, 1, "by seat: led this hand as the holder of the opening card"),
    Field("passes", 1, STALEMATE_PASSES, "in a row, where a leader may pass"),
    Field("played_cards", SEATS * CARDS, 1, "by seat and card: played in this hand"),
    Field("behind", SEATS, 127, "by seat: the points below the best score"),
    Field("exact_scores", 2 * SEATS, 127, "by seat: the score's hundreds, and the rest"),
    Field("exact_hands_left", 2, BASE, "`hands_left`, likewise"),
    Field("rule_exact_target", 2, BASE, "`target`, likewise"),
    Field("rule_max_hands", 2, BASE, "`max_hands` or 0, likewise"),
    Field("rule_shuffle_seats", 1, 100, "`shuffle_seats`, or 0"),
    Field("rule_first_card", 1, 52, "1 + the card whose holder leads a first hand, or 0"),
    Field("rule_holder_card", 1, 52, "likewise, for the later hands"),
    Field("rule_must_open", 1, 1, "the first play must hold that card"),
    Field("rule_higher_suit", 1, 1, "`equal_rank` is `higher_suit`"),
    Field("rule_sequences", 2, 1, "there are `sequences`, and they are `disjoint`"),
    Field("rule_suit_lock", 1, 1, "`suit_lock`"),
    Field("rule_spade_three", 1, 1, "`spade_three`"),
    Field("rule_jokers_beyond", 1, 1, "`jokers_beyond`"),
    Field("rule_powers", 14, 127, f"by rank, jokers last: 0, or 1 to 5 for {', '.join(POWERS)}"),
    Field("rule_spare", 2, 127, "zeros, kept for later options"),
    Field("spare", 16, 127, "zeros, kept for what those must show of a position"),
]


@functools.cache
def describe(players: int, jokers: bool) -> Encoding:
    """Return version 2's encoding of a table."""
    first = v1.describe(players, True, False)
    shared = [
        Field(field.name, CARDS, 1, _BY_CARD[field.name]) if field.name in _BY_CARD else field
        for field in first.table_fields
    ]
    fields, actions = ([*shared, *_OWN], first.seat_fields), len(move_table(suits=True))
    return Encoding(2, players, True, jokers, *fields, SEATS, actions, first.history_length)


@portable
def write_own_fields(
    s: State, t: Setup, at: Starts, g: Games, seat: Ints, out: Rows, row: Games
) -> None:
    """Write what `seat` sees in the fields that version 1 lacks. No hand is read."""
    n, table, top, phase = t.players, first_row(g, t.players), s.game.to_beat[g], s.game.phase[g]
    ranks = ((1 << lookup(LENGTH_OF, top)) - 1 << lookup(RANK_OF, top) + 1) * (top != LONE_JOKER)
    # Who is to lead shows only once they do: until then it would tell where a card lies.
    opener = (1 << s.game.opener[g] >> 1) * ((phase != GIVE) & (phase != DECREE))
    flags = ranks | lookup(SUITS_OF, top) << 15 | s.game.locked[g] << 19
    put_bits(out, row, at.to_beat_ranks, flags | from_seat(opener, seat, n) << 20, 28)
    put_number(out, row, at.passes, s.game.passes[g])
    zeros, best = phase * 0, lead(s, t, table)[0]
    put_bits(out, row, at.behind, zeros, 24)  # with `exact_scores`, for absent seats
    for k in range(n):
        chair = table + kth_seat(seat, k, n)
        put_bits(out, row, at.played_cards + CARDS * k, s.player.laid[chair], CARDS)
        score = s.player.score[table + s.seat.player[chair]]
        put_number(out, row, at.behind + k, capped(best - score))
        _put_exact(out, row, at.exact_scores + 2 * k, score)
    for k in range(n, SEATS):
        put_bits(out, row, at.played_cards + CARDS * k, zeros, CARDS)
    _put_exact(
        out, row, at.exact_hands_left, where(t.max_hands > 0, t.max_hands - s.game.hand[g], 0)
    )
    _put_exact(out, row, at.rule_exact_target, t.target)
    _put_exact(out, row, at.rule_max_hands, t.max_hands)
    put_number(out, row, at.rule_shuffle_seats, t.shuffle_seats)
    put_number(out, row, at.rule_first_card, bit_length(t.first_card))
    put_number(out, row, at.rule_holder_card, bit_length(t.holder_card))
    switches = t.must_open * 1 | t.higher_suit << 1 | t.sequences << 2 | t.disjoint << 3
    switches |= t.suit_lock << 4 | t.spade_three << 5 | t.jokers_beyond << 6
    put_bits(out, row, at.rule_must_open, zeros + switches, 39)  # and zeros in all that follows
    if t.power_numbers:
        put_nibbles(out, row, at.rule_powers, zeros + t.power_numbers)


@portable
def _put_exact(out: Rows, row: Games, at: int, number: Ints) -> None:
    number = number & 2**31 - 1  # known to be from 0 up, it divides in half the time
    hundreds = number // BASE
    put_number(out, row, at, capped(hundreds))
    put_number(out, row, at + 1, number - BASE * hundreds)
