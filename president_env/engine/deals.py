"""The deals of a match's first hand with their probabilities, for methods that walk the whole game.

Players are numbered from the one who leads. A deal is `counts`: by player, the cards held of each
*kind*. A kind is a rank, or one card where suits matter, so deals that play alike are one.
"""

import collections
import itertools
from collections.abc import Sequence
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from president_env.encoding.versions import encoding_of
from president_env.engine.engine import Engine
from president_env.options import Rules, hand_sizes, odd_cards, opening_cards
from president_env.rules.cards import PICKING_TURNS, card_flags, deck_of
from president_env.rules.turn import most_turns_a_card

CHOOSE = np.array([[comb(n, k) for k in range(60)] for n in range(60)], float)  # n choose k


class Deals:
    """The first deals of one table.

    Attributes:
        supply: by kind, the cards in the deck.
        pinned: by kind, what the leader is known to hold: the opening card, or nothing.
        sizes: each way for the odd cards to fall, as hand sizes, with `size_probabilities`.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self.encoding, n = rules, encoding_of(rules), rules.players
        self._deck = card_flags(np.array(deck_of(rules)), 52 + 2 * self.encoding.jokers)
        cards = np.arange(len(self._deck))
        self._kinds = cards if self.encoding.suits else cards >> 2
        # By card: how many of its kind are dealt before it.
        turns = np.where(cards < 52, PICKING_TURNS[cards & 3], cards & 3)
        self._turns = turns * (not self.encoding.suits)
        self.supply = self.counts_of(self._deck)
        self.pinned = self.counts_of(card_flags(np.array(opening_cards(rules)[0]), len(cards)))

        odd, dealt = odd_cards(rules), hand_sizes(rules)
        drawn = rules.opening == "draw"  # U11: then the leader may still sit anywhere in the deal
        leaders = range(n if odd and (not drawn or rules.deal_from == "president") else 1)
        self.sizes = np.array([np.roll(dealt, -leader) for leader in leaders])
        weights = np.ones(len(leaders)) if drawn else self.sizes[:, 0]
        self.size_probabilities = weights / weights.sum()

    def __reduce__(self) -> tuple[type, tuple[Rules]]:
        return Deals, (self.rules,)

    def counts_of(self, flags: np.ndarray) -> np.ndarray:
        """Return the counts (..., kinds) of cards that are flags, as `Engine.hands` gives them."""
        firsts = np.unique(self._kinds, return_index=True)[1]
        return np.add.reduceat(flags, firsts, axis=-1, dtype=np.int8)

    def laid(self, action: int) -> np.ndarray:
        """Return the counts (kinds,) of a move's cards."""
        return self.counts_of(
            card_flags(np.array(self.encoding.moves[action].cards), len(self._deck))
        )

    def laid_by_player(self, moves: Sequence[tuple[int, int]]) -> np.ndarray:
        """Return the counts (players, kinds) of the cards of these moves, each with its player."""
        counts = self.blank(1)[0] * 0
        for player, action in moves:
            counts[player] += self.laid(action)
        return counts

    def probabilities(
        self, counts: np.ndarray, sizes: np.ndarray, player: int, kind: int
    ) -> np.ndarray:
        """Return the chances (N, 5) that a player gets 0 to 4 more of a kind, in partial deals.

        Cards go to one player after another, kind by kind. A deal starts with `pinned`.
        """
        left = self.supply - counts.sum(axis=1)
        wanted, more = sizes[:, player, None] - counts[:, player].sum(axis=1)[:, None], np.arange(5)
        here, later = left[:, kind, None], left[:, kind + 1 :].sum(axis=1)[:, None]
        ways = CHOOSE[here, more] * CHOOSE[later, (wanted - more).clip(0)] * (more <= wanted)
        return ways / CHOOSE[here + later, wanted]

    def blank(self, count: int) -> np.ndarray:
        """Return so many deals (count, players, kinds) with nothing dealt but `pinned`."""
        counts = np.zeros((count, self.rules.players, len(self.supply)), np.int8)
        counts[:, 0] = self.pinned
        return counts

    def every(self) -> tuple[np.ndarray, np.ndarray]:
        """Return all deals (N, players, kinds), and their chances (N,)."""
        counts, sizes, chances = self.blank(len(self.sizes)), self.sizes, self.size_probabilities
        for player in range(self.rules.players):
            for kind in self.supply.nonzero()[0].tolist():
                probabilities = self.probabilities(counts, sizes, player, kind)
                rows, more = probabilities.nonzero()
                counts, sizes = counts[rows], sizes[rows]
                chances = chances[rows] * probabilities[rows, more]
                counts[:, player, kind] += more.astype(np.int8)
        return counts, chances

    def count(self, most: int) -> int:
        """Count the deals. If they are more than `most`, return some number that is so too."""
        supply = (self.supply - self.pinned).tolist()
        ways = collections.Counter[tuple[int, ...]]()  # by the cards that each pile still lacks
        for sizes in self.sizes.tolist():
            sizes[0] -= int(self.pinned.sum())
            ways[tuple(sorted([*sizes, sum(supply) - sum(sizes)]))] += 1  # the last lies face down
        for cards in supply:
            # Every beginning of a deal can be finished, so the count never falls.
            if ways.total() > most:
                break
            before, ways = ways, collections.Counter()
            for lacking, number in before.items():
                for piles in itertools.combinations_with_replacement(range(len(lacking)), cards):
                    left = sorted(wanted - piles.count(p) for p, wanted in enumerate(lacking))
                    if left[0] >= 0:
                        ways[tuple(left)] += number
        return ways.total()

    def completed(
        self, known: np.ndarray, sizes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw a deal (players, kinds) in which the players hold at least the `known` cards."""
        known = np.maximum(known, self.blank(1)[0])
        pool = rng.permutation(np.arange(len(self.supply)).repeat(self.supply - known.sum(axis=0)))
        piles = np.split(pool, (sizes - known.sum(axis=1)).cumsum())[:-1]
        return known + np.array(
            [np.bincount(p, minlength=len(self.supply)) for p in piles], np.int8
        )

    def engine(self, counts: np.ndarray, backend: str, history: bool) -> Engine:
        """Make an engine with a game for each deal (N, players, kinds), of one hand each."""
        ends = counts.cumsum(axis=1, dtype=np.int8)[..., self._kinds]
        hands = (ends - counts[..., self._kinds] <= self._turns) & (self._turns < ends)
        engine = Engine(len(counts), self.rules, 0, backend, autoreset=False, history=history)
        leader = 0 if self.rules.opening == "draw" else None
        engine.deal(hands, leader, seating=range(self.rules.players))
        return engine

    def longest_hand(self) -> int:
        """Return a number of moves that no hand exceeds."""
        return int(self.sizes[0].sum()) * most_turns_a_card(self.rules)


def step_without_lots(engine: Engine, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Step an engine of `Deals` by `actions` (N,). A stalemate pays its lots' mean (U10)."""
    rewards, over = engine.step(actions)
    if engine.rules.lead_pass and over.any():
        drew, paid = engine.hands(over).any(axis=2), rewards[over]
        mean = (paid * drew).sum(axis=1, keepdims=True) / drew.sum(axis=1, keepdims=True)
        rewards[over] = np.where(drew, mean, paid)
    return rewards, over
