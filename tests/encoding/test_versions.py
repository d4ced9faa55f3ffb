import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env import president_v0, president_v1
from president_env.encoding.versions import encoding_of, version_0_columns
from president_env.rules.state import PUBLIC
from tests.helpers import positions, president
from tests.strategies import rule_sets_of_version_1, seeds

JOKERS = pe.Rules(players=3, jokers=2, jack_back=True, forbidden_finish=True, target=3)


@given(rule_sets_of_version_1)
def test_version_1_has_one_shape_and_a_second_for_suits(rules):
    engine = pe.Engine(1, rules, version=1, backend="numpy")
    expected = (673, 211) if rules.equal_rank == "higher_suit" else (523, 135)
    assert (engine.observe().shape[1], engine.action_mask().shape[1]) == expected
    assert encoding_of(rules).seat == encoding_of(rules, 1).seat == PUBLIC


def test_every_option_but_powers_shows_in_version_1():
    base = {"opening": "draw", "jokers": 1, "max_hands": 5}
    changes = {"players": 5, "exchange": (1, 1), "points": (3, 1), "target": 12, "max_hands": 6}
    changes |= {"jokers": 2, "ranks": 12, "hand_size": 12, "opening": "three_of_clubs"}
    changes |= {"later_lead": "scum", "equal_rank": "any", "twos": "clear", "quads": "clear"}

    def first_look(**options):
        engine = pe.Engine(1, backend="numpy", **base | options)
        engine.reset(0, {"deals": [["3C", "4C", *[""] * (engine.rules.players - 2)]], "leader": 0})
        return engine.observe().tobytes()

    changes |= {"shuffle_seats": 2, "deal_from": "president", "give_back": "lowest"}
    on_suits = {"sequences", "suit_lock", "spade_three", "jokers_beyond", "opening_card"}
    for option in vars(pe.Rules()).keys() - on_suits - {"powers"}:
        value = getattr(pe.Rules(**base), option)
        assert first_look(**{option: changes.get(option, not value)}) != first_look(), option


@settings(max_examples=15)
@given(rule_sets_of_version_1.filter(lambda rules: not rules.jokers), seeds)
def test_version_1_holds_all_of_version_0(rules, seed):
    for engine in positions(rules, 10, 60, seed):
        assert np.array_equal(
            engine.observe(version=1)[:, version_0_columns(rules)], engine.observe()
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda: pe.Engine(1, JOKERS, version=0),
        lambda: president_v0.env(JOKERS),
        lambda: gymnasium.make("President-v0", rules=JOKERS),
        lambda: gymnasium.make_vec("President-v0", 2, rules=JOKERS),
        lambda: pe.make_agent("tips", JOKERS, version=0),
    ],
)
def test_version_0_refuses_jokers_and_names_version_1(make):
    with pytest.raises(pe.PresidentError, match="Use version 1"):
        make()


def test_the_default_is_version_0_wherever_it_can_hold_the_position():
    assert [pe.Engine(1, **o).version for o in ({}, {"jack_back": True}, {"jokers": 1})] == [
        0,
        0,
        1,
    ]
    assert president_v1.env().metadata["name"] == pe.env(JOKERS).metadata["name"] == "president_v1"
    assert pickle.loads(pickle.dumps(pe.Engine(1, version=1))).observe().shape == (1, 523)


class Measuring:
    def __init__(self, **own):
        vars(self).update(own, widths=set())

    def act(self, observations, masks):
        self.widths.add((observations.shape[1], masks.shape[1]))
        return masks.argmax(axis=1)


def test_each_agent_gets_its_own_version_and_one_without_gets_the_tables():
    for version, tables in enumerate([(270, 53), (523, 135)]):
        agents = [Measuring(version=0), Measuring(version=1), Measuring(version="2.1")]
        env = gymnasium.make(f"President-v{version}", opponents=agents).unwrapped
        env.reset(seed=0)
        for _ in range(10):
            env.step(env.action_masks().argmax())
        assert [agent.widths for agent in agents] == [{(270, 53)}, {(523, 135)}, {tables}]


@pytest.mark.parametrize("name", ["random", "tips", "search[worlds=8]", "champion"])
def test_an_agent_plays_alike_in_both_versions(name):
    *_, engine = positions("drinking", 24, 120)
    old, new = (
        pe.make_agent(name, "drinking", 0, version=v).act(
            engine.observe(version=v), engine.action_mask(version=v)
        )
        for v in (0, 1)
    )
    assert np.array_equal(old, new)


def test_a_table_with_jokers_has_records_replays_pictures_and_advice(tmp_path):
    result = pe.run_arena(["search[worlds=4]", "tips"], JOKERS, 6, record=tmp_path / "r")
    records = list(pe.read_records(tmp_path / "r"))
    assert result.environment_version == 1
    assert any("X" in move for record in records for hand in record.moves for move in hand)
    assert pe.records_to_arrays(records)["masks"].shape[1] == 135
    assert "joker" in president("replay", tmp_path / "r").out
    asked = "advise 7 joker 9 --beat 55 --agent tips --set jokers=2 --set opening=draw"
    asked += " --set hand_size=6"
    assert {"7X", "9X", "pass"} <= set(president(*asked.split(), "--played", "X").out.split())


def test_every_option_shows_in_version_2():
    base = {"opening": "draw", "later_lead": "holder", "jokers": 1, "max_hands": 200, "target": 300}
    changes = {"players": 5, "exchange": (1, 1), "points": (3, 1), "target": 301, "max_hands": 201}
    changes |= {"jokers": 0, "ranks": 12, "hand_size": 12, "opening": "card", "later_lead": "scum"}
    changes |= {"equal_rank": "any", "twos": "clear", "quads": "clear", "sequences": "disjoint"}
    changes |= {"opening_card": "4S", "shuffle_seats": 2, "deal_from": "president"}
    changes |= {"powers": "7:lower", "give_back": "lowest"}

    def first_look(**options):
        engine = pe.Engine(1, backend="numpy", **base | options)
        n = engine.rules.players
        engine.reset(
            0, {"deals": [["3C", "4C", *[""] * (n - 2)]], "leader": 0, "seating": range(n)}
        )
        return engine.observe().tobytes()

    for option, value in vars(pe.Rules(**base)).items():
        assert first_look(**{option: changes.get(option, not value)}) != first_look(), option


def test_a_history_that_outgrows_its_rows_keeps_the_latest_events():
    engine, told = pe.Engine(1, seed=0, lead_pass=True, history=True, backend="numpy"), []
    for turn in range(300):
        legal = engine.legal_actions()[0]
        engine.step([legal[0] if turn % 15 == 0 and legal[0] >= 0 else legal[-1]])
        told.append(engine.history(0)[0])
    assert (told[-1][:, 0] >= 0).all()
    assert any(np.array_equal(told[-2][new:], told[-1][:-new]) for new in (1, 2))
