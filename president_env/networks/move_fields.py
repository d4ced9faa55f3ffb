"""The features of a move, the same at every table: its cards, what it does and what it leaves.

They are made from an observation and the table's rules alone. This is portable code (see
`rules/ops.py`), and saved networks depend on every number made here.
"""

import functools
from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Field, Starts
from president_env.encoding.reader import (
    read_cards_in_play,
    read_jack_back,
    read_jokers,
    read_play_rules,
    read_sets,
    read_trick_reversed,
)
from president_env.networks.grades import GRADES, grade_of
from president_env.networks.layout import Row, put_count, put_counts, put_flags, spans_of
from president_env.networks.planning import (
    beating_ranks,
    count_plays,
    plays_like,
    ranks_around,
    unbeatable_sets,
)
from president_env.rules.cards import (
    DECK,
    FOUR,
    JOKER,
    SINGLES,
    card_count,
    lone_runs,
    mirror,
    rank_counts,
    sets_from_counts,
    sets_in,
    whole_ranks,
)
from president_env.rules.moves import column
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    at_least,
    at_most,
    get_bits,
    get_number,
    lookup,
    lowest_bit,
    no,
    portable,
    thermometer,
    where,
)
from president_env.rules.places import forbidden_cards
from president_env.rules.play_rules import (
    DECREES,
    MATCH_SKIPS,
    QUADS_CLEAR,
    REVOLUTIONS,
    SOCIAL_FOURS,
    TWOS_CLEAR,
)
from president_env.rules.state import GIVE, Setup
from president_env.rules.tricks import clears_table, is_revolutionary, skipping_cards

FIELDS = [
    # What it is.
    Field("kind", 4, 1, "one of: a play, a gift in the exchange, the pass, a decree"),
    Field("decree", DECREES, 1, "one of: declining, and each setting of the play rules"),
    Field("cards", 14, 4, "by rank, jokers last: the cards that leave the hand"),
    Field("ranks", 15, 1, "from below the 3 to above the 2: the ranks that it counts as"),
    Field("suits", 4, 1, "those that it counts as, where suits are visible"),
    Field("joker_suit", 4, 1, "the suit that its joker is declared as"),
    Field("strength", 14, 1, "of its weakest card in the order of the trick: at least 1 to 14"),
    Field("size", 5, 1, "at least 1 to 5 cards"),
    Field("sequence", 1, 1, "it is a sequence"),
    # What it does.
    Field("clears", 1, 2, "it ends the trick at once: 2 if it burns, and otherwise 1"),
    Field("revolution", 1, 1, "it starts or ends a revolution"),
    Field("jack_back", 1, 3, "it turns the order round: 1 for this trick, 2 for one play, 3 both"),
    Field("locks", 1, 1, "the suits are locked after it"),
    Field("skips", 1, 1, "it skips the next seat, by its power or by matching the rank on top"),
    Field("social", 1, 1, "it is a social 4, which leaves the table as it is"),
    Field("goes_out", 1, 1, "it is the last of the hand"),
    Field("fouls", 1, 1, "it goes out on a forbidden card"),
    # Who can beat it with a play of its own kind and size.
    Field(
        "unseen_answers", GRADES - 1, 1, "at least 1, 2, 3, 5, 8, 13 and 21 ways, without jokers"
    ),
    Field("joker_unseen", 1, 1, "a joker is unseen, and the trick goes on"),
    Field("own_answer", 1, 1, "the hand that it leaves can beat it"),
    Field("best_answer", 1, 1, "and with a play that no unseen one beats"),
    # What it leaves.
    Field("left", 14, 4, "by strength in the order of the trick, jokers last: the cards left"),
    Field("plays_left", 10, 1, "that those cards take, without the jokers: at least 1 to 10"),
    Field("beatable_left", 8, 1, "those plays that can be beaten: at least 1 to 8"),
    Field("plays_saved", 3, 1, "the hand then takes no more plays, one fewer, two fewer"),
    Field("weaker_left", 3, 1, "the weaker ranks that are left: at least 1 to 3"),
    Field("stronger_left", 3, 1, "the stronger ranks that are left: at least 1 to 3"),
    Field("splits_rank", 1, 1, "it leaves cards of a rank that it uses"),
    Field("splits_sequence", 1, 1, "it takes a card that is best laid in a sequence"),
]
SIZE = sum(field.size for field in FIELDS)
_FIELD = spans_of("MoveFields", FIELDS)
_CARDS, _RANK, _LENGTH, _SUITS, _JOKER_SUIT, _DECREE, _COVERED = range(7)  # the rows of `by_action`


