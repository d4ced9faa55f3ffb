"""Pickles that outlast any change of layout.

A `Picklable` object is stored as a call of `blank` and a versioned state of plain values. So this
module's name is frozen, and a class that moves needs only a new entry in `_HOMES`.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from president_env.version import check_versions

STATE_VERSION = 1
_HOMES = {
    "Checkpoint": "networks.checkpoint",
    "Engine": "engine.engine",
    "ExpertAgent": "agents.search.expert",
    "Featurizer": "networks.featurizers",
    "NeuralAgent": "agents.network",
    "RandomAgent": "agents.scripted.uniform",
    "SearchAgent": "agents.search.agent",
    "TipsAgent": "agents.scripted.agent",
}


def blank(kind: str | type) -> object:
    """An object that waits for its state. `kind` is a name in `_HOMES`, or a user's subclass."""
    if isinstance(kind, str):
        kind = getattr(importlib.import_module(f"president_env.{_HOMES[kind]}"), kind)
    return object.__new__(kind)


def is_ours(thing: object) -> bool:
    """Whether the object's class is one of this package, and no user's subclass or wrapper."""
    return type(thing).__module__.startswith("president_env.")


class Picklable:
    """A subclass says what it stores in `_state`, and rebuilds itself from that in `_restore`."""

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self).__name__ if is_ours(self) else type(self)
        return blank, (kind,), {"format_version": STATE_VERSION} | self._state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "format_version" not in state:
            state = _migrations().upgrade(self, state)
        check_versions({"environment_version": 0} | state, STATE_VERSION, "This pickle's")
        self._restore({name: value for name, value in state.items() if name != "format_version"})


def _migrations() -> ModuleType:
    return importlib.import_module("president_env.migrations")


def released_names(module: str, *names: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module in which old pickles look for these names."""

    def find(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return _migrations().RELEASED[module.removeprefix("president_env.")][name]

    return find


class ReleasedModules:
    """The last of Python's finders. It knows the modules of ours that only old pickles name."""

    @staticmethod
    def find_spec(name: str, *_: object) -> ModuleSpec | None:
        return _migrations().spec_of(name) if name.startswith("president_env.") else None

    @classmethod
    def install(cls) -> None:
        sys.meta_path.append(cls)
