"""What a user's agent carries from one call to the next, wherever its code keeps that.

A journal must give this state back to a run that resumes, and a worker process must find that there
is none. Otherwise the result would not be that of an unbroken run in one process.

A *part* is a value that the agent's code can reach, named by its path from the agent, such as
".policy.rng". It may be an attribute, a variable of a closure, of a class or of the user's module,
or one of the global generators.
"""

import contextlib
import functools
import hashlib
import pickle
import random
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import joblib
import numpy as np

from president_env.agents.blame import is_users_file
from president_env.pickling import is_ours

_SCALARS = (bool, int, float, str, type(None))  # which JSON gives back exactly


class Part(NamedTuple):
    """A part of an agent's state."""

    path: str
    value: Any
    owner: object = None  # the object whose attribute it is, if it is one
    covered: bool = False  # it lies within an agent that has `save_memory`


class AgentState:
    """An agent's state, seen as what has changed since this object was made."""

    def __init__(self, agent: object, users_code: bool) -> None:
        self._agent, self._users_code = agent, users_code
        self._digests = {
            part.path: _digest(part.value) for part in self._parts() if not part.covered
        }

    def save(self) -> dict[str, Any]:
        """Return the state as JSON can hold it. Under "unsaved" are digests of what it cannot."""
        saved: dict[str, Any] = {"unsaved": {}}
        for path, value, owner, covered in self._parts():
            own_state = _is_generator(value) or _has_memory(value)
            if own_state and not path.startswith("global "):
                saved[path] = _state_of(value)
            elif covered or (digest := _digest(value)) == self._digests.get(path):
                continue
            elif own_state:
                saved[path] = _state_of(value)
            elif owner is not None and type(value) in _SCALARS:
                saved[path] = value
            else:
                saved["unsaved"][path] = digest
        return saved

    def restore(self, saved: dict[str, Any], remembers: bool) -> list[str]:
        """Give back what `save` returned, and return the paths of the parts that are lost.

        A part that was not saved is not lost if the agent has built it again, as from `end_hand`.
        `remembers` says whether the agent takes a context.
        """
        parts = {part.path: part for part in self._parts()}
        for path, state in saved.items():
            if part := parts.get(path):
                _restore(part, state)
            elif type(state) in _SCALARS and path.count(".") == 1 and path[1:].isidentifier():
                setattr(self._agent, path[1:], state)  # an attribute that `act` had made
        if _has_memory(self._agent) or not self._users_code:
            return []
        if "unsaved" not in saved:  # format 1 did not look for what it left out
            left_out = [path for path, part in parts.items() if _was_left_out(part, saved)]
            return left_out or ["its memory"] * remembers
        return [
            path
            for path, digest in saved["unsaved"].items()
            if path not in parts or not parts[path].covered and _digest(parts[path].value) != digest
        ]

    def _parts(self) -> Iterator[Part]:
        return _parts_of(self._agent) if self._users_code else _parts(Part("", self._agent), set())


def digests(agent: object) -> dict[str, str]:
    """Return a digest of each part of a user's agent, by its path. Ours within it have none."""
    parts = _parts_of(agent)
    return {part.path: _digest(part.value) for part in parts if not _has_memory(part.value)}


def shared_values(agent: object) -> dict[str, str]:
    """Return the digests of the plain values that a user's agent reads from its classes or modules.

    A copy of it in another process finds those as the file sets them, not as they may be now.
    """
    parts = (part for part in _parts(Part("", agent), set()) if part.owner is None)
    plain = (part for part in parts if isinstance(part.value, (*_SCALARS, np.ndarray)))
    return {part.path: _digest(part.value) for part in plain}


def describe(path: str) -> str:
    """Return a part's name for a message."""
    # Of a variable that a method uses, only its own name is what the user wrote.
    name = path.rpartition(".")[2] if ".__class__." in path else path.removeprefix(".")
    return f"`{name}`"


def _parts_of(agent: object) -> Iterator[Part]:
    """Yield the parts of a user's agent, and the global generators that its code may draw from."""
    yield from _parts(Part("", agent), set())
    yield Part("global numpy.random", np.random.random.__self__)  # type: ignore[attr-defined]
    yield Part("global random", random.random.__self__)  # type: ignore[attr-defined]
    if torch := sys.modules.get("torch"):
        yield Part("global torch.default_generator", torch.default_generator)


def _parts(part: Part, met: set[int]) -> Iterator[Part]:
    """Yield a part if it is a plain value, and otherwise the parts within it."""
    inner = None if _is_generator(part.value) else _members(part.value)
    if inner is None:
        yield part
        return
    if id(part.value) in met:
        return
    met.add(id(part.value))
    if has_memory := _has_memory(part.value):
        yield part._replace(covered=True)
    owner = None if isinstance(part.value, type | FunctionType | ModuleType) else part.value
    for name, value in inner.items():
        member = Part(f"{part.path}.{name}", value, owner, part.covered or has_memory)
        yield from _parts(member, met)


