"""The featurizer "general": inputs and shared outputs that mean the same at every table.

It reads version 1. Ranks are put in order of strength, with the strongest at 12, whatever the deck
and the order in force. Counts are mostly given as "at least k", which is much easier to learn from.
This is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.reader import read_held_sets, read_jokers, read_play_rules, read_sets
from president_env.encoding.v1 import SEATS
from president_env.rules.cards import (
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
    at_most,
    get_bits,
    get_nibbles,
    get_number,
    lookup,
    portable,
    put_bits,
    put_nibbles,
    put_number,
    thermometer,
    where,
)
from president_env.rules.play_rules import QUADS_CLEAR, REVOLUTIONS, SOCIAL_FOURS, TWOS_CLEAR
from president_env.rules.state import GIVE

INPUTS = 1172
# A move's logit is the sum of one output from each of these groups: see `write_slots`.
_GROUPS = (84, 64, 64, 32, 32, 16, 32, 48, 4)
SLOTS, NO_SLOT = len(_GROUPS), sum(_GROUPS)
_STARTS = np.cumsum((0, *_GROUPS), dtype=np.int64)
_GIFTS, _NO_CARDS = 54, 68  # within the first group, after the sets


def outputs(encoding: Encoding) -> int:
    """Count the outputs, which are the same at every table."""
    return NO_SLOT + 1


def _marks(*edges: int) -> np.ndarray:
    """Return a word for each count up to 255, with a bit for each edge that the count reaches."""
    return np.array([(1 << sum(n >= e for e in edges)) - 1 for n in range(256)], np.int64)


_GRADE = card_count(_marks(1, 2, 3, 5, 8, 13, 21))  # of a set, by the unseen sets above or below
_CARDS = _marks(*range(1, 15), 17, 21)
_FEW = _marks(1, 2, 3, 4, 5, 7, 9, 12)
_NEEDS = _marks(1, 2, 3, 4, 5, 6, 7, 8, 10, 12)  # in halves of what a hand's winner gets


class Facts(NamedTuple):
    """Words of sets in order of strength, and a few numbers."""

    mirrored: Bools
    shift: Ints  # that moves the deck's top rank to 12
    held: Ints
    whole: Ints
    jokers: Ints
    unseen: Ints  # without sizes that nobody can hold
    unseen_jokers: Ints
    top: Ints
    clean: Ints  # the legal sets that split no rank
    clearing: Ints
    social: Ints
    turning: Ints
    forbidden: Ints
    rules: Ints
    run: Ints
    giving: Bools


@portable
def _by_strength(word: Ints, mirrored: Bools, shift: Ints) -> Ints:
    return where(mirrored, mirror(word, mirrored), word << shift) & 15 * SINGLES


@portable
def read_facts(
    at: Starts, suits: bool, players: int, rows: np.ndarray, set_masks: np.ndarray, i: Games
) -> Facts:
    """Read what the inputs and slots are made from, in row `i` of the observations (N, D)."""
    mirrored, ranks = get_number(rows, i, at.reversed) == 1, get_number(rows, i, at.rule_ranks)
    shift, rules, deck = 4 * (13 - ranks), read_play_rules(at, rows, i), (1 << 4 * ranks) - 1
    held = _by_strength(read_held_sets(at, suits, rows, i), mirrored, shift)
    whole, longest = whole_sets(held), held * 0
    for seat in range(1, SEATS):
        cards = get_number(rows, i, at.cards + seat * at.next_seat)
        longest = where(cards > longest, cards, longest)
    unseen = read_sets(at.unseen, suits, rows, i) & thermometer(at_most(longest, 4)) * SINGLES
    eights = get_number(rows, i, at.rule_eights_clear) * (15 << 4 * EIGHT)
    clearing = eights | (rules & TWOS_CLEAR != 0) * (15 << 4 * TWO)
    turning = get_number(rows, i, at.rule_jack_back) - get_number(rows, i, at.jack_back)
    strongest = where(get_number(rows, i, at.revolution) == 1, 15, 15 << 4 * (ranks - 1))
    forbidden = get_number(rows, i, at.rule_forbidden_finish) * (strongest | eights)
    return Facts(
        mirrored=mirrored,
        shift=shift,
        held=held,
        whole=whole,
        jokers=read_jokers(at, at.hand, suits, rows, i),
        unseen=_by_strength(unseen, mirrored, shift),
        unseen_jokers=read_jokers(at, at.unseen, suits, rows, i),
        top=_by_strength(read_sets(at.to_beat, suits, rows, i), mirrored, shift),
        clean=_by_strength(get_bits(rows, i, at.beats, 52), mirrored, shift) & whole,
        clearing=_by_strength(clearing & deck, mirrored, shift),
        social=_by_strength((rules & SOCIAL_FOURS != 0) * (15 << 4 * FOUR), mirrored, shift),
        turning=_by_strength(turning * (15 << 4 * JACK) & deck, mirrored, shift),
        forbidden=_by_strength(forbidden & deck, mirrored, shift),
        rules=rules,
        run=get_number(rows, i, at.run),
        giving=get_number(rows, i, at.phase + GIVE) == 1,
    )


@portable
def _grades(facts: Facts, rank: Ints, spare: Ints) -> tuple[Ints, Ints]:
    """Grade a set of `spare + 1` cards, by the ways to lay one above it and below it."""
    ways = facts.unseen >> spare & (15 >> spare) * SINGLES
    over = card_count(ways >> 4 * rank + 4) + facts.unseen_jokers * (rank < JOKER)
    return lookup(_GRADE, over), lookup(_GRADE, card_count(ways & (1 << 4 * rank) - 1))


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, out: Rows, first: int
) -> None:
    """Write the inputs of row `i`. No columns go before them, so `first` is 0."""
    done = _put_hand(facts, out, i)
    top_jokers = read_jokers(at, at.to_beat, suits, rows, i)
    put_bits(out, i, done, facts.top | thermometer(top_jokers) << 4 * JOKER, 54)
    for nth, start in enumerate((at.gave, at.got)):
        cards = _by_strength(read_sets(start, suits, rows, i), facts.mirrored, facts.shift)
        jokers = read_jokers(at, start, suits, rows, i) << 4 * JOKER
        up_to_two = (cards & SINGLES) + (cards >> 1 & SINGLES)
        put_nibbles(out, i, done + 54 + 14 * nth, up_to_two + jokers)
    done += 82

    held, unseen = read_held_sets(at, suits, rows, i), read_sets(at.unseen, suits, rows, i)
    special = held * 0  # by their true ranks, for decrees
    for nth, rank in enumerate((FOUR, EIGHT, JACK, TWO)):
        special |= (held >> 4 * rank & 15 | (unseen >> 4 * rank & 15) << 4) << 8 * nth
    size = card_count(facts.top) + top_jokers
    top_rank = card_count((facts.top & -facts.top) - (facts.top != 0)) >> 2
    grade = _grades(facts, top_rank, size - (size > 0))[0] * (facts.top != 0)
    special |= thermometer(size) << 32 | thermometer(grade) << 36 | lookup(_FEW, facts.run) << 43
    put_bits(out, i, done, special, 48)
    switches = get_bits(rows, i, at.phase, 22) | get_bits(rows, i, at.rule_draw, 16) << 22
    put_bits(out, i, done + 48, switches | suits << 38, 39)
    done = _put_table(at, rows, i, out, done + 87, card_count(unseen) + facts.unseen_jokers)
    _put_seats(facts, at, rows, i, out, done)


@portable
def _put_hand(facts: Facts, out: Rows, i: Games) -> int:
    """Write the inputs about the own hand, and return where the next ones start."""
    put_bits(out, i, 0, facts.held | thermometer(facts.jokers) << 4 * JOKER, 54)
    put_bits(out, i, 54, facts.unseen | thermometer(facts.unseen_jokers) << 4 * JOKER, 54)
    # By size and grade, whether we hold one, two and three such ranks; and the hand's two ends.
    over_1 = over_2 = over_3 = under_1 = under_2 = weakest = strongest = ranks = facts.held * 0
    for rank in range(13):
        size = card_count(facts.held >> 4 * rank & 15)
        has, spare = size > 0, size - (size > 0)
        over, under = _grades(facts, rank, spare)
        above, below = has * 1 << 8 * spare + over, has * 1 << 8 * spare + under
        over_1, over_2, over_3 = over_1 | above, over_2 | over_1 & above, over_3 | over_2 & above
        under_1, under_2 = under_1 | below, under_2 | under_1 & below
        told = (thermometer(size) | thermometer(over) << 4) * has
        weakest = weakest | (told << 11 * at_most(ranks, 3)) & (1 << 33) - 1
        strongest = where(has, (strongest << 11 | told) & (1 << 33) - 1, strongest)
        ranks = ranks + has
    for nth, word in enumerate((over_1, over_2, over_3, under_1, under_2)):
        put_bits(out, i, 108 + 32 * nth, word, 32)
    put_bits(out, i, 268, weakest | thermometer(ranks) << 33, 46)
    safe = card_count(facts.whole & ~facts.forbidden)
    counts = lookup(_FEW, card_count(facts.clean)) | lookup(_FEW, safe) << 8
    put_bits(out, i, 314, strongest | counts << 33, 49)
    return 363


@portable
def _put_table(at: Starts, rows: np.ndarray, i: Games, out: Rows, done: int, unseen: Ints) -> int:
    """Write the options that are numbers, and who is near the end of their hand."""
    following = preceding = owner = still_in = unseen * 0
    shortest = unseen * 0 + 54
    for seat in range(1, SEATS):
        cards = get_number(rows, i, at.cards + seat * at.next_seat)
        shortest = where((cards > 0) & (cards < shortest), cards, shortest)
        following = where(following == 0, cards, following)
        preceding = where(cards > 0, cards, preceding)
        owner = owner + cards * get_number(rows, i, at.owner + seat)
        still_in, unseen = still_in + (cards > 0), unseen - cards
    near = lookup(_FEW, shortest) | lookup(_FEW, following) << 8 | lookup(_FEW, preceding) << 16
    face_down = lookup(_FEW, (unseen + 3 >> 2) * (unseen > 0))
    near |= lookup(_FEW, owner) << 24
    put_bits(out, i, done, near | face_down << 32 | thermometer(still_in) << 40, 47)
    table = thermometer(get_number(rows, i, at.rule_players))
    table |= thermometer(get_number(rows, i, at.rule_ranks)) << 8
    table |= thermometer(get_number(rows, i, at.rule_jokers)) << 21
    table |= thermometer(get_number(rows, i, at.rule_exchange)) << 23
    table |= thermometer(get_number(rows, i, at.rule_exchange + 1)) << 26
    table |= thermometer(get_number(rows, i, at.owed)) << 29
    put_bits(out, i, done + 47, table | lookup(_FEW, get_number(rows, i, at.hands_left)) << 32, 40)
    best = _best_points(at, rows, i)
    for place in range(SEATS):
        quarters = 4 * get_number(rows, i, at.rule_points + place) // best
        put_number(out, i, done + 87 + place, quarters)
    return done + 95


@portable
def _best_points(at: Starts, rows: np.ndarray, i: Games) -> Ints:
    best = get_number(rows, i, at.rule_points) * 0 + 1
    for place in range(SEATS):
        points = get_number(rows, i, at.rule_points + place)
        best = where(points > best, points, best)
    return best


@portable
def _put_seats(facts: Facts, at: Starts, rows: np.ndarray, i: Games, out: Rows, done: int) -> int:
    """Write what each seat has played, holds and needs, and return where that ends."""
    for seat in range(1, SEATS):
        played = get_nibbles(rows, i, at.played + seat * at.next_seat)
        passed = get_nibbles(rows, i, at.passed_on + seat * at.next_seat)
        passed = _by_strength(passed, facts.mirrored, facts.shift)
        put_nibbles(out, i, done, _by_strength(played, facts.mirrored, facts.shift))
        put_nibbles(out, i, done + 13, passed & SINGLES)
        put_nibbles(out, i, done + 26, passed >> 1 & SINGLES)
        done += 39
    players, best = get_number(rows, i, at.rule_players), _best_points(at, rows, i)
    for seat in range(SEATS):
        title = get_number(rows, i, at.title + seat * at.next_seat)
        needs = (2 * get_number(rows, i, at.needs + seat) + best - 1) // best
        flags = lookup(_CARDS, get_number(rows, i, at.cards + seat * at.next_seat))
        flags |= lookup(_NEEDS, needs) << 16 | (title == 1) * 1 << 26 | (title == 2) * 1 << 27
        flags |= (title == players - 1) * 1 << 28 | (title == players) * 1 << 29
        flags |= (get_number(rows, i, at.place + seat * at.next_seat) == 1) * 1 << 30
        flags |= (
            get_number(rows, i, at.owner + seat) << 31 | get_number(rows, i, at.last + seat) << 32
        )
        put_bits(out, i, done, flags | get_number(rows, i, at.passed + seat) << 33, 34)
        done += 34
    return done


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action: its set, jokers and best suit, or else its own output."""

    codes = [
        _NO_CARDS + (move.kind == "decree") + move.decree
        if move.set is None
        else move.set | move.jokers << 8 | max(move.suits.bit_length() - 1, 0) << 16
        for move in encoding.moves
    ]
    return np.array(codes, np.int64)


