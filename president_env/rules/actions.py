"""How moves are numbered: the sets, the pass, the decrees, and then the sets with jokers."""

import numpy as np

from president_env.options import Rules, suits_matter
from president_env.rules.cards import DECK, JOKER
from president_env.rules.play_rules import DECREES
from president_env.rules.state import PASS

SUBSETS = 15  # under `higher_suit`, one action for each choice among a rank's four suits
FIRST_JOKER = PASS + 1 + DECREES  # X, and then XX
FIRST_WILD = FIRST_JOKER + 2  # a block of 13 ranks for each of WILD
WILD = ((2, 1), (3, 1), (4, 1), (3, 2), (4, 2))  # H7: the set's size, and the jokers in it

# By action, where suits do not matter: the set as `4 * rank + size - 1`, and the jokers in it.
_MOVES = [(set_, 0) for set_ in range(PASS)] + [(0, 0)] * (1 + DECREES)
_MOVES += [(4 * JOKER, 1), (4 * JOKER + 1, 2)]
_MOVES += [(4 * rank + size - 1, jokers) for size, jokers in WILD for rank in range(13)]
SET_OF, JOKERS_IN = np.array(_MOVES, np.int64).T.copy()


def pass_action(suits: bool) -> int:
    return 13 * SUBSETS if suits else PASS


def action_count(rules: Rules) -> int:
    """No later action is ever legal at this table."""
    if rules.jokers:
        return len(_MOVES)
    return pass_action(suits_matter(rules)) + 1 + DECREES * rules.decrees


def action_for(cards: int, suits: bool) -> int:
    """The action that lays or gives a set of cards."""
    rank = ((cards & DECK or cards).bit_length() - 1) >> 2
    if suits:
        return SUBSETS * rank + (cards >> 4 * rank) - 1
    return _MOVES.index((4 * rank + cards.bit_count() - 1, (cards >> 4 * JOKER).bit_count()))
