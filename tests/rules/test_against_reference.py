"""Both back ends agree with the reference on every turn, mask, observation and reward."""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import president_env as pe
from president_env.encoding.notation import move_name
from president_env.options import PRESETS
from president_env.rules.cards import card_names
from tests.reference import Reference
from tests.strategies import rule_sets, seeds

REWARDS = st.sampled_from(["points", "place", "win"])


def shadow(tables, g, reward, sip_cost):
    """A reference game that is told the deals of one of the engine's games."""
    n = tables.rules.players

    def next_deal():
        return [card_names(int(word)) for word in tables.s.player.dealt[g * n : (g + 1) * n]]

    dealer = (int(tables.s.game.actor[g]) - 1) % n
    return Reference(dataclasses.asdict(tables.rules), next_deal, dealer, reward, sip_cost)


def assert_sees(observation, reference, player, rules):
    expected = reference.observation(player)
    found = {name: observation[at].tolist() for name, at in pe.observation_slices(rules).items()}
    assert found == expected


def eager_actions(masks, pass_action, rng):
    """Random, but leaning to big sets, so that quads and long runs come up."""
    weights = rng.random(masks.shape) + np.arange(masks.shape[1]) % 4 * 0.15
    weights[:, pass_action] *= 0.8
    return ((weights + 0.01) * masks).argmax(axis=1)


@settings(max_examples=30)
@given(rule_sets, seeds, REWARDS, st.sampled_from([0.0, 0.25]))
@example(PRESETS["classic"], 0, "points", 0.0)
@example(PRESETS["drinking"], 0, "win", 0.25)
def test_batches_follow_the_reference(rules, seed, reward, sip_cost):
    # Twelve games, because numpy steps eight or fewer in plain Python.
    numpy, numba = (
        pe.Engine(12, rules, seed, backend, reward=reward, sip_cost=sip_cost)
        for backend in ("numpy", "numba")
    )
    tables, rng = numpy._tables, np.random.default_rng(seed)
    references = {g: shadow(tables, g, reward, sip_cost) for g in (0, 5, 11)}
    matches = 0
    for step in range(3000):
        observations, masks = numpy.observe(), numpy.action_mask()
        assert np.array_equal(observations, numba.observe())
        assert np.array_equal(masks, numba.action_mask())
        assert np.array_equal(numpy.player, numba.player)
        actions = eager_actions(masks, tables.layout.pass_action, rng)
        moves = {}
        for g, reference in references.items():
            giving = reference.phase == "give"
            names = {a: move_name(tables.layout, a, giving) for a in masks[g].nonzero()[0].tolist()}
            assert set(names.values()) == reference.legal_moves()
            assert numpy.player[g] == reference.player
            if (step + g) % 3 == 0:
                assert_sees(observations[g], reference, reference.player, rules)
            moves[g] = names[actions[g]]
        (rewards, done), (compiled_rewards, compiled_done) = (
            numpy.step(actions),
            numba.step(actions),
        )
        assert np.array_equal(rewards, compiled_rewards)
        assert np.array_equal(done, compiled_done)
        for g, reference in references.items():
            assert rewards[g] == pytest.approx(reference.move(moves[g]), abs=1e-5)
            assert done[g] == reference.over
            if done[g]:
                references[g], matches = shadow(tables, g, reward, sip_cost), matches + 1
        if matches >= 3:
            return
    pytest.fail("the matches did not end")


@settings(max_examples=60)
@given(rule_sets, seeds, REWARDS, st.sampled_from(["numpy", "numba"]))
@example(PRESETS["classic"], 1, "place", "numpy")
@example(PRESETS["drinking"], 1, "points", "numpy")
def test_single_games_follow_the_reference(rules, seed, reward, backend):
    """The reference builds an observation from what a seat may know, so nothing hidden leaks."""
    env = pe.env(rules, reward=reward, sip_cost=0.5, backend=backend)
    env.reset(seed=seed)
    game, rng = env.game, np.random.default_rng(seed)
    reference, moves_in_hand = shadow(game._tables, 0, reward, 0.5), 0
    while not reference.over:
        moves = game.legal_moves()
        assert set(moves) == reference.legal_moves()
        assert env.agent_selection == f"player_{reference.player}"
        assert [sorted(hand) for hand in game.hands()] == [sorted(h) for h in reference.hands]
        cards = [card for pile in reference.hands + reference.played for card in pile]
        assert len(cards) == len(set(cards)) == 52
        onlooker = int(rng.integers(rules.players))
        seen = env.observe(f"player_{onlooker}")
        assert_sees(seen["observation"], reference, onlooker, rules)
        assert seen["action_mask"].sum() == len(moves) * (onlooker == reference.player)

        move, hand = rng.choice(list(moves)), reference.hands_played
        env.step(moves[move])
        assert list(env.rewards.values()) == pytest.approx(reference.move(move), abs=1e-5)
        assert (game.scores(), game.sips()) == (reference.scores, reference.sips)
        assert (game.refills(), game.seating()) == (reference.refills, reference.seating)
        assert all(env.terminations.values()) == reference.over
        moves_in_hand = (moves_in_hand + 1) * (hand == reference.hands_played)
        assert moves_in_hand <= 52 * rules.players + 7, "every hand ends"
