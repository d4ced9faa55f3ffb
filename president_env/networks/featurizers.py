"""Featurizers: from positions to a network's inputs, and to the outputs that score each move."""

import functools
import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from president_env.backends.base import attributes
from president_env.backends.choice import runs_on_numba
from president_env.backends.numpy_backend import FEW
from president_env.encoding.fields import Encoding, Field, slices_of
from president_env.encoding.lists import Pairs, check_lists, lists_of
from president_env.encoding.reader import check_batch, check_observations
from president_env.encoding.versions import encoding_of, starts
from president_env.networks import general, strength, suited
from president_env.networks.columns import NO_COLUMNS, choose_columns, column_fields, cut_columns
from president_env.networks.layout import Row, as_fields
from president_env.options import Rules, RulesLike, make_rules
from president_env.pickling import Picklable, Stored
from president_env.rules.powers import power_ranks

# By name, the portable code that describes a position after its columns. Each such module has the
# fields of its INPUTS, the GROUPS of its outputs, the number of a move's SLOTS, and whether each
# action has OWN_OUTPUTS. Its code is `read_facts`, `write_inputs`, `move_codes` and `write_slots`.
DESCRIPTIONS: dict[str, ModuleType | None] = {
    "columns": None,
    "strength": strength,
    "general": general,
    "suited": suited,
}


class Features(NamedTuple):
    """What a featurizer makes of N positions with M legal moves in all."""

    inputs: np.ndarray  # (N, inputs)
    slots: np.ndarray  # (M, k): the outputs that add up to each move's logit, list after list


