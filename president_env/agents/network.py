"""A trained policy, played on numpy alone."""

import dataclasses
import itertools
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.agents.base import BuiltIn, check_chosen
from president_env.encoding.lists import are_lists, lists_of
from president_env.encoding.reader import Seen, check_batch, check_observations
from president_env.encoding.versions import encoding_of, version_0_columns
from president_env.engine.other_tables import check_table
from president_env.errors import PresidentError, on_off
from president_env.networks.checkpoint import BELIEF, Checkpoint
from president_env.networks.featurizers import Features, Featurizer, compiled_for, featurize
from president_env.networks.forward import for_playing, forward, softmax
from president_env.networks.general import ranks_by_strength
from president_env.options import Rules, rules_label, same_hands

WIDEST = 2**14  # compiled code numbers a layer's units in 16 bits


class NeuralAgent(BuiltIn):
    """A network that plays its likeliest move or, with `sample`, draws one.

    By default the checkpoint says which.
    """

    ARGUMENTS = ("checkpoint", "rules", "sample", "version")
    _sparse: Any = None  # its `SparseNetwork`, once it has played in compiled code

    def __init__(
        self,
        checkpoint: Checkpoint,
        rules: Rules,
        sample: bool | None = None,
        version: int | None = None,
    ) -> None:
        self._featurizer = checkpoint.for_rules(rules).featurizer
        self.rules, self.version = rules, checkpoint.version if version is None else version
        given = encoding_of(rules, self.version).version
        if given != checkpoint.version and (given, checkpoint.version) != (1, 0):
            raise PresidentError(
                f"This network reads version {checkpoint.version}, which cannot be made from "
                f"version {given}."
            )
        self.sample = checkpoint.sample if sample is None else on_off("sample", sample)
        layers = for_playing(checkpoint.layers)
        self.checkpoint = dataclasses.replace(checkpoint, layers=layers, trainer_state={})
        if not (checkpoint.training.get("mixed") or same_hands(checkpoint.rules, rules)):
            hint = " 'generalist' knows this table." if checkpoint.version < 2 else ""
            warnings.warn(
                f"This network was trained for '{rules_label(checkpoint.rules)}' and not for "
                f"'{rules_label(rules)}', so it may play badly.{hint}",
                stacklevel=1,
            )

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = self._checked(observations, masks)
        legal = lists_of(masks) if self.version == 2 else masks
        return check_chosen(self.act_on_lists(observations, legal).clip(0), masks)

    def act_on_lists(self, observations: np.ndarray, legal: np.ndarray) -> np.ndarray:
        return act_together([(self, len(legal))], observations, legal)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return the softmax (N, A) of its logits over the legal moves, whatever `sample` is."""
        observations, masks = self._checked(observations, masks)
        check_chosen(masks.argmax(axis=1), masks)
        features = featurize(self._featurizer, observations, masks)
        logits = features.logits(forward(self.checkpoint.layers, features.inputs), masks)
        missing = encoding_of(self.rules, self.version).actions - masks.shape[1]
        return np.pad(softmax(logits), ((0, 0), (0, missing)))

    def value(self, observations: np.ndarray) -> np.ndarray:
        """Return the reward (N,) that it expects of this hand. Par is 0, and a win about 1."""
        return self._value_and_beliefs(observations)[:, 0]

    def beliefs(self, observations: np.ndarray) -> np.ndarray:
        """Return the probability that each other seat holds 0 to 4 cards of each rank.

        The shape is (N, players - 1, 14, 5), and the jokers are the last rank.
        """
        logits = self._value_and_beliefs(observations)[:, 1:].reshape(-1, *BELIEF)
        mirrored = Seen(self._featurizer.encoding, np.asarray(observations)).reversed
        places = ranks_by_strength(mirrored, self.rules.ranks).argsort(axis=1)
        by_strength = softmax(logits[:, : self.rules.players - 1])
        return np.take_along_axis(by_strength, places[:, None, :, None], axis=2)

    def _value_and_beliefs(self, observations: np.ndarray) -> np.ndarray:
        if not self.checkpoint.value_layers:
            raise PresidentError(
                "Only a network from self-play in version 1 or 2 has values and beliefs."
            )
        observations = check_observations(encoding := self._featurizer.encoding, observations)
        check_table(self.rules, encoding, observations)
        no_moves = np.full((len(observations), 1), -1, np.int16)
        inputs = featurize(self._featurizer, observations, no_moves).inputs
        return forward(self.checkpoint.value_layers, inputs)

    def _sparse_network(self) -> Any:
        """Return its layers for compiled code, or None if they do not suit it."""
        layers = self.checkpoint.layers
        if self._sparse is None or self._sparse.layers is not layers:
            from president_env.networks.sparse import SparseNetwork

            widths = [self._featurizer.inputs, *(len(bias) for _, bias in layers)]
            shapes = [(outputs, inputs) for inputs, outputs in itertools.pairwise(widths)]
            fits = [weight.shape for weight, _ in layers] == shapes
            fits &= widths[-1] == self._featurizer.outputs and max(widths) <= WIDEST
            fits &= len(layers) > 1
            self._sparse = SparseNetwork(layers) if fits else None
        return self._sparse

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the observations (N, D) and masks (N, A), checked and in its own version."""
        seen, legal = check_batch(encoding_of(self.rules, self.version), observations, masks)
        if self.version == self._featurizer.version:
            return seen, legal
        narrower = np.ascontiguousarray(legal[:, : self._featurizer.encoding.actions])
        return seen.take(version_0_columns(self.rules), axis=1), narrower


