"""`president arena`, `benchmark` and `tips`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import president_env as pe
from president_env.cli import options
from president_env.cli.options import table_rules
from president_env.errors import require
from president_env.files import write_text


def arena(
    agents: Annotated[list[str], Argument(help=f"Two or more of: {options.AGENT}.")],
    matches: Annotated[int | None, Option(help="For each line-up.  [default: 2000]")] = None,
    precision: Annotated[
        float | None, Option(help="Instead, play until win rates are within this, such as 0.01.")
    ] = None,
    table: Annotated[bool, Option("--table", help="Seat exactly the named agents.")] = False,
    seating: Annotated[
        str, Option(help="With --table: average over all orders, or keep the given one.")
    ] = "all",
    duplicate: Annotated[
        bool | None,
        Option(
            "--duplicate/--plain",
            help="Replay each set of deals in every rotation.  [default: unless your code plays]",
        ),
    ] = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Write a row for each agent to this file.")] = None,
    report: Annotated[Path | None, Option(help="Write one HTML page with charts.")] = None,
    record: Annotated[Path | None, Option(help="Add the matches to this JSON Lines file.")] = None,
    on_illegal: Annotated[
        str, Option(help="raise, or substitute a legal move and count how often.")
    ] = "raise",
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Seat one agent against a table of another; with more, a round robin."""
    from president_env.arena.records import RECORDS
    from president_env.arena.report import REPORT
    from president_env.arena.results import CSV

    options.check_outputs((csv, CSV), (report, REPORT), (record, RECORDS))
    if report:
        require("matplotlib", "plot")
        require("jinja2", "plot")
    result = pe.run_arena(
        agents,
        table_rules(rules, changes),
        matches,
        seed,
        table=table,
        seating=seating,
        precision=precision,
        duplicate=duplicate,
        record=record,
        on_illegal=on_illegal,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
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
        int | None, Option(help="1 plays duplicate deals, even where your code could recall them.")
    ] = None,
    as_json: options.Json = False,
    jobs: options.Jobs = 1,
    ray: options.Ray = None,
    backend: options.Backend = "auto",
) -> None:
    """Play the fixed benchmark, for one row that papers can compare."""
    result = pe.run_benchmark(
        agent, version=version, jobs=jobs, ray=ray, backend=backend, progress=True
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
        table_rules(rules, changes),
        matches,
        seed,
        fields=fields or FIELDS,
        jobs=jobs,
        ray=ray,
        backend=backend,
        progress=True,
    )
    print(result.to_json() if as_json else result)
