"""Worlds that are weighted by a network's beliefs about the other hands."""

from typing import Any, NamedTuple

import numpy as np

from president_env.agents.neural.agent import NeuralAgent
from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine
from president_env.engine.worlds import sample_worlds
from president_env.options import Rules

FITTINGS, PACE = 6, 0.3  # the counts overlap in what they say, so each fitting goes part of the way


class Worlds(NamedTuple):
    engine: Engine
    games: np.ndarray  # by position: distinct worlds in random order, padded
    weights: np.ndarray  # of those, and 0 for the padding
    draws: np.ndarray  # by position: how many independent worlds they are worth


def likely_worlds(
    seen: Seen,
    rules: Rules,
    reader: NeuralAgent,
    wanted: np.ndarray,
    dealt: int,
    rng: np.random.Generator,
    backend: str,
) -> Worlds:
    """For each position, about `wanted` distinct worlds out of so many `dealt` at random."""
    caps: Any = {"scores": seen.seats["score"], "hands_left": seen.number("hands_left")}
    engine = sample_worlds(
        seen.observations, dealt, rules, rng, backend, autoreset=False, skip_forced=True, **caps
    )
    firsts, hands = np.arange(len(seen)) * dealt, engine.hands()[:, 1:]
    beliefs = reader.beliefs(engine.observe(0, firsts, version=1))
    counts = np.zeros((*hands.shape[:2], 14), np.int8)
    counts[..., :13] = hands[..., :52].view(np.uint32) * np.uint32(0x01010101) >> 24
    counts[..., 13] = hands[..., 52:].sum(axis=2)
    cards = (hands if seen.encoding.suits else counts).reshape(len(hands), -1)
    alike = cards.view(f"V{cards.shape[1]}").ravel()

    games, weights = np.zeros((len(seen), wanted.max()), int), np.zeros((len(seen), wanted.max()))
    draws = np.empty(len(seen))
    for row, first in enumerate(firsts):
        _, distinct, copies = np.unique(alike[first : first + dealt], True, return_counts=True)
        odds = _fitted(counts[first + distinct], copies, beliefs[row])
        kept, shares = _thinned(odds, wanted[row], rng)
        games[row, : len(kept)], weights[row, : len(kept)] = first + distinct[kept], shares
        draws[row] = 1 / ((odds**2 / copies).sum() + (shares * (shares - odds[kept])).sum())
    return Worlds(engine, games, weights, draws)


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


def _thinned(
    odds: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling: so many of them, with weights that keep every mean unbiased."""
    priorities = odds / (1 - rng.random(len(odds)))
    order = priorities.argsort()[::-1]
    kept = rng.permutation(order[:count])
    shares = np.maximum(odds[kept], priorities[order[count]] if len(odds) > count else 1e-30)
    return kept, shares / shares.sum()
