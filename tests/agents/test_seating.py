"""Each seat's move comes from the agent that sits there."""

import numpy as np
import pytest

import president_env as pe
from president_env.agents.seating import Seating, substitutes

GAMES = np.arange(30)


def test_pooled_networks_each_play_by_their_own_weights(tmp_path):
    # Without weights, one network always prefers the highest action and the other the lowest.
    paths = [
        pe.save_agent(
            tmp_path / str(sign), [(np.zeros((53, 270)), sign * np.arange(53))], opening="draw"
        )
        for sign in (1, -1)
    ]
    engine = pe.Engine(30, seed=0, opening="draw")
    seating = Seating(engine, [(pe.make_agent(path), "") for path in paths])
    legal = [mask.nonzero()[0] for mask in engine.action_mask()]
    expected = [moves[0] if g % 2 else moves[-1] for g, moves in enumerate(legal)]
    assert seating.ask(GAMES, GAMES % 2).tolist() == expected


def test_scripts_keep_their_seats_when_another_has_left():
    agents = [pe.make_agent(name) for name in ("tips[keep_sets=off]", "greedy", "tips")]
    engine, alone = (pe.Engine(30, seed=0) for _ in range(2))
    seating = Seating(engine, [(agent, "") for agent in agents])
    del seating.agents[0]
    seating.play(GAMES, np.tile([1, 2, 2, 1], (30, 1)))
    alone.play(agents, [1, 2, 2, 1])
    assert np.array_equal(engine.observe(), alone.observe())


def test_preferences_are_spread_over_the_legal_moves_alone():
    class Even:
        act = None

        def probabilities(self, observations, masks):
            return np.full(masks.shape, 1 / 53)

    engine = pe.Engine(30, seed=0)
    masks = engine.action_mask(version=1)
    found = Seating(engine, [(Even(), "")]).preferences(GAMES)
    assert found == pytest.approx(masks / masks.sum(axis=1, keepdims=True))


def test_a_substitute_is_a_pass_or_else_the_lowest_move():
    assert substitutes(np.array([[1, 2, 3], [1, 2, -1]]), pass_action=3).tolist() == [3, 1]
