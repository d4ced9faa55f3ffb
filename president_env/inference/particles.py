"""The hands that one seat may hold, weighted by how well they explain its moves.

Cards are `rank_counts`, and a *chair* is `position * players + seat`.
"""

from typing import NamedTuple

import numpy as np

from president_env.inference.exchanges import Exchanges
from president_env.agents.search.policies import Judge
from president_env.inference.past import History, Past
from president_env.rules.events import GAVE, PASSED

# The log-odds that a hand loses for each unit of logit by which the network prefers another move:
# fewer where its exchange is a guess, and few past the cost of a slip, which anybody can make.
SURE, GUESSED, SLIP, PAST_A_SLIP = 25.0, 5.0, 5.0, 0.7
DOUBTFUL = 0.2  # of a seat's best odds. Hands below it are dropped by lot, and the rest weigh more.


class Suspects(NamedTuple):
    """In the order of their chairs, and then of their cards."""

    chairs: np.ndarray
    cards: np.ndarray
    weights: np.ndarray
    missed: np.ndarray  # the chance that such a hand would not have been among these
    surprise: np.ndarray  # the log-odds that its moves have cost it

    def take(self, rows: np.ndarray | slice) -> "Suspects":
        return Suspects(*(column[rows] for column in self))

    def of(self, chair: int) -> "Suspects":
        return self.take(slice(*self.chairs.searchsorted([chair, chair + 1])))

    def find(self, cards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For one chair: the rows of `cards` that are among these, and their places here."""
        places = self.cards.searchsorted(cards)
        rows = (np.append(self.cards, -1)[places] == cards).nonzero()[0]
        return rows, places[rows]


def some_hands(
    odds: np.ndarray, sizes: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row, up to `counts` distinct hands of its size: their rows, cards and chances.

    A hand's odds are the product of `odds[row, rank, cards of it]`. All hands are laid end to end,
    each as long as its odds, and those are taken that lie under evenly spaced marks.
    """
    wanted = np.arange(sizes.max(initial=0) + 1)[:, None] - np.arange(5)
    ways, shares = np.tile(wanted[:, 0] == 0, (len(odds), 1)) * 1.0, []
    for rank in range(odds.shape[1]):
        each = odds[:, rank, None] * ways[:, wanted.clip(0)] * (wanted >= 0)
        ways = each.sum(axis=2)
        shares.append(each / ways[..., None].clip(1e-300))  # by row, cards wanted and cards taken
    rows, start, span = np.arange(len(odds)), rng.random(len(odds)), counts * 1.0
    cards = np.zeros(len(odds), np.int64)
    for rank in reversed(range(odds.shape[1])):
        spans = span[:, None] * shares[rank][rows, sizes]
        ends = start[:, None] + spans.cumsum(axis=1)
        parents, taken = (np.floor(ends) > np.floor(ends - spans)).nonzero()
        span, rows, sizes = spans[parents, taken], rows[parents], sizes[parents] - taken
        start, cards = ends[parents, taken] - span, cards[parents] + (taken << 4 * rank)
    return rows, cards, span.clip(0, 1)


class Sieve:
    """Puts hands to the network at each of their seat's earlier turns."""

    def __init__(self, past: Past, history: History, exchanges: Exchanges, judge: Judge) -> None:
        self.past, self.exchanges, self.judge = past, exchanges, judge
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

    def sift(self, hands: Suspects, rng: np.random.Generator) -> Suspects:
        chairs, firsts = hands.chairs, self.counts.cumsum() - self.counts
        gave, got = self.exchanges.guess(*np.divmod(chairs, self.players), hands.cards)
        steep = np.where(self.exchanges.up.ravel() > 0, GUESSED, SURE)[chairs]
        (odds, lived), surprise = np.ones((2, len(chairs))), np.zeros(len(chairs))
        rows = np.arange(len(chairs))
        for nth in range(self.counts.max()):
            if not len(rows := rows[self.counts[chairs[rows]] > nth]):
                break
            turns = self.order[firsts[chairs[rows]] + nth]
            held = hands.cards[rows] + self.gone_since[turns]
            engine = self.past.suppose(turns, held, gave[rows] - self.given_since[turns], got[rows])
            regrets = self.judge.regrets(engine, self.actions[turns])
            costs = np.minimum(steep[rows] * regrets, SLIP + PAST_A_SLIP * regrets)
            surprise[rows] += costs
            now, starts = (
                odds[rows] * np.exp(-costs),
                np.diff(chairs[rows], prepend=-1).nonzero()[0],
            )
            best = np.maximum.reduceat(now, starts).repeat(np.diff(starts, append=len(rows)))
            chances = np.minimum(now / (DOUBTFUL * best), 1)
            stays = rng.random(len(rows)) < chances
            odds[rows], lived[rows] = stays * now / chances, lived[rows] * chances
            rows = rows[stays]
        missed = 1 - (1 - hands.missed) * lived
        return Suspects(chairs, hands.cards, hands.weights * odds, missed, surprise).take(odds > 0)
