"""Agents that users write: "module:Class" and "file.py:Class"."""

import copyreg
import functools
import hashlib
import importlib
import inspect
import linecache
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from president_env.agents.blame import FAILURES, cause
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent
from president_env.errors import PresidentError
from president_env.options import Rules


def names_a_class(name: str) -> bool:
    """Return whether a name has the form "file.py:Class" or "module:Class", and is no file's."""
    source, _, class_name = name.rpartition(":")
    return bool(source) and class_name.strip().isidentifier() and not os.path.exists(name)


class UsersClass:
    """A user's class, and a factory for its agents. It carries a file's code to other machines."""

    def __init__(
        self, name: str, rules: Rules, options: dict[str, Any], version: Any = None
    ) -> None:
        self.name, self.rules, self.options, self.version = name, rules, options, version
        self.source, _, self.class_name = (part.strip() for part in name.rpartition(":"))
        self.code: bytes | None = None
        if self.source.endswith(".py"):
            self.source = os.path.abspath(self.source)
            try:
                self.code = Path(self.source).read_bytes()
            except OSError as error:
                raise PresidentError(f"Cannot load {name}: {error.strerror}.") from None

    def __call__(self, seed: int) -> Agent:
        offered = {"rules": self.rules, "seed": seed}
        offered |= {} if self.version is None else {"version": self.version}
        taken = {name: offered[name] for name in self.keywords(offered)}
        agent = self._trying(lambda: self._class()(**taken, **self.options))
        if "version" in offered.keys() - taken:
            agent.version = encoding_of(self.rules, self.version).version
        return checked_agent(agent, self.name)

    def keywords(self, offered: Iterable[str]) -> list[str]:
        """Return the offered keywords that the class's constructor takes."""
        wanted = self._trying(lambda: inspect.signature(self._class()).parameters)
        takes_all = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
        return [name for name in offered if takes_all or name in wanted]

    def load(self) -> Any:
        """Run the user's file or import the module, and return the class."""
        return self._trying(self._class)

    def _class(self) -> Any:
        if self.code is None:
            return getattr(importlib.import_module(self.source), self.class_name)
        return getattr(run_file(self.source, self.code), self.class_name)

    def _trying(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except FAILURES as error:
            raise PresidentError(f"Cannot load {self.name}: {cause(error)}") from error


def run_file(path: str, code: bytes) -> ModuleType:
    """Run a user's file as a module, once for each content that it has had."""
    name = f"president_agent_{hashlib.sha256(os.fsencode(path) + code).hexdigest()[:16]}"
    if name not in sys.modules:
        if (folder := os.path.dirname(path)) not in sys.path:
            sys.path.append(folder)  # as for a script: it may import its neighbours
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        linecache.checkcache(path)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        reduce = functools.partial(_reduce_with_file, _File(path, code))
        for thing in list(vars(module).values()):
            if isinstance(thing, type) and thing.__module__ == name:
                copyreg.pickle(thing, reduce)
    return sys.modules[name]


class _File:
    """A user's file. Unpickling runs it, since no other process could import it by name."""

    def __init__(self, path: str, code: bytes) -> None:
        self.path, self.code = path, code

    def __reduce__(self) -> tuple[Any, ...]:
        return _File._run, (self.path, self.code)

    @staticmethod
    def _run(path: str, code: bytes) -> None:
        run_file(path, code)


def _reduce_with_file(file: _File, thing: Any) -> Any:
    reduced = thing.__reduce_ex__(4)
    # A pickle is read in order, so the file has run before the class is looked up.
    return reduced if isinstance(reduced, str) else (_rebuild, (file, *reduced[:2]), *reduced[2:])


def _rebuild(_: None, make: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return make(*arguments)


def checked_agent(agent: Any, name: str) -> Agent:
    """Return the object if it can act, and otherwise raise an error that calls it `name`."""
    if isinstance(agent, type):
        raise PresidentError(f"{name} is a class. Pass an instance of it.")
    if not callable(getattr(agent, "act", None)):
        raise PresidentError(f"{name} is not an agent: it has no act(observations, masks) method.")
    return agent
