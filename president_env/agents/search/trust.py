"""Whether the others at a table play like the policy, judged over a match.

Early in a hand some deal explains anybody's moves. A search that took that deal for the truth
would lose more against other players than it gains against the policy. So each table, by its
`Context.key`, earns and loses credit.
"""

import numpy as np

from president_env.engine.asking import Context

ENOUGH, MOST, HOPELESS = 1.0, 10.0, -8.0
FIT, MISFIT = 4.0, -3.0  # times the share of the cards that are played; for a fit, its square
REMEMBERED = 1_000_000  # matches


def worth_asking(credits: dict[int, float], context: Context) -> np.ndarray:
    """Whether each row's table (N,) may still come to be trusted."""
    if len(credits) > REMEMBERED:
        credits.clear()
    credits.update(dict.fromkeys(context.key[context.first].tolist(), 0.0))
    return _of(credits, context.key) > HOPELESS


def update(
    credits: dict[int, float], keys: np.ndarray, verdicts: np.ndarray, played: np.ndarray
) -> np.ndarray:
    """Note the verdicts (N,), and return whether each table is trusted now.

    A verdict is 1 if the policy explains the hand so far, and -1 if it does not.
    """
    change = FIT * played**2 * (verdicts > 0) + MISFIT * played * (verdicts < 0)
    now = np.minimum(_of(credits, keys) + change, MOST)
    credits.update(zip(keys.tolist(), now.tolist(), strict=True))
    return now >= ENOUGH


def _of(credits: dict[int, float], keys: np.ndarray) -> np.ndarray:
    return np.array([credits.get(key, 0.0) for key in keys.tolist()])
