"""Stopping in good order: at Ctrl-C, at a scheduler's SIGTERM, or when the terminal is closed."""

import contextlib
import os
import signal
import stat
import threading
import time
from collections.abc import Iterator
from typing import Any

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
_STOP_SIGNALS = [number for number in (signal.SIGTERM, _HANG_UP) if number]
SECONDS_BETWEEN_LOOKS = 0.5  # at whether a worker's parent is still there


@contextlib.contextmanager
def _handling(numbers: list[signal.Signals], handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with contextlib.ExitStack() as restore:
        for number in numbers:
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _interrupt(number: int, _: object) -> None:
    if number == _HANG_UP:
        # The shell and the kernel each send one, and the second must not cut the saving short.
        signal.signal(number, signal.SIG_IGN)
        _silence_closed_terminal()
    raise KeyboardInterrupt


def _silence_closed_terminal() -> None:
    """Discard what is printed to a terminal from now on, since writing there would raise."""
    with open(os.devnull, "wb") as nowhere:
        for output in (1, 2):
            with contextlib.suppress(OSError):
                if stat.S_ISCHR(os.fstat(output).st_mode):
                    os.dup2(nowhere.fileno(), output)


def signals_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    """Let SIGTERM and SIGHUP raise KeyboardInterrupt, unless the program handles or ignores one."""
    unhandled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    return _handling(unhandled, _interrupt)


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Yield an event that any of those signals sets. They are raised again at the block's end."""
    stopped, caught = threading.Event(), list[int]()

    def note(number: int, _: object) -> None:
        if number == _HANG_UP:
            _silence_closed_terminal()
        caught.append(number)
        stopped.set()

    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    with signals_as_ctrl_c():
        with _handling([signal.SIGINT, *heeded], note):
            yield stopped
        for number in set(caught) - {signal.SIGINT}:  # a program's own handler hears of it too
            signal.raise_signal(number)
        if caught:
            raise KeyboardInterrupt


def end_with_parent(parent: int) -> None:
    """End this worker process once the process `parent` is gone, even if that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
