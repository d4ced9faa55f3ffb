"""`expert`: a policy's own move, unless a determinized search clearly favours another."""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from president_env.agents.base import BuiltIn, check_chosen
from president_env.agents.blame import reseed
from president_env.agents.network import NeuralAgent
from president_env.agents.places import place_values
from president_env.agents.search.determinized import (
    NO_VALUES,
    DeterminizedSearch,
    Estimates,
    LeafValue,
    Margin,
    Positions,
    Sampler,
    users_worlds,
)
from president_env.agents.search.match_chances import MatchChances, PointsToCome
from president_env.agents.search.policies import Tempered, Tempering
from president_env.agents.search.styles import Evidence, Styles
from president_env.encoding.lists import Pairs
from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of, version_of
from president_env.engine.asking import Agent, Context, fitted
from president_env.engine.checks import as_actions
from president_env.engine.engine import Engine
from president_env.engine.policy import Policy, evaluate, logits_method, reads_context
from president_env.errors import PresidentError, whole_number
from president_env.inference.beliefs import believed_worlds
from president_env.inference.history import History
from president_env.inference.posterior import Posterior
from president_env.inference.uniform import hands_shown, least_scores, match_standing, sample_worlds
from president_env.inference.weighted import WeightedWorlds
from president_env.networks.checkpoint import BELIEF, Checkpoint
from president_env.options import Rules, judged_by_points, points_by_place, suited_options

BUDGET = 30_000  # rollout moves for one choice. Four times as many gain nothing at Daihinmin.
ROUNDS = 4  # of the race among the moves
BUDGET_FOR_A_HAND = 3  # trying one hand for another seat costs about as much as so many moves
BUDGET_FOR_A_DEAL = 12  # and so does dealing one world for the beliefs to weigh
# Early in a hand little can be inferred, so the effort grows with the share of the cards played.
FIRST_EFFORT = 0.15  # the share of the budget before any card is played
FULL_EFFORT_AT = 0.25  # the share of the cards played from which it spends all of it
AT_ONCE = 1_000_000  # of the budget, for positions that share their batches
# A move's regret is how far its logit is below the policy's best. A greater regret than this is
# tried only at a table that plays the policy's likeliest moves, and so can be exploited.
PLAUSIBLE_REGRET = 9
# A move must beat the policy's own by so many standard errors.
MARGIN_INFERRED = 0.4  # in worlds from the posterior
MARGIN_BELIEVED = 1.0  # worlds from beliefs alone mislead in ways that their errors do not show
MARGIN_FOR_REGRET = 0.1  # more for each unit of regret, since the policy is usually right
# Where suits are visible, the posterior has too few effective worlds early in a hand. There beliefs
# stand in for it, with no wider margin.
SUITED_FROM = 0.3  # the share of the cards played from which it is tried
SUITED_FEWEST = 8  # the effective sample size from which it is used
# The usual standard deviation of one world's gain, by what the search plays for.
STD_OF_CHANCES = 0.1  # the probability of winning the match
STD_OF_POINTS = 1.0
STD_OF_REWARDS = 0.3  # the reward for the hand, which a policy's values estimate
LEAST_GAIN = 0.01  # as a share of that standard deviation
DEEPEST = 1000  # moves, which is more than any hand has


def plays_for_points(rules: Rules) -> bool:
    """Return whether it values a hand's points, as at Daihinmin, and not winning the match."""
    return judged_by_points(rules) and bool(suited_options(rules))


