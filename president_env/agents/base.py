"""What an agent is, and the checks on what goes in and comes out."""

from typing import Any, Protocol

import numpy as np

from president_env.encoding.v0 import Layout, check_rows
from president_env.errors import PresidentError


class Agent(Protocol):
    """Anything with this method is an agent."""

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """One legal action for each row of `observations` (N, D) and `masks` (N, A)."""


def check_batch(layout: Layout, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    observations = check_rows("observations", observations, layout.size)
    masks = check_rows("masks", masks, layout.actions)
    if len(observations) != len(masks):
        raise PresidentError(f"Got {len(observations)} observations but {len(masks)} masks.")
    return observations, masks


def check_chosen(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """A built-in agent only lands on a masked action when there is no other."""
    legal = masks.reshape(-1).take(actions + np.arange(0, masks.size, masks.shape[1]))
    if np.count_nonzero(legal) < len(actions):
        raise PresidentError(f"Row {legal.argmin()} has no legal move: it is not that seat's turn.")
    return actions


def preferences(agent: Agent, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The agent's probability of each action. One that offers none is sure of its choice."""
    if hasattr(agent, "probabilities"):
        return np.asarray(agent.probabilities(observations, masks), float)
    return np.eye(masks.shape[1])[np.asarray(agent.act(observations, masks))]


def reseed(agent: Agent, seed: int) -> Agent:
    """Call the agent's optional `seed` method."""
    if callable(method := getattr(agent, "seed", None)):
        method(seed)
    return agent
