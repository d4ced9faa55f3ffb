import csv
import dataclasses
import io

import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import entrant
from president_env.arena import matches, statistics
from tests.helpers import SAMPLES

QUICK = pe.Rules(target=3)
EARLIER = (SAMPLES / "records-1.jsonl").read_text()


class Crasher:
    def act(self, observations, masks):
        if (observations[:, pe.observation_slices()["cards_0"]] == 11).any():
            raise KeyError("eleven")
        return masks.argmax(axis=1)


class Cheat:
    def act(self, observations, masks):
        return np.full(len(masks), 52)


def test_equal_agents_come_out_exactly_at_par_in_duplicate_play():
    for rules in (QUICK, "drinking"):
        result = pe.run_arena(["tips", "tips"], rules, 120, 1)
        for agent in result.agents:
            assert agent.win_rate == pytest.approx(1 / result.rules.players)
            assert agent.rating == pytest.approx(0, abs=1e-3)


def test_the_figures_are_those_of_the_recorded_matches(tmp_path):
    names = ["tips", "greedy", "random", "tips[keep_sets=off]"]
    result = pe.run_arena(names, QUICK, 40, 2, table=True, record=tmp_path / "matches.jsonl")
    records = list(pe.read_records(tmp_path / "matches.jsonl"))
    assert len(records) == result.matches == 40
    assert sorted(r.players.index("tips") for r in records[:4]) == [0, 1, 2, 3]
    assert records[0].deals[0] == records[3].deals[0] != records[4].deals[0]
    for agent in result.agents:
        seats = [(r.players.index(agent.name), r.result) for r in records]
        places = [order.index(p) for p, outcome in seats for order in outcome["order"]]
        wins = [np.argmax(outcome["scores"]) == p for p, outcome in seats]
        assert agent.win_rate == pytest.approx(np.mean(wins))
        assert agent.places == pytest.approx(np.bincount(places, minlength=4) / len(places))
        assert agent.points_per_hand == pytest.approx(np.mean([(2, 1, 0, 0)[p] for p in places]))


def test_a_round_robin_ranks_and_repeats_its_duels():
    result = pe.run_arena(["greedy", "tips", "random"], QUICK, 200, 3)
    greedy, tips, random = result.agents
    assert random.rating_ci[1] < greedy.rating_ci[0] < greedy.rating_ci[1] < tips.rating_ci[0]
    alone = {(p.agent, p.other): p.win_rate_alone for p in result.pairings}
    assert alone[1, 0] == pe.run_arena(["tips", "greedy"], QUICK, 200, 3).agents[0].win_rate


def test_a_seed_gives_one_result_with_any_jobs_or_back_end(small_blocks):
    agents = ["random", "champion[sample=on]", "tips", "greedy"]
    results = [
        pe.run_arena(agents, pe.Rules(max_hands=2), 72, 4, table=True, **how)
        for how in ({"backend": "numba"}, {"backend": "numpy"}, {"backend": "numpy", "jobs": 2})
    ]
    assert results[0] == results[1] == results[2]


def test_matches_do_not_depend_on_the_batch_size(request):
    whole = pe.run_arena(["tips", "greedy"], QUICK, 100, 4)
    request.getfixturevalue("small_blocks")
    assert pe.run_arena(["tips", "greedy"], QUICK, 100, 4) == whole


def test_precision_chooses_the_number_of_matches():
    result = pe.run_arena(["tips", "greedy"], QUICK, seed=5, precision=0.02)
    low, high = result.agents[0].win_rate_ci
    assert 0.012 < (high - low) / 2 <= 0.02
    assert pe.run_arena(["tips", "greedy"], QUICK, result.matches, 5) == result


@pytest.mark.parametrize("sets", [25, 200])
def test_the_intervals_cover_95_percent(sets):
    """Real matches stand for the truth, and are resampled."""
    rules, rng = pe.Rules(target=5), np.random.default_rng(0)
    agents = tuple(entrant(name, rules) for name in ("tips", "greedy"))
    tally = matches.play_block(matches.Block(rules, agents, (0, 1, 1, 1), 6, range(2000)))
    wins, points, hands = tally.wins / 4, tally.points[:, 0], tally.places[:, 0].sum(axis=1)
    truths = wins[:, 0].mean(), np.mean(wins[:, 0] - wins[:, 1]), points.sum() / hands.sum()
    covered = []
    for rows in rng.integers(2000, size=(2000, sets)):
        estimates = (
            statistics.share(wins[rows, 0], 4),
            statistics.difference(wins[rows, 0], wins[rows, 1], 4),
            statistics.ratio(points[rows], hands[rows], 2),
        )
        covered.append([lo <= t <= hi for (_, (lo, hi)), t in zip(estimates, truths, strict=True)])
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.02)


