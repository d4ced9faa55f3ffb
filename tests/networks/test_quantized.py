"""The 16-bit pass: any network may have it, and no sum that has wrapped round is ever used."""

import dataclasses

import numpy as np
import pytest

import president_env as pe
from president_env.agents.network import NeuralAgent
from president_env.agents.shipped import WEIGHTS
from president_env.encoding.lists import lists_of
from president_env.networks import quantized
from president_env.networks.forward import listed_logits
from president_env.networks.quantized import QuantizedNetwork
from tests.helpers import some_looks


def positions_of(agent):
    observations, masks = some_looks(agent.rules, games=16, version=agent.version)
    return observations, lists_of(masks)


def largest_error(quick, agent):
    observations, legal = positions_of(agent)
    exact, rough = (one.evaluate_moves(observations, legal).logits for one in (agent, quick))
    assert np.array_equal(np.isfinite(rough), legal >= 0)
    return np.abs(exact[legal >= 0] - rough[legal >= 0]).max()


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("champion", "classic"),
        ("champion", "drinking"),
        ("generalist", "drinking"),
        pytest.param(WEIGHTS / "daihinmin-rollouts.safetensors", "daihinmin", id="daihinmin"),
        ("rival", "classic"),
    ],
)
def test_it_is_close_to_the_exact_pass_in_any_order(name, rules):
    agent = pe.make_agent(name, rules)
    quick = agent.for_rollouts()
    assert 0 < largest_error(quick, agent) < 0.35
    observations, legal = positions_of(agent)
    order = np.random.default_rng(0).permutation(len(legal))
    shuffled = quick.evaluate_moves(observations[order], legal[order]).logits
    assert shuffled == pytest.approx(
        quick.evaluate_moves(observations, legal).logits[order], abs=1e-4
    )


def scaled(agent, *factors):
    """The same function but for its logits' scale, with each layer's sums so many times larger."""
    steps = zip(agent.checkpoint.layers, factors, (1, *factors), strict=False)
    layers = [(weight * (now / before), bias * now) for (weight, bias), now, before in steps]
    return NeuralAgent(dataclasses.replace(agent.checkpoint, layers=layers), agent.rules)


@pytest.mark.parametrize("factors", [(1.000001, 1, 1, 1), (40, 40, 40, 1), (1, 30, 2, 1)], ids=str)
def test_a_users_network_gets_it_whatever_its_layers_ranges(factors, monkeypatch):
    agent, in_float32 = scaled(pe.make_agent("champion"), *factors), []
    monkeypatch.setattr(
        quantized, "listed_logits", lambda *a: in_float32.append(len(a[1])) or listed_logits(*a)
    )
    assert 0 < largest_error(agent.for_rollouts(), agent) < 0.5
    assert sum(in_float32) < 0.05 * len(positions_of(agent)[0])


def test_a_network_that_it_would_distort_keeps_the_exact_pass(tmp_path):
    agent = scaled(pe.make_agent("champion"), 1, 1, 1, 100)
    assert agent.for_rollouts() is agent
    flat = pe.make_agent(pe.save_agent(tmp_path / "flat", [(np.ones((53, 270)), np.ones(53))]))
    assert flat.for_rollouts() is flat


@pytest.mark.parametrize("layer", range(3))
def test_a_position_whose_sums_leave_16_bits_is_computed_exactly(layer):
    """Each layer in turn multiplies by up to 128, so its sums pass every multiple of the range."""
    gains = [np.full((1, 64), 2.0 * (layer == 0)) + np.eye(1, 64) * (layer > 0)]
    gains += [np.ones((64, 1)), np.full((1, 64), 1.9) if layer == 2 else np.eye(1, 64)]
    gains[0] = gains[0] * (8 if layer == 1 else 1)
    layers = [(weight.astype(np.float32), np.zeros(len(weight), np.float32)) for weight in gains]
    network = QuantizedNetwork(layers, sample=np.zeros((10, 64), np.int8))
    inputs = np.arange(40, dtype=np.int8)[:, None].repeat(64, axis=1) * (np.arange(64) < 32)
    slots, legal = np.zeros((40, 1), np.int16), np.zeros((40, 1), np.int16)
    exact = listed_logits(layers, inputs, slots, legal)
    assert exact.max() > 200
    assert network.logits(inputs, slots, legal) == pytest.approx(exact, abs=0.2)
