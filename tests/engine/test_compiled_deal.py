"""The compiled deal, which ranks the cards by the first bits of their hashes."""

import numpy as np
import pytest

import president_env as pe


@pytest.mark.parametrize("rules", ["classic", "daihinmin", pe.Rules(players=7, jokers=2)], ids=str)
def test_numba_deals_as_numpy_does_also_where_two_hashes_begin_alike(rules):
    # That decides who gets a card in 11 of these classic deals, and in over 70 of the others.
    compiled, plain = (pe.Engine(16_384, rules, 0, name) for name in ("numba", "numpy"))
    assert np.array_equal(compiled.hands(), plain.hands())
