"""A checkpoint's description and arrays as one ONNX file, which any other tool can run too."""

from typing import Any

import numpy as np

from president_env.networks.batches import Sizes
from president_env.networks.graph import onnx, parse, weights_of

PRODUCER = "president-env"
OPSET = 18  # of a graph that is built from dense layers
IR_VERSION = 10  # which goes with it
COLUMNS = "president_env.features"  # the key of the featurizer's columns in the metadata


def model_of(arrays: dict[str, np.ndarray], sizes: Sizes) -> Any:
    """Return a checkpoint's network as a model, still without its description."""
    if "graph" in arrays:
        model = parse(arrays["graph"].tobytes())
    else:
        model = _dense_model({k: v for k, v in arrays.items() if k != "features"}, sizes)
    model.producer_name = PRODUCER
    return model


def file_of(model: Any, metadata: dict[str, str], columns: np.ndarray) -> bytes:
    """Return the bytes of the file."""
    listed = " ".join(map(str, columns.ravel().tolist()))
    onnx().helper.set_model_props(model, metadata | {COLUMNS: listed})
    return model.SerializeToString()


def read(data: bytes) -> tuple[dict[str, str], dict[str, np.ndarray], bytes]:
    """Return a file's metadata, its weights with its columns as "features", and its bare graph."""
    model = parse(data)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if "president_env" not in metadata:
        raise ValueError("it was not written by save_agent or `president export`")
    columns = np.array(metadata[COLUMNS].split(), np.int16).reshape(-1, 4)
    del model.metadata_props[:]
    return metadata, weights_of(model) | {"features": columns}, model.SerializeToString()


def _dense_model(weights: dict[str, np.ndarray], sizes: Sizes) -> Any:
    """Return one of our networks as a graph, with the inputs that `batches.ARGUMENTS` names."""
    helper, types = onnx().helper, onnx().TensorProto
    nodes: list[Any] = []

    def add(operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [name or f"x{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def layers(prefix: str, x: str, added_to_first: str = "") -> str:
        for number in range(sum(name.startswith(f"{prefix}weight.") for name in weights)):
            x = add("Relu", x) if number else x
            x = add("MatMul", x, add("Transpose", f"{prefix}weight.{number}"))
            x = add("Add", x, f"{prefix}bias.{number}")
            if added_to_first and number == 0:
                x = add("Add", x, added_to_first)
        return x

    if "move.weight.0" in weights:
        read = {"outlook", "move_outlook"}
        context = add("Unsqueeze", layers("", "outlook"), add("Constant", value_ints=[1]))
        by_move = layers("move.", "move_outlook", context)
    else:
        read = {"inputs", "slots"}
        picked = add("GatherElements", layers("", "inputs"), add("Flatten", "slots"), axis=1)
        by_move = add("Reshape", picked, add("Shape", "slots"))
    add("ReduceSum", by_move, add("Constant", value_ints=[2]), keepdims=0, name="logits")
    outputs = [helper.make_tensor_value_info("logits", types.FLOAT, ["N", "K"])]
    if "appraiser.weight.0" in weights:
        read.add("inputs")
        first = add("Constant", value_int=0)
        add("Gather", layers("appraiser.", "inputs"), first, axis=1, name="values")
        outputs.append(helper.make_tensor_value_info("values", types.FLOAT, ["N"]))

    possible = {
        "inputs": (types.FLOAT, ["N", sizes.inputs]),
        "slots": (types.INT64, ["N", "K", sizes.slots]),
        "outlook": (types.FLOAT, ["N", sizes.outlook]),
        "move_outlook": (types.FLOAT, ["N", "K", sizes.move_outlook]),
    }
    inputs = [helper.make_tensor_value_info(n, *kind) for n, kind in possible.items() if n in read]
    tensors = [onnx().numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "dense", inputs, outputs, tensors)
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets)
