"""Pools as a field, each set's outcome, and what a result prints."""

import collections
import csv
import io

import numpy as np
import pytest

import president_env as pe
from tests.helpers import president

QUICK = pe.Rules(max_hands=2)


def recorded(tmp_path, agents, matches=40, **how):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
    result = pe.run_arena(agents, QUICK, matches, 1, record=path, **how)
    return result, list(pe.read_records(path, check=False))


def test_a_pool_is_drawn_for_each_seat_and_match_and_alike_for_every_agent(tmp_path, small_blocks):
    pool = {"greedy": 1, "tips": 3, "random": 0}
    result, records = recorded(tmp_path, ["spender", pool], 200)
    tables = [[name for name in record.players if name != "spender"] for record in records]
    seats = collections.Counter(name for table in tables for name in table)
    assert (seats["greedy"] / 600, len(seats)) == (pytest.approx(1 / 4, abs=0.05), 2)
    assert len(set(map(tuple, tables))) >= 7
    assert tables[:32] != tables[32:64]
    _, others = recorded(tmp_path, ["helper", pool], 40)
    assert [[name for name in r.players if name != "helper"] for r in others] == tables[:40]
    assert result.agents[1].name == "pool[greedy=1,tips=3,random=0]"
    assert pe.run_arena(["spender", result.agents[1].name], QUICK, 200, 1, jobs=2) == result


def test_a_pool_of_one_is_that_agent():
    pooled, plain = (pe.run_arena(["tips", x], QUICK, 40) for x in (["random"], "random"))
    assert pooled.sets == plain.sets


def test_the_named_pools_split_the_population():
    names = [
        pe.run_arena(["tips", x], QUICK, 8).agents[1].name for x in (pe.POPULATION, pe.HELD_OUT)
    ]
    assert names == ["population", "population[held_out]"]
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("President-v0", opponents="population[training]")
    met = {name for seed in range(30) for name in env.reset(seed=seed)[1]["seats"]}
    assert met & set(pe.POPULATION) == set(pe.POPULATION) - set(pe.HELD_OUT)


def test_the_sets_add_up_to_the_figures_and_the_csv_has_the_matrix():
    result = pe.run_arena(["tips", "greedy", "random"], QUICK, 40)
    columns = {name: np.array(column) for name, column in result.sets.items()}
    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    for number, agent in enumerate(result.agents):
        alone = np.array([lineup[0] for lineup in result.lineups])[columns["lineup"]] == number
        own = {
            name: column[alone & (columns["agent"] == number)] for name, column in columns.items()
        }
        assert own["set"].tolist() == [*range(10)] * 2
        assert own["wins"].sum() / own["seats"].sum() == pytest.approx(agent.win_rate)
        assert own["points"].sum() / own["hands"].sum() == pytest.approx(agent.points_per_hand)
        assert float(rows[number][f"alone_against:{agent.name}"]) == 0.25
    for pair in result.pairings:
        row, other = rows[pair.agent], result.agents[pair.other].name
        assert float(row[f"alone_against:{other}"]) == pair.win_rate_alone
        assert float(row[f"ahead_of:{other}"]) == pair.ahead


@pytest.mark.parametrize(
    ("agents", "table"),
    [("tips greedy", False), ("tips greedy random", False), ("tips greedy random helper", True)],
)
def test_records_give_the_result_of_their_run(agents, table, tmp_path):
    result, records = recorded(tmp_path, agents.split(), table=table)
    found = pe.records_to_result(records)
    for figure in ("mode", "matches", "duplicate", "plain_matches"):
        assert getattr(found, figure) == getattr(result, figure)
    by_name = {agent.name: agent for agent in found.agents}
    for agent in result.agents:
        for figure in ("win_rate_ci", "points_per_hand_ci", "places", "rating"):
            assert getattr(by_name[agent.name], figure) == pytest.approx(
                getattr(agent, figure), abs=1e-3
            )
    assert "from records" in str(found)


def test_records_of_any_tables_give_each_name_its_share(tmp_path):
    _, records = recorded(tmp_path, ["tips", ["greedy", "random", "helper", "spender"]], 12)
    result = pe.records_to_result(records := records[:-3])
    for agent in result.agents:
        scores = [
            (r.result["scores"], p) for r in records for p in range(4) if r.players[p] == agent.name
        ]
        wins = [(s[p] == max(s)) / s.count(max(s)) for s, p in scores]
        assert agent.win_rate == pytest.approx(np.mean(wins))
    (tmp_path / "result.json").write_text(result.to_json())
    assert pe.read_result(tmp_path / "result.json") == result
    with pytest.raises(pe.PresidentError, match="two names"):
        pe.records_to_result([])
    pe.run_arena(["tips", "greedy"], matches=1, max_hands=1, record=tmp_path / "other")
    with pytest.raises(pe.PresidentError, match="Record 10 has other rules"):
        pe.records_to_result([*records, *pe.read_records(tmp_path / "other")])


def test_a_result_prints_only_what_answers_its_question():
    def tables(*agents):
        return president("arena", *agents, "--matches=8", "--set=max_hands=1").out.count("| agent")

    assert [tables("tips", "greedy"), tables("tips", "greedy", "random")] == [1, 2]
    text = str(pe.run_arena(["tips[keep_sets=off]", "greedy", "random"], QUICK, 8))
    assert ("paired" in text.lower(), text.count("tips[keep_sets=off]")) == (False, 2)
