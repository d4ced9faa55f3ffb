"""The kernel in which scripted agents play on, with no Python between their moves. Imports numba.

It takes a turn at each game of a block before the next turn at any, since the processor overlaps
only work that is independent. A set of a block's games is a word, with bit `k` for its game `k`.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from president_env.backends.jit import (
    Flags,
    FloatRows,
    Int8Rows,
    Int64Rows,
    Int64s,
    Kernel,
    array_of,
)
from president_env.backends.tables import (
    Records,
    SetupRecord,
    StartsRecord,
    any_starts,
    classic_starts,
    classic_table,
    report,
    table_without_suits,
    unpack,
)
from president_env.encoding.fields import Starts
from president_env.encoding.versions import write_mask, write_observation
from president_env.rules.legal import is_legal
from president_env.rules.ops import portable
from president_env.rules.state import GOES_ON, OVER, Deals, Setup, State
from president_env.rules.turn import forced_move, take_turn


class Play(NamedTuple):
    """What one call is to do, for N games."""

    games: np.ndarray  # (N,)
    seats: np.ndarray  # (N, players): an index into `settings`, or -1 for a seat of the caller's
    settings: np.ndarray  # a record for each script
    deals: Deals
    restart: bool
    skip_forced: bool
    rewards: np.ndarray  # (N, players), which it writes
    done: np.ndarray  # (N,), likewise


class Block(NamedTuple):
    """Room for a turn at each game of a block."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray


@portable
def _without_lowest(games: int) -> int:
    return games & games - 1


@portable
def _play_all(choose: Any, s: State, t: Setup, at: Starts, play: Play, block: Block) -> None:
    """Let the script `choose` move in each game, until its hand ends or the caller is to act."""
    for start in range(0, len(play.games), len(block.actions)):
        games = play.games[start : start + len(block.actions)]
        for g in games:
            s.game.ended[g] = GOES_ON
        moving = (1 << len(games)) - 1
        skip_forced = False  # the step before has made any forced move
        while moving:
            forced, asked = _sort_out(s, t, play, start, moving, skip_forced, block)
            _show(s, t, at, games, asked, block)
            passing = _ask(choose, s, t, at, play, start, asked, block)
            moving = forced | asked
            _move(s, t, play, games, moving, forced | passing, block)
            skip_forced = play.skip_forced
        for k, g in enumerate(games):
            report(s, t, g, play.rewards, play.done, start + k)


@portable
def _sort_out(
    s: State, t: Setup, play: Play, start: int, games: int, skip_forced: bool, block: Block
) -> tuple[int, int]:
    """Return the games that have a forced move, which it notes, and those in which to ask."""
    forced = asked = 0
    while games:
        k = trailing_zeros(games)
        games = _without_lowest(games)
        g = play.games[start + k]
        action = forced_move(s, t, g) if skip_forced else -1
        block.actions[k] = action
        in_play = (s.game.ended[g] == GOES_ON) & (s.game.phase[g] != OVER)
        scripts_turn = play.seats[start + k, s.game.actor[g]] >= 0
        forced |= (action >= 0) << k
        asked |= (in_play & scripts_turn & (action < 0)) << k
    return forced, asked


@portable
def _show(s: State, t: Setup, at: Starts, games: np.ndarray, asked: int, block: Block) -> None:
    """Write the observation and the mask of each game in which a script is asked."""
    while asked:
        k = trailing_zeros(asked)
        asked = _without_lowest(asked)
        write_observation(s, t, at, games[k], s.game.turn[games[k]], block.observations, k)
        write_mask(s, t, at, games[k], block.masks, k)


@portable
def _ask(
    choose: Any, s: State, t: Setup, at: Starts, play: Play, start: int, asked: int, block: Block
) -> int:
    """Note the script's action in each of these games, and return those in which it passes."""
    passing = 0
    while asked:
        k = trailing_zeros(asked)
        asked = _without_lowest(asked)
        g = play.games[start + k]
        settings = play.settings[play.seats[start + k, s.game.actor[g]]]
        action = choose(at, t, settings, block.observations, block.masks, k)
        if not (0 <= action < t.actions and is_legal(s, t, g, action)):
            raise RuntimeError("A script chose an illegal move.")
        block.actions[k] = action
        passing |= (action == t.pass_action) << k
    return passing


@portable
def _move(
    s: State, t: Setup, play: Play, games: np.ndarray, moving: int, passing: int, block: Block
) -> None:
    """Make the noted moves. The passes go first, so that the processor guesses the branches."""
    while moving:
        k = trailing_zeros(moving & passing or moving)
        moving ^= 1 << k
        take_turn(s, t, play.deals, games[k], block.actions[k], play.restart)


@functools.cache
def playing(choose: Callable[..., Any], settings_type: np.dtype) -> Kernel:
    """Return the kernel for one script, at tables without suits."""

    def play(
        state: Records,
        setup: SetupRecord,
        deals: Int64Rows,
        restart: bool,
        skip_forced: bool,
        at: StartsRecord,
        settings: Annotated[np.ndarray, array_of(settings_type)],
        games: Int64s,
        seats: Int64Rows,
        rewards: FloatRows,
        done: Flags,
        observations: Int8Rows,
        masks: Int8Rows,
        actions: Int64s,
    ) -> None:
        s, block = unpack(state), Block(observations, masks, actions)
        task = Play(games, seats, settings, deals, restart, skip_forced, rewards, done)
        if setup[0].classic and at[0].version == 0:
            _play_all(choose, s, classic_table(setup[0]), classic_starts(at[0]), task, block)
        else:
            _play_all(choose, s, table_without_suits(setup[0]), any_starts(at[0]), task, block)

    play.__module__ = choose.__module__  # each script's kernel has a name of its own in the cache
    return Kernel(play)
