"""The suits in which cards are shown, at tables where suits decide nothing.

There the engine spends each rank's cards in a fixed order. Shown as they are, a lone ♠ would tell
that its player has no more of that rank. So cards of one rank and one hand may swap their faces.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from president_env.card_text import card_names
from president_env.rules.cards import DECK, JOKERS

_DECK = card_names(DECK | JOKERS)


class ShownSuits:
    """The faces of one hand's cards. With its `deal`, a word for each player, lots are drawn."""

    def __init__(self, deal: Sequence[int] = ()) -> None:
        self._held, self._faces = list(deal), dict[str, str]()
        self._chosen = False  # whether the next cards' faces are their player's own choice

    def of(self, cards: Iterable[str]) -> list[str]:
        """Return the engine's cards as the players see them, lowest first."""
        shown = {self._faces.get(card, card) for card in cards}
        return [card for card in _DECK if card in shown]

    def choose(self, taken: Sequence[str], wanted: Sequence[str]) -> None:
        """Show the cards that the engine will take as other faces of the same hand."""
        real = {self._faces.get(card, card): card for card in _DECK}
        spare = [face for face in self.of(taken) if face not in wanted]
        chosen = [face for face in wanted if real[face] not in taken]
        for one, other in zip(spare, chosen, strict=True):
            self._faces |= {real[one]: other, real[other]: one}
        self._chosen = True

    def leave(self, cards: int, player: int, receiver: int | None, fixed: str = "") -> list[str]:
        """Return the faces of cards as they leave a hand. The `fixed` card keeps its own."""
        taken = card_names(cards)
        if self._held:
            rng = np.random.default_rng(self._held)  # no player can know it, but a replay does
            held = [c for c in card_names(self._held[player]) if c != fixed or c not in taken]
            for rank in () if self._chosen else dict.fromkeys(card[0] for card in taken):
                alike = [card for card in held if card[0] == rank]
                faces = rng.permutation([self._faces.get(card, card) for card in alike])
                self._faces |= zip(alike, faces.tolist(), strict=True)
            self._held[player] ^= cards
            if receiver is not None:
                self._held[receiver] |= cards
        self._chosen = False
        return self.of(taken)
