"""Each named input and each group of outputs, against the plain reference."""

import numpy as np
import pytest
from hypothesis import example, given, settings

import president_env as pe
from president_env.encoding.lists import lists_of
from president_env.encoding.versions import versions_for
from president_env.options import make_rules
from tests.helpers import some_looks
from tests.networks.plain_inputs import BY_VERSION
from tests.strategies import rule_sets, seeds

TURNING = {"quads": "revolution", "jack_back": True}


def described(rules, version, seed):
    """Yields each position's plain reference, its inputs, and the slots of its moves."""
    observations, masks = some_looks(rules, every=7, games=5, turns=210, seed=seed, version=version)
    featurizer, legal = pe.network_inputs(rules, version=version), lists_of(masks)
    inputs, slots = featurizer.listed(observations, legal)
    by_row = np.split(slots, masks.sum(axis=1).cumsum()[:-1])
    for row, observation in enumerate(observations):
        plain = BY_VERSION[version](
            featurizer.encoding, observation, legal[row].tolist(), rules.powers
        )
        yield plain, inputs[row], by_row[row]


def tables(test):
    for rules in (
        make_rules("drinking", jokers=2, eights_clear=True, forbidden_finish=True, **TURNING),
        make_rules("daihinmin", players=3, jack_back=True),
        make_rules("daihinmin"),
        make_rules("daihinmin", powers="5:skip,7:lower,9:back,X:clear", presidents_fall=True),
        make_rules(
            "drinking", jokers=1, powers="4:burn,5:skip,7:lower,X:burn", presidents_fall=True
        ),
        pe.Rules(equal_rank="higher_suit", twos="clear", quads="clear", players=3),
        pe.Rules(players=2, equal_rank="higher_suit", **TURNING),
    ):
        test = example(rules, 0)(test)
    return settings(max_examples=8)(given(rule_sets, seeds)(test))


@tables
def test_each_field_is_what_its_name_says(rules, seed):
    for version in versions_for(rules):
        featurizer = pe.network_inputs(rules, version=version)
        slices, fields = featurizer.slices, featurizer.fields
        highs = np.repeat([field.high for field in fields], [field.size for field in fields])
        for plain, inputs, _ in described(rules, version, seed):
            expected = plain.inputs()
            assert {name: inputs[slices[name]].tolist() for name in expected} == expected
            assert sum(map(len, expected.values())) + len(featurizer.columns) == len(inputs)
            assert ((inputs >= 0) & (inputs <= highs)).all()


@tables
def test_each_slot_is_the_cell_of_the_moves_traits(rules, seed):
    for version in versions_for(rules):
        featurizer = pe.network_inputs(rules, version=version)
        groups = featurizer.output_slices
        shapes = {name: tuple(traits.values()) for name, traits in featurizer.description.GROUPS}
        shapes["action"] = (featurizer.encoding.actions,)
        cells = [(name, cell) for name in groups for cell in np.ndindex(shapes[name])]
        assert len(cells) == featurizer.outputs
        for plain, _, slots in described(rules, version, seed):
            for action, outputs in zip(plain.legal, slots.tolist(), strict=True):
                found = dict(cells[output] for output in outputs)
                expected = {
                    name: tuple(
                        cell if trait is None else min(trait, size - 1)
                        for trait, size, cell in zip(traits, shapes[name], found[name], strict=True)
                    )
                    for name, traits in plain.traits(action).items()
                }
                assert found == expected


@pytest.mark.parametrize("rules", ["classic", "drinking"])
def test_a_column_is_named_after_the_field_that_it_is_cut_from(rules):
    featurizer = pe.network_inputs(rules, history=True, scores=True)
    observations, masks = some_looks(rules, games=4)
    inputs, seen = featurizer(observations, masks)[0], pe.observation_slices(rules)
    for name in ("hand", "played_2", "passed"):
        assert np.array_equal(inputs[:, featurizer.slices[name]], observations[:, seen[name]])
    cards = inputs[:, featurizer.slices["cards_1"]].sum(axis=1)
    assert np.array_equal(cards, observations[:, seen["cards_1"]][:, 0].clip(0, cards.max()))
    assert list(featurizer.slices.values())[-1].stop == featurizer.inputs
