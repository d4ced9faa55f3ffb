"""`random`: every legal move is equally likely."""

import numpy as np

from president_env.agents.base import BuiltIn, check_chosen
from president_env.encoding.lists import lists_of, random_listed
from president_env.encoding.reader import check_batch
from president_env.encoding.versions import encoding_of
from president_env.options import Rules


class RandomAgent(BuiltIn):
    """This agent plays each legal move with equal probability."""

    ARGUMENTS = ("rules", "version")

    def __init__(self, rules: Rules, version: int) -> None:
        self.rules, self.version = rules, version

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        return check_chosen(random_actions(masks, self.rng), masks)

    def act_on_lists(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return random_listed(legal, self.rng)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        return masks / masks.sum(axis=1, keepdims=True)


def random_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one legal action (N,) for each mask, or 0 where there is none."""
    return random_listed(lists_of(masks), rng).clip(0)
