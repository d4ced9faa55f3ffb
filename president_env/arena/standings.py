"""From the tallies of some line-ups to each agent's figures."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.arena import statistics
from president_env.arena.figures import Pairing, Standing
from president_env.arena.matches import Deals, Tally
from president_env.arena.results import ArenaResult
from president_env.options import Rules


class LineUp(NamedTuple):
    """What one line-up did. Its tally has a row for each of the S sets that it played in."""

    lineup: tuple[int, ...]  # the agent in each slot
    tally: Tally
    sets: np.ndarray  # (S,): their numbers
    matches: np.ndarray  # (S,): how many it played in each
    deals: Deals

    @classmethod
    def in_every_set(
        cls, lineup: tuple[int, ...], tally: Tally, matches: int, deals: Deals = Deals.DUPLICATE
    ) -> "LineUp":
        """Make the line-up that played so many `matches` in each set of its tally."""
        sets = len(tally.wins)
        return cls(lineup, tally, np.arange(sets), np.full(sets, matches), deals)

    def first_slots_wins(self) -> statistics.Estimate:
        """Estimate the share of its matches that the agent in the first slot wins."""
        wins = self.tally.wins[:, 0]
        if matches := independent_matches([self]):
            return statistics.independent_share(wins.sum(dtype=float) / matches, matches)
        return statistics.share_of(wins, self.matches)


def independent_matches(played: Sequence[LineUp]) -> int:
    """Return how many matches these line-ups played if no two shared a deal, and otherwise 0."""
    if any(one.deals is Deals.DUPLICATE for one in played):
        return 0
    shared = [one.sets for one in played if one.deals is Deals.PLAIN]
    if shared and np.bincount(np.concatenate(shared)).max() > 1:
        return 0
    return sum(int(one.matches.sum()) for one in played)


class Standings:
    """The outcomes by agent and set. Comparisons are paired by set, since sets share deals."""

    def __init__(self, rules: Rules, mode: str, played: Sequence[LineUp]) -> None:
        self.rules, self.mode, self.played = rules, mode, played
        agents = max(max(one.lineup) for one in played) + 1
        sets = max(one.sets.max() for one in played) + 1
        self.wins, self.points, self.seats = np.zeros((3, agents, sets))  # a seat is for one match
        self.places = np.zeros((agents, sets, rules.players))
        self.ahead = np.zeros((sets, agents, agents))
        self.illegal = np.zeros((agents, 2), np.int64)  # in all its seats, and of how many moves
        for lineup, tally, rows, matches, _ in played:
            # In a round robin an agent's figures are those that it earned sitting alone.
            for slot, agent in enumerate(lineup[:1] if mode == "round_robin" else lineup):
                self.seats[agent, rows] += matches
                self.wins[agent, rows] += tally.wins[:, slot]
                self.points[agent, rows] += tally.points[:, slot]
                self.places[agent, rows] += tally.places[:, slot]
            for slot, agent in enumerate(lineup):
                self.illegal[agent] += tally.illegal[:, slot].sum(axis=0, dtype=np.int64)
            for (slot, agent), (other_slot, other) in itertools.permutations(enumerate(lineup), 2):
                self.ahead[rows, agent, other] += tally.ahead[:, slot, other_slot]
        self.in_set = max(int(one.matches.max()) for one in played)
        self.matches = sum(int(one.matches.sum()) for one in played)
        if mode == "round_robin":  # for each line-up
            self.matches //= len(played)

    def _win_rate(self, agent: int) -> statistics.Estimate:
        counted = slice(1) if self.mode == "round_robin" else slice(None)
        played = [one for one in self.played if agent in one.lineup[counted]]
        if not (matches := independent_matches(played)):
            return statistics.share_of(self.wins[agent], self.seats[agent])
        # At most one of its seats wins a match, so the share is of matches, and then for one seat.
        won = statistics.independent_share(self.wins[agent].sum() / matches, matches)
        seats = float(self.seats[agent].sum()) / matches
        low, high = won.interval
        return statistics.Estimate(won.value / seats, (low / seats, high / seats))

    def widest_half_interval(self) -> float:
        """Return the longest side of any win rate's interval, which is lopsided near 0 or 1."""
        rates = map(self._win_rate, range(len(self.wins)))
        return max(max(high - rate, rate - low) for rate, (low, high) in rates)

    def result(
        self,
        names: Sequence[str],
        seed: int | None,
        duplicate: bool,
        substitute: bool,
        shuffled: bool,
    ) -> ArenaResult:
        """Return each agent's figures and each pair's. The flags say how it was played."""
        ratings = statistics.ratings(self.ahead)
        agents = [self._standing(i, name, ratings[i]) for i, name in enumerate(names)]
        for i, (illegal, asked) in enumerate(self.illegal.tolist()):
            if substitute or asked:
                agents[i] = dataclasses.replace(agents[i], illegal_moves=illegal, decisions=asked)
        met = (total := self.ahead.sum(axis=0)) + total.T
        pairs = itertools.permutations(range(len(names)), 2)
        return ArenaResult(
            agents=agents,
            seating="all" if shuffled else "given",
            pairings=[self._pairing(agent, other) for agent, other in pairs if met[agent, other]],
            rules=self.rules,
            mode=self.mode,
            seed=seed,
            duplicate=duplicate,
            matches=self.matches,
            plain_matches=round(self._worth()),
            lineups=[list(one.lineup) for one in self.played],
            sets=self._outcomes(),
        )

    def _worth(self) -> float:
        if all(one.deals is not Deals.DUPLICATE for one in self.played):
            return self.matches
        # A win rate near 0 or 1 says little about how much luck was cancelled.
        rates = self.wins.sum(axis=1) / self.seats.sum(axis=1)
        telling = 0 if self.mode == "duel" else np.abs(rates - 0.5).argmin()
        shares = statistics.by_set(self.wins[telling], self.seats[telling])
        seats = self.seats[telling]
        return statistics.plain_matches(shares, seats.max()) * self.matches / seats.sum()

    def _outcomes(self) -> dict[str, list[float]]:
        """Return the columns of `ArenaFigures.sets`."""
        parts = []
        for number, (lineup, tally, sets, matches, _) in enumerate(self.played):
            for agent in dict.fromkeys(lineup):
                slots = np.equal(lineup, agent)
                parts.append(
                    {
                        "lineup": np.full(len(sets), number),
                        "agent": np.full(len(sets), agent),
                        "set": sets,
                        "seats": matches * slots.sum(),
                        "wins": tally.wins[:, slots].sum(axis=1, dtype=float).round(6),
                        "points": tally.points[:, slots].sum(axis=1, dtype=int),
                        "hands": tally.places[:, slots].sum(axis=(1, 2), dtype=int),
                    }
                )
        return {name: np.concatenate([part[name] for part in parts]).tolist() for name in parts[0]}

    def _standing(self, agent: int, name: str, rating: statistics.Estimate) -> Standing:
        hands = self.places[agent].sum(axis=1)
        points = statistics.points_per_hand(self.points[agent], hands, self.rules)
        places = [statistics.ratio(counts, hands, 1.0) for counts in self.places[agent].T]
        values, intervals = map(list, zip(*places, strict=True))
        return Standing(name, *self._win_rate(agent), *points, values, intervals, *rating)

    def _pairing(self, agent: int, other: int) -> Pairing:
        meetings = self.ahead[:, agent, other] + self.ahead[:, other, agent]
        ahead = statistics.share_of(self.ahead[:, agent, other], meetings)
        together = [one for one in self.played if {agent, other} <= set(one.lineup)]
        if matches := independent_matches(together):
            ahead = statistics.independent_share(ahead.value, matches)
        first, second = (statistics.by_set(self.wins[i], self.seats[i]) for i in (agent, other))
        gap = statistics.difference(first, second, self.in_set)
        for one in self.played if self.mode != "table" else ():
            if one.lineup[:2] == (agent, other):
                return Pairing(agent, other, *ahead, *gap, *one.first_slots_wins())
        return Pairing(agent, other, *ahead, *gap, None, None)
