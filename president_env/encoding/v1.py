"""Version 1 of observations and masks: one shape for the tables that it holds, with their options.

It is frozen, and `describe` is its one description. It has no entry left for a later option.
"""

import functools

from president_env.encoding.fields import Encoding, Field, Starts
from president_env.encoding.v0 import (
    DECREE_ACTIONS,
    hands_left,
    put_face,
    put_sets,
    seat_fields,
    write_mask_0,
)
from president_env.rules.cards import JOKER, SINGLES, sets_in
from president_env.rules.exchange import known_gifts
from president_env.rules.legal import (
    allowed_sets,
    face_of,
    face_to_beat,
    legal_with_jokers,
    order_reversed,
)
from president_env.rules.moves import FIRST_JOKER, FIRST_WILD, WILD
from president_env.rules.ops import (
    Games,
    Ints,
    Rows,
    first_row,
    portable,
    put_bits,
    put_nibbles,
    put_number,
    put_seats,
    where,
)
from president_env.rules.scoring import capped
from president_env.rules.state import OVER, PUBLIC_BYTES, Setup, State

SEATS = 8
_LATER = (
    "`own_play`, `lead_pass`, `shuffle_seats`, `deal_from`, `blind_tribute`, `presidents_fall`, "
    "`give_back`"
)


@functools.cache
def describe(players: int, suits: bool, jokers: bool) -> Encoding:
    """Return version 1's encoding of a table."""
    cards = (52, 1) if suits else (14, 4)
    table_fields = [
        Field("hand", 52 if suits else 54, 1, "as in version 0, and then at least 1 and 2 jokers"),
        Field("beats", 54, 1, "likewise: the sets that may be laid or given now, held or not"),
        Field("phase", 5, 1, "one of: play, open, give, decree, over"),
        Field("play_rules", 14, 1, "the value of each play rule, in the decrees' order"),
        Field("reversed", 1, 1, "low ranks beat high ones now"),
        Field("revolution", 1, 1, "a revolution is in force"),
        Field("jack_back", 1, 1, "the power `back` has turned the order round in this trick"),
        Field("turn", SEATS, 1, "by seat: is to act"),
        Field("owner", SEATS, 1, "by seat: laid the set to beat"),
        Field("last", SEATS, 1, "by seat: played last in this trick, social 4s included"),
        Field("passed", SEATS, 1, "by seat: has passed in this trick"),
        Field("to_beat", *cards, "by rank, jokers last: the set to beat, a wild joker as its rank"),
        Field("unseen", *cards, "likewise: the cards in all other hands, or face down"),
        Field("gave", *cards, "likewise: given away in this hand's exchange"),
        Field("got", *cards, "likewise: received in this hand's exchange"),
        Field("run", 1, 6, "cards of one rank in an unbroken run on top"),
        Field("hands_left", 1, 127, "until `max_hands`, this one included; 0 with no limit"),
        Field("needs", SEATS, 127, "by seat: the points still missing to the target"),
        Field("jokers_played", SEATS, 2, "by seat: in this hand; `played` has the other cards"),
        Field("rule_players", 1, 8, "`players`"),
        Field("rule_target", 1, 127, "`target`"),
        Field("rule_jokers", 1, 2, "`jokers`"),
        Field("rule_ranks", 1, 13, "`ranks`"),
        Field("rule_hand_size", 1, 27, "`hand_size`, or 0"),
        Field("rule_exchange", 2, 3, "the two tributes that are really paid"),
        Field("rule_points", SEATS, 100, "by place"),
        Field("rule_draw", 1, 1, "`opening` is `draw`"),
        Field("rule_scum_leads", 1, 1, "`later_lead` is `scum`"),
        Field("rule_reseat", 1, 1, "`reseat`"),
        Field("rule_decrees", 1, 1, "`decrees`"),
        Field("rule_equal_rank", 1, 1, "`equal_rank` is not `never`"),
        Field("rule_wild_jokers", 1, 1, "there are jokers, and they are wild"),
        Field("rule_eights_clear", 1, 1, "`eights_clear`"),
        Field("rule_jack_back", 1, 1, "`jack_back`"),
        Field("rule_forbidden_finish", 1, 1, "`forbidden_finish`"),
        Field("rule_later", 7, 1, f"whether these are set: {_LATER}"),
    ]
    by_seat = [f._replace(high=54) if f.name == "cards" else f for f in seat_fields(SEATS)]
    actions = 211 if suits else 135
    return Encoding(1, players, suits, jokers, table_fields, by_seat, SEATS, actions, 512)


