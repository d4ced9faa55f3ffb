"""Cards as a seat can tell them apart, packed into a word that adds and subtracts.

Such a word is a *face*. Where suits are visible, each card is a *kind* of its own with one bit.
Elsewhere a kind is a rank, with four bits for its count.
"""

from typing import NamedTuple

import numpy as np

from president_env.rules.cards import rank_counts, sets_from_counts
from president_env.rules.ops import highest_bit, lowest_bit

FACTORIALS = np.array([1, 1, 2, 6, 24, np.inf])  # of a count of cards; 5 and -1 are impossible


class Faces(NamedTuple):
    """This does the arithmetic of faces, at a table whose `suits` are visible or not."""

    suits: bool

    @property
    def shifts(self) -> np.ndarray:
        """Where each kind starts in a face."""
        return np.arange(53) if self.suits else 4 * np.arange(14)

    def counts(self, faces: np.ndarray) -> np.ndarray:
        """Return the number of cards of each kind, along a new last axis."""
        return faces[..., None] >> self.shifts & (1 if self.suits else 15)

    def cards(self, faces: np.ndarray) -> np.ndarray:
        """Return a word of cards with each face. Where suits are not visible, it has the lowest."""
        return faces if self.suits else sets_from_counts(faces)

    def of(self, cards: np.ndarray) -> np.ndarray:
        """Return the face of each word of cards."""
        return cards if self.suits else rank_counts(cards)

    def joined(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Return the faces of two piles together."""
        return one | other if self.suits else one + other

    def dealt(self, hands: np.ndarray) -> np.ndarray:
        """Return words of cards for the faces (N, players), with no card twice in a row."""
        return np.diff(self.cards(hands.cumsum(axis=1)), axis=1, prepend=0)


def highest_cards(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Return the highest `count` cards of each word, up to three."""
    rest = cards
    for taken in range(3):
        rest = rest ^ highest_bit(rest) * (count > taken)
    return cards ^ rest


def lowest_cards(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Return the lowest `count` cards of each word, up to three."""
    rest = cards
    for taken in range(3):
        rest = rest ^ lowest_bit(rest) * (count > taken)
    return cards ^ rest
