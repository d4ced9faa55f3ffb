"""An observation as the scripted agents think of it: words of sets, and a few numbers.

Like the rules, this is portable code (see `rules/ops.py`). While the order is reversed for the
trick the ranks are mirrored, so that a low bit always means a set that is little worth keeping.
"""

from typing import NamedTuple

import numpy as np

from president_env.encoding.fields import Starts
from president_env.encoding.reader import (
    read_card_count,
    read_cards_in_play,
    read_held_sets,
    read_jack_back,
    read_jokers,
    read_play_rules,
    read_sets,
    read_trick_reversed,
)
from president_env.rules.cards import (
    DECK,
    FOUR,
    SINGLES,
    TWO,
    card_count,
    mirror,
    whole_ranks,
    whole_sets,
)
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    at_most,
    get_number,
    no,
    portable,
    thermometer,
    where,
)
from president_env.rules.places import forbidden_cards
from president_env.rules.play_rules import (
    BIGGER_SETS,
    MATCH_SKIPS,
    PASS_LOCKS,
    REVOLUTIONS,
    SOCIAL_FOURS,
    TWOS_CLEAR,
)
from president_env.rules.state import GIVE, Setup


class HandFacts(NamedTuple):
    """This is all that the tips know of a position. A word of sets has a bit for each."""

    giving: Bools
    leading: Bools
    answering: Bools
    mirrored: Bools
    first_round: Bools  # we have not passed in this trick
    own_play: Bools  # the play to beat is ours
    pass_locks: Bools
    held: Ints  # every set that our hand can make
    whole: Ints  # the sets that use up a rank
    sure: Ints  # the sets, ours or not, that nobody can beat any more
    clearing: Ints  # the sets that clear the table, as 2s or by their power
    social: Ints  # the sets of 4s, if they are social
    matching: Ints  # the sets that would skip somebody
    to_beat: Ints  # the sets that the cards on top can make
    cards: Ints  # in our hand, without the jokers
    jokers: Ints
    forbidden: Ints  # the sets that we must not go out on
    shortest: Ints  # the fewest cards that an opponent who is still in has
    next_cards: Ints  # the cards of the next such opponent
    opponents: Ints  # how many are still in


@portable
def _beatable(unseen: Ints, equal_rank: int, bigger_sets: Bools) -> Ints:
    """Return the sets that some of the `unseen` sets could cover."""
    beatable = unseen if equal_rank else unseen >> 4
    for ranks in (1, 2, 4, 8):
        beatable = beatable | beatable >> 4 * ranks
    smaller = (beatable | unseen) >> 1 & 7  # the lowest rank has gathered every size that is out
    return beatable | bigger_sets * smaller * SINGLES


@portable
def read_facts(at: Starts, t: Setup, rows: np.ndarray, i: Games) -> HandFacts:
    """Read the facts of row `i` of the observations (N, D). `at` is their encoding's `starts`."""
    rules = read_play_rules(at, rows, i) & t.possible_rules
    reversible = (t.possible_rules & REVOLUTIONS != 0) | (t.turning != 0)
    mirrored = (read_trick_reversed(at, t, rows, i) == 1) & reversible
    giving = get_number(rows, i, at.phase + GIVE) == 1
    held = mirror(read_held_sets(at, t.suits, rows, i), mirrored)
    to_beat = mirror(read_sets(at.to_beat, t.suits, rows, i), mirrored)
    unseen = mirror(read_sets(at.unseen, t.suits, rows, i), mirrored)
    social_fours = rules & SOCIAL_FOURS != 0
    social = mirror(social_fours * (15 << 4 * FOUR), mirrored)
    clearing = (rules & TWOS_CLEAR != 0) * (15 << 4 * TWO) | t.clearing & DECK
    clearing = mirror(clearing, mirrored) & ~social
    forbidden = held * 0
    if t.forbidden_finish:
        revolution = mirrored ^ (read_jack_back(at, t, rows, i) == 1)
        forbidden = mirror(forbidden_cards(t, revolution, social_fours) & DECK, mirrored)

    shortest, longest, next_cards, opponents = held * 0 + 52, held * 0, held * 0, held * 0
    for seat in range(t.players - 1, 0, -1):
        if t.presidents_fall:
            cards = read_cards_in_play(at, seat, rows, i)
        else:  # which gives the same here, a little sooner
            cards = read_card_count(at, seat, rows, i)
        shortest = where((cards > 0) & (cards < shortest), cards, shortest)
        longest = where(cards > longest, cards, longest)
        next_cards = where(cards > 0, cards, next_cards)
        opponents += cards > 0
    unseen &= thermometer(at_most(longest, 4)) * SINGLES  # nobody can hold more
    beatable = _beatable(unseen & ~social, t.equal_rank, rules & BIGGER_SETS != 0)
    if t.lowering:  # almost any card beats those
        beatable = beatable | mirror(held * 0 + t.lowering, mirrored)
    answering = to_beat | read_jokers(at, at.to_beat, t.suits, rows, i) != 0
    return HandFacts(
        giving=giving,
        leading=no(answering | giving),
        answering=answering,
        mirrored=mirrored,
        first_round=get_number(rows, i, at.passed) == 0,
        own_play=get_number(rows, i, at.owner) == 1,
        pass_locks=rules & PASS_LOCKS != 0,
        held=held,
        whole=whole_sets(held),
        sure=(15 * SINGLES ^ beatable) & ~social | clearing,
        clearing=clearing,
        social=social,
        matching=(rules & MATCH_SKIPS != 0) * whole_ranks(to_beat),
        to_beat=to_beat,
        cards=card_count(held),
        jokers=read_jokers(at, at.hand, t.suits, rows, i),
        forbidden=forbidden,
        shortest=shortest,
        next_cards=next_cards,
        opponents=opponents,
    )
