"""Compiling portable functions with numba, behind a disk cache that follows their source."""

import functools
import hashlib
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from president_env.errors import one_of, require
from president_env.rules.ops import PORTABLE

_registered: set[Callable[..., Any]] = set()


def choose_backend(backend: str) -> str:
    backend = one_of("backend", backend, ("auto", "numpy", "numba"))
    if backend == "auto":
        return "numba" if _numba_works() else "numpy"
    if backend == "numba":
        require("numba", "fast")
    return backend


@functools.cache
def _numba_works() -> bool:
    try:
        importlib.import_module("numba")
    except ImportError:  # also raised by a numba that is too old for this numpy
        return False
    return True


def _source_digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`, which may call portable functions, at its first call."""
    import numba

    from president_env.backends.intrinsics import OPTIONS

    for portable in set(PORTABLE) - _registered:
        numba.extending.register_jitable(**OPTIONS)(portable)
        _registered.add(portable)

    # numba only watches the kernel's own file, but it names the cache after the function. With
    # a digest of the rules in that name, changed rules never find the old machine code.
    digest = _source_digest(Path(function.__code__.co_filename).parent)
    function.__qualname__ = f"{function.__name__}_{digest[:16]}"
    compile_ = functools.partial(numba.njit, nogil=True, _nrt=False, error_model="numpy")
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return compile_()(function)


def compiled_for(compiled: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    """A kernel's machine code for arguments of these types. It does not check them again."""
    return compiled.compile(tuple(map(compiled.typeof_pyval, arguments)))
