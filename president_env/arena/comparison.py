"""`compare`: methods, each with several runs, against one field on the same deals."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from president_env.agents.pools import EntryLike, entry
from president_env.agents.registry import AgentLike, Entrant, entrant, fingerprint, one_or_more
from president_env.agents.trained_rules import rules_for
from president_env.agents.users import UsersClass
from president_env.arena import over_runs, statistics
from president_env.arena.contest import DEFAULT_MATCHES, MAX_AGENTS
from president_env.arena.figures import Difference, Method, Run
from president_env.arena.matches import Block, alone_against
from president_env.arena.results import Comparison
from president_env.arena.schedule import Schedule, joined, sets_for
from president_env.arena.standings import LineUp
from president_env.backends.choice import choose_backend
from president_env.errors import PresidentError, brief, on_off
from president_env.files import PathLike
from president_env.options import Rules, RulesLike, judged_by_points, points_by_place
from president_env.rules.shuffle import check_seed

MAX_RUNS = 1000  # of one method


def compare(
    methods: Mapping[str, Sequence[AgentLike]],
    against: EntryLike = "population",
    rules: RulesLike | None = None,
    matches: int = DEFAULT_MATCHES,
    seed: int | None = 0,
    *,
    duplicate: bool | None = None,
    journal: PathLike | None = None,
    same_agents: bool = False,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Compare methods by their runs, with intervals over runs as well as deals.

    Each run plays alone against a table of the field. Its score is the share of matches that it
    wins, or its points a hand where those are what counts, as at Daihinmin. Methods are compared by
    the interquartile means of those scores, whose intervals hold even if a run collapses now and
    then. The arguments not listed here are those of `run_arena`.

    Args:
        methods: two or more different runs for each name, trained from different seeds.
        against: an agent or a pool.
        matches: for each run.
        duplicate: by default only if no user's code plays. All runs meet the same deals either way.
    """
    seed, backend, listed = check_seed(seed), choose_backend(backend), _listed(methods)
    rules = rules_for([*(run for _, own in listed for run in own), against], rules, **options)
    schedule = Schedule(jobs, ray, progress, journal, same_agents)
    field = entry(against, rules, backend)
    runs = {name: [entrant(run, rules, backend) for run in own] for name, own in listed}
    for name, own in runs.items():
        _check_distinct(name, own)
    everyone = list(itertools.chain(*runs.values()))
    if duplicate is None:
        duplicate = not any(agent.users_code for agent in (*everyone, field))
    duplicate, n = on_off("duplicate", duplicate), rules.players
    sets, stream = range(sets_for(matches, n, len(everyone))), None if duplicate else 0
    block = functools.partial(
        Block, rules, lineup=alone_against(0, 1, n), seed=seed, sets=sets, backend=backend
    )
    fixtures = [block(agents=(run, field), duplicate=True, stream=stream) for run in everyone]
    tallies = schedule.play(fixtures)
    played = (
        LineUp.in_every_set(f.lineup, t, n, f.deals())
        for f, t in zip(fixtures, tallies, strict=True)
    )
    found = {name: [_run(run, next(played), rules) for run in runs[name]] for name in runs}
    scores = [np.array([run.sets for run in own]) for own in found.values()]
    possible = points_by_place(rules) if judged_by_points(rules) else (0, 1)
    least, most = min(possible), max(possible)
    illegal_moves, decisions = joined(tallies).illegal_moves(slice(1, None))
    return Comparison(
        rules=rules,
        seed=seed,
        matches=len(sets) * n,
        against=field.name,
        score="points_per_hand" if judged_by_points(rules) else "win_rate",
        duplicate=duplicate,
        methods=[
            Method(
                name,
                *over_runs.mean(own).within(least, most),
                *over_runs.mean(own, over_runs.INTERQUARTILE).within(least, most),
                found[name],
            )
            for name, own in zip(found, scores, strict=True)
        ],
        differences=[
            _difference(scores, one, other, most - least)
            for one, other in itertools.combinations(range(len(scores)), 2)
        ],
        illegal_moves=illegal_moves,
        decisions=decisions,
    )


def _difference(scores: list[np.ndarray], one: int, other: int, widest: float) -> Difference:
    pair = scores[one], scores[other]
    return Difference(
        one,
        other,
        *over_runs.difference(*pair, over_runs.INTERQUARTILE).within(-widest, widest),
        *over_runs.improvement(*pair),
        *over_runs.difference(*pair).within(-widest, widest),
    )


def _check_distinct(method: str, runs: list[Entrant]) -> None:
    """Refuse a method that has one run twice, under whatever names."""
    seen: dict[str, Entrant] = {}
    for run in runs:
        if earlier := seen.get(identity := _identity(run)):
            raise PresidentError(
                f"{brief(method)} has one run twice, as {earlier.name} and as {run.name}. "
                "Repeats would narrow its intervals, so list each run once."
            )
        seen[identity] = run


def _identity(run: Entrant) -> str:
    """Return a text that is equal for runs that are known to be one agent."""
    if isinstance(made := run.build, UsersClass):
        return repr((made.source, made.class_name, sorted(made.options.items())))
    if run.users_code:
        return run.name if run.given is None else str(id(run.given))
    agent = run.build(0)
    return repr((type(agent), fingerprint(agent)))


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


def _run(run: Entrant, played: LineUp, rules: Rules) -> Run:
    tally = played.tally
    if judged_by_points(rules):
        points, hands = tally.points[:, 0], tally.places[:, 0].sum(axis=1)
        score = statistics.points_per_hand(points, hands, rules)
        sets = statistics.by_set(points, hands)
    else:
        score = played.first_slots_wins()
        sets = statistics.by_set(tally.wins[:, 0], played.matches)
    evaluations = run.policy.training.get("evaluations", []) if run.policy else []
    curve = [[point["steps"], point["tips"][0]] for point in evaluations]
    return Run(run.name, *score, sets.round(9).tolist(), curve, *tally.illegal_moves())
