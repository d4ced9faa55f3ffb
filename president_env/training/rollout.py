"""Playing at some tables with the network, and crediting each decision with what came of it."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.engine.asking import quick_looks
from president_env.engine.engine import Engine
from president_env.networks.checkpoint import BELIEF, Checkpoint
from president_env.networks.featurizers import Features, featurize
from president_env.networks.general import ranks_by_strength
from president_env.options import Rules
from president_env.rules.cards import JOKER, flags_by_rank
from president_env.training.config import STEPS_IN_ROUND, SelfPlayConfig
from president_env.training.network import Network
from president_env.training.win_probability import MatchScore, WinProbability

_AT_LEAST = np.tri(5, 4, -1, np.int8).view(np.uint32).ravel()  # by count: a flag for each size
HIDDEN_RANKS = int(np.prod(BELIEF[:2]))


class Decisions(NamedTuple):
    """These are N moves that the network chose. Each array has a row for each."""

    features: Features
    hidden: np.ndarray  # the other hands, for the critic
    who: np.ndarray  # `table * players + player`
    choices: np.ndarray  # among the position's legal moves
    log_probabilities: np.ndarray
    values: np.ndarray
    ratios: np.ndarray  # the policy's probability of the move, over the one that it was drawn with

    def take(self, rows: np.ndarray) -> "Decisions":
        return Decisions(self.features.take(rows), *(column.take(rows, 0) for column in self[1:]))


class Hands(NamedTuple):
    """These are N hands that have ended, with their matches before and after them."""

    before: MatchScore
    after: MatchScore
    over: np.ndarray  # whether the hand ended the match


class Step(NamedTuple):
    """The learners' decisions at one turn of every table, and what the hands that it ended pay."""

    decisions: Decisions
    paid: np.ndarray = np.empty(0, np.int64)  # numbered like `Decisions.who`
    rewards: np.ndarray = np.empty(0)


class Rollout(NamedTuple):
    """A rollout is a round's N decisions, with their λ-returns (N,)."""

    decisions: Decisions
    returns: np.ndarray  # NaN until the player has decided again, or the hand has ended

    def ready(self) -> np.ndarray:
        """Return the rows whose return is known."""
        return np.isfinite(self.returns).nonzero()[0]

    def advantages(self) -> np.ndarray:
        """Return each decision's return less the critic's value, shape (N,)."""
        return self.returns - self.decisions.values


