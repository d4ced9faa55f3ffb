"""Who may sit opposite the learner, and drawing them for each match."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from president_env.agents.registry import AgentLike, Entrant, entrant, one_or_more
from president_env.errors import PresidentError, brief
from president_env.options import Rules
from president_env.pickling import rebuild
from president_env.rules.shuffle import mix

Weighted: TypeAlias = Mapping[Any, float]
Opponents: TypeAlias = AgentLike | Weighted | Sequence[AgentLike | Weighted]
MAX_POOL = 1024


class Pool(NamedTuple):
    agents: np.ndarray  # their numbers in the `Seating`
    weights: np.ndarray  # by other seat and agent

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("Pool", *self)

    def draw(self, lots: np.ndarray) -> np.ndarray:
        """The agent (N, players - 1) for each other seat, from each match's lot (N,)."""
        if len(self.agents) == 1:
            return self.agents
        totals = self.weights.cumsum(axis=1)
        seats = np.arange(len(totals), dtype=np.uint64)
        marks = (mix(lots[:, None], seats) >> np.uint64(11)) * 2.0**-53 * totals[:, -1]
        return self.agents[(marks[..., None] < totals).argmax(axis=2)]


def read_opponents(opponents: Any, rules: Rules, backend: str) -> tuple[list[Entrant], np.ndarray]:
    """The agents, and the weight of each in each of the other seats."""
    others, listed = rules.players - 1, one_or_more(opponents)
    if len(listed) not in (1, others):
        raise PresidentError(
            f"Name one opponent, or one for each of the {others} other seats, not {len(listed)}. "
            "A pool is a dict of agents and their weights."
        )
    pools = [_checked(pool) if isinstance(pool, Mapping) else [(pool, 1.0)] for pool in listed]
    entrants, weights = list[Entrant](), np.zeros((len(pools), sum(map(len, pools))))
    for seat, pool in enumerate(pools):
        for agent, weight in pool:
            weights[seat, len(entrants)] = weight
            entrants.append(entrant(agent, rules, backend))
    return entrants, weights.repeat(others // len(pools), axis=0)


def _checked(pool: Weighted) -> list[tuple[Any, float]]:
    for agent, weight in pool.items():
        if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
            raise PresidentError(
                f"The weight of {brief(agent)} must be a number from 0 up, not {brief(weight)}."
            )
    if not any(pool.values()) or len(pool) > MAX_POOL:
        raise PresidentError(f"A pool has 1 to {MAX_POOL:,} agents, and a weight above 0.")
    largest = max(pool.values())
    return [(agent, weight / largest) for agent, weight in pool.items()]
