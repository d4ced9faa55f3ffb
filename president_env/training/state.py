"""Moving the state of torch's modules and optimizers in and out of a checkpoint's named arrays."""

import re
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from president_env.errors import PresidentError

Arrays: TypeAlias = dict[str, np.ndarray]


def as_array(tensor: Tensor) -> np.ndarray:
    """Return a copy of a tensor that stays as it is while training goes on."""
    tensor = tensor.float() if tensor.dtype == torch.bfloat16 else tensor  # which numpy lacks
    return tensor.detach().cpu().numpy().copy()


def export_state(prefix: str, thing: nn.Module | Optimizer) -> Arrays:
    """Return a module's weights or an optimizer's moments, under names that start with `prefix`."""
    if isinstance(thing, nn.Module):
        return {prefix + name: as_array(tensor) for name, tensor in thing.state_dict().items()}
    return {
        f"{prefix}{parameter}.{name}": as_array(torch.as_tensor(value))
        for parameter, moments in thing.state_dict()["state"].items()
        for name, value in moments.items()
        if value is not None
    }


def restore_state(prefix: str, thing: nn.Module | Optimizer, arrays: Arrays) -> None:
    """Load what `export_state` returned. What has nothing under its prefix stays as it is."""
    if isinstance(thing, nn.Module):
        if any(name.startswith(prefix) for name in arrays):
            load_weights(thing, {name: arrays.get(prefix + name) for name in thing.state_dict()})
        return
    moments: dict[int, dict[str, Tensor]] = {}
    for name, array in arrays.items():
        if found := re.fullmatch(rf"{re.escape(prefix)}(\d+)\.(\w+)", name):
            moments.setdefault(int(found[1]), {})[found[2]] = torch.tensor(array)
    thing.load_state_dict(thing.state_dict() | {"state": moments})


def load_weights(module: nn.Module, weights: dict[str, np.ndarray | None]) -> None:
    """Copy stored weights into a module by their names, or refuse ones of another network."""
    own = module.state_dict()
    for name, stored in weights.items():
        if name not in own or stored is None or stored.shape != own[name].shape:
            here, there = (
                "missing" if one is None else tuple(one.shape) for one in (own.get(name), stored)
            )
            raise PresidentError(
                f"The stored weights are of another network: `{name}` is {there} there, and {here} "
                "in this one."
            )
    module.load_state_dict({name: torch.tensor(a) for name, a in weights.items()}, strict=False)