def featurizer_of(agent: NeuralAgent) -> Featurizer:
    """Return the agent's featurizer, for the table that it sits at."""
    return agent._featurizer


def shares_inputs(agent: object) -> Hashable:
    """Return a key that is equal for networks with the same inputs, and None for other agents."""
    plain = type(agent) is NeuralAgent and "act" not in vars(agent)
    return agent._featurizer.signature if plain else None  # type: ignore[attr-defined]


def act_together(
    shares: Sequence[tuple[NeuralAgent, int]], observations: np.ndarray, legal: np.ndarray
) -> np.ndarray:
    """Return the actions (N,) of networks that each own a run of the rows of masks or lists.

    Making the inputs takes hundreds of numpy calls, however few the rows, so a pool does it once.
    """
    featurizer, parts, start = featurizer_of(shares[0][0]), [], 0
    features, noise = featurize(featurizer, observations, legal), None
    for agent, count in shares:
        parts.append((agent, rows := slice(start, start := start + count)))
        if agent.sample:
            noise = np.zeros(legal.shape) if noise is None else noise
            noise[rows] = agent.rng.gumbel(size=noise[rows].shape)
    actions = _clear_choices(parts, features, legal, noise)
    if not np.count_nonzero(unclear := actions < 0):
        return actions

    outputs = np.zeros((len(legal), featurizer.outputs), np.float32)
    for agent, rows in parts:
        if np.count_nonzero(unclear[rows]):  # all its rows, since rounding depends on the batch
            outputs[rows] = forward(agent.checkpoint.layers, features.inputs[rows])
    logits = features.logits(outputs, legal)
    if noise is not None:
        logits += noise
    best = logits.argmax(axis=1)
    best = legal[np.arange(len(legal)), best] if are_lists(legal) else best
    return np.where(unclear, best, actions)


def _clear_choices(
    parts: Sequence[tuple[NeuralAgent, slice]],
    features: Features,
    legal: np.ndarray,
    noise: np.ndarray | None,
) -> np.ndarray:
    """Choose actions (N,) by compiled code, which skips zeros. A -1 leaves that row to numpy.

    It leaves any that rounding could decide, so a network plays alike with numba and without it.
    """
    inputs, counts, slots, _ = features
    if not (len(legal) and counts.all() and compiled_for(len(legal))):
        return np.full(len(legal), -1)
    ends, scores, first = counts.cumsum(), [], 0
    for agent, rows in parts:
        if (network := agent._sparse_network()) is None:
            return np.full(len(legal), -1)
        moves = slice(first, first := ends.item(rows.stop - 1))
        scores.append(network.logits(inputs[rows], counts[rows], slots[moves]))
    logits = np.concatenate(scores, dtype=np.float64)
    if noise is not None:
        logits += noise[features.cells(legal)]
    return network.clear_choices(logits, features)
