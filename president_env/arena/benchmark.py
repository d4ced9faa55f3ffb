"""The fixed benchmark. Any change to its deals or opponents makes a new version beside this one."""

import functools

import numpy as np

from president_env.agents.pools import entry
from president_env.agents.registry import AgentLike, entrant
from president_env.arena import statistics
from president_env.arena.figures import Score
from president_env.arena.matches import Block, alone_against
from president_env.arena.results import BenchmarkResult
from president_env.arena.schedule import Schedule, joined
from president_env.arena.standings import LineUp
from president_env.errors import whole_number
from president_env.files import PathLike
from president_env.options import PRESETS

VERSION = 2
SEED, SETS = 5_200_001, 1024
FIELDS = {
    1: ("greedy", "tips", "champion"),
    2: ("greedy", "tips", "champion", "population[held_out]"),
}


def run_benchmark(
    agent: AgentLike,
    *,
    version: int | None = None,
    journal: PathLike | None = None,
    same_agents: bool = False,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
) -> BenchmarkResult:
    """Measure the agent's share of classic matches on set deals: by field, and last their mean.

    Args:
        version: by default 2, which adds the held-out part of the population and deals each match
            anew. Version 1 plays duplicate deals, even where a user's code could remember them.
        journal: as for `run_arena`, like the other arguments.
    """
    version = VERSION if version is None else whole_number("version", version, 1, VERSION)
    rules = PRESETS["classic"]
    n, measured = rules.players, entrant(agent, rules, backend)
    fields = [entry(field, rules, backend) for field in FIELDS[version]]
    block = functools.partial(
        Block, rules, lineup=alone_against(0, 1, n), seed=SEED, sets=range(SETS), backend=backend
    )
    fixtures = [
        block(agents=(measured, field), duplicate=True, stream=None if version == 1 else number)
        for number, field in enumerate(fields, 1)
    ]
    tallies = Schedule(jobs, ray, progress, journal, same_agents).play(fixtures)
    scores = []
    for field, fixture, tally in zip(fields, fixtures, tallies, strict=True):
        played = LineUp.in_every_set(fixture.lineup, tally, n, fixture.deals())
        scores.append(Score(field.name, *played.first_slots_wins()))
    if fixtures[0].is_duplicate:
        by_set = np.mean([tally.wins[:, 0] / n for tally in tallies], axis=0)
        mean = statistics.share(by_set, n * len(fields))
    else:
        mean = statistics.mean_of_independent_shares([score.win_rate for score in scores], SETS * n)
    illegal_moves, decisions = joined(tallies).illegal_moves()
    return BenchmarkResult(
        rules=rules,
        seed=SEED,
        matches=SETS * n,
        benchmark_version=version,
        agent=measured.name,
        scores=[*scores, Score("mean", *mean)],
        duplicate=fixtures[0].is_duplicate,
        illegal_moves=illegal_moves,
        decisions=decisions,
        format_version=5 if decisions else 1 if fixtures[0].is_duplicate else 3,
    )
