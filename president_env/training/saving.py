"""`save_agent` and `president export`: one file that plays without the user's code or torch."""

import dataclasses
import sys
from pathlib import Path
from typing import Any

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.registry import make_agent
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError, brief, on_off
from president_env.files import PathLike
from president_env.networks.checkpoint import (
    FILE_NAME,
    Checkpoint,
    check_destination,
    is_onnx,
    load_checkpoint,
    save_checkpoint,
)
from president_env.networks.featurizers import Featurizer, network_inputs
from president_env.options import RulesLike, make_rules


def save_agent(
    path: PathLike,
    layers: Any,
    rules: RulesLike | None = None,
    *,
    inputs: Featurizer | None = None,
    version: int | None = None,
    sample: bool = False,
    **options: Any,
) -> Path:
    """Write a network as a checkpoint, which plays without torch and holds no code.

    Args:
        path: the file, or a folder to put it in. `make_agent` then takes either. A name that ends
            in .onnx gives an ONNX file, and any other a safetensors file.
        layers: any `torch.nn.Module` that `train` takes. It is stored as an ONNX graph, which is
            checked to play as the module does. Or dense layers with ReLU between them: (weight,
            bias) pairs, with each weight shaped (outputs, inputs), or a `Sequential` of `Linear`
            and `ReLU`.
        rules: by default those of `inputs`, or else the classic game. Further keywords override
            its options.
        inputs: what `network_inputs` gave, if the network was built on that. Otherwise dense
            layers take the observation as it is, and have an output for each action.
        version: of that observation. By default the table's.
        sample: the agent draws its moves from the softmax, as a mixed strategy must. Otherwise it
            plays the likeliest.
    """
    rules = make_rules(rules or (inputs.rules if inputs else "classic"), **options)
    encoding = encoding_of(rules, inputs.version if inputs and version is None else version)
    nn = sys.modules.get("torch.nn")
    is_module = (
        nn
        and isinstance(layers, nn.Module)
        and not isinstance(layers, nn.Sequential | nn.ModuleList)
    )
    if inputs is None and is_module:
        inputs = network_inputs(rules, version=encoding.version)
    elif inputs is None:
        whole = np.stack(np.broadcast_arrays(np.arange(encoding.size), 127, 0, 127), axis=1)
        inputs = Featurizer("columns", rules, encoding.version, whole.astype(np.int16))
    elif inputs.encoding.spaces != encoding.spaces:
        raise PresidentError("These inputs are for a table with other spaces.")
    featurizer, sample = inputs.for_rules(rules), on_off("sample", sample)
    path, checkpoint = _destination(path), Checkpoint(featurizer, sample=sample)
    if is_module:
        from president_env.training.devices import own_generators
        from president_env.training.exporting import Exporter

        with own_generators():
            checkpoint = Exporter(layers).checkpoint(checkpoint)
    else:
        checkpoint.layers = _dense_layers(layers)
    try:
        checkpoint.check()
    except ValueError as error:
        raise PresidentError(f"Cannot save this network: {error}.") from None
    save_checkpoint(path, checkpoint)
    return path


def export_agent(agent: str, path: PathLike, rules: RulesLike | None) -> None:
    """Write a trained agent alone, without its trainer's state."""
    if Path(path).suffix.lower() not in (".onnx", ".safetensors"):
        raise PresidentError(f"The file's name must end in .onnx or .safetensors, unlike {path}.")
    found = make_agent(agent, rules)
    if not isinstance(found, NeuralAgent):
        raise PresidentError(
            f"{agent} is no network. Name a run's folder, a checkpoint or champion."
        )
    if Path(path).is_file() and not is_onnx(path):
        check_destination(path)
        if load_checkpoint(path).trainer_state:
            raise PresidentError(f"{path} is a run's own checkpoint. Choose another name.")
    save_checkpoint(path, dataclasses.replace(found.checkpoint, sample=found.sample))


def _destination(path: PathLike) -> Path:
    """Return the file to write, and refuse it now if it cannot be."""
    path = Path(path)
    if path.is_dir():
        path /= FILE_NAME
        if path.exists():
            raise PresidentError(f"{path} may be a run's. To replace it, name the file itself.")
    check_destination(path)
    return path


def _dense_layers(layers: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return (weight, bias) pairs as float32, from such pairs or from torch's layers."""
    try:
        listed = list(layers)
        if not all(isinstance(layer, list | tuple) for layer in listed):
            kinds = [type(layer).__name__ for layer in listed]
            if kinds != ["Linear", *["ReLU", "Linear"] * (len(kinds) // 2)]:
                raise TypeError(f"it has {', '.join(kinds)}")
            listed = [(layer.weight, layer.bias) for layer in listed[::2]]
        return [
            (_floats(weight), np.zeros(len(weight), np.float32) if bias is None else _floats(bias))
            for weight, bias in listed
        ]
    except (TypeError, ValueError) as error:
        raise PresidentError(
            "layers must be (weight, bias) pairs, or Linear layers with ReLU between them and "
            f"nothing else, not {brief(layers)}: {error}."
        ) from None


def _floats(array: Any) -> np.ndarray:
    return np.array(array.tolist() if hasattr(array, "detach") else array, np.float32)
