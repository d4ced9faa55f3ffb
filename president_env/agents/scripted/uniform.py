"""`random`: every legal move is equally likely."""

import numpy as np

from president_env.agents.base import BuiltIn, check_chosen
from president_env.encoding.reader import check_batch
from president_env.encoding.versions import encoding_of
from president_env.options import Rules


class RandomAgent(BuiltIn):
    ARGUMENTS = ("rules", "version")

    def __init__(self, rules: Rules, version: int) -> None:
        self.rules, self.version = rules, version

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        return check_chosen(random_actions(masks, self.rng), masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        _, masks = check_batch(encoding_of(self.rules, self.version), observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        return masks / masks.sum(axis=1, keepdims=True)


def random_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    legal_so_far = np.cumsum(masks != 0, axis=1, dtype=np.uint8)
    chosen = (rng.random(len(masks)) * legal_so_far[:, -1]).astype(np.uint8)
    return (legal_so_far > chosen[:, None]).argmax(axis=1)
