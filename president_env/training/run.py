"""`train`: the budget, logs, evaluation and checkpoints that all trainers share."""

import contextlib
import dataclasses
import math
import numbers
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from president_env.agents.neural.checkpoint import (
    FILE_NAME,
    Checkpoint,
    load_checkpoint,
    save_checkpoint,
)
from president_env.agents.registry import AgentLike, entrant, one_or_more
from president_env.errors import PresidentError, brief, require, whole_number
from president_env.files import PathLike
from president_env.options import Rules, RulesLike, make_rules, rules_label
from president_env.progress import progress_bar
from president_env.rules.shuffle import check_seed
from president_env.training.config import SELF_PLAY, SELF_PLAY_ONLY, Config, make_config
from president_env.training.curve import CURVE_FILE, draw_curve, evaluate

DEFAULT_MINUTES = 5.0
EVALUATIONS = 10  # in a run
SECONDS_BETWEEN_CHECKPOINTS = 20


class Trainer(Protocol):
    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        """One round, at this fraction of the run. Returns its steps, and figures for the log."""

    def checkpoint(self) -> Checkpoint: ...

    def restore(self, checkpoint: Checkpoint) -> None: ...


def train(
    out: PathLike,
    rules: RulesLike | None = None,
    *,
    opponents: AgentLike | Sequence[AgentLike] | None = None,
    self_play: bool = False,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    resume: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Path:
    """Train an agent in the folder `out`, which `make_agent` then takes.

    Args:
        rules: by default the classic game.
        opponents: MaskablePPO learns one seat against these; by default "tips".
        self_play: instead, one policy learns in all seats.
        minutes: the budget; by default five.
        steps: the budget in decisions. Unlike one in minutes, it gives a repeatable run.
        seed: by default 0.
        resume: go on with the run in `out`: for this much more, or else to its budget's end.
        settings: fields of `Config`, such as `widths` and `rate`.
    """
    if self_play and opponents is not None:
        raise PresidentError("Self-play has no opponents: give one or the other.")
    trainer = "self_play" if self_play else None if opponents is None else "maskable_ppo"
    run = Run(out, rules, trainer, opponents, seed, settings, resume)
    return run.go(minutes, steps, device, progress)


class Run:
    """A run's folder and its `training`, which every checkpoint stores as `training`."""

    def __init__(
        self,
        out: PathLike,
        rules: RulesLike | None,
        trainer: str | None,
        opponents: AgentLike | Sequence[AgentLike] | None,
        seed: int | None,
        settings: dict[str, Any],
        resume: bool,
    ) -> None:
        self.folder = Path(out)
        self.saved = load_checkpoint(self.folder / FILE_NAME) if resume else None
        if not resume and any((self.folder / name).exists() for name in (FILE_NAME, CURVE_FILE)):
            raise PresidentError(
                f"{out} already holds a run. Add --resume, or choose another --out."
            )
        if self.saved and not self.saved.trainer_state:
            raise PresidentError(f"{out} holds only a policy, and no run to resume.")
        before = self.saved.training if self.saved else {}
        self.rules: Rules = make_rules(rules or (self.saved.rules if self.saved else "classic"))
        trainer = trainer or before.get("trainer", "maskable_ppo")
        if opponents is None:
            opponents = before.get("opponents", [] if trainer == "self_play" else "tips")
        self.opponents = one_or_more(opponents)
        defaults = {} if trainer == "maskable_ppo" else SELF_PLAY
        self.config: Config = make_config(before.get("config", defaults), settings)
        for name in SELF_PLAY_ONLY if trainer == "maskable_ppo" else ():
            if getattr(self.config, name) != getattr(Config, name):
                raise PresidentError(f"{name} is a setting of --self-play only.")
        asked = {
            "trainer": trainer,
            "opponents": [entrant(agent, self.rules).name for agent in self.opponents],
            "seed": before.get("seed", 0) if seed is None else check_seed(seed),
        }
        if self.saved:
            was = before | {"rules": rules_label(self.saved.rules)}
            for name, value in (asked | {"rules": rules_label(self.rules)}).items():
                if was[name] != value:
                    raise PresidentError(f"The run in {out} has {name} {was[name]}, not {value}.")
            if list(self.config.widths) != before["config"]["widths"]:
                raise PresidentError(f"The run in {out} has widths {before['config']['widths']}.")
        fresh: dict[str, Any] = {"steps": 0, "seconds": 0.0, "evaluations": []}
        self.training: dict[str, Any] = fresh | before | asked
        self.training["config"] = dataclasses.asdict(self.config)
        self.start_from: Checkpoint | None = None

    def go(self, minutes: float | None, steps: int | None, device: str, progress: bool) -> Path:
        self._set_budget(minutes, steps)
        require("sb3_contrib", "train")
        from torch.utils.tensorboard import SummaryWriter

        from president_env.training.network import flushing_denormals

        trainer = self._trainer(device)
        if self.saved:
            trainer.restore(self.saved)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            for left_by_a_kill in self.folder.glob(".*.partial.*"):
                left_by_a_kill.unlink()
            self._save(trainer)
            log = SummaryWriter(self.folder / "tensorboard")
            with log, progress_bar(progress) as show, flushing_denormals():
                self._loop(trainer, log, show)
        except OSError as error:
            raise PresidentError(f"Cannot write in {self.folder}: {error.strerror}.") from error
        return self.folder

    def _set_budget(self, minutes: float | None, steps: int | None) -> None:
        training = self.training
        if minutes is not None and steps is not None:
            raise PresidentError("Give minutes or steps, not both.")
        if steps is not None:
            training["budget"] = [
                "steps",
                training["steps"] + whole_number("steps", steps, 1, 10**13),
            ]
        elif minutes is not None or not self.saved:
            minutes = DEFAULT_MINUTES if minutes is None else minutes
            if not isinstance(minutes, numbers.Real) or not 0 < minutes <= 10**6:
                raise PresidentError(
                    f"minutes must be above 0, up to a million, not {brief(minutes)}."
                )
            training["budget"] = ["seconds", training["seconds"] + 60 * float(minutes)]
        elif self._progress() >= 1:
            raise PresidentError("This run has used its budget. Add --minutes or --steps for more.")

    def _progress(self) -> float:
        unit, total = self.training["budget"]
        return self.training[unit] / total

    def _trainer(self, device_name: str) -> Trainer:
        from president_env.training.maskable import MaskableTrainer
        from president_env.training.network import choose_device
        from president_env.training.self_play import SelfPlay

        # Hashed, so that training meets neither the arena's deals nor, resumed, its own again.
        seed = np.random.SeedSequence(
            [self.training["seed"], self.training["steps"], 1]
        ).generate_state(1)
        common = self.rules, self.config, seed.item(), choose_device(device_name)
        if self.training["trainer"] == "maskable_ppo":
            return MaskableTrainer(*common, self.opponents, self.saved)
        opponent = entrant(self.opponents[0], self.rules) if self.opponents else None
        return SelfPlay(*common, opponent, self.saved or self.start_from)

    def _loop(self, trainer: Trainer, log: Any, show: Callable[[float, str], None]) -> None:
        training, latest = self.training, ""
        if not training["evaluations"]:  # also compiles the engine, off the clock
            show(0, "starting")
            training["evaluations"].append({"steps": 0, **evaluate(trainer.checkpoint())})
        started, saved_at = time.monotonic() - training["seconds"], training["seconds"]
        with _deferred_interrupt() as interrupted:
            while (before := self._progress()) < 1 and not interrupted.is_set():
                steps, figures = trainer.learn(before)
                if not all(map(math.isfinite, figures.values())):
                    raise PresidentError(
                        "Training diverged. The last checkpoint stands; lower the rate."
                    )
                training["steps"] += steps
                training["seconds"] = time.monotonic() - started
                due = int(self._progress() * EVALUATIONS) > int(before * EVALUATIONS)
                if due:
                    wins = evaluate(trainer.checkpoint())
                    training["evaluations"].append({"steps": training["steps"], **wins})
                    figures |= {f"wins/{name}": estimate[0] for name, estimate in wins.items()}
                    latest = "".join(f", {e[0]:.0%} against {name}" for name, e in wins.items())
                if due or training["seconds"] > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                    saved_at = training["seconds"]
                    self._save(trainer)
                if due:
                    draw_curve(self.folder / CURVE_FILE, training["evaluations"], self.rules)
                for name, value in figures.items():
                    log.add_scalar(name, value, training["steps"])
                show(self._progress(), f"{training['steps']:,} steps{latest}")
            self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        checkpoint = dataclasses.replace(trainer.checkpoint(), training=self.training)
        save_checkpoint(self.folder / FILE_NAME, checkpoint)


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C waits for the block's end, so that no half-made update is saved."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    before = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, before)
    if interrupted.is_set():
        raise KeyboardInterrupt
