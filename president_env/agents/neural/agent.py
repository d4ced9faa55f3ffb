"""A trained policy, played on numpy alone."""

from collections.abc import Hashable, Sequence

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.neural.checkpoint import Checkpoint
from president_env.agents.neural.inputs import NetworkInput
from president_env.encoding.v0 import encoding_of
from president_env.errors import PresidentError, on_off
from president_env.options import Rules, rules_label


def check_spaces(checkpoint: Checkpoint, rules: Rules) -> None:
    ours, theirs = encoding_of(rules), encoding_of(checkpoint.rules)
    if ours is not theirs:
        raise PresidentError(
            f"The checkpoint is for other spaces. It was trained under "
            f"'{rules_label(checkpoint.rules)}' (encoding {theirs}), and "
            f"'{rules_label(rules)}' has {ours}."
        )


class NeuralAgent:
    """Plays its likeliest move or, with `sample`, draws one as it did in training."""

    def __init__(self, checkpoint: Checkpoint, rules: Rules, seed: int, sample: bool = False):
        check_spaces(checkpoint, rules)
        self.rules, self.sample = rules, on_off("sample", sample)
        self.input_maker = checkpoint.input_maker()
        self._layers = [
            (np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32))
            for weight, bias in checkpoint.layers
        ]
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def policy(self) -> Checkpoint:
        maker, layers = self.input_maker, [(weight.T, bias) for weight, bias in self._layers]
        return Checkpoint(self.rules, maker.features, layers, maker.by_strength)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(encoding_of(self.rules), observations, masks)
        return check_chosen(act_together([(self, len(masks))], observations, masks), masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(encoding_of(self.rules), observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        encoded = self.input_maker.read(observations, masks)
        logits = _logits(encoded, self._outputs(encoded.inputs.astype(np.float32)), masks)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        for number, (weight, bias) in enumerate(self._layers):
            x = (np.maximum(x, 0, out=x) if number else x) @ weight
            x += bias
        return x


def _logits(encoded: NetworkInput, outputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
    logits, rows = np.full(masks.shape, -np.inf, np.float32), encoded.rows()
    logits[rows, encoded.actions()] = outputs[rows[:, None], encoded.moves].sum(axis=1)
    return logits


def shares_inputs(agent: object) -> Hashable:
    """Equal for networks that `act_together` can serve at once; None for any other agent."""
    return agent.input_maker.signature if type(agent) is NeuralAgent else None


def act_together(
    shares: Sequence[tuple[NeuralAgent, int]], observations: np.ndarray, masks: np.ndarray
) -> np.ndarray:
    """Each network moves in the next so many rows.

    Making the inputs takes hundreds of numpy calls, however few the rows, so a pool does it once.
    """
    encoded = shares[0][0].input_maker.read(observations, masks)
    inputs, parts, start = encoded.inputs.astype(np.float32), [], 0
    for agent, count in shares:
        parts.append((agent, slice(start, start := start + count)))
    outputs = [agent._outputs(inputs[rows]) for agent, rows in parts]
    logits = _logits(encoded, outputs[0] if len(parts) == 1 else np.concatenate(outputs), masks)
    for agent, rows in parts:
        if agent.sample:
            logits[rows] += agent._rng.gumbel(size=logits[rows].shape)
    return logits.argmax(axis=1)
