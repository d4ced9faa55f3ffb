"""The folder in which machine code is kept between runs. Finding it does not import numba.

numba's own cache cannot serve here. It watches only a kernel's own file and not the rules that the
kernel calls, it ignores a folder that is read-only, and asking it costs more than a short script.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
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
    "power_text.py",
    "rules/*.py",
    "encoding/*.py",
    "backends/*.py",
    "agents/scripted/*.py",
    "networks/**/*.py",
)
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT", "NUMBA_ENABLE_AVX", "NUMBA_DEBUGINFO")
_NUMBA_FILE = ".numba_config.yaml"  # in the working directory, and read only with PyYAML
_MANIFEST = "manifest.txt"  # written last, once the folder holds every kernel


def numba_settings() -> dict[str, str]:
    """Return numba's settings as it reads them: the environment's, over those of its own file."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    if not os.path.isfile(_NUMBA_FILE) or not importlib.util.find_spec("yaml"):
        return settings
    import yaml

    in_file = yaml.safe_load(Path(_NUMBA_FILE).read_bytes()) or {}
    return {
        f"NUMBA_{name.upper()}": str(int(value) if isinstance(value, bool) else value)
        for name, value in in_file.items()
        if value is not None
    } | settings


def processor() -> tuple[str, str]:
    """Return the name and the features of the processor that the machine code is for."""
    import llvmlite.binding as llvm

    settings = numba_settings()
    name = settings.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    own_features = "" if name.lower() == "generic" else llvm.get_host_cpu_features().flatten()
    return name, settings.get("NUMBA_CPU_FEATURES", own_features)


def _folder_name() -> str:
    """Name the folder by all that machine code depends on, so that an edit never meets old code."""
    import llvmlite.binding as llvm

    facts = [
        *(sys.implementation.cache_tag, llvm.get_process_triple(), *processor()),
        *map(importlib.metadata.version, ("numba", "llvmlite", "numpy")),
        *map(numba_settings().get, _NUMBA_SETTINGS),
    ]
    sources = sorted(path for pattern in SOURCES for path in _PACKAGE.glob(pattern))
    code = b"".join(path.read_bytes() for path in sources)
    return f"president-{hashlib.sha256(repr(facts).encode() + code).hexdigest()[:16]}"


@functools.cache
def folder() -> Path | None:
    """Return the first folder that is complete, or else the first that can be written, if any."""
    user_wide = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = numba_settings().get("NUMBA_CACHE_DIR")
    roots = [chosen] if chosen else [_PACKAGE / "__pycache__", Path(user_wide, "president_env")]
    name = _folder_name()
    folders = [Path(root, name).absolute() for root in roots]
    return next(filter(is_complete, folders), None) or next(filter(_can_write, folders), None)


def still_fits() -> bool:
    """Return whether code that is compiled now belongs in the folder, as it was first chosen.

    It may not after a change of directory, which can change numba's settings.
    """
    path = folder()
    return path is not None and path.name == _folder_name()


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
