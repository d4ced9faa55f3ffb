import itertools

import numpy as np
import pytest

import president_env as pe
from president_env.agents.search import policies
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.inference.faces import Faces
from president_env.inference.history import History
from president_env.inference.particles import propose_hands
from president_env.inference.posterior import Posterior
from president_env.inference.weighted import WeightedWorlds, priority_sample


def counts_of_others(engine, observers):
    """By game, other seat in turn order, and rank."""
    n, flags = engine.rules.players, engine.hands()[..., :52]
    seats = (observers[:, None] + np.arange(1, n)) % n
    held = flags[np.arange(len(flags))[:, None], seats]
    return held.reshape(len(held), n - 1, 13, 4).sum(axis=3)


def deduced_means(engine, network, tried=3000):
    """What the other seats hold, on average over the worlds of each game."""
    rules, rng, size = engine.rules, np.random.default_rng(0), engine.num_games
    seen = Seen(encoding_of(rules, engine.version), engine.observe())
    dealt = pe.sample_worlds(seen.observations, 1, rules, 0)
    beliefs = pe.make_agent("generalist", rules).beliefs(dealt.observe(0, version=1))
    model, history = policies.Tempered(network), History(engine.history(), seen)
    greedy = np.tile(np.eye(5)[0], (size, rules.players, 1))
    found = Posterior(history, dealt, model, rng, beliefs, greedy)
    worlds, _ = found.worlds(np.full(size, tried), np.full(size, tried))
    assert (worlds.engine.observe(0) == seen.observations.repeat(worlds.counts, axis=0)).all()
    weights = worlds.first(np.arange(size), worlds.counts)[0]
    held = counts_of_others(worlds.engine, np.zeros(worlds.engine.num_games, int))
    return np.add.reduceat(held * weights[weights > 0][:, None, None], worlds.starts)


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({"ranks": 4}, None),
        ({"ranks": 4, "hand_size": 4, "equal_rank": "any"}, None),
        ({"ranks": 4, "exchange": (1, 0)}, [2, 0, 1]),
    ],
    ids=["first hand", "cards face down", "own exchange"],
)
def test_worlds_are_as_likely_as_among_real_games_that_look_alike(options, titles, monkeypatch):
    monkeypatch.setattr(policies, "NLL_FOR_REGRET", 1e4)  # these games have no slips
    monkeypatch.setattr(policies, "NLL_OF_A_SLIP", 50)
    rules = pe.Rules(players=3, opening="draw", max_hands=1, **options)
    engine = pe.Engine(20_000, rules, 0, history=True, autoreset=False, version=1)
    engine.reset(0, {"titles": titles})
    network = pe.make_agent("generalist", rules).for_rollouts()
    for _ in range(3):
        games = (~engine.finished()).nonzero()[0]
        engine.step(network.act(engine.observe(None, games), engine.action_mask(games)), games)
    engine = engine[~engine.finished() & ((engine.player < 2) | (titles is None))]
    views = np.hstack([engine.observe(), engine.history()[:, :16].reshape(engine.num_games, -1)])
    views = views.view(f"V{views[0].nbytes}").ravel()
    _, firsts, alike, sizes = np.unique(views, True, True, True)
    common, held = sizes.argsort()[-8:], counts_of_others(engine, engine.player)
    means = deduced_means(engine[firsts[common]], network)
    for group, mean in zip(common, means, strict=True):
        real = held[alike == group]
        assert (
            abs(mean - real.mean(axis=0)) < 0.03 + 4 * real.std(axis=0) / len(real) ** 0.5
        ).all()


def hunch(positions):
    """Wrong beliefs, that the next seat holds the high cards."""
    beliefs = np.tile([0.25, 0.45, 0.23, 0.06, 0.01], (positions, 3, 14, 1))
    beliefs[:, 0, 8:12] *= 1.5 ** np.arange(5)
    return beliefs / beliefs.sum(axis=3, keepdims=True)


class TwosAreUnlikely:
    """By this model, each move is e**2 times less likely from a hand with two 2s or more."""

    prune_below = 0.2

    def nll(self, engine, actions, guessed):
        return engine.observe(version=0)[None, :, 4 * 12 + 1] * 2.0


