"""The play of a hand: plays, passes, skips, and the end of a trick."""

import numpy as np

from president_env.rules.cards import (
    DECK,
    FOUR,
    JOKER,
    SINGLES,
    TWO,
    card_count,
    rank_counts,
)
from president_env.rules.events import (
    CLEARED,
    JACK_BACK,
    LOCKED,
    PASSED,
    PLAYED,
    REFILLED,
    REVOLUTION,
    SKIPPED,
    SOCIAL,
    move_detail,
    record,
    record_at,
)
from president_env.rules.legal import cards_of, counters_joker, ranks_on_top
from president_env.rules.moves import LENGTH_OF, SET_OF, SUITS_OF
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    by_rank,
    each,
    first_row,
    lookup,
    no,
    portable,
    some,
    those,
    where,
)
from president_env.rules.places import forbidden_cards, go_out, hand_is_over, topple
from president_env.rules.play_rules import (
    MATCH_SKIPS,
    PASS_LOCKS,
    QUADS_CLEAR,
    REVOLUTIONS,
    SOCIAL_FOURS,
    TWOS_CLEAR,
    in_force,
)
from president_env.rules.state import EMPTY, LONG, MAX_SHOWN, PLAY, Setup, State

CUP = 10  # D9: sips in a cup

_FIRST = np.array(
    [
        next((seat % 8 for seat in range(start, start + 8) if seats >> seat % 8 & 1), 0)
        for seats in range(256)
        for start in range(9)
    ],
    np.int64,
)


@portable
def first_of(seats: Ints, start: Ints) -> Ints:
    """Return the first of `seats` going round the table from `start`, which counts itself (C1)."""
    return lookup(_FIRST, 9 * seats + start)


@portable
def sip(s: State, t: Setup, chair: Ints, count: Ints) -> None:
    """Count sips (D8). Only where a leader may pass can they outgrow the seat's byte in a hand."""
    sips = s.seat.sips[chair]
    s.seat.sips[chair] = sips + (count & (sips < MAX_SHOWN) if t.lead_pass else count)


@portable
def pass_turn(s: State, t: Setup, g: Games) -> None:
    """The seat to act passes, and everybody learns which set it passed on."""
    seat, top = s.game.turn[g], s.game.top[g]
    chair = first_row(g, t.players) + seat
    s.game.passed[g] |= 1 << seat
    rank, size_bit = top >> 2, 1 << (top & 3)
    if t.jokers or t.sequences or t.lead_pass:  # only a pass on a rank's set has an entry
        rank, size_bit = rank % JOKER, size_bit * (rank < JOKER)
    s.seat.passed_on[by_rank(chair, rank)] |= size_bit
    sip(s, t, chair, 1)
    if t.log_size:
        record(s, t, g, PASSED, s.game.actor[g], t.pass_action)
        refill(s, t, g, seat)
    if t.own_play:  # U9: a pass on one's own play ends the trick, unless a lock leaves others in
        own = (s.game.last[g] == 1 << seat) & no(in_force(s, t, g, PASS_LOCKS))
        if some(own):
            send_round(s, t, those(g, own))
    if t.lead_pass:  # U10: if everybody passes, the turn comes round to the same leader
        s.game.passes[g] += 1
        s.game.last[g] = where(s.game.last[g] == 0, 1 << seat, s.game.last[g])


@portable
def count_played(s: State, t: Setup, chair: Ints, face: Ints, rank: Ints, size: Ints) -> None:
    """Note in the seat's public fields that it has laid these cards."""
    if t.suits:
        s.player.laid[chair] |= face
    if t.jokers:
        jokers = face >> 4 * JOKER
        s.seat.jokers_played[chair] += jokers
        rank, size = rank % JOKER, size - jokers
    if t.sequences:
        several = size != card_count(face & DECK & 15 << 4 * rank)
        size = size * no(several)
        if some(several):
            chairs, counts = those(chair, several), rank_counts(those(face, several))
            for other in range(13):
                s.seat.played[by_rank(chairs, other)] += counts >> 4 * other & 1
    s.seat.played[by_rank(chair, rank)] += size


