"""`temperature` and `epsilon`: any built-in agent, with its skill turned down."""

import numpy as np

from president_env.agents.base import BuiltIn, check_chosen, draw_actions
from president_env.agents.blame import reseed
from president_env.agents.seating import draws_its_moves
from president_env.encoding.reader import check_batch
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Context, names_context
from president_env.errors import real_number

STEP = 3  # without logits, a move loses so much for each legal move that it is from the agent's own


class NoisyAgent(BuiltIn):
    """An agent that draws from another's softmax at a `temperature`, or with `epsilon` at random.

    At a temperature of 0 it has the agent's likeliest move. With None it plays as the agent does.
    """

    ARGUMENTS = ("agent", "temperature", "epsilon")

    def __init__(
        self, agent: BuiltIn, temperature: float | None = None, epsilon: float = 0
    ) -> None:
        self.agent, self.rules, self.version = agent, agent.rules, agent.version
        if temperature is not None:
            temperature = real_number("temperature", temperature, 0, 1000)
        self.temperature, self.epsilon = temperature, real_number("epsilon", epsilon, 0, 1)

    @property
    def wants_context(self) -> bool:
        return names_context(self.agent.act)

    def seed(self, seed: int) -> None:
        self.rng = np.random.default_rng([seed, 1])  # not the stream that the agent gets
        reseed(self.agent, seed)

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        return draw_actions(self.probabilities(observations, masks, context), self.rng)

    def probabilities(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """Return the probabilities (N, A) that it draws its moves with."""
        observations, masks = check_batch(
            encoding_of(self.rules, self.version), observations, masks
        )
        check_chosen(masks.argmax(axis=1), masks)
        logits = np.where(masks, self._logits(observations, masks, context), -np.inf)
        temperature = draws_its_moves(self.agent) if self.temperature is None else self.temperature
        if temperature:
            weights = np.exp((logits - logits.max(axis=1, keepdims=True)) / temperature)
        else:
            weights = logits.argmax(axis=1)[:, None] == np.arange(masks.shape[1])
        own, uniform = (x / x.sum(axis=1, keepdims=True) for x in (weights, masks))
        return (1 - self.epsilon) * own + self.epsilon * uniform

    def _logits(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None
    ) -> np.ndarray:
        if probabilities := getattr(self.agent, "probabilities", None):
            return np.log(probabilities(observations, masks).clip(1e-37), dtype=float)
        extra = {"context": context} if self.wants_context else {}
        own, order = self.agent.act(observations, masks, **extra), masks.cumsum(axis=1)
        return -STEP * np.abs(order - np.take_along_axis(order, own[:, None], axis=1))
