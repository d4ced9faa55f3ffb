"""Particles, each a hand that one seat may hold, and filtering them by that seat's moves.

Cards are faces (see `faces.py`), and a *chair* is `position * players + seat`.
"""

from typing import NamedTuple, Protocol

import numpy as np

from president_env.engine.engine import Engine
from president_env.inference.exchanges import Exchanges
from president_env.inference.history import History
from president_env.inference.past import Past
from president_env.rules.events import GAVE, PASSED


class OpponentModel(Protocol):
    """How the other seats choose their moves. Each does so in one of K styles."""

    prune_below: float  # particles under this share of a seat's best are thinned out by lot

    def nll(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        """Return the negative log-likelihood (K, G) of each game's action, in each style.

        `guessed` marks the games in which the acting seat's exchange is only a guess.
        """


class Particles(NamedTuple):
    """P hands with their weights, in the order of chairs and then of cards."""

    chairs: np.ndarray  # (P,), like the next three
    cards: np.ndarray
    weights: np.ndarray
    missed: np.ndarray  # the probability that such a hand would not have been among these
    styles: np.ndarray  # (P, K): the probability of each of the seat's styles, given that hand

    def take(self, rows: np.ndarray | slice) -> "Particles":
        return Particles(*(column[rows] for column in self))

    def of(self, chair: int) -> "Particles":
        """Return the particles of one chair."""
        return self.take(slice(*self.chairs.searchsorted([chair, chair + 1])))

    def find(self, cards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of `cards` that are among one chair's particles, and their places."""
        places = self.cards.searchsorted(cards)
        rows = (np.append(self.cards, -1)[places] == cards).nonzero()[0]
        return rows, places[rows]


def propose_hands(
    weights: np.ndarray,
    sizes: np.ndarray,
    counts: np.ndarray,
    shifts: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw up to `counts` (R,) distinct hands of `sizes` (R,) cards, by systematic sampling.

    A hand's weight is the product of `weights[row, kind, cards of that kind]`. All hands are laid
    end to end, each as long as its weight, and those are taken that lie under evenly spaced marks.
    Returns each hand's row, its face, and the probability that it was taken.
    """
    possible = weights.sum(axis=0) > 0  # the rest would only take time
    kinds, most = possible[:, 1:].any(axis=1), possible.nonzero()[1].max(initial=0)
    weights, shifts = weights[:, kinds, : most + 1], shifts[kinds]
    wanted = np.arange(sizes.max(initial=0) + 1)[:, None] - np.arange(most + 1)
    ways, shares = np.tile(wanted[:, 0] == 0, (len(weights), 1)) * 1.0, []
    for kind in range(len(shifts)):
        each = weights[:, kind, None] * ways[:, wanted.clip(0)] * (wanted >= 0)
        ways = each.sum(axis=2)
        shares.append(each / ways[..., None].clip(1e-300))  # by row, cards wanted and cards taken
    rows, start, span = np.arange(len(weights)), rng.random(len(weights)), counts * 1.0
    cards = np.zeros(len(weights), np.int64)
    for kind in reversed(range(len(shifts))):
        spans = span[:, None] * shares[kind][rows, sizes]
        ends = start[:, None] + spans.cumsum(axis=1)
        parents, taken = (np.floor(ends) > np.floor(ends - spans)).nonzero()
        span, rows, sizes = spans[parents, taken], rows[parents], sizes[parents] - taken
        start, cards = ends[parents, taken] - span, cards[parents] + (taken << shifts[kind])
    return rows, cards, span.clip(0, 1)


class ParticleFilter:
    """A filter that weights hands by the opponent model, at each of their seat's earlier turns."""

    def __init__(
        self, past: Past, history: History, exchanges: Exchanges, model: OpponentModel
    ) -> None:
        self.past, self.exchanges, self.model = past, exchanges, model
        rows, seats, events = past.position, past.seat, past.event
        self.players = history.by.shape[2]
        self.counts = np.bincount(rows * self.players + seats, minlength=exchanges.up.size)
        self.actions, gifts = history.action[rows, events], history.cards * (history.kind == GAVE)
        self.gone_since, self.given_since = (
            (cards[..., None] * history.by)[:, ::-1].cumsum(axis=1)[:, ::-1][rows, events, seats]
            for cards in (history.laid + gifts, gifts)
        )
        # Plays rule out more hands than passes do, so they go first.
        self.order = np.lexsort([-events, history.kind[rows, events] == PASSED, seats, rows])

    def filter(self, hands: Particles, rng: np.random.Generator) -> Particles:
        """Return the particles that survive, with their weights times their likelihood."""
        chairs, firsts = hands.chairs, self.counts.cumsum() - self.counts
        gave, got = self.exchanges.guess(*np.divmod(chairs, self.players), hands.cards)
        guessed = (self.exchanges.up.ravel() > 0)[chairs]
        (likelihood, lived), styles = np.ones((2, len(chairs))), hands.styles.T.copy()
        rows = np.arange(len(chairs))
        for nth in range(self.counts.max()):
            if not len(rows := rows[self.counts[chairs[rows]] > nth]):
                break
            turns = self.order[firsts[chairs[rows]] + nth]
            held = hands.cards[rows] + self.gone_since[turns]
            engine = self.past.suppose(turns, held, gave[rows] - self.given_since[turns], got[rows])
            nll = self.model.nll(engine, self.actions[turns], guessed[rows])
            joint = styles[:, rows] * np.exp(-nll)
            styles[:, rows] = joint / (chance := joint.sum(axis=0)).clip(1e-300)
            # Russian roulette: an unlikely hand is dropped by lot, or else weighs more.
            now = likelihood[rows] * chance
            starts = np.diff(chairs[rows], prepend=-1).nonzero()[0]
            best = np.maximum.reduceat(now, starts).repeat(np.diff(starts, append=len(rows)))
            floor = (self.model.prune_below * best).clip(1e-300)
            survival = np.minimum(now, floor) / floor
            stays = rng.random(len(rows)) < survival
            likelihood[rows], lived[rows] = stays * np.maximum(now, floor), lived[rows] * survival
            rows = rows[stays]
        weights, missed = hands.weights * likelihood, 1 - (1 - hands.missed) * lived
        return Particles(chairs, hands.cards, weights, missed, styles.T).take(likelihood > 0)
