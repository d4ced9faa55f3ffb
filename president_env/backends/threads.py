"""Sharing a batch's rows among threads, for compiled code that lets go of the GIL."""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")
PIECES = 4  # for each thread, so that the others can make up for a late one


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool, since threads do not survive a fork. It starts them as needed."""
    return ThreadPoolExecutor(4096, "president")


def share(kernel: Callable[..., Result], rows: Sequence[np.ndarray], threads: int) -> list[Result]:
    """Call a kernel on pieces of a batch, and return what it gives for each, in any order.

    Each of `rows` has a row for each game. Games are independent of each other, so the pieces
    together do what one call would.
    """
    size = -(-len(rows[0]) // (threads * PIECES))
    pieces = deque(slice(at, at + size) for at in range(0, len(rows[0]), size))
    results = []

    def take(next_piece: Callable[[], slice]) -> None:
        while True:
            try:
                piece = next_piece()
            except IndexError:
                return
            results.append(kernel(*(array[piece] for array in rows)))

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