def _members(thing: Any) -> dict[str, Any] | None:
    """Return what code can reach through a function, class, module or object; else None."""
    if isinstance(thing, FunctionType):
        return _variables(thing)
    if isinstance(thing, MethodType):
        return {"__self__": thing.__self__, "__func__": thing.__func__}
    if isinstance(thing, functools.partial):
        arguments = {f"args[{n}]": value for n, value in enumerate(thing.args)}
        return {"func": thing.func} | arguments | thing.keywords
    if isinstance(thing, staticmethod | classmethod):
        return {"__func__": thing.__func__}
    if isinstance(thing, property):
        return {"fget": thing.fget}
    if isinstance(thing, ModuleType):
        return _named_members(thing) if _is_users(thing) else {}
    if isinstance(thing, type):
        classes = filter(_is_users, reversed(thing.__mro__))
        return {name: value for kind in classes for name, value in _named_members(kind).items()}
    if is_ours(thing) and hasattr(thing, "act"):
        # Only its generators can vary, and the agents and functions that it was given.
        given = getattr(thing, "__dict__", {}).items()
        return {name: value for name, value in given if name[0] != "_" and _can_vary(value)}
    is_container = isinstance(thing, dict | list | set | tuple) or hasattr(thing, "__slots__")
    if _is_users(type(thing)) and not is_container or hasattr(thing, "act"):
        return getattr(thing, "__dict__", {}) | {"__class__": type(thing)}
    return None


def _can_vary(value: object) -> bool:
    return _is_generator(value) or hasattr(value, "act") or callable(value)


def _named_members(owner: object) -> dict[str, Any]:
    """Return the members of a class or a module, without those that Python adds."""
    return {
        name: value
        for name, value in vars(owner).items()
        if not name.startswith(("__", "_abc_")) or isinstance(value, FunctionType)
    }


def _variables(function: FunctionType) -> dict[str, Any]:
    """Return a function's closure and, if a user wrote it, its defaults and the globals it uses."""
    code, variables = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the cell is still empty
            variables[name] = cell.cell_contents
    if not is_users_file(code.co_filename):  # a library's decorator may wrap a user's function
        return {name: value for name, value in variables.items() if callable(value)}
    variables |= {f"default {n}": value for n, value in enumerate(function.__defaults__ or ())}
    used = sorted(_global_names(code) & function.__globals__.keys())
    return variables | {name: function.__globals__[name] for name in used}


def _global_names(code: CodeType) -> set[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_global_names, nested))


def _is_users(thing: type | ModuleType) -> bool:
    """Return whether a class or a module is a user's own, and so neither ours nor a library's."""
    module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
    if module is None or module.__name__ == "__main__":
        return True
    return is_users_file(getattr(module, "__file__", None) or "<frozen")


def _has_memory(thing: object) -> bool:
    if isinstance(thing, type):  # its instances have the memory
        return False
    return hasattr(type(thing), "save_memory") or "save_memory" in getattr(thing, "__dict__", ())


def _is_generator(thing: object) -> bool:
    if isinstance(thing, random.SystemRandom):  # it has no state
        return False
    of_torch = getattr(sys.modules.get("torch"), "Generator", ())
    return isinstance(thing, (np.random.Generator, np.random.RandomState, random.Random, of_torch))


def _state_of(thing: Any) -> Any:
    """Return the state of a generator, or the memory of an agent."""
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    if isinstance(thing, np.random.RandomState):
        return thing.get_state(legacy=False)
    if isinstance(thing, random.Random):
        return thing.getstate()
    return thing.get_state().numpy() if _is_generator(thing) else thing.save_memory()


def _restore(part: Part, state: Any) -> None:
    thing = part.value
    if isinstance(thing, np.random.Generator):
        thing.bit_generator.state = state
    elif isinstance(thing, np.random.RandomState):
        thing.set_state(state)
    elif isinstance(thing, random.Random):
        thing.setstate((state[0], tuple(state[1]), state[2]))
    elif _is_generator(thing):
        thing.set_state(thing.get_state().new_tensor(state))
    elif _has_memory(thing):
        thing.load_memory(state)
    elif part.owner is not None:
        setattr(part.owner, part.path.rpartition(".")[2], state)


def _was_left_out(part: Part, saved: dict[str, Any]) -> bool:
    return _is_generator(part.value) and part.path not in saved and part.path[:1] == "."


def _digest(value: Any) -> str:
    """Return a text that changes when the value does. What cannot be pickled never seems to."""
    if type(value) in _SCALARS:
        return hashlib.sha256(repr(value).encode()).hexdigest()
    if _is_generator(value):
        return hashlib.sha256(pickle.dumps(_state_of(value))).hexdigest()
    with contextlib.suppress(Exception):
        return joblib.hash(value)
    with contextlib.suppress(Exception):  # as for a local class, which only cloudpickle takes
        return joblib.hash(cloudpickle.dumps(value))
    return type(value).__name__
