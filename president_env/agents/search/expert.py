"""`expert`: a policy's own move, unless a determinized search clearly favours another."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.agents.base import BuiltIn, check_chosen
from president_env.agents.blame import reseed
from president_env.agents.network import NeuralAgent
from president_env.agents.search.determinized import (
    DeterminizedSearch,
    Estimates,
    LeafValue,
    Margin,
    Positions,
    Sampler,
    users_worlds,
)
from president_env.agents.search.match_chances import MatchChances
from president_env.agents.search.policies import Tempered, Tempering, quickest
from president_env.agents.search.styles import Evidence, Styles
from president_env.agents.shipped import is_shipped
from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of, version_of
from president_env.engine.asking import Agent, Context, fitted, names_context, reads_context
from president_env.engine.checks import as_actions
from president_env.engine.engine import Engine
from president_env.errors import PresidentError, whole_number
from president_env.inference.beliefs import believed_worlds
from president_env.inference.history import History
from president_env.inference.posterior import Posterior
from president_env.inference.uniform import hands_shown, least_scores, match_standing, sample_worlds
from president_env.inference.weighted import WeightedWorlds
from president_env.options import Rules, judged_by_points, points_by_place, suited_options
from president_env.pickling import is_ours

BUDGET = 30_000
ROUNDS = 4  # of the race among the moves
FOR_A_HAND, FOR_A_DEAL = 3, 12  # of the budget, for each that is tried in looking for worlds
# Early in a hand little can be inferred, so the effort grows with the share of the cards played.
FIRST_EFFORT, FULL_EFFORT_AT = 0.15, 0.25
AT_ONCE = 1_000_000  # of the budget, for positions that share their batches
# A move's regret is how far its logit is below the policy's best. A greater regret than this is
# tried only at a table that plays the policy's likeliest moves, and so can be exploited.
PLAUSIBLE = 9
# A move must beat the policy's own by so many standard errors, and by more for each unit of regret.
# Worlds that rest on the belief network alone mislead in ways that their errors do not show.
INFERRED, BELIEVED, FOR_REGRET = 0.4, 1.0, 0.1
# Where suits are visible, the posterior has too few effective worlds until a share of the cards is
# played. There beliefs stand in for it, with no wider margin.
SUITED_FROM, SUITED_FEWEST = 0.3, 8
# The usual spread of one world's gain: in the probability of winning the match, and in points.
SPREAD_OF_CHANCES, SPREAD_OF_POINTS = 0.1, 1.0
LEAST_GAIN = 0.01  # as a share of that spread


def plays_for_points(rules: Rules) -> bool:
    """Return whether it values a hand's points, as at Daihinmin, and not winning the match."""
    return judged_by_points(rules) and bool(suited_options(rules))


