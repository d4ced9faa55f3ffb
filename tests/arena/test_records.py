import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.arena import records
from president_env.engine import replaying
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
        (lambda r: r.update(format_version=99), "Upgrade"),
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


def test_a_batch_of_records_replays_as_each_does_alone(tmp_path, monkeypatch):
    """They differ in their start, their length and their rules, and the last batch is short."""
    monkeypatch.setattr(replaying, "FEW_MOVES", 300)
    monkeypatch.setattr(replaying, "MATCHES_IN_A_BATCH", 7)
    pe.run_arena(["tips", "random"], "drinking", 12, target=4, record=tmp_path / "r")
    pe.run_arena(["random", "tips"], "daihinmin", 10, max_hands=4, record=tmp_path / "suited")
    env = table(
        "3 9", "4", "5 K", titles=[2, 0, 1], scores=[10, 3, 0], max_hands=1, exchange=(0, 0)
    )
    positioned = [pe.Record.from_game(play(env, "9, pass, pass, 3, 4"))] * 2
    for batch in (positioned, *(list(pe.read_records(tmp_path / n)) for n in ("r", "suited"))):
        found = pe.records_to_arrays(batch, forced=True, transitions=True)
        alone = [(game.player, action) for record in batch for game, action in record.replay()]
        assert list(zip(found["players"], found["actions"], strict=True)) == alone
        paid = np.zeros((len(batch), batch[0].rules.players))
        np.add.at(paid, (found["matches"], found["players"]), found["rewards"])
        before = batch[0].start.get("scores", 0)
        assert (paid + before).tolist() == [record.result["scores"] for record in batch]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda r: r.moves[0].insert(0, "pass"), "hand 1, move 1"),
        (lambda r: r.moves[0].__setitem__(0, "give " + r.moves[0][0]), "no card is owed"),
        (lambda r: r.moves[1].insert(0, r.moves[0].pop()), "hand 1 stop before its end"),
        (lambda r: r.moves[0].append(r.moves[1].pop(0)), "already over"),
        (
            lambda r: (r.moves.pop(), r.deals.pop(), r.result["order"].pop()),
            "before the match's end",
        ),
        (lambda r: r.result["order"][0].reverse(), "another result"),
    ],
)
def test_a_fault_within_a_batch_is_named_after_the_records_before_it(damage, cause, tmp_path):
    pe.run_arena(["tips", "greedy"], matches=8, max_hands=2, record=tmp_path / "r")
    records, read = list(pe.read_records(tmp_path / "r")), []
    damage(records[5])
    pe.write_records(tmp_path / "damaged", records)
    with pytest.raises(pe.PresidentError, match=f"line 6: .*{cause}"):
        read.extend(pe.read_records(tmp_path / "damaged"))
    assert read == records[:5]
    with pytest.raises(pe.PresidentError, match=cause):
        pe.records_to_arrays(records)
