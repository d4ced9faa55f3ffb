import numpy as np
import pytest

import president_env as pe
from president_env.agents.shipped import WEIGHTS
from tests.helpers import ROOT, SAMPLES, some_looks

OWN = """
class Mine:
    def __init__(self, rules, seed, depth=1):
        self.told = rules.players, seed, depth
    def act(self, observations, masks):
        return masks.argmax(axis=1)
"""


def test_a_users_class_loads_from_a_file_or_a_module(tmp_path, monkeypatch):
    (tmp_path / "my_own_agent.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    assert pe.make_agent(f"{tmp_path}/my_own_agent.py:Mine", "drinking", 5).told == (6, 5, 1)
    assert pe.make_agent("my_own_agent:Mine[depth=3]", seed=2).told == (4, 2, 3)


@pytest.mark.parametrize("rules", ["classic", "drinking"])
def test_the_worked_example_beats_random(rules):
    result = pe.run_arena([f"{ROOT}/agents/example.py:Cautious", "random"], rules, 24, 7003)
    assert result.agents[0].win_rate > 0.5


def test_a_saved_sb3_model_is_seated_only_on_request(tmp_path):
    sb3 = pytest.importorskip("sb3_contrib")
    model, path = (
        sb3.MaskablePPO("MlpPolicy", pe.PresidentVecEnv(2), seed=0),
        tmp_path / "model.zip",
    )
    model.save(path)
    with pytest.raises(pe.PresidentError, match="pickled"):
        pe.make_agent(path)
    agent = pe.make_agent(f"{ROOT}/agents/sb3_model.py:SB3Model", path=path)
    observations, masks = some_looks("classic", games=4)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0]
    assert np.array_equal(agent.act(observations, masks), expected)


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        ("tipz", None, "Did you mean 'tips'"),
        ("tips[keep_set=off]", None, "Did you mean 'keep_sets'"),
        ("tips[keep_sets=maybe]", None, "on or off"),
        ("greedy[x=1]", None, "Choose from: temperature, epsilon"),
        ("search[worlds=0]", None, "worlds must be"),
        ("runs/nowhere", None, "no checkpoint"),
        ("nowhere.py:Agent", None, "No such file"),
        ("agents/example.py", None, "class too"),
        ("collections:Counter", None, "no act"),
        ("champion", pe.Rules(players=5), "No champion fits"),
        (SAMPLES / "checkpoint-1.safetensors", "drinking", "other spaces"),
        (ROOT / "pyproject.toml", None, "damaged or not our checkpoint"),
        (42, None, "not an agent"),
    ],
)
def test_a_bad_agent_is_named(name, rules, message):
    with pytest.raises(pe.PresidentError, match=message):
        pe.make_agent(name, rules)


@pytest.mark.parametrize(("rules", "floor"), [("classic", 0.44), ("drinking", 0.3)])
def test_each_champion_is_small_and_beats_tips(rules, floor):
    assert (WEIGHTS / f"{rules}.safetensors").stat().st_size < 5e6
    assert pe.run_arena([" Champion", "tips"], rules, 400, 7004).agents[0].win_rate_ci[0] > floor


def test_a_sampling_champion_follows_its_probabilities():
    observations, masks = (rows[-1:].repeat(4000, 0) for rows in some_looks("classic", 3, turns=4))
    agent = pe.make_agent("champion[sample=on]", seed=0)
    shares = np.bincount(agent.act(observations, masks), minlength=53) / 4000
    assert shares == pytest.approx(agent.probabilities(observations, masks)[0], abs=0.03)
