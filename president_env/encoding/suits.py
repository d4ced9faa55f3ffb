"""Under `higher_suit`, for agents that think in sets: between their actions and the table's."""

from typing import Any

import numpy as np

from president_env.rules.actions import SUBSETS
from president_env.rules.state import PASS

_SPARE = np.array([choice.bit_count() - 1 for choice in range(1, 16)])  # a set's size, less one
_CHOICES = 13 * SUBSETS


def masks_of_sets(masks: Any, xp: Any = np) -> Any:
    """Numbered as at other tables. A set is legal if it is in any suits."""
    by_rank = masks[:, :_CHOICES].reshape(-1, 13, SUBSETS)
    sets = xp.stack([by_rank[..., spare == _SPARE].max(axis=2) for spare in range(4)], axis=2)
    return xp.hstack([sets.reshape(-1, PASS), masks[:, _CHOICES:]]).copy()


def in_lowest_suits(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The table's action for each of those, in the lowest suits that its row of `masks` allows."""
    rank, spare = np.divmod(actions, 4)
    legal = masks[:, :_CHOICES].reshape(-1, 13, SUBSETS)[np.arange(len(masks)), rank % 13]
    chosen = SUBSETS * rank + (legal * (spare[:, None] == _SPARE)).argmax(axis=1)
    return np.where(actions < PASS, chosen, actions - PASS + _CHOICES)
