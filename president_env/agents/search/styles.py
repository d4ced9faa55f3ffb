"""How closely each other player follows the policy, learnt over a match.

A *style* is one of `TEMPERATURES`: the player draws each move from the softmax of the policy's
logits over that temperature. Inference weighs all K styles at once, and its evidence is kept here.
"""

from typing import NamedTuple

import numpy as np

from president_env.engine.policy import softmax

# The policy's likeliest move; its own probabilities; another good network; a script; a beginner.
TEMPERATURES = np.array([0, 1, 1.8, 4, 10])
PRIOR = np.array([0.3, 0.15, 0.2, 0.25, 0.1])
ALIKE = 0.9  # the prior probability that all the others at a table have one style
DOUBT = 0.002  # no style gets less than this, since a player may change and our evidence is noisy
REMEMBERED = 100_000  # matches


class Evidence(NamedTuple):
    """What one seat has seen in its match. The arrays are log-likelihoods (players, K)."""

    earlier: np.ndarray  # of the hands before this one
    latest: np.ndarray  # of this hand, as far as it was last weighed
    events: int  # how long this hand's history was then


class Styles:
    """The evidence for N rows. `memory` has it by `Context.key`, and is changed in place.

    Args:
        players: shape (N, players), who sits in each seat.
        events: shape (N,), the length of each history. One that has shrunk is of a new hand.
    """

    def __init__(
        self, memory: dict[int, Evidence], keys: np.ndarray, players: np.ndarray, events: np.ndarray
    ) -> None:
        if len(memory) > REMEMBERED:
            memory.clear()
        self._memory, self._keys, self._players, self._events = memory, keys, players, events
        nothing = np.zeros((players.shape[1], len(PRIOR)))
        known = (memory.get(key, Evidence(nothing, nothing, 0)) for key in keys.tolist())
        earlier, latest, before = map(np.array, zip(*known, strict=True))
        over = (events < before)[:, None, None]
        self._earlier, self._latest = earlier + latest * over, latest * ~over
        by_seat = np.arange(len(keys))[:, None], players
        self.priors = _priors(self._earlier[by_seat], self._latest[by_seat])

    def note(self, rows: np.ndarray, posteriors: np.ndarray) -> None:
        """Keep what inference made of the `priors` of these rows, shape (R, players, K)."""
        likelihoods = np.log(posteriors / self.priors[rows] + DOUBT**2)
        for row, by_seat in zip(rows, likelihoods, strict=True):
            by_player = by_seat[self._players[row].argsort()]
            self._memory[self._keys.item(row)] = Evidence(
                self._earlier[row].copy(), by_player, self._events.item(row)
            )


def _priors(earlier: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """Return each seat's styles (N, players, K) before its own moves of this hand are weighed."""
    both = earlier + latest
    like_the_rest = softmax(np.log(PRIOR) + both[:, 1:].sum(axis=1, keepdims=True) - both)
    own = softmax(np.log(ALIKE * like_the_rest + (1 - ALIKE) * PRIOR) + earlier)
    return (1 - DOUBT * len(PRIOR)) * own + DOUBT
