"""The posterior over the hidden cards, given a model of how the other seats choose their moves.

Hardly one deal in a thousand explains those moves. But a seat's moves depend on its own cards
alone, so hands are proposed and filtered seat by seat, and the survivors are then fitted together
into deals. Every step is importance sampling, with weights that undo its bias. Cards are faces.
"""

import numpy as np

from president_env.engine.engine import Engine
from president_env.inference.exchanges import Exchanges
from president_env.inference.faces import FACTORIALS
from president_env.inference.history import History
from president_env.inference.knowledge import known_opener
from president_env.inference.particles import (
    SLIP,
    OpponentModel,
    ParticleFilter,
    Particles,
    propose_hands,
)
from president_env.inference.past import Past
from president_env.inference.weighted import Sample, WeightedWorlds, priority_sample
from president_env.rules.cards import rank_counts

BELIEF_WEIGHT = 0.8  # in the proposal. Beliefs only choose the hands to try, and weigh none.
PARTS, DEALS = 1000, 20_000  # about the most that go into one fitting, and that come out of it
CLEAN = 0.3  # worlds explain the moves if nobody has slipped in this share of them


class Posterior:
    """The posterior of N positions with whole histories. `dealt` has one sampled world of each.

    `beliefs` (N, players - 1, 14, 5), as a belief network gives them, make a better proposal.
    """

    def __init__(
        self,
        history: History,
        dealt: Engine,
        model: OpponentModel,
        rng: np.random.Generator,
        beliefs: np.ndarray | None = None,
    ) -> None:
        seen, self.faces, self.beliefs = history.seen, history.faces, beliefs
        self.rng, self.players = rng, dealt.rules.players
        self.past, self.exchanges = (
            Past(dealt, history),
            Exchanges(seen, dealt.rules, history.played),
        )
        self.filter = ParticleFilter(self.past, history, self.exchanges, model).filter
        self.own, self.unseen = seen.face("hand"), seen.face("unseen")
        prior = self.exchanges.prior_weights(self.past.opener)
        opener, card = known_opener(seen, dealt.rules)
        rows, kinds = self.faces.counts(card).nonzero()
        holds = opener[rows, None] == np.arange(self.players)
        prior[rows, :, kinds] *= np.arange(5) == holds[..., None]
        self.prior = prior.reshape(-1, *prior.shape[2:])  # by chair
        self.sizes = seen.seats["cards"] * (np.arange(self.players) > 0)
        # The largest hand is what the others leave. With 0 here, that lies face down (H12).
        face_down = self.faces.counts(self.unseen).sum(axis=1) > self.sizes.sum(axis=1)
        self.last = np.where(face_down, 0, self.sizes.argmax(axis=1))

    def worlds(self, tried: np.ndarray, wanted: np.ndarray) -> tuple[WeightedWorlds, np.ndarray]:
        """Up to `wanted` (N,) distinct worlds, from `tried` (N,) hands for each seat.

        It also returns a verdict (N,): 1 if they explain the moves, -1 if they need slips, and 0 if
        there are none.
        """
        hands = self.filter(self._propose(tried), self.rng)
        fitted = (self._fit(row, hands, count) for row, count in enumerate(tried))
        deals, weights, left = zip(*fitted, strict=True)
        lasts = self.filter(Particles(*map(np.concatenate, zip(*left, strict=True))), self.rng)
        samples, chosen, verdicts = [], [], np.zeros(len(wanted), int)
        for row, count in enumerate(wanted):
            by_seat = [
                (lasts if seat == self.last[row] else hands).of(row * self.players + seat)
                for seat in range(self.players)
            ]
            found, clean = self._choose(row, deals[row], weights[row], by_seat, count)
            verdicts[row] = (1 if clean >= CLEAN else -1) * (len(found.rows) > 0)
            samples.append(found)
            held = deals[row][found.rows]
            chosen.append((found.rows * 0 + row, held, *self.exchanges.draw(row, held, self.rng)))
        engine = self.past.now(*map(np.concatenate, zip(*chosen, strict=True)))
        return WeightedWorlds(engine, samples), verdicts

    def _propose(self, tried: np.ndarray) -> Particles:
        """Particles for all but the last seats."""
        rows, seats = ((self.sizes > 0) & (np.arange(self.players) != self.last[:, None])).nonzero()
        chairs = rows * self.players + seats
        left = self.faces.counts(self.unseen[rows])[..., None] - range(5)
        proposal = self.prior[chairs] / FACTORIALS[left.clip(-1)]
        if self.beliefs is not None:
            believed = (self.beliefs[rows, seats - 1] + 0.002) ** BELIEF_WEIGHT
            proposal = proposal ** (1 - BELIEF_WEIGHT) * believed
        which, cards, chances = propose_hands(
            proposal, self.sizes[rows, seats], tried[rows], self.faces.shifts, self.rng
        )
        weights = self._prior_of(chairs[which, None], cards) / chances
        return Particles(chairs[which], cards, weights, 1 - chances, 0 * chances)

    def _prior_of(self, chairs: np.ndarray | int, cards: np.ndarray) -> np.ndarray:
        kinds = np.arange(self.prior.shape[1])
        return self.prior[chairs, kinds, self.faces.counts(cards)].prod(axis=1)

    def _fit(
        self, row: int, hands: Particles, count: int
    ) -> tuple[np.ndarray, np.ndarray, Particles]:
        """Deals (D, players), their weights (D,), and up to `count` hands that they leave over."""
        deals, weights, rest = np.zeros((1, self.players), np.int64), np.ones(1), self.unseen[[row]]
        deals[:, 0], last, cards_of = self.own[row], self.last[row], self.faces.cards
        for seat in np.setdiff1d(self.sizes[row].nonzero()[0], last):
            kept, weights = self._thin(PARTS, weights)
            deals, rest, its = deals[kept], rest[kept], hands.of(row * self.players + seat)
            kept, its_weights = self._thin(PARTS, its.weights)
            fits = cards_of(its.cards[kept]) & ~cards_of(rest)[:, None] == 0
            old, new = np.divmod(np.flatnonzero(fits), max(len(kept), 1))
            some, weights = self._thin(max(DEALS, count), weights[old] * its_weights[new])
            deals, rest, cards = deals[old[some]], rest[old[some]], its.cards[kept[new[some]]]
            deals[:, seat], rest = cards, rest - cards
        chair, (cards, which) = row * self.players + last, np.unique(rest, return_inverse=True)
        if last:
            deals[:, last] = rest
        ways = self.exchanges.ways(row, rank_counts(deals) if self.faces.suits else deals)
        if not last:
            weights /= FACTORIALS[self.faces.counts(cards)].prod(axis=1)[which]
            return deals, weights * ways, hands.take(slice(0))
        weights *= ways * self._prior_of(chair, cards)[which]
        kept, thinned = self._thin(count, totals := np.bincount(which, weights))
        chances = totals[kept] / thinned
        left = Particles(kept * 0 + chair, cards[kept], 1 / chances, 1 - chances, 0 * chances)
        return deals, weights, left

    def _thin(self, count: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At most `count` rows in their order, with new weights that keep every sum unbiased."""
        rows = weights.nonzero()[0]
        if len(rows) <= count:
            return rows, weights[rows]
        found = priority_sample(weights, count, 0, self.rng)
        rows = np.sort(found.rows)
        return rows, np.maximum(weights[rows], found.thresholds[-1])

    def _choose(
        self, row: int, deals: np.ndarray, weights: np.ndarray, by_seat: list[Particles], count: int
    ) -> tuple[Sample, float]:
        """Some of the deals, and the share of them all in which nobody has slipped."""
        if last := self.last[row]:
            rows, which = by_seat[last].find(deals[:, last])
            weights = np.bincount(rows, weights[rows] * by_seat[last].weights[which], len(weights))
        rows, noise = weights.nonzero()[0], 0.0
        weights, surprise = weights[rows] / weights[rows].sum(), np.zeros(len(rows))
        for seat in self.sizes[row].nonzero()[0]:
            its = by_seat[seat]
            which = its.find(deals[rows, seat])[1]
            noise += np.bincount(which, weights, len(its.cards)) ** 2 @ its.missed
            surprise = np.maximum(surprise, its.surprise[which])
        found = priority_sample(weights, count, noise, self.rng)
        return found._replace(rows=rows[found.rows]), weights @ (surprise < SLIP)
