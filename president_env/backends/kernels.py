"""The compiled back end: loops over games around the portable rules. Imports numba.

Each kernel starts with the state's arrays and the setup. Row `i` of any other array belongs
to game `games[i]`.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.types import Tuple

from president_env.backends.base import LANES, attributes, turn_and_look, write_outcome
from president_env.backends.intrinsics import plain, prefetch, stack_moves, values_of
from president_env.backends.jit import (
    Flags,
    FloatRows,
    Int8Rows,
    Int8s,
    Int16s,
    Int64Rows,
    Int64s,
    Kernel,
    array_of,
)
from president_env.backends.numba_ops import copy_moves, list_legal, moves_at
from president_env.encoding.fields import Starts
from president_env.encoding.versions import encoding_of, starts, write_mask, write_observation
from president_env.options import PRESETS
from president_env.rules.legal import acting_chair, find_legal, is_legal
from president_env.rules.ops import Ints, portable
from president_env.rules.setup import PLAIN, preset_play
from president_env.rules.state import (
    GAME,
    GOES_ON,
    MATCH_ENDED,
    OVER,
    PLAYER,
    SEAT,
    SETUP,
    Deals,
    PlayerFields,
    SeatFields,
    Setup,
    State,
)
from president_env.rules.turn import begin, forced_move, take_turn

_AHEAD = 32  # games
_CLASSIC = PRESETS["classic"]
_AT = starts(encoding_of(_CLASSIC))
_setup, _at = values_of(SETUP), values_of(_AT.dtype)
_classic_at = values_of(_AT.dtype, **vars(attributes(_AT)))
_classic_setup = values_of(SETUP, **preset_play("classic"))
_daihinmin_at = values_of(_AT.dtype, **vars(attributes(starts(encoding_of(PRESETS["daihinmin"])))))
_daihinmin_setup = values_of(SETUP, **preset_play("daihinmin"))
_plain_setup = values_of(SETUP, **PLAIN)
_plain_at = values_of(_AT.dtype, **vars(attributes(starts(encoding_of(_CLASSIC, 1)))))
_setup_with_suits = values_of(SETUP, suits=True)
_setup_without_suits = values_of(
    SETUP, suits=False, sequences=False, suit_lock=False, holder_card=0
)

Records: TypeAlias = Annotated[tuple, Tuple([*map(array_of, (GAME, SEAT, PLAYER, np.int32))])]
SetupRecord: TypeAlias = Annotated[np.ndarray, array_of(SETUP)]
StartsRecord: TypeAlias = Annotated[np.ndarray, array_of(_AT.dtype)]  # an encoding's `starts`


@portable
def unpack(state: Records) -> State:
    """Return the arrays of records as the state that the rules take."""
    game, seat, player, log = state
    return State(plain(game), plain(seat), plain(player), log)


@Kernel
def begin_games(state: Records, setup: SetupRecord, deals: Int64Rows, games: Int64s) -> None:
    """Start the matches that these games' keys and match numbers name."""
    s, t = unpack(state), _setup(setup[0])
    for g in games:
        begin(s, t, deals, g)


@Kernel
def refresh(state: Records, setup: SetupRecord) -> None:
    """Find who acts and what is legal, in all games."""
    s, t = unpack(state), _setup(setup[0])
    for g in range(len(state[0])):
        find_legal(s, t, g)


@Kernel
def first_illegal(state: Records, setup: SetupRecord, games: Int64s, actions: Int64s) -> int:
    """Return the row of the first illegal action, or -1. The actions may be any numbers."""
    if setup[0].classic:
        return _first_illegal(unpack(state), _classic_setup(setup[0]), games, actions)
    if setup[0].daihinmin:
        return _first_illegal(unpack(state), _daihinmin_setup(setup[0]), games, actions)
    if setup[0].plain:
        return _first_illegal(unpack(state), _plain_setup(setup[0]), games, actions)
    return _first_illegal(unpack(state), _setup(setup[0]), games, actions)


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
    s, t = unpack(state), _setup(setup[0])
    rows = games, actions, rewards, done
    if t.classic and not skip_forced:
        _step_all(s, _classic_setup(setup[0]), deals, restart, False, rows)
    elif t.daihinmin and not skip_forced:
        _step_all(s, _daihinmin_setup(setup[0]), deals, restart, False, rows)
    elif t.plain:
        _step_all(s, _plain_setup(setup[0]), deals, restart, skip_forced, rows)
    else:
        _step_all(s, t, deals, restart, skip_forced, rows)