class Position(NamedTuple):
    """What the features of all a position's moves are made from.

    Words of cards leave the jokers out. Where suits are hidden, a rank's cards are of its lowest.
    """

    mirrored: Bools  # low ranks beat high ones in this trick
    revolution: Bools
    jack_back: Bools
    giving: Bools
    play_rules: Ints
    hand: Ints
    jokers: Ints
    unseen: Ints
    unseen_sets: Ints  # without sizes that no other hand is long enough to hold
    unseen_jokers: Ints
    sure_sets: Ints  # those that no unseen cards beat without a joker
    runs: Ints  # our cards that are best laid as sequences
    plays: Ints  # that our hand takes
    top_ranks: Ints  # all four bits of the rank on top, which for jokers alone is theirs
    top_suits: Ints
    run: Ints


@functools.cache
def by_action(suits: bool) -> np.ndarray:
    """Return what `write_move` looks up about each action, shape (7, A)."""
    return np.stack(
        [
            column(lambda move: move.cards, suits),
            column(lambda move: move.rank, suits),
            column(lambda move: move.length, suits),
            column(lambda move: move.suits, suits),
            column(lambda move: 1 << move.declared[1] if move.declared else 0, suits),
            column(lambda move: (move.kind == "decree") << move.decree, suits),
            column(lambda move: move.covered, suits),
        ]
    )


@portable
def read_position(at: Starts, t: Setup, rows: np.ndarray, i: Games) -> Position:
    """Read row `i` of the observations (N, D), in any version."""
    mirrored = read_trick_reversed(at, t, rows, i) == 1
    jack_back = read_jack_back(at, t, rows, i) == 1
    hand = get_bits(rows, i, at.hand, 52)
    unseen = get_bits(rows, i, at.unseen, 52) if t.suits else read_sets(at.unseen, False, rows, i)
    longest_hand = hand * 0
    for seat in range(1, t.players):
        longest_hand = at_least(longest_hand, read_cards_in_play(at, seat, rows, i))
    unseen_sets = sets_in(unseen) & thermometer(at_most(longest_hand, 4)) * SINGLES
    sure_sets = unbeatable_sets(unseen_sets, mirrored) & ~t.lowering
    runs = lone_runs(hand) * t.sequences

    on_top = read_sets(at.to_beat, t.suits, rows, i)
    jokers_alone = (on_top == 0) & (read_jokers(at, at.to_beat, t.suits, rows, i) > 0)
    top_suits = get_bits(rows, i, at.to_beat_suits, 4) if t.suit_lock else hand * 0
    return Position(
        mirrored=mirrored,
        revolution=mirrored ^ jack_back,
        jack_back=jack_back,
        giving=get_number(rows, i, at.phase + GIVE) == 1,
        play_rules=read_play_rules(at, rows, i),
        hand=hand,
        jokers=read_jokers(at, at.hand, t.suits, rows, i),
        unseen=unseen,
        unseen_sets=unseen_sets,
        unseen_jokers=read_jokers(at, at.unseen, t.suits, rows, i),
        sure_sets=sure_sets,
        runs=runs,
        plays=count_plays(hand, runs, sure_sets)[0],
        top_ranks=whole_ranks(on_top) | jokers_alone * (15 << 4 * JOKER),
        top_suits=top_suits,
        run=get_number(rows, i, at.run),
    )


