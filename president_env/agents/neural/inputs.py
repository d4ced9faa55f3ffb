"""Positions as a network takes them: its inputs, and the outputs that score each legal move."""

from typing import Any, NamedTuple

import numpy as np

from president_env.agents.base import check_batch
from president_env.agents.neural import strength
from president_env.agents.neural.features import choose_features, extract
from president_env.encoding.reader import Seen
from president_env.encoding.v0 import encoding_of
from president_env.options import Rules, RulesLike, make_rules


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
    """Turns observations into a network's inputs, and says which outputs score each move.

    With `by_strength`, moves that are alike share outputs, and the hand has more inputs.

    Attributes:
        inputs: how many the network takes.
        outputs: how many it must give.
    """

    def __init__(self, rules: Rules, features: np.ndarray, by_strength: bool) -> None:
        self.rules, self.features, self.by_strength = rules, features, by_strength
        self.encoding = encoding = encoding_of(rules)
        self.signature = features.tobytes(), by_strength
        self.inputs = len(features) + by_strength * strength.INPUTS
        self.outputs = encoding.actions + by_strength * strength.TRAITS

    def __reduce__(self) -> tuple[Any, ...]:
        return InputMaker, (self.rules, self.features, self.by_strength)

    def __call__(self, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
        """The inputs (N, inputs), and slots (N, A, k) into the outputs.

        A legal action's logit is the sum of the outputs at its k slots.
        """
        encoded = self.read(*check_batch(self.encoding, observations, masks))
        slots = np.zeros((len(masks), self.encoding.actions, encoded.moves.shape[1]), np.int16)
        slots[encoded.rows(), encoded.actions()] = encoded.moves
        return np.ascontiguousarray(encoded.inputs), slots

    def read(self, observations: np.ndarray, masks: np.ndarray) -> NetworkInput:
        rows, actions = np.divmod(np.flatnonzero(masks != 0), self.encoding.actions)
        inputs, moves = extract(self.features, observations), actions[None]
        if self.by_strength:
            found = strength.Strength(Seen(self.encoding, observations), rows, actions)
            inputs = np.concatenate([inputs, found.inputs()], axis=1)
            moves = np.concatenate([moves, self.encoding.actions + found.traits()])
        counts = np.bincount(rows, minlength=len(masks))
        return NetworkInput(inputs, counts, moves.T.astype(np.int16, order="C"))


def network_inputs(
    rules: RulesLike = "classic", *, history: bool = False, scores: bool = False, **options: Any
) -> InputMaker:
    """The inputs and shared outputs of our self-play networks, for a network of your own.

    They describe cards by their strength, which is much easier to learn from than the observation.

    Args:
        history: add what each other seat has played and passed on.
        scores: add the state of the match.
    """
    rules = make_rules(rules, **options)
    return InputMaker(rules, choose_features(rules, history, scores), by_strength=True)