class RolloutWorker:
    """One thread's tables. Their hands go on from round to round, so every batch is full."""

    def __init__(
        self,
        rules: Rules,
        policy: Checkpoint,
        config: SelfPlayConfig,
        size: int,
        seed: int,
        opponent: Entrant | None,
    ) -> None:
        n = rules.players
        self.config, self.rng = config, np.random.default_rng(seed)
        size *= n if opponent else 1
        self.engine = Engine(size, rules, seed, threads=1, skip_forced=True, version=policy.version)
        self.featurizer, self.general = policy.for_rules(rules).featurizer, policy.general
        self.opponent = opponent and Seating(self.engine, [(opponent.build(seed), opponent.name)])
        self.engine.reset(seed)  # an opponent may have asked for history, from the first move on
        self.games = games = np.arange(size)
        self.who = games[:, None] * n + np.arange(n)
        self.learners = (games[:, None] % n == np.arange(n)) | (opponent is None)
        self.worth = config.place_rewards(rules)
        # Before each table's present hand.
        self.match_score = MatchScore(self.engine.scores(), self.who % n, self.learners, 0 * games)
        self.waiting: list[Step] = []  # from the last round, without a return yet
        self.environment_seconds = 0.0  # of the last round

    @torch.no_grad()
    def play(self, network: Network, chances: WinProbability) -> Rollout:
        """Play a round. It includes the last round's decisions that had no return yet."""
        played, hands, self.environment_seconds = [], [], 0.0
        for _ in range(STEPS_IN_ROUND):
            decisions = self._decide(network)
            with self._environment_time():
                done, ended = self._move(decisions)
            played.append((decisions, self.who[done]))
            hands.append(ended)
        self.hands: Hands = join(hands)  # that ended in this round
        rewards = self._rewards(self.hands, chances)
        by_step = np.split(rewards, np.cumsum([len(ended.over) for ended in hands])[:-1])
        steps = self.waiting + [
            Step(*step, paid) for step, paid in zip(played, by_step, strict=True)
        ]
        returns = credit(steps, self.who.size, self.config.gae_lambda)
        decisions = join([step.decisions for step in steps])
        self.waiting = [Step(decisions.take(np.isnan(returns).nonzero()[0]))]
        return Rollout(decisions, returns)

    def _decide(self, network: Network) -> Decisions:
        engine, players = self.engine, self.engine.player
        games = self.learners[self.games, players].nonzero()[0]
        with self._environment_time():
            observations, legal = quick_looks(engine, games, engine.version)
            features = featurize(self.featurizer, observations, legal)
            seen = Seen(self.featurizer.encoding, observations)
            hidden = other_hands(engine, games, seen, self.general)
        logs, values = (tensor.cpu().numpy() for tensor in network(features, hidden))
        drawn, ratios = draw(features, logs, self.config.temperature, self.rng)
        who = self.who[games, players[games]]
        choices = drawn - features.starts()
        return Decisions(features, hidden, who, choices, logs[drawn], values, ratios)

    def _move(self, decisions: Decisions) -> tuple[np.ndarray, Hands]:
        """Play on to the next choice at every table. Return the tables whose hands ended."""
        engine, features, ours = self.engine, decisions.features, decisions.who // self.who.shape[1]
        actions = np.empty(len(self.games), np.int64)
        actions[ours] = features.actions[features.starts() + decisions.choices]
        if self.opponent and len(theirs := np.delete(self.games, ours)):
            actions[theirs] = self.opponent.ask(theirs)
        _, over = self.opponent.step(self.games, actions) if self.opponent else engine.step(actions)

        outcome = engine.outcome
        done = outcome.hand_ended.nonzero()[0]
        before, over = MatchScore(*(column[done] for column in self.match_score)), over[done]
        after = MatchScore(
            outcome.scores[done], outcome.places[done], before.learners, before.hands + 1
        )
        now = self.match_score
        now.scores[done], now.places[done] = engine.scores(done), after.places
        now.hands[done] = after.hands * ~over
        if self.opponent:
            self.opponent.end_hands(done, -self.learners[done].astype(int))
            self.opponent.sit_down(done[over])
        return done, Hands(before, after, over)

    def _rewards(self, hands: Hands, chances: WinProbability) -> np.ndarray:
        rewards = self.worth[hands.after.places]
        if (weight := self.config.match_weight * chances.trust()) and len(rewards):
            rewards += weight * (chances.rewards(self.engine.rules, *hands) - rewards)
        return rewards

    @contextlib.contextmanager
    def _environment_time(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.environment_seconds += time.perf_counter() - started


def other_hands(engine: Engine, games: np.ndarray, seen: Seen, general: bool) -> np.ndarray:
    """Return what the other seats hold, in turn order from whoever acts. It is only for training.

    It is a flag for each set or, for a general network, cards by rank as its belief has them.
    """
    n, others = engine.rules.players, engine.hidden(None, games)[:, 1:]
    counts = flags_by_rank(others)
    if not general:
        return _AT_LEAST.take(counts).view(np.int8).reshape(len(games), 52 * (n - 1))
    hidden, mirrored = np.zeros((len(games), *BELIEF[:2]), np.int8), seen.reversed
    usual, turned = ranks_by_strength(np.arange(2), engine.rules.ranks)[:, :JOKER]
    hidden[:, : n - 1, :JOKER] = counts.take(usual, axis=2)
    hidden[mirrored, : n - 1, :JOKER] = counts[mirrored].take(turned, axis=2)
    if seen.encoding.jokers:
        hidden[:, : n - 1, JOKER] = others[..., 52] + others[..., 53]
    return hidden.reshape(len(games), HIDDEN_RANKS)


def draw(
    features: Features, logs: np.ndarray, temperature: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a legal move (N,) of each position, and its entry (N,) in `Decisions.ratios`."""
    starts, probabilities = features.starts(), np.exp(logs / temperature)
    probabilities /= np.add.reduceat(probabilities, starts).repeat(features.counts)
    # The first move whose running total of probability passes a uniform draw.
    totals = np.r_[0, probabilities.cumsum(dtype=np.float64)]
    drawn = totals.searchsorted(totals[starts] + rng.random(len(starts)), "right") - 1
    drawn = np.minimum(drawn, starts + features.counts - 1)
    return drawn, np.exp(logs[drawn]) / probabilities[drawn].clip(1e-30, None)


def credit(steps: Sequence[Step], players: int, gae_lambda: float) -> np.ndarray:
    """Return λ-returns (turns,) along each player's own turns, or NaN where none has followed.

    What follows a move that the policy would seldom make counts less for the player's earlier turns
    (as in Retrace). So at a high temperature it expects the others to slip, but not itself.
    """
    ahead, returns = np.full(players, np.nan, np.float32), []
    for decisions, paid, rewards in reversed(steps):
        ahead[paid] = rewards
        later, values = ahead[decisions.who], decisions.values
        returns.append(later)
        trust = gae_lambda * np.minimum(decisions.ratios, 1)
        ahead[decisions.who] = values + trust * np.nan_to_num(later - values)
    return np.concatenate(returns[::-1])


def join(batches: Sequence[Any]) -> Any:
    """Join arrays end to end; or named tuples of them, field by field."""
    if isinstance(batches[0], np.ndarray):
        return np.concatenate(batches)
    return type(batches[0])(*map(join, zip(*batches, strict=True)))
