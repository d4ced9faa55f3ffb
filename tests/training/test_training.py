import errno
import os
import random
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import president_env as pe
from president_env.agents.network import NeuralAgent
from president_env.encoding.lists import lists_of
from president_env.networks.batches import Batch
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint
from president_env.networks.columns import cut_columns
from president_env.training import loop
from tests.helpers import president, some_looks

torch = pytest.importorskip("torch")
from tests.training.trainers import TINY, worker  # noqa: E402

TRAINERS = pytest.mark.parametrize("self_play", [False, True], ids=["maskable_ppo", "self_play"])


@pytest.fixture(autouse=True)
def _one_evaluation(monkeypatch, _brief_evaluations):
    monkeypatch.setattr(loop, "EVALUATIONS", 1)


@pytest.mark.slow
@TRAINERS
def test_learning_really_happens(self_play, tmp_path):
    pe.train(
        tmp_path,
        self_play=self_play,
        steps=350_000,
        widths=(64, 64),
        tables=128,
        batch=512,
        rate=0.005,
    )
    assert load_checkpoint(tmp_path).training["evaluations"][0]["greedy"][0] < 0.1
    assert (
        pe.run_arena([tmp_path, "greedy"], matches=400, seed=7005).agents[0].win_rate_ci[0] > 0.25
    )
    assert sys.float_info.min / 2 > 0, "denormals are no longer flushed"
    assert (tmp_path / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert b"wins/tips" in next(tmp_path.glob("tensorboard/*")).read_bytes()


@pytest.mark.parametrize("rules", ["classic", "drinking"])
def test_numpy_chooses_as_torch_does(rules, monkeypatch):
    observations, masks = some_looks(rules)
    rules = pe.env(rules).rules
    monkeypatch.setattr("president_env.training.network.has_bfloat16", lambda _: False)
    sb3, own = worker(rules, "maskable_ppo", **TINY), worker(rules, **TINY)
    for one in (sb3, own):
        one.learn(0)
    inputs = cut_columns(sb3.trainer.network.featurizer.columns, observations)
    chosen, _ = sb3.trainer.model.predict(inputs, action_masks=masks, deterministic=True)
    assert np.array_equal(NeuralAgent(sb3.checkpoint(), rules).act(observations, masks), chosen)
    network = own.trainer.network
    outputs = network(
        Batch.of(network.arguments, network.featurizer, observations, lists_of(masks))
    )
    odds = NeuralAgent(own.checkpoint(), rules).probabilities(observations, masks)
    assert odds[masks != 0] == pytest.approx(
        outputs.log_probabilities().detach().exp().numpy(), abs=1e-5
    )


def test_self_play_needs_no_stable_baselines(tmp_path, monkeypatch):
    for name in ("sb3_contrib", "stable_baselines3", "president_env.training.maskable"):
        monkeypatch.setitem(sys.modules, name, None)
    pe.train(tmp_path / "alone", self_play=True, steps=1, **TINY)
    with pytest.raises(pe.PresidentError, match="needs sb3_contrib"):
        pe.train(tmp_path / "against", steps=1, **TINY)


@pytest.mark.parametrize("setting", ["match_weight=1", "keep=0.5", "temperature=2"])
def test_maskable_ppo_refuses_a_setting_that_it_would_ignore(setting, tmp_path):
    assert "--self-play only" in president("train", "--out", tmp_path, "--tune", setting).err


@pytest.mark.parametrize("setting", ["keep=0", "keep=1.5", "temperature=0", "temperature=nan"])
def test_a_setting_out_of_range_is_refused(setting, tmp_path):
    refusal = president("train", "--self-play", "--out", tmp_path, "--tune", setting).err
    assert f"{setting.split('=')[0]} must be from" in refusal


@TRAINERS
def test_a_budget_in_steps_is_repeatable_under_any_rules(self_play, tmp_path):
    rules = pe.Rules(players=3, equal_rank="higher_suit", decrees=True, target=3)
    runs = [
        load_checkpoint(
            pe.train(tmp_path / str(n), rules, self_play=self_play, steps=900, seed=seed, **TINY)
        )
        for n, seed in enumerate((1, 1, 2))
    ]
    first, again, other = (checkpoint.layers[0][0] for checkpoint in runs)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@TRAINERS
def test_a_run_resumes_and_is_never_overwritten(self_play, tmp_path):
    pe.train(tmp_path, "drinking", self_play=self_play, steps=500, **TINY)
    before = load_checkpoint(tmp_path)
    for options, message in [
        ({}, "already holds a run"),
        ({"resume": True}, "used its budget"),
        ({"resume": True, "steps": 1, "rules": "classic"}, "has rules drinking"),
        ({"resume": True, "steps": 1, "widths": "8"}, "has widths"),
    ]:
        with pytest.raises(pe.PresidentError, match=message):
            pe.train(tmp_path, **options)
    assert president("train", "--resume", "--out", tmp_path, "--steps", 1).status == 0
    after = load_checkpoint(tmp_path)
    assert after.training["steps"] > before.training["steps"]
    assert after.trainer_state["0.step"] > before.trainer_state["0.step"]
    assert 0 < np.abs(after.layers[0][0] - before.layers[0][0]).max() < 0.02


def test_the_arena_command_suggested_after_resuming_has_the_rules_of_the_run(tmp_path):
    rules = pe.Rules(players=5, points=(3, 1), target=4, pass_locks=True)
    pe.train(tmp_path, rules, steps=1, **TINY)
    ran = president("train", "--resume", "--out", tmp_path, "--steps", 1)
    words = shlex.split(ran.out.partition("For intervals: president")[2])
    measured = president(*words, "--matches", 10).out
    assert "classic, players=5, points=3,1, target=4, pass_locks=on;" in measured


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    pe.train(tmp_path, steps=300, **TINY)
    before = (tmp_path / FILE_NAME).read_bytes()

    def half_written(path, data):
        with open(path, "wb") as file:
            file.write(data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.write_bytes", half_written)
        ran = president("train", "--resume", "--out", tmp_path, "--steps", 300)
    assert (ran.status, "No space left" in ran.err) == (1, True)
    assert (tmp_path / FILE_NAME).read_bytes() == before
    assert not list(tmp_path.glob(".*"))
    pe.train(tmp_path, resume=True, steps=300)


def test_a_log_that_cannot_be_written_is_one_plain_error(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    pe.train(tmp_path, steps=1, **TINY)
    monkeypatch.setattr("tensorboard.summary.writer.record_writer.RecordWriter.write", full)
    ran = president("train", "--resume", "--out", tmp_path, "--steps", 2000)
    assert ran.err == f"Error: Cannot write in {tmp_path}: No space left on device."


BUSY_SAVING = """
from president_env.cli import main
from president_env.training import loop
loop.SECONDS_BETWEEN_CHECKPOINTS = 0
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trainer", "stops"),
    [("--self-play", [signal.SIGKILL] * 2), ("--opponents=tips", [signal.SIGKILL, signal.SIGINT])],
)
def test_kills_at_random_moments_and_ctrl_c_leave_a_run_that_resumes(trainer, stops, tmp_path):
    pe.train(tmp_path, self_play=trainer == "--self-play", steps=1, **TINY)
    moments = random.Random(trainer)
    for stop in stops:
        steps = load_checkpoint(tmp_path).training["steps"]
        words = ["train", trainer, "--resume", "--minutes", "60", "--out", tmp_path]
        words += ["--jobs=2"] * (stop == signal.SIGINT)
        with subprocess.Popen(
            [sys.executable, "-c", BUSY_SAVING, *words],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # ignored under `&`
        ) as process:
            try:
                while (
                    process.poll() is None and load_checkpoint(tmp_path).training["steps"] == steps
                ):
                    time.sleep(0.02)
                time.sleep(moments.random() / 3)
            finally:
                process.send_signal(stop)
            said = process.stderr.read()
        assert load_checkpoint(tmp_path).training["steps"] > steps
        assert "Traceback" not in said
        assert ("--resume" in said) == (stop == signal.SIGINT)
    pe.train(tmp_path, resume=True, steps=1)
    assert not list(tmp_path.glob(".*"))


def test_a_best_response_can_start_from_the_agents_own_weights(tmp_path):
    ran = president(
        "exploit",
        "champion",
        "--own-weights",
        "--steps=1",
        "--matches=8",
        "--search-matches=0",
        "--out",
        tmp_path,
    )
    assert "lower bound" in ran.out
    looks = some_looks("classic")
    assert (
        np.mean(pe.make_agent(tmp_path).act(*looks) == pe.make_agent("champion").act(*looks)) > 0.8
    )
    assert load_checkpoint(tmp_path).training["config"]["rewards"] == [1.15, 0.1, -0.6, -0.65]
    assert "no weights" in president("exploit", "tips", "--own-weights").err


def test_tensorboard_forgets_the_steps_that_a_kill_has_lost(tmp_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    pe.train(tmp_path, self_play=True, steps=1000, **TINY)
    early = (tmp_path / FILE_NAME).read_bytes()
    pe.train(tmp_path, resume=True, steps=3000)
    (tmp_path / FILE_NAME).write_bytes(early)  # as if the later checkpoints were never written
    pe.train(tmp_path, resume=True, steps=1000)
    events = EventAccumulator(str(tmp_path / "tensorboard"), tensor_size_guidance={"scalars": 0})
    steps = [event.step for event in events.Reload().Tensors("train/entropy")]
    assert steps == sorted(set(steps))
    assert (steps[0] < 1000, steps[-1]) == (True, load_checkpoint(tmp_path).training["steps"])
