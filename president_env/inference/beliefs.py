"""Worlds that are weighted by a network's beliefs about the other hands."""

import numpy as np

from president_env.engine.engine import Engine
from president_env.inference.weighted import WeightedWorlds, priority_sample
from president_env.options import suits_visible
from president_env.rules.cards import flags_by_rank

FITTINGS = 6  # rounds of iterative proportional fitting
PACE = 0.3  # the counts overlap in what they say, so each round goes only part of the way


def believed_worlds(
    dealt: Engine, beliefs: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> WeightedWorlds:
    """Choose up to `wanted` (N,) distinct worlds for each position, of those `dealt` at random.

    `beliefs` has shape (N, players - 1, 14, 5), as a belief network gives it.
    """
    each, hands = dealt.num_games // len(wanted), dealt.hands()[:, 1:]
    firsts = np.arange(len(wanted)) * each
    counts = np.zeros((*hands.shape[:2], 14), np.int8)
    counts[..., :13] = flags_by_rank(hands)
    counts[..., 13] = hands[..., 52:].sum(axis=2)
    cards = (hands if suits_visible(dealt.rules) else counts).reshape(len(hands), -1)
    alike, samples, games = cards.view(f"V{cards.shape[1]}").ravel(), [], []
    for first, belief, count in zip(firsts, beliefs, wanted, strict=True):
        _, distinct, copies = np.unique(
            alike[first : first + each], return_index=True, return_counts=True
        )
        weights = _fitted(counts[first + distinct], copies, belief)
        samples.append(priority_sample(weights, count, (weights**2 / copies).sum(), rng))
        games.append(first + distinct[samples[-1].rows])
    return WeightedWorlds(dealt[np.concatenate(games)], samples)


def _fitted(counts: np.ndarray, copies: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """Return weights (D,) that fit the deals to the beliefs, by iterative proportional fitting."""
    counts = counts.reshape(len(counts), -1)
    cells = (5 * np.arange(counts.shape[1]) + counts)[:, (counts != counts[0]).any(axis=0)]
    marks = np.zeros((len(counts), beliefs.size), np.float32)
    np.put_along_axis(marks, cells, 1, axis=1)
    weights = (copies / copies.sum()).astype(np.float32)
    for _ in range(FITTINGS):
        weights *= np.exp(
            PACE * (marks @ np.log((beliefs.ravel() + 1e-4) / (weights @ marks + 1e-4)))
        )
        weights /= weights.sum()
    return weights.astype(float)
