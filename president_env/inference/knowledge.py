"""What a seat can tell about the other hands, and dealing the unseen cards to fit it."""

import numpy as np

from president_env.encoding.reader import Seen, as_word
from president_env.errors import PresidentError
from president_env.inference.exchanges import Exchanges
from president_env.options import Rules, opening_cards
from president_env.rules.cards import (
    JOKER,
    PICKING_TURNS,
    card_count,
    card_flags,
    deck_of,
    rank_counts,
)
from president_env.rules.state import GIVE, OPEN, OVER, PLAY

_CARDS = np.arange(54, dtype=np.int32)
MAX_REDEALS = 10_000
_BY_SEAT = ("turn", "owner", "last", "passed")


def _first_cards(counts: np.ndarray) -> np.ndarray:
    """Return words with so many cards of each rank, clubs first so that an opener has the 3♣."""
    cards = as_word((counts[..., :JOKER, None] > PICKING_TURNS).reshape(*counts.shape[:-1], 52))
    return cards | (1 << counts[..., JOKER:].sum(axis=-1, dtype=np.int64)) - 1 << 4 * JOKER


def _consistent(seen: Seen, rules: Rules) -> np.ndarray:
    """Check what the rules take for granted and use as an index, in a column for each condition."""
    seats, turn, n = seen.seats, seen.which("turn"), seen.encoding.players
    phase, titles, top = seen.which("phase"), np.sort(seats["title"]), seen.action_to_beat()
    acting, holding = seats[np.arange(len(seen)), turn], seats["place"] == 0
    titled, places = (titles == np.arange(1, n + 1)).all(axis=1), np.sort(seats["place"])
    leading = top == seen.encoding.pass_action
    in_order = places == (np.arange(1, n + 1) - holding.sum(axis=1)[:, None]).clip(0)
    distinct = (places[:, 1:] > places[:, :-1]) | (places[:, 1:] == 0)
    fallen = rules.presidents_fall & (seats["title"] == 1) & ~holding  # P7: they keep their cards
    with_cards = (seats["cards"] > 0) & ~fallen
    return np.stack(
        [
            seen["turn"].sum(axis=1) == 1,
            (acting["cards"] > 0) & (acting["place"] == 0),
            (holding == with_cards).all(axis=1) | (phase == GIVE),  # tribute may be all
            (distinct if rules.forbidden_finish or rules.presidents_fall else in_order).all(axis=1),
            (places[:, -1] <= n)
            & (np.stack([seen.bits(name) for name in _BY_SEAT]).max(axis=0) < 1 << n),
            titled | ~titles.any(axis=1) & (phase <= OPEN),
            (phase == GIVE) == (acting["owed"] > 0),
            (phase == GIVE) | ~seats["owed"].any(axis=1),
            (seats["owed"] <= np.where(seats["title"] <= 2, seats["cards"], 0)).all(axis=1),
            leading == ~seen["to_beat"].any(axis=1),
            np.where(leading, seen["last"].sum(axis=1) <= 1, seen["last"].sum(axis=1) == 1),
            (phase == PLAY) | leading & ~seen["last"].any(axis=1),
        ],
        axis=1,
    )


