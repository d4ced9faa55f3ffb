"""Positions as any network takes them, in training and in play alike.

A network says what it reads by the names of its arguments, which `ARGUMENTS` lists. Lists of moves
and histories differ in length, so a batch keeps them end to end, and pads them only for a call.
"""

import functools
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from president_env.encoding.history import HISTORY_COLUMNS
from president_env.encoding.lists import Pairs, lists_of, random_listed
from president_env.engine.engine import Engine
from president_env.networks import move_fields
from president_env.networks.featurizers import Featurizer
from president_env.networks.move_features import describe_moves
from president_env.networks.outlook import moves as move_outlook
from president_env.networks.outlook import position as outlook
from president_env.networks.outlook.describing import describe_outlook
from president_env.options import Rules

# For N positions with up to K moves each, and M moves in all: each argument's type and open axes.
ARGUMENTS: dict[str, tuple[type, tuple[str, ...]]] = {
    "observations": (np.float32, ("N",)),
    "moves": (np.float32, ("N", "K")),
    "legal": (np.bool_, ("N", "K")),
    "history": (np.float32, ("N", "T")),
    "inputs": (np.float32, ("N",)),
    "slots": (np.int64, ("N", "K")),
    "outlook": (np.float32, ("N",)),
    "move_outlook": (np.float32, ("N", "K")),
    "rows": (np.int64, ("M",)),  # with this, the moves come end to end: M takes the place of N, K
}
# A position is padded to the first of these sizes that holds it, whatever else is in the batch. So
# even a network that is swayed by its padding gives a position the same logits everywhere. Few
# sizes mean few calls, and half of all lists have no more than four moves.
PADDED_MOVES = np.array([4, 12, 36, 108, 4096])
PADDED_EVENTS = np.array([32, 64, 128, 256, 512, 1024])
# The positions for checking a network: so many tables of random play, every few turns of so many.
SAMPLE_TABLES = 24
SAMPLE_TURNS = range(0, 60, 3)


class Sizes(NamedTuple):
    """The sizes that a network is built for.

    Attributes:
        observation: D, the entries of an observation.
        move: F, the features of a move.
        event: the columns of a history.
        inputs: those of `network_inputs`, for a network that names `inputs`.
        outputs: what its `slots` point into.
        slots: how many of those a move has.
        outlook: P, the entries of a position's outlook.
        move_outlook: Q, those of a move's.
    """

    observation: int
    move: int
    event: int
    inputs: int
    outputs: int
    slots: int
    outlook: int = outlook.SIZE
    move_outlook: int = move_outlook.SIZE

    @classmethod
    def of(cls, featurizer: Featurizer) -> "Sizes":
        return cls(
            observation=featurizer.encoding.size,
            move=move_fields.SIZE,
            event=len(HISTORY_COLUMNS),
            inputs=featurizer.inputs,
            outputs=featurizer.outputs,
            slots=featurizer.slots,
        )


class Batch(NamedTuple):
    """N positions with M legal moves in all, which follow each other position by position.

    Attributes:
        counts: shape (N,), the legal moves of each position.
        actions: shape (M,).
    """

    counts: np.ndarray
    actions: np.ndarray
    by_position: dict[str, np.ndarray]  # those of the arguments that have a row for each position
    by_move: dict[str, np.ndarray]  # and those that have one for each move
    lengths: np.ndarray  # (N,): the events of each history, or zeros if none is read
    events: np.ndarray  # (E, 8): the histories end to end

    @classmethod
    def of(
        cls,
        arguments: Collection[str],
        featurizer: Featurizer,
        observations: np.ndarray,
        legal: np.ndarray,
        history: np.ndarray | None = None,
    ) -> "Batch":
        """Make what a network with these `arguments` reads, from checked arrays of its version."""
        moves = Pairs.of_lists(legal)
        by_position, by_move = {}, {}
        if "observations" in arguments:
            by_position["observations"] = observations
        if "moves" in arguments:
            rules, encoding = featurizer.rules, featurizer.encoding
            by_move["moves"] = describe_moves(rules, encoding, observations, legal)
        if "inputs" in arguments or "slots" in arguments:
            by_position["inputs"], by_move["slots"] = featurizer.listed(observations, legal)
        if "outlook" in arguments or "move_outlook" in arguments:
            outlooks = describe_outlook(featurizer.encoding, featurizer.powers, observations, legal)
            by_position["outlook"], by_move["move_outlook"] = outlooks
        if history is None or "history" not in arguments:
            history = np.empty((len(legal), 0, len(HISTORY_COLUMNS)), np.int16)
        happened = history[..., 0] >= 0
        counts = np.bincount(moves.rows, minlength=len(legal))
        return cls(counts, moves.actions, by_position, by_move, happened.sum(1), history[happened])

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        """Put batches end to end."""
        counts, actions, by_position, by_move, lengths, events = zip(*batches, strict=True)
        return cls(
            np.concatenate(counts),
            np.concatenate(actions),
            {name: np.concatenate([one[name] for one in by_position]) for name in by_position[0]},
            {name: np.concatenate([one[name] for one in by_move]) for name in by_move[0]},
            np.concatenate(lengths),
            np.concatenate(events),
        )

    def rows(self) -> np.ndarray:
        """Return the position (M,) of each move."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def starts(self) -> np.ndarray:
        """Return the first move (N,) of each position."""
        return self.counts.cumsum() - self.counts

    def take(self, rows: np.ndarray) -> "Batch":
        """Return these positions, each with its moves."""
        moves, events = _runs(self.counts, rows), _runs(self.lengths, rows)
        return Batch(
            self.counts.take(rows),
            self.actions.take(moves),
            {name: array.take(rows, axis=0) for name, array in self.by_position.items()},
            {name: array.take(moves, axis=0) for name, array in self.by_move.items()},
            self.lengths.take(rows),
            self.events.take(events, axis=0),
        )

    def with_moves(self, kept: np.ndarray) -> "Batch":
        """Return the same positions with only the moves that `kept` (M,) marks."""
        moves = np.flatnonzero(kept)
        return self._replace(
            counts=np.bincount(self.rows()[moves], minlength=len(self.counts)),
            actions=self.actions.take(moves),
            by_move={name: array.take(moves, axis=0) for name, array in self.by_move.items()},
        )


def _runs(lengths: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the indices of these rows' items, where rows of such `lengths` lie end to end."""
    starts, taken = lengths.cumsum() - lengths, lengths.take(rows)
    shifts = (starts.take(rows) - (taken.cumsum() - taken)).repeat(taken)
    return shifts + np.arange(len(shifts))


