"""The tips, compiled. Imports numba."""

from typing import Any

from president_env.agents.scripted.tips import choose
from president_env.backends.jit import Kernel
from president_env.rules.ops import get_bits


@Kernel
def choose_all(at: Any, switches: Any, observations: Any, sets: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = choose(at[0], switches[0], observations, i, get_bits(sets, i, 0, 52))
