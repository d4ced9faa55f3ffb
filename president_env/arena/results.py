"""What the arena, the benchmark and the tips trial found, and its stored forms."""

import csv
import dataclasses
import io
import json
from dataclasses import dataclass
from typing import Any

from president_env.arena.report import report_page
from president_env.arena.text import (
    Interval,
    arena_sections,
    as_text,
    benchmark_sections,
    trial_sections,
)
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError
from president_env.files import FileKind, PathLike, read_text
from president_env.options import Rules, rules_from_json, rules_to_json
from president_env.version import __version__, check_versions

# Format 2 adds the counts of illegal moves. Format 3 adds an arena's `seating` and a benchmark's
# `duplicate`. A result has the first format that can hold it.
FORMAT_VERSION = 3
CSV = FileKind("an arena's CSV", rb"name,win_rate,win_rate_low,")
_COUNTS = ("illegal_moves", "decisions")


@dataclass(frozen=True)
class Standing:
    """One agent's figures, for one seat. Rates are fractions."""

    name: str
    win_rate: float
    win_rate_ci: Interval
    points_per_hand: float
    points_per_hand_ci: Interval
    places: list[float]  # the share of hands finished in each place
    places_ci: list[Interval]
    rating: float
    rating_ci: Interval
    illegal_moves: int | None = None  # under on_illegal="substitute": in all its seats
    decisions: int | None = None  # of how many


@dataclass(frozen=True)
class Pairing:
    """One agent compared with another. Both are indices into the list of agents."""

    agent: int
    other: int
    ahead: float  # how often it ended a match with the higher score; ties count half
    ahead_ci: Interval
    win_rate_difference: float  # paired
    win_rate_difference_ci: Interval
    win_rate_alone: float | None  # against a table of the other, if that was played
    win_rate_alone_ci: Interval | None


@dataclass(frozen=True)
class Score:
    """The benchmark's figure against one opponent, or the "mean" over them."""

    opponent: str
    win_rate: float
    win_rate_ci: Interval


@dataclass(frozen=True)
class Verdict:
    """What a tip adds to the share of matches won against one field. Differences are paired."""

    tip: str
    field: str
    alone: float  # `greedy` with the tip, less `greedy`
    alone_ci: Interval
    together: float  # `tips`, less `tips` without the tip
    together_ci: Interval


@dataclass(frozen=True)
class TitleOdds:
    """The chance of each place in the next hand, after one place in the last."""

    exchange: bool
    last_place: int  # 0 for the President
    places: list[float]
    places_ci: list[Interval]


@dataclass(frozen=True, kw_only=True)
class Result:
    """What every stored result has. Print one for its tables."""

    kind: str
    rules: Rules
    seed: int
    matches: int  # for each line-up
    format_version: int = 1
    environment_version: int = 0
    package_version: str = __version__

    def __post_init__(self) -> None:
        needed = max(self.environment_version, encoding_of(self.rules).version)
        object.__setattr__(self, "environment_version", needed)

    def to_json(self) -> str:
        """One object, which `read_result` reads back."""
        stored: dict[str, Any] = dataclasses.asdict(self) | {"rules": rules_to_json(self.rules)}
        for agent in stored.get("agents", ()) if self.format_version == 1 else ():
            for count in _COUNTS:
                del agent[count]
        if self.format_version < 3:
            stored.pop("seating" if self.kind == "arena" else "duplicate", None)
        return json.dumps(stored, indent=2)


@dataclass(frozen=True, kw_only=True)
class ArenaResult(Result):
    kind: str = "arena"
    mode: str  # "duel", "round_robin" or "table"
    duplicate: bool
    plain_matches: int  # what `matches` is worth
    agents: list[Standing]  # in the order given
    pairings: list[Pairing]
    seating: str = "given"  # or "all", for a table whose figures average over the orders of agents

    def __str__(self) -> str:
        return as_text(arena_sections(self))

    def to_csv(self) -> str:
        """One row for each agent."""
        rows = []
        for agent in self.agents:
            row: dict[str, Any] = {"name": agent.name}
            for name in ("win_rate", "points_per_hand", "rating"):
                row |= _with_interval(name, getattr(agent, name), getattr(agent, f"{name}_ci"))
            for place, figures in enumerate(zip(agent.places, agent.places_ci, strict=True), 1):
                row |= _with_interval(f"place_{place}", *figures)
            if agent.decisions is not None:
                row |= {count: getattr(agent, count) for count in _COUNTS}
            about = ("mode", "matches", "seed", "duplicate", "package_version", "format_version")
            row |= {name: getattr(self, name) for name in about}
            rows.append(
                row | {"rules": json.dumps(rules_to_json(self.rules)), "seating": self.seating}
            )
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]))
        writer.writeheader()
        writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
        return text.getvalue()

    def to_html(self) -> str:
        """One self-contained page with charts. Needs the `plot` extra."""
        return report_page(self)


@dataclass(frozen=True, kw_only=True)
class BenchmarkResult(Result):
    kind: str = "benchmark"
    benchmark_version: int
    agent: str
    scores: list[Score]
    duplicate: bool = True  # False where a user's code met each deal only once

    def __str__(self) -> str:
        return as_text(benchmark_sections(self))


@dataclass(frozen=True, kw_only=True)
class TrialResult(Result):
    kind: str = "tips_trial"
    verdicts: list[Verdict]
    title_odds: list[TitleOdds]

    def __str__(self) -> str:
        return as_text(trial_sections(self))


_KINDS = {result.kind: result for result in (ArenaResult, BenchmarkResult, TrialResult)}
_ROWS = {
    "agents": Standing,
    "pairings": Pairing,
    "scores": Score,
    "verdicts": Verdict,
    "title_odds": TitleOdds,
}


def read_result(path: PathLike) -> ArenaResult | BenchmarkResult | TrialResult:
    """Read what a result's `to_json`, or a command's `--json`, wrote."""
    text = read_text(path, limit=10_000_000)
    try:
        stored = json.loads(text)
        check_versions(stored, FORMAT_VERSION)
        stored["rules"] = rules_from_json(stored["rules"])
        for name in _ROWS.keys() & stored.keys():
            stored[name] = [_ROWS[name](**_intervals(row)) for row in stored[name]]
        result = _KINDS[stored["kind"]](**stored)
        str(result)  # shows every figure, and so finds any that is not one
        return result
    except PresidentError as error:
        raise PresidentError(f"{path}: {error}") from None
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise PresidentError(f"{path} is damaged or not a result: {error}.") from None


def _intervals(stored: dict[str, Any]) -> dict[str, Any]:
    """JSON has turned them into lists."""
    tuples = {key: tuple(value) for key, value in stored.items() if key.endswith("_ci") and value}
    if "places_ci" in stored:
        return stored | tuples | {"places_ci": list(map(tuple, stored["places_ci"]))}
    return stored | tuples


def _with_interval(name: str, value: float, interval: Interval) -> dict[str, float]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _inert(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value
