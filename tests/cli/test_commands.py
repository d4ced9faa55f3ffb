import json

import pytest

import president_env as pe
from president_env.cli import app
from president_env.options import CHOICES, spell
from president_env.speed import bench, ours
from tests.helpers import SAMPLES, president

RECORDS = SAMPLES / "records-1.jsonl"


@pytest.mark.parametrize("command", [c.callback.__name__ for c in app.registered_commands])
def test_every_command_has_help(command):
    assert president(command, "--help").out.startswith(f"Usage: president {command}")


def test_json_is_all_that_the_arena_prints_and_is_enough_to_repeat_it(tmp_path):
    words = ["--matches", 24, "--rules", "Drinking", "--set", "Players = 4", "--seed", 9, "--json"]
    ran = president("arena", "tips", "greedy", *words, "--csv", tmp_path / "a.csv")
    stored = json.loads(ran.out)
    assert [agent["name"] for agent in stored["agents"]] == ["tips", "greedy"]
    again = pe.run_arena(
        ["tips", "greedy"], pe.Rules(**stored["rules"]), stored["matches"], stored["seed"]
    )
    assert stored["agents"][0]["win_rate_ci"] == list(again.agents[0].win_rate_ci)
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 3


def test_the_tips_trial_prints_each_tip_and_the_titles():
    out = president("tips", "--matches", 8, "--field", "random", "--set", "pass_locks=on").out
    for words in ("pass_locks=on", "duck_and_rebound", "random", "without the exchange"):
        assert words in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("arena tips", "Name 2 to 32 agents"),
        ("arena tips gredy", "Did you mean 'greedy'"),
        ("arena --table tips greedy", "4 seats, but 2 agents"),
        ("arena tips greedy --matches 0", "matches must be"),
        ("arena tips greedy --matches 999999999999", "matches must be"),
        ("arena tips greedy --precision nan", "precision is a fraction"),
        ("arena tips greedy --seed -1", "seed must be"),
        ("arena tips greedy --jobs 0", "jobs must be"),
        ("arena tips greedy --csv nowhere/a.csv", "folder is missing"),
        ("arena tips greedy --csv a --record a", "file of their own"),
        ("arena tips greedy --ray nonsense", "HOST:PORT"),
        ("arena tips greedy --set twos", "name=value"),
        ("arena tips greedy --set twos=high --set twos=clear", "two values"),
        ("rules clasic", "Did you mean 'classic'"),
        ("rules house.toml", "No such file"),
        ("rules --set pass_lock=on", "Did you mean 'pass_locks'"),
        ("train --out a --minutes 0", "minutes must be"),
        ("train --out a --minutes 1 --steps 5", "not both"),
        ("train --out a --resume", "no checkpoint"),
        ("train --out a --self-play --opponents tips", "no opponents"),
        ("train --out a --tune out=3", "Unknown setting"),
        ("train --out a --device abacus", "abacus"),
        ("exploit tips --matches 0", "matches must be"),
        ("advise 3 3 3 3 3", "More than four"),
        ("advise 3 Z", "'Z' is not a card"),
        ("advise 3 --beat 56", "not a set"),
        ("advise 3 --cards 1,2", "3 others"),
        ("advise 3 --cards many", "takes numbers"),
        ("advise 5 jacks", "does not say how many"),
        ("advise 5 jock", "'jock' is not a card"),
        ("advise 3 4 5 6 7 8 9 T J Q K A 2 2", "cannot be"),
        ("advise 3 --cards 1,1,14", "cannot be"),
        ("advise 3 --revolution", "no revolutions"),
        ("replay nowhere.jsonl", "No such file"),
        (f"replay {RECORDS} --match 99", "no match 99"),
        (f"replay {RECORDS} --player 4", "--player must be"),
        (f"replay {RECORDS} --html {RECORDS}", "destroy"),
        ("serve nobody", "Unknown agent"),
        ("bench --chart a.txt", "kind of picture"),
    ],
)
def test_bad_input_gets_one_clear_error_and_writes_nothing(line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = president(*line.split())
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err
    assert not list(tmp_path.iterdir())


def test_every_choice_of_every_rule_reads_differently():
    for option, values in CHOICES.items():
        texts = {
            president(
                "rules",
                "--set",
                f"{option}={spell(v)}",
                "--set",
                f"jokers={int('joker' in option)}",
            ).out.split("\n", 1)[1]
            for v in values
        }
        assert len(texts) == len(values)


def test_advice_ranks_the_legal_moves_and_says_what_it_assumed():
    out = president("advise", "3♣, 5 5", "10♥", "10", "k", "k", "--beat", "9 9").out
    ranked = dict(line.split() for line in out.split("Assumed")[0].splitlines()[1:])
    assert set(ranked) == {"TT", "KK", "pass"}
    assert sum(float(odds[:-1]) for odds in ranked.values()) == pytest.approx(100, abs=0.2)
    assert "The others hold 7, 7, 7 cards" in out
    told = president("advise", "3", "2", "--cards", "1,1,1", "--agent", "search").out
    assert told.splitlines()[1].split() == ["2", "100.0%"]


def test_a_match_in_the_terminal_is_played_by_typing_and_saved(tmp_path):
    tries = "zz\nhint\n" + "3\n4\n5\n6\n7\n8\n9\n10\nj\nq\nk\na\n2\nP\n" * 60
    words = (
        "--seed",
        1,
        "--set",
        "max_hands=2",
        "--opponents",
        "greedy",
        "--record",
        tmp_path / "mine",
    )
    out = president("play", *words, typed=tries).out
    for said in ("is not a move", "champion would play", "Not allowed", "the match."):
        assert said in out
    assert next(pe.read_records(tmp_path / "mine")).players == ["person", *["greedy"] * 3]


def test_a_replay_steps_both_ways_and_hides_what_a_player_cannot_see():
    out = president("replay", RECORDS, "--player", 0, "--agent", "tips", typed="\n\nb\n5\nq\n").out
    steps = out.split("\nStep ")[1:]
    assert [step.split()[0] for step in steps] == ["0", "1", "2", "1", "5"]
    assert steps[0].count("13 cards") == 3
    assert "tips would play" in out


def test_a_replay_writes_a_gif(tmp_path):
    image = pytest.importorskip("PIL.Image")
    assert president("replay", RECORDS, "--hand", 1, "--gif", tmp_path / "a.gif").status == 0
    assert image.open(tmp_path / "a.gif").n_frames > len(next(pe.read_records(RECORDS)).moves[0])


@pytest.mark.slow
def test_the_bench_replays_every_row_of_ours(monkeypatch, tmp_path):
    engine = ours.engine
    monkeypatch.setattr(ours, "SEATS", 4)
    monkeypatch.setattr(bench, "SIZES", (1, 64))
    for name, (make, *rest) in bench.OURS.items():
        if getattr(make, "func", None) is engine:
            small = make.keywords | {"games": 32, "turns": 20}
            monkeypatch.setitem(
                bench.OURS, name, (lambda a=make.args, k=small: engine(*a, **k), *rest)
            )
    out = president("bench", "--rounds", 1, "--chart", tmp_path / "speed.png").out
    assert all(name in out for name in bench.OURS if "two cores" not in name)
    assert (tmp_path / "speed.png").stat().st_size > 10_000
    assert "numpy bytes" in president("bench", "--scaling").out


def test_advice_reads_words_and_knows_of_a_revolution():
    def moves(*words):
        out = president("advise", *words, "--beat", "nine", "--set", "quads=revolution").out
        return {line.split()[0] for line in out.split("Assumed")[0].splitlines()[1:]}

    assert moves("5", "jack", "Ten", "queen of hearts") == {"T", "J", "Q", "pass"}
    assert moves("5", "jack", "--revolution") == {"5", "pass"}
