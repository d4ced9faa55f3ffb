"""A trained policy, played without torch."""

import dataclasses
import functools
import itertools
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.agents.base import BuiltIn
from president_env.backends.choice import numba_works
from president_env.encoding.lists import best_listed
from president_env.encoding.reader import Seen, check_observations
from president_env.encoding.versions import encoding_of, version_0_columns
from president_env.engine.other_tables import check_table
from president_env.engine.policy import Evaluation, Policy, softmax
from president_env.errors import PresidentError, on_off
from president_env.networks.batches import sample_positions
from president_env.networks.checkpoint import BELIEF, Checkpoint
from president_env.networks.featurizers import Features, Featurizer, compiled_for
from president_env.networks.forward import WIDEST, for_playing, forward, listed_logits
from president_env.networks.general import ranks_by_strength
from president_env.options import Rules, rules_label, same_hands

# The 16-bit pass is used if its logits are off by no more than this on average. That is about three
# times what the shipped networks have, and far less than the regrets that a search goes by.
MEAN_ERROR = 0.15


class NeuralAgent(Policy, BuiltIn):
    """A network that plays its likeliest move or, with `sample`, draws one.

    By default the checkpoint says which.
    """

    ARGUMENTS = ("checkpoint", "rules", "sample", "version")
    _sparse: Any = None  # its layers packed, once it has played in compiled code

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
        self.checkpoint = dataclasses.replace(
            checkpoint,
            layers=for_playing(checkpoint.layers),
            move_layers=for_playing(checkpoint.move_layers),
            trainer_state={},
        )
        if not (checkpoint.training.get("mixed") or same_hands(checkpoint.rules, rules)):
            hint = " 'generalist' knows this table." if checkpoint.version < 2 else ""
            warnings.warn(
                f"This network was trained for '{rules_label(checkpoint.rules)}' and not for "
                f"'{rules_label(rules)}', so it may play badly.{hint}",
                stacklevel=1,
            )

    @property
    def featurizer(self) -> Featurizer:
        return self._featurizer

    def evaluate_moves(
        self, observations: np.ndarray, legal: np.ndarray, features: Features | None = None
    ) -> Evaluation:
        """Return the logits (N, K) of the listed moves, and the values (N,) if it has any."""
        inputs, slots, legal = self._features(observations, legal, features)
        logits = listed_logits(self.checkpoint.layers, inputs, slots, legal)
        return Evaluation(logits, functools.partial(self._values, inputs))

    def choose(self, observations: np.ndarray, legal: np.ndarray, **offered: Any) -> np.ndarray:
        """Choose actions (N,) by compiled code that skips zeros, where there is any.

        numpy decides each choice that rounding could, so it plays alike with numba and without.
        """
        if not self._plays_by_its_layers():
            return super().choose(observations, legal, **offered)
        inputs, slots, legal = self._features(observations, legal, offered.get("features"))
        noise = (self._gumbel_noise(legal),) if self.sample else ()
        if compiled_for(len(legal)) and (sparse := self._sparse_network()):
            _, actions, unclear = sparse.choose(inputs, slots, legal, *noise)
            if not unclear:
                return actions
        else:
            actions = np.full(len(legal), -1)
        # All the rows go through numpy, since its rounding depends on the batch.
        logits = listed_logits(self.checkpoint.layers, inputs, slots, legal)
        for gumbels in noise:
            logits += gumbels
        return np.where(actions < 0, best_listed(legal, logits), actions)

    def value(self, observations: np.ndarray) -> np.ndarray:
        """Return the reward (N,) that it expects of this hand. Par is 0, and a win about 1."""
        if not self.checkpoint.value_layers:
            raise PresidentError(
                "Only a network from self-play in version 1 or 2 has values without its moves."
            )
        return self._values_and_beliefs(observations)[:, 0]

    def beliefs(self, observations: np.ndarray) -> np.ndarray | None:
        """Return the probability that each other seat holds 0 to 4 cards of each rank, or None.

        The shape is (N, players - 1, 14, 5), and the jokers are the last rank. A network has
        beliefs if it is from self-play in version 1 or 2.
        """
        if not self.checkpoint.value_layers:
            return None
        logits = self._values_and_beliefs(observations)[:, 1:].reshape(-1, *BELIEF)
        mirrored = Seen(self._featurizer.encoding, np.asarray(observations)).reversed_for_the_trick
        places = ranks_by_strength(mirrored, self.rules.ranks).argsort(axis=1)
        by_strength = softmax(logits[:, : self.rules.players - 1])
        return np.take_along_axis(by_strength, places[:, None, :, None], axis=2)

    def for_rollouts(self) -> Policy:
        """Return its copy in 16-bit integers if its layers suit that, and otherwise itself.

        The two round differently, and neither the back end nor the state of the cache may change a
        result. So wherever numba is installed, this one small kernel is waited for.
        """
        if not (self._plays_by_its_layers() and self._suits_compiled_code() and numba_works()):
            return self
        from president_env.networks.quantized import QuantizedNetwork

        observations, legal, _ = sample_positions(self.rules, self._featurizer.version)
        inputs, slots = self._featurizer.listed(observations, legal)
        network = QuantizedNetwork(self.checkpoint.layers, inputs)
        exact = listed_logits(self.checkpoint.layers, inputs, slots, legal)[legal >= 0]
        errors = network.logits(inputs, slots, legal)[legal >= 0] - exact
        return _Quantized(self, network) if np.abs(errors).mean() <= MEAN_ERROR else self

    def own_observations(self, observations: ArrayLike) -> np.ndarray:
        """Return observations (N, D) of its `version`, checked, in the version of its network."""
        observations = check_observations(encoding_of(self.rules, self.version), observations)
        if self.version == self._featurizer.version:
            return observations
        return observations.take(version_0_columns(self.rules), axis=1)

    def _features(
        self, observations: np.ndarray, legal: np.ndarray, given: Features | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the inputs, the slots and the lists, in the types that compiled code takes."""
        if given is None:
            given = self._featurizer.listed(self.own_observations(observations), legal)
        inputs, slots = given
        return (
            np.ascontiguousarray(inputs, np.int8),
            np.ascontiguousarray(slots, np.int16),
            np.ascontiguousarray(legal, np.int16),
        )

    def _gumbel_noise(self, legal: np.ndarray) -> np.ndarray:
        """Draw noise (N, K) for the Gumbel-max trick. A seed's moves depend on how it is drawn."""
        if self._featurizer.version == 2:
            return self.rng.gumbel(size=legal.shape)
        actions = self._featurizer.encoding.actions
        noise = self.rng.gumbel(size=(len(legal), actions))
        return noise[np.arange(len(legal))[:, None], legal]

    def _values(self, inputs: np.ndarray) -> np.ndarray | None:
        layers = self.checkpoint.value_layers
        return forward(layers, inputs)[:, 0] if layers else None

    def _values_and_beliefs(self, observations: np.ndarray) -> np.ndarray:
        observations = check_observations(encoding := self._featurizer.encoding, observations)
        check_table(self.rules, encoding, observations)
        no_moves = np.full((len(observations), 1), -1, np.int16)
        inputs = self._featurizer.listed(observations, no_moves).inputs
        return forward(self.checkpoint.value_layers, inputs)

    def _plays_by_its_layers(self) -> bool:
        """Return whether the quick passes give its logits, which a subclass may have changed."""
        return getattr(self.evaluate_moves, "__func__", None) is NeuralAgent.evaluate_moves

    def _suits_compiled_code(self) -> bool:
        """Return whether it has a hidden layer, and its layers fit its featurizer."""
        layers = self.checkpoint.layers
        widths = [self._featurizer.inputs, *(len(bias) for _, bias in layers)]
        shapes = [(outputs, inputs) for inputs, outputs in itertools.pairwise(widths)]
        fits = [weight.shape for weight, _ in layers] == shapes
        fits &= widths[-1] == self._featurizer.outputs
        return fits and len(layers) > 1 and max(widths) <= WIDEST

    def _sparse_network(self) -> Any:
        """Return its layers for compiled code, or None if they do not suit it."""
        layers = self.checkpoint.layers
        if self._sparse is None or self._sparse.layers is not layers:
            from president_env.networks.sparse import SparseNetwork

            self._sparse = SparseNetwork(layers) if self._suits_compiled_code() else None
        return self._sparse


class _Quantized(Policy):
    """A network's logits from its 16-bit pass, and its values from the network itself."""

    def __init__(self, agent: NeuralAgent, network: Any) -> None:
        self.agent, self.network = agent, network
        self.rules, self.version = agent.rules, agent.featurizer.version

    def evaluate_moves(self, observations: np.ndarray, legal: np.ndarray) -> Evaluation:
        inputs, slots = self.agent.featurizer.listed(observations, legal)
        logits = self.network.logits(inputs, slots, np.ascontiguousarray(legal, np.int16))
        return Evaluation(logits, functools.partial(self.agent._values, inputs))
