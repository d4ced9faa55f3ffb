"""The PettingZoo AEC environment: one table, every turn a step."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from president_env.encoding.versions import encoding_of
from president_env.engine.checks import Lock
from president_env.engine.engine import Engine
from president_env.engine.match import Match
from president_env.envs.common import (
    RENDER_FPS,
    RENDER_MODES,
    NotStartedError,
    Substitute,
    check_render_mode,
    observation_box,
    render,
)
from president_env.errors import IllegalMoveError, PresidentError, brief, unknown, whole_number
from president_env.options import RulesLike, make_rules
from president_env.pickling import Picklable
from president_env.render.shown_game import ShownGame
from president_env.rules.setup import RewardLike
from president_env.rules.shuffle import check_seed


class PresidentAEC(Picklable, AECEnv):
    """President for PettingZoo. An episode is a match.

    Args:
        rules: a preset's name, a TOML file or a `Rules`. Further keywords override its options.
        reward: "points", "place", "win" or a number for each place, paid when a hand ends.
        on_illegal: "raise", or "substitute" a legal move and set `info["illegal_action"]`.
        render_mode: "ansi", "human" or "rgb_array". All hands are shown.
        sip_cost: charged for each sip.
        backend: "auto", "numpy" or "numba", as for `Engine`.
        max_cycles: truncate a match after this many turns for each player.
        version: of the observations and actions. By default the first that holds the table.

    It checks the order of calls itself: PettingZoo's wrappers would cost more than the game.
    """

    _version: int | None = None
    metadata: dict[str, Any] = {  # noqa: RUF012
        "name": "president_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "classic",
        reward: RewardLike = "points",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        *,
        sip_cost: float = 0.0,
        backend: str = "auto",
        max_cycles: int | None = None,
        version: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        self.rules = make_rules(rules, **options)
        self.render_mode = check_render_mode(render_mode)
        encoding = encoding_of(self.rules, self._version if version is None else version)
        how: dict[str, Any] = {"reward": reward, "sip_cost": sip_cost, "version": encoding.version}
        self._match = Match(Engine(1, self.rules, None, backend, history=True, **how))
        self._lock = Lock()
        self.metadata = self.metadata | {"name": f"president_v{encoding.version}"}
        self._game, self._substitute = ShownGame(self._match), Substitute(on_illegal, encoding)
        self._started, self._max_turns = False, -1
        if max_cycles not in (None, -1):
            self._max_turns = whole_number("max_cycles", max_cycles, 1, 2**40) * self.rules.players
        self.possible_agents = [f"player_{n}" for n in range(self.rules.players)]
        self._numbers = {agent: n for n, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(encoding.actions) for agent in self._numbers}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(encoding),
                action_mask=spaces.Box(0, 1, (encoding.actions,), np.int8),
            )
            for agent in self._numbers
        }
        self.state_space = observation_box(encoding, copies=self.rules.players)

    @property
    def game(self) -> ShownGame:
        """The match in progress, in readable form."""
        self._check_started()
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a match: the seed's first, or with no seed its next.

        `options` may hold a position for this match, such as its "deals" and "leader".
        """
        with self._lock:
            self._match.start(None if seed is None else check_seed(seed), options)
            self._started, self._turns_left = True, self._max_turns
            self.agents = list(self.possible_agents)
            self.agent_selection = self.agents[self._match.player]
            self._no_rewards = dict.fromkeys(self.agents, 0.0)
            self.rewards = self._no_rewards.copy()
            self._cumulative_rewards = self._no_rewards.copy()
            self.terminations = dict.fromkeys(self.agents, False)
            self.truncations = dict.fromkeys(self.agents, False)
            self._infos: dict[str, dict[str, Any]] | None = None
            self._offenders: set[str] = set()  # whose latest action was illegal
            if self.render_mode == "human":
                self.render()

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """The infos, which are new after every step, but only built when asked for."""
        if self._infos is None:
            self._infos = {a: {"illegal_action": a in self._offenders} for a in self.agents}
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        """Return the agent's "observation" and "action_mask"."""
        with self._lock:
            observation, mask = self._match.look(self._number(agent))
        return {"observation": observation, "action_mask": mask}

    def history(self, agent: str | None = None) -> np.ndarray:
        """Return the hand so far as the agent saw it, shape (T, k). By default, whoever acts."""
        with self._lock:
            return self._match.engine.history(self._number(agent))[0]

    def text(self, agent: str | None = None) -> str:
        """Return the agent's prompt, as `Engine.text` gives it. By default, whoever acts."""
        with self._lock:
            return self._match.engine.text(self._number(agent))[0]

    def hidden(self, agent: str | None = None) -> np.ndarray:
        """Return all hands (players, cards) by seat from the agent's. This is privileged."""
        with self._lock:
            return self._match.engine.hidden(self._number(agent))[0]

    def _number(self, agent: str | None) -> int:
        if agent is not None and agent not in self._numbers:
            raise unknown("agent", agent, self._numbers)
        self._check_started()
        return self._numbers[agent or self.agent_selection]

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._lock.acquire()
        try:
            if not self._started or not self.agents:
                self._check_playing()
            agent, seen = self.agent_selection, None
            if observe:
                observation, mask = self._match.look(self._numbers[agent])
                seen = {"observation": observation, "action_mask": mask}
            infos, reward = self._infos, self._cumulative_rewards[agent]
            info = infos[agent] if infos else {"illegal_action": agent in self._offenders}
            return seen, reward, self.terminations[agent], self.truncations[agent], info
        finally:
            self._lock.release()

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._check_started()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def step(self, action: Any) -> None:
        """Make the move of whoever acts. Pass None once the match is over."""
        self._lock.acquire()  # `with` would cost a tenth of the step
        try:
            if not self._started or not self.agents:
                self._check_playing()
            agent, match = self.agent_selection, self._match
            if self.terminations[agent] or self.truncations[agent]:
                self._leave(action)
                return
            try:
                rewards = match.play(action)
                if self._offenders:
                    self._offenders.discard(agent)
            except IllegalMoveError as error:
                if not self._substitute.wanted:
                    raise
                legal = match.engine.legal_actions()
                rewards = match.play(self._substitute.actions(legal, error)[0])
                self._offenders.add(agent)
            self._infos = None
            self._cumulative_rewards[agent] = 0.0
            self.agent_selection = self.possible_agents[match.player]
            if rewards is None:
                self.rewards = self._no_rewards.copy()
            else:
                self.rewards = dict(zip(self.possible_agents, rewards, strict=True))
                self._accumulate_rewards()
                self.terminations = dict.fromkeys(self.agents, match.over)
            if self._turns_left > 0:
                self._turns_left -= 1
                self.truncations = dict.fromkeys(self.agents, self._turns_left == 0)
            if self.render_mode == "human":
                self.render()
        finally:
            self._lock.release()

    def _leave(self, action: Any) -> None:
        if action is not None:
            raise PresidentError(f"The match is over: step with None, not {brief(action)}.")
        self._was_dead_step(None)
        self._infos = None

    def state(self) -> np.ndarray:
        """Return the whole position (players * D,): each player's observation, by number."""
        self._check_started()
        with self._lock:
            players = np.arange(self.rules.players)
            return self._match.engine.observe(players, 0 * players).ravel()

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def close(self) -> None:
        """Do nothing, since there is nothing to release."""

    def _check_started(self) -> None:
        if not self._started:
            raise NotStartedError

    def _check_playing(self) -> None:
        self._check_started()
        raise PresidentError("The match is over and every agent has left. Call reset().")


class PresidentV0(PresidentAEC):
    """This is the environment that is registered as "president_v0"."""

    _version = 0


class PresidentV1(PresidentAEC):
    """This is the environment that is registered as "president_v1"."""

    _version = 1
    metadata = PresidentAEC.metadata | {"name": "president_v1"}


class PresidentV2(PresidentAEC):
    """Version 2 has no place for the classic game, so by default it plays Daihinmin."""

    _version = 2
    metadata = PresidentAEC.metadata | {"name": "president_v2"}

    def __init__(self, rules: RulesLike = "daihinmin", *arguments: Any, **options: Any) -> None:
        super().__init__(rules, *arguments, **options)
