"""The featurizer "general": inputs and shared outputs that mean the same at every table.

It reads version 1. Ranks are put in order of strength, with the strongest at 12, whatever the deck
and the order in force. Counts are mostly given as "at least k", which is much easier to learn from.
This is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Field, Starts
from president_env.encoding.reader import (
    read_cards_in_play,
    read_held_sets,
    read_jokers,
    read_play_rules,
    read_sets,
)
from president_env.encoding.v1 import SEATS
from president_env.networks.grades import GRADES, grade_above, grade_below, weaker_than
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
    EIGHT,
    FOUR,
    JACK,
    JOKER,
    SINGLES,
    TWO,
    card_count,
    mirror,
    whole_sets,
)
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    Rows,
    at_least,
    at_most,
    get_bits,
    get_nibbles,
    get_number,
    lookup,
    lowest_bit,
    portable,
    put_number,
    thermometer,
    where,
)
from president_env.rules.play_rules import QUADS_CLEAR, REVOLUTIONS, SOCIAL_FOURS
from president_env.rules.powers import PowerRanks
from president_env.rules.state import GIVE

ENDS = 3  # so many of the weakest ranks in the hand are described one by one, and of the strongest
RANK_BITS = 11  # for each of those: its size as 4 flags, and its grade above as 7
# The marks of three thermometer codes. Small counts matter most, so those are told apart exactly.
FEW_MARKS = (1, 2, 3, 4, 5, 7, 9, 12)
CARD_MARKS = (*range(1, 15), 17, 21)
NEED_MARKS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12)  # in halves of the points for winning a hand
_FEW, _CARDS, _NEEDS = (thermometers(*marks) for marks in (FEW_MARKS, CARD_MARKS, NEED_MARKS))
_SETS = 4 * 13 + 2  # at least 1 to 4 cards of each rank, and then at least 1 and 2 jokers
_BY_GRADE = "by size and grade: we hold at least"

_PLAYS = [
    Field("played", 13, 4, "by strength: the cards that it has played in this hand"),
    Field("passed_on_single", 13, 1, "by strength: it has passed on a single card"),
    Field("passed_on_pair", 13, 1, "by strength: it has passed on a pair"),
]
_STANDING = [
    Field("cards", len(CARD_MARKS), 1, "in its hand, at `CARD_MARKS`"),
    Field("needs", len(NEED_MARKS), 1, "the points that it lacks, at `NEED_MARKS`"),
    Field("title", 4, 1, "its place in the last hand: first, second, last but one, last"),
    Field("standing", 4, 1, "it went out first, laid the set to beat, played last, has passed"),
]
INPUTS = [
    Field("hand", _SETS, 1, "by strength: the sets that we hold"),
    Field("unseen", _SETS, 1, "likewise: the unseen sets, of sizes that another hand can hold"),
    Field("one_by_grade_above", 4 * GRADES, 1, f"{_BY_GRADE} one such rank"),
    Field("two_by_grade_above", 4 * GRADES, 1, f"{_BY_GRADE} two"),
    Field("three_by_grade_above", 4 * GRADES, 1, f"{_BY_GRADE} three"),
    Field("one_by_grade_below", 4 * GRADES, 1, f"{_BY_GRADE} one"),
    Field("two_by_grade_below", 4 * GRADES, 1, f"{_BY_GRADE} two"),
    Field("weakest", ENDS * RANK_BITS, 1, "our weakest ranks, weakest first: size, grade above"),
    Field("ranks_held", 13, 1, "at least 1 to 13"),
    Field("strongest", ENDS * RANK_BITS, 1, "our strongest ranks, strongest first: likewise"),
    Field("legal_whole_sets", len(FEW_MARKS), 1, "the legal sets that split no rank"),
    Field("safe_ranks", len(FEW_MARKS), 1, "the ranks held on which we may finish"),
    Field("to_beat", _SETS, 1, "by strength: the set to beat"),
    Field("gave", 14, 2, "by strength, jokers last: cards given in the exchange, up to two"),
    Field("got", 14, 2, "likewise: cards received"),
    Field("special_ranks", 32, 1, "for the 4, 8, jack and 2: the sets held, and those unseen"),
    Field("to_beat_size", 4, 1, "at least 1 to 4 cards"),
    Field("to_beat_grade", GRADES - 1, 1, "its grade above: at least 1 to 7"),
    Field("run", 5, 1, "cards of one rank in an unbroken run on top: at least 1 to 5"),
    Field("phase_and_order", PHASE_AND_ORDER, 1, "the observation from `phase` to `jack_back`"),
    Field("switches", SWITCHES, 1, "the observation from `rule_draw` to `rule_later`"),
    Field("suits", 1, 1, "suits are visible"),
    Field("shortest_hand", len(FEW_MARKS), 1, "the fewest cards of another seat that is still in"),
    Field("next_hand", len(FEW_MARKS), 1, "the cards of the next such seat"),
    Field("previous_hand", len(FEW_MARKS), 1, "the cards of the last such seat"),
    Field("owners_hand", len(FEW_MARKS), 1, "the cards of the other seat that laid the top set"),
    Field("face_down", len(FEW_MARKS), 1, "a quarter of the cards that are in no hand"),
    Field("still_in", SEATS - 1, 1, "the other seats that have cards: at least 1 to 7"),
    Field("players", SEATS, 1, "at least 1 to 8"),
    Field("ranks", 13, 1, "in the deck: at least 1 to 13"),
    Field("jokers", 2, 1, "in the deck: at least 1 and 2"),
    Field("first_tribute", 3, 1, "the cards that the President gets: at least 1 to 3"),
    Field("second_tribute", 3, 1, "those that the Vice-President gets"),
    Field("owed", 3, 1, "the cards that we must still give back: at least 1 to 3"),
    Field("hands_left", len(FEW_MARKS), 1, "until `max_hands`"),
    Field("points", SEATS, 4, "by place: in quarters of the most that any place gets"),
    *by_seat(_PLAYS, range(1, SEATS)),
    *by_seat(_STANDING, range(SEATS)),
]
GROUPS = [
    # A move's first slot is in one of these three.
    Group("set", {"strength and size": _SETS}),
    Group("gift", {"strength": 14}),
    Group("no_cards", {"the pass, and each decree": 16}),
    Group("weaker", {"size": 4, "cards left of the rank": 4, "weaker ranks held": 4}),
    Group("above", {"size": 4, "splits a rank": 2, "grade above": GRADES}),
    Group("below", {"size": 4, "grade below": GRADES}),
    Group("cheaper", {"size": 4, "splits a rank": 2, "weaker whole sets that are legal": 4}),
    Group("stronger", {"size": 4, "stronger ranks held": 4}),
    Group("effect", {"revolution": 2, "matches": 2, "jack back": 2, "social": 2, "clears": 2}),
    Group("ending", {"jokers": 3, "is forbidden": 2, "ranks left": 4, "none of them safe": 2}),
    Group("suit", {"its best suit": 4}),
    Group("unused", {"for a pass or a decree": 1}),
]
SLOTS = 9
OWN_OUTPUTS = False
_FIELD = spans_of("GeneralInputs", INPUTS)
_TABLE = tables_of("GeneralOutputs", GROUPS)
_PLAYS_SIZE, _STANDING_SIZE = (sum(field.size for field in seat) for seat in (_PLAYS, _STANDING))
_NO_CARDS = _TABLE.no_cards.start


class Facts(NamedTuple):
    """What the inputs and slots are made from. Words of sets are in order of strength."""

    mirrored: Bools  # low ranks beat high ones in this trick
    shift: Ints  # the bits by which the deck's top rank moves up to 12
    held: Ints
    whole: Ints  # the held sets that split no rank
    jokers: Ints
    unseen: Ints  # without sizes that no other hand is long enough to hold
    unseen_jokers: Ints
    to_beat: Ints
    legal_whole: Ints
    clearing: Ints  # the ranks that clear the table
    social: Ints  # those that are social
    turning: Ints  # those that would turn the order round
    skipping: Ints  # those that have the power `skip`
    forbidden: Ints  # those on which nobody may finish
    play_rules: Ints
    run: Ints
    giving: Bools


@portable
def _by_strength(word: Ints, mirrored: Bools, shift: Ints) -> Ints:
    """Put a word's ranks in order of strength, and leave out its jokers."""
    return where(mirrored, mirror(word, mirrored), word << shift) & DECK


