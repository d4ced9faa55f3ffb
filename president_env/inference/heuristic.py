"""What a good player believes about the other hands, beyond what the rules prove."""

import numpy as np

from president_env.encoding.reader import Seen
from president_env.inference.knowledge import exchange_pairs
from president_env.options import Rules

ODD_PASS = 0.2  # how likely a pass is from somebody who could answer with a whole rank
SAVED_RANKS = 2  # aces and 2s are often held back, so a pass says nothing of them


def likelihood(seen: Seen, rules: Rules, counts: np.ndarray) -> np.ndarray:
    """How well each deal explains the play. `counts` is by observation, deal, seat and rank."""
    return _of_passes(seen, counts) * _of_tributes(seen, rules, counts)


def _of_passes(seen: Seen, counts: np.ndarray) -> np.ndarray:
    refused = np.bitwise_or.accumulate(seen.seats["passed_on"], axis=2)[:, None, 1:]
    answers = counts[:, :, 1:, 1 : 13 - SAVED_RANKS]
    odd = (refused[..., : -SAVED_RANKS - 1] << 1 >> answers & 1).sum(axis=(2, 3))
    return ODD_PASS ** (odd * ~seen.reversed[:, None])


def _of_tributes(seen: Seen, rules: Rules, counts: np.ndarray) -> np.ndarray:
    """The ways in which the other pair's tribute can have come about, if junk went back for it."""
    rows, dealt = np.arange(len(counts)), counts + seen.played()[:, None]
    ranks = counts.shape[3]
    ways = np.ones(counts.shape[:2])
    for taker, giver, due, owed in exchange_pairs(seen.seats, rules):
        hidden = (taker != 0) & (giver != 0) & (owed == 0)
        if not hidden.any():
            continue
        kept, taken = dealt[rows, :, giver], dealt[rows, :, taker]
        best = ranks - 1 - (kept[..., ::-1] > 0).argmax(axis=2)[..., None]
        above = (taken * (np.sign(np.arange(ranks) - best) + 1)).sum(
            axis=2
        ) / 2  # a tie counts half
        for card in range(due.max()):
            ways *= np.where((hidden & (card < due))[:, None], np.maximum(above - card, 0.05), 1)
    return ways
