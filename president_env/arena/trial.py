"""The six tips on trial, and how sticky the titles are."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

from president_env.agents.registry import AgentLike, entrant
from president_env.agents.scripted.tips import SWITCHES, TIPS
from president_env.agents.trained_rules import rules_for
from president_env.arena import statistics
from president_env.arena.contest import MAX_AGENTS
from president_env.arena.figures import TitleOdds, Verdict
from president_env.arena.matches import Block, Tally, alone_against
from president_env.arena.results import TrialResult
from president_env.arena.schedule import Schedule, joined, sets_for
from president_env.errors import PresidentError
from president_env.options import PRESETS, RulesLike
from president_env.rules.shuffle import check_seed

FIELDS = ("greedy", "tips")
DEFAULT_MATCHES = 4000


def run_tips_trial(
    rules: RulesLike | None = None,
    matches: int = DEFAULT_MATCHES,
    seed: int | None = 0,
    *,
    fields: Sequence[AgentLike] = FIELDS,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
    **options: Any,
) -> TrialResult:
    """Add each tip alone to `greedy`, and take it out of `tips`, against a table of each field.

    `matches` is for each line-up. The other arguments are those of `run_arena`.
    """
    seed = check_seed(seed)
    schedule = Schedule(jobs, ray, progress)
    if isinstance(fields, str) or not 1 <= len(fields) <= MAX_AGENTS:
        raise PresidentError(f"fields must list 1 to {MAX_AGENTS} agents.")
    rules = rules_for(fields, rules, **options)
    n, nothing, everything = rules.players, frozenset[str](), frozenset(SWITCHES)
    variants = [
        nothing,
        everything,
        *(nothing | {t} for t in TIPS),
        *(everything - {t} for t in TIPS),
    ]
    agents = {
        on: entrant("tips", rules, backend, **{name: name in on for name in SWITCHES})
        for on in variants
    }
    opponents = [entrant(field, rules, backend) for field in fields]
    meetings = list(itertools.product(variants, range(len(opponents))))
    sets = range(sets_for(matches, n, len(meetings) + 2))
    block = functools.partial(Block, seed=seed, sets=sets, backend=backend)
    fixtures = [
        block(rules, (agents[on], opponents[f]), alone_against(0, 1, n)) for on, f in meetings
    ]
    # Rotating equal agents would only repeat each match, so these tables play plain ones.
    tributes = rules.exchange if any(rules.exchange) else PRESETS["classic"].exchange
    for exchange in (tributes, (0, 0)):
        table = dataclasses.replace(rules, exchange=exchange)
        fixtures.append(block(table, (agents[everything],), (0,) * n, duplicate=False))

    *tallies, with_exchange, without = schedule.play(fixtures)
    wins = {key: tally.wins[:, 0] / n for key, tally in zip(meetings, tallies, strict=True)}
    verdicts = [
        Verdict(
            tip,
            opponent.name,
            *statistics.difference(wins[nothing | {tip}, f], wins[nothing, f], n),
            *statistics.difference(wins[everything, f], wins[everything - {tip}, f], n),
        )
        for tip in TIPS
        for f, opponent in enumerate(opponents)
    ]
    odds = _title_odds(True, with_exchange) + _title_odds(False, without)
    illegal_moves, decisions = joined(tallies).illegal_moves(slice(1, None))
    return TrialResult(
        rules=rules,
        seed=seed,
        matches=len(sets) * n,
        verdicts=verdicts,
        title_odds=odds,
        illegal_moves=illegal_moves,
        decisions=decisions,
        format_version=5 if decisions else 1,
    )


def _title_odds(exchange: bool, tally: Tally) -> list[TitleOdds]:
    rows = []
    for last_place, counts in enumerate(tally.titles.swapaxes(0, 1)):
        odds = [statistics.ratio(column, counts.sum(axis=1), 1.0) for column in counts.T]
        values, intervals = map(list, zip(*odds, strict=True))
        rows.append(TitleOdds(exchange, last_place, values, intervals))
    return rows
