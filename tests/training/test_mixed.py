import numpy as np
import pytest

import president_env as pe
from president_env.networks.checkpoint import load_checkpoint
from president_env.options import OPTIONS, PRESETS
from president_env.training.mixed import training_table
from tests.helpers import president

pytest.importorskip("sb3_contrib")
from president_env.training import tables
from tests.training.trainers import worker

TINY = {"widths": (8,), "tables": 48, "batch": 256}


def test_the_tables_follow_the_seed_and_cover_every_option_but_daihinmins():
    drawn = [training_table(1, number, ()) for number in range(300)]
    assert drawn == [training_table(1, number, ()) for number in range(300)]
    assert drawn != [training_table(2, number, ()) for number in range(300)]
    assert {rules.players for rules in drawn} == set(range(2, 9))
    varied = [option for option in OPTIONS if len({getattr(rules, option) for rules in drawn}) > 1]
    assert varied == [*OPTIONS[: OPTIONS.index("sequences")], *OPTIONS[OPTIONS.index("powers") :]]


def test_presets_keep_their_tables_and_the_others_are_replaced(monkeypatch):
    monkeypatch.setattr(tables, "ROUNDS_BETWEEN_TABLES", 1)
    trainer = worker(
        pe.Rules(), mixed=True, presets=" Small, DRINKING", optimizer="adam", **TINY
    ).trainer
    before = list(trainer.tables.collectors)
    for _ in range(3):
        trainer.learn(0.5)
    assert [one.engine.rules for one in before[:2]] == [PRESETS["small"], PRESETS["drinking"]]
    kept = [a is b for a, b in zip(before, trainer.tables.collectors, strict=True)]
    assert kept[:4] == [1, 1, 0, 1]


def test_presets_are_for_mixed_tables_only(tmp_path):
    with pytest.raises(pe.PresidentError, match="mixed only"):
        pe.train(tmp_path, self_play=True, steps=1, presets="classic")


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*trained for")
def test_a_mixed_run_repeats_resumes_and_plays_any_table(tmp_path, monkeypatch):
    monkeypatch.setattr("president_env.training.loop.EVALUATIONS", 1)
    runs = [pe.train(tmp_path / n, "mixed", self_play=True, steps=5000, **TINY) for n in "ab"]
    assert np.array_equal(*(load_checkpoint(run).layers[0][0] for run in runs))
    assert president("train", "--resume", "--out", runs[0], "--steps", 500).status == 0
    assert load_checkpoint(runs[0]).training["mixed"]
    rules = pe.Rules(players=7, equal_rank="higher_suit", max_hands=1)
    assert pe.run_arena([runs[0], "random"], rules, 14).matches == 14


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "self-play only"),
        ({"self_play": True, "players": 5}, "draw their own"),
        ({"self_play": True, "presets": "classic, drunk"}, "drinking"),
        ({"self_play": True, "presets": ["small"] * 13}, "number of presets"),
        ({"self_play": True, "start_from": "champion"}, "need version 1"),
    ],
)
def test_what_cannot_be_mixed_is_refused(tmp_path, asked, message):
    with pytest.raises(pe.PresidentError, match=message):
        pe.train(tmp_path, "mixed", steps=1, **asked)


@pytest.mark.parametrize("how", [{}, {"self_play": True}, {"start_from": "generalist"}])
def test_both_trainers_take_a_table_with_jokers(tmp_path, how):
    settings = TINY | {"widths": (256, 160, 128)} if "start_from" in how else TINY
    run = pe.train(tmp_path, jokers=2, max_hands=1, steps=500, **how, **settings)
    assert pe.make_agent(run).version == 1
