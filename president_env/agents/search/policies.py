"""A policy's two parts in a search: it models the other seats, and it plays the rollouts."""

from typing import NamedTuple

import numpy as np

from president_env.agents.search.styles import TEMPERATURES
from president_env.agents.seating import Seating
from president_env.encoding.lists import Pairs
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine

# A move's regret is how far its logit is below the policy's best. For a player of the policy's
# likeliest moves, these give the negative log-likelihood of a move from its regret.
NLL_FOR_REGRET = 25.0  # steep, since such a player departs from the policy only in near ties
NLL_FOR_GUESSED_REGRET = 5.0  # gentler where the seat's exchange, and so its view, is a guess
NLL_OF_A_SLIP = 5.0  # anybody slips now and then, so no move costs much more than this
NLL_FOR_SLIPPED_REGRET = 0.7  # and among slips, the worse are only a little rarer
WORST_REGRET = 30  # a move that is further below the best is no more surprising
# Rollouts read their noise from this table, so that copies of a world can read the same.
_GUMBELS = np.random.default_rng(0).gumbel(size=2**16).astype(np.float32)
_GUMBELS_FOR_A_TURN = 2999  # more than any table has actions


class Scores(NamedTuple):
    """A policy's logits for the M legal moves of G games, without any padding."""

    moves: Pairs
    logits: np.ndarray  # (M,)
    starts: np.ndarray  # (G,): each game's first move

    @classmethod
    def asked_of(cls, seating: Seating, games: np.ndarray, who: int = 0) -> "Scores":
        """Ask one policy of a seating about these games."""
        legal, evaluation = seating.evaluate(games, who)
        moves = Pairs.of_lists(legal)
        starts = moves.rows.searchsorted(np.arange(len(games)))
        return cls(moves, evaluation.logits[legal >= 0], starts)

    def regrets(self) -> np.ndarray:
        """Return how far each move (M,) is below the best of its game."""
        return np.maximum.reduceat(self.logits, self.starts)[self.moves.rows] - self.logits

    def best(self) -> np.ndarray:
        """Return each game's action (G,) with the highest logit."""
        return self.moves.best((self.regrets() == 0).view(np.int8), len(self.starts))

    def nll(self, made: np.ndarray, regrets: np.ndarray, temperature: float) -> np.ndarray:
        """Return the negative log-likelihood (G,) of the moves that were made, at a temperature.

        `made` (G,) are their regrets, and `regrets` (M,) those of all the moves.
        """
        totals = np.bincount(self.moves.rows, np.exp(regrets / -temperature))
        return made / temperature + np.log(totals)

    def of(self, actions: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
        """Return the entry (G,) of `values` (M,) for each game's action, or else `missing`."""
        found = np.flatnonzero(self.moves.actions == actions[self.moves.rows])
        chosen = np.full(len(actions), missing, values.dtype)
        chosen[self.moves.rows[found]] = values[found]
        return chosen


def seated_everywhere(policy: Agent, engine: Engine) -> Seating:
    """Seat the policy in every seat of an engine's games."""
    return Seating(engine, [(policy, "policy")], version=encoding_of(engine.rules).version)


def _with_a_choice(engine: Engine) -> np.ndarray:
    return (engine.legal_actions()[:, 1:2] >= 0).nonzero()[0]


class Sampling:
    """The others draw their moves from the policy's probabilities, so inference is Bayes' rule."""

    prune_below = 0.0

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def nll(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        nll = np.zeros((1, len(actions)))
        if len(games := _with_a_choice(engine)):
            scores = Scores.asked_of(Seating(engine, [(self.policy, "policy")]), games)
            regrets = scores.regrets().astype(float)
            nll[0, games] = scores.nll(scores.of(actions[games], regrets, np.inf), regrets, 1)
        return nll


class Tempered:
    """Each other seat follows the policy at one of the `TEMPERATURES`.

    At 0 it plays the likeliest move, but for near ties and a rare slip.
    """

    prune_below = 0.2

    def __init__(self, policy: Agent) -> None:
        self.policy = policy

    def nll(self, engine: Engine, actions: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        nll = np.zeros((len(TEMPERATURES), len(actions)), np.float32)
        if len(games := _with_a_choice(engine)):
            scores = Scores.asked_of(seated_everywhere(self.policy, engine), games)
            regrets = np.minimum(scores.regrets(), WORST_REGRET)
            made = scores.of(actions[games], regrets, WORST_REGRET)
            steepness = np.where(guessed[games], NLL_FOR_GUESSED_REGRET, NLL_FOR_REGRET)
            as_a_slip = NLL_OF_A_SLIP + NLL_FOR_SLIPPED_REGRET * made
            nll[0, games] = np.minimum(steepness * made, as_a_slip)
            for style, temperature in enumerate(TEMPERATURES[1:].tolist(), 1):
                nll[style, games] = scores.nll(made, regrets, temperature)
        return nll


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
        streams = rng.integers(len(_GUMBELS), size=chosen.shape)
        return cls(TEMPERATURES[chosen].astype(np.float32), streams)

    def take(self, worlds: np.ndarray) -> "Tempering":
        return Tempering(self.temperatures[worlds], self.streams[worlds])

    def moves(self, seating: Seating, games: np.ndarray, who: np.ndarray) -> np.ndarray:
        """Draw the actions (G,) of whoever acts in these games. `who` (G,) numbers their policy."""
        actions = np.empty(len(games), np.int64)
        for number in seating.agents:
            if (its_own := who == number).any():
                actions[its_own] = self._moves_of(seating, games[its_own], number)
        return actions

    def _moves_of(self, seating: Seating, games: np.ndarray, who: int) -> np.ndarray:
        """Draw one policy's actions (G,), by the Gumbel-max trick."""
        scores = Scores.asked_of(seating, games, who)
        rows, actions = scores.moves
        seats = games, seating.engine.to_act(games)
        noise = _GUMBELS.take(self.streams[seats][rows] + actions, mode="wrap")
        self.streams[seats] = (self.streams[seats] + _GUMBELS_FOR_A_TURN) % len(_GUMBELS)
        return scores._replace(logits=scores.logits + self.temperatures[seats][rows] * noise).best()
