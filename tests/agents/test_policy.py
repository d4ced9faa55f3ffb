"""One way to ask a policy, and all that ours get for a user's too."""

import copy
import pickle

import numpy as np
import pytest

import president_env as pe
from president_env.agents.seating import Seating
from president_env.encoding.lists import lists_of
from president_env.engine.engine import Engine
from president_env.networks.featurizers import Featurizer
from tests.helpers import president, some_looks, table

SMALL = pe.Rules(ranks=5, max_hands=2)
GAMES = np.arange(40)


class Lowest(pe.Policy):
    def evaluate_moves(self, observations, legal):
        return -0.5 * np.arange(legal.shape[1]) + 0 * legal, None


class OnlyProbabilities:
    """The same policy, as the manual has always shown one."""

    sample = False

    def act(self, observations, masks):
        return masks.argmax(axis=1)

    def probabilities(self, observations, masks):
        return np.exp(-0.5 * masks.cumsum(axis=1)) * masks


class OnlyActs:
    def act(self, observations, masks):
        return masks.argmax(axis=1)


def test_the_rest_of_an_agent_follows_from_its_logits():
    observations, masks = some_looks("classic", games=8)
    mine, weights = Lowest(), OnlyProbabilities().probabilities(observations, masks)
    assert np.array_equal(mine.act(observations, masks), masks.argmax(axis=1))
    odds = mine.probabilities(observations, masks)
    assert odds == pytest.approx(weights / weights.sum(axis=1, keepdims=True))
    mine.sample, row = True, masks.sum(axis=1).argmax()
    drawn = mine.act(*(np.tile(array[row], (4000, 1)) for array in (observations, masks)))
    assert np.bincount(drawn, minlength=53) / 4000 == pytest.approx(odds[row], abs=0.03)


def test_it_is_asked_with_lists_unless_its_act_is_its_own(monkeypatch):
    class Contrary(Lowest):
        def act(self, observations, masks):
            return lists_of(masks).max(axis=1)

    engine = pe.Engine(40, "daihinmin", 0)
    legal = engine.legal_actions()
    assert np.array_equal(Seating(engine, [(Contrary(), "")]).ask(GAMES), legal.max(axis=1))
    monkeypatch.setattr(Engine, "action_mask", None)
    assert np.array_equal(Seating(engine, [(Lowest(), "")]).ask(GAMES), legal[:, 0])


def test_either_method_gives_the_same_search_inference_and_hints():
    engine = pe.Engine(3, SMALL, 0, history=True)
    for _ in range(5):
        engine.step(OnlyActs().act(engine.observe(), engine.action_mask()))
    looks, found = (engine.observe(), engine.action_mask()), []
    for policy in (Lowest(), OnlyProbabilities()):
        values = pe.make_agent("expert", SMALL, 0, policy=policy, budget=1000).values(*looks)
        weights = pe.infer_worlds(looks[0], engine.history(), policy, 20, SMALL, 0)[1]
        hints = Seating(engine, [(policy, "")]).preferences(np.arange(3))
        found.append(np.nan_to_num(np.hstack([values, weights, hints])))
    assert found[0] == pytest.approx(found[1])


def test_a_wrapper_that_changes_the_probabilities_is_asked_for_those():
    class Flattened:
        def __init__(self, agent):
            self.agent = agent

        def __getattr__(self, name):
            return getattr(self.agent, name)

        def probabilities(self, observations, masks):
            return masks * 1.0

    engine = pe.Engine(40, seed=0, opening="draw")
    hints = Seating(engine, [(Flattened(Lowest()), "")]).preferences(GAMES)
    assert np.ptp(hints[0][hints[0] > 0]) == 0


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda legal: legal * 1.0, "logits and values"),
        (lambda legal: (np.zeros((len(legal), 53)), None), "shaped like the lists"),
        (lambda legal: (legal * np.nan, None), "NaN"),
        (lambda legal: (legal - np.inf, None), "no probabilities"),
    ],
)
def test_a_bad_answer_is_named(answer, message):
    class Faulty(pe.Policy):
        def evaluate_moves(self, observations, legal):
            return answer(legal)

    with pytest.raises(pe.PresidentError, match=f"(?s)Faulty crashed.*{message}"):
        pe.run_arena([Faulty(), "greedy"], SMALL, 4)


