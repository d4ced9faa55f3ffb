"""An agent that was made for one table is fitted to another, or refused."""

import warnings

import gymnasium
import numpy as np
import pytest

import president_env as pe
from tests.helpers import some_looks
from tests.released import play_on, started

FOULS = pe.Rules(forbidden_finish=True, max_hands=1)


def played(agent, rules):
    engine = pe.Engine(40, rules, 0)
    engine.play([agent], [0] * engine.rules.players)
    return engine.outcome.places.tolist()


WAYS = {
    "arena": lambda a: pe.run_arena([a, "greedy"], FOULS, 80).agents[0].win_rate,
    "environment": lambda a: play_on(
        started(gymnasium.make_vec("President-v0", 20, opponents=a, rules=FOULS), seed=0), 10
    ),
    "engine": lambda a: played(a, FOULS),
    "jokers": lambda a: played(a, pe.Rules(players=5, jokers=2)),
    "exact": lambda a: pe.exploitability(a).nash_conv,
    "made again": lambda a: pe.make_agent(a, FOULS).act(*some_looks(FOULS)).tolist(),
}


@pytest.mark.parametrize("way", WAYS)
def test_our_object_plays_as_its_name_would_at_that_table(way):
    rules = {"engine": FOULS, "jokers": pe.Rules(players=5, jokers=2)}.get(way)
    by_name = pe.make_agent("tips", rules) if rules else "tips"
    assert WAYS[way](agent := pe.make_agent("tips")) == WAYS[way](by_name)
    assert agent.rules == pe.Rules()


@pytest.mark.parametrize(
    "name", ["random", "generalist", "search[worlds=2]", "expert[budget=1000]"]
)
def test_every_agent_of_ours_can_be_fitted(name):
    rules = pe.Rules(players=3, jokers=1, ranks=4, max_hands=1, forbidden_finish=True)
    fitted, made = (
        pe.make_agent(pe.make_agent(name, players=3, seed=1), rules),
        pe.make_agent(name, rules, 1),
    )
    looks = some_looks(rules, games=2, turns=6, every=2)
    assert np.array_equal(fitted.act(*looks), made.act(*looks))


class Classic:
    rules = pe.Rules()

    def act(self, observations, masks):
        return masks.argmax(axis=1)


@pytest.mark.parametrize("way", WAYS)
def test_a_users_object_for_other_rules_is_refused(way):
    with pytest.raises(pe.PresidentError, match="made for 'classic'"):
        WAYS[way](Classic())


def test_a_match_of_another_length_is_no_other_table():
    with warnings.catch_warnings(action="error"):
        result = pe.run_arena([Classic(), "champion", "generalist"], matches=4, target=1)
        pe.make_agent("generalist", ranks=6)
        pe.make_agent("expert", pass_locks=True)
    assert result.matches == 8


@pytest.mark.parametrize("agent", ["champion", pe.make_agent("champion")], ids=["name", "object"])
def test_a_network_at_a_table_that_it_was_not_trained_for_says_so(agent):
    with pytest.warns(UserWarning, match="not for 'classic.*ranks=6.*generalist"):
        pe.run_arena([agent, "tips"], matches=4, ranks=6, max_hands=1)


def test_rows_that_show_another_table_are_refused_where_the_table_counts():
    observations, masks = some_looks(FOULS, version=1)
    with pytest.raises(pe.PresidentError, match="not from a table"):
        pe.make_agent("tips", version=1).act(observations, masks)
    with pytest.raises(pe.PresidentError, match="not from a table"):
        pe.make_agent("generalist").beliefs(observations)
    with pytest.raises(pe.PresidentError, match="already made"):
        pe.make_agent(pe.make_agent("champion"), sample=True)


@pytest.mark.parametrize("options", [{"players": 6, "jokers": 2}, {"equal_rank": "higher_suit"}])
def test_a_row_of_version_1_is_read_by_the_rules_that_it_holds(options):
    for looks in zip(*some_looks(pe.Rules(**options), games=4, version=1), strict=True):
        assert pe.read_observation(*looks) == pe.read_observation(*looks, **options)
    with pytest.raises(pe.PresidentError, match="not from a table"):
        pe.read_observation(*looks, "classic")