@portable
def _step_all(
    s: State, t: Setup, deals: Deals, restart: bool, skip_forced: bool, rows: Any
) -> None:
    games, actions, rewards, done = rows
    for i in range(len(games)):
        g, action = games[i], actions[i]
        coming = games[_ahead(games, i, _AHEAD)]
        _fetch_table(s.seat, t, coming)
        _fetch_table(s.player, t, coming)  # few turns read these, but each would wait for memory
        if skip_forced and action < 0:
            action = forced_move(s, t, g)
        else:
            s.game.ended[g] = GOES_ON
        moving = action >= 0 or not skip_forced  # where that is a constant, no loop is left
        while moving:
            take_turn(s, t, deals, g, action, restart)
            action = forced_move(s, t, g) if skip_forced else -1
            moving = action >= 0
        _report(s, t, g, rewards, done, i)


@portable
def _ahead(games: np.ndarray, i: int, rows: int) -> Ints:
    """Return the row that comes so many after row `i`, or else the last."""
    return np.uint64(min(i + rows, len(games) - 1))


@portable
def _fetch_table(records: SeatFields | PlayerFields, t: Setup, g: int) -> None:
    """Start loading a game's rows into the processor's cache."""
    for row in range(t.players):
        prefetch(records, g * t.players + row)


@portable
def _report(s: State, t: Setup, g: int, rewards: np.ndarray, done: np.ndarray, i: int) -> None:
    if s.game.ended[g] != GOES_ON:
        done[i] = s.game.ended[g] == MATCH_ENDED
        for player in range(t.players):
            rewards[i, player] = s.player.reward[g * t.players + player]


@portable
def _play_all(
    choose: Any, s: State, t: Setup, at: Starts, how: Any, rows: Any, scratch: Any
) -> None:
    """Let the script `choose` move in each game, until its hand ends or the caller is to act."""
    (deals, restart, skip_forced, settings), (view, mask, chosen) = how, scratch
    games, seats, rewards, done = rows
    # A turn at each table of a block, since the processor overlaps only what is independent.
    # Each word has a bit for each of its games.
    for start in range(0, len(games), len(view)):
        block, skipping = games[start : start + len(view)], False
        going = (1 << len(block)) - 1
        for g in block:
            s.game.ended[g] = GOES_ON
        while going:
            left, forced, asked = going, 0, 0
            while left:
                k, left = trailing_zeros(left), left & left - 1
                g = block[k]
                chosen[k] = forced_move(s, t, g) if skipping else -1
                theirs = (seats[start + k, s.game.actor[g]] >= 0) & (s.game.ended[g] == GOES_ON)
                forced |= (chosen[k] >= 0) << k
                asked |= (theirs & (chosen[k] < 0) & (s.game.phase[g] != OVER)) << k
            left, going, skipping = asked, forced | asked, skip_forced
            while left:
                k, left = trailing_zeros(left), left & left - 1
                write_observation(s, t, at, block[k], s.game.turn[block[k]], view, k)
                write_mask(s, t, at, block[k], mask, k)
            left, passes = asked, forced
            while left:
                k, left = trailing_zeros(left), left & left - 1
                action = choose(
                    at, t, settings[seats[start + k, s.game.actor[block[k]]]], view, mask, k
                )
                if not (0 <= action < t.actions and is_legal(s, t, block[k], action)):
                    raise RuntimeError("A script chose an illegal move.")
                chosen[k], passes = action, passes | (action == t.pass_action) << k
            left = going
            while left:  # the passes go first, so that the processor guesses the branches right
                k = trailing_zeros(left & passes or left)
                left ^= 1 << k
                take_turn(s, t, deals, block[k], chosen[k], restart)
        for k, g in enumerate(block):
            _report(s, t, g, rewards, done, start + k)


