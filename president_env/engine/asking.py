"""What an agent is, what it is told besides its observations, and which table it may sit at."""

import functools
import inspect
import secrets
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from president_env.engine.ended import EndedHand
from president_env.errors import PresidentError
from president_env.options import MAX_PLAYERS, Rules, rules_label, same_hands
from president_env.pickling import is_ours


class Agent(Protocol):
    """Anything with this method is an agent. An `act` that names `context` gets one too.

    One with an `end_hand(ended)` is given each finished hand as an `EndedHand`, a row for each of
    its seats. One with a `version` of 0, 1 or 2 is given that version, and any other the table's.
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


def names_context(method: Callable[..., object]) -> bool:
    """Return whether to pass it a context. A built-in agent without one needs no history."""
    if not getattr(getattr(method, "__self__", None), "wants_context", True):
        return False
    try:
        return "context" in inspect.signature(method).parameters
    except (TypeError, ValueError):  # not a method, or one without a signature
        return False


def needs_history(agent: Agent) -> bool:
    """Return whether an engine must record history for it to sit there."""
    return names_context(agent.act) or hasattr(agent, "end_hand")


def reads_context(agent: Agent) -> bool:
    """Return whether its `act` or `probabilities` takes a context, and so may read the history."""
    methods = (getattr(agent, name) for name in ("act", "probabilities") if hasattr(agent, name))
    return any(map(names_context, methods))


def fitted(agent: Agent, rules: Rules) -> Agent:
    """Return the agent as it must be to play under these rules. The given object is unchanged.

    A built-in agent that was made for other rules is copied, by its `for_rules`. A user's object
    whose `rules` are another table's is refused, unless only the length of the match differs.
    """
    own = getattr(agent, "rules", None)
    if not isinstance(own, Rules) or own is rules or own == rules:
        return agent
    # A subclass or a wrapper may have more that depends on the rules.
    if is_ours(agent) and hasattr(agent, "for_rules") and "act" not in vars(agent):
        return agent.for_rules(rules)
    if not same_hands(own, rules):
        raise PresidentError(
            f"It was made for '{rules_label(own)}', and this table is '{rules_label(rules)}'. "
            "Make it anew with the table's rules."
        )
    return agent


def quick_looks(engine: Any, games: np.ndarray, version: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the observations (N, D) of whoever acts, and their masks or, in version 2, lists."""
    legal = (
        engine.legal_actions(games) if version == 2 else engine.action_mask(games, version=version)
    )
    return engine.observe(None, games, version=version), legal


def _on_lists(method: Callable[..., Any]) -> Callable[..., Any] | None:
    """Return the twin that needs no masks, for the `act` of an agent of ours in version 2."""
    agent = getattr(method, "__self__", None)
    if is_ours(agent) and getattr(agent, "version", None) == 2 and method.__name__ == "act":
        return getattr(agent, "act_on_lists", None)
    return None


class Asker:
    """The caller of agents on an engine's games. It keeps the keys of their contexts.

    `first_key` is where the keys start. By default it is random, so that environments that share
    an agent do not share keys.
    """

    def __init__(self, engine: Any, first_key: int | None = None) -> None:
        self.engine = engine
        self._next_key = secrets.randbits(62) if first_key is None else first_key
        self._keys = np.zeros(engine.num_games, np.int64)  # of player 0
        self._asked = np.zeros((engine.num_games, engine.rules.players), bool)
        self.sit_down(np.arange(engine.num_games))

    @functools.cached_property
    def replies(self) -> np.ndarray:
        """Count the decisions of agents that set `Context.unusable`, shape (games, players, 2).

        The last axis has the unusable ones, and all of them.
        """
        return np.zeros((*self._asked.shape, 2), np.int64)

    def sit_down(self, games: np.ndarray) -> None:
        """Note that these games have started new matches."""
        self._keys[games] = self._next_key + MAX_PLAYERS * np.arange(len(games))
        self._next_key += MAX_PLAYERS * len(games)
        self._asked[games] = False

    def looks(self, games: np.ndarray, version: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the observations (N, D) and masks (N, A) of whoever acts in these games."""
        observations = self.engine.observe(None, games, version=version)
        return observations, self.engine.action_mask(games, version=version)

    def call(
        self, method: Callable[..., Any], with_context: bool, version: int | None, games: np.ndarray
    ) -> Any:
        """Call an agent's method for these games, and return what it returns."""
        if not with_context:
            if on_lists := _on_lists(method):
                return on_lists(*quick_looks(self.engine, games, 2))
            return method(*self.looks(games, version))
        players, engines = self.engine.to_act(games), [self.engine]
        context = self.context(games, players, ~self._asked[games, players], version, engines)
        self.note_asked(games)
        try:
            answer = method(*self.looks(games, version), context=context)
        finally:
            engines.clear()
        if context.unusable is not None:
            self.replies[games, players, 0] += np.asarray(context.unusable, bool)
            self.replies[games, players, 1] += 1
        return answer

    def note_asked(self, games: np.ndarray) -> None:
        """Note that whoever acts in these games has now had its first decision."""
        self._asked[games, self.engine.to_act(games)] = True

    def context(
        self,
        games: np.ndarray,
        players: np.ndarray,
        first: np.ndarray,
        version: int | None,
        engines: list[Any],
    ) -> Context:
        """Return the context of these seats (N,). It reads `engines[0]` while there is one."""

        def engine() -> Any:
            if not engines:
                raise PresidentError("Read the context within act: the games have moved on.")
            return engines[0]

        return Context(
            self.keys(games, players),
            first,
            history=lambda: engine().history(players, games, version=version),
            players=lambda: engine().players_by_seat(players, games),
            text=lambda: engine().text(players, games),
        )

    def keys(self, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        """Return the `Context.key` (N,) of these seats."""
        return self._keys[games] + players

    def ended_hand(self, games: np.ndarray, players: np.ndarray, version: int | None) -> EndedHand:
        """Return the hands just ended, for these seats (N,), before they `sit_down` again."""
        ended = self.engine.ended_hand(players, games, version=version)
        return ended._replace(key=self.keys(games, players))
