"""Stopping in good order, at Ctrl-C or at the SIGTERM of a cluster's scheduler."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def _handling(number: int, handler: Any) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    """Let SIGTERM raise KeyboardInterrupt, unless the program has a handler of its own."""
    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return contextlib.nullcontext()
    return _handling(signal.SIGTERM, signal.default_int_handler)


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Yield an event that either signal sets. The signal is raised again at the block's end."""
    stopped, caught = threading.Event(), list[int]()

    def note(number: int, _: object) -> None:
        caught.append(number)
        stopped.set()

    with sigterm_as_ctrl_c():
        with _handling(signal.SIGINT, note), _handling(signal.SIGTERM, note):
            yield stopped
        if signal.SIGTERM in caught:
            signal.raise_signal(signal.SIGTERM)
        if caught:
            raise KeyboardInterrupt