@functools.cache
def playing(choose: Callable[..., Any], settings_type: np.dtype) -> Kernel:
    """Return the kernel in which a script plays on at tables without suits, with no Python."""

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
        view: Int8Rows,
        mask: Int8Rows,
        chosen: Int64s,
    ) -> None:
        s, rows = unpack(state), (games, seats, rewards, done)
        how, scratch = (deals, restart, skip_forced, settings), (view, mask, chosen)
        if setup[0].classic and at[0].version == 0:
            _play_all(choose, s, _classic_setup(setup[0]), _classic_at(at[0]), how, rows, scratch)
        else:
            _play_all(choose, s, _setup_without_suits(setup[0]), _at(at[0]), how, rows, scratch)

    play.__module__ = choose.__module__  # each script's kernel has a name of its own in the cache
    return Kernel(play)


@Kernel
def outcome(
    state: Records, setup: SetupRecord, games: Int64s, places: Int64s, scores: Int64s
) -> None:
    """Write the latest step's places and scores, each flat from shape (N, players)."""
    s, t = unpack(state), _setup(setup[0])
    for i in range(len(games)):
        write_outcome(s, t, games[i], places, scores, i)


@Kernel
def observe(
    state: Records, setup: SetupRecord, at: StartsRecord, games: Int64s, who: Int64s, out: Int8Rows
) -> None:
    """Write `out` (N, D) as the players `who` (N,) see it or, without any, as whoever acts does."""
    s = unpack(state)
    if setup[0].classic and at[0].version == 0:
        _observe_all(s, _classic_setup(setup[0]), _classic_at(at[0]), games, who, out)
    elif setup[0].daihinmin:
        _observe_all(s, _daihinmin_setup(setup[0]), _daihinmin_at(at[0]), games, who, out)
    elif setup[0].plain and at[0].version == 1:
        _observe_all(s, _plain_setup(setup[0]), _plain_at(at[0]), games, who, out)
    else:
        _observe_all(s, _setup(setup[0]), _at(at[0]), games, who, out)


@portable
def _observe_all(
    s: State, t: Setup, at: Starts, games: np.ndarray, who: np.ndarray, out: np.ndarray
) -> None:
    # Each seat is found a game ahead, since nearly all of an observation would wait for it.
    seat = _observer(s, t, games, who, 0) if len(games) else 0
    for i in range(len(games)):
        following = _observer(s, t, games, who, _ahead(games, i, 1))
        _fetch_table(s.seat, t, games[_ahead(games, i, _AHEAD // 4)])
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
        _mask_all(unpack(state), _setup_with_suits(setup[0]), _at(at[0]), games, out)
    elif setup[0].classic and at[0].version == 0:
        _mask_all(unpack(state), _classic_setup(setup[0]), _classic_at(at[0]), games, out)
    elif setup[0].plain and at[0].version == 1:
        _mask_all(unpack(state), _plain_setup(setup[0]), _plain_at(at[0]), games, out)
    else:
        _mask_all(unpack(state), _setup_without_suits(setup[0]), _at(at[0]), games, out)


@portable
def _mask_all(s: State, t: Setup, at: Starts, games: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(games)):
        if t.jokers:  # their moves are worked out from the hand
            prefetch(s.seat, acting_chair(s, t, games[_ahead(games, i, _AHEAD)]))
        write_mask(s, t, at, games[i], out, i)


@Kernel
def list_moves(
    state: Records, setup: SetupRecord, games: Int64s, moves: Int16s, counts: Int64s
) -> int:
    """Write a suited table's lists end to end. Return the longest's length, or -1 without room."""
    if setup[0].daihinmin:
        return _list_all(unpack(state), _daihinmin_setup(setup[0]), games, moves, counts)
    return _list_all(unpack(state), _setup_with_suits(setup[0]), games, moves, counts)


@portable
def _list_all(s: State, t: Setup, games: np.ndarray, moves: np.ndarray, counts: np.ndarray) -> int:
    found, end, most = stack_moves(), 0, 0
    for i in range(len(games)):
        prefetch(s.seat, acting_chair(s, t, games[_ahead(games, i, _AHEAD)]))
        counts[i] = count = list_legal(s, t, games[i], found)
        if end + count + LANES > len(moves):
            return -1
        copy_moves(moves_at(moves, end, count), found, count)
        end, most = end + count, max(most, count)
    return most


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
    s, t = unpack(state), _setup(setup[0])
    return turn_and_look(s, t, _at(at[0]), deals, action, observation, mask)
