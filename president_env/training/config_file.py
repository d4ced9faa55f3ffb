"""A run's `config.toml`: all that it takes to run it again."""

import tomllib
import warnings
from typing import Any

from president_env.errors import PresidentError, brief, one_of, require, whole_number
from president_env.files import FileKind, PathLike, read_text, write_text
from president_env.options import OPTIONS, make_rules, rules_to_json
from president_env.training.plan import OUR_TRAINERS, Plan
from president_env.version import __version__, check_versions

FILE_NAME = "config.toml"
FORMAT_VERSION = 1
FIRST_LINE = f"# To run it again: president train --config {FILE_NAME} --out FOLDER"
CONFIG = FileKind("a run's own configuration", FIRST_LINE.encode())
MAX_CHARACTERS = 1_000_000
_TYPES: dict[str, type | tuple[type, ...]] = {
    "format_version": int,
    "package_version": str,
    "trainer": str,
    "network": str,
    "opponents": (list, dict, str),
    "start_from": str,
    "seed": int,
    "steps": int,
    "minutes": (int, float),
    "jobs": int,
    "device": str,
    "objects": list,
    "rules": (dict, str),
    "settings": dict,
}


def write_config(path: PathLike, plan: Plan, device: str) -> None:
    """Write every setting of a run, as it was resolved."""
    training = plan.training
    unit, total = training["budget"]
    options = rules_to_json(plan.rules)
    entries = {
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "trainer": training["trainer"],
        "network": training.get("network"),
        "opponents": training["opponents"] or None,
        "start_from": training.get("start_from"),
        "seed": training["seed"],
        "steps" if unit == "steps" else "minutes": total if unit == "steps" else total / 60,
        "jobs": plan.jobs,
        "device": device,
        "objects": training.get("objects") or None,
        "rules": "mixed"
        if plan.mixed
        else {k: "none" if v is None else v for k, v in options.items()},
        "settings": training["config"],
    }
    text = require("tomli_w", "train").dumps({k: v for k, v in entries.items() if v is not None})
    write_text(path, f"{FIRST_LINE}\n{text}")


def read_config(path: PathLike) -> dict[str, Any]:
    """Return a file's entries by their names. Those that are left out have their defaults."""
    try:
        return _checked(tomllib.loads(read_text(path, MAX_CHARACTERS)))
    except tomllib.TOMLDecodeError as error:
        raise PresidentError(f"{path} is not TOML: {error}.") from None
    except PresidentError as error:
        raise PresidentError(
            str(error) if str(path) in str(error) else f"{path}: {error}"
        ) from None


def _by_clean_names(table: dict[str, Any], kind: str, known: Any = None) -> dict[str, Any]:
    """Return a table under the names as we spell them, which must be among any `known` ones."""
    names = [one_of(kind, name, known) if known else name.strip().lower() for name in table]
    if twice := [name for name in names if names.count(name) > 1]:
        raise PresidentError(f"The {kind} {twice[0]} is given twice.")
    return dict(zip(names, table.values(), strict=True))


def _checked(typed: dict[str, Any]) -> dict[str, Any]:
    if not typed:  # as a failed copy leaves it. A run on the defaults would pass for a repeat.
        raise PresidentError("It is empty.")
    entries = _by_clean_names(typed, "key", _TYPES)
    for name, value in entries.items():
        if not isinstance(value, _TYPES[name]) or isinstance(value, bool):
            raise PresidentError(f"{name} cannot be {brief(value)}.")
    version = whole_number("format_version", entries.get("format_version", 1), 1, 10**9)
    check_versions({"format_version": version, "environment_version": 0}, FORMAT_VERSION)
    if (written_by := entries.get("package_version", __version__)) != __version__:
        warnings.warn(
            f"This configuration is from version {brief(written_by)}, and this is {__version__}. "
            "The settings are the same, but the run may not repeat exactly.",
            stacklevel=1,
        )
    if isinstance(entries.get("rules"), dict):
        options = _by_clean_names(entries["rules"], "option", ("preset", *OPTIONS))
        entries["rules"] = make_rules(options.pop("preset", "classic"), **options)
    if ":" not in entries.get("trainer", ":"):
        entries["trainer"] = one_of("trainer", entries["trainer"], OUR_TRAINERS)
    entries["settings"] = _by_clean_names(entries.get("settings", {}), "setting")
    return entries
