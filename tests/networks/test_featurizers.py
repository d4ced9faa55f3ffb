import numpy as np
import pytest
from hypothesis import assume, example, given, settings

import president_env as pe
from president_env.card_text import RANKS
from president_env.encoding.lists import lists_of
from president_env.encoding.versions import encoding_of
from president_env.networks import featurizers, strength, suited
from president_env.networks.columns import choose_columns
from president_env.networks.featurizers import Featurizer, featurize
from president_env.options import make_rules, suits_visible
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


def slow_traits(rules, observation, mask):
    """The traits of each legal move, counted card by card."""
    encoding, view = encoding_of(rules), pe.read_observation(observation, mask, rules)
    order = RANKS[::-1] if view.revolution else RANKS
    held, unseen = (
        [sum(c[0] == r for c in cards) for r in order] for cards in (view.hand, view.unseen)
    )
    sets = {
        a: divmod(encoding.moves[a].set, 4)
        for a in mask[: encoding.pass_action].nonzero()[0].tolist()
    }
    sets = {a: (order.index(RANKS[rank]), spare + 1) for a, (rank, spare) in sets.items()}

    def grade(counts, size):
        ways = sum(max(count - size + 1, 0) for count in counts) * (max(view.cards[1:]) >= size)
        return sum(ways > edge for edge in strength.GRADE_EDGES)

    for action, (rank, size) in sets.items():
        left = held[rank] - size
        cheaper = {r for r, k in sets.values() if r < rank and k == size == held[r]}
        yield (
            action,
            (
                (size, left, min(np.count_nonzero(held[:rank]), 3)),
                (size, left > 0, grade(unseen[rank + 1 :], size)),
                (size, grade(unseen[:rank], size)),
                (size, left > 0, min(len(cheaper), 3)),
                (size, min(np.count_nonzero(held[rank + 1 :]), 3)),
            ),
        )


@RULES
def test_moves_share_an_output_exactly_when_they_share_a_trait(rules):
    observations, masks = some_looks(rules, games=32)
    ours = featurizer(rules)
    encoded, pairs = featurize(ours, observations, masks), set()
    assert encoded.inputs.shape == (len(masks), ours.inputs)
    assert encoded.slots.max() < ours.outputs
    for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
        outputs = {move[0]: move[1:] for move in encoded.take(np.array([row])).slots.tolist()}
        assert list(outputs) == mask.nonzero()[0].tolist()
        for action, traits in slow_traits(rules, observation, mask):
            pairs |= set(zip(outputs[action], enumerate(traits), strict=True))
    assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs}) > 80
    assert observations[:, ours.encoding.slices["revolution"]].any() == (
        rules.quads == "revolution"
    )


@RULES
@pytest.mark.parametrize("rows", [[], [7], [90, 3, 3, 41]])
def test_a_position_reads_alike_in_any_batch(rules, rows):
    (observations, masks), rows = some_looks(rules, games=8), np.array(rows, int)
    whole = featurize(featurizer(rules), observations, masks).take(rows)
    assert all(
        map(np.array_equal, whole, featurize(featurizer(rules), observations[rows], masks[rows]))
    )


def test_an_endgame_reads_alike_at_other_ranks():
    def read(*hands):
        seen = table(*hands).last()[0]
        found = featurize(
            featurizer(pe.Rules()), seen["observation"][None], seen["action_mask"][None]
        )
        return found.inputs[0, -strength.INPUTS :].tolist(), found.slots[:, 1:].tolist()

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
    assert all(map(np.array_equal, plain, found[0].take(few)))


@settings(max_examples=8)
@given(rule_sets.filter(suits_visible), seeds)
@example(make_rules("daihinmin"), 0)
def test_version_2_reads_alike_everywhere_and_keeps_each_slot_in_its_group(rules, seed):
    ours, found = pe.network_inputs(rules, version=2), []
    observations, masks = some_looks(rules, every=3, games=12, turns=120, seed=seed, version=2)
    for compiled, legal in ((True, masks), (False, lists_of(masks))):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(featurizers, "runs_on_numba", lambda *_, answer=compiled: answer)
            found.append(featurize(ours, observations, legal))
            few = featurize(ours, observations[::90], legal[::90])
    assert all(map(np.array_equal, *found))
    assert all(map(np.array_equal, few, found[0].take(np.arange(0, len(masks), 90))))
    groups = suited._STARTS.searchsorted(found[0].slots, "right") - 1
    assert ((groups == np.arange(suited.SLOTS)) | (found[0].slots == suited.NO_SLOT)).all()
    assert np.array_equal(
        ours.listed(observations, legal)[1], ours(observations, masks)[1][masks == 1]
    )


def test_a_move_is_described_by_what_it_does_and_what_it_leaves():
    def traits(move, *hands, before=()):
        env = table(*hands, rules="daihinmin", shuffle_seats=None)
        for earlier in before:
            play(env, earlier)
        seen = env.last()[0]
        slots = pe.network_inputs(env.rules)(seen["observation"][None], seen["action_mask"][None])[
            1
        ]
        return (slots[0, env.game.action(move)] - suited._STARTS[:-1]).tolist()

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
