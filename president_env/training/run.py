"""`train`: the budget, logs, evaluation and checkpoints that all trainers share."""

import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from president_env.agents.base import Agent
from president_env.agents.network import NeuralAgent, check_spaces
from president_env.networks.checkpoint import Checkpoint, save_checkpoint
from president_env.agents.registry import BUILT_IN, AgentLike, Entrant, entrant, one_or_more
from president_env.encoding.versions import encoding_of
from president_env.envs.pools import Opponents, read_opponents
from president_env.errors import PresidentError, brief, require, whole_number
from president_env.files import PathLike
from president_env.options import (
    Rules,
    RulesLike,
    make_rules,
    rules_label,
    spell,
    split_rule_options,
)
from president_env.progress import progress_bar, work_clock
from president_env.rules.shuffle import check_seed
from president_env.stopping import deferred_stop
from president_env.training.config import (
    FINE_TUNING,
    MIXED,
    SELF_PLAY,
    SELF_PLAY_ONLY,
    Config,
    make_config,
)
from president_env.training.curve import BASELINES, CURVE_FILE, draw_curve, evaluate, flat
from president_env.training.folder import RunFolder
from president_env.training.mixed import EVALUATION_TABLES, is_mixed

Callback: TypeAlias = Callable[[dict[str, float], Agent], object]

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
    opponents: Opponents | None = None,
    self_play: bool = False,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    resume: bool = False,
    progress: bool = False,
    start_from: AgentLike | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Path:
    """Train an agent in the folder `out`, which `make_agent` then takes.

    Args:
        rules: by default the classic game. With "mixed", self-play draws tables of all sizes and
            house rules from the seed, and the agent can then play any table.
        opponents: MaskablePPO learns one seat against these, or a pool; by default "tips".
        self_play: instead, one policy learns in all seats.
        minutes: the budget; by default five.
        steps: the budget in decisions. Unlike one in minutes, it gives a repeatable run.
        seed: by default 0.
        resume: go on with the run in `out`: for this much more, or else to its budget's end.
        start_from: a checkpoint, a run's folder or "champion", whose policy the run starts with.
            The default settings are then gentler.
        callback: called at each evaluation with the figures and the agent as it then is. If it
            returns False, the run is saved and stops.
        settings: the trainer's, such as `widths` and `rate`, and any option of the rules.
    """
    if self_play and opponents is not None:
        raise PresidentError("Self-play has no opponents: give one or the other.")
    trainer = "self_play" if self_play else None if opponents is None else "maskable_ppo"
    run = Run(out, rules, trainer, opponents, seed, settings, resume, start_from)
    return run.go(minutes, steps, device, progress, callback)


