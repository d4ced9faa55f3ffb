"""The options that several commands share."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from president_env.errors import PresidentError, brief
from president_env.files import check_writable
from president_env.options import Rules, RulesLike, make_rules

AGENT = (
    "random, greedy, tips, search, champion, generalist, expert, a run's folder, module:Class or "
    "file.py:Class"
)

Agent = Annotated[str, Argument(help=f"One of: {AGENT}.")]
Opponents = Annotated[
    list[str] | None,
    Option("--opponents", metavar="AGENT", help="Once for all other seats, or once for each."),
]
Preset = Annotated[
    str | None,
    Option(
        "--rules",
        metavar="NAME|FILE",
        help="classic (the default), drinking, small, or a TOML file.",
    ),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="OPTION=VALUE", help="Change a rule, as in players=5. May repeat."),
]
Seed = Annotated[int, Option(help="Fixes the deals and the agents' random choices.")]
AnySeed = Annotated[int | None, Option("--seed", help="Fixes the deals. By default they are new.")]
Backend = Annotated[str, Option(help="auto, numpy or numba. The result is the same.")]
Jobs = Annotated[int, Option(help="Processes. The result is the same.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Ray cluster.")]
Json = Annotated[bool, Option("--json", help="Print only a JSON object.")]


def table_rules(preset: RulesLike | None, changes: list[str] | None) -> Rules:
    return make_rules("classic" if preset is None else preset, **assignments("--set", changes))


def assignments(flag: str, typed: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in typed or []:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise PresidentError(f"{flag} takes name=value, not {brief(item)}.")
        if found.setdefault(name, value) != value:
            raise PresidentError(f"{flag} gives {name} two values.")
    return found


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Each output can be written, and overwrites neither another nor a file that is read."""
    taken = {os.path.realpath(path): "which this command reads" for path in inputs if path}
    for path in filter(None, outputs):
        check_writable(path)
        if path.is_char_device():  # such as /dev/null
            continue
        if why := taken.get(os.path.realpath(path)):
            raise PresidentError(f"Writing there would destroy {path}, {why}.")
        taken[os.path.realpath(path)] = "another output: they each need a file of their own"
