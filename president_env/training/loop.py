"""The loop that all trainers share, with its jobs, logs, evaluations and checkpoints."""

import contextlib
import copy
import dataclasses
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import cloudpickle
import joblib
import numpy as np
import psutil

from president_env.agents.graph import network_agent
from president_env.agents.pools import read_opponents
from president_env.engine.asking import Agent
from president_env.errors import PresidentError, brief, require, whole_number
from president_env.networks.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from president_env.options import Rules, suits_visible
from president_env.progress import progress_bar, work_clock
from president_env.stopping import deferred_stop
from president_env.training import config_file, helpers
from president_env.training.curve import BASELINES, CURVE_FILE, count_sets, draw_curve, flat
from president_env.training.folder import RunFolder
from president_env.training.mixed import EVALUATION_TABLES
from president_env.training.plan import Plan, Request, resolve, seed_after, shares_within

Callback: TypeAlias = Callable[[dict[str, float], Agent], object]

EVALUATIONS = 10  # in a run
SECONDS_BETWEEN_CHECKPOINTS = 20  # and between two drawings of the curve
MAX_JOBS = 1024
FEW_CORES = 4  # so many can share a minibatch of the default size, and still each have enough work
BYTES_FOR_A_JOB = 2**30  # with torch and numba loaded, one takes about half of this
RESTARTS = 10  # on a cluster, after a job was lost
IDLE_ROUNDS = 1000  # in a row without a decision, after which a trainer is taken to be stuck


