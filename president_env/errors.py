"""The errors that bad input raises, and the helpers that word them."""

import contextlib
import difflib
import importlib
import numbers
import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any

SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


class PresidentError(ValueError):
    """Bad input. The message names the cause, and nothing has changed."""


class IllegalMoveError(PresidentError):
    """A move that the rules forbid in this position."""


class UnknownKeywordError(PresidentError, TypeError):
    """A TypeError too, in Python's words, since libraries such as TorchRL try keywords."""

    def __str__(self) -> str:
        keyword = "".join(f" (unexpected keyword argument {brief(k)})" for k in self.args[1:])
        return self.args[0] + keyword


def reason(error: Exception) -> str:
    """Return an error's message for people who typed an option, and so passed no keyword."""
    return str(error.args[0] if isinstance(error, UnknownKeywordError) else error)


def brief(value: object) -> str:
    """Quote a value for a message: briefly, however long the input was."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def unknown(kind: str, name: object, known: Iterable[str]) -> PresidentError:
    """Return the error for a name that is not among `known`, with the nearest one."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name)[:80].lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return PresidentError(f"Unknown {kind} {brief(name)}.{hint} Choose from: {', '.join(known)}.")


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """Return a name as it is spelt in `known`, whatever its case and outer spaces."""
    known = list(known)
    cleaned = name.strip().lower().replace("-", "_") if isinstance(name, str) else None
    if cleaned is None or cleaned not in known:
        raise unknown(kind, name, known)
    return cleaned


def known_keyword(kind: str, name: str, known: Iterable[str]) -> str:
    """Return a keyword's name as it is spelt in `known`. An unknown one is a TypeError too."""
    try:
        return one_of(kind, name, known)
    except PresidentError as error:
        raise UnknownKeywordError(str(error), name) from None


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return the value as an int, if it is a whole number from `low` to `high`."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not low <= value <= high:  # type: ignore[operator]
        most = f"{high:,}" if high < 2**62 else f"2**{high.bit_length()} - 1"
        raise PresidentError(
            f"{name} must be a whole number from {low:,} to {most}, not {brief(value)}."
        )
    return int(value)  # type: ignore[call-overload]


def real_number(name: str, value: Any, low: float, high: float) -> float:
    """Return the value as a float, if it is or spells a number from `low` to `high`."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and low <= float(value) <= high:
            return float(value)
    raise PresidentError(f"{name} must be a number from {low:,} to {high:,}, not {brief(value)}.")


def on_off(name: str, value: object) -> bool:
    """Read a switch, from a bool or as people type one."""
    switch = (SWITCH | {"1": True, "0": False}).get(str(value).strip().lower())
    if switch is None:
        raise PresidentError(f"{name} must be on or off, not {brief(value)}. Allowed: off, on.")
    return switch


def as_list(value: Any) -> Any:
    """Return the items of a typed list such as "2,1" or "[2 1]". Anything else stays as it is."""
    return re.findall(r"[^\s,()\[\]]+", value) if isinstance(value, str) else value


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
