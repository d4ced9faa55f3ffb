"""What the environments share: spaces, rendering, and standing in for an illegal action."""

import inspect
import sys
import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from president_env.agents.seating import substitutes
from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, one_of, require
from president_env.pickling import Picklable
from president_env.render.shown_game import ShownGame, as_picture, as_text

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


class NotStartedError(PresidentError, AttributeError):
    """The error before a reset. It is an AttributeError too, so `hasattr(env, "game")` answers."""

    def __init__(self, message: str = "Call reset() first.") -> None:
        super().__init__(message)


def seed_or_drawn(env: Any, seed: Any) -> Any:
    """Return the seed or, without one, a draw from a generator that was assigned to `np_random`.

    Gymnasium marks such a generator with the seed -1.
    """
    if seed is None and env.np_random_seed == -1:
        return int(env.np_random.integers(2**63))
    return seed


def observation_box(encoding: Encoding, copies: int = 1, dtype: Any = np.int8) -> spaces.Box:
    """Return the space of one observation, or of so many end to end."""
    name = getattr(dtype, "__name__", str(dtype))
    high = np.tile(encoding.high, copies).astype(one_of("dtype", name, ("int8", "float32")))
    return spaces.Box(np.zeros_like(high), high, dtype=high.dtype.type)


def check_normalisation() -> None:
    """Refuse a reset by SB3's `VecNormalize`, if that would train on observations of whole numbers.

    SB3 stores observations in the space's type, so the policy would learn from other inputs than it
    acted on. A wrapper never makes itself known to what it wraps, so it is found among the callers.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_qualname != "VecNormalize.reset":
        frame = frame.f_back
    wrapper = frame.f_locals["self"] if frame else None
    if (
        wrapper
        and wrapper.training
        and wrapper.norm_obs
        and wrapper.observation_space.dtype == np.int8
    ):
        raise PresidentError(
            "Under VecNormalize, SB3 would cut these int8 observations to whole numbers. Use "
            "PresidentVecEnv with its own dtype, or wrap the environment in "
            "gymnasium.wrappers.DtypeObservation(env, np.float32)."
        )


def check_render_mode(render_mode: str | None) -> str | None:
    """Return the mode as it is spelt here, or raise if it is unknown or lacks its extra."""
    if render_mode is None:
        return None
    render_mode = one_of("render_mode", render_mode, RENDER_MODES)
    if render_mode == "rgb_array":
        require("matplotlib", "plot")
    return render_mode


def render(game: ShownGame, render_mode: str | None, seer: int | None = None) -> Any:
    """Show the game as `seer` may see it; by default with all hands open."""
    if render_mode == "rgb_array":
        return np.array(as_picture(game, seer))
    if render_mode == "ansi":
        return as_text(game, seer)
    if render_mode == "human":
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # which may lack the suits
        print(as_text(game, seer).encode(encoding, "replace").decode(encoding), end="\n\n")
    else:
        warnings.warn("render() does nothing without a render_mode.", stacklevel=3)
    return None


class Substitute(Picklable):
    """The `on_illegal` choice of an environment."""

    def __init__(self, on_illegal: str, encoding: Encoding) -> None:
        self.wanted = one_of("on_illegal", on_illegal, ("raise", "substitute")) == "substitute"
        self._pass, self._warned = encoding.pass_action, False

    def actions(self, legal: np.ndarray, reason: object) -> np.ndarray:
        """Return for each list (N, K) the pass where that is legal, or else the lowest move."""
        if not self._warned:
            self._warned = True
            warnings.warn(
                f"{reason} A legal move was played instead, as it will be from now on without "
                'a warning. Use the action mask, or on_illegal="raise".',
                stacklevel=4,
            )
        return substitutes(legal, self._pass)
