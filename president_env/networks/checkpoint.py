"""The checkpoint format: arrays and JSON in one safetensors or ONNX file, and no code."""

import json
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of, versions_for
from president_env.errors import PresidentError, brief
from president_env.files import FileKind, PathLike, check_output, replacing
from president_env.networks import onnx_file
from president_env.networks.batches import Sizes
from president_env.networks.featurizers import Featurizer, featurizer_name
from president_env.networks.forward import Layers
from president_env.networks.graph import opened, weights_of
from president_env.options import Rules, rules_from_json, rules_label, rules_to_json
from president_env.pickling import Picklable
from president_env.version import __version__, check_versions

# Format 3 adds the value network, 4 `sample`, 5 graphs and ONNX files, and 6 a move's layers. A
# file has the first format that can hold it.
FORMAT_VERSION = 6
FILE_NAME = "checkpoint.safetensors"
MAX_BYTES = 2**30
CHECKPOINT = FileKind("a checkpoint", rb'.{8}\{.*"(president_env|crc32)":')
ONNX_AGENT = FileKind("an agent of ours", rb"\x08..?\x12." + onnx_file.PRODUCER.encode())
# The value and belief network takes the policy's inputs. It gives the position's value, and then
# the logits of how many cards, 0 to 4, each other seat holds of each rank in order of strength.
BELIEF = (7, 14, 5)
VALUE_OUTPUTS = 1 + int(np.prod(BELIEF))


@dataclass
class Checkpoint(Picklable):
    """A policy, and what its trainer needs to go on.

    The policy is either dense `layers` with ReLU between them, or a `graph` of any design. With
    `move_layers`, the dense layers read the outlook, and `scored_logits` puts the two together.
    """

    featurizer: Featurizer
    layers: Layers = ()
    value_layers: Layers = ()  # of the value and belief network, if it has one
    sample: bool = False  # it draws its moves, and does not always play the likeliest
    training: dict[str, Any] = field(default_factory=dict)  # how it was trained
    trainer_state: dict[str, np.ndarray] = field(default_factory=dict)
    graph: bytes = b""  # an ONNX model, as `graph.py` describes it
    move_layers: Layers = ()

    @property
    def rules(self) -> Rules:
        return self.featurizer.rules

    @property
    def version(self) -> int:
        """The version of the observations that it reads."""
        return self.featurizer.version

    @property
    def general(self) -> bool:
        """Whether it can play every table of its version."""
        # In version 1, an observation has another size where suits are visible.
        reads_observations = self.graph and "observations" in opened(self.graph).arguments
        return self.featurizer.general and not reads_observations

    @property
    def has_values(self) -> bool:
        return opened(self.graph).has_values if self.graph else bool(self.value_layers)

    def for_rules(self, rules: Rules) -> "Checkpoint":
        """Return the network at another table, which must have its spaces unless it is general."""
        fits = self.version in versions_for(rules)
        theirs, ours = self.featurizer.encoding, encoding_of(rules, self.version if fits else None)
        if ours.spaces != theirs.spaces and not (self.general and fits):
            raise PresidentError(
                f"The checkpoint is for other spaces. It was trained under "
                f"'{rules_label(self.rules)}' (encoding {theirs}), and "
                f"'{rules_label(rules)}' has {ours}."
            )
        return replace(self, featurizer=self.featurizer.for_rules(rules))

    def check(self) -> None:
        """Raise ValueError for any fault, with a cause that follows the name of a file."""
        featurizer, columns = self.featurizer, self.featurizer.columns
        if columns.dtype != np.int16 or columns.shape[1:] != (4,):
            raise ValueError("its inputs are not a table of four columns")
        if bool(len(columns)) == featurizer.general:
            raise ValueError(
                f"its featurizer, {featurizer.name}, cannot have {len(columns)} columns"
            )
        if columns.min(initial=0) < 0 or columns[:, 0].max(initial=0) >= featurizer.encoding.size:
            raise ValueError("its inputs are outside the observation")
        if self.graph:
            opened(self.graph)
        elif self.move_layers:
            if self.version != 2 or len(self.move_layers) < 2:
                raise ValueError("a move's layers are at least two, and are for version 2")
            sizes = Sizes.of(featurizer)
            _check_layers(self.move_layers, sizes.move_outlook, 1)
            _check_layers(self.layers, sizes.outlook, len(self.move_layers[0][1]))
        else:
            _check_layers(self.layers, featurizer.inputs, featurizer.outputs)
        if self.value_layers:
            _check_layers(self.value_layers, featurizer.inputs, VALUE_OUTPUTS)


def _check_layers(layers: Layers, width: int, outputs: int) -> None:
    for number, (weight, bias) in enumerate(layers):
        if bias.ndim != 1 or weight.shape != (len(bias), width):
            raise ValueError(
                f"its layers do not fit together: layer {number} has {width} inputs, so its "
                f"weight must be (outputs, {width}) and its bias (outputs,), not "
                f"{weight.shape} and {bias.shape}"
            )
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError("some weights are not finite")
        width = len(bias)
    if width != outputs:
        raise ValueError(f"it has {width} outputs, and its rules need {outputs}")


def is_onnx(path: PathLike) -> bool:
    """Return whether a checkpoint's name asks for an ONNX file."""
    return Path(path).suffix.lower() == ".onnx"


