"""What all the games of an engine share, and making the back end that runs them."""

import functools
import os
from dataclasses import dataclass

import numpy as np

from president_env.backends.base import Backend
from president_env.backends.choice import runs_on_numba
from president_env.backends.numba_backend import NumbaBackend
from president_env.backends.numpy_backend import NumpyBackend
from president_env.encoding.versions import encoding_of
from president_env.engine.checks import check_memory
from president_env.options import Rules
from president_env.rules.setup import Payoff, Position, make_setup


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    """The settings are all that an engine's games have in common."""

    rules: Rules
    payoff: Payoff
    backend: str  # as `choose_backend` gives it, so it may be "auto"
    threads: int
    history: bool = False
    position: Position = Position()  # noqa: RUF009 (frozen)
    version: int | None = None

    @functools.cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The setup and the fixed deals. Copies of an engine share them, unchanged."""
        deals = self.position.words(self.rules.players)
        return make_setup(self.rules, self.payoff, self.position, self.history), deals

    def make_backend(self, size: int) -> Backend:
        """Make a back end with so many blank games."""
        encoding = encoding_of(self.rules, self.version)
        log_size = self.arrays[0]["log_size"].item()
        check_memory(size, encoding, log_size)
        kind = NumbaBackend if runs_on_numba(self.backend) else NumpyBackend
        backend = kind(size, encoding, log_size, self.threads)
        backend.configure(*self.arrays)
        return backend
