"""Compiling portable functions with numba, behind a disk cache that follows their source."""

import functools
import hashlib
import importlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from president_env.errors import one_of, require
from president_env.rules.ops import PORTABLE

_PACKAGE = Path(__file__).parent.parent
SOURCES = ("options.py", "rules/*.py", "encoding/*.py", "backends/*.py")  # of any machine code
_registered: set[Callable[..., Any]] = set()


def choose_backend(backend: str) -> str:
    backend = one_of("backend", backend, ("auto", "numpy", "numba"))
    if backend == "numba":
        require("numba", "fast")
    return "numba" if backend != "numpy" and _numba_compiles() else "numpy"


@functools.cache
def _numba_compiles() -> bool:
    """Under NUMBA_DISABLE_JIT, numpy runs the same rules as plain Python: all that was asked."""
    try:
        return not importlib.import_module("numba").config.DISABLE_JIT
    except ImportError:  # also raised by a numba that is too old for this numpy
        return False


def _source_digest(folder: Path, bounds_checks: bool) -> str:
    sources = sorted({*folder.glob("*.py"), *(p for glob in SOURCES for p in _PACKAGE.glob(glob))})
    code = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(code + bytes(bounds_checks)).hexdigest()


class Kernel:
    """A function that may call portable ones, compiled at its first call.

    Later calls must have the same types, with every array contiguous. They are not checked again,
    because finding the types costs more than a turn: an AEC step would take over twice as long.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        keep_gil: bool = False,
        beside: Callable[..., Any] | None = None,
    ) -> None:
        """The cache also follows the folder of `beside`, which by default is the function."""
        import numba

        from president_env.backends.intrinsics import BOUNDS_CHECKS, OPTIONS

        for portable in set(PORTABLE) - _registered:
            numba.extending.register_jitable(**OPTIONS)(portable)
            _registered.add(portable)

        # numba only watches the kernel's own file, but it names the cache after the function. With
        # a digest of the rules in that name, changed rules never find the old machine code.
        digest = _source_digest(
            Path((beside or function).__code__.co_filename).parent, BOUNDS_CHECKS
        )
        function.__qualname__ = f"{function.__name__}_{digest[:16]}"
        njit = functools.partial(numba.njit, nogil=not keep_gil, _nrt=False, error_model="numpy")
        try:
            self.dispatcher = njit(cache=True)(function)
        except RuntimeError:  # neither the install nor the user's cache folder can be written
            self.dispatcher = njit()(function)
        self.run: Callable[..., Any] = self._compile_and_run

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)

    @property
    def compiled(self) -> bool:
        return self.run != self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> Any:
        types = tuple(map(self.dispatcher.typeof_pyval, arguments))
        try:
            self.run = self.dispatcher.compile(types)
        except (EOFError, pickle.UnpicklingError):  # a file of the cache was cut short
            self.dispatcher.recompile()  # which empties the cache's index
            self.run = self.dispatcher.compile(types)
        return self.run(*arguments)
