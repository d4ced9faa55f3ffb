"""Worlds that are weighted by a network's beliefs about the other hands."""

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.inference.weighted import Worlds, sample
from president_env.engine.engine import Engine
from president_env.options import suits_matter

FITTINGS, PACE = 6, 0.3  # the counts overlap in what they say, so each fitting goes part of the way


def believed_worlds(
    dealt: Engine, reader: NeuralAgent, wanted: np.ndarray, rng: np.random.Generator
) -> Worlds:
    """For each position, up to `wanted` distinct worlds out of those `dealt` for it at random."""
    each, hands = dealt.num_games // len(wanted), dealt.hands()[:, 1:]
    firsts = np.arange(len(wanted)) * each
    beliefs = reader.beliefs(dealt.observe(0, firsts, version=1))
    counts = np.zeros((*hands.shape[:2], 14), np.int8)
    counts[..., :13] = hands[..., :52].view(np.uint32) * np.uint32(0x01010101) >> 24
    counts[..., 13] = hands[..., 52:].sum(axis=2)
    cards = (hands if suits_matter(dealt.rules) else counts).reshape(len(hands), -1)
    alike, samples, games = cards.view(f"V{cards.shape[1]}").ravel(), [], []
    for first, belief, count in zip(firsts, beliefs, wanted, strict=True):
        _, distinct, copies = np.unique(alike[first : first + each], True, return_counts=True)
        odds = _fitted(counts[first + distinct], copies, belief)
        samples.append(sample(odds, count, (odds**2 / copies).sum(), rng))
        games.append(first + distinct[samples[-1].rows])
    return Worlds(dealt[np.concatenate(games)], samples)


def _fitted(counts: np.ndarray, copies: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """Chances for the deals under which each seat holds each rank about as it is believed to."""
    counts = counts.reshape(len(counts), -1)
    cells = (5 * np.arange(counts.shape[1]) + counts)[:, (counts != counts[0]).any(axis=0)]
    marks = np.zeros((len(counts), beliefs.size), np.float32)
    np.put_along_axis(marks, cells, 1, axis=1)
    odds = (copies / copies.sum()).astype(np.float32)
    for _ in range(FITTINGS):
        odds *= np.exp(PACE * (marks @ np.log((beliefs.ravel() + 1e-4) / (odds @ marks + 1e-4))))
        odds /= odds.sum()
    return odds.astype(float)
