"""Where moves name suits, for agents that think in sets: the table's actions as theirs."""

from types import ModuleType

import numpy as np

from president_env.rules.moves import column, move_table, pass_action

_PASS, _PLAIN_PASS = pass_action(suits=True), pass_action(suits=False)
# By set: the actions that lay it, in rising suits. The last repeats, up to the six of a pair.
_ACTIONS = np.array(
    [
        np.pad(found, (0, 6 - len(found)), "edge")
        for set_ in range(_PLAIN_PASS)
        for found in [np.flatnonzero([move.set == set_ for move in move_table(suits=True)[:_PASS]])]
    ]
)


_PLAIN = {move: action for action, move in enumerate(move_table(suits=False))}
# By action: the same move at a table without suits, or -1 if there is none.
WITHOUT_SUITS = column(lambda move: _PLAIN.get(move._replace(suits=0, wild=0), -1))


def masks_of_sets(masks: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Renumber the masks (N, A) as at tables without suits. A set is legal in any suits."""
    return xp.hstack([masks[:, _ACTIONS.T].max(axis=1), masks[:, _PASS:]]).copy()
