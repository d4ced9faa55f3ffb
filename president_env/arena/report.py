"""An arena's result or a comparison as one page with charts. Needs the `plot` extra."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rich.cells import chop_cells

from president_env.arena import text
from president_env.arena.figures import ArenaFigures, ComparisonFigures
from president_env.arena.text import Section
from president_env.errors import require
from president_env.files import FileKind
from president_env.options import judged_by_points, points_by_place
from president_env.rules.titles import place_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREEN = "#1d6b47"
PHONE = 800  # pixels, up to which a screen gets the narrow charts and tables
PAGE = Path(__file__).with_name("report.html")
REPORT = FileKind(
    "an arena's report", rb"<!doctype html>.{0,200}<title>President (arena|comparison)<"
)
CURVES = (
    "Learning curves, with a line for each run and a colour for each method. Each point is one of "
    "the short evaluations against tips that a run makes while it trains."
)


class Size(NamedTuple):
    """A chart is drawn twice, since one that shrinks to a phone's width cannot be read."""

    inches: float  # across
    name_width: int  # characters on a line of an agent's name
    columns: int  # of panels, or of a legend's pairs of entries


WIDE, NARROW = Size(9.5, 36, 2), Size(3.7, 14, 1)


class Chart(NamedTuple):
    """What draws a chart from a result, and what it shows, for those who cannot see it."""

    draw: "Callable[[Any, Size], Figure]"
    alt: str


def arena_page(result: ArenaFigures, json: str) -> str:
    """Return the page of an arena's result, with its `json` embedded."""
    parts: list[tuple[Section, Chart | None]] = [
        (text.standings_section(result), Chart(_standings, "Each agent's figures, with intervals")),
        (text.places_section(result), Chart(_places, "Each agent's places, as a stacked bar")),
        (text.head_to_head_section(result), Chart(_who_beats_whom, "That table as a heat map")),
    ]
    if result.mode != "duel":
        parts.append((text.gaps_section(result), None))
    parts += [(section, None) for section in text.illegal_moves_sections(result)]
    return _page("President arena", result, parts, json)


def comparison_page(result: ComparisonFigures, format_version: int, json: str) -> str:
    """Return the page of a comparison, with its `json` embedded."""
    methods, *others = text.comparison_sections(result, format_version)
    parts: list[tuple[Section, Chart | None]] = [
        (methods, Chart(_runs, "The score of each run, and each method's interquartile mean")),
        *((section, None) for section in (*others, text.runs_section(result))),
    ]
    if any(run.curve for method in result.methods for run in method.runs):
        alt = "Matches won against tips, by the steps of training, for each run"
        parts.append((Section(CURVES, [], []), Chart(_learning_curves, alt)))
    return _page("President comparison", result, parts, json)


