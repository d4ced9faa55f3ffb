"""The posterior over the hidden cards, given a model of how the other seats choose their moves.

Hardly one deal in a thousand explains those moves. But a seat's moves depend on its own cards
alone, so hands are proposed and filtered seat by seat, and the survivors are then fitted together
into deals. Every step is importance sampling, with weights that undo its bias. Cards are faces.
"""

import itertools
from typing import NamedTuple

import numpy as np

from president_env.engine.engine import Engine
from president_env.inference.exchanges import Exchanges
from president_env.inference.faces import FACTORIALS, Faces
from president_env.inference.history import History
from president_env.inference.knowledge import known_opener
from president_env.inference.particles import (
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
# Where suits are visible, more hands than these that were drawn apart hardly ever fit together. So
# each further seat draws from what some of the deals so far, its parents, have left.
APART, PARENTS = 2, 150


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


class Posterior:
    """The posterior of N positions with whole histories. `dealt` has one sampled world of each.

    `beliefs` (N, players - 1, 14, 5), as a belief network gives them, make a better proposal.
    `styles` (N, players, K) are the prior probabilities of the model's styles, if it has several.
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
        seen, self.faces = history.seen, history.faces
        self.rng, self.players = rng, dealt.rules.players
        self.past = Past(dealt, history)
        self.exchanges = Exchanges(seen, dealt.rules, history.played)
        self.filter = ParticleFilter(self.past, history, self.exchanges, model).filter
        self.own, self.unseen = seen.face("hand"), seen.face("unseen")
        prior = self.exchanges.prior_weights(self.past.opener)
        opener, card = known_opener(seen, dealt.rules)
        rows, kinds = self.faces.counts(card).nonzero()
        holds = opener[rows, None] == np.arange(self.players)
        prior[rows, :, kinds] *= np.arange(5) == holds[..., None]
        self.prior = prior.reshape(-1, *prior.shape[2:])  # by chair
        self.styles = np.ones((len(self.prior), 1)) if styles is None else np.vstack(list(styles))
        # Hands are proposed as chance deals them, times a factor that leans to the beliefs.
        left = self.faces.counts(self.unseen).repeat(self.players, axis=0)[..., None] - range(5)
        self.by_chance = self.prior / FACTORIALS[left.clip(-1)]
        self.leaning = np.ones(self.prior.shape) if beliefs is None else self._leaning(beliefs)
        self.sizes = seen.seats["cards"] * (np.arange(self.players) > 0)
        # The largest hand is what the others leave. With 0 here, that lies face down (H12).
        face_down = self.faces.counts(self.unseen).sum(axis=1) > self.sizes.sum(axis=1)
        self.last = np.where(face_down, 0, self.sizes.argmax(axis=1))
        others = np.arange(self.players) * (np.arange(self.players) != self.last[:, None])
        drawing = (others * self.sizes > 0) & self.faces.suits
        self.late = drawing & (drawing.cumsum(axis=1) > APART)  # (N, players)
        self.apart = (others > 0) & ~self.late  # an empty hand still tells of its seat's style

    def worlds(self, tried: np.ndarray, wanted: np.ndarray) -> tuple[WeightedWorlds, np.ndarray]:
        """Draw up to `wanted` (N,) distinct worlds, from `tried` (N,) hands for each seat.

        A position may get none. It also returns the posterior (N, players, K) of the styles.
        """
        filtered = [self.filter(self._propose(tried), self.rng)]
        deals = [self._fit(row, filtered[0], count) for row, count in enumerate(tried)]
        for seat in self.late.any(axis=0).nonzero()[0]:
            rows = self.late[:, seat].nonzero()[0]
            drawn = [self._draw_late(row, seat, deals[row], tried[row]) for row in rows]
            filtered.append(self._weigh(deals, rows, rows * 0 + seat, drawn))
        drawn = [self._leave_over(row, deals[row], count) for row, count in enumerate(tried)]
        filtered.append(self._weigh(deals, np.arange(len(tried)), self.last, drawn))

        samples, chosen = [], []
        styles = self.styles.reshape(len(wanted), self.players, -1).copy()
        for row, count in enumerate(wanted):
            samples.append(found := self._choose(row, deals[row], filtered, count, styles[row]))
            held = deals[row].hands[found.rows]
            chosen.append((found.rows * 0 + row, held, *self.exchanges.draw(row, held, self.rng)))
        engine = self.past.now(*map(np.concatenate, zip(*chosen, strict=True)))
        return WeightedWorlds(engine, samples), styles

    def _propose(self, tried: np.ndarray) -> Particles:
        """Propose particles for the seats that draw apart."""
        rows, seats = self.apart.nonzero()
        chairs = rows * self.players + seats
        proposal = (self.by_chance * self.leaning)[chairs]
        which, cards, chances = propose_hands(
            proposal, self.sizes[rows, seats], tried[rows], self.faces.shifts, self.rng
        )
        weights = self._product(self.prior, chairs[which, None], cards) / chances
        return Particles(chairs[which], cards, weights, 1 - chances, self.styles[chairs[which]])

    def _leaning(self, beliefs: np.ndarray) -> np.ndarray:
        if self.faces.suits:  # a seat's expected cards of a rank are shared among the unseen ones
            unseen = Faces(suits=False).counts(rank_counts(self.unseen)).clip(1)
            held = (beliefs @ np.arange(5) / unseen[:, None]).clip(0, 1).repeat(4, axis=2)[..., :53]
            beliefs = np.stack([1 - held, held, *[0 * held] * 3], axis=3)
        by_chair = np.insert(beliefs, 0, 0, axis=1).reshape(self.prior.shape) + 0.002
        return (by_chair * (self.by_chance > 0) / self.by_chance.clip(1e-300)) ** BELIEF_WEIGHT

    def _product(
        self, factors: np.ndarray, chairs: np.ndarray | int, cards: np.ndarray
    ) -> np.ndarray:
        """Multiply for each hand (P,) its kinds' factors, which are shaped like the prior."""
        return factors[chairs, np.arange(factors.shape[1]), self.faces.counts(cards)].prod(axis=1)

    def _fit(self, row: int, particles: Particles, count: int) -> WeightedDeals:
        """Return the deals that the hands which were drawn apart make together."""
        only_ours = self.own[row] * np.eye(1, self.players, dtype=int)
        deals = WeightedDeals(only_ours, self.unseen[[row]], np.ones(1))
        for seat in (self.apart[row] & (self.sizes[row] > 0)).nonzero()[0]:
            its, cards_of = particles.of(row * self.players + seat), self.faces.cards
            old, weights = self._thin(PARTS, deals.weights)
            new, its_weights = self._thin(PARTS, its.weights)
            fits = cards_of(its.cards[new]) & ~cards_of(deals.rest[old])[:, None] == 0
            i, j = np.divmod(np.flatnonzero(fits), max(len(new), 1))
            some, weights = self._thin(max(DEALS, count), weights[i] * its_weights[j])
            deals = deals.with_hands(old[i[some]], seat, its.cards[new[j[some]]], weights)
        return deals

    def _draw_late(
        self, row: int, seat: int, deals: WeightedDeals, count: int
    ) -> tuple[WeightedDeals, Particles]:
        """Return about `count` deals in which this seat has drawn too, and its hands in them."""
        chair, (parents, weights) = row * self.players + seat, self._thin(PARENTS, deals.weights)
        # Each card goes to this seat or to a later one, by the odds that each of them holds it.
        factors = (self.by_chance * self.leaning)[row * self.players :][: self.players] + 1e-12
        odds, seats = factors[..., 1] / factors[..., 0], np.arange(self.players)
        odds[0] = 1  # of lying face down
        later = self.late[row] & (seats > seat) | (seats == self.last[row])
        share = odds[seat] / (odds[seat] + odds[later].sum(axis=0))
        held = self.faces.counts(deals.rest[parents]) * share.clip(1e-9, 1 - 1e-9)
        which, cards, chances = propose_hands(
            np.stack([1 - held, held], axis=2),
            self.sizes[row, seat].repeat(len(parents)),
            count * weights / weights.sum(),
            self.faces.shifts,
            self.rng,
        )
        weights = weights[which] * self._product(self.prior, chair, cards) / chances
        distinct, firsts = np.unique(cards, return_index=True)
        its = self._particles(chair, distinct, np.ones(len(distinct)), chances[firsts])
        return deals.with_hands(parents[which], seat, cards, weights), its

    def _leave_over(
        self, row: int, deals: WeightedDeals, count: int
    ) -> tuple[WeightedDeals, Particles]:
        """Return the whole deals, and up to `count` of the hands left to the last seat."""
        (hands, rest, weights), last = deals, self.last[row]
        chair, (cards, which) = row * self.players + last, np.unique(rest, return_inverse=True)
        if last:
            hands[:, last] = rest
        weights = weights * self.exchanges.ways(
            row, rank_counts(hands) if self.faces.suits else hands
        )
        if not last:
            weights /= FACTORIALS[self.faces.counts(cards)].prod(axis=1)[which]
            return WeightedDeals(hands, rest, weights), self._particles(chair, *[cards[:0]] * 3)
        weights *= self._product(self.prior, chair, cards)[which]
        totals = np.bincount(which, weights) * self._product(self.leaning, chair, cards)
        kept, thinned = self._thin(count, totals)
        chances = totals[kept] / thinned
        its = self._particles(chair, cards[kept], 1 / chances, chances)
        return WeightedDeals(hands, rest, weights), its

    def _particles(
        self, chair: int, cards: np.ndarray, weights: np.ndarray, chances: np.ndarray
    ) -> Particles:
        chairs = np.full(len(cards), chair)
        return Particles(chairs, cards, weights, 1 - chances, self.styles[chairs])

    def _weigh(
        self,
        deals: list[WeightedDeals],
        rows: np.ndarray,
        seats: np.ndarray,
        drawn: list[tuple[WeightedDeals, Particles]],
    ) -> Particles:
        """Filter the hands that were drawn for these rows, and weight their `deals` in place."""
        columns = zip(*(particles for _, particles in drawn), strict=True)
        filtered = self.filter(Particles(*map(np.concatenate, columns)), self.rng)
        for row, seat, (found, _) in zip(rows, seats, drawn, strict=True):
            if seat:
                its = filtered.of(row * self.players + seat)
                kept, which = its.find(found.hands[:, seat])
                found = WeightedDeals(
                    found.hands[kept], found.rest[kept], found.weights[kept] * its.weights[which]
                )
            deals[row] = found
        return filtered

    def _thin(self, count: int, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep at most `count` rows in order, with new weights that leave every sum unbiased."""
        rows = weights.nonzero()[0]
        if len(rows) <= count:
            return rows, weights[rows]
        found = priority_sample(weights, count, 0, self.rng)
        rows = np.sort(found.rows)
        return rows, np.maximum(weights[rows], found.thresholds[-1])

    def _choose(
        self,
        row: int,
        deals: WeightedDeals,
        filtered: list[Particles],
        count: int,
        styles: np.ndarray,
    ) -> Sample:
        """Choose some deals, and write what all of them say into `styles` (players, K)."""
        rows, noise = deals.weights.nonzero()[0], 0.0
        weights = deals.weights[rows] / deals.weights[rows].sum()
        for seat, particles in itertools.product(range(1, self.players), filtered):
            if len(rows) and len((its := particles.of(row * self.players + seat)).cards):
                shares = np.bincount(its.find(deals.hands[rows, seat])[1], weights, len(its.cards))
                noise, styles[seat] = noise + shares**2 @ its.missed, shares @ its.styles
        found = priority_sample(weights, count, noise, self.rng)
        return found._replace(rows=rows[found.rows])