@portable
def _with_jokers(sets: Ints, jokers: Ints) -> Ints:
    return sets | thermometer(jokers) << 4 * JOKER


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
    ranks = get_number(rows, i, at.rule_ranks)
    shift, deck = 4 * (13 - ranks), weaker_than(ranks)
    held = _by_strength(read_held_sets(at, suits, rows, i), mirrored, shift)
    unseen = read_sets(at.unseen, suits, rows, i) & sizes_others_can_hold(at, rows, i)
    allowed = _by_strength(get_bits(rows, i, at.beats, 52), mirrored, shift)

    play_rules = read_play_rules(at, rows, i)
    fours = (play_rules & SOCIAL_FOURS != 0) * (15 << 4 * FOUR)
    by_power = read_clearing(at, powers, rows, i) & ~fours
    clearing = (by_power | read_clearing_twos(at, rows, i)) & deck
    strongest = where(get_number(rows, i, at.revolution) == 1, 15, 15 << 4 * (ranks - 1))
    forbidden = get_number(rows, i, at.rule_forbidden_finish) * (strongest | by_power)
    return Facts(
        mirrored=mirrored,
        shift=shift,
        held=held,
        whole=whole_sets(held),
        jokers=read_jokers(at, at.hand, suits, rows, i),
        unseen=_by_strength(unseen, mirrored, shift),
        unseen_jokers=read_jokers(at, at.unseen, suits, rows, i),
        to_beat=_by_strength(read_sets(at.to_beat, suits, rows, i), mirrored, shift),
        legal_whole=allowed & whole_sets(held),
        clearing=_by_strength(clearing, mirrored, shift) | by_power & ~DECK,
        social=_by_strength(fours, mirrored, shift),
        turning=_by_strength(read_turning(at, powers, rows, i) & ~fours & deck, mirrored, shift),
        skipping=_by_strength(powers.skipping & ~fours & deck, mirrored, shift),
        forbidden=_by_strength(forbidden & deck, mirrored, shift),
        play_rules=play_rules,
        run=get_number(rows, i, at.run),
        giving=get_number(rows, i, at.phase + GIVE) == 1,
    )


