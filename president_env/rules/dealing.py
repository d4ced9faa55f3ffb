"""The start of a match and of each hand: seating, the deal, and who leads."""

from president_env.rules.cards import THREE_OF_CLUBS, card_count
from president_env.rules.events import record_deal
from president_env.rules.exchange import leading_seat, next_duty, pay_tribute, titled_seat
from president_env.rules.legal import face_of
from president_env.rules.ops import (
    Games,
    Ints,
    clear_public,
    each,
    first_row,
    lowest_bit,
    no,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import go_out
from president_env.rules.scoring import capped
from president_env.rules.shuffle import deal_piles
from president_env.rules.state import OPEN, PLAY, Deals, Setup, State
from president_env.rules.tricks import clear_table


@portable
def start_match(s: State, t: Setup, g: Games) -> None:
    """Forget the last match. `start_hand` must follow."""
    s.game.hand[g] = 0
    s.game.titled[g] = t.first_titled
    s.game.play_rules[g] = t.play_rules  # D11: decrees end with the match
    for player in each(t.players, g):
        row = first_row(g, t.players) + player
        s.seat.player[row] = player
        s.player.seat[row] = player
        s.player.order[row] = t.first_order[player]
        s.player.score[row] = t.first_scores[player]
        s.player.sips[row] = 0


@portable
def start_hand(s: State, t: Setup, g: Games, deals: Deals) -> None:
    """Deal the next hand, from `deals` while they last, and go on to the first decision."""
    table, later = first_row(g, t.players), s.game.titled[g] == 1
    first = no(later)
    if t.reseat:
        reseat(s, t, g)

    last_place = titled_seat(s, table, t.players - 1)
    dealer = last_place  # D1. Before any hand that is the last seat, so player 0 is first (H5).
    if t.draw and some(first):
        dealer = where(first, draw_for_dealer(s, t, g), dealer)
    deal(s, t, g, dealer)
    if len(deals) > 0:
        fix_deal(s, t, g, deals)
    pick_up_cards(s, t, g)
    if t.log_size:
        record_deal(s, t, g, dealer)

    later_leader = last_place if t.scum_leads else titled_seat(s, table, 0)  # H4, C11
    s.game.leader[g] = where(later, later_leader, (dealer + 1) % t.players)  # D2
    if not t.draw and some(first):
        find_opener(s, t, those(g, first))
    if t.first_leader >= 0:
        chosen = s.game.hand[g] == 0
        s.game.leader[g] = where(chosen, s.player.seat[table + t.first_leader], s.game.leader[g])
        s.game.phase[g] = where(chosen, PLAY, s.game.phase[g])
    if len(deals) > 0:
        retire_empty_hands(s, t, g)
    if some(first):
        s.game.turn[g] = leading_seat(s, g)
    if some(later):
        g = those(g, later)
        show_titles(s, t, g)
        if t.exchange[0] + t.exchange[1] > 0:
            pay_tribute(s, t, g)
        next_duty(s, t, g)


@portable
def reseat(s: State, t: Setup, g: Games) -> None:
    """D10: the finishing order becomes the turn order."""
    table = first_row(g, t.players)
    for place in each(t.players, g):
        player = s.player.order[table + place]
        s.seat.player[table + place] = player
        s.player.seat[table + player] = place


@portable
def draw_for_dealer(s: State, t: Setup, g: Games) -> Ints:
    """D1: everybody draws a card, and the lowest deals."""
    table, dealer = first_row(g, t.players), g * 0
    deal_piles(s, t, g, 0, 1)
    for player in range(1, t.players):
        lower = s.player.dealt[table + player] < s.player.dealt[table + dealer]
        dealer = where(lower, player, dealer)
    return dealer


@portable
def deal(s: State, t: Setup, g: Games, dealer: Ints) -> None:
    """D2, H12. Whole rounds go by player number and only the odd cards from the dealer's left.

    The odds are the same as card by card, and a player's cards do not depend on earlier moves.
    """
    odd_cards = deal_piles(s, t, g, s.game.hand[g] + 1, t.whole_rounds)
    if t.odd_cards > 0:
        table = first_row(g, t.players)
        for turn in each(t.odd_cards, g):
            player = s.seat.player[table + (dealer + 1 + turn) % t.players]
            s.player.dealt[table + player] |= 1 << (odd_cards >> 6 * turn & 63)


@portable
def fix_deal(s: State, t: Setup, g: Games, deals: Deals) -> None:
    fixed = s.game.hand[g] < len(deals)
    if some(fixed):
        g = those(g, fixed)
        for player in each(t.players, g):
            s.player.dealt[first_row(g, t.players) + player] = deals[s.game.hand[g], player]


@portable
def pick_up_cards(s: State, t: Setup, g: Games) -> None:
    clear_table(s, t, g)
    s.game.phase[g] = PLAY
    s.game.revolution[g] = 0  # H3
    s.game.holding[g] = (1 << t.players) - 1
    s.game.unplayed[g] = face_of(t, t.deck if t.hand_size else all_dealt(s, t, g))  # H12
    table = first_row(g, t.players)
    for seat in each(t.players, g):
        chair = table + seat
        player_row = table + s.seat.player[chair]
        hand = s.player.dealt[player_row]
        clear_public(s.seat, chair)
        s.seat.hand[chair] = hand
        s.seat.gave[chair] = 0
        s.seat.got[chair] = 0
        s.seat.jokers_played[chair] = 0
        s.seat.cards[chair] = card_count(hand)
        s.seat.score[chair] = capped(s.player.score[player_row])


@portable
def all_dealt(s: State, t: Setup, g: Games) -> Ints:
    table = first_row(g, t.players)
    cards = s.player.dealt[table]
    for player in range(1, t.players):
        cards |= s.player.dealt[table + player]
    return cards


@portable
def find_opener(s: State, t: Setup, g: Games) -> None:
    """C3. If a fixed deal leaves out the 3♣, the holder of the lowest card leads any set."""
    table, cards = first_row(g, t.players), all_dealt(s, t, g)
    dealt = cards & THREE_OF_CLUBS != 0
    card, opener = where(dealt, THREE_OF_CLUBS, lowest_bit(cards)), g * 0
    for seat in range(1, t.players):
        opener = where(s.seat.hand[table + seat] & card != 0, seat, opener)
    s.game.leader[g] = opener
    s.game.phase[g] = where(dealt, OPEN, PLAY)


@portable
def retire_empty_hands(s: State, t: Setup, g: Games) -> None:
    """Players to whom a fixed deal gives nothing are out already, in the order of their seats."""
    for seat in range(t.players):
        empty = s.seat.hand[first_row(g, t.players) + seat] == 0
        if some(empty):
            go_out(s, t, those(g, empty), seat, False)


@portable
def show_titles(s: State, t: Setup, g: Games) -> None:
    table = first_row(g, t.players)
    for place in each(t.players, g):
        s.seat.title[table + titled_seat(s, table, place)] = place + 1
