import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from president_env.backends.threads import share


def covered(rows, threads):
    """The rows that a kernel is given, which it works out from two split arguments."""
    pieces = share(lambda g, d: d - g, (np.arange(rows), 2 * np.arange(rows)), threads)
    return sorted(row for piece in pieces for row in piece)


@pytest.mark.parametrize(("rows", "threads"), [(2, 2), (7, 2), (101, 3), (1000, 8)])
def test_each_row_is_worked_once(rows, threads):
    assert covered(rows, threads) == list(range(rows))


def test_callers_on_several_threads_get_their_own_results():
    sizes = range(10, 210)
    with ThreadPoolExecutor(4) as callers:
        results = list(callers.map(lambda rows: covered(rows, 3), sizes))
    assert results == [list(range(rows)) for rows in sizes]


def test_an_error_in_a_helper_reaches_the_caller():
    caller, helped = threading.current_thread(), threading.Event()

    def work(_):
        if threading.current_thread() is caller:
            return helped.wait(30)
        helped.set()
        raise MemoryError

    with pytest.raises(MemoryError):
        share(work, [np.arange(100)], 2)
    assert covered(100, 2) == list(range(100))


def test_a_forked_child_shares_its_work_and_both_exit_cleanly():
    program = """
import os, sys, threading
import numpy as np
from president_env.backends.threads import share
def together():
    both = threading.Barrier(2, timeout=30)
    share(lambda _: both.wait(), [np.arange(2)], 2)
together()
child = os.fork()
together()
sys.exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=100).returncode == 0
