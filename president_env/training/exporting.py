"""From a torch module to what a checkpoint plays by: its dense layers, or else an ONNX graph."""

import contextlib
import copy
import dataclasses
import io
import logging
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from president_env.errors import PresidentError, require
from president_env.networks.batches import Batch, calls, open_axes
from president_env.networks.checkpoint import Checkpoint
from president_env.networks.graph import Graph, onnx, parse, weights_of
from president_env.training.dense import export_layers, load_layers
from president_env.training.network import Network
from president_env.training.scorer import export_move_layers
from president_env.training.state import as_array, load_weights

PREFIX = "module."  # of the weights' names in a graph
TOLERANCE = 1e-3  # of its outputs, as a share of the largest. Rounding makes about 1e-6.


class Exporter:
    """This turns a network into checkpoints, again and again as its weights change.

    Tracing a graph takes seconds, so it is done once, and later only the weights are replaced.
    """

    def __init__(self, network: Any) -> None:
        self.network = network
        self._model: Any = None

    def checkpoint(self, blank: Checkpoint) -> Checkpoint:
        """Return `blank` with the network as it now is."""
        module: Any = self.network.module if isinstance(self.network, Network) else self.network
        if hasattr(module, "dense_layers"):
            return dataclasses.replace(
                blank,
                layers=export_layers(module.dense_layers()),
                move_layers=export_move_layers(module) if hasattr(module, "move_layers") else (),
                graph=b"",
            )
        require("onnxscript", "train")
        # A copy on the CPU and in float32, as the graph will compute.
        network = Network(copy.deepcopy(module), blank.featurizer, torch.device("cpu"))
        # The module may also depend on plain attributes, which a trace holds as constants.
        for trace_anew in (self._model is None, True):
            self._model = _traced(network) if trace_anew else self._model
            graph = _with_weights(self._model, network.module)
            if not (fault := _difference(network, graph)) or trace_anew:
                break
        if fault:
            raise PresidentError(
                f"As an ONNX graph, the network {network.name} does not play as it does in torch: "
                f"{fault}. Its forward must not draw random numbers, keep state between calls, or "
                "branch in Python on the values or the sizes of its arguments."
            )
        return dataclasses.replace(blank, layers=(), graph=graph)


def start_from(module: nn.Module, checkpoint: Checkpoint) -> None:
    """Give a module the weights of a checkpoint that was made from one like it."""
    if not checkpoint.graph:
        scores_moves = hasattr(module, "move_layers")
        if not hasattr(module, "dense_layers") or scores_moves != bool(checkpoint.move_layers):
            raise PresidentError("That policy is one of our networks, so leave out the network.")
        load_layers(module.dense_layers(), checkpoint.layers)  # type: ignore[operator]
        if scores_moves:
            load_layers(module.move_layers(), checkpoint.move_layers)  # type: ignore[operator]
        return
    stored = weights_of(parse(checkpoint.graph))
    weights = {k.removeprefix(PREFIX): v for k, v in stored.items() if k.startswith(PREFIX)}
    # A graph also holds the constants that tracing found, which are no weights.
    own = module.state_dict()
    weights = {name: array for name, array in weights.items() if name in own}
    missing = {name: None for name, _ in module.named_parameters() if name not in weights}
    load_weights(module, weights | missing)


class _Positional(nn.Module):
    """A module with its arguments in a row, and only the outputs that play needs."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.module, self.names = network.module, tuple(network.parameter_names.values())

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        logits, values = self.module(**dict(zip(self.names, tensors, strict=True)))[:2]
        return (logits,) if values is None else (logits, values)


def _traced(network: Network) -> Any:
    """Return the module's graph, with the sizes of a call left open."""
    call = max(calls(network.sample(), network.arguments), key=lambda call: len(call.rows))
    open_sizes = tuple(
        dict.fromkeys(range(len(open_axes(name, network.arguments))), torch.export.Dim.AUTO)
        for name in network.arguments
    )
    has_values = network.sample_outputs.values is not None
    try:
        with _quietly():
            program: Any = torch.onnx.export(
                _Positional(network).eval(),
                tuple(network.tensors(call).values()),
                input_names=network.arguments,
                output_names=["logits", "values"] if has_values else ["logits"],
                dynamic_shapes=(open_sizes,),
                dynamo=True,
                optimize=False,  # or it would fold weights into constants without names
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0][:300]
        raise PresidentError(
            f"torch cannot export the network {network.name} to ONNX: {reason}"
        ) from error
    model = program.model_proto
    # Tracing notes the user's paths and lines of code, which do not belong in a file to be shared.
    for holder in (model.graph, *model.functions):
        for node in holder.node:
            del node.metadata_props[:]
    del model.graph.metadata_props[:]
    return model


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Keep the exporter's warnings and its dumps of graphs from the user."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


def _with_weights(model: Any, module: nn.Module) -> bytes:
    """Return the graph with the module's present weights."""
    weights = {PREFIX + name: tensor for name, tensor in module.state_dict().items()}
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    # Parameters that play does not use go in too, so that training can start from the file.
    for name, _ in module.named_parameters():
        if PREFIX + name not in stored:
            stored[PREFIX + name] = model.graph.initializer.add()
    for name in stored.keys() & weights.keys():
        stored[name].CopyFrom(onnx().numpy_helper.from_array(as_array(weights[name]), name))
    return model.SerializeToString()


@torch.no_grad()
def _difference(network: Network, data: bytes) -> str:
    """Return how the graph differs from the module, on many positions and on one; or nothing."""
    sample: Batch = network.sample()
    try:
        graph = Graph(data)
        for batch in (sample, sample.take(np.zeros(1, int))):
            outputs = network(batch)
            pairs = zip((outputs.logits, outputs.values), graph.run(batch), strict=True)
            for name, (expected, found) in zip(("logits", "values"), pairs, strict=True):
                if expected is not None:
                    error = np.abs(as_array(expected) - found).max()
                    if not error <= TOLERANCE * max(expected.abs().max().item(), 1):
                        return f"its {name} are off by {error:.3g}"
    except ValueError as error:
        return str(error).splitlines()[0][:300].rstrip(".")
    return ""
