"""Drawing a move of each position from a network's logits, with or without exploration."""

from typing import NamedTuple

import numpy as np

from president_env.networks.batches import Batch


class Drawn(NamedTuple):
    """A move for each of N positions. The fields are those of `Experience`."""

    choices: np.ndarray
    log_probabilities: np.ndarray
    ratios: np.ndarray


def draw(
    positions: Batch,
    logits: np.ndarray,
    temperature: float,
    epsilon: float,
    rng: np.random.Generator,
) -> Drawn:
    """Draw from the softmax of `logits` (M,) over the temperature, or with `epsilon` at random.

    At a temperature of 0, the moves with the highest logit are equally likely.
    """
    starts, counts = positions.starts(), positions.counts

    def normalised(weights: np.ndarray) -> np.ndarray:
        return weights / np.add.reduceat(weights, starts).repeat(counts)

    logits = logits - np.maximum.reduceat(logits, starts).repeat(counts)
    weights = np.exp(logits)
    log_totals = np.log(np.add.reduceat(weights, starts))
    if temperature != 1:
        weights = np.exp(logits / temperature) if temperature else (logits == 0) * 1.0
    probabilities = normalised(weights)
    if epsilon:
        probabilities = (1 - epsilon) * probabilities + epsilon / counts.repeat(counts)

    # The first move whose running total of probability passes a uniform draw.
    totals = np.concatenate([[0], probabilities.cumsum(dtype=np.float64)])
    moves = totals.searchsorted(totals[starts] + rng.random(len(starts)), "right") - 1
    moves = np.minimum(moves, starts + counts - 1)
    log_probabilities = logits[moves] - log_totals
    ratios = np.exp(log_probabilities) / probabilities[moves].clip(1e-30, None)
    return Drawn(moves - starts, log_probabilities, ratios)


def pruned(positions: Batch, logits: np.ndarray, drawn: Drawn, gap: float) -> tuple[Batch, Drawn]:
    """Drop the moves whose logit is more than `gap` below the best, unless they were drawn.

    The drawn moves get their places and their log-probabilities among the moves that are left.
    """
    starts, counts = positions.starts(), positions.counts
    logits = logits - np.maximum.reduceat(logits, starts).repeat(counts)
    chosen, kept = starts + drawn.choices, logits >= -gap
    kept[chosen] = True
    kept_before = kept.cumsum() - kept
    log_totals = np.log(np.add.reduceat(np.exp(logits) * kept, starts))
    return positions.with_moves(kept), drawn._replace(
        choices=kept_before[chosen] - kept_before[starts],
        log_probabilities=logits[chosen] - log_totals,
    )
