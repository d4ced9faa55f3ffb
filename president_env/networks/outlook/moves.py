"""A move's outlook: what it is, who can answer it, and the hand that it leaves."""

import numpy as np

from president_env.encoding.fields import Field
from president_env.networks.layout import Row, moved_on, put_flags, spans_of, thermometers
from president_env.networks.outlook import hands
from president_env.networks.outlook.hands import write_hand
from president_env.networks.outlook.rivals import CERTAIN, LARGEST, Rivals, binomial, chance_of
from president_env.networks.planning import beating_ranks, plays_like, ranks_around
from president_env.networks.suited import Facts, ends_trick
from president_env.rules.cards import DECK, JOKER, SINGLES, card_count, sets_in, whole_ranks
from president_env.rules.moves import CARDS_OF, LENGTH_OF, RANK_OF, SUITS_OF
from president_env.rules.ops import (
    Bools,
    Ints,
    at_least,
    at_most,
    bit_length,
    lookup,
    lowest_bit,
    no,
    portable,
    thermometer,
    where,
)
from president_env.rules.tricks import is_revolutionary

STRENGTH_MARKS = (3, 5, 7, 9, 11, 12, 13, 14)
ANSWER_MARKS = (1, 3, 5, 10, 18, 34, 72, 160)  # in sixteenths of an expected answer
JOKER_ANSWER_MARKS = (1, 5, 12)  # likewise
_STRENGTH, _ANSWERS = thermometers(*STRENGTH_MARKS), thermometers(*ANSWER_MARKS)
_JOKER_ANSWERS, _LOCKING_ANSWERS = thermometers(*JOKER_ANSWER_MARKS), thermometers(1, 2, 4)
# By size, then by the cards that a rank has beyond its first: the sets that the last of them adds.
_SETS_ADDED = np.array([binomial(n, k) for k in range(LARGEST) for n in range(4)], np.int64)

OWN_FIELDS = [
    # What it is and does.
    Field("no_cards", 1, 1, "it is the pass, or a decree"),
    Field("gift", 1, 1, "it gives a card in the exchange"),
    Field("sequence", 1, 1, "it is a sequence"),
    Field("joker", 1, 1, "it spends the joker"),
    Field("size", 3, 1, "at least 2 to 4 cards"),
    Field("strength", len(STRENGTH_MARKS), 1, "of its weakest card, at `STRENGTH_MARKS`"),
    Field("clears", 1, 1, "it ends the trick at once"),
    Field("turns", 1, 1, "it turns the order round"),
    Field("locks", 1, 1, "the suits are locked after it"),
    Field("keepsake", 1, 1, "it spends the 3♠ before the joker, or gives the card that leads"),
    Field("splits_rank", 1, 1, "it leaves cards of a rank that it uses"),
    Field("splits_sequence", 1, 1, "it takes a card that is best laid in a sequence"),
    Field("weakest", 1, 1, "it leaves no weaker card"),
    Field("suit_left", 2, 1, "at least 1 and 2 cards are left in its suits"),
    Field("cards_left", 3, 1, "it leaves no card, one card, and as many as it lays"),
    # Their answers. Only the active seats count.
    Field("answers", len(ANSWER_MARKS), 1, "those expected without the joker, at `ANSWER_MARKS`"),
    Field("joker_answers", len(JOKER_ANSWER_MARKS), 1, "those with it, or the 3♠ on our joker"),
    Field("sure", 1, 1, "they have none"),
    Field("threats", 3, 1, "at least 1 to 3 seats may have one, and have not passed on its like"),
    Field("answer_goes_out", 1, 1, "an answer could be a seat's last cards"),
    Field("next_goes_out", 1, 1, "and even the next seat's"),
    Field("answer_clears", 1, 1, "an answer could clear the table"),
    Field("locking_answers", 3, 1, "at least 1, 2 and 4 unseen ones are in the same suits"),
    # Our own answers, from the hand that it leaves.
    Field("own_answers", 2, 1, "at least 1 and 2"),
    Field("own_best", 1, 1, "one of them is not beaten by theirs"),
    Field("own_clears", 1, 1, "one of them clears the table"),
    Field("own_locking", 3, 1, "in the same suits: we have one, the best one, and one that clears"),
]
FIELDS = [*(field._replace(name=f"left_{field.name}") for field in hands.FIELDS), *OWN_FIELDS]
SIZE = sum(field.size for field in FIELDS)
_FIELD = spans_of("MoveOutlook", OWN_FIELDS)


