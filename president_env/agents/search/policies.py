"""A network as the search asks it: about the games of an engine, very many at a time."""

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.backends.choice import numba_works
from president_env.engine.engine import Engine

WORST = 10  # a move that is further below the best, in logits, is no more surprising


class Judge:
    def __init__(self, policy: NeuralAgent) -> None:
        checkpoint = policy.policy()
        self._exact, self._quick = NeuralAgent(checkpoint, policy.rules, 0, sample=False), None
        # The two networks round differently, and neither the back end nor the state of the cache
        # may change a result. So this one small kernel is waited for.
        if numba_works():
            from president_env.networks.quantized import QuickNetwork

            self._quick = QuickNetwork(checkpoint.layers)

    def moves(self, engine: Engine, games: np.ndarray) -> np.ndarray:
        masks = engine.action_mask(games, version=self._exact.version)
        return self._logits(engine, games, masks).argmax(axis=1)

    def regrets(self, engine: Engine, actions: np.ndarray) -> np.ndarray:
        """By how much it prefers another move to each game's action, in logits."""
        masks, regrets = engine.action_mask(version=self._exact.version), np.zeros(len(actions))
        if len(games := (np.einsum("ij->i", masks, dtype=np.int16) > 1).nonzero()[0]):
            logits, rows = self._logits(engine, games, masks[games]), np.arange(len(games))
            regrets[games] = logits[rows, logits.argmax(axis=1)] - logits[rows, actions[games]]
        return regrets.clip(0, WORST)

    def _logits(self, engine: Engine, games: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations = engine.observe(None, games, version=self._exact.version)
        if self._quick:
            encoded = self._exact.input_maker.read(observations, masks)
            return self._quick.logits(encoded, masks.shape[1])
        with np.errstate(divide="ignore"):
            return np.log(self._exact.probabilities(observations, masks))
