"""What a seat can tell about the other hands, and dealing the unseen cards to fit it."""

import numpy as np

from president_env.encoding.reader import Seen, as_word
from president_env.errors import PresidentError
from president_env.options import Rules, tributes
from president_env.rules.cards import (
    CLUBS,
    JOKER,
    THREE_OF_CLUBS,
    card_count,
    card_flags,
    deck_of,
    rank_counts,
)
from president_env.rules.ops import bit_length, highest_bit, lowest_bit
from president_env.rules.state import GIVE, OPEN, OVER, PLAY

_CARDS = np.arange(54, dtype=np.int32)
_CLUBS_FIRST = np.argsort(np.argsort(np.arange(4) != CLUBS, kind="stable"))
MAX_REDEALS = 10_000
_BY_SEAT = ("turn", "owner", "last", "passed")


def _first_cards(counts: np.ndarray) -> np.ndarray:
    """So many cards of each rank, clubs first so that an opener's 3 is the 3♣."""
    cards = as_word((counts[..., :JOKER, None] > _CLUBS_FIRST).reshape(*counts.shape[:-1], 52))
    return cards | (1 << counts[..., JOKER:].sum(axis=-1, dtype=np.int64)) - 1 << 4 * JOKER


def highest_cards(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    rest = cards
    for taken in range(3):
        rest = rest ^ highest_bit(rest) * (count > taken)
    return cards ^ rest


def lowest_cards(cards: np.ndarray, count: np.ndarray) -> np.ndarray:
    rest = cards
    for taken in range(3):
        rest = rest ^ lowest_bit(rest) * (count > taken)
    return cards ^ rest


def _titled(seats: np.ndarray, title: np.ndarray | int) -> np.ndarray:
    """The seat with this title, or seat 0 if there is none."""
    return (seats["title"] == np.reshape(title, (-1, 1))).argmax(axis=1)


def exchange_pairs(seats: np.ndarray, rules: Rules) -> list[tuple[np.ndarray, ...]]:
    """For each exchange, from `Seen.seats`: its two seats, its size, and the cards still owed."""
    pairs: list[tuple[np.ndarray, ...]] = []
    for place, due in enumerate(tributes(rules)):
        taker, giver = _titled(seats, place + 1), _titled(seats, rules.players - place)
        owed = seats["owed"][np.arange(len(seats)), taker].astype(np.int64)
        pairs.append((taker, giver, due * (taker != giver), owed))
    return pairs


def _consistent(seen: Seen, rules: Rules) -> np.ndarray:
    """What the rules take for granted, and would use as an index. A column for each condition."""
    seats, turn, n = seen.seats, seen.which("turn"), seen.encoding.players
    phase, titles, top = seen.which("phase"), np.sort(seats["title"]), seen.counts("to_beat")
    acting, holding = seats[np.arange(len(seen)), turn], seats["place"] == 0
    titled, places = (titles == np.arange(1, n + 1)).all(axis=1), np.sort(seats["place"])
    leading = ~top.any(axis=1)
    in_order = places == (np.arange(1, n + 1) - holding.sum(axis=1)[:, None]).clip(0)
    distinct = (places[:, 1:] > places[:, :-1]) | (places[:, 1:] == 0)
    return np.stack(
        [
            seen["turn"].sum(axis=1) == 1,
            acting["cards"] > 0,
            (holding == (seats["cards"] > 0)).all(axis=1) | (phase == GIVE),  # tribute may be all
            (distinct if rules.forbidden_finish else in_order).all(axis=1),
            (places[:, -1] <= n)
            & (np.stack([seen.bits(name) for name in _BY_SEAT]).max(axis=0) < 1 << n),
            titled | ~titles.any(axis=1) & (phase <= OPEN),
            (phase == GIVE) == (acting["owed"] > 0),
            (phase == GIVE) | ~seats["owed"].any(axis=1),
            (seats["owed"] <= np.where(seats["title"] <= 2, seats["cards"], 0)).all(axis=1),
            np.count_nonzero(top, axis=1) <= 1,
            seen.number("run") >= top.max(axis=1),
            np.where(leading, seen["last"].sum(axis=1) <= 1, seen["last"].sum(axis=1) == 1),
            (phase == PLAY) | leading & ~seen["last"].any(axis=1),
        ],
        axis=1,
    )


class Knowledge:
    """Words of cards, with an entry for each observation.

    A pass proves nothing (C6). Nor does the other pair's exchange once it is over, because the
    tribute may have been given back (C10). That leaves the observer's *partner* in the exchange,
    or in the opening the holder of the 3♣.
    """

    def __init__(self, seen: Seen, rules: Rules) -> None:
        self.seen, self.rules, self.encoding = seen, rules, seen.encoding
        self.seats = seats = seen.seats
        observations, encoding = seen.observations, seen.encoding
        everyone, n = np.arange(len(seen)), rules.players
        self.require((observations >= 0) & (observations <= encoding.high), everyone)
        self.require((seen["phase"].sum(axis=1) == 1)[:, None], everyone)
        if seen["phase"][:, OVER].any():
            raise PresidentError("An observation is of a match that is over: it has no worlds.")
        self.require(((seats["place"] == 0).sum(axis=1) > 1)[:, None], everyone)

        self.require(_consistent(seen, rules), everyone)

        title = seats["title"][:, 0]
        opening, turn = seen["phase"][:, OPEN] == 1, seen.which("turn")
        self.partner = np.where(opening, turn, _titled(seats, n + 1 - title))
        paid_tribute = title > min(2, n - 1)
        if encoding.suits:
            self.own = seen.bits("hand")
            self.pinned = (seen.bits("gave") | opening * THREE_OF_CLUBS) & seen.bits("unseen")
            self.pool = seen.bits("unseen") ^ self.pinned
        else:
            gave, got, unseen = map(seen.counts, ("gave", "got", "unseen"))
            # Of the cards that we gave, the partner holds those neither played nor given back.
            left = gave - got * paid_tribute[:, None] - seen.played()[everyone, self.partner]
            pinned = np.maximum(left, 0)
            pinned[:, 0] |= opening & (turn != 0)
            own = pinned + seen.counts("hand")
            self.pinned = _first_cards(pinned)
            self.own = _first_cards(own) ^ self.pinned
            self.pool = _first_cards(own + unseen - pinned) ^ _first_cards(own)

        self.cards = self.own | self.pinned | self.pool
        self.require((self.cards & ~deck_of(rules) == 0)[:, None], everyone)
        # A tribute was the giver's highest cards: they kept nothing above the lowest of them.
        lowest = bit_length(lowest_bit(seen.face("got"))) - 1
        ceiling = lowest if encoding.suits else lowest | 3
        self.ceiling = np.where((lowest >= 0) & ~paid_tribute, ceiling, 53)

    def require(self, holds: np.ndarray, rows: np.ndarray) -> None:
        if not holds.all():
            row = rows[holds.all(axis=1).argmin()]
            raise PresidentError(f"Row {row} is not an observation of a game under these rules.")

    def deal(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each seat's cards in one world for each of `rows`."""
        held = np.empty((len(rows), self.encoding.players), np.int64)
        pending = np.arange(len(rows))
        for _ in range(MAX_REDEALS):
            held[pending] = self._deal_once(rows[pending], rng)
            pending = pending[~self._tributes_fit(rows[pending], held[pending])]
            if not len(pending):
                return held
        raise PresidentError(f"Found no deal that fits the tributes in row {rows[pending[0]]}.")

    def _deal_once(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        worlds, partner, pool = np.arange(len(rows)), self.partner[rows], self.pool[rows]
        held = np.zeros((len(rows), self.encoding.players), np.int64)
        held[worlds, partner] = self.pinned[rows]
        held[:, 0] = self.own[rows]
        wanted = self.seats["cards"][rows] - card_count(held)

        # The partner draws first. Each draw leaves as many ways to go on, so all stay as likely.
        allowed = pool & (2 << self.ceiling[rows]) - 1
        width = 52 + self.rules.jokers
        drawn = _draw(allowed, wanted[worlds, partner][:, None], width, rng)[:, 0]
        held[worlds, partner] |= drawn
        wanted[worlds, partner] = 0
        held |= _draw(pool ^ drawn, wanted, width, rng)
        if not self.rules.hand_size:  # H12
            self.require((held.sum(axis=1) == self.cards[rows])[:, None], rows)
        return held

    def counts(self, cards: np.ndarray) -> np.ndarray:
        """By rank along a new last axis, as `Seen.counts`."""
        pairs = rank_counts(cards).astype("<i8")[..., None].view(np.int8)
        counts = np.stack([pairs & 7, pairs >> 4], axis=-1).reshape(*cards.shape, 16)
        return counts[..., : 13 + self.encoding.jokers]

    def _pairs(self, rows: np.ndarray) -> list[list[np.ndarray]]:
        return [[part[rows] for part in pair] for pair in exchange_pairs(self.seats, self.rules)]

    def _tributes_fit(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Whoever still owes cards holds as many that are above all that the giver kept."""
        worlds, fit = np.arange(len(rows)), np.ones(len(rows), bool)
        if not self.seats["owed"].any():
            return fit
        for taker, giver, due, owed in self._pairs(rows):
            tribute = bit_length(lowest_bit(highest_cards(held[worlds, taker], owed))) - 1
            kept = held[worlds, giver] ^ highest_cards(held[worlds, giver], due - owed)
            ceiling = tribute if self.encoding.suits else tribute | 3
            fit &= (owed == 0) | (taker == 0) | (bit_length(kept) - 1 <= ceiling)
        return fit

    def exchanges(self, rows: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The faces that each seat gave and got.

        The other pair's are unknown: they get the usual, the highest cards for the lowest.
        """
        worlds, had = np.arange(len(rows)), held
        if not self.encoding.suits:
            had = _first_cards(self.counts(held) + self.seen.played()[rows])
        gave, got = np.zeros((2, *held.shape), np.int64)
        for taker, giver, due, owed in self._pairs(rows):
            up, down = (
                highest_cards(had[worlds, taker], due),
                lowest_cards(had[worlds, giver], due - owed),
            )
            if not self.encoding.suits:
                up, down = rank_counts(up), rank_counts(down)
            ours = [self.seen.face(name)[rows] * (due > 0) for name in ("gave", "got")]
            up = np.select([giver == 0, taker == 0], ours, up)
            down = np.select([taker == 0, giver == 0], ours, down)
            gave[worlds, giver] += up
            got[worlds, taker] += up
            gave[worlds, taker] += down
            got[worlds, giver] += down
        return gave, got


def _draw(pool: np.ndarray, wanted: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each pool, and cut piles of the wanted sizes from it."""
    # A pile is the cards whose keys lie between two cuts. A row of 64 flags packs into a word.
    keys = np.full((len(pool), 64), -1, np.int32)  # as unsigned, the other cards sort last
    cards = keys[:, :width]
    np.left_shift(rng.integers(2**25, size=cards.shape, dtype=np.int32), 6, out=cards)
    cards |= _CARDS[:width]
    cards |= card_flags(pool, width) - np.int8(1)
    order = keys.view(np.uint32)
    cuts = np.take_along_axis(np.sort(order, axis=1), wanted.cumsum(axis=1).clip(0, width), axis=1)
    before_cuts = np.packbits(order[:, None] < cuts[..., None], bitorder="little").view("<i8")
    return np.diff(before_cuts.reshape(wanted.shape), axis=1, prepend=0)
