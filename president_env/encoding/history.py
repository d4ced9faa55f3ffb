"""The hand so far as one seat saw it: a row of integers for each event. Frozen with version 0."""

import functools

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.rules import events
from president_env.rules.events import unpack_cards, unpack_event
from president_env.rules.legal import SUBSETS

COLUMNS = {
    "kind": "the event, as an index into `pe.EVENTS`",
    "seat": "whose it is, counted from the observer",
    "receiver": "the seat that got a card of the exchange",
    "rank": "of the cards; 0 for the 3s",
    "count": "of the cards",
    "suits": "of the cards under `higher_suit`, as the bits 1 ♦, 2 ♣, 4 ♥ and 8 ♠",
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
}  # in the order of the rules' own numbers. The kinds after these are only for narration.
EVENTS, HISTORY_COLUMNS = tuple(KINDS), tuple(COLUMNS)
_HIDDEN = np.array([-1, 1, -1, -1], np.int16)  # one card, from "rank" on


def action_of(encoding: Encoding, kind: int, detail: int) -> int:
    """The action behind an event, or -1."""
    if kind == events.PASSED:
        return encoding.pass_action
    if kind == events.DECREED:
        return encoding.pass_action + 1 + detail
    if kind not in (events.PLAYED, events.SOCIAL, events.TRIBUTE, events.GAVE):
        return -1
    rank, suits, _ = unpack_cards(detail)
    return SUBSETS * rank + suits - 1 if encoding.suits else 4 * rank + suits.bit_count() - 1


@functools.cache
def _details(encoding: Encoding) -> np.ndarray:
    """The columns from "rank" on, by kind and by the low byte of the detail."""
    table = np.full((len(KINDS), 256, 4), -1, np.int16)
    for kind, detail in np.ndindex(table.shape[:2]):
        table[kind, detail, 3] = action = action_of(encoding, kind, detail)
        if action >= 0 and kind not in (events.PASSED, events.DECREED):
            rank, suits, _ = unpack_cards(detail)
            # Elsewhere the engine picks the suits, and its picks would tell of the hand.
            table[kind, detail, :3] = rank, suits.bit_count(), suits if encoding.suits else -1
    return table


def write_history(
    encoding: Encoding, rows: np.ndarray, words: np.ndarray, seats: np.ndarray
) -> np.ndarray:
    """Shape (N, T, k), from events in order and the row of each.

    `seats` (N, players) is where each player sits, counted from that row's observer.
    """
    told = unpack_event(words)[0] < len(KINDS)
    rows, (kind, player, detail) = rows[told], unpack_event(words[told])
    gift = kind >= events.TRIBUTE
    found = np.empty((len(rows), len(COLUMNS)), np.int16)
    found[:, 0], found[:, 1] = kind, seats[rows, player]
    found[:, 2] = np.where(gift, seats[rows, unpack_cards(detail)[2]], -1)
    found[:, 3:] = _details(encoding)[kind, detail & 255]
    found[gift & (found[:, 1] != 0) & (found[:, 2] != 0), 3:] = _HIDDEN  # C10

    counts = np.bincount(rows, minlength=len(seats))
    history = np.full((len(seats), encoding.history_length, len(COLUMNS)), -1, np.int16)
    history[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = found
    return history
