"""What the built-in agents share."""

from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np

from president_env.encoding.versions import version_of, versions_for
from president_env.engine.asking import fitted
from president_env.engine.policy import Seeded
from president_env.errors import PresidentError
from president_env.options import Rules
from president_env.pickling import Picklable, Stored


class BuiltIn(Seeded, Picklable):
    """An agent of ours. It can be made again from the attributes that `ARGUMENTS` names.

    Its other public attributes, such as `rng` or a user's `name`, go with it into pickles and to
    other tables. Those with an underscore follow from the arguments.
    """

    ARGUMENTS: ClassVar[tuple[str, ...]]
    STORED_AS: ClassVar[dict[str, str]] = {}  # the names of attributes in pickles and journals
    rules: Rules
    version: int
    act: Callable[..., np.ndarray]

    def _state(self) -> Stored:
        public = ((name, value) for name, value in vars(self).items() if not name.startswith("_"))
        return {self.STORED_AS.get(name, name): value for name, value in public}

    def _restore(self, state: Stored) -> None:
        today = {stored: name for name, stored in self.STORED_AS.items()}
        state = {today.get(name, name): value for name, value in state.items()}
        ours = next(kind for kind in type(self).__mro__ if "ARGUMENTS" in vars(kind))
        arguments = {name: state.pop(name) for name in self.ARGUMENTS if name in state}
        if arguments.get("backend") == "numba":
            arguments["backend"] = "auto"  # so that it opens without numba
        ours.__init__(self, **arguments)  # type: ignore[misc]
        vars(self).update(state)

    def for_rules(self, rules: Rules) -> Self | None:
        """Return a copy for another table. It shares this agent's generator and memory.

        A subclass, or an agent whose `act` was replaced, may have more that depends on the rules.
        It gets None.
        """
        if "ARGUMENTS" not in vars(type(self)) or "act" in vars(self):
            return None
        state = self._state()
        state |= {name: fitted(part, rules) for name, part in state.items() if hasattr(part, "act")}
        state |= {"rules": rules, "rng": self.rng}
        if (own := version_of(self)) is not None:
            state["version"] = min(versions_for(rules), key=lambda other: abs(other - own))
        other = object.__new__(type(self))
        other._restore(state)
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
