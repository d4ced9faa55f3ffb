import base64
import dataclasses
import re

import numpy as np
import pytest

import president_env as pe
from president_env.options import PRESETS
from president_env.play.replay import recorded_choices
from president_env.play.review import Coach
from tests.helpers import play, president, table


def recorded(tmp_path, others, moves, scores=(9, 9, 9, 9)):
    env = table("3 2", *others, scores=list(scores))
    pe.write_records(tmp_path / "r", [pe.Record.from_game(play(env, moves))], overwrite=True)
    return president("replay", tmp_path / "r", "--review", "--player", 0).out


def test_a_blunder_is_shown_as_the_player_saw_it_with_its_cost(tmp_path):
    said = recorded(tmp_path, ("Q", "K", "A"), "3, Q, K, A")
    assert "You played the 3. It was better to play the 2. " in said
    assert re.search(r"finish this hand in place 1.0, instead of [23]\.\d\.", said)
    assert "winning the match would be 100%, instead of 0%." in said
    assert "3♦ 2♦" in said
    assert "Q" not in said
    assert said in recorded(tmp_path, ("K", "A", "Q"), "3, K, A, pass, pass, Q")


def test_a_player_who_cannot_win_the_match_still_learns_about_the_hand(tmp_path):
    said = recorded(tmp_path, ("Q", "K", "A"), "3, Q, K, A", scores=[0, 10, 10, 10])
    assert ("place 1.0, instead of " in said, "the match" in said) == (True, False)


@pytest.mark.parametrize(
    ("place", "match", "advised"),
    [(0.1, 0.0, True), (-0.05, 0.0, False), (0.02, 0.02, False), (0.2, -0.1, False)],
)
def test_only_a_move_that_measures_better_again_is_advised(place, match, advised, monkeypatch):
    record = pe.Record.from_game(play(table("3 2", "Q", "K", "A", scores=[9] * 4), "3, Q, K, A"))
    coach, found = Coach(record.rules), np.full((2, 2, 2, 1, 53), np.nan)  # two measurements
    found[:, 0, :, 0, 0], found[0, 0, :, 0, 48], found[1, 0, :, 0, 48] = 0, 0.3, (place, match)
    found[:, 1] = 0.015
    measurements = iter(found)
    monkeypatch.setattr(coach, "_measure", lambda *_: next(measurements))
    assert bool(coach.review(recorded_choices(record, 0)[1])) == advised


def test_the_coach_knows_how_many_hands_are_left_and_when_the_hand_is_all(tmp_path):
    pe.run_arena(["tips", "greedy"], pe.Rules(max_hands=3), matches=8, record=tmp_path / "r")
    hands = recorded_choices(next(iter(pe.read_records(tmp_path / "r"))), 0)
    assert [{choice.hands_left for choice in hand} for hand in hands.values()] == [{3}, {2}, {1}]
    tables = pe.Rules(), PRESETS["daihinmin"], pe.Rules(max_hands=1)
    assert [len(Coach(rules).judges) for rules in tables] == [2, 1, 1]


def test_good_play_has_no_findings_and_a_review_needs_a_player(tmp_path):
    assert "No other choice would" in recorded(
        tmp_path, ("Q", "K", "A"), "2, pass, pass, pass, 3, Q, K"
    )
    assert "needs --player" in president("replay", tmp_path / "r", "--review").err


def test_names_appear_as_typed_and_can_be_told_apart(tmp_path):
    names = ["大富豪", "YoungBot", "runs/" + "a" * 40 + "-end", "YoungBot"]
    result = pe.run_arena(
        ["greedy"] * 4, "drinking", 2, players=8, max_hands=1, record=tmp_path / "r"
    )
    agents = [dataclasses.replace(a, name=n) for a, n in zip(result.agents, names, strict=True)]
    page = dataclasses.replace(result, agents=agents).to_html()
    charts = "".join(base64.b64decode(svg).decode() for svg in re.findall(r"base64,([^\"]+)", page))
    texts = "".join(re.findall(r">([^<>\n]+)</text>", charts))
    for shown in (*names, "YoungBot #2", "YoungBot #4", "Constituent (3)", "Constituent (7)"):
        assert shown in texts

    record = dataclasses.replace(next(pe.read_records(tmp_path / "r")), players=["YoungBot"] * 8)
    pe.write_records(tmp_path / "r", [record], overwrite=True)
    president("replay", tmp_path / "r", "--html", tmp_path / "page")
    assert "youngBot" not in (tmp_path / "page").read_text()


def test_a_review_knows_scores_that_no_observation_shows(tmp_path):
    env = table("Q", "3 2", "K", "A", scores=[0, 999, 999, 500], target=1000, leader=1)
    pe.write_records(tmp_path / "r", [pe.Record.from_game(play(env, "3, K, A, pass, pass, Q"))])
    assert (
        "would be 100%, instead of 0%"
        in president("replay", tmp_path / "r", "--review", "--player", 1).out
    )
