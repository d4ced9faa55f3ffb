"""Both back ends agree with the reference on every turn, mask, observation and reward."""

import dataclasses
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import president_env as pe
from president_env.card_text import RANK_NAMES, card_names
from president_env.encoding.notation import move_name
from president_env.encoding.versions import encoding_for, encoding_of, versions_for
from president_env.engine.engine import backend_of
from president_env.engine.game import match_of
from president_env.options import PRESETS
from tests.reference import Reference, steps, suits_of
from tests.strategies import examples, rule_sets, seeds

REWARDS = st.sampled_from(["points", "place", "win"])


DAIHINMIN = dataclasses.replace(PRESETS["daihinmin"], max_hands=4)


class Lots:
    """What fell by chance in one of an engine's games, for the reference to be told."""

    def __init__(self, engine, g, titles):
        self.engine, self.g, self.titles = engine, g, titles

    def deal(self):
        dealt = backend_of(self.engine).s.player.dealt.reshape(self.engine.num_games, -1)
        return [card_names(int(word)) for word in dealt[self.g]]

    def seating(self):
        return self.engine.seating(self.g)[0].tolist()

    def dealer(self):
        return self.seating()[self.seating().index(self.engine.player[self.g]) - 1]

    def stalemate(self):
        return np.argsort(self.titles()).tolist()


def shadow(engine, g, reward, sip_cost, titles=None):
    """A reference game that is told the lots of one of the engine's games."""
    lots = Lots(engine, g, titles or (lambda: engine.outcome.places[g]))
    return Reference(dataclasses.asdict(engine.rules), lots, reward, sip_cost)


def assert_remembers(history, reference, player, rules):
    encoding, told = encoding_of(rules), []
    for kind, seat, receiver, rank, count, suits, jokers, action in history[
        history[:, 0] >= 0
    ].tolist():
        move = None if action < 0 else move_name(encoding, action)
        if move and count > 0 and suits <= 0:
            assert RANK_NAMES[rank] * (count - jokers) + "X" * jokers == move
        elif move and count > 0:
            cards = re.findall(r"X=\*|X=..|..", move)
            assert (rank, count, jokers) == (steps(cards)[0], len(cards), move.count("X"))
            assert suits == sum(1 << "DCHS".index(suit) for suit in suits_of(cards))
        told.append((pe.EVENTS[kind], seat, None if receiver < 0 else receiver, move))
    assert told == reference.history(player)[-len(history) :]
    assert (history[len(told) :] == -1).all()


def assert_sees(observation, reference, player, rules):
    version = encoding_for(rules, observation.shape).version
    slices = pe.observation_slices(rules, version=version)
    found = {name: observation[at].tolist() for name, at in slices.items()}
    assert found == reference.observation(player, version)


def eager_actions(masks, encoding, rng, passive=False):
    """Random, but leaning to big plays, so that quads and long runs come up; or to a stalemate."""
    weights = rng.random(masks.shape) + np.array([move.size for move in encoding.moves]) * 0.15
    weights[:, encoding.pass_action] *= 30 if passive else 0.9
    return ((weights + 0.01) * masks).argmax(axis=1)


@examples(50)
@given(rule_sets, seeds, REWARDS, st.sampled_from([0.0, 0.25]))
@example(PRESETS["classic"], 0, "points", 0.0)
@example(PRESETS["drinking"], 0, "win", 0.25)
@example(DAIHINMIN, 0, "points", 0.0)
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
            version = versions_for(rules)[-1] if step % 10 else max(versions_for(rules)[0], 1)
            newer, wider = numpy.observe(version=version), numpy.action_mask(version=version)
            assert np.array_equal(newer, numba.observe(version=version))
            assert np.array_equal(wider, numba.action_mask(version=version))
            for legal in (numpy.legal_actions(), numba.legal_actions()):
                assert np.array_equal(legal[legal >= 0], masks.nonzero()[1])
                assert np.array_equal(legal >= 0, np.arange(legal.shape[1]) < masks.sum(1)[:, None])
            assert np.array_equal(wider.nonzero(), masks.nonzero()), "actions keep their numbers"
            history = numpy.history()
            assert np.array_equal(history, numba.history())
            for g, reference in references.items():
                assert_remembers(history[g], reference, reference.player, rules)
                assert_sees(newer[g], reference, reference.player, rules)
        actions = eager_actions(masks, encoding, rng, rules.lead_pass and step % 150 > 124)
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
@example(DAIHINMIN, 1, "points", "numpy")
def test_single_games_follow_the_reference(rules, seed, reward, backend):
    """The reference builds an observation from what a seat may know, so nothing hidden leaks."""
    version = versions_for(rules)[seed % len(versions_for(rules))]
    env = pe.env(rules, reward=reward, sip_cost=0.5, backend=backend, version=version)
    env.reset(seed=seed)
    game, rng = env.game, np.random.default_rng(seed)
    reference, moves_in_hand = shadow(match_of(game).engine, 0, reward, 0.5, game.titles), 0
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
        assert (
            moves_in_hand <= 54 * (20 if rules.lead_pass else rules.players + rules.own_play) + 7
        ), "every hand ends"
