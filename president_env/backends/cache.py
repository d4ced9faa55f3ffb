"""The folder in which machine code is kept between runs. Finding it does not import numba.

numba's own cache cannot serve here. It watches only a kernel's own file and not the rules that the
kernel calls, it ignores a folder that is read-only, and asking it costs more than a short script.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from president_env.errors import PresidentError
from president_env.files import replacing

_PACKAGE = Path(__file__).parent.parent
SOURCES = (  # of all machine code
    "options.py",
    "rules/*.py",
    "encoding/*.py",
    "backends/*.py",
    "agents/scripted/*.py",
    "networks/*.py",
)
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT", "NUMBA_ENABLE_AVX", "NUMBA_DEBUGINFO")
_MANIFEST = "manifest.txt"  # written last, once the folder holds every kernel


def processor() -> tuple[str, str]:
    """Return the name and the features of the processor that the machine code is for."""
    import llvmlite.binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    own_features = "" if name.lower() == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", own_features)


def _digest() -> str:
    """Hash all that machine code depends on, so that an edit never meets old code."""
    import llvmlite.binding as llvm

    facts = [
        *(sys.implementation.cache_tag, llvm.get_process_triple(), *processor()),
        *map(importlib.metadata.version, ("numba", "llvmlite", "numpy")),
        *map(os.environ.get, _NUMBA_SETTINGS),
    ]
    sources = sorted(path for pattern in SOURCES for path in _PACKAGE.glob(pattern))
    code = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(repr(facts).encode() + code).hexdigest()


@functools.cache
def folder() -> Path | None:
    """Return the first folder that is complete, or else the first that can be written, if any."""
    user_wide = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    roots = [chosen] if chosen else [_PACKAGE / "__pycache__", Path(user_wide, "president_env")]
    name = f"president-{_digest()[:16]}"
    folders = [Path(root, name).absolute() for root in roots]
    return next(filter(is_complete, folders), None) or next(filter(_can_write, folders), None)


def _can_write(path: Path) -> bool:
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError:
        return False
    return True


def _listing(path: Path) -> bytes:
    kernels = sorted(path.glob("[!.]*.nbc"))
    return "".join(f"{kernel.name} {kernel.stat().st_size}\n" for kernel in kernels).encode()


def is_complete(path: Path | None) -> bool:
    """Return whether the folder holds every kernel, with none deleted or cut short since."""
    try:
        return path is not None and (path / _MANIFEST).read_bytes() == _listing(path)
    except OSError:
        return False


def mark_complete() -> bool:
    """Tell other processes that every kernel is saved. Return whether that could be written."""
    path = folder()
    return path is not None and (is_complete(path) or write(_MANIFEST, _listing(path)))


def read(name: str) -> bytes:
    """Read a file of the cache, or no bytes if it is missing."""
    with contextlib.suppress(OSError):
        if path := folder():
            return (path / name).read_bytes()
    return b""


def write(name: str, data: bytes) -> bool:
    """Save a file atomically. Return False where that fails, as on a full disk."""
    with contextlib.suppress(PresidentError):
        if path := folder():
            with replacing(path / name) as scratch:
                scratch.write_bytes(data)
            return True
    return False


@contextlib.contextmanager
def claim(name: str, seconds: float) -> Iterator[bool]:
    """Hold a lock among processes. Yields False if another still has it after so many seconds.

    The system frees the lock of a process that dies. Where no lock can be made, this yields True.
    """
    import filelock

    with contextlib.ExitStack() as held:
        ours = True
        try:
            if path := folder():
                held.enter_context(filelock.FileLock(path / f"{name}.lock", timeout=seconds))
        except filelock.Timeout:
            ours = False
        except (OSError, NotImplementedError):  # a read-only disk, or one without locks
            pass
        yield ours
