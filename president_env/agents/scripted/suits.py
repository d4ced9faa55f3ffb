"""The scripted agents at a suited table: sequences, locks, the 3♠, and which suits to lay.

The tips think in sets. They are shown the hand without its sequences and choose a set, and what
they know nothing of may then overrule them. Unlike the tips, this is plain numpy.
"""

from collections.abc import Callable

import numpy as np

from president_env.encoding.lists import Pairs
from president_env.encoding.reader import Seen
from president_env.encoding.suits import WITHOUT_SUITS
from president_env.options import Rules, suited_options
from president_env.rules.cards import (
    DECK,
    JOKER,
    JOKERS,
    SINGLES,
    card_count,
    card_flags,
    lone_runs,
    mirror,
    whole_ranks,
)
from president_env.rules.moves import (
    CARDS_OF,
    LENGTH_OF,
    LONE_JOKER,
    RANK_OF,
    SPADE_THREE,
    SUITS_OF,
    move_table,
)
from president_env.rules.state import GIVE
from president_env.rules.tricks import is_revolutionary

ChooseSets = Callable[[np.ndarray, np.ndarray], np.ndarray]  # observations and masks -> actions
_PLAIN_ACTIONS = len(move_table(suits=False))
_SPADE_THREE = CARDS_OF[SPADE_THREE]
_TOP_RANKS = 11  # from this strength up, a card is worth keeping for a trick of its own


def choose_suited(
    seen: Seen, legal: Pairs, rules: Rules, sensible: bool, choose_sets: ChooseSets
) -> np.ndarray:
    """Choose actions (N,). A `sensible` agent follows the advice here, and any other is greedy."""
    if not suited_options(rules):
        return legal.best(_chosen_sets(seen.observations, legal, choose_sets) * 1, len(seen))
    moves = _Moves(seen, legal, rules)
    scores = moves.sensible(choose_sets) if sensible else moves.greedy(choose_sets)
    return legal.best(scores, len(seen))


def _chosen_sets(
    observations: np.ndarray,
    legal: Pairs,
    choose_sets: ChooseSets,
    offered: np.ndarray | bool = True,
) -> np.ndarray:
    """Return which moves (M,) are, in any suits, the tips' choice among the `offered` sets."""
    plain = WITHOUT_SUITS[legal.actions]
    shown = offered & (plain >= 0)
    masks = Pairs(legal.rows[shown], plain[shown]).masks(len(observations), _PLAIN_ACTIONS)
    return shown & (plain == choose_sets(observations, masks)[legal.rows])


