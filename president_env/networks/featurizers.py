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
from president_env.encoding.lists import Pairs, are_lists
from president_env.encoding.reader import check_batch, check_observations
from president_env.encoding.suits import masks_of_sets
from president_env.encoding.versions import encoding_of, starts
from president_env.errors import PresidentError
from president_env.networks import general, strength, suited
from president_env.networks.columns import NO_COLUMNS, choose_columns, cut_columns
from president_env.options import Rules, RulesLike, make_rules
from president_env.pickling import Picklable, Stored

# By name, the portable code that describes a position after its columns. Each such module has
# INPUTS, SLOTS, `outputs`, `move_codes`, `Facts`, `read_facts`, `write_inputs` and `write_slots`.
DESCRIPTIONS: dict[str, ModuleType | None] = {
    "columns": None,
    "strength": strength,
    "general": general,
    "suited": suited,
}


class Features(NamedTuple):
    """A batch of N positions with M legal moves in all, which are in the order of their rows."""

    inputs: np.ndarray  # (N, inputs)
    counts: np.ndarray  # (N,): each position's legal moves
    slots: np.ndarray  # (M, k): the outputs that add up to each move's logit
    actions: np.ndarray  # (M,)

    def rows(self) -> np.ndarray:
        """Return the position of each move, shape (M,)."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def starts(self) -> np.ndarray:
        """Return the first move of each position, shape (N,)."""
        return self.counts.cumsum() - self.counts

    def places(self) -> np.ndarray:
        """Return the place of each move in its position's list, shape (M,)."""
        return np.arange(len(self.actions)) - self.starts().repeat(self.counts)

    def take(self, rows: np.ndarray) -> "Features":
        """Return the features of these positions, each with its moves."""
        counts = self.counts.take(rows)
        shifts = (self.starts().take(rows) - counts.cumsum() + counts).repeat(counts)
        moves = shifts + np.arange(len(shifts))
        slots, actions = self.slots.take(moves, axis=0), self.actions.take(moves)
        return Features(self.inputs.take(rows, axis=0), counts, slots, actions)

    def logits(self, outputs: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Return the logits from a network's outputs (N, outputs), shaped like `legal`.

        Where those have no legal move, the logit is -inf.
        """
        logits, (rows, columns) = np.full(legal.shape, -np.inf, np.float32), self.cells(legal)
        logits[rows, columns] = outputs[rows[:, None], self.slots].sum(axis=1)
        return logits

    def cells(self, legal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row (M,) and the column (M,) of each move in the masks or the lists."""
        return self.rows(), self.places() if are_lists(legal) else self.actions


class Featurizer(Picklable):
    """A function from observations to a network's inputs, and to the outputs that score each move.

    Attributes:
        name: "columns" only cuts numbers from the observation, and each action has one output.
            "strength" adds the hand by the strength of its cards, and lets like moves share
            outputs. "general" does so in version 1, with the same sizes at every table.
            "suited" does the same in version 2.
        inputs: how many the network takes.
        outputs: how many it must give.
    """

    def __init__(self, name: str, rules: Rules, version: int, columns: np.ndarray) -> None:
        self.name, self.rules, self.version, self.columns = name, rules, version, columns
        self.description = description = DESCRIPTIONS[name]
        self.encoding = encoding_of(rules, version)
        self.signature = name, version, columns.tobytes()  # equal where the features are
        self.inputs = len(columns) + (description.INPUTS if description else 0)
        self.outputs = description.outputs(self.encoding) if description else self.encoding.actions

    def _state(self) -> Stored:
        return {name: getattr(self, name) for name in ("name", "rules", "version", "columns")}

    def _restore(self, state: Stored) -> None:
        Featurizer.__init__(self, **state)

    def for_rules(self, rules: Rules) -> "Featurizer":
        return Featurizer(self.name, rules, self.version, self.columns)

    def __call__(self, observations: ArrayLike, masks: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs (N, inputs), and slots (N, A, k) into the outputs.

        A legal action's logit is the sum of the outputs at its k slots.
        """
        found = featurize(self, *check_batch(self.encoding, observations, masks))
        slots = np.zeros((len(found.counts), self.encoding.actions, found.slots.shape[1]), np.int16)
        slots[found.rows(), found.actions] = found.slots
        return found.inputs, slots

    def listed(
        self, observations: ArrayLike, legal_actions: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the inputs (N, inputs), and slots (M, k) for the moves of `Engine.legal_actions`.

        The moves are in the order of `legal_actions[legal_actions >= 0]`. In version 2 this is
        hundreds of times less work than slots for every action.
        """
        seen, lists = check_observations(self.encoding, observations), np.asarray(legal_actions)
        fits = lists.ndim == 2 and len(lists) == len(seen) and lists.dtype.kind == "i"
        if not (fits and ((lists >= -1) & (lists < self.encoding.actions)).all()):
            raise PresidentError(
                f"legal_actions must be a list for each of the {len(seen)} observations, of "
                f"actions below {self.encoding.actions} and then -1."
            )
        found = featurize(self, seen, lists.astype(np.int16))
        return found.inputs, found.slots

    @functools.cached_property
    def cuts(self) -> tuple[np.ndarray, ...]:
        # The table of columns, as the kernel takes it.
        columns = np.arange(self.encoding.size, dtype=np.uint16)[self.columns[:, 0]]  # so checked
        return columns, *np.array(self.columns[:, 1:].T, np.int8, order="C")


def set_masks(featurizer: Featurizer, masks: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Return the masks without suits, as "strength" takes them. No other featurizer reads any."""
    named_suits = featurizer.encoding.suits and featurizer.name == "strength"
    return masks_of_sets(masks, xp) if named_suits else masks


def compiled_for(rows: int) -> bool:
    """Return whether such a batch goes to machine code. A hint comes before numba could load."""
    return (rows > 32 or "numba" in sys.modules) and runs_on_numba("auto")


def featurize(featurizer: Featurizer, observations: np.ndarray, legal: np.ndarray) -> Features:
    """Return the features of a checked batch, from its masks or its lists, for compiled code."""
    encoding, description = featurizer.encoding, featurizer.description
    rows, actions = pairs = Pairs.of(legal)
    counts, first = np.bincount(rows, minlength=len(legal)), len(featurizer.columns)
    if description is None:
        inputs = np.ascontiguousarray(cut_columns(featurizer.columns, observations))
        return Features(inputs, counts, actions[:, None].astype(np.int16), actions)

    if are_lists(legal):
        legal = (
            pairs.masks(len(legal), encoding.actions) if description is strength else observations
        )
    inputs = np.empty((len(observations), featurizer.inputs), np.int8)
    slots = np.empty((len(rows), description.SLOTS), np.int16)
    at, suits, players = starts(encoding), encoding.suits, encoding.players
    codes, sets = description.move_codes(encoding).take(actions), set_masks(featurizer, legal)
    if compiled_for(len(observations)):
        from president_env.networks.kernels import KERNELS

        KERNELS[description](
            at, suits, players, *featurizer.cuts, observations, sets, rows, codes, inputs, slots
        )
        return Features(inputs, counts, slots, actions)

    fields, everyone = attributes(at), np.arange(len(observations))
    if len(observations) > FEW:
        facts = description.read_facts(fields, suits, players, observations, sets, everyone)
        description.write_inputs(facts, fields, suits, observations, everyone, inputs, first)
        by_move = description.Facts(*(column.take(rows) for column in facts))
        description.write_slots(by_move, codes, slots, slice(None))
    else:  # plain Python is quicker
        for i in everyone.tolist():
            facts = description.read_facts(fields, suits, players, observations, sets, i)
            row = bytearray(featurizer.inputs)
            description.write_inputs(facts, fields, suits, observations, i, row, first)
            inputs[i] = np.frombuffer(row, np.int8, featurizer.inputs)
            for move in np.flatnonzero(rows == i).tolist():
                description.write_slots(facts, codes.item(move), slots, move)
    inputs[:, :first] = cut_columns(featurizer.columns, observations)
    return Features(inputs, counts, slots, actions)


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
