"""A policy's two parts in a search: it models the other seats, and it plays the rollouts."""

import numpy as np

from president_env.agents.network import NeuralAgent, featurizer_of
from president_env.agents.seating import Seating
from president_env.backends.choice import numba_works
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine
from president_env.inference.particles import SLIP
from president_env.networks.featurizers import featurize

# The log-likelihood that a hand loses for each unit of logit by which the policy prefers another
# move: less where its exchange is a guess, and little past the cost of a slip, which anybody makes.
SURE, GUESSED, PAST_A_SLIP = 25.0, 5.0, 0.7
WORST_REGRET = 10  # a move that is further below the best, in logits, is no more surprising


class QuantizedAgent:
    """A shipped network in 16-bit integers. It takes only batches that our own engines made."""

    def __init__(self, agent: NeuralAgent) -> None:
        from president_env.networks.quantized import QuantizedNetwork

        self.featurizer = featurizer_of(agent)
        self.version = self.featurizer.version
        self.network = QuantizedNetwork(agent.checkpoint.layers)

    def logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.network.logits(featurize(self.featurizer, observations, masks), masks.shape[1])

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self.logits(observations, masks).argmax(axis=1)

    def act_on_lists(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        features = featurize(self.featurizer, observations, legal)
        logits = self.network.logits(features._replace(actions=features.places()), legal.shape[1])
        return legal[np.arange(len(legal)), logits.argmax(axis=1)]


def quickest(shipped: NeuralAgent) -> Agent:
    """A shipped network's quantized copy, wherever numba is installed.

    The two round differently, and neither the back end nor the state of the cache may change a
    result. So this one small kernel is waited for.
    """
    return QuantizedAgent(shipped) if numba_works() else shipped


def _logits(policy: Agent, engine: Engine) -> tuple[np.ndarray, np.ndarray]:
    """The games (G,) in which there is a choice, and the policy's logits (G, A) in them."""
    masks = engine.action_mask(version=getattr(policy, "version", None))
    games = (np.einsum("ij->i", masks, dtype=np.int16) > 1).nonzero()[0]
    if not len(games):
        return games, np.zeros((0, masks.shape[1]))
    if isinstance(policy, QuantizedAgent):
        return games, policy.logits(
            engine.observe(None, games, version=policy.version), masks[games]
        )
    with np.errstate(divide="ignore"):
        return games, np.log(Seating(engine, [(policy, "policy")]).preferences(games))


class Sampling:
    """The others draw their moves from the policy's probabilities, so inference is Bayes' rule."""

    prune_below = 0.0

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def surprise(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        (games, logs), surprise = _logits(self.policy, engine), np.zeros(len(actions))
        surprise[games] = -logs[np.arange(len(games)), actions[games]]
        return surprise


class NearlyGreedy:
    """The others play the policy's likeliest move, but for near ties and a rare slip."""

    prune_below = 0.2

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def surprise(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        (games, logits), regrets = _logits(self.policy, engine), np.zeros(len(actions))
        rows = np.arange(len(games))
        regrets[games] = logits[rows, logits.argmax(axis=1)] - logits[rows, actions[games]]
        regrets = regrets.clip(0, WORST_REGRET)
        return np.minimum(np.where(guessed, GUESSED, SURE) * regrets, SLIP + PAST_A_SLIP * regrets)
