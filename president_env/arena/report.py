"""An arena result as one page with charts. Needs the `plot` extra."""

import base64
import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import chop_cells

from president_env.arena.figures import ArenaFigures
from president_env.arena.text import agent_labels, arena_sections
from president_env.errors import require
from president_env.files import FileKind
from president_env.options import judged_by_points, points_by_place
from president_env.rules.titles import place_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GREEN = "#1d6b47"
PAGE = Path(__file__).with_name("report.html")
REPORT = FileKind("an arena's report", rb"<!doctype html>.{0,200}<title>President arena<")


def report_page(result: ArenaFigures, json: str) -> str:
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
        charts = [_as_uri(draw(result)) for draw in (_standings, _places, _who_beats_whom)]
    return template.render(sections=arena_sections(result), charts=charts, json=json)


def _figure(result: ArenaFigures, row_height: float = 0.35) -> "Figure":
    lines = max(name.count("\n") for name in _names(result))
    size = 9.5, 1.4 + (row_height + 0.17 * lines) * len(result.agents)
    return require("matplotlib.figure", "plot").Figure(size, layout="constrained")


def _names(result: ArenaFigures) -> list[str]:
    """The agents' numbered names for a chart, each on as many lines as it takes."""
    numbered = enumerate(agent_labels(result), 1)
    return [f"{n}. " + "\n".join(chop_cells(name, 28)) for n, name in numbered]


def _label_rows(axes: "Axes", result: ArenaFigures) -> None:
    axes.set_yticks(range(len(result.agents)), _names(result))
    axes.set_ylim(len(result.agents) - 0.5, -0.5)


def _standings(result: ArenaFigures) -> "Figure":
    figure = _figure(result)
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
    _label_rows(wins, result)
    return figure


def _places(result: ArenaFigures) -> "Figure":
    figure, titles = _figure(result), place_names(result.rules)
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
    _label_rows(axes, result)
    return figure


def _who_beats_whom(result: ArenaFigures) -> "Figure":
    figure, names = _figure(result, 0.5), _names(result)
    axes, alone = figure.subplots(), result.mode == "round_robin"
    shares = np.full((len(names), len(names)), np.nan)
    for pair in result.pairings:
        share = shares[pair.agent, pair.other] = (pair.win_rate_alone if alone else pair.ahead) or 0
        axes.text(pair.other, pair.agent, f"{share:.0%}", ha="center", va="center")
    par = 1 / result.rules.players if alone else 0.5
    norm = require("matplotlib.colors", "plot").TwoSlopeNorm(par, 0, 1)
    axes.imshow(shares, cmap="BrBG", norm=norm, alpha=0.6, aspect="auto")
    axes.set_xticks(range(len(names)), [f"{n + 1}." for n in range(len(names))])
    _label_rows(axes, result)
    return figure


def _as_uri(figure: "Figure") -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
