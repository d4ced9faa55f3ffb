"""The self-play network, and moving torch's tensors in and out of checkpoints."""

import contextlib
import functools
import random
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from president_env.errors import PresidentError
from president_env.networks.checkpoint import BELIEF, VALUE_OUTPUTS
from president_env.networks.featurizers import Features


class ValueAndBeliefs(nn.Sequential):
    """Values and beliefs for a search. It shares no layer with the policy, which it would slow."""

    def __init__(self, inputs: int, width: int) -> None:
        dense = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, VALUE_OUTPUTS)
        super().__init__(dense[0], nn.ReLU(True), dense[1], nn.ReLU(True), dense[2])

    def losses(self, inputs: Tensor, held: np.ndarray, returns: Tensor) -> Tensor:
        """Return each position's squared error of value plus cross-entropy of beliefs (N,)."""
        with torch.autocast(inputs.device.type, torch.bfloat16, has_bfloat16(inputs.device)):
            outputs = self(inputs.float()).float()
        # Transposed, because on a CPU a softmax along so short a last axis is three times slower.
        logs = outputs[:, 1:].view(len(inputs), -1, BELIEF[-1]).mT.log_softmax(dim=1)
        counts = torch.from_numpy(held).to(inputs.device).long()[:, None]
        return (outputs[:, 0] - returns).square() - logs.gather(1, counts).sum(dim=(1, 2))


class Network(nn.Module):
    """A policy, and a critic that exists only to train it.

    The critic also sees the other hands, which takes much of the luck out of the advantages.
    """

    def __init__(self, inputs: int, widths: tuple[int, ...], outputs: int, hidden: int) -> None:
        super().__init__()
        self.trunk = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise((inputs, *widths)))
        self.policy = nn.Linear(widths[-1], outputs)
        width = max(widths[-1] // 2, 1)
        self.critic = nn.Sequential(
            nn.Linear(widths[-1] + hidden, width), nn.ReLU(True), nn.Linear(width, 1)
        )
        self.appraiser: ValueAndBeliefs | None = None  # checkpoints store it by this name
        with torch.no_grad():
            self.policy.weight *= 0.05

    def forward(self, features: Features, hidden: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return each legal move's log-probability (M,), and each position's value (N,)."""
        device, rows = self.policy.weight.device, features.rows()
        dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        with torch.autocast(device.type, torch.bfloat16, dtype == torch.bfloat16):
            x, others = (
                torch.as_tensor(a, device=device).to(dtype) for a in (features.inputs, hidden)
            )
            for layer in self.trunk:
                x = layer(x).relu_()
            values = self.critic(torch.cat([x, others], dim=1))[:, 0].float()
            outputs = self.policy(x)
        picks = torch.from_numpy(features.slots.T + rows * outputs.shape[1]).to(device)
        logits = outputs.ravel().index_select(0, picks.ravel()).view(picks.shape).float().sum(dim=0)
        return _log_softmax(logits, torch.from_numpy(rows).to(device), len(values)), values

    def policy_layers(self) -> list[nn.Module]:
        """Return the layers that a checkpoint plays with."""
        return [*self.trunk, self.policy]


def _log_softmax(logits: Tensor, rows: Tensor, count: int) -> Tensor:
    """Return the log-softmax (M,) within each row. Few actions are legal, so this beats masking."""
    zeros = logits.new_zeros(count)
    best = zeros.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)
    logits = logits - best.index_select(0, rows)
    return logits - zeros.index_add(0, rows, logits.exp()).log().index_select(0, rows)


def export_layers(layers: Iterable[nn.Module]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the weight and the bias of each dense layer, as a checkpoint keeps them."""
    dense = (layer for layer in layers if isinstance(layer, nn.Linear))
    return [(_array(layer.weight), _array(layer.bias)) for layer in dense]


def load_layers(
    modules: Iterable[nn.Module], layers: Iterable[tuple[np.ndarray, np.ndarray]]
) -> None:
    """Copy a checkpoint's weights and biases into the dense layers among `modules`."""
    dense = (module for module in modules if isinstance(module, nn.Linear))
    for layer, (weight, bias) in zip(dense, layers, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def export_state(network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    """Return the network's weights and the optimizer's moments, as arrays by name."""
    state = {f"network.{name}": _array(tensor) for name, tensor in network.state_dict().items()}
    for parameter, moments in optimizer.state_dict()["state"].items():
        state |= {f"{parameter}.{name}": _array(tensor) for name, tensor in moments.items()}
    return state


def restore_state(
    state: dict[str, np.ndarray], network: nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    """Load what `export_state` returned."""
    weights: dict[str, Tensor] = {}
    moments: dict[int, dict[str, Tensor]] = {}
    for key, array in state.items():
        owner, _, name = key.partition(".")
        kept = weights if owner == "network" else moments.setdefault(int(owner), {})
        kept[name] = torch.tensor(array)
    network.load_state_dict(weights)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


def choose_device(name: str) -> torch.device:
    """Return torch's device of this name, which must work. "auto" prefers a GPU."""
    name = name.strip().lower()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:120]
        raise PresidentError(f"The device {name!r} cannot be used: {cause}") from None
    return torch.device(name)


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has it natively. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and check is not None and check()


@contextlib.contextmanager
def own_generators() -> Iterator[None]:
    """Give the caller back the global generators as they were, since torch and SB3 seed them."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized())):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextlib.contextmanager
def flushing_denormals() -> Iterator[None]:
    """Flush denormals within the block, since tiny probabilities slow every product down."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
