"""The one search, and its parts that users can replace."""

import io
import pickle

import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import BUILT_IN
from president_env.agents.search.determinized import DeterminizedSearch, Margin, Positions
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.inference.weighted import WeightedWorlds
from tests.agents.test_scripted import choice
from tests.helpers import table
from tests.witness import Fickle, Witness

SMALL = pe.Rules(ranks=4, target=3)
ROLLED_OUT = []


def compare(monkeypatch, results, weights=None, budget=10**9):
    """A search, a position and worlds in which the first actions end with these (moves, worlds)."""
    results = np.array(results)
    engine = pe.Engine(results.shape[1], seed=0)
    seen = Seen(encoding_of(engine.rules), engine.observe()[:1])
    candidates = np.ones((1, len(results)), bool)
    positions = Positions(seen, candidates, *np.array([[0], [budget], [0], [0]]))

    def roll_out(self, worlds, games, moves, hands_left):
        ROLLED_OUT.extend(moves.tolist())
        return results[moves, games]

    ROLLED_OUT.clear()
    monkeypatch.setattr(DeterminizedSearch, "_roll_out", roll_out)
    return DeterminizedSearch(None, None), positions, WeightedWorlds.of(engine, 1, weights)


def test_the_race_drops_only_the_moves_that_cannot_be_the_best(monkeypatch):
    """In the first round's 16 worlds each gain has an error of 0.25, and the best is 1 ± 0.25."""
    swing = np.resize([1, -1], 400)
    results = [0 * swing, 1 + swing, 0.6 + swing, 0.4 + swing]
    search, *arguments = compare(monkeypatch, results, budget=2 * 16 * 4 * 31.3)
    arguments[1].inverse_ess[:] = 0  # the 400 worlds are all that there are
    arguments[1]._thresholds[:] = 1  # and each of the first stands for many
    search.estimates(*arguments, rounds=2)
    assert np.bincount(ROLLED_OUT).tolist() == [37, 37, 37, 16]


def test_a_moves_value_is_its_weighted_mean_over_the_worlds(monkeypatch):
    search, *arguments = compare(monkeypatch, [[1, 0], [0, 1]], [[9, 1]])
    assert search.estimates(*arguments).values[0] == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize(("gain", "chosen"), [(0.13, 0), (0.14, 1)])
def test_a_move_must_beat_the_reference_by_its_errors_and_a_margin(gain, chosen, monkeypatch):
    # Over 16 worlds, a gain that swings by 1 either way has a standard error of 0.25.
    search, *arguments = compare(monkeypatch, [np.zeros(16), gain + np.resize([1, -1], 16)])
    assert search.best_moves(*arguments, Margin(errors=0.5, gain=0.01)).tolist() == [chosen]


@pytest.mark.parametrize(("name", "option"), [("search", "playout"), ("expert", "policy")])
def test_a_policy_that_reads_history_is_given_the_whole_hand_in_every_world(name, option):
    class Checking(Fickle):
        calls = 0

        def probabilities(self, observations, masks, context):
            kinds, counts = context.history[..., 0], context.history[..., 4]
            played = Seen(encoding_of(SMALL), observations).played().sum(axis=(1, 2))
            assert np.array_equal((counts * (kinds == 0)).sum(axis=1), played)
            self.calls += 1
            return super().probabilities(observations, masks, context)

    size = {"worlds": 2} if name == "search" else {"budget": 1000}
    agent = pe.make_agent(name, SMALL, 0, **{option: (policy := Checking())}, **size)
    assert not pe.run_arena([agent, "greedy"], SMALL, 4).duplicate
    assert policy.calls > 100
    engine = pe.Engine(1, SMALL, 0)
    with pytest.raises(pe.PresidentError, match="context"):
        agent.act(engine.observe(), engine.action_mask())


def test_a_search_whose_parts_read_no_history_asks_for_none():
    engine = pe.Engine(2, seed=0)
    engine.play([pe.make_agent("search[worlds=1]")], [0, -1, -1, -1])
    with pytest.raises(pe.PresidentError, match="records no history"):
        engine.history()
    assert pe.make_agent("search", playout=Witness()).wants_context


@pytest.mark.parametrize("name", ["search", "expert"])
def test_the_leaf_value_says_what_the_search_plays_for(name):
    env, policy = table("3 2", "K", "Q", "J"), {"policy": "random"} if name == "expert" else {}
    for sign, move in ((-1, "2"), (1, "3")):
        how = {"leaf_value": lambda places, *_, sign=sign: sign * places[:, 0]} | policy
        assert choice(env, name, **how) == move
    with pytest.raises(pe.PresidentError, match="leaf_value must give"):
        choice(env, name, leaf_value=lambda places, *_: places, **policy)


@pytest.mark.parametrize("name", ["search[worlds=5]", "expert[budget=1000]"])
def test_a_sampler_built_from_public_parts_takes_the_place_of_ours(name):
    counts = []

    def sampler(observations, histories, worlds, rules, rng):
        counts.append(worlds)
        return pe.infer_worlds(observations, histories, "generalist", worlds, rules, rng)

    engine = pe.Engine(2, SMALL, 0)
    engine.play([pe.make_agent(name, SMALL, 0, sampler=sampler)], [0, 0, 0, 0])
    assert len(counts) > 3
    stranger = pe.make_agent(name, SMALL, 0, sampler=lambda *_: pe.Engine(3, SMALL))
    with pytest.raises(pe.PresidentError, match="A sampler must give"):
        pe.Engine(2, SMALL, 0).play([stranger], [0, 0, 0, 0])


def test_the_expert_improves_on_a_users_own_network(tmp_path):
    rules = pe.Rules(ranks=5, max_hands=1)
    # It prefers its highest cards, which is poor play.
    path = pe.save_agent(tmp_path / "mine", [(np.zeros((53, 270)), np.r_[0:52, 0] / 20)], rules)
    result = pe.run_arena([f"expert[policy={path},budget=1000]", path], rules, 120)
    assert (result.duplicate, result.agents[0].win_rate_ci[0] > 0.3) == (True, True)
    with pytest.raises(pe.PresidentError, match="needs a `probabilities`"):
        pe.make_agent("expert[policy=tips]")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_pickle_names_no_module_that_could_move_and_keeps_what_a_user_set(name):
    agent, engine = pe.make_agent(name, seed=1), pe.Engine(2, SMALL, 0)
    agent, named = pe.make_agent(agent, max_hands=1), set()
    agent.name = "mine"

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    other, _ = Noting(io.BytesIO(pickle.dumps((agent, engine)))).load()
    ours = {module for module in named if module.startswith("president_env")}
    assert ours == {"president_env.pickling"}
    engine = pe.Engine(1, agent.rules, 0, version=agent.version)
    looks = engine.observe(), engine.action_mask()
    assert (other.name, other.act(*looks).tolist()) == ("mine", agent.act(*looks).tolist())
