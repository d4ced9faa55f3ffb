"""One turn from start to finish: the rules of the other modules, in order."""

from typing import Any

from president_env.encoding.v0 import write_observation
from president_env.rules.dealing import start_hand, start_match
from president_env.rules.exchange import decree, give_back
from president_env.rules.legal import find_legal, is_legal, only_move, write_mask
from president_env.rules.ops import Games, Ints, Rows, no, portable, some, those
from president_env.rules.scoring import score_hand
from president_env.rules.state import DECREE, GIVE, OVER, Setup, State
from president_env.rules.tricks import clear_table, hand_is_over, lay_set, move_on, pass_turn

# What a step reports for each game.
GOES_ON, HAND_ENDED, MATCH_ENDED = range(3)


@portable
def begin(s: State, t: Setup, deals: Any, g: Games) -> None:
    """Start the match that the state numbers."""
    start_match(s, t, g)
    start_hand(s, t, g, deals)
    find_legal(s, t, g)


@portable
def take_turn(
    s: State, t: Setup, deals: Any, g: Games, action: Ints, rewards: Any, ended: Any, restart: bool
) -> None:
    """Make a legal move. If a hand ends, adds to `rewards` and sets `ended[g]`."""
    phase = s.game.phase[g]
    passing, giving, decreeing = action == t.pass_action, phase == GIVE, phase == DECREE
    playing = no(giving | decreeing)
    laying = playing ^ passing
    if some(passing):
        pass_turn(s, t, those(g, passing))
    if some(laying):
        lay_set(s, t, those(g, laying), those(action, laying))
    move_on(s, t, g, playing)
    if some(giving):
        give_back(s, t, those(g, giving), those(action, giving))
    if some(decreeing):
        decree(s, t, those(g, decreeing), those(action, decreeing))
    over = hand_is_over(s, g)
    if some(over):
        end_hand(s, t, deals, those(g, over), rewards, ended, restart)
    find_legal(s, t, g)


@portable
def end_hand(
    s: State, t: Setup, deals: Any, g: Games, rewards: Any, ended: Any, restart: bool
) -> None:
    score_hand(s, t, g, rewards)
    over = s.game.phase[g] == OVER
    ended[g] = HAND_ENDED + over
    if some(over):
        finished = those(g, over)
        if restart:
            s.game.match[finished] += 1
            start_match(s, t, finished)
        else:
            clear_table(s, finished)
            if not some(no(over)):
                return
            g = those(g, no(over))
    start_hand(s, t, g, deals)


@portable
def play_to_choice(
    s: State, t: Setup, deals: Any, g: Games, action: Ints, rewards: Any, ended: Any, restart: bool
) -> None:
    """Make a move (none for -1), then each forced move, until a seat has a choice."""
    while True:
        moving = action >= 0
        if some(moving):
            take_turn(s, t, deals, those(g, moving), those(action, moving), rewards, ended, restart)
        action = only_move(s, t, g)
        forced = action >= 0
        if not some(forced):
            return
        g, action = those(g, forced), those(action, forced)


@portable
def turn_and_look(
    s: State, t: Setup, deals: Any, action: int, rewards: Any, ended: Any, view: Rows, mask: Rows
) -> int:
    """For one game: check and make a move, and write what the next player sees.

    Returns `4 * next player + what ended`, or -1 for an illegal move.
    """
    if not is_legal(s, t, 0, action):
        return -1
    ended[0] = GOES_ON
    take_turn(s, t, deals, 0, action, rewards, ended, False)
    write_observation(s, t, 0, -1, view, 0)
    write_mask(s, t, 0, mask, 0)
    return 4 * s.game.actor[0] + ended[0]
