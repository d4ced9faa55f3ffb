"""Sharing a batch's rows among threads, for compiled code that lets go of the GIL.

Imports numba.
"""

import atexit
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import numpy as np

from president_env.backends.intrinsics import reread
from president_env.backends.jit import Int64s, Kernel
from president_env.rules.ops import portable

PIECES = 4  # for each thread, so that the others can make up for a late one
PATIENCE = 1_000_000  # spins: about half a millisecond
GRACE = 40_000  # spins in which a caller gets from Python into compiled code

Job = Callable[[], None]


@portable
def _spin(cell: Any, value: int, spins: int) -> None:
    """Wait without sleeping: a thread wakes slowly, and often on the core of its waker."""
    for _ in range(spins):
        if reread(cell) != value:
            return


@Kernel
def _spin_while(cell: Int64s, value: int, spins: int) -> None:
    _spin(cell, value, spins)


@Kernel
def _report_and_linger(done: Int64s, calls: Int64s, seen: int) -> None:
    # Whoever finds the GIL taken goes to sleep. So this thread has let go of it before it reports,
    # and does not ask for it again until the next caller has let go too.
    done[0] = 1
    _spin(calls, seen, PATIENCE)
    _spin(done, 1, GRACE)


class _Crew:
    """Helper threads that stay awake between the calls of one step, unlike a thread pool's.

    Without the spinning, 32,768 games on two cores are 12% slower.
    """

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Job, Future[None], np.ndarray] | None] = SimpleQueue()
        self.calls = np.zeros(1, np.int64)
        self.helpers: list[threading.Thread] = []
        # Load both kernels now. A helper would do it after its job, and a fork in that moment
        # would leave the child with a compiler lock that nobody lets go of.
        _spin_while(self.calls, 0, 0)
        _report_and_linger(np.zeros(1, np.int64), self.calls, -1)
        atexit.register(self._dismiss)  # Python must not unload the code that they spin in

    def run(self, own: Job, others: Sequence[Job]) -> None:
        while len(self.helpers) < len(others):
            helper = threading.Thread(target=self._help, name="president", daemon=True)
            helper.start()
            self.helpers.append(helper)
        requests = [(job, Future[None](), np.zeros(1, np.int64)) for job in others]
        for request in requests:
            self.jobs.put(request)
        self.calls[0] += 1
        try:
            own()
        finally:
            for _, future, done in requests:
                if not future.cancel():
                    _spin_while(done, 0, PATIENCE)
                    future.result()

    def _help(self) -> None:
        while request := self.jobs.get():
            job, future, done = request
            if future.set_running_or_notify_cancel():
                try:
                    job()
                    future.set_result(None)
                except Exception as error:
                    future.set_exception(error)
            del request, job, future  # they would keep a whole batch in memory
            _report_and_linger(done, self.calls, self.calls.item() if self.jobs.empty() else -1)

    def _dismiss(self) -> None:
        for _ in self.helpers:
            self.jobs.put(None)
        for helper in self.helpers:
            helper.join()


@functools.cache
def _crew(process: int) -> _Crew:
    """One for each process: threads do not survive a fork."""
    return _Crew()


def share(rows: int, threads: int, work: Callable[[slice], Any]) -> list[Any]:
    """What `work` returns for each piece of the rows, in any order."""
    size = -(-rows // (threads * PIECES))
    pieces = deque(slice(at, at + size) for at in range(0, rows, size))
    results = []

    def take(next_piece: Callable[[], slice]) -> None:
        while True:
            try:
                piece = next_piece()
            except IndexError:
                return
            results.append(work(piece))

    # From both ends, so that two cores mostly meet the games that are still in their own caches.
    own, *others = (
        functools.partial(take, pieces.pop if thread % 2 else pieces.popleft)
        for thread in range(threads)
    )
    _crew(os.getpid()).run(own, others)
    return results
