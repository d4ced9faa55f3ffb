"""Training in several processes: one model, a run that repeats, and no process left behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import president_env as pe
from president_env.networks.checkpoint import load_checkpoint
from president_env.training import curve, loop
from tests.helpers import ROOT

torch = pytest.importorskip("torch")
from president_env.training.group import Group, join_store, serve_store  # noqa: E402
from president_env.training.sharing import SharedSteps  # noqa: E402
from tests.training.trainers import TINY  # noqa: E402
from train.deep_monte_carlo import DeepMonteCarlo  # noqa: E402

RULES = pe.Rules(ranks=5, max_hands=2)


def in_threads(work, size, monkeypatch):
    """Call `work(group)` in each of a group's jobs, which here are threads, to start quickly."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setattr("president_env.training.group._gloo_bound_to", lambda _: threading.Lock())
    server = serve_store("127.0.0.1")

    def job(number):
        store = join_store("127.0.0.1", server.port)
        return work(Group.joined(store, "127.0.0.1", number, size, lambda: False))

    with ThreadPoolExecutor(size) as threads:
        return list(threads.map(job, range(size)))


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.SGD])
def test_three_jobs_take_the_steps_of_one_on_all_their_data_and_share_the_work(kind, monkeypatch):
    generator = torch.Generator().manual_seed(0)
    data = torch.randn(6, 3, 40, 4, generator=generator)
    first = [torch.randn(shape, generator=generator) for shape in ((4, 4), (4, 4), (4,), (2,))]

    def work(group):
        # Only its owner's first weights count, and only one job ever has a gradient for the last.
        a, b, bias, rare = weights = [torch.nn.Parameter(one.clone()) for one in first]
        optimizer = kind(weights, lr=0.01)
        SharedSteps(optimizer, group, max_norm=1.0)
        for batch in data:
            loss = ((batch[group.number :: group.size] @ a).tanh() @ b + bias).square().mean()
            optimizer.zero_grad()
            (loss + group.size * rare.square().sum() if group.number == 0 else loss).backward()
            optimizer.step()
        return torch.cat([weight.detach().ravel() for weight in weights]), len(optimizer.state)

    (alone, moments), jobs = work(Group()), in_threads(work, 3, monkeypatch)
    assert all(torch.equal(weights, jobs[0][0]) for weights, _ in jobs)
    assert jobs[0][0].numpy() == pytest.approx(alone.numpy(), abs=1e-4)
    assert sum(count for _, count in jobs) == moments
    assert max(count for _, count in jobs) <= 2


def test_jobs_that_are_out_of_step_say_so(monkeypatch):
    def work(group):
        with pytest.raises(pe.PresidentError, match="out of step"):
            group.agree("a step" if group.number else "the end")
        return group.sent(f"from {group.number}", sender=1)

    assert in_threads(work, 2, monkeypatch) == ["from 1"] * 2


@pytest.mark.parametrize("jobs", [2, 3, 7])
def test_the_jobs_parts_of_an_evaluation_add_up_to_the_whole(jobs):
    champion, tables = pe.make_agent("champion").checkpoint, (pe.Rules(target=3),)
    parts = [curve.play(champion, tables, 15, job, jobs) for job in range(jobs)]
    assert np.array_equal(sum(parts), curve.play(champion, tables, 15, 0, 1))
    assert sum(part.any() for part in parts) == jobs


def test_by_default_it_uses_the_cores_that_it_may_have(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 2**36}))
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    for threads, jobs in (("", 6), ("2", 2), ("99", 6), ("0", 6)):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        assert loop.usable_jobs() == jobs


@pytest.mark.parametrize(
    ("budget", "jobs", "tables", "batch"),
    [
        ({"minutes": 5}, 64, 64 * 2048, 64 * 1024),
        ({"steps": 1_000_000}, 4, 2048, 2048),
        ({"steps": 40_000_000}, 8, 8 * 2048, 8 * 1024),
    ],
)
def test_many_cores_leave_a_small_budget_its_updates(
    tmp_path, monkeypatch, budget, jobs, tables, batch
):
    plans = []
    monkeypatch.setattr(loop, "usable_jobs", lambda: 64)
    monkeypatch.setattr(loop.Run, "_train", lambda run, *_: plans.append(run.plan))
    pe.train(tmp_path, self_play=True, device="cpu", **budget)
    assert (plans[0].jobs, plans[0].config.tables, plans[0].config.batch) == (jobs, tables, batch)


