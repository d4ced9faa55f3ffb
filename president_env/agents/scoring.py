"""A network that scores each move by its outlook, played without torch."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.backends.choice import numba_works
from president_env.encoding.lists import best_listed, check_lists
from president_env.engine.policy import Evaluation, Policy
from president_env.networks.featurizers import compiled_for
from president_env.networks.forward import TIE, scored_logits, with_ties
from president_env.networks.outlook.describing import describe_outlook

# (outlooks of positions (N, P), outlooks of moves (M, Q), each move's position (M,)) -> logits (M,)
ForwardPass: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

AT_ONCE = 256  # positions, whose moves' layers then stay in the processor's cache
CLEAR_LEAD = 3 * TIE  # no rounding turns such a lead into a tie


class ScoringAgent(NeuralAgent):
    """A network whose checkpoint has `move_layers`, as the Daihinmin champion's does."""

    ARGUMENTS = NeuralAgent.ARGUMENTS

    def evaluate_moves(  # type: ignore[override]
        self, observations: np.ndarray, legal: np.ndarray
    ) -> Evaluation:
        dense = functools.partial(
            scored_logits, self.checkpoint.layers, self.checkpoint.move_layers
        )
        return self._evaluation(observations, self._logits(dense, observations, legal))

    def choose(self, observations: np.ndarray, legal: np.ndarray, **offered: Any) -> np.ndarray:
        """Choose actions (N,) by compiled code that skips zeros, where there is any.

        numpy decides each choice that rounding could, so it plays alike with numba and without.
        """
        if self.sample or not (self._plays_by_its_layers() and compiled_for(len(legal))):
            return Policy.choose(self, observations, legal, **offered)
        observations, legal = np.asarray(observations), np.asarray(legal)
        logits = self._logits(self._sparse_pass(), observations, legal)
        # Moves with one outlook tie exactly here, and the first of them wins either way.
        best = logits.max(axis=1, keepdims=True, initial=-np.inf)
        unclear = ((logits < best) & (logits > best - CLEAR_LEAD)).any(axis=1)
        if unclear.any():
            logits[unclear] = self.evaluate_moves(observations[unclear], legal[unclear]).logits
        return best_listed(legal, logits)

    def for_rollouts(self) -> Policy:
        """Return a policy with its logits from compiled code, wherever numba is installed."""
        return _Compiled(self) if self._plays_by_its_layers() and numba_works() else self

    def _logits(self, run: ForwardPass, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Return the logits (N, K) that a forward pass gives, with -inf for the padding."""
        encoding, powers = self.featurizer.encoding, self.featurizer.powers
        observations = self.own_observations(observations)
        legal = check_lists(legal, len(observations), encoding.actions)
        logits = np.full(legal.shape, -np.inf, np.float32)
        for first in range(0, len(legal), AT_ONCE):
            part = slice(first, first + AT_ONCE)
            outlooks = describe_outlook(encoding, powers, observations[part], legal[part])
            listed = legal[part] >= 0
            logits[part][listed] = run(*outlooks, listed.nonzero()[0])
        return logits

    def _evaluation(self, observations: np.ndarray, logits: np.ndarray) -> Evaluation:
        has_values = self.checkpoint.has_values
        return Evaluation(
            with_ties(logits), lambda: self.value(observations) if has_values else None
        )

    def _plays_by_its_layers(self) -> bool:
        return getattr(self.evaluate_moves, "__func__", None) is ScoringAgent.evaluate_moves

    def _sparse_pass(self) -> ForwardPass:
        """Return the compiled pass for the checkpoint that it now has."""
        layers, move_layers = self.checkpoint.layers, self.checkpoint.move_layers
        known = self._sparse
        if known is None or known.layers is not layers or known.move_layers is not move_layers:
            from president_env.networks.sparse_layers import SparseScorer

            self._sparse = SparseScorer(layers, move_layers)
        return self._sparse


class _Compiled(Policy):
    """A scoring network with its logits from the compiled pass."""

    def __init__(self, agent: ScoringAgent) -> None:
        self.agent, self.rules, self.version = agent, agent.rules, agent.version

    def evaluate_moves(self, observations: np.ndarray, legal: np.ndarray) -> Evaluation:
        logits = self.agent._logits(self.agent._sparse_pass(), observations, legal)
        return self.agent._evaluation(observations, logits)
