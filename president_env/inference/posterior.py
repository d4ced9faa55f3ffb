"""The posterior over the hidden cards, given a model of how the other seats choose their moves.

Hardly one deal in a thousand explains those moves. But a seat's moves depend on its own cards
alone, so the deals are built seat by seat:

1. Hands are proposed for most seats independently, and filtered by each seat's own moves.
2. The survivors that share no card are combined into partial deals.
3. Where suits are visible, each further seat draws from what those deals leave, and is filtered.
4. The last seat gets the rest, and is filtered too.

Every step is importance sampling, with weights that undo its bias. Cards are faces (see
`faces.py`), and a *chair* is `position * players + seat`.
"""

import itertools
from typing import NamedTuple

import numpy as np

from president_env.engine.engine import Engine
from president_env.inference.exchanges import Exchanges
from president_env.inference.faces import FACTORIALS
from president_env.inference.history import History
from president_env.inference.particles import (
    OpponentModel,
    ParticleFilter,
    Particles,
    propose_hands,
)
from president_env.inference.past import Past
from president_env.inference.proposal import Proposal
from president_env.inference.weighted import Sample, WeightedWorlds, priority_sample
from president_env.rules.cards import rank_counts

MOST_COMBINED = 1000  # partial deals, and hands, in one combination: it tries all their pairs
MOST_DEALS = 20_000  # that a combination keeps, unless more hands than that were tried
# Where suits are visible, more than two hands that were drawn independently hardly ever fit
# together. So each further seat draws from what a few of the partial deals, its parents, have left.
INDEPENDENT_HANDS = 2
PARENTS = 150
FACE_DOWN = 0  # as the last seat, where the rest lies in no hand (H12). Seat 0 is the observer.


class WeightedDeals(NamedTuple):
    """D weighted deals of one position, in which some seats may have no hand yet."""

    hands: np.ndarray  # (D, players)
    rest: np.ndarray  # (D,): the unseen cards that are in none of them
    weights: np.ndarray  # (D,)

    def with_hands(
        self, rows: np.ndarray, seat: int, cards: np.ndarray, weights: np.ndarray
    ) -> "WeightedDeals":
        """Return these rows' deals (D,), with new weights and a hand for one more seat."""
        hands = self.hands[rows]
        hands[:, seat] = cards
        return WeightedDeals(hands, self.rest[rows] - cards, weights)


class Extended(NamedTuple):
    """A position's deals in which one more seat has a hand, and that seat's distinct hands."""

    deals: WeightedDeals
    particles: Particles


