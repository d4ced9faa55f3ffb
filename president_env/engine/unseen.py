"""What a seat can tell about the other hands, and dealing the unseen cards to fit it."""

from collections.abc import Sequence

import numpy as np

from president_env.encoding.v0 import Layout
from president_env.errors import PresidentError
from president_env.rules.cards import CLUBS, THREE_OF_CLUBS, card_count, card_flags, rank_counts
from president_env.rules.ops import bit_length, highest_bit, lowest_bit
from president_env.rules.state import OPEN, OVER

_CARDS = np.arange(52, dtype=np.int64)
_CLUBS_FIRST = np.argsort(np.argsort(np.arange(4) != CLUBS, kind="stable"))
MAX_REDEALS = 10_000


def word(bits: np.ndarray) -> np.ndarray:
    """The last axis as the bits of a word."""
    return bits @ (1 << _CARDS[: bits.shape[-1]])


def _first_cards(counts: np.ndarray) -> np.ndarray:
    """So many cards of each rank, clubs first so that an opener's 3 is the 3♣."""
    return word((counts[..., None] > _CLUBS_FIRST).reshape(*counts.shape[:-1], 52))


def _highest(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    rest = cards
    for taken in range(3):
        rest = rest ^ highest_bit(rest) * (count > taken)
    return cards ^ rest


def _lowest(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    rest = cards
    for taken in range(3):
        rest = rest ^ lowest_bit(rest) * (count > taken)
    return cards ^ rest


class Knowledge:
    """Words of cards, with an entry for each observation.

    A pass proves nothing (C6). Nor does the other pair's exchange once it is over, because the
    tribute may have been given back (C10). That leaves the observer's *partner* in the exchange,
    or in the opening the holder of the 3♣.
    """

    def __init__(self, observations: np.ndarray, layout: Layout, exchange: Sequence[int]) -> None:
        self.observations, self.layout, self.exchange = observations, layout, exchange
        self.seats = seats = layout.seats(observations)
        everyone, n = np.arange(len(observations)), layout.players
        self.require((observations >= 0) & (observations <= layout.high), everyone)
        self.require((self.part("phase").sum(axis=1) == 1)[:, None], everyone)
        if self.part("phase")[:, OVER].any():
            raise PresidentError("An observation is of a match that is over: it has no worlds.")
        self.require(((seats["place"] == 0).sum(axis=1) > 1)[:, None], everyone)

        title = seats["title"][:, 0]
        opening, turn = self.part("phase")[:, OPEN] == 1, self.part("turn").argmax(axis=1)
        self.partner = np.where(opening, turn, self._titled(n + 1 - title))
        gave, got, unseen = self.part("gave"), self.part("got"), self.part("unseen")
        paid_tribute = title > 2
        if layout.suits:
            self.own = word(self.part("hand"))
            self.pinned = (word(gave) | opening * THREE_OF_CLUBS) & word(unseen)
            self.pool = word(unseen) ^ self.pinned
        else:
            # Of the cards that we gave, the partner holds those neither played nor given back.
            left = gave - got * paid_tribute[:, None] - seats["played"][everyone, self.partner]
            pinned = np.maximum(left, 0)
            pinned[:, 0] |= opening & (turn != 0)
            own = pinned + self.part("hand").reshape(-1, 13, 4).sum(axis=2)
            self.pinned = _first_cards(pinned)
            self.own = _first_cards(own) ^ self.pinned
            self.pool = _first_cards(own + unseen - pinned) ^ _first_cards(own)

        # A tribute was the giver's highest cards: they kept nothing above the lowest of them.
        lowest = bit_length(lowest_bit(self.face(got))) - 1
        ceiling = lowest if layout.suits else lowest | 3
        self.ceiling = np.where((lowest >= 0) & ~paid_tribute, ceiling, 51)

    def part(self, name: str) -> np.ndarray:
        return self.observations[:, self.layout.slices[name]]

    def face(self, cards: np.ndarray) -> np.ndarray:
        return word(cards) if self.layout.suits else cards @ (1 << 4 * _CARDS[:13])

    def require(self, holds: np.ndarray, rows: np.ndarray) -> None:
        if not holds.all():
            row = rows[holds.all(axis=1).argmin()]
            raise PresidentError(f"Row {row} is not an observation of a game under these rules.")

    def _titled(self, title: np.ndarray | int) -> np.ndarray:
        """The seat with this title, or seat 0 if there is none."""
        return (self.seats["title"] == np.reshape(title, (-1, 1))).argmax(axis=1)

    def deal(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each seat's cards in one world for each of `rows`."""
        held = np.empty((len(rows), self.layout.players), np.int64)
        pending = np.arange(len(rows))
        for _ in range(MAX_REDEALS):
            held[pending] = self._deal_once(rows[pending], rng)
            pending = pending[~self._tributes_fit(rows[pending], held[pending])]
            if not len(pending):
                return held
        raise PresidentError(f"Found no deal that fits the tributes in row {rows[pending[0]]}.")

    def _deal_once(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        worlds, partner, pool = np.arange(len(rows)), self.partner[rows], self.pool[rows]
        held = np.zeros((len(rows), self.layout.players), np.int64)
        held[worlds, partner] = self.pinned[rows]
        held[:, 0] = self.own[rows]
        wanted = self.seats["cards"][rows] - card_count(held)

        # The partner draws first. Each draw leaves as many ways to go on, so all stay as likely.
        allowed = pool & (2 << self.ceiling[rows]) - 1
        drawn = _draw(allowed, wanted[worlds, partner][:, None], rng)[:, 0]
        held[worlds, partner] |= drawn
        wanted[worlds, partner] = 0
        held |= _draw(pool ^ drawn, wanted, rng)
        self.require(
            (held.sum(axis=1) == (self.own | self.pinned | self.pool)[rows])[:, None], rows
        )
        return held

    def pairs(self, rows: np.ndarray) -> list[tuple[np.ndarray, ...]]:
        """For each exchange: the two seats, its size, and the cards still owed."""
        pairs: list[tuple[np.ndarray, ...]] = []
        for place, due in enumerate(self.exchange):
            taker = self._titled(place + 1)[rows]
            giver = self._titled(self.layout.players - place)[rows]
            owed = self.seats["owed"][rows, taker].astype(np.int64)
            pairs.append((taker, giver, due * (taker != giver), owed))
        return pairs

    def _tributes_fit(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Whoever still owes cards holds as many that are above all that the giver kept."""
        worlds, fit = np.arange(len(rows)), np.ones(len(rows), bool)
        if not self.seats["owed"].any():
            return fit
        for taker, giver, due, owed in self.pairs(rows):
            tribute = bit_length(lowest_bit(_highest(held[worlds, taker], owed))) - 1
            kept = held[worlds, giver] ^ _highest(held[worlds, giver], due - owed)
            ceiling = tribute if self.layout.suits else tribute | 3
            fit &= (owed == 0) | (taker == 0) | (bit_length(kept) - 1 <= ceiling)
        return fit

    def exchanges(self, rows: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The faces that each seat gave and got.

        The other pair's are unknown: they get the usual, the highest cards for the lowest.
        """
        worlds, had = np.arange(len(rows)), held
        if not self.layout.suits:
            counts = card_flags(held).reshape(*held.shape, 13, 4).sum(axis=3)
            had = _first_cards(counts + self.seats["played"][rows])
        gave, got = np.zeros((2, *held.shape), np.int64)
        for taker, giver, due, owed in self.pairs(rows):
            up, down = _highest(had[worlds, taker], due), _lowest(had[worlds, giver], due - owed)
            if not self.layout.suits:
                up, down = rank_counts(up), rank_counts(down)
            ours = [self.face(self.part(name))[rows] * (due > 0) for name in ("gave", "got")]
            up = np.select([giver == 0, taker == 0], ours, up)
            down = np.select([taker == 0, giver == 0], ours, down)
            gave[worlds, giver] += up
            got[worlds, taker] += up
            gave[worlds, taker] += down
            got[worlds, giver] += down
        return gave, got


def _draw(pool: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each pool, and cut piles of the wanted sizes from it."""
    # A pile is the cards whose keys lie between two cuts. A row of 64 flags packs into a word.
    keys = np.full((len(pool), 64), -1, np.int32)  # as unsigned, the other cards sort last
    cards = keys[:, :52]
    np.left_shift(rng.integers(2**25, size=cards.shape, dtype=np.int32), 6, out=cards)
    cards |= _CARDS.astype(np.int32)
    cards |= card_flags(pool) - np.int8(1)
    order = keys.view(np.uint32)
    cuts = np.take_along_axis(np.sort(order, axis=1), wanted.cumsum(axis=1).clip(0, 52), axis=1)
    before_cuts = np.packbits(order[:, None] < cuts[..., None], bitorder="little").view("<i8")
    return np.diff(before_cuts.reshape(wanted.shape), axis=1, prepend=0)
