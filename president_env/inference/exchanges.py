"""What the exchange says about the other hands, and guesses at the part of it that was hidden.

Cards are faces (see `faces.py`). A seat's *whole* hand is what it holds now and what it has played.
"""

from math import comb

import numpy as np

from president_env.inference.faces import FACTORIALS
from president_env.inference.history import History
from president_env.inference.knowledge import highest_cards, lowest_cards
from president_env.rules.cards import SINGLES, card_count, card_flags
from president_env.rules.events import GAVE, TRIBUTE
from president_env.rules.ops import bit_length, lowest_bit

ODD_TRIBUTE, ODD_GIFT = 0.002, 0.15  # ways that are allowed for what the usual ones cannot explain
_CHOOSE = np.array([[comb(n, k) for k in range(4)] for n in range(60)], float)


class Exchanges:
    """For N positions. Its arrays have shape (N, players)."""

    def __init__(self, history: History, ranks: int) -> None:
        paying, giving = history.kind == TRIBUTE, history.kind == GAVE
        self.top, hidden = ranks - 1, history.cards == 0
        self.played, self.faces = history.played, history.faces
        self.paid = history.by_seat(history.cards * paying)
        self.gave = self.paid + history.by_seat(history.cards * giving)
        self.got = (history.cards[..., None] * history.to).sum(axis=1)
        # For a pair that the observer is not in: the partner, and the cards that went up and down.
        pairs = (paying & hidden)[..., None, None] & history.to[..., None] & history.by[:, :, None]
        self.takes = pairs.any(axis=(1, 3))
        self.partner = (both := pairs.sum(axis=1) + pairs.sum(axis=1).swapaxes(1, 2)).argmax(axis=2)
        self.up, gifts = both.sum(axis=2), history.by_seat(giving & hidden)
        self.down = (gifts + np.take_along_axis(gifts, self.partner, axis=1)) * (self.up > 0)

    def prior_weights(self, opener: np.ndarray) -> np.ndarray:
        """The prior weight of a seat holding k cards of a kind, given the exchange and the opening.

        The shape is (N, players, kinds, 5). A hand's prior is the product over its kinds.
        """
        counts = self.faces.counts
        paid, gone = counts(self.paid), counts(self.played) + counts(self.gave) - counts(self.got)
        dealt = gone[..., None] + np.arange(5)
        kept, above_tribute = dealt - paid[..., None], paid.cumsum(axis=2) > paid
        possible = np.where(above_tribute[..., None], kept == 0, kept >= 0)  # C9
        weights = possible / FACTORIALS[dealt.clip(0, 5)]
        if not self.faces.suits:  # C3: the more 3s a hand has, the likelier is the 3♣ among them
            threes = np.flatnonzero(opener >= 0), opener[opener >= 0], 0
            weights[threes] *= dealt[threes]
        return weights

    def guess(
        self, rows: np.ndarray, seats: np.ndarray, hand: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """What seats gave and got, as far as their own hands suggest."""
        up, down, takes = (a[rows, seats] for a in (self.up, self.down, self.takes))
        whole = self.faces.cards(hand + self.played[rows, seats])
        best = (bit_length(whole) - 1).clip(0) >> 2
        paid = sum((up > k) << 4 * np.minimum(best + 1 + k // 2, self.top) for k in range(3))
        gave = np.where(takes, lowest_cards(~whole & SINGLES, down), paid)
        tribute = lowest_cards(highest_cards(whole, np.minimum(up + 1, 3)), up)
        got = self.faces.of(np.where(takes, tribute, lowest_cards(whole, down)))
        return self.gave[rows, seats] + gave, self.got[rows, seats] + got

    def ways(self, row: int, hands: np.ndarray) -> np.ndarray:
        """For deals of one position: in how many ways the hidden exchanges can have led to each."""
        ways = np.ones(len(hands))
        for seat in self.takes[row].nonzero()[0]:
            up, down = self.up[row, seat], self.down[row, seat]
            above, level, own, low = map(card_count, self._candidates(row, seat, hands))
            tributes = (
                _CHOOSE[above, up - k] * _CHOOSE[level, k] / _CHOOSE[own + k, k]
                for k in range(up + 1)
            )
            ways *= (sum(tributes) + ODD_TRIBUTE) * (_CHOOSE[low, down] + ODD_GIFT)
        return ways

    def draw(self, row: int, hands: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """For deals of one position: what each seat gave and got, in one of those ways."""
        gave, got = (np.tile(known[row], (len(hands), 1)) for known in (self.gave, self.got))
        for seat in self.takes[row].nonzero()[0]:
            other, whole = self.partner[row, seat], self.faces.cards(hands + self.played[row])
            above, level, _, low = self._candidates(row, seat, hands)
            up, down = self.up[row, seat], self.down[row, seat]
            up = self.faces.of(_pick(above | level | highest_cards(whole[:, seat], up), up, rng))
            down = self.faces.of(_pick(low | lowest_cards(whole[:, other], down), down, rng))
            gave[:, other], got[:, seat], gave[:, seat], got[:, other] = up, up, down, down
        return gave, got

    def _candidates(self, row: int, taker: int, hands: np.ndarray) -> tuple[np.ndarray, ...]:
        """The taker's cards above the giver's best rank, and each one's of that rank.

        Last come the giver's cards that look like gifts, which are mostly the lowest lone cards.
        """
        pair = [taker, self.partner[row, taker]]
        whole = self.faces.cards(hands[:, pair] + self.played[row, pair])
        rich, poor = whole.T
        best = (bit_length(poor) - 1).clip(0) & ~3
        lone = rich & ~(rich >> 1) & SINGLES
        low = poor & lowest_bit(lone) - 1 & ~((rich & SINGLES) * 15)
        return rich & -16 << best, rich & 15 << best, poor & 15 << best, low


def _pick(cards: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    flags = card_flags(cards, 54)
    chosen = (rng.random(flags.shape) - flags).argsort(axis=1)[:, :count]
    return (np.take_along_axis(flags, chosen, axis=1) << chosen).sum(axis=1)
