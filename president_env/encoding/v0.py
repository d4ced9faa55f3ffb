"""Version 0 of observations and masks. It is frozen: released agents depend on every entry.

`describe` is its one description. It follows from nothing else, so no new option can move it.
"""

import functools

from president_env.encoding.fields import Encoding, Field, Starts
from president_env.options import MAX_PLAYERS
from president_env.rules.cards import sets_from_counts
from president_env.rules.exchange import known_gifts
from president_env.rules.legal import face_of, face_to_beat, legal_decrees, order_reversed
from president_env.rules.ops import (
    Games,
    Ints,
    Rows,
    first_row,
    portable,
    put_bits,
    put_nibbles,
    put_number,
    put_seats,
)
from president_env.rules.scoring import capped
from president_env.rules.state import OVER, Setup, State

DECREE_ACTIONS = 15


@functools.cache
def describe(players: int, suits: bool, decrees: bool) -> Encoding:
    """Return version 0's encoding of a table."""
    cards = (52, 1) if suits else (13, 4)
    table_fields = [
        Field(
            "hand", 52, 1, "own cards: entry `4 * rank + k - 1` is 1 with at least k of the rank"
        ),
        Field("phase", 5, 1, "one of: play, open, give, decree, over"),
        Field("play_rules", 14, 1, "the value of each play rule, in the decrees' order"),
        Field("revolution", 1, 1, "the rank order is reversed"),
        Field("turn", players, 1, "by seat: is to act"),
        Field("owner", players, 1, "by seat: laid the set to beat"),
        Field("last", players, 1, "by seat: played last in this trick, social 4s included"),
        Field("passed", players, 1, "by seat: has passed in this trick"),
        Field("to_beat", *cards, "by rank: the set to beat"),
        Field("unseen", *cards, "by rank: the cards in all other hands"),
        Field("gave", *cards, "by rank: given away in this hand's exchange"),
        Field("got", *cards, "by rank: received in this hand's exchange"),
        Field("run", 1, 4, "cards of one rank in an unbroken run on top"),
        Field("hands_left", 1, 127, "until `max_hands`, this one included; 0 with no limit"),
    ]
    actions, events = (196 if suits else 53) + decrees * DECREE_ACTIONS, 53 * players + 65
    fields = table_fields, seat_fields(players)
    return Encoding(0, players, suits, False, *fields, players, actions, events)


def seat_fields(players: int) -> list[Field]:
    """Return a seat's fields. The state keeps these bytes just so, and they are copied whole."""
    return [
        Field("played", 13, 4, "by rank: cards played in this hand"),
        Field(
            "passed_on", 13, 15, "by rank: bit k - 1 is set after a pass on k of it in this hand"
        ),
        Field("cards", 1, 52, "cards in hand"),
        Field("owed", 1, 3, "cards still to give back"),
        Field("place", 1, players, "place taken in this hand, from 1; 0 while still in"),
        Field("title", 1, players, "place in the last hand, from 1; 0 in the first"),
        Field("score", 1, 127, "match score"),
        Field("sips", 1, 127, "sips in this hand"),
    ]


# `put_bits` needs a constant width. At a smaller table, later fields overwrite what is too much.
_WIDEST = describe(MAX_PLAYERS, False, False).slices
_FLAGS = _WIDEST["passed"].stop - _WIDEST["phase"].start


def put_sets(out: Rows, row: Games, at: int, counts: Ints, width: int) -> None:
    """Write the sets that these counts by rank make. numba and JAX have their own versions."""
    put_bits(out, row, at, sets_from_counts(counts), width)


@portable
def put_face(t: Setup, out: Rows, row: Games, at: int, face: Ints) -> None:
    """Write a face of cards: a bit a card where suits are visible, and otherwise a count a rank."""
    if t.suits:
        put_bits(out, row, at, face, 53)
    else:
        put_nibbles(out, row, at, face)


@portable
def hands_left(s: State, t: Setup, g: Games) -> Ints:
    """Return the hands left as an observation shows them, which is 0 where there is no limit."""
    return capped(t.max_hands - s.game.hand[g]) if t.max_hands > 0 else 0


@portable
def write_observation_0(
    s: State, t: Setup, at: Starts, g: Games, seat: Ints, out: Rows, row: Games
) -> None:
    """Write what `seat` sees, field by field from left to right. No other hand is read."""
    n, phase, table = t.players, s.game.phase[g], first_row(g, t.players)
    chair = table + seat
    hand = face_of(t, s.seat.hand[chair])
    if t.suits:
        put_bits(out, row, at.hand, hand, 52)
    else:
        put_sets(out, row, at.hand, hand, 52)

    # Four groups of seats, turned together so that `seat` comes first in each.
    owner, last, passed = at.owner - at.turn, at.last - at.turn, at.passed - at.turn
    seats = (phase != OVER) * 1 << s.game.turn[g] | s.game.owner[g] << owner
    seats |= s.game.last[g] << last | s.game.passed[g] << passed
    before = ((1 << seat) - 1) * (1 | 1 << owner | 1 << last | 1 << passed)
    seats = (seats & ~before) >> seat | (seats & before) << n - seat
    flags = 1 << phase | s.game.play_rules[g] << at.play_rules - at.phase
    flags |= order_reversed(s, t, g) << at.revolution - at.phase | seats << at.turn - at.phase
    put_bits(out, row, at.phase, flags, _FLAGS)

    put_face(t, out, row, at.to_beat, face_to_beat(s, t, g))
    put_face(t, out, row, at.unseen, s.game.unplayed[g] - hand)
    put_face(t, out, row, at.gave, s.seat.gave[chair])
    put_face(t, out, row, at.got, known_gifts(s, t, chair))
    put_number(out, row, at.run, s.game.run[g])
    put_number(out, row, at.hands_left, hands_left(s, t, g))
    put_seats(out, row, at.seats, s.seat, table, seat, n)


@portable
def write_mask_0(s: State, t: Setup, g: Games, out: Rows, row: Games) -> None:
    """Write the mask of a table without suits."""
    put_bits(out, row, 0, s.game.legal[g], 53)
    if t.decrees:
        put_bits(out, row, t.pass_action + 1, legal_decrees(s, g), DECREE_ACTIONS)
