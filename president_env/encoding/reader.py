"""Reading observations by the names of their fields. Nothing else parses one.

`Seen` reads a batch with numpy, and the portable functions read rows for the scripted agents.
"""

from typing import Any

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError
from president_env.rules.cards import rank_counts, sets_from_counts, sets_in
from president_env.rules.ops import Games, Ints, get_bits, get_nibbles, get_number, portable
from president_env.rules.play_rules import SETTINGS

_BITS = 1 << np.arange(52, dtype=np.int64)
_SETTINGS = len(SETTINGS)
_INT8 = np.dtype(np.int8)


class Seen:
    """A batch of contiguous int8 observations. Each method gives a row for each."""

    def __init__(self, encoding: Encoding, observations: np.ndarray) -> None:
        self.encoding, self.observations = encoding, observations

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, name: str) -> np.ndarray:
        """A field's entries, as a view."""
        return self.observations[:, self.encoding.slices[name]]

    @property
    def seats(self) -> np.ndarray:
        """The seats' fields, as a view of records shaped (N, players)."""
        return self.observations[:, self.encoding.seats_at :].view(self.encoding.seat)

    def number(self, name: str) -> np.ndarray:
        return self[name][:, 0].astype(np.int64)

    def which(self, name: str) -> np.ndarray:
        """The one entry that is set, such as the phase."""
        return self[name].argmax(axis=1)

    def bits(self, name: str) -> np.ndarray:
        return as_word(self[name])

    def counts(self, name: str) -> np.ndarray:
        """Cards by rank. In memory the batch is the last axis, where numpy is fastest."""
        entries = np.ascontiguousarray(self[name].T)
        return entries.reshape(13, len(entries) // 13, len(self)).sum(1, np.int8).T

    def face(self, name: str) -> np.ndarray:
        """Cards as the state keeps them."""
        return self.bits(name) if self.encoding.suits else self.counts(name) @ _BITS[::4]


def as_word(flags: np.ndarray) -> np.ndarray:
    """The last axis as the bits of a word."""
    return flags @ _BITS[: flags.shape[-1]]


@portable
def read_held_sets(at: Any, suits: bool, rows: np.ndarray, i: Games) -> Ints:
    """Every set that the observer's hand can make."""
    hand = get_bits(rows, i, at.hand, 52)
    return sets_in(hand) if suits else hand


@portable
def read_sets(start: int, suits: bool, rows: np.ndarray, i: Games) -> Ints:
    """Every set that the cards of another field can make."""
    if suits:
        return sets_from_counts(rank_counts(get_bits(rows, i, start, 52)))
    return sets_from_counts(get_nibbles(rows, i, start))


@portable
def read_play_rules(at: Any, rows: np.ndarray, i: Games) -> Ints:
    return get_bits(rows, i, at.play_rules, _SETTINGS)


@portable
def read_card_count(at: Any, seat: int, rows: np.ndarray, i: Games) -> Ints:
    return get_number(rows, i, at.cards + seat * at.next_seat)


def check_observations(encoding: Encoding, given: Any) -> np.ndarray:
    """`given` as contiguous int8, if it is a batch of observations as the game gives them."""
    rows, sample = _checked_rows("observations", given, encoding.size)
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


def check_masks(encoding: Encoding, given: Any) -> np.ndarray:
    rows, sample = _checked_rows("masks", given, encoding.actions)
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


def _checked_rows(name: str, given: Any, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows as int8, and those to judge as they were given.

    Whatever spoils a batch also changes its type or spoils every row, so of int8 one row will do.
    """
    rows = np.asarray(given)
    if rows.ndim != 2 or rows.shape[1] != width or rows.dtype.kind not in "biuf":
        hint = f" For a single one, pass {name}[None]." if rows.shape == (width,) else ""
        raise PresidentError(
            f"Under these rules {name} are numbers of shape (N, {width}), "
            f"not {rows.dtype} of shape {rows.shape}.{hint}"
        )
    if rows.dtype is _INT8:
        return np.ascontiguousarray(rows), rows[:1]
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray(rows, np.int8), rows
