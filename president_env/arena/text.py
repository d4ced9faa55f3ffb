"""Results as tables of text, for the terminal and the report alike."""

import io
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

from president_env.arena.figures import (
    ArenaFigures,
    BenchmarkFigures,
    ComparisonFigures,
    Interval,
    TrialFigures,
)
from president_env.options import Rules, judged_by_points, points_by_place, rules_label
from president_env.rules.titles import place_names

SHORT_NAME = 12  # a longer one is not repeated at the head of a column
RATING = (
    "\nA rating is on Elo's scale, and the mean is 0. An agent that is 400 above another ends a "
    "match ahead of it ten times as often as behind it."
)


class Section(NamedTuple):
    """A section is one table of text with its caption."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def percent(value: float, interval: Interval) -> str:
    """Write a share and its interval, as in "41.8% (38.4 to 45.3)"."""
    return f"{value:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def share_gap(value: float, interval: Interval) -> str:
    """Write a difference of two shares and its interval, in percentage points."""
    return f"{100 * value:+.1f} ({100 * interval[0]:+.1f} to {100 * interval[1]:+.1f})"


def points(value: float, interval: Interval, sign: str = "") -> str:
    """Write points a hand and their interval. A `sign` of "+" marks them as a difference."""
    return "{0:{3}.3f} ({1:{3}.3f} to {2:{3}.3f})".format(value, *interval, sign)


def give_or_take(value: float, interval: Interval) -> str:
    """Write a share with ±, or with its interval where that would reach past 0 or 100%."""
    half = max(interval[1] - value, value - interval[0])
    possible = half <= value <= 1 - half
    return f"{value:.1%} ±{100 * half:.1f}" if possible else percent(value, interval)


def as_text(sections: list[Section]) -> str:
    """Return the sections as Markdown tables, each under its caption."""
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
        console.print(table if header else "")
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()


def agent_labels(result: ArenaFigures) -> list[str]:
    """Return the names as they were typed, numbered where several are the same."""
    names = [agent.name for agent in result.agents]
    return [f"{name} #{n}" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]


def arena_sections(result: ArenaFigures) -> list[Section]:
    """Return the tables that answer the question that was asked. The report has more."""
    sections = [standings_section(result)]
    if result.mode == "round_robin":
        sections.append(head_to_head_section(result))
    return sections + illegal_moves_sections(result)


def standings_section(result: ArenaFigures) -> Section:
    """Return the main table, whose first figure is the one that decides under these rules."""
    header = ["agent", "match wins", "points a hand", "rating"]
    rows = [
        [
            name,
            percent(agent.win_rate, agent.win_rate_ci),
            points(agent.points_per_hand, agent.points_per_hand_ci),
            "{:+.0f} ({:+.0f} to {:+.0f})".format(agent.rating, *agent.rating_ci),
        ]
        for name, agent in zip(agent_labels(result), result.agents, strict=True)
    ]
    for row in (header, *rows):
        if judged_by_points(result.rules):
            row[1:3] = row[2], row[1]
        if result.mode == "duel":  # two ratings only say the same again
            row.pop()
    return Section(_method(result) + RATING * (result.mode != "duel"), header, rows)


def places_section(result: ArenaFigures) -> Section:
    """Return the table of how often each agent took each place."""
    named = zip(agent_labels(result), result.agents, strict=True)
    rows = [[name, *map(give_or_take, agent.places, agent.places_ci)] for name, agent in named]
    return Section("Places, as shares of hands:", ["agent", *place_names(result.rules)], rows)


def head_to_head_section(result: ArenaFigures) -> Section:
    """Return the matrix of how each agent did against each other."""
    if result.mode == "round_robin":
        return _matrix(result, "Match wins alone against a table of:", "win_rate_alone", percent)
    return _matrix(result, "Matches ended with a higher score than:", "ahead", percent)


def gaps_section(result: ArenaFigures) -> Section:
    """Return the matrix of the paired differences in match wins."""
    caption = "The match wins of the row's agent less those of the column's, in percentage points"
    caption += ". This is over all their line-ups, and not head to head" * (result.mode != "table")
    return _matrix(result, f"{caption}:", "win_rate_difference", share_gap)


def _matrix(
    result: ArenaFigures, caption: str, figure: str, cell: Callable[[float, Interval], str]
) -> Section:
    names = heads = agent_labels(result)
    if max(map(len, names)) > SHORT_NAME:
        heads = [f"{number}." for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [[name, *[""] * len(names)] for name in names]
    for pair in result.pairings:
        rows[pair.agent][1 + pair.other] = cell(
            getattr(pair, figure), getattr(pair, f"{figure}_ci")
        )
    return Section(caption, ["agent", *heads], rows)


def illegal_moves_sections(result: ArenaFigures) -> list[Section]:
    """Return the table of the substituted moves, or none if they were not counted."""
    return _illegal_moves(zip(agent_labels(result), result.agents, strict=True))


def _illegal_moves(named: Iterable[tuple[str, Any]]) -> list[Section]:
    """Return that table for any figures that have `illegal_moves` and `decisions`, by name."""
    counts = [(name, a.illegal_moves or 0, a.decisions) for name, a in named if a.decisions]
    rows = [[name, f"{n:,}", f"{of:,}", f"{n / of:.2%}"] for name, n, of in counts]
    header = ["agent", "illegal", "decisions", "share"]
    return [Section("Illegal moves, each replaced by a legal one:", header, rows)] * bool(rows)


def _par(rules: Rules) -> str:
    if judged_by_points(rules):
        return f"{sum(points_by_place(rules)) / rules.players:g} points a hand"
    return f"{1 / rules.players:.1%}"


def _method(result: ArenaFigures) -> str:
    """Say what was played, so that a reader can tell what the figures mean."""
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
    if judged_by_points(result.rules):
        played += f"; each has {result.rules.max_hands} hands, which titles tie together"
    source = f"seed {result.seed}"
    if result.seed is None:
        source, seating = "from records", "As they sat" if result.mode == "table" else seating
    return (
        f"{seating} ({rules_label(result.rules)}; {source}).\n{played}.\n"
        f"Figures are for one seat, with 95% intervals. Par is {_par(result.rules)}."
    )


def comparison_sections(result: ComparisonFigures, format_version: int) -> list[Section]:
    """Return the tables of the methods, of any differences between them, and of illegal moves."""
    wins, methods = result.score == "win_rate", result.methods
    cell = percent if wins else points
    caption = (
        f"{'Matches won' if wins else 'Points a hand'} alone against {result.rules.players - 1} "
        f"{result.against} ({rules_label(result.rules)}; seed {result.seed}).\n"
        f"{result.matches:,} {'duplicate' if result.duplicate else 'plain'} matches for each run, "
        f"all on the same deals.\nThe 95% intervals are over runs and deals. Par is "
        f"{_par(result.rules)}.\nThe interquartile mean leaves out the best and the worst quarter "
        "of a method's runs."
    )
    # The mean's interval is left out, since it does not hold where a run can collapse.
    bare = "{:.1%}" if wins else "{:.3f}"
    rows = [[m.name, str(len(m.runs)), cell(m.iqm, m.iqm_ci), bare.format(m.mean)] for m in methods]
    sections = [Section(caption, ["method", "runs", "interquartile mean", "mean"], rows)]
    sections += _difference_sections(result, format_version) if result.differences else []
    runs = [(f"{m.name}: {run.name}", run) for m in methods for run in m.runs]
    return sections + _illegal_moves([*runs, (result.against, result)])


def _difference_sections(result: ComparisonFigures, format_version: int) -> list[Section]:
    """Return the two tables that compare each pair of methods."""
    wins, methods = result.score == "win_rate", result.methods
    gaps, chances = [], []
    for gap in result.differences:
        pair = f"{methods[gap.method].name} over {methods[gap.other].name}"
        difference = share_gap(gap.value, gap.ci) if wins else points(gap.value, gap.ci, "+")
        gaps.append([pair, difference, "yes" if gap.ci[0] > 0 or gap.ci[1] < 0 else "no"])
        chances.append(
            [pair, "{:.2f} ({:.2f} to {:.2f})".format(gap.improvement, *gap.improvement_ci)]
        )
    of_gaps = (
        f"Differences of the {'means' if format_version < 5 else 'interquartile means'}, in "
        f"{'percentage points' if wins else 'points a hand'}:"
    )
    of_chances = (
        "The probability of improvement is the chance that a run of the first method is stronger "
        "than a run of the second.\nIt goes from 0 to 1, and is 0.5 between equal methods."
    )
    return [
        Section(of_gaps, ["methods", "difference", "clear of zero"], gaps),
        Section(of_chances, ["methods", "probability of improvement"], chances),
    ]


def runs_section(result: ComparisonFigures) -> Section:
    """Return the table of a comparison's single runs."""
    cell = percent if result.score == "win_rate" else points
    rows = [[r.name, m.name, cell(r.score, r.score_ci)] for m in result.methods for r in m.runs]
    return Section(
        "Each run, with its interval over deals alone:", ["run", "method", "score"], rows
    )


def benchmark_sections(result: BenchmarkFigures) -> list[Section]:
    """Return the table of the fields, and the line with their mean."""
    dealt = "duplicate matches" if result.duplicate else "matches on independent deals"
    caption = (
        f"President benchmark, version {result.benchmark_version}: matches won alone against "
        f"three of each opponent.\n{result.matches:,} {dealt} each, with 95% intervals. "
        "Par is 25.0%."
    )
    *scores, headline = (percent(score.win_rate, score.win_rate_ci) for score in result.scores)
    header = ["agent", *(score.opponent for score in result.scores[:-1])]
    return [
        Section(caption, header, [[result.agent, *scores]]),
        Section(f"The benchmark's score, which is their mean: {headline}", [], []),
        *_illegal_moves([(result.agent, result)]),
    ]


def trial_sections(result: TrialFigures) -> list[Section]:
    """Return the table of the tips, and those of the titles with and without the exchange."""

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
    return sections + _illegal_moves([("the fields", result)])
