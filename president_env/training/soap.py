"""The SOAP optimizer: Adam along the principal axes of the gradients.

The inputs of our networks are strongly correlated, and on so small a network the extra products
cost far less than the steps that they save. torch ships no such optimizer.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from president_env.training.devices import has_bfloat16

MOMENTUM = 0.9  # Adam's first beta
MEMORY = 0.99  # its second, and that of the gradients' covariances
WEIGHT_DECAY = 0.05
# The axes are found anew at the first step and then after so many. Once the covariances have
# settled they turn slowly, so the gap grows: finding them costs as much as twenty steps do.
SHORTEST_GAP = 20
LONGEST_GAP = 80
LONGEST_SIDE = 2048  # a matrix with a longer side takes Adam's plain step, since that cost is cubic


class Soap(torch.optim.Optimizer):
    """Our default optimizer: Adam in the eigenbasis of each weight matrix's gradients.

    It is SOAP (Vyas et al., 2024) with a weight decay of 0.05, and in a short run it is far ahead
    of Adam.
    """

    def __init__(self, params: Iterable[Tensor], lr: float = 1e-3) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(self.state[weight], weight.grad)
                    weight.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(direction, alpha=group["lr"])


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Update a weight's moments, and return the direction of its step."""
    if not state:
        state |= {"step": torch.zeros(()), "mean": 0 * gradient, "square": 0 * gradient}
        if gradient.ndim == 2 and max(gradient.shape) <= LONGEST_SIDE:
            state |= {"rows": 0 * gradient @ gradient.T, "columns": 0 * gradient.T @ gradient}
    state["step"] += 1
    step = int(state["step"])
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
    if "rows" not in state:
        return _adam(mean, gradient, state["square"], step)

    # The products are four times quicker in bfloat16.
    dtype = torch.bfloat16 if has_bfloat16(gradient.device) else torch.float32
    gradient, mean = gradient.to(dtype), mean.to(dtype)
    state["rows"].mul_(MEMORY).add_(gradient @ gradient.T)
    state["columns"].mul_(MEMORY).add_(gradient.T @ gradient)
    if _axes_are_due(step):
        state["left"], state["right"] = _axes(state["rows"]), _axes(state["columns"])
    left, right = (state[side].to(dtype) for side in ("left", "right"))
    state["left"], state["right"] = left, right
    gradient, mean = ((left.T @ x @ right).float() for x in (gradient, mean))
    direction = _adam(mean, gradient, state["square"], step, torch.finfo(dtype).eps)
    return left @ direction.to(dtype) @ right.T


def _adam(mean: Tensor, gradient: Tensor, square: Tensor, step: int, rounding: float = 0) -> Tensor:
    """Update the mean `square` of the gradients, and return Adam's direction.

    Along an axis that has no gradient, Adam would take a full step in the direction of the rounding
    errors. So what is smaller than `rounding` times the usual entry is damped.
    """
    square.lerp_(gradient.square(), 1 - MEMORY)
    unbiased = square / (1 - MEMORY**step)
    floor = rounding * unbiased.mean().sqrt() + 1e-8
    return mean / (1 - MOMENTUM**step) / unbiased.sqrt_().add_(floor)


def _axes_are_due(step: int) -> bool:
    """Return whether to find the axes at this step. The gap doubles as the run goes on."""
    gap = SHORTEST_GAP
    while gap < LONGEST_GAP and step > 8 * gap:
        gap *= 2
    return step % gap == 1


def _axes(products: Tensor) -> Tensor:
    """Return the eigenvectors by eigenvalue, so each entry of `square` keeps about its axis."""
    if products.device.type == "mps":  # which has no float64
        return _axes(products.cpu()).to(products.device)
    if not products.isfinite().all():  # training has diverged, which the run then reports
        return torch.full_like(products, torch.nan)
    jitter = torch.eye(len(products), device=products.device) * (products.trace() * 1e-9 + 1e-20)
    return torch.linalg.eigh(products.double() + jitter).eigenvectors.float().contiguous()
