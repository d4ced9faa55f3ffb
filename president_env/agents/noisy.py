"""`temperature` and `epsilon`: any agent, with its skill turned down."""

from collections.abc import Callable
from typing import Any

import numpy as np

from president_env.agents.base import BuiltIn, draw_actions
from president_env.agents.blame import reseed
from president_env.encoding.lists import Pairs
from president_env.encoding.versions import encoding_for, version_of
from president_env.engine.asking import Agent, Context, names_context
from president_env.engine.checks import as_actions
from president_env.engine.policy import (
    Evaluation,
    Policy,
    draws_its_moves,
    evaluate,
    logits_method,
    reads_context,
    softmax,
)
from president_env.errors import PresidentError, real_number
from president_env.options import Rules

# Scripts have no logits, so they are given some: 0 for the script's own move, and this much less
# for each place further along the list of legal moves.
LOGIT_FOR_A_PLACE = 3


class NoisyAgent(Policy, BuiltIn):
    """An agent that draws from another's softmax at a `temperature`, or with `epsilon` at random.

    At a temperature of 0 it has the agent's likeliest move. With None it plays as the agent does.
    """

    ARGUMENTS = ("agent", "rules", "temperature", "epsilon")
    sample = True

    def __init__(
        self, agent: Agent, rules: Rules, temperature: float | None = None, epsilon: float = 0
    ) -> None:
        self.agent, self.rules = agent, rules
        self.version: Any = version_of(agent)  # a user's agent may read the table's
        if temperature is not None:
            temperature = real_number("temperature", temperature, 0, 1000)
        self.temperature = temperature
        self.epsilon = real_number("epsilon", epsilon, 0, 1)

    @property
    def wants_context(self) -> bool:
        return reads_context(self.agent)

    @property
    def end_hand(self) -> Callable[..., object]:
        """The agent's own. If it has none, then neither has this."""
        return self.agent.end_hand  # type: ignore[attr-defined]

    def seed(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])  # not the stream that the agent gets
        reseed(self.agent, seed)

    def evaluate_moves(
        self, observations: np.ndarray, legal: np.ndarray, context: Context | None = None
    ) -> Evaluation:
        """Return the log-probabilities (N, K) that it draws its moves with."""
        with np.errstate(divide="ignore"):
            return Evaluation(np.log(self._mixed(observations, legal, context)))

    def choose(self, observations: np.ndarray, legal: np.ndarray, **offered: Any) -> np.ndarray:
        places = draw_actions(self._mixed(observations, legal, offered.get("context")), self.rng)
        return legal[np.arange(len(legal)), places].astype(np.int64)

    def _mixed(
        self, observations: np.ndarray, legal: np.ndarray, context: Context | None
    ) -> np.ndarray:
        """Return the probabilities (N, K) of the listed moves."""
        logits, listed = self._logits(observations, legal, context), legal >= 0
        temperature = self.temperature
        if temperature is None:
            temperature = 1 if draws_its_moves(self.agent) else 0
        if temperature:
            own = softmax(logits.astype(float) / temperature)
        else:
            own = logits.argmax(axis=1)[:, None] == np.arange(legal.shape[1])
        uniform = listed / listed.sum(axis=1, keepdims=True)
        return (1 - self.epsilon) * own + self.epsilon * uniform

    def _logits(
        self, observations: np.ndarray, legal: np.ndarray, context: Context | None
    ) -> np.ndarray:
        actions = encoding_for(self.rules, observations.shape[1:]).actions
        # The `act` of an agent that does not draw from its logits may go by more than them.
        by_logits = self.temperature is not None or draws_its_moves(self.agent)
        if by_logits and logits_method(self.agent):
            return evaluate(self.agent, observations, legal, actions, context).logits
        masks = Pairs.of_lists(legal).masks(len(legal), actions)
        named = {"context": context} if names_context(self.agent.act) else {}
        is_own = (
            legal == as_actions(self.agent.act(observations, masks, **named), len(legal))[:, None]
        )
        if not (is_own & (legal >= 0)).any(axis=1).all():
            raise PresidentError("The agent within it chose an illegal move.")
        places_away = np.abs(np.arange(legal.shape[1]) - is_own.argmax(axis=1)[:, None])
        return np.where(legal >= 0, -LOGIT_FOR_A_PLACE * places_away, -np.inf)