class ExpertAgent(BuiltIn):
    """An agent that improves on its `policy`, with about `budget` rollout moves for one choice."""

    ARGUMENTS = (
        *("rules", "policy", "reader", "backend", "version"),
        *("budget", "sampler", "leaf_value"),
    )

    def __init__(
        self,
        rules: Rules,
        policy: Agent,
        reader: NeuralAgent,
        backend: str,
        version: int | None = None,
        budget: int = BUDGET,
        sampler: Sampler | None = None,
        leaf_value: LeafValue | None = None,
    ) -> None:
        self.policy: Any = fitted(policy, rules)
        if not hasattr(policy, "probabilities"):
            raise PresidentError("The policy of expert needs a `probabilities` method.")
        self.version = encoding_of(rules, version_of(self.policy)).version
        if version not in (None, self.version):
            raise PresidentError(
                f"This policy reads version {self.version}, and so must the expert."
            )
        self.rules, self.reader, self.backend = rules, reader, backend  # the reader has `beliefs`
        self.budget = whole_number("budget", budget, 1000, 5_000_000)
        self.sampler, self.leaf_value, self.evidence = sampler, leaf_value, dict[int, Evidence]()
        self._reads_history = reads_context(self.policy)

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self.evidence = {}
        reseed(self.policy, seed + 1)

    def save_memory(self) -> list[Any]:
        return [(key, *evidence) for key, evidence in self.evidence.items()]

    def load_memory(self, saved: list[Any]) -> None:
        self.evidence = {key: Evidence(np.array(a), np.array(b), n) for key, a, b, n in saved}

    @functools.cached_property
    def _search(self) -> DeterminizedSearch:
        shipped = isinstance(self.policy, NeuralAgent) and is_shipped(self.policy.checkpoint)
        by_points = self._points if plays_for_points(self.rules) else None
        # A copy, so that no move depends on when this is first needed.
        player = reseed(copy.deepcopy(self.policy), 0) if is_ours(self.policy) else self.policy
        leaf_value = self.leaf_value or by_points or MatchChances(self.rules, player, self.backend)
        policy = quickest(self.policy) if shipped else self.policy
        return DeterminizedSearch(
            policy, leaf_value, SPREAD_OF_POINTS if by_points else SPREAD_OF_CHANCES
        )

    def _points(self, places: np.ndarray, *_: np.ndarray) -> np.ndarray:
        return np.take(points_by_place(self.rules), places[:, 0])

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """Choose actions (N,). It infers the other hands from the play only with a `context`."""
        seen, masks = self._checked(observations, masks)
        probabilities, played = self._probabilities(seen, masks, context), _share_played(seen)
        logs = np.log(probabilities.clip(1e-30))
        regrets = logs.max(axis=1, keepdims=True) - logs
        positions = Positions(
            seen,
            candidates=(masks != 0) & ((regrets < PLAUSIBLE) | bool(self.sampler)),
            reference=probabilities.argmax(axis=1),
            budget=self.budget * np.interp(played, (0, FULL_EFFORT_AT), (FIRST_EFFORT, 1)),
            scores=least_scores(seen, self.rules)[0],  # it must move, even if they are capped
            hands_left=hands_shown(seen),
            history=context.history if context else None,
        )
        actions, waiting = positions.reference.copy(), np.ones(len(seen), bool)

        def margin(rows: np.ndarray, errors: float) -> Margin:
            more = FOR_REGRET * regrets[rows].clip(0, PLAUSIBLE)
            return Margin(errors + more, LEAST_GAIN * self._search.usual_spread)

        if context and not self.sampler:
            styles = self._styles(context, self.evidence)
            foreseen = styles.priors[:, 1:, 0].mean(axis=1) > 0.5
            positions.candidates[foreseen] = masks[foreseen]
            choosing = positions.candidates.sum(axis=1) > 1
            for rows in self._batches(choosing & self._can_infer(positions)):
                some = positions.take(rows)
                search, worlds, posteriors = self._inferred(some, styles.priors[rows])
                styles.note(rows, posteriors)
                actions[rows] = search.best_moves(some, worlds, margin(rows, INFERRED), ROUNDS)
                waiting[rows] = worlds.counts == 0
        errors = INFERRED if self.sampler or seen.encoding.suits else BELIEVED
        for rows in self._batches(waiting & (positions.candidates.sum(axis=1) > 1)):
            some, needed = positions.take(rows), margin(rows, errors)
            actions[rows] = self._search.best_moves(some, self._believed(some), needed, ROUNDS)
        return actions

    def values(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        context: Context | None = None,
        *,
        scores: ArrayLike | None = None,
        hands_left: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return its probability (N, A) of winning the match after each move, or NaN if illegal.

        At Daihinmin it is the points that it expects of the hand.
        With a `context` it infers the other hands from their moves. As for
        `sample_worlds`, `scores` and `hands_left` are needed where an observation cannot show them.
        """
        return self.estimates(observations, masks, None, context, scores, hands_left).values

    def estimates(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        reference: np.ndarray | None = None,
        context: Context | None = None,
        scores: ArrayLike | None = None,
        hands_left: ArrayLike | None = None,
    ) -> Estimates:
        """Return `values`, with the standard errors of their differences from `reference` (N,).

        By default that is the policy's likeliest.
        """
        seen, masks = self._checked(observations, masks)
        if reference is None:
            reference = self._probabilities(seen, masks, context).argmax(axis=1)
        reference = check_chosen(
            as_actions(reference, len(seen)).clip(0, masks.shape[1] - 1), masks
        )
        scores, hands_left = match_standing(seen, self.rules, scores, hands_left)
        positions = Positions(
            seen,
            candidates=masks != 0,
            reference=reference,
            budget=np.full(len(seen), self.budget),
            scores=scores,
            hands_left=hands_left,
            history=context.history if context else None,
        )
        found, waiting = np.full((2, *masks.shape), np.nan), np.ones(len(seen), bool)
        if context and not self.sampler:
            priors = self._styles(context, dict(self.evidence)).priors
            for rows in self._batches(self._can_infer(positions)):
                search, worlds, _ = self._inferred(some := positions.take(rows), priors[rows])
                found[:, rows], waiting[rows] = search.estimates(some, worlds), worlds.counts == 0
        for rows in self._batches(waiting):
            some = positions.take(rows)
            found[:, rows] = self._search.estimates(some, self._believed(some))
        return Estimates(*found)

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Seen, np.ndarray]:
        encoding = encoding_of(self.rules, self.version)
        rows, legal = check_batch(encoding, observations, masks)
        return Seen(encoding, rows), legal

    def _probabilities(self, seen: Seen, masks: np.ndarray, context: Context | None) -> np.ndarray:
        if self._reads_history and context is None:
            raise PresidentError("This expert's policy reads a context, so pass one.")
        extra = {"context": context} if names_context(self.policy.probabilities) else {}
        weights = np.asarray(self.policy.probabilities(seen.observations, masks, **extra)) * masks
        check_chosen(weights.argmax(axis=1), masks)
        return weights

    def _batches(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        if len(rows := chosen.nonzero()[0]):
            yield from np.array_split(rows, min(-(-len(rows) * self.budget // AT_ONCE), len(rows)))

    def _can_infer(self, positions: Positions) -> np.ndarray:
        late = _share_played(positions.seen) >= SUITED_FROM * positions.seen.encoding.suits
        return late & History(positions.history, positions.seen).is_whole(self.rules)

    def _believed(self, positions: Positions) -> WeightedWorlds:
        wanted = positions.worlds_for(2)
        if self.sampler:
            return users_worlds(self.sampler, positions, int(wanted.max()), self.rules, self.rng)
        dealt = self._deal(positions, count := self.budget // FOR_A_DEAL)
        firsts = slice(None, None, count)
        beliefs = self.reader.beliefs(dealt.observe(0, firsts, version=self.reader.version))
        return believed_worlds(dealt, beliefs, wanted, self.rng)

    def _styles(self, context: Context, memory: dict[int, Evidence]) -> Styles:
        for key in context.key[context.first].tolist():
            memory.pop(key, None)
        seats = np.tile(np.arange(self.rules.players), (len(context.key), 1))
        players = seats if context.players is None else context.players
        return Styles(memory, context.key, players, (context.history[..., 0] >= 0).sum(axis=1))

    def _inferred(
        self, positions: Positions, styles: np.ndarray
    ) -> tuple[DeterminizedSearch, WeightedWorlds, np.ndarray]:
        """Return a search, its worlds, and the styles' posterior from their prior (N, seats, K)."""
        history, dealt = History(positions.history, positions.seen), self._deal(positions, 1)
        beliefs = self.reader.beliefs(dealt.observe(0, version=self.reader.version))
        model, wanted = Tempered(self._search.policy), positions.worlds_for(2)
        hands = positions.budget // (FOR_A_HAND * (self.rules.players - 1))
        posterior = Posterior(history, dealt, model, self.rng, beliefs, styles)
        worlds, styles = posterior.worlds(hands.astype(int), wanted)
        if history.faces.suits:
            wanted = wanted * (worlds.noise * SUITED_FEWEST <= 1)
        by_chance = 1 - styles[:, 1:, 0].prod(axis=1)
        worlds = worlds.for_rollouts(wanted, by_chance, self.rng)
        tempering = Tempering.drawn(styles.repeat(worlds.counts, axis=0), self.rng)
        return self._search._replace(tempering=tempering), worlds, styles

    def _deal(self, positions: Positions, count: int) -> Engine:
        return sample_worlds(
            positions.seen.observations,
            count,
            self.rules,
            self.rng,
            self.backend,
            history=positions.history if self._reads_history else None,
            scores=positions.scores,
            hands_left=positions.hands_left,
        )


def _share_played(seen: Seen) -> np.ndarray:
    played = seen.played().sum(axis=(1, 2))
    return played / (played + seen.seats["cards"].sum(axis=1))
