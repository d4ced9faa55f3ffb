"""The manual's examples run, its tables match the code, and the notebooks execute."""

import dataclasses
import re
import shlex

import numpy as np
import pytest
import typer
from scipy import stats

import president_env as pe
from docs import write_reference
from president_env.cli import app
from president_env.encoding.versions import encoding_of
from president_env.networks import move_fields
from president_env.options import PRESETS, spell
from president_env.training.config import FROM_SCRATCH, Config, SelfPlayConfig
from tests.helpers import ROOT
from train import ladder

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GAMES = {name: PRESETS[name] for name in ("classic", "drinking")}
ALL_PAGES = [
    *PAGES,
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("agents/*.md")),
    *sorted(ROOT.glob("seeds/*.md")),
]


def name(path):
    return str(path.relative_to(ROOT))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


WITH_PYTHON = [
    pytest.param(page, marks=[pytest.mark.slow] * (page.stem == "jax"))
    for page in PAGES
    if blocks(page, "python")
]


@pytest.mark.parametrize("page", WITH_PYTHON, ids=name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.undo()  # they run as written, with whole evaluations
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", ALL_PAGES, ids=name)
def test_commands_parse_and_links_lead_somewhere(page):
    commands = typer.main.get_command(app).commands
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "president":
            command = commands[words.pop(0)]
            command = command.commands[words.pop(0)] if hasattr(command, "commands") else command
            command.make_context(command.name, words)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_tables_of_spaces_match_the_code():
    page = (ROOT / "docs" / "environment.md").read_text("utf-8")
    encoding = encoding_of(PRESETS["classic"])
    for field in encoding.fields[: [f.name for f in encoding.fields].index("played_1")]:
        assert (
            f"| `{field.name}` | {encoding.slices[field.name].start} | {field.size} | "
            f"{field.high} | {field.meaning} |" in page
        )
    for label, rules in (
        GAMES | {"classic, `higher_suit`": pe.Rules(equal_rank="higher_suit")}
    ).items():
        encoding = encoding_of(rules)
        assert (
            f"| {label} | {encoding.size} | {encoding.actions} | {encoding.pass_action} |" in page
        )


def test_the_table_of_version_1_matches_the_code():
    page, encoding = (ROOT / "docs/environment.md").read_text("utf-8"), encoding_of(pe.Rules(), 1)
    for field in encoding.fields[:-64]:
        start = encoding.slices[field.name].start
        assert (
            f"| `{field.name}` | {start} | {field.size} | {field.high} | {field.meaning} |" in page
        )


def test_the_table_of_version_2_has_each_field_that_version_1_lacks():
    page, rules = (
        (ROOT / "docs/daihinmin.md").read_text("utf-8"),
        pe.Rules(equal_rank="higher_suit"),
    )
    encoding = encoding_of(rules, 2)
    for field in set(encoding.fields) - set(encoding_of(rules, 1).fields):
        start = encoding.slices[field.name].start
        assert (
            f"| `{field.name}` | {start} | {field.size} | {field.high} | {field.meaning} |" in page
        )


def test_the_table_of_move_features_matches_the_code():
    page = (ROOT / "docs/your_own.md").read_text("utf-8")
    for field in move_fields.FIELDS:
        assert f"| `{field.name}` | {field.size} | {field.meaning} |" in page


def test_the_tables_of_options_match_the_code():
    page = (ROOT / "docs" / "rules.md").read_text("utf-8")
    for option in dataclasses.asdict(pe.Rules()):
        values = " | ".join(
            spell(getattr(r, option)) for r in (*GAMES.values(), PRESETS["daihinmin"])
        )
        assert re.search(rf"\| `{option}`( \*)? \| {re.escape(values)} \|", page), option
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for setting, default in dataclasses.asdict(SelfPlayConfig()).items():
        other = spell(getattr(Config(), setting, "–"))
        first = f"{spell(FROM_SCRATCH[setting])}; " if setting in FROM_SCRATCH else ""
        assert f"| `{setting}` | {other} | {first}{spell(default)} |" in page


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=name)
def test_notebooks_execute_and_are_committed_with_their_plots(path, tmp_path, monkeypatch):
    nbformat, nbclient = map(pytest.importorskip, ("nbformat", "nbclient"))
    monkeypatch.setenv("PRESIDENT_SMALL", "1")
    assert "image/png" in path.read_text("utf-8")
    done = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    assert "image/png" in nbformat.writes(done)


def test_the_reference_is_what_the_docstrings_say():
    assert write_reference.PAGE.read_text("utf-8") == write_reference.reference()


def test_the_contests_figures_are_what_their_stored_results_say():
    page = (ROOT / "docs/daihinmin.md").read_text("utf-8")
    policy, search = (
        pe.read_result(ROOT / f"docs/ladder/uecda-{table}.json")
        for table in ("champion-blauweregen-policy", "expert-blauweregen-search")
    )
    rows = {
        "`champion`, against four of Blauweregen's policy": ladder.figure(policy),
        "Blauweregen's search": ladder.figure(search, 1),
        "`expert`": ladder.figure(search, 0),
        "each of three of Blauweregen's policy": ladder.figure(search, 2),
    }
    for player, figure in rows.items():
        assert f"| {player} | {figure} |" in page

    by_match = np.divide(search.sets["points"], search.sets["hands"])
    first, second = (by_match[np.equal(search.sets["agent"], agent)] for agent in (0, 1))
    low, high = stats.ttest_rel(first, second).confidence_interval()
    paired = f"{np.mean(first - second):+.2f} ({low:+.2f} to {high:+.2f})"
    assert paired.replace("-", "−") in page


def test_the_ladder_is_what_its_stored_results_say():
    assert (table := ladder.table()) in (ROOT / "docs/agents.md").read_text("utf-8")
    assert ladder.strangers_table() in (ROOT / "docs/agents.md").read_text("utf-8")
    assert ladder.runs_table() in (ROOT / "docs/training.md").read_text("utf-8")
    headlines = re.findall(r"[\d.]+% \([\d.]+–[\d.]+\)", (ROOT / "README.md").read_text("utf-8"))
    assert len(headlines) > 5
    assert [figure for figure in headlines if figure not in table + ladder.strangers_table()] == []
