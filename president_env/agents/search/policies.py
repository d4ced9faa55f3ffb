"""A policy's two parts in a search: it models the other seats, and it plays the rollouts."""

from typing import NamedTuple

import numpy as np

from president_env.agents.network import NeuralAgent, featurizer_of
from president_env.agents.search.styles import TEMPERATURES
from president_env.agents.seating import Seating
from president_env.backends.choice import numba_works
from president_env.encoding.lists import Pairs
from president_env.engine.asking import Agent, quick_looks
from president_env.engine.engine import Engine
from president_env.networks.featurizers import featurize

# For a player of the policy's likeliest moves, the log-likelihood that a hand loses for each unit
# of logit by which the policy prefers another: less where its exchange is a guess, and little past
# the cost of a slip, which anybody makes.
SURE, GUESSED, SLIP, PAST_A_SLIP = 25.0, 5.0, 5.0, 0.7
WORST_REGRET = 30  # a move that is further below the best, in logits, is no more surprising
_GUMBELS = np.random.default_rng(0).gumbel(size=2**16).astype(np.float32)


class Scores(NamedTuple):
    """A policy's logits for the M legal moves of G games."""

    moves: Pairs
    logits: np.ndarray  # (M,)
    starts: np.ndarray  # (G,): each game's first move

    def regrets(self) -> np.ndarray:
        """Return how far each move (M,) is below the best of its game."""
        return np.maximum.reduceat(self.logits, self.starts)[self.moves.rows] - self.logits

    def best(self) -> np.ndarray:
        """Return each game's action (G,) with the highest logit."""
        return self.moves.best((self.regrets() == 0).view(np.int8), len(self.starts))

    def of(self, actions: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
        """Return the entry (G,) of `values` (M,) for each game's action, or else `missing`."""
        found = np.flatnonzero(self.moves.actions == actions[self.moves.rows])
        chosen = np.full(len(actions), missing, values.dtype)
        chosen[self.moves.rows[found]] = values[found]
        return chosen


class QuantizedAgent:
    """A shipped network in 16-bit integers. It takes only batches that our own engines made."""

    def __init__(self, agent: NeuralAgent) -> None:
        from president_env.networks.quantized import QuantizedNetwork

        self.featurizer = featurizer_of(agent)
        self.version = self.featurizer.version
        self.network = QuantizedNetwork(agent.checkpoint.layers)

    def scores(self, observations: np.ndarray, legal: np.ndarray) -> Scores:
        """Return the logits of the legal moves, from masks (N, A) or lists (N, K)."""
        features = featurize(self.featurizer, observations, legal)
        moves = Pairs(features.rows(), features.actions)
        return Scores(moves, self.network.logits(features), features.starts())

    def act(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return self.scores(observations, legal).best()

    act_on_lists = act


def quickest(shipped: NeuralAgent) -> Agent:
    """Return a shipped network's quantized copy, wherever numba is installed.

    The two round differently, and neither the back end nor the state of the cache may change a
    result. So this one small kernel is waited for.
    """
    return QuantizedAgent(shipped) if numba_works() else shipped


def _scores(policy: Agent, engine: Engine, games: np.ndarray) -> Scores:
    if isinstance(policy, QuantizedAgent):
        return policy.scores(*quick_looks(engine, games, policy.version))
    moves = Pairs.of_lists(engine.legal_actions(games))
    with np.errstate(divide="ignore"):
        logits = np.log(Seating(engine, [(policy, "policy")]).preferences(games)[moves])
    return Scores(moves, logits, moves.rows.searchsorted(np.arange(len(games))))


def _with_a_choice(engine: Engine) -> np.ndarray:
    return (engine.legal_actions()[:, 1:2] >= 0).nonzero()[0]


class Sampling:
    """The others draw their moves from the policy's probabilities, so inference is Bayes' rule."""

    prune_below = 0.0

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def surprise(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        surprise = np.zeros((1, len(actions)))
        if len(games := _with_a_choice(engine)):
            scores = _scores(self.policy, engine, games)
            surprise[0, games] = -scores.of(actions[games], scores.logits, -np.inf)
        return surprise


class Tempered:
    """Each other seat follows the policy at one of the `TEMPERATURES`.

    At 0 it plays the likeliest move, but for near ties and a rare slip.
    """

    prune_below = 0.2

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def surprise(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        surprise = np.zeros((len(TEMPERATURES), len(actions)), np.float32)
        if len(games := _with_a_choice(engine)):
            scores = _scores(self.policy, engine, games)
            regrets = np.minimum(scores.regrets(), WORST_REGRET)
            made = scores.of(actions[games], regrets, WORST_REGRET)
            sharpness = np.where(guessed[games], GUESSED, SURE)
            surprise[0, games] = np.minimum(sharpness * made, SLIP + PAST_A_SLIP * made)
            for style, temperature in enumerate(TEMPERATURES[1:].tolist(), 1):
                weights = np.exp(regrets / -temperature)
                totals = np.bincount(scores.moves.rows, weights)
                surprise[style, games] = made / temperature + np.log(totals)
        return surprise


class Tempering(NamedTuple):
    """How each seat of G worlds draws its moves in a rollout. The fields are (G, players).

    Copies of a world read the same random numbers, so that their luck still cancels.
    """

    temperatures: np.ndarray
    streams: np.ndarray  # where the seat reads its next random numbers

    @classmethod
    def drawn(cls, styles: np.ndarray, rng: np.random.Generator) -> "Tempering":
        """Draw styles by their probabilities (G, players, K). Seat 0 plays its likeliest move."""
        chosen = (styles.cumsum(axis=2)[..., :-1] < rng.random((*styles.shape[:2], 1))).sum(axis=2)
        chosen[:, 0] = 0
        return cls(TEMPERATURES[chosen].astype(np.float32), rng.integers(2**16, size=chosen.shape))

    def take(self, worlds: np.ndarray) -> "Tempering":
        return Tempering(self.temperatures[worlds], self.streams[worlds])

    def moves(self, policy: Agent, engine: Engine, games: np.ndarray) -> np.ndarray:
        """Draw the actions (G,) of whoever acts in these games, by the Gumbel-max trick."""
        scores, seats = _scores(policy, engine, games), (games, engine.to_act(games))
        rows, actions = scores.moves
        noise = _GUMBELS.take(self.streams[seats][rows] + actions, mode="wrap")
        self.streams[seats] = (self.streams[seats] + 2999) % len(_GUMBELS)  # past any action
        return scores._replace(logits=scores.logits + self.temperatures[seats][rows] * noise).best()