@portable
def write_slots(facts: Facts, code: Ints, slots: Rows, row: Games) -> None:
    """Write the outputs that add up to a move's logit. Moves that are alike share them."""
    set_, jokers, cards = code & 63, code >> 8 & 3, code & 255 < _NO_CARDS
    true_rank, spare = (set_ >> 2) * cards, set_ & 3
    rank = where(facts.mirrored, 12 - true_rank, true_rank + (facts.shift >> 2))
    rank = where(true_rank == JOKER, JOKER, at_most(rank, 12))
    bit, weaker = 1 << 4 * rank, (1 << 4 * rank) - 1
    left = card_count(facts.held >> 4 * rank & 15) - (spare + 1 - jokers)
    left = left * (left > 0)
    kind, (over, under) = 2 * spare + (left > 0), _grades(facts, rank, spare)

    matching = facts.top & bit != 0
    quads = (facts.rules & QUADS_CLEAR != 0) & (matching * facts.run + spare >= 3)
    power = ((facts.clearing & bit != 0) | quads) * 1 | (facts.social & bit != 0) * 2
    power |= (facts.turning & bit != 0) * 4 | matching * 8
    power |= ((facts.rules & REVOLUTIONS != 0) & (spare == 3)) * 16
    rest = facts.whole & ~(15 * bit * (left == 0))
    ending = 2 * at_most(card_count(rest), 3) + (rest & ~facts.forbidden == 0)
    cheaper = card_count(facts.clean & weaker & SINGLES << spare)

    own = where(facts.giving, _GIFTS + rank, 4 * rank + spare)
    slots[row, 0] = where(cards, own, code & 255)
    shared = (
        16 * spare + 4 * left + at_most(card_count(facts.whole & weaker), 3),
        8 * kind + over,
        8 * spare + under,
        4 * kind + at_most(cheaper, 3),
        4 * spare + at_most(card_count(facts.whole >> 4 * rank + 4), 3),
        power,
        16 * jokers + 8 * (facts.forbidden & bit != 0) + ending,
        code >> 16,
    )
    for nth, value in enumerate(shared):
        slots[row, nth + 1] = where(cards, lookup(_STARTS, nth + 1) + value, NO_SLOT)


def ranks_by_strength(mirrored: np.ndarray, ranks: int) -> np.ndarray:
    """Return the true rank (N, 14) at each place of the order of strength that is used here."""
    usual, turned = np.r_[np.roll(np.arange(13), 13 - ranks), JOKER], np.r_[12:-1:-1, JOKER]
    return np.stack([usual, turned]).take(mirrored, axis=0)