class ExpertAgent(BuiltIn):
    """An agent that improves on its `policy`, with about `budget` rollout moves for one choice.

    It takes the other players to follow `others`, which is by default the policy too. It goes by
    the policy's own `beliefs`, and by the `belief_network`'s if it has none.
    """

    ARGUMENTS = (
        *("rules", "policy", "belief_network", "backend", "version"),
        *("budget", "sampler", "leaf_value", "depth", "others"),
    )
    STORED_AS: ClassVar[dict[str, str]] = {"belief_network": "reader"}

    def __init__(
        self,
        rules: Rules,
        policy: Agent,
        belief_network: NeuralAgent,
        backend: str,
        version: int | None = None,
        budget: int = BUDGET,
        sampler: Sampler | None = None,
        leaf_value: LeafValue | None = None,
        depth: int | None = None,
        others: Agent | None = None,
    ) -> None:
        self.policy: Any = _fitted_policy("policy", policy, rules)
        self.others = None if others is None else _fitted_policy("others", others, rules)
        self.version = encoding_of(rules, version_of(self.policy)).version
        if version not in (None, self.version):
            raise PresidentError(
                f"This policy reads version {self.version}, and so must the expert."
            )
        self.rules, self.backend = rules, backend
        self.belief_network = belief_network
        self.budget = whole_number("budget", budget, 1000, 5_000_000)
        self.sampler, self.leaf_value = sampler, leaf_value
        self.depth = None if depth is None else whole_number("depth", depth, 0, DEEPEST)
        checkpoint = getattr(self.policy, "checkpoint", None)
        self._trained = checkpoint if isinstance(checkpoint, Checkpoint) else None
        if self.depth is not None and self._trained and not self._trained.has_values:
            raise PresidentError(NO_VALUES)
        self.evidence: dict[int, Evidence] = {}
        self._reads_history = reads_context(self.policy) or (
            self.others is not None and reads_context(self.others)
        )

    def seed(self, seed: int) -> None:
        super().seed(seed)
        self.evidence = {}
        reseed(self.policy, seed + 1)
        if self.others is not None:
            reseed(self.others, seed + 2)

    def save_memory(self) -> list[Any]:
        return [(key, *evidence) for key, evidence in self.evidence.items()]

    def load_memory(self, saved: list[Any]) -> None:
        self.evidence = {key: Evidence(np.array(a), np.array(b), n) for key, a, b, n in saved}

    @functools.cached_property
    def _search(self) -> DeterminizedSearch:
        leaf_value: LeafValue
        if self.depth is not None:
            rewards = self._trained and self._trained.training.get("config", {}).get("rewards")
            by_place = np.array(rewards) if rewards else place_values(self.rules)
            leaf_value, usual_std = self.leaf_value or _by_place(by_place), STD_OF_REWARDS
        elif plays_for_points(self.rules):
            points = np.array(points_by_place(self.rules))
            leaf_value, usual_std = self.leaf_value or _by_place(points), STD_OF_POINTS
        else:
            leaf_value = self.leaf_value or MatchChances(self.rules, self.policy, self.backend)
            usual_std = STD_OF_CHANCES
        policy, others = _for_rollouts(self.policy), _for_rollouts(self.others)
        return DeterminizedSearch(
            policy, leaf_value, usual_std, self.depth, in_runs=True, others=others
        )

    @property
    def _opponent_model(self) -> Agent:
        return self._search.policy if self._search.others is None else self._search.others

    @functools.cached_property
    def _acting_search(self) -> DeterminizedSearch:
        """The search that chooses moves. Playing for points, it also counts the title at stake."""
        search = self._search
        if self.leaf_value or self.depth is not None or not plays_for_points(self.rules):
            return search
        points = PointsToCome(self.rules, self._opponent_model, self.backend)
        return search._replace(leaf_value=points)

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """Choose actions (N,). It infers the other hands from the play only with a `context`."""
        seen, masks = self._checked(observations, masks)
        regrets = self._regrets(seen, masks, context)
        effort = np.interp(_share_played(seen), (0, FULL_EFFORT_AT), (FIRST_EFFORT, 1))
        positions = Positions(
            seen,
            candidates=(masks != 0) & ((regrets < PLAUSIBLE_REGRET) | bool(self.sampler)),
            reference=regrets.argmin(axis=1),
            budget=self.budget * effort,
            scores=least_scores(seen, self.rules)[0],  # it must move, even if they are capped
            hands_left=hands_shown(seen),
            history=context.history if context else None,
        )
        actions = positions.reference.copy()
        waiting = np.ones(len(seen), bool)  # for worlds from the beliefs

        if context and not self.sampler:
            styles = self._styles(context, self.evidence)
            predictable = styles.priors[:, 1:, 0].mean(axis=1) > 0.5
            positions.candidates[predictable] = masks[predictable]
            choosing = positions.candidates.sum(axis=1) > 1
            for rows in self._batches(choosing & self._can_infer(positions)):
                some = positions.take(rows)
                tempering, worlds, posteriors = self._inferred(some, styles.priors[rows])
                styles.note(rows, posteriors)
                margin = self._margin(regrets[rows], MARGIN_INFERRED)
                search = self._acting_search._replace(tempering=tempering)
                actions[rows] = search.best_moves(some, worlds, margin, ROUNDS)
                waiting[rows] = worlds.counts == 0
        errors = MARGIN_INFERRED if self.sampler or seen.encoding.suits else MARGIN_BELIEVED
        for rows in self._batches(waiting & (positions.candidates.sum(axis=1) > 1)):
            some, margin = positions.take(rows), self._margin(regrets[rows], errors)
            worlds = self._believed(some)
            actions[rows] = self._acting_search.best_moves(some, worlds, margin, ROUNDS)
        return actions

    def _margin(self, regrets: np.ndarray, errors: float) -> Margin:
        """Return what moves with these regrets (N, A) must gain over the policy's own."""
        for_regret = MARGIN_FOR_REGRET * regrets.clip(0, PLAUSIBLE_REGRET)
        return Margin(errors + for_regret, LEAST_GAIN * self._search.usual_std)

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

        At Daihinmin it is the points that it expects of the hand, and with a `depth` the reward.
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
            reference = self._regrets(seen, masks, context).argmin(axis=1)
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
                tempering, worlds, _ = self._inferred(some := positions.take(rows), priors[rows])
                search = self._search._replace(tempering=tempering)
                found[:, rows], waiting[rows] = search.estimates(some, worlds), worlds.counts == 0
        for rows in self._batches(waiting):
            some = positions.take(rows)
            found[:, rows] = self._search.estimates(some, self._believed(some))
        return Estimates(*found)

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Seen, np.ndarray]:
        encoding = encoding_of(self.rules, self.version)
        rows, legal = check_batch(encoding, observations, masks)
        return Seen(encoding, rows), legal

    def _regrets(self, seen: Seen, masks: np.ndarray, context: Context | None) -> np.ndarray:
        """Return how far each action's logit (N, A) is below the policy's best; inf if illegal."""
        if self._reads_history and context is None:
            raise PresidentError("This expert's policy reads a context, so pass one.")
        check_chosen(masks.argmax(axis=1), masks)
        moves = Pairs.of_masks(masks)
        legal = moves.lists(len(masks))
        logits = evaluate(self.policy, seen.observations, legal, masks.shape[1], context).logits
        regrets = np.full(masks.shape, np.inf, logits.dtype)
        regrets[moves] = (logits.max(axis=1, keepdims=True) - logits)[legal >= 0]
        return regrets

    def _batches(self, chosen: np.ndarray) -> Iterator[np.ndarray]:
        if len(rows := chosen.nonzero()[0]):
            yield from np.array_split(rows, min(-(-len(rows) * self.budget // AT_ONCE), len(rows)))

    def _can_infer(self, positions: Positions) -> np.ndarray:
        late = _share_played(positions.seen) >= SUITED_FROM * positions.seen.encoding.suits
        return late & History(positions.history, positions.seen).is_whole(self.rules)

    def _believed(self, positions: Positions) -> WeightedWorlds:
        wanted = positions.worlds_for(2, self.depth)
        if self.sampler:
            return users_worlds(self.sampler, positions, int(wanted.max()), self.rules, self.rng)
        dealt = self._deal(positions, count := self.budget // BUDGET_FOR_A_DEAL)
        return believed_worlds(dealt, self._beliefs(dealt, count), wanted, self.rng)

    def _beliefs(self, dealt: Engine, worlds: int) -> np.ndarray:
        """Return the beliefs (N, players - 1, 14, 5) of positions that have so many worlds each."""
        firsts, own = slice(None, None, worlds), getattr(self.policy, "beliefs", None)
        beliefs = own(dealt.observe(0, firsts, version=self.version)) if callable(own) else None
        if beliefs is None:
            network = self.belief_network
            beliefs = network.beliefs(dealt.observe(0, firsts, version=network.version))
        shape = dealt.num_games // worlds, self.rules.players - 1, *BELIEF[1:]
        beliefs = np.asarray(beliefs)
        if beliefs.shape != shape or not ((beliefs >= 0) & (beliefs <= 1)).all():
            raise PresidentError(f"The policy's beliefs must be probabilities of shape {shape}.")
        return beliefs

    def _styles(self, context: Context, memory: dict[int, Evidence]) -> Styles:
        for key in context.key[context.first].tolist():
            memory.pop(key, None)
        seats = np.tile(np.arange(self.rules.players), (len(context.key), 1))
        players = seats if context.players is None else context.players
        return Styles(memory, context.key, players, (context.history[..., 0] >= 0).sum(axis=1))

    def _inferred(
        self, positions: Positions, styles: np.ndarray
    ) -> tuple[Tempering, WeightedWorlds, np.ndarray]:
        """Return how the seats play, the worlds, and the posterior of the styles (N, seats, K)."""
        history = History(positions.history, positions.seen)
        dealt = self._deal(positions, 1)
        model = Tempered(self._opponent_model)
        posterior = Posterior(history, dealt, model, self.rng, self._beliefs(dealt, 1), styles)
        hands = positions.budget // (BUDGET_FOR_A_HAND * (self.rules.players - 1))
        wanted = positions.worlds_for(2, self.depth)
        worlds, styles = posterior.worlds(hands.astype(int), wanted)
        if history.faces.suits:
            wanted = wanted * (worlds.inverse_ess * SUITED_FEWEST <= 1)
        by_chance = 1 - styles[:, 1:, 0].prod(axis=1)
        worlds = worlds.for_rollouts(wanted, by_chance, self.rng)
        tempering = Tempering.drawn(styles.repeat(worlds.counts, axis=0), self.rng)
        return tempering, worlds, styles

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


def _fitted_policy(option: str, agent: Agent, rules: Rules) -> Agent:
    """Return the agent for this table, or refuse one that has no logits."""
    agent = fitted(agent, rules)
    if logits_method(agent) is None:
        raise PresidentError(
            f"The agent that expert gets as `{option}` needs a "
            "`probabilities` or an `evaluate_moves` method."
        )
    return agent


def _for_rollouts(agent: Any) -> Any:
    """Return a policy's quicker stand-in, unless its logits come from a method of the user's."""
    is_plain = isinstance(agent, Policy) and logits_method(agent) == agent.evaluate_moves
    return agent.for_rollouts() if is_plain else agent


def _by_place(values: np.ndarray) -> LeafValue:
    """Return the leaf value that goes by the searcher's place alone."""
    return lambda places, scores, hands_left: values[places[:, 0]]


def _share_played(seen: Seen) -> np.ndarray:
    played = seen.played().sum(axis=(1, 2))
    return played / (played + seen.seats["cards"].sum(axis=1))
