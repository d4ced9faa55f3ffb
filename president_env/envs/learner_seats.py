"""One learner at each of many tables, with agents in the other seats.

This is the core of the Gymnasium and SB3 environments. A step is the learner's move, and all that
follows until the learner has a choice again or the match ends. Callers hold `lock`.
"""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from president_env.agents.blame import reseed
from president_env.agents.pools import Opponents, Pool, read_opponents
from president_env.agents.seating import Seating, illegal
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent, Context
from president_env.engine.checks import Lock, as_actions
from president_env.engine.ended import EndedHand
from president_env.engine.engine import Engine
from president_env.engine.match import Match
from president_env.engine.positions import read_position
from president_env.envs.common import NotStartedError, Substitute
from president_env.errors import IllegalMoveError, PresidentError, whole_number
from president_env.options import RulesLike, make_rules
from president_env.pickling import Picklable
from president_env.render.shown_game import ShownGame
from president_env.rules.setup import Position, RewardLike
from president_env.rules.shuffle import check_seed

LEARNER = -1  # in `seated`


class LearnerSeats(Picklable):
    """This holds N tables, and plays the opponents at them between the learners' moves."""

    # Copies of the tables whose hands ended in the latest step, with their learners and keys.
    _ended: tuple[tuple[Engine, np.ndarray, np.ndarray], ...] = ()

    def __init__(
        self,
        size: int,
        opponents: Opponents,
        rules: RulesLike,
        on_illegal: str,
        *,
        reward: RewardLike = "points",
        sip_cost: float = 0.0,
        backend: str = "auto",
        player: int | None = None,
        history: bool = False,
        version: int | None = None,
        **options: Any,
    ) -> None:
        self.rules, self.lock = make_rules(rules, **options), Lock()
        self.seed, self.started, self.backend = check_seed(None), False, backend
        modes: dict[str, Any] = {"autoreset": False, "history": history, "version": version}
        self.engine = Engine(
            size, self.rules, 0, backend, reward=reward, sip_cost=sip_cost, **modes
        )
        self.substitute, n = Substitute(on_illegal, self.encoding), self.rules.players
        self.player = player if player is None else whole_number("player", player, 0, n - 1)
        self.positioned = False  # whether matches start from a position
        self.everyone = np.arange(size)
        self.learner = np.zeros(size, np.int64)  # the learner's player number at each table
        self.seated = np.full((size, n), LEARNER)  # by player: the agent's number
        self.over = np.zeros(size, bool)
        self.hand_ended = np.zeros(size, bool)  # during the last step
        self.unpaid = np.zeros(size, np.float32)
        self.steps = np.zeros(size, np.int64)  # of each episode
        self.seating = Seating(self.engine)
        self.pools: dict[int, Pool] = {}
        self.pool_of = np.zeros(size, np.int64)  # by table, for its next match
        self.set_opponents(opponents, self.everyone)

    @property
    def encoding(self) -> Encoding:
        return encoding_of(self.rules, self.engine.version)

    def set_opponents(self, opponents: Opponents, games: np.ndarray) -> None:
        """Seat these opponents from the next match of these tables on."""
        entrants, weights = read_opponents(opponents, self.rules, self.backend)
        number = max(self.pools, default=-1) + 1
        seeds = np.random.SeedSequence([self.seed, number]).generate_state(len(entrants)).tolist()
        # Before the first reset there is no seed yet, and that reset seeds them all.
        agents = [e.build(seed * self.started) for e, seed in zip(entrants, seeds, strict=True)]
        numbers = [
            self._admit(agent, entrant.name, entrant.given is not None)
            for agent, entrant in zip(agents, entrants, strict=True)
        ]
        self.pools[number], self.pool_of[games] = Pool(np.array(numbers), weights), number
        self._dismiss_unused()

    def _admit(self, agent: Agent, name: str, given: bool) -> int:
        """Seat an opponent. A league counts wins by name, so each object keeps its own."""
        if given:
            names = {id(s.given or s.agent): s.name for s in self.seating.agents.values()}
            numbered = (f"{name} #{copy}" for copy in itertools.count(2))
            free = (n for n in itertools.chain([name], numbered) if n not in names.values())
            name = names.get(id(agent)) or next(free)
        return self.seating.add(agent, name)

    def _dismiss_unused(self) -> None:
        self.pools = {number: self.pools[number] for number in np.unique(self.pool_of).tolist()}
        pooled = (pool.agents for pool in self.pools.values())
        for number in self.seating.agents.keys() - set(np.concatenate([*pooled, *self.seated.T])):
            del self.seating.agents[number]

    def reset(
        self, seed: Any, options: Mapping[str, Any] | None, games: np.ndarray | None = None
    ) -> None:
        """Start matches, as `Engine.reset` does. Seeding the whole batch seeds the opponents."""
        if games is not None:
            self.check_started()
        elif not self.started and np.ndim(seed):
            self.engine.reset(self.seed)  # for the tables whose seed is None
        elif not self.started and seed is None:
            seed = self.seed
        self.engine.skip_forced = False
        self.engine.reset(seed, options, games=games)
        if games is None:
            games, self.started, self._ended = self.everyone, True, ()
            self.positioned = read_position(options, self.rules, warn=False) != Position()
            if seed is not None:
                self._seed_opponents(seed)
        self.unpaid[games], self.steps[games] = 0, 0
        self._sit_down(games)

    def _seed_opponents(self, seed: Any) -> None:
        seeds = [int(one) for one in np.array(seed, object, ndmin=1) if one is not None]
        self.seed = seeds[0] if seeds else self.seed
        agents = np.concatenate([pool.agents for pool in self.pools.values()]).tolist()
        states = np.random.SeedSequence(self.seed).generate_state(len(agents)).tolist()
        for number, state in zip(agents, states, strict=True):
            reseed(self.seating.agents[number].agent, state)

    def next_match(self, games: np.ndarray) -> None:
        """Start the next match at these tables."""
        if len(games):
            self.reset(None, None, games)

    def _sit_down(self, games: np.ndarray) -> None:
        """Draw the seats for new matches, and play on to each learner's first turn."""
        lots, n = self.engine.lots(games), self.rules.players
        if self.player is not None or self.positioned:
            self.learner[games] = self.player or 0
        else:
            # A seat by lot, because some rule sets favour a player number in the first hand.
            self.learner[games] = lots % np.uint64(n)
        drawn = np.full((len(games), n), LEARNER)  # counted from the learner
        for number, pool in self.pools.items():
            rows = self.pool_of[games] == number
            drawn[rows, 1:] = pool.draw(lots[rows])
        self.seated[games[:, None], (self.learner[games, None] + np.arange(n)) % n] = drawn
        self.over[games] = False
        self.seating.sit_down(games)
        # An episode needs a step, so the learner's first turn is theirs even if it is forced.
        self._let_others_play(games)

    def _let_others_play(self, games: np.ndarray) -> None:
        if self.seating.scripted:  # they play on to the learner's turn, unless the hand ends
            while len(games):
                stepped = self.seating.play(games, self.seated.take(games, 0))
                games = self._settle(games, *stepped)
            return
        while True:
            who = self.seated[games, self.engine.to_act(games)]
            if not len(rows := ((who != LEARNER) & ~self.over[games]).nonzero()[0]):
                return
            games, who = games[rows], who[rows]
            self._settle(games, *self.seating.step(games, self.seating.ask(games, who), who))

    def _settle(self, games: np.ndarray, rewards: np.ndarray, done: np.ndarray) -> np.ndarray:
        """Note what a step of the engine ended. Return the games that it has dealt anew."""
        if not len(rows := self.engine.hand_ended.nonzero()[0]):
            return rows
        ended, over = games[rows], done[rows]
        self.unpaid[ended] += rewards[rows, self.learner[ended]]
        self.hand_ended[ended], self.over[ended] = True, over
        if self.engine.has_history:
            learners = self.learner[ended]
            self._ended += ((self.engine[ended], learners, self.seating.keys(ended, learners)),)
            self.seating.end_hands(ended, self.seated[ended])
        return ended[~over]

    def step(self, actions: Any, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play the learner's actions in `games`; the others' are ignored, and not even checked.

        So is the action where a match was over before the learner's first turn: that step only
        pays. Returns, for the whole batch, the rewards and which actions were illegal.
        """
        self.check_started()
        engine, counted, actions = self.engine, games, as_actions(actions, len(self.over))
        wrong = np.zeros(len(actions), bool)
        if games is not self.everyone or np.count_nonzero(self.over):
            games = games[~self.over[games]]
            actions = actions[games]
        engine.skip_forced = True
        try:
            stepped = engine.step(actions, None if games is self.everyone else games)
        except IllegalMoveError as error:
            if not self.substitute.wanted:
                raise
            legal = engine.legal_actions(games)
            wrong[games] = rows = illegal(legal, actions)
            actions[rows] = self.substitute.actions(legal[rows], error)
            stepped = engine.step(actions, games)
        self.hand_ended, self._ended = self.over.copy(), ()
        self.steps[slice(None) if counted is self.everyone else counted] += 1
        self._settle(games, *stepped)
        self._let_others_play(games)
        # The engine leaves us the last move of a hand that had no choice in it.
        while len(dealt := (self.hand_ended & ~self.over).nonzero()[0]):
            legal = engine.legal_actions(dealt)
            if not len(rows := np.flatnonzero((legal[:, 1:2] < 0).all(axis=1))):
                break
            stepped = engine.step(legal[rows, 0], dealt[rows])
            self._settle(dealt[rows], *stepped)
            self._let_others_play(dealt[rows])
        rewards, self.unpaid = self.unpaid, np.zeros(len(wrong), np.float32)
        return rewards, wrong

    def observe(self, games: np.ndarray | None = None) -> np.ndarray:
        """Return what the learners see, shape (N, D)."""
        return self.engine.observe(self.learner if games is None else self.learner[games], games)

    def history(self) -> np.ndarray:
        """Return each hand so far as its learner saw it, shape (N, T, k)."""
        self.check_started()
        return self.engine.history(self.learner)

    def context(self) -> Context:
        """Return the learners' context. It reads a copy, so it outlasts the next step."""
        self.check_started()
        first, now = self.steps == 0, [self.engine[:]]
        return self.seating.context(self.everyone, self.learner.copy(), first, None, now)

    def ended_hands(self) -> list[EndedHand]:
        """Return the hands that ended in the latest step, in the order of their ends."""
        if not self.engine.has_history:
            raise PresidentError("Ended hands are read from the history: pass history=True.")
        return [copy.ended_hand(who)._replace(key=keys) for copy, who, keys in self._ended]

    def hidden(self) -> np.ndarray:
        """Return all hands (N, players, cards) by seat from each learner's."""
        self.check_started()
        return self.engine.hidden(self.learner)

    def masks(self) -> np.ndarray:
        """Return the masks (N, A) of the learners' legal actions."""
        self.check_started()
        masks = self.engine.action_mask()
        # Samplers need an action to choose when the match is over, though it will be ignored.
        masks[self.over, self.encoding.pass_action] = 1
        return masks

    def line_ups(self, games: np.ndarray) -> dict[str, np.ndarray]:
        """Return an episode's infos: the learner (N,), and names and scores (N, players)."""
        seats = np.array(self._names(games), object)
        return {"player": self.learner[games], "seats": seats, "scores": self.engine.scores(games)}

    def line_up_infos(self, games: np.ndarray) -> list[dict[str, Any]]:
        """Return `line_ups` table by table, as plain values."""
        columns = (
            self.learner[games].tolist(),
            self._names(games),
            self.engine.scores(games).tolist(),
        )
        rows = zip(*columns, strict=True)
        return [{"player": p, "seats": seats, "scores": scores} for p, seats, scores in rows]

    def _names(self, games: np.ndarray) -> list[list[str]]:
        names = {number: seated.name for number, seated in self.seating.agents.items()}
        names[LEARNER] = "learner"
        return [[names[number] for number in row] for row in self.seated[games].tolist()]

    def game(self, g: int) -> ShownGame:
        """Return a readable copy of one table."""
        self.check_started()
        return ShownGame(Match(self.engine[g]))

    def check_started(self) -> None:
        if not self.started:
            raise NotStartedError
