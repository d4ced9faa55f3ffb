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

    def save_memory(self):
        """It saves nothing, so that `made` counts only what this object was asked."""

    def load_memory(self, saved):
        pass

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
    return pe.run_arena([agent, field], QUICK, 40, 1, same_agents="journal" in how, **how)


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
    assert arena(parts[3], jobs=2, **how) == unbroken
    assert how["record"].read_text() == (tmp_path / "whole.jsonl").read_text()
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


def test_a_memory_comes_back_if_it_can_be_saved_and_is_otherwise_refused(tmp_path, monkeypatch):
    with stopping_at(70, monkeypatch):
        arena(Saving(), journal=tmp_path / "saved")
    assert arena(Saving(), journal=tmp_path / "saved") == arena(Saving())
    with stopping_at(20, monkeypatch):
        arena(Moody(), journal=tmp_path / "lost")
    with pytest.raises(pe.PresidentError, match="cannot give Moody back `counts`"):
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
    pe.run_arena([resumed := pe.text_agent(ask, 1), "tips"], same_agents=True, **call)
    paid = len(prompts)
    pe.run_arena([pe.text_agent(ask, 1), "tips"], "small", 40)
    assert resumed.counts["decisions"] == paid == len(prompts) - paid


def test_an_illegal_move_is_not_kept_so_a_mended_agent_goes_on(tmp_path):
    cheat = Paid()
    cheat.act = lambda observations, masks: np.full(len(masks), 52)
    with pytest.raises(pe.PresidentError, match="Paid played illegally"):
        pe.run_arena([cheat, "tips"], QUICK, 8, journal=tmp_path / "j")
    mended = pe.run_arena([Paid(), "tips"], QUICK, 8, journal=tmp_path / "j", same_agents=True)
    assert mended == pe.run_arena([Paid(), "tips"], QUICK, 8)
    how = {"on_illegal": "substitute", "journal": tmp_path / "k", "same_agents": True}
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
        ("PRAGMA user_version = 3", "Upgrade president-env"),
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
        result = run(Paid(), journal=tmp_path / name)
        with pytest.raises(pe.PresidentError, match="cannot tell whether your code"):
            run(Paid(), journal=tmp_path / name)
        assert run(again := Paid(), journal=tmp_path / name, same_agents=True) == result
        assert again.made == 0


@pytest.mark.parametrize("name", ["journal-1", "journal-2"])
def test_a_stored_journal_goes_on(name, tmp_path):
    shutil.copy(SAMPLES / f"{name}.sqlite", tmp_path / "j")
    call = pe.Rules(max_hands=1), 8, 1
    resumed = pe.run_arena(
        [rest := Paid(), "random"], *call, journal=tmp_path / "j", same_agents=True
    )
    assert resumed == pe.run_arena([whole := Paid(), "random"], *call)
    assert 0 < rest.made <= whole.made - 40


def test_a_journal_cannot_go_with_ray(tmp_path):
    with pytest.raises(pe.PresidentError, match="cannot go with ray"):
        Schedule(ray="local", journal=tmp_path / "journal")


def test_the_command_goes_on_with_a_users_agent_only_when_told_that_it_is_the_same(tmp_path):
    mine = f"{ROOT}/agents/example.py:Cautious"
    words = "arena", mine, "tips", "--matches=4", "--set=max_hands=1", "--journal", tmp_path / "j"
    first, again = president(*words), president(*words)
    assert (first.status, again.status, again.out) == (0, 1, "")
    assert "--same-agents" in again.err
    assert president(*words, "--same-agents").out == first.out


def test_equal_matches_are_each_recorded_once(tmp_path):
    how = {"journal": tmp_path / "j", "record": tmp_path / "games"}
    for _ in range(2):
        pe.run_arena(["tips", "tips"], QUICK, 8, **how)
    lines = how["record"].read_text().splitlines()
    assert (len(lines), len(set(lines))) == (8, 2)


