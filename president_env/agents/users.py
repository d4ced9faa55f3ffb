"""Agents that users write: "module:Class" and "file.py:Class"."""

import hashlib
import importlib
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from president_env.agents.base import Agent
from president_env.errors import PresidentError
from president_env.options import Rules


def names_a_class(name: str) -> bool:
    source, _, class_name = name.rpartition(":")
    return bool(source) and class_name.strip().isidentifier() and not os.path.exists(name)


class UsersClass:
    """Builds a user's agent. It carries a file's code, so it also works on another machine."""

    def __init__(self, name: str, rules: Rules, options: dict[str, Any]) -> None:
        self.name, self.rules, self.options = name, rules, options
        self.source, _, self.class_name = (part.strip() for part in name.rpartition(":"))
        self.code: bytes | None = None
        if self.source.endswith(".py"):
            self.source = os.path.abspath(self.source)
            try:
                self.code = Path(self.source).read_bytes()
            except OSError as error:
                raise PresidentError(f"Cannot load {name}: {error.strerror}.") from None

    def __call__(self, seed: int) -> Agent:
        try:
            factory = getattr(self._module(), self.class_name)
            wanted = inspect.signature(factory).parameters
            takes_all = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
            offered = {"rules": self.rules, "seed": seed}
            taken = {key: value for key, value in offered.items() if takes_all or key in wanted}
            agent = factory(**taken, **self.options)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise PresidentError(f"Cannot load {self.name}: {cause}") from error
        return checked_agent(agent, self.name)

    def _module(self) -> ModuleType:
        if self.code is None:
            return importlib.import_module(self.source)
        # A file runs once for each content that it has had.
        digest = hashlib.sha256(os.fsencode(self.source) + self.code).hexdigest()
        name = f"president_agent_{digest[:16]}"
        if name not in sys.modules:
            if (folder := os.path.dirname(self.source)) not in sys.path:
                sys.path.append(folder)  # as for a script: it may import its neighbours
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.source
            try:
                exec(compile(self.code, self.source, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def checked_agent(agent: Any, name: str) -> Agent:
    if isinstance(agent, type):
        raise PresidentError(f"{name} is a class. Pass an instance of it.")
    if not callable(getattr(agent, "act", None)):
        raise PresidentError(f"{name} is not an agent: it has no act(observations, masks) method.")
    return agent
