"""Deep Monte Carlo, the method of DouZero (Zha et al., 2021), as a trainer on public names only.

    president train --trainer train/deep_monte_carlo.py:DeepMonteCarlo --out runs/dmc

The network's logit for a move is its action value: the reward that the hand will bring. Every seat
plays the move with the highest, or now and then a random one, and each value is regressed on what
really came of it. The run's agent plays the move with the highest value.
"""

from dataclasses import dataclass

import torch

import president_env as pe


class DeepMonteCarlo:
    @dataclass
    class Settings:
        rate: float = 2e-3  # of learning, which falls to nothing in a straight line
        epsilon: float = 0.05  # the probability of a random move
        batch: int = 2048

    def __init__(self, job: pe.Job) -> None:
        self.job, self.settings = job, job.settings
        self.network = job.network()
        self.optimizer = job.share(pe.Soap(self.network.parameters()), max_norm=1.0)
        self.tables = job.tables(self.network)

    def learn(self, progress: float) -> tuple[int, dict[str, float]]:
        self.optimizer.param_groups[0]["lr"] = self.settings.rate * (1 - progress)
        experience = self.tables.play(temperature=0, epsilon=self.settings.epsilon)
        metrics = {}
        for batch in self.job.minibatches(experience, self.settings.batch):
            action_values = self.network(batch.positions).logits[batch.chosen]
            returns = torch.as_tensor(batch.returns, device=self.job.device)
            loss = (action_values - returns).square().mean()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            metrics["train/loss"] = loss.item()
        return experience.size, metrics