# Agents that carry state from call to call, each in another place, with no `seed` to reset it.
STATEFUL = """
import random
import numpy as np

def drawn(masks, uniform):
    return (masks * (1 + uniform)).argmax(axis=1) if uniform.flat[0] < 0.3 else masks.argmax(axis=1)

class HoldsRandomState:
    def __init__(self): self.rng = np.random.RandomState(0)
    def act(self, observations, masks): return drawn(masks, self.rng.random(masks.shape))

class TakesContext(HoldsRandomState):
    def act(self, observations, masks, context): return super().act(observations, masks)

class Helper:
    rng = np.random.default_rng(0)

class HasHelper:
    def __init__(self): self.helper = Helper()
    def act(self, observations, masks): return drawn(masks, self.helper.rng.random(masks.shape))

RNG = np.random.default_rng(0)

class ReadsItsModule:
    def act(self, observations, masks): return drawn(masks, RNG.random(masks.shape))

class UsesNumpysOwn:
    def __init__(self): np.random.seed(0)
    def act(self, observations, masks): return drawn(masks, np.random.random(masks.shape))

class UsesTorch:
    def __init__(self):
        import torch
        self.generator = torch.Generator().manual_seed(0)
    def act(self, observations, masks):
        import torch
        return drawn(masks, torch.rand(masks.shape, generator=self.generator).numpy())

class Counts:
    def act(self, observations, masks):
        self.calls = getattr(self, "calls", 0) + 1
        return drawn(masks, np.random.default_rng(self.calls).random(masks.shape))

class KeepsAList:
    def __init__(self): self.sizes = []
    def act(self, observations, masks):
        self.sizes.append(len(masks))
        return drawn(masks, np.random.default_rng(sum(self.sizes)).random(masks.shape))
"""
RESTORED = "HoldsRandomState TakesContext HasHelper ReadsItsModule UsesNumpysOwn UsesTorch Counts"


@pytest.fixture
def stateful(tmp_path):
    """Makes each agent as a new process would, from a module that has not run before."""
    numbers = iter(range(100))

    def make(name):
        (path := tmp_path / f"mine_{next(numbers)}.py").write_text(STATEFUL)
        return pe.make_agent(f"{path}:{name}")

    return make


def short_arena(agent, **how):
    return pe.run_arena([agent, "tips"], pe.Rules(max_hands=1, ranks=6), 96, **how)


@pytest.mark.parametrize("name", RESTORED.split())
def test_state_comes_back_wherever_it_is_kept(name, stateful, tmp_path, monkeypatch, small_blocks):
    unbroken = short_arena(stateful(name))
    with stopping_at(40, monkeypatch):
        short_arena(stateful(name), journal=tmp_path / "j")
    assert short_arena(stateful(name), journal=tmp_path / "j", same_agents=True) == unbroken


def test_state_that_cannot_come_back_is_named(stateful, tmp_path, monkeypatch, small_blocks):
    with stopping_at(40, monkeypatch):
        short_arena(stateful("KeepsAList"), journal=tmp_path / "j")
    with pytest.raises(pe.PresidentError, match="cannot give KeepsAList back `sizes`"):
        short_arena(stateful("KeepsAList"), journal=tmp_path / "j", same_agents=True)


@pytest.mark.parametrize("name", [*RESTORED.replace("UsesTorch", "").split(), "KeepsAList"])
def test_jobs_never_change_the_result_of_such_an_agent(name, stateful, tmp_path, small_blocks):
    one = short_arena(stateful(name))
    with pytest.warns(UserWarning, match="keeps state in"):
        assert short_arena(stateful(name), jobs=2, journal=tmp_path / "j") == one


def test_nor_does_a_value_that_was_changed_after_its_module_ran(tmp_path, small_blocks):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    high = False\n"
        "    def act(self, observations, masks):\n"
        "        return (masks.cumsum(axis=1) if self.high else masks).argmax(axis=1)\n"
    )
    agent = pe.make_agent(f"{tmp_path}/mine.py:Mine")
    type(agent).high = True
    with pytest.warns(UserWarning, match="finds another `high`"):
        assert short_arena(agent, jobs=2) == short_arena(agent)


def test_what_an_agent_learns_from_ended_hands_is_built_again(tmp_path, monkeypatch):
    class Scorekeeper:
        def __init__(self):
            self.places = []

        def act(self, observations, masks):
            return (masks.cumsum(axis=1) if sum(self.places) % 2 else masks).argmax(axis=1)

        def end_hand(self, ended):
            self.places += ended.places[:, 0].tolist()

    with stopping_at(120, monkeypatch):
        arena(stopped := Scorekeeper(), journal=tmp_path / "j")
    assert stopped.places
    assert arena(Scorekeeper(), journal=tmp_path / "j") == arena(Scorekeeper())
