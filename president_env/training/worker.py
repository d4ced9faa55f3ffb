"""What every job of a run does. The first job leads, and the others do as it tells them."""

import contextlib
import dataclasses
import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from president_env.agents.blame import FAILURES, cause
from president_env.errors import PresidentError, brief
from president_env.networks.checkpoint import Checkpoint
from president_env.options import Rules
from president_env.training import curve
from president_env.training.dense import export_layers
from president_env.training.exporting import Exporter
from president_env.training.group import Group, LostContactError
from president_env.training.job import Job, Trainer
from president_env.training.plan import Plan
from president_env.training.state import Arrays, export_state, restore_state


class Worker:
    """A job with its trainer. All jobs run each of its methods together, but for `checkpoint`."""

    def __init__(self, plan: Plan, group: Group, device: torch.device) -> None:
        self.plan, self.group = plan, group
        self.job = job = Job(plan, group, device)
        kind = plan.trainer()
        self._name = getattr(kind, "__name__", brief(kind))
        torch.manual_seed(plan.seed)  # so that every job builds the same weights
        with self._blaming():
            self.trainer: Trainer = kind(job)
        torch.manual_seed(job.seed)
        network = getattr(self.trainer, "network", None)
        if not (hasattr(network, "featurizer") and callable(getattr(self.trainer, "learn", None))):
            raise PresidentError(
                f"The trainer {self._name} needs a method `learn`, and an attribute `network` with "
                "what job.network() gave."
            )
        if plan.resuming:
            for prefix, thing in job.kept.items():
                restore_state(prefix, thing, plan.resuming.trainer_state)
            for shared in job.shared.values():
                shared.drop_others_state()
        self._exporter = Exporter(network)

    def order(self, method: str, *arguments: Any) -> Any:
        """As the first job, have all the jobs call a method. Return what it gives here."""
        self.group.sent((method, arguments))
        return getattr(self, method)(*arguments)

    def follow(self) -> None:
        """As any other job, do what the first one orders, until it ends this process."""
        while True:
            method, arguments = self.group.sent(None)
            getattr(self, method)(*arguments)

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        """Learn for a round. Return the decisions of all the jobs, and this job's metrics."""
        with self._blaming():
            answer = self.trainer.learn(progress)
        try:
            steps, metrics = answer
            metrics = {str(name): float(value) for name, value in metrics.items()}
            if not isinstance(steps, numbers.Integral) or steps < 0:
                raise ValueError
        except (TypeError, ValueError, AttributeError):
            raise PresidentError(
                f"{self._name}.learn must return a number of decisions and a dict of numbers, not "
                f"{brief(answer)}."
            ) from None
        if faulty := [name for name, value in metrics.items() if not math.isfinite(value)]:
            raise PresidentError(
                f"Training diverged: {faulty[0]} is NaN or infinite. The last checkpoint stands; "
                "lower the rate."
            )
        return round(self.group.totals("the end of a round", int(steps))[0]), metrics

    def state(self) -> Arrays:
        """Return all that is needed to resume: the first job's, with every job's moments."""
        arrays: Arrays = {}
        moments: Arrays = {}
        for prefix, thing in self.job.kept.items():
            if prefix in self.job.shared:
                moments |= export_state(prefix, thing)
            elif self.group.number == 0:
                arrays |= export_state(prefix, thing)
        for sender in range(1, self.group.size):
            arrays |= self.group.sent(moments, sender)
        return arrays | moments

    def evaluate(
        self, policy: Checkpoint, tables: tuple[Rules, ...], sets: int
    ) -> dict[str, list[float]]:
        """Play the matches of one point of the learning curve, a share of them in each job."""
        shares = torch.from_numpy(
            curve.play(policy, tables, sets, self.group.number, self.group.size)
        )
        self.group.add_up(shares)
        return curve.summary(shares.numpy(), tables)

    def checkpoint(self) -> Checkpoint:
        """Return the policy as it now is, without the trainer's state."""
        trainer, start = self.trainer, self.plan.start
        sample = bool(getattr(trainer, "sample", False) or (start and start.sample))
        value_layers = start.value_layers if start else ()
        if hasattr(trainer, "value_network"):
            value_layers = export_layers(trainer.value_network or ()) or value_layers
        else:  # it would be of another policy by the end of the run
            value_layers = ()
        blank = Checkpoint(trainer.network.featurizer, value_layers=value_layers, sample=sample)
        checkpoint = self._exporter.checkpoint(blank)
        layers = *checkpoint.layers, *checkpoint.move_layers, *value_layers
        weights = (array for layer in layers for array in layer)
        if not all(np.isfinite(array).all() for array in weights):
            raise PresidentError("Training diverged. The last checkpoint stands; lower the rate.")
        return dataclasses.replace(checkpoint, training={"mixed": self.plan.mixed})

    @contextlib.contextmanager
    def _blaming(self) -> Iterator[None]:
        """Tell a fault in a user's trainer at the user's own line."""
        try:
            yield
        except (PresidentError, LostContactError):
            raise
        except FAILURES as error:
            raise PresidentError(f"The trainer {self._name} failed with {cause(error)}") from error
