"""`compare`: methods, each with several runs, against one field on the same deals."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from president_env.agents.pools import EntryLike, entry
from president_env.agents.registry import AgentLike, Entrant, entrant, one_or_more
from president_env.arena import over_runs, statistics
from president_env.arena.contest import DEFAULT_MATCHES, MAX_AGENTS
from president_env.arena.figures import Difference, Method, Run
from president_env.arena.matches import Block, Tally, alone_against
from president_env.arena.results import Comparison
from president_env.arena.schedule import Schedule, sets_for
from president_env.backends.choice import choose_backend
from president_env.errors import PresidentError, brief, on_off
from president_env.files import PathLike
from president_env.options import RulesLike, judged_by_points, make_rules, points_by_place
from president_env.rules.shuffle import check_seed

MAX_RUNS = 1000  # of one method


def compare(
    methods: Mapping[str, Sequence[AgentLike]],
    against: EntryLike = "population",
    rules: RulesLike = "classic",
    matches: int = DEFAULT_MATCHES,
    seed: int | None = 0,
    *,
    duplicate: bool | None = None,
    journal: PathLike | None = None,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Compare methods by their runs, with intervals over runs as well as deals.

    Each run plays alone against a table of the field. Its score is the share of matches that it
    wins, or its points a hand where those are what counts, as at Daihinmin. The arguments not
    listed here are those of `run_arena`.

    Args:
        methods: two or more runs for each name, trained from different seeds.
        against: an agent or a pool.
        matches: for each run.
        duplicate: by default only if no user's code plays. All runs meet the same deals either way.
    """
    rules, seed, backend = make_rules(rules, **options), check_seed(seed), choose_backend(backend)
    schedule, field = Schedule(jobs, ray, progress, journal), entry(against, rules, backend)
    runs = {name: [entrant(run, rules, backend) for run in own] for name, own in _listed(methods)}
    everyone = list(itertools.chain(*runs.values()))
    if duplicate is None:
        duplicate = not any(agent.users_code for agent in (*everyone, field))
    duplicate, n = on_off("duplicate", duplicate), rules.players
    sets, stream = range(sets_for(matches, n, len(everyone))), None if duplicate else 0
    block = functools.partial(
        Block, rules, lineup=alone_against(0, 1, n), seed=seed, sets=sets, backend=backend
    )
    fixtures = [block(agents=(run, field), duplicate=True, stream=stream) for run in everyone]
    by_points, tallies = judged_by_points(rules), iter(schedule.play(fixtures))
    most = max(points_by_place(rules)) if by_points else 1.0
    found = {
        name: [_run(run, next(tallies), by_points, most) for run in runs[name]] for name in runs
    }
    scores = [np.array([run.sets for run in own]) for own in found.values()]
    return Comparison(
        rules=rules,
        seed=seed,
        matches=len(sets) * n,
        against=field.name,
        score="points_per_hand" if by_points else "win_rate",
        duplicate=duplicate,
        methods=[
            Method(
                name,
                *over_runs.mean(own).within(0, most),
                *over_runs.interquartile_mean(own).within(0, most),
                found[name],
            )
            for name, own in zip(found, scores, strict=True)
        ],
        differences=[
            Difference(
                one,
                other,
                *over_runs.difference(scores[one], scores[other]).within(-most, most),
                *over_runs.improvement(scores[one], scores[other]),
            )
            for one, other in itertools.combinations(range(len(scores)), 2)
        ],
    )


def _listed(methods: object) -> list[tuple[str, list[AgentLike]]]:
    """Return each method's name with its runs, and refuse too few or too many."""
    if not isinstance(methods, Mapping) or not 1 <= len(methods) <= MAX_AGENTS:
        raise PresidentError(
            f'Name 1 to {MAX_AGENTS} methods with their runs, as in {{"ppo": ["a", "b"]}}.'
        )
    listed = []
    for name, runs in methods.items():
        lazy = isinstance(runs, Iterator)  # such as what `Path.glob` gives
        runs = list(itertools.islice(runs, MAX_RUNS + 1)) if lazy else one_or_more(runs)
        if not 2 <= len(runs) <= MAX_RUNS:
            raise PresidentError(
                f"A method needs 2 to {MAX_RUNS:,} runs to show how they vary, and {brief(name)} "
                f"has {len(runs):,}. The arena measures single agents."
            )
        listed.append((str(name), runs))
    return listed


def _run(run: Entrant, tally: Tally, by_points: bool, most: float) -> Run:
    wins, points, hands = tally.wins[:, 0], tally.points[:, 0], tally.places[:, 0].sum(axis=1)
    matches = np.full(len(wins), tally.wins.shape[1])
    score = (
        statistics.ratio(points, hands, most) if by_points else statistics.share_of(wins, matches)
    )
    sets = statistics.by_set(points, hands) if by_points else statistics.by_set(wins, matches)
    evaluations = run.policy.training.get("evaluations", []) if run.policy else []
    curve = [[point["steps"], point["tips"][0]] for point in evaluations]
    return Run(run.name, *score, sets.round(9).tolist(), curve)
