"""`save_agent`: a network of the user's own, as one of our checkpoints."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError, brief, on_off
from president_env.files import PathLike
from president_env.networks.checkpoint import FILE_NAME, Checkpoint, save_checkpoint
from president_env.networks.featurizers import Featurizer
from president_env.options import RulesLike, make_rules


def save_agent(
    path: PathLike,
    layers: Iterable[Any],
    rules: RulesLike | None = None,
    *,
    inputs: Featurizer | None = None,
    version: int | None = None,
    sample: bool = False,
    **options: Any,
) -> Path:
    """Write a multilayer network as a checkpoint, which plays without torch and holds no code.

    Args:
        path: the file, or a folder to put it in. `make_agent` then takes either.
        layers: dense layers with ReLU between them. Either (weight, bias) pairs, with each weight
            shaped (outputs, inputs), or a `torch.nn.Sequential` of `Linear` and `ReLU`.
        rules: by default those of `inputs`, or else the classic game. Further keywords override
            its options.
        inputs: what `network_inputs` gave, if the network was built on that. Otherwise it takes the
            observation as it is, and has an output for each action.
        version: of that observation. By default the table's.
        sample: the agent draws its moves from the softmax, as a mixed strategy must. Otherwise it
            plays the likeliest.
    """
    rules = make_rules(rules or (inputs.rules if inputs else "classic"), **options)
    encoding = encoding_of(rules, inputs.version if inputs and version is None else version)
    if inputs is None:
        whole = np.stack(np.broadcast_arrays(np.arange(encoding.size), 127, 0, 127), axis=1)
        inputs = Featurizer("columns", rules, encoding.version, whole.astype(np.int16))
    elif inputs.encoding.spaces != encoding.spaces:
        raise PresidentError("These inputs are for a table with other spaces.")
    featurizer, sample = inputs.for_rules(rules), on_off("sample", sample)
    checkpoint = Checkpoint(featurizer, _dense_layers(layers), sample=sample)
    try:
        checkpoint.check()
    except ValueError as error:
        raise PresidentError(f"Cannot save this network: {error}.") from None
    if Path(path).is_dir():
        path = Path(path, FILE_NAME)
        if path.exists():
            raise PresidentError(f"{path} may be a run's. To replace it, name the file itself.")
    save_checkpoint(path, checkpoint)
    return Path(path)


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
