"""Pickles and specs from a release open and play on alike. Never regenerate a sample: add one."""

import dataclasses
import io
import json
import lzma
import pickle
import shutil
import subprocess
import sys
from dataclasses import astuple

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import president_env as pe
from tests import released, released_agents
from tests.helpers import SAMPLES

FOLDER = SAMPLES / "pickles-0"
FUTURES = json.loads((FOLDER / "futures.json").read_text())
IN_MID_GAME = [name for name in FUTURES if name != "spec"]
SECOND = SAMPLES / "pickles-2"
SECOND_FUTURES = json.loads((SECOND / "futures.json").read_text())
pytest.importorskip("stable_baselines3")


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", IN_MID_GAME)
def test_a_pickle_in_mid_game_has_the_same_future_and_can_be_pickled_again(name):
    for thing in (load(name), pickle.loads(pickle.dumps(load(name)))):
        assert released.play_on(thing, released.turns_for(name)) == FUTURES[name]


@pytest.mark.parametrize("path", sorted((SAMPLES / "pickles-1").iterdir()), ids=lambda p: p.stem)
def test_so_has_one_of_format_1(path):
    thing, name = pickle.loads(path.read_bytes()), path.stem
    assert released.play_on(thing, released.turns_for(name)) == FUTURES[name]


def test_the_same_calls_still_lead_to_the_same_games():
    for name, thing in released.in_mid_game().items():
        assert released.play_on(thing, released.turns_for(name)) == FUTURES[name], name


def test_rules_results_and_environments_that_were_never_reset():
    assert load("rules") == pe.Rules(**released.HOUSE)
    assert load("result").agents[0].name == "tips"
    assert "95%" in str(load("result"))
    for old, new in zip(load("unstarted"), (pe.env(), gymnasium.make(released.ID)), strict=True):
        futures = {released.play_on(released.started(env, seed=1), 30) for env in (old, new)}
        assert len(futures) == 1


def test_a_spec_makes_its_environment():
    env = gymnasium.make(EnvSpec.from_json((FOLDER / "spec.json").read_text()))
    assert released.play_on(released.started(env, seed=0), 100) == FUTURES["spec"]
    assert gymnasium.make(load("spec")).unwrapped.rules == load("rules")


@pytest.mark.parametrize("rules", ["classic", "drinking"])
def test_each_champion_keeps_its_probabilities(rules):
    with np.load(FOLDER / "champions.npz") as stored:
        assert released.champions_probabilities(rules) == pytest.approx(stored[rules], abs=1e-4)


def test_a_pickle_opens_in_a_process_that_has_imported_nothing():
    code = f"import pickle; print(pickle.load(open(r'{FOLDER}/aec-classic.pickle', 'rb')).state())"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert said.strip() == str(load("aec-classic").state())


def load_second(name):
    return pickle.loads(lzma.decompress((SECOND / f"{name}.pickle.xz").read_bytes()))


@pytest.mark.parametrize(
    "name",
    [
        "engine",
        "aec",
        "gymnasium-pool",
        "vector-pool",
        "sb3-pool",
        "gymnasium-file",
        "vector-networks",
    ],
)
def test_version_1_pools_and_agents_have_the_same_future(name):
    for thing in (load_second(name), pickle.loads(pickle.dumps(load_second(name)))):
        assert released.play_on(thing, released_agents.turns_for(name)) == SECOND_FUTURES[name]


def test_a_table_of_searches_opens_where_it_was_and_plays_on():
    env = pickle.loads(pickle.dumps(load_second("gymnasium-searches")))
    assert released_agents.position(env) == SECOND_FUTURES["searches-position"]
    info = env.step(env.unwrapped.action_masks().argmax())[4]
    assert released_agents.position(env) != SECOND_FUTURES["searches-position"]
    assert {"expert[budget=1000]", "search[worlds=2]", "generalist"} < set(info["seats"])


