import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.agents.neural import inputs
from president_env.agents.registry import WEIGHTS
from president_env.agents.search.match_chances import MatchChances
from tests.helpers import play, some_looks, table
from tests.strategies import rule_sets, seeds


def look(env):
    return [array[None] for array in env.observe(env.agent_selection).values()]


@settings(max_examples=25)
@given(rule_sets, seeds)
def test_the_generalist_plays_any_table_alike_with_and_without_numba(rules, seed):
    observations, masks = some_looks(rules, games=6, turns=80, seed=seed, version=1)
    agent = pe.make_agent("generalist", rules)
    assert masks[np.arange(len(masks)), agent.act(observations, masks)].all()
    compiled = agent.input_maker(observations, masks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inputs, "choose_backend", lambda _: "numpy")
        assert all(map(np.array_equal, compiled, agent.input_maker(observations, masks)))
    assert 0 <= compiled[0].min() <= compiled[0].max() <= 4
    assert compiled[1].max() < agent.input_maker.outputs


def test_the_generalist_is_small_strong_and_knows_a_good_hand():
    assert (WEIGHTS / "generalist.safetensors").stat().st_size < 5_000_000
    rules = pe.Rules(players=5, jokers=2, eights_clear=True, forbidden_finish=True)
    assert pe.run_arena(["generalist", "tips"], rules, 300, 7002).agents[0].win_rate_ci[0] > 0.28
    engine, agent = pe.Engine(500, seed=0, version=1), pe.make_agent("generalist")
    twos = engine.hands()[np.arange(500), engine.player, 48:].sum(axis=1)
    assert np.corrcoef(agent.value(engine.observe()), twos)[0, 1] > 0.3


def test_the_generalist_believes_that_the_scum_has_paid_their_best_cards():
    engine, agent = pe.Engine(200, seed=0, version=1), pe.make_agent("generalist")
    engine.reset(0, {"titles": [0, 1, 2, 3]})
    twos = (agent.beliefs(engine.observe(1))[:, :, 12] @ np.arange(5)).mean(axis=0)
    assert twos == pytest.approx(
        engine.hands()[:, [2, 3, 0], 48:].sum(axis=2).mean(axis=0), abs=0.25
    )
    assert twos[1] < 0.25 < 1.5 < twos[2]


@settings(max_examples=8)
@given(rule_sets, seeds)
def test_the_expert_plays_any_table_and_repeats_from_a_seed(rules, seed):
    agent = pe.make_agent("expert[budget=1000]", rules, seed)
    observations, masks = some_looks(
        rules, every=25, games=2, turns=80, seed=seed, version=agent.version
    )
    actions, values = agent.act(observations, masks), agent.values(observations, masks)
    agent.seed(seed)
    assert np.array_equal(actions, agent.act(observations, masks))
    assert masks[np.arange(len(masks)), actions].all()
    assert np.array_equal(np.isfinite(values), masks)
    assert -0.2 <= np.nanmin(values) <= np.nanmax(values) <= 1.2


def test_the_experts_values_are_the_chance_of_the_match():
    env = table("3 2", "K", "A", "Q", scores=[9, 9, 9, 9])
    values = pe.make_agent("expert", seed=0).values(*look(env))[0]
    assert values[env.game.action("2")] == pytest.approx(1)
    assert values[env.game.action("3")] < 0.01


def test_the_expert_sees_no_hidden_card():
    found = []
    for others in (("5 6 K", "7 8 A", "9 T 2"), ("5 T 2", "7 6 K", "9 8 A")):
        env = table("3 4 J Q", *others)
        play(env, "3, 5, 7, 9")
        found.append(pe.make_agent("expert[budget=2000]", seed=1).values(*look(env)))
    assert np.array_equal(*found, equal_nan=True)


def test_match_chances_in_a_game_whose_future_is_certain():
    rules = pe.Rules(players=3, opening="draw", exchange=(0, 0), points=(1,), target=2, hand_size=1)
    chances = MatchChances(rules, pe.make_agent("greedy", rules), "numpy")
    scores, places = (
        np.array([[1, 0, 0], [1, 1, 0], [2, 1, 1]]),
        np.array([[0, 1, 2], [1, 0, 2], [0, 2, 1]]),
    )
    # With one card each the President leads, and so wins every later hand.
    assert chances.of_player_0(scores, places, np.zeros(3, int)).tolist() == [1, 0, 1]
    assert chances.of_player_0(scores, places, np.ones(3, int)).tolist() == [1, 0.5, 1]


def test_a_run_that_is_named_expert_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "expert").mkdir()
    pe.save_agent("expert", [(np.zeros((53, 270)), np.arange(53))])
    assert not hasattr(pe.make_agent("expert"), "budget")
