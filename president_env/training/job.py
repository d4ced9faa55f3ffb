"""What a trainer is, and the `Job` that gives it a network, tables and a place for its state."""

import inspect
from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from president_env.agents.blame import FAILURES, cause
from president_env.errors import PresidentError, brief
from president_env.networks.batches import Sizes
from president_env.networks.checkpoint import Checkpoint
from president_env.networks.featurizers import Featurizer, network_inputs
from president_env.options import Rules
from president_env.training.config import BaseConfig
from president_env.training.dense import DenseNetwork
from president_env.training.experience import Experience
from president_env.training.exporting import start_from
from president_env.training.group import Group
from president_env.training.network import Network
from president_env.training.plan import Plan
from president_env.training.scorer import MoveScorer
from president_env.training.sharing import SharedSteps
from president_env.training.tables import Tables

AnyOptimizer = TypeVar("AnyOptimizer", bound=Optimizer)
SHAPING = {"widths", "action_values"}  # the settings that a network's class may ask for


class Trainer(Protocol):
    """An algorithm that `train` can run. Its class is called with a `Job`, once in each process.

    The class may have a dataclass `Settings`, whose fields have defaults that are numbers,
    switches, texts or tuples of numbers. They are then keywords of `train`, and the job has them.

    Attributes:
        network: what the job's `network` gave. The run's agent plays its move with the highest
            logit, or draws one from their softmax if the trainer has a true `sample`.
    """

    network: Any

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        """Learn for a round, at this fraction of the run. Return its decisions and any metrics.

        The run is evaluated, saved and stopped between two rounds, so keep them to a few seconds.
        """


class Job:
    """One process of a run, as its trainer sees it.

    Attributes:
        settings: an instance of the trainer's `Settings`.
        rules: the run's.
        device: torch's.
        number: which job this is, from 0.
        count: how many jobs the run has.
        seed: this job's own. It changes when the run is resumed.
        rng: a numpy generator from that seed.
    """

    def __init__(self, plan: Plan, group: Group, device: torch.device) -> None:
        self._plan, self._group = plan, group
        self.settings: Any = plan.settings()
        self.rules: Rules = plan.rules
        self.opponents = plan.opponents
        self.start: Checkpoint | None = plan.start
        self.device, self.number, self.count = device, group.number, group.size
        self.seed = int(np.random.SeedSequence([plan.seed, group.number]).generate_state(1)[0])
        self.rng = np.random.default_rng([self.seed, 1])
        self.kept: dict[str, nn.Module | Optimizer] = {}  # by the prefix of its arrays' names
        self.shared: dict[str, SharedSteps] = {}  # likewise

    def network(self) -> Network:
        """Build the run's network: the one that `train` was given, or else one of ours.

        It has the weights of any `start_from`. The first one that is built goes into checkpoints.
        """
        featurizer = self._featurizer()
        ours = MoveScorer if self.start and self.start.move_layers else DenseNetwork
        module = _built(self._plan.network() or ours, featurizer, self._plan.config)
        if self.start and isinstance(module, nn.Module):
            start_from(module, self.start)
        network = Network(module, featurizer, self.device)
        network.use_bfloat16_if_it_can()
        self.kept.setdefault("network.", module)
        return network

    def tables(self, network: Network) -> Tables:
        """Set up this job's share of the run's tables, at which `network` is to play."""
        tables = Tables(self._plan, network, self.seed, self.number, self.count)
        chances = tables.rewards.chances
        self.kept.setdefault("chances.network.", chances)
        self.kept.setdefault("chances.", chances.optimizer)
        return tables

    def share(self, optimizer: AnyOptimizer, max_norm: float | None = None) -> AnyOptimizer:
        """Make any of torch's optimizers serve the whole run, and return it.

        Its `step` then averages the gradients of all the jobs, and shrinks them to `max_norm`. So
        every job must take as many steps as the others. Its state goes into the checkpoints.
        """
        prefix = f"optimizer_{len(self.shared)}." if self.shared else ""
        self.kept[prefix] = optimizer
        self.shared[prefix] = SharedSteps(optimizer, self._group, max_norm)
        return optimizer

    def keep(self, name: str, module: nn.Module) -> None:
        """Save another module, such as a target network, and restore it when the run resumes."""
        if f"{name}." in self.kept or not isinstance(module, nn.Module):
            raise PresidentError(
                f"keep takes a new name and a module, and {brief(name)} is not that."
            )
        self.kept[f"{name}."] = module

    def minibatches(self, experience: Experience, size: int) -> Iterator[Experience]:
        """Yield one epoch of shuffled minibatches, as many in each job.

        `size` counts the decisions of a step in all the jobs together.
        """
        shape = self.minibatch_shape(experience.size, size)
        for rows in np.resize(self.rng.permutation(experience.size), shape):
            yield experience.take(rows)

    def minibatch_shape(self, rows: int, size: int) -> tuple[int, int]:
        # How many minibatches each job makes of its rows, and their size there. All have one size,
        # because each new size costs torch a compilation. A job without any rows stops them all.
        total, idle = self._group.totals("minibatches", rows, rows == 0)
        count = 0 if idle else max(round(total / size), 1)
        return count, max(min(size, round(total)) // self.count, 1)

    def _featurizer(self) -> Featurizer:
        if self.start:
            return self.start.featurizer
        config = self._plan.config
        scores = getattr(config, "match_weight", 0) > 0
        return network_inputs(
            self.rules, history=config.history, scores=scores, version=config.version
        )


def _built(kind: Any, featurizer: Featurizer, config: BaseConfig) -> Any:
    """Call a network's class with the sizes, and with those of the `SHAPING` settings it names."""
    try:
        names = inspect.signature(kind).parameters.keys() & vars(config).keys() & SHAPING
        named = {name: getattr(config, name) for name in names}
        return kind(Sizes.of(featurizer), **named)
    except FAILURES as error:
        name = getattr(kind, "__name__", brief(kind))
        raise PresidentError(f"Cannot build the network {name}(sizes): {cause(error)}") from error