@portable
def lay_cards(s: State, t: Setup, g: Games, action: Ints) -> None:
    """The seat to act lays a set or a sequence, and goes out if that was the last of its cards."""
    seat = s.game.turn[g]
    chair, bit = first_row(g, t.players) + seat, 1 << seat
    hand = s.seat.hand[chair]
    cards, face, rank, size = cards_of(t, hand, action)
    s.seat.hand[chair] = hand ^ cards
    s.seat.cards[chair] -= size
    s.game.unplayed[g] -= face
    count_played(s, t, chair, face, rank, size)
    if t.lead_pass:
        s.game.passes[g] = 0
    s.game.last[g] = bit
    s.game.phase[g] = PLAY

    social = in_force(s, t, g, SOCIAL_FOURS) & (rank == FOUR)
    if t.log_size:
        kind = where(social, SOCIAL, PLAYED)
        record(s, t, g, kind, s.game.actor[g], move_detail(action, cards, 0))

    out = hand == cards
    if some(out):
        leaving = those(g, out)
        foul = False
        if t.forbidden_finish:
            revolution = s.game.revolution[leaving] == 1
            forbidden = forbidden_cards(t, revolution, in_force(s, t, leaving, SOCIAL_FOURS))
            foul = those(cards, out) & forbidden != 0
        go_out(s, t, leaving, those(seat, out), foul)
        if t.presidents_fall:
            topple(s, t, leaving, those(seat, out))

    if some(social):
        toast(s, t, those(g, social))
        plain = no(social)
        if not some(plain):
            return
        g, action = those(g, plain), those(action, plain)
        rank, size = those(rank, plain), those(size, plain)
    cover(s, t, g, action, rank, size)


@portable
def toast(s: State, t: Setup, g: Games) -> None:
    """D7, D8: social 4s leave the table as it is, and everybody sips."""
    for seat in each(t.players, g):
        sip(s, t, first_row(g, t.players) + seat, 1)
    if t.log_size:
        for seat in range(t.players):
            refill(s, t, g, seat)


@portable
def refill(s: State, t: Setup, g: Games, seat: Ints) -> None:
    """D9: this seat has just sipped. If that emptied a titled cup, last place refills it."""
    table = first_row(g, t.players)
    chair = table + seat
    empty = (s.player.sips[table + s.seat.player[chair]] + s.seat.sips[chair]) % CUP == 0
    if some(empty):
        title = s.seat.title[chair]
        served = empty & (title > 0) & (title <= 2) & (title < t.players)
        if some(served):
            server = s.player.order[those(table, served) + t.players - 1]
            record(s, t, those(g, served), REFILLED, server, 0)


@portable
def cover(s: State, t: Setup, g: Games, action: Ints, rank: Ints, size: Ints) -> None:
    """Make this move the one to beat, with all that follows. A wild joker counts as its rank."""
    matched, countered = (s.game.top[g] >> 2 == rank) * s.game.run[g], False
    run, top, highest = matched + size, 4 * rank + size - 1, rank
    if t.suits:
        top, highest = lookup(SET_OF, action), rank + lookup(LENGTH_OF, action) - 1
        run, countered = run * (top != LONG), counters_joker(s, g, action)
    if t.suit_lock:
        lock_suits(s, t, g, action)
    s.game.run[g] = run
    s.game.top[g] = top
    s.game.to_beat[g] = action
    s.game.owner[g] = s.game.last[g]

    if t.possible_rules & REVOLUTIONS:
        revolts = in_force(s, t, g, REVOLUTIONS) & is_revolutionary(size, highest > rank)
        if some(revolts):
            revolting = those(g, revolts)
            s.game.revolution[revolting] ^= 1
            if t.log_size:
                record(s, t, revolting, REVOLUTION, s.game.actor[revolting], 0)
    covered = ranks_on_top(s, t, g) if t.clearing | t.skipping | t.turning else 0
    if t.turning:
        turn_back(s, t, g, covered & t.turning != 0)

    twos_clear, quads_clear = in_force(s, t, g, TWOS_CLEAR), in_force(s, t, g, QUADS_CLEAR)
    clears = clears_table(t, twos_clear, quads_clear, rank, covered, run, countered)
    if some(clears):
        send_round(s, t, those(g, clears))
    skipped = where(in_force(s, t, g, MATCH_SKIPS), matched, 0)  # D5
    if t.skipping:
        skipped = skipped + skipping_cards(t, covered, size, highest > rank)
    if some(skipped > 0):
        skips = (skipped > 0) & no(clears)
        if some(skips):
            skip(s, t, those(g, skips), those(skipped, skips))


@portable
def clears_table(
    t: Setup,
    twos_clear: Bools,
    quads_clear: Bools,
    rank: Ints,
    covered: Ints,
    run: Ints,
    countered: Bools,
) -> Bools:
    """Return whether a play ends the trick. `run` counts the cards of its rank now on top."""
    clears = twos_clear & (rank == TWO)  # D6
    clears |= quads_clear & (run >= 4)  # H2
    if t.clearing:
        clears |= covered & t.clearing != 0  # P2, P3
    if t.spade_three:
        clears |= countered  # U7
    return clears


