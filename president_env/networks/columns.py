"""The featurizer "columns": small numbers cut from an observation.

Each input is `clip((observation[column] & bits) - low, 0, high)`. A checkpoint stores the table of
these four numbers, so it keeps playing alike when later networks choose other inputs.
"""

import itertools
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from president_env.encoding.fields import Encoding, Field
from president_env.encoding.versions import encoding_of
from president_env.options import Rules, deck_size
from president_env.rules.state import MAX_SHOWN

# Shares of the target at which a score is marked: the last points matter most.
SCORE_MARKS = np.array([2, 4, 6, 7, 8, 9, 10, 11, 12]) / 11
NO_COLUMNS = np.zeros((0, 4), np.int16)


def choose_columns(rules: Rules, version: int, history: bool, scores: bool = False) -> np.ndarray:
    """Return the inputs for these rules, as rows of (column, bits, low, high).

    With `history`, they include what each other seat has played and passed on, and with `scores`
    the state of the match.
    """
    encoding, rows = encoding_of(rules, version), list[tuple[int, ...]]()

    def add(name: str, lows: Sequence[int] = (0,), high: int = 1, bits: int = 127) -> None:
        columns = range(encoding.size)[encoding.slices[name]]
        rows.extend((column, bits, low, high) for column in columns for low in lows)

    # "At least k" for each k is much easier to learn from than the count.
    counts = range(1 if encoding.suits else 4)
    for name in ("hand", "phase", "play_rules", "revolution", "owner", "last", "passed"):
        add(name)
    for name in ("beats", "reversed", "jack_back") if version else ():
        add(name)
    add("to_beat", counts)
    add("unseen", counts)
    add("run", range(3))
    if any(rules.exchange):
        add("gave", high=3)
        add("got", high=3)
        add("owed_0", range(3))
    for seat in range(rules.players):
        add(f"cards_{seat}", range(-(-deck_size(rules) // rules.players)))
        add(f"title_{seat}", range(rules.players))
        if scores:
            marks = np.unique((rules.target * SCORE_MARKS).round().clip(1, MAX_SHOWN)) - 1
            add(f"score_{seat}", marks.astype(int).tolist())
        if history and seat:
            add(f"played_{seat}", high=4)
            add(f"passed_on_{seat}", bits=1)
            add(f"passed_on_{seat}", bits=2)
    if scores and rules.max_hands:
        add("hands_left", range(1, 5))
    return np.array(rows, np.int16)


def column_fields(columns: np.ndarray, encoding: Encoding) -> list[Field]:
    """Return a field for each run of inputs that are cut from one field of the observation."""
    sources = [field for field in encoding.fields for _ in range(field.size)]
    fields: dict[str, Field] = {}
    for source, run in itertools.groupby(columns.tolist(), lambda row: sources[row[0]]):
        highs, name = [high for *_, high in run], source.name
        while name in fields:  # a stored table may come back to a field
            name += "_again"
        fields[name] = Field(name, len(highs), max(highs), f"cut from `{source.name}`")
    return list(fields.values())


def cut_columns(columns: np.ndarray, observations: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Return the inputs (N, columns) of a batch, as int8. `xp` is numpy or `jax.numpy`."""
    bits, low, high = np.ascontiguousarray(columns[:, 1:].T, np.int8)
    inputs = observations.take(columns[:, 0], axis=1)
    inputs &= bits
    inputs -= low
    return xp.maximum(xp.minimum(inputs, high), np.zeros_like(low))
