"""Opens the pickles of earlier releases. `pickling.py` imports it when it meets one.

Those name modules that are gone, and hold the insides of their classes. The samples in
`tests/samples` show what they hold.
"""

import importlib.abc
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from president_env.envs.aec import PresidentAEC
from president_env.migrations import first_release, second_release
from president_env.pickling import Stored

RELEASED = first_release.NAMES | second_release.NAMES


def upgrade(thing: object, old: Stored) -> Stored:
    """Return today's state for an object that an earlier release pickled."""
    if isinstance(thing, PresidentAEC) and "_seed" in old:
        return first_release.upgrade_aec(old)
    return second_release.upgrade(thing, old)


class _Loader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(RELEASED[module.__name__.removeprefix("president_env.")])


def spec_of(name: str) -> ModuleSpec | None:
    """Return how to import a module of an earlier release, or None if there was no such module."""
    known = name.removeprefix("president_env.") in RELEASED
    return ModuleSpec(name, _Loader(), is_package=True) if known else None


# A pickle names these only after it has named a module that is gone.
vars(sys.modules["president_env.engine.game"]).update(RELEASED["engine.game"])
