"""A trained policy, played on numpy alone."""

import copy
import dataclasses
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.networks.checkpoint import BELIEF, Checkpoint
from president_env.networks.general import ranks_by_strength
from president_env.networks.featurizers import NetworkInput
from president_env.encoding.reader import Seen, check_observations
from president_env.encoding.versions import encoding_of, version_0_columns
from president_env.inference.uniform import check_table
from president_env.errors import PresidentError, on_off
from president_env.options import Rules, rules_label, same_hands


def check_spaces(checkpoint: Checkpoint, rules: Rules) -> None:
    theirs = encoding_of(checkpoint.rules, checkpoint.version)
    ours = encoding_of(rules, checkpoint.version or None)
    if ours.spaces != theirs.spaces and not checkpoint.general:
        raise PresidentError(
            f"The checkpoint is for other spaces. It was trained under "
            f"'{rules_label(checkpoint.rules)}' (encoding {theirs}), and "
            f"'{rules_label(rules)}' has {ours}."
        )


def _warn_if_untrained(checkpoint: Checkpoint, rules: Rules) -> None:
    if not (checkpoint.training.get("mixed") or same_hands(checkpoint.rules, rules)):
        warnings.warn(
            f"This network was trained for '{rules_label(checkpoint.rules)}' and not for "
            f"'{rules_label(rules)}', so it may play badly. 'generalist' knows any table.",
            stacklevel=2,
        )


class NeuralAgent:
    """Plays its likeliest move or, with `sample`, draws one. By default the checkpoint says."""

    # For one that was pickled without its own.
    version = 0
    _appraiser: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    _origin: Checkpoint | None = None

    def __init__(
        self,
        checkpoint: Checkpoint,
        rules: Rules,
        seed: int,
        sample: bool | None = None,
        version: int | None = None,
    ) -> None:
        check_spaces(checkpoint, rules)
        _warn_if_untrained(checkpoint, rules)
        self.rules = rules
        self.sample = checkpoint.sample if sample is None else on_off("sample", sample)
        self._origin = dataclasses.replace(checkpoint, layers=[], appraiser=(), trainer_state={})
        self.version = encoding_of(
            rules, checkpoint.version if version is None else version
        ).version
        if self.version < checkpoint.version:
            raise PresidentError("This network reads version 1, which shows more than version 0.")
        self.input_maker, self._appraiser = checkpoint.input_maker(rules), checkpoint.appraiser
        self._layers = [
            (np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32))
            for weight, bias in checkpoint.layers
        ]
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def for_rules(self, rules: Rules) -> "NeuralAgent":
        """The same agent for another table. Both draw from one generator."""
        origin, other = self._origin or self.policy(), copy.copy(self)
        check_spaces(origin, rules)
        _warn_if_untrained(origin, rules)
        other.rules, other.input_maker = rules, origin.input_maker(rules)
        return other

    def policy(self) -> Checkpoint:
        """Its network, as a checkpoint for this agent's table."""
        return Checkpoint(
            self.rules,
            self.input_maker.features,
            [(weight.T, bias) for weight, bias in self._layers],
            self.input_maker.by_strength,
            training=self._origin.training if self._origin else {},
            version=self.input_maker.version,
            appraiser=self._appraiser,
            sample=self.sample,
        )

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = self._checked(observations, masks)
        return check_chosen(act_together([(self, len(masks))], observations, masks), masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = self._checked(observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        encoded = self.input_maker.read(observations, masks)
        logits = _logits(encoded, self._outputs(encoded.inputs.astype(np.float32)), masks)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        missing = encoding_of(self.rules, self.version).actions - masks.shape[1]
        return np.pad(odds / odds.sum(axis=1, keepdims=True), ((0, 0), (0, missing)))

    def value(self, observations: np.ndarray) -> np.ndarray:
        """The reward that it expects of this hand, as in training: 0 is par, and about 1 a win."""
        return self._appraise(observations)[:, 0]

    def beliefs(self, observations: np.ndarray) -> np.ndarray:
        """By other seat and rank, jokers last: the chance that it holds 0, 1, 2, 3 and 4 cards."""
        logits = self._appraise(observations)[:, 1:].reshape(-1, *BELIEF)[
            :, : self.rules.players - 1
        ]
        odds = np.exp(logits - logits.max(axis=3, keepdims=True))
        mirrored = Seen(self.input_maker.encoding, np.asarray(observations)).reversed
        places = ranks_by_strength(mirrored, self.rules.ranks).argsort(axis=1)
        odds = np.take_along_axis(odds, places[:, None, :, None], axis=2)
        return odds / odds.sum(axis=3, keepdims=True)

    def _appraise(self, observations: np.ndarray) -> np.ndarray:
        if not self._appraiser:
            raise PresidentError(
                "Only a network from self-play in version 1 has values and beliefs."
            )
        observations = check_observations(encoding := self.input_maker.encoding, observations)
        check_table(self.rules, encoding, observations)
        no_moves = np.zeros((len(observations), encoding.actions), np.int8)
        x = self.input_maker.read(observations, no_moves).inputs.astype(np.float32)
        for number, (weight, bias) in enumerate(self._appraiser):
            x = (np.maximum(x, 0) if number else x) @ weight.T + bias
        return x

    def _checked(self, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
        """In the network's own version."""
        observations, masks = check_batch(
            encoding_of(self.rules, self.version), observations, masks
        )
        if self.version == self.input_maker.version:
            return observations, masks
        narrower = np.ascontiguousarray(masks[:, : self.input_maker.encoding.actions])
        return observations.take(version_0_columns(self.rules), axis=1), narrower

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        for number, (weight, bias) in enumerate(self._layers):
            x = (np.maximum(x, 0, out=x) if number else x) @ weight
            x += bias
        return x


def _logits(encoded: NetworkInput, outputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
    logits, rows = np.full(masks.shape, -np.inf, np.float32), encoded.rows()
    logits[rows, encoded.actions] = outputs[rows[:, None], encoded.moves].sum(axis=1)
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
