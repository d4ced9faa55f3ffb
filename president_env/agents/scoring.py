"""A network that scores each move by its outlook, played without torch."""

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.encoding.lists import check_lists
from president_env.engine.policy import Evaluation
from president_env.networks.forward import scored_logits, with_ties
from president_env.networks.outlook.describing import describe_outlook

AT_ONCE = 256  # positions, whose moves' layers then stay in the processor's cache


class ScoringAgent(NeuralAgent):
    """A network whose checkpoint has `move_layers`, as the Daihinmin champion's does."""

    ARGUMENTS = NeuralAgent.ARGUMENTS

    def evaluate_moves(  # type: ignore[override]
        self, observations: np.ndarray, legal: np.ndarray
    ) -> Evaluation:
        checkpoint, encoding = self.checkpoint, self.featurizer.encoding
        observations = self.own_observations(observations)
        legal = check_lists(legal, len(observations), encoding.actions)
        logits = np.full(legal.shape, -np.inf, np.float32)
        for first in range(0, len(legal), AT_ONCE):
            part = slice(first, first + AT_ONCE)
            outlooks = describe_outlook(
                encoding, self.featurizer.powers, observations[part], legal[part]
            )
            listed = legal[part] >= 0
            logits[part][listed] = scored_logits(
                checkpoint.layers, checkpoint.move_layers, *outlooks, listed.nonzero()[0]
            )
        return Evaluation(
            with_ties(logits), lambda: self.value(observations) if checkpoint.has_values else None
        )
