"""What is left to chance besides the deal: the turn order (U11), and a stalemate's places (U10)."""

from president_env.rules.events import STALEMATE, record
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    each,
    first_row,
    no,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import hand_is_over, take_place
from president_env.rules.shuffle import deal_piles
from president_env.rules.state import LOT_SHIFT, SEAT_SHIFT, Deals, Setup, State

STALEMATE_PASSES = 20
_FOR_SEATS, _FOR_PLACES = 1 << 22, 1 << 23  # added to the hand's number, for decks of their own


@portable
def _lot(s: State, t: Setup, table: Ints, player: Ints) -> Ints:
    """Return a player's turn, from 0, among the cards that all have just drawn."""
    own = s.player.dealt[table + player]
    lower = own * 0
    for other in range(t.players):
        lower = lower + (s.player.dealt[table + other] < own)
    return lower


@portable
def sit(s: State, table: Ints, player: Ints, seat: Ints) -> None:
    """Give a player a seat, in both directions of the lookup."""
    s.seat.player[table + seat] = player
    s.player.seat[table + player] = seat


@portable
def draw_seats(s: State, t: Setup, g: Games) -> None:
    """U11: everybody draws a card, and they sit from the lowest on."""
    deal_piles(s, t, g, s.game.hand[g] + _FOR_SEATS, 1)
    table = first_row(g, t.players)
    for player in range(t.players):
        sit(s, table, player, _lot(s, t, table, player))


@portable
def fix_seats(s: State, t: Setup, g: Games, deals: Deals) -> None:
    """Seat the players as the position says, in games whose hand is among its `deals`."""
    table = first_row(g, t.players)
    for player in each(t.players, g):
        seat = (deals[s.game.hand[g], player] >> SEAT_SHIFT & 15) - 1
        sit(s, table, player, where(seat < 0, s.player.seat[table + player], seat))


@portable
def is_stalemate(s: State, g: Games) -> Bools:
    """Return whether so many passes have followed the last play that lots decide (U10)."""
    return s.game.passes[g] >= STALEMATE_PASSES


@portable
def draw_places(s: State, t: Setup, g: Games, deals: Deals) -> None:
    """U10: those who hold cards take the places left, from the lowest card drawn on."""
    if t.log_size:
        record(s, t, g, STALEMATE, s.game.actor[g], 0)
    deal_piles(s, t, g, s.game.hand[g] + _FOR_PLACES, 1)
    if len(deals) > 0:
        _fix_lots(s, t, g, deals)
    table = first_row(g, t.players)
    for player in range(t.players):
        s.player.order[table + _lot(s, t, table, player)] = player
    for turn in range(t.players - 1):
        seat = s.player.seat[table + s.player.order[table + turn]]
        placed = (s.game.holding[g] >> seat & 1 == 1) & no(hand_is_over(s, g))
        if some(placed):
            s.game.holding[those(g, placed)] &= ~(1 << those(seat, placed))
            take_place(s, t, those(g, placed), those(seat, placed), False)


@portable
def _fix_lots(s: State, t: Setup, g: Games, deals: Deals) -> None:
    fixed = s.game.hand[g] < len(deals)
    if some(fixed):
        g = those(g, fixed)
        for player in each(t.players, g):
            row, lot = first_row(g, t.players) + player, deals[s.game.hand[g], player] >> LOT_SHIFT
            s.player.dealt[row] = where(lot & 15 == 0, s.player.dealt[row], lot & 15)
