import json
import pickle

import numpy as np
import pytest
from scipy import stats

import president_env as pe
from president_env.arena import exact
from president_env.engine.deals import Deals
from president_env.options import make_rules
from tests.helpers import president

THREE = pe.Rules(players=3, ranks=2, exchange=(0, 0), max_hands=1)


@pytest.mark.parametrize(
    "rules", [THREE, make_rules("small", jokers=1)], ids=["odd cards", "face down"]
)
def test_the_deals_have_the_odds_with_which_the_engine_deals_them(rules):
    deals, engine = Deals(rules), pe.Engine(40_000, rules, 0)
    counts, chances = deals.every()
    from_leader = (engine.player[:, None] + np.arange(rules.players)) % rules.players
    dealt = deals.counts_of(np.take_along_axis(engine.hands(), from_leader[..., None], axis=1))
    numbers = {deal.tobytes(): n for n, deal in enumerate(counts)}
    found = np.bincount([numbers[deal.tobytes()] for deal in dealt], minlength=len(counts))
    assert stats.chisquare(found, chances * len(dealt)).pvalue > 0.001


def test_a_game_that_is_small_enough_to_work_out_by_hand():
    """With one card each, the leader goes out at once, and fouls if it is the deck's top rank."""
    found = pe.exploitability("random", ranks=2, hand_size=1)
    assert (found.values, found.nash_conv, found.deals) == (pytest.approx([0.5, 0.5]), 0, 4)


def test_small_is_as_the_manual_says_however_the_tree_is_split(monkeypatch):
    whole = pe.exploitability("tips")
    monkeypatch.setattr(exact, "AT_ONCE", 50)
    split = pe.exploitability("tips", backend="numpy")
    assert (split.deals, split.histories, split.information_sets) == (85, 7411, 1327)
    assert split.best_responses == pytest.approx(whole.best_responses)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"rules": "classic"}, r"over 1e\+12 deals"),
        (
            {"players": 4, "ranks": 13, "hand_size": 1, "equal_rank": "higher_suit"},
            "6,497,400 deals",
        ),
        ({"ranks": 5, "hand_size": 10}, r"about \S+ histories"),
    ],
)
def test_a_large_game_is_refused_with_its_size(options, size):
    with pytest.raises(pe.PresidentError, match=f"{size}.*limits are 200,000"):
        pe.exploitability("tips", **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"jokers": 2},
        {"equal_rank": "higher_suit", "hand_size": 2},
        {"players": 5, "hand_size": 1},
    ],
)
def test_deals_are_counted_exactly(options):
    for deals in (Deals(make_rules("small", **options)), Deals(THREE)):
        assert deals.count(10**9) == len(deals.every()[0])


def test_a_walk_stops_at_the_limit_whatever_was_estimated(monkeypatch):
    monkeypatch.setattr(exact, "MAX_HISTORIES", 7410)
    monkeypatch.setattr(exact, "_estimated_histories", lambda *_: 1)
    with pytest.raises(pe.PresidentError, match="over 7,410 histories"):
        pe.exploitability("tips")


@pytest.mark.parametrize("sample", [False, True])
def test_a_network_is_measured_as_it_plays(sample, tmp_path):
    """With equal logits it is `random` if it samples, and otherwise plays its lowest action."""

    class Lowest:
        def act(self, observations, masks):
            return masks.argmax(axis=1)

    layers = [(np.zeros((53, pe.Engine(1, "small").observe().size)), np.zeros(53))]
    path = pe.save_agent(tmp_path / "even", layers, "small", sample=sample)
    expected = {True: pe.exploitability("random"), False: pe.exploitability(Lowest())}
    for agent, draws in [(path, sample), (f"{path}[sample={not sample}]", not sample)]:
        found = pe.exploitability(agent)
        assert found.nash_conv == pytest.approx(expected[draws].nash_conv)
        assert found.deterministic != draws
    engine = pe.Engine(50, "small", 0)
    looks = engine.observe(), engine.action_mask()
    assert (pe.make_agent(path, seed=0).act(*looks) != Lowest().act(*looks)).any() == sample


def test_the_command_says_what_it_does_with_an_agent_without_probabilities():
    assert "no probabilities" in president("exploit", "greedy", "--exact").out
    assert "no probabilities" not in president("exploit", "random", "--exact").out
    told = json.loads(president("exploit", "tips", "--exact", "--json").out)
    assert told["nash_conv"] == pe.exploitability("tips").nash_conv


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_an_engine_takes_its_own_cards_for_each_game(backend):
    source, engine = (pe.Engine(20, seed=seed, backend=backend, history=True) for seed in (1, 2))
    before = engine.observe()
    engine.deal(source.hands(slice(10)), games=range(10, 20))
    assert np.array_equal(engine.observe(), np.r_[before[:10], source.observe()[:10]])
    for hands in (source.hands() | 1, source.hands() * 0, source.hands()[1:]):
        with pytest.raises(pe.PresidentError, match="hands"):
            engine.deal(hands)


@pytest.mark.parametrize(
    "rules",
    [
        make_rules("small"),
        THREE,
        make_rules("small", ranks=2, equal_rank="higher_suit", hand_size=2),
    ],
    ids=["small", "odd cards", "suits"],
)
def test_the_best_response_is_an_agent_that_earns_exactly_what_was_found(rules):
    found, deals = pe.exploitability("tips", rules), Deals(rules)
    agents = [pe.make_agent("tips", rules), pickle.loads(pickle.dumps(found)).best_response]
    counts, chances = deals.every()
    for seat, best in enumerate(found.best_responses):
        engine = deals.engine(counts, "auto", history=True)
        rewards = engine.play(agents, (np.arange(rules.players) == seat) * 1)[0]
        assert chances @ rewards[:, seat] == pytest.approx(best)
    assert "best_response" not in json.loads(found.to_json())


def test_the_best_response_sits_in_the_arena_and_refuses_a_hand_that_it_does_not_know():
    found = pe.exploitability("random")
    low, high = pe.run_arena([found.best_response, "random"], "small", 4000).agents[0].win_rate_ci
    assert low < np.mean(found.best_responses) < high
    with pytest.raises(pe.PresidentError, match="only a first hand"):
        pe.run_arena([found.best_response, "random"], "small", 8, max_hands=2)
