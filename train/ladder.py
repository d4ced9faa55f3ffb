"""The ladder in docs/agents.md: `python train/ladder.py`.

It plays each duel that has no result in docs/ladder yet, and then writes the table from those
results. Delete a result to measure it again. Name agents to measure only theirs.
"""

import re
from pathlib import Path

import typer

import president_env as pe

DOCS = Path(__file__).parent.parent / "docs"
SEED = 2029  # which neither training nor tuning uses
FIELDS = ("greedy", "tips", "champion")
# By table and agent, the matches against each field. The searches are slow, so they play fewer.
MATCHES = {
    ("classic", "expert"): (0, 0, 240),
    ("classic", "expert[budget=10000]"): (0, 0, 300),
    ("classic", "champion"): (8000, 20_000, 0),
    ("classic", "generalist"): (3000, 3000, 3000),
    ("classic", "search"): (400, 600, 400),
    ("classic", "tips"): (8000, 0, 8000),
    ("classic", "greedy"): (0, 8000, 8000),
    ("classic", "random"): (2000, 2000, 2000),
    ("drinking", "generalist"): (3000, 3000, 6000),
    ("drinking", "champion"): (3000, 3000, 0),
    ("drinking", "tips"): (3000, 0, 3000),
}


def result_file(rules: str, agent: str, field: str) -> Path:
    return DOCS / "ladder" / ("-".join(re.findall(r"\w+", f"{rules} {agent} {field}")) + ".json")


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
            rate, (low, high) = result.agents[0].win_rate, result.agents[0].win_rate_ci
            cells.append(f"{rate:.1%} ({100 * low:.1f}–{100 * high:.1f})")
            played[field] = f"{result.matches:,}"
        rows.append([rules, f"`{agent}`", *cells, "; ".join(played.values())])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def measure(agents: list[str] | None = typer.Argument(None)) -> None:  # noqa: B008
    for (rules, agent), matches in MATCHES.items():
        for field, count in zip(FIELDS, matches, strict=True):
            path = result_file(rules, agent, field)
            if count and not path.exists() and agent in (agents or [agent]):
                result = pe.run_arena([agent, field], rules, count, SEED, progress=True)
                path.write_text(result.to_json() + "\n")
    if not agents:
        page = DOCS / "agents.md"
        text = re.sub(r"(?m)^\| table \| agent .*\n(\|.*\n)+", table(), page.read_text("utf-8"))
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    typer.run(measure)
