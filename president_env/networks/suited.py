"""The featurizer "suited": inputs and shared outputs for every table of version 2.

Each legal move is scored by what it does, and by the hand that it leaves. So some 2,600 actions
share about 500 outputs. In the inputs the weakest rank comes first, whatever the order in force.
This is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Field, Starts
from president_env.encoding.reader import read_cards_in_play, read_play_rules
from president_env.encoding.v1 import SEATS
from president_env.encoding.v2 import CARDS
from president_env.networks.grades import GRADES, grade_of, weaker_than
from president_env.networks.layout import (
    Group,
    Row,
    by_seat,
    moved_on,
    put_counts,
    put_flags,
    put_shared_slots,
    slot_in,
    spans_of,
    tables_of,
    thermometers,
)
from president_env.networks.planning import (
    beating_ranks,
    count_plays,
    plays_like,
    ranks_around,
    unbeatable_sets,
)
from president_env.networks.table_facts import (
    PHASE_AND_ORDER,
    SWITCHES,
    read_clearing,
    read_clearing_twos,
    read_mirrored,
    read_title_flags,
    read_turning,
    shortest_other_hand,
    sizes_others_can_hold,
)
from president_env.rules.cards import (
    DECK,
    JOKER,
    SINGLES,
    card_count,
    lone_runs,
    mirror,
    rank_counts,
    sets_in,
    whole_ranks,
)
from president_env.rules.moves import (
    CARDS_OF,
    COVERED_OF,
    LENGTH_OF,
    RANK_OF,
    SPADE_THREE,
    SUITS_OF,
    pass_action,
)
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    Rows,
    at_least,
    at_most,
    bit_length,
    get_bits,
    get_number,
    lookup,
    lowest_bit,
    no,
    portable,
    thermometer,
    where,
)
from president_env.rules.play_rules import REVOLUTIONS
from president_env.rules.powers import PowerRanks
from president_env.rules.state import GIVE
from president_env.rules.tricks import is_revolutionary

CARD_MARKS = (*range(1, 10), 11, 14)  # of the thermometer code for the cards in a hand
PASSES_TO_A_MARK = 8  # a stalemate comes after 20 passes in a row, so two marks warn of it
MIDDLE_RANK = 6  # the 9, which a revolution makes neither stronger nor weaker
EVEN_BALANCE = 4  # the value of the trait for a hand with as many weak cards as strong ones
_CARDS = thermometers(*CARD_MARKS)
_SUIT_SWITCHES = 7  # the observation's flags from `rule_must_open` to `rule_jokers_beyond`
_PASS = pass_action(suits=True)

_SEAT = [
    Field("cards", len(CARD_MARKS), 1, "in its hand, at `CARD_MARKS`"),
    Field("standing", 2, 1, "it has passed in this trick, and it laid the play to beat"),
    Field("title", 4, 1, "its place in the last hand: first, second, last but one, last"),
    Field("played", 13, 4, "by strength: the cards that it has played in this hand"),
]
INPUTS = [
    Field("hand", CARDS, 1, "by strength and suit, the joker last: our cards"),
    Field("unseen", CARDS, 1, "likewise: the unseen cards"),
    Field("sets", 52, 1, "by strength: we hold at least 1 to 4 cards"),
    Field("unseen_sets", 52, 1, "likewise for the unseen cards, if another hand is that long"),
    Field("in_sequences", 13, 4, "by strength: our cards that are best laid as sequences"),
    Field("sure_sets", 13, 4, "by strength: the sizes of our sets that are sure to take a trick"),
    Field("gave", 13, 3, "by strength: the cards given in the exchange"),
    Field("to_beat_strength", 14, 1, "the ranks up to its strongest, and all for the joker alone"),
    Field("to_beat_size", 5, 1, "at least 1 to 5 real cards"),
    Field("to_beat_sequence", 1, 1, "it is a sequence"),
    Field("to_beat_suits", 5, 1, "its suits, and whether they are locked"),
    Field("phase_and_order", PHASE_AND_ORDER, 1, "the observation from `phase` to `jack_back`"),
    *by_seat(_SEAT, range(SEATS)),
    Field("plays", 10, 1, "that our hand takes: at least 1 to 10"),
    Field("beatable_plays", 8, 1, "those that can be beaten: at least 1 to 8"),
    Field("sure_plays", 4, 1, "the others: at least 1 to 4"),
    Field("shortest_hand", len(CARD_MARKS), 1, "the fewest cards of another seat that is still in"),
    Field("not_passed", SEATS - 1, 1, "the other seats that have cards and have not passed"),
    Field("still_in", SEATS - 1, 1, "the other seats that have cards"),
    Field("switches", SWITCHES, 1, "the observation from `rule_draw` to `rule_later`"),
    Field("suit_switches", _SUIT_SWITCHES, 1, "from `rule_must_open` to `rule_jokers_beyond`"),
    Field("stalling", 2, 1, "at least 8 and 16 passes in a row"),
]
# The kinds of play are a single card, a pair, a larger set and a sequence. The shapes are sets of
# 1 to 4 cards, and sequences of 3 to 5.
GROUPS = [
    # A move's first slot is in one of these three.
    Group("play", {"shape": 7, "strength": 15}),
    Group("gift", {"strength": 15}),
    Group("no_cards", {"the pass, and each decree": 16}),
    Group("saving", {"kind": 4, "uses the joker": 2, "1 + plays saved": 4}),
    Group("plays_left", {"plays": 8, "beatable plays": 4, "no unseen answer": 2}),
    Group("threats", {"kind": 4, "the joker can answer": 2, "grade of unseen answers": GRADES}),
    Group("effect", {"keeps joker": 2, "spends keepsake": 2, "turns": 2, "locks": 2, "clears": 2}),
    Group("retaking", {"kind": 4, "locks": 2, "we can beat it": 2, "with the best answer": 2}),
    Group("ranks_around", {"kind": 4, "weaker ranks left": 4, "stronger ranks left": 4}),
    Group("breaking", {"kind": 4, "cards left in its ranks": 4, "takes from a sequence": 2}),
    Group("balance", {"4 + strong cards less weak ones if it turns the order, else 8": 9}),
    Group("weakest_left", {"strength, or 0 for none": 14}),
    Group("strongest_left", {"strength, or 0 for none": 14}),
    Group("unused", {"for a pass or a decree": 1}),
]
SLOTS = 11
OWN_OUTPUTS = False
_FIELD = spans_of("SuitedInputs", INPUTS)
_TABLE = tables_of("SuitedOutputs", GROUPS)
_SEAT_SIZE = sum(field.size for field in _SEAT)


class Facts(NamedTuple):
    """Words of cards and of sets have the ranks in their usual order, and leave the joker out."""

    mirrored: Bools  # low ranks beat high ones in this trick
    hand: Ints
    joker: Ints
    unseen: Ints
    unseen_joker: Ints
    unseen_sets: Ints  # without sizes that no other hand is long enough to hold
    sure: Ints  # the sets that clear the table, or that no unseen cards beat without a joker
    clearing: Ints  # the ranks that clear the table
    turning: Ints  # those that would turn the order round
    revolutions: Bools
    top_suits: Ints  # 0 if no play can lock them
    joker_on_top: Bools
    keepsakes: Ints  # the 3♠ while the joker is unseen, and in the exchange the card that leads
    runs: Ints  # our cards that are best laid as sequences
    sequences: Ints  # 1 if the table has them
    plays: Ints  # that our hand takes
    giving: Bools


@portable
def read_facts(
    at: Starts,
    suits: bool,
    players: int,
    powers: PowerRanks,
    rows: np.ndarray,
    legal_sets: Ints,
    i: Games,
) -> Facts:
    """Read what the inputs and slots are made from, in row `i` of the observations (N, D)."""
    mirrored = read_mirrored(at, rows, i)
    giving = get_number(rows, i, at.phase + GIVE) == 1
    hand, unseen = get_bits(rows, i, at.hand, 52), get_bits(rows, i, at.unseen, 52)
    unseen_joker = get_number(rows, i, at.unseen + 4 * JOKER)
    unseen_sets = sets_in(unseen) & sizes_others_can_hold(at, rows, i)

    play_rules = read_play_rules(at, rows, i)
    clearing = read_clearing(at, powers, rows, i) | read_clearing_twos(at, rows, i)
    sure = unbeatable_sets(unseen_sets, mirrored) & ~powers.lowering | clearing

    counters_joker = get_number(rows, i, at.rule_spade_three) * unseen_joker
    leading_card = 1 << get_number(rows, i, at.rule_holder_card) >> 1
    sequences = get_number(rows, i, at.rule_sequences)
    runs = lone_runs(hand) * sequences
    return Facts(
        mirrored=mirrored,
        hand=hand,
        joker=get_number(rows, i, at.hand + 4 * JOKER),
        unseen=unseen,
        unseen_joker=unseen_joker,
        unseen_sets=unseen_sets,
        sure=sure,
        clearing=clearing,
        turning=read_turning(at, powers, rows, i),
        revolutions=play_rules & REVOLUTIONS != 0,
        top_suits=get_bits(rows, i, at.to_beat_suits, 4) * get_number(rows, i, at.rule_suit_lock),
        joker_on_top=get_bits(rows, i, at.to_beat, CARDS) == 1 << 4 * JOKER,
        keepsakes=counters_joker * lookup(CARDS_OF, SPADE_THREE) | leading_card * giving,
        runs=runs,
        sequences=sequences,
        plays=count_plays(hand, runs, sure)[0],
        giving=giving,
    )


@portable
def ends_trick(facts: Facts, action: Ints) -> Bools:
    """Return whether a play would clear the table. On a lone joker, only such a play is legal."""
    return (lookup(COVERED_OF, action) & facts.clearing != 0) | facts.joker_on_top


@portable
def _strength_of_highest(cards: Ints) -> Ints:
    """Return 1 + the highest rank in a word, or 0 for an empty word."""
    return bit_length(cards) + 3 >> 2


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, row: Row
) -> None:
    """Write the inputs that are made from row `i` of the observations."""
    _put_cards(facts, at, rows, i, row)
    _put_trick(facts, at, rows, i, row)
    _put_seats(facts, at, rows, i, row)
    _put_outlook(facts, at, rows, i, row)


@portable
def _put_cards(facts: Facts, at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write our cards and the unseen ones."""
    mirrored = facts.mirrored
    hand, unseen = mirror(facts.hand, mirrored), mirror(facts.unseen, mirrored)
    put_flags(row, _FIELD.hand, hand | facts.joker << 4 * JOKER)
    put_flags(row, _FIELD.unseen, unseen | facts.unseen_joker << 4 * JOKER)
    put_flags(row, _FIELD.sets, sets_in(hand))
    put_flags(row, _FIELD.unseen_sets, mirror(facts.unseen_sets, mirrored))
    put_counts(row, _FIELD.in_sequences, rank_counts(mirror(facts.runs, mirrored)))
    put_counts(row, _FIELD.sure_sets, rank_counts(sets_in(hand) & mirror(facts.sure, mirrored)))
    put_counts(row, _FIELD.gave, rank_counts(mirror(get_bits(rows, i, at.gave, 52), mirrored)))


