"""Results: the figures of a run, with their printed and stored forms."""

import csv
import dataclasses
import io
import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

from president_env.arena import figures
from president_env.arena.figures import (
    Difference,
    Interval,
    Method,
    Pairing,
    Run,
    Score,
    Standing,
    TitleOdds,
    Verdict,
)
from president_env.arena.report import arena_page, comparison_page
from president_env.arena.text import (
    agent_labels,
    arena_sections,
    as_text,
    benchmark_sections,
    comparison_sections,
    trial_sections,
)
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError
from president_env.files import FileKind, PathLike, read_text
from president_env.options import rules_from_json, rules_to_json
from president_env.version import __version__, check_versions

# Format 2 adds the counts of illegal moves. Format 3 adds an arena's `seating` and a benchmark's
# `duplicate`, and format 4 an arena's `lineups` and `sets`, and comparisons. Format 5 compares
# methods by their interquartile means, and counts illegal moves in every kind of result. A result
# has the first format that can hold it.
FORMAT_VERSION = 5
MAX_CHARACTERS = 400_000_000  # the sets of the longest run
CSV = FileKind("an arena's CSV", rb"name,win_rate,win_rate_low,")
COMPARISON_CSV = FileKind("a comparison's CSV", rb"method,run,")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_COUNTS = ("illegal_moves", "decisions")


@dataclass(frozen=True, kw_only=True)
class Result(figures.Figures):
    """What every stored result has. Print one for its tables."""

    kind: str
    format_version: int = 1
    environment_version: int = 0
    package_version: str = __version__

    def __post_init__(self) -> None:
        needed = max(self.environment_version, encoding_of(self.rules).version)
        object.__setattr__(self, "environment_version", needed)

    def to_json(self) -> str:
        """Return one JSON object, which `read_result` reads back."""
        stored: dict[str, Any] = {"kind": self.kind} | dataclasses.asdict(self)
        stored["rules"] = rules_to_json(self.rules)
        for agent in stored.get("agents", ()) if self.format_version == 1 else ():
            for count in _COUNTS:
                del agent[count]
        if self.format_version < 3:
            stored.pop("seating" if self.kind == "arena" else "duplicate", None)
        for name in ("lineups", "sets") if self.format_version < 4 else ():
            stored.pop(name, None)
        if self.format_version < 5:
            _drop_format_5(stored)
        # A list of numbers takes one line. No line of a text can start like its items.
        numbers = r"\[(?:\n +[-+.\de]++,?)++\n *\]"
        return re.sub(
            numbers, lambda found: "".join(found[0].split()), json.dumps(stored, indent=2)
        )


def _drop_format_5(stored: dict[str, Any]) -> None:
    runs = [run for method in stored.get("methods", ()) for run in method["runs"]]
    for row, count in itertools.product([stored, *runs], _COUNTS):
        row.pop(count, None)
    for difference in stored.get("differences", ()):
        del difference["mean"], difference["mean_ci"]


@dataclass(frozen=True, kw_only=True)
class ArenaResult(figures.ArenaFigures, Result):
    """An arena's result has each agent's win rate, points and rating, with their intervals."""

    kind: str = "arena"
    format_version: int = 4

    def __str__(self) -> str:
        return as_text(arena_sections(self))

    def to_csv(self) -> str:
        """Return CSV with a row for each agent. Its last columns are the head-to-head matrices."""
        rows, labels = [], agent_labels(self)
        pairs = {(pair.agent, pair.other): pair for pair in self.pairings}
        matrices = {"ahead_of": ("ahead", 1 / 2)}
        if self.mode != "table":
            matrices["alone_against"] = "win_rate_alone", 1 / self.rules.players
        for number, agent in enumerate(self.agents):
            row: dict[str, Any] = {"name": agent.name}
            for name in ("win_rate", "points_per_hand", "rating"):
                row |= _with_interval(name, getattr(agent, name), getattr(agent, f"{name}_ci"))
            for place, share in enumerate(agent.places):
                row |= _with_interval(f"place_{place + 1}", share, agent.places_ci[place])
            if any(other.decisions is not None for other in self.agents):
                row |= {count: getattr(agent, count) for count in _COUNTS}
            about = ("mode", "matches", "seed", "duplicate", "package_version", "format_version")
            row |= {name: getattr(self, name) for name in about}
            row |= {"rules": json.dumps(rules_to_json(self.rules)), "seating": self.seating}
            for title, (figure, par) in matrices.items():
                for other, label in enumerate(labels):
                    found = getattr(pairs.get((number, other)), figure, None)
                    row[f"{title}:{label}"] = par if other == number else found
            rows.append(row)
        return _as_csv(rows)

    def to_html(self) -> str:
        """Return one self-contained page with charts. This needs the `plot` extra."""
        return arena_page(self, self.to_json())