class Posterior:
    """The posterior of N positions with whole histories.

    Args:
        dealt: one sampled world of each position.
        beliefs: shape (N, players - 1, 14, 5), as a belief network gives them. They make a better
            proposal.
        styles: shape (N, players, K), the prior over the model's styles, if it has several.
    """

    def __init__(
        self,
        history: History,
        dealt: Engine,
        model: OpponentModel,
        rng: np.random.Generator,
        beliefs: np.ndarray | None = None,
        styles: np.ndarray | None = None,
    ) -> None:
        seen, rules = history.seen, dealt.rules
        self.faces, self.players, self.rng = history.faces, rules.players, rng
        self.own, self.unseen = seen.face("hand"), seen.face("unseen")
        self.past = Past(dealt, history)
        self.exchanges = Exchanges(seen, rules, history.played)
        self.filter = ParticleFilter(self.past, history, self.exchanges, model).filter
        self.proposal = Proposal(seen, rules, self.exchanges, self.past.opener, beliefs)
        chairs = len(seen) * self.players
        self.styles = np.ones((chairs, 1)) if styles is None else styles.reshape(chairs, -1)

        # Which seats get their hands in which step. These have shape (N, players), but for `last`.
        seats = np.arange(self.players)
        self.sizes = seen.seats["cards"] * (seats > 0)
        some_face_down = self.faces.counts(self.unseen).sum(axis=1) > self.sizes.sum(axis=1)
        self.last = np.where(some_face_down, FACE_DOWN, self.sizes.argmax(axis=1))
        drawing = (seats > 0) & (seats != self.last[:, None])
        suited_hands = drawing & (self.sizes > 0) & self.faces.suits
        self.dependent = suited_hands & (suited_hands.cumsum(axis=1) > INDEPENDENT_HANDS)
        self.independent = drawing & ~self.dependent  # an empty hand still tells of a seat's style

    def worlds(self, tried: np.ndarray, wanted: np.ndarray) -> tuple[WeightedWorlds, np.ndarray]:
        """Draw up to `wanted` (N,) distinct worlds, from `tried` (N,) hands for each seat.

        A position may get none. It also returns the posterior (N, players, K) of the styles.
        """
        positions = range(len(tried))
        survivors = [self.filter(self._propose_independently(tried), self.rng)]
        deals = [self._combine(row, survivors[0], tried[row]) for row in positions]
        for seat in self.dependent.any(axis=0).nonzero()[0]:
            rows = self.dependent[:, seat].nonzero()[0]
            extended = [self._draw_from_rest(row, seat, deals[row], tried[row]) for row in rows]
            survivors.append(self._filter_deals(deals, rows, np.full(len(rows), seat), extended))
        extended = [self._give_the_rest(row, deals[row], tried[row]) for row in positions]
        survivors.append(self._filter_deals(deals, np.array(positions), self.last, extended))

        samples, worlds = [], []
        styles = self.styles.reshape(len(positions), self.players, -1).copy()
        for row in positions:
            sample = self._resample(row, deals[row], survivors, wanted[row], styles[row])
            hands = deals[row].hands[sample.rows]
            exchanged = self.exchanges.draw(row, hands, self.rng)
            samples.append(sample)
            worlds.append((np.full(len(hands), row), hands, *exchanged))
        engine = self.past.now(*map(np.concatenate, zip(*worlds, strict=True)))
        return WeightedWorlds(engine, samples), styles

    def _propose_independently(self, tried: np.ndarray) -> Particles:
        """Propose hands for each seat that draws without regard to the others (step 1)."""
        rows, seats = self.independent.nonzero()
        chairs = rows * self.players + seats
        factors, sizes = self.proposal.factors[chairs], self.sizes[rows, seats]
        which, hands, inclusion = propose_hands(
            factors, sizes, tried[rows], self.faces.shifts, self.rng
        )
        chairs = chairs[which]
        weights = self.proposal.product(self.proposal.prior, chairs[:, None], hands) / inclusion
        return Particles(chairs, hands, weights, 1 - inclusion, self.styles[chairs])

    def _combine(self, row: int, particles: Particles, tried: int) -> WeightedDeals:
        """Return the partial deals that the independent seats' hands make together (step 2)."""
        only_ours = np.zeros((1, self.players), np.int64)
        only_ours[0, 0] = self.own[row]
        deals = WeightedDeals(only_ours, self.unseen[[row]], np.ones(1))
        for seat in (self.independent[row] & (self.sizes[row] > 0)).nonzero()[0]:
            hands = particles.of(row * self.players + seat)
            some_deals, deal_weights = self._thin(MOST_COMBINED, deals.weights)
            some_hands, hand_weights = self._thin(MOST_COMBINED, hands.weights)
            needed = self.faces.cards(hands.cards[some_hands])
            available = self.faces.cards(deals.rest[some_deals])
            fitting = np.flatnonzero(needed & ~available[:, None] == 0)
            deal, hand = np.divmod(fitting, max(len(some_hands), 1))
            weights = deal_weights[deal] * hand_weights[hand]
            kept, weights = self._thin(max(MOST_DEALS, tried), weights)
            cards = hands.cards[some_hands[hand[kept]]]
            deals = deals.with_hands(some_deals[deal[kept]], seat, cards, weights)
        return deals

    def _draw_from_rest(self, row: int, seat: int, deals: WeightedDeals, tried: int) -> Extended:
        """Let this seat draw from what the deals leave, for about `tried` new deals (step 3)."""
        chair = row * self.players + seat
        parents, parent_weights = self._thin(PARENTS, deals.weights)
        holds = self.faces.counts(deals.rest[parents]) * self._share_of_each_card(row, seat)
        which, hands, inclusion = propose_hands(
            np.stack([1 - holds, holds], axis=2),
            self.sizes[row, seat].repeat(len(parents)),
            tried * parent_weights / parent_weights.sum(),
            self.faces.shifts,
            self.rng,
        )
        prior = self.proposal.product(self.proposal.prior, chair, hands)
        weights = parent_weights[which] * prior / inclusion
        distinct, firsts = np.unique(hands, return_index=True)
        particles = self._particles(chair, distinct, np.ones(len(distinct)), inclusion[firsts])
        return Extended(deals.with_hands(parents[which], seat, hands, weights), particles)

    def _share_of_each_card(self, row: int, seat: int) -> np.ndarray:
        """Return the probability (cards,) that a card goes to this seat and not to a later one."""
        factors = self.proposal.factors[row * self.players : (row + 1) * self.players] + 1e-12
        odds = factors[..., 1] / factors[..., 0]
        odds[FACE_DOWN] = 1
        seats = np.arange(self.players)
        later = self.dependent[row] & (seats > seat) | (seats == self.last[row])
        share = odds[seat] / (odds[seat] + odds[later].sum(axis=0))
        return share.clip(1e-9, 1 - 1e-9)

    def _give_the_rest(self, row: int, deals: WeightedDeals, tried: int) -> Extended:
        """Complete the deals, and choose up to `tried` of the last seat's hands (step 4)."""
        hands, rest, weights = deals
        seat = self.last[row]
        chair = row * self.players + seat
        distinct, which = np.unique(rest, return_inverse=True)
        if seat != FACE_DOWN:
            hands[:, seat] = rest
        by_rank = rank_counts(hands) if self.faces.suits else hands
        weights = weights * self.exchanges.ways(row, by_rank)
        if seat == FACE_DOWN:  # such cards make no moves, so only the luck of the deal weighs them
            weights /= FACTORIALS[self.faces.counts(distinct)].prod(axis=1)[which]
            nothing = distinct[:0]
            particles = self._particles(chair, nothing, nothing, nothing)
            return Extended(WeightedDeals(hands, rest, weights), particles)

        weights *= self.proposal.product(self.proposal.prior, chair, distinct)[which]
        tilt = self.proposal.product(self.proposal.tilt, chair, distinct)
        promise = np.bincount(which, weights) * tilt
        kept, raised = self._thin(tried, promise)
        inclusion = promise[kept] / raised
        particles = self._particles(chair, distinct[kept], 1 / inclusion, inclusion)
        return Extended(WeightedDeals(hands, rest, weights), particles)

    def _particles(
        self, chair: int, hands: np.ndarray, weights: np.ndarray, inclusion: np.ndarray
    ) -> Particles:
        """Return one chair's hands as particles, each drawn with the probability `inclusion`."""
        chairs = np.full(len(hands), chair)
        return Particles(chairs, hands, weights, 1 - inclusion, self.styles[chairs])

    def _filter_deals(
        self,
        deals: list[WeightedDeals],
        rows: np.ndarray,
        seats: np.ndarray,
        extended: list[Extended],
    ) -> Particles:
        """Filter the new hands of these positions' `seats`, all in one batch.

        The extended deals whose hands survive replace the positions' `deals`, with their weights
        times the likelihood. It returns the survivors.
        """
        columns = zip(*(particles for _, particles in extended), strict=True)
        survivors = self.filter(Particles(*map(np.concatenate, columns)), self.rng)
        for row, seat, (new, _) in zip(rows, seats, extended, strict=True):
            if seat != FACE_DOWN:
                hands = survivors.of(row * self.players + seat)
                kept, which = hands.find(new.hands[:, seat])
                weights = new.weights[kept] * hands.weights[which]
                new = WeightedDeals(new.hands[kept], new.rest[kept], weights)
            deals[row] = new
        return survivors

    def _thin(self, count: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep at most `count` rows in order, with new weights that leave every sum unbiased."""
        rows = weights.nonzero()[0]
        if len(rows) <= count:
            return rows, weights[rows]
        sample = priority_sample(weights, count, 0, self.rng)
        rows = np.sort(sample.rows)
        return rows, np.maximum(weights[rows], sample.thresholds[-1])

    def _resample(
        self,
        row: int,
        deals: WeightedDeals,
        survivors: list[Particles],
        count: int,
        styles: np.ndarray,
    ) -> Sample:
        """Choose up to `count` deals, and write what all of them say into `styles` (players, K)."""
        rows = deals.weights.nonzero()[0]
        weights = deals.weights[rows] / deals.weights[rows].sum()
        # Many deals share each hand, so the effective sample size goes by the hands.
        inverse_ess = 0.0
        for seat, particles in itertools.product(range(1, self.players), survivors):
            hands = particles.of(row * self.players + seat)
            if len(rows) and len(hands.cards):
                _, which = hands.find(deals.hands[rows, seat])
                marginal = np.bincount(which, weights, len(hands.cards))
                inverse_ess += marginal**2 @ hands.missed
                styles[seat] = marginal @ hands.styles
        sample = priority_sample(weights, count, inverse_ess, self.rng)
        return sample._replace(rows=rows[sample.rows])
