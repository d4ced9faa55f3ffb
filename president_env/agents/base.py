"""What the built-in agents share."""

import functools
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np

from president_env.encoding.versions import versions_for
from president_env.engine.asking import fitted
from president_env.errors import PresidentError
from president_env.options import Rules
from president_env.pickling import Picklable, Stored


class BuiltIn(Picklable):
    """An agent of ours. It can be made again from the attributes that `ARGUMENTS` names.

    Its other public attributes, such as `rng` or a user's `name`, go with it into pickles and to
    other tables. Those with an underscore follow from the arguments.
    """

    ARGUMENTS: ClassVar[tuple[str, ...]]
    rules: Rules
    version: int
    act: Callable[..., np.ndarray]

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def seed(self, seed: int) -> None:
        """Start its random choices anew from this seed."""
        self.rng = np.random.default_rng(seed)

    def _state(self) -> Stored:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _restore(self, state: Stored) -> None:
        ours = next(kind for kind in type(self).__mro__ if "ARGUMENTS" in vars(kind))
        arguments = {name: state.pop(name) for name in self.ARGUMENTS if name in state}
        if arguments.get("backend") == "numba":
            arguments["backend"] = "auto"  # so that it opens without numba
        ours.__init__(self, **arguments)  # type: ignore[misc]
        vars(self).update(state)

    def for_rules(self, rules: Rules) -> Self:
        """Return a copy for another table. It shares this agent's generator and memory."""
        state = self._state()
        state |= {name: fitted(part, rules) for name, part in state.items() if hasattr(part, "act")}
        version = min(versions_for(rules), key=lambda possible: abs(possible - self.version))
        other = object.__new__(type(self))
        other._restore(state | {"rules": rules, "version": version, "rng": self.rng})
        return other


def check_chosen(actions: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the actions (N,), or raise for a masked one, which means that no move was legal."""
    legal = masks.reshape(-1).take(actions + np.arange(0, masks.size, masks.shape[1]))
    if np.count_nonzero(legal) < len(actions):
        raise PresidentError(f"Row {legal.argmin()} has no legal move: it is not that seat's turn.")
    return actions


def draw_actions(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one action (N,) from each row of `probabilities` (N, A)."""
    totals = probabilities.cumsum(axis=1)
    return (totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1)
