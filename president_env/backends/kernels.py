"""The compiled back end: loops over games around the portable rules. Imports numba.

Row `i` of an argument belongs to game `games[i]`; `rewards` and `ended` are by game.
"""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from president_env.backends.intrinsics import local_copy, plain, prefetch
from president_env.backends.jit import kernel
from president_env.encoding.v0 import write_observation
from president_env.options import PRESETS
from president_env.rules.legal import is_legal, only_move, write_mask
from president_env.rules.ops import portable
from president_env.rules.play_rules import play_rules_word
from president_env.rules.state import Setup, State
from president_env.rules.turn import begin, take_turn, turn_and_look

_BLOCK = 62
_CLASSIC = play_rules_word(PRESETS["classic"])


@portable
def unpack(game: Any, seat: Any, player: Any) -> State:
    return State(plain(game), plain(seat), plain(player))


@kernel
def begin_games(game: Any, seat: Any, player: Any, setup: Any, deals: Any, games: Any) -> None:
    s, t = unpack(game, seat, player), local_copy(setup[0])
    for g in games:
        begin(s, t, deals, g)


@kernel
def first_illegal(
    game: Any, seat: Any, player: Any, setup: Any, games: Any, actions: Any, action_count: int
) -> int:
    s, t = unpack(game, seat, player), local_copy(setup[0])
    for i in range(len(games)):
        if not (0 <= actions[i] < action_count and is_legal(s, t, games[i], actions[i])):
            return i
    return -1


@kernel
def step(
    game: Any,
    seat: Any,
    player: Any,
    setup: Any,
    deals: Any,
    games: Any,
    actions: Any,
    rewards: Any,
    ended: Any,
    restart: bool,
    to_choice: bool,
) -> None:
    s, t = unpack(game, seat, player), local_copy(setup[0])
    if (
        t.players == 4
        and t.possible_rules == _CLASSIC
        and not (t.suits or t.equal_rank or to_choice)
    ):
        # The same code again, from which LLVM drops every house rule.
        t.players, t.possible_rules, t.suits, t.equal_rank = 4, _CLASSIC, False, False
        _step_all(s, t, deals, games, actions, rewards, ended, restart, False)
    else:
        _step_all(s, t, deals, games, actions, rewards, ended, restart, to_choice)


@portable
def _step_all(
    s: State,
    t: Setup,
    deals: Any,
    games: Any,
    actions: Any,
    rewards: Any,
    ended: Any,
    restart: bool,
    to_choice: bool,
) -> None:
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
                if to_choice and action < 0:
                    action = only_move(s, t, g)
                while action >= 0:
                    take_turn(s, t, deals, g, action, rewards, ended, restart)
                    action = only_move(s, t, g) if to_choice else -1


@kernel
def observe(game: Any, seat: Any, player: Any, setup: Any, games: Any, who: int, out: Any) -> None:
    s, t = unpack(game, seat, player), local_copy(setup[0])
    if t.players == 4 and not t.suits:  # as in `step`
        t.players, t.suits, t.card_width = 4, False, 13
        for i in range(len(games)):
            write_observation(s, t, games[i], who, out, i)
    else:
        for i in range(len(games)):
            write_observation(s, t, games[i], who, out, i)


@kernel
def masks(game: Any, seat: Any, player: Any, setup: Any, games: Any, out: Any) -> None:
    s, t = unpack(game, seat, player), local_copy(setup[0])
    for i in range(len(games)):
        write_mask(s, t, games[i], out, i)


@kernel
def single_turn(
    game: Any,
    seat: Any,
    player: Any,
    setup: Any,
    deals: Any,
    action: int,
    rewards: Any,
    ended: Any,
    observation: Any,
    mask: Any,
) -> int:
    """A whole turn of game 0 in one call, because each call costs more than the turn."""
    s, t = unpack(game, seat, player), setup[0]
    return turn_and_look(s, t, deals, action, rewards, ended, observation, mask)