@portable
def write_observation_1(
    s: State, t: Setup, at: Starts, g: Games, seat: Ints, out: Rows, row: Games
) -> None:
    """Write what `seat` sees, field by field from left to right. No other hand is read."""
    n, phase, table = t.players, s.game.phase[g], first_row(g, t.players)
    chair, zeros = table + seat, phase * 0
    hand = face_of(t, s.seat.hand[chair])
    if t.suits:
        put_bits(out, row, at.hand, hand, 54)
    else:
        put_sets(out, row, at.hand, hand, 54)
    put_bits(out, row, at.beats, allowed_sets(s, t, g) & sets_in(t.deck), 54)

    flags = 1 << phase | s.game.play_rules[g] << at.play_rules - at.phase
    flags |= order_reversed(s, t, g) << at.reversed - at.phase
    flags |= s.game.revolution[g] << at.revolution - at.phase
    flags |= s.game.jack_back[g] << at.jack_back - at.phase
    flags |= from_seat((phase != OVER) * 1 << s.game.turn[g], seat, n) << at.turn - at.phase
    flags |= from_seat(s.game.owner[g], seat, n) << at.owner - at.phase
    flags |= from_seat(s.game.last[g], seat, n) << at.last - at.phase
    flags |= from_seat(s.game.passed[g], seat, n) << at.passed - at.phase
    put_bits(out, row, at.phase, flags, 54)

    put_face(t, out, row, at.to_beat, face_to_beat(s, t, g))
    put_face(t, out, row, at.unseen, s.game.unplayed[g] - hand)
    put_face(t, out, row, at.gave, s.seat.gave[chair])
    put_face(t, out, row, at.got, known_gifts(s, t, chair))
    put_number(out, row, at.run, s.game.run[g])
    put_number(out, row, at.hands_left, hands_left(s, t, g))
    put_bits(out, row, at.needs, zeros, 16)  # for seats that the table lacks
    for k in range(n):
        missing = t.target - s.player.score[table + s.seat.player[table + kth_seat(seat, k, n)]]
        put_number(out, row, at.needs + k, capped(missing) * (missing > 0))
    for k in range(n if t.jokers else 0):
        put_number(
            out, row, at.jokers_played + k, s.seat.jokers_played[table + kth_seat(seat, k, n)]
        )
    _put_rules(t, at, zeros, out, row)
    put_seats(out, row, at.seats, s.seat, table, seat, n)
    for k in range(n, SEATS):
        put_bits(out, row, at.seats + k * PUBLIC_BYTES, zeros, PUBLIC_BYTES)


@portable
def from_seat(seats: Ints, seat: Ints, players: int) -> Ints:
    """Turn a word of seats so that `seat` comes first."""
    return (seats >> seat | seats << players - seat) & (1 << players) - 1


@portable
def kth_seat(seat: Ints, k: int, players: int) -> Ints:
    """Return the seat that comes `k` turns after `seat`."""
    return where(seat + k < players, seat + k, seat + k - players)


@portable
def _put_rules(t: Setup, at: Starts, zeros: Ints, out: Rows, row: Games) -> None:
    """Write the table's options, which are the same in every row."""
    put_number(out, row, at.rule_players, t.players)
    put_number(out, row, at.rule_target, capped(t.target))
    put_number(out, row, at.rule_jokers, t.jokers)
    put_number(out, row, at.rule_ranks, t.ranks)
    put_number(out, row, at.rule_hand_size, t.hand_size)
    for place in range(2):
        put_number(out, row, at.rule_exchange + place, t.exchange[place])
    for place in range(SEATS):
        put_number(out, row, at.rule_points + place, t.points[place])
    first = at.rule_draw
    switches = t.draw * 1 | t.scum_leads << at.rule_scum_leads - first
    switches |= t.reseat << at.rule_reseat - first | t.decrees << at.rule_decrees - first
    switches |= t.equal_rank << at.rule_equal_rank - first
    switches |= (t.wild_jokers & (t.jokers > 0)) << at.rule_wild_jokers - first
    switches |= t.eights_clear << at.rule_eights_clear - first
    switches |= t.jack_back << at.rule_jack_back - first
    switches |= t.forbidden_finish << at.rule_forbidden_finish - first
    later = t.own_play * 1 | t.lead_pass << 1 | (t.shuffle_seats > 0) << 2
    later |= t.from_president << 3 | t.blind_tribute << 4
    later |= t.presidents_fall << 5 | t.gives_lowest << 6
    put_bits(out, row, first, zeros + (switches | later << at.rule_later - first), 16)


@portable
def write_mask_1(s: State, t: Setup, g: Games, out: Rows, row: Games) -> None:
    """Write the mask of a table without suits. Version 0's actions keep their numbers."""
    one = two = s.game.legal[g] * 0
    if t.jokers:
        one, two = legal_with_jokers(s, t, g, 1), legal_with_jokers(s, t, g, 2)
    # From right to left, since each block of 13 ranks is written after three spare zeros.
    for block in range(len(WILD) - 1, -1, -1):
        size, jokers = WILD[block]
        ranks = (one if jokers == 1 else two) >> size - 1 & SINGLES
        put_nibbles(out, row, FIRST_WILD + 13 * block - 3, ranks << 12)
    alone = (one | two) >> 4 * JOKER  # X and XX, after zeros for the decrees
    put_bits(out, row, FIRST_JOKER - DECREE_ACTIONS, alone << DECREE_ACTIONS, 17)
    write_mask_0(s, t, g, out, row)
