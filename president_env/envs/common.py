"""What the environments share: spaces, rendering, and standing in for an illegal action."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from president_env.encoding.v0 import Layout
from president_env.errors import one_of, require
from president_env.render.shown_game import ShownGame

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def observation_box(layout: Layout, copies: int = 1) -> spaces.Box:
    high = np.tile(layout.high, copies)
    return spaces.Box(np.zeros_like(high), high, dtype=np.int8)


def check_render_mode(render_mode: str | None) -> str | None:
    if render_mode is None:
        return None
    render_mode = one_of("render_mode", render_mode, RENDER_MODES)
    if render_mode == "rgb_array":
        require("matplotlib", "plot")
    return render_mode


def render(game: ShownGame, render_mode: str | None, seer: int | None = None) -> Any:
    """The game as `seer` may see it; by default with all hands open."""
    if render_mode == "rgb_array":
        return np.array(game._picture(seer))
    if render_mode == "ansi":
        return game._text(seer)
    if render_mode == "human":
        print(game._text(seer), end="\n\n")
    else:
        warnings.warn("render() does nothing without a render_mode.", stacklevel=3)
    return None


class Substitute:
    """The `on_illegal` choice of an environment."""

    def __init__(self, on_illegal: str, layout: Layout) -> None:
        self.wanted = one_of("on_illegal", on_illegal, ("raise", "substitute")) == "substitute"
        self._pass, self._warned = layout.pass_action, False

    def actions(self, masks: np.ndarray, reason: object) -> np.ndarray:
        """A pass where that is legal, and otherwise the lowest legal move."""
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"{reason} A legal move was played instead, as it will be from now on without "
                'a warning. Use the action mask, or on_illegal="raise".',
                stacklevel=4,
            )
        return np.where(masks[:, self._pass], self._pass, masks.argmax(axis=1))
