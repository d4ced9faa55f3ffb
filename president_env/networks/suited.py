"""The featurizer "suited": inputs and shared outputs for every table of version 2.

Each legal move is scored by what it does, and by the hand that it leaves. So some 2,600 actions
share about 500 outputs. In the inputs the weakest rank comes first, whatever the order in force.
This is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.reader import read_card_count, read_play_rules
from president_env.encoding.v1 import SEATS
from president_env.rules.cards import (
    DECK,
    EIGHT,
    JACK,
    JOKER,
    SINGLES,
    TWO,
    card_count,
    lone_runs,
    mirror,
    rank_counts,
    sets_in,
    whole_ranks,
    whole_sets,
)
from president_env.rules.moves import (
    CARDS_OF,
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
    at_most,
    bit_length,
    get_bits,
    get_number,
    lookup,
    lowest_bit,
    no,
    portable,
    put_bits,
    put_nibbles,
    thermometer,
    where,
)
from president_env.rules.play_rules import REVOLUTIONS, TWOS_CLEAR
from president_env.rules.state import GIVE
from president_env.rules.tricks import is_revolutionary

INPUTS = 608
# A move's logit is the sum of one output from each of these groups: see `write_slots`.
_GROUPS = (136, 32, 64, 64, 32, 32, 64, 32, 9, 14, 14)
SLOTS, NO_SLOT = len(_GROUPS), sum(_GROUPS)
_STARTS = np.cumsum((0, *_GROUPS), dtype=np.int64)
_GIFTS, _NO_CARDS = 105, 120  # within the first group, after seven kinds of play by 15 ranks
_PASS = pass_action(suits=True)
_GRADE = np.searchsorted((0, 1, 2, 4, 7, 12, 20), np.arange(65))  # by the ways to beat a play
_CARDS = np.array([(1 << min(n, 9) + (n > 10) + (n > 13)) - 1 for n in range(128)], np.int64)


def outputs(encoding: Encoding) -> int:
    """Count the outputs, which are the same at every table."""
    return NO_SLOT + 1


class Facts(NamedTuple):
    """Words of cards and of sets have the ranks in their usual order, and leave the joker out."""

    mirrored: Bools
    hand: Ints
    joker: Ints
    unseen: Ints
    unseen_joker: Ints
    unseen_sets: Ints  # without sizes that nobody can hold
    sure: Ints  # the sets that clear the table, or that no unseen cards beat without a joker
    clearing: Ints  # the ranks that do the first
    turning: Ints  # the ranks that turn the order round
    revolutions: Bools
    top_suits: Ints  # 0 if no play can lock them
    joker_on_top: Bools
    keepsakes: Ints  # the 3♠ while the joker is unseen, and in the exchange the card that leads
    runs: Ints  # our cards that are best laid as sequences
    sequences: Ints  # 1 if the table has them
    plays: Ints  # that our hand takes
    giving: Bools


@portable
def _plays(cards: Ints, runs: Ints, sure: Ints) -> tuple[Ints, Ints]:
    """Count the plays that these cards take with `runs` as sequences, and the beatable ones."""
    sets, sequences = sets_in(cards ^ runs), card_count(runs & ~(runs << 4))
    whole = whole_sets(sets)
    return card_count(whole) + sequences, card_count(whole & ~sure) + sequences


@portable
def read_facts(
    at: Starts, suits: bool, players: int, rows: np.ndarray, set_masks: np.ndarray, i: Games
) -> Facts:
    """Read what the inputs and slots are made from, in row `i` of the observations (N, D)."""
    mirrored, rules = get_number(rows, i, at.reversed) == 1, read_play_rules(at, rows, i)
    hand, unseen = get_bits(rows, i, at.hand, 52), get_bits(rows, i, at.unseen, 52)
    longest, unseen_joker = hand * 0, get_number(rows, i, at.unseen + 4 * JOKER)
    for seat in range(1, SEATS):
        cards = read_card_count(at, seat, rows, i)
        longest = where(cards > longest, cards, longest)
    unseen_sets = sets_in(unseen) & thermometer(at_most(longest, 4)) * SINGLES
    beaten = mirror(unseen_sets, mirrored) >> 4
    for ranks in (1, 2, 4, 8):
        beaten = beaten | beaten >> 4 * ranks
    clearing = get_number(rows, i, at.rule_eights_clear) * (15 << 4 * EIGHT)
    clearing = clearing | (rules & TWOS_CLEAR != 0) * (15 << 4 * TWO)
    sure = DECK & ~mirror(beaten, mirrored) | clearing
    jacks = get_number(rows, i, at.rule_jack_back) - get_number(rows, i, at.jack_back)
    giving = get_number(rows, i, at.phase + GIVE) == 1
    sequences = get_number(rows, i, at.rule_sequences)
    keepsakes = (
        get_number(rows, i, at.rule_spade_three) * unseen_joker * lookup(CARDS_OF, SPADE_THREE)
    )
    keepsakes = keepsakes | (1 << get_number(rows, i, at.rule_holder_card) >> 1) * giving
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
        turning=jacks * (15 << 4 * JACK),
        revolutions=rules & REVOLUTIONS != 0,
        top_suits=get_bits(rows, i, at.to_beat_suits, 4) * get_number(rows, i, at.rule_suit_lock),
        joker_on_top=get_bits(rows, i, at.to_beat, 53) == 1 << 4 * JOKER,
        keepsakes=keepsakes,
        runs=runs,
        sequences=sequences,
        plays=_plays(hand, runs, sure)[0],
        giving=giving,
    )


@portable
def write_inputs(
    facts: Facts, at: Starts, suits: bool, rows: np.ndarray, i: Games, out: Rows, first: int
) -> None:
    """Write the inputs of row `i`. No columns go before them, so `first` is 0."""
    mirrored, top = facts.mirrored, get_bits(rows, i, at.to_beat, 53)
    hand, unseen = mirror(facts.hand, mirrored), mirror(facts.unseen, mirrored)
    sets = sets_in(hand)
    put_bits(out, i, 0, hand | facts.joker << 4 * JOKER, 53)
    put_bits(out, i, 53, unseen | facts.unseen_joker << 4 * JOKER, 53)
    put_bits(out, i, 106, sets, 52)
    put_bits(out, i, 158, mirror(facts.unseen_sets, mirrored), 52)
    put_nibbles(out, i, 210, rank_counts(mirror(facts.runs, mirrored)))
    put_nibbles(out, i, 223, rank_counts(sets & mirror(facts.sure, mirrored)))
    put_nibbles(out, i, 236, rank_counts(mirror(get_bits(rows, i, at.gave, 52), mirrored)))

    # The play to beat: the ranks that it rules out, its size, and its kind and suits.
    on_top = mirror(top & DECK, mirrored)
    covered = thermometer(bit_length(on_top) + 3 >> 2) | facts.joker_on_top * 0x3FFF
    sequence = card_count(get_bits(rows, i, at.to_beat_ranks, 15)) > 1
    word = covered | thermometer(at_most(card_count(top), 5)) << 14 | sequence * 1 << 19
    put_bits(out, i, 249, word | get_bits(rows, i, at.to_beat_suits, 5) << 20, 25)
    put_bits(out, i, 274, get_bits(rows, i, at.phase, 22), 22)

    plays, beatable = _plays(facts.hand, facts.runs, facts.sure)
    shortest, able, still_in = plays * 0 + 54, plays * 0, plays * 0
    players = get_number(rows, i, at.rule_players)
    for seat in range(SEATS):
        cards, passed = read_card_count(at, seat, rows, i), get_number(rows, i, at.passed + seat)
        title = get_number(rows, i, at.title + seat * at.next_seat)
        flags = (
            lookup(_CARDS, cards & 127) | passed << 11 | get_number(rows, i, at.owner + seat) << 12
        )
        flags |= (title == 1) * 1 << 13 | (title == 2) * 1 << 14
        flags |= (title == players - 1) * 1 << 15 | (title == players) * 1 << 16
        put_bits(out, i, 296 + 30 * seat, flags, 17)
        played = get_bits(rows, i, at.played_cards + 53 * seat, 52)
        put_nibbles(out, i, 313 + 30 * seat, rank_counts(mirror(played, mirrored)))
        if seat > 0:
            shortest = where((cards > 0) & (cards < shortest), cards, shortest)
            able, still_in = able + (cards > 0) * (1 - passed), still_in + (cards > 0)
    word = thermometer(at_most(plays, 10)) | thermometer(at_most(beatable, 8)) << 10
    word |= thermometer(at_most(plays - beatable, 4)) << 18 | lookup(_CARDS, shortest & 127) << 22
    put_bits(out, i, 536, word | thermometer(able) << 33 | thermometer(still_in) << 40, 47)
    options = get_bits(rows, i, at.rule_draw, 16) | get_bits(rows, i, at.rule_must_open, 7) << 16
    stalling = at_most(get_number(rows, i, at.passes) // 8, 2)
    put_bits(out, i, 583, options | thermometer(stalling) << 23, 25)


@functools.cache
def move_codes(encoding: Encoding) -> np.ndarray:
    """Return a code (A,) for each action, which here is the action itself."""
    return np.arange(encoding.actions, dtype=np.int64)


@portable
def _answers(cards: Ints, sets: Ints, suits: Ints, length: Ints, size: Ints, locks: Bools) -> Ints:
    """Return a bit, at its lowest rank, for each play of this kind in `cards` and their `sets`."""
    spare = at_most(size, 4) - 1
    in_suits = SINGLES & ~whole_ranks(~cards & suits * SINGLES)
    of_a_rank = where(locks, in_suits, sets >> spare & (15 >> spare) * SINGLES)
    lowest = cards & cards >> 4 & cards >> 8 & where(length > 3, cards >> 12, DECK)
    return where(length > 1, lowest & where(locks, suits, 15) * SINGLES, of_a_rank)


@portable
def write_slots(facts: Facts, action: Ints, slots: Rows, row: Games) -> None:
    """Write the outputs that add up to a move's logit. Moves that are alike share them."""
    real, low, length = lookup(CARDS_OF, action), lookup(RANK_OF, action), lookup(LENGTH_OF, action)
    cards, joker, suits = real & DECK, real >> 4 * JOKER, lookup(SUITS_OF, action)
    laid, size, sequence = real != 0, card_count(real) + (real == 0), length > 1
    kind = where(sequence, 3, at_most(size, 3) - 1)
    strength = where(facts.mirrored & (low < JOKER), 14 - low - length, low + 1)
    # The ranks under it and over it, as words.
    under = (1 << 4 * where(low > 0, low, 0)) - 1
    over = DECK & -(1 << 4 * at_most(low + length, JOKER))
    covers, playing = DECK & ~under & ~over, no(facts.giving)
    turns = (facts.revolutions & is_revolutionary(size, sequence)) ^ (covers & facts.turning != 0)
    clears = ((covers & facts.clearing != 0) | facts.joker_on_top) & playing
    locks = (suits != 0) & (suits == facts.top_suits)

    rest = facts.hand & ~cards
    plays, beatable = _plays(rest, lone_runs(rest) * facts.sequences, facts.sure)
    downwards = (facts.mirrored ^ turns) & (low < JOKER)
    beyond = where(downwards, under >> 4 * (length - (length > 0)), over) * no(clears)
    theirs = _answers(facts.unseen, facts.unseen_sets, suits, length, size, locks) & beyond
    ours = _answers(rest, sets_in(rest), suits, length, size, locks) & beyond
    best = where(downwards, lowest_bit(ours | theirs) & ours != 0, ours > theirs)
    grade = lookup(_GRADE, card_count(theirs))
    ranks = whole_ranks(rest) & SINGLES
    below, above = (at_most(card_count(ranks & under), 3), at_most(card_count(ranks & over), 3))
    lowest, highest = bit_length(lowest_bit(ranks)) + 3 >> 2, bit_length(ranks) + 3 >> 2
    lean = card_count(rest >> 4 * 7) - card_count(rest & (1 << 4 * 6) - 1)
    lean = where(facts.mirrored, -lean, lean) + 4
    saved = facts.plays - plays + 1

    shape = where(sequence, 1 + at_most(length, 5), at_most(size, 4) - 1)
    own = where(facts.giving, _GIFTS, 15 * shape) + strength
    slots[row, 0] = where(laid, own, _NO_CARDS + action - _PASS)
    shared = (
        8 * kind + 4 * joker + at_most(saved * (saved > 0), 3),
        8 * at_most(plays, 7) + 2 * at_most(beatable, 3) + (theirs == 0),
        16 * kind + 8 * (facts.unseen_joker * no(clears)) + grade,
        clears * 1
        + 2 * locks
        + 4 * turns
        + 8 * (cards & facts.keepsakes != 0)
        + 16 * (facts.joker - joker > 0),
        8 * kind + 4 * locks + 2 * (ours != 0) + best,
        16 * kind + where(facts.mirrored, 4 * above + below, 4 * below + above),
        8 * kind + 2 * at_most(card_count(rest & covers), 3) + (cards & facts.runs != 0),
        where(turns, at_most(lean * (lean > 0), 7), 8),
        where(facts.mirrored & (ranks != 0), 14 - highest, lowest),
        where(facts.mirrored & (ranks != 0), 14 - lowest, highest),
    )
    for nth, value in enumerate(shared):
        slots[row, nth + 1] = where(laid, lookup(_STARTS, nth + 1) + value, NO_SLOT)