class _Moves:
    """The M legal moves of a batch. Each array has shape (M,), and the highest score is played."""

    def __init__(self, seen: Seen, legal: Pairs, rules: Rules) -> None:
        self.seen, self.legal, self.rules = seen, legal, rules
        rows, actions = legal
        self.hands = seen.bits("hand")
        self.hand, self.unseen = self.hands[rows], seen.bits("unseen")[rows]
        self.cards, self.suits, length = CARDS_OF[actions], SUITS_OF[actions], LENGTH_OF[actions]
        self.sequence, self.mirrored = length > 1, seen.reversed_for_the_trick[rows]
        self.natural = self.cards & JOKERS == 0
        # The strength of its weakest rank, from 0 up.
        self.weakest = np.where(self.mirrored, 13 - RANK_OF[actions] - length, RANK_OF[actions])
        self.leading = (seen.bits("to_beat")[rows] == 0) & (seen["phase"][rows, GIVE] == 0)
        # If nothing else scores, a leader lays cards and any other seat passes if it may.
        self.default = (self.leading ^ (actions == seen.encoding.pass_action)) * 1

    def greedy(self, choose_sets: ChooseSets) -> np.ndarray:
        """Return scores (M,) that favour the lowest set.

        The lowest sequence goes ahead of it if it answers one, or sheds more from as low.
        """
        chosen = _chosen_sets(self.seen.observations, self.legal, choose_sets) & (self.cards != 0)
        low = self.sequence & (self.natural | ~self.leading)
        order = (
            64 * (14 - self.weakest)
            + card_count(self.cards)
            + 1000 * (self.natural & low & ~self.leading)
        )
        return np.where(chosen | low, 10 + order, self.default)

    def sensible(self, choose_sets: ChooseSets) -> np.ndarray:
        """Return scores (M,) that favour the tips' set, unless a sequence or a lock is better."""
        (rows, actions), rules = self.legal, self.rules
        runs = self._kept_runs()
        observations = self.seen.observations.copy()
        Seen(self.seen.encoding, observations)["hand"][:] = card_flags(self.hands ^ runs, 53)
        run, left = runs[rows], card_count(self.hand ^ self.cards)

        # U7: while the other card is out, the 3♠ is worth keeping, and a lone joker is not sure.
        guard = rules.spade_three * (self.unseen & JOKERS != 0) * (self.cards & _SPADE_THREE != 0)
        exposed = rules.spade_three * (self.unseen & _SPADE_THREE != 0) & (actions == LONE_JOKER)
        offered = (self.cards & run == 0) & ~(exposed & ~self.leading & (left > 1))
        chosen = _chosen_sets(observations, self.legal, choose_sets, offered) & (self.cards != 0)
        holds = self._holds_the_trick()
        scores = np.where(chosen, 100 + 2 * holds - guard, self.default)

        # A whole sequence is hard to follow with and hard to beat, so it is led early.
        whole = self.sequence & self.natural & (self.cards & ~run == 0)
        whole &= (self.cards << 4 | self.cards >> 4) & run & ~self.cards == 0
        next_set = np.full(len(self.hands), 13)
        next_set[rows[chosen]] = self.weakest[chosen]
        early = ~self.leading | (self.weakest <= next_set[rows] + 3) & ~self._spoils_the_rest()
        scores = np.where(whole, np.where(early, 220, 50) - self.weakest, scores)
        nearly_out = self.sequence & ~self.leading & ~whole & (left <= 2)
        scores = np.where(nearly_out, 180 - self.weakest - 20 * ~self.natural, scores)
        # U6: a cheap lock that nobody can follow wins the lead for less than a top card would.
        cheap = holds & offered & self.natural & (self.weakest < _TOP_RANKS)
        cheap &= whole_ranks(self.cards) & self.hand & ~run == self.cards
        scores = np.where(cheap, 160 - self.weakest, scores)

        countering = (actions == SPADE_THREE) & (self.seen.action_to_beat()[rows] == LONE_JOKER)
        out = (left == 0) & (self.seen["phase"][rows, GIVE] == 0) & (not rules.forbidden_finish)
        return np.where(out, 400, np.where(countering, 300, scores))

    def _kept_runs(self) -> np.ndarray:
        """Return the cards (N,) to lay as sequences. The strongest rank is too good for that."""
        if self.rules.sequences == "none":
            return 0 * self.hands
        strongest = np.where(self.seen.reversed_for_the_trick, 15, 15 << 4 * (JOKER - 1))
        return lone_runs(self.hands & DECK & ~(strongest * (card_count(self.hands) > 4)))

    def _holds_the_trick(self) -> np.ndarray:
        """Return whether each set (M,) locks suits in which no unseen cards are stronger."""
        locks = self.suits == self.seen.bits("to_beat_suits")[self.legal.rows]
        locks &= self.rules.suit_lock & (self.suits != 0) & ~self.sequence
        missing = mirror(~self.unseen & self.suits * SINGLES, self.mirrored)
        stronger = DECK & -16 << 4 * self.weakest.clip(0, 12)
        return locks & (stronger & ~whole_ranks(missing) == 0)

    def _spoils_the_rest(self) -> np.ndarray:
        """Return which moves (M,) start a revolution that leaves us more weak cards than strong."""
        rest = mirror((self.hand ^ self.cards) & DECK, self.mirrored)
        revolts = is_revolutionary(card_count(self.cards), self.sequence)
        revolts &= self.rules.quads == "revolution"
        return revolts & (card_count(rest >> 4 * 7) > card_count(rest & (1 << 4 * 6) - 1))