def known_opener(seen: Seen, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return the seat (N,) that must still hold the opening card, and that card, if suits show.

    The card is 0 where no other seat must. With cards face down, it may be one of those (U8).
    """
    opened = (
        seen["opener"] if seen.encoding.version == 2 else seen["turn"] * seen["phase"][:, [OPEN]]
    )
    card = np.where(seen.seats["title"][:, 0] == 0, *opening_cards(rules))
    if not seen.encoding.suits or rules.hand_size:
        return 0 * card, 0 * card
    seat = opened[:, : rules.players].argmax(axis=1)
    return seat, card * (seat > 0) & seen.bits("unseen")


class Knowledge:
    """What N observations prove about the unseen cards. Its words of cards have shape (N,).

    A pass proves nothing (C6). Nor does the other pair's exchange once it is over, because the
    tribute may have been given back (C10). That leaves the observer's *partner* in the exchange,
    and the holder of the opening card.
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

        self.exchanges, title = Exchanges(seen, rules), seats["title"][:, :1]
        self.partner = (seats["title"] == n + 1 - title).argmax(axis=1)
        self.opener, self.opening_card = known_opener(seen, rules)
        if encoding.suits:
            self.own, unseen = seen.bits("hand"), seen.bits("unseen")
            self.pinned = seen.bits("gave") & unseen & ~self.opening_card
            self.pool = unseen ^ self.pinned ^ self.opening_card
        else:
            opening, turn = seen["phase"][:, OPEN] == 1, seen.which("turn")
            self.partner = np.where(opening, turn, self.partner)
            gave, got, unseen = map(seen.counts, ("gave", "got", "unseen"))
            # Of the cards that we gave, the partner holds those neither played nor given back.
            returned = got * (self.exchanges.paid[:, :1] != 0)
            pinned = np.maximum(gave - returned - seen.played()[everyone, self.partner], 0)
            pinned[:, 0] |= opening & (turn != 0)
            own = pinned + seen.counts("hand")
            self.pinned = _first_cards(pinned)
            self.own = _first_cards(own) ^ self.pinned
            self.pool = _first_cards(own + unseen - pinned) ^ _first_cards(own)
        self.cards = self.own | self.pinned | self.pool | self.opening_card
        self.require((self.cards & ~deck_of(rules) == 0)[:, None], everyone)

    def require(self, holds: np.ndarray, rows: np.ndarray) -> None:
        """Refuse the first of `rows` (R,) for which a condition in `holds` (R, k) fails."""
        if not holds.all():
            row = rows[holds.all(axis=1).argmin()]
            raise PresidentError(f"Row {row} is not an observation of a game under these rules.")

    def deal(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Deal each seat's cards (D, players), in one uniform world for each of `rows` (D,)."""
        held = np.empty((len(rows), self.encoding.players), np.int64)
        pending = np.arange(len(rows))
        for _ in range(MAX_REDEALS):
            held[pending] = self._deal_once(rows[pending], rng)
            pending = pending[~self.exchanges.allow(rows[pending], held[pending])]
            if not len(pending):
                return held
        raise PresidentError(f"Found no deal that fits the tributes in row {rows[pending[0]]}.")

    def _deal_once(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Deal cards (D, players) that fit all but an exchange that is still under way."""
        worlds, partner, pool = np.arange(len(rows)), self.partner[rows], self.pool[rows]
        held = np.zeros((len(rows), self.encoding.players), np.int64)
        held[worlds, partner] = self.pinned[rows]
        held[worlds, self.opener[rows]] |= self.opening_card[rows]
        held[:, 0] = self.own[rows]
        wanted = self.seats["cards"][rows] - card_count(held)

        # The partner draws first. Each draw leaves as many ways to go on, so all stay as likely.
        allowed = pool & (self.exchanges.low_enough & self.exchanges.high_enough)[rows, partner]
        width = 52 + self.rules.jokers
        drawn = _draw(allowed, wanted[worlds, partner][:, None], width, rng)[:, 0]
        held[worlds, partner] |= drawn
        wanted[worlds, partner] = 0
        held |= _draw(pool ^ drawn, wanted, width, rng)
        if not self.rules.hand_size:  # H12
            self.require((held.sum(axis=1) == self.cards[rows])[:, None], rows)
        return held

    def counts(self, cards: np.ndarray) -> np.ndarray:
        """Return the counts of words of cards, by rank along a new last axis."""
        pairs = rank_counts(cards).astype("<i8")[..., None].view(np.int8)
        counts = np.stack([pairs & 7, pairs >> 4], axis=-1).reshape(*cards.shape, 16)
        return counts[..., : 13 + self.encoding.jokers]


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
