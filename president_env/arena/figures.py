"""What the arena and its kin found. Each `ci` is a 95% interval."""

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
    illegal_moves: int | None = None  # in all its seats, if moves are substituted or replies read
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


@dataclass(frozen=True)
class Run(Picklable):
    """One run of a method."""

    name: str
    score: float
    score_ci: Interval  # over deals alone
    sets: list[float]  # its score in each
    curve: list[list[float]]  # from its training: steps, and the share of matches won against tips
    illegal_moves: int | None = None  # its replies that could not be used, if it gives replies
    decisions: int | None = None  # of how many


@dataclass(frozen=True)
class Method(Picklable):
    """The mean and the interquartile mean of some runs' scores."""

    name: str
    mean: float
    mean_ci: Interval  # it assumes normal runs, and is too narrow where a run can collapse
    iqm: float
    iqm_ci: Interval
    runs: list[Run]


@dataclass(frozen=True)
class Difference(Picklable):
    """One method's interquartile mean less another's. Both are indices into the list of methods.

    In a result of format 4, `value` and `ci` are of the means.
    """

    method: int
    other: int
    value: float
    ci: Interval
    improvement: float  # the probability that a run of the one is stronger than a run of the other
    improvement_ci: Interval
    mean: float | None = None  # the difference of the means
    mean_ci: Interval | None = None  # it assumes normal runs


@dataclass(frozen=True, kw_only=True)
class Figures(Picklable):
    """Every result says what was played."""

    rules: Rules
    seed: int | None  # None for a result that was made from records
    matches: int  # for each line-up


@dataclass(frozen=True, kw_only=True)
class ArenaFigures(Figures):
    """The arena's result has a `Standing` for each agent, and a `Pairing` for each two."""

    mode: str  # "duel", "round_robin" or "table"
    duplicate: bool
    plain_matches: int  # what `matches` is worth
    agents: list[Standing]  # in the order given
    pairings: list[Pairing]
    seating: str = "given"  # or "all", for a table whose figures average over the orders of agents
    lineups: list[list[int]] | None = None  # the agent in each slot of each
    # Columns with a row for each "lineup", "agent" and "set": the "seats" that it took in that
    # set's matches, and its "wins", "points" and "hands" in them.
    sets: dict[str, list[float]] | None = None


@dataclass(frozen=True, kw_only=True)
class ComparisonFigures(Figures):
    """A comparison has each method's runs, and a `Difference` for each two methods."""

    against: str
    score: str  # "win_rate" or "points_per_hand"
    duplicate: bool
    methods: list[Method]
    differences: list[Difference]  # for each pair, the earlier method less the later
    illegal_moves: int | None = None  # of the field, if it gives replies, against all the runs
    decisions: int | None = None


@dataclass(frozen=True, kw_only=True)
class BenchmarkFigures(Figures):
    """The benchmark's result has a `Score` for each field, and last their mean."""

    benchmark_version: int
    agent: str
    scores: list[Score]
    duplicate: bool = True  # False where each match had a deal of its own
    illegal_moves: int | None = None  # of the agent, if it gives replies, against all the fields
    decisions: int | None = None


@dataclass(frozen=True, kw_only=True)
class TrialFigures(Figures):
    """The trial of the tips has a `Verdict` for each tip and field."""

    verdicts: list[Verdict]
    title_odds: list[TitleOdds]
    illegal_moves: int | None = None  # of the fields that give replies
    decisions: int | None = None
