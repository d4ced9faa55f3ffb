"""The outlook says what its names say, and a network on it plays alike wherever it runs."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import example, given, settings

import president_env as pe
from president_env.encoding.fields import slices_of
from president_env.encoding.lists import lists_of
from president_env.encoding.versions import versions_for
from president_env.networks.checkpoint import load_checkpoint
from president_env.networks.outlook import describing, moves, position
from president_env.options import make_rules
from tests.helpers import play, president, some_looks, table
from tests.strategies import rule_sets, seeds

DAIHINMIN = make_rules("daihinmin")


def outlooks(rules, observations, legal):
    featurizer = pe.network_inputs(rules, version=2)
    legal = np.asarray(legal, np.int16)
    return describing.describe_outlook(featurizer.encoding, featurizer.powers, observations, legal)


def read(*hands, after="", **options):
    """The fields of the position, and those of each legal move, by their names."""
    env = table(*hands, rules="daihinmin", shuffle_seats=None, **options)
    if after:
        play(env, after)
    legal, observation = env.game.legal_moves(), env.last()[0]["observation"]
    of_position, of_moves = outlooks(env.rules, observation[None], [list(legal.values())])

    def named(row, module):
        return {name: row[at].tolist() for name, at in slices_of(module.FIELDS).items()}

    by_move = {move: named(row, moves) for move, row in zip(legal, of_moves, strict=True)}
    return named(of_position[0], position), by_move


@settings(max_examples=10)
@given(rule_sets.filter(lambda rules: 2 in versions_for(rules)), seeds)
@example(DAIHINMIN, 0)
def test_compiled_code_gives_what_numpy_does_within_each_fields_bounds(rules, seed):
    pytest.importorskip("numba")
    observations, masks = some_looks(rules, every=3, games=8, turns=150, seed=seed, version=2)
    found = []
    for compiled in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(describing, "compiled_for", lambda _, answer=compiled: answer)
            found.append(outlooks(rules, observations, lists_of(masks)))
    for module, compiled, plain in zip((position, moves), *found, strict=True):
        assert np.array_equal(compiled, plain)
        highs = np.repeat([field.high for field in module.FIELDS], [f.size for f in module.FIELDS])
        assert ((plain >= 0) & (plain <= highs)).all()


def test_no_suit_is_special_but_for_the_three_of_spades():
    hands = "4H 5H 6H 9S 9H KD XB", "4D 7H 7S TH 2D", "5S QH QD AS"
    expected = None
    for order in itertools.permutations("DCHS"):
        renamed = str.maketrans("DCHS", "".join(order))
        of_position, by_move = read(*(hand.translate(renamed) for hand in hands))
        found = of_position, sorted(map(repr, by_move.values()))
        assert found == (expected := expected or found)


def test_expected_answers_count_the_pairs_that_one_active_hand_could_hold():
    hands = "9D 9H 4C", "TD TH TS 5C", "KD KH 6C 7C 7D"
    _, by_move = read(*hands)
    in_one_hand = (math.comb(4, 2) + math.comb(5, 2)) / math.comb(9, 2)
    sixteenths = math.ceil(16 * (3 + 1) * in_one_hand)
    assert by_move["9D9H"]["answers"] == [int(sixteenths >= mark) for mark in moves.ANSWER_MARKS]
    assert by_move["9D9H"]["locking_answers"] == [1, 1, 0], "the 10s and the kings in ♦ ♥"


def test_a_play_is_sure_under_a_lock_or_once_the_others_have_passed():
    hands = "4H 9C 6D", "5C 2D AD", "QH QS 3C 6C"
    _, by_move = read(*hands, after="4H, pass")
    assert (by_move["QH"]["locks"], by_move["QH"]["sure"]) == ([1], [1])
    assert (by_move["QS"]["locks"], by_move["QS"]["sure"]) == ([0], [0])
    _, by_move = read(*hands, after="4H, pass, pass")
    assert by_move["6D"]["sure"] == by_move["6D"]["own_best"] == [1]


def test_a_move_describes_the_hand_that_it_leaves_in_the_order_that_it_leaves():
    _, by_move = read("5D 5C 5H 5S 3D 2S", "4C 9C", "KD KH")
    assert by_move["2S"]["left_plays"][:3] == [1, 1, 0]
    assert by_move["5D5C5H5S"]["left_cards"] == [1, *[0] * 11, 1, 0]
    sure_singles = {move: by_move[move]["left_singles"][0] for move in ("2S", "3D", "5D5C5H5S")}
    assert sure_singles == {"2S": 0, "3D": 1, "5D5C5H5S": 1}


def test_seats_that_are_out_leave_no_gap_among_the_rivals():
    of_position, _ = read("4D 9C", "5H", "6C 6D 6S", "KD KH", after="4D, 5H, pass")
    assert [sum(of_position[f"cards_{nth}"]) for nth in range(4)] == [1, 3, 0, 0]
    assert of_position["owner_is_out"] == [1, 0]
    assert of_position["standing_1"] == [0, 0], "it has passed, and did not lay the play"


def test_it_is_refused_where_suits_are_not_visible(tmp_path):
    pytest.importorskip("torch")
    with pytest.raises(pe.PresidentError, match="version 2"):
        pe.train(tmp_path / "run", self_play=True, network=pe.MoveScorer, steps=1, jobs=1)


def test_a_move_scorer_plays_as_its_module_does_from_numpy_and_as_an_onnx_graph(tmp_path):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")
    from president_env.networks.batches import Batch, Sizes
    from president_env.networks.graph import Graph

    featurizer = pe.network_inputs(DAIHINMIN)
    torch.manual_seed(0)
    module = pe.MoveScorer(Sizes.of(featurizer), (16, 12, 8))
    module.head[-1].weight.data *= 200
    observations, masks = some_looks(DAIHINMIN, games=6, turns=90)
    legal = lists_of(masks)
    batch = Batch.of(("outlook", "move_outlook"), featurizer, observations, legal)
    given = batch.by_position["outlook"], batch.by_move["move_outlook"]
    expected = module(*(torch.tensor(x).float() for x in given), torch.tensor(batch.rows()))[0]
    expected = pytest.approx(expected.tolist(), abs=2e-4)

    path = pe.save_agent(tmp_path / "scorer.safetensors", module, DAIHINMIN)
    assert not load_checkpoint(path).graph
    president("export", path, tmp_path / "scorer.onnx")
    for file in (path, tmp_path / "scorer.onnx"):
        logits = pe.make_agent(file).evaluate_moves(observations, legal).logits
        assert logits[legal >= 0].tolist() == expected
    assert Graph((tmp_path / "scorer.onnx").read_bytes()).run(batch)[0].tolist() == expected


def test_the_champion_makes_the_same_move_alone_as_in_a_batch():
    observations, masks = some_looks(DAIHINMIN, games=8, turns=200)
    champion = pe.make_agent("champion", DAIHINMIN)
    alone = [champion.act(observations[[i]], masks[[i]]).item() for i in range(len(masks))]
    assert champion.act(observations, masks).tolist() == alone
