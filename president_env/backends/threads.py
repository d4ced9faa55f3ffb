"""Sharing a batch's rows among threads, for compiled code that lets go of the GIL."""

import functools
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
PIECES = 4  # for each thread, so that the others can make up for a late one


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork. It starts them as needed."""
    return ThreadPoolExecutor(4096, "president")


def share(rows: int, threads: int, work: Callable[[slice], Result]) -> list[Result]:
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
    ends = (pieces.pop if thread % 2 else pieces.popleft for thread in range(1, threads))
    helpers = [_pool(os.getpid()).submit(take, end) for end in ends]
    try:
        take(pieces.popleft)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results