def test_worlds_follow_bayes_rule_whatever_the_network_believes_and_few_hands_are_tried():
    engine = pe.Engine(1, history=True, opening="draw")
    pack = [rank + suit for rank in "3456789TJQKA2" for suit in "DCHS"]
    others = pack[1:3] + pack[4:8] + pack[19:51]
    deal = [[pack[3], *pack[8:19], pack[51]], [pack[0], *others[:12]], others[12:25], others[25:]]
    engine.reset(0, {"deals": [deal], "leader": 1})
    for action in (0, 52, 52):
        engine.step([action])

    def moments(worlds, weights):
        """How many high cards the next seat has, who has a pair of 2s, and how lumpy hands are."""
        held = counts_of_others(worlds, np.zeros(worlds.num_games, int))
        facts = held[:, 0, 8:12].sum(axis=1), (held[..., 12] >= 2).sum(1), *(held**2).sum(axis=2).T
        return np.average(facts, axis=1, weights=weights)

    uniform = pe.sample_worlds(engine.observe(), 40_000, engine.rules, 0)
    unlikely = (counts_of_others(uniform, np.zeros(40_000, int))[..., 12] >= 2).sum(axis=1)
    expected = moments(uniform, np.exp(-2.0 * unlikely))

    engine, tried = engine[np.zeros(24, int)], np.full(24, 1500)
    seen = Seen(encoding_of(engine.rules), engine.observe())
    dealt, rng = pe.sample_worlds(seen.observations, 1, engine.rules, 0), np.random.default_rng(0)
    history = History(engine.history(), seen)
    worlds, _ = Posterior(history, dealt, TwosAreUnlikely(), rng, hunch(24)).worlds(tried, tried)
    weights = worlds.first(np.arange(24), worlds.counts)[0]
    found = moments(worlds.engine, weights[weights > 0])
    assert (abs(found - expected) < [0.15, 0.03, *[0.4] * 3]).all()


def test_the_hidden_tribute_takes_the_best_cards_to_the_president():
    engine, champion = pe.Engine(40, seed=0, history=True), pe.make_agent("champion")
    engine.reset(0, {"titles": [0, 1, 2, 3]})
    for _ in range(4):  # three gifts and the lead
        engine.step(champion.act(engine.observe(), engine.action_mask()))
    errors = deduced_means(engine, champion.for_rollouts(), 200) - counts_of_others(
        engine, engine.player
    )
    assert abs(errors.mean(axis=0)[:, 11:]).max() < 0.25


def test_some_hands_are_taken_as_often_as_they_say():
    rng, rows = np.random.default_rng(0), 4000
    odds = rng.random((4, 5)) * (np.arange(5) <= [[4], [1], [0], [3]])
    every = [c for c in itertools.product(range(5), repeat=4) if sum(c) == 4]
    shares = np.array([odds[range(4), counts].prod() for counts in every])
    wanted = dict(zip(every, np.minimum(4 * shares / shares.sum(), 1), strict=True))
    _, cards, chances = propose_hands(
        np.tile(odds, (rows, 1, 1)), *np.full((2, rows), 4), 4 * np.arange(4), rng
    )
    taken = [tuple(counts) for counts in Faces(suits=False).counts(cards)[:, :4].tolist()]
    assert chances == pytest.approx([wanted[counts] for counts in taken])
    assert [taken.count(c) / rows for c in every] == pytest.approx([*wanted.values()], abs=0.03)


@pytest.mark.parametrize("count", [3, 8, 12])
def test_the_first_worlds_are_a_fair_sample(count):
    rng, odds = np.random.default_rng(0), 0.6 ** np.arange(12) / (0.6 ** np.arange(12)).sum()
    samples = [priority_sample(odds, 12, 0, rng) for _ in range(3000)]
    worlds = WeightedWorlds(pe.Engine(1), samples)
    weights, noise = worlds.first(np.arange(3000), np.full(3000, count))
    shares = np.bincount(np.ravel([found.rows for found in samples]), weights.ravel()) / 3000
    assert shares == pytest.approx(odds, abs=0.03)
    assert noise.any() == (count < 12)


def test_where_suits_are_visible_late_seats_get_unbiased_hands_from_few_parents():
    engine, rng = pe.Engine(1, "daihinmin", 0, history=True), np.random.default_rng(0)
    engine, tried = engine[np.zeros(40, int)], np.full(40, 1500)
    seen = Seen(encoding_of(engine.rules), engine.observe())
    dealt = pe.sample_worlds(seen.observations, 1, engine.rules, 0)
    beliefs = np.tile([0.4, 0.4, 0.15, 0.04, 0.01], (40, 4, 14, 1))
    beliefs[:, 2:, 7:13] *= np.array([1.3, 1 / 1.3])[:, None, None] ** np.arange(5)
    beliefs /= beliefs.sum(axis=3, keepdims=True)
    history = History(engine.history(), seen)
    worlds, _ = Posterior(history, dealt, TwosAreUnlikely(), rng, beliefs).worlds(tried, tried)
    weights = worlds.first(np.arange(40), worlds.counts)[0]
    hands = worlds.engine.hands()[:, 1:]
    high = np.average(hands[..., 28:52].sum(axis=2), axis=0, weights=weights[weights > 0])
    sizes = hands[0].sum(axis=1)
    assert high == pytest.approx(high.sum() * sizes / sizes.sum(), abs=0.25)


def test_worlds_for_random_rollouts_are_repeated_and_keep_their_weight():
    engine, rng = pe.Engine(3, seed=0), np.random.default_rng(0)
    worlds = WeightedWorlds.of(engine, 1, [[0.7, 0.2, 0.1]])
    for by_chance, count in ((0.0, 3), (1.0, 20)):
        found = worlds.for_rollouts(np.array([20]), np.array([by_chance]), rng)
        weights = found.first(np.array([0]), found.counts)[0][0]
        assert found.counts == count
        assert weights @ (found.engine.lots() == engine.lots(0)) == pytest.approx(0.7, abs=0.04)
