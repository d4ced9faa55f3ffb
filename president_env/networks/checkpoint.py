"""The checkpoint format: plain arrays and JSON in one safetensors file. Nothing is unpickled."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from president_env.networks.featurizers import InputMaker
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError, brief
from president_env.files import FileKind, PathLike, check_output, replacing
from president_env.options import Rules, rules_from_json, rules_to_json
from president_env.version import __version__, check_versions

# Format 3 adds the appraiser, and 4 `sample`. A checkpoint has the first format that can hold it.
FORMAT_VERSION = 4
FILE_NAME = "checkpoint.safetensors"
MAX_BYTES = 2**30
CHECKPOINT = FileKind("a checkpoint", rb'.{8}\{.*"(president_env|crc32)":')
# An appraiser is a second network on the policy's inputs. It gives the position's value, and then
# the logits of how many cards, 0 to 4, each other seat holds of each rank in order of strength.
BELIEF = (7, 14, 5)
APPRAISALS = 1 + int(np.prod(BELIEF))


@dataclass
class Checkpoint:
    """A policy of dense layers with ReLU between them, and what its trainer needs to go on."""

    rules: Rules
    features: np.ndarray
    layers: list[tuple[np.ndarray, np.ndarray]]  # weight (outputs, inputs) and bias
    by_strength: bool = False
    training: dict[str, Any] = field(default_factory=dict)  # how it was trained
    trainer_state: dict[str, np.ndarray] = field(default_factory=dict)
    version: int = 0  # of the encoding
    appraiser: Sequence[tuple[np.ndarray, np.ndarray]] = ()  # layers, like the policy's
    sample: bool = False  # it draws its moves, and does not always play the likeliest

    def input_maker(self, rules: Rules | None = None) -> InputMaker:
        return InputMaker(rules or self.rules, self.features, self.by_strength, self.version)

    @property
    def general(self) -> bool:
        """Whether it can play every table."""
        return self.by_strength and self.version > 0

    def check(self) -> None:
        """Raises ValueError with a cause that follows the name of a file."""
        features = self.features
        if (
            features.dtype != np.int16
            or features.shape[1:] != (4,)
            or not (len(features) or self.general)
        ):
            raise ValueError("its inputs are not a table of four columns")
        if (
            features.min(initial=0) < 0
            or features[:, 0].max(initial=0) >= encoding_of(self.rules, self.version).size
        ):
            raise ValueError("its inputs are outside the observation")
        maker = self.input_maker()
        _check_layers(self.layers, maker.inputs, maker.outputs)
        if self.appraiser:
            _check_layers(self.appraiser, maker.inputs, APPRAISALS)


def _check_layers(
    layers: Sequence[tuple[np.ndarray, np.ndarray]], width: int, outputs: int
) -> None:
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


def save_checkpoint(path: PathLike, checkpoint: Checkpoint) -> None:
    arrays = {"features": checkpoint.features}
    for prefix, layers in (("", checkpoint.layers), ("appraiser.", checkpoint.appraiser)):
        for number, (weight, bias) in enumerate(layers):
            arrays |= {f"{prefix}weight.{number}": weight, f"{prefix}bias.{number}": bias}
    arrays |= {f"trainer.{name}": array for name, array in checkpoint.trainer_state.items()}
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    about = json.dumps(
        {
            "format_version": 4 if checkpoint.sample else 3 if checkpoint.appraiser else 2,
            "environment_version": checkpoint.version,
            "package_version": __version__,
            "rules": rules_to_json(checkpoint.rules),
            "encoding": _described(encoding_of(checkpoint.rules, checkpoint.version)),
            "by_strength": checkpoint.by_strength,
            "training": checkpoint.training,
        }
        | ({"sample": True} if checkpoint.sample else {})
    )
    metadata = {"president_env": about, "crc32": _checksum(about, arrays)}
    if len(data := safetensors.numpy.save(arrays, metadata)) > MAX_BYTES:
        raise PresidentError("This network is too large for a checkpoint: the limit is 1 GiB.")
    check_output(path, CHECKPOINT)
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def load_checkpoint(path: PathLike) -> Checkpoint:
    """Read a checkpoint file, or the one in a run's folder."""
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise PresidentError(f"There is no checkpoint at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise PresidentError(f"{path} is too large for a checkpoint: the limit is 1 GiB.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        about = json.loads(metadata["president_env"])
        check_versions(about, FORMAT_VERSION)
        if metadata["crc32"] != _checksum(metadata["president_env"], arrays):
            raise ValueError("its checksum does not match")
        return _assemble(about, arrays)
    except PresidentError as error:
        raise PresidentError(f"{path}: {error}") from None
    except KeyError as error:
        raise PresidentError(f"{path} is damaged or not our checkpoint: no {error}.") from None
    except (safetensors.SafetensorError, OSError, ValueError, TypeError, AttributeError) as error:
        raise PresidentError(f"{path} is damaged or not our checkpoint: {error}.") from None


def _described(encoding: Encoding) -> dict[str, int]:
    return {"version": encoding.version, "observations": encoding.size, "actions": encoding.actions}


def _checksum(about: str, arrays: dict[str, np.ndarray]) -> str:
    crc = zlib.crc32(about.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype.name}{array.shape}".encode() + array.tobytes(), crc)
    return f"{crc:08x}"


def _assemble(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> Checkpoint:
    rules, features = rules_from_json(about["rules"]), arrays["features"]
    encoding = encoding_of(rules, about["environment_version"])
    stored = about.get("encoding", _described(encoding))  # the first release had only version 0
    if stored != _described(encoding):
        raise PresidentError(
            f"it was made for another encoding, {brief(stored)}. Its rules have {encoding} here."
        )

    def layers(prefix: str, fewest: int) -> list[tuple[np.ndarray, np.ndarray]]:
        depth = max(sum(name.startswith(f"{prefix}weight.") for name in arrays), fewest)
        return [(arrays[f"{prefix}weight.{n}"], arrays[f"{prefix}bias.{n}"]) for n in range(depth)]

    by_strength = about["format_version"] > 1 and bool(about["by_strength"])
    state = {k.removeprefix("trainer."): v for k, v in arrays.items() if k.startswith("trainer.")}
    policy = rules, features, layers("", 1), by_strength, dict(about["training"]), state
    checkpoint = Checkpoint(*policy, encoding.version, layers("appraiser.", 0))
    checkpoint.sample = about.get("sample") is True
    checkpoint.check()
    return checkpoint
