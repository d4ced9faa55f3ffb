"""The tips, compiled. Imports numba."""

from typing import Any

from president_env.agents.scripted.tips import choose
from president_env.backends.jit import Kernel


@Kernel
def choose_all(at: Any, setup: Any, switches: Any, observations: Any, masks: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = choose(at[0], setup[0], switches[0], observations, masks, i)
