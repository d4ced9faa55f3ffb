"""An exact best response, as a table from information sets to moves."""

import numpy as np

from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Context
from president_env.errors import PresidentError
from president_env.options import Rules
from president_env.pickling import Picklable
from president_env.rules.shuffle import mix


def after_moves(paths: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return the hash (N,) of each sequence of moves after one more. That of no moves is 0."""
    return mix(paths, actions.astype(np.uint64) + np.uint64(1))


def information_sets(paths: np.ndarray, seen: Seen) -> np.ndarray:
    """Hash (N,) all that a seat knows in a first hand: the moves, its cards and the sizes."""
    sizes = seen.seats["cards"] @ 64 ** np.arange(seen.encoding.players)
    return mix(mix(paths, seen.bits("hand").astype(np.uint64)), sizes.astype(np.uint64))


class BestResponse(Picklable):
    """An agent that plays in any seat of the one hand that it was computed for.

    Args:
        keys: shape (S,), each information set that has a choice.
        actions: shape (S,), its move there.
    """

    def __init__(self, name: str, rules: Rules, keys: np.ndarray, actions: np.ndarray) -> None:
        self.name, self.rules, self.version = name, rules, encoding_of(rules).version
        order = keys.argsort()
        # A last entry that matches nothing, so that any key has a place to be looked for.
        self.keys = np.append(keys[order], ~np.uint64(0))
        self.actions = np.append(actions[order], 0)

    def act(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        encoding = encoding_of(self.rules)
        observations, masks = check_batch(encoding, observations, masks)
        paths, moves = np.zeros(len(masks), np.uint64), context.history[..., -1]
        for actions in moves[:, (moves >= 0).any(axis=0)].T:
            paths = np.where(actions >= 0, after_moves(paths, actions.clip(0)), paths)
        seen, choosing = Seen(encoding, observations), masks.sum(axis=1) > 1
        places = self.keys.searchsorted(keys := information_sets(paths, seen))
        if (choosing & (self.keys[places] != keys) | seen.seats["title"].any(axis=1)).any():
            raise PresidentError(
                "This best response knows only a first hand, as its rules deal it."
            )
        return np.where(choosing, self.actions[places], masks.argmax(axis=1))
