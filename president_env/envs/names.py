"""Agents' names in the infos of Gymnasium's environments.

Wrappers such as `NumpyToTorch` convert all that an info holds, and fail on text. So names have
types of their own, which those wrappers are told to pass through.
"""

import contextlib

import numpy as np
from gymnasium.error import DependencyNotInstalled


class Name(str):
    """One agent's name."""


class Names(np.ndarray):
    """An array of names, by table and player."""


with contextlib.suppress(DependencyNotInstalled, ImportError):  # then no wrapper can be used either
    from gymnasium.wrappers.array_conversion import array_conversion

    for kind in (Name, Names):
        array_conversion.register(kind, lambda value, *_, **__: value)
