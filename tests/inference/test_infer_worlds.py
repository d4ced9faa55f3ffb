"""`infer_worlds` against the exact posterior, and worlds that keep their history."""

import numpy as np
import pytest
from hypothesis import example, given

import president_env as pe
from president_env.encoding.versions import full_encoding
from president_env.engine.deals import Deals
from president_env.options import PRESETS, make_rules
from tests.strategies import examples, rule_sets, seeds
from tests.witness import Fickle

TABLES = {
    "small": make_rules("small"),
    "three and the 3♣": pe.Rules(players=3, ranks=3, exchange=(0, 0), max_hands=1),
    "jokers": make_rules("small", jokers=2, ranks=2),
    "suits": make_rules("small", equal_rank="higher_suit", ranks=2, hand_size=2),
    "suits for five": make_rules(
        "small", players=5, equal_rank="higher_suit", ranks=2, hand_size=None
    ),
}


def context_of(engine):
    games = np.arange(engine.num_games)
    return pe.Context(games, games >= 0, engine.history)


def every_history(rules, moves):
    """An engine with every deal and way to play so many moves, and the probability of each."""
    deals = Deals(rules)
    counts, reach = deals.every()
    engine = deals.engine(counts, "auto", history=True)
    for _ in range(moves):
        masks = engine.action_mask()
        probabilities = Fickle().probabilities(engine.observe(), masks, context_of(engine))
        games, actions = masks.nonzero()
        engine, reach = engine[games], reach[games] * probabilities[games, actions]
        going = ~engine.step(actions)[1]
        engine, reach = engine[going], reach[going]
    return engine, reach


@pytest.mark.parametrize("name", TABLES)
def test_the_weights_are_the_exact_posterior(name):
    rules, deals = TABLES[name], Deals(TABLES[name])
    engine, reach = every_history(rules, moves=3 if name in ("small", "jokers") else 2)
    views = np.hstack([engine.observe(), engine.history()[:, :8].reshape(len(reach), -1)])
    _, firsts, sets = np.unique(views.view(f"V{views[0].nbytes}").ravel(), True, True)
    chosen = np.random.default_rng(0).permutation(len(firsts))[:25]
    count = 400 if rules.players == 5 else 60
    looks = engine.observe(None, firsts[chosen]), engine.history(None, firsts[chosen])
    worlds, weights = pe.infer_worlds(*looks, Fickle(), count, rules, 0)

    def posterior(hands, weights):
        found = {}
        for hand, weight in zip(deals.counts_of(hands), weights / weights.sum(), strict=True):
            found[hand.tobytes()] = found.get(hand.tobytes(), 0) + weight
        return found

    seats = (engine.player[:, None] + np.arange(rules.players)) % rules.players
    hands, sizes = np.take_along_axis(engine.hands(), seats[..., None], axis=1), []
    for row, number in enumerate(chosen):
        exact = posterior(hands[sets == number], reach[sets == number])
        found = posterior(worlds.hands(slice(count * row, count * (row + 1))), weights[row])
        assert found == pytest.approx(exact, abs=1e-6)
        sizes.append(len(exact))
    assert max(sizes) > 3
    assert weights.sum(axis=1) == pytest.approx(1)


def mid_match(rules, seed, games=3):
    engine = pe.Engine(games, rules, seed, history=True, version=full_encoding(rules).version)
    agent = pe.make_agent("random", rules, seed, version=full_encoding(rules).version)
    for _ in range(seed % 150):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
    caps = {"scores": np.zeros((games, rules.players), int)}
    for g, seating in enumerate(engine.seating().tolist()):
        caps["scores"][g] = engine.scores()[g, np.roll(seating, -seating.index(engine.player[g]))]
    return engine, caps


@examples(60)
@given(rule_sets.filter(lambda rules: (rules.max_hands or 0) < 100), seeds)
@example(PRESETS["classic"], 120)
@example(PRESETS["drinking"], 149)
def test_in_any_hand_worlds_keep_their_history_and_can_be_played_on(rules, seed):
    engine, caps = mid_match(rules, seed)
    observations, histories = engine.observe(), engine.history()
    policy = pe.make_agent("random", rules, version=full_encoding(rules).version)
    uniform = pe.sample_worlds(observations, 4, rules, seed, history=histories, **caps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("president_env.agents.inferring.FEWEST_HANDS", 400)
        inferred, _ = pe.infer_worlds(observations, histories, policy, 4, rules, seed, **caps)
    for worlds in (uniform, inferred):
        assert np.array_equal(worlds.observe(0), observations.repeat(4, axis=0))
        assert np.array_equal(worlds.history(0), histories.repeat(4, axis=0))
        assert worlds.hands().sum(axis=1).max() == 1
        for player in range(1, rules.players):  # who sees just the cards that they gave and got
            view = pe.read_observation(worlds.observe(player)[0])
            kind, seat, receiver, rank = worlds.history(player)[0, :, :4].T
            gifts = np.isin(kind, [pe.EVENTS.index("tribute"), pe.EVENTS.index("give")])
            for cards, own in ((view.gave, seat == 0), (view.got, receiver == 0)):
                assert sorted(rank[gifts & own & (rank >= 0)]) == [
                    "3456789TJQKA2X".index(c[0]) for c in cards
                ]
        worlds.step(worlds.action_mask().argmax(axis=1))


@pytest.mark.slow
def test_inferred_worlds_are_nearer_to_the_truth_than_uniform_ones():
    engine, policy = (
        pe.Engine(12, seed=0, history=True),
        pe.make_agent("champion[sample=on]", seed=0),
    )
    for _ in range(30):
        engine.step(policy.act(engine.observe(), engine.action_mask()))
    seats = (engine.player[:, None] + np.arange(4)) % 4
    truth = np.take_along_axis(engine.hands(), seats[..., None], axis=1).reshape(12, -1, 4).sum(2)

    def error(worlds, weights):
        held = worlds.hands().reshape(12, 50, -1, 4).sum(axis=3)
        return np.square((held * weights[..., None]).sum(axis=1) - truth).mean()

    looks = engine.observe(), engine.history()
    uniform = error(pe.sample_worlds(looks[0], 50, "classic", 0), np.full((12, 50), 1 / 50))
    assert error(*pe.infer_worlds(*looks, "champion", 50, "classic", 0)) < 0.8 * uniform


def test_what_cannot_be_inferred_is_refused():
    class Passive:
        act = pe.make_agent("greedy").act

        def probabilities(self, observations, masks):
            return np.eye(53)[52 - masks[:, ::-1].argmax(axis=1)]

    engine, other = (pe.Engine(2, seed=seed, history=True) for seed in (0, 1))
    for one in (engine, other) * 3:
        one.step(one.action_mask().argmax(axis=1))
    for histories, policy, message in [
        (engine.history(), "tips", "no `probabilities`"),
        (engine.history(), Passive(), "would not have made the moves"),
        (other.history(), "champion", "not that of the observations"),
        (engine.history()[:, 1:], "champion", "whole hand"),
    ]:
        with pytest.raises(pe.PresidentError, match=message):
            pe.infer_worlds(engine.observe(), histories, policy, 5, "classic", 0)