@portable
def write_move(facts: Facts, rivals: Rivals, action: Ints, row: Row) -> None:
    """Write the outlook of one move."""
    real_cards, suits = lookup(CARDS_OF, action), lookup(SUITS_OF, action)
    lowest, length = lookup(RANK_OF, action), lookup(LENGTH_OF, action)
    cards, joker = real_cards & DECK, real_cards >> 4 * JOKER
    size, is_sequence = card_count(real_cards), length > 1
    has_cards, rest = size > 0, facts.hand & ~cards
    played = has_cards & no(facts.giving)
    under, over = ranks_around(lowest, length)
    covered = DECK & ~under & ~over

    revolts = played & facts.revolutions & is_revolutionary(size, is_sequence)
    turns = revolts ^ (played & (covered & facts.turning != 0))
    clears = played & ends_trick(facts, action)
    locks = (suits != 0) & (suits == facts.top_suits)
    downwards = (facts.mirrored ^ turns) & (lowest < JOKER)
    strength = where(downwards, 14 - lowest - length, lowest + 1) * has_cards
    left = card_count(rest) + facts.joker - joker
    cards_left = (left == 0) * 1 | (left == 1) * 2 | (left == size) * 4

    write_hand(facts, rivals, rest, facts.joker - joker, facts.mirrored ^ revolts, row)
    row = moved_on(row, hands.SIZE)
    put_flags(row, _FIELD.no_cards, no(has_cards) * 1)
    put_flags(row, _FIELD.gift, (has_cards & facts.giving) * 1)
    put_flags(row, _FIELD.sequence, is_sequence * 1)
    put_flags(row, _FIELD.joker, joker)
    put_flags(row, _FIELD.size, thermometer(size) >> 1)
    put_flags(row, _FIELD.strength, lookup(_STRENGTH, strength))
    put_flags(row, _FIELD.clears, clears * 1)
    put_flags(row, _FIELD.turns, turns * 1)
    put_flags(row, _FIELD.locks, locks * 1)
    put_flags(row, _FIELD.keepsake, (cards & facts.keepsakes != 0) * 1)
    put_flags(row, _FIELD.splits_rank, (rest & whole_ranks(cards) != 0) * 1)
    put_flags(row, _FIELD.splits_sequence, (cards & facts.runs != 0) * 1)
    put_flags(row, _FIELD.weakest, (has_cards & (rest & where(downwards, over, under) == 0)) * 1)
    put_flags(row, _FIELD.suit_left, thermometer(card_count(rest & suits * SINGLES)))
    put_flags(row, _FIELD.cards_left, cards_left * has_cards)

    # The ranks at which an answer can start, and the answers of either side.
    size, goes_on = at_least(size, 1), played & no(clears)
    beating = beating_ranks(lowest, length, downwards) * goes_on
    chance = chance_of(rivals.active_chances, size) * goes_on
    unseen, unseen_sets, own_sets = facts.unseen, sets_in(facts.unseen), sets_in(rest)
    open_to_them = beating * (chance > 0)
    theirs = plays_like(unseen, unseen_sets, suits, length, size, locks) & open_to_them
    ours = plays_like(rest, own_sets, suits, length, size, locks) & beating
    their_locking = plays_like(unseen, unseen_sets, suits, length, size, True) & open_to_them
    our_locking = plays_like(rest, own_sets, suits, length, size, True) & beating

    any_suits = no(locks | is_sequence)
    ways = where(any_suits, _count_sets(unseen_sets & beating, size), card_count(theirs))
    filled = _count_filled(unseen, beating, suits, size, locks, is_sequence) * rivals.wild_joker
    on_a_single = where(joker == 1, (unseen & rivals.spade_three != 0) * 1, facts.unseen_joker)
    answers = _in_sixteenths(ways * chance)
    joker_answers = _in_sixteenths(where(size == 1, on_a_single, filled) * chance)
    answerable = answers + joker_answers > 0

    its_set = (1 << 4 * at_least(strength - 1, 0) + at_most(size, 4) - 1) * no(is_sequence)
    threats = (rivals.one_threat & its_set != 0) * 1 | (rivals.two_threats & its_set != 0) * 2
    threats = threats | (rivals.three_threats & its_set != 0) * 4
    put_flags(row, _FIELD.answers, lookup(_ANSWERS, answers))
    put_flags(row, _FIELD.joker_answers, lookup(_JOKER_ANSWERS, joker_answers))
    put_flags(row, _FIELD.sure, (played & no(answerable)) * 1)
    put_flags(row, _FIELD.threats, threats * answerable)
    put_flags(row, _FIELD.answer_goes_out, (rivals.active_sizes >> size & 1) * answerable)
    put_flags(row, _FIELD.next_goes_out, (answerable & (rivals.next_size == size)) * 1)
    put_flags(row, _FIELD.answer_clears, (theirs & facts.clearing != 0) * 1)
    put_flags(row, _FIELD.locking_answers, lookup(_LOCKING_ANSWERS, card_count(their_locking)))

    own_locking = (our_locking != 0) * 1 | _outlasts(our_locking, their_locking, downwards) * 2
    put_flags(row, _FIELD.own_answers, thermometer(card_count(whole_ranks(ours) & SINGLES)))
    put_flags(row, _FIELD.own_best, _outlasts(ours, theirs, downwards) * 1)
    put_flags(row, _FIELD.own_clears, (ours & facts.clearing != 0) * 1)
    put_flags(row, _FIELD.own_locking, own_locking | (our_locking & facts.clearing != 0) * 4)