@portable
def _grade_above(facts: Facts, rank: Ints, size: Ints) -> Ints:
    return grade_above(facts.unseen, rank, size, facts.unseen_jokers * (rank < JOKER))


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, row: Row
) -> None:
    """Write the inputs that are made from row `i` of the observations."""
    _put_hand(facts, row)
    _put_trick(facts, at, suits, rows, i, row)
    _put_other_hands(facts, at, suits, rows, i, row)
    _put_options(at, rows, i, row)
    _put_seats(facts, at, rows, i, row)


@portable
def _put_hand(facts: Facts, row: Row) -> None:
    """Write the own hand: its sets, its ranks by size and grade, and its two ends."""
    zero = facts.held * 0
    one_above = two_above = three_above = one_below = two_below = zero
    weakest = strongest = ranks = zero
    for rank in range(13):
        size = card_count(facts.held >> 4 * rank & 15)
        held = size > 0
        size = at_least(size, 1)
        above = _grade_above(facts, rank, size)
        below = grade_below(facts.unseen, rank, size)

        # A rank marks its cell in the first of these words that does not have it yet.
        cell = held * 1 << GRADES * (size - 1) + above
        three_above = three_above | two_above & cell
        two_above = two_above | one_above & cell
        one_above = one_above | cell
        cell = held * 1 << GRADES * (size - 1) + below
        two_below = two_below | one_below & cell
        one_below = one_below | cell

        described = (thermometer(size) | thermometer(above) << 4) * held
        weakest = weakest | described << RANK_BITS * at_most(ranks, ENDS)
        pushed = (strongest << RANK_BITS | described) & thermometer(ENDS * RANK_BITS)
        strongest = where(held, pushed, strongest)
        ranks = ranks + held
    put_flags(row, _FIELD.hand, _with_jokers(facts.held, facts.jokers))
    put_flags(row, _FIELD.unseen, _with_jokers(facts.unseen, facts.unseen_jokers))
    put_flags(row, _FIELD.one_by_grade_above, one_above)
    put_flags(row, _FIELD.two_by_grade_above, two_above)
    put_flags(row, _FIELD.three_by_grade_above, three_above)
    put_flags(row, _FIELD.one_by_grade_below, one_below)
    put_flags(row, _FIELD.two_by_grade_below, two_below)
    put_flags(row, _FIELD.weakest, weakest)
    put_flags(row, _FIELD.ranks_held, thermometer(ranks))
    put_flags(row, _FIELD.strongest, strongest)
    put_flags(row, _FIELD.legal_whole_sets, lookup(_FEW, card_count(facts.legal_whole)))
    put_flags(row, _FIELD.safe_ranks, lookup(_FEW, card_count(facts.whole & ~facts.forbidden)))


