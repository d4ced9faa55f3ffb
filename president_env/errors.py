"""The errors that bad input raises, and the helpers that word them."""

import difflib
import importlib
import numbers
from collections.abc import Iterable
from types import ModuleType


class PresidentError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalMoveError(PresidentError):
    """A move that the rules forbid in this position."""


def brief(value: object) -> str:
    """A value as a message quotes it: short, however long the input was."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def unknown(kind: str, name: object, known: Iterable[str]) -> PresidentError:
    """The error for a name that is not among `known`, with the nearest one."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name)[:80].lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return PresidentError(f"Unknown {kind} {brief(name)}.{hint} Choose from: {', '.join(known)}.")


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """`name` as it is spelt in `known`, whatever its case and outer spaces."""
    known = list(known)
    cleaned = name.strip().lower().replace("-", "_") if isinstance(name, str) else None
    if cleaned is None or cleaned not in known:
        raise unknown(kind, name, known)
    return cleaned


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not low <= value <= high:  # type: ignore[operator]
        raise PresidentError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}."
        )
    return int(value)  # type: ignore[call-overload]


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module.split(".")[0]}: pip install "president-env[{extra}]" '
            f'(in a clone: pip install ".[{extra}]").'
        ) from error


class MissingExtraError(PresidentError, ImportError):
    """An optional dependency is not installed."""