@portable
def _put_trick(facts: Facts, at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write the play to beat, and the rules that are in force."""
    top = get_bits(rows, i, at.to_beat, CARDS)
    strength = _strength_of_highest(mirror(top & DECK, facts.mirrored))
    ranks_covered = card_count(get_bits(rows, i, at.to_beat_ranks, 15))
    put_flags(row, _FIELD.to_beat_strength, thermometer(where(facts.joker_on_top, 14, strength)))
    put_flags(row, _FIELD.to_beat_size, thermometer(card_count(top)))
    put_flags(row, _FIELD.to_beat_sequence, (ranks_covered > 1) * 1)
    put_flags(row, _FIELD.to_beat_suits, get_bits(rows, i, at.to_beat_suits, 5))
    put_flags(row, _FIELD.phase_and_order, get_bits(rows, i, at.phase, PHASE_AND_ORDER))


@portable
def _put_seats(facts: Facts, at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write how many cards each seat holds, how it stands, and what it has played."""
    for seat in range(SEATS):
        its_row = moved_on(row, seat * _SEAT_SIZE)
        cards = read_cards_in_play(at, seat, rows, i) & 127
        passed, owns = get_number(rows, i, at.passed + seat), get_number(rows, i, at.owner + seat)
        played = get_bits(rows, i, at.played_cards + CARDS * seat, 52)
        put_flags(its_row, _FIELD.cards_0, lookup(_CARDS, cards))
        put_flags(its_row, _FIELD.standing_0, passed | owns << 1)
        put_flags(its_row, _FIELD.title_0, read_title_flags(at, seat, rows, i))
        put_counts(its_row, _FIELD.played_0, rank_counts(mirror(played, facts.mirrored)))


@portable
def _put_outlook(facts: Facts, at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write how far we and the others are from going out, and the table's options."""
    plays, beatable = count_plays(facts.hand, facts.runs, facts.sure)
    not_passed = still_in = plays * 0
    for seat in range(1, SEATS):
        has_cards = read_cards_in_play(at, seat, rows, i) > 0
        not_passed = not_passed + has_cards * (1 - get_number(rows, i, at.passed + seat))
        still_in = still_in + has_cards
    put_flags(row, _FIELD.plays, thermometer(plays))
    put_flags(row, _FIELD.beatable_plays, thermometer(beatable))
    put_flags(row, _FIELD.sure_plays, thermometer(plays - beatable))
    put_flags(row, _FIELD.shortest_hand, lookup(_CARDS, shortest_other_hand(at, rows, i)))
    put_flags(row, _FIELD.not_passed, thermometer(not_passed))
    put_flags(row, _FIELD.still_in, thermometer(still_in))
    put_flags(row, _FIELD.switches, get_bits(rows, i, at.rule_draw, SWITCHES))
    put_flags(row, _FIELD.suit_switches, get_bits(rows, i, at.rule_must_open, _SUIT_SWITCHES))
    put_flags(row, _FIELD.stalling, thermometer(get_number(rows, i, at.passes) // PASSES_TO_A_MARK))


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action, which here is the action itself."""
    return np.arange(encoding.actions, dtype=np.int64)


@portable
def write_slots(facts: Facts, action: Ints, slots: Rows, move: Games) -> None:
    """Write the outputs that add up to a move's logit."""
    # What the move is.
    mirrored = facts.mirrored
    real_cards, suits = lookup(CARDS_OF, action), lookup(SUITS_OF, action)
    lowest, length = lookup(RANK_OF, action), lookup(LENGTH_OF, action)
    cards, joker = real_cards & DECK, real_cards >> 4 * JOKER
    size, is_sequence = at_least(card_count(real_cards), 1), length > 1
    kind = where(is_sequence, 3, at_most(size, 3) - 1)
    shape = where(is_sequence, 1 + at_most(length, 5), at_most(size, 4) - 1)
    strength = where(mirrored & (lowest < JOKER), 14 - lowest - length, lowest + 1)
    under, over = ranks_around(lowest, length)
    covered = DECK & ~under & ~over

    # What it does.
    revolts = facts.revolutions & is_revolutionary(size, is_sequence)
    turns = revolts ^ (covered & facts.turning != 0)
    clears = ends_trick(facts, action) & no(facts.giving)
    locks = (suits != 0) & (suits == facts.top_suits)
    spends_keepsake = cards & facts.keepsakes != 0

    # Who can beat it, in the order that it leaves in force.
    rest = facts.hand & ~cards
    downwards = (mirrored ^ turns) & (lowest < JOKER)
    beating = beating_ranks(lowest, length, downwards) * no(clears)
    theirs = plays_like(facts.unseen, facts.unseen_sets, suits, length, size, locks) & beating
    ours = plays_like(rest, sets_in(rest), suits, length, size, locks) & beating
    ours_is_best = where(downwards, lowest_bit(ours | theirs) & ours != 0, ours > theirs)
    joker_can_answer = facts.unseen_joker * no(clears)

    # The hand that it leaves.
    plays, beatable = count_plays(rest, lone_runs(rest) * facts.sequences, facts.sure)
    saving = at_least(facts.plays - plays + 1, 0)
    ranks_left = whole_ranks(rest) & SINGLES
    lower, higher = card_count(ranks_left & under), card_count(ranks_left & over)
    weaker, stronger = where(mirrored, higher, lower), where(mirrored, lower, higher)
    bottom, top = _strength_of_highest(lowest_bit(ranks_left)), _strength_of_highest(ranks_left)
    weakest = where(mirrored & (ranks_left != 0), 14 - top, bottom)
    strongest = where(mirrored & (ranks_left != 0), 14 - bottom, top)
    high_cards = card_count(rest >> 4 * (MIDDLE_RANK + 1))
    low_cards = card_count(rest & weaker_than(MIDDLE_RANK))
    strong_less_weak = where(mirrored, low_cards - high_cards, high_cards - low_cards)
    balance = where(turns, at_most(at_least(EVEN_BALANCE + strong_less_weak, 0), 7), 8)

    as_gift, as_play = slot_in(_TABLE.gift, (strength,)), slot_in(_TABLE.play, (shape, strength))
    without_cards = _TABLE.no_cards.start + action - _PASS
    shared = (
        slot_in(_TABLE.saving, (kind, joker, saving)),
        slot_in(_TABLE.plays_left, (plays, beatable, theirs == 0)),
        slot_in(_TABLE.threats, (kind, joker_can_answer, grade_of(card_count(theirs)))),
        slot_in(_TABLE.effect, (facts.joker > joker, spends_keepsake, turns, locks, clears)),
        slot_in(_TABLE.retaking, (kind, locks, ours != 0, ours_is_best)),
        slot_in(_TABLE.ranks_around, (kind, weaker, stronger)),
        slot_in(_TABLE.breaking, (kind, card_count(rest & covered), cards & facts.runs != 0)),
        slot_in(_TABLE.balance, (balance,)),
        slot_in(_TABLE.weakest_left, (weakest,)),
        slot_in(_TABLE.strongest_left, (strongest,)),
    )
    has_cards = real_cards != 0
    slots[move, 0] = where(has_cards, where(facts.giving, as_gift, as_play), without_cards)
    put_shared_slots(slots, move, shared, has_cards, _TABLE.unused.start)
