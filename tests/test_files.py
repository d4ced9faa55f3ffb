"""Nothing is lost: outputs of every kind, and stops at any moment."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import president_env as pe
from president_env.files import write_text
from tests.helpers import SAMPLES, president

RECORDS = SAMPLES / "records-1.jsonl"
EVERY_MOVE = "3\n4\n5\n6\n7\n8\n9\n10\nj\nq\nk\na\n2\nP\n" * 40
COMMAND = [sys.executable, "-m", "president_env"]


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path):
    (target := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_and_a_device_are_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(pipe.read_text()))
    reader.start()
    words = "--matches", 8, "--csv", pipe, "--record", os.devnull
    assert president("arena", "tips", "greedy", *words).status == 0
    reader.join()
    assert len(heard[0].splitlines()) == 3
    assert pipe.is_fifo()
    assert not os.path.isfile(os.devnull)


def test_a_recorded_match_is_added_to_those_in_the_file(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text(RECORDS.read_text().rstrip())
    president("play", "--seed", 1, "--set", "max_hands=1", "--record", path, typed=EVERY_MOVE)
    *earlier, mine = pe.read_records(path)
    assert earlier == list(pe.read_records(RECORDS))
    assert mine.players[0] == "person"


def test_a_file_that_holds_no_records_is_not_added_to(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("Chapter 1\n")
    ran = president("play", "--record", path, typed=EVERY_MOVE)
    assert (ran.status, ran.out, path.read_text()) == (1, "", "Chapter 1\n")


@pytest.mark.parametrize(
    "line",
    ["play --record", "arena tips tips --matches 9000000 --record", f"replay {RECORDS} --html"],
)
@pytest.mark.parametrize("path", ["nowhere/a", "."])
def test_an_output_that_cannot_be_written_is_refused_before_the_work(line, path, tmp_path):
    ran = president(*line.split(), tmp_path / path)
    assert (ran.status, ran.out, "Cannot write" in ran.err) == (1, "", True)


def test_a_closed_pipe_loses_no_file(tmp_path):
    read, write = os.pipe()
    os.close(read)
    words = ["arena", "tips", "greedy", "--matches=8", "--backend=numpy", "--csv", tmp_path / "a"]
    ran = subprocess.run([*COMMAND, *words], stdout=write, stderr=subprocess.PIPE, text=True)
    os.close(write)
    assert "Traceback" not in ran.stderr
    assert len((tmp_path / "a").read_text().splitlines()) == 3


def test_an_arena_that_gets_sigterm_keeps_its_finished_matches(tmp_path):
    words = ["arena", "tips", "tips", "--matches=900000", "--set=max_hands=1", "--backend=numpy"]
    path = tmp_path / "matches.jsonl"
    with subprocess.Popen([*COMMAND, *words, "--record", path], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(f.stat().st_size for f in tmp_path.iterdir()):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert list(tmp_path.iterdir()) == [path]
    assert len(list(pe.read_records(path))) > 0


@pytest.mark.parametrize(
    "setting", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0"}]
)
def test_commands_run_where_the_console_lacks_the_suit_signs(setting):
    ran = subprocess.run([*COMMAND, "rules"], env=os.environ | setting, capture_output=True)
    assert (ran.returncode, "3♣" in ran.stdout.decode()) == (0, True)


def test_the_engine_runs_where_numba_is_told_not_to_compile():
    code = "import president_env as pe; print(pe.run_arena(['tips', 'greedy'], matches=8))"
    setting = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    ran = subprocess.run([sys.executable, "-c", code], env=setting, capture_output=True, text=True)
    assert ran.stdout.strip() == str(pe.run_arena(["tips", "greedy"], matches=8)).strip()