@pytest.mark.slow
def test_equal_random_agents_are_at_par_in_95_percent_of_arenas(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 2)
    rules = pe.Rules(max_hands=1)
    wins = [pe.run_arena(["random", "random"], rules, 100, seed).agents[0] for seed in range(200)]
    assert np.mean([a.win_rate for a in wins]) == pytest.approx(0.25, abs=0.01)
    assert 0.91 <= np.mean([a.win_rate_ci[0] <= 0.25 <= a.win_rate_ci[1] for a in wins]) <= 0.99


@pytest.mark.slow
def test_ratings_recover_known_strengths_with_honest_intervals(monkeypatch):
    monkeypatch.setattr(statistics, "RESAMPLES", 40)
    rng, truth, covered = np.random.default_rng(0), np.array([-100, 20, 80]), []
    odds = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))
    for _ in range(100):
        upper = np.triu(rng.binomial(4, odds, (60, 3, 3)), 1)
        estimates = statistics.ratings(upper + np.triu(4 - upper, 1).swapaxes(1, 2))
        covered += [lo <= t <= hi for (_, (lo, hi)), t in zip(estimates, truth, strict=True)]
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Crasher(), r"(?s)Agent Crasher crashed with KeyError.*holding.*sizes from this seat \[11"),
        (Cheat(), r"(?s)Agent Cheat played illegally.*cannot pass.*Position: player"),
    ],
)
def test_a_failing_agent_is_named_with_the_position(agent, message, tmp_path):
    (tmp_path / "kept.jsonl").write_text(EARLIER)
    with pytest.raises(pe.PresidentError, match=message):
        pe.run_arena([agent, "greedy"], matches=40, record=tmp_path / "kept.jsonl")
    assert [path.read_text() for path in tmp_path.iterdir()] == [EARLIER]


def test_names_stay_text_in_the_csv_and_the_report():
    pytest.importorskip("matplotlib")
    result, name = pe.run_arena(["tips", "greedy"], QUICK, 20), r"=<script>$\frac$"
    agents = [dataclasses.replace(result.agents[0], name=name), result.agents[1]]
    result = dataclasses.replace(result, agents=agents)
    row = next(csv.DictReader(io.StringIO(result.to_csv())))
    assert (row["name"], float(row["win_rate"])) == (f"'{name}", agents[0].win_rate)
    page = result.to_html()
    assert page.count('src="data:image/svg') == 3
    assert "<script" not in page
    assert "http" not in page


def test_a_verdict_is_the_paired_gap_between_two_arenas():
    trial = pe.run_tips_trial(QUICK, 400, 8, fields=["greedy"])
    verdict = next(v for v in trial.verdicts if v.tip == "keep_sets")
    full, without = (
        pe.run_arena([name, "greedy"], QUICK, 400, 8).agents[0].win_rate
        for name in ("tips", "tips[keep_sets=off]")
    )
    assert verdict.together == pytest.approx(full - without)
    assert verdict.alone_ci[0] > 0
    stays = {o.exchange: o.places_ci[0] for o in trial.title_odds if o.last_place == 0}
    assert stays[False][1] < stays[True][0]
    assert all(sum(odds.places) == pytest.approx(1) for odds in trial.title_odds)


def test_a_result_is_plain_text_where_colour_is_forced_as_in_jupyter(monkeypatch):
    result = pe.run_arena(["tips", "greedy"], QUICK, 8)
    plain = str(result)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert str(result) == plain


def test_progress_moves_long_before_the_first_match_ends():
    agents, counts = (entrant("tips", pe.Rules()),), []
    matches.play_block(matches.Block(pe.Rules(), agents, (0, 0, 0, 0), 0, range(8)), counts.append)
    assert (sum(counts), min(counts)) == (32, 0)
    assert sum(counts[: len(counts) // 4]) >= 4
