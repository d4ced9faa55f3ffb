"""One turn from start to finish: the rules of the other modules, in order."""

from president_env.options import Rules
from president_env.rules.dealing import start_hand, start_match
from president_env.rules.exchange import decree, give_back
from president_env.rules.legal import acting_chair, find_legal
from president_env.rules.listing import only_move
from president_env.rules.lots import STALEMATE_PASSES, draw_places, is_stalemate
from president_env.rules.ops import Games, Ints, lowest_bit, no, portable, some, those, where
from president_env.rules.places import hand_is_over
from president_env.rules.scoring import score_hand
from president_env.rules.state import (
    DECREE,
    GIVE,
    GOES_ON,
    HAND_ENDED,
    MATCH_ENDED,
    OVER,
    Deals,
    Setup,
    State,
)
from president_env.rules.tricks import clear_table, lay_cards, move_on, pass_turn


@portable
def begin(s: State, t: Setup, deals: Deals, g: Games) -> None:
    """Start the match that the state numbers."""
    s.game.ended[g] = MATCH_ENDED  # the one before it
    start_match(s, t, g)
    start_hand(s, t, g, deals)
    find_legal(s, t, g)


@portable
def take_turn(s: State, t: Setup, deals: Deals, g: Games, action: Ints, restart: bool) -> None:
    """Make a legal move. A step clears `ended` first, and finds it set if a hand has ended."""
    phase = s.game.phase[g]
    passing, giving = action == t.pass_action, phase == GIVE
    decreeing = (phase == DECREE) & t.decrees
    playing = no(giving | decreeing)
    laying = playing ^ passing
    if some(passing):
        pass_turn(s, t, those(g, passing))
    if some(laying):
        lay_cards(s, t, those(g, laying), those(action, laying))
    move_on(s, t, g, playing)
    if some(giving):
        give_back(s, t, those(g, giving), those(action, giving))
    if some(decreeing):
        decree(s, t, those(g, decreeing), those(action, decreeing))
    over = hand_is_over(s, g)
    if t.lead_pass:
        over = over | is_stalemate(s, g)
    if some(over):
        end_hand(s, t, deals, those(g, over), restart)
    find_legal(s, t, g)


@portable
def end_hand(s: State, t: Setup, deals: Deals, g: Games, restart: bool) -> None:
    """Score the hand and deal the next. After a match, `restart` begins another."""
    if t.lead_pass:
        stalled = is_stalemate(s, g)
        if some(stalled):
            draw_places(s, t, those(g, stalled), deals)
    score_hand(s, t, g)
    over = s.game.phase[g] == OVER
    s.game.ended[g] = HAND_ENDED + over
    if some(over):
        finished = those(g, over)
        if restart:
            s.game.match[finished] += 1
            start_match(s, t, finished)
        else:
            clear_table(s, t, finished)
            if not some(no(over)):
                return
            g = those(g, no(over))
    start_hand(s, t, g, deals)


@portable
def forced_move(s: State, t: Setup, g: Games) -> Ints:
    """Return the move that a step makes for a seat with no choice, or else -1.

    A step reports one hand at most. So once it has dealt, it stops short of that hand's last card.
    """
    action = only_move(s, t, g)
    dealt = s.game.ended[g] != GOES_ON
    if some(dealt):
        others = s.game.holding[g] ^ 1 << s.game.turn[g]
        if t.presidents_fall:  # P7 may put one more out
            others = others ^ lowest_bit(others)
        last_card = (s.seat.cards[acting_chair(s, t, g)] == 1) & (others == lowest_bit(others))
        laying = (action != t.pass_action) & (s.game.phase[g] != GIVE)
        action = where(dealt & last_card & laying, -1, action)
    return action


@portable
def make_forced_moves(s: State, t: Setup, deals: Deals, g: Games, restart: bool) -> None:
    """Play on until a seat has a choice."""
    while True:
        action = forced_move(s, t, g)
        forced = action >= 0
        if not some(forced):
            return
        g = those(g, forced)
        take_turn(s, t, deals, g, those(action, forced), restart)


def most_turns_a_card(rules: Rules) -> int:
    """Return the most turns that can go by for each card laid, which is when everybody passes."""
    return STALEMATE_PASSES if rules.lead_pass else rules.players + rules.own_play
