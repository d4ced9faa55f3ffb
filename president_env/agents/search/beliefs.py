"""What a good player suspects about the other hands, beyond what the rules prove."""

import numpy as np

from president_env.engine.unseen import Knowledge
from president_env.rules.cards import rank_counts

CANDIDATES = 8  # deals that are drawn for each one that is kept
ODD_PASS = 0.2  # how likely a pass is from somebody who could answer with a whole rank
SAVED_RANKS = 2  # aces and 2s are often held back, so a pass says nothing of them


def likely_deals(known: Knowledge, worlds: int, rng: np.random.Generator) -> np.ndarray:
    """For each observation, `worlds` possible deals. Those that explain the play are favoured."""
    positions = len(known.observations)
    held = known.deal(np.arange(positions).repeat(worlds * CANDIDATES), rng)
    held = held.reshape(positions, worlds * CANDIDATES, -1)
    counts = (rank_counts(held)[..., None] >> np.arange(0, 52, 4)).astype(np.int8) & 7
    likelihood = _of_passes(known, counts) * _of_tributes(known, counts)
    # The first arrivals of a race at these rates are a weighted draw without replacement.
    kept = (rng.exponential(size=likelihood.shape) / likelihood).argsort(axis=1)[:, :worlds]
    return np.take_along_axis(held, kept[..., None], axis=1).reshape(positions * worlds, -1)


def _of_passes(known: Knowledge, counts: np.ndarray) -> np.ndarray:
    """`counts` is by observation, deal, seat and rank."""
    refused = np.bitwise_or.accumulate(known.seats["passed_on"], axis=2)[:, None, 1:]
    answers = counts[:, :, 1:, 1:-SAVED_RANKS]
    odd = (refused[..., : -SAVED_RANKS - 1] << 1 >> answers & 1).sum(axis=(2, 3))
    return ODD_PASS ** (odd * (known.part("revolution") == 0))


def _of_tributes(known: Knowledge, counts: np.ndarray) -> np.ndarray:
    """The ways in which the other pair's tribute can have come about, if junk went back for it."""
    rows, dealt = np.arange(len(counts)), counts + known.seats["played"][:, None]
    ways = np.ones(counts.shape[:2])
    for taker, giver, due, owed in known.pairs(rows):
        hidden = (taker != 0) & (giver != 0) & (owed == 0)
        if not hidden.any():
            continue
        kept, taken = dealt[rows, :, giver], dealt[rows, :, taker]
        best = 12 - (kept[..., ::-1] > 0).argmax(axis=2)[..., None]
        above = (taken * (np.sign(np.arange(13) - best) + 1)).sum(axis=2) / 2  # a tie counts half
        for card in range(due.max()):
            ways *= np.where((hidden & (card < due))[:, None], np.maximum(above - card, 0.05), 1)
    return ways
