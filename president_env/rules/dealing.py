"""The start of a match and of each hand: seating, the deal, and who leads."""

from president_env.rules.cards import card_count
from president_env.rules.events import record_deal
from president_env.rules.exchange import (
    all_held,
    find_holder,
    leading_seat,
    next_duty,
    pay_tribute,
)
from president_env.rules.legal import face_of
from president_env.rules.lots import draw_seats, fix_seats, sit
from president_env.rules.ops import (
    Games,
    Ints,
    clear_public,
    each,
    first_row,
    no,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import go_out, titled_seat
from president_env.rules.scoring import capped
from president_env.rules.shuffle import deal_piles
from president_env.rules.state import OPEN, PLAY, RANDOM_DEAL, Deals, Setup, State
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
    arrange_seats(s, t, g, deals)
    president, last_place = titled_seat(s, table, 0), titled_seat(s, table, t.players - 1)
    # D1. Before any hand the deal starts with player 0 (H5), who is then first in `order`.
    dealer = where(first, (president + t.players - 1) % t.players, last_place)
    if t.draw and some(first):
        dealer = where(first, draw_for_dealer(s, t, g), dealer)
    deal(s, t, g, president * later if t.from_president else dealer + 1)  # U11, D2
    if len(deals) > 0:
        fix_deal(s, t, g, deals)
    pick_up_cards(s, t, g)
    if t.log_size:
        record_deal(s, t, g, dealer)

    later_leader = last_place if t.scum_leads else president  # H4, C11
    s.game.leader[g] = where(later, later_leader, (dealer + 1) % t.players)  # D2
    if t.suits:
        s.game.opener[g] = later * (t.holder_card != 0) * 1  # found when the exchange is over
    if not t.draw and some(first):
        opening = those(g, first)
        held = find_holder(s, t, opening, t.first_card)
        s.game.phase[opening] = where(held & t.must_open, OPEN, PLAY)
    if t.first_leader >= 0:
        chosen = s.game.hand[g] == 0
        s.game.leader[g] = where(chosen, s.player.seat[table + t.first_leader], s.game.leader[g])
        s.game.phase[g] = where(chosen, PLAY, s.game.phase[g])
        s.game.opener[g] = where(chosen, 0, s.game.opener[g])
    if len(deals) > 0:
        retire_empty_hands(s, t, g)
    if some(first):
        s.game.turn[g] = leading_seat(s, t, g)
    if some(later):
        g = those(g, later)
        show_titles(s, t, g)
        if t.exchange[0] + t.exchange[1] > 0:
            pay_tribute(s, t, g)
        next_duty(s, t, g)


@portable
def arrange_seats(s: State, t: Setup, g: Games, deals: Deals) -> None:
    """Set this hand's turn order: by the last finish (D10), by lot (U11), or as it is fixed."""
    if t.reseat:
        table = first_row(g, t.players)
        for place in each(t.players, g):
            sit(s, table, s.player.order[table + place], place)
    if t.shuffle_seats:
        drawing = s.game.hand[g] % t.shuffle_seats == 0
        if some(drawing):
            draw_seats(s, t, those(g, drawing))
    if len(deals) > 0:
        fixed = s.game.hand[g] < len(deals)
        if some(fixed):
            fix_seats(s, t, those(g, fixed), deals)


@portable
def draw_for_dealer(s: State, t: Setup, g: Games) -> Ints:
    """D1: everybody draws a card, and the lowest deals. Return that seat."""
    table, dealer = first_row(g, t.players), g * 0
    deal_piles(s, t, g, 0, 1)
    for player in range(1, t.players):
        lower = s.player.dealt[table + player] < s.player.dealt[table + dealer]
        dealer = where(lower, player, dealer)
    return s.player.seat[table + dealer]


@portable
def deal(s: State, t: Setup, g: Games, first_seat: Ints) -> None:
    """D2, H12: whole rounds go by player number, and only the odd cards from `first_seat` on.

    The chances are the same as card by card, and a player's cards do not depend on earlier moves.
    """
    odd_cards = deal_piles(s, t, g, s.game.hand[g] + 1, t.whole_rounds)
    if t.odd_cards > 0:
        table = first_row(g, t.players)
        for turn in each(t.odd_cards, g):
            player = s.seat.player[table + (first_seat + turn) % t.players]
            s.player.dealt[table + player] |= 1 << (odd_cards >> 6 * turn & 63)


@portable
def fix_deal(s: State, t: Setup, g: Games, deals: Deals) -> None:
    """Put the position's fixed cards, if it has any for this hand, in the place of those dealt."""
    fixed = s.game.hand[g] < len(deals)
    if some(fixed):
        g = those(g, fixed)
        for player in each(t.players, g):
            row, word = first_row(g, t.players) + player, deals[s.game.hand[g], player]
            s.player.dealt[row] = where(word < RANDOM_DEAL, word & t.deck, s.player.dealt[row])


@portable
def pick_up_cards(s: State, t: Setup, g: Games) -> None:
    """Clear the last hand away, and give each seat the cards that its player was dealt."""
    clear_table(s, t, g)
    s.game.phase[g] = PLAY
    s.game.revolution[g] = 0  # H3
    s.game.holding[g] = (1 << t.players) - 1
    if t.lead_pass:
        s.game.passes[g] = 0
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
        if t.suits:
            s.player.laid[chair] = 0
    s.game.unplayed[g] = face_of(t, t.deck if t.hand_size else all_held(s, t, g))  # H12


@portable
def retire_empty_hands(s: State, t: Setup, g: Games) -> None:
    """Players to whom a fixed deal gives nothing are out already, in the order of their seats."""
    for seat in range(t.players):
        empty = s.seat.hand[first_row(g, t.players) + seat] == 0
        if some(empty):
            go_out(s, t, those(g, empty), seat, False)


@portable
def show_titles(s: State, t: Setup, g: Games) -> None:
    """Give each seat the title of its player's place in the last hand."""
    table = first_row(g, t.players)
    for place in each(t.players, g):
        s.seat.title[table + titled_seat(s, table, place)] = place + 1
