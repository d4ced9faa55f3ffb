"""A command that is stopped keeps its work, and leaves no process behind."""

import os
import pty
import signal
import subprocess
import sys
import time

import psutil
import pytest

import president_env as pe
from president_env.stopping import deferred_stop

COMMAND = [sys.executable, "-m", "president_env"]
# Runs a command as the leader of a session whose terminal is its standard input. If the tests run
# under nohup, it would otherwise ignore SIGHUP as they do.
AT_A_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)
os.login_tty(0)
os.execv(sys.argv[1], sys.argv[1:])
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "arena tips greedy --matches 1000000 --set max_hands=1",
        "uecda referee tips tips tips tips tips --hands 2 --matches 100000",
    ],
)
def test_a_closed_terminal_keeps_the_finished_matches(words, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", AT_A_TERMINAL, *COMMAND, *words.split(), "--record", "games"]
    with subprocess.Popen(command, stdin=theirs, cwd=tmp_path) as process:
        os.close(theirs)
        os.set_blocking(ours, False)

        def has_played():
            with open(ours, "rb", buffering=0, closefd=False) as screen:
                screen.read(65_536)
            return any(path.stat().st_size for path in tmp_path.glob(".*.partial"))

        wait_until(lambda: time.sleep(0.2) or has_played())
        os.close(ours)
        assert process.wait(60) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["games"]
    assert list(pe.read_records(tmp_path / "games"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_each_signal_lets_a_round_of_training_end(number):
    code = f"""
import signal
from president_env.stopping import deferred_stop
signal.signal(signal.SIGHUP, signal.SIG_DFL)
try:
    with deferred_stop() as stopped:
        signal.raise_signal({int(number)})
        print(stopped.is_set())
except KeyboardInterrupt:
    print("stopped")
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"True", b"stopped"]


def test_under_nohup_a_closed_terminal_stops_nothing():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with deferred_stop() as stopped:
            signal.raise_signal(signal.SIGHUP)
        assert not stopped.is_set()
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.slow
def test_no_worker_outlives_a_killed_arena():
    words = "arena tips random --matches 5000000 --jobs 2"
    with subprocess.Popen([*COMMAND, *words.split()]) as process:
        parent = psutil.Process(process.pid)
        wait_until(lambda: sum("LokyProcess" in str(c.cmdline()) for c in parent.children()) == 2)
        children = parent.children()
        process.kill()

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, children)))
