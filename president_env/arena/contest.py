"""`run_arena`: choosing the line-ups, and how many matches they play."""

import functools
import itertools
import numbers
import os
from collections.abc import Sequence
from typing import Any

from president_env.agents.pools import EntryLike, entry
from president_env.agents.trained_rules import rules_for
from president_env.arena.matches import SETS_PER_BLOCK, Block, alone_against
from president_env.arena.records import record_appender
from president_env.arena.results import ArenaResult
from president_env.arena.schedule import MAX_MATCHES, Schedule, joined, sets_for
from president_env.arena.standings import LineUp, Standings
from president_env.backends.choice import choose_backend
from president_env.errors import PresidentError, brief, on_off, one_of
from president_env.files import PathLike
from president_env.options import RulesLike
from president_env.rules.shuffle import check_seed

DEFAULT_MATCHES = 2000
MAX_AGENTS = 32


def run_arena(
    agents: Sequence[EntryLike],
    rules: RulesLike | None = None,
    matches: int | None = None,
    seed: int | None = 0,
    *,
    table: bool = False,
    precision: float | None = None,
    seating: str = "all",
    duplicate: bool | None = None,
    record: PathLike | None = None,
    journal: PathLike | None = None,
    same_agents: bool = False,
    jobs: int = 1,
    ray: str | None = None,
    backend: str = "auto",
    progress: bool = False,
    on_illegal: str = "raise",
    **options: Any,
) -> ArenaResult:
    """Measure agents against each other.

    Args:
        agents: two seat the first alone against a table of the second. More play a round robin
            of such tables. Each is anything that `make_agent` takes, or a pool that is drawn from
            for each seat and match: a dict of agents and weights, or a list such as `POPULATION`.
        rules: by default those that the agents' checkpoints were trained on, and else classic.
        matches: for each line-up, rounded up to whole sets. By default 2,000.
        table: seat exactly these agents, one for each player.
        precision: instead of `matches`, play until every win rate is known to within this.
        seating: at such a table, average over "all" orders of the agents, or keep the "given" one.
        duplicate: replay each set of deals with the line-up rotated through the seats. By default
            only line-ups of built-in agents and checkpoints do: a user's code meets each deal once.
        record: add the matches to this JSON Lines file; after a stop, those that finished.
        journal: keep every decision in this file. After a stop, the same call goes on from it and
            gives the same result, and `record` gets each match once.
        same_agents: say that your own agents are those whose moves the journal has. It cannot tell
            that for itself, so without this it goes on only with built-in agents and checkpoints.
        jobs: processes. The result does not depend on it, nor on `ray` or `backend`.
        ray: the address of a Ray cluster to play on.
        on_illegal: "raise", or "substitute" a legal move and count it in the result.
        options: override those of the rules.
    """
    seed, backend = check_seed(seed), choose_backend(backend)
    substitute = one_of("on_illegal", on_illegal, ("raise", "substitute")) == "substitute"
    shuffled = one_of("seating", seating, ("all", "given")) == "all" and table
    duplicate = None if duplicate is None else on_off("duplicate", duplicate)
    if isinstance(agents, str) or not 2 <= len(agents) <= MAX_AGENTS:
        raise PresidentError(f"Name 2 to {MAX_AGENTS} agents, as in: tips greedy.")
    rules = rules_for(agents, rules, **options)
    mode, lineups = _lineups(len(agents), rules.players, table)
    entrants = tuple(entry(agent, rules, backend) for agent in agents)
    schedule = Schedule(jobs, ray, progress, journal, same_agents)
    if precision is None:
        wanted = DEFAULT_MATCHES if matches is None else matches
        sets = range(sets_for(wanted, rules.players, len(lineups)))
    else:
        _check_precision(precision, matches, len(lineups))
        sets = range(SETS_PER_BLOCK)

    block = functools.partial(
        Block,
        rules=rules,
        agents=entrants,
        seed=seed,
        duplicate=duplicate,
        backend=backend,
        record=record is not None,
        substitute=substitute,
        shuffled=bool(shuffled),
    )
    if record and journal and os.path.realpath(record) == os.path.realpath(journal):
        raise PresidentError("The records and the journal each need a file of their own.")
    tallies = None
    with record_appender(record, repeated=bool(journal)) as write:
        while True:
            fixtures = [block(lineup=lineup, sets=sets) for lineup in lineups]
            new = schedule.play(fixtures, write)
            tallies = new if tallies is None else list(map(joined, zip(tallies, new, strict=True)))
            played = [
                LineUp.in_every_set(fixture.lineup, tally, rules.players, fixture.deals())
                for fixture, tally in zip(fixtures, tallies, strict=True)
            ]
            standings = Standings(rules, mode, played)
            if precision is None or (widest := standings.widest_half_interval()) <= precision:
                names = [agent.name for agent in entrants]
                duplicate = all(fixture.is_duplicate for fixture in fixtures)
                return standings.result(names, seed, duplicate, substitute, bool(shuffled))
            # Whole blocks, so that asking for the final number of matches repeats the result.
            blocks = int(sets.stop * (widest / precision) ** 2 / SETS_PER_BLOCK) + 1
            sets = range(sets.stop, min(blocks * SETS_PER_BLOCK, 8 * sets.stop))


def _lineups(agents: int, players: int, table: bool) -> tuple[str, list[tuple[int, ...]]]:
    if table:
        if agents != players:
            raise PresidentError(f"This table has {players} seats, but {agents} agents are named.")
        return "table", [tuple(range(players))]
    if agents == 2:
        return "duel", [alone_against(0, 1, players)]
    pairs = itertools.permutations(range(agents), 2)
    return "round_robin", [alone_against(one, field, players) for one, field in pairs]


def _check_precision(precision: object, matches: int | None, lineups: int) -> None:
    if matches is not None:
        raise PresidentError("Give matches or precision, not both.")
    finest = (lineups / MAX_MATCHES) ** 0.5  # a share near a half needs 1 / precision² matches
    if not isinstance(precision, numbers.Real) or not finest <= float(precision) < 0.5:
        raise PresidentError(
            f"precision is a fraction from {finest:.2g} to 0.5, such as 0.01 for one "
            f"percentage point either way, not {brief(precision)}."
        )