def check_destination(path: PathLike) -> None:
    """Refuse a path that cannot be written, or that holds anything but a checkpoint."""
    check_output(path, ONNX_AGENT if is_onnx(path) else CHECKPOINT)


def save_checkpoint(path: PathLike, checkpoint: Checkpoint) -> None:
    """Write a checkpoint atomically. An ONNX file holds the agent alone."""
    arrays = {"features": checkpoint.featurizer.columns}
    by_prefix = {
        "": checkpoint.layers,
        "move.": checkpoint.move_layers,
        "appraiser.": checkpoint.value_layers,
    }
    for prefix, layers in by_prefix.items():
        for number, (weight, bias) in enumerate(layers):
            arrays |= {f"{prefix}weight.{number}": weight, f"{prefix}bias.{number}": bias}
    if checkpoint.graph:
        arrays["graph"] = np.frombuffer(checkpoint.graph, np.uint8)
    if not is_onnx(path):
        arrays |= {f"trainer.{name}": array for name, array in checkpoint.trainer_state.items()}
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    about = json.dumps(_about(checkpoint, is_onnx(path)))
    if is_onnx(path):
        columns = arrays["features"]
        model = onnx_file.model_of(arrays, Sizes.of(checkpoint.featurizer))
        checksum = _checksum(about, weights_of(model) | {"features": columns})
        data = onnx_file.file_of(model, {"president_env": about, "crc32": checksum}, columns)
    else:
        metadata = {"president_env": about, "crc32": _checksum(about, arrays)}
        data = safetensors.numpy.save(arrays, metadata)
    if len(data) > MAX_BYTES:
        raise PresidentError("This network is too large for a checkpoint: the limit is 1 GiB.")
    check_destination(path)
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def _about(checkpoint: Checkpoint, as_onnx: bool) -> dict[str, Any]:
    """Return all of a checkpoint that is no array."""
    if checkpoint.move_layers:
        format_version = 6
    elif checkpoint.graph or as_onnx:
        format_version = 5
    else:
        format_version = 4 if checkpoint.sample else 3 if checkpoint.value_layers else 2
    about = {
        "format_version": format_version,
        "environment_version": checkpoint.version,
        "package_version": __version__,
        "rules": rules_to_json(checkpoint.rules),
        "encoding": _described(checkpoint.featurizer.encoding),
        "by_strength": checkpoint.featurizer.name != "columns",
        "training": checkpoint.training,
    }
    switches = {"sample": checkpoint.sample, "graph": bool(checkpoint.graph)}
    return about | {name: True for name, on in switches.items() if on}


def load_checkpoint(path: PathLike) -> Checkpoint:
    """Read a checkpoint file, or the one in a run's folder."""
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise PresidentError(f"There is no checkpoint at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise PresidentError(f"{path} is too large for a checkpoint: the limit is 1 GiB.")
    try:
        if is_onnx(path):
            metadata, arrays, graph = onnx_file.read(path.read_bytes())
        else:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            graph = arrays["graph"].tobytes() if "graph" in arrays else b""
        about = json.loads(metadata["president_env"])
        check_versions(about, FORMAT_VERSION)
        if metadata["crc32"] != _checksum(metadata["president_env"], arrays):
            raise ValueError("its checksum does not match")
        return _assemble(about, arrays, graph if about.get("graph") is True else b"")
    except PresidentError as error:
        raise type(error)(f"{path}: {error}") from None
    except KeyError as error:
        raise PresidentError(f"{path} is damaged or not our checkpoint: no {error}.") from None
    except (
        safetensors.SafetensorError,
        OSError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
    ) as error:
        raise PresidentError(f"{path} is damaged or not our checkpoint: {error}.") from None


def _described(encoding: Encoding) -> dict[str, int]:
    return {"version": encoding.version, "observations": encoding.size, "actions": encoding.actions}


def _checksum(about: str, arrays: dict[str, np.ndarray]) -> str:
    crc = zlib.crc32(about.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype.name}{array.shape}".encode() + array.tobytes(), crc)
    return f"{crc:08x}"


def _assemble(about: dict[str, Any], arrays: dict[str, np.ndarray], graph: bytes) -> Checkpoint:
    """Make a checked checkpoint from a file's JSON and arrays."""
    rules, features = rules_from_json(about["rules"]), arrays["features"]
    encoding = encoding_of(rules, about["environment_version"])
    stored = about.get("encoding", _described(encoding))  # the first release had only version 0
    if stored != _described(encoding):
        raise PresidentError(
            f"it was made for another encoding, {brief(stored)}. Its rules have {encoding} here."
        )

    def layers(prefix: str, fewest: int) -> Layers:
        depth = max(sum(name.startswith(f"{prefix}weight.") for name in arrays), fewest)
        return [(arrays[f"{prefix}weight.{n}"], arrays[f"{prefix}bias.{n}"]) for n in range(depth)]

    by_strength = about["format_version"] > 1 and bool(about["by_strength"])
    state = {k.removeprefix("trainer."): v for k, v in arrays.items() if k.startswith("trainer.")}
    name = featurizer_name(by_strength, encoding.version)
    checkpoint = Checkpoint(
        Featurizer(name, rules, encoding.version, features),
        layers("", 0 if graph else 1),
        value_layers=layers("appraiser.", 0),
        sample=about.get("sample") is True,
        training=dict(about["training"]),
        trainer_state=state,
        graph=graph,
        move_layers=layers("move.", 0),
    )
    checkpoint.check()
    return checkpoint
