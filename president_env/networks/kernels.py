"""The featurizers, the features of moves and the outlook, compiled. Imports numba."""

from types import ModuleType
from typing import Annotated, TypeAlias

import numba
import numpy as np

from president_env.backends.jit import (
    Int8Rows,
    Int8s,
    Int16Rows,
    Int64Rows,
    Int64s,
    Kernel,
    array_of,
)
from president_env.backends.tables import SetupRecord, StartsRecord
from president_env.networks import general, move_fields, strength, suited
from president_env.networks.layout import Row
from president_env.networks.outlook.moves import write_move
from president_env.networks.outlook.position import write_position
from president_env.networks.outlook.rivals import read_rivals
from president_env.rules.powers import PowerRanks

PowerWords: TypeAlias = Annotated[PowerRanks, numba.typeof(PowerRanks(0, 0, 0, 0, 0))]


def _kernel(description: ModuleType) -> Kernel:
    """Make the kernel that runs one featurizer over a batch."""
    read_facts, write_inputs = description.read_facts, description.write_inputs
    write_slots = description.write_slots

    def featurize(
        starts: StartsRecord,
        suits: bool,
        players: int,
        powers: PowerWords,
        columns: Annotated[np.ndarray, array_of(np.uint16)],
        bits: Int8s,
        low: Int8s,
        high: Int8s,
        set_words: Int64s,
        codes: Int64s,
        observations: Int8Rows,
        legal: Int16Rows,
        inputs: Int8Rows,
        slots: Int16Rows,
    ) -> None:
        """Fill `inputs` (N, inputs) and `slots` (M, k). `set_words` and `codes` are by action."""
        at, move = starts[0], 0
        for i in range(len(observations)):
            seen, cut = observations[i], inputs[i]
            for k in range(len(columns)):  # as `cut_columns` does; two loops are vectorised better
                cut[k] = seen[columns[k]]
            for k in range(len(columns)):
                cut[k] = max(min(np.int8((cut[k] & bits[k]) - low[k]), high[k]), np.int8(0))
            legal_sets = 0
            for k in range(legal.shape[1]):
                action = legal[i, k]
                legal_sets |= set_words[max(action, 0)] * (action >= 0)
            facts = read_facts(at, suits, players, powers, observations, legal_sets, i)
            write_inputs(facts, at, suits, observations, i, Row(inputs, i, len(columns)))
            for k in range(legal.shape[1]):
                if legal[i, k] >= 0:
                    write_slots(facts, codes[legal[i, k]], slots, move)
                    move += 1

    featurize.__module__ = description.__name__  # each has a name of its own in the cache
    return Kernel(featurize)


KERNELS = {description: _kernel(description) for description in (strength, general, suited)}


@Kernel
def describe_moves(
    starts: StartsRecord,
    setup: SetupRecord,
    by_action: Int64Rows,
    observations: Int8Rows,
    legal: Int16Rows,
    out: Int8Rows,
) -> None:
    """Fill `out` (M, F) with the features of the listed moves."""
    at, t, move = starts[0], setup[0], 0
    for i in range(len(observations)):
        position = move_fields.read_position(at, t, observations, i)
        for k in range(legal.shape[1]):
            if legal[i, k] >= 0:
                move_fields.write_move(position, t, by_action, legal[i, k], Row(out, move, 0))
                move += 1


@Kernel
def describe_outlook(
    starts: StartsRecord,
    powers: PowerWords,
    observations: Int8Rows,
    legal: Int16Rows,
    positions: Int8Rows,
    moves: Int8Rows,
) -> None:
    """Fill `positions` (N, P) and `moves` (M, Q) with their outlooks."""
    at, move = starts[0], 0
    for i in range(len(observations)):
        facts = suited.read_facts(at, True, 0, powers, observations, 0, i)
        rivals = read_rivals(facts, at, observations, i)
        write_position(facts, rivals, at, observations, i, Row(positions, i, 0))
        for k in range(legal.shape[1]):
            if legal[i, k] >= 0:
                write_move(facts, rivals, legal[i, k], Row(moves, move, 0))
                move += 1