def test_users_policies_share_their_inputs_with_ours_in_a_pool(monkeypatch):
    champion, calls, listed = pe.make_agent("champion"), [], Featurizer.listed

    class Copy(pe.Policy):
        featurizer = champion.featurizer

        def evaluate_moves(self, observations, legal, features):
            return champion.evaluate_moves(observations, legal, features)

    engine = pe.Engine(40, seed=0)
    engine.step(engine.legal_actions()[:, 0])
    expected = champion.act(engine.observe(), engine.action_mask())
    monkeypatch.setattr(Featurizer, "listed", lambda *a: calls.append(1) or listed(*a))
    seating = Seating(engine, [(Copy(), ""), (champion, ""), (Copy(), "")])
    assert np.array_equal(seating.ask(GAMES, GAMES % 3), expected)
    assert len(calls) == 1


def test_features_that_do_not_fit_never_reach_compiled_code():
    champion, engine = pe.make_agent("champion"), pe.Engine(40, seed=0)
    observations, legal = engine.observe(), engine.legal_actions()
    inputs, slots = champion.featurizer.listed(observations, legal)
    for features in [
        (inputs[:, 1:], slots),
        (inputs, slots[1:]),
        (inputs, slots + 999),
        (inputs, -slots),
    ]:
        with pytest.raises(pe.PresidentError, match="not the features"):
            champion.choose(observations, legal, features=features)
    with pytest.raises(pe.PresidentError, match="actions below 53"):
        champion.evaluate_moves(observations, legal + 53)


def test_a_network_gives_its_values_with_its_logits():
    generalist, engine = pe.make_agent("generalist"), pe.Engine(8, seed=0, version=1)
    logits, values = generalist.evaluate_moves(engine.observe(), engine.legal_actions())
    assert np.array_equal(np.isfinite(logits), engine.legal_actions() >= 0)
    assert values == pytest.approx(generalist.value(engine.observe()))
    champion, observations = pe.make_agent("champion"), engine.observe(version=0)
    assert champion.evaluate_moves(observations, engine.legal_actions()).values is None
    assert champion.beliefs(observations) is None


def test_a_users_for_rules_fits_it_to_another_table():
    class Adaptable(OnlyActs):
        def __init__(self, rules, seen):
            self.rules, self.seen = rules, seen

        def for_rules(self, rules):
            self.seen.append(rules.players)
            return Adaptable(rules, self.seen)

    pe.run_arena([Adaptable(pe.Rules(), seen := []), "greedy"], matches=5, players=5, max_hands=1)
    assert set(seen) == {5}


@pytest.mark.parametrize("kind", [Lowest, OnlyProbabilities, OnlyActs])
def test_a_users_agent_takes_a_temperature_and_an_epsilon(kind):
    seen = table("3 4 5 6", "7", "8", "9").last()[0]
    looks = seen["observation"][None], seen["action_mask"][None]
    step = 3 if kind is OnlyActs else 0.5
    warm = np.exp(-step / 2 * np.arange(4))
    for given in (kind(), f"{__file__}:{kind.__name__}"):
        odds = pe.make_agent(given, temperature=2).probabilities(*looks)[looks[1] == 1]
        assert odds == pytest.approx(warm / warm.sum())
        odds = pe.make_agent(given, epsilon=0.2).probabilities(*looks)[looks[1] == 1]
        assert odds == pytest.approx([0.85, 0.05, 0.05, 0.05])


class HasItsOwnEpsilon(OnlyActs):
    def __init__(self, epsilon):
        self.epsilon = epsilon


