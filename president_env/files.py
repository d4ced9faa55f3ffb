"""Reading users' files within limits, and writing files atomically."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from president_env.errors import PresidentError

PathLike: TypeAlias = str | os.PathLike[str]


def read_text(path: PathLike, limit: int) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise PresidentError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PresidentError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > limit:
        raise PresidentError(f"{path} is too large: the limit is {limit:,} characters.")
    return text


def check_writable(path: PathLike) -> None:
    """Refuse a destination now, before the long work whose result it is to hold."""
    if Path(path).is_dir():
        raise PresidentError(f"Cannot write {path}: it is a folder.")
    if not os.access(Path(path).parent, os.W_OK) or not Path(path).parent.is_dir():
        raise PresidentError(f"Cannot write {path}: its folder is missing or read-only.")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to. It replaces `path` only once it is whole and on the disk."""
    path = Path(path)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield scratch
        with open(scratch, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        raise PresidentError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
