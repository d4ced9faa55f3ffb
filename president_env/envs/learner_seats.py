"""One learner at each of many tables, with agents in the other seats.

This is the core of the Gymnasium and SB3 environments. A step is the learner's move, and all that
follows until the learner has a choice again or the match ends.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from president_env.agents.base import reseed
from president_env.agents.registry import AgentLike, entrant, one_or_more
from president_env.agents.seated import ask_each
from president_env.engine.tables import Tables, as_actions
from president_env.envs.common import Substitute
from president_env.errors import IllegalMoveError, PresidentError, whole_number
from president_env.options import RulesLike, make_rules
from president_env.render.shown_game import ShownGame
from president_env.rules.setup import Position, read_position
from president_env.rules.shuffle import check_seed, mix
from president_env.rules.state import OVER

Opponents = AgentLike | Sequence[AgentLike]


class LearnerSeats:
    def __init__(
        self,
        size: int,
        opponents: Opponents,
        rules: RulesLike,
        on_illegal: str,
        *,
        reward: str = "points",
        sip_cost: float = 0.0,
        backend: str = "auto",
        player: int | None = None,
        **options: Any,
    ) -> None:
        self.rules = make_rules(rules, **options)
        self.tables = Tables(size, self.rules, backend, reward, sip_cost)
        self._substitute = Substitute(on_illegal, self.tables.layout)
        n = self.rules.players
        self._player = player if player is None else whole_number("player", player, 0, n - 1)
        listed = one_or_more(opponents)
        if len(listed) not in (1, n - 1):
            raise PresidentError(
                f"Name one opponent, or one for each of the {n - 1} other seats, not {len(listed)}."
            )
        entrants = [entrant(agent, self.rules, backend) for agent in listed]
        self._agents, self._names = [e.build(0) for e in entrants], [e.name for e in entrants]
        self._seed, self._started = check_seed(None), False
        self._position = Position()
        self.learner = np.zeros(size, np.int64)  # the learner's player number at each table
        self.hand_ended = np.zeros(size, bool)  # during the last step
        self._unpaid, self._ended = self.tables.outcomes()

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        self._position = read_position(options, self.rules.players)
        match = int(self.tables.s.game.match.max()) + 1
        if seed is not None or not self._started:
            self._seed, match = self._seed if seed is None else check_seed(seed), 0
            seeds = np.random.SeedSequence(self._seed).generate_state(len(self._agents))
            for agent, agent_seed in zip(self._agents, seeds.tolist(), strict=True):
                reseed(agent, agent_seed)
        self.tables.start(self._seed, match=match, position=self._position)
        self._started, self._unpaid[:] = True, 0
        self._sit_down(self.tables.everyone)

    def next_match(self, games: np.ndarray) -> None:
        if len(games):
            self.tables.next_match(games)
            self._sit_down(games)

    def _sit_down(self, games: np.ndarray) -> None:
        s = self.tables.s.game
        if self._player is not None or self._position != Position():
            self.learner[games] = self._player or 0
        else:
            # A seat by lot, because some rule sets favour a player number in the first hand.
            lot = mix(~s.key[games].view(np.uint64), s.match[games].view(np.uint64))
            self.learner[games] = lot % np.uint64(self.rules.players)
        self._play(games, None, first_turn=True)

    def _play(
        self, games: np.ndarray, actions: np.ndarray | None, first_turn: bool = False
    ) -> None:
        tables, s, n = self.tables, self.tables.s.game, self.rules.players
        while len(games):
            # An episode needs a step, so the learner's first turn is theirs even if it is forced.
            if actions is not None:
                tables.step(games, actions, self._unpaid, self._ended, to_choice=not first_turn)
            games = games[(s.actor[games] != self.learner[games]) & (s.phase[games] != OVER)]
            if len(games):
                who = (s.actor[games] - self.learner[games] - 1) % n
                actions = ask_each(tables, games, who, self._agents, self._names)

    def step(self, actions: Any, games: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Play the learner's actions in `games`; the others' are ignored, and not even checked.

        Returns, for the whole batch: rewards, which matches are over, which actions were illegal.
        """
        self.check_started()
        tables = self.tables
        actions = as_actions(actions, tables.size)[games]
        illegal = np.zeros(tables.size, bool)
        try:
            tables.checked(games, actions)
        except IllegalMoveError as error:
            if not self._substitute.wanted:
                raise
            masks = tables.masks(games)
            inside = (actions >= 0) & (actions < masks.shape[1])
            wrong = ~inside | (masks[np.arange(len(games)), actions * inside] == 0)
            actions[wrong] = self._substitute.actions(masks[wrong], error)
            illegal[games] = wrong
        self._ended[:] = 0
        self._play(games, actions)
        self.hand_ended = self._ended != 0
        rewards = self._unpaid[tables.everyone, self.learner]
        self._unpaid[:] = 0
        return rewards, tables.s.game.phase == OVER, illegal

    def observe(self) -> np.ndarray:
        tables = self.tables
        observations = tables.observe(tables.everyone)
        over = (tables.s.game.phase == OVER).nonzero()[0]
        if len(over):
            observations[over] = self.last_observations(over)
        return observations

    def last_observations(self, games: np.ndarray) -> np.ndarray:
        """The learner's view of matches that are over, where nobody is to act."""
        s, n = self.tables.s, self.rules.players
        s.game.turn[games] = s.player.seat[games * n + self.learner[games]]
        return self.tables.observe(games)

    def masks(self) -> np.ndarray:
        self.check_started()
        masks = self.tables.masks(self.tables.everyone)
        # Samplers need an action to choose when the match is over, though it will be ignored.
        masks[self.tables.s.game.phase == OVER, self.tables.layout.pass_action] = 1
        return masks

    def game(self, g: int) -> ShownGame:
        """A readable copy of one table."""
        self.check_started()
        game = ShownGame(self.tables.copy_of(np.array([g])))
        game._follow(Position())
        return game

    def check_started(self) -> None:
        if not self._started:
            raise PresidentError("Call reset() first.")
