"""The ecosystem's own checkers, unmodified."""

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

import president_env as pe
from president_env import president_v0, president_v1, president_v2
from president_env.options import make_rules

HOUSE = pe.Rules(players=3, equal_rank="higher_suit", decrees=True, quads="revolution", target=3)
JOKERS = pe.Rules(players=2, jokers=2, jack_back=True, opening="draw", hand_size=9, target=3)
TABLES = {"classic": "classic", "drinking": "drinking", "house": HOUSE}
ENVS = president_v0.env, president_v1.env, president_v2.env
DAIHINMIN = make_rules("daihinmin", max_hands=2)
pytestmark = [
    pytest.mark.parametrize(
        ("rules", "version"),
        [pytest.param(rules, v, id=f"{name} {v}") for name, rules in TABLES.items() for v in (0, 1)]
        + [pytest.param(JOKERS, 1, id="jokers"), pytest.param(DAIHINMIN, 2, id="daihinmin")],
    ),
    pytest.mark.filterwarnings("ignore"),
]


def test_pettingzoo(rules, version):
    api_test(ENVS[version](rules), num_cycles=300)
    seed_test(lambda: ENVS[version](rules), num_cycles=100)
    render_test(lambda render_mode=None: ENVS[version](rules, render_mode=render_mode))
    check_state_space(ENVS[version](rules))
    check_state(ENVS[version](rules, on_illegal="substitute"), num_cycles=50)


def test_gymnasium(rules, version):
    check_env(gymnasium.make(f"president_env:President-v{version}", rules=rules).unwrapped)


def test_stable_baselines3(rules, version):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gymnasium.make(f"president_env:President-v{version}", rules=rules))
