"""Progress on standard error: a bar at a terminal, and now and then a line in a log."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 15
_waits: list[float] = []  # the seconds that each wait for the compiler took


class _Stderr(Console):
    def on_broken_pipe(self) -> None:
        """Go quiet, where rich would exit. The work is worth more than its progress."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


@contextlib.contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the fraction done and a few words on the work."""
    console, last_line = _Stderr(stderr=True), time.monotonic()
    live = console.is_terminal or console.is_jupyter
    words = TextColumn("{task.description}", markup=False)
    columns = BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), words
    bar = Progress(*columns, console=console, transient=True, disable=not (shown and live))
    task = bar.add_task("", total=1)

    def update(fraction: float, text: str) -> None:
        nonlocal last_line
        bar.update(task, completed=min(fraction, 1), description=text)
        if shown and not live and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            console.out(f"{min(fraction, 1):4.0%}  {text}", highlight=False)

    with bar if shown and live else contextlib.nullcontext():
        yield update


@contextlib.contextmanager
def waiting_for_the_compiler() -> Iterator[None]:
    """Say why in one line, the first time, and keep the wait off `work_clock`."""
    if not _waits:
        print(
            "Compiling president-env with numba, which takes about a minute. It is then cached; "
            "`president compile` does it ahead.",
            file=sys.stderr,
        )
    started = time.monotonic()
    _waits.append(0.0)
    try:
        yield
    finally:
        _waits.append(time.monotonic() - started)


def work_clock() -> float:
    """Return `time.monotonic` less the waits for the compiler, for a budget in minutes."""
    return time.monotonic() - sum(_waits)
