"""The featurizers, compiled. Imports numba."""

from types import ModuleType
from typing import Annotated

import numpy as np

from president_env.backends.jit import Int8Rows, Int8s, Int16Rows, Int64s, Kernel, array_of
from president_env.backends.kernels import StartsRecord
from president_env.networks import general, strength, suited


def _kernel(description: ModuleType) -> Kernel:
    """Make the kernel that runs one featurizer over a batch."""
    read_facts, write_inputs = description.read_facts, description.write_inputs
    write_slots = description.write_slots

    def featurize(
        starts: StartsRecord,
        suits: bool,
        players: int,
        columns: Annotated[np.ndarray, array_of(np.uint16)],
        bits: Int8s,
        low: Int8s,
        high: Int8s,
        observations: Int8Rows,
        set_masks: Int8Rows,
        rows: Int64s,
        codes: Int64s,
        inputs: Int8Rows,
        slots: Int16Rows,
    ) -> None:
        """Fill `inputs` and `slots`. `rows` and `codes` are the legal moves, row by row."""
        at, move = starts[0], 0
        for i in range(len(observations)):
            seen, cut = observations[i], inputs[i]
            for k in range(len(columns)):  # as `cut_columns` does; two loops are vectorised better
                cut[k] = seen[columns[k]]
            for k in range(len(columns)):
                cut[k] = max(min(np.int8((cut[k] & bits[k]) - low[k]), high[k]), np.int8(0))
            facts = read_facts(at, suits, players, observations, set_masks, i)
            write_inputs(facts, at, suits, observations, i, inputs, len(columns))
            while move < len(rows) and rows[move] == i:
                write_slots(facts, codes[move], slots, move)
                move += 1

    featurize.__module__ = description.__name__  # each has a name of its own in the cache
    return Kernel(featurize)


KERNELS = {description: _kernel(description) for description in (strength, general, suited)}
