"""The SOAP optimizer: Adam along the principal axes of the gradients.

The inputs of our networks are strongly correlated, and on so small a network the extra products
cost far less than the steps that they save. torch ships no such optimizer.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY, WEIGHT_DECAY = 0.9, 0.99, 0.05
STEPS_BETWEEN_AXES = 20


class Soap(torch.optim.Optimizer):
    """This optimizer takes Adam's step in the eigenbasis of each weight matrix's gradients."""

    def __init__(self, params: Iterable[Tensor], lr: float = 1e-3) -> None:
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    direction = _direction(self.state[parameter], parameter.grad)
                    parameter.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(
                        direction, alpha=group["lr"]
                    )


def _direction(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    """Update a parameter's moments, and return the direction of its step."""
    matrix = gradient.ndim == 2
    if not state:
        state |= {"step": torch.zeros(()), "mean": 0 * gradient, "square": 0 * gradient}
        if matrix:
            state |= {"rows": 0 * gradient @ gradient.T, "columns": 0 * gradient.T @ gradient}
    state["step"] += 1
    step = int(state["step"])
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
    if matrix:
        state["rows"].addmm_(gradient, gradient.T, beta=MEMORY)
        state["columns"].addmm_(gradient.T, gradient, beta=MEMORY)
        if step % STEPS_BETWEEN_AXES == 1:
            state["left"], state["right"] = _axes(state["rows"]), _axes(state["columns"])
        gradient, mean = (state["left"].T @ x @ state["right"] for x in (gradient, mean))
    square = state["square"].lerp_(gradient.square(), 1 - MEMORY)
    direction = mean / (1 - MOMENTUM**step) / ((square / (1 - MEMORY**step)).sqrt_() + 1e-8)
    return state["left"] @ direction @ state["right"].T if matrix else direction


def _axes(products: Tensor) -> Tensor:
    """Return the eigenvectors by eigenvalue, so each entry of `square` keeps about its axis."""
    if products.device.type == "mps":  # which has no float64
        return _axes(products.cpu()).to(products.device)
    jitter = torch.eye(len(products), device=products.device) * (products.trace() * 1e-9 + 1e-20)
    return torch.linalg.eigh(products.double() + jitter).eigenvectors.float().contiguous()
