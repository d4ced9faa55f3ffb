"""The tables at which one job of a run collects its experience."""

import functools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from president_env.errors import real_number
from president_env.networks.batches import Batch
from president_env.training.collector import Collector, Exploration
from president_env.training.experience import Experience
from president_env.training.mixed import SIDE_BY_SIDE, training_table
from president_env.training.network import Network, Outputs
from president_env.training.plan import Plan
from president_env.training.rewards import Rewards
from president_env.training.state import as_array

ROUNDS_BETWEEN_TABLES = 3  # with mixed rules, so that each drawn table stays for about two matches


class Tables:
    """A job's share of a run's tables, with the run's rules, opponents and rewards."""

    def __init__(self, plan: Plan, network: Network, seed: int, job: int, jobs: int) -> None:
        self._plan, self._network, self._seed = plan, network, seed
        self._rounds = 0
        self.rewards = Rewards(plan.config, None if plan.mixed else plan.rules.players)
        # With mixed rules each job has a run of the places. If there are more jobs, they share
        # some.
        count = -(-SIDE_BY_SIDE // jobs) if plan.mixed else 1
        self._size = max(plan.config.tables // (jobs * count), 1)
        self._places = [(job * count + nth) % SIDE_BY_SIDE for nth in range(count)]
        self.collectors = [self._collector(place) for place in self._places]

    def play(
        self,
        temperature: float = 1.0,
        epsilon: float = 0.0,
        gae_lambda: float | None = None,
        critic: Callable[[Outputs, np.ndarray], Tensor] | None = None,
        prune: float = 0.0,
    ) -> Experience:
        """Let the network play a round, and return the decisions whose returns are now known.

        A hand is an episode for each seat. Decisions that still wait for their return come in a
        later round, so a round may return none.

        Args:
            temperature: moves are drawn from the softmax of the logits over this. At 0 it plays the
                move with the highest.
            epsilon: the probability of a random legal move instead.
            gae_lambda: for λ-returns, which go by the values. With None a return is the hand's
                reward.
            critic: gives values (N,) from the network's outputs and `Experience.hands`. By default
                the values are the network's own.
            prune: above 0, the positions come back without the moves whose logit was so far below
                the best, but for one that was drawn. That makes them quicker to learn from.
        """
        exploration = Exploration(
            real_number("temperature", temperature, 0, 1000),
            real_number("epsilon", epsilon, 0, 1),
            real_number("prune", prune, 0, 100),
        )
        self._change_a_table()
        evaluate = functools.partial(self._evaluate, critic)
        played, ended = [], []
        for collector in self.collectors:
            rules = collector.engine.rules
            rewards_of = functools.partial(self.rewards.of, rules)
            experience, hands = collector.play(evaluate, rewards_of, exploration, gae_lambda)
            played.append(experience)
            ended.append((rules, hands))
        self.rewards.learn(ended)
        return Experience.joined(played)

    @property
    def environment_seconds(self) -> float:
        """The latest round's time for the engine, the opponents and the network's inputs."""
        return sum(collector.environment_seconds for collector in self.collectors)

    @torch.no_grad()
    def _evaluate(
        self,
        critic: Callable[[Outputs, np.ndarray], Tensor] | None,
        positions: Batch,
        hands: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs = self._network(positions)
        values = critic(outputs, hands) if critic else outputs.values
        logits = as_array(outputs.logits)
        values = np.zeros(len(hands), np.float32) if values is None else as_array(values)
        if not np.isfinite(logits.sum() + values.sum()):
            self._network.check_finite(outputs._replace(values=torch.from_numpy(values)))
        return logits, values

    def _collector(self, number: int) -> Collector:
        """Return the collector for the run's rules or, with mixed ones, for that drawn table."""
        plan, featurizer = self._plan, self._network.featurizer
        if plan.mixed:
            # The observations of a table whose suits are visible have another size.
            suits = "observations" not in self._network.arguments
            rules = training_table(plan.seed, number, plan.config.presets, suits)
            featurizer = featurizer.for_rules(rules)
        seed = self._seed + number
        return Collector(featurizer, self._network.arguments, self._size, seed, plan.opponents)

    def _change_a_table(self) -> None:
        self._rounds += 1
        if self._plan.mixed and self._rounds % ROUNDS_BETWEEN_TABLES == 0:
            number = SIDE_BY_SIDE - 1 + self._rounds // ROUNDS_BETWEEN_TABLES
            place = number % SIDE_BY_SIDE
            if place in self._places and place >= len(self._plan.config.presets):
                self.collectors[self._places.index(place)] = self._collector(number)
