"""The table of moves: what each action is. Nothing outside compiled code decodes an action.

Actions are numbered as the sets, the pass, the decrees, the sets with jokers, and the sequences.
Compiled code reads the columns at the end of this file. Where it uses arithmetic instead, a test
holds that to the table.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from president_env.options import Rules, suits_visible
from president_env.rules.cards import DECK, JOKER, deck_of, rank_counts
from president_env.rules.play_rules import DECREES
from president_env.rules.state import EMPTY, LONG, PASS

SUBSETS = 15  # where moves name suits, a rank has one action for each choice among its four
FIRST_JOKER = PASS + 1 + DECREES  # where they do not: X, and then XX
FIRST_WILD = FIRST_JOKER + 2  # a block of 13 ranks for each of WILD
WILD = ((2, 1), (3, 1), (4, 1), (3, 2), (4, 2))  # H7: the set's size, and the jokers in it
SHORTEST, LONGEST = 3, 14  # U3, U5: a sequence's cards
# The top bits of `Move.needs`, after the 15 ranks from below the 3 to above the 2.
_SEQUENCES, _WILD_JOKER, _FIFTH_CARD = (1 << bit for bit in (60, 61, 62))


class Move(NamedTuple):
    """What one action does. In the exchange, a set of one card is given instead of laid.

    Attributes:
        rank: of a set, with 0 for the 3s and 13 for jokers alone. Of a sequence it is the lowest,
            which is -1 where a joker stands below the 3.
        size: its cards, jokers included. A pass and a decree have none.
        suits: those that it names, as the bits 1 ♦, 2 ♣, 4 ♥ and 8 ♠; 0 if the engine picks them.
        decree: 0 declines, and any other is 1 + the number of a setting of the play rules.
        wild: U2: which of the named cards a joker is declared as, from 1 for the lowest; else 0.
    """

    kind: Literal["set", "sequence", "pass", "decree"]
    rank: int = 0
    size: int = 0
    jokers: int = 0
    suits: int = 0
    decree: int = 0
    wild: int = 0

    @property
    def set(self) -> int | None:
        """Its bit in a word of sets, which may be LONG; or None if it lays no cards."""
        if self.kind == "sequence" or self.size > 4:
            return LONG
        return 4 * self.rank + self.size - 1 if self.size else None

    @property
    def length(self) -> int:
        """How many ranks it covers."""
        return self.size if self.kind == "sequence" else min(self.size, 1)

    @property
    def covered(self) -> int:
        """The word of the ranks whose powers it has (P1). A joker beyond the ends adds none."""
        ranks = 15 * (16**self.length // 15) << 4 * (self.rank + 1) >> 4
        return ranks & DECK if self.kind == "sequence" else ranks

    @property
    def declared(self) -> tuple[int, int] | None:
        """The rank and suit that its joker stands for; None without one, and for a fifth card."""
        if self.kind == "sequence" and self.wild:
            return self.rank + self.wild - 1, self.suits.bit_length() - 1
        suits = [suit for suit in range(4) if self.suits >> suit & 1]
        return (self.rank, suits[self.wild - 1]) if 0 < self.wild <= len(suits) else None

    @property
    def named(self) -> int:
        """The cards that it counts as, in a word whose ranks start one below the 3."""
        return self.suits * (16**self.length // 15) << 4 * (self.rank + 1)

    @property
    def cards(self) -> int:
        """Its real cards as a word. Where it names no suits, they are of the lowest."""
        jokers = (1 << self.jokers) - 1 << 4 * JOKER
        if not self.suits:
            return (1 << self.size - self.jokers) - 1 << 4 * self.rank | jokers
        rank, suit = self.declared or (JOKER, 0)
        return (self.named & ~(1 << 4 * (rank + 1) + suit)) >> 4 | jokers

    @property
    def needs(self) -> int:
        """What a table must have for it: the cards that it names, and the kinds of play."""
        kinds = _SEQUENCES * (self.kind == "sequence") | _WILD_JOKER * (self.wild > 0)
        return self.named | kinds | _FIFTH_CARD * (self.kind == "set" and self.size > 4)


def offered(rules: Rules) -> int:
    """Return all that a move here may need. U5: a joker goes above the 2 only if there is one."""
    offers = (deck_of(rules) & DECK) << 4 | _WILD_JOKER * rules.wild_jokers
    beyond = _FIFTH_CARD | 15 | (15 << 4 * (JOKER + 1)) * (rules.ranks == 13)
    return offers | _SEQUENCES * (rules.sequences != "none") | beyond * rules.jokers_beyond


def _declared_sets(rank: int) -> Iterator[Move]:
    for suits in range(1, SUBSETS + 1):
        size = suits.bit_count()
        for wild in range(1, size + 1) if size > 1 else ():
            yield Move("set", rank, size, 1, suits, wild=wild)
    yield Move("set", rank, 5, 1, SUBSETS, wild=5)


def _sequences() -> Iterator[Move]:
    """Yield every sequence, by the joker's place in it, then by length, lowest rank and suit."""
    for wild in range(LONGEST + 1):
        for size in range(max(wild, SHORTEST), LONGEST + 1):
            for rank in range(-(wild == 1), 14 - size + (wild == size)):
                for suit in range(4):
                    yield Move("sequence", rank, size, min(wild, 1), 1 << suit, wild=wild)


