"""What a seat knows, as a vector: the layout, and the code that fills it."""

import functools
from typing import Any, NamedTuple

import numpy as np

from president_env.errors import PresidentError
from president_env.options import Rules, suits_matter
from president_env.rules.cards import sets_from_counts
from president_env.rules.legal import SUBSETS, face_of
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
    where,
)
from president_env.rules.play_rules import DECREES, SETTINGS
from president_env.rules.state import MAX_SHOWN, OVER, PHASES, PUBLIC, Setup, State, field_names

_PHASES, _SETTINGS = len(PHASES), len(SETTINGS)


class Field(NamedTuple):
    name: str
    start: int
    size: int
    high: int
    meaning: str


class Layout:
    """The named slices of an observation, and the sizes of both spaces."""

    def __init__(self, players: int, suits: bool, decrees: bool) -> None:
        self.players, self.suits = players, suits
        self.pass_action = 13 * SUBSETS if suits else 52
        self.actions = self.pass_action + 1 + decrees * DECREES
        self.card_width, most = (52, 1) if suits else (13, 4)
        table = [
            ("hand", 52, 1, "own cards: entry `4 * rank + k - 1` is 1 with at least k of the rank"),
            ("phase", _PHASES, 1, "one of: " + ", ".join(PHASES)),
            ("play_rules", _SETTINGS, 1, "the value of each play rule, in the decrees' order"),
            ("revolution", 1, 1, "the rank order is reversed"),
            ("turn", players, 1, "by seat: is to act"),
            ("owner", players, 1, "by seat: laid the set to beat"),
            ("last", players, 1, "by seat: played last in this trick, social 4s included"),
            ("passed", players, 1, "by seat: has passed in this trick"),
            ("to_beat", self.card_width, most, "by rank: the set to beat"),
            ("unseen", self.card_width, most, "by rank: the cards in all other hands"),
            ("gave", self.card_width, most, "by rank: given away in this hand's exchange"),
            ("got", self.card_width, most, "by rank: received in this hand's exchange"),
            ("run", 1, 4, "cards of one rank in an unbroken run on top"),
            ("hands_left", 1, MAX_SHOWN, "until `max_hands`, this one included; 0 with no limit"),
        ]
        self.fields: list[Field] = []
        at = 0
        for name, size, high, meaning in table:
            self.fields.append(Field(name, at, size, high, meaning))
            at += size
        self.seats_at = at
        by_seat = {
            "played": (4, "by rank: cards played in this hand"),
            "passed_on": (15, "by rank: bit k - 1 is set after a pass on k of it in this hand"),
            "cards": (52, "cards in hand"),
            "owed": (3, "cards still to give back"),
            "place": (players, "place taken in this hand, from 1; 0 while still in"),
            "title": (players, "place in the last hand, from 1; 0 in the first"),
            "score": (MAX_SHOWN, "match score"),
            "sips": (MAX_SHOWN, "sips in this hand"),
        }
        for seat in range(players):
            for name in field_names(PUBLIC):
                self.fields.append(
                    Field(f"{name}_{seat}", at, PUBLIC[name].itemsize, *by_seat[name])
                )
                at += PUBLIC[name].itemsize
        self.size = at
        self.slices = {f.name: slice(f.start, f.start + f.size) for f in self.fields}
        self.high = np.concatenate([np.full(f.size, f.high, np.int8) for f in self.fields])

    def start(self, name: str) -> int:
        return int(self.slices[name].start)

    def seats(self, observations: np.ndarray) -> np.ndarray:
        """The seats' part of some int8 observations, as PUBLIC records shaped (..., players)."""
        return observations[..., self.seats_at :].view(PUBLIC)


_layout = functools.cache(Layout)


def layout_of(rules: Rules) -> Layout:
    return _layout(rules.players, suits_matter(rules), rules.decrees)


def check_rows(name: str, rows: Any, width: int) -> np.ndarray:
    """`rows` as contiguous int8, if they are a batch of this table's observations or masks."""
    rows = np.asarray(rows)
    if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "biuf":
        hint = f" For a single one, pass {name}[None]." if rows.shape == (width,) else ""
        raise PresidentError(
            f"Under these rules {name} are numbers of shape (N, {width}), "
            f"not {rows.dtype} of shape {rows.shape}.{hint}"
        )
    return np.ascontiguousarray(rows, np.int8)


@portable
def put_face(t: Setup, out: Rows, row: Games, at: int, face: Ints) -> None:
    if t.suits:
        put_bits(out, row, at, face, 52)
    else:
        put_nibbles(out, row, at, face)


@portable
def seat_of(s: State, t: Setup, g: Games, player: int) -> Ints:
    """Where `player` sits; for -1, the seat to act."""
    return s.game.turn[g] if player < 0 else s.player.seat[first_row(g, t.players) + player]


@portable
def write_observation(s: State, t: Setup, g: Games, player: int, out: Rows, row: Games) -> None:
    """The fields of `Layout`, in its order. No other seat's hand is read."""
    n, phase, table = t.players, s.game.phase[g], first_row(g, t.players)
    seat = seat_of(s, t, g, player)
    chair = table + seat
    hand = face_of(t, s.seat.hand[chair])
    put_bits(out, row, 0, hand if t.suits else sets_from_counts(hand), 52)

    # Four groups of seats, turned together so that `seat` comes first in each.
    seats = (phase != OVER) * 1 << s.game.turn[g] | s.game.owner[g] << n | s.game.last[g] << 2 * n
    seats |= s.game.passed[g] << 3 * n
    before = ((1 << seat) - 1) * (1 | 1 << n | 1 << 2 * n | 1 << 3 * n)
    seats = (seats & ~before) >> seat | (seats & before) << n - seat
    flags = (seats << 1 | s.game.revolution[g]) << _SETTINGS | s.game.play_rules[g]
    # The width must be constant; the cards below overwrite what these seats do not need.
    put_bits(out, row, 52, flags << _PHASES | 1 << phase, 60)

    at, width = t.cards_at, t.card_width
    put_face(t, out, row, at, s.game.top_face[g])
    put_face(t, out, row, at + width, s.game.unplayed[g] - hand)
    put_face(t, out, row, at + 2 * width, s.seat.gave[chair])
    put_face(t, out, row, at + 3 * width, s.seat.got[chair])
    at += 4 * width
    put_number(out, row, at, s.game.run[g])
    if t.max_hands > 0:
        left = t.max_hands - s.game.hand[g]
        put_number(out, row, at + 1, where(left < MAX_SHOWN, left, MAX_SHOWN))
    else:
        put_number(out, row, at + 1, 0)
    put_seats(out, row, at + 2, s.seat, table, seat, n)
