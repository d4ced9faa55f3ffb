"""Reading observations by the names of their fields. Nothing else parses one.

`Seen` reads a batch with numpy, and the portable functions read rows for the scripted agents.
"""

import numpy as np
from numpy.typing import ArrayLike

from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.v1 import SEATS
from president_env.encoding.v2 import BASE, CARDS
from president_env.errors import PresidentError
from president_env.rules.cards import (
    JOKER,
    rank_counts,
    sets_from_counts,
    sets_in,
)
from president_env.rules.moves import FIRST_WILD, actions_showing
from president_env.rules.ops import (
    Games,
    Ints,
    get_bits,
    get_nibbles,
    get_number,
    lookup,
    portable,
    where,
)
from president_env.rules.play_rules import REVOLUTIONS, SETTINGS
from president_env.rules.state import OVER, Setup

_BITS = 1 << np.arange(54, dtype=np.int64)
_SPREAD = np.array([int(f"{bits:b}", 16) for bits in range(128)], np.int64)  # a bit to each rank
_SETTINGS = len(SETTINGS)
_INT8 = np.dtype(np.int8)


class Seen:
    """A batch of contiguous int8 observations, shape (N, D). Each method gives a row for each."""

    def __init__(self, encoding: Encoding, observations: np.ndarray) -> None:
        self.encoding, self.observations = encoding, observations

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, name: str) -> np.ndarray:
        """Return a field's entries (N, k), as a view."""
        return self.observations[:, self.encoding.slices[name]]

    @property
    def seats(self) -> np.ndarray:
        """The seats' fields, as a view of records shaped (N, players)."""
        seats = self.observations[:, self.encoding.seats_at :].view(self.encoding.seat)
        return seats[:, : self.encoding.players]

    @property
    def reversed(self) -> np.ndarray:
        """Whether low ranks beat high ones now, shape (N,)."""
        return self.observations[:, self.encoding.starts["reversed"]] == 1

    @property
    def reversed_for_the_trick(self) -> np.ndarray:
        """As `reversed`, but without a power `lower`, where the version tells that apart."""
        if self.encoding.version == 0:
            return self.reversed
        return self["revolution"][:, 0] != self["jack_back"][:, 0]

    def cards_in_play(self) -> np.ndarray:
        """Return each seat's cards (N, players), with none for a President who has fallen (P7)."""
        return self.seats["cards"] * ((self.seats["place"] == 0) | (self["phase"][:, [OVER]] == 1))

    def played(self) -> np.ndarray:
        """Return the cards (N, players, ranks) that each seat has played, as `counts` does."""
        if not self.encoding.jokers:
            return self.seats["played"]
        return np.dstack([self.seats["played"], self["jokers_played"][:, : self.encoding.players]])

    def played_faces(self) -> np.ndarray:
        """Return `played` as faces (N, players). Suits that are not shown count as the highest."""
        if self.encoding.version == 2:
            by_seat = self["played_cards"].reshape(len(self), SEATS, CARDS)
            return as_word(by_seat[:, : self.encoding.players])
        counts = self.played().astype(np.int64)
        ranks = 4 * np.arange(counts.shape[2])
        return ((15 << 4 - counts & 15 if self.encoding.suits else counts) << ranks).sum(axis=2)

    def number(self, name: str) -> np.ndarray:
        """Return the value (N,) of a field that has one entry."""
        return self[name][:, 0].astype(np.int64)

    def which(self, name: str) -> np.ndarray:
        """Return the one entry (N,) of a field that is set, such as the phase."""
        return self[name].argmax(axis=1)

    def bits(self, name: str) -> np.ndarray:
        """Return a field of flags as the bits of a word, shape (N,)."""
        return as_word(self[name])

    def counts(self, name: str) -> np.ndarray:
        """Return a field's cards by rank, shape (N, 13). At a table with jokers, those are a 14th.

        In memory the batch is the last axis, where numpy is fastest.
        """
        entries = self[name].T.copy()
        each = len(entries) // 13
        counts = entries[: 13 * each].reshape(13, each, len(self)).sum(1, np.int8)
        if self.encoding.jokers:
            counts = np.vstack([counts, entries[13 * each :].sum(0, np.int8)])
        return counts.T

    def face(self, name: str) -> np.ndarray:
        """Return a field's cards as faces (N,), which is how the state keeps them."""
        if self.encoding.suits:
            return self.bits(name)
        counts = self.counts(name)
        return counts @ _BITS[::4][: counts.shape[1]]

    def action_to_beat(self) -> np.ndarray:
        """Return the actions (N,) that lie on top, with the pass for an empty table."""
        if self.encoding.version < 2:
            return actions_showing(self.face("to_beat"), self.encoding.suits)
        shapes = 16 * self.which("to_beat_ranks") + self.bits("to_beat_suits")
        return actions_showing(self.face("to_beat"), True, shapes)

    def exact(self, name: str) -> np.ndarray:
        """Return the numbers (N, k) of a field of version 2 that has two entries for each."""
        return BASE * self[name][:, ::2].astype(np.int64) + self[name][:, 1::2]


