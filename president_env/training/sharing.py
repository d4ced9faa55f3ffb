"""One optimizer for all the jobs of a run: averaged gradients, and a share of the step for each.

This is the first stage of ZeRO (Rajbhandari et al., 2020), as hooks on any optimizer. Each weight
has one job that keeps its moments and moves it. torch's own ZeroRedundancyOptimizer deals weights
out by their size, which is not their cost under SOAP, and it cannot take an optimizer that exists.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from president_env.training.group import Group


class SharedSteps:
    """The hooks that make an optimizer's `step` a step of all the jobs together."""

    def __init__(self, optimizer: Optimizer, group: Group, max_norm: float | None) -> None:
        self.optimizer, self.group, self.max_norm = optimizer, group, max_norm
        self.weights = [weight for part in optimizer.param_groups for weight in part["params"]]
        self.owners = _owners(self.weights, group.size)
        optimizer.register_step_pre_hook(self._before_step)
        if group.size > 1:
            optimizer.register_step_post_hook(self._after_step)
            # One buffer has a place for every weight, and then a flag for each that has a gradient.
            sizes = [weight.numel() for weight in self.weights]
            self._buffer = torch.zeros(sum(sizes) + len(sizes))
            *places, self._flags = self._buffer.split([*sizes, len(sizes)])
            self._places = [p.view(w.shape) for p, w in zip(places, self.weights, strict=True)]
            self._moved = [True] * len(sizes)
            group.agree(f"sharing {len(self._buffer)} weights")
            self._after_step()  # so that all jobs start alike, however each has built its weights

    def drop_others_state(self) -> None:
        """Forget the restored moments of the weights that other jobs move."""
        for weight, owner in zip(self.weights, self.owners, strict=True):
            if owner != self.group.number:
                self.optimizer.state.pop(weight, None)

    @torch.no_grad()
    def _before_step(self, *_: Any) -> None:
        if self.group.size > 1:
            self._take_own_part_of_the_average()
        elif self.max_norm is not None:
            torch.nn.utils.clip_grad_norm_(self.weights, self.max_norm)

    def _take_own_part_of_the_average(self) -> None:
        """Average and shrink all the gradients, and leave them only on this job's own weights."""
        for weight, place in zip(self.weights, self._places, strict=True):
            if weight.grad is None:
                place.zero_()
            else:
                place.copy_(weight.grad)
        self._flags.copy_(torch.tensor([weight.grad is not None for weight in self.weights]))
        self.group.agree(f"a step of the optimizer of {len(self._buffer)} weights")
        self.group.add_up(self._buffer)

        self._moved = (self._flags > 0).tolist()
        factor = 1 / self.group.size
        if self.max_norm is not None:
            norm = factor * self._buffer[: -len(self.weights)].norm().item()
            factor *= min(self.max_norm / (norm + 1e-6), 1)
        for weight, place, owner, moved in self._parts():
            # An optimizer leaves a weight alone that has no gradient.
            ours = moved and owner == self.group.number
            weight.grad = (place * factor).to(weight) if ours else None

    def _parts(self) -> Iterator[tuple[Tensor, Tensor, int, bool]]:
        return zip(self.weights, self._places, self.owners, self._moved, strict=True)

    @torch.no_grad()
    def _after_step(self, *_: Any) -> None:
        """Send each job's moved weights to all. A sum does that, if the others put in zeros."""
        self._buffer.zero_()
        for weight, place, owner, moved in self._parts():
            if moved and owner == self.group.number:
                place.copy_(weight)
        self.group.add_up(self._buffer)
        for weight, place, owner, moved in self._parts():
            if moved and owner != self.group.number:
                weight.copy_(place)


def _owners(weights: list[Tensor], jobs: int) -> list[int]:
    """Deal the weights out: the costliest first, each to the job with the least work so far."""
    costs = [weight.numel() * sum(weight.shape) for weight in weights]  # as for a matrix product
    owners, loads = [0] * len(weights), [0] * jobs
    for index in sorted(range(len(weights)), key=lambda index: -costs[index]):
        owners[index] = loads.index(min(loads))
        loads[owners[index]] += costs[index]
    return owners
