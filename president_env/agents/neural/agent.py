"""A trained policy, played on numpy alone."""

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.neural.checkpoint import Checkpoint
from president_env.encoding.v0 import layout_of
from president_env.errors import PresidentError, brief
from president_env.options import Rules, rules_label


def check_spaces(checkpoint: Checkpoint, rules: Rules) -> None:
    ours, theirs = layout_of(rules), layout_of(checkpoint.rules)
    if (ours.size, ours.actions) != (theirs.size, theirs.actions):
        raise PresidentError(
            f"The checkpoint is for other spaces. It was trained under "
            f"'{rules_label(checkpoint.rules)}' ({theirs.size} observations, {theirs.actions} "
            f"actions), and '{rules_label(rules)}' has {ours.size} and {ours.actions}."
        )


class NeuralAgent:
    """Plays its likeliest move or, with `sample`, draws one as it did in training."""

    def __init__(self, checkpoint: Checkpoint, rules: Rules, seed: int, sample: bool = False):
        check_spaces(checkpoint, rules)
        if not isinstance(sample, bool):
            raise PresidentError(f"sample must be on or off, not {brief(sample)}.")
        self.rules, self.sample = rules, sample
        self._input_maker = checkpoint.input_maker()
        self._layers = [
            (np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32))
            for weight, bias in checkpoint.layers
        ]
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(layout_of(self.rules), observations, masks)
        logits = self._logits(observations, masks)
        if self.sample:
            logits += self._rng.gumbel(size=logits.shape)
        return check_chosen(logits.argmax(axis=1), masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits = self._logits(*check_batch(layout_of(self.rules), observations, masks))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        encoded = self._input_maker.read(observations, masks)
        x = encoded.inputs.astype(np.float32)
        for number, (weight, bias) in enumerate(self._layers):
            x = (np.maximum(x, 0, out=x) if number else x) @ weight
            x += bias
        logits, rows = np.full(masks.shape, -np.inf, np.float32), encoded.rows()
        logits[rows, encoded.actions()] = x[rows[:, None], encoded.moves].sum(axis=1)
        return logits
