"""What a good player believes about the other hands, beyond what the rules prove."""

import numpy as np

from president_env.card_text import RANKS
from president_env.encoding.reader import Seen
from president_env.inference.exchanges import Exchanges
from president_env.options import Rules

ODD_PASS = 0.2  # how likely a pass is from somebody who could answer with a whole rank
SAVED_RANKS = 2  # aces and 2s are often held back, so a pass says nothing of them


def likelihood(seen: Seen, rules: Rules, counts: np.ndarray) -> np.ndarray:
    """Return how well each deal (N, D) explains the play, from its cards (N, D, players, ranks)."""
    return _of_passes(seen, rules, counts) * Exchanges(seen, rules).rough_ways(counts)


def _of_passes(seen: Seen, rules: Rules, counts: np.ndarray) -> np.ndarray:
    # A pass on a rank that asks for a lower one says nothing of the higher ones.
    telling = np.array([dict(rules.powers).get(rank) != "lower" for rank in RANKS])
    refused = np.bitwise_or.accumulate(seen.seats["passed_on"] * telling, axis=2)[:, None, 1:]
    answers = counts[:, :, 1:, 1 : 13 - SAVED_RANKS]
    odd = (refused[..., : -SAVED_RANKS - 1] << 1 >> answers & 1).sum(axis=(2, 3))
    return ODD_PASS ** (odd * ~seen.reversed_for_the_trick[:, None])