def as_word(flags: np.ndarray) -> np.ndarray:
    """Return the last axis as the bits of a word."""
    return flags @ _BITS[: flags.shape[-1]]


@portable
def read_held_sets(at: Starts, suits: bool, rows: np.ndarray, i: Games) -> Ints:
    """Return every set that the observer's hand can make without jokers."""
    hand = get_bits(rows, i, at.hand, 52)
    return sets_in(hand) if suits else hand


@portable
def read_sets(start: int, suits: bool, rows: np.ndarray, i: Games) -> Ints:
    """Return every set that the cards of another field can make."""
    if suits:
        return sets_from_counts(rank_counts(get_bits(rows, i, start, 52)))
    return sets_from_counts(get_nibbles(rows, i, start))


@portable
def read_jokers(at: Starts, start: int, suits: bool, rows: np.ndarray, i: Games) -> Ints:
    """Return how many jokers are among the cards of a field, or of the hand."""
    if at.version == 2:
        return get_number(rows, i, start + 4 * JOKER)
    if at.version == 0 or suits:
        return get_number(rows, i, start) * 0
    if start == at.hand:
        return get_number(rows, i, start + 4 * JOKER) + get_number(rows, i, start + 4 * JOKER + 1)
    return get_number(rows, i, start + JOKER)


@portable
def read_trick_reversed(at: Starts, t: Setup, rows: np.ndarray, i: Games) -> Ints:
    """Return 1 if the order is reversed for the trick. A power `lower` lasts for only one play."""
    turned = get_number(rows, i, at.reversed)
    if not t.lowering:
        return turned
    if at.version > 0:
        return get_number(rows, i, at.revolution) ^ get_number(rows, i, at.jack_back)
    return turned ^ (read_sets(at.to_beat, t.suits, rows, i) & t.lowering != 0)


@portable
def read_jack_back(at: Starts, t: Setup, rows: np.ndarray, i: Games) -> Ints:
    """Return 1 if a power `back` has acted. Version 0 shows only the order, so it may guess."""
    if at.version > 0:
        return get_number(rows, i, at.jack_back)
    turned = read_trick_reversed(at, t, rows, i)
    if not t.turning:
        return turned * 0
    top = read_sets(at.to_beat, t.suits, rows, i)
    no_revolutions = read_play_rules(at, rows, i) & REVOLUTIONS == 0
    return where(top & t.turning != 0, 1, turned * ((top != 0) & no_revolutions))


