"""The Stable-Baselines3 `VecEnv`: one seat at each of many tables, on one engine."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from president_env.envs.common import RENDER_FPS, check_render_mode, observation_box, render
from president_env.envs.learner_seats import LearnerSeats, Opponents
from president_env.errors import PresidentError, require
from president_env.options import RulesLike

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv


class PresidentVecEnv(VecEnv):
    """The Gymnasium environment at `num_envs` tables, as MaskablePPO takes it.

    A row is one seat's trajectory. Illegal actions raise unless `on_illegal="substitute"`.
    """

    def __init__(
        self,
        num_envs: int,
        opponents: Opponents = "tips",
        rules: RulesLike = "classic",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self._seat = LearnerSeats(num_envs, opponents, rules, on_illegal, **options)
        self.num_envs, self.rules = self._seat.tables.size, self._seat.rules
        self.render_mode = check_render_mode(render_mode)
        layout = self._seat.tables.layout
        super().__init__(self.num_envs, observation_box(layout), spaces.Discrete(layout.actions))
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}
        self._seeds = [seed] * self.num_envs
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)

    def reset(self) -> np.ndarray:
        """Options hold until `set_options` is called again."""
        self._seat.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = [{} for _ in range(self.num_envs)]
        return self._seat.observe()

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        if isinstance(options, list) and any(other != options[0] for other in options):
            raise PresidentError("All tables share one engine, so they need the same options.")
        super().set_options(options)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        seat = self._seat
        rewards, over, illegal = seat.step(self._actions, seat.tables.everyone)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{"illegal_action": flag} for flag in illegal.tolist()]
        if len(finished := over.nonzero()[0]):
            for g, last in zip(finished.tolist(), seat.last_observations(finished), strict=True):
                episode = {"r": self._returns.item(g), "l": self._lengths.item(g)}  # as Monitor's
                infos[g] |= {"terminal_observation": last, "TimeLimit.truncated": False}
                infos[g]["episode"] = episode
            self._returns[finished], self._lengths[finished] = 0, 0
            seat.next_match(finished)
        return seat.observe(), rewards, over, infos

    def action_masks(self) -> np.ndarray:
        return self._seat.masks()

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            return self.action_masks()[slice(None) if indices is None else list(rows)]
        if method_name == "render":
            seat = self._seat
            return [render(seat.game(g), self.render_mode, int(seat.learner[g])) for g in rows]
        raise AttributeError(f"The tables offer action_masks and render, not {method_name!r}.")

    def get_images(self) -> list[np.ndarray]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise PresidentError("All tables share their attributes: leave out indices.")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
