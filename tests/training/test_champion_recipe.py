import numpy as np
import pytest

from president_env.agents.shipped import WEIGHTS
from president_env.networks.checkpoint import load_checkpoint
from president_env.training import curve
from president_env.training.config import SelfPlayConfig, make_config
from train import champion


@pytest.mark.parametrize("rules", champion.RECIPES)
def test_the_shipped_weights_are_from_the_recipes_last_stage(rules):
    stages = champion.RECIPES[rules]
    minutes, settings = stages[-1]
    training = load_checkpoint(WEIGHTS / f"{rules}.safetensors").training
    stored = make_config(SelfPlayConfig, training["config"], {})
    assert stored == make_config(SelfPlayConfig, {}, settings)
    assert training["budget"] == ["seconds", 60 * minutes]
    assert (training["seed"], training["opponents"]) == (len(stages) - 1, [])


def test_a_stage_starts_from_the_last_ones_policy(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    tiny = {"widths": (16,), "tables": 16, "batch": 128}
    one_round = 1e-9
    stages = [(one_round, tiny), (one_round, tiny | {"rate": 0, "temperature": 3})]
    monkeypatch.setitem(champion.RECIPES, "classic", stages)
    monkeypatch.setattr(curve, "MATCHES", 8)
    policy = champion.train("classic", tmp_path)
    assert policy.training["config"]["temperature"] == 3
    assert not policy.trainer_state
    first = load_checkpoint(tmp_path / "champion-classic-1")
    for (weight, _), (before, _) in zip(policy.layers, first.layers, strict=True):
        np.testing.assert_array_equal(weight, before)


def test_the_daihinmin_recipe_makes_a_move_scorer_with_values(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    tiny = champion.SCORER | {"widths": (8, 8), "tables": 16, "batch": 128, "jobs": 1}
    monkeypatch.setitem(champion.RECIPES, "daihinmin", [(1e-9, tiny)] * 2)
    monkeypatch.setattr(curve, "MATCHES", 5)
    policy = champion.train("daihinmin", tmp_path)
    policy.check()
    assert [len(bias) for _, bias in policy.move_layers] == [8, 1]
    assert policy.has_values