@portable
def _exchanged(facts: Facts, at: Starts, start: int, suits: bool, rows: Rows, i: Games) -> Ints:
    """Return the counts, up to two, of the cards in the observation's `gave` or `got`."""
    sets = _by_strength(read_sets(start, suits, rows, i), facts.mirrored, facts.shift)
    up_to_two = (sets & SINGLES) + (sets >> 1 & SINGLES)
    return up_to_two + (read_jokers(at, start, suits, rows, i) << 4 * JOKER)


@portable
def _put_trick(facts: Facts, at: Starts, suits: bool, rows: Rows, i: Games, row: Row) -> None:
    """Write the set to beat, the exchange, and the rules that are in force."""
    jokers_on_top = read_jokers(at, at.to_beat, suits, rows, i)
    put_flags(row, _FIELD.to_beat, _with_jokers(facts.to_beat, jokers_on_top))
    put_counts(row, _FIELD.gave, _exchanged(facts, at, at.gave, suits, rows, i))
    put_counts(row, _FIELD.got, _exchanged(facts, at, at.got, suits, rows, i))

    # A decree is about true ranks, which the order of strength does not show.
    held, unseen = read_held_sets(at, suits, rows, i), read_sets(at.unseen, suits, rows, i)
    special = held * 0
    for nth, rank in enumerate((FOUR, EIGHT, JACK, TWO)):
        ours, theirs = held >> 4 * rank & 15, unseen >> 4 * rank & 15
        special = special | (ours | theirs << 4) << 8 * nth
    put_flags(row, _FIELD.special_ranks, special)

    on_table = facts.to_beat != 0
    size = card_count(facts.to_beat) + jokers_on_top
    rank_on_top = card_count(lowest_bit(facts.to_beat) - on_table) >> 2
    grade = _grade_above(facts, rank_on_top, at_least(size, 1))
    put_flags(row, _FIELD.to_beat_size, thermometer(size))
    put_flags(row, _FIELD.to_beat_grade, thermometer(grade * on_table))
    put_flags(row, _FIELD.run, thermometer(facts.run))
    put_flags(row, _FIELD.phase_and_order, get_bits(rows, i, at.phase, PHASE_AND_ORDER))
    put_flags(row, _FIELD.switches, get_bits(rows, i, at.rule_draw, SWITCHES))
    put_flags(row, _FIELD.suits, held * 0 + suits)


