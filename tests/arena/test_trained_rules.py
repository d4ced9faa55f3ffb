"""With no rules given, a checkpoint plays the game that it was trained on."""

import numpy as np
import pytest

import president_env as pe
from tests.helpers import SAMPLES, president

HOUSE = pe.Rules(pass_locks=True, max_hands=1)


def saved(path, rules, bias=0):
    return str(pe.save_agent(path, [(np.zeros((53, 270)), bias * np.arange(53))], rules))


def test_every_measure_takes_the_checkpoints_rules(tmp_path):
    run, other = saved(tmp_path / "a", HOUSE), saved(tmp_path / "b", HOUSE, 1)
    for agent in (run, f"{run}[epsilon=0.1]", f"search[playout={run},worlds=1]", {run: 1}):
        assert pe.run_arena(["greedy", agent], matches=4).rules == HOUSE
    assert pe.run_arena([pe.make_agent(run, temperature=1), "greedy"], matches=4).rules == HOUSE
    assert pe.compare({"a": [run, other]}, "greedy", matches=4).rules == HOUSE
    assert pe.run_tips_trial(matches=4, fields=[run]).rules == HOUSE
    longer = pe.run_arena([run, "greedy"], matches=4, max_hands=2)
    assert longer.rules == pe.Rules(pass_locks=True, max_hands=2)


def test_the_commands_say_so(tmp_path):
    run = saved(tmp_path / "a", HOUSE)
    for words in (["arena", run, "greedy", "--matches=4"], ["advise", "3 4", "--agent", run]):
        ran = president(*words)
        assert ran.status == 0
        assert "the checkpoint's rules: classic, max_hands=1, pass_locks=on." in ran.err
    assert president("arena", "tips", "greedy", "--matches=4", "--set=max_hands=1").err == ""


def test_agents_that_disagree_need_rules(tmp_path):
    agents = saved(tmp_path / "a", HOUSE), saved(tmp_path / "b", pe.Rules(max_hands=1))
    assert "different tables" in president("arena", *agents).err
    with pytest.warns(UserWarning, match="trained for"):
        assert pe.run_arena(agents, HOUSE, 4).rules == HOUSE


def test_a_network_for_mixed_tables_has_no_say(tmp_path):
    agents = saved(tmp_path / "a", HOUSE), SAMPLES / "pickles-2" / "mixed.safetensors"
    assert pe.run_arena(agents, matches=4).rules == HOUSE
