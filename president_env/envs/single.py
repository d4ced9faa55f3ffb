"""The Gymnasium environment: one seat at one table."""

from typing import Any

import gymnasium
import numpy as np

from president_env.agents.pools import Opponents
from president_env.engine.checks import as_action
from president_env.envs.common import (
    RENDER_FPS,
    RENDER_MODES,
    check_normalisation,
    check_render_mode,
    observation_box,
    render,
    seed_or_drawn,
)
from president_env.envs.learner_seats import LearnerSeats
from president_env.envs.learner_view import LearnerView
from president_env.envs.names import Name
from president_env.errors import PresidentError
from president_env.options import RulesLike
from president_env.pickling import Picklable
from president_env.render.shown_game import ShownGame
from president_env.rules.shuffle import check_seed


class PresidentEnv(Picklable, LearnerView, gymnasium.Env):
    """One seat against agents. An episode is a match, and turns with one legal move are skipped.

    Args:
        opponents: one agent for all other seats, or one for each by rising player number from
            the learner's. Anything that `make_agent` takes; or a pool, which is a dict of those
            and their weights, drawn from for each seat and match.
        rules: a preset's name, a TOML file or a `Rules`.
        on_illegal: "substitute" a legal move and set `info["illegal_action"]`, or "raise".
        render_mode: "ansi", "human" or "rgb_array". Only the learner's hand is shown.
        options: `reward`, `sip_cost`, `backend`, `history`, `version`, the learner's number as
            `player` (by default drawn for each match), and any option of the rules.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        opponents: Opponents = "tips",
        rules: RulesLike = "classic",
        on_illegal: str = "substitute",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.render_mode = check_render_mode(render_mode)
        self._seat = LearnerSeats(1, opponents, rules, on_illegal, **options)
        self.rules, self._over = self._seat.rules, False
        self.observation_space = observation_box(self._seat.encoding)
        self.action_space = gymnasium.spaces.Discrete(self._seat.encoding.actions)

    @property
    def game(self) -> ShownGame:
        """A readable copy of the position."""
        with self._seat.lock:
            return self._seat.game(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a match. `options` may hold a position. The info says who sits where."""
        check_normalisation()
        with self._seat.lock:
            seed = None if seed is None else check_seed(seed)
            self._seat.reset(seed_or_drawn(self, seed), options)
            super().reset(seed=seed)
            self._over = False
            return self._look(False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Make the learner's move, and all that follow until the learner has a choice again."""
        with self._seat.lock:
            if self._over:
                raise PresidentError("The match is over. Call reset().")
            rewards, illegal = self._seat.step([as_action(action)], self._seat.everyone)
            self._over = bool(self._seat.over[0])
            observation, info = self._look(bool(illegal[0]))
            return observation, float(rewards[0]), self._over, False, info

    def action_masks(self) -> np.ndarray:
        """Return the mask (A,) of the learner's legal actions."""
        with self._seat.lock:
            return self._seat.masks()[0]

    def history(self) -> np.ndarray:
        """Return the hand so far (T, k), as the learner saw it. This needs `history=True`."""
        with self._seat.lock:
            return self._seat.history()[0]

    def text(self) -> str:
        """Return the learner's prompt, as `Engine.text` gives it. This needs `history=True`."""
        return self.context().text[0]

    def hidden(self) -> np.ndarray:
        """Return all hands (players, cards) by seat from the learner's. This is privileged."""
        with self._seat.lock:
            return self._seat.hidden()[0]

    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these from the next match on."""
        with self._seat.lock:
            self._seat.set_opponents(opponents, self._seat.everyone)

    def render(self) -> Any:
        """Show the table as the learner sees it."""
        return render(self.game, self.render_mode, int(self._seat.learner[0]))

    def _look(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        # The same keys at every step, since Tianshou takes a missing one for a NaN.
        info = {"action_mask": self.action_masks(), "illegal_action": illegal}
        info |= (line_up := self._seat.line_up_infos(self._seat.everyone)[0])
        # Minari takes a list for the steps of an episode, so an info must hold none.
        info |= {"seats": tuple(map(Name, line_up["seats"])), "scores": np.array(line_up["scores"])}
        return self._seat.observe()[0], info