@portable
def _put_other_hands(facts: Facts, at: Starts, suits: bool, rows: Rows, i: Games, row: Row) -> None:
    """Write who is near the end of their hand."""
    following = preceding = owner = still_in = facts.held * 0
    face_down = card_count(read_sets(at.unseen, suits, rows, i)) + facts.unseen_jokers
    for seat in range(1, SEATS):
        cards = read_cards_in_play(at, seat, rows, i)
        following = where(following == 0, cards, following)
        preceding = where(cards > 0, cards, preceding)
        owner = owner + cards * get_number(rows, i, at.owner + seat)
        still_in = still_in + (cards > 0)
        face_down = face_down - cards
    put_flags(row, _FIELD.shortest_hand, lookup(_FEW, shortest_other_hand(at, rows, i)))
    put_flags(row, _FIELD.next_hand, lookup(_FEW, following))
    put_flags(row, _FIELD.previous_hand, lookup(_FEW, preceding))
    put_flags(row, _FIELD.owners_hand, lookup(_FEW, owner))
    put_flags(row, _FIELD.face_down, lookup(_FEW, at_least(face_down + 3 >> 2, 0)))
    put_flags(row, _FIELD.still_in, thermometer(still_in))


@portable
def _best_points(at: Starts, rows: Rows, i: Games) -> Ints:
    """Return the most points that any place gets, and at least 1."""
    best = at_least(get_number(rows, i, at.rule_points), 1)
    for place in range(1, SEATS):
        best = at_least(best, get_number(rows, i, at.rule_points + place))
    return best


