"""A figure depends neither on the order of the names nor on a memory for deals."""

import collections

import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import entrant
from president_env.arena import benchmark, matches, statistics
from tests.helpers import ROOT, president

NAMES = ["tips", "greedy", "random", "tips[keep_sets=off]"]
BY_NAME = f"{ROOT}/agents/example.py:Cautious"


def neighbours(tmp_path, **how):
    """How often each order of the others followed `tips` round the table."""
    pe.run_arena(NAMES, matches=240, table=True, max_hands=1, record=tmp_path / "r", **how)
    tables = (record.players for record in pe.read_records(tmp_path / "r", check=False))
    return collections.Counter(tuple(np.roll(names, -names.index("tips"))) for names in tables)


def test_a_table_meets_every_seating(tmp_path):
    assert len(neighbours(tmp_path)) == 6


def test_the_given_seating_only_rotates(tmp_path):
    assert neighbours(tmp_path, seating=" Given") == {tuple(NAMES): 240}


def test_the_intervals_cover_the_mean_over_all_seatings():
    rules = pe.Rules(target=3)
    agents = tuple(entrant(name, rules) for name in NAMES)

    def shares(lineup, seed, sets, shuffled):
        block = matches.Block(rules, agents, lineup, seed, range(sets), shuffled=shuffled)
        return matches.play_block(block).wins[:, 0] / 4

    orders = [(0, *np.roll(rest, turn)) for rest in ([1, 2, 3], [3, 2, 1]) for turn in range(3)]
    truths = [shares(order, 1, 1500, False).mean() for order in orders]
    assert np.ptp(truths) > 0.05
    found = shares(orders[0], 2, 9000, True).reshape(300, 30)
    assert found.mean() == pytest.approx(np.mean(truths), abs=0.01)
    intervals = np.array([statistics.share(sets, 4).interval for sets in found])
    assert np.mean((intervals[:, 0] < np.mean(truths)) & (np.mean(truths) < intervals[:, 1])) > 0.92


class Collector:
    """Notes the hand that it first sees in each match."""

    def __init__(self):
        self.hands = []

    def act(self, observations, masks, context):
        self.hands += [row[:52].tobytes() for row in observations[context.first]]
        return masks.argmax(axis=1)


RUNS = {
    "round robin": lambda a: pe.run_arena([a, "tips", "greedy"], matches=16, max_hands=1),
    "plain": lambda a: pe.run_arena(
        [a, "tips", "greedy"], matches=16, max_hands=1, duplicate=False
    ),
    "table": lambda a: pe.run_arena([a, *NAMES[:3]], matches=16, max_hands=1, table=True),
    "trial": lambda a: pe.run_tips_trial(matches=8, fields=[a], max_hands=1),
    "benchmark": pe.run_benchmark,
}


@pytest.mark.parametrize("run", RUNS)
def test_no_users_code_meets_a_deal_twice(run, monkeypatch):
    monkeypatch.setattr(benchmark, "SETS", 2)
    numbers, real = [], matches.play_block

    def note(block, *rest):
        if any(player.given for player, _ in block.players()):
            numbers.extend(block.game_numbers())
        return real(block, *rest)

    monkeypatch.setattr("president_env.arena.schedule.play_block", note)
    result = RUNS[run](agent := Collector())
    assert len(set(numbers)) == len(numbers) >= 16
    assert len(set(agent.hands)) == len(agent.hands) >= 16
    assert "duplicate" not in str(result)


def replaced_act():
    agent = pe.make_agent("tips")
    agent.act = lambda observations, masks: masks.argmax(axis=1)
    return agent


@pytest.mark.parametrize(
    ("make", "duplicate"),
    [
        (lambda: "champion", True),
        (lambda: pe.make_agent("search[worlds=1]"), True),
        (lambda: BY_NAME, False),
        (lambda: f"search[worlds=1,playout={BY_NAME}]", False),
        (lambda: pe.make_agent("search[worlds=1]", playout=BY_NAME), False),
        (replaced_act, False),
    ],
)
def test_duplicate_play_is_the_default_for_our_code_alone(make, duplicate):
    assert entrant(make(), "classic").users_code != duplicate


def test_duplicate_play_and_version_1_can_be_asked_for(monkeypatch, tmp_path):
    monkeypatch.setattr(benchmark, "SETS", 2)
    assert "duplicate" in president("arena", BY_NAME, "tips", "--matches=8", "--duplicate").out
    assert "duplicate" in president("benchmark", BY_NAME, "--version=1").out
    pe.run_benchmark(agent := Collector(), version=1)
    assert len(set(agent.hands)) == 8 < len(agent.hands)
    assert "version must be" in president("benchmark", "tips", "--version=3").err
