"""Whether the others at a table play like the network, judged over a match.

Early in a hand some deal explains anybody's moves. A search that took that deal for the truth
would lose more against other players than it gains against the network.
"""

import numpy as np

from president_env.engine.asking import Context

ENOUGH, MOST, HOPELESS = 1.0, 10.0, -8.0
FIT, MISFIT = 4.0, -3.0  # times the share of the cards that are played; for a fit, its square
REMEMBERED = 1_000_000  # matches


class Trust:
    """A credit for each `Context.key`."""

    def __init__(self) -> None:
        self._credits: dict[int, float] = {}

    def is_open(self, context: Context) -> np.ndarray:
        """By row: whether the question is still worth asking."""
        if len(self._credits) > REMEMBERED:
            self._credits.clear()
        self._credits.update(dict.fromkeys(context.key[context.first].tolist(), 0.0))
        return self._of(context.key) > HOPELESS

    def note(self, keys: np.ndarray, verdicts: np.ndarray, played: np.ndarray) -> np.ndarray:
        """A verdict is 1 if the network explains the hand so far, and -1 if it does not.

        Returns whether each table is trusted now.
        """
        change = FIT * played**2 * (verdicts > 0) + MISFIT * played * (verdicts < 0)
        credits = np.minimum(self._of(keys) + change, MOST)
        self._credits.update(zip(keys.tolist(), credits.tolist(), strict=True))
        return credits >= ENOUGH

    def _of(self, keys: np.ndarray) -> np.ndarray:
        return np.array([self._credits.get(key, 0.0) for key in keys.tolist()])
