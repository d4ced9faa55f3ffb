"""The Gymnasium vector environment: one seat at each of many tables, on one engine."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from president_env.envs.common import (
    RENDER_FPS,
    RENDER_MODES,
    check_render_mode,
    observation_box,
    render,
)
from president_env.envs.learner_seats import LearnerSeats, Opponents
from president_env.errors import PresidentError
from president_env.options import RulesLike


class PresidentVectorEnv(VectorEnv):
    """`PresidentEnv` at `num_envs` tables. The step after a match's end starts the next one."""

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "tips",
        rules: RulesLike = "classic",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = check_render_mode(render_mode)
        self._seat = LearnerSeats(num_envs, opponents, rules, on_illegal, **options)
        self.num_envs, self.rules = self._seat.tables.size, self._seat.rules
        self.single_observation_space = observation_box(self._seat.tables.layout)
        self.single_action_space = spaces.Discrete(self._seat.tables.layout.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._over = np.zeros(self.num_envs, bool)

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """One seed serves all tables: each has its own deals."""
        if isinstance(options, dict) and not np.all(options.get("reset_mask", True)):
            raise PresidentError("reset_mask is not supported: finished tables reset themselves.")
        self._seat.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._over[:] = False
        return self._look(np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        restarting = self._over.nonzero()[0]
        rewards, over, illegal = self._seat.step(actions, (~self._over).nonzero()[0])
        self._seat.next_match(restarting)
        over[restarting] = False
        self._over = over.copy()
        observations, infos = self._look(illegal)
        return observations, rewards, over, np.zeros(self.num_envs, bool), infos

    def action_masks(self) -> np.ndarray:
        return self._seat.masks()

    def render(self) -> tuple[Any, ...]:
        learners = enumerate(self._seat.learner.tolist())
        return tuple(render(self._seat.game(g), self.render_mode, seer) for g, seer in learners)

    def _look(self, illegal: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        infos = {"action_mask": self.action_masks(), "illegal_action": illegal}
        # Gymnasium marks, under "_key", which tables have each key.
        infos |= {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        return self._seat.observe(), infos
