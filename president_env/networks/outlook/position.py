"""A position's outlook: our hand, the unseen cards, the trick, and the rivals who are still in."""

import numpy as np

from president_env.encoding.fields import Field, Starts
from president_env.encoding.reader import read_cards_in_play
from president_env.encoding.v1 import SEATS
from president_env.encoding.v2 import CARDS
from president_env.networks.grades import weaker_than
from president_env.networks.layout import (
    Row,
    by_seat,
    moved_on,
    put_flags,
    spans_of,
    thermometers,
)
from president_env.networks.outlook import hands
from president_env.networks.outlook.hands import write_hand
from president_env.networks.outlook.rivals import Rivals, is_active
from president_env.networks.suited import PASSES_TO_A_MARK, Facts
from president_env.networks.table_facts import read_title_flags, shortest_other_hand
from president_env.rules.cards import DECK, card_count, mirror
from president_env.rules.ops import (
    Games,
    Ints,
    at_most,
    bit_length,
    get_bits,
    get_number,
    lookup,
    portable,
    thermometer,
    where,
)

CARD_MARKS = (1, 2, 3, 4, 5, 6, 8, 10)  # of the thermometer code for the cards in a hand
SHOWN_RIVALS = 4  # the next ones in turn that have cards, which at the contest's table is all
STRONG_FROM = 10  # the strength of a king, from which a card that was played counts as strong
_CARDS = thermometers(*CARD_MARKS)
_CODE_BITS = 12  # for one rival: its cards, two flags, its title and the strong cards it has played

_RIVAL = [
    Field("cards", len(CARD_MARKS), 1, "in its hand, at `CARD_MARKS`"),
    Field("standing", 2, 1, "it may still play in this trick, and it laid the play to beat"),
    Field("title", 4, 1, "its place in the last hand: first, second, last but one, last"),
    Field("strong_played", 3, 1, "it has played at least 1 to 3 strong cards"),
]
OWN_FIELDS = [
    Field("own_cards", len(CARD_MARKS), 1, "in our hand, at `CARD_MARKS`"),
    Field("own_title", 4, 1, "our place in the last hand, as for a rival"),
    Field("unseen_sets", 52, 1, "by strength: at least 1 to 4 cards, if a rival holds so many"),
    Field("unseen_joker", 1, 1, "the joker is unseen"),
    Field("to_beat_strength", 14, 1, "the ranks up to its strongest, and all for the joker alone"),
    Field("to_beat_size", 4, 1, "at least 1 to 4 cards"),
    Field("to_beat_sequence", 1, 1, "it is a sequence"),
    Field("locked", 1, 1, "the suits are locked"),
    Field("own_play", 1, 1, "we laid the play to beat"),
    Field("owner_is_out", 2, 1, "its player has gone out, and we are the next to have cards"),
    Field("giving", 1, 1, "we are giving a card in the exchange"),
    Field("owed", 2, 1, "at least 1 and 2 are still to be given"),
    Field("reversed", 1, 1, "low ranks beat high ones now"),
    Field("stalling", 2, 1, "at least 8 and 16 passes in a row"),
    Field("still_in", SHOWN_RIVALS, 1, "at least so many rivals have cards"),
    Field("active", SHOWN_RIVALS, 1, "at least so many may still play in this trick"),
    Field("shortest_hand", len(CARD_MARKS), 1, "the fewest cards of a rival, at `CARD_MARKS`"),
    Field("titles_in", 4, 1, "by title: that rival has cards"),
    Field("titles_active", 4, 1, "by title: that rival may still play in this trick"),
    *by_seat(_RIVAL, range(SHOWN_RIVALS)),
]
FIELDS = [*(field._replace(name=f"hand_{field.name}") for field in hands.FIELDS), *OWN_FIELDS]
SIZE = sum(field.size for field in FIELDS)
_FIELD = spans_of("PositionOutlook", OWN_FIELDS)
_RIVAL_SIZE = sum(field.size for field in _RIVAL)


