"""What all kernels share: the types of their arguments, and the tables with code of their own.

A kernel is compiled once for any table, and again for some common ones. For those, the options and
the observation's offsets are constants, so the compiler drops every rule that cannot apply. Each
function here turns a `SETUP` record, or an encoding's `starts`, into the values for one such copy.
Imports numba.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np
from numba.types import Tuple

from president_env.backends.base import attributes
from president_env.backends.intrinsics import plain, values_of
from president_env.backends.jit import array_of
from president_env.encoding.versions import encoding_of, starts
from president_env.options import PRESETS
from president_env.rules.ops import portable
from president_env.rules.setup import PLAIN, preset_play
from president_env.rules.state import GAME, GOES_ON, MATCH_ENDED, PLAYER, SEAT, SETUP, Setup, State

_STARTS = starts(encoding_of(PRESETS["classic"])).dtype  # it is the same for every encoding

Records: TypeAlias = Annotated[tuple, Tuple([*map(array_of, (GAME, SEAT, PLAYER, np.int32))])]
SetupRecord: TypeAlias = Annotated[np.ndarray, array_of(SETUP)]
StartsRecord: TypeAlias = Annotated[np.ndarray, array_of(_STARTS)]


def _constant_starts(preset: str, version: int) -> Any:
    offsets = attributes(starts(encoding_of(PRESETS[preset], version)))
    return values_of(_STARTS, **vars(offsets))


any_table = values_of(SETUP)
classic_table = values_of(SETUP, **preset_play("classic"))
daihinmin_table = values_of(SETUP, **preset_play("daihinmin"))
plain_table = values_of(SETUP, **PLAIN)
table_with_suits = values_of(SETUP, suits=True)
table_without_suits = values_of(SETUP, suits=False, sequences=False, suit_lock=False, holder_card=0)

any_starts = values_of(_STARTS)
classic_starts = _constant_starts("classic", 0)
plain_starts = _constant_starts("classic", 1)
daihinmin_starts = _constant_starts("daihinmin", 2)


@portable
def unpack(state: Records) -> State:
    """Return the arrays of records as the state that the rules take."""
    game, seat, player, log = state
    return State(plain(game), plain(seat), plain(player), log)


@portable
def report(s: State, t: Setup, g: int, rewards: np.ndarray, done: np.ndarray, row: int) -> None:
    """Write what a game's step has paid, and whether it ended the match. Both start as zeros."""
    if s.game.ended[g] != GOES_ON:
        done[row] = s.game.ended[g] == MATCH_ENDED
        for player in range(t.players):
            rewards[row, player] = s.player.reward[g * t.players + player]
