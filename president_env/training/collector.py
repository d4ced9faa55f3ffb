"""Collecting experience at the tables of one engine. It knows nothing of learning."""

import time
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeAlias

import numpy as np

from president_env.agents.pools import Opponents, Pool, read_opponents
from president_env.agents.seating import Seating
from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine
from president_env.networks.batches import Batch
from president_env.networks.featurizers import Featurizer
from president_env.training.acting import draw, pruned
from president_env.training.config import STEPS_IN_ROUND
from president_env.training.experience import Experience, Turn, lambda_returns
from president_env.training.hidden import all_hands
from president_env.training.rewards import Hands, MatchScore

# (positions, all hands) -> the logit (M,) of each move, and the value (N,) of each position
Evaluate: TypeAlias = Callable[[Batch, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Exploration(NamedTuple):
    """How moves are drawn from the logits, and which are kept. See `acting`."""

    temperature: float
    epsilon: float
    prune: float


class Collector:
    """The tables of one set of rules. Their hands go on from round to round.

    Args:
        arguments: the names of what the network reads.
        size: about how many decisions it is to make at each turn.
        opponents: for all but one seat of each table. Without any, the network plays every seat.
    """

    def __init__(
        self,
        featurizer: Featurizer,
        arguments: Collection[str],
        size: int,
        seed: int,
        opponents: Opponents | None,
    ) -> None:
        rules, players = featurizer.rules, featurizer.rules.players
        self.featurizer, self.arguments = featurizer, arguments
        self.rng = np.random.default_rng(seed)
        self.games = np.arange(size * players if opponents else size)
        self.engine = Engine(
            len(self.games),
            rules,
            seed,
            threads=1,
            skip_forced=True,
            history="history" in arguments,
            version=featurizer.version,
        )
        self.numbers = self.games[:, None] * players + np.arange(players)
        self.seats = np.full(self.numbers.shape, -1)  # each player's agent, and -1 for the network
        self.seating: Seating | None = None
        if opponents:
            entrants, weights = read_opponents(opponents, rules, "auto")
            agents = [(one.build(seed + nth), one.name) for nth, one in enumerate(entrants)]
            self.seating = Seating(self.engine, agents)
            self.pool = Pool(np.arange(len(agents)), weights)
            self.engine.reset(
                seed
            )  # an opponent may have asked for history, from the first move on
            self._seat_opponents(self.games)
        # How each table's match stood before its present hand.
        self.match_score = MatchScore(
            scores=self.engine.scores(),
            places=self.numbers % players,
            learners=self.seats < 0,
            hands=np.zeros(len(self.games), np.int64),
        )
        self._waiting: list[Turn] = []  # the decisions of earlier rounds that have no return yet
        self.environment_seconds = 0.0  # of the latest round

    def play(
        self,
        evaluate: Evaluate,
        rewards_of: Callable[[Hands], np.ndarray],
        exploration: Exploration,
        gae_lambda: float | None,
    ) -> tuple[Experience, Hands]:
        """Play a round. Return the decisions whose returns are now known, and the ended hands."""
        self.environment_seconds = 0.0
        decisions, paid, ended = [], [], []
        for _ in range(STEPS_IN_ROUND):
            games = np.flatnonzero(self.seats[self.games, self.engine.player] < 0)
            decisions.append(self._decide(games, evaluate, exploration))
            started = time.perf_counter()
            done, hands = self._move(games, decisions[-1])
            self.environment_seconds += time.perf_counter() - started
            paid.append(self.numbers[done])
            ended.append(hands)

        hands = Hands.joined(ended)
        rewards = np.split(rewards_of(hands), np.cumsum([len(some) for some in paid])[:-1])
        turns = self._waiting + list(map(Turn, decisions, paid, rewards))
        returns = lambda_returns(turns, self.numbers.size, gae_lambda)
        played = Experience.joined([turn.decisions for turn in turns])._replace(returns=returns)
        self._waiting = [Turn(played.take(np.flatnonzero(np.isnan(returns))))]
        return played.take(np.flatnonzero(~np.isnan(returns))), hands

    def _decide(
        self, games: np.ndarray, evaluate: Evaluate, exploration: Exploration
    ) -> Experience:
        """Let the network choose a move in these games."""
        started, engine, featurizer = time.perf_counter(), self.engine, self.featurizer
        observations, legal = engine.observe(None, games), engine.legal_actions(games)
        history = engine.history(None, games) if "history" in self.arguments else None
        positions = Batch.of(self.arguments, featurizer, observations, legal, history)
        seen = Seen(featurizer.encoding, observations)
        hands = all_hands(engine, games, seen, featurizer.general)
        self.environment_seconds += time.perf_counter() - started

        nothing = np.zeros(0, np.float32)  # with opponents, it may be the network's turn nowhere
        logits, values = evaluate(positions, hands) if len(games) else (nothing, nothing)
        drawn = draw(positions, logits, exploration.temperature, exploration.epsilon, self.rng)
        if exploration.prune:
            positions, drawn = pruned(positions, logits, drawn, exploration.prune)
        return Experience(
            positions=positions,
            choices=drawn.choices,
            returns=np.full(len(games), np.nan, np.float32),
            log_probabilities=drawn.log_probabilities,
            ratios=drawn.ratios,
            values=values,
            hands=hands,
            players=self.numbers[games, engine.to_act(games)],
        )

    def _move(self, games: np.ndarray, decisions: Experience) -> tuple[np.ndarray, Hands]:
        """Play on to the next choice at every table. Return the tables whose hands ended."""
        engine, seating = self.engine, self.seating
        actions = np.empty(len(self.games), np.int64)
        actions[games] = decisions.positions.actions[decisions.chosen]
        if seating:
            who = self.seats[self.games, engine.player]
            if len(theirs := np.flatnonzero(who >= 0)):
                actions[theirs] = seating.ask(theirs, who[theirs])
            _, match_over = seating.step(self.games, actions, who)
        else:
            _, match_over = engine.step(actions)

        outcome, now = engine.outcome, self.match_score
        done = np.flatnonzero(outcome.hand_ended)
        match_over = match_over[done]
        before = MatchScore(*(column[done] for column in now))
        after = before._replace(
            scores=outcome.scores[done], places=outcome.places[done], hands=before.hands + 1
        )
        now.scores[done] = engine.scores(done)
        now.places[done] = after.places
        now.hands[done] = np.where(match_over, 0, after.hands)
        if seating:
            seating.end_hands(done, self.seats[done])
            seating.sit_down(done[match_over])
            self._seat_opponents(done[match_over])
        return done, Hands(before, after, match_over)

    def _seat_opponents(self, games: np.ndarray) -> None:
        """Draw the opponents of new matches. The network is another player at each next table."""
        players = self.engine.rules.players
        others = (games[:, None] + np.arange(1, players)) % players
        self.seats[games[:, None], others] = self.pool.draw(self.engine.lots(games))
