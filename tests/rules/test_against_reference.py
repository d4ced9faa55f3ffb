"""Both back ends agree with the reference on every turn, mask, observation and reward."""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import president_env as pe
from president_env.card_text import RANK_NAMES, card_names
from president_env.encoding.notation import move_name
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import backend_of
from president_env.engine.game import match_of
from president_env.options import PRESETS
from tests.reference import Reference
from tests.strategies import examples, rule_sets, seeds

REWARDS = st.sampled_from(["points", "place", "win"])


def shadow(engine, g, reward, sip_cost):
    """A reference game that is told the deals of one of the engine's games."""
    n, dealt = engine.rules.players, backend_of(engine).s.player.dealt

    def next_deal():
        return [card_names(int(word)) for word in dealt[g * n : (g + 1) * n]]

    dealer = (int(engine.player[g]) - 1) % n
    return Reference(dataclasses.asdict(engine.rules), next_deal, dealer, reward, sip_cost)


def assert_remembers(history, reference, player, rules):
    encoding, told = encoding_of(rules), []
    for kind, seat, receiver, rank, count, suits, jokers, action in history[
        history[:, 0] >= 0
    ].tolist():
        move = None if action < 0 else move_name(encoding, action)
        if rank >= 0:
            named = RANK_NAMES[rank] * (count - jokers) + "X" * jokers
            named = "".join(card_names(suits << 4 * rank)) if suits > 0 else named
            assert named == move
        told.append((pe.EVENTS[kind], seat, None if receiver < 0 else receiver, move))
    assert told == reference.history(player)
    assert (history[len(told) :] == -1).all()


def assert_sees(observation, reference, player, rules):
    version = int(len(observation) == encoding_of(rules, 1).size)
    slices = pe.observation_slices(rules, version=version)
    found = {name: observation[at].tolist() for name, at in slices.items()}
    assert found == reference.observation(player, version)


def eager_actions(masks, pass_action, rng):
    """Random, but leaning to big sets, so that quads and long runs come up."""
    weights = rng.random(masks.shape) + np.arange(masks.shape[1]) % 4 * 0.15
    weights[:, pass_action] *= 0.8
    return ((weights + 0.01) * masks).argmax(axis=1)


@examples(50)
@given(rule_sets, seeds, REWARDS, st.sampled_from([0.0, 0.25]))
@example(PRESETS["classic"], 0, "points", 0.0)
@example(PRESETS["drinking"], 0, "win", 0.25)
def test_batches_follow_the_reference(rules, seed, reward, sip_cost):
    # Twelve games, because numpy steps eight or fewer in plain Python.
    numpy, numba = (
        pe.Engine(12, rules, seed, backend, reward=reward, sip_cost=sip_cost, history=True)
        for backend in ("numpy", "numba")
    )
    encoding, rng = encoding_of(rules), np.random.default_rng(seed)
    references = {g: shadow(numpy, g, reward, sip_cost) for g in (0, 5, 11)}
    matches = 0
    for step in range(3000):
        observations, masks = numpy.observe(), numpy.action_mask()
        assert np.array_equal(observations, numba.observe())
        assert np.array_equal(masks, numba.action_mask())
        assert np.array_equal(numpy.player, numba.player)
        if step % 5 == 0:
            newer, wider = numpy.observe(version=1), numpy.action_mask(version=1)
            assert np.array_equal(newer, numba.observe(version=1))
            assert np.array_equal(wider, numba.action_mask(version=1))
            assert np.array_equal(wider.nonzero(), masks.nonzero()), "actions keep their numbers"
            history = numpy.history()
            assert np.array_equal(history, numba.history())
            for g, reference in references.items():
                assert_remembers(history[g], reference, reference.player, rules)
                assert_sees(newer[g], reference, reference.player, rules)
        actions = eager_actions(masks, encoding.pass_action, rng)
        moves = {}
        for g, reference in references.items():
            giving = reference.phase == "give"
            names = {a: move_name(encoding, a, giving) for a in masks[g].nonzero()[0].tolist()}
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
                references[g], matches = shadow(numpy, g, reward, sip_cost), matches + 1
        if matches >= 3:
            return
    pytest.fail("the matches did not end")


@examples(120)
@given(rule_sets, seeds, REWARDS, st.sampled_from(["numpy", "numba"]))
@example(PRESETS["classic"], 1, "place", "numpy")
@example(PRESETS["drinking"], 1, "points", "numpy")
def test_single_games_follow_the_reference(rules, seed, reward, backend):
    """The reference builds an observation from what a seat may know, so nothing hidden leaks."""
    env = pe.env(rules, reward=reward, sip_cost=0.5, backend=backend, version=seed % 2 or None)
    env.reset(seed=seed)
    game, rng = env.game, np.random.default_rng(seed)
    reference, moves_in_hand = shadow(match_of(game).engine, 0, reward, 0.5), 0
    while not reference.over:
        moves = game.legal_moves()
        assert set(moves) == reference.legal_moves()
        assert env.agent_selection == f"player_{reference.player}"
        assert [sorted(hand) for hand in game.hands()] == [sorted(h) for h in reference.hands]
        cards = [card for pile in reference.hands + reference.played for card in pile]
        assert len(cards) == len(set(cards)) == len(reference.deck) - len(reference.face_down)
        onlooker = int(rng.integers(rules.players))
        seen = env.observe(f"player_{onlooker}")
        assert_sees(seen["observation"], reference, onlooker, rules)
        if rng.random() < 0.2:
            assert_remembers(env.history(f"player_{onlooker}"), reference, onlooker, rules)
        assert seen["action_mask"].sum() == len(moves) * (onlooker == reference.player)

        move, hand = rng.choice(list(moves)), reference.hands_played
        env.step(moves[move])
        assert list(env.rewards.values()) == pytest.approx(reference.move(move), abs=1e-5)
        assert (game.scores(), game.sips()) == (reference.scores, reference.sips)
        assert (game.refills(), game.seating()) == (reference.refills, reference.seating)
        assert all(env.terminations.values()) == reference.over
        moves_in_hand = (moves_in_hand + 1) * (hand == reference.hands_played)
        assert moves_in_hand <= 54 * rules.players + 7, "every hand ends"
