"""Where moves name suits, for agents that think in sets: between their actions and the table's."""

from types import ModuleType

import numpy as np

from president_env.rules.moves import move_table, pass_action

_PASS, _PLAIN_PASS = pass_action(suits=True), pass_action(suits=False)
# By set: the actions that lay it, in rising suits. The last repeats, up to the six of a pair.
_ACTIONS = np.array(
    [
        np.pad(found, (0, 6 - len(found)), "edge")
        for set_ in range(_PLAIN_PASS)
        for found in [np.flatnonzero([move.set == set_ for move in move_table(suits=True)])]
    ]
)


def masks_of_sets(masks: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """The masks (N, A) with actions numbered as at other tables. A set is legal in any suits."""
    return xp.hstack([masks[:, _ACTIONS.T].max(axis=1), masks[:, _PASS:]]).copy()


def in_lowest_suits(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The table's action (N,) for each of those, in the lowest suits that its mask allows."""
    ways = _ACTIONS[actions % _PLAIN_PASS]
    lowest = np.take_along_axis(masks, ways, axis=1).argmax(axis=1)
    chosen = ways[np.arange(len(masks)), lowest]
    return np.where(actions < _PLAIN_PASS, chosen, actions - _PLAIN_PASS + _PASS)