@portable
def _put_options(at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write the options that are numbers."""
    put_flags(row, _FIELD.players, thermometer(get_number(rows, i, at.rule_players)))
    put_flags(row, _FIELD.ranks, thermometer(get_number(rows, i, at.rule_ranks)))
    put_flags(row, _FIELD.jokers, thermometer(get_number(rows, i, at.rule_jokers)))
    put_flags(row, _FIELD.first_tribute, thermometer(get_number(rows, i, at.rule_exchange)))
    put_flags(row, _FIELD.second_tribute, thermometer(get_number(rows, i, at.rule_exchange + 1)))
    put_flags(row, _FIELD.owed, thermometer(get_number(rows, i, at.owed)))
    put_flags(row, _FIELD.hands_left, lookup(_FEW, get_number(rows, i, at.hands_left)))
    best = _best_points(at, rows, i)
    for place in range(SEATS):
        quarters = 4 * get_number(rows, i, at.rule_points + place) // best
        put_number(row.out, row.index, row.first + _FIELD.points.start + place, quarters)


@portable
def _put_seats(facts: Facts, at: Starts, rows: Rows, i: Games, row: Row) -> None:
    """Write what each other seat has played, and what each seat holds and needs."""
    for seat in range(1, SEATS):
        its_row = moved_on(row, (seat - 1) * _PLAYS_SIZE)
        played = get_nibbles(rows, i, at.played + seat * at.next_seat)
        passed = get_nibbles(rows, i, at.passed_on + seat * at.next_seat)
        passed = _by_strength(passed, facts.mirrored, facts.shift)
        put_counts(its_row, _FIELD.played_1, _by_strength(played, facts.mirrored, facts.shift))
        put_counts(its_row, _FIELD.passed_on_single_1, passed & SINGLES)
        put_counts(its_row, _FIELD.passed_on_pair_1, passed >> 1 & SINGLES)

    best = _best_points(at, rows, i)
    for seat in range(SEATS):
        its_row = moved_on(row, seat * _STANDING_SIZE)
        halves_needed = (2 * get_number(rows, i, at.needs + seat) + best - 1) // best
        standing = (get_number(rows, i, at.place + seat * at.next_seat) == 1) * 1
        standing = standing | get_number(rows, i, at.owner + seat) << 1
        standing = standing | get_number(rows, i, at.last + seat) << 2
        standing = standing | get_number(rows, i, at.passed + seat) << 3
        put_flags(its_row, _FIELD.cards_0, lookup(_CARDS, read_cards_in_play(at, seat, rows, i)))
        put_flags(its_row, _FIELD.needs_0, lookup(_NEEDS, halves_needed))
        put_flags(its_row, _FIELD.title_0, read_title_flags(at, seat, rows, i))
        put_flags(its_row, _FIELD.standing_0, standing)


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action, with a byte each for its set, jokers and best suit.

    For a pass or a decree, the code is its first slot.
    """
    codes = [
        _NO_CARDS + (move.kind == "decree") + move.decree
        if move.set is None
        else move.set | move.jokers << 8 | max(move.suits.bit_length() - 1, 0) << 16
        for move in encoding.moves
    ]
    return np.array(codes, np.int64)


@portable
def write_slots(facts: Facts, code: Ints, slots: Rows, move: Games) -> None:
    """Write the outputs that add up to a move's logit."""
    set_, jokers, suit = code & 255, code >> 8 & 255, code >> 16
    has_cards = set_ < _NO_CARDS
    true_rank, size = (set_ >> 2) * has_cards, (set_ & 3) + 1
    rank = where(facts.mirrored, 12 - true_rank, true_rank + (facts.shift >> 2))
    rank = where(true_rank == JOKER, JOKER, at_most(rank, 12))
    rank_bit = 1 << 4 * rank

    # How strong it is among our cards, and among the unseen ones.
    left = at_least(card_count(facts.held >> 4 * rank & 15) - (size - jokers), 0)
    splits = left > 0
    weaker = card_count(facts.whole & weaker_than(rank))
    stronger = card_count(facts.whole >> 4 * (rank + 1))
    cheaper = card_count(facts.legal_whole & weaker_than(rank) & SINGLES << size - 1)
    above, below = _grade_above(facts, rank, size), grade_below(facts.unseen, rank, size)

    # What it does.
    matches = facts.to_beat & rank_bit != 0
    completes_quads = (facts.play_rules & QUADS_CLEAR != 0) & (matches * facts.run + size >= 4)
    clears = (facts.clearing & rank_bit != 0) | completes_quads
    social = facts.social & rank_bit != 0
    turns = facts.turning & rank_bit != 0
    matches = matches | (facts.skipping & rank_bit != 0)  # it shares a slot with the other skips
    revolts = (facts.play_rules & REVOLUTIONS != 0) & (size == 4)

    # What it leaves to finish on.
    forbidden = facts.forbidden & rank_bit != 0
    ranks_left = facts.whole & ~(15 * rank_bit * (left == 0))
    none_safe = ranks_left & ~facts.forbidden == 0

    as_gift, as_set = slot_in(_TABLE.gift, (rank,)), slot_in(_TABLE.set, (4 * rank + size - 1,))
    shared = (
        slot_in(_TABLE.weaker, (size - 1, left, weaker)),
        slot_in(_TABLE.above, (size - 1, splits, above)),
        slot_in(_TABLE.below, (size - 1, below)),
        slot_in(_TABLE.cheaper, (size - 1, splits, cheaper)),
        slot_in(_TABLE.stronger, (size - 1, stronger)),
        slot_in(_TABLE.effect, (revolts, matches, turns, social, clears)),
        slot_in(_TABLE.ending, (jokers, forbidden, card_count(ranks_left), none_safe)),
        slot_in(_TABLE.suit, (suit,)),
    )
    slots[move, 0] = where(has_cards, where(facts.giving, as_gift, as_set), set_)
    put_shared_slots(slots, move, shared, has_cards, _TABLE.unused.start)


def ranks_by_strength(mirrored: np.ndarray, ranks: int) -> np.ndarray:
    """Return the true rank (N, 14) at each place of the order of strength that is used here."""
    usual = np.r_[np.roll(np.arange(13), 13 - ranks), JOKER]
    turned = np.r_[12:-1:-1, JOKER]
    return np.stack([usual, turned]).take(mirrored, axis=0)
