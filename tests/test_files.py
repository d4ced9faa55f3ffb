"""Nothing is lost: outputs of every kind, and stops at any moment."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import president_env as pe
from president_env.arena.records import record_appender
from president_env.files import check_output, write_text
from president_env.speed import bench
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


def test_an_arena_adds_to_the_records_also_when_it_crashes(tmp_path, small_blocks):
    class Tiring:
        matches = 0

        def act(self, observations, masks, context):
            self.matches += context.first.sum()
            assert self.matches <= 32
            return masks.argmax(axis=1)

    path, earlier = shutil.copy(RECORDS, tmp_path / "mine.jsonl"), list(pe.read_records(RECORDS))
    assert president("arena", "tips", "greedy", "--matches=8", "--record", path).status == 0
    with pytest.raises(pe.PresidentError, match="crashed"):
        pe.run_arena([Tiring(), "tips"], matches=64, max_hands=1, record=path)
    found = list(pe.read_records(path))
    assert (found[: len(earlier)], len(found)) == (earlier, len(earlier) + 8 + 32)


def test_a_match_that_is_saved_while_an_arena_runs_is_kept(tmp_path):
    one, other = list(pe.read_records(RECORDS))[:2]
    with record_appender(tmp_path / "a") as slow:
        slow(one)
        with record_appender(tmp_path / "a") as quick:
            quick(other)
    assert list(pe.read_records(tmp_path / "a")) == [other, one]


def test_writing_records_replaces_others_only_on_request(tmp_path):
    (one, other), path = list(pe.read_records(RECORDS))[:2], tmp_path / "a"
    for records in ([one], [one], [one, other]):
        pe.write_records(path, records)
    for records in ([one], [other, one]):
        with pytest.raises(pe.PresidentError, match="overwrite=True"):
            pe.write_records(path, records)
    assert list(pe.read_records(path)) == [one, other]
    pe.write_records(path, [other], overwrite=True)
    assert list(pe.read_records(path)) == [other]


OUTPUTS = [f"arena tips greedy --matches 8 --{name}" for name in ("csv", "report", "record")]
OUTPUTS += [f"replay {RECORDS} --hand 1 --html"]


@pytest.mark.parametrize("line", [*OUTPUTS, f"replay {RECORDS} --gif", "bench --chart"])
@pytest.mark.parametrize("name", ["checkpoint-2.safetensors", "house.toml", "arena-1.json"])
def test_no_output_replaces_a_file_of_another_kind(line, name, tmp_path):
    ran = president(*line.split(), path := shutil.copy(SAMPLES / name, tmp_path / "mine.png"))
    assert (ran.status, ran.out, "would destroy" in ran.err) == (1, "", True)
    assert path.read_bytes() == (SAMPLES / name).read_bytes()


@pytest.mark.parametrize("line", OUTPUTS)
def test_a_command_can_be_run_again_with_the_same_output(line, tmp_path):
    assert [president(*line.split(), tmp_path / "out").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_chart_is_known_again(suffix, tmp_path):
    bench._draw(path := tmp_path / f"chart.{suffix}", {"ours": 1e6})
    check_output(path, bench.CHART)
    with pytest.raises(pe.PresidentError, match="destroy"):
        pe.write_records(path, [], overwrite=True)


def test_a_checkpoint_replaces_only_a_checkpoint_and_is_never_too_large_to_load(
    tmp_path, monkeypatch
):
    layers = [(np.zeros((53, 270)), np.zeros(53))]
    with pytest.raises(pe.PresidentError, match="destroy"):
        pe.save_agent(shutil.copy(RECORDS, tmp_path / "records"), layers)
    path = pe.save_agent(pe.save_agent(tmp_path / "agent", layers), layers)
    monkeypatch.setattr("president_env.networks.checkpoint.MAX_BYTES", path.stat().st_size - 1)
    with pytest.raises(pe.PresidentError, match="too large"):
        pe.save_agent(tmp_path / "large", layers)
