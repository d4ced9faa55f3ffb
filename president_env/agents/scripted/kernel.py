"""The tips, compiled. Imports numba."""

from typing import Annotated

import numpy as np

from president_env.agents.scripted.tips import SETTINGS, choose
from president_env.backends.jit import Int8Rows, Int64s, Kernel, array_of
from president_env.backends.script_kernel import playing
from president_env.backends.tables import SetupRecord, StartsRecord

playing(choose, SETTINGS)  # made here, so that it is compiled ahead with the other kernels


@Kernel
def choose_all(
    at: StartsRecord,
    setup: SetupRecord,
    switches: Annotated[np.ndarray, array_of(SETTINGS)],
    observations: Int8Rows,
    masks: Int8Rows,
    out: Int64s,
) -> None:
    """Write the tips' action for each row of `observations` (N, D) into `out` (N,)."""
    for i in range(len(out)):
        out[i] = choose(at[0], setup[0], switches[0], observations, masks, i)