@portable
def write_move(position: Position, t: Setup, table: np.ndarray, action: Ints, row: Row) -> None:
    """Write the features of one move. `table` is what `by_action` gives."""
    real_cards, decree = lookup(table[_CARDS], action), lookup(table[_DECREE], action)
    lowest, length = lookup(table[_RANK], action), lookup(table[_LENGTH], action)
    suits, size = lookup(table[_SUITS], action), card_count(real_cards)
    has_cards, is_sequence = size > 0, length > 1
    played, given = has_cards & no(position.giving), has_cards & position.giving
    kind = played * 1 | given * 2 | (no(has_cards) & (decree == 0)) * 4 | (decree != 0) * 8
    strength = where(position.mirrored & (lowest < JOKER), 14 - lowest - length, lowest + 1)
    put_flags(row, _FIELD.kind, kind)
    put_flags(row, _FIELD.decree, decree)
    put_counts(row, _FIELD.cards, rank_counts(real_cards))
    put_flags(row, _FIELD.ranks, thermometer(length) << lowest + 1)
    put_flags(row, _FIELD.suits, suits)
    put_flags(row, _FIELD.joker_suit, lookup(table[_JOKER_SUIT], action))
    put_flags(row, _FIELD.strength, thermometer(strength) * has_cards)
    put_flags(row, _FIELD.size, thermometer(size))
    put_flags(row, _FIELD.sequence, is_sequence * 1)

    cards, jokers_left = real_cards & DECK, position.jokers - card_count(real_cards >> 4 * JOKER)
    if t.suits:
        rest = position.hand & ~cards
    else:
        rest = sets_from_counts(rank_counts(position.hand) - rank_counts(cards))
    goes_out = played & (rest == 0) & (jokers_left == 0)

    rules, covered = position.play_rules, lookup(table[_COVERED], action)
    social_fours = rules & SOCIAL_FOURS != 0
    forbidden = real_cards & forbidden_cards(t, position.revolution, social_fours) != 0
    social = played & social_fours & (lowest == FOUR)
    covering = played & no(social)
    matched = (position.top_ranks >> 4 * at_least(lowest, 0) & 1) * position.run
    run = (matched + size) * (no(is_sequence) & (size <= 4))
    # Only a lone 3♠ can be laid on a lone joker.
    countered = (position.top_ranks >> 4 * JOKER != 0) & (lowest == 0)
    twos_clear, quads_clear = rules & TWOS_CLEAR != 0, rules & QUADS_CLEAR != 0
    clears = covering & clears_table(t, twos_clear, quads_clear, lowest, covered, run, countered)
    revolts = covering & (rules & REVOLUTIONS != 0) & is_revolutionary(size, is_sequence)
    turns = covering & no(position.jack_back) & (covered & t.turning != 0)
    lowers = covering & no(clears) & (covered & t.lowering != 0)
    locks = covering & (suits != 0) & (suits == position.top_suits)
    skipped = (rules & MATCH_SKIPS != 0) * matched + skipping_cards(t, covered, size, is_sequence)
    skips = covering & (skipped > 0) & no(clears)
    put_count(row, _FIELD.clears, clears * (1 + (covered & t.burning != 0)))
    put_flags(row, _FIELD.revolution, revolts * 1)
    put_count(row, _FIELD.jack_back, turns * 1 + lowers * 2)
    put_flags(row, _FIELD.locks, locks * 1)
    put_flags(row, _FIELD.skips, skips * 1)
    put_flags(row, _FIELD.social, social * 1)
    put_flags(row, _FIELD.goes_out, goes_out * 1)
    put_flags(row, _FIELD.fouls, (goes_out & forbidden & t.forbidden_finish) * 1)

    goes_on = covering & no(clears)
    downwards = (position.mirrored ^ revolts ^ turns ^ lowers) & (lowest < JOKER)
    beating = beating_ranks(lowest, length, downwards) * goes_on
    size = at_least(size, 1)
    theirs = plays_like(position.unseen, position.unseen_sets, suits, length, size, locks) & beating
    ours = plays_like(rest, sets_in(rest), suits, length, size, locks) & beating
    ours_is_best = where(downwards, lowest_bit(ours | theirs) & ours != 0, ours > theirs)
    put_flags(row, _FIELD.unseen_answers, thermometer(grade_of(card_count(theirs))))
    put_flags(row, _FIELD.joker_unseen, ((position.unseen_jokers > 0) & goes_on) * 1)
    put_flags(row, _FIELD.own_answer, (ours != 0) * 1)
    put_flags(row, _FIELD.best_answer, ours_is_best * 1)

    left = rank_counts(mirror(rest, position.mirrored)) | jokers_left << 4 * JOKER
    plays, beatable = count_plays(rest, lone_runs(rest) * t.sequences, position.sure_sets)
    under, over = ranks_around(lowest, length)
    ranks_left = whole_ranks(rest) & SINGLES * has_cards
    lower, higher = card_count(ranks_left & under), card_count(ranks_left & over)
    put_counts(row, _FIELD.left, left)
    put_flags(row, _FIELD.plays_left, thermometer(plays))
    put_flags(row, _FIELD.beatable_left, thermometer(beatable))
    put_flags(row, _FIELD.plays_saved, thermometer(at_least(position.plays - plays + 1, 0)))
    put_flags(row, _FIELD.weaker_left, thermometer(where(position.mirrored, higher, lower)))
    put_flags(row, _FIELD.stronger_left, thermometer(where(position.mirrored, lower, higher)))
    put_flags(row, _FIELD.splits_rank, (rest & whole_ranks(cards) != 0) * 1)
    put_flags(row, _FIELD.splits_sequence, (cards & position.runs != 0) * 1)
