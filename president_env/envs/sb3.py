"""The Stable-Baselines3 `VecEnv`: one seat at each of many tables, on one engine."""

import time
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from president_env.agents.pools import Opponents
from president_env.engine.checks import as_games
from president_env.envs.common import (
    RENDER_FPS,
    check_normalisation,
    check_render_mode,
    observation_box,
    render,
)
from president_env.envs.learner_seats import LearnerSeats
from president_env.envs.learner_view import ManyLearners
from president_env.errors import PresidentError, require
from president_env.options import OPTIONS, RulesLike
from president_env.pickling import Picklable

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = require("stable_baselines3.common.vec_env", "train").VecEnv

# Shared by all tables, and fixed when they are made.
_FIXED = (
    *OPTIONS,
    "rules",
    "reward",
    "sip_cost",
    "backend",
    "player",
    "on_illegal",
    "history",
    "version",
)
_BY_TABLE = "action_masks", "history", "text", "hidden"
_INFO: dict[str, Any] = {"illegal_action": False, "TimeLimit.truncated": False}


class PresidentVecEnv(Picklable, ManyLearners, VecEnv):
    """The Gymnasium environment at `num_envs` tables, as MaskablePPO takes it.

    A row is one seat's trajectory. Illegal actions raise unless `on_illegal="substitute"`.
    Observations are float32, because SB3's buffers store them in the space's type, and would cut
    those of `VecNormalize` to whole numbers. Without that, `dtype=np.int8` saves memory.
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
        dtype: Any = np.float32,
        **options: Any,
    ) -> None:
        self._seat = LearnerSeats(num_envs, opponents, rules, on_illegal, **options)
        self.num_envs, self.rules = self._seat.engine.num_games, self._seat.rules
        self.render_mode = check_render_mode(render_mode)
        self._own: dict[str, dict[int, object]] = {}  # what `set_attr` gave to each table
        encoding = self._seat.encoding
        super().__init__(
            self.num_envs, observation_box(encoding, dtype=dtype), spaces.Discrete(encoding.actions)
        )
        self.metadata: dict[str, Any] = {**self.metadata, "render_fps": RENDER_FPS}
        self._seeds = [seed] * self.num_envs
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._made_at = time.time()
        self._own["opponents"] = dict.fromkeys(range(self.num_envs), opponents)

    @property
    def hand_ended(self) -> np.ndarray:
        """Where the last step ended a hand, shape (N,), for a trainer whose episode is a hand."""
        return self._seat.hand_ended.copy()

    def reset(self) -> np.ndarray:
        """Start new matches. Options hold until `set_options` is called again."""
        check_normalisation()
        with self._seat.lock:
            self._seat.reset(self._seeds[0], self._options[0])
            self._reset_seeds()
            self._returns[:], self._lengths[:] = 0, 0
            self.reset_infos = self._seat.line_up_infos(self._seat.everyone)
            return self._observe()

    def _observe(self, games: np.ndarray | None = None) -> np.ndarray:
        return self._seat.observe(games).astype(self.observation_space.dtype, copy=False)

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        if isinstance(options, list) and any(other != options[0] for other in options):
            raise PresidentError("All tables share one engine, so they need the same options.")
        super().set_options(options)

    def step(self, actions: np.ndarray) -> Any:
        """Make a move of each learner. A finished match restarts at once."""
        with self._seat.lock:
            return super().step(actions)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        with self._seat.lock:
            seat = self._seat
            rewards, illegal = seat.step(self._actions, seat.everyone)
            self._returns += rewards
            self._lengths += 1
            infos = list(map(dict.copy, [_INFO] * self.num_envs))
            for g in illegal.nonzero()[0].tolist():
                infos[g]["illegal_action"] = True
            over, hand_ended = seat.over.copy(), seat.hand_ended.copy()
            if len(games := over.nonzero()[0]):
                seconds = round(time.time() - self._made_at, 6)
                ends = games.tolist(), self._observe(games), seat.line_up_infos(games)
                for g, last, line_up in zip(*ends, strict=True):
                    episode = {"r": self._returns.item(g), "l": self._lengths.item(g), "t": seconds}
                    infos[g] |= {"terminal_observation": last, "episode": episode, **line_up}
                self._restart(games)
                seat.hand_ended = hand_ended
            return self._observe(), rewards, over, infos

    def _restart(self, games: np.ndarray, seed: int | None = None, options: Any = None) -> None:
        self._seat.reset(None if seed is None else [seed] * len(games), options, games)
        self._returns[games], self._lengths[games] = 0, 0
        for g, info in zip(games.tolist(), self._seat.line_up_infos(games), strict=True):
            self.reset_infos[g] = info

    def set_opponents(self, opponents: Opponents, indices: Any = None) -> None:
        """Seat these from each table's next match on; with `indices`, only at those tables."""
        with self._seat.lock:
            games = self._tables(indices)
            self._seat.set_opponents(opponents, games)
            self._own["opponents"] |= dict.fromkeys(games.tolist(), opponents)

    def _tables(self, indices: Any) -> np.ndarray:
        """Return the tables that SB3's `indices` name. As in a list, -1 is the last."""
        if indices is None:
            return self._seat.everyone
        rows = np.array(indices if np.isscalar(indices) else list(indices), ndmin=1)
        return as_games(np.where(rows < 0, rows + self.num_envs, rows), self.num_envs)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        with self._seat.lock:
            seat, games = self._seat, self._tables(indices)
            if method_name in _BY_TABLE:
                rows = getattr(self, method_name)()
                if indices is None:
                    return rows
                return [rows[g] for g in games] if isinstance(rows, list) else rows[games]
            if method_name == "render":
                return [render(seat.game(g), self.render_mode, int(seat.learner[g])) for g in games]
            if method_name == "set_opponents":
                self.set_opponents(*args, indices=games, **kwargs)  # type: ignore[misc]
                return [None] * len(games)
            if method_name == "reset":
                self._restart(games, *args, **kwargs)
                return list(
                    zip(self._observe(games), (self.reset_infos[g] for g in games), strict=True)
                )
        raise AttributeError(
            f"The tables offer {', '.join(_BY_TABLE)}, render, reset and set_opponents, "
            f"not {method_name!r}."
        )

    def get_images(self) -> list[np.ndarray]:
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        games, own = self._tables(indices).tolist(), self._own.get(attr_name, {})
        if attr_name == "game":
            with self._seat.lock:
                return [self._seat.game(g) for g in games]
        if attr_name in _BY_TABLE:
            return [lambda g=g: self.env_method(attr_name, indices=g)[0] for g in games]
        return [own[g] if g in own else getattr(self, attr_name) for g in games]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        games = self._tables(indices).tolist()
        everywhere = len(set(games)) == self.num_envs
        if attr_name == "opponents":
            self.set_opponents(value, games)
        elif attr_name in _FIXED:
            raise PresidentError(f"{attr_name} cannot change: make a new PresidentVecEnv.")
        elif everywhere:
            self._own.pop(attr_name, None)
            setattr(
                self, attr_name, check_render_mode(value) if attr_name == "render_mode" else value
            )
        elif attr_name == "render_mode":
            raise PresidentError("All tables share their render_mode: leave out indices.")
        else:
            self._own.setdefault(attr_name, {}).update(dict.fromkeys(games, value))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * len(self._tables(indices))

    def close(self) -> None:
        """Do nothing, since there is nothing to release."""
