"""Positions as a network takes them: its inputs, and the outputs that score each legal move."""

from typing import NamedTuple

import numpy as np

from president_env.agents.neural import strength
from president_env.agents.neural.features import extract
from president_env.encoding.v0 import Layout


class NetworkInput(NamedTuple):
    inputs: np.ndarray  # a row for each position
    counts: np.ndarray  # of its legal moves
    moves: np.ndarray  # a row for each of those: the outputs that add up to its logit

    def rows(self) -> np.ndarray:
        """The position of each move."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def actions(self) -> np.ndarray:
        """Each action has an output of its own, which comes first."""
        return self.moves[:, 0].astype(np.int64)

    def starts(self) -> np.ndarray:
        """The first move of each position."""
        return self.counts.cumsum() - self.counts

    def take(self, rows: np.ndarray) -> "NetworkInput":
        counts = self.counts.take(rows)
        shifts = (self.starts().take(rows) - counts.cumsum() + counts).repeat(counts)
        moves = self.moves.take(shifts + np.arange(len(shifts)), axis=0)
        return NetworkInput(self.inputs.take(rows, axis=0), counts, moves)


class InputMaker:
    """With `by_strength`, moves that are alike share outputs, and the hand has more inputs."""

    def __init__(self, layout: Layout, features: np.ndarray, by_strength: bool) -> None:
        self.layout, self.features, self.by_strength = layout, features, by_strength
        self.inputs = len(features) + by_strength * strength.INPUTS
        self.outputs = layout.actions + by_strength * strength.TRAITS

    def read(self, observations: np.ndarray, masks: np.ndarray) -> NetworkInput:
        rows, actions = np.divmod(np.flatnonzero(masks != 0), self.layout.actions)
        inputs, moves = extract(self.features, observations), actions[None]
        if self.by_strength:
            found = strength.Strength(self.layout, observations, rows, actions)
            inputs = np.concatenate([inputs, found.inputs()], axis=1)
            moves = np.concatenate([moves, self.layout.actions + found.traits()])
        counts = np.bincount(rows, minlength=len(masks))
        return NetworkInput(inputs, counts, moves.T.astype(np.int16, order="C"))
