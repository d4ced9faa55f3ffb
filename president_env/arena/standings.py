"""From the tallies of some line-ups to each agent's figures."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from president_env.arena import statistics
from president_env.arena.figures import Pairing, Standing
from president_env.arena.matches import Tally
from president_env.arena.results import ArenaResult
from president_env.options import Rules, points_by_place


class Standings:
    """The outcomes by agent and set. Comparisons are paired by set, since sets share deals."""

    def __init__(
        self,
        rules: Rules,
        mode: str,
        lineups: Sequence[tuple[int, ...]],
        tallies: Sequence[Tally],
        in_set: int | None = None,
    ) -> None:
        """`in_set` is how many matches a set has. By default it has one for each rotation."""
        self.rules, self.mode, self.in_set = rules, mode, in_set or rules.players
        agents, self.sets, n = max(map(max, lineups)) + 1, len(tallies[0].wins), rules.players
        self.wins, self.points = np.zeros((2, agents, self.sets))
        self.places = np.zeros((agents, self.sets, n))
        self.ahead = np.zeros((self.sets, agents, agents))
        self.alone: dict[tuple[int, int], np.ndarray] = {}
        self.seats = np.zeros(agents, int)
        self.illegal = np.zeros((agents, 2), np.int64)  # in all its seats, and of how many moves
        for lineup, tally in zip(lineups, tallies, strict=True):
            # In a round robin an agent's figures are those that it earned sitting alone.
            for slot, agent in enumerate(lineup[:1] if mode == "round_robin" else lineup):
                self.seats[agent] += 1
                self.wins[agent] += tally.wins[:, slot]
                self.points[agent] += tally.points[:, slot]
                self.places[agent] += tally.places[:, slot]
            for slot, agent in enumerate(lineup):
                self.illegal[agent] += tally.illegal[:, slot].sum(axis=0, dtype=np.int64)
            for (slot, agent), (other_slot, other) in itertools.permutations(enumerate(lineup), 2):
                self.ahead[:, agent, other] += tally.ahead[:, slot, other_slot]
            if mode != "table":
                self.alone[lineup[0], lineup[1]] = tally.wins[:, 0] / self.in_set
        self.wins /= self.in_set * self.seats[:, None]

    def _win_rate(self, agent: int) -> statistics.Estimate:
        return statistics.share(self.wins[agent], self.in_set * int(self.seats[agent]))

    def widest_half_interval(self) -> float:
        """The longest side of any win rate's interval, which is lopsided near 0 or 1."""
        rates = map(self._win_rate, range(len(self.wins)))
        return max(max(high - rate, rate - low) for rate, (low, high) in rates)

    def result(
        self, names: Sequence[str], seed: int, duplicate: bool, substitute: bool, shuffled: bool
    ) -> ArenaResult:
        n = self.in_set
        ratings = statistics.ratings(self.ahead)
        pairs = itertools.permutations(range(len(names)), 2)
        # A win rate near 0 or 1 says little about how much luck was cancelled.
        telling = 0 if self.mode == "duel" else np.abs(self.wins.mean(axis=1) - 0.5).argmin()
        seats = int(self.seats[telling])
        worth = statistics.plain_matches(self.wins[telling], n * seats) / seats
        agents = [self._standing(i, name, ratings[i]) for i, name in enumerate(names)]
        for i, (illegal, asked) in enumerate(self.illegal.tolist() if substitute else ()):
            agents[i] = dataclasses.replace(agents[i], illegal_moves=illegal, decisions=asked)
        return ArenaResult(
            agents=agents,
            format_version=3 if shuffled else 2 if substitute else 1,
            seating="all" if shuffled else "given",
            pairings=[self._pairing(agent, other) for agent, other in pairs],
            rules=self.rules,
            mode=self.mode,
            seed=seed,
            duplicate=duplicate,
            matches=self.sets * n,
            plain_matches=round(worth),
        )

    def _standing(self, agent: int, name: str, rating: statistics.Estimate) -> Standing:
        hands = self.places[agent].sum(axis=1)
        points = statistics.ratio(self.points[agent], hands, max(points_by_place(self.rules)))
        places = [statistics.ratio(counts, hands, 1.0) for counts in self.places[agent].T]
        values, intervals = map(list, zip(*places, strict=True))
        return Standing(name, *self._win_rate(agent), *points, values, intervals, *rating)

    def _pairing(self, agent: int, other: int) -> Pairing:
        n = self.in_set
        meetings = self.ahead[:, agent, other] + self.ahead[:, other, agent]
        ahead = statistics.share(self.ahead[:, agent, other] / meetings, int(meetings[0]))
        gap = statistics.difference(self.wins[agent], self.wins[other], n)
        alone = self.alone.get((agent, other))
        wins = (None, None) if alone is None else statistics.share(alone, n)
        return Pairing(agent, other, *ahead, *gap, *wins)
