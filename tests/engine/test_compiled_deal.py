"""The compiled deal, which ranks the cards by the first bits of their hashes."""

import numpy as np

import president_env as pe


def test_numba_deals_as_numpy_does_also_where_two_hashes_begin_alike():
    # That is one deal in fifty, so about eighty of these.
    compiled, plain = (pe.Engine(4096, seed=0, backend=name) for name in ("numba", "numpy"))
    assert np.array_equal(compiled.hands(), plain.hands())
