"""An arena's result or a comparison as one page with charts. Needs the `plot` extra."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

GREEN, WIDTH = "#1d6b47", 9.5
PAGE = Path(__file__).with_name("report.html")
REPORT = FileKind("an arena's report", rb"<!doctype html>.{0,200}<title>President arena<")


def arena_page(result: ArenaFigures, json: str) -> str:
    """Return the page of an arena's result, with its `json` embedded."""
    parts: list[tuple[Section, Callable[[Any], Figure] | None]] = [
        (text.standings_section(result), _standings),
        (text.places_section(result), _places),
        (text.head_to_head_section(result), _who_beats_whom),
    ]
    if result.mode != "duel":
        parts.append((text.gaps_section(result), None))
    parts += [(section, None) for section in text.illegal_moves_sections(result)]
    return _page(result, parts, json)


def comparison_page(result: ComparisonFigures, format_version: int, json: str) -> str:
    """Return the page of a comparison, with its `json` embedded."""
    methods, *others = text.comparison_sections(result, format_version)
    trained = any(run.curve for method in result.methods for run in method.runs)
    runs = text.runs_section(result), _learning_curves if trained else None
    return _page(result, [(methods, _runs), *((other, None) for other in others), runs], json)


def _page(
    result: object, parts: Sequence[tuple[Section, "Callable[[Any], Figure] | None"]], json: str
) -> str:
    """Return the page. Each part is a table, and the function that draws the chart under it."""
    template = require("jinja2", "plot").Template(PAGE.read_text("utf-8"), autoescape=True)
    # Agents' names are text, also with a dollar sign in them.
    style: dict[str, Any] = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    style["svg.fonttype"] = "none"  # the browser sets the text, with fonts for every script
    with require("matplotlib", "plot").rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        drawn = [(section, draw and _as_uri(draw(result))) for section, draw in parts]
    return template.render(parts=drawn, json=json)


def _rows_figure(names: list[str], row_height: float = 0.35) -> "Figure":
    size = WIDTH, 1.4 + (row_height + 0.17 * max(name.count("\n") for name in names)) * len(names)
    return require("matplotlib.figure", "plot").Figure(size, layout="constrained")


def _wrapped(name: str) -> str:
    return "\n".join(chop_cells(name, 36))


def _names(result: ArenaFigures) -> list[str]:
    """Return the agents' numbered names for a chart, each on as many lines as it takes."""
    return [f"{n}. {_wrapped(name)}" for n, name in enumerate(text.agent_labels(result), 1)]


def _label_rows(axes: "Axes", names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _standings(result: ArenaFigures) -> "Figure":
    """Draw each agent's main figure and its rating, with their intervals."""
    figure = _rows_figure(_names(result))
    wins, ratings = figure.subplots(1, 2, sharey=True)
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
        wins.set(xlabel="points a hand (dashed: par)", xlim=(min(points), max(points)))
    else:
        wins.set(xlabel="matches won, % (dashed: par)", xlim=(-2, 102))
    ratings.set(xlabel="rating")
    _label_rows(wins, _names(result))
    return figure


def _places(result: ArenaFigures) -> "Figure":
    figure, titles = _rows_figure(_names(result)), place_names(result.rules)
    axes, shares = figure.subplots(), 100 * np.array([agent.places for agent in result.agents])
    colours = require("matplotlib", "plot").colormaps["BrBG_r"](np.linspace(0.1, 0.9, len(titles)))
    for place, title in enumerate(titles):
        left = shares[:, :place].sum(axis=1)
        axes.barh(
            range(len(shares)), shares[:, place], left=left, color=colours[place], label=title
        )
    axes.set(xlabel="hands, %", xlim=(0, 100))
    figure.legend(
        loc="outside upper center", ncols=min(len(titles), 4), frameon=False, fontsize="small"
    )
    _label_rows(axes, _names(result))
    return figure


def _who_beats_whom(result: ArenaFigures) -> "Figure":
    figure, names = _rows_figure(_names(result), 0.5), _names(result)
    axes, alone = figure.subplots(), result.mode == "round_robin"
    shares = np.full((len(names), len(names)), np.nan)
    for pair in result.pairings:
        share = shares[pair.agent, pair.other] = (pair.win_rate_alone if alone else pair.ahead) or 0
        axes.text(pair.other, pair.agent, f"{share:.0%}", ha="center", va="center")
    par = 1 / result.rules.players if alone else 0.5
    norm = require("matplotlib.colors", "plot").TwoSlopeNorm(par, 0, 1)
    axes.imshow(shares, cmap="BrBG", norm=norm, alpha=0.6, aspect="auto")
    axes.set_xticks(range(len(names)), [f"{n + 1}." for n in range(len(names))])
    _label_rows(axes, _names(result))
    return figure


def _runs(result: ComparisonFigures) -> "Figure":
    names = [_wrapped(method.name) for method in result.methods]
    figure, wins = _rows_figure(names, 0.6), result.score == "win_rate"
    axes, scale = figure.subplots(), 100 if wins else 1
    for row, method in enumerate(result.methods):
        iqm, low, high = scale * np.array([method.iqm, *method.iqm_ci])
        axes.errorbar(iqm, row + 0.1, xerr=[[iqm - low], [high - iqm]], fmt="D", color=GREEN)
        scores = [scale * run.score for run in method.runs]
        axes.plot(scores, np.full(len(scores), row - 0.15), "o", color="grey", alpha=0.6)
    score = "matches won, %" if wins else "points a hand"
    axes.set(xlabel=f"{score} (grey: each run; green: their interquartile mean, with its interval)")
    _label_rows(axes, names)
    return figure


def _learning_curves(result: ComparisonFigures) -> "Figure":
    methods = [method for method in result.methods if any(run.curve for run in method.runs)]
    rows, columns = -(-len(methods) // 3), min(len(methods), 3)
    figure = require("matplotlib.figure", "plot").Figure((WIDTH, 3 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, method in zip(panels, methods, strict=False):
        for steps, wins in (np.array(run.curve).T for run in method.runs if run.curve):
            axes.plot(steps / 1e6, 100 * wins, marker=".", color=GREEN, alpha=0.6)
        axes.set(title=_wrapped(method.name), xlabel="million steps")
    for axes in panels[len(methods) :]:
        axes.remove()
    figure.supylabel("matches won against tips, %", fontsize="medium")
    return figure


def _as_uri(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
