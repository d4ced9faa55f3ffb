"""The prior over each seat's hand, and the proposal from which importance sampling draws hands.

Both are products with one factor for each kind of card (see `faces.py`), which depends on how many
of that kind the hand has. Tables of such factors have the shape (chairs, kinds, 5).
"""

import numpy as np

from president_env.encoding.reader import Seen
from president_env.inference.exchanges import Exchanges
from president_env.inference.faces import FACTORIALS, Faces
from president_env.inference.knowledge import known_opener
from president_env.options import Rules
from president_env.rules.cards import rank_counts

COUNTS = np.arange(5)  # a hand has 0 to 4 cards of a kind
# Beliefs only choose the hands to try, and the weights undo them. An exponent below 1 gives the
# proposal heavier tails than the beliefs have, which keeps those weights from growing huge.
BELIEF_EXPONENT = 0.8
BELIEF_FLOOR = 0.002  # so that a hand which the beliefs rule out can still be proposed
TINY = 1e-300  # in the place of a zero that is divided by


class Proposal:
    """The prior and the proposal for each chair of N positions.

    Attributes:
        prior: what the exchange and the opening card say, apart from the luck of the deal.
        tilt: how much likelier the beliefs make a count than chance does.
        factors: those of the proposal, which are the prior, the luck of the deal and the tilt.

    Args:
        opener: shape (N,), the seat that led each hand.
        beliefs: shape (N, players - 1, 14, 5), as a belief network gives them.
    """

    def __init__(
        self,
        seen: Seen,
        rules: Rules,
        exchanges: Exchanges,
        opener: np.ndarray,
        beliefs: np.ndarray | None,
    ) -> None:
        self.faces = Faces(seen.encoding.suits)
        self.prior = self._prior(seen, rules, exchanges.prior_weights(opener))
        unseen = self.faces.counts(seen.face("unseen")).repeat(rules.players, axis=0)
        # The ways to take c of a kind's u cards are u! / c! / (u - c)!, and the prior has the c!.
        left_to_others = unseen[..., None] - COUNTS
        by_chance = self.prior / FACTORIALS[left_to_others.clip(-1)]
        self.tilt = np.ones(self.prior.shape)
        if beliefs is not None:
            believed = self._by_chair(beliefs, seen) + BELIEF_FLOOR
            self.tilt = (believed * (by_chance > 0) / by_chance.clip(TINY)) ** BELIEF_EXPONENT
        self.factors = by_chance * self.tilt

    def product(self, table: np.ndarray, chairs: np.ndarray | int, hands: np.ndarray) -> np.ndarray:
        """Return the product (P,) of each hand's factors. `chairs` is one, or has shape (P, 1)."""
        kinds = np.arange(table.shape[1])
        return table[chairs, kinds, self.faces.counts(hands)].prod(axis=1)

    def _prior(self, seen: Seen, rules: Rules, weights: np.ndarray) -> np.ndarray:
        """Add to the exchange's `weights` (N, players, kinds, 5) who holds the opening card."""
        holder, card = known_opener(seen, rules)
        rows, kinds = self.faces.counts(card).nonzero()
        holds_it = holder[rows, None] == np.arange(rules.players)
        weights[rows, :, kinds] *= holds_it[..., None] == COUNTS
        return weights.reshape(-1, *weights.shape[2:])

    def _by_chair(self, beliefs: np.ndarray, seen: Seen) -> np.ndarray:
        """Return the beliefs as a table of factors, with zeros for the observer's own chair."""
        if self.faces.suits:
            # A seat's expected cards of a rank are shared evenly among the unseen ones.
            unseen = Faces(suits=False).counts(rank_counts(seen.face("unseen"))).clip(1)
            by_rank = (beliefs @ COUNTS / unseen[:, None]).clip(0, 1)
            held = by_rank.repeat(4, axis=2)[..., : len(self.faces.shifts)]
            never = np.zeros_like(held)
            beliefs = np.stack([1 - held, held, never, never, never], axis=3)
        return np.insert(beliefs, 0, 0, axis=1).reshape(self.prior.shape)
