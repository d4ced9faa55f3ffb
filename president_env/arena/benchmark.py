"""The fixed benchmark. Any change to its deals or opponents makes a new version beside this one."""

import numpy as np

from president_env.agents.registry import AgentLike, entrant
from president_env.arena import statistics
from president_env.arena.figures import Score
from president_env.arena.matches import Block, alone_against
from president_env.arena.results import BenchmarkResult
from president_env.arena.schedule import Schedule
from president_env.errors import whole_number
from president_env.options import PRESETS

VERSION = 1
SEED, SETS = 5_200_001, 1024
OPPONENTS = ("greedy", "tips", "champion")


def run_benchmark(
    agent: AgentLike,
    *,
    version: int | None = None,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
) -> BenchmarkResult:
    """The agent's share of classic matches against set opponents, on set deals.

    Args:
        version: 1 plays that version's duplicate deals, whoever the agent is. By default a user's
            code, which could remember a deal, gets an independent one for every match instead.
    """
    if version is not None:
        whole_number("version", version, 1, VERSION)
    duplicate = None if version is None else True
    rules = PRESETS["classic"]
    n, measured = rules.players, entrant(agent, rules, backend)
    pairs = [(measured, entrant(opponent, rules, backend)) for opponent in OPPONENTS]
    lineup = alone_against(0, 1, n)
    fixtures = [Block(rules, pair, lineup, SEED, range(SETS), duplicate, backend) for pair in pairs]
    wins = [tally.wins[:, 0] / n for tally in Schedule(jobs, ray, progress).play(fixtures)]
    scores = [Score(name, *statistics.share(w, n)) for name, w in zip(OPPONENTS, wins, strict=True)]
    mean = Score("mean", *statistics.share(np.mean(wins, axis=0), n * len(OPPONENTS)))
    return BenchmarkResult(
        rules=rules,
        seed=SEED,
        matches=SETS * n,
        benchmark_version=VERSION,
        agent=measured.name,
        scores=[*scores, mean],
        duplicate=fixtures[0].is_duplicate,
        format_version=1 if fixtures[0].is_duplicate else 3,
    )
