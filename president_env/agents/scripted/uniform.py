"""`random`: every legal move is equally likely."""

from typing import Any

import numpy as np

from president_env.agents.base import BuiltIn
from president_env.encoding.lists import random_listed
from president_env.engine.policy import Evaluation, Policy
from president_env.options import Rules


class RandomAgent(Policy, BuiltIn):
    """This agent plays each legal move with equal probability."""

    ARGUMENTS = ("rules", "version")
    sample = True

    def __init__(self, rules: Rules, version: int) -> None:
        self.rules, self.version = rules, version

    def evaluate_moves(self, observations: np.ndarray, legal: np.ndarray) -> Evaluation:
        return Evaluation(np.where(np.asarray(legal) >= 0, 0.0, -np.inf))

    def choose(self, observations: np.ndarray, legal: np.ndarray, **offered: Any) -> np.ndarray:
        return random_listed(legal, self.rng)  # one random number a row, and not one a move
