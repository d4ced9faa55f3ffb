"""The end of a hand: places, points, sips, rewards, and whether the match is over."""

import numpy as np
from numpy.typing import ArrayLike

from president_env.rules.events import PLACED, WON, placing_detail, record
from president_env.rules.ops import (
    Games,
    Ints,
    at_most,
    bit_length,
    each,
    first_row,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import take_place
from president_env.rules.state import MAX_SHOWN, OVER, Setup, State


@portable
def score_hand(s: State, t: Setup, g: Games) -> None:
    """Give the last seat its place, pay the hand's points and rewards, and end a won match."""
    table = first_row(g, t.players)
    take_place(s, t, g, bit_length(s.game.holding[g]) - 1, False)  # the one that is left
    for seat in each(t.players, g):
        chair = table + seat
        player, place, sips = s.seat.player[chair], s.seat.place[chair] - 1, s.seat.sips[chair]
        row = table + player
        s.player.order[table + place] = player
        s.player.score[row] += t.points[place]  # C12
        s.player.sips[row] += sips
        s.player.reward[row] = t.place_rewards[place] - t.sip_cost * sips
        s.player.last_place[row] = place
        s.player.last_score[row] = s.player.score[row]
    if t.log_size:
        for place in range(t.players):
            player = s.player.order[table + place]
            detail = placing_detail(t.points[place], s.player.seat[table + player])
            record(s, t, g, PLACED, player, detail)
    s.game.hand[g] += 1
    s.game.titled[g] = 1

    best, leaders = lead(s, t, table)
    over = (best >= t.target) & (leaders == 1) | (s.game.hand[g] == t.max_hands)  # C13
    if some(over):
        end_match(s, t, those(g, over), those(best, over), those(leaders, over))


@portable
def lead(s: State, t: Setup, table: Ints) -> tuple[Ints, Ints]:
    """Return the best score, and how many players have it."""
    best, leaders = s.player.score[table] + 0, table * 0 + 1
    for player in range(1, t.players):
        score = s.player.score[table + player]
        ahead = score > best
        leaders = where(ahead, 1, leaders + (score == best))
        best = where(ahead, score, best)
    return best, leaders


@portable
def end_match(s: State, t: Setup, g: Games, best: Ints, leaders: Ints) -> None:
    """End the match, which the `leaders` with the `best` score have won."""
    s.game.phase[g] = OVER
    table = first_row(g, t.players)
    for seat in each(t.players, g):
        row = table + s.seat.player[table + seat]
        s.seat.score[table + seat] = capped(s.player.score[row])
        if t.win_reward:
            share = (s.player.score[row] == best) / leaders
            s.player.reward[row] += share - (1 - share) / (t.players - 1)
    if t.log_size:
        for place in range(t.players):
            player = s.player.order[table + place]
            won = s.player.score[table + player] == best
            if some(won):
                record(s, t, those(g, won), WON, those(player, won), 0)


def win_shares(scores: ArrayLike) -> np.ndarray:
    """Return each player's share of the win, from final scores of shape (..., players)."""
    leading = np.equal(scores, np.max(scores, axis=-1, keepdims=True))
    return leading / leading.sum(axis=-1, keepdims=True)


@portable
def capped(number: Ints) -> Ints:
    """Return a number as an observation shows it."""
    return at_most(number, MAX_SHOWN)
