"""A network of any design as an ONNX graph, which onnxruntime plays. Needs the `onnx` extra.

Its inputs have the names of `batches.ARGUMENTS`, and its outputs are `logits` and perhaps `values`.
A graph is data. One that names another file, or an operator outside the standard, is refused.
"""

import functools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from president_env.errors import PresidentError, brief, require
from president_env.networks.batches import ARGUMENTS, Batch, calls

STANDARD_DOMAINS = ("", "ai.onnx")


def onnx() -> Any:
    """Import `onnx`, or say how to install it."""
    return require("onnx", "onnx")


def _runtime() -> Any:
    # Its official builds send telemetry unless this is set before they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = require("onnxruntime", "onnx")
    runtime.disable_telemetry_events()
    return runtime


def parse(data: bytes) -> Any:
    """Return the model in these bytes. Raise ValueError if it is none, or reaches outside them."""
    model = onnx().ModelProto()
    try:
        model.ParseFromString(data)
    except require("google.protobuf.message", "onnx").DecodeError:
        raise ValueError("it is not an ONNX model") from None
    own_functions = {(function.domain, function.name) for function in model.functions}
    for part in _messages(model):
        if isinstance(part, onnx().TensorProto) and (part.data_location or part.external_data):
            raise ValueError(f"its tensor {brief(part.name)} is kept in another file")
        if isinstance(part, onnx().NodeProto) and part.domain not in STANDARD_DOMAINS:
            # A function could otherwise take the name of one of the runtime's own operators.
            is_own = (part.domain, part.op_type) in own_functions and part.domain.startswith("pkg.")
            if not is_own:
                raise ValueError(f"its operator {brief(part.op_type)} is not a standard one")
    return model


def _messages(message: Any) -> Iterator[Any]:
    """Yield a protobuf message and all within it, since a tensor may lie at any depth."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(inner)


def weights_of(model: Any) -> dict[str, np.ndarray]:
    """Return a model's weights by their names."""
    return {tensor.name: onnx().numpy_helper.to_array(tensor) for tensor in model.graph.initializer}


class Graph:
    """A graph that is ready to run.

    Attributes:
        arguments: the names of what it reads.
    """

    def __init__(self, data: bytes) -> None:
        runtime = _runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # the arena and training have a process for each core
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        checked = parse(data).SerializeToString()
        try:
            self._session = runtime.InferenceSession(checked, options, ["CPUExecutionProvider"])
        except Exception as error:  # its own errors have no common class
            raise ValueError(f"onnxruntime cannot load its graph: {error}") from None
        self.arguments = tuple(given.name for given in self._session.get_inputs())
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.has_values = "values" in self._outputs
        if set(self.arguments) - set(ARGUMENTS) or self._outputs not in (
            ["logits"],
            ["logits", "values"],
        ):
            raise ValueError("its graph has other inputs or outputs than an agent's")

    def run(self, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the logit (M,) of each move, and the value (N,) of each position or None."""
        logits = np.empty(len(batch.actions), np.float32)
        values = np.empty(len(batch.counts), np.float32)
        for call in calls(batch, self.arguments):
            given: dict[str, np.ndarray] = {
                name: a.astype(ARGUMENTS[name][0]) for name, a in call.arguments.items()
            }
            try:
                outputs = self._session.run(self._outputs, given)
                padded = outputs[0].reshape(call.shape).ravel()
                logits[call.moves] = padded if call.cells is None else padded[call.cells]
                if self.has_values:
                    values[call.rows] = outputs[1].reshape(len(call.rows))
            except Exception as error:
                raise PresidentError(f"This network's graph failed: {error}") from None
        return logits, values if self.has_values else None


opened = functools.lru_cache(maxsize=64)(Graph)
