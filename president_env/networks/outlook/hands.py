"""How good a hand is: the one that we hold, or the one that a move would leave us.

A hand is split into *plays*: its sequences, and all the other cards of each rank. Words of cards
have the weakest rank first here.
"""

from president_env.encoding.fields import Field
from president_env.networks.grades import ways_to_lay, weaker_than
from president_env.networks.layout import Row, put_count, put_counts, put_flags, spans_of
from president_env.networks.outlook.rivals import CERTAIN, Rivals, chance_of
from president_env.networks.planning import unbeatable_sets
from president_env.networks.suited import Facts
from president_env.rules.cards import (
    JOKER,
    SINGLES,
    card_count,
    lone_runs,
    mirror,
    rank_counts,
    sets_in,
    whole_ranks,
    whole_sets,
)
from president_env.rules.ops import Bools, Ints, at_least, at_most, portable, thermometer, where

FIELDS = [
    Field("cards", 14, 4, "by strength, the joker last"),
    Field("singles", 9, 13, "those that are sure, in each strong class, and in each weak one"),
    Field("pairs", 9, 13, "likewise"),
    Field("other_plays", 6, 13, "larger sets: strong, weak and all; pairs; sequences; passed up"),
    Field("suits", 1, 4, "those that it has"),
    Field("all_singles", 5, 1, "at least 1 to 5"),
    Field("clearing_cards", 2, 1, "at least 1 and 2 cards that clear the table"),
    Field("plays", 8, 1, "at least 1 to 8"),
    Field("beatable_plays", 5, 1, "at least 1 to 5"),
    Field("losers", 4, 1, "at least 1 to 4 plays that are below the second strong class"),
    Field("controls", 4, 1, "at least 1 to 4 cards that are likely to win the lead"),
    Field("balance", 7, 1, "controls less losers: at least -3 to 3"),
    Field("top_of_suits", 2, 1, "at least 1 and 2 suits in which no unseen card is stronger"),
    Field("revolution", 1, 1, "it can lay four of a rank, perhaps with its joker"),
    Field("joker_sequence", 1, 1, "its joker would join two lone cards into a sequence"),
    Field("costly_sequence", 1, 1, "it has a sequence that would break up sets"),
    Field("clearing_sequence", 1, 1, "one of its sequences clears the table"),
    Field("spade_three", 1, 1, "it holds the 3♠, and the joker is unseen"),
    Field("joker_beatable", 1, 1, "it holds the joker, and the 3♠ is unseen"),
]
SIZE = sum(field.size for field in FIELDS)
_FIELD = spans_of("HandOutlook", FIELDS)
# A play is in a strong class if the rivals are expected to have at most so many stronger ones,
# leaving the joker aside. These are in sixteenths. Pairs are rarer, so their classes are narrower.
STRONG_SINGLES = (0, 16, 48, 112)
STRONG_PAIRS = (0, 4, 11, 26)
WEAK = (10, 25, 40, 60)  # it is in a weak class if at most this percentage of the unseen are weaker


