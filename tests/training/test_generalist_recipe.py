import numpy as np
import pytest

import president_env as pe
from president_env.agents.shipped import WEIGHTS
from president_env.networks.checkpoint import load_checkpoint
from president_env.training import curve, loop
from president_env.training.config import SelfPlayConfig, make_config

pytest.importorskip("torch")
from train import generalist


def test_the_shipped_weights_are_from_the_recipes_last_stage():
    training = load_checkpoint(WEIGHTS / "generalist.safetensors").training
    steps, settings = generalist.STAGES[-1]
    config = make_config(SelfPlayConfig, training["config"], {})
    assert config == make_config(
        SelfPlayConfig, training["config"], generalist.SELF_PLAY | settings
    )
    assert training["steps"] == pytest.approx(steps, rel=0.01)
    assert (training["mixed"], training["opponents"]) == (True, [])


def test_the_last_stage_changes_the_policy_and_keeps_the_beliefs(tmp_path, monkeypatch):
    tiny = {"tables": 48, "batch": 256, "optimizer": "adam", "warm_up": 0}
    monkeypatch.setattr(generalist, "STAGES", [(500, s | tiny) for _, s in generalist.STAGES])
    monkeypatch.setattr(generalist, "WIDTHS", (8,))
    monkeypatch.setattr(generalist, "TEACHERS", {"classic": 8, "drinking": 8})
    monkeypatch.setattr(curve, "MATCHES", 8)
    monkeypatch.setattr(loop, "EVALUATION_TABLES", (pe.Rules(max_hands=1),))
    monkeypatch.setattr(loop, "EVALUATIONS", 1)
    for _ in range(2):  # the second time, there is nothing left to do
        generalist.train(1, 1, tmp_path, tmp_path / "out.safetensors")
    first, last = (load_checkpoint(tmp_path / name) for name in ("generalist-1", "out.safetensors"))
    assert not np.array_equal(first.layers[0][0], last.layers[0][0])
    assert np.array_equal(first.value_layers[0][0], last.value_layers[0][0])
    assert not last.trainer_state
