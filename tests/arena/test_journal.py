"""A stopped run goes on where it was, and pays for no decision twice."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

import president_env as pe
from president_env.arena import benchmark
from president_env.arena.journal import JournalledSeating
from president_env.arena.schedule import Schedule
from tests.helpers import ROOT, SAMPLES, president

QUICK = pe.Rules(max_hands=3)


class Paid:
    """Draws from two generators, counts its decisions, and stops once it has made `most`."""

    def __init__(self, most=None, stop=RuntimeError, bill=None):
        self.most, self.stop, self.bill, self.made = most, stop, bill, 0

    def seed(self, seed):
        self.rng, self._coin = np.random.default_rng(seed), random.Random(seed)

    def act(self, observations, masks):
        if self.most is not None and self.made >= self.most:
            self.most = None
            if self.bill:
                self.bill.write_text(str(self.made))
                os.kill(os.getpid(), 9)
            raise self.stop
        self.made += len(masks)
        return (
            (masks * (self.rng.random(masks.shape) + 1)).argmax(axis=1)
            if self._coin.random() < 0.3
            else masks.argmax(axis=1)
        )


def arena(agent, **how):
    field = {"tips[epsilon=0.2]": 2, "champion[sample=on]": 1, "rival": 1, "random": 1}
    return pe.run_arena([agent, field], QUICK, 40, 1, **how)


@pytest.mark.parametrize("stop", [RuntimeError, KeyboardInterrupt])
def test_a_stopped_run_goes_on_to_the_unbroken_result(stop, tmp_path, small_blocks):
    unbroken = arena(whole := Paid(), record=tmp_path / "whole.jsonl")
    how = {"journal": tmp_path / "run.journal", "record": tmp_path / "parts.jsonl"}
    parts = [Paid(whole.made // 4, stop), Paid(whole.made * 6 // 10, stop), Paid(), Paid()]
    for part in parts[:2]:
        with pytest.raises((pe.PresidentError, KeyboardInterrupt)):
            arena(part, **how)
    assert arena(parts[2], **how) == unbroken
    assert how["record"].read_text() == (tmp_path / "whole.jsonl").read_text()
    assert arena(parts[3], journal=how["journal"], jobs=2) == unbroken
    assert (sum(part.made for part in parts), parts[2].made > 0) == (whole.made, True)


@pytest.mark.slow
def test_so_it_does_after_a_kill(tmp_path):
    code = (
        "import pathlib, sys; from tests.arena.test_journal import Paid, arena\n"
        "arena(Paid(500, bill=pathlib.Path(sys.argv[1])), journal=sys.argv[2])"
    )
    bill, journal = tmp_path / "bill", tmp_path / "run.journal"
    assert subprocess.run([sys.executable, "-c", code, bill, journal], cwd=ROOT).returncode == -9
    assert arena(rest := Paid(), journal=journal) == arena(whole := Paid())
    assert int(bill.read_text()) + rest.made == whole.made


def stopping_at(call, monkeypatch):
    real, calls = JournalledSeating.ask, iter(range(call))

    def ask(*arguments):
        if next(calls, None) is None:
            monkeypatch.setattr(JournalledSeating, "ask", real)
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(JournalledSeating, "ask", ask)
    return pytest.raises(KeyboardInterrupt)


@pytest.mark.parametrize("agent", ["expert[budget=1000]", "search[worlds=2,playout=random]"])
def test_a_search_gets_back_its_generators_and_what_it_has_learnt(agent, tmp_path, monkeypatch):
    call = [agent, "tips"], pe.Rules(ranks=6, max_hands=3), 8
    with stopping_at(25, monkeypatch):
        pe.run_arena(*call, journal=tmp_path / "j")
    pe.run_arena(*call, journal=tmp_path / "j")
    pe.run_arena(*call, journal=tmp_path / "unbroken")
    tables = "SELECT * FROM calls", "SELECT * FROM states ORDER BY agent"
    with (
        closing(sqlite3.connect(tmp_path / "j")) as one,
        closing(sqlite3.connect(tmp_path / "unbroken")) as other,
    ):
        assert [one.execute(t).fetchall() for t in tables] == [
            other.execute(t).fetchall() for t in tables
        ]


class Moody:
    """It passes at every third turn of its own and end of a hand."""

    def __init__(self):
        self.counts = {}

    def act(self, observations, masks, context):
        for key, first in zip(context.key.tolist(), context.first, strict=True):
            self.counts[key] = 0 if first else self.counts[key] + 1
        sulks = np.array([self.counts[key] % 3 == 0 for key in context.key.tolist()])
        return np.where(sulks & (masks[:, 52] == 1), 52, masks.argmax(axis=1))

    def end_hand(self, ended):
        for key in ended.key.tolist():
            self.counts[key] = self.counts.get(key, 0) + 1


class Saving(Moody):
    def save_memory(self):
        return list(self.counts.items())

    def load_memory(self, saved):
        self.counts = dict(saved)


def test_a_memory_comes_back_if_it_can_be_saved_and_otherwise_starts_afresh(tmp_path, monkeypatch):
    with stopping_at(70, monkeypatch):
        arena(Saving(), journal=tmp_path / "saved")
    assert arena(Saving(), journal=tmp_path / "saved") == arena(Saving())
    with stopping_at(20, monkeypatch):
        arena(Moody(), journal=tmp_path / "lost")
    with pytest.warns(UserWarning, match="Moody remembers its own turns, it has lost"):
        arena(Moody(), journal=tmp_path / "lost")


def test_a_language_model_loses_only_the_reply_under_way(tmp_path):
    prompts = []

    def ask(prompt):
        if len(prompts) == 13 and not stops:
            stops.append(prompt)
            raise KeyboardInterrupt
        prompts.append(prompt)
        return prompt.rpartition("Your legal moves: ")[2].split(", ")[0]

    stops, call = [], {"rules": "small", "matches": 40, "journal": tmp_path / "j"}
    with pytest.raises(KeyboardInterrupt):
        pe.run_arena([pe.text_agent(ask, 1), "tips"], **call)
    pe.run_arena([resumed := pe.text_agent(ask, 1), "tips"], **call)
    paid = len(prompts)
    pe.run_arena([pe.text_agent(ask, 1), "tips"], "small", 40)
    assert resumed.counts["decisions"] == paid == len(prompts) - paid


def test_an_illegal_move_is_not_kept_so_a_mended_agent_goes_on(tmp_path):
    cheat = Paid()
    cheat.act = lambda observations, masks: np.full(len(masks), 52)
    with pytest.raises(pe.PresidentError, match="Paid played illegally"):
        pe.run_arena([cheat, "tips"], QUICK, 8, journal=tmp_path / "j")
    assert pe.run_arena([Paid(), "tips"], QUICK, 8, journal=tmp_path / "j").matches == 8
    how = {"on_illegal": "substitute", "journal": tmp_path / "k"}
    results = [pe.run_arena([cheat, "tips"], QUICK, 8, **how) for _ in range(2)]
    assert (
        results[0] == results[1] == pe.run_arena([cheat, "tips"], QUICK, 8, on_illegal="substitute")
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "seed"),
        ({"matches": 12}, "number of matches"),
        ({"jokers": 1}, "rules"),
        ({"duplicate": False}, "deals"),
        ({"on_illegal": "substitute"}, "on_illegal"),
        ({"agents": ["greedy", "tips"]}, "agents"),
        ({"agents": ["tips", "greedy", "random"]}, "agents"),
        ({"agents": [pe.make_agent("tips[keep_sets=off]", QUICK), "greedy"]}, "agents"),
    ],
)
def test_a_journal_of_another_run_is_refused_and_left_as_it_is(change, cause, tmp_path):
    agents = [pe.make_agent("tips", QUICK), "greedy"]
    call = {"agents": agents, "rules": QUICK, "matches": 8, "journal": tmp_path / "j"}
    result = pe.run_arena(**call)
    with pytest.raises(pe.PresidentError, match=f"another run: it differs in {cause}"):
        pe.run_arena(**call | change)
    assert pe.run_arena(**call) == result


def test_so_are_other_weights_under_one_name(tmp_path):
    call = [tmp_path / "mine", "tips"], QUICK, 8
    pe.save_agent(tmp_path / "mine", [(np.zeros((53, 270)), np.zeros(53))], QUICK)
    pe.run_arena(*call, journal=tmp_path / "j")
    pe.save_agent(tmp_path / "mine", [(np.zeros((53, 270)), np.ones(53))], QUICK)
    with pytest.raises(pe.PresidentError, match="differs in agents"):
        pe.run_arena(*call, journal=tmp_path / "j")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE calls SET actions = x'0000' WHERE call = 3", "do not fit these matches"),
        ("DELETE FROM calls WHERE call = 3", "do not fit these matches"),
        ("UPDATE states SET state = '[1'", "damaged"),
        ("UPDATE rounds SET about = '{}'", "another run"),
        ("PRAGMA user_version = 2", "Upgrade president-env"),
        ("PRAGMA application_id = 1", "would destroy it"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(damage, message, tmp_path):
    words = (
        "arena",
        "random",
        "tips",
        "--matches=8",
        "--set=max_hands=1",
        "--journal",
        tmp_path / "j",
    )
    assert president(*words).out == president(*words).out != ""
    with closing(sqlite3.connect(tmp_path / "j")) as journal, journal:
        journal.execute(damage)
    assert message in president(*words).err


def test_precision_comparisons_and_the_benchmark_resume_too(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "SETS", 2)
    runs = {
        "precise": lambda a, **how: pe.run_arena([a, "tips"], "small", precision=0.04, **how),
        "compared": lambda a, **how: pe.compare({"a": [a, "tips"]}, "greedy", QUICK, 8, **how),
        "benchmark": pe.run_benchmark,
    }
    for name, run in runs.items():
        assert run(Paid(), journal=tmp_path / name) == run(again := Paid(), journal=tmp_path / name)
        assert again.made == 0


def test_a_stored_journal_of_format_1_goes_on(tmp_path):
    shutil.copy(SAMPLES / "journal-1.sqlite", tmp_path / "j")
    call = pe.Rules(max_hands=1), 8, 1
    resumed = pe.run_arena([rest := Paid(), "random"], *call, journal=tmp_path / "j")
    assert resumed == pe.run_arena([whole := Paid(), "random"], *call)
    assert 0 < rest.made <= whole.made - 40


def test_a_journal_cannot_go_with_ray(tmp_path):
    with pytest.raises(pe.PresidentError, match="cannot go with ray"):
        Schedule(ray="local", journal=tmp_path / "journal")
