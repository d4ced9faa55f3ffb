"""Our own trainer: PPO straight on the engine, in every seat or in one seat against opponents.

A hand is a whole episode for each seat: its reward stands for all that it does for the match.
"""

import math
import time

import torch

from president_env.training.config import SelfPlayConfig
from president_env.training.dense import DenseNetwork, ValueAndBeliefs, load_layers
from president_env.training.experience import Experience
from president_env.training.hidden import hands_shape
from president_env.training.importance_sampling import minibatches
from president_env.training.job import Job
from president_env.training.ppo import ActorCritic
from president_env.training.soap import Soap

MAX_GRADIENT_NORM = 1.0
# While the policy learns, values and beliefs learn from only one minibatch in so many. Learning
# from each would take a fifth of the run.
STEPS_FOR_VALUE_NETWORK = 4


class SelfPlay:
    """This `Trainer` plays a round at all its tables, and then makes one epoch of PPO on it."""

    Settings = SelfPlayConfig

    def __init__(self, job: Job) -> None:
        self.job = job
        self.config: SelfPlayConfig = job.settings
        self.sample = self.config.kl > 0  # an equilibrium mixes its moves
        self.network = job.network()
        self.value_network = self._value_network()
        hands = hands_shape(job.rules, self.network.featurizer.general)
        self.model = ActorCritic(self.network, hands, self.value_network, self.config.action_values)
        # Checkpoints have these within our own network, and a user's may have a `critic` itself.
        within = "network." if isinstance(self.network.module, DenseNetwork) else ""
        job.keep(f"{within}critic", self.model.critic)
        if self.value_network:
            job.keep(f"{within}appraiser", self.value_network)
        optimizer = Soap if self.config.optimizer == "soap" else torch.optim.Adam
        self.optimizer = job.share(optimizer(self.model.parameters()), MAX_GRADIENT_NORM)
        self.tables = job.tables(self.network)
        self.updates = 0

    def _value_network(self) -> ValueAndBeliefs | None:
        """Return the value and belief network, if the run trains one, with any known weights."""
        featurizer, start = self.network.featurizer, self.job.start
        if not (self.config.appraise and featurizer.general and "inputs" in self.network.arguments):
            return None
        known = start.value_layers if start else ()
        width = len(known[0][1]) if known else max(3 * self.config.widths[-1] // 4, 1)
        network = ValueAndBeliefs(featurizer.inputs, width)
        if known:
            load_layers(network, known)
        return network

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        started, config = time.perf_counter(), self.config
        experience = self.tables.play(
            config.temperature,
            gae_lambda=config.gae_lambda,
            critic=self.model.values,
            prune=config.prune,
        )
        metrics = self.update(experience, progress)
        share = self.tables.environment_seconds / (time.perf_counter() - started)
        return experience.size, metrics | {"time/environment_share": share}

    def update(self, experience: Experience, progress: float) -> dict[str, float]:
        """Take a step for each minibatch, of which each job has a part. Return the last metrics."""
        config, model = self.config, self.model
        self.optimizer.param_groups[0]["lr"], entropy_weight = config.schedule(progress)
        policy_learns = progress >= config.warm_up
        count, size = self.job.minibatch_shape(
            math.ceil(experience.size * config.keep), config.batch
        )
        metrics: dict[str, torch.Tensor] = {}
        for minibatch in minibatches(experience, config.keep, (count, size), self.job.rng):
            loss, metrics = model.loss(minibatch, config, entropy_weight)
            its_turn = self.updates % STEPS_FOR_VALUE_NETWORK == 0 or not policy_learns
            if self.value_network and its_turn:
                loss = loss + model.value_network_loss(minibatch)
            self.optimizer.zero_grad()
            loss.backward()
            if not policy_learns:
                self.network.zero_grad()
            self.optimizer.step()
            self.updates += 1
        return {name: metric.item() for name, metric in metrics.items()}
