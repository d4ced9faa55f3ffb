"""Between the deal and the lead of a later hand: tribute, cards given back, and the decree."""

from president_env.rules.cards import in_rising_order
from president_env.rules.events import DECREED, GAVE, TRIBUTE, move_detail, record
from president_env.rules.legal import cards_of, face_of
from president_env.rules.moves import GIVING
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    first_row,
    highest_bit,
    lookup,
    lowest_bit,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import titled_seat
from president_env.rules.play_rules import decreed
from president_env.rules.state import DECREE, GIVE, PLAY, Setup, State
from president_env.rules.tricks import first_of


@portable
def hand_over(s: State, giver: Ints, taker: Ints, cards: Ints, face: Ints, count: Ints) -> None:
    """Move cards from the `giver`'s chair to the `taker`'s."""
    s.seat.hand[giver] ^= cards
    s.seat.hand[taker] |= cards
    s.seat.gave[giver] += face
    s.seat.got[taker] += face
    s.seat.cards[giver] -= count
    s.seat.cards[taker] += count


@portable
def giving_action(card: Ints, suits: bool) -> Ints:
    """Return the action that gives one card, at a table whose moves do or do not name suits."""
    return lookup(GIVING, 54 * suits + bit_length(card | 1) - 1)


@portable
def record_gift(
    s: State, t: Setup, g: Games, kind: int, chairs: tuple[Ints, Ints], card: Ints
) -> None:
    """Record one card of the exchange. `chairs` are its giver's and its taker's."""
    (giver, taker), action = chairs, giving_action(card, t.suits)
    record(s, t, g, kind, s.seat.player[giver], move_detail(action, card, s.seat.player[taker]))


@portable
def pay_tribute(s: State, t: Setup, g: Games) -> None:
    """C9: the highest cards go up the table, and as many are owed in return."""
    table = first_row(g, t.players)
    for place in range(2):
        taker = table + titled_seat(s, table, place)
        giver = table + titled_seat(s, table, t.players - 1 - place)
        held, due = s.seat.cards[giver], t.exchange[place]
        count = where(held < due, held, due)
        hand = kept = s.seat.hand[giver]
        for paid in range(due):
            highest = highest_bit(in_rising_order(kept, clubs_lowest(t)))
            card = in_rising_order(highest, clubs_lowest(t)) * (count > paid)
            kept = kept ^ card
            if t.log_size and some(card != 0):
                paying = card != 0
                parties = those(giver, paying), those(taker, paying)
                record_gift(s, t, those(g, paying), TRIBUTE, parties, those(card, paying))
        hand_over(s, giver, taker, hand ^ kept, face_of(t, hand ^ kept), count)
        s.seat.owed[taker] = count


@portable
def known_gifts(s: State, t: Setup, chair: Ints) -> Ints:
    """Return the face of the cards that a seat knows it got. U12: tribute may be left out."""
    if not t.blind_tribute:
        return s.seat.got[chair]
    title = s.seat.title[chair]
    return s.seat.got[chair] * ((title > 2) | (title == t.players))


@portable
def give_back(s: State, t: Setup, g: Games, action: Ints) -> None:
    """C10: the seat to act gives one card back to whoever paid it tribute."""
    table = first_row(g, t.players)
    giver = table + s.game.turn[g]
    taker = table + titled_seat(s, table, t.players - s.seat.title[giver])
    card, face, _, _ = cards_of(t, s.seat.hand[giver], action)
    hand_over(s, giver, taker, card, face, 1)
    if t.log_size:
        record_gift(s, t, g, GAVE, (giver, taker), card)
    s.seat.owed[giver] -= 1
    next_duty(s, t, g)


@portable
def next_duty(s: State, t: Setup, g: Games) -> None:
    """The President gives back, then the Vice-President (C10); then comes any decree (D11)."""
    table = first_row(g, t.players)
    president, vice = titled_seat(s, table, 0), titled_seat(s, table, 1)
    president_owes, vice_owes = s.seat.owed[table + president] > 0, s.seat.owed[table + vice] > 0
    afterwards = president if t.decrees else leading_seat(s, t, g)
    s.game.turn[g] = where(president_owes, president, where(vice_owes, vice, afterwards))
    s.game.phase[g] = where(president_owes | vice_owes, GIVE, DECREE if t.decrees else PLAY)


@portable
def decree(s: State, t: Setup, g: Games, action: Ints) -> None:
    """D11: the President changes one play rule, or declines to."""
    choice = action - t.pass_action - 1
    s.game.play_rules[g] = decreed(s.game.play_rules[g], choice)
    if t.log_size:
        record(s, t, g, DECREED, s.game.actor[g], action)
    s.game.turn[g] = leading_seat(s, t, g)
    s.game.phase[g] = PLAY


@portable
def leading_seat(s: State, t: Setup, g: Games) -> Ints:
    """Return the seat that leads, as the cards now lie. A fixed deal may have left one none."""
    if t.holder_card:  # U8
        by_card = (s.game.opener[g] > 0) & (s.game.titled[g] == 1)
        if some(by_card):
            find_holder(s, t, those(g, by_card), t.holder_card)
    return first_of(s.game.holding[g], s.game.leader[g])


@portable
def all_held(s: State, t: Setup, g: Games) -> Ints:
    """Return the cards of all hands together."""
    table = first_row(g, t.players)
    cards = s.seat.hand[table]
    for seat in range(1, t.players):
        cards = cards | s.seat.hand[table + seat]
    return cards


@portable
def find_holder(s: State, t: Setup, g: Games, card: int) -> Bools:
    """C3, U8: the holder of `card` leads, or else of the lowest. Return whether it is held."""
    table, cards, swapped = first_row(g, t.players), all_held(s, t, g), clubs_lowest(t)
    held, holder = cards & card != 0, g * 0
    lowest = in_rising_order(lowest_bit(in_rising_order(cards, swapped)), swapped)
    leading = where(held, card, lowest)
    for seat in range(1, t.players):
        holder = where(s.seat.hand[table + seat] & leading != 0, seat, holder)
    s.game.leader[g] = holder
    if t.suits:
        s.game.opener[g] = holder + 1
    return held


@portable
def clubs_lowest(t: Setup) -> bool:
    """Return whether clubs count as the lowest suit: see `in_rising_order` (U1)."""
    return t.suits and not t.higher_suit
