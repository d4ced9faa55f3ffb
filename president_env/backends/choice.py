"""Choosing between numpy and numba. `auto` runs on numpy until the machine code is ready.

Both play identical games, so nobody needs to wait. While the cache is empty, one process of its own
fills it in the background (see `president_env/compiling.py`), and may outlive the script.
"""

import contextlib
import functools
import importlib
import importlib.util
import os
import subprocess
import sys
import time

from president_env.backends import cache
from president_env.errors import one_of, require

COMPILER_LOCK = "background"
SECONDS_BETWEEN_LOOKS = 0.25
# Where no machine code arrives, as with no idle core or a full disk, a process waits for it once it
# has worked for so many seconds. That is longer than compiling takes, so it cannot double a run.
PATIENCE = 60.0

# Started by a process that exits at once, the compiler is nobody's child: it leaves no zombie, and
# no `os.wait` waits for it.
_DETACH = "import subprocess, sys; subprocess.Popen(sys.argv[1:])"


def choose_backend(backend: str) -> str:
    """Check a back end's name. Without a numba to compile with, every name becomes "numpy"."""
    backend = one_of("backend", backend, ("auto", "numpy", "numba"))
    if backend == "numba":
        require("numba", "fast")
        return backend if numba_works() else "numpy"
    return backend if _numba_is_installed() else "numpy"


def runs_on_numba(backend: str) -> bool:
    """Return whether a back end from `choose_backend` uses machine code, as it then always will."""
    return backend == "numba" or backend == "auto" and (_auto.ready or _auto.look())


@functools.cache
def _numba_is_installed() -> bool:
    return importlib.util.find_spec("numba") is not None


@functools.cache
def numba_works() -> bool:
    """Return whether numba compiles. Under NUMBA_DISABLE_JIT, numpy runs the rules instead."""
    try:
        return not importlib.import_module("numba").config.DISABLE_JIT
    except ImportError:  # also raised by a numba that is too old for this numpy
        return False


class Auto:
    """What this process knows of the machine code. `ready` says whether `auto` has changed over."""

    def __init__(self) -> None:
        self.ready, self._next_look = False, -float("inf")
        self._first_look: float | None = None

    def look(self) -> bool:
        """Look whether the cache is complete by now. The first look starts the compiler."""
        if (now := time.monotonic()) < self._next_look or not _numba_is_installed():
            return False
        self._next_look = now + SECONDS_BETWEEN_LOOKS
        if cache.is_complete(cache.folder()):
            self.ready = numba_works()
        elif self._first_look is None:
            self._first_look = now
            _start_compiler()
        elif min(now - self._first_look, time.process_time()) > PATIENCE:
            self.ready = numba_works()
        return self.ready


_auto = Auto()


def change_over() -> None:
    """Let `auto` use machine code from now on, because this process has all of it."""
    _auto.ready = True


def _compiler_is_running() -> bool:
    with cache.claim(COMPILER_LOCK, 0) as ours:
        return not ours


def _start_compiler() -> None:
    """Start the process that fills the cache, unless one runs or none can."""
    folder, python = cache.folder(), sys.executable
    # A frozen program's executable is the program itself.
    if folder is None or not python or getattr(sys, "frozen", False) or _compiler_is_running():
        return
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    # It runs in another directory, where it would not find numba's file of settings.
    settings = cache.numba_settings() | {"NUMBA_CACHE_DIR": str(folder.parent)}
    with contextlib.suppress(OSError):
        subprocess.run(
            [python, "-IS", "-c", _DETACH, python, "-P", "-m", "president_env.compiling"],
            env=os.environ | settings | {"PYTHONPATH": path},
            cwd=folder,
            # With our pipes open, it would hold up whoever reads our output to its end.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # out of reach of a Ctrl-C that is meant for the script
        )