def usable_jobs() -> int:
    """Count the cores that this process may really have, as far as there is memory for a job each.

    joblib goes by the affinity and by a container's quota. OMP_NUM_THREADS lowers the count, since
    that is how a scheduler or a user says that other work runs beside this.
    """
    cores, threads = joblib.cpu_count(), os.environ.get("OMP_NUM_THREADS", "").strip()
    if threads.isdecimal() and int(threads):
        cores = min(cores, int(threads))
    return max(min(cores, psutil.virtual_memory().available // BYTES_FOR_A_JOB), 1)


class Run:
    """The run that carries out a request in its folder."""

    def __init__(
        self,
        folder: RunFolder,
        request: Request,
        start: Checkpoint | None,
        jobs: int | None,
        ray: str | None,
        device: str,
    ) -> None:
        self.folder, self.request, self.start, self.ray_address = folder, request, start, ray
        self.jobs = None if jobs is None else whole_number("jobs", jobs, 1, MAX_JOBS)
        self.device = device
        # A bad request is refused before torch is imported, or any process is started.
        self.plan = resolve(request, folder.saved, start, self.jobs or 1)
        if self.plan.opponents:
            read_opponents(self.plan.opponents, request.rules, "numpy")
        if ray is None and (self.jobs or 1) * BYTES_FOR_A_JOB / 4 > psutil.virtual_memory().total:
            raise PresidentError(f"This machine has too little memory for {self.jobs} jobs.")

    def go(self, progress: bool, callback: Callback | None) -> Path:
        """Train until the budget is spent or the run is stopped, and return its folder."""
        if callback is not None and not callable(callback):
            raise PresidentError(f"callback must be a function, not {brief(callback)}.")
        require("torch", "train")
        from president_env.training.devices import choose_device, own_generators

        device = choose_device(self.device)
        with helpers.cluster_at(self.ray_address) as ray, contextlib.ExitStack() as claim:
            jobs = self._count_jobs(ray, device.type)
            self.plan = resolve(self.request, self.folder.saved, self.start, jobs)
            with own_generators(), progress_bar(progress) as show:
                self._claim, self._claimed = claim, False
                for restarts_left in range(RESTARTS, -1, -1):
                    try:
                        self._train(ray, device, show, callback)
                        break
                    except helpers.JobLostError as error:
                        if ray is None or not restarts_left:
                            raise
                        self._go_back(min(jobs, helpers.cores_of(ray) + 1), error)
        return self.folder.path

    def _count_jobs(self, ray: Any, device_type: str) -> int:
        if ray is not None:
            most = helpers.cores_of(ray) + 1  # the first job runs here
            if self.jobs is not None and self.jobs > most:
                raise PresidentError(
                    f"This cluster has cores for {most} jobs, and not {self.jobs}."
                )
            wanted = self.jobs or self._within_budget(max(most - 1, 1))
        elif self.jobs is None:
            # Each job would have a copy of an object, and the user may be reading or changing it.
            alone = device_type != "cpu" or self.plan.training["opponent_objects"]
            wanted = 1 if alone else self._within_budget(usable_jobs())
        else:
            wanted = self.jobs
        if wanted > 1:
            try:
                cloudpickle.dumps(self.plan)
            except Exception as error:  # pickling raises whatever an object's own code does
                if self.jobs is None and ray is None:
                    return 1
                raise PresidentError(f"This run cannot be sent to other jobs: {error}") from error
        return wanted

    def _within_budget(self, cores: int) -> int:
        """Return the default number of jobs, which a small budget in steps keeps low."""
        return max(shares_within(self.plan.training["budget"], cores), min(cores, FEW_CORES))

    def _go_back(self, jobs: int, error: Exception) -> None:
        """Plan to go on from the last checkpoint, with so many jobs."""
        warnings.warn(f"{error} The run goes on from it, with {jobs} jobs.", stacklevel=1)
        self.plan = dataclasses.replace(self.plan, jobs=jobs)
        if self._claimed:
            saved = load_checkpoint(self.folder.checkpoint)
            training, seed = saved.training, seed_after(saved.training)
            self.plan = dataclasses.replace(
                self.plan, start=saved, resuming=saved, training=training, seed=seed
            )

    def _train(
        self, ray: Any, device: Any, show: Callable[[float, str], None], callback: Callback | None
    ) -> None:
        """Start the jobs, and train with them until the run ends or one of them is lost."""
        plan = self.plan
        others = helpers.RayHelpers(ray, plan.jobs - 1) if ray else helpers.Helpers(plan.jobs - 1)
        with contextlib.ExitStack() as stack:
            stack.callback(others.end)
            require("tensorboard", "train")
            from torch.utils.tensorboard import SummaryWriter

            from president_env.training.devices import computing_on
            from president_env.training.worker import Worker

            # A job that is alone by default has more cores for its products.
            alone = plan.jobs == 1 and self.jobs is None
            stack.enter_context(computing_on(min(usable_jobs(), FEW_CORES) if alone else 1))
            group = stack.enter_context(helpers.leading(others, plan, str(device)))
            loop = Loop(Worker(plan, group, device), plan, self.folder, show, callback)
            first = loop.checkpoint()  # a network that cannot be saved leaves no folder behind
            if not self._claimed:
                self._claim.enter_context(self.folder.claimed())
                save_checkpoint(self.folder.checkpoint, first)
                config_file.write_config(self.folder.config, plan, str(device))
                self._claimed = True
            # A killed run may have logged steps after its last checkpoint, and those are lost.
            first_step = plan.training["steps"] + 1
            with SummaryWriter(self.folder.path / "tensorboard", purge_step=first_step) as log:
                loop.run(log)


class Loop:
    """The first job's part of a run: it orders the rounds, and alone writes to the folder."""

    def __init__(
        self,
        worker: Any,
        plan: Plan,
        folder: RunFolder,
        show: Callable[[float, str], None],
        callback: Callback | None,
    ) -> None:
        self.worker, self.plan, self.folder = worker, plan, folder
        self.show, self.callback = show, callback
        self.training = copy.deepcopy(plan.training)
        self.tables: tuple[Rules, ...] = EVALUATION_TABLES if plan.mixed else (plan.rules,)
        if plan.mixed and not worker.checkpoint().general:
            self.tables = tuple(rules for rules in self.tables if not suits_visible(rules))

    def run(self, log: Any) -> None:
        """Learn round by round. Evaluate at each tenth of the budget, and save now and then."""
        training, latest, going, idle = self.training, "", True, 0
        if not training["evaluations"]:
            self.show(0, "starting")
            going = self._evaluate({})
        started = work_clock() - training["seconds"]
        saved_at = training["seconds"]
        with deferred_stop() as stopped:  # so that no half-made update is saved
            while going and (before := self._progress()) < 1 and not stopped.is_set():
                began, waited = work_clock(), self.worker.group.seconds
                steps, metrics = self.worker.order("learn", before)
                if (idle := 0 if steps else idle + 1) == IDLE_ROUNDS:
                    raise PresidentError(f"The trainer has made no decision in {idle} rounds.")
                training["steps"] += steps
                training["seconds"] = work_clock() - started
                if self.plan.jobs > 1:
                    waited = self.worker.group.seconds - waited
                    metrics["time/communication_share"] = waited / (work_clock() - began)
                if int(self._progress() * EVALUATIONS) > int(before * EVALUATIONS):
                    going = self._evaluate(metrics)
                    wins = {name: training["evaluations"][-1][name][0] for name in BASELINES}
                    metrics |= {f"wins/{name}": share for name, share in wins.items()}
                    latest = "".join(f", {wins[name]:.0%} against {name}" for name in wins)
                if training["seconds"] > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                    saved_at = training["seconds"]
                    self._save_and_draw()
                for name, value in metrics.items():
                    log.add_scalar(name, value, training["steps"])
                self.show(self._progress(), f"{training['steps']:,} steps{latest}")
            self._save_and_draw()

    def checkpoint(self) -> Checkpoint:
        """Return the policy, with all that is needed to resume."""
        policy, state = self.worker.checkpoint(), self.worker.order("state")
        return dataclasses.replace(policy, training=self.training, trainer_state=state)

    def _progress(self) -> float:
        unit, total = self.training["budget"]
        return self.training[unit] / total

    def _evaluate(self, metrics: dict[str, float]) -> bool:
        """Add a point to the curve, and tell any callback. Return whether to go on."""
        policy, training = self.worker.checkpoint(), self.training
        wins = self.worker.order("evaluate", policy, self.tables, count_sets(self.tables))
        training["evaluations"].append({"steps": training["steps"], **wins})
        if self.callback is None:
            return True
        checkpoint = self.checkpoint()
        save_checkpoint(self.folder.checkpoint, checkpoint)  # first, since the callback may fail
        told = flat(training["evaluations"][-1]) | {"seconds": training["seconds"]} | metrics
        answer = self.callback(told, network_agent(checkpoint, self.plan.rules))
        return not (isinstance(answer, bool | np.bool_) and not answer)

    def _save_and_draw(self) -> None:
        save_checkpoint(self.folder.checkpoint, self.checkpoint())
        draw_curve(self.folder.path / CURVE_FILE, self.training["evaluations"], self.tables)
