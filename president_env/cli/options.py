"""The options that several commands share."""

import contextlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from president_env.agents.trained_rules import rules_for
from president_env.errors import PresidentError, brief
from president_env.files import FileKind, check_output
from president_env.options import Rules, RulesLike, make_rules, rules_label

AGENT = (
    "random, greedy, tips, search, champion, generalist, expert, another of the population, a "
    "run's folder, module:Class or file.py:Class"
)
POOL = "population, population[training], population[held_out] or pool[tips,champion=3]"

Agent = Annotated[str, Argument(help=f"One of: {AGENT}.")]
Opponents = Annotated[
    list[str] | None,
    Option(
        "--opponents",
        metavar="AGENT",
        help=f"Once for all other seats, or once for each. Or a pool: {POOL}.",
    ),
]
Preset = Annotated[
    str | None,
    Option(
        "--rules",
        metavar="NAME|FILE",
        help="classic, drinking, daihinmin, small, or a TOML file.  [default: those of a "
        "checkpoint that plays, or else classic]",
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
Journal = Annotated[
    Path | None, Option(help="Keep every decision in this file, to go on from it after a stop.")
]
SameAgents = Annotated[
    bool, Option("--same-agents", help="Say that your code is what made the journal's moves.")
]
Duplicate = Annotated[
    bool | None,
    Option(
        "--duplicate/--plain",
        help="Replay each set of deals in every rotation.  [default: unless your code plays]",
    ),
]
Report = Annotated[Path | None, Option(help="Write one HTML page with charts.")]
Json = Annotated[bool, Option("--json", help="Print only a JSON object.")]


def table_rules(
    preset: RulesLike | None,
    changes: list[str] | None,
    agents: Iterable[str | None] = (),
    otherwise: str = "classic",
) -> Rules:
    """Return the rules that `--rules` and `--set` name. Without `--rules`, the agents' hold."""
    options = assignments("--set", changes)
    rules = rules_for(agents, preset, otherwise, **options)
    if preset is None and rules != _usual(otherwise, options):
        print(f"Playing by the checkpoint's rules: {rules_label(rules)}.", file=sys.stderr)
    return rules


def _usual(preset: str, options: dict[str, str]) -> Rules | None:
    with contextlib.suppress(PresidentError):  # the options may fit only the checkpoint's rules
        return make_rules(preset, **options)
    return None


def assignments(flag: str, typed: list[str] | None) -> dict[str, str]:
    """Read an option's repeated NAME=VALUE items. One name may not have two values."""
    found: dict[str, str] = {}
    for item in typed or []:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise PresidentError(f"{flag} takes name=value, not {brief(item)}.")
        if found.setdefault(name, value) != value:
            raise PresidentError(f"{flag} gives {name} two values.")
    return found


def check_outputs(*outputs: tuple[Path | None, FileKind]) -> None:
    """Refuse an output that cannot be written, or would replace another or a foreign file.

    No command replaces a kind of file that it also reads, so this keeps its inputs safe too.
    """
    taken = set()
    for path, kind in outputs:
        if path is None:
            continue
        check_output(path, kind)
        if os.path.realpath(path) in taken and not path.is_char_device():  # such as /dev/null
            raise PresidentError(f"Two outputs name {path}: they each need a file of their own.")
        taken.add(os.path.realpath(path))