@portable
def write_hand(
    facts: Facts, rivals: Rivals, natural: Ints, joker: Ints, mirrored: Bools, row: Row
) -> None:
    """Write the outlook of some cards and so many jokers, for the order that `mirrored` gives.

    `natural` is the word of those cards, with its ranks in their usual order.
    """
    cards, unseen = mirror(natural, mirrored), mirror(facts.unseen, mirrored)
    clearing, unseen_sets = mirror(facts.clearing, mirrored), sets_in(unseen)
    runs = lone_runs(cards) * facts.sequences
    all_sets = whole_sets(sets_in(cards ^ runs))
    sets = all_sets & ~clearing
    singles, pairs, larger = sets & SINGLES, sets & 2 * SINGLES, sets & 12 * SINGLES
    sequences = card_count(runs & ~(runs << 4))
    sure = _sure_sets(facts, rivals, unseen_sets)

    # Four bits for each count of a class. The second strong class and the third weak one are kept.
    by_class_1, by_class_2 = card_count(singles & sure), card_count(pairs & sure)
    pair_chance, unseen_pairs = (
        at_least(chance_of(rivals.chances, 2), 1),
        ways_to_lay(unseen_sets, 2),
    )
    strong_cards = strong_sets = weak_sets = cards * 0
    for nth in range(4):
        strong_1 = _with_few_above(unseen, STRONG_SINGLES[nth] // 16)
        strong_2 = _with_few_above(unseen_pairs, STRONG_PAIRS[nth] * CERTAIN // 16 // pair_chance)
        above = card_count(unseen) - card_count(unseen) * WEAK[nth] // 100
        weak = ~_with_few_above(unseen, above - 1) << 4 | 15
        by_class_1 = by_class_1 | card_count(singles & strong_1) << 4 * (nth + 1)
        by_class_1 = by_class_1 | card_count(singles & weak) << 4 * (nth + 5)
        by_class_2 = by_class_2 | card_count(pairs & strong_2) << 4 * (nth + 1)
        by_class_2 = by_class_2 | card_count(pairs & weak) << 4 * (nth + 5)
        if nth == 1:
            strong_cards = strong_1
            strong_triples = _with_few_above(ways_to_lay(unseen_sets, 3), 1)
            strong_sets = singles & strong_1 | pairs & strong_2 | larger & strong_triples | sure
        if nth == 2:
            weak_sets = weak
    passed_up = sets & rivals.passed_up * (mirrored == facts.mirrored)
    others = card_count(larger & strong_sets) | card_count(larger & weak_sets) << 4
    others = others | card_count(larger) << 8 | card_count(pairs) << 12
    others = others | sequences << 16 | card_count(passed_up) << 20
    put_counts(row, _FIELD.cards, rank_counts(cards) | joker << 4 * JOKER)
    put_counts(row, _FIELD.singles, by_class_1)
    put_counts(row, _FIELD.pairs, by_class_2)
    put_counts(row, _FIELD.other_plays, others)

    suits = top_of_suits = cards * 0
    for suit in range(4):
        ours = cards & SINGLES << suit
        suits = suits + (ours != 0)
        top_of_suits = top_of_suits + (ours > unseen & SINGLES << suit)
    beatable = card_count(sets & ~sure) + sequences * (_run_starts(unseen) != 0)
    losers = card_count(sets & ~strong_sets)
    controls = card_count(cards & strong_cards & ~clearing | all_sets & clearing) + joker
    put_count(row, _FIELD.suits, suits)
    put_flags(row, _FIELD.all_singles, thermometer(card_count(singles)))
    put_flags(row, _FIELD.clearing_cards, thermometer(card_count(cards & clearing)))
    put_flags(row, _FIELD.plays, thermometer(card_count(all_sets) + sequences))
    put_flags(row, _FIELD.beatable_plays, thermometer(beatable))
    put_flags(row, _FIELD.losers, thermometer(losers))
    put_flags(row, _FIELD.controls, thermometer(controls))
    put_flags(row, _FIELD.balance, thermometer(at_least(controls - losers + 4, 0)))
    put_flags(row, _FIELD.top_of_suits, thermometer(top_of_suits))

    lone = cards & ~whole_ranks(sets_in(cards) & 2 * SINGLES) & ~runs
    joins = joker * facts.sequences * (lone & (lone >> 4 | lone >> 8) != 0)
    put_flags(row, _FIELD.revolution, (sets_in(cards) << joker & 8 * SINGLES != 0) * 1)
    put_flags(row, _FIELD.joker_sequence, joins)
    put_flags(row, _FIELD.costly_sequence, (_run_starts(cards) & ~runs != 0) * facts.sequences)
    put_flags(row, _FIELD.clearing_sequence, (runs & clearing != 0) * 1)
    put_flags(row, _FIELD.spade_three, (natural & rivals.spade_three != 0) * facts.unseen_joker)
    put_flags(row, _FIELD.joker_beatable, (facts.unseen & rivals.spade_three != 0) * joker)


@portable
def _run_starts(cards: Ints) -> Ints:
    """Return the lowest card of each three in a row of one suit."""
    return cards & cards >> 4 & cards >> 8


@portable
def _sure_sets(facts: Facts, rivals: Rivals, unseen_sets: Ints) -> Ints:
    """Return the sets that no rival can beat, even with the joker."""
    theirs = unseen_sets | (unseen_sets << 1 & 14 * SINGLES) * rivals.wild_joker
    sizes = unseen_sets * 0
    for size in range(1, 5):
        sizes = sizes | (chance_of(rivals.chances, size) > 0) * (SINGLES << size - 1)
    return unbeatable_sets(theirs & sizes, False) & ~(SINGLES * facts.unseen_joker)


@portable
def _with_few_above(word: Ints, most: Ints) -> Ints:
    """Return the whole ranks above which a word has no more than so many bits."""
    lowest = word * 0
    for step in (8, 4, 2, 1):  # a binary search
        lowest = lowest + where(card_count(word >> 4 * (lowest + step)) > most, step, 0)
    return ~weaker_than(at_most(lowest, JOKER))
