"""`train`: the loop that all trainers share, with its logs, evaluations and checkpoints."""

import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.pools import Opponents, read_opponents
from president_env.agents.registry import AgentLike, entrant, name_of, one_or_more
from president_env.agents.trained_rules import rules_for
from president_env.engine.asking import Agent
from president_env.errors import PresidentError, brief, require
from president_env.files import PathLike
from president_env.networks.checkpoint import Checkpoint, save_checkpoint
from president_env.options import RulesLike, make_rules, split_rule_options
from president_env.progress import progress_bar, work_clock
from president_env.stopping import deferred_stop
from president_env.training.config import SelfPlayConfig
from president_env.training.curve import BASELINES, CURVE_FILE, draw_curve, evaluate, flat
from president_env.training.folder import RunFolder
from president_env.training.mixed import EVALUATION_TABLES, is_mixed
from president_env.training.plan import Plan, Request, resolve

Callback: TypeAlias = Callable[[dict[str, float], Agent], object]

EVALUATIONS = 10  # in a run
SECONDS_BETWEEN_CHECKPOINTS = 20


class Trainer(Protocol):
    """A trainer learns round by round, and can be stopped and resumed between two."""

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        """Learn for a round, at this fraction of the run. Return its steps and its metrics."""

    def checkpoint(self) -> Checkpoint:
        """Return the policy, with the trainer's own state."""

    def restore(self, checkpoint: Checkpoint) -> None:
        """Take up the state that `checkpoint` stored."""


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
        rules: by default those of the checkpoint that it starts from or plays against, and else the
            classic game. With "mixed", self-play draws tables of all sizes and house rules from the
            seed, and the agent can then play any table.
        opponents: MaskablePPO learns one seat against these, or a pool; by default "tips".
        self_play: instead, one policy learns in all seats.
        minutes: the budget; by default five.
        steps: the budget in decisions. Unlike one in minutes, it gives a repeatable run.
        seed: by default 0.
        resume: go on with the run in `out`: for this much more, or else to its budget's end.
        start_from: a checkpoint, a run's folder or "champion", whose policy the run starts with.
            The default settings are then gentler.
        callback: called at each evaluation with the metrics and the agent as it then is. If it
            returns False, the run is saved and stops.
        settings: the trainer's, such as `widths` and `rate`, and any option of the rules.
    """
    if self_play and opponents is not None:
        raise PresidentError("Self-play has no opponents: give one or the other.")
    if resume and start_from is not None:
        raise PresidentError("Resume a run or start from a policy, not both.")
    folder, (options, settings) = RunFolder(out, resume), split_rule_options(settings)
    saved = folder.saved
    mixed = is_mixed(rules) if rules else bool(saved and saved.training.get("mixed"))
    if mixed and options:
        raise PresidentError(
            f"Mixed tables draw their own options, so {min(options)} cannot be set."
        )
    if mixed or not rules:
        earlier = saved if start_from is None or mixed else policy_of(start_from, None)
        rules = earlier.rules if earlier else rules_for(one_or_more(opponents), None)
    request = Request(
        rules=make_rules(rules, **options),
        mixed=mixed,
        trainer="self_play" if self_play else None if opponents is None else "maskable_ppo",
        opponents=opponents,
        seed=seed,
        minutes=minutes,
        steps=steps,
        start_from=start_from,
        settings=settings,
    )
    return Run(folder, request).go(device, progress, callback)


def policy_of(agent: AgentLike, rules: RulesLike | None) -> Checkpoint:
    """Return the network of an agent to start from, for these rules or else for its own."""
    found = entrant(agent, rules)
    given = found.given if isinstance(found.given, NeuralAgent) else None
    policy = given.checkpoint.for_rules(given.rules) if given else found.policy
    if policy is None:
        raise PresidentError(f"{name_of(agent)} has no weights to start from.")
    if len(policy.layers) < 2:
        raise PresidentError(f"{name_of(agent)} has no hidden layer, which the trainers need.")
    return policy if rules is None else policy.for_rules(make_rules(rules))


class Run:
    """The run that carries out a request in its folder."""

    def __init__(self, folder: RunFolder, request: Request) -> None:
        start = None if request.start_from is None else policy_of(request.start_from, request.rules)
        self.folder, self.plan = folder, resolve(request, folder.saved, start)
        self.training = self.plan.training
        self.evaluated_at = EVALUATION_TABLES if request.mixed else (request.rules,)
        if self.plan.opponents:  # a bad one is refused before torch is imported
            read_opponents(self.plan.opponents, request.rules, "numpy")

    def go(self, device: str, progress: bool, callback: Callback | None) -> Path:
        """Train until the budget is spent or the run is stopped, and return its folder."""
        if callback is not None and not callable(callback):
            raise PresidentError(f"callback must be a function, not {brief(callback)}.")
        require("sb3_contrib", "train")
        from torch.utils.tensorboard import SummaryWriter

        from president_env.training.network import flushing_denormals, own_generators

        with own_generators():
            trainer = _trainer(self.plan, device)
            if self.folder.saved:
                trainer.restore(self.folder.saved)
            with self.folder.claimed():
                self._save(trainer)
                # A killed run may have logged steps after its last checkpoint, and those are lost.
                first_step = self.training["steps"] + 1
                log = SummaryWriter(self.folder.path / "tensorboard", purge_step=first_step)
                with log, progress_bar(progress) as show, flushing_denormals():
                    self._loop(trainer, log, show, callback or (lambda *_: None))
        return self.folder.path

    def _progress(self) -> float:
        unit, total = self.training["budget"]
        return self.training[unit] / total

    def _loop(
        self, trainer: Trainer, log: Any, show: Callable[[float, str], None], callback: Callback
    ) -> None:
        """Learn round by round. Evaluate at each tenth of the budget, and save now and then."""
        training, latest, going = self.training, "", True
        if not training["evaluations"]:
            show(0, "starting")
            going = self._evaluate(trainer, {}, callback)
        started, saved_at = work_clock() - training["seconds"], training["seconds"]
        with deferred_stop() as stopped:  # so that no half-made update is saved
            while going and (before := self._progress()) < 1 and not stopped.is_set():
                steps, metrics = trainer.learn(before)
                if not all(map(math.isfinite, metrics.values())):
                    raise PresidentError(
                        "Training diverged. The last checkpoint stands; lower the rate."
                    )
                training["steps"] += steps
                training["seconds"] = work_clock() - started
                if int(self._progress() * EVALUATIONS) > int(before * EVALUATIONS):
                    going = self._evaluate(trainer, metrics, callback)
                    saved_at = training["seconds"]
                    wins = {name: training["evaluations"][-1][name][0] for name in BASELINES}
                    metrics |= {f"wins/{name}": share for name, share in wins.items()}
                    latest = "".join(
                        f", {share:.0%} against {name}" for name, share in wins.items()
                    )
                    draw_curve(
                        self.folder.path / CURVE_FILE, training["evaluations"], self.evaluated_at
                    )
                elif training["seconds"] > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                    saved_at = training["seconds"]
                    self._save(trainer)
                for name, value in metrics.items():
                    log.add_scalar(name, value, training["steps"])
                show(self._progress(), f"{training['steps']:,} steps{latest}")
            self._save(trainer)

    def _evaluate(self, trainer: Trainer, metrics: dict[str, float], callback: Callback) -> bool:
        """Evaluate and save before the callback, which may fail. Return whether to go on."""
        checkpoint, training = self._checkpoint(trainer), self.training
        training["evaluations"].append(
            {"steps": training["steps"], **evaluate(checkpoint, self.evaluated_at)}
        )
        save_checkpoint(self.folder.checkpoint, checkpoint)
        told = flat(training["evaluations"][-1]) | {"seconds": training["seconds"]} | metrics
        answer = callback(told, NeuralAgent(checkpoint, self.plan.rules))
        return not (isinstance(answer, bool | np.bool_) and not answer)

    def _checkpoint(self, trainer: Trainer) -> Checkpoint:
        return dataclasses.replace(trainer.checkpoint(), training=self.training)

    def _save(self, trainer: Trainer) -> None:
        save_checkpoint(self.folder.checkpoint, self._checkpoint(trainer))


def _trainer(plan: Plan, device_name: str) -> Trainer:
    from president_env.training.maskable import MaskableTrainer
    from president_env.training.network import choose_device
    from president_env.training.self_play import SelfPlay

    rules, config, training = plan.rules, plan.config, plan.training
    device = choose_device(device_name)
    # Hashed, so that training meets neither the arena's deals nor, resumed, its own again.
    seed = np.random.SeedSequence([training["seed"], training["steps"], 1]).generate_state(1).item()
    if not isinstance(config, SelfPlayConfig):
        return MaskableTrainer(rules, config, seed, device, plan.opponents, plan.start)
    opponent = entrant(plan.opponents[0], rules) if plan.opponents else None
    return SelfPlay(rules, config, seed, device, opponent, plan.start, training["mixed"])
