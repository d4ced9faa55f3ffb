"""Results as tables of text, for the terminal and the report alike."""

import io
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

from president_env.arena.figures import ArenaFigures, BenchmarkFigures, Interval, TrialFigures
from president_env.options import judged_by_points, points_by_place, rules_label
from president_env.rules.titles import place_names


class Section(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def percent(value: float, interval: Interval) -> str:
    return f"{value:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def share_gap(value: float, interval: Interval) -> str:
    return f"{100 * value:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"


def give_or_take(value: float, interval: Interval) -> str:
    half = max(interval[1] - value, value - interval[0])
    possible = half <= value <= 1 - half
    return f"{value:.1%} ±{100 * half:.1f}" if possible else percent(value, interval)


def as_text(sections: list[Section]) -> str:
    text = io.StringIO()
    console = Console(
        file=text, width=10_000, markup=False, emoji=False, force_jupyter=False, color_system=None
    )
    for caption, header, rows in sections:
        columns = (
            Column(str(name), justify="right" if n else "left") for n, name in enumerate(header)
        )
        table = Table(*columns, box=box.MARKDOWN)
        for row in rows:
            table.add_row(*map(str, row))
        console.out(caption, highlight=False)
        console.print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


def agent_labels(result: ArenaFigures) -> list[str]:
    """The names as they were typed, numbered where several are the same."""
    names = [agent.name for agent in result.agents]
    return [f"{name} #{n}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]


def arena_sections(result: ArenaFigures) -> list[Section]:
    agents, names = result.agents, agent_labels(result)
    named = list(zip(names, agents, strict=True))
    standings = [
        [
            name,
            percent(agent.win_rate, agent.win_rate_ci),
            "{:.3f} ({:.3f} to {:.3f})".format(agent.points_per_hand, *agent.points_per_hand_ci),
            "{:+.0f} ({:+.0f} to {:+.0f})".format(agent.rating, *agent.rating_ci),
        ]
        for name, agent in named
    ]
    places = [[name, *map(give_or_take, agent.places, agent.places_ci)] for name, agent in named]
    header = ["agent", "match wins", "points a hand", "rating"]
    for row in [header, *standings] if judged_by_points(result.rules) else ():
        row[1:3] = row[2], row[1]
    sections = [
        Section(_method(result), header, standings),
        Section("Places, as shares of hands:", ["agent", *place_names(result.rules)], places),
    ]

    def matrix(caption: str, figure: str) -> Section:
        rows = [[name, *[""] * len(names)] for name in names]
        cell = share_gap if figure == "win_rate_difference" else percent
        for pair in result.pairings:
            estimate = getattr(pair, figure), getattr(pair, f"{figure}_ci")
            rows[pair.agent][1 + pair.other] = cell(*estimate)
        return Section(caption, ["agent", *names], rows)

    if result.mode == "round_robin":
        sections.append(matrix("Match wins alone against a table of:", "win_rate_alone"))
    else:
        sections.append(matrix("Matches ended with a higher score than:", "ahead"))
    sections.append(
        matrix("Paired lead in match wins, in percentage points, over:", "win_rate_difference")
    )
    if counts := [(name, a.illegal_moves or 0, a.decisions) for name, a in named if a.decisions]:
        rows = [[name, f"{n:,}", f"{of:,}", f"{n / of:.2%}"] for name, n, of in counts]
        header = ["agent", "illegal", "decisions", "share"]
        sections.append(Section("Illegal moves, each replaced by a legal one:", header, rows))
    return sections


def _method(result: ArenaFigures) -> str:
    players = result.rules.players
    seating = {
        "duel": f"{result.agents[0].name} against {players - 1} {result.agents[1].name}",
        "round_robin": "Each agent alone against a table of each other",
        "table": "One table, " + ("in all seatings" if result.seating == "all" else "as given"),
    }[result.mode]
    each = " for each line-up" if result.mode == "round_robin" else ""
    played = f"{result.matches:,} plain matches{each}"
    if result.duplicate:
        played = f"{result.matches:,} duplicate matches{each}"
        played += f", worth {result.plain_matches:,} plain ones"
    par = f"{1 / players:.1%}"
    if judged_by_points(result.rules):
        par = f"{sum(points_by_place(result.rules)) / players:g} points a hand"
        played += f"; each has {result.rules.max_hands} hands, which titles tie together"
    return (
        f"{seating} ({rules_label(result.rules)}; seed {result.seed}).\n{played}.\n"
        f"Figures are for one seat, with 95% intervals. Par is {par}."
    )


def benchmark_sections(result: BenchmarkFigures) -> list[Section]:
    dealt = "duplicate matches" if result.duplicate else "matches on independent deals"
    caption = (
        f"President benchmark, version {result.benchmark_version}: matches won alone against "
        f"three of each opponent.\n{result.matches:,} {dealt} each, with 95% intervals. "
        "Par is 25.0%."
    )
    row = [result.agent, *(percent(score.win_rate, score.win_rate_ci) for score in result.scores)]
    return [Section(caption, ["agent", *(score.opponent for score in result.scores)], [row])]


def trial_sections(result: TrialFigures) -> list[Section]:
    def word(low: float, high: float) -> str:
        return "helps" if low > 0 else "hurts" if high < 0 else "unclear"

    verdicts = [
        [
            verdict.tip,
            verdict.field,
            f"{share_gap(verdict.alone, verdict.alone_ci)} {word(*verdict.alone_ci):7}",
            f"{share_gap(verdict.together, verdict.together_ci)} {word(*verdict.together_ci):7}",
        ]
        for verdict in result.verdicts
    ]
    caption = (
        f"What each tip adds to match wins, in percentage points ({rules_label(result.rules)}; "
        f"seed {result.seed}).\n{result.matches:,} matches for each line-up, "
        "with paired 95% intervals."
    )
    header = ["tip", "against", "added alone to greedy", "tips with it, less without"]
    sections, titles = [Section(caption, header, verdicts)], place_names(result.rules)
    for exchange in (True, False):
        rows = [
            [titles[odds.last_place], *map(give_or_take, odds.places, odds.places_ci)]
            for odds in result.title_odds
            if odds.exchange == exchange
        ]
        caption = f"The next title at a table of tips, with{'out' * (not exchange)} the exchange:"
        sections.append(Section(caption, ["last title", *titles], rows))
    return sections
