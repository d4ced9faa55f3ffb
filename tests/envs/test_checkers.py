"""The ecosystem's own checkers, unmodified."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

import president_env as pe

HOUSE = pe.Rules(players=3, equal_rank="higher_suit", decrees=True, quads="revolution", target=3)
pytestmark = [
    pytest.mark.parametrize(
        "rules", ["classic", "drinking", HOUSE], ids=["classic", "drinking", "house"]
    ),
    pytest.mark.filterwarnings("ignore"),
]


def test_pettingzoo(rules):
    api_test(pe.env(rules), num_cycles=300)
    seed_test(lambda: pe.env(rules), num_cycles=100)
    render_test(lambda render_mode=None: pe.env(rules, render_mode=render_mode))
    check_state_space(pe.env(rules))
    check_state(pe.env(rules, on_illegal="substitute"), num_cycles=50)


def test_gymnasium(rules):
    check_env(gymnasium.make("president_env:President-v0", rules=rules).unwrapped)


def test_stable_baselines3(rules):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gymnasium.make("president_env:President-v0", rules=rules))
