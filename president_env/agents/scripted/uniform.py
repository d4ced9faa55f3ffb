"""`random`: every legal move is equally likely."""

import copy

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.encoding.versions import encoding_of, version_at
from president_env.options import Rules


class RandomAgent:
    version = 0  # for one that was pickled without its own

    def __init__(self, rules: Rules, version: int, seed: int) -> None:
        self.rules, self.version = rules, version
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def for_rules(self, rules: Rules) -> "RandomAgent":
        """The same agent for another table. Both draw from one generator."""
        other = copy.copy(self)
        other.rules, other.version = rules, version_at(rules, self.version)
        return other

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        return check_chosen(random_actions(masks, self._rng), masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        return masks / masks.sum(axis=1, keepdims=True)


def random_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    legal_so_far = np.cumsum(masks != 0, axis=1, dtype=np.uint8)
    chosen = (rng.random(len(masks)) * legal_so_far[:, -1]).astype(np.uint8)
    return (legal_so_far > chosen[:, None]).argmax(axis=1)
