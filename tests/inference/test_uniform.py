import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from scipy import stats

import president_env as pe
from tests.helpers import play, some_looks, table, with_suits
from tests.strategies import examples, rule_sets, seeds

RANKS = "3456789TJQKA2"


def worlds_of(env, count, player=0):
    observation = env.observe(f"player_{player}")["observation"]
    engine = pe.sample_worlds(observation[None], count, env.rules, seed=0)
    by_rank = engine.hands().reshape(count, -1, 13, 4).sum(axis=3).tolist()
    return [tuple("".join(map(str.__mul__, RANKS, hand)) for hand in world) for world in by_rank]


@examples(50)
@given(rule_sets, seeds)
@example(pe.Rules(), 0)
def test_every_world_looks_the_same_to_the_observer_and_can_be_played(rules, seed):
    observations, masks = some_looks(rules, every=7, games=12, turns=200, seed=seed)
    engine = pe.sample_worlds(observations, 2, rules, seed)
    assert np.array_equal(engine.observe(), observations.repeat(2, axis=0))
    assert np.array_equal(engine.action_mask(), masks.repeat(2, axis=0))
    assert engine.hands().sum(axis=1).max() == 1
    agent, ended = pe.make_agent("greedy", rules), np.zeros(engine.num_games, bool)
    for _ in range(52 * rules.players):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
        ended |= engine.outcome.hand_ended
        if ended.all():
            break
    assert ended.all()


def assert_uniform(found, deals):
    """`deals` lists every possible way for the physical cards to lie."""
    by_rank = lambda hand: "".join(sorted((card[0] for card in hand), key=RANKS.index))  # noqa: E731
    ways = Counter(tuple(map(by_rank, deal)) for deal in deals)
    counts = Counter(found)
    assert set(counts) == set(ways)
    expected = np.array(list(ways.values())) * len(found) / ways.total()
    assert stats.chisquare([counts[world] for world in ways], expected).pvalue > 0.001


def splits(cards, sizes):
    if not sizes:
        yield ()
        return
    for hand in itertools.combinations(cards, sizes[0]):
        for rest in splits([card for card in cards if card not in hand], sizes[1:]):
            yield (hand, *rest)


def test_an_endgame_is_dealt_uniformly():
    hands = "3 9", "5 5", "5 K", "K 2"
    own, *others = with_suits(hands)
    deals = [(own, *rest) for rest in splits(sum(others, []), [2, 2, 2])]  # noqa: RUF017
    assert_uniform(worlds_of(table(*hands), 20_000), deals)


def test_the_president_knows_the_scums_ceiling_and_the_cards_given_back():
    env = table("3 4 9", "5 A", "7 T 2", "6 7 T J", titles=[0, 1, 2, 3], leader=None)
    play(env, "give 3, give 4, give 5")
    own, *others = env.game.hands()
    unseen = [card for hand in others for card in hand if card[0] not in "34"]
    deals = [
        (own, vice, vice_scum, (*scum, "3", "4"))
        for vice, vice_scum, scum in splits(unseen, [2, 3, 2])
        if all(RANKS.index(card[0]) <= RANKS.index("T") for card in scum)
    ]
    assert_uniform(worlds_of(env, 20_000), deals)


def test_the_scum_knows_where_the_tribute_is():
    env = table("3 4 9", "5 A", "7 T K", "6 7 Q 2", titles=[0, 1, 2, 3], leader=None)
    play(env, "give 3, give 4, give 5")
    presidents = {world[1] for world in worlds_of(env, 200, player=3)}
    assert len(presidents) > 3
    assert all({"Q", "2"} <= set(hand) for hand in presidents)


def test_what_is_no_observation_is_refused():
    observations, _ = some_looks("classic", games=2, turns=1)
    observations[1, pe.observation_slices()["cards_2"]] = 3
    with pytest.raises(pe.PresidentError, match="Row 1 is not an observation"):
        pe.sample_worlds(observations, rules="classic")


def test_rules_that_are_not_given_are_not_taken_on_trust():
    with pytest.warns(UserWarning, match="assumes the classic rules"):
        pe.sample_worlds(pe.Engine(1).observe())
    with pytest.raises(pe.PresidentError, match="judge by its play rules"):
        pe.sample_worlds(pe.Engine(1, twos="clear").observe())


def test_a_count_that_the_observation_caps_must_be_given():
    engine = pe.Engine(1, target=500)
    engine.reset(0, {"scores": [300, 0, 0, 0], "leader": 0})
    with pytest.raises(pe.PresidentError, match="Pass the true scores="):
        pe.sample_worlds(engine.observe(), target=500)
    worlds = pe.sample_worlds(engine.observe(), target=500, scores=engine.scores())
    assert worlds.scores().tolist() == [[300, 0, 0, 0]]


def test_a_seat_that_has_paid_its_only_card_has_worlds():
    engine = pe.Engine(1)
    engine.reset(0, {"deals": [["3C 4C", "5C 6C", "7C 8C", "9C"]], "titles": [0, 1, 2, 3]})
    assert np.array_equal(
        pe.sample_worlds(engine.observe(), 1, "classic").observe(), engine.observe()
    )


def test_cards_face_down_are_dealt_like_any_other_unseen_card():
    env = table("3 4", "5 XB", opening="draw", hand_size=3, ranks=3, jokers=1)
    engine = pe.sample_worlds(env.observe("player_0")["observation"][None], 11_000, env.rules, 0)
    assert engine.hands()[:, 1, 52].mean() == pytest.approx(2 / 11, abs=0.015)
    with pytest.raises(pe.PresidentError, match="judge by its options"):
        pe.sample_worlds(engine.observe(), 1, env.rules, jack_back=True)


def test_no_world_is_one_that_the_likelihood_rules_out():
    observations = pe.Engine(1, seed=0).observe()

    def worlds(likelihood):
        return pe.sample_worlds(observations, 50, "classic", 0, likelihood=likelihood)

    held = worlds(lambda counts: counts[:, :, 1, 5] >= 3).hands()[:, 1, 20:24].sum(axis=1)
    assert held.min() >= 3
    with pytest.raises(pe.PresidentError, match="rules out all 400"):
        worlds(lambda counts: np.zeros(counts.shape[:2]))
    with pytest.raises(pe.PresidentError, match="finite"):
        worlds(lambda counts: np.full(counts.shape[:2], np.inf))