@portable
def skipping_cards(t: Setup, covered: Ints, size: Ints, sequence: Bools) -> Ints:
    """Count a play's cards that have the power `skip` (P4). A sequence has one of each rank."""
    return card_count(covered & t.skipping & SINGLES) * where(sequence, 1, size)


@portable
def is_revolutionary(size: Ints, sequence: Bools) -> Bools:
    """Return whether a play is large enough for a revolution (H3). A sequence needs five (U4)."""
    return size >= 4 + sequence


@portable
def lock_suits(s: State, t: Setup, g: Games, action: Ints) -> None:
    """U6: a play in the suits of the one that it covers locks them. A lone joker has none."""
    suits = lookup(SUITS_OF, action)
    locked = (suits != 0) & (suits == lookup(SUITS_OF, s.game.to_beat[g]))
    if t.log_size:
        begins = locked & (s.game.locked[g] == 0)
        if some(begins):
            record_at(s, t, those(g, begins), LOCKED, those(s.game.turn[g], begins))
    s.game.locked[g] = locked * 1


@portable
def turn_back(s: State, t: Setup, g: Games, has_power: Bools) -> None:
    """P6: the first play of a trick that has the power `back` reverses the order."""
    first = has_power & (s.game.jack_back[g] == 0)
    if some(first):
        g = those(g, first)
        s.game.jack_back[g] = 1
        if t.log_size:
            record(s, t, g, JACK_BACK, s.game.actor[g], 0)


@portable
def send_round(s: State, t: Setup, g: Games) -> None:
    """Put the turn just behind the seat that played, so that `move_on` ends the trick."""
    s.game.turn[g] -= 1
    if t.own_play:
        s.game.top[g] = EMPTY  # it leaves that seat no play of its own to beat


@portable
def able_seats(s: State, t: Setup, g: Games) -> Ints:
    """Return the seats that can still act in this trick."""
    if t.possible_rules & PASS_LOCKS:
        return s.game.holding[g] & ~(in_force(s, t, g, PASS_LOCKS) * s.game.passed[g])  # H1
    return s.game.holding[g]


@portable
def next_seat(s: State, t: Setup, g: Games) -> Ints:
    """Return the next seat that can act, or the last to play if the turn gets there first."""
    return first_of(able_seats(s, t, g) | s.game.last[g], s.game.turn[g] + 1)


@portable
def skip(s: State, t: Setup, g: Games, count: Ints) -> None:
    """D5, P4, D8: move the turn on to the last of the skipped seats, each of which sips."""
    for done in range(t.players - 1 if t.skipping else 3 + t.jokers):
        seat = next_seat(s, t, g)
        skipped = (count > done) & (1 << seat != s.game.last[g]) & no(hand_is_over(s, g))
        sip(s, t, first_row(g, t.players) + seat, skipped)
        s.game.turn[g] = where(skipped, seat, s.game.turn[g])
        if t.log_size and some(skipped):
            record_at(s, t, those(g, skipped), SKIPPED, those(seat, skipped))
            refill(s, t, those(g, skipped), those(seat, skipped))


@portable
def move_on(s: State, t: Setup, g: Games, playing: Bools) -> None:
    """Pass the turn to the next seat in the games where a set was laid or passed on."""
    seat = next_seat(s, t, g)
    came_round = 1 << seat == s.game.last[g]  # C7
    if t.own_play:  # U9: it goes on with that seat; or under H1, with any that has not passed
        able = able_seats(s, t, g)
        waiting = where(in_force(s, t, g, PASS_LOCKS), able, able & s.game.last[g])
        goes_on = came_round & (waiting != 0) & (s.game.top[g] != EMPTY)
        seat, came_round = where(goes_on, first_of(waiting, seat), seat), came_round & no(goes_on)
    s.game.turn[g] = where(playing, seat, s.game.turn[g])
    if some(came_round):
        end_trick(s, t, those(g, came_round))


@portable
def end_trick(s: State, t: Setup, g: Games) -> None:
    """C7: the seat that played last leads, or the next one that has cards."""
    s.game.turn[g] = first_of(s.game.holding[g], bit_length(s.game.last[g]) - 1)
    clear_table(s, t, g)
    if t.log_size:
        going_on = no(hand_is_over(s, g))
        if some(going_on):
            record_at(s, t, those(g, going_on), CLEARED, those(s.game.turn[g], going_on))


@portable
def clear_table(s: State, t: Setup, g: Games) -> None:
    """Take the trick off the table, with all that held only for that trick."""
    s.game.top[g] = EMPTY
    s.game.to_beat[g] = t.pass_action
    if t.suit_lock:
        s.game.locked[g] = 0
    s.game.run[g] = 0
    s.game.jack_back[g] = 0
    s.game.passed[g] = 0
    s.game.owner[g] = 0
    s.game.last[g] = 0
