"""Evaluating a run against the baselines as it goes, and drawing the learning curve."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from president_env.agents.graph import network_agent
from president_env.agents.registry import entrant
from president_env.arena import statistics
from president_env.arena.matches import Block, alone_against, play_block
from president_env.errors import PresidentError, require
from president_env.files import PathLike, replacing
from president_env.networks.checkpoint import Checkpoint, load_checkpoint
from president_env.options import Rules, points_by_place

CURVE_FILE = "learning_curve.png"
BASELINES = ("greedy", "tips")
SEED = 999
MATCHES = 600  # against each baseline, for one point of the curve
HANDS = 12  # a match that must be longer is stopped there, or it would take most of the run
LONG_MATCH_COST = 3  # and there are only a third as many of those


def count_sets(tables: Sequence[Rules]) -> int:
    """Return how many sets of matches an evaluation plays at each of these tables."""
    matches = MATCHES // LONG_MATCH_COST if any(map(_is_long, tables)) else MATCHES
    return max(matches // sum(rules.players for rules in tables), 1)


def play(
    checkpoint: Checkpoint, tables: Sequence[Rules], sets: int, job: int, jobs: int
) -> np.ndarray:
    """Play one job's part of an evaluation, and leave zeros for the other jobs' parts.

    It returns the share of each set's matches that were won, shape (baselines, tables, sets).
    """
    shares = np.zeros((len(BASELINES), len(tables), sets))
    # A block's time goes more by its turns than by its sets, so sets are split only for idle jobs.
    pieces = np.array_split(np.arange(sets), min(-(-jobs // shares[..., 0].size), sets))
    tasks = itertools.product(range(len(tables)), pieces, range(len(BASELINES)))
    for table, piece, baseline in list(tasks)[job::jobs]:
        some_sets = range(piece[0], piece[-1] + 1)
        shares[baseline, table, piece] = _won(
            checkpoint, tables[table], BASELINES[baseline], some_sets
        )
    return shares


def summary(shares: np.ndarray, tables: Sequence[Rules]) -> dict[str, list[float]]:
    """Return the share of matches won against each baseline, with the ends of its interval."""
    seats, wins = sum(rules.players for rules in tables), {}
    for name, by_table in zip(BASELINES, shares, strict=True):
        value, interval = statistics.share(by_table.mean(axis=0), seats)
        wins[name] = [value, *interval]
    return wins


def _is_long(rules: Rules) -> bool:
    return (
        rules.target > HANDS * max(points_by_place(rules)) and (rules.max_hands or HANDS) >= HANDS
    )


def _won(checkpoint: Checkpoint, rules: Rules, baseline: str, sets: range) -> np.ndarray:
    if _is_long(rules):
        rules = dataclasses.replace(rules, max_hands=min(rules.max_hands or HANDS, HANDS))
    agents = entrant(network_agent(checkpoint, rules), rules), entrant(baseline, rules)
    block = Block(rules, agents, alone_against(0, 1, rules.players), SEED, sets)
    return play_block(block).wins[:, 0] / rules.players


def flat(evaluation: dict[str, Any]) -> dict[str, float]:
    """Return a stored evaluation as a row of `read_curve`."""
    row = {"steps": evaluation["steps"]}
    for name in BASELINES:
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), evaluation[name], strict=True))
    return row


def read_curve(run: PathLike) -> list[dict[str, float]]:
    """Read a run's learning curve, with a row for each evaluation.

    A row has "steps", and the share of matches won against "greedy" and "tips", each with the ends
    of its 95% interval, as in "tips_low" and "tips_high".
    """
    if not (evaluations := load_checkpoint(run).training.get("evaluations")):
        raise PresidentError(f"{run} holds no learning curve: only a run of `train` has one.")
    return list(map(flat, evaluations))


def draw_curve(path: PathLike, evaluations: list[dict[str, Any]], tables: Sequence[Rules]) -> None:
    """Draw the wins against each baseline over the steps, with their intervals and par."""
    figure = require("matplotlib.figure", "plot").Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    millions = [point["steps"] / 1e6 for point in evaluations]
    for name in BASELINES:
        value, low, high = 100 * np.array([point[name] for point in evaluations]).T
        axes.plot(millions, value, marker="o", label=f"against {name}")
        axes.fill_between(millions, low, high, alpha=0.2)
    axes.axhline(
        np.mean([100 / rules.players for rules in tables]),
        color="grey",
        linestyle="--",
        label="par",
    )
    axes.set(xlabel="million steps", ylabel="matches won, % (95% interval)", ylim=(0, 100), xlim=0)
    axes.legend()
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
