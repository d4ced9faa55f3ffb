"""Pickles and specs from a release open and play on alike. Never regenerate a sample: add one."""

import json
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import president_env as pe
from tests import released
from tests.helpers import SAMPLES

FOLDER = SAMPLES / "pickles-0"
FUTURES = json.loads((FOLDER / "futures.json").read_text())
IN_MID_GAME = [name for name in FUTURES if name != "spec"]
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
