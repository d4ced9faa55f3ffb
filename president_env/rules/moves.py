"""The table of moves: what each action is. Nothing outside compiled code decodes an action.

Actions are numbered as the sets, the pass, the decrees, and then the sets with jokers. Compiled
code reads the same numbering by arithmetic, and a test holds that to this table.
"""

import functools
from typing import Literal, NamedTuple

import numpy as np

from president_env.options import Rules, suits_visible
from president_env.rules.cards import DECK, JOKER, rank_counts
from president_env.rules.play_rules import DECREES
from president_env.rules.state import PASS

SUBSETS = 15  # where moves name suits, a rank has one action for each choice among its four
FIRST_JOKER = PASS + 1 + DECREES  # X, and then XX
FIRST_WILD = FIRST_JOKER + 2  # a block of 13 ranks for each of WILD
WILD = ((2, 1), (3, 1), (4, 1), (3, 2), (4, 2))  # H7: the set's size, and the jokers in it


class Move(NamedTuple):
    """What one action does. In the exchange, a set of one card is given instead of laid.

    Attributes:
        rank: of a set; 0 for the 3s, and 13 for jokers alone.
        size: its cards, jokers included. Other kinds of move have none.
        suits: those that it names, as the bits 1 ♦, 2 ♣, 4 ♥ and 8 ♠; 0 if the engine picks them.
        decree: 0 declines, and any other is 1 + the number of a setting of the play rules.
    """

    kind: Literal["set", "pass", "decree"]
    rank: int = 0
    size: int = 0
    jokers: int = 0
    suits: int = 0
    decree: int = 0

    @property
    def set(self) -> int | None:
        """Its bit in a word of sets, or None if it lays no cards."""
        return 4 * self.rank + self.size - 1 if self.size else None

    @property
    def cards(self) -> int:
        """Its cards as a word. Where it names no suits, they are of the lowest."""
        own = self.suits or (1 << self.size - self.jokers) - 1
        return own << 4 * self.rank | (1 << self.jokers) - 1 << 4 * JOKER


@functools.cache
def move_table(suits: bool) -> tuple[Move, ...]:
    """Every move by its action, at tables where moves do or do not name their suits."""
    others = Move("pass"), *(Move("decree", decree=number) for number in range(DECREES))
    if suits:
        choices = range(1, SUBSETS + 1)
        return *(
            Move("set", r, c.bit_count(), suits=c) for r in range(13) for c in choices
        ), *others
    return (
        *(Move("set", rank, size) for rank in range(13) for size in range(1, 5)),
        *others,
        *(Move("set", JOKER, size, size) for size in (1, 2)),
        *(Move("set", rank, size, jokers) for size, jokers in WILD for rank in range(13)),
    )


@functools.cache
def _actions(suits: bool) -> dict[Move, int]:
    return {move: action for action, move in enumerate(move_table(suits))}


def pass_action(suits: bool) -> int:
    return _actions(suits)[Move("pass")]


def decree_action(decree: int, suits: bool) -> int:
    return _actions(suits)[Move("decree", decree=decree)]


def action_for(cards: int, suits: bool) -> int:
    """The action that lays or gives a word of cards."""
    rank, jokers = ((cards & DECK or cards).bit_length() - 1) >> 2, (cards & ~DECK).bit_count()
    named = cards >> 4 * rank if suits else 0
    return _actions(suits)[Move("set", rank, cards.bit_count(), jokers, named)]


def actions_showing(faces: np.ndarray, suits: bool) -> np.ndarray:
    """The action that lays each face of cards, or the pass for a face that is no move's."""
    known, firsts = _faces(suits)
    found = known.searchsorted(faces).clip(0, len(known) - 1)
    return np.where(known[found] == faces, firsts[found], pass_action(suits))


@functools.cache
def _faces(suits: bool) -> tuple[np.ndarray, np.ndarray]:
    cards = np.array([move.cards for move in move_table(suits)])
    return np.unique(cards if suits else rank_counts(cards), return_index=True)


def action_count(rules: Rules) -> int:
    """How many actions this table uses. No later one is ever legal there."""
    if rules.jokers:
        return len(move_table(False))
    return pass_action(suits_visible(rules)) + 1 + DECREES * rules.decrees


# For compiled code, by action, where moves name no suits.
SET_OF = np.array([move.set or 0 for move in move_table(False)], np.int64)
JOKERS_IN = np.array([move.jokers for move in move_table(False)], np.int64)
# By action, where they do: its cards.
CARDS_OF = np.array([move.cards for move in move_table(True)], np.int64)
# By card, the action that gives it: the first 54 are for tables without suits.
GIVING = np.array([action_for(1 << card, False) for card in range(54)], np.int64)
GIVING = np.r_[GIVING, [action_for(1 << card, True) for card in range(52)]]
