"""The hand so far as one seat saw it: a row of integers for each event. Its rows are frozen."""

import functools
from types import ModuleType

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.rules import events
from president_env.rules.events import unpack_event, unpack_move
from president_env.rules.ops import Bools, Ints

COLUMNS = {
    "kind": "the event, as an index into `pe.EVENTS`",
    "seat": "whose it is, counted from the observer",
    "receiver": "the seat that got a card of the exchange",
    "rank": "of the cards, or the lowest of a sequence; 0 for the 3s, and 13 for jokers alone",
    "count": "of the cards",
    "suits": "of the cards where those are visible, as the bits 1 ♦, 2 ♣, 4 ♥ and 8 ♠",
    "jokers": "among the cards",
    "action": "of a move; for a card of tribute, the action that would give it",
}
KINDS = {
    "play": "laid a set or a sequence",
    "social": "laid social 4s",
    "pass": "passed, by choice or not",
    "skip": "was skipped",
    "clear": "leads, now that the table is cleared",
    "revolution": "reversed the rank order",
    "out": "has no cards left",
    "decree": "decreed, or declined to",
    "tribute": "paid one card",
    "give": "gave one card back",
    "jack_back": "reversed the rank order for this trick",
    "foul": "has no cards left, and finished on a forbidden set",
    "fall": "is out with cards in hand, as a President who did not come first",
}  # in the order of the rules' own numbers. The kinds after these are only for narration.
EVENTS, HISTORY_COLUMNS = tuple(KINDS), tuple(COLUMNS)
_HIDDEN = np.array([-1, 1, -1, -1, -1], np.int16)  # one card, from "rank" on
_WITH_ACTION = sum(1 << kind for kind in events.WITH_ACTION)


@functools.cache
def _by_action(encoding: Encoding) -> np.ndarray:
    """Return the columns (A + 1, 5) from "rank" on. The last row is for events without a move."""
    rows = [
        # Where moves name no suits the engine picks them, and its picks would tell of the hand.
        (move.rank, move.size, move.suits if encoding.suits else -1, move.jokers, action)
        if move.size
        else (-1, -1, -1, -1, action)
        for action, move in enumerate(encoding.moves)
    ]
    return np.array([*rows, (-1,) * 5], np.int16)


def is_told(words: Ints) -> Bools:
    """Return which of these events go into a history."""
    return unpack_event(words)[0] < len(KINDS)


def event_columns(
    encoding: Encoding, blind: bool, words: Ints, seats: Ints, rows: Ints, xp: ModuleType = np
) -> Ints:
    """Return the events with a new last axis of `COLUMNS`. `xp` is numpy or `jax.numpy`.

    `rows` is the row that each event belongs to. `seats` (N, players) is where each player sits,
    counted from that row's observer. With `blind`, only its payer sees a tribute (U12).
    """
    kind, player, detail = unpack_event(words)
    (action, taker), gift = unpack_move(detail), (kind == events.TRIBUTE) | (kind == events.GAVE)
    seat, receiver = seats[rows, player], xp.where(gift, seats[rows, taker], -1)
    cards = xp.asarray(_by_action(encoding))[xp.where(_WITH_ACTION >> kind & 1, action, -1)]
    hidden = gift & (seat != 0) & ((receiver != 0) | (kind == events.TRIBUTE) & blind)  # C10
    cards = xp.where(hidden[..., None], _HIDDEN, cards)
    people = xp.stack([kind, seat, receiver], axis=-1).astype(np.int16)
    return xp.concatenate([people, cards], axis=-1)


def write_history(
    encoding: Encoding, blind: bool, rows: np.ndarray, words: np.ndarray, seats: np.ndarray
) -> np.ndarray:
    """Return the histories (N, T, k), given the events (E,) in order and the row (E,) of each."""
    rows, words = rows[told := is_told(words)], words[told]
    counts = np.bincount(rows, minlength=len(seats))
    history = np.full((len(seats), encoding.history_length, len(COLUMNS)), -1, np.int16)
    # A hand in which everybody keeps passing can outgrow it. Then the oldest events go.
    turns = np.arange(len(rows)) - (counts.cumsum() - counts.clip(0, history.shape[1]))[rows]
    rows, words, turns = (column[turns >= 0] for column in (rows, words, turns))
    history[rows, turns] = event_columns(encoding, blind, words, seats, rows)
    return history
