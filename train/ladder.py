"""The ladder in docs/agents.md, and the runs in docs/training.md: `python train/ladder.py`.

It plays each duel and trains each run that has no result in docs/ladder yet, and then writes the
tables from those results. Delete a result to measure it again. Name agents to measure only theirs.
"""

import dataclasses
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer

import president_env as pe

DOCS = Path(__file__).parent.parent / "docs"
SEED = 2029  # which neither training nor tuning uses
FIELDS = ("greedy", "tips", "champion")
# By table and agent, the matches against each field. The searches are slow, so they play fewer.
MATCHES = {
    ("classic", "expert"): (0, 0, 160),
    ("classic", "champion"): (8000, 20_000, 0),
    ("classic", "generalist"): (3000, 3000, 3000),
    ("classic", "search"): (400, 600, 400),
    ("classic", "tips"): (8000, 0, 8000),
    ("classic", "greedy"): (0, 8000, 8000),
    ("classic", "random"): (2000, 2000, 2000),
    ("drinking", "generalist"): (3000, 3000, 6000),
    ("drinking", "champion"): (3000, 3000, 0),
    ("drinking", "tips"): (3000, 0, 3000),
    ("daihinmin", "champion"): (200, 200, 0),
    ("daihinmin", "tips"): (200, 0, 200),
    ("daihinmin", "greedy"): (0, 200, 200),
}
# By a classic field that `expert` has no exact model of: its matches, and those of the champion.
STRANGERS = {"generalist": (400, 8000), "champion[sample=on]": (280, 8000)}
# By the command that trains it: the keywords of `pe.train`, or of `pe.exploit` with an `agent`.
RUNS = {
    "train --opponents tips --steps 6000000": {"opponents": "tips", "steps": 6_000_000},
    "train --self-play --steps 20000000": {"self_play": True, "steps": 20_000_000},
    "exploit tips --steps 8000000": {"agent": "tips", "steps": 8_000_000},
}
RUN_MATCHES = 6000


def result_file(rules: str, agent: str, field: str) -> Path:
    return DOCS / "ladder" / ("-".join(re.findall(r"\w+", f"{rules} {agent} {field}")) + ".json")


def store(result, *names: str) -> None:
    """Without each set's outcome, which would make the folder a hundred times as large."""
    result_file(*names).write_text(dataclasses.replace(result, sets=None).to_json() + "\n")


def figure(result, agent: int = 0) -> str:
    figures = result.agents[agent]
    if result.rules.sequences != "none":  # Daihinmin is judged by points
        points, (low, high) = figures.points_per_hand, figures.points_per_hand_ci
        return f"{points:.2f} ({low:.2f}–{high:.2f})"
    rate, (low, high) = figures.win_rate, figures.win_rate_ci
    return f"{rate:.1%} ({100 * low:.1f}–{100 * high:.1f})"


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def table() -> str:
    header = ["table", "agent", *(f"against `{field}`" for field in FIELDS), "matches"]
    rows = [header, ["---"] * len(header)]
    for (rules, agent), matches in MATCHES.items():
        cells, played = [], {}
        for field, count in zip(FIELDS, matches, strict=True):
            if not count:
                cells.append("par" if field == agent else "")
                continue
            result = pe.read_result(result_file(rules, agent, field))
            cells.append(figure(result))
            played[field] = f"{result.matches:,}"
        rows.append([rules, f"`{agent}`", *cells, "; ".join(played.values())])
    return markdown(rows)


def strangers_table() -> str:
    rows = [["against three", "`expert` wins", "the champion alone wins", "matches"], ["---"] * 4]
    for field, matches in STRANGERS.items():
        paths = (result_file("classic", agent, field) for agent in ("expert", "champion"))
        figures = (figure(pe.read_result(path)) for path in paths)
        rows.append([f"`{field}`", *figures, "{:,}; {:,}".format(*matches)])
    return markdown(rows)


def duels() -> Iterator[tuple[str, str, str, int]]:
    """The table, agent, field and number of matches of each."""
    for (rules, agent), matches in MATCHES.items():
        for field, count in zip(FIELDS, matches, strict=True):
            yield rules, agent, field, count
    for field, matches in STRANGERS.items():
        for agent, count in zip(("expert", "champion"), matches, strict=True):
            yield "classic", agent, field, count


def runs_table() -> str:
    rows = [["command", *(f"against `{field}`" for field in FIELDS)], ["---"] * (1 + len(FIELDS))]
    for command in RUNS:
        results = (pe.read_result(result_file("run", command, field)) for field in FIELDS)
        rows.append([f"`president {command}`", *map(figure, results)])
    return markdown(rows)


def measure_run(command: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        keywords, run = RUNS[command], Path(folder, "run")
        if "agent" in keywords:
            pe.exploit(**keywords, matches=8, search_matches=0, out=run, progress=True)
        else:
            pe.train(run, **keywords, progress=True)
        agent = pe.make_agent(run)
        agent.name = command
        for field in FIELDS:
            result = pe.run_arena([agent, field], "classic", RUN_MATCHES, SEED)
            store(result, "run", command, field)


def measure(agents: list[str] | None = typer.Argument(None)) -> None:  # noqa: B008
    for rules, agent, field, count in duels():
        path = result_file(rules, agent, field)
        if count and not path.exists() and agent in (agents or [agent]):
            result = pe.run_arena([agent, field], rules, count, SEED, progress=True)
            store(result, rules, agent, field)
    if agents:
        return
    for command in RUNS:
        if not result_file("run", command, FIELDS[-1]).exists():
            measure_run(command)
    tables = ("agents", table()), ("agents", strangers_table()), ("training", runs_table())
    for name, rows in tables:
        page = DOCS / f"{name}.md"
        header = re.escape(rows.splitlines()[0])
        page.write_text(re.sub(rf"{header}\n(\|.*\n)+", rows, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    typer.run(measure)
