"""The compiled back end: loops over games around the portable rules. Imports numba.

Each kernel starts with the state's arrays and the setup. Row `i` of any other array belongs to game
`games[i]`. A kernel that matters for speed first picks the copy of its loop that was compiled for
this kind of table (see `tables.py`).
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.backends.base import LANES, turn_and_look, write_outcome
from president_env.backends.intrinsics import prefetch, stack_moves
from president_env.backends.jit import (
    Flags,
    FloatRows,
    Int8Rows,
    Int8s,
    Int16s,
    Int64Rows,
    Int64s,
    Kernel,
)
from president_env.backends.numba_ops import copy_moves, list_legal, moves_at
from president_env.backends.tables import (
    Records,
    SetupRecord,
    StartsRecord,
    any_starts,
    any_table,
    classic_starts,
    classic_table,
    daihinmin_starts,
    daihinmin_table,
    plain_starts,
    plain_table,
    report,
    table_with_suits,
    table_without_suits,
    unpack,
)
from president_env.encoding.fields import Starts
from president_env.encoding.versions import write_mask, write_observation
from president_env.rules.legal import acting_chair, find_legal, is_legal
from president_env.rules.ops import Ints, portable
from president_env.rules.state import GOES_ON, Deals, PlayerFields, SeatFields, Setup, State
from president_env.rules.turn import begin, forced_move, take_turn

# A loop starts loading the state of the game that is so many rows ahead, which hides the wait for
# memory. An observation takes longer than a step, so it need not look as far.
PREFETCH_AHEAD = 32
PREFETCH_AHEAD_OF_OBSERVATIONS = 8


class Steps(NamedTuple):
    """A move for each of N games, and room for what they pay and end."""

    games: np.ndarray  # (N,)
    actions: np.ndarray  # (N,)
    rewards: np.ndarray  # (N, players)
    done: np.ndarray  # (N,)


@Kernel
def begin_games(state: Records, setup: SetupRecord, deals: Int64Rows, games: Int64s) -> None:
    """Start the matches that these games' keys and match numbers name."""
    s, t = unpack(state), any_table(setup[0])
    for g in games:
        begin(s, t, deals, g)


@Kernel
def refresh(state: Records, setup: SetupRecord) -> None:
    """Find who acts and what is legal, in all games."""
    s, t = unpack(state), any_table(setup[0])
    for g in range(len(state[0])):
        find_legal(s, t, g)


@Kernel
def first_illegal(state: Records, setup: SetupRecord, games: Int64s, actions: Int64s) -> int:
    """Return the row of the first illegal action, or -1. The actions may be any numbers."""
    if setup[0].classic:
        return _first_illegal(unpack(state), classic_table(setup[0]), games, actions)
    if setup[0].daihinmin:
        return _first_illegal(unpack(state), daihinmin_table(setup[0]), games, actions)
    if setup[0].plain:
        return _first_illegal(unpack(state), plain_table(setup[0]), games, actions)
    return _first_illegal(unpack(state), any_table(setup[0]), games, actions)


@portable
def _first_illegal(s: State, t: Setup, games: np.ndarray, actions: np.ndarray) -> int:
    for i in range(len(games)):
        if not (0 <= actions[i] < t.actions and is_legal(s, t, games[i], actions[i])):
            return i
    return -1


@Kernel
def step(
    state: Records,
    setup: SetupRecord,
    deals: Int64Rows,
    restart: bool,
    skip_forced: bool,
    games: Int64s,
    actions: Int64s,
    rewards: FloatRows,
    done: Flags,
) -> None:
    """Make one move in each game. With `skip_forced`, -1 makes only the forced moves of a start."""
    s, t = unpack(state), any_table(setup[0])
    steps = Steps(games, actions, rewards, done)
    if t.classic and not skip_forced:
        _step_all(s, classic_table(setup[0]), deals, restart, False, steps)
    elif t.daihinmin and not skip_forced:
        _step_all(s, daihinmin_table(setup[0]), deals, restart, False, steps)
    elif t.plain:
        _step_all(s, plain_table(setup[0]), deals, restart, skip_forced, steps)
    else:
        _step_all(s, t, deals, restart, skip_forced, steps)


@portable
def _step_all(
    s: State, t: Setup, deals: Deals, restart: bool, skip_forced: bool, steps: Steps
) -> None:
    for i in range(len(steps.games)):
        coming = steps.games[_row_ahead(steps.games, i, PREFETCH_AHEAD)]
        _prefetch_game(s.seat, t, coming)
        _prefetch_game(s.player, t, coming)  # few turns read these, but each would wait for memory

        g, action = steps.games[i], steps.actions[i]
        if skip_forced and action < 0:
            action = forced_move(s, t, g)
        else:
            s.game.ended[g] = GOES_ON
        # Where `skip_forced` is a constant False, the compiler sees that this runs exactly once.
        has_move = action >= 0 or not skip_forced
        while has_move:
            take_turn(s, t, deals, g, action, restart)
            action = forced_move(s, t, g) if skip_forced else -1
            has_move = action >= 0
        report(s, t, g, steps.rewards, steps.done, i)


@portable
def _row_ahead(games: np.ndarray, i: int, rows: int) -> Ints:
    """Return the row that comes so many after row `i`, or else the last."""
    return np.uint64(min(i + rows, len(games) - 1))


@portable
def _prefetch_game(records: SeatFields | PlayerFields, t: Setup, g: int) -> None:
    """Start loading a game's rows into the processor's cache."""
    for row in range(t.players):
        prefetch(records, g * t.players + row)


