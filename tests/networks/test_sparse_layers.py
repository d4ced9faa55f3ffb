"""The compiled pass of a network that scores each move, which must never change a move."""

import dataclasses
from itertools import pairwise

import numpy as np
import pytest

import president_env as pe
from president_env.agents import scoring
from president_env.encoding.lists import lists_of
from president_env.networks.forward import TIE, for_playing, scored_logits
from president_env.networks.sparse_layers import SparseLayers, SparseScorer
from tests.helpers import some_looks


def layers_of(widths, rng):
    pairs = pairwise(widths)
    return for_playing([(rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b)) for a, b in pairs])


@pytest.mark.parametrize(
    ("own", "of_moves"),
    [((1, 1), (1, 1, 1)), ((33, 7, 40), (64, 40, 1)), ((200, 300, 97), (31, 97, 130, 257, 1))],
)
def test_its_logits_are_those_of_the_dense_pass(own, of_moves):
    rng = np.random.default_rng(0)
    layers = layers_of(own, rng), layers_of(of_moves, rng)
    for count in 0, 1, 49, 300:
        rows = np.arange(count).repeat(rng.integers(0, 5, count))
        positions = rng.integers(-1, 3, (count, own[0]), np.int8)
        moves = rng.integers(0, 2, (len(rows), of_moves[0]), np.int8)
        expected = scored_logits(*layers, positions, moves, rows)
        assert SparseScorer(*layers)(positions, moves, rows) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("inputs", "context", "rows"),
    [(6, 4, [0, 1]), (5, 40, [0, 1]), (5, 4, [0, 2]), (5, 4, [-1, 0]), (5, 4, [0])],
)
def test_no_wrong_shape_or_row_reaches_compiled_code(inputs, context, rows):
    layers = SparseLayers(layers_of((5, 4, 1), np.random.default_rng(0)))
    assert layers(np.ones((2, 5)), np.ones((2, 4)), np.array([0, 1])).shape == (2, 1)
    with pytest.raises(pe.PresidentError, match="not the inputs"):
        layers(np.ones((2, inputs)), np.ones((2, context)), np.array(rows))


def test_layers_that_do_not_fit_together_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(pe.PresidentError, match="do not fit"):
        SparseLayers([*layers_of((5, 4), rng), *layers_of((90, 1), rng)])


@pytest.mark.parametrize(("scale", "leaves_many"), [(1, False), (TIE / 4, True)])
def test_numpy_decides_what_rounding_could_and_so_the_moves_are_the_same(
    scale, leaves_many, monkeypatch
):
    agent, by_numpy = pe.make_agent("champion", "daihinmin"), []
    looks = some_looks("daihinmin", games=8, turns=120)
    agent.act(*looks)  # so that it has packed the weights that are now replaced
    *hidden, (weight, bias) = agent.checkpoint.move_layers
    scaled = for_playing([*hidden, (-weight * scale, bias * 0)])
    agent.checkpoint = dataclasses.replace(agent.checkpoint, move_layers=scaled)

    def counted(*given):
        by_numpy.append(len(given[2]))
        return scored_logits(*given)

    monkeypatch.setattr(scoring, "scored_logits", counted)
    monkeypatch.setattr(scoring, "compiled_for", lambda rows: True)
    compiled = agent.act(*looks)
    assert (sum(by_numpy) > len(compiled) / 20) == leaves_many
    monkeypatch.setattr(scoring, "compiled_for", lambda rows: False)
    assert np.array_equal(compiled, agent.act(*looks))


def test_rollouts_get_its_logits_and_values_without_numpys_pass(monkeypatch):
    agent = pe.make_agent("champion", "daihinmin")
    observations, masks = some_looks("daihinmin", games=8, turns=60)
    expected = agent.evaluate_moves(observations, lists_of(masks))
    monkeypatch.delattr(scoring, "scored_logits")
    found = agent.for_rollouts().evaluate_moves(observations, lists_of(masks))
    np.testing.assert_allclose(found.logits, expected.logits, atol=2 * TIE)
    assert np.array_equal(found.values, expected.values)