@portable
def read_filled_sets(masks: np.ndarray, i: Games, jokers: int) -> Ints:
    """Return the sets that are legal once so many jokers, 1 or 2, are added to them."""
    first, sets = FIRST_WILD + 39 * (jokers - 1), get_number(masks, i, 0) * 0
    for spare in range(4 - jokers):
        bits = get_bits(masks, i, first + 13 * spare, 13)
        sets |= (lookup(_SPREAD, bits & 127) | lookup(_SPREAD, bits >> 7) << 28) << spare
    return sets


@portable
def read_play_rules(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    """Return the word of the play rules that are in force."""
    return get_bits(rows, i, at.play_rules, _SETTINGS)


@portable
def read_card_count(at: Starts, seat: int, rows: np.ndarray, i: Games) -> Ints:
    """Return how many cards a seat holds. Seats count from the observer."""
    return get_number(rows, i, at.cards + seat * at.next_seat)


@portable
def read_cards_in_play(at: Starts, seat: int, rows: np.ndarray, i: Games) -> Ints:
    """Return `read_card_count`, but 0 for a President who has fallen and kept their cards (P7)."""
    unplaced = get_number(rows, i, at.place + seat * at.next_seat) == 0
    over = get_number(rows, i, at.phase + OVER) == 1  # then the last one has a place too
    return read_card_count(at, seat, rows, i) * (unplaced | over)


def check_observations(encoding: Encoding, given: ArrayLike) -> np.ndarray:
    """Check the observations (N, D), and return them as contiguous int8."""
    rows, sample = _checked_rows("observations", given, encoding.size, encoding.version)
    if sample.dtype is _INT8:  # in a few operations, since our own loops come this way
        row, hand = sample.tobytes(), encoding.slices["hand"]
        exact = not row or (
            row.count(1, hand.start, hand.stop) == row[encoding.slices["cards_0"].start]
            and sum(row[encoding.slices["phase"]]) == 1
        )
    else:
        seen = Seen(encoding, rows)
        exact = bool(
            ((rows == sample) & (rows.view(np.uint8) <= encoding.high)).all()
            and (seen["hand"].sum(axis=1) == seen.number("cards_0")).all()
            and (seen["phase"].sum(axis=1) == 1).all()
        )
    if not exact:
        raise PresidentError(
            "These are not observations as the game gives them: whole numbers within the "
            "observation space. Were they scaled, normalised or clipped, or do they hold NaN?"
        )
    return rows


def check_masks(encoding: Encoding, given: ArrayLike) -> np.ndarray:
    """Check the masks (N, A), and return them as contiguous int8."""
    rows, sample = _checked_rows("masks", given, encoding.actions, encoding.version)
    if sample.dtype is _INT8:
        exact = not sample.tobytes().strip(b"\0\1")
    else:
        exact = bool(((sample == 0) | (sample == 1)).all())
    if not exact:
        raise PresidentError(
            "A mask has 1 or True for a legal action, and 0 or False for the others. "
            "One that is added to logits, with 0 and -inf, must be turned back: mask == 0."
        )
    return rows


def check_batch(
    encoding: Encoding, observations: ArrayLike, masks: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Check the observations (N, D) and masks (N, A), and return them as contiguous int8."""
    seen, legal = check_observations(encoding, observations), check_masks(encoding, masks)
    if len(seen) != len(legal):
        raise PresidentError(f"Got {len(seen)} observations but {len(legal)} masks.")
    return seen, legal


def _checked_rows(
    name: str, given: ArrayLike, width: int, version: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows (N, width) as int8, and those to judge as they were given.

    Whatever spoils a batch also changes its type or spoils every row, so of int8 one row will do.
    """
    rows = np.asarray(given)
    if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "biuf":
        hint = f" For a single one, pass {name}[None]." if rows.shape == (width,) else ""
        raise PresidentError(
            f"Under these rules, in version {version}, {name} are numbers of shape (N, {width}), "
            f"not {rows.dtype} of shape {rows.shape}.{hint}"
        )
    if rows.dtype is _INT8:
        return np.ascontiguousarray(rows), rows[:1]
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray(rows, np.int8), rows
