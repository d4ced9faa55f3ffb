"""A user's own algorithm, and repeating any run from its config.toml."""

import dataclasses
import re
import tomllib

import numpy as np
import pytest

import president_env as pe
from president_env.networks.checkpoint import load_checkpoint
from tests.helpers import ROOT, SAMPLES, president

torch = pytest.importorskip("torch")
from tests.training.trainers import TINY, worker  # noqa: E402
from train.deep_monte_carlo import DeepMonteCarlo  # noqa: E402

DMC = f"{ROOT}/train/deep_monte_carlo.py:DeepMonteCarlo"
RULES = pe.Rules(ranks=5, max_hands=2)
TUNED = "--tune=widths=16", "--tune=tables=16", "--tune=batch=128"


@pytest.fixture(autouse=True)
def _one_evaluation(monkeypatch, _brief_evaluations):
    monkeypatch.setattr("president_env.training.loop.EVALUATIONS", 1)
    monkeypatch.setattr("president_env.training.loop.draw_curve", lambda *_: None)


def weights(run):
    return load_checkpoint(run).layers[0][0]


@pytest.mark.parametrize("name", ["deep_monte_carlo", "plain_network"])
def test_the_examples_use_public_names_only(name):
    source = (ROOT / "train" / f"{name}.py").read_text()
    assert "from president_env" not in source
    assert all(hasattr(pe, public) for public in re.findall(r"\bpe\.(\w+)", source))


def test_deep_monte_carlo_learns_what_each_move_is_worth():
    rules, position = (
        pe.Rules(players=3, max_hands=1),
        {"deals": [["3C 2C", "KC", "AC"]], "leader": 0},
    )
    settings = TINY | {"rewards": (1, 0.25, -1), "match_weight": 0, "epsilon": 0.2, "rate": 0.01}
    one = worker(rules, DeepMonteCarlo, **settings)
    one.trainer.tables.collectors[0].engine.reset(0, position)
    for number in range(50):
        one.learn(number / 50)
    engine = pe.Engine(1, rules)
    engine.reset(0, position)
    from president_env.agents.network import NeuralAgent

    logits = (
        NeuralAgent(one.checkpoint(), rules)
        .evaluate_moves(engine.observe(), engine.legal_actions())
        .logits
    )
    three, two = logits[0]
    assert (two, three < 0) == (pytest.approx(1, abs=0.1), True)


class WithTarget(DeepMonteCarlo):
    @dataclasses.dataclass
    class Settings(DeepMonteCarlo.Settings):
        tables: int = 8
        double: bool = False
        sizes: tuple = (1, 2)
        Scale: float = 1

    sample = True

    def __init__(self, job):
        super().__init__(job)
        self.target = torch.nn.Linear(1, 1)
        job.keep("target", self.target)

    def learn(self, progress):
        self.target.bias.data += 1
        steps, metrics = super().learn(progress)
        return steps, metrics | {"tables": self.tables.collectors[0].engine.num_games}


def test_it_gets_its_settings_as_typed_and_resumes_with_all_that_it_keeps(tmp_path):
    words = "--tune=Double=on", "--tune=sizes=3, 4", "--tune=scale=0.5", "--tune=widths=8"
    trainer = f"--trainer={__file__}:WithTarget"
    assert president("train", trainer, "--out", tmp_path, "--steps=1", *words).status == 0
    before = load_checkpoint(tmp_path)
    expected = {"double": True, "sizes": [3, 4], "Scale": 0.5, "tables": 8, "epsilon": 0.05}
    assert before.training["config"].items() >= expected.items()
    assert before.sample
    assert "Give it again" in president("train", "--resume", "--out", tmp_path, "--steps=1").err
    told = []
    pe.train(
        tmp_path, trainer=WithTarget, resume=True, steps=1, callback=lambda m, _: told.append(m)
    )
    after = load_checkpoint(tmp_path)
    assert (after.training["config"], told[0]["tables"]) == (before.training["config"], 8)
    assert after.trainer_state["target.bias"] > before.trainer_state["target.bias"] + 0.9
    assert after.trainer_state["0.step"] > before.trainer_state["0.step"]


def learning(answer):
    return type("Faulty", (DeepMonteCarlo,), {"learn": lambda self, progress: answer()})


def with_settings(*fields):
    return type(
        "Odd", (DeepMonteCarlo,), {"Settings": dataclasses.make_dataclass("Settings", fields)}
    )


@pytest.mark.parametrize(
    ("trainer", "settings", "message"),
    [
        (DeepMonteCarlo, {"epsilom": 1}, "Did you mean 'epsilon'"),
        (DeepMonteCarlo, {"batch": "1.5"}, "like its default"),
        (DeepMonteCarlo, {"rate": "nan"}, "like its default"),
        (with_settings(("rate", float)), {}, "must have a default"),
        (with_settings(("players", int, 3)), {}, "cannot be called players"),
        (type("Empty", (), {"__init__": lambda self, job: None}), {}, "needs a method `learn`"),
        (learning(lambda: 7), {}, "must return a number of decisions"),
        (learning(lambda: (1, {"loss": np.nan})), {}, "loss is NaN"),
        (learning(lambda: (0, {})), {}, "no decision in 1000 rounds"),
        (learning(lambda: {}["x"]), {}, "(?s)KeyError.*test_own_trainer.py, line"),
    ],
)
def test_a_fault_of_a_trainer_is_named(trainer, settings, message, tmp_path):
    with pytest.raises(pe.PresidentError, match=message):
        pe.train(tmp_path, RULES, trainer=trainer, steps=5, widths=(8,), tables=4, **settings)