def test_an_opponent_that_is_an_object_is_not_copied_unless_jobs_are_asked_for(
    tmp_path, monkeypatch
):
    class Unpicklable:
        def __init__(self):
            self.lock, self.calls = threading.Lock(), 0

        def act(self, observations, masks):
            self.calls += 1
            return masks.argmax(axis=1)

    monkeypatch.setattr(loop, "usable_jobs", lambda: 2)
    pe.train(tmp_path / "a", RULES, opponents=(mine := Unpicklable()), steps=1, **TINY)
    assert (mine.calls > 0, "jobs = 1" in (tmp_path / "a" / "config.toml").read_text()) == (
        True,
        True,
    )
    with pytest.raises(pe.PresidentError, match="cannot be sent to other jobs"):
        pe.train(tmp_path / "b", RULES, opponents=mine, steps=1, jobs=2, **TINY)
    with pytest.raises(pe.PresidentError, match="jobs must be"):
        pe.train(tmp_path / "b", jobs=0)


def helpers_of(process):
    return [
        child for child in process.children() if "training.helpers" in " ".join(child.cmdline())
    ]


def test_two_jobs_listen_on_loopback_and_one_that_dies_is_named_at_once(tmp_path):
    killed = []

    def look(metrics, _):
        if metrics["steps"]:
            (helper,) = helpers_of(psutil.Process())
            sockets = [s for p in (psutil.Process(), helper) for s in p.net_connections()]
            assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
            helper.kill()
            killed.extend([helper.pid, time.monotonic(), metrics["steps"]])

    before = torch.get_num_threads(), os.environ.get("GLOO_SOCKET_IFNAME")
    with pytest.raises(
        pe.PresidentError, match=r"Job 1 \(process \d+\) was killed by SIGKILL"
    ) as told:
        pe.train(tmp_path, RULES, self_play=True, steps=3000, jobs=2, callback=look, **TINY)
    assert str(killed[0]) in str(told.value)
    assert time.monotonic() - killed[1] < 10
    assert (torch.get_num_threads(), os.environ.get("GLOO_SOCKET_IFNAME")) == before
    saved = load_checkpoint(tmp_path)
    assert saved.training["steps"] == killed[2]
    assert {f"{n}.step" for n in range(8)} <= saved.trainer_state.keys(), "both jobs' moments"
    pe.train(tmp_path, resume=True, jobs=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "how",
    [
        {"self_play": True},
        {"opponents": "tips"},
        {"trainer": f"{ROOT}/train/deep_monte_carlo.py:DeepMonteCarlo"},
    ],
    ids=["self_play", "maskable_ppo", "own trainer"],
)
def test_a_budget_in_steps_repeats_and_resumes_with_any_number_of_jobs(how, tmp_path):
    runs = [pe.train(tmp_path / name, RULES, steps=2000, jobs=2, **how, **TINY) for name in "ab"]
    first, again = map(load_checkpoint, runs)
    np.testing.assert_equal(first.trainer_state, again.trainer_state)
    assert first.training["evaluations"] == again.training["evaluations"]
    after = load_checkpoint(pe.train(runs[0], resume=True, steps=1, jobs=3, **how))
    steps = [name for name in first.trainer_state if name.endswith(".step") and name[0].isdigit()]
    assert all(after.trainer_state[name] > first.trainer_state[name] for name in steps)
    assert 0 < np.abs(after.layers[0][0] - first.layers[0][0]).max() < 0.02


@pytest.mark.slow
def test_a_users_network_and_mixed_tables_train_in_two_jobs(tmp_path):
    network = f"{ROOT}/train/plain_network.py:Plain"
    how = {"self_play": True, "network": network, "jobs": 2, "steps": 1, "optimizer": "adam"}
    assert load_checkpoint(pe.train(tmp_path, "mixed", tables=48, **how)).graph


class FailsElsewhere(DeepMonteCarlo):
    def learn(self, progress):
        assert self.job.number != 2, "not here"
        return super().learn(progress)


@pytest.mark.slow
def test_an_error_in_another_job_is_told_with_its_line(tmp_path):
    with pytest.raises(pe.PresidentError, match=r"(?s)Job 2: .*not here.*test_jobs.py, line"):
        pe.train(tmp_path, RULES, trainer=f"{__file__}:FailsElsewhere", jobs=3, steps=999, **TINY)
    assert not helpers_of(psutil.Process())


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "scheduler"])
def test_no_job_outlives_its_parent(stop, tmp_path):
    words = "-m", "president_env", "train", "--self-play", "--rules=small", "--jobs=2", "--out"
    with psutil.Popen([sys.executable, *words, tmp_path], stderr=subprocess.PIPE) as parent:
        while parent.poll() is None and not list(tmp_path.glob("tensorboard/*")):
            time.sleep(0.05)
        time.sleep(2)
        (helper,) = helpers_of(parent)
        for process in (helper, parent) if stop == signal.SIGTERM else (parent,):
            process.send_signal(stop)
        assert b"Traceback" not in parent.stderr.read()
    for _ in range(100):
        if not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE:
            break
        time.sleep(0.1)
    else:
        pytest.fail("The job is still there.")
    assert stop == signal.SIGKILL or load_checkpoint(tmp_path).training["steps"] > 0
