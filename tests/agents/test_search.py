import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from tests.agents.test_scripted import choice
from tests.helpers import some_looks, table
from tests.strategies import rule_sets, seeds


@settings(max_examples=10)
@given(rule_sets, seeds)
def test_it_plays_legally_and_alike_on_both_back_ends(rules, seed):
    observations, masks = some_looks(rules, every=13, games=3, seed=seed)
    agents = (pe.make_agent("search[worlds=4]", rules, 0, backend=b) for b in ("numpy", "numba"))
    numpy, numba = (agent.act(observations, masks) for agent in agents)
    assert masks[np.arange(len(masks)), numpy].all()
    assert np.array_equal(numpy, numba)


@pytest.mark.parametrize("playout", ["greedy", "random"])
def test_it_finds_a_sure_win_that_its_playout_policy_misses(playout):
    env = table("3 2", "K", "Q", "J")
    assert choice(env, "greedy") == "3"
    assert choice(env, "search", playout=playout) == "2"


def test_it_improves_on_its_playout_policy():
    result = pe.run_arena(
        ["search[playout=greedy,worlds=16]", "greedy"], pe.Rules(target=5), 120, 7002
    )
    assert result.agents[0].win_rate_ci[0] > 0.3
