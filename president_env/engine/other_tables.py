"""Refusing observations that show themselves to be from another table."""

import functools

import numpy as np

from president_env.encoding.fields import Encoding
from president_env.engine.engine import Engine
from president_env.errors import PresidentError
from president_env.options import Rules, rules_label


def check_table(rules: Rules, encoding: Encoding, observations: np.ndarray) -> None:
    """Refuse rows of version 1 or 2 that show other options, apart from the length of the match."""
    if encoding.version > 0:
        columns, ours = _options_shown(rules, encoding)
        strange = observations.take(columns, axis=1) != ours
        refuse_strangers(rules, "options", strange.any(axis=1))


def refuse_strangers(rules: Rules, what: str, strange: np.ndarray) -> None:
    """Raise if any row is marked in `strange` (N,), and name `what` does not fit these rules."""
    if strange.any():
        raise PresidentError(
            f"Row {strange.argmax()} is not from a table under '{rules_label(rules)}', to "
            f"judge by its {what}. Pass the table's own rules."
        )


@functools.lru_cache(maxsize=64)
def _options_shown(rules: Rules, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that show those options, and what they hold at this table."""
    length = "rule_target", "rule_exact_target", "rule_max_hands"
    shown = (name for name in encoding.slices if name.startswith("rule_") and name not in length)
    columns = np.r_[tuple(encoding.slices[name] for name in shown)]
    return columns, Engine(1, rules, 0, "numpy", version=encoding.version).observe()[0, columns]
