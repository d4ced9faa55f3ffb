"""What a hand can do: the plays that it takes, and the answers that it has to another's play.

Words of cards and of sets have the ranks in their usual order here, and leave the jokers out. This
is portable code (see `rules/ops.py`), and checkpoints depend on every number made here.
"""

from president_env.networks.grades import ways_to_lay, weaker_than
from president_env.rules.cards import (
    DECK,
    JOKER,
    SINGLES,
    card_count,
    mirror,
    sets_in,
    whole_ranks,
    whole_sets,
)
from president_env.rules.ops import Bools, Ints, at_least, at_most, portable, where


@portable
def unbeatable_sets(unseen_sets: Ints, mirrored: Bools) -> Ints:
    """Return the sets that none of the unseen ones beats, in the order that is in force."""
    beaten = mirror(unseen_sets, mirrored) >> 4
    for ranks in (1, 2, 4, 8):  # spread each size down to all the weaker ranks
        beaten = beaten | beaten >> 4 * ranks
    return DECK & ~mirror(beaten, mirrored)


@portable
def count_plays(cards: Ints, runs: Ints, sure_sets: Ints) -> tuple[Ints, Ints]:
    """Count the plays that these cards take, and those of them that can be beaten.

    The cards in `runs` are laid as sequences, which all count as beatable, and the others as sets.
    """
    sequences = card_count(runs & ~(runs << 4))
    sets = whole_sets(sets_in(cards ^ runs))
    return card_count(sets) + sequences, card_count(sets & ~sure_sets) + sequences


@portable
def ranks_around(lowest: Ints, length: Ints) -> tuple[Ints, Ints]:
    """Return the words of the ranks under a play and over it. It covers `length` ranks."""
    under = weaker_than(at_least(lowest, 0))
    over = DECK & ~weaker_than(at_most(lowest + length, JOKER))
    return under, over


@portable
def plays_like(
    cards: Ints, sets: Ints, suits: Ints, length: Ints, size: Ints, locked: Bools
) -> Ints:
    """Return a bit, at its lowest rank, for each play in `cards` of the same kind as another.

    That play has these `suits`, `length` in ranks and `size`. `sets` are those that the cards make.
    """
    in_those_suits = SINGLES & ~whole_ranks(~cards & suits * SINGLES)
    of_one_rank = where(locked, in_those_suits, ways_to_lay(sets, at_most(size, 4)))
    # A sequence of more than four is so rare that its first four cards stand for it.
    run_starts = cards & cards >> 4 & cards >> 8 & where(length > 3, cards >> 12, DECK)
    sequences = run_starts & where(locked, suits, 15) * SINGLES
    return where(length > 1, sequences, of_one_rank)


@portable
def beating_ranks(lowest: Ints, length: Ints, downwards: Bools) -> Ints:
    """Return the word of the ranks at which a play that beats this one can start."""
    under, over = ranks_around(lowest, length)
    return where(downwards, under >> 4 * at_least(length - 1, 0), over)
