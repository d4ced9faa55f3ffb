import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.agents.shipped import WEIGHTS
from president_env.networks import featurizers
from tests.helpers import some_looks
from tests.strategies import rule_sets_of_version_1, seeds


@settings(max_examples=25)
@given(rule_sets_of_version_1, seeds)
def test_the_generalist_plays_any_table_alike_with_and_without_numba(rules, seed):
    observations, masks = some_looks(rules, games=6, turns=80, seed=seed, version=1)
    agent = pe.make_agent("generalist", rules)
    assert masks[np.arange(len(masks)), agent.act(observations, masks)].all()
    compiled = agent._featurizer(observations, masks)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(featurizers, "runs_on_numba", lambda _: False)
        assert all(map(np.array_equal, compiled, agent._featurizer(observations, masks)))
        plain = agent._featurizer(observations[::7], masks[::7])  # so few that Python reads them
        assert all(np.array_equal(a, b[::7]) for a, b in zip(plain, compiled, strict=True))
    assert 0 <= compiled[0].min() <= compiled[0].max() <= 4
    assert compiled[1].max() < agent._featurizer.outputs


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
