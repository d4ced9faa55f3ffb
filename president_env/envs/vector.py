"""The Gymnasium vector environment: one seat at each of many tables, on one engine."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from president_env.agents.pools import Opponents
from president_env.envs.common import (
    RENDER_FPS,
    RENDER_MODES,
    check_render_mode,
    observation_box,
    render,
    seed_or_drawn,
)
from president_env.envs.learner_seats import LearnerSeats
from president_env.envs.learner_view import ManyLearners
from president_env.envs.names import Names
from president_env.errors import PresidentError, whole_number
from president_env.options import RulesLike
from president_env.pickling import Picklable


class PresidentVectorEnv(Picklable, ManyLearners, VectorEnv):
    """`PresidentEnv` at `num_envs` tables. The step after a match's end starts the next one.

    With `max_episode_steps`, a match is truncated after that many steps.
    """

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "tips",
        rules: RulesLike = "classic",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        *,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._limit: int | None = None
        if max_episode_steps not in (None, -1):
            self._limit = whole_number("max_episode_steps", max_episode_steps, 1, 2**60)
        self.render_mode = check_render_mode(render_mode)
        self._seat = LearnerSeats(num_envs, opponents, rules, on_illegal, **options)
        self.num_envs, self.rules = self._seat.engine.num_games, self._seat.rules
        self.single_observation_space = observation_box(self._seat.encoding)
        self.single_action_space = spaces.Discrete(self._seat.encoding.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._over = np.zeros(self.num_envs, bool)

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start matches at all tables, or at those of `options["reset_mask"]`.

        One seed serves all tables, each with its own deals. With a list, each table is dealt and
        seated as a `PresidentEnv` with that seed.
        """
        with self._seat.lock:
            starting = self._reset_mask(options)
            games = None if starting.all() else starting.nonzero()[0]
            seeds = seed_or_drawn(self, seed)
            if games is not None and np.shape(seeds) == starting.shape:
                seeds = [seeds[g] for g in games]
            self._seat.reset(seeds, options, games)
            if games is None and seed is not None:
                super().reset(seed=self._seat.seed)
            self._over[starting] = False
            return self._look(np.zeros(self.num_envs, bool), starting)

    def _reset_mask(self, options: Any) -> np.ndarray:
        if not isinstance(options, dict) or "reset_mask" not in options:
            return np.ones(self.num_envs, bool)
        mask = np.array(options["reset_mask"])
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise PresidentError(f"reset_mask must be {self.num_envs} booleans, one a table.")
        return mask

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Make a move of each learner. The action of a table that restarts is ignored."""
        with self._seat.lock:
            seat, restarting = self._seat, self._over
            rewards, illegal = seat.step(actions, (~restarting).nonzero()[0])
            terminated = seat.over & ~restarting
            seat.next_match(restarting.nonzero()[0])
            truncated = seat.steps >= (self._limit or np.inf)
            self._over = terminated | truncated
            observations, infos = self._look(illegal, restarting | self._over)
            return observations, rewards, terminated, truncated, infos

    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these from each table's next match on."""
        with self._seat.lock:
            self._seat.set_opponents(opponents, self._seat.everyone)

    def render(self) -> tuple[Any, ...]:
        """Show each table as its learner sees it."""
        with self._seat.lock:
            learners = enumerate(self._seat.learner.tolist())
            return tuple(render(self._seat.game(g), self.render_mode, seer) for g, seer in learners)

    def _look(self, illegal: np.ndarray, line_ups: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        infos = {"action_mask": self.action_masks(), "illegal_action": illegal}
        # Gymnasium marks, under "_key", which tables have each key.
        infos |= {f"_{key}": np.ones(self.num_envs, bool) for key in infos}
        if len(games := line_ups.nonzero()[0]):
            for key, values in self._seat.line_ups(games).items():
                infos[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
                infos[key][games], infos[f"_{key}"] = values, line_ups.copy()
            infos["seats"] = infos["seats"].view(Names)
        return self._seat.observe(), infos
