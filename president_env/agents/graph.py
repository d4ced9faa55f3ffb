"""A user's own network, played from its ONNX graph without its code or torch."""

from typing import Any

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.scoring import ScoringAgent
from president_env.encoding.lists import check_lists
from president_env.engine.asking import Context
from president_env.engine.policy import Evaluation
from president_env.errors import PresidentError
from president_env.networks.batches import Batch
from president_env.networks.checkpoint import Checkpoint
from president_env.networks.graph import opened
from president_env.options import Rules


class GraphAgent(NeuralAgent):
    """A network whose checkpoint holds a graph in the place of dense layers."""

    ARGUMENTS = NeuralAgent.ARGUMENTS

    @property
    def wants_context(self) -> bool:
        return "history" in opened(self.checkpoint.graph).arguments

    def evaluate_moves(  # type: ignore[override]
        self, observations: np.ndarray, legal: np.ndarray, context: Context | None = None
    ) -> Evaluation:
        graph, observations = opened(self.checkpoint.graph), self.own_observations(observations)
        legal = check_lists(legal, len(observations), self.featurizer.encoding.actions)
        if self.wants_context and context is None:
            raise PresidentError("This network reads the history, so pass a context.")
        history = context.history if context and self.wants_context else None
        listed, values = graph.run(
            Batch.of(graph.arguments, self.featurizer, observations, legal, history)
        )
        logits = np.full(legal.shape, -np.inf, np.float32)
        logits[legal >= 0] = listed
        return Evaluation(logits, lambda: values)


def network_agent(checkpoint: Checkpoint, rules: Rules, **options: Any) -> NeuralAgent:
    """Return the agent that plays a checkpoint of any kind. The options are `NeuralAgent`'s."""
    if checkpoint.graph:
        return GraphAgent(checkpoint, rules, **options)
    if checkpoint.move_layers:
        return ScoringAgent(checkpoint, rules, **options)
    return NeuralAgent(checkpoint, rules, **options)
