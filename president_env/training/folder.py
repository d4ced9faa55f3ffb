"""A run's folder: one trainer at a time, and no run overwritten."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from president_env.errors import PresidentError
from president_env.files import PathLike, check_output
from president_env.networks.checkpoint import FILE_NAME, Checkpoint, load_checkpoint
from president_env.training import config_file
from president_env.training.curve import CURVE_FILE

LOCK_FILE = "training.lock"


class RunFolder:
    """This opens a folder for a new run, or with `resume` reads the run that it has `saved`."""

    def __init__(self, out: PathLike, resume: bool) -> None:
        self.path = Path(out)
        self.checkpoint = self.path / FILE_NAME
        self.config = self.path / config_file.FILE_NAME
        self._found = self._version()
        self.saved: Checkpoint | None = load_checkpoint(self.checkpoint) if resume else None
        if not resume and (self._found or (self.path / CURVE_FILE).exists()):
            raise PresidentError(
                f"{out} already holds a run. Add --resume, or choose another --out."
            )
        if self.config.exists():
            check_output(self.config, config_file.CONFIG)
        if self.saved and not self.saved.trainer_state:
            raise PresidentError(f"{out} holds only a policy. Train on from it with --start-from.")

    @property
    def finished(self) -> bool:
        """Whether the saved run has used its budget."""
        if self.saved is None:
            return False
        unit, total = self.saved.training["budget"]
        return self.saved.training[unit] >= total

    def _version(self) -> tuple[int, int] | None:
        found = self.checkpoint.stat() if self.checkpoint.exists() else None
        return found and (found.st_ino, found.st_mtime_ns)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder. The system lets go when the process ends, however that comes."""
        taken = PresidentError(f"Another training is using {self.path}. Choose another --out.")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.path / LOCK_FILE, timeout=0):
                if self._version() != self._found:
                    raise taken
                for left_by_a_kill in self.path.glob(".*.partial*"):
                    left_by_a_kill.unlink()
                yield
        except filelock.Timeout:
            raise taken from None
        except OSError as error:
            raise PresidentError(f"Cannot write in {self.path}: {error.strerror}.") from error
