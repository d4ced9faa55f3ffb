"""Compiling every kernel into the cache: on request, or as the process that `auto` starts."""

import contextlib
import faulthandler
import importlib
import os
from collections.abc import Iterator
from pathlib import Path

from president_env.backends import cache
from president_env.backends.choice import COMPILER_LOCK, change_over, numba_works
from president_env.errors import require

KERNEL_MODULES = (
    "backends.kernels",
    "backends.script_kernel",
    "agents.scripted.kernel",
    "networks.kernels",
    "networks.sparse",
    "networks.sparse_layers",
    "networks.quantized",
)
LONGEST_RUN = 600  # seconds in the background. What it has saved by then is kept for the next.


def precompile() -> Path | None:
    """Compile the numba back end now, so that this process and later ones start on it at once.

    Returns the folder of the cache, or None if the code could not be saved there.
    """
    require("numba", "fast")
    if not numba_works():
        return None
    saved = list(_load_each())
    change_over()
    return cache.folder() if all(saved) and cache.mark_complete() else None


def _load_each() -> Iterator[bool]:
    """Load or compile each kernel in turn, and yield whether the cache now has it."""
    from president_env.backends.jit import KERNELS

    for name in KERNEL_MODULES:
        importlib.import_module(f"president_env.{name}")
    for kernel in KERNELS:
        kernel.load()
        yield kernel.saved


def _compile_in_the_background() -> None:
    faulthandler.dump_traceback_later(LONGEST_RUN, exit=True)  # a watchdog that needs no GIL
    # The threads of BLAS and torch spin while they wait for each other. Taking a core from them
    # would slow the script many times over, so this process gets only the time that is left.
    with contextlib.suppress(AttributeError, OSError):  # the second call is Linux's alone
        os.nice(19)
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # It waits a moment, because a process that only looks at the lock holds it too.
    with cache.claim(COMPILER_LOCK, 1) as ours:
        if ours and numba_works() and all(_load_each()):  # it stops at the first failure to save
            cache.mark_complete()


if __name__ == "__main__":
    _compile_in_the_background()
