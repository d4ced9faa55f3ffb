"""Who may sit opposite a learner or an agent under test, and drawing them for each match."""

import math
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from president_env.agents.population import NAMED_POOLS
from president_env.agents.registry import (
    AgentLike,
    Entrant,
    entrant,
    name_of,
    one_or_more,
    split_list,
)
from president_env.errors import PresidentError, brief, one_of, real_number
from president_env.options import Rules
from president_env.pickling import rebuild
from president_env.rules.shuffle import mix

Weighted: TypeAlias = Mapping[Any, float]
Opponents: TypeAlias = AgentLike | Weighted | Sequence[AgentLike | Weighted]
MAX_POOL = 1024


class Pool(NamedTuple):
    """A pool holds the agents that may sit at a learner's table, and how often each does."""

    agents: np.ndarray  # their numbers in the `Seating`
    weights: np.ndarray  # by other seat and agent

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("Pool", *self)

    def draw(self, lots: np.ndarray) -> np.ndarray:
        """Return the agent (N, players - 1) for each other seat, from each match's lot (N,)."""
        if len(self.agents) == 1:
            return self.agents
        totals = self.weights.cumsum(axis=1)
        seats = np.arange(len(totals), dtype=np.uint64)
        marks = (mix(lots[:, None], seats) >> np.uint64(11)) * 2.0**-53 * totals[:, -1]
        return self.agents[(marks[..., None] < totals).argmax(axis=2)]


class PoolEntrant(NamedTuple):
    """A pool in the place of one agent of the arena."""

    name: str
    members: tuple[Entrant, ...]
    weights: tuple[float, ...]

    @property
    def users_code(self) -> bool:
        return any(member.users_code for member in self.members)


Entry: TypeAlias = Entrant | PoolEntrant
EntryLike: TypeAlias = AgentLike | Weighted | Sequence[AgentLike]


def members_of(entry: Entry) -> tuple[Entrant, ...]:
    """Return the agents of a pool, or else the one agent."""
    return entry.members if isinstance(entry, PoolEntrant) else (entry,)


def entry(given: EntryLike, rules: Rules, backend: str) -> Entry:
    """Read an agent or a pool. Here a list is a pool too, of equal weights."""
    if not (weighted := _weighted(given)):
        return entrant(given, rules, backend)  # type: ignore[arg-type]
    agents, weights = zip(*weighted, strict=True)
    items = (name_of(a) + (f"={w:g}" if len(set(weights)) > 1 else "") for a, w in weighted)
    named = (name for name, pool in NAMED_POOLS.items() if (pool, 1) == (agents, len(set(weights))))
    name = next(named, f"pool[{','.join(items)}]")
    return PoolEntrant(name, tuple(entrant(agent, rules, backend) for agent in agents), weights)


def agents_in(given: object) -> list[Any]:
    """Return the agents of a pool as they were given, or else the one agent."""
    return [agent for agent, _ in _weighted(given)] or [given]


def read_opponents(opponents: Any, rules: Rules, backend: str) -> tuple[list[Entrant], np.ndarray]:
    """Read the agents, and the weights (players - 1, agents) of each in the other seats."""
    others, listed = rules.players - 1, one_or_more(opponents)
    if len(listed) not in (1, others):
        raise PresidentError(
            f"Name one opponent, or one for each of the {others} other seats, not {len(listed)}. "
            "A pool is a dict of agents and their weights."
        )
    pools = [_weighted(pool) or [(pool, 1.0)] for pool in listed]
    entrants, weights = list[Entrant](), np.zeros((len(pools), sum(map(len, pools))))
    for seat, pool in enumerate(pools):
        for agent, weight in pool:
            weights[seat, len(entrants)] = weight
            entrants.append(entrant(agent, rules, backend))
    weights /= weights.max(axis=1, keepdims=True)  # so that no sum of them overflows
    return entrants, weights.repeat(others // len(pools), axis=0)


def _weighted(given: object) -> list[tuple[Any, float]]:
    """Return the agents of a pool with their weights, and nothing for what is not a pool."""
    if isinstance(given, Mapping):
        return _checked(list(given.items()))
    if isinstance(given, list | tuple) and not isinstance(given, Entrant):
        return _checked([(agent, 1) for agent in given])
    if not isinstance(given, str):
        return []
    if re.fullmatch(r"population(\[.*\])?", name := "".join(given.lower().split())):
        return _weighted(NAMED_POOLS[one_of("pool", name, NAMED_POOLS)])
    typed = re.fullmatch(r"(?i)\s*pool\s*\[(.*)\]\s*", given)
    return _checked(list(map(_typed_member, split_list(typed[1])))) if typed else []


def _typed_member(item: str) -> tuple[str, float]:
    """Read an agent and its weight, from "champion=3" or from "champion"."""
    name, equals, weight = item.rpartition("=")
    if not equals or "]" in weight:
        return item, 1
    return name.strip(), real_number(f"The weight of {brief(name)}", weight, 0, 10**9)


def _checked(pool: list[tuple[Any, Any]]) -> list[tuple[Any, float]]:
    for agent, weight in pool:
        if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
            raise PresidentError(
                f"The weight of {brief(agent)} must be a number from 0 up, not {brief(weight)}."
            )
    if not any(weight for _, weight in pool) or len(pool) > MAX_POOL:
        raise PresidentError(f"A pool has 1 to {MAX_POOL:,} agents, and a weight above 0.")
    return [(agent, float(weight)) for agent, weight in pool]
