"""Worlds in which a network would have played the hand so far as the other seats did.

Hardly one deal in a thousand passes that test. But a seat's moves depend on its own cards alone, so
hands are tried seat by seat, and those that pass are then fitted together. Cards are `rank_counts`.
"""

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.inference.exchanges import ORDERS, Exchanges, by_rank
from president_env.agents.search.policies import Judge
from president_env.inference.particles import SLIP, Sieve, Suspects, some_hands
from president_env.inference.weighted import Sample, Worlds, sample
from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine
from president_env.inference.past import History, Past
from president_env.rules.cards import sets_from_counts

FAITH = 0.8  # in the reader's beliefs. They only choose the hands to try, and weigh none.
PARTS, DEALS = 1000, 20_000  # the most that go into one fitting, and that come out of it
CLEAN = 0.3  # worlds explain the moves if nobody has slipped in this share of them


class Deduction:
    """For some positions. `dealt` has a sampled world of each, and the histories must be whole."""

    def __init__(
        self,
        seen: Seen,
        history: History,
        dealt: Engine,
        judge: Judge,
        reader: NeuralAgent,
        rng: np.random.Generator,
    ) -> None:
        self.rng, self.players = rng, dealt.rules.players
        self.past, self.exchanges = Past(dealt, history), Exchanges(history, dealt.rules.ranks)
        self.sieve = Sieve(self.past, history, self.exchanges, judge)
        self.beliefs = reader.beliefs(dealt.observe(0, version=1))
        self.own, self.unseen = seen.face("hand"), seen.face("unseen")
        self.odds = self.exchanges.deal_odds().reshape(-1, *self.beliefs.shape[2:])
        self.sizes = seen.seats["cards"] * (np.arange(self.players) > 0)
        # The largest hand is what the others leave. With 0 here, that lies face down (H12).
        face_down = by_rank(self.unseen).sum(axis=1) > self.sizes.sum(axis=1)
        self.last = np.where(face_down, 0, self.sizes.argmax(axis=1))

    def worlds(self, tried: np.ndarray, wanted: np.ndarray) -> tuple[Worlds, np.ndarray]:
        """By position: up to `wanted` worlds, from so many hands `tried` for each seat.

        And a verdict: 1 if they explain the moves, -1 if they need slips, and 0 if there are none.
        """
        hands = self.sieve.sift(self._suspects(tried), self.rng)
        deals, odds, left = zip(*(self._fit(r, hands, n) for r, n in enumerate(tried)), strict=True)
        lasts = Suspects(*map(np.concatenate, zip(*left, strict=True)))
        lasts, samples, chosen = self.sieve.sift(lasts, self.rng), [], []
        verdicts = np.zeros(len(wanted), int)
        for row, count in enumerate(wanted):
            chairs = range(row * self.players, (row + 1) * self.players)
            suspects = [
                (lasts if s == self.last[row] else hands).of(c) for s, c in enumerate(chairs)
            ]
            found, clean = self._choose(row, deals[row], odds[row], suspects, count)
            verdicts[row] = (1 if clean >= CLEAN else -1) * (len(found.rows) > 0)
            samples.append(found)
            held = deals[row][found.rows]
            chosen.append((found.rows * 0 + row, held, *self.exchanges.draw(row, held, self.rng)))
        engine = self.past.now(*map(np.concatenate, zip(*chosen, strict=True)))
        return Worlds(engine, samples), verdicts

    def _suspects(self, tried: np.ndarray) -> Suspects:
        """For all but the last seats."""
        rows, seats = ((self.sizes > 0) & (np.arange(self.players) != self.last[:, None])).nonzero()
        chairs, left = rows * self.players + seats, by_rank(self.unseen[rows])[..., None] - range(5)
        blind = self.odds[chairs] / ORDERS[left.clip(-1)]
        odds = blind ** (1 - FAITH) * (self.beliefs[rows, seats - 1] + 0.002) ** FAITH
        which, cards, chances = some_hands(odds, self.sizes[rows, seats], tried[rows], self.rng)
        weights = self._odds_of(chairs[which, None], cards) / chances
        return Suspects(chairs[which], cards, weights, 1 - chances, 0 * chances)

    def _odds_of(self, chairs: np.ndarray, cards: np.ndarray) -> np.ndarray:
        return self.odds[chairs, np.arange(self.odds.shape[1]), by_rank(cards)].prod(axis=1)

    def _fit(
        self, row: int, hands: Suspects, count: int
    ) -> tuple[np.ndarray, np.ndarray, Suspects]:
        """Deals by seat, their odds, and up to `count` hands that they leave the last seat."""
        deals, odds, rest = np.zeros((1, self.players), np.int64), np.ones(1), self.unseen[[row]]
        deals[:, 0], last = self.own[row], self.last[row]
        for seat in np.setdiff1d(self.sizes[row].nonzero()[0], last):
            (kept, odds), its = self._at_most(PARTS, odds), hands.of(row * self.players + seat)
            deals, rest = deals[kept], rest[kept]
            kept, weights = self._at_most(PARTS, its.weights)
            fits = sets_from_counts(its.cards[kept]) & ~sets_from_counts(rest)[:, None] == 0
            old, new = np.divmod(np.flatnonzero(fits), max(len(kept), 1))
            some, odds = self._at_most(DEALS, odds[old] * weights[new])
            deals, rest, cards = deals[old[some]], rest[old[some]], its.cards[kept[new[some]]]
            deals[:, seat], rest = cards, rest - cards
        chair, (cards, which) = row * self.players + last, np.unique(rest, return_inverse=True)
        if not last:
            odds /= ORDERS[by_rank(cards)].prod(axis=1)[which]
            return deals, odds * self.exchanges.ways(row, deals), hands.take(slice(0))
        deals[:, last] = rest
        odds *= self.exchanges.ways(row, deals) * self._odds_of(chair, cards)[which]
        kept, weights = self._at_most(count, totals := np.bincount(which, odds))
        chances = totals[kept] / weights
        left = Suspects(kept * 0 + chair, cards[kept], 1 / chances, 1 - chances, 0 * chances)
        return deals, odds, left

    def _at_most(self, count: int, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows in their order, and their weights."""
        rows = odds.nonzero()[0]
        if len(rows) <= count:
            return rows, odds[rows]
        found = sample(odds, count, 0, self.rng)
        rows = np.sort(found.rows)
        return rows, np.maximum(odds[rows], found.bars[-1])

    def _choose(
        self, row: int, deals: np.ndarray, odds: np.ndarray, suspects: list[Suspects], count: int
    ) -> tuple[Sample, float]:
        """Some of the deals, and the share of them all in which nobody has slipped."""
        if last := self.last[row]:
            rows, which = suspects[last].find(deals[:, last])
            odds = np.bincount(rows, odds[rows] * suspects[last].weights[which], len(odds))
        rows, noise = odds.nonzero()[0], 0.0
        odds, surprise = odds[rows] / odds[rows].sum(), np.zeros(len(rows))
        for seat in self.sizes[row].nonzero()[0]:
            its = suspects[seat]
            which = its.find(deals[rows, seat])[1]
            noise += np.bincount(which, odds, len(its.cards)) ** 2 @ its.missed
            surprise = np.maximum(surprise, its.surprise[which])
        found = sample(odds, count, noise, self.rng)
        return found._replace(rows=rows[found.rows]), odds @ (surprise < SLIP)
