"""What `move_features` says of a move, against what the engine then does."""

import numpy as np
import pytest
from hypothesis import example, given, settings

import president_env as pe
from president_env.encoding.lists import Pairs, lists_of
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of, versions_for
from president_env.networks import move_features
from president_env.options import make_rules
from tests.helpers import play, positions, some_looks, table
from tests.networks import plain_inputs
from tests.strategies import rule_sets, seeds

AT = pe.move_slices()


def tables(test):
    powers = {"eights_clear": True, "forbidden_finish": True, "jack_back": True}
    for rules in (
        make_rules("drinking", jokers=2, quads="revolution", **powers),
        make_rules("drinking", quads="clear", players=3),
        make_rules("daihinmin", players=3, **powers),
        make_rules("daihinmin", powers="5:skip,7:lower,9:back,X:clear", presidents_fall=True),
    ):
        test = example(rules, 0)(test)
    return settings(max_examples=12)(given(rule_sets, seeds)(test))


def by_rank(cards):
    return np.pad(cards, ((0, 0), (0, 56 - cards.shape[1]))).reshape(len(cards), 14, 4).sum(axis=2)


@tables
def test_a_move_does_and_leaves_what_its_features_say(rules, seed):
    version = versions_for(rules)[-1]
    engine = pe.Engine(12, rules, seed, history=True, version=version)
    player = pe.make_agent("random", rules, seed, version=version)
    for _ in range(100):
        legal = engine.legal_actions()
        rows, actions = Pairs.of_lists(legal)
        features = pe.move_features(engine.observe(), legal, rules)[legal >= 0]
        found = {name: features[:, at] for name, at in AT.items()}
        after, actors = engine[rows], engine.player[rows]
        after.autoreset = False
        before = (after.history(actors)[..., 0] >= 0).sum(axis=1)
        held = by_rank(after.hands()[np.arange(len(rows)), actors])
        mirrored = Seen(encoding_of(rules, version), after.observe()).reversed_for_the_trick
        after.step(actions)

        ended = after.hand_ended
        left = held - found["cards"]
        assert np.array_equal(
            left[~ended], by_rank(after.hands()[np.arange(len(rows)), actors])[~ended]
        )
        left[mirrored, :13] = left[mirrored, 12::-1]
        assert np.array_equal(found["left"], left)
        assert np.array_equal(found["size"].sum(axis=1), found["cards"].sum(axis=1).clip(0, 5))

        history = after.history(actors)
        new = np.arange(history.shape[1]) >= before[:, None]
        happened = {
            kind: (new & (history[..., 0] == number)).any(axis=1)[~ended]
            for number, kind in enumerate(pe.EVENTS)
        }
        flags = {name: field[~ended, 0] > 0 for name, field in found.items()}
        flags["jack_back"] = found["jack_back"][~ended, 0] & 1 == 1
        laid = happened["play"] | happened["social"]
        kinds = np.stack([laid, happened["give"], happened["pass"], happened["decree"]], axis=1)
        assert np.array_equal(found["kind"][~ended], kinds)
        for name in ("revolution", "jack_back", "social"):
            assert np.array_equal(flags[name], happened[name]), name
        assert np.array_equal(flags["fouls"], happened["foul"])
        assert np.array_equal(flags["goes_out"], happened["out"] | happened["foul"])
        # A trick also ends where nobody else may act, and then nobody is skipped either.
        assert (flags["clears"] <= happened["clear"]).all()
        seen = Seen(encoding_of(rules, version), after.observe()[~ended])
        lowered = seen.reversed != seen.reversed_for_the_trick
        covering = happened["play"] & ~happened["clear"]
        assert np.array_equal(found["jack_back"][~ended, 0][covering] >= 2, lowered[covering])
        alone = rules.pass_locks or rules.decrees
        assert (laid & happened["clear"] <= flags["clears"] | flags["skips"] | alone).all()
        assert (happened["skip"] <= flags["skips"]).all()
        again = rules.own_play & (after.player == actors)[~ended]  # or its player may go on
        assert (flags["skips"] <= happened["skip"] | happened["clear"] | again).all()
        if version == 2:
            locked = after.observe()[~ended, pe.observation_slices(rules, version=2)["locked"]][
                :, 0
            ]
            going_on = laid & ~happened["clear"]
            assert np.array_equal(flags["locks"][going_on], locked[going_on])
        engine.step(player.act(engine.observe(), engine.action_mask()))


