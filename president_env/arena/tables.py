"""Results as tables of text, for the terminal and the report alike."""

import io
from typing import TYPE_CHECKING, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

from president_env.engine.rules import rules_label
from president_env.engine.titles import title_names

if TYPE_CHECKING:
    from president_env.arena.results import ArenaResult, Interval


class Section(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def percent(value: float, interval: "Interval") -> str:
    return f"{value:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def points_gap(value: float, interval: "Interval") -> str:
    return f"{100 * value:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"


def give_or_take(value: float, interval: "Interval") -> str:
    return f"{value:.1%} ±{100 * max(interval[1] - value, value - interval[0]):.1f}"


def as_text(sections: list[Section]) -> str:
    text = io.StringIO()
    console = Console(file=text, width=10_000, markup=False, emoji=False, force_jupyter=False)
    for caption, header, rows in sections:
        columns = (Column(name, justify="right" if n else "left") for n, name in enumerate(header))
        table = Table(*columns, box=box.MARKDOWN)
        for row in rows:
            table.add_row(*row)
        console.out(caption, highlight=False)
        console.print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


def arena_sections(result: "ArenaResult") -> list[Section]:
    agents, names = result.agents, [agent.name for agent in result.agents]
    standings = [
        [
            agent.name,
            percent(agent.win_rate, agent.win_rate_ci),
            "{:.3f} ({:.3f} to {:.3f})".format(agent.points_per_hand, *agent.points_per_hand_ci),
            "{:+.0f} ({:+.0f} to {:+.0f})".format(agent.rating, *agent.rating_ci),
        ]
        for agent in agents
    ]
    places = [[agent.name, *map(give_or_take, agent.places, agent.places_ci)] for agent in agents]
    sections = [
        Section(_method(result), ["agent", "match wins", "points a hand", "rating"], standings),
        Section("Places, as shares of hands:", ["agent", *title_names(result.rules)], places),
    ]

    def matrix(caption: str, figure: str) -> Section:
        rows = [[name, *[""] * len(names)] for name in names]
        cell = points_gap if figure == "win_rate_difference" else percent
        for pair in result.pairings:
            estimate = getattr(pair, figure), getattr(pair, f"{figure}_ci")
            rows[pair.agent][1 + pair.other] = cell(*estimate)
        return Section(caption, ["agent", *names], rows)

    if result.mode == "round_robin":
        sections.append(matrix("Match wins alone against a table of:", "win_rate_alone"))
    else:
        sections.append(matrix("Matches ended with a higher score than:", "ahead"))
    return [*sections, matrix("Paired lead in match wins, in points, over:", "win_rate_difference")]


def _method(result: "ArenaResult") -> str:
    players = result.rules.players
    seating = {
        "duel": f"{result.agents[0].name} against {players - 1} {result.agents[1].name}",
        "round_robin": "Each agent alone against a table of each other",
        "table": "One table",
    }[result.mode]
    each = " for each line-up" if result.mode == "round_robin" else ""
    played = f"{result.matches:,} plain matches{each}"
    if result.duplicate:
        played = f"{result.matches:,} duplicate matches{each}"
        played += f", worth {result.plain_matches:,} plain ones"
    return (
        f"{seating} ({rules_label(result.rules)}; seed {result.seed}).\n{played}.\n"
        f"Figures are for one seat, with 95% intervals. Par is {1 / players:.1%}."
    )
