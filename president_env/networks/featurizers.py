"""Positions as a network takes them: its inputs, and the outputs that score each legal move."""

import functools
import sys
from typing import Any, NamedTuple

import numpy as np

from president_env.agents.base import check_batch
from president_env.networks import general, strength
from president_env.networks.columns import NO_FEATURES, choose_features, extract
from president_env.backends.base import attributes
from president_env.backends.choice import runs_on_numba
from president_env.encoding.reader import Seen
from president_env.encoding.suits import masks_of_sets
from president_env.encoding.versions import encoding_of, starts
from president_env.options import Rules, RulesLike, make_rules


class NetworkInput(NamedTuple):
    inputs: np.ndarray  # a row for each position
    counts: np.ndarray  # of its legal moves
    moves: np.ndarray  # a row for each of those: the outputs that add up to its logit
    actions: np.ndarray  # of those

    def rows(self) -> np.ndarray:
        """The position of each move."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def starts(self) -> np.ndarray:
        """The first move of each position."""
        return self.counts.cumsum() - self.counts

    def take(self, rows: np.ndarray) -> "NetworkInput":
        counts = self.counts.take(rows)
        shifts = (self.starts().take(rows) - counts.cumsum() + counts).repeat(counts)
        moves = shifts + np.arange(len(shifts))
        kept = self.moves.take(moves, axis=0), self.actions.take(moves)
        return NetworkInput(self.inputs.take(rows, axis=0), counts, *kept)


class InputMaker:
    """Turns observations into a network's inputs, and says which outputs score each move.

    With `by_strength`, moves that are alike share outputs, and the hand has more inputs.
    In version 1 those are the same at every table, and take the place of `features`.

    Attributes:
        inputs: how many the network takes.
        outputs: how many it must give.
    """

    def __init__(
        self, rules: Rules, features: np.ndarray, by_strength: bool, version: int = 0
    ) -> None:
        self.rules, self.features, self.by_strength = rules, features, by_strength
        self.encoding = encoding = encoding_of(rules, version)
        self.version, self.general = version, by_strength and version > 0
        self.signature = features.tobytes(), by_strength, version
        self.inputs = len(features) + by_strength * strength.INPUTS
        self.outputs = encoding.actions + by_strength * strength.TRAITS
        if self.general:
            self.inputs, self.outputs = general.INPUTS, general.OUTPUTS

    def __reduce__(self) -> tuple[Any, ...]:
        return InputMaker, (self.rules, self.features, self.by_strength, self.version)

    def __call__(self, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
        """The inputs (N, inputs), and slots (N, A, k) into the outputs.

        A legal action's logit is the sum of the outputs at its k slots.
        """
        encoded = self.read(*check_batch(self.encoding, observations, masks))
        slots = np.zeros((len(masks), self.encoding.actions, encoded.moves.shape[1]), np.int16)
        slots[encoded.rows(), encoded.actions] = encoded.moves
        return np.ascontiguousarray(encoded.inputs), slots

    def read(self, observations: np.ndarray, masks: np.ndarray) -> NetworkInput:
        legal = np.flatnonzero(masks != 0)
        rows = legal // self.encoding.actions
        actions, counts = (
            legal - rows * self.encoding.actions,
            np.bincount(rows, minlength=len(masks)),
        )
        if self.general:
            inputs, slots = self._general(observations, rows, actions)
            return NetworkInput(inputs, counts, slots, actions)
        if self.by_strength and _use_kernel("describe_by_strength", len(observations) > 32):
            inputs, slots = self._compiled(observations, masks, rows, actions)
            return NetworkInput(inputs, counts, slots, actions)
        inputs, moves = extract(self.features, observations), actions[None]
        if self.by_strength:
            found = strength.Strength(Seen(self.encoding, observations), masks)
            # In the kernel's order, or a network's products could round differently.
            inputs = np.ascontiguousarray(np.concatenate([inputs, found.inputs()], axis=1))
            moves = np.concatenate([moves, self.encoding.actions + found.traits(rows, actions)])
        return NetworkInput(inputs, counts, moves.T.astype(np.int16, order="C"), actions)

    def _compiled(
        self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        from president_env.networks.kernels import describe_by_strength

        encoding = self.encoding
        table = encoding.suits, encoding.players, encoding.actions
        looks = observations, masks_of_sets(masks) if encoding.suits else masks
        codes = actions << 8 | strength.sets_of_actions(encoding).take(actions)
        inputs = np.empty((len(observations), self.inputs), np.int8)
        slots = np.empty((len(rows), 6), np.int16)
        describe_by_strength(
            starts(encoding), *table, *self._cuts, *looks, rows, codes, inputs, slots
        )
        return inputs, slots

    @functools.cached_property
    def _cuts(self) -> tuple[np.ndarray, ...]:
        """The columns of `features`, as the kernel takes them."""
        columns = np.arange(self.encoding.size, dtype=np.uint16)[self.features[:, 0]]  # so checked
        return columns, *np.array(self.features[:, 1:].T, np.int8, order="C")

    def _general(
        self, observations: np.ndarray, rows: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        at, suits = starts(self.encoding), self.encoding.suits
        codes = general.move_codes(self.encoding).take(actions)
        inputs = np.empty((len(observations), general.INPUTS), np.int8)
        slots = np.empty((len(rows), general.SLOTS), np.int16)
        if _use_kernel("describe_all", len(observations) > 1):
            from president_env.networks.kernels import describe_all

            describe_all(at, suits, observations, rows, codes, inputs, slots)
        elif len(observations):
            at, everyone = attributes(at), np.arange(len(observations))
            facts = general.read_general_facts(at, suits, observations, everyone)
            general.write_inputs(facts, at, suits, observations, everyone, inputs)
            by_move = general.Facts(*(column.take(rows) for column in facts))
            general.write_slots(by_move, codes, slots, slice(None))
        return inputs, slots


def _use_kernel(name: str, worth_loading: bool) -> bool:
    """Whether to use this kernel. A hint or a piece of advice is given before numba could load."""
    kernel = getattr(sys.modules.get("president_env.networks.kernels"), name, None)
    return bool(worth_loading or kernel and kernel.loaded) and runs_on_numba("auto")


def network_inputs(
    rules: RulesLike = "classic",
    *,
    history: bool = False,
    scores: bool = False,
    version: int | None = None,
    **options: Any,
) -> InputMaker:
    """The inputs and shared outputs of our self-play networks, for a network of your own.

    They describe cards by their strength, which is much easier to learn from than the observation.

    Args:
        history: add what each other seat has played and passed on.
        scores: add the state of the match.
        version: by default the table's. In version 1 both are always there, and the inputs and
            outputs are the same at every table.
    """
    rules = make_rules(rules, **options)
    version = encoding_of(rules, version).version
    features = NO_FEATURES if version else choose_features(rules, 0, history, scores)
    return InputMaker(rules, features, True, version)
