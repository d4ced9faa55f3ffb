"""The one door through which every torch module is trained, ours and users' alike."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from president_env.agents.blame import FAILURES, cause
from president_env.backends.choice import numba_works
from president_env.errors import PresidentError, brief
from president_env.networks.batches import ARGUMENTS, Batch, Call, calls, sample_positions
from president_env.networks.featurizers import Featurizer
from president_env.training.devices import has_bfloat16, to_device
from president_env.training.scorer import MoveScorer, compiled_scores

POSITIONAL = ("observations", "moves")  # what `forward` gets first, if it has other names for them
# bfloat16 has three digits. A module whose logits it moves by more than this share of their largest
# has some step that needs more, and it is trained in float32.
BFLOAT16_TOLERANCE = 0.05


class Outputs(NamedTuple):
    """What a network makes of a batch of N positions with M moves. It is all float32.

    Attributes:
        logits: shape (M,), in the order of the batch's `actions`.
        values: shape (N,), or None.
        rows: shape (M,), the position of each move.
        action_values: shape (M,), or None.
    """

    logits: Tensor
    values: Tensor | None
    rows: Tensor
    positions: int
    features: Tensor | None  # (N, H): a hidden layer that the module lets the critic read
    action_values: Tensor | None

    def log_probabilities(self) -> Tensor:
        """Return the log-softmax (M,) of the logits within each position."""
        zeros = self.logits.new_zeros(self.positions)
        best = zeros.scatter_reduce(0, self.rows, self.logits.detach(), "amax", include_self=False)
        logits = self.logits - best.index_select(0, self.rows)
        totals = zeros.index_add(0, self.rows, logits.exp())
        return logits - totals.log().index_select(0, self.rows)


class Network(nn.Module):
    """A module that is called on a `Batch`, and returns `Outputs`.

    It gives the module what its `forward` names, pads the moves, and checks what comes back. With
    gradients on it puts the module in training mode, and otherwise in evaluation mode.

    Attributes:
        module: the user's own, or our `DenseNetwork`.
    """

    def __init__(self, module: nn.Module, featurizer: Featurizer, device: torch.device) -> None:
        super().__init__()
        if not isinstance(module, nn.Module):
            raise PresidentError(f"A network must be a torch.nn.Module, not {brief(module)}.")
        self.module, self.featurizer, self.device = module.to(device), featurizer, device
        self.name = type(module).__name__
        self.parameter_names = _parameter_names(module)
        self.arguments = tuple(self.parameter_names)
        self.in_bfloat16 = False
        with torch.no_grad():
            self.sample_outputs: Outputs = self(self.sample())
            self.check_finite(self.sample_outputs)

    def sample(self) -> Batch:
        """Return some positions from random play, on which to try the module."""
        featurizer = self.featurizer
        positions = sample_positions(featurizer.rules, featurizer.version)
        return Batch.of(self.arguments, featurizer, *positions)

    def use_bfloat16_if_it_can(self) -> None:
        """Compute in bfloat16 from now on, if the device has it and the module's logits bear it."""
        self.in_bfloat16 = has_bfloat16(self.device)
        if self.in_bfloat16:
            exact = self.sample_outputs.logits
            try:
                with torch.no_grad():
                    error = (self(self.sample()).logits - exact).abs().max()
                self.in_bfloat16 = bool(
                    error <= BFLOAT16_TOLERANCE * exact.abs().max().clamp(min=1)
                )
            except PresidentError:  # some operations refuse mixed types
                self.in_bfloat16 = False

    def autocast(self) -> Any:
        """Return the context in which the module computes, for what is to compute beside it."""
        return torch.autocast(self.device.type, torch.bfloat16, self.in_bfloat16)

    def forward(self, batch: Batch) -> Outputs:
        if self.module.training != torch.is_grad_enabled():
            self.module.train(torch.is_grad_enabled())
        parts = list(calls(batch, self.arguments, few_shapes=self.in_bfloat16))
        logits, values, features, action_values = zip(*map(self._call, parts), strict=True)
        return Outputs(
            logits=self._in_order(logits, [call.moves for call in parts]),
            values=self._in_order(values, [call.rows for call in parts]),
            rows=to_device(batch.rows(), self.device),
            positions=len(batch.counts),
            features=self._in_order(features, [call.rows for call in parts]),
            action_values=self._in_order(action_values, [call.moves for call in parts]),
        )

    def tensors(self, call: Call) -> dict[str, Tensor]:
        """Return a call's arguments as the module takes them, by our names for them."""
        tensors = {}
        for name, array in call.arguments.items():
            dtype = getattr(torch, np.dtype(ARGUMENTS[name][0]).name)
            if name == "inputs" and self.in_bfloat16:  # it holds them exactly, and saves a copy
                dtype = torch.bfloat16
            tensors[name] = to_device(array, self.device).to(dtype)
        return tensors

    def check_finite(self, outputs: Outputs) -> None:
        """Refuse outputs that hold NaN or an infinity."""
        for name, tensor in (("logits", outputs.logits), ("values", outputs.values)):
            if tensor is not None and not tensor.isfinite().all():
                raise PresidentError(
                    f"The network {self.name} gives {name} that are NaN or infinite. If training "
                    "diverged, lower the rate. Any last checkpoint stands."
                )

    def _call(self, call: Call) -> tuple[Any, ...]:
        """Return one call's logits (m,), and any values (n,), features (n, H) and action values."""
        named = {self.parameter_names[name]: tensor for name, tensor in self.tensors(call).items()}
        try:
            with self.autocast():
                answer = self._quickest_forward()(**named)
        except FAILURES as error:
            raise PresidentError(f"The network {self.name} failed with {cause(error)}") from error
        if not (isinstance(answer, tuple | list) and len(answer) in (2, 3, 4)):
            raise PresidentError(f"The network {self.name} must return two things: logits, values.")
        logits, values, features, action_values = (*answer, None, None)[:4]
        logits = self._of_listed_moves("logits", logits, call)
        if action_values is not None:
            action_values = self._of_listed_moves("action values", action_values, call)
        if values is not None:
            self._check_shape("values", values, call.rows.shape, "one for each position")
        if features is not None:
            shape = len(call.rows), *getattr(features, "shape", (0,))[-1:]
            self._check_shape("features", features, shape, "a row for each position")
        return logits, None if values is None else values.float(), features, action_values

    def _quickest_forward(self) -> Callable[..., Any]:
        """Return the module, or our scorer's compiled pass where that can stand in for it.

        The two round differently, so the choice must not depend on whether the kernel is ready.
        """
        plain = self.device.type == "cpu" and not (self.in_bfloat16 or torch.is_grad_enabled())
        if plain and type(self.module) is MoveScorer and numba_works():
            return functools.partial(compiled_scores, self.module)
        return self.module

    def _of_listed_moves(self, what: str, given: Any, call: Call) -> Tensor:
        """Check an output that has a number for each move, and return it (m,) without padding."""
        self._check_shape(what, given, call.shape, "one for each listed move")
        if call.cells is not None:
            given = given.flatten().index_select(0, to_device(call.cells, self.device))
        return given.float()

    def _check_shape(self, what: str, given: object, shape: tuple[int, ...], why: str) -> None:
        found = tuple(given.shape) if isinstance(given, Tensor) else brief(given)
        if found != shape:
            raise PresidentError(
                f"The network {self.name} must give {what} of shape {shape}, {why}, and not "
                f"{found}."
            )

    def _in_order(self, parts: tuple[Any, ...], places: list[np.ndarray]) -> Any:
        """Put the calls' outputs back in the batch's order."""
        if len(parts) == 1 or parts[0] is None:
            return parts[0]
        joined = np.concatenate(places)
        order = np.empty(joined.max() + 1, np.int64)  # a position may have been repeated
        order[joined] = np.arange(len(joined))
        return torch.cat(parts).index_select(0, to_device(order, self.device))


def _parameter_names(module: nn.Module) -> dict[str, str]:
    """Return the names of the parameters of a module's `forward`, by the `ARGUMENTS` they take."""
    names: dict[str, str] = {}
    for place, (name, parameter) in enumerate(inspect.signature(module.forward).parameters.items()):
        by_keyword = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        optional = parameter.default is not parameter.empty
        if by_keyword and name in ARGUMENTS and name not in names:
            names[name] = name
        elif (
            by_keyword
            and not optional
            and place < len(POSITIONAL)
            and POSITIONAL[place] not in names
        ):
            names[POSITIONAL[place]] = name
        elif not optional and parameter.kind is not parameter.VAR_KEYWORD:
            names = {}
            break
    if not names:
        raise PresidentError(
            f"The network {type(module).__name__} needs a forward(observations, moves). Its "
            f"parameters may be any of: {', '.join(ARGUMENTS)}."
        )
    return names
