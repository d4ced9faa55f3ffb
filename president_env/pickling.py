"""Pickles that outlast any change of layout.

An object of ours is stored as its class's name and a versioned state of plain values. So this
module's name is frozen, and a class that moves needs only a new entry in `_HOMES`.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeAlias

from president_env.version import check_versions

Stored: TypeAlias = dict[str, Any]
STATE_VERSION = 2

_HOMES = {
    "agents.graph": "GraphAgent",
    "agents.network": "NeuralAgent",
    "agents.noisy": "NoisyAgent",
    "agents.scoring": "ScoringAgent",
    "agents.scripted.habits": "HabitAgent",
    "agents.scripted.agent": "TipsAgent",
    "agents.scripted.uniform": "RandomAgent",
    "agents.search.agent": "SearchAgent",
    "agents.search.expert": "ExpertAgent",
    "agents.text.agent": "TextAgent",
    "agents.seating": "Seating Seated",
    "arena.best_response": "BestResponse",
    "arena.exact": "Exploitability",
    "arena.figures": "Difference Method Pairing Run Score Standing TitleOdds Verdict",
    "arena.records": "Record",
    "arena.results": "ArenaResult BenchmarkResult Comparison TrialResult",
    "encoding.seat_view": "SeatView",
    "engine.checks": "Lock",
    "engine.ended": "EndedHand",
    "engine.engine": "Engine Outcome",
    "engine.game": "Game",
    "engine.match": "Match",
    "envs.aec": "PresidentAEC PresidentV0 PresidentV1 PresidentV2",
    "envs.common": "Substitute",
    "envs.learner_seats": "LearnerSeats",
    "agents.pools": "Pool",
    "envs.sb3": "PresidentVecEnv",
    "envs.single": "PresidentEnv",
    "envs.vector": "PresidentVectorEnv",
    "jax.environment": "State",
    "networks.checkpoint": "Checkpoint",
    "networks.featurizers": "Featurizer",
    "options": "Rules",
    "render.shown_game": "ShownGame",
    "rules.setup": "Position",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}


def _class_of(kind: str | type) -> type:
    if isinstance(kind, type):
        return kind
    return getattr(importlib.import_module(f"president_env.{_MODULES[kind]}"), kind)


def blank(kind: str | type) -> object:
    """Make an object that waits for its state. `kind` is a name in `_HOMES`, or a subclass."""
    return object.__new__(_class_of(kind))


def rebuild(kind: str, *arguments: object) -> object:
    """Make an object that is no more than its constructor's arguments, such as a named tuple."""
    return _class_of(kind)(*arguments)


def is_ours(thing: object) -> bool:
    """Return whether the object's class is of this package, and no user's subclass or wrapper."""
    return type(thing).__module__.startswith("president_env.")


class Picklable:
    """An object whose state is by default its attributes. A renamed one keeps its stored name."""

    def _state(self) -> Stored:
        return dict(vars(self))

    def _restore(self, state: Stored) -> None:
        vars(self).update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        kind = type(self).__name__ if is_ours(self) else type(self)
        return blank, (kind,), (STATE_VERSION, self._state())

    def __setstate__(self, stored: tuple[int, Stored] | Stored) -> None:
        if isinstance(stored, dict):
            stored = STATE_VERSION, _migrations().upgrade(self, stored)
        version, state = stored
        found = {"environment_version": 0} | state | {"format_version": version}
        check_versions(found, STATE_VERSION, "This pickle's")
        self._restore(state)


def _migrations() -> ModuleType:
    return importlib.import_module("president_env.migrations")


def released_names(module: str, *names: str) -> Callable[[str], type]:
    """Return a `__getattr__` for a module in which old pickles look for these names."""

    def find(name: str) -> type:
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
