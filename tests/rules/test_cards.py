"""Arithmetic on words of cards."""

import itertools

from president_env.rules.cards import sets_in


def test_the_sets_of_a_rank_depend_on_its_count_alone_whatever_its_neighbour_holds():
    for rank, low, high in itertools.product(range(13), range(16), range(16)):
        if rank < 12 or high < 4:  # the jokers are two
            sets = (1 << low.bit_count()) - 1 | (1 << high.bit_count()) - 1 << 4
            assert sets_in((low | high << 4) << 4 * rank) == sets << 4 * rank