@pytest.mark.parametrize(
    "words",
    [
        (
            "--self-play",
            "--rules=drinking",
            "--set=max_hands=2",
            "--set=jokers=1",
            "--tune=optimizer=adam",
        ),
        ("--opponents=pool[tips,greedy=2]", "--set=ranks=5", "--tune=rewards=1,0,0,-1"),
        ("--trainer", DMC, "--tune=epsilon=0.3", "--opponents=greedy", "--rules=small"),
    ],
    ids=["self-play", "maskable", "own"],
)
def test_a_config_runs_again_exactly_and_seeds_make_the_runs_of_a_comparison(words, tmp_path):
    assert (
        president(
            "train", *words, *TUNED, "--steps=400", "--seed=1", "--out", tmp_path / "a"
        ).status
        == 0
    )
    config = tmp_path / "a" / "config.toml"
    ran = president("train", "--config", config, "--seeds", " 0 - 1", "--out", tmp_path / "b")
    assert np.array_equal(weights(tmp_path / "b-1"), weights(tmp_path / "a"))
    assert not np.array_equal(weights(tmp_path / "b-0"), weights(tmp_path / "a"))
    assert (tmp_path / "b-1" / "config.toml").read_text() == config.read_text()
    stored = tomllib.loads(config.read_text())
    assert stored["settings"] == load_checkpoint(tmp_path / "a").training["config"]
    assert (stored["package_version"], stored["jobs"]) == (pe.__version__, 1)
    assert f"president compare b={tmp_path}/b-0,{tmp_path}/b-1" in ran.out


def test_arguments_win_over_a_config_which_may_be_typed_by_hand(tmp_path):
    lines = ['\ufeffTrainer = " Self-Play"', "", "STEPS = 9999", 'rules = "small"', "[Settings]"]
    typed = "\r\n".join([*lines, 'Widths = "8, 8"', "tables = 4", "rate = 1"])
    (tmp_path / "typed.toml").write_text(typed, newline="")
    run = pe.train(tmp_path / "run", config=tmp_path / "typed.toml", steps=1, rate=0.001, ranks=4)
    stored = load_checkpoint(run)
    assert (stored.training["budget"], stored.rules.ranks, stored.rules.players) == (
        ["steps", 1],
        4,
        2,
    )
    assert stored.training["config"].items() >= {"widths": [8, 8], "rate": 0.001}.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1", "Did you mean 'seed'"),
        ("# nothing but a comment", "is empty"),
        ("seed = 1\nSeed = 2", "given twice"),
        ("seed = 'x'", "seed cannot be"),
        ("seed = ", "is not TOML"),
        ("format_version = 2", "Upgrade"),
        ("steps = 1\nminutes = 1", "not both"),
        ("[rules]\nplayers = 9", "players"),
        ("[settings]\nrait = 1", "Did you mean 'rate'"),
        ("opponents = [3]", "not an agent"),
        ("objects = ['network']", "pass network= again"),
    ],
)
def test_a_bad_config_is_named(text, message, tmp_path):
    (tmp_path / "bad.toml").write_text(text)
    assert (
        message
        in president("train", "--config", tmp_path / "bad.toml", "--out", tmp_path / "run").err
    )
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("seeds", ["", "4-0", "1,1", "a", "0-99999999999", "-1"])
def test_bad_seeds_are_refused(seeds, tmp_path):
    assert "--seeds takes" in president("train", f"--seeds={seeds}", "--out", tmp_path / "run").err


def test_no_seed_trains_if_one_would_replace_a_run_and_resuming_makes_only_the_rest(tmp_path):
    words = "train", "--self-play", *TUNED, "--rules=small", "--out", tmp_path / "run"
    assert president(*words, "--steps=1", "--seeds=1").status == 0
    assert "already holds a run" in president(*words, "--steps=1", "--seeds=0,1").err
    assert not (tmp_path / "run-0").exists()
    before, config = weights(tmp_path / "run-1"), tmp_path / "run-1" / "config.toml"
    assert president(*words, "--config", config, "--seeds=0,1", "--resume").status == 0
    assert np.array_equal(weights(tmp_path / "run-1"), before)
    assert not np.array_equal(weights(tmp_path / "run-0"), before)


def test_a_file_of_the_users_is_not_replaced_by_the_config(tmp_path):
    (tmp_path / "config.toml").write_text("mine = 1")
    assert "would destroy it" in president("train", "--steps=1", "--out", tmp_path).err


def test_resuming_runs_no_opponent_that_only_the_checkpoint_names(tmp_path):
    opponent = f"--opponents=search[playout={ROOT}/agents/example.py:Cautious,worlds=1]"
    assert (
        president(
            "train",
            opponent,
            *TUNED,
            "--tune=tables=16",
            "--rules=small",
            "--steps=1",
            "--out",
            tmp_path,
        ).status
        == 0
    )
    again = "train", "--resume", "--steps=1", "--out", tmp_path
    assert "Give it again" in president(*again).err
    assert president(*again, "--config", tmp_path / "config.toml").status == 0


@pytest.mark.filterwarnings("ignore:This configuration is from version")
def test_a_stored_config_still_runs(tmp_path):
    stored = tomllib.loads((SAMPLES / "config-1.toml").read_text())
    run = pe.train(tmp_path, config=SAMPLES / "config-1.toml")
    assert load_checkpoint(run).training["config"].items() >= stored["settings"].items()
