"""The arena's statistics, against examples that were worked by hand."""

import math

import numpy as np
import pytest
from scipy import stats

import president_env as pe
from president_env.agents.registry import entrant
from president_env.arena import matches, statistics
from president_env.arena.standings import LineUp, Standings

T_2, T_3 = 4.302653, 3.182446  # Student's 97.5% points, by degrees of freedom
# Mean 3/8. The squared deviations add up to 9/16, and to 5/8 with one more set that is 1/4 away.
SHARES, VARIANCE_OF_MEAN = np.array([1, 0, 0.25, 0.25]), 5 / 8 / (4 * 3)


def test_a_paired_difference():
    other = np.array([0, 0.5, 0.25, 0.75])
    gap, (low, high) = statistics.difference(SHARES + other, other, 4)
    assert (gap, low, high) == pytest.approx((3 / 8, 3 / 8 - T_3 * VARIANCE_OF_MEAN**0.5, 1))


def test_a_shares_bounds_are_the_roots_of_wilsons_equation():
    assert statistics.plain_matches(SHARES, 4) == pytest.approx(4.5)  # 3/8 * 5/8 / the variance
    share, (low, high) = statistics.share(SHARES, 4)
    assert low < share == 3 / 8 < high
    for bound in (low, high):
        assert (share - bound) ** 2 == pytest.approx(T_3**2 * bound * (1 - bound) / 4.5)


def test_a_ratio():
    # The residuals are 0.5, 1 and -1.5, and a set has two hands on average.
    value, (low, high) = statistics.ratio(np.array([2, 4, 3]), np.array([1, 2, 3]), 4)
    assert (value, low, high) == pytest.approx((1.5, 0, 1.5 + T_2 * math.sqrt(4.5 / 6) / 2))


def test_ratings_of_two_are_the_log_odds_with_half_a_win_each_way():
    ahead = np.array([[[0, 3], [1, 0]], [[0, 4], [1, 0]]])
    half_gap = 400 * math.log10(7.5 / 2.5) / 2
    assert [r.value for r in statistics.ratings(ahead)] == pytest.approx([half_gap, -half_gap])


def round_robin():
    """Of three, at a table of two. Agent 0 wins `SHARES` in both its line-ups; 1 and 2 tie."""
    lineups, tallies = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)], []
    for lineup in lineups:
        first = SHARES if lineup[0] == 0 else 1 - SHARES if lineup[1] == 0 else np.full(4, 0.5)
        wins = 2 * np.column_stack([first, 1 - first])
        ahead, places = wins[..., None] * (1 - np.eye(2)), np.stack([wins, wins[:, ::-1]], axis=2)
        tallies.append(matches.Tally(wins, wins, places, ahead, None, np.zeros((4, 2, 2), int)))
    played = [LineUp.in_every_set(*one, 2) for one in zip(lineups, tallies, strict=True)]
    return Standings(pe.Rules(players=2, points=(1,)), "round_robin", played)


def test_a_pairing_is_told_from_its_first_agents_side():
    pairings = {
        (p.agent, p.other): p for p in round_robin().result("abc", 0, *[False] * 3).pairings
    }
    assert (pairings[0, 1].ahead, pairings[1, 0].ahead) == (3 / 8, 5 / 8)
    assert (pairings[0, 1].win_rate_alone, pairings[1, 2].win_rate_alone) == (3 / 8, 1 / 2)
    # Agent 1 wins 5/8 against 0 and 1/2 against 2.
    assert pairings[0, 1].win_rate_difference == 3 / 8 - 9 / 16
    assert pairings[1, 0].win_rate_difference == 9 / 16 - 3 / 8


def test_a_win_rate_counts_the_matches_of_all_its_line_ups():
    standings = round_robin()
    result = standings.result("abc", 0, *[False] * 3)
    assert result.agents[0].win_rate_ci == statistics.share(SHARES, 4).interval
    assert standings.widest_half_interval() == pytest.approx(
        result.agents[0].win_rate_ci[1] - 3 / 8
    )
    # By agent 1, the nearest to a half: 9/16 * 7/16 / (13/64 / 12), for each of two line-ups.
    assert result.plain_matches == round(14.54 / 2)


def test_a_tally_counts_ties_as_halves_and_titles_from_last_to_next():
    rules, records = pe.Rules(max_hands=3), []
    agents = (entrant("random", rules),)
    block = matches.Block(rules, agents, (0,) * 4, 0, range(5), record=True)
    tally, titles = matches.play_block(block, on_record=records.append), np.zeros((4, 4))
    assert (tally.ahead + tally.ahead.swapaxes(1, 2) == 4).all()
    assert (tally.ahead % 1 == 0.5).any()
    for record in records:
        places = np.argsort(record.result["order"])
        np.add.at(titles, (places[:-1], places[1:]), 1)
    assert np.array_equal(tally.titles.sum(axis=0), titles)
    assert not np.array_equal(titles, titles.T)


class Passer:
    def act(self, observations, masks):
        return np.where(masks[:, 52], 52, masks.argmax(axis=1))


def test_matches_with_deals_of_their_own_each_count(monkeypatch):
    none_of_100 = stats.binomtest(0, 100).proportion_ci(method="wilson")
    assert none_of_100.high == pytest.approx(0.037, abs=1e-4)
    result = pe.run_arena([Passer(), "tips"], matches=100, max_hands=1)
    passer, tips = result.agents
    assert passer.win_rate_ci == pytest.approx(none_of_100)
    assert result.pairings[0].win_rate_alone_ci == pytest.approx(none_of_100)
    assert tips.win_rate_ci == pytest.approx(((1 - none_of_100.high) / 3, 1 / 3))
    assert result.plain_matches == 100
    compared = pe.compare({"a": [Passer(), "random"]}, "tips", matches=100, max_hands=1)
    assert compared.methods[0].runs[0].score_ci == pytest.approx(none_of_100)
    monkeypatch.setattr("president_env.arena.benchmark.SETS", 25)
    *fields, mean = pe.run_benchmark(Passer()).scores
    assert [field.win_rate_ci for field in fields] == [pytest.approx(none_of_100)] * 4
    assert mean.win_rate_ci == pytest.approx(stats.binomtest(0, 400).proportion_ci(method="wilson"))


def test_line_ups_that_meet_the_same_deals_are_not_independent():
    call = {"matches": 100, "max_hands": 1, "duplicate": False}
    own_deals = pe.run_arena([Passer(), "tips", "greedy"], **call)
    assert own_deals.agents[0].win_rate_ci[1] == pytest.approx(0.0188, abs=1e-4)  # none of 200
    shared = pe.run_arena(["greedy", "tips", "tips"], **call)  # its two line-ups play alike
    (low, high), (alone_low, alone_high) = (
        shared.agents[0].win_rate_ci,
        shared.pairings[0].win_rate_alone_ci,
    )
    assert high - low > 0.85 * (alone_high - alone_low)
