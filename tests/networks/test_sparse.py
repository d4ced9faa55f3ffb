"""The compiled forward pass, which must never change a network's move."""

import dataclasses
from itertools import pairwise

import numpy as np
import pytest

import president_env as pe
from president_env.agents import network
from president_env.agents.seating import Seating
from president_env.agents.shipped import WEIGHTS
from president_env.networks.forward import for_playing, forward, listed_logits
from president_env.networks.sparse import SparseNetwork


@pytest.mark.parametrize(
    "widths",
    [(1, 1, 1), (33, 7, 40), (64, 96, 65), (200, 130, 31, 257), (9, *range(32, 290, 32), 550, 3)],
)
def test_its_logits_are_those_of_the_dense_pass(widths):
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(b, a)) / a**0.5, rng.normal(size=b)) for a, b in pairwise(widths)]
    sparse, often = SparseNetwork(layers := for_playing(layers)), rng.random(widths[0])
    for size in 1, 49, 3000, 5:  # the large batch moves the usual inputs into the bias
        inputs = (rng.random((size, widths[0])) < often).astype(np.int8)
        inputs[:, -1] = rng.integers(-128, 128, size)
        counts = rng.integers(0, 5, size)
        slots = rng.integers(widths[-1], size=(counts.sum(), 3)).astype(np.int16)
        dense = forward(layers, inputs)[np.arange(size).repeat(counts)[:, None], slots].sum(axis=1)
        legal = np.where(np.arange(4) < counts[:, None], 0, -1).astype(np.int16)
        logits = sparse.choose(inputs, slots, legal)[0]
        np.testing.assert_allclose(logits[legal >= 0], dense, atol=2e-4)
        assert np.isneginf(logits[legal < 0]).all()


def moves_of(agent, rules, steps=40):
    engine = pe.Engine(64, rules, seed=3, version=agent.version)
    agent.seed(1)
    played = []
    for _ in range(steps):
        played.append(agent.act(engine.observe(), engine.action_mask()))
        engine.step(played[-1])
    return np.array(played)


@pytest.mark.parametrize("sample", ["on", "off"])
@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("champion", "classic"),
        ("generalist", "drinking"),
        pytest.param(WEIGHTS / "daihinmin-rollouts.safetensors", "daihinmin", id="daihinmin"),
    ],
)
def test_a_network_makes_the_same_moves_with_numba_and_without(name, rules, sample, monkeypatch):
    agent, dense_passes = pe.make_agent(f"{name}[sample={sample}]", rules), []
    monkeypatch.setattr(
        network, "listed_logits", lambda *a: dense_passes.append(1) or listed_logits(*a)
    )
    monkeypatch.setattr(network, "compiled_for", lambda rows: True)
    compiled = moves_of(agent, rules)
    assert len(dense_passes) <= 2
    monkeypatch.setattr(network, "compiled_for", lambda rows: False)
    assert np.array_equal(compiled, moves_of(agent, rules))


@pytest.mark.parametrize("scale", [3e-8, 0])
def test_a_choice_that_rounding_could_decide_is_left_to_the_dense_pass(scale, monkeypatch):
    agent = pe.make_agent("champion")
    *hidden, (weight, bias) = agent.checkpoint.layers
    flat = for_playing([*hidden, (weight * scale, bias * 0 + 1)])
    agent.checkpoint, dense_passes = dataclasses.replace(agent.checkpoint, layers=flat), []
    monkeypatch.setattr(
        network, "listed_logits", lambda *a: dense_passes.append(1) or listed_logits(*a)
    )
    monkeypatch.setattr(network, "compiled_for", lambda rows: True)
    compiled = moves_of(agent, "classic")
    assert len(dense_passes) > 20
    monkeypatch.setattr(network, "compiled_for", lambda rows: False)
    assert np.array_equal(compiled, moves_of(agent, "classic"))


def test_in_a_pool_only_the_network_in_doubt_takes_the_dense_pass(monkeypatch):
    sure, torn, passes = pe.make_agent("champion"), pe.make_agent("champion"), []
    *hidden, (weight, bias) = torn.checkpoint.layers
    flat = for_playing([*hidden, (weight * 3e-8, bias * 0)])
    torn.checkpoint, engine = (
        dataclasses.replace(torn.checkpoint, layers=flat),
        pe.Engine(48, seed=0),
    )
    for _ in range(5):
        engine.step(sure.act(engine.observe(), engine.action_mask()))
    seating, who = Seating(engine, [(sure, ""), (torn, "")]), np.repeat([0, 1, 0], [20, 12, 16])
    monkeypatch.setattr(
        network, "listed_logits", lambda *a: passes.append(len(a[1])) or listed_logits(*a)
    )
    monkeypatch.setattr(network, "compiled_for", lambda rows: True)
    compiled = seating.ask(np.arange(48), who)
    assert passes == [12]
    monkeypatch.setattr(network, "compiled_for", lambda rows: False)
    assert np.array_equal(compiled, seating.ask(np.arange(48), who))


def test_a_network_without_hidden_layers_plays_by_the_dense_pass(monkeypatch):
    agent = pe.make_agent("champion")
    (first, _), *_, (last, bias) = agent.checkpoint.layers
    weight = np.random.default_rng(0).normal(size=(len(last), first.shape[1]))
    agent.checkpoint = dataclasses.replace(agent.checkpoint, layers=for_playing([(weight, bias)]))
    monkeypatch.setattr(network, "compiled_for", lambda rows: True)
    compiled = moves_of(agent, "classic", 5)
    monkeypatch.setattr(network, "compiled_for", lambda rows: False)
    assert np.array_equal(compiled, moves_of(agent, "classic", 5))


def test_compiled_code_never_plays_stale_weights_or_layers_that_do_not_fit(monkeypatch):
    monkeypatch.setattr(network, "compiled_for", lambda rows: True)
    agent = pe.make_agent("champion")
    before, (*hidden, (weight, bias)) = moves_of(agent, "classic", 5), agent.checkpoint.layers
    with pytest.raises(ValueError, match="read-only"):
        weight *= -1
    agent.checkpoint = dataclasses.replace(agent.checkpoint, layers=[*hidden, (-weight, -bias)])
    assert not np.array_equal(before, moves_of(agent, "classic", 5))
    agent.checkpoint = dataclasses.replace(agent.checkpoint, layers=hidden)
    with pytest.raises(IndexError):
        moves_of(agent, "classic", 5)
