"""The compiled back end: loops over games around the portable rules. Imports numba.

Each kernel starts with the state's four arrays and the setup. Row `i` of any other array belongs
to game `games[i]`.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from president_env.backends.base import turn_and_look, write_outcome
from president_env.backends.intrinsics import local_copy, plain, prefetch
from president_env.backends.jit import Kernel
from president_env.encoding.versions import encoding_of, starts, write_mask, write_observation
from president_env.options import PRESETS
from president_env.rules.legal import is_legal
from president_env.rules.ops import portable
from president_env.rules.play_rules import play_rules_word
from president_env.rules.state import GOES_ON, OVER, Setup, State
from president_env.rules.turn import begin, forced_move, take_turn

_BLOCK = 62
_CLASSIC = play_rules_word(PRESETS["classic"])
_CLASSIC_AT = starts(encoding_of(PRESETS["classic"]))


@portable
def unpack(game: Any, seat: Any, player: Any, log: Any) -> State:
    return State(plain(game), plain(seat), plain(player), log)


@Kernel
def begin_games(
    game: Any, seat: Any, player: Any, log: Any, setup: Any, deals: Any, games: Any
) -> None:
    s, t = unpack(game, seat, player, log), local_copy(setup[0])
    for g in games:
        begin(s, t, deals, g)


@Kernel
def first_illegal(
    game: Any, seat: Any, player: Any, log: Any, setup: Any, games: Any, actions: Any
) -> int:
    s, t = unpack(game, seat, player, log), local_copy(setup[0])
    for i in range(len(games)):
        if not (0 <= actions[i] < t.actions and is_legal(s, t, games[i], actions[i])):
            return i
    return -1


@Kernel
def step(
    game: Any,
    seat: Any,
    player: Any,
    log: Any,
    setup: Any,
    deals: Any,
    restart: bool,
    skip_forced: bool,
    games: Any,
    actions: Any,
    rewards: Any,
    ended: Any,
) -> None:
    """An action of -1 makes only the forced moves, at the start of a match."""
    s, t = unpack(game, seat, player, log), local_copy(setup[0])
    rows = games, actions, rewards, ended
    if _is_classic(t) and not skip_forced:
        _step_all(s, _as_classic(t), deals, restart, False, rows)
    else:
        _step_all(s, t, deals, restart, skip_forced, rows)


@portable
def _is_classic(t: Setup) -> bool:
    switched_on = t.suits or t.equal_rank or t.jack_back or t.eights_clear
    return (
        t.players == 4
        and t.possible_rules == _CLASSIC
        and not (switched_on or t.jokers > 0 or t.log_size > 0)
    )


@portable
def _as_classic(t: Setup) -> Setup:
    """The same setup as constants, so that LLVM drops the house rules from what follows."""
    t.players, t.possible_rules, t.log_size, t.jokers = 4, _CLASSIC, 0, 0
    t.suits, t.equal_rank, t.jack_back, t.eights_clear = False, False, False, False
    return t


@portable
def _step_all(s: State, t: Setup, deals: Any, restart: bool, skip_forced: bool, rows: Any) -> None:
    games, actions, rewards, ended = rows
    # Whether a move is a pass is a coin toss to the processor, and a wrong guess costs as much as
    # the move. So each block of games makes its passes first, and then its other moves.
    for start in range(0, len(games), _BLOCK):
        count, passes = min(_BLOCK, len(games) - start), 0
        for i in range(count):
            passes |= (actions[start + i] == t.pass_action) << i
        for group in (passes, passes ^ (1 << count) - 1):
            while group:
                i = start + trailing_zeros(group)
                group &= group - 1
                g, action = games[i], actions[i]
                coming = games[min(i + _BLOCK, len(games) - 1)]
                for seat in range(t.players):
                    prefetch(s.seat, coming * t.players + seat)
                if skip_forced and action < 0:
                    action = forced_move(s, t, g)
                else:
                    s.game.ended[g] = GOES_ON
                while action >= 0:
                    take_turn(s, t, deals, g, action, restart)
                    action = forced_move(s, t, g) if skip_forced else -1
                _report(s, t, g, rewards, ended, i)


@portable
def _report(s: State, t: Setup, g: int, rewards: Any, ended: Any, i: int) -> None:
    if s.game.ended[g] != GOES_ON:
        ended[i] = s.game.ended[g]
        for player in range(t.players):
            rewards[i, player] = s.player.reward[g * t.players + player]


@functools.cache
def playing(choose: Callable[..., Any]) -> Kernel:
    """The kernel in which a script plays on at each table, with no return to Python."""

    def play(
        game: Any,
        seat: Any,
        player: Any,
        log: Any,
        setup: Any,
        deals: Any,
        restart: bool,
        skip_forced: bool,
        at: Any,
        settings: Any,
        games: Any,
        seats: Any,
        view: Any,
        mask: Any,
        chosen: Any,
        rewards: Any,
        ended: Any,
    ) -> None:
        s, t, at = unpack(game, seat, player, log), local_copy(setup[0]), local_copy(at[0])
        # A turn at each table of a block, since the processor overlaps only what is independent.
        for start in range(0, len(games), len(view)):
            going = (1 << min(len(view), len(games) - start)) - 1
            for g in games[start : start + len(view)]:
                s.game.ended[g] = GOES_ON
            while going:
                left = going
                while left:
                    k, left = trailing_zeros(left), left & left - 1
                    g = games[start + k]
                    stopped = (s.game.ended[g] != GOES_ON) | (s.game.phase[g] == OVER)
                    going ^= (stopped | (seats[start + k, s.game.actor[g]] < 0)) << k
                left = going
                while left:
                    k, left = trailing_zeros(left), left & left - 1
                    g = games[start + k]
                    write_observation(s, t, at, g, s.game.turn[g], view, k)
                    write_mask(s, t, at, g, mask, k)
                left = going
                while left:
                    k, left = trailing_zeros(left), left & left - 1
                    who = seats[start + k, s.game.actor[games[start + k]]]
                    chosen[k] = choose(at, settings[who], view, mask, k)
                left = going
                while left:
                    k, left = trailing_zeros(left), left & left - 1
                    g, action = games[start + k], chosen[k]
                    if not (0 <= action < t.actions and is_legal(s, t, g, action)):
                        raise RuntimeError("A script chose an illegal move.")
                    while action >= 0:
                        take_turn(s, t, deals, g, action, restart)
                        action = forced_move(s, t, g) if skip_forced else -1
                    _report(s, t, g, rewards, ended, start + k)

    return Kernel(play, beside=choose)


@Kernel
def outcome(
    game: Any, seat: Any, player: Any, log: Any, setup: Any, games: Any, places: Any, scores: Any
) -> None:
    s, t = unpack(game, seat, player, log), local_copy(setup[0])
    for i in range(len(games)):
        write_outcome(s, t, games[i], places, scores, i)


@Kernel
def observe(
    game: Any, seat: Any, player: Any, log: Any, setup: Any, at: Any, games: Any, who: Any, out: Any
) -> None:
    s, t, at = unpack(game, seat, player, log), local_copy(setup[0]), local_copy(at[0])
    if _is_classic(t) and at.version == 0:
        _observe_all(s, _as_classic(t), _CLASSIC_AT[0], games, who, out)
    else:
        _observe_all(s, t, at, games, who, out)


@portable
def _observe_all(s: State, t: Setup, at: Any, games: Any, who: Any, out: Any) -> None:
    for i in range(len(games)):
        g = games[i]
        seat = s.player.seat[g * t.players + who[i]] if len(who) else s.game.turn[g]
        write_observation(s, t, at, g, seat, out, i)


@Kernel
def masks(
    game: Any, seat: Any, player: Any, log: Any, setup: Any, at: Any, games: Any, out: Any
) -> None:
    s, t, at = unpack(game, seat, player, log), local_copy(setup[0]), local_copy(at[0])
    for i in range(len(games)):
        write_mask(s, t, at, games[i], out, i)


@functools.partial(Kernel, keep_gil=True)
def single_turn(
    game: Any,
    seat: Any,
    player: Any,
    log: Any,
    setup: Any,
    at: Any,
    deals: Any,
    action: int,
    observation: Any,
    mask: Any,
) -> int:
    """A whole turn of game 0 in one call, because each call costs more than the turn."""
    s, t = unpack(game, seat, player, log), setup[0]
    return turn_and_look(s, t, at[0], deals, action, observation, mask)