class Run:
    """A run's `training`, which every checkpoint stores: what was asked, and how far it has got."""

    def __init__(
        self,
        out: PathLike,
        rules: RulesLike | None,
        trainer: str | None,
        opponents: Opponents | None,
        seed: int | None,
        settings: dict[str, Any],
        resume: bool = False,
        start_from: AgentLike | None = None,
    ) -> None:
        if resume and start_from is not None:
            raise PresidentError("Resume a run or start from a policy, not both.")
        self.folder = RunFolder(out, resume)
        saved, (options, settings) = self.folder.saved, split_rule_options(settings)
        before = saved.training if saved else {}
        self.mixed = is_mixed(rules) if rules else before.get("mixed", False)
        if self.mixed and options:
            raise PresidentError(
                f"Mixed tables draw their own options, so {min(options)} cannot be set."
            )
        rules = "classic" if self.mixed else rules
        self.rules: Rules = make_rules(rules or _own_rules(saved, start_from), **options)
        self.start = saved if start_from is None else _policy_of(start_from, self.rules)
        trainer = trainer or before.get("trainer", "maskable_ppo")
        if self.mixed and trainer != "self_play":
            raise PresidentError("Mixed tables are for self-play only.")
        self.evaluated_at = EVALUATION_TABLES if self.mixed else (self.rules,)
        if opponents is None:
            if before.get("opponent_objects"):
                raise PresidentError(
                    f"The run in {out} played against objects, which a checkpoint cannot hold. "
                    "Resume it from Python, and pass them again as opponents=."
                )
            opponents = before.get("opponents", [] if trainer == "self_play" else "tips")
        self.opponents = one_or_more(opponents)
        if trainer == "maskable_ppo":
            read_opponents(self.opponents, self.rules, "numpy")
        self.config = self._config(trainer, settings)
        asked = {
            "trainer": trainer,
            "opponents": list(map(self._name, self.opponents)),
            "seed": before.get("seed", 0) if seed is None else check_seed(seed),
            "opponent_objects": any(map(_has_object, self.opponents)),
            "mixed": self.mixed,
        }
        if saved:
            was = asked | {"mixed": False} | before | {"rules": rules_label(saved.rules)}
            for name, value in (asked | {"rules": rules_label(self.rules)}).items():
                if was[name] != value:
                    raise PresidentError(f"The run in {out} has {name} {was[name]}, not {value}.")
        fresh: dict[str, Any] = {"steps": 0, "seconds": 0.0, "evaluations": []}
        self.training: dict[str, Any] = fresh | before | asked
        self.training["config"] = dataclasses.asdict(self.config)
        if start_from is not None:
            self.training["start_from"] = self._name(start_from)

    def _name(self, agent: Any) -> Any:
        if isinstance(agent, Mapping):
            return {self._name(member): float(weight) for member, weight in agent.items()}
        name = entrant(agent, self.rules).name
        # Stored as it is, a folder's name would mean the built-in agent on resuming.
        return f"./{name}" if isinstance(agent, os.PathLike) and name.lower() in BUILT_IN else name

    def _config(self, trainer: str, settings: dict[str, Any]) -> Config:
        defaults: dict[str, Any] = {} if trainer == "maskable_ppo" else dict(SELF_PLAY)
        defaults, fixed = defaults | (MIXED if self.mixed else {}), list[str]()
        needed = 1 if self.mixed else encoding_of(self.rules).version
        defaults["version"] = self.start.version if self.start else needed
        if self.start:
            its_own, fixed = self.start.training.get("config", {}), ["widths", "history", "version"]
            if self.folder.saved:
                defaults = (MIXED if self.mixed else {}) | its_own
                fixed += ["optimizer", "appraise"]
            else:
                defaults |= FINE_TUNING | {"widths": [len(b) for _, b in self.start.layers[:-1]]}
                # Other rewards would spend the run on changing its aim.
                defaults |= {
                    name: its_own[name] for name in ("rewards", "history") if name in its_own
                }
        was, config = make_config(defaults, {}), make_config(defaults, settings)
        if config.version < needed or self.mixed and self.start and not self.start.general:
            raise PresidentError("These tables need version 1, and any network from its self-play.")
        if self.mixed and config.rewards:
            raise PresidentError("Mixed tables differ in their places, so rewards cannot be set.")
        if config.presets and not self.mixed:
            raise PresidentError("presets is a setting of --rules mixed only.")
        for name in SELF_PLAY_ONLY if trainer == "maskable_ppo" else ():
            if getattr(config, name) != getattr(Config, name):
                raise PresidentError(f"{name} is a setting of --self-play only.")
        if self.folder.saved and not was.match_weight:
            fixed.append("match_weight")  # its network has no inputs for the scores
        for name in fixed:
            if getattr(config, name) != getattr(was, name):
                raise PresidentError(
                    f"The network that this run goes on from has {name} {spell(getattr(was, name))}"
                    ", which cannot change."
                )
        config.place_rewards(self.rules)
        return config

    def go(
        self,
        minutes: float | None,
        steps: int | None,
        device: str,
        progress: bool,
        callback: Callback | None = None,
    ) -> Path:
        self._set_budget(minutes, steps)
        if callback is not None and not callable(callback):
            raise PresidentError(f"callback must be a function, not {brief(callback)}.")
        require("sb3_contrib", "train")
        from torch.utils.tensorboard import SummaryWriter

        from president_env.training.network import flushing_denormals, own_generators

        with own_generators():
            trainer = self._trainer(device)
            if self.folder.saved:
                trainer.restore(self.folder.saved)
            with self.folder.claimed():
                self._save(trainer)
                log = SummaryWriter(self.folder.path / "tensorboard")
                with log, progress_bar(progress) as show, flushing_denormals():
                    self._loop(trainer, log, show, callback or (lambda *_: None))
        return self.folder.path

    def _set_budget(self, minutes: float | None, steps: int | None) -> None:
        training = self.training
        if minutes is not None and steps is not None:
            raise PresidentError("Give minutes or steps, not both.")
        if steps is not None:
            training["budget"] = [
                "steps",
                training["steps"] + whole_number("steps", steps, 1, 10**13),
            ]
        elif minutes is not None or not self.folder.saved:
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
            return MaskableTrainer(*common, self.opponents, self.start)
        opponent = entrant(self.opponents[0], self.rules) if self.opponents else None
        return SelfPlay(*common, opponent, self.start, self.mixed)

    def _loop(
        self, trainer: Trainer, log: Any, show: Callable[[float, str], None], callback: Callback
    ) -> None:
        training, latest, going = self.training, "", True
        if not training["evaluations"]:
            show(0, "starting")
            going = self._evaluate(trainer, {}, callback)
        started, saved_at = work_clock() - training["seconds"], training["seconds"]
        with deferred_stop() as stopped:  # so that no half-made update is saved
            while going and (before := self._progress()) < 1 and not stopped.is_set():
                steps, figures = trainer.learn(before)
                if not all(map(math.isfinite, figures.values())):
                    raise PresidentError(
                        "Training diverged. The last checkpoint stands; lower the rate."
                    )
                training["steps"] += steps
                training["seconds"] = work_clock() - started
                if int(self._progress() * EVALUATIONS) > int(before * EVALUATIONS):
                    going, saved_at = (
                        self._evaluate(trainer, figures, callback),
                        training["seconds"],
                    )
                    wins = {name: training["evaluations"][-1][name][0] for name in BASELINES}
                    figures |= {f"wins/{name}": share for name, share in wins.items()}
                    latest = "".join(
                        f", {share:.0%} against {name}" for name, share in wins.items()
                    )
                    draw_curve(
                        self.folder.path / CURVE_FILE, training["evaluations"], self.evaluated_at
                    )
                elif training["seconds"] > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                    saved_at = training["seconds"]
                    self._save(trainer)
                for name, value in figures.items():
                    log.add_scalar(name, value, training["steps"])
                show(self._progress(), f"{training['steps']:,} steps{latest}")
            self._save(trainer)

    def _evaluate(self, trainer: Trainer, figures: dict[str, float], callback: Callback) -> bool:
        """Saves first, since the callback may fail. Returns whether the run goes on."""
        checkpoint, training = trainer.checkpoint(), self.training
        training["evaluations"].append(
            {"steps": training["steps"], **evaluate(checkpoint, self.evaluated_at)}
        )
        self._save(trainer)
        told = flat(training["evaluations"][-1]) | {"seconds": training["seconds"]} | figures
        answer = callback(told, NeuralAgent(checkpoint, self.rules, 0))
        return not (isinstance(answer, bool | np.bool_) and not answer)

    def _save(self, trainer: Trainer) -> None:
        checkpoint = dataclasses.replace(trainer.checkpoint(), training=self.training)
        save_checkpoint(self.folder.checkpoint, checkpoint)


def _has_object(opponent: object) -> bool:
    """Whether an opponent, or any in a pool, cannot be made again from its name."""
    members = opponent if isinstance(opponent, Mapping) else [opponent]
    return not all(isinstance(member, str | os.PathLike) for member in members)


def _own_rules(saved: Checkpoint | None, start_from: AgentLike | None) -> RulesLike:
    if start_from is not None:
        saved = _weights(entrant(start_from, None))
    return saved.rules if saved else "classic"


def _weights(agent: Entrant) -> Checkpoint | None:
    return agent.given.policy() if isinstance(agent.given, NeuralAgent) else agent.policy


def _policy_of(agent: AgentLike, rules: Rules) -> Checkpoint:
    found = entrant(agent, rules)
    if (policy := _weights(found)) is None:
        raise PresidentError(f"{found.name} has no weights to start from.")
    if len(policy.layers) < 2:
        raise PresidentError(f"{found.name} has no hidden layer, which the trainers need.")
    check_spaces(policy, rules)
    return policy
