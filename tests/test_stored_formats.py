"""Files written by earlier releases open whole. Never regenerate a sample: add a new one."""

import json
import pickle
import shutil

import numpy as np
import pytest

import president_env as pe
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint
from president_env.options import make_rules
from tests.helpers import SAMPLES


@pytest.mark.parametrize(
    "name",
    [
        *(f"arena-{n}" for n in (1, 2, 3, 4)),
        "benchmark-1",
        "benchmark-3",
        "benchmark-version-2",
        "benchmark-5",
        "comparison-4",
        "comparison-5",
        "tips-1",
    ],
)
def test_results(name):
    path = SAMPLES / f"{name}.json"
    result = pe.read_result(path)
    assert json.loads(result.to_json()) == json.loads(path.read_text())
    assert "95%" in str(result)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["benchmark-1", "benchmark-version-2"])
def test_each_version_of_the_benchmark_still_gives_its_stored_row(name):
    stored = pe.read_result(SAMPLES / f"{name}.json")
    again = pe.run_benchmark(stored.agent, version=stored.benchmark_version)
    for found, score in zip(again.scores, stored.scores, strict=True):
        # The champion's products round differently on some processors, which turns a few matches.
        slack = 1e-9 if score.opponent in ("greedy", "tips") else 0.002
        assert found.win_rate == pytest.approx(score.win_rate, abs=slack)


@pytest.mark.parametrize("name", ["records-1", "records-1-jokers", "records-2", "records-3"])
def test_records(name):
    path = SAMPLES / f"{name}.jsonl"
    assert [record.to_json() for record in pe.read_records(path)] == path.read_text().splitlines()


def test_rules_file():
    expected = make_rules("drinking", players=5, quads="revolution", exchange=(1, 0))
    assert make_rules(SAMPLES / "house.toml") == expected


@pytest.mark.parametrize("name", ["checkpoint-1", "checkpoint-1-self-play", "checkpoint-2"])
def test_checkpoint(name, tmp_path):
    path = SAMPLES / f"{name}.safetensors"
    recorded = pe.records_to_arrays(pe.read_records(SAMPLES / f"{name}-games.jsonl"))
    actions = pe.make_agent(path).act(recorded["observations"], recorded["masks"])
    assert actions.tolist() == recorded["actions"].tolist()
    pytest.importorskip("sb3_contrib")
    shutil.copy(path, tmp_path / FILE_NAME)
    pe.train(tmp_path, resume=True, steps=100)
    assert load_checkpoint(tmp_path).training["steps"] > load_checkpoint(path).training["steps"]


def test_checkpoint_with_an_appraiser():
    rules = next(pe.read_records(SAMPLES / "records-1-jokers.jsonl")).rules
    agent = pe.make_agent(SAMPLES / "checkpoint-3.safetensors", rules)
    with np.load(SAMPLES / "checkpoint-3.npz") as stored:
        looks, masks = stored["observations"], stored["masks"]
        assert agent.probabilities(looks, masks) == pytest.approx(stored["probabilities"], abs=1e-5)
        assert agent.value(looks) == pytest.approx(stored["value"], abs=1e-5)
        assert agent.beliefs(looks) == pytest.approx(stored["beliefs"], abs=1e-5)


def test_checkpoint_that_samples():
    agent, engine = pe.make_agent(SAMPLES / "checkpoint-4.safetensors"), pe.Engine(1, "small", 0)
    masks = engine.action_mask()
    assert agent.sample
    assert agent.probabilities(engine.observe(), masks) == pytest.approx(masks / masks.sum())


def test_self_play_resumes_with_its_critic_and_value_network(tmp_path):
    pytest.importorskip("torch")
    before = load_checkpoint(
        shutil.copy(SAMPLES / "checkpoint-3-self-play.safetensors", tmp_path / FILE_NAME)
    )
    after = load_checkpoint(pe.train(tmp_path, resume=True, steps=1, rate=0))
    assert after.trainer_state.keys() == before.trainer_state.keys()
    for name, array in before.trainer_state.items():
        if name.startswith("network."):
            assert np.array_equal(after.trainer_state[name], array), name
        elif name.endswith(".step"):
            assert after.trainer_state[name] > array


@pytest.mark.parametrize(
    "name", ["checkpoint-5.safetensors", "checkpoint-5.onnx", "checkpoint-6.safetensors"]
)
def test_checkpoint_with_a_graph_or_with_a_moves_layers(name):
    agent = pe.make_agent(SAMPLES / name)
    with np.load((SAMPLES / name).with_suffix(".npz")) as stored:
        looks = stored["observations"], stored["masks"]
        assert agent.probabilities(*looks) == pytest.approx(stored["probabilities"], abs=1e-5)
    assert np.array_equal(pickle.loads(pickle.dumps(agent)).act(*looks), agent.act(*looks))
