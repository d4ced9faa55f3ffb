"""The PettingZoo AEC environment: one table, every turn a step."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from president_env.engine.tables import Tables
from president_env.envs.common import (
    RENDER_FPS,
    RENDER_MODES,
    Substitute,
    check_render_mode,
    observation_box,
    render,
)
from president_env.errors import IllegalMoveError, PresidentError, brief, unknown
from president_env.options import RulesLike, make_rules
from president_env.render.shown_game import ShownGame
from president_env.rules.setup import read_position
from president_env.rules.shuffle import check_seed


class PresidentAEC(AECEnv):
    """President for PettingZoo. An episode is a match.

    Args:
        rules: a preset's name, a TOML file or a `Rules`. Further keywords override its options.
        reward: "points", "place" or "win", paid when a hand ends.
        on_illegal: "raise", or "substitute" a legal move and set `info["illegal_action"]`.
        render_mode: "ansi", "human" or "rgb_array". All hands are shown.
        sip_cost: charged for each sip.
        backend: "numpy", "numba", or "auto" for numba where it is installed.

    It checks the order of calls itself: PettingZoo's wrappers would cost more than the game.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "president_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: RulesLike = "classic",
        reward: str = "points",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        *,
        sip_cost: float = 0.0,
        backend: str = "auto",
        **options: Any,
    ) -> None:
        super().__init__()
        self.rules = make_rules(rules, **options)
        self.render_mode = check_render_mode(render_mode)
        tables = Tables(1, self.rules, backend, reward, sip_cost)
        layout = tables.layout
        self._game, self._substitute = ShownGame(tables), Substitute(on_illegal, layout)
        self._seed, self._match = check_seed(None), -1  # no match until the first reset
        self.possible_agents = [f"player_{n}" for n in range(self.rules.players)]
        self._numbers = {agent: n for n, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(layout.actions) for agent in self._numbers}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=observation_box(layout),
                action_mask=spaces.Box(0, 1, (layout.actions,), np.int8),
            )
            for agent in self._numbers
        }
        self.state_space = observation_box(layout, copies=self.rules.players)

    @property
    def game(self) -> ShownGame:
        """The match in progress, readable."""
        self._check_started()
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a match: the seed's first, or with no seed its next.

        `options` may hold "deals", "titles", "scores" and "leader", for this match.
        """
        position = read_position(options, self.rules.players)
        if seed is not None:
            self._seed, self._match = check_seed(seed), -1
        self._match += 1
        self._game._start(self._seed, self._match, position)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[self._game.player]
        self._no_rewards = dict.fromkeys(self.agents, 0.0)
        self.rewards, self._cumulative_rewards = self._no_rewards.copy(), self._no_rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._infos: dict[str, dict[str, Any]] | None = None
        self._offenders: set[str] = set()  # whose latest action was illegal
        if self.render_mode == "human":
            self.render()

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """New after every step, but only built when asked for."""
        if self._infos is None:
            self._infos = {a: {"illegal_action": a in self._offenders} for a in self.agents}
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        if agent not in self._numbers:
            raise unknown("agent", agent, self._numbers)
        observation, mask = self.game._look(self._numbers[agent])
        return {"observation": observation, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._match < 0 or not self.agents:
            self._check_playing()
        agent, seen = self.agent_selection, None
        if observe:
            observation, mask = self._game._look(self._numbers[agent])
            seen = {"observation": observation, "action_mask": mask}
        info = self._infos[agent] if self._infos else {"illegal_action": agent in self._offenders}
        reward = self._cumulative_rewards[agent]
        return seen, reward, self.terminations[agent], self.truncations[agent], info

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self._check_started()
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def step(self, action: Any) -> None:
        if self._match < 0 or not self.agents:
            self._check_playing()
        agent, game = self.agent_selection, self._game
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise PresidentError(f"The match is over: step with None, not {brief(action)}.")
            self._was_dead_step(None)
            self._infos = None
            return
        try:
            rewards = game._play(action)
            self._offenders.discard(agent)
        except IllegalMoveError as error:
            if not self._substitute.wanted:
                raise
            mask = game._look(game.player)[1]
            rewards = game._play(self._substitute.actions(mask[None], error)[0])
            self._offenders.add(agent)
        self._infos = None
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = self.possible_agents[game._player]
        if rewards is None:
            self.rewards = self._no_rewards.copy()
        else:
            self.rewards = dict(zip(self.possible_agents, rewards, strict=True))
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(self.agents, game._over)
        if self.render_mode == "human":
            self.render()

    def state(self) -> np.ndarray:
        """Every player's observation, end to end by player number: the whole position."""
        tables = self.game._tables
        return np.concatenate(
            [tables.observe(tables.everyone, n)[0] for n in self._numbers.values()]
        )

    def render(self) -> Any:
        return render(self.game, self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _check_started(self) -> None:
        if self._match < 0:
            raise PresidentError("Call reset() first.")

    def _check_playing(self) -> None:
        self._check_started()
        raise PresidentError("The match is over and every agent has left. Call reset().")