def _page(
    title: str, result: object, parts: Sequence[tuple[Section, Chart | None]], json: str
) -> str:
    """Return the page. Each part is a table, and any chart under it."""
    template = require("jinja2", "plot").Template(PAGE.read_text("utf-8"), autoescape=True)

    def pictures(chart: Chart) -> dict[str, str]:
        wide, narrow = (_as_uri(chart.draw(result, size)) for size in (WIDE, NARROW))
        return {"wide": wide, "narrow": narrow, "alt": chart.alt}

    style: dict[str, Any] = {
        "text.parse_math": False,  # agents' names are text, also with a dollar sign in them
        "axes.spines.top": False,
        "axes.spines.right": False,
        "svg.fonttype": "none",  # the browser sets the text, with fonts for every script
    }
    with require("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawn = [(section, chart and pictures(chart)) for section, chart in parts]
    return template.render(title=title, parts=drawn, json=json, phone=PHONE)


def _figure(size: Size, height: float) -> "Figure":
    return require("matplotlib.figure", "plot").Figure((size.inches, height), layout="constrained")


def _height(names: list[str], row_height: float = 0.35) -> float:
    """Return the inches for a chart with a row for each of these names."""
    return 1.4 + (row_height + 0.17 * max(name.count("\n") for name in names)) * len(names)


def _wrapped(name: str, size: Size) -> str:
    return "\n".join(chop_cells(name, size.name_width))


def _names(result: ArenaFigures, size: Size) -> list[str]:
    """Return the agents' numbered names for a chart, each on as many lines as it takes."""
    return [f"{n}. {_wrapped(name, size)}" for n, name in enumerate(text.agent_labels(result), 1)]


def _label_rows(axes: "Axes", names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _standings(result: ArenaFigures, size: Size) -> "Figure":
    """Draw each agent's main figure and its rating, with their intervals."""
    names, panel_rows = _names(result, size), 2 // size.columns
    figure = _figure(size, _height(names) * panel_rows)
    wins, ratings = figure.subplots(panel_rows, size.columns, sharey=True)
    by_points, points = judged_by_points(result.rules), points_by_place(result.rules)
    first = ("points_per_hand", 1) if by_points else ("win_rate", 100)
    for axes, name, scale in ((wins, *first), (ratings, "rating", 1)):
        rows = [(getattr(a, name), *getattr(a, f"{name}_ci")) for a in result.agents]
        value, low, high = scale * np.array(rows).T
        axes.errorbar(
            value, range(len(rows)), xerr=[value - low, high - value], fmt="o", color=GREEN
        )
        axes.grid(axis="y", alpha=0.3)
    wins.axvline((sum(points) if by_points else 100) / len(points), color="grey", linestyle="--")
    if by_points:
        wins.set(xlabel="points a hand\n(dashed: par)", xlim=(min(points), max(points)))
    else:
        wins.set(xlabel="matches won, %\n(dashed: par)", xlim=(-2, 102))
    ratings.set(xlabel="rating, on Elo's scale")
    _label_rows(wins, names)
    return figure


def _places(result: ArenaFigures, size: Size) -> "Figure":
    names, titles = _names(result, size), place_names(result.rules)
    figure = _figure(size, _height(names) + 0.1 * len(titles) / size.columns)
    axes, shares = figure.subplots(), 100 * np.array([agent.places for agent in result.agents])
    # A scale that runs through white would hide the middle place.
    colours = require("matplotlib", "plot").colormaps["viridis"](np.linspace(0, 0.95, len(titles)))
    for place, title in enumerate(titles):
        left = shares[:, :place].sum(axis=1)
        axes.barh(
            range(len(shares)), shares[:, place], left=left, color=colours[place], label=title
        )
    axes.set(xlabel="hands, %", xlim=(0, 100))
    figure.legend(loc="outside upper center", ncols=2 * size.columns, frameon=False)
    _label_rows(axes, names)
    return figure


def _who_beats_whom(result: ArenaFigures, size: Size) -> "Figure":
    names = _names(result, size)
    figure, alone = _figure(size, _height(names, 0.5)), result.mode == "round_robin"
    axes, shares = figure.subplots(), np.full((len(names), len(names)), np.nan)
    for pair in result.pairings:
        share = shares[pair.agent, pair.other] = (pair.win_rate_alone if alone else pair.ahead) or 0
        if len(names) < 1.5 * size.inches:  # in smaller cells the figures would run together
            axes.text(pair.other, pair.agent, f"{share:.0%}", ha="center", va="center")
    par = 1 / result.rules.players if alone else 0.5
    norm = require("matplotlib.colors", "plot").TwoSlopeNorm(par, 0, 1)
    axes.imshow(shares, cmap="BrBG", norm=norm, alpha=0.6, aspect="auto")
    axes.set_xticks(range(len(names)), [f"{n + 1}." for n in range(len(names))])
    _label_rows(axes, names)
    return figure


def _runs(result: ComparisonFigures, size: Size) -> "Figure":
    names = [_wrapped(method.name, size) for method in result.methods]
    figure, wins = _figure(size, _height(names, 0.6) + 0.4), result.score == "win_rate"
    axes, scale = figure.subplots(), 100 if wins else 1
    for row, method in enumerate(result.methods):
        scores = [scale * run.score for run in method.runs]
        (dots,) = axes.plot(scores, np.full(len(scores), row - 0.15), "o", color="grey", alpha=0.6)
        iqm, low, high = scale * np.array([method.iqm, *method.iqm_ci])
        bar = axes.errorbar(iqm, row + 0.1, xerr=[[iqm - low], [high - iqm]], fmt="D", color=GREEN)
    labels = ["one run", "interquartile mean, with its interval"]
    handles: list[Any] = [dots, bar]
    figure.legend(handles, labels, loc="outside upper center", ncols=size.columns, frameon=False)
    axes.set(xlabel="matches won, %" if wins else "points a hand")
    _label_rows(axes, names)
    return figure


def _learning_curves(result: ComparisonFigures, size: Size) -> "Figure":
    methods = [method for method in result.methods if any(run.curve for run in method.runs)]
    names = ["\n".join(chop_cells(method.name, WIDE.name_width)) for method in methods]
    legend_lines = sum(name.count("\n") + 1 for name in names) / size.columns
    figure, lines = _figure(size, 3.2 + 0.25 * legend_lines), []
    axes = figure.subplots()
    for number, method in enumerate(methods):
        # There are ten colours, so later methods differ by their dashes too.
        style = ("-", "--", ":", "-.")[number // 10 % 4] + f"C{number % 10}"
        for steps, wins in (np.array(run.curve).T for run in method.runs if run.curve):
            (line,) = axes.plot(steps / 1e6, 100 * wins, style, marker=".", alpha=0.8)
        lines.append(line)
    figure.legend(lines, names, loc="outside upper center", ncols=size.columns, frameon=False)
    axes.set(xlabel="million steps", ylabel="matches won against tips, %")
    return figure


def _as_uri(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
