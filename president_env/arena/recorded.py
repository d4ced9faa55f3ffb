"""`records_to_result`: the arena's figures for matches that were played before, anywhere."""

import collections
import json
from collections.abc import Iterable, Iterator

import numpy as np

from president_env.arena.contest import MAX_AGENTS
from president_env.arena.matches import Deals, Tally, tally_matches
from president_env.arena.records import Record
from president_env.arena.results import ArenaResult
from president_env.arena.standings import LineUp, Standings
from president_env.errors import PresidentError


def records_to_result(records: Iterable[Record]) -> ArenaResult:
    """Return the result of matches recorded under one set of rules, with an agent for each name.

    Matches that start from the same deal count as one set, so the intervals hold for duplicate play
    too. One agent among copies of another is a duel, and all such tables of several agents are a
    round robin. A match that was cut short is left out, unless there is no other. Records have no
    seed, so the result's is None.
    """
    agents, sets, rules = dict[str, int](), dict[int, int](), None
    by_lineup = collections.defaultdict(list)
    for count, record in _whole_matches(records):
        if (rules := rules or record.rules) != record.rules:
            raise PresidentError(f"Record {count} has other rules than the first one.")
        # The agent with the fewest seats comes first, as in a duel.
        by_seats = sorted(record.players, key=record.players.count)
        for name in by_seats:
            agents.setdefault(name, len(agents))
        if len(agents) > MAX_AGENTS:
            raise PresidentError(f"These records name more than {MAX_AGENTS} agents.")
        order = [(record.players.count(name), agents[name]) for name in record.players]
        players = sorted(range(rules.players), key=order.__getitem__)  # by slot
        number = sets.setdefault(hash(json.dumps(record.deals[0])), len(sets))
        by_lineup[tuple(order[p][1] for p in players)].append(
            (number, players, record.result, record.illegal or [[0, 0]] * rules.players)
        )
    if rules is None or len(agents) < 2:
        raise PresidentError("A result needs records in which at least two names play.")
    played = [_played(lineup, *zip(*matches, strict=True)) for lineup, matches in by_lineup.items()]
    standings = Standings(rules, _mode(list(by_lineup), len(agents)), played)
    return standings.result(
        list(agents), seed=None, duplicate=standings.in_set > 1, substitute=False, shuffled=True
    )


def _whole_matches(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    """Yield the records with their numbers from 1, but not those that were cut short, if it can."""
    cut_short, found = [], False
    for number, record in enumerate(records, 1):
        if record.cut_short:
            cut_short.append((number, record))
        else:
            found = True
            yield number, record
    if not found:
        yield from cut_short


def _played(
    lineup: tuple[int, ...],
    sets: tuple[int, ...],
    players: tuple[list[int], ...],
    results: tuple[dict[str, list], ...],
    illegal: tuple[list[list[int]], ...],
) -> LineUp:
    hands = [(np.full(len(r["order"]), m), np.argsort(r["order"])) for m, r in enumerate(results)]
    scores = np.array([result["scores"] for result in results])
    by_match = tally_matches(hands, scores, np.array(illegal), np.argsort(players))
    numbers, rows, matches = np.unique(sets, return_inverse=True, return_counts=True)
    tally = Tally(*(np.zeros((len(numbers), *column.shape[1:])) for column in by_match))
    for total, column in zip(tally, by_match, strict=True):
        np.add.at(total, rows, column)
    deals = Deals.DUPLICATE if matches.max() > 1 else Deals.PLAIN
    return LineUp(lineup, tally, numbers, matches, deals)


def _mode(lineups: list[tuple[int, ...]], agents: int) -> str:
    if not all(len(set(lineup[1:])) == 1 and lineup[0] != lineup[1] for lineup in lineups):
        return "table"
    return {1: "duel", agents * (agents - 1): "round_robin"}.get(len(lineups), "table")