class Featurizer(Picklable):
    """A function from observations to a network's inputs, and to the outputs that score each move.

    Attributes:
        name: "columns" only cuts numbers from the observation, and each action has one output.
            "strength" adds the hand by the strength of its cards, and lets like moves share
            outputs. "general" does so in version 1, with the same sizes at every table.
            "suited" does the same in version 2.
        inputs: how many the network takes.
        outputs: how many it must give.
        slots: how many of those add up to a move's logit.
    """

    def __init__(self, name: str, rules: Rules, version: int, columns: np.ndarray) -> None:
        self.name, self.rules, self.version, self.columns = name, rules, version, columns
        self.description = description = DESCRIPTIONS[name]
        self.encoding = encoding_of(rules, version)
        # Version 1 has no room to show them, so they come from the rules.
        self.powers = power_ranks(dict(rules.powers))
        # This is equal where the features are.
        self.signature = name, version, columns.tobytes(), self.powers
        self._derived: list[Field] = description.INPUTS if description else []
        self._groups = as_fields(description.GROUPS) if description else []
        if not description or description.OWN_OUTPUTS:
            self._groups.insert(0, Field("action", self.encoding.actions, 0, "one for each action"))
        self.inputs = len(columns) + sum(field.size for field in self._derived)
        self.outputs = sum(group.size for group in self._groups)
        self.slots: int = description.SLOTS if description else 1

    def _state(self) -> Stored:
        return {name: getattr(self, name) for name in ("name", "rules", "version", "columns")}

    def _restore(self, state: Stored) -> None:
        Featurizer.__init__(self, **state)

    def for_rules(self, rules: Rules) -> "Featurizer":
        return Featurizer(self.name, rules, self.version, self.columns)

    @property
    def general(self) -> bool:
        # Whether its sizes are the same at every table of its version.
        return self.name in ("general", "suited")

    @property
    def fields(self) -> list[Field]:
        """The inputs in order, each with a `name`, a `size`, a `high` and a `meaning`."""
        return column_fields(self.columns, self.encoding) + self._derived

    @property
    def slices(self) -> dict[str, slice]:
        """Where each field lies among the inputs, by its name."""
        return slices_of(self.fields)

    @property
    def output_slices(self) -> dict[str, slice]:
        """Where each group of shared outputs lies, by its name."""
        return slices_of(self._groups)

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs (N, inputs), and slots (N, A, k) into the outputs.

        A legal action's logit is the sum of the outputs at its k slots.
        """
        observations, masks = check_batch(self.encoding, observations, masks)
        features = self._featurize(observations, lists_of(masks))
        slots = np.zeros((*masks.shape, self.slots), np.int16)
        slots[masks != 0] = features.slots
        return features.inputs, slots

    def listed(self, observations: ArrayLike, legal_actions: ArrayLike) -> Features:
        """Return the inputs (N, inputs), and slots (M, k) for the moves of `Engine.legal_actions`.

        The moves are in the order of `legal_actions[legal_actions >= 0]`. In version 2 this is
        hundreds of times less work than slots for every action.
        """
        observations = check_observations(self.encoding, observations)
        legal = check_lists(legal_actions, len(observations), self.encoding.actions)
        return self._featurize(observations, legal)

    def _featurize(self, observations: np.ndarray, legal: np.ndarray) -> Features:
        if self.description is None:
            inputs = np.ascontiguousarray(cut_columns(self.columns, observations))
            return Features(inputs, legal[legal >= 0][:, None])
        features = Features(
            np.empty((len(observations), self.inputs), np.int8),
            np.empty((np.count_nonzero(legal >= 0), self.slots), np.int16),
        )
        if compiled_for(len(observations)):
            from president_env.networks.kernels import KERNELS

            KERNELS[self.description](*self._kernel_constants, observations, legal, *features)
        else:
            self._fill(self.description, observations, legal, features)
        return features

    @functools.cached_property
    def _kernel_constants(self) -> tuple[Any, ...]:
        """The arguments of the kernel that are the same in every call."""
        encoding = self.encoding
        # Indexing checks that each column is within the observation.
        sources = np.arange(encoding.size, dtype=np.uint16)[self.columns[:, 0]]
        bits, low, high = np.array(self.columns[:, 1:].T, np.int8, order="C")
        table = starts(encoding), encoding.suits, encoding.players, self.powers
        codes = self.description and self.description.move_codes(encoding)
        return *table, sources, bits, low, high, set_words(encoding), codes

    def _fill(
        self, description: ModuleType, observations: np.ndarray, legal: np.ndarray, out: Features
    ) -> None:
        """Do the kernel's work with numpy or, for a few positions, in plain Python."""
        encoding, first = self.encoding, len(self.columns)
        at, suits = attributes(starts(encoding)), encoding.suits
        table = at, suits, encoding.players, self.powers
        rows, actions = Pairs.of_lists(legal)
        codes = description.move_codes(encoding).take(actions)
        legal_sets = np.bitwise_or.reduce(set_words(encoding).take(legal) * (legal >= 0), axis=1)
        if len(observations) > FEW:
            every = np.arange(len(observations))
            facts = description.read_facts(*table, observations, legal_sets, every)
            row = Row(out.inputs, every, first)
            description.write_inputs(facts, at, suits, observations, every, row)
            by_move = description.Facts(*(column.take(rows) for column in facts))
            description.write_slots(by_move, codes, out.slots, slice(None))
        else:
            for i, sets in enumerate(legal_sets.tolist()):
                facts = description.read_facts(*table, observations, sets, i)
                row = Row(bytearray(self.inputs), i, first)
                description.write_inputs(facts, at, suits, observations, i, row)
                out.inputs[i] = np.frombuffer(row.out, np.int8, self.inputs)
                for move in np.flatnonzero(rows == i).tolist():
                    description.write_slots(facts, codes.item(move), out.slots, move)
        out.inputs[:, :first] = cut_columns(self.columns, observations)


@functools.cache
def set_words(encoding: Encoding) -> np.ndarray:
    """Return each action's bit (A,) in a word of sets, or 0 if it lays no set of a rank."""
    sets = (move.set for move in encoding.moves)
    return np.array([1 << bit if bit is not None and bit < 52 else 0 for bit in sets], np.int64)


def compiled_for(rows: int) -> bool:
    """Return whether such a batch goes to machine code. A hint comes before numba could load."""
    return (rows > 32 or "numba" in sys.modules) and runs_on_numba("auto")


def featurizer_name(by_strength: bool, version: int) -> str:
    """Return the featurizer that a stored checkpoint means."""
    return ("strength", "general", "suited")[version] if by_strength else "columns"


def network_inputs(
    rules: RulesLike = "classic",
    *,
    history: bool = False,
    scores: bool = False,
    version: int | None = None,
    **options: Any,
) -> Featurizer:
    """Return the featurizer of our self-play networks, for a network of your own.

    It describes cards by their strength, which is much easier to learn from than the observation.

    Args:
        history: add what each other seat has played and passed on.
        scores: add the state of the match.
        version: by default the table's. From version 1 on, `history` and `scores` change
            nothing, and the inputs and outputs are the same at every table.
    """
    rules = make_rules(rules, **options)
    if version := encoding_of(rules, version).version:
        return Featurizer(featurizer_name(True, version), rules, version, NO_COLUMNS)
    return Featurizer("strength", rules, version, choose_columns(rules, version, history, scores))
