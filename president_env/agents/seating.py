"""Agents at the seats of an engine: asking them for moves, and naming the one that fails."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from president_env.agents.blame import FAILURES, AgentError, blaming, cause
from president_env.encoding.lists import by_action
from president_env.encoding.seat_view import describe_view, read_observation
from president_env.encoding.versions import encoding_of, full_encoding, version_of
from president_env.engine.asker import Asker
from president_env.engine.asking import Agent, fitted, names_context, needs_history, takes
from president_env.engine.autoplay import scripts_of
from president_env.engine.checks import as_actions
from president_env.engine.ended import EndedHand
from president_env.engine.engine import Engine
from president_env.engine.policy import (
    Evaluation,
    draws_its_moves,
    evaluate,
    logits_method,
    player_of,
    softmax,
)
from president_env.errors import IllegalMoveError, PresidentError
from president_env.networks.featurizers import Features, Featurizer
from president_env.pickling import Picklable, rebuild


class Seated(NamedTuple):
    """A `Seating` keeps this record of each agent, which says how to ask it for moves."""

    agent: Agent
    name: str
    remembers: bool  # its `act` names `context`
    version: int
    given: Agent | None = None  # the object that was added; `agent` may be a copy for this table

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("Seated", *self)

    @property
    def featurizer(self) -> Featurizer | None:
        """The featurizer whose features it can be handed, together with other policies."""
        policy = player_of(self.agent.act)
        if policy is None or self.remembers or not takes(policy.evaluate_moves, "features"):
            return None
        return policy.featurizer


class Seating(Asker, Picklable):
    """The agents that sit at an engine's tables.

    `who` numbers the agent for each of `games`, in the order in which they were added.

    `version` is for agents without their own, in place of the engine's.
    """

    engine: Engine
    retries = True  # after a crash it asks again row by row, to name the position

    def __init__(
        self,
        engine: Engine,
        agents: Iterable[tuple[Agent, str]] = (),
        first_key: int | None = None,
        version: int | None = None,
    ) -> None:
        super().__init__(engine, first_key)
        self._version = engine.version if version is None else version
        self.agents: dict[int, Seated] = {}
        self._added = 0
        for agent, name in agents:
            self.add(agent, name)

    def add(self, given: Agent, name: str) -> int:
        """Seat an agent, fitted to this table's rules, and return its number."""
        try:
            agent = fitted(given, self.engine.rules)
            version = self._version if (own := version_of(agent)) is None else own
            encoding_of(self.engine.rules, version)
        except PresidentError as error:
            raise PresidentError(f"Agent {name} cannot sit here. {error}") from None
        seated = Seated(agent, name, names_context(agent.act), version, given)
        self.agents[self._added] = seated
        if needs_history(agent):
            self.engine.start_history()
        self._added += 1
        return self._added - 1

    def ask(self, games: np.ndarray, who: np.ndarray | int = 0) -> np.ndarray:
        """Ask the agents for their moves (N,), which may be illegal."""
        if isinstance(who, int) or len(self.agents) == 1:
            seated = self.agents[who if isinstance(who, int) else who.item(0)]
            return self._ask_one(games, seated)
        actions = np.empty(len(games), np.int64)
        alike: dict[Any, list[tuple[Seated, np.ndarray]]] = {}
        order = who.argsort(kind="stable")
        ends = who[order].searchsorted(list(self.agents), "right").tolist()
        for seated, start, end in zip(self.agents.values(), [0, *ends], ends, strict=False):
            if start == end:
                continue
            rows = order[start:end]
            if featurizer := seated.featurizer:
                alike.setdefault((featurizer.signature, seated.version), []).append((seated, rows))
            else:
                actions[rows] = self._ask_one(games[rows], seated)
        for shares in alike.values():
            rows = np.concatenate([rows for _, rows in shares])
            if len(shares) == 1:
                actions[rows] = self._ask_one(games[rows], shares[0][0])
            else:
                actions[rows] = self._ask_together(games[rows], [(s, len(r)) for s, r in shares])
        return actions

    def ask_noting_stand_ins(self, games: np.ndarray, who: int = 0) -> tuple[np.ndarray, bool]:
        """Return what `ask` does, and whether any move stands in for an unusable reply."""
        before = self.replies[games, :, 0].sum()
        actions = self.ask(games, who)
        return actions, bool(self.replies[games, :, 0].sum() > before)

    def _ask_together(self, games: np.ndarray, shares: list[tuple[Seated, int]]) -> np.ndarray:
        """Ask policies with the same inputs for moves (N,). Each has a run of so many games.

        Making the inputs can take hundreds of numpy calls, however few the rows, so it is done
        once.
        """
        featurizer: Any = shares[0][0].featurizer
        version = shares[0][0].version
        legal = self.engine.legal_actions(games)
        observations = self.engine.observe(None, games, version=featurizer.version)
        inputs, slots = featurizer.listed(observations, legal)
        if version != featurizer.version:
            observations = self.engine.observe(None, games, version=version)
        moves_before = [0, *(legal >= 0).sum(axis=1).cumsum().tolist()]
        actions, start = [], 0
        for seated, count in shares:
            end = start + count
            features = Features(inputs[start:end], slots[moves_before[start] : moves_before[end]])
            policy: Any = seated.agent.act.__self__  # type: ignore[attr-defined]
            try:
                chosen = policy.choose(observations[start:end], legal[start:end], features=features)
            except FAILURES as error:
                raise self._crashed(games[start:end], seated, error) from error
            actions.append(chosen)
            start = end
        return np.concatenate(actions)

    @property
    def scripted(self) -> bool:
        """Whether all the agents can play inside the engine."""
        return bool(scripts_of([s.agent for s in self.agents.values()], self.engine.rules))

    def play(self, games: np.ndarray, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Let the agents play on, as `Engine.play` does. `seats` (N, players) numbers them."""
        if len(self.agents) < self._added:  # some have left
            seats = np.where(seats < 0, -1, np.searchsorted(list(self.agents), seats))
        return self.engine.play([seated.agent for seated in self.agents.values()], seats, games)

    def advance(self, games: np.ndarray, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Step games (N,) in which an agent is to act. Scripts play on, as in `play`."""
        if self.scripted:
            return self.play(games, seats)
        who = seats[np.arange(len(games)), self.engine.to_act(games)]
        return self.step(games, self.ask(games, who), who)

    def end_hands(
        self,
        games: np.ndarray,
        seats: np.ndarray,
        amend: Callable[[EndedHand], EndedHand] = lambda ended: ended,
    ) -> None:
        """Tell the agents that ask of the hand that has just ended. `seats` is as for `play`."""
        for number, seated in self.agents.items():
            if end_hand := getattr(seated.agent, "end_hand", None):
                rows, players = (seats == number).nonzero()
                if len(rows):
                    ended = amend(self.ended_hand(games[rows], players, seated.version))
                    with blaming(seated.name):
                        end_hand(ended)

    def _ask_one(self, games: np.ndarray, seated: Seated) -> np.ndarray:
        try:
            actions = self.call(seated.agent.act, seated.remembers, seated.version, games)
        except FAILURES as error:
            raise self._crashed(games, seated, error) from error
        try:
            return as_actions(actions, len(games))
        except PresidentError as error:
            raise AgentError(f"Agent {seated.name}: {error}\n{self._position(games[0])}") from None

    def evaluate(self, games: np.ndarray, who: int = 0) -> tuple[np.ndarray, Evaluation]:
        """Return the lists (N, K) of these games, and what an agent with logits makes of them."""
        seated, legal = self.agents[who], self.engine.legal_actions(games)
        observations = self.engine.observe(None, games, version=seated.version)
        actions = encoding_of(self.engine.rules, seated.version).actions
        ask = functools.partial(evaluate, seated.agent, observations, legal, actions)
        method = logits_method(seated.agent)
        if with_context := method is not None and names_context(method):
            self.engine.start_history()
        with blaming(seated.name):
            return legal, self.call_in_context(
                ask, seated.version, games
            ) if with_context else ask()

    def preferences(self, games: np.ndarray, who: int = 0) -> np.ndarray:
        """Return an agent's probabilities (N, A) in the full encoding, or else 1 for its move."""
        if logits_method(self.agents[who].agent) is None:
            return self._certain(games, who)
        legal, evaluation = self.evaluate(games, who)
        probabilities = softmax(evaluation.logits.astype(float))
        return by_action(legal, probabilities, full_encoding(self.engine.rules).actions)

    def policy(self, games: np.ndarray, who: int = 0) -> np.ndarray:
        """Return the probabilities (N, A) by which an agent plays, in the full encoding."""
        drawn = draws_its_moves(self.agents[who].agent)
        return self.preferences(games, who) if drawn else self._certain(games, who)

    def _certain(self, games: np.ndarray, who: int) -> np.ndarray:
        actions, unusable = self.ask_noting_stand_ins(games, who)
        if unusable:
            raise AgentError(f"Agent {self.agents[who].name} gave a reply that cannot be used.")
        self.vet(games, actions, who)
        return (actions[:, None] == np.arange(full_encoding(self.engine.rules).actions)) * 1.0

    def step(
        self, games: np.ndarray, actions: np.ndarray, who: np.ndarray | int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Step the engine with `actions` (N,), and blame any illegal move on its agent."""
        try:
            return self.engine.step(actions, games)
        except IllegalMoveError:
            self.vet(games, actions, who)
            raise

    def vet(self, games: np.ndarray, actions: np.ndarray, who: np.ndarray | int = 0) -> None:
        """Raise an `AgentError` with the position if any of `actions` (N,) is illegal."""
        for row in illegal(self.engine.legal_actions(games), actions).nonzero()[0][:1]:
            name = self.agents[who if isinstance(who, int) else who[row]].name
            try:
                self.engine[games[row]].step(actions[[row]])
            except IllegalMoveError as error:
                position = self._position(games[row])
                raise AgentError(f"Agent {name} played illegally. {error}\n{position}") from None

    def _crashed(self, games: np.ndarray, seated: Seated, error: BaseException) -> AgentError:
        site = self._crash_site(games, seated)
        return AgentError(f"Agent {seated.name} crashed with {cause(error)}\n{site}")

    def _crash_site(self, games: np.ndarray, seated: Seated) -> str:
        """Find a position that is to blame. An agent with memory has moved on, and is not asked."""
        if len(games) == 1:
            return self._position(games[0])
        for row in range(len(games) if self.retries and not seated.remembers else 0):
            try:
                self.call(seated.agent.act, False, seated.version, games[row : row + 1])
            except FAILURES:
                return self._position(games[row])
        return f"The first of the {len(games)} in that batch:\n{self._position(games[0])}"

    def _position(self, g: int) -> str:
        observations, masks = self.looks(np.array([g]))
        view = read_observation(observations[0], masks[0], self.engine.rules)
        return f"Position: player {self.engine.to_act(g)[0]}; {describe_view(view)}."


def illegal(legal: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Return which actions (N,) are not in their lists (N, K)."""
    return (actions < 0) | (legal != actions[:, None]).all(axis=1)


def substitutes(legal: np.ndarray, pass_action: int) -> np.ndarray:
    """Return the stand-ins (N,) for illegal moves: a list's pass, or else its lowest move."""
    return np.where((legal == pass_action).any(axis=1), pass_action, legal[:, 0])
