"""What the arena, the benchmark and the tips trial found. Each `_ci` is a 95% interval."""

from dataclasses import dataclass
from typing import TypeAlias

from president_env.options import Rules
from president_env.pickling import Picklable

Interval: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Standing(Picklable):
    """One agent's figures, for one seat. Rates are fractions."""

    name: str
    win_rate: float
    win_rate_ci: Interval
    points_per_hand: float
    points_per_hand_ci: Interval
    places: list[float]  # the share of hands finished in each place
    places_ci: list[Interval]
    rating: float
    rating_ci: Interval
    illegal_moves: int | None = None  # under on_illegal="substitute": in all its seats
    decisions: int | None = None  # of how many


@dataclass(frozen=True)
class Pairing(Picklable):
    """One agent compared with another. Both are indices into the list of agents."""

    agent: int
    other: int
    ahead: float  # how often it ended a match with the higher score; ties count half
    ahead_ci: Interval
    win_rate_difference: float  # paired
    win_rate_difference_ci: Interval
    win_rate_alone: float | None  # against a table of the other, if that was played
    win_rate_alone_ci: Interval | None


@dataclass(frozen=True)
class Score(Picklable):
    """The benchmark's figure against one opponent, or the "mean" over them."""

    opponent: str
    win_rate: float
    win_rate_ci: Interval


@dataclass(frozen=True)
class Verdict(Picklable):
    """What a tip adds to the share of matches won against one field. Differences are paired."""

    tip: str
    field: str
    alone: float  # `greedy` with the tip, less `greedy`
    alone_ci: Interval
    together: float  # `tips`, less `tips` without the tip
    together_ci: Interval


@dataclass(frozen=True)
class TitleOdds(Picklable):
    """The chance of each place in the next hand, after one place in the last."""

    exchange: bool
    last_place: int  # 0 for the President
    places: list[float]
    places_ci: list[Interval]


@dataclass(frozen=True, kw_only=True)
class Figures(Picklable):
    rules: Rules
    seed: int
    matches: int  # for each line-up


@dataclass(frozen=True, kw_only=True)
class ArenaFigures(Figures):
    mode: str  # "duel", "round_robin" or "table"
    duplicate: bool
    plain_matches: int  # what `matches` is worth
    agents: list[Standing]  # in the order given
    pairings: list[Pairing]
    seating: str = "given"  # or "all", for a table whose figures average over the orders of agents


@dataclass(frozen=True, kw_only=True)
class BenchmarkFigures(Figures):
    benchmark_version: int
    agent: str
    scores: list[Score]
    duplicate: bool = True  # False where a user's code met each deal only once


@dataclass(frozen=True, kw_only=True)
class TrialFigures(Figures):
    verdicts: list[Verdict]
    title_odds: list[TitleOdds]
