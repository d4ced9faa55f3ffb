"""What an agent is, what it is told besides its observations, and which table it may sit at."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from president_env.errors import PresidentError
from president_env.options import Rules, rules_label, same_hands


class Agent(Protocol):
    """Anything with this method is an agent. An `act` that names `context` gets one too.

    One with an `end_hand(ended)` is given each finished hand as an `EndedHand`, a row for each of
    its seats. One with a `version` of 0, 1 or 2 is given that version, and any other the table's.
    One with `evaluate_moves`, as in `Policy`, or with `probabilities` can guide hints and searches.
    """

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return one legal action for each row of `observations` (N, D) and `masks` (N, A)."""


class Context:
    """Whose rows these are, for an agent with memory.

    Attributes:
        key: shape (N,). The same number for one seat through one match, and for no other.
        first: shape (N,). Whether this is that seat's first decision of the match.
        unusable: None, unless `act` sets it to flags (N,) for the rows in which a legal move stands
            in for an answer that it could not use. Results count those as illegal moves.

    Args:
        history: a function that gives the rows' history. It is called only if that is read.
        players: likewise, as is `text`.
    """

    unusable: np.ndarray | None = None

    def __init__(
        self,
        key: ArrayLike,
        first: ArrayLike,
        history: Callable[[], np.ndarray],
        players: Callable[[], np.ndarray] | None = None,
        text: Callable[[], list[str]] | None = None,
    ) -> None:
        self.key, self.first = np.array(key, np.int64), np.array(first, bool)
        self._history, self._players, self._text = history, players, text

    @functools.cached_property
    def history(self) -> np.ndarray:
        """The hand so far (N, T, k), as in `Engine.history`. Read it before `act` returns."""
        return self._history()

    @functools.cached_property
    def players(self) -> np.ndarray | None:
        """The player in each seat, counted from the observer, shape (N, players).

        A player keeps its number through a match, wherever it sits. Read it before `act` returns.
        It is None in a context that was made without it.
        """
        return self._players() if self._players else None

    @functools.cached_property
    def text(self) -> list[str]:
        """A prompt for each row, as `Engine.text` gives it. Read it before `act` returns."""
        if not self._text:
            raise PresidentError("This context was made without a text.")
        return self._text()


def takes(method: Callable[..., object], name: str) -> bool:
    """Return whether a method has a parameter of this name."""
    function = getattr(method, "__func__", None)
    return name in (
        _parameters_once(function) if type(function) is FunctionType else _parameters(method)
    )


def _parameters(method: Callable[..., object]) -> frozenset[str]:
    try:
        return frozenset(inspect.signature(method).parameters)
    except (TypeError, ValueError):  # not a method, or one without a signature
        return frozenset()


_parameters_once = functools.lru_cache(maxsize=256)(_parameters)


def names_context(method: Callable[..., object]) -> bool:
    """Return whether to pass it a context. An agent that says it wants none needs no history."""
    agent = getattr(method, "__self__", None)
    return takes(method, "context") and getattr(agent, "wants_context", True)


def needs_history(agent: Agent) -> bool:
    """Return whether an engine must record history for it to sit there."""
    return names_context(agent.act) or hasattr(agent, "end_hand")


def fitted(agent: Agent, rules: Rules) -> Agent:
    """Return the agent as it must be to play under these rules. The given object is unchanged.

    An agent whose `rules` are another table's is asked for a copy, by its `for_rules`. If it gives
    none it is refused, unless only the length of the match differs.
    """
    own = getattr(agent, "rules", None)
    if not isinstance(own, Rules) or own is rules or own == rules:
        return agent
    # By the class, or a wrapper that hands on its attributes would give what it wraps.
    if hasattr(type(agent), "for_rules") and (other := agent.for_rules(rules)) is not None:  # type: ignore[attr-defined]
        return other
    if not same_hands(own, rules):
        raise PresidentError(
            f"It was made for '{rules_label(own)}', and this table is '{rules_label(rules)}'. "
            "Make it anew with the table's rules, or give it a for_rules method."
        )
    return agent