@Kernel
def outcome(
    state: Records, setup: SetupRecord, games: Int64s, places: Int64s, scores: Int64s
) -> None:
    """Write the latest step's places and scores, each flat from shape (N, players)."""
    s, t = unpack(state), any_table(setup[0])
    for i in range(len(games)):
        write_outcome(s, t, games[i], places, scores, i)


@Kernel
def observe(
    state: Records, setup: SetupRecord, at: StartsRecord, games: Int64s, who: Int64s, out: Int8Rows
) -> None:
    """Write `out` (N, D) as the players `who` (N,) see it or, without any, as whoever acts does."""
    s = unpack(state)
    if setup[0].classic and at[0].version == 0:
        _observe_all(s, classic_table(setup[0]), classic_starts(at[0]), games, who, out)
    elif setup[0].daihinmin:
        _observe_all(s, daihinmin_table(setup[0]), daihinmin_starts(at[0]), games, who, out)
    elif setup[0].plain and at[0].version == 1:
        _observe_all(s, plain_table(setup[0]), plain_starts(at[0]), games, who, out)
    else:
        _observe_all(s, any_table(setup[0]), any_starts(at[0]), games, who, out)


@portable
def _observe_all(
    s: State, t: Setup, at: Starts, games: np.ndarray, who: np.ndarray, out: np.ndarray
) -> None:
    # Each seat is found a game ahead, since nearly all of an observation would wait for it.
    seat = _observer(s, t, games, who, 0) if len(games) else 0
    for i in range(len(games)):
        following = _observer(s, t, games, who, _row_ahead(games, i, 1))
        _prefetch_game(s.seat, t, games[_row_ahead(games, i, PREFETCH_AHEAD_OF_OBSERVATIONS)])
        write_observation(s, t, at, games[i], seat, out, i)
        seat = following


@portable
def _observer(s: State, t: Setup, games: np.ndarray, who: np.ndarray, i: Ints) -> Ints:
    """Return the seat whose view goes into row `i`."""
    g = games[i]
    return np.int64(s.player.seat[g * t.players + who[i]] if len(who) else s.game.turn[g])


@Kernel
def masks(
    state: Records, setup: SetupRecord, at: StartsRecord, games: Int64s, out: Int8Rows
) -> None:
    """Write the masks of whoever acts into `out` (N, A)."""
    if setup[0].suits:
        _mask_all(unpack(state), table_with_suits(setup[0]), any_starts(at[0]), games, out)
    elif setup[0].classic and at[0].version == 0:
        _mask_all(unpack(state), classic_table(setup[0]), classic_starts(at[0]), games, out)
    elif setup[0].plain and at[0].version == 1:
        _mask_all(unpack(state), plain_table(setup[0]), plain_starts(at[0]), games, out)
    else:
        _mask_all(unpack(state), table_without_suits(setup[0]), any_starts(at[0]), games, out)


@portable
def _mask_all(s: State, t: Setup, at: Starts, games: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(games)):
        if t.jokers:  # their moves are worked out from the hand
            prefetch(s.seat, acting_chair(s, t, games[_row_ahead(games, i, PREFETCH_AHEAD)]))
        write_mask(s, t, at, games[i], out, i)


@Kernel
def list_moves(
    state: Records, setup: SetupRecord, games: Int64s, moves: Int16s, counts: Int64s
) -> int:
    """Write a suited table's lists end to end. Return the longest's length, or -1 without room."""
    if setup[0].daihinmin:
        return _list_all(unpack(state), daihinmin_table(setup[0]), games, moves, counts)
    return _list_all(unpack(state), table_with_suits(setup[0]), games, moves, counts)


@portable
def _list_all(s: State, t: Setup, games: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> int:
    one_list = stack_moves()
    end = longest = 0
    for i in range(len(games)):
        prefetch(s.seat, acting_chair(s, t, games[_row_ahead(games, i, PREFETCH_AHEAD)]))
        count = list_legal(s, t, games[i], one_list)
        counts[i] = count
        if end + count + LANES > len(moves):
            return -1
        copy_moves(moves_at(moves, end, count), one_list, count)
        end += count
        longest = max(longest, count)
    return longest


@Kernel
def list_masks(masks: Int8Rows, moves: Int16s, counts: Int64s) -> int:
    """Write masks as such lists, and return the longest's length. `moves` has room for them all."""
    end = longest = 0
    for i in range(len(masks)):
        start = end
        for action in range(masks.shape[1]):  # without a branch, which would be mispredicted
            moves[end] = action
            end += masks[i, action]
        counts[i] = end - start
        longest = max(longest, end - start)
    return longest


@Kernel
def pad_lists(moves: Int16s, counts: Int64s, width: int, out: Int16s) -> None:
    """Copy such lists into rows of this width. `out` is all -1, with `LANES` more at its end."""
    start = 0
    for i, count in enumerate(counts):
        copy_moves(moves_at(out, i * width, count), moves_at(moves, start, count), count)
        start += count


@functools.partial(Kernel, keep_gil=True)
def single_turn(
    state: Records,
    setup: SetupRecord,
    at: StartsRecord,
    deals: Int64Rows,
    action: int,
    observation: Int8s,
    mask: Int8s,
) -> int:
    """Play a whole turn of game 0 in one call, because each call costs more than the turn."""
    s, t = unpack(state), any_table(setup[0])
    return turn_and_look(s, t, any_starts(at[0]), deals, action, observation, mask)