@dataclass(frozen=True, kw_only=True)
class Comparison(figures.ComparisonFigures, Result):
    """A comparison has each method's scores over its runs, and the differences between methods."""

    kind: str = "comparison"
    format_version: int = 5

    def __str__(self) -> str:
        return as_text(comparison_sections(self, self.format_version))

    def to_csv(self) -> str:
        """Return CSV with a row for each run."""
        about = ("against", "matches", "seed", "duplicate", "package_version", "format_version")
        runs = [(method, run) for method in self.methods for run in method.runs]
        counted = _COUNTS if any(run.decisions for _, run in runs) else ()
        of_field = _COUNTS if self.decisions else ()
        return _as_csv(
            [
                {"method": method.name, "run": run.name}
                | _with_interval(self.score, run.score, run.score_ci)
                | {count: getattr(run, count) for count in counted}
                | {f"field_{count}": getattr(self, count) for count in of_field}
                | {name: getattr(self, name) for name in about}
                | {"rules": json.dumps(rules_to_json(self.rules))}
                for method, run in runs
            ]
        )

    def to_html(self) -> str:
        """Return one self-contained page that plots the runs and their learning curves."""
        return comparison_page(self, self.format_version, self.to_json())


@dataclass(frozen=True, kw_only=True)
class BenchmarkResult(figures.BenchmarkFigures, Result):
    """The benchmark's result has one agent's win rate against each field, and their mean."""

    kind: str = "benchmark"

    def __str__(self) -> str:
        return as_text(benchmark_sections(self))


@dataclass(frozen=True, kw_only=True)
class TrialResult(figures.TrialFigures, Result):
    """A trial's result has what each tip adds to the win rate, and how sticky titles are."""

    kind: str = "tips_trial"

    def __str__(self) -> str:
        return as_text(trial_sections(self))


_KINDS = {result.kind: result for result in (ArenaResult, BenchmarkResult, Comparison, TrialResult)}
_ROWS = {
    "agents": Standing,
    "pairings": Pairing,
    "scores": Score,
    "verdicts": Verdict,
    "title_odds": TitleOdds,
    "methods": Method,
    "runs": Run,
    "differences": Difference,
}


def read_result(path: PathLike) -> ArenaResult | BenchmarkResult | Comparison | TrialResult:
    """Read what a result's `to_json`, or a command's `--json`, wrote."""
    text = read_text(path, MAX_CHARACTERS)
    try:
        stored = json.loads(text)
        check_versions(stored, FORMAT_VERSION)
        stored["rules"] = rules_from_json(stored["rules"])
        result = _KINDS[stored["kind"]](**_fields(stored))
        str(result)  # shows every figure, and so finds any that is not one
        return result
    except PresidentError as error:
        raise PresidentError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise PresidentError(f"{path} is damaged or not a result: {error}.") from None


def _fields(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a stored object's values, with the rows and intervals that JSON has made plain."""
    fields = dict(stored)
    for name, value in stored.items():
        if name in _ROWS:
            fields[name] = [_ROWS[name](**_fields(row)) for row in value]
        elif name == "places_ci":
            fields[name] = list(map(tuple, value))
        elif name.endswith("ci") and value:
            fields[name] = tuple(value)
    return fields


def _as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _with_interval(name: str, value: float, interval: Interval) -> dict[str, float]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _inert(value: object) -> object:
    """Keep a cell as text, since spreadsheets run one that starts like a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
