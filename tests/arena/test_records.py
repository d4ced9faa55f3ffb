import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.arena import records
from president_env.engine.positions import MAX_DEALS
from president_env.options import MAX_SCORE
from tests.helpers import SAMPLES, play, table
from tests.strategies import rule_sets, seeds

LINE = (SAMPLES / "records-1.jsonl").read_text().splitlines()[0]


@settings(max_examples=20)
@given(rules=rule_sets, seed=seeds)
def test_a_record_gives_back_what_the_players_saw_and_did(rules, seed, tmp_path_factory):
    env, rng, turns = pe.env(rules), np.random.default_rng(seed), []
    env.reset(seed=seed)
    while env.game.phase != "over":
        seen = env.last()[0]
        action = rng.choice(seen["action_mask"].nonzero()[0])
        turns.append((seen["observation"], seen["action_mask"], action, env.game.player))
        env.step(action)
    path = tmp_path_factory.mktemp("records") / "one.jsonl"
    pe.write_records(path, [pe.Record.from_game(env.game)])
    arrays = pe.records_to_arrays(pe.read_records(path), forced=True)
    for name, column in zip(arrays, zip(*turns, strict=True), strict=False):
        assert np.array_equal(arrays[name], column)
    choices = pe.records_to_arrays(pe.read_records(path))
    assert np.array_equal(choices["actions"], arrays["actions"][arrays["masks"].sum(axis=1) > 1])


def test_a_record_keeps_its_starting_position():
    env = table("3", "4", "5", scores=[10, 0, 0], titles=[2, 1, 0], exchange=(0, 0))
    record = pe.Record.from_game(play(env, "3, 4"))
    assert (record.moves, record.result["scores"]) == ([["3", "4"]], [12, 1, 0])
    assert [action for _, action in record.replay()] == [0, 4]


def test_line_ends_and_blank_lines_do_not_matter(tmp_path):
    (tmp_path / "typed").write_bytes(f"\ufeff\r\n {LINE} \r\n\r\n{LINE}".encode())
    assert [record.to_json() for record in pe.read_records(tmp_path / "typed")] == [LINE] * 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda r: r["moves"][0].insert(0, "pass"), r"hand 1, move 1: .*\(C4\)"),
        (lambda r: r["moves"][0].pop(), "hand 1 stop before its end"),
        (lambda r: r["moves"][0].append("pass"), "already over"),
        (lambda r: r["result"].update(scores=[0] * 4), "another result"),
        (lambda r: r["deals"][0].__setitem__(0, r["deals"][0][1]), "dealt twice"),
        (lambda r: r.pop("moves"), "no 'moves'"),
        (lambda r: r.update(format_version=3), "Upgrade"),
    ],
)
def test_a_damaged_line_is_reported_with_its_number_and_cause(damage, message, tmp_path):
    stored = json.loads(LINE)
    damage(stored)
    (tmp_path / "damaged").write_text(f"{LINE}\n\n{json.dumps(stored)}\n")
    found = pe.read_records(tmp_path / "damaged")
    assert next(found).to_json() == LINE
    with pytest.raises(pe.PresidentError, match=f"line 3: .*{message}"):
        next(found)


def test_the_longest_match_that_the_rules_allow_can_be_read_back(tmp_path):
    rules = pe.Rules(players=8, target=MAX_SCORE, points=(1,), decrees=True, max_hands=None)
    hands = rules.players * rules.target
    env = pe.env(rules, max_hands=3)
    env.reset(seed=0)
    while env.game.phase != "over":  # passing whenever it may makes the longest hands
        env.step(env.game.legal_moves().get("pass", min(env.game.legal_moves().values())))
    short = pe.Record.from_game(env.game)
    assert hands * len(short.to_json()) / 3 < records.MAX_LINE
    assert hands < MAX_DEALS

    copies = 1 + records.LONG_LINE // len(json.dumps(short.moves))
    long = dataclasses.replace(short, moves=short.moves * copies, deals=short.deals * copies)
    pe.write_records(tmp_path / "long", [long, short])
    assert list(pe.read_records(tmp_path / "long", check=False)) == [long, short]