class Listens(OnlyActs):
    hands = 0

    def end_hand(self, ended):
        self.hands += len(ended.key)


def test_noise_leaves_a_users_own_option_and_its_memory_alone():
    assert (
        type(pe.make_agent(f"{__file__}:HasItsOwnEpsilon[epsilon=7]")).__name__
        == "HasItsOwnEpsilon"
    )
    noisy = pe.make_agent(listener := Listens(), SMALL, 0, epsilon=0.5)
    assert not pe.run_arena([noisy, "greedy"], SMALL, 4).duplicate
    assert (listener.hands, noisy.name) == (16, "Listens[epsilon=0.5]")
    assert pickle.loads(pickle.dumps(pe.make_agent("tips[epsilon=0.5]"))).epsilon == 0.5
    ran = president("arena", f"{__file__}:Lowest[Temperature=1]", "greedy", "--matches=4")
    assert ran.status == 0


def test_the_expert_calibrates_without_a_move_of_the_users_object():
    class Drawing(Lowest):
        sample = True

    expert = pe.make_agent("expert", SMALL, 0, policy=(mine := Drawing()))
    before = copy.deepcopy(mine.rng.bit_generator.state)
    assert expert._search.leaf_value
    assert mine.rng.bit_generator.state == before


@pytest.mark.parametrize("holder", [0, 1])
def test_the_expert_goes_by_the_policys_own_beliefs(holder):
    """The next seat goes out first after the king if it holds the ace, and not with the 4."""

    class Sure(Lowest):
        def beliefs(self, observations):
            beliefs = np.zeros((len(observations), 2, 14, 5))
            beliefs[..., 0] = 1
            beliefs[:, holder, 11, :2] = beliefs[:, 1 - holder, 1, :2] = 0, 1
            return beliefs

    env = table("3 K", "4", "A")
    seen = env.last()[0]
    expert = pe.make_agent(
        "expert", env.rules, 0, policy=Sure(), leaf_value=lambda p, *_: p[:, 1] == 0
    )
    values = expert.values(seen["observation"][None], seen["action_mask"][None])[0]
    assert values[env.game.action("K")] == pytest.approx(1 - holder, abs=0.01)


class Counts(Lowest):
    """Its value is the sum of one field of the observation."""

    def __init__(self, field):
        self.field = pe.observation_slices(players=3)[field]

    def evaluate_moves(self, observations, legal):
        return super().evaluate_moves(observations, legal)[0], observations[:, self.field].sum(
            axis=1
        )


@pytest.mark.parametrize(("depth", "cards"), [(0, 5), (2, 5), (3, 4)])
def test_a_rollout_stops_at_the_searchers_first_turn_after_the_depth(depth, cards):
    """It holds the top cards, so every seat has a choice at each turn."""
    env = table("3 4 Q K A 2", "5 6 7 8 9", "5 6 7 8 9")
    seen = env.last()[0]
    expert = pe.make_agent("expert", env.rules, 0, policy=Counts("hand"), depth=depth, budget=1000)
    values = expert.values(seen["observation"][None], seen["action_mask"][None])[0]
    assert values[env.game.action("3")] == pytest.approx(cards, abs=0.15)


def test_with_a_depth_a_finished_hand_is_worth_its_reward_and_values_are_needed():
    env = table("2", "K", "A", "Q")
    looks = [array[None] for array in env.observe("player_0").values()]
    generalist = pe.make_agent("expert[depth=4]", env.rules, 0)
    assert generalist.version == 1
    values = pe.make_agent("expert", env.rules, 0, policy=Lowest(), depth=4).values(*looks)
    assert np.nanmax(values) == pytest.approx(1.0)
    with pytest.raises(pe.PresidentError, match="gives values"):
        pe.make_agent("expert[policy=champion,depth=4]")
    with pytest.raises(pe.PresidentError, match="gives values"):
        pe.make_agent("expert", policy=Lowest(), depth=0).values(
            *some_looks("classic", games=1, turns=1)
        )
