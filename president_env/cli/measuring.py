"""`president arena`, `compare`, `benchmark` and `tips`."""

import glob
import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import president_env as pe
from president_env.agents.registry import split_list
from president_env.cli import options
from president_env.cli.options import table_rules
from president_env.errors import PresidentError, brief, require
from president_env.files import FileKind, write_text

if TYPE_CHECKING:
    from president_env.arena.results import ArenaResult, Comparison


def arena(
    agents: Annotated[
        list[str], Argument(help=f"Two or more of: {options.AGENT}. Or a pool: {options.POOL}.")
    ],
    matches: Annotated[int | None, Option(help="For each line-up.  [default: 2000]")] = None,
    precision: Annotated[
        float | None, Option(help="Instead, play until win rates are within this, such as 0.01.")
    ] = None,
    table: Annotated[bool, Option("--table", help="Seat exactly the named agents.")] = False,
    seating: Annotated[
        str, Option(help="With --table: average over all orders, or keep the given one.")
    ] = "all",
    duplicate: options.Duplicate = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Write a row for each agent to this file.")] = None,
    report: options.Report = None,
    record: Annotated[Path | None, Option(help="Add the matches to this JSON Lines file.")] = None,
    journal: options.Journal = None,
    same_agents: options.SameAgents = False,
    on_illegal: Annotated[
        str, Option(help="raise, or substitute a legal move and count how often.")
    ] = "raise",
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Seat one agent against a table of another; with more, a round robin."""
    from president_env.arena.records import RECORDS
    from president_env.arena.results import CSV

    _check_outputs(report, journal, (csv, CSV), (record, RECORDS))
    result = pe.run_arena(
        agents,
        table_rules(rules, changes, agents),
        matches,
        seed,
        table=table,
        seating=seating,
        precision=precision,
        duplicate=duplicate,
        record=record,
        journal=journal,
        same_agents=same_agents,
        on_illegal=on_illegal,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
    _publish(result, as_json, csv, report)


def compare(
    methods: Annotated[
        list[str],
        Argument(
            metavar="NAME=RUNS...", help="A method's runs, as in ppo=a,b,c or 'ppo=runs/ppo-*'."
        ),
    ],
    against: Annotated[
        str, Option(metavar="AGENT", help=f"The field: an agent, {options.POOL}.")
    ] = "population",
    matches: Annotated[int, Option(help="For each run.")] = 2000,
    duplicate: options.Duplicate = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Write a row for each run to this file.")] = None,
    report: options.Report = None,
    journal: options.Journal = None,
    same_agents: options.SameAgents = False,
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Compare methods, each by several runs, with intervals over runs and deals."""
    from president_env.arena.results import COMPARISON_CSV

    _check_outputs(report, journal, (csv, COMPARISON_CSV))
    runs = _runs_by_method(methods)
    result = pe.compare(
        runs,
        against,
        table_rules(rules, changes, itertools.chain(*runs.values(), [against])),
        matches,
        seed,
        duplicate=duplicate,
        journal=journal,
        same_agents=same_agents,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
    _publish(result, as_json, csv, report)


def _runs_by_method(typed: list[str]) -> dict[str, list[str]]:
    """Group the runs by method. A name may repeat, as a shell makes it for ppo=runs/ppo-{1,2,3}."""
    methods: dict[str, list[str]] = {}
    for item in typed:
        name, equals, runs = (part.strip() for part in item.partition("="))
        if not (name and equals) or "[" in name:
            raise PresidentError(f"Write a method as name=run,run, not {brief(item)}.")
        for run in map(os.path.expanduser, split_list(runs) or [""]):
            if not (found := sorted(glob.glob(run)) if "*" in run or not run else [run]):
                raise PresidentError(f"No run of {brief(name)} matches {brief(run)}.")
            methods.setdefault(name, []).extend(found)
    return methods


def _check_outputs(
    report: Path | None, journal: Path | None, *others: tuple[Path | None, FileKind]
) -> None:
    from president_env.arena.journal import JOURNAL
    from president_env.arena.report import REPORT

    options.check_outputs(*others, (report, REPORT), (journal, JOURNAL))
    if report:
        require("matplotlib", "plot")
        require("jinja2", "plot")


def _publish(
    result: "ArenaResult | Comparison", as_json: bool, csv: Path | None, report: Path | None
) -> None:
    try:  # files first, since printing may meet a closed pipe
        if csv:
            write_text(csv, result.to_csv())
        if report:
            write_text(report, result.to_html())
    finally:
        print(result.to_json() if as_json else result)


def benchmark(
    agent: options.Agent,
    version: Annotated[
        int | None, Option(help="1 has no held-out field, and plays duplicate deals.  [default: 2]")
    ] = None,
    as_json: options.Json = False,
    journal: options.Journal = None,
    same_agents: options.SameAgents = False,
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Play the fixed benchmark, for one figure that papers can compare."""
    result = pe.run_benchmark(
        agent,
        version=version,
        journal=journal,
        same_agents=same_agents,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
    print(result.to_json() if as_json else result)


def tips(
    matches: Annotated[int, Option(help="For each line-up.")] = 4000,
    fields: Annotated[
        list[str] | None,
        Option(
            "--field", metavar="AGENT", help="An opponent. May repeat.  [default: greedy, tips]"
        ),
    ] = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Measure each of the six strategy tips, and how sticky titles are."""
    from president_env.arena.trial import FIELDS

    result = pe.run_tips_trial(
        table_rules(rules, changes, fields or ()),
        matches,
        seed,
        fields=fields or FIELDS,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
    print(result.to_json() if as_json else result)