def test_the_answers_and_the_plan_are_those_of_the_plain_reference():
    rules = make_rules("daihinmin", players=3, jack_back=True)
    observations, masks = some_looks(rules, every=7, games=6, turns=210)
    legal, encoding = lists_of(masks), encoding_of(rules)
    for observation, listed, features in zip(
        observations, legal, pe.move_features(observations, legal, rules), strict=True
    ):
        plain = plain_inputs.Suited(encoding, observation, listed.tolist())
        for action, row in zip(plain.legal, features, strict=False):
            found = {name: int(row[at].sum()) for name, at in AT.items()}
            if "play" not in (traits := plain.traits(action)):
                continue
            assert found["strength"] == traits["play"][1]
            assert found["unseen_answers"] == traits["threats"][2]
            assert found["joker_unseen"] == traits["threats"][1]
            assert found["own_answer"] == traits["retaking"][2]
            assert traits["retaking"][3] in (None, found["best_answer"])
            assert found["plays_left"] == min(traits["plays_left"][0], 10)
            assert found["plays_saved"] == min(traits["saving"][2], 3)
            assert (found["weaker_left"], found["stronger_left"]) == tuple(
                min(ranks, 3) for ranks in traits["ranks_around"][1:]
            )
            assert found["splits_sequence"] == traits["breaking"][2]


@tables
def test_they_tell_all_moves_apart_and_are_alike_in_each_version_and_back_end(rules, seed):
    found = []
    for version in versions_for(rules):
        observations, masks = some_looks(
            rules, every=4, games=6, turns=120, seed=seed, version=version
        )
        legal = lists_of(masks)
        for compiled in (True, False):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(move_features, "compiled_for", lambda _, answer=compiled: answer)
                found.append(pe.move_features(observations, legal, rules))
    assert np.array_equal(*found[:2])
    # Version 0 does not show whether jacks or a revolution have turned the order.
    assert all(np.array_equal(one, found[-1]) for one in found[2 * rules.jack_back :])
    assert not found[0][legal < 0].any()
    for features, count in zip(found[0], masks.sum(axis=1), strict=True):
        assert len(np.unique(features[:count], axis=0)) == count


def test_a_worked_example():
    env = table("4 5", "9 9 9 K 3", "A Q", "J 2")
    play(env, "4")
    seen = env.last()[0]
    legal = lists_of(seen["action_mask"][None])
    nine, king, passing = pe.move_features(seen["observation"][None], legal)[0]
    counted = {name: [move[at].sum() for move in (nine, king, passing)] for name, at in AT.items()}
    assert counted["splits_rank"] == [1, 0, 0]
    assert counted["plays_left"] == [3, 2, 3]
    assert counted["unseen_answers"] == [3, 2, 0], "J, Q, A and 2 beat the 9, and two the king"
    assert counted["beatable_left"] == [2, 1, 2], "no other hand has a pair"


def test_bad_arguments_are_refused():
    engine = next(positions("daihinmin", games=2))
    observations, legal = engine.observe(), engine.legal_actions()
    for arguments, message in [
        ((observations, legal), r"shape \(N, 270\)"),
        ((observations, legal + 3000, "daihinmin"), "actions below 2621"),
        ((observations, legal[:1], "daihinmin"), "each of the 2"),
        ((observations / 2, legal, "daihinmin"), "scaled"),
        ((observations, legal, make_rules("daihinmin", jack_back=True)), "not from a table"),
    ]:
        with pytest.raises(pe.PresidentError, match=message):
            pe.move_features(*arguments)
    assert pe.move_features(observations[:0], legal[:0], "daihinmin").shape[0] == 0
