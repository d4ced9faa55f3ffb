"""What an agent is, and the checks on what goes in and comes out."""

from typing import Any, Protocol

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.encoding.reader import check_masks, check_observations
from president_env.errors import PresidentError


class Agent(Protocol):
    """Anything with this method is an agent. An `act` that names `context` gets one too.

    One with a `version` of 0 or 1 is given that version wherever it sits; any other, the table's.
    """

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """One legal action for each row of `observations` (N, D) and `masks` (N, A)."""


def check_batch(encoding: Encoding, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
    observations, masks = check_observations(encoding, observations), check_masks(encoding, masks)
    if len(observations) != len(masks):
        raise PresidentError(f"Got {len(observations)} observations but {len(masks)} masks.")
    return observations, masks


def check_chosen(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """A built-in agent only lands on a masked action when there is no other."""
    legal = masks.reshape(-1).take(actions + np.arange(0, masks.size, masks.shape[1]))
    if np.count_nonzero(legal) < len(actions):
        raise PresidentError(f"Row {legal.argmin()} has no legal move: it is not that seat's turn.")
    return actions