@functools.cache
def move_table(suits: bool) -> tuple[Move, ...]:
    """Return every move by its action, at tables where moves do or do not name their suits."""
    others = Move("pass"), *(Move("decree", decree=number) for number in range(DECREES))
    if suits:
        choices = range(1, SUBSETS + 1)
        return (
            *(Move("set", r, c.bit_count(), suits=c) for r in range(13) for c in choices),
            *others,
            Move("set", JOKER, 1, 1),
            *(move for rank in range(13) for move in _declared_sets(rank)),
            *_sequences(),
        )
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
    """Return the action of the pass, at a table whose moves do or do not name suits."""
    return _actions(suits)[Move("pass")]


def decree_action(decree: int, suits: bool) -> int:
    """Return the action of a decree, by its number in `Move.decree`."""
    return _actions(suits)[Move("decree", decree=decree)]


def action_for(cards: int, suits: bool) -> int:
    """Return the action that lays or gives a word of cards: a set with no declared joker."""
    rank, jokers = ((cards & DECK or cards).bit_length() - 1) >> 2, (cards & ~DECK).bit_count()
    named = (cards & DECK) >> 4 * rank if suits else 0
    return _actions(suits)[Move("set", rank, cards.bit_count(), jokers, named)]


def actions_showing(faces: np.ndarray, suits: bool, shapes: np.ndarray | int = 0) -> np.ndarray:
    """Return the action that lays each face of cards, or the pass for a face that is no move's.

    Where a joker is declared, `shapes` tell as what: `16 * (Move.rank + 1) + Move.suits`.
    """
    known, firsts = _keys(suits)
    keys = faces | shapes * (faces > DECK) * (faces & DECK != 0) << 54
    found = known.searchsorted(keys).clip(0, len(known) - 1)
    return np.where(known[found] == keys, firsts[found], pass_action(suits))


@functools.cache
def faces_by_action(suits: bool) -> np.ndarray:
    """Return the face (A,) of each action's real cards."""
    cards = column(lambda move: move.cards, suits)
    return cards if suits else rank_counts(cards)


@functools.cache
def _keys(suits: bool) -> tuple[np.ndarray, np.ndarray]:
    shapes = column(lambda move: (16 * (move.rank + 1) + move.suits) * (move.wild > 0), suits)
    return np.unique(faces_by_action(suits) | shapes << 54, return_index=True)


def action_count(rules: Rules) -> int:
    """Return how many actions this table uses. No later one is ever legal there."""
    if rules.jokers or rules.sequences != "none":
        return len(move_table(suits_visible(rules)))
    return pass_action(suits_visible(rules)) + 1 + DECREES * rules.decrees


def column(part: Callable[[Move], int], suits: bool = True) -> np.ndarray:
    """Return a number for each action, shape (A,)."""
    return np.array(list(map(part, move_table(suits))), np.int64)


# Where moves name no suits.
PLAIN_SET_OF = column(lambda move: move.set or 0, suits=False)
JOKERS_IN = column(lambda move: move.jokers, suits=False)
# Where they do.
SET_OF = column(lambda move: EMPTY if move.size == 0 else move.set or 0)
CARDS_OF, NEEDS_OF = faces_by_action(suits=True), column(lambda move: move.needs)
RANK_OF, LENGTH_OF = column(lambda move: move.rank), column(lambda move: move.length)
SUITS_OF, COVERED_OF = column(lambda move: move.suits), column(lambda move: move.covered)
LONE_JOKER, SPADE_THREE = action_for(1 << 4 * JOKER, True), action_for(8, True)
# By card, the action that gives it: the first 54 are for tables without suits.
GIVING = np.array([action_for(1 << c, s) for s in (False, True) for c in range(54 - s)], np.int64)
