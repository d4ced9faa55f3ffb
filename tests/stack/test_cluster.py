"""A cluster of two nodes gives the numbers of a local run: `make test-stack`."""

import shutil

import numpy as np
import pytest

import president_env as pe
from president_env.networks.checkpoint import load_checkpoint
from tests.helpers import ROOT, SAMPLES, president
from train.local_ray import local_cluster

# A run that fell back on the calling process would pass for one on the cluster.
pytestmark = pytest.mark.filterwarnings("error:Playing on in this process")

AGENT = """
import os, pathlib, signal
import numpy as np

class Doomed:
    "Kills the first worker that has played half of a block with it."
    def __init__(self, seed, folder):
        self.rng, self.folder, self.calls = np.random.default_rng(seed), pathlib.Path(folder), 0
    def act(self, observations, masks):
        self.calls += 1
        if "RAY_RAYLET_PID" in os.environ:
            (self.folder / f"node-{os.environ['RAY_RAYLET_PID']}").touch()
            if self.calls == 30 and not (self.folder / "killed").exists():
                (self.folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return (masks * self.rng.uniform(1, 2, masks.shape)).argmax(axis=1)

class Cheat:
    def act(self, observations, masks):
        return masks.argmin(axis=1)
"""


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(nodes=2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def address(cluster):
    return cluster.address


def test_a_killed_worker_loses_no_match_and_repeats_none(address, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    checkpoint = shutil.copy(SAMPLES / "checkpoint-1.safetensors", tmp_path)
    agents = [f"{tmp_path}/mine.py:Doomed[folder={tmp_path}]", checkpoint]
    local, remote = (
        pe.run_arena(agents, pe.Rules(target=3), 4096, record=tmp_path / name, ray=ray)
        for name, ray in (("local", None), ("remote", address))
    )
    assert remote == local
    assert (tmp_path / "remote").read_text() == (tmp_path / "local").read_text()
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2


@pytest.mark.parametrize("line", ["benchmark greedy --json", "tips --matches 40 --json"])
def test_the_benchmark_and_the_trial_give_the_same_numbers(address, line):
    remote = president(*line.split(), "--ray", address)
    assert (remote.status, remote.out) == (0, president(*line.split()).out)


def test_an_agents_fault_on_a_worker_is_reported_plainly(address, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    ran = president("arena", f"{tmp_path}/mine.py:Cheat", "tips", "--ray", address)
    assert "Cheat played illegally" in ran.err
    assert "Traceback" not in ran.err


def test_an_agent_with_memory_gets_its_context_on_a_worker(address):
    agents = [f"{ROOT}/tests/witness.py:Witness", "tips"]
    local, remote = (pe.run_arena(agents, matches=600, target=2, ray=r) for r in (None, address))
    assert remote == local


def test_a_graph_plays_on_the_nodes(address):
    agents = [SAMPLES / "checkpoint-5.onnx", "tips"]
    assert pe.run_arena(agents, matches=600, ray=address) == pe.run_arena(agents, matches=600)


TINY = {"rules": "small", "self_play": True, "widths": (8,), "tables": 24, "batch": 96, "jobs": 3}


def test_training_on_two_nodes_is_training_in_three_local_jobs(address, tmp_path):
    local, remote = (
        load_checkpoint(pe.train(tmp_path / name, steps=3000, ray=ray, **TINY))
        for name, ray in (("local", None), ("remote", address))
    )
    assert np.array_equal(local.layers[0][0], remote.layers[0][0])
    with pytest.raises(pe.PresidentError, match="cores for 3 jobs"):
        pe.train(tmp_path / "large", ray=address, jobs=4)


def test_training_goes_on_from_its_checkpoint_when_a_node_is_lost(cluster, tmp_path):
    """It comes last, since it leaves the cluster with one node."""
    steps = []

    def lose_a_node(metrics, _):
        steps.append(metrics["steps"])
        if len(steps) == 2:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    with pytest.warns(UserWarning, match="goes on from it, with 2 jobs"):
        pe.train(tmp_path, steps=6000, ray=cluster.address, callback=lose_a_node, **TINY)
    assert [row["steps"] for row in pe.read_curve(tmp_path)] == steps == sorted(set(steps))
    assert steps[-1] >= 6000