def test_the_smaller_objects_equal_those_that_are_made_today():
    pyspiel = pytest.importorskip("pyspiel")
    old, new = load_second("others"), released_agents.others()
    for name in ("rules", "view", "record", "trial", "benchmark", "exploitability"):
        if hasattr(new[name], "package_version"):
            new[name] = dataclasses.replace(new[name], package_version="0.1.0")
        assert old[name] == new[name], name
    assert (old["arena"].agents, old["arena"].sets) == (new["arena"].agents, None)
    for was, now in zip(old["arena"].pairings, new["arena"].pairings, strict=True):
        assert np.hstack(astuple(was), dtype=object).tolist() == pytest.approx(
            np.hstack(astuple(now), dtype=object).tolist()
        )
    assert pe.read_result(SECOND / "arena.json") == old["arena"]
    np.testing.assert_equal(old["outcome"], new["outcome"])
    assert pe.Record.from_game(old["game"]) == new["record"]
    assert gymnasium.make(old["spec"]).unwrapped.rules == new["rules"]
    for stored, fresh in zip(old["inputs"], new["inputs"], strict=True):
        engine = pe.Engine(2, fresh.rules, 0)
        looks = engine.observe(), engine.action_mask()
        np.testing.assert_equal(stored(*looks), fresh(*looks))
    state, serialized, text = old["openspiel"]
    for opened in (state, pyspiel.deserialize_game_and_state(serialized)[1]):
        assert (str(opened), opened.legal_actions()) == (text, new["openspiel"][0].legal_actions())


def test_a_spec_of_version_1_with_a_pool_makes_its_environment():
    env = gymnasium.make(EnvSpec.from_json((SECOND / "spec.json").read_text()))
    assert released.play_on(released.started(env, seed=0), 100) == SECOND_FUTURES["spec"]


@pytest.mark.parametrize("name", ["mixed", "pool", "saved"])
def test_a_checkpoint_keeps_its_probabilities_and_its_run_resumes(name, tmp_path):
    path = shutil.copy(SECOND / f"{name}.safetensors", tmp_path / "checkpoint.safetensors")
    with np.load(SECOND / "probabilities.npz") as stored:
        assert released_agents.probabilities(path) == pytest.approx(stored[name], abs=1e-5)
    if name != "saved":
        before = pe.read_curve(tmp_path)[-1]["steps"]
        assert pe.read_curve(pe.train(tmp_path, resume=True, steps=1))[-1]["steps"] > before


def test_agents_with_a_versioned_state_open_and_play_as_they_did():
    folder = SAMPLES / "pickles-3"
    stored = pickle.loads(lzma.decompress((folder / "agents.pickle.xz").read_bytes()))
    looks = stored["engine"].observe(), stored["engine"].action_mask()
    moves = {name: agent.act(*looks).tolist() for name, agent in stored["agents"].items()}
    assert json.loads((folder / "moves.json").read_text()).items() <= moves.items()
    assert all(looks[1][range(6), chosen].all() for chosen in moves.values())
    assert stored["featurizer"](*looks)[0].shape == (6, 1172)


def test_a_pickle_of_today_names_no_module_of_ours_that_could_move():
    things = released.in_mid_game() | released_agents.others()
    del things["openspiel"]  # OpenSpiel pickles a state by its own means
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    Noting(io.BytesIO(pickle.dumps(things))).load()
    assert {name for name in named if name.startswith("president")} == {"president_env.pickling"}


@pytest.mark.parametrize("name", ["engine", "aec"])
def test_a_released_log_tells_the_history_that_is_recorded_today(name):
    old, new = load_second(name), released_agents.in_mid_game(SECOND)[name]
    np.testing.assert_array_equal(old.history(), new.history())
    assert (old.history()[..., -1] >= 0).any()


@pytest.mark.parametrize("sample", ["pickles-4/daihinmin", "pickles-5/tables"])
def test_tables_from_before_powers_have_the_same_future(sample):
    path = SAMPLES / f"{sample}.pickle.xz"
    folder, things = path.parent, pickle.loads(lzma.decompress(path.read_bytes()))
    futures = {name: released.play_on(thing, 60) for name, thing in things.items()}
    assert futures == json.loads((folder / "futures.json").read_text())