@portable
def _in_sixteenths(expected: Ints) -> Ints:
    """Turn a number out of `CERTAIN` into sixteenths, rounded up and no more than a byte holds."""
    return at_most((16 * expected + CERTAIN - 1) // CERTAIN, 255)


@portable
def _count_sets(sets: Ints, size: Ints) -> Ints:
    """Count the choices of `size` cards of one rank, in the cards of a word of `sets_in`."""
    first, total = 4 * (at_most(size, LARGEST) - 1), sets * 0
    for more in range(4):
        total = total + lookup(_SETS_ADDED, first + more) * card_count(sets >> more & SINGLES)
    return total


@portable
def _count_filled(
    unseen: Ints, beating: Ints, suits: Ints, size: Ints, locks: Bools, is_sequence: Bools
) -> Ints:
    """Count, roughly, the answers to two or more cards that the joker would fill out."""
    allowed = unseen & where(locks, suits, 15) * SINGLES
    two_of_three = allowed & (allowed >> 4 | allowed >> 8) | allowed >> 4 & allowed >> 8
    sets = _count_sets(sets_in(allowed) & beating, at_least(size - 1, 1))
    return where(is_sequence, card_count(two_of_three & beating) * (size < LARGEST), sets)


@portable
def _outlasts(ours: Ints, theirs: Ints, downwards: Bools) -> Bools:
    """Return whether we have a play, and none of theirs is of a rank that beats our best."""
    ranks = whole_ranks(ours)
    stronger = where(downwards, theirs & lowest_bit(ranks) - 1, theirs >> bit_length(ranks))
    return (ours != 0) & (stronger == 0)
