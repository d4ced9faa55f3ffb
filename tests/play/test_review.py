import base64
import dataclasses
import re

import president_env as pe
from tests.helpers import play, president, table


def recorded(tmp_path, others, moves):
    env = table("3 2", *others, scores=[9, 9, 9, 9])
    pe.write_records(tmp_path / "r", [pe.Record.from_game(play(env, moves))], overwrite=True)
    return president("replay", tmp_path / "r", "--review", "--player", 0).out


def test_a_blunder_is_shown_as_the_player_saw_it_with_its_cost(tmp_path):
    said = recorded(tmp_path, ("Q", "K", "A"), "3, Q, K, A")
    assert "The move was 3, and expert prefers 2. That cost about 100.0" in said
    assert "3♦ 2♦" in said
    assert "Q" not in said
    assert said == recorded(tmp_path, ("K", "A", "Q"), "3, K, A, pass, pass, Q")


def test_good_play_has_no_findings_and_a_review_needs_a_player(tmp_path):
    assert "no better move" in recorded(tmp_path, ("Q", "K", "A"), "2, pass, pass, pass, 3, Q, K")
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
    assert "cost about 100.0" in president("replay", tmp_path / "r", "--review", "--player", 1).out
