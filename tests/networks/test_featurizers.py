import numpy as np
import pytest
from hypothesis import assume, example, given, settings

import president_env as pe
from president_env.encoding.lists import lists_of
from president_env.encoding.versions import encoding_of, versions_for
from president_env.networks import featurizers
from president_env.networks.columns import choose_columns
from president_env.networks.featurizers import Featurizer
from president_env.options import make_rules
from tests.helpers import play, some_looks, table
from tests.strategies import rule_sets, seeds

RULES = pytest.mark.parametrize(
    "rules",
    [
        pe.Rules(),
        make_rules("drinking"),
        pe.Rules(players=3, quads="revolution"),
        pe.Rules(players=3, quads="revolution", equal_rank="higher_suit"),
    ],
    ids=["classic", "drinking", "revolution", "suits"],
)


def featurizer(rules):
    return Featurizer("strength", rules, 0, choose_columns(rules, 0, True, True))


def featurize(featurizer, observations, masks, rows=slice(None)):
    """The inputs of these rows, and their moves' slots."""
    inputs, slots = featurizer(observations, masks)
    return inputs[rows], slots[rows][masks[rows] == 1]


@RULES
@pytest.mark.parametrize("rows", [[], [7], [90, 3, 3, 41]])
def test_a_position_reads_alike_in_any_batch(rules, rows):
    (observations, masks), rows = some_looks(rules, games=8), np.array(rows, int)
    whole = featurize(featurizer(rules), observations, masks, rows)
    assert all(
        map(np.array_equal, whole, featurize(featurizer(rules), observations[rows], masks[rows]))
    )


def test_an_endgame_reads_alike_at_other_ranks():
    def read(*hands):
        seen = table(*hands).last()[0]
        ours = featurizer(pe.Rules())
        inputs, slots = featurize(ours, seen["observation"][None], seen["action_mask"][None])
        return inputs[0, len(ours.columns) :].tolist(), slots[:, 1:].tolist()

    low = read("3 9 9", "4 4", "5", "8 6")
    assert low == read("7 A A", "8 8", "T", "K J")
    assert low[0] != read("3 9 9", "T T", "5", "8 6")[0]


@settings(max_examples=40)
@given(rule_sets, seeds)
def test_the_compiled_inputs_are_those_of_numpy(rules, seed):
    pytest.importorskip("numba")
    assume(encoding_of(rules).version == 0)
    looks, found = some_looks(rules, every=3, games=6, turns=60, seed=seed), []
    for compiled in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(featurizers, "runs_on_numba", lambda *_, answer=compiled: answer)
            found.append(featurize(featurizer(rules), *looks))
    assert all(map(np.array_equal, *found))
    few = np.arange(0, len(looks[0]), 20)  # for plain Python
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(featurizers, "runs_on_numba", lambda _: False)
        plain = featurize(featurizer(rules), *(rows[few] for rows in looks))
    assert all(map(np.array_equal, plain, featurize(featurizer(rules), *looks, few)))


@settings(max_examples=8)
@given(rule_sets, seeds)
@example(make_rules("daihinmin"), 0)
def test_versions_1_and_2_read_alike_in_compiled_code_numpy_and_python(rules, seed):
    for version in set(versions_for(rules)) - {0}:
        ours, found = pe.network_inputs(rules, version=version), []
        looks = some_looks(rules, every=3, games=12, turns=120, seed=seed, version=version)
        for compiled in (True, False):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(featurizers, "runs_on_numba", lambda *_, answer=compiled: answer)
                found.append(ours.listed(looks[0], lists_of(looks[1])))
                few = featurize(ours, *(rows[::90] for rows in looks))
        assert all(map(np.array_equal, *found))
        assert all(map(np.array_equal, found[0], featurize(ours, *looks)))
        assert all(map(np.array_equal, few, featurize(ours, *looks, slice(None, None, 90))))


def test_a_move_is_described_by_what_it_does_and_what_it_leaves():
    def traits(move, *hands, before=()):
        env = table(*hands, rules="daihinmin", shuffle_seats=None)
        for earlier in before:
            play(env, earlier)
        seen = env.last()[0]
        ours = pe.network_inputs(env.rules)
        slots = ours(seen["observation"][None], seen["action_mask"][None])[1]
        starts = [0, *[group.start for group in ours.output_slices.values()][3:-1]]
        return (slots[0, env.game.action(move)] - starts).tolist()

    # A sequence that cuts, saves a play, and leaves two plays, of which the 4 can be beaten.
    assert traits("7H 8H 9H", "7H 8H 9H 4S 2S", "KS KD")[1:5] == [
        8 * 3 + 2,
        8 * 2 + 2 + 1,
        16 * 3,
        1,
    ]
    # Only hearts can follow a lock: one of the three higher cards.
    locking, free = (
        traits(card, "4H 3C KH", "6H 6S KS", "AD AC 3D", before=["4H"]) for card in ("6H", "6S")
    )
    assert (locking[3], locking[4], free[3], free[4]) == (1, 2, 3, 0)
    with pytest.raises(pe.PresidentError, match="actions below 2621"):
        pe.network_inputs("daihinmin").listed(pe.Engine(1, "daihinmin").observe(), [[2621]])
