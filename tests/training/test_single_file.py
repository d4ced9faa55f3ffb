"""train/ppo_self_play.py."""

import re

import numpy as np
import pytest

import president_env as pe
from tests.helpers import ROOT

pytest.importorskip("torch")
from train import ppo_self_play


def test_it_uses_public_names_only():
    source = (ROOT / "train" / "ppo_self_play.py").read_text()
    assert "from president_env" not in source
    assert set(re.findall(r"\bpe\.(\w+)", source)) <= set(pe.__all__)


def test_returns_follow_each_seats_own_turns(monkeypatch):
    monkeypatch.setattr(ppo_self_play, "GAE_LAMBDA", 0.5)
    values, players = np.float32([[0], [8], [2], [5], [7]]), [[0], [1], [0], [1], [1]]
    rewards, ends = [np.array([[4, -1]])] * 5, np.arange(5)[:, None] == 2
    returns = ppo_self_play.lambda_returns(values, players, rewards, ends)
    assert returns.ravel() == pytest.approx([3, -1, 4, 7, np.nan], nan_ok=True)


@pytest.mark.slow
def test_it_learns_and_writes_a_checkpoint(tmp_path, monkeypatch):
    ticks = iter(range(100))
    monkeypatch.setattr(ppo_self_play, "time", type("Clock", (), {"monotonic": ticks.__next__}))
    monkeypatch.setattr(ppo_self_play, "TABLES", 256)
    path = ppo_self_play.train(tmp_path / "agent", minutes=0.4)  # 24 ticks, one a round
    assert pe.run_arena([path, "greedy"], matches=400, seed=7011).agents[0].win_rate_ci[0] > 0.25
