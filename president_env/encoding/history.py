"""The hand so far as one seat saw it: a row of integers for each event. Its rows are frozen."""

import functools
from typing import Any

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.rules import events
from president_env.rules.cards import DECK, JOKER
from president_env.rules.events import CARD_BITS, unpack_cards, unpack_event
from president_env.rules.moves import action_for, decree_action
from president_env.rules.play_rules import DECREES

COLUMNS = {
    "kind": "the event, as an index into `pe.EVENTS`",
    "seat": "whose it is, counted from the observer",
    "receiver": "the seat that got a card of the exchange",
    "rank": "of the cards; 0 for the 3s, and 13 for jokers alone",
    "count": "of the cards",
    "suits": "of the cards under `higher_suit`, as the bits 1 ♦, 2 ♣, 4 ♥ and 8 ♠",
    "jokers": "among the cards",
    "action": "of a move; for a card of tribute, the action that would give it",
}
KINDS = {
    "play": "laid a set",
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
}  # in the order of the rules' own numbers. The kinds after these are only for narration.
EVENTS, HISTORY_COLUMNS = tuple(KINDS), tuple(COLUMNS)
_HIDDEN = np.array([-1, 1, -1, -1, -1], np.int16)  # one card, from "rank" on


def action_of(encoding: Encoding, kind: int, detail: int) -> int:
    """The action behind an event, or -1."""
    if kind == events.PASSED:
        return encoding.pass_action
    if kind == events.DECREED:
        return decree_action(detail, encoding.suits)
    return action_for(unpack_cards(detail)[0], encoding.suits) if kind in events.WITH_CARDS else -1


@functools.cache
def _details(encoding: Encoding) -> np.ndarray:
    """The columns from "rank" on, by kind and by the detail without its receiver."""
    table = np.full((len(KINDS), 1 << CARD_BITS, len(_HIDDEN)), -1, np.int16)
    table[events.DECREED, :DECREES, -1] = [decree_action(n, encoding.suits) for n in range(DECREES)]
    for detail in range(1 << CARD_BITS):
        cards, rank = unpack_cards(detail)[0], detail >> 4 & 15
        if rank < JOKER and 0 < cards.bit_count() <= 4 and (encoding.jokers or cards <= DECK):
            # Elsewhere the engine picks the suits, and its picks would tell of the hand.
            suits, jokers = detail & 15 if encoding.suits else -1, (cards & ~DECK).bit_count()
            shown = rank if cards & DECK else JOKER, cards.bit_count(), suits, jokers
            table[events.WITH_CARDS, detail] = *shown, action_for(cards, encoding.suits)
    table[events.PASSED, :, -1] = encoding.pass_action
    return table


def is_told(words: Any) -> Any:
    return unpack_event(words)[0] < len(KINDS)


def event_columns(encoding: Encoding, words: Any, seats: Any, rows: Any, xp: Any = np) -> Any:
    """A last axis of `COLUMNS` for events, each in one of `rows`. `xp` is numpy or `jax.numpy`.

    `seats` (N, players) is where each player sits, counted from that row's observer.
    """
    kind, player, detail = unpack_event(words)
    gift = (kind == events.TRIBUTE) | (kind == events.GAVE)
    seat, receiver = seats[rows, player], xp.where(gift, seats[rows, detail >> CARD_BITS], -1)
    cards = xp.asarray(_details(encoding))[kind, detail % (1 << CARD_BITS)]
    cards = xp.where((gift & (seat != 0) & (receiver != 0))[..., None], _HIDDEN, cards)  # C10
    return xp.concatenate(
        [xp.stack([kind, seat, receiver], axis=-1).astype(np.int16), cards], axis=-1
    )


def write_history(
    encoding: Encoding, rows: np.ndarray, words: np.ndarray, seats: np.ndarray
) -> np.ndarray:
    """Shape (N, T, k), from events in order and the row of each."""
    rows, words = rows[told := is_told(words)], words[told]
    counts = np.bincount(rows, minlength=len(seats))
    history = np.full((len(seats), encoding.history_length, len(COLUMNS)), -1, np.int16)
    turns = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    history[rows, turns] = event_columns(encoding, words, seats, rows)
    return history
