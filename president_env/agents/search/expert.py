"""`expert`: a network's move, unless playouts by that network clearly favour another."""

import copy
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.network import NeuralAgent
from president_env.inference.beliefs import believed_worlds
from president_env.inference.posterior import Deduction
from president_env.agents.search.policies import Judge
from president_env.agents.search.match_chances import MatchChances
from president_env.agents.search.determinized import LEAST_GAIN, Estimates, Playouts, Turns
from president_env.agents.search.trust import Trust
from president_env.inference.weighted import Worlds
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Context
from president_env.engine.checks import as_actions
from president_env.engine.engine import Engine
from president_env.inference.past import History
from president_env.inference.uniform import least_scores, match_standing, sample_worlds
from president_env.errors import whole_number
from president_env.options import Rules

BUDGET = 30_000
FOR_A_HAND, FOR_A_DEAL = 4, 12  # of the budget, for each that is tried in looking for worlds
PLAUSIBLE = 0.002  # without deduced worlds, a move that the network likes less is not tried
# Early in a hand little can be deduced, so the effort grows with the share of the cards played.
FIRST_EFFORT, FULL_EFFORT_AT = 0.15, 0.25
AT_ONCE = 1_000_000  # of the budget, for positions that share their batches


class Care(NamedTuple):
    """A move must beat the network's own by so many standard errors, and by this much more."""

    errors: float
    gain: float


# Worlds that are only believed mislead in ways that their errors do not show.
DEDUCED, BELIEVED = Care(0.7, LEAST_GAIN), Care(1.5, 0.01)


class ExpertAgent:
    """`budget` is about the most moves that the network makes in the playouts for one choice."""

    def __init__(
        self,
        rules: Rules,
        policy: NeuralAgent,
        reader: NeuralAgent,
        seed: int,
        backend: str,
        budget: int = BUDGET,
    ) -> None:
        self.rules, self.backend, self.version = rules, backend, policy.version
        self.policy, self.reader = policy, reader
        self.budget = whole_number("budget", budget, 1000, 5_000_000)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._rng, self._trust = np.random.default_rng(seed), Trust()

    def for_rules(self, rules: Rules) -> "ExpertAgent":
        """The same agent for another table. Both draw from one generator."""
        other = copy.copy(self)
        vars(other).pop("_playouts", None)
        other.rules, other.reader = rules, self.reader.for_rules(rules)
        other.policy = self.policy.for_rules(rules)
        return other

    @functools.cached_property
    def _playouts(self) -> Playouts:
        return Playouts(Judge(self.policy), MatchChances(self.rules, self.policy, self.backend))

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """It deduces the other hands only with a `context`, such as the arena gives it."""
        seen, masks = self._checked(observations, masks)
        odds, played = self.policy.probabilities(seen.observations, masks), _share_played(seen)
        effort = self.budget * np.interp(played, (0, FULL_EFFORT_AT), (FIRST_EFFORT, 1))
        # It must move, so a score that the observation cannot show counts as the least it can be.
        standing = least_scores(seen, self.rules)[0], seen.number("hands_left")
        turns = Turns(seen, masks != 0, odds.argmax(axis=1), effort, *standing)
        actions, waiting = turns.usual.copy(), turns.tried.sum(axis=1) > 1
        if context is not None and not seen.encoding.suits:
            history = History(context.history, seen)
            readable = self._trust.is_open(context) & history.is_whole(seen, self.rules)
            for rows in self._batches(waiting & readable):
                worlds, verdicts = self._deduced(some := turns.take(rows), history.rows[rows])
                trusted = self._trust.note(context.key[rows], verdicts, played[rows])
                some.tried[~trusted | (verdicts < 1)] = False
                actions[rows], waiting[rows] = self._best(some, worlds, DEDUCED), ~trusted
        turns = turns._replace(tried=odds >= PLAUSIBLE)
        for rows in self._batches(waiting & (turns.tried.sum(axis=1) > 1)):
            actions[rows] = self._best(some := turns.take(rows), self._believed(some), BELIEVED)
        return actions

    def _best(self, turns: Turns, worlds: Worlds, care: Care) -> np.ndarray:
        values, errors = self._playouts.race(turns, worlds)
        own = np.take_along_axis(values, turns.usual[:, None], axis=1)
        gains = np.nan_to_num(values - own - care.errors * errors, nan=-1)
        return np.where(gains.max(axis=1) > care.gain, gains.argmax(axis=1), turns.usual)

    def values(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        scores: Any = None,
        hands_left: Any = None,
    ) -> np.ndarray:
        """Its chance of winning the match after each legal move, and NaN for the other actions.

        As for `sample_worlds`, `scores` and `hands_left` are needed where they are too large for
        the observations to show. The result has shape (N, A).
        """
        return self.estimates(observations, masks, None, scores, hands_left).values

    def estimates(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        reference: np.ndarray | None = None,
        scores: Any = None,
        hands_left: Any = None,
    ) -> Estimates:
        """With errors, against a legal action for each row: by default the network's own."""
        seen, masks = self._checked(observations, masks)
        if reference is None:
            reference = self.policy.act(seen.observations, masks)
        reference = as_actions(reference, len(masks)).clip(0, masks.shape[1] - 1)
        effort, found = np.full(len(seen), self.budget), np.full((2, *masks.shape), np.nan)
        standing = match_standing(seen, self.rules, scores, hands_left)
        turns = Turns(seen, masks != 0, check_chosen(reference, masks), effort, *standing)
        for rows in self._batches(effort > 0):
            some = turns.take(rows)
            found[:, rows] = self._playouts.race(some, self._believed(some), rounds=1)
        return Estimates(*found)

    def _checked(self, observations: Any, masks: Any) -> tuple[Seen, np.ndarray]:
        encoding = encoding_of(self.rules, self.version)
        observations, masks = check_batch(encoding, observations, masks)
        return Seen(encoding, observations), masks

    def _batches(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        if len(rows := chosen.nonzero()[0]):
            yield from np.array_split(rows, min(-(-len(rows) * self.budget // AT_ONCE), len(rows)))

    def _believed(self, turns: Turns) -> Worlds:
        dealt = self._deal(turns, self.budget // FOR_A_DEAL)
        return believed_worlds(dealt, self.reader, turns.worlds_for(2), self._rng)

    def _deduced(self, turns: Turns, history: np.ndarray) -> tuple[Worlds, np.ndarray]:
        how = self._deal(turns, 1), self._playouts.judge, self.reader, self._rng
        deduction = Deduction(turns.seen, History(history, turns.seen), *how)
        hands = turns.effort // (FOR_A_HAND * (self.rules.players - 1))
        return deduction.worlds(hands.astype(int), turns.worlds_for(2))

    def _deal(self, turns: Turns, count: int) -> Engine:
        caps: Any = {"scores": turns.scores, "hands_left": turns.hands_left}
        table = self.rules, self._rng, self.backend
        return sample_worlds(
            turns.seen.observations, count, *table, autoreset=False, skip_forced=True, **caps
        )


def _share_played(seen: Seen) -> np.ndarray:
    played = seen.played().sum(axis=(1, 2))
    return played / (played + seen.seats["cards"].sum(axis=1))
