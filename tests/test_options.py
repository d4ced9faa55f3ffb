import dataclasses
import inspect

import pytest
from hypothesis import example, given, settings

import president_env as pe
from president_env.encoding.notation import move_name, parse_move
from president_env.encoding.versions import encoding_of
from president_env.options import make_rules, spell
from president_env.rules.play_rules import PLAY_RULES
from tests.helpers import table
from tests.strategies import rule_sets


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"player": 5}, "Did you mean 'players'"),
        ({"players": 9}, "from 2 to 8"),
        ({"players": 4.5}, "whole number"),
        ({"twos": "wild"}, "Allowed: high, clear, clear_any"),
        ({"reseat": 2}, "Allowed: off, on"),
        ({"exchange": (4, 1)}, "from 0 to 3"),
        ({"points": (1, 1, 1, 1)}, "cannot end"),
    ],
)
def test_a_bad_option_says_what_is_allowed(options, message):
    with pytest.raises(pe.PresidentError, match=message):
        make_rules("classic", **options)


def test_rules_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        pe.Rules().players = 5


def test_a_file_as_people_type_it_gives_the_same_rules(tmp_path):
    text = '\ufeffPreset = " Drinking"\r\n\r\nPLAYERS = 5  \r\npass-locks = "On"\r\npoints = "3, 1"'
    (tmp_path / "house.toml").write_bytes(text.encode())
    expected = make_rules("drinking", players=5, pass_locks=True, points=(3, 1))
    assert make_rules(tmp_path / "house.toml") == expected


@given(rule_sets)
def test_every_value_can_be_typed(rules):
    typed = {option: spell(value).upper() for option, value in dataclasses.asdict(rules).items()}
    assert make_rules("drinking", **typed) == rules


@settings(max_examples=20)
@given(rule_sets)
@example(make_rules("daihinmin"))
def test_notation_round_trips(rules):
    encoding = encoding_of(rules)
    for action in range(encoding.actions):
        if encoding.moves[action].jokers and not rules.jokers:
            continue
        assert parse_move(encoding, move_name(encoding, action), False) == action


@pytest.mark.parametrize(
    ("typed", "action"), [("77", 17), ("7 7", 17), (" 10 ", 28), ("t,T", 29), ("P", 52), ("7♥", 16)]
)
def test_moves_as_people_type_them(typed, action):
    assert table("3", "4", "5").game.action(typed) == action


def test_no_play_rule_changes_the_spaces():
    for option, values in PLAY_RULES.items():
        spaces = [pe.env(**{option: value}).observation_space("player_0") for value in values]
        assert all(space == spaces[0] for space in spaces)


def test_every_function_that_takes_rules_takes_their_options_too():
    for name in pe.__all__:
        thing = getattr(pe, name)
        if inspect.isfunction(thing) or name in ("Engine", "env"):
            parameters = inspect.signature(thing).parameters
            kinds = {parameter.kind for parameter in parameters.values()}
            assert "rules" not in parameters or inspect.Parameter.VAR_KEYWORD in kinds, name
    five = pe.Rules(players=5)
    assert pe.make_agent("tips", players=5, keep_sets=False).rules == five
    assert pe.run_tips_trial(matches=1, fields=["greedy"], players=5).rules == five
    assert pe.observation_slices(players=5) == pe.observation_slices(five)