class Call(NamedTuple):
    """One call of a network, on n of a batch's positions with m moves in all."""

    rows: np.ndarray  # (n,): which positions
    moves: np.ndarray  # (m,): and which moves
    arguments: dict[str, np.ndarray]  # still in the batch's own types
    shape: tuple[int, ...]  # of the logits that it must give
    cells: np.ndarray | None  # (m,): where the moves are among those, unless they have no padding


def calls(batch: Batch, arguments: Collection[str], few_shapes: bool = False) -> Iterator[Call]:
    """Split a batch into calls of a network, by the sizes to which its positions are padded.

    With `few_shapes`, a call that has only some of the batch repeats a few of them, to
    make a round number. On a CPU, torch compiles each new shape of a product in bfloat16.
    """
    widths = PADDED_MOVES.searchsorted(batch.counts) * ("rows" not in arguments)
    kinds = widths * len(PADDED_EVENTS) + PADDED_EVENTS.searchsorted(batch.lengths)
    present = np.flatnonzero(np.bincount(kinds))
    for kind in present.tolist():
        rows = np.flatnonzero(kinds == kind)
        if few_shapes and len(present) > 1:
            step = 1 << max(len(rows).bit_length() - 4, 3)
            rows = np.resize(rows, -(-len(rows) // step) * step)
        part = batch.take(rows) if len(present) > 1 else batch
        width, length = divmod(kind, len(PADDED_EVENTS))
        given = part.by_position | part.by_move
        if "history" in arguments:
            given["history"] = _padded(part.events, part.lengths, PADDED_EVENTS[length], -1)
        if "rows" in arguments:
            given |= {"rows": part.rows(), "legal": np.ones(len(part.actions), bool)}
            cells = None
        else:
            width = PADDED_MOVES[width]
            given |= {name: _padded(a, part.counts, width, 0) for name, a in part.by_move.items()}
            given["legal"] = np.arange(width) < part.counts[:, None]
            cells = np.flatnonzero(given["legal"])
        named = {name: given[name] for name in arguments}
        yield Call(rows, _runs(batch.counts, rows), named, given["legal"].shape, cells)


def _padded(items: np.ndarray, lengths: np.ndarray, width: int, padding: int) -> np.ndarray:
    padded = np.full((len(lengths), width, items.shape[1]), padding, items.dtype)
    padded[np.arange(width) < lengths[:, None]] = items
    return padded


def open_axes(name: str, arguments: Collection[str]) -> tuple[str, ...]:
    """Return the names of an argument's first axes, whose sizes differ from call to call."""
    axes = ARGUMENTS[name][1]
    return ("M",) if "rows" in arguments and axes == ("N", "K") else axes


@functools.lru_cache(maxsize=8)
def sample_positions(rules: Rules, version: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the observations, lists and histories of some positions from random play."""
    engine = Engine(SAMPLE_TABLES, rules, 0, skip_forced=True, history=True, version=version)
    rng, seen = np.random.default_rng(0), []
    for turn in range(SAMPLE_TURNS.stop):
        if turn in SAMPLE_TURNS:
            seen.append((engine.observe(), engine.action_mask(), engine.history()))
        engine.step(random_listed(engine.legal_actions(), rng))
    observations, masks, histories = map(np.concatenate, zip(*seen, strict=True))
    return observations, lists_of(masks), histories