@portable
def write_position(
    facts: Facts, rivals: Rivals, at: Starts, rows: np.ndarray, i: Games, row: Row
) -> None:
    """Write the outlook of row `i` of the observations (N, D)."""
    write_hand(facts, rivals, facts.hand, facts.joker, facts.mirrored, row)
    row = moved_on(row, hands.SIZE)
    put_flags(row, _FIELD.own_cards, lookup(_CARDS, read_cards_in_play(at, 0, rows, i) & 127))
    put_flags(row, _FIELD.own_title, read_title_flags(at, 0, rows, i))
    put_flags(row, _FIELD.unseen_sets, mirror(facts.unseen_sets, facts.mirrored))
    put_flags(row, _FIELD.unseen_joker, facts.unseen_joker)

    top = get_bits(rows, i, at.to_beat, CARDS)
    strength = where(
        facts.joker_on_top, 14, bit_length(mirror(top & DECK, facts.mirrored)) + 3 >> 2
    )
    is_sequence = card_count(get_bits(rows, i, at.to_beat_ranks, 15)) > 1
    put_flags(row, _FIELD.to_beat_strength, thermometer(strength))
    put_flags(row, _FIELD.to_beat_size, thermometer(card_count(top)))
    put_flags(row, _FIELD.to_beat_sequence, is_sequence * 1)
    put_flags(row, _FIELD.locked, get_number(rows, i, at.locked))
    put_flags(row, _FIELD.own_play, get_number(rows, i, at.owner))
    put_flags(row, _FIELD.giving, facts.giving * 1)
    put_flags(row, _FIELD.owed, thermometer(get_number(rows, i, at.owed) & 3))
    put_flags(row, _FIELD.reversed, facts.mirrored * 1)
    put_flags(row, _FIELD.stalling, thermometer(get_number(rows, i, at.passes) // PASSES_TO_A_MARK))
    _put_rivals(facts, at, rows, i, row)


@portable
def _put_rivals(facts: Facts, at: Starts, rows: np.ndarray, i: Games, row: Row) -> None:
    """Write the rivals who have cards, in turn order and without gaps for those who are out."""
    strong = mirror(facts.hand * 0 + (DECK & ~weaker_than(STRONG_FROM)), facts.mirrored)
    codes = holding = active = titles_in = titles_active = facts.hand * 0
    for seat in range(SEATS - 1, 0, -1):
        cards, may_play = read_cards_in_play(at, seat, rows, i), is_active(at, seat, rows, i)
        title, owns = read_title_flags(at, seat, rows, i), get_number(rows, i, at.owner + seat)
        strong_played = card_count(get_bits(rows, i, at.played_cards + CARDS * seat, 52) & strong)
        code = at_most(cards, 15) | may_play * 16 | owns << 5 | title << 6
        code = code | at_most(strong_played, 3) << 10
        nearer = codes & thermometer(_CODE_BITS * (SHOWN_RIVALS - 1))
        codes = where(cards > 0, nearer << _CODE_BITS | code, codes)
        holding = holding | (cards > 0) * (1 << seat)
        active = active + may_play
        titles_in = titles_in | title * (cards > 0)
        titles_active = titles_active | title * may_play

    gone_owner = get_bits(rows, i, at.owner, SEATS) & ~holding & ~1
    put_flags(row, _FIELD.owner_is_out, (gone_owner != 0) * 1 | (gone_owner > holding) * 2)
    put_flags(row, _FIELD.still_in, thermometer(card_count(holding)))
    put_flags(row, _FIELD.active, thermometer(active))
    put_flags(row, _FIELD.shortest_hand, lookup(_CARDS, shortest_other_hand(at, rows, i)))
    put_flags(row, _FIELD.titles_in, titles_in)
    put_flags(row, _FIELD.titles_active, titles_active)
    for nth in range(SHOWN_RIVALS):
        _put_rival(moved_on(row, nth * _RIVAL_SIZE), codes >> _CODE_BITS * nth)


@portable
def _put_rival(row: Row, code: Ints) -> None:
    put_flags(row, _FIELD.cards_0, lookup(_CARDS, code & 15))
    put_flags(row, _FIELD.standing_0, code >> 4)
    put_flags(row, _FIELD.title_0, code >> 6)
    put_flags(row, _FIELD.strong_played_0, thermometer(code >> 10 & 3))
