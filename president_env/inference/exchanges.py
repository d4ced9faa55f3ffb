"""What the exchange says about the other hands. Every sampler of hidden cards asks it here.

Cards are faces (see `faces.py`) unless they are called cards. A seat's *whole* hand is what it
holds now and what it has played.
"""

from typing import NamedTuple

import numpy as np

from president_env.encoding.reader import Seen
from president_env.engine.deals import CHOOSE
from president_env.inference.faces import FACTORIALS, Faces, highest_cards, lowest_cards
from president_env.options import Rules, higher_suit_wins, tributes
from president_env.rules.cards import SINGLES, card_count, card_flags, in_rising_order
from president_env.rules.ops import bit_length, lowest_bit

ODD_TRIBUTE, ODD_GIFT = 0.002, 0.15  # ways that are allowed for what the usual ones cannot explain
_BY_RANK = Faces(suits=False)


class Pair(NamedTuple):
    """The two seats of one exchange. Each field has shape (N,)."""

    taker: np.ndarray
    giver: np.ndarray
    due: np.ndarray  # the cards of tribute; 0 where there is no such exchange
    owed: np.ndarray  # the cards that are still to be given back


class Exchanges:
    """The exchanges of N positions, as their observers know them.

    A history may give `played` (N, players), which has the suits that some versions do not show.

    Attributes:
        gave: shape (N, players), like all that follow. It is what a seat is known to have given.
        got: what it is known to have received.
        paid: the tribute among what it gave.
        low_enough: the cards that it can have kept, having paid its highest (C9).
        high_enough: those that it can have kept, having given back its lowest (P8).
        takes: it takes tribute in a pair that the observer is not in.
        partner: the other seat of such a pair.
        up: how many cards went up in such a pair, and `down` how many have come back.
    """

    def __init__(self, seen: Seen, rules: Rules, played: np.ndarray | None = None) -> None:
        seats, rows = seen.seats, np.arange(len(seen))
        self.faces, self.top = Faces(seen.encoding.suits), rules.ranks - 1
        self._clubs_lowest = self.faces.suits and not higher_suit_wins(rules)
        self.played = seen.played_faces() if played is None else played
        self.gave, self.got, self.paid, self.partner, self.up, self.down = np.zeros(
            (6, *seats.shape), np.int64
        )
        self.takes, self.pairs = np.zeros(seats.shape, bool), []
        self._gives_lowest = rules.give_back == "lowest"
        self.high_enough = np.full(seats.shape, -1, np.int64)
        sizes = seats["cards"] + seen.played().sum(axis=2)
        for place, most in enumerate(tributes(rules)):
            titles = place + 1, rules.players - place
            taker, giver = ((seats["title"] == title).argmax(axis=1) for title in titles)
            owed = seats["owed"][rows, taker].astype(np.int64)
            due = np.minimum(most * (taker != giver), sizes[rows, giver] + owed)
            self.pairs.append(Pair(taker, giver, due, owed))
            self._note(seen, self.pairs[-1], rules.blind_tribute)
        lowest = bit_length(lowest_bit(self._rising(self.paid))) - 1
        self.low_enough = self._rising(
            (2 << np.where(lowest < 0, 53, self._highest_equal(lowest))) - 1
        )

    def _note(self, seen: Seen, pair: Pair, blind: bool) -> None:
        """Note what the observer knows of one pair's exchange, or else that it is hidden."""
        (taker, giver, due, owed), rows = pair, np.arange(len(seen))
        ours = [seen.face(name) * (due > 0) for name in ("gave", "got")]
        up, down = (
            np.select([one == 0, other == 0], ours) for one, other in (pair[1::-1], pair[:2])
        )
        if blind:  # U12. Our highest cards rule out no deal that a true tribute would allow.
            had = self.faces.joined(seen.face("hand") + down, self.played[:, 0])
            up = np.where(taker == 0, self.faces.of(self._highest(self.faces.cards(had), due)), up)
        self.paid[rows, giver] += up
        _swap(self.gave, self.got, pair, up, down)
        if self._gives_lowest:
            self.high_enough[rows, taker] &= -1 << ((bit_length(down) - 1).clip(0) & ~3)
        rows = rows[(due > 0) & (taker != 0) & (giver != 0)]
        self.takes[rows, taker[rows]] = True
        for seat, other in ((taker[rows], giver[rows]), (giver[rows], taker[rows])):
            self.partner[rows, seat], self.up[rows, seat] = other, due[rows]
            self.down[rows, seat] = (due - owed)[rows]

    def _rising(self, cards: np.ndarray) -> np.ndarray:
        return in_rising_order(cards, self._clubs_lowest)

    def _highest(self, cards: np.ndarray, count: np.ndarray) -> np.ndarray:
        return self._rising(highest_cards(self._rising(cards), count))

    def _highest_equal(self, card: np.ndarray) -> np.ndarray:
        """Return the card or, where suits are not visible, the highest card of its rank."""
        return card if self.faces.suits else card | 3

    def allow(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Return which deals (D,) fit an exchange under way, from their cards (D, players).

        Whoever still owes cards holds as many that are above all that the giver kept.
        """
        deals, fit, held = np.arange(len(rows)), np.ones(len(rows), bool), self._rising(held)
        for taker, giver, due, owed in ([x[rows] for x in p] for p in self.pairs if p.owed.any()):
            tribute = bit_length(lowest_bit(highest_cards(held[deals, taker], owed))) - 1
            kept = held[deals, giver] ^ highest_cards(held[deals, giver], due - owed)
            fit &= (
                (owed == 0) | (taker == 0) | (bit_length(kept) <= self._highest_equal(tribute) + 1)
            )
        return fit

    def usual(self, rows: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what each seat gave and got (D, players), in deals (D, players) for these rows.

        A hidden pair has swapped its highest cards for its lowest.
        """
        whole = self.faces.cards(self.faces.joined(self.faces.of(held), self.played[rows]))
        gave, got, deals = self.gave[rows], self.got[rows], np.arange(len(rows))
        for pair in (Pair(*(column[rows] for column in pair)) for pair in self.pairs):
            hidden = self.takes[rows, pair.taker]
            up = self._highest(whole[deals, pair.taker], pair.due * hidden)
            down = lowest_cards(whole[deals, pair.giver], (pair.due - pair.owed) * hidden)
            _swap(gave, got, pair, self.faces.of(up), self.faces.of(down))
        return gave, got

    def prior_weights(self, opener: np.ndarray) -> np.ndarray:
        """Return the prior weight of a seat holding k cards of a kind, given exchange and opening.

        The shape is (N, players, kinds, 5). A hand's prior is the product over its kinds.
        """
        counts = self.faces.counts
        gone = counts(self.played) + counts(self.gave) - counts(self.got)
        dealt = gone[..., None] + np.arange(5)
        kept = dealt - counts(self.paid)[..., None]
        too_high = self.low_enough[..., None] >> self.faces.shifts & 1 == 0
        weights = np.where(too_high[..., None], kept == 0, kept >= 0) / FACTORIALS[dealt.clip(0, 5)]
        too_low = self.high_enough[..., None] >> self.faces.shifts & 1 == 0
        weights[too_low, 1:] = 0
        if not self.faces.suits:  # C3: the more 3s a hand has, the likelier is the 3♣ among them
            threes = np.flatnonzero(opener >= 0), opener[opener >= 0], 0
            weights[threes] *= dealt[threes]
        return weights

    def guess(
        self, rows: np.ndarray, seats: np.ndarray, hand: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Guess what some seats (P,) gave and got, as far as their own hands (P,) suggest."""
        up, down, takes = (a[rows, seats] for a in (self.up, self.down, self.takes))
        whole = self.faces.cards(hand + self.played[rows, seats])
        best = (bit_length(whole) - 1).clip(0) >> 2
        paid = sum((up > k) << 4 * np.minimum(best + 1 + k // 2, self.top) for k in range(3))
        gave = np.where(takes, lowest_cards(~whole & SINGLES, down), paid)
        tribute = lowest_cards(highest_cards(whole, np.minimum(up + 1, 3)), up)
        got = self.faces.of(np.where(takes, tribute, lowest_cards(whole, down)))
        return self.gave[rows, seats] + gave, self.got[rows, seats] + got

    def ways(self, row: int, hands: np.ndarray) -> np.ndarray:
        """Count the ways (D,) in which the hidden exchanges lead to each deal of one position.

        Here `hands` (D, players) are counts by rank, whether or not suits are visible.
        """
        played = _BY_RANK.of(self.faces.cards(self.played[row]))
        ways, whole = np.ones(len(hands)), _BY_RANK.cards(hands + played)
        for seat in self.takes[row].nonzero()[0]:
            up, down = self.up[row, seat], self.down[row, seat]
            rich, poor = whole[:, seat], whole[:, self.partner[row, seat]]
            ways *= _ways_to_hand_over(_tribute_candidates(rich, poor), up) + ODD_TRIBUTE
            if self._gives_lowest:
                ways *= _ways_to_hand_over(_lowest_candidates(rich, poor), down) + ODD_TRIBUTE
            else:
                ways *= CHOOSE[card_count(_junk(rich, poor)), down] + ODD_GIFT
        return ways

    def rough_ways(self, counts: np.ndarray) -> np.ndarray:
        """Count the tribute's `ways` (N, D) alone, for cards by rank (N, D, players, ranks).

        It takes nothing from the gifts, so it suits players of whom nothing is known.
        """
        rows, ranks = np.arange(len(counts)), np.arange(counts.shape[3])
        played = _BY_RANK.counts(_BY_RANK.of(self.faces.cards(self.played)))[..., : len(ranks)]
        ways = np.ones(counts.shape[:2])
        for taker, giver, due, owed in self.pairs:
            if (hidden := self.takes[rows, taker] * due * (owed == 0)).any():
                kept, taken = (counts[rows, :, s] + played[rows, s, None] for s in (giver, taker))
                best = ranks[-1] - (kept[..., ::-1] > 0).argmax(axis=2)[..., None]
                above = (taken * (np.sign(ranks - best) + 1)).sum(axis=2) / 2  # a tie counts half
                for card in range(hidden.max()):
                    ways *= np.where(card < hidden[:, None], np.maximum(above - card, 0.05), 1)
        return ways

    def draw(self, row: int, hands: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Draw what each seat gave and got (D, players), in deals of one position."""
        gave, got = (np.tile(known[row], (len(hands), 1)) for known in (self.gave, self.got))
        for seat in self.takes[row].nonzero()[0]:
            other, whole = self.partner[row, seat], self.faces.cards(hands + self.played[row])
            rich, poor = whole[:, seat], whole[:, other]
            above, level, _ = _tribute_candidates(rich, poor)
            below, as_low, _ = _lowest_candidates(rich, poor)
            low = below | as_low if self._gives_lowest else _junk(rich, poor)
            up, down = self.up[row, seat], self.down[row, seat]
            up = self.faces.of(_pick(above | level | highest_cards(rich, up), up, rng))
            down = self.faces.of(_pick(low | lowest_cards(poor, down), down, rng))
            gave[:, other], got[:, seat], gave[:, seat], got[:, other] = up, up, down, down
        return gave, got


def _swap(gave: np.ndarray, got: np.ndarray, pair: Pair, up: np.ndarray, down: np.ndarray) -> None:
    rows = np.arange(len(up))
    for giver, taker, faces in ((pair.giver, pair.taker, up), (pair.taker, pair.giver, down)):
        gave[rows, giver] += faces
        got[rows, taker] += faces


def _tribute_candidates(rich: np.ndarray, poor: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the taker's cards (D,) above the giver's best rank, and each one's of that rank.

    `rich` and `poor` are the whole hands of the taker of a tribute and of its giver.
    """
    best = (bit_length(poor) - 1).clip(0) & ~3
    return rich & -16 << best, rich & 15 << best, poor & 15 << best


def _lowest_candidates(rich: np.ndarray, poor: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the giver's cards (D,) below the taker's lowest rank, and each one's of that rank."""
    lowest = (bit_length(lowest_bit(rich)) - 1).clip(0) & ~3
    return poor & (1 << lowest) - 1, poor & 15 << lowest, rich & 15 << lowest


def _junk(rich: np.ndarray, poor: np.ndarray) -> np.ndarray:
    """Return the giver's cards (D,) that look like free gifts: mostly the lowest lone cards."""
    lone = rich & ~(rich >> 1) & SINGLES
    return poor & lowest_bit(lone) - 1 & ~((rich & SINGLES) * 15)


def _ways_to_hand_over(candidates: tuple[np.ndarray, ...], count: int) -> np.ndarray:
    """Count the ways (D,) in which a seat was forced to hand over so many of these candidates.

    It had to part with any card `beyond` those that it `kept`. One that is `level` with them went
    only if it was picked from among them.
    """
    beyond, level, kept = map(card_count, candidates)
    each = (
        CHOOSE[beyond, count - k] * CHOOSE[level, k] / CHOOSE[kept + k, k] for k in range(count + 1)
    )
    return np.sum(list(each), axis=0)


def _pick(cards: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    flags = card_flags(cards, 54)
    chosen = (rng.random(flags.shape) - flags).argsort(axis=1)[:, :count]
    return (np.take_along_axis(flags, chosen, axis=1) << chosen).sum(axis=1)
