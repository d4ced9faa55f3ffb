"""Reading users' files within limits, and writing files atomically and without loss."""

import contextlib
import hashlib
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import filelock

from president_env.errors import PresidentError
from president_env.stopping import signals_as_ctrl_c

PathLike: TypeAlias = str | os.PathLike[str]


class FileKind(NamedTuple):
    """A kind of file that we write, with a pattern that matches from its first byte on."""

    name: str
    start: bytes


def read_text(path: PathLike, limit: int) -> str:
    """Read a UTF-8 file of at most `limit` characters."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            size = os.fstat(file.fileno()).st_size or limit  # a pipe has none
            text = file.read(min(size, limit) + 1) if size <= 4 * limit else None
    except OSError as error:
        raise PresidentError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PresidentError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if text is None or len(text) > limit:
        raise PresidentError(f"{path} is too large: the limit is {limit:,} characters.")
    return text


def check_output(path: PathLike, kind: FileKind) -> None:
    """Refuse a destination that cannot be written, or that holds a file of another kind.

    Call it before the long work whose result the file is to hold.
    """
    with _cannot_write(path):
        if _is_stream(path):
            return
        _new_scratch(Path(os.path.realpath(path))).unlink()
        if has_content(path):
            with open(path, "rb") as file:
                if not re.match(kind.start, file.read(65_536), re.DOTALL):
                    raise PresidentError(
                        f"{path} is not {kind.name}, so writing there would destroy it. Choose "
                        "another name, or delete it first."
                    )


def has_content(path: PathLike) -> bool:
    """Return whether replacing this path would discard any bytes."""
    return os.path.isfile(path) and not _is_stream(path) and os.path.getsize(path) > 0


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only once it is whole and on the disk.

    A link stays a link and a file keeps its mode. A pipe or a device is written through.
    """
    with signals_as_ctrl_c(), _cannot_write(path):
        stream, target = _is_stream(path), Path(os.path.realpath(path))
        if stream:
            target = Path(tempfile.gettempdir(), uuid.uuid4().hex + Path(path).suffix)
        scratch = _new_scratch(target, Path(path).suffix)
        try:
            yield scratch
            with open(scratch, "rb+") as file:
                if stream:
                    with open(path, "ab") as out:
                        shutil.copyfileobj(file, out)
                    return
                os.fsync(file.fileno())
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write a UTF-8 file atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


@contextlib.contextmanager
def appending(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path for lines of text, which join `path` atomically at the end.

    Processes that add to one file take turns, so none loses the lines of another.
    """
    target = Path(os.path.realpath(path))
    owner_and_file = os.fsencode(os.path.expanduser("~")) + os.fsencode(target)
    lock = Path(tempfile.gettempdir(), f"president-{hashlib.sha256(owner_and_file).hexdigest()}")
    # The lock is taken last, and is held until `replacing` has moved the file into place.
    with contextlib.ExitStack() as later, replacing(path) as scratch:
        yield scratch
        later.enter_context(filelock.FileLock(lock))
        if has_content(path):
            with tempfile.TemporaryFile(dir=target.parent) as added, open(scratch, "rb+") as file:
                shutil.copyfileobj(file, added)
                file.seek(0)
                with open(path, "rb") as before:
                    shutil.copyfileobj(before, file)
                    before.seek(-1, os.SEEK_END)
                    file.write(b"" if before.read(1) == b"\n" else b"\n")
                added.seek(0)
                shutil.copyfileobj(added, file)


@contextlib.contextmanager
def _cannot_write(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PresidentError(f"Cannot write {path}: {error.strerror or error}.") from error


def _is_stream(path: PathLike) -> bool:
    """Return whether it must be written in place. Raise if it exists and cannot be written."""
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(found.st_mode):
        raise OSError("it is a folder")
    if not os.access(path, os.W_OK):
        raise OSError("it is read-only")
    with contextlib.suppress(OSError):  # /dev/stdout, where that is sent to a file
        if any(os.path.samestat(found, os.fstat(output)) for output in (1, 2)):
            return True
    return not stat.S_ISREG(found.st_mode)


def _new_scratch(target: Path, suffix: str = "") -> Path:
    """Make an empty file beside the target, which nobody can read who may not read that."""
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.partial{suffix}")
    if not target.parent.is_dir():
        raise OSError("its folder is missing")
    scratch.touch()
    if target.exists():
        shutil.copymode(target, scratch)
    return scratch
