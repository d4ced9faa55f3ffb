import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from scipy import stats

import president_env as pe
from president_env.arena import over_runs
from tests.helpers import ROOT, SAMPLES, president

QUICK = pe.Rules(max_hands=2)
IQM = over_runs.INTERQUARTILE
METHODS = {
    "careful": ["tips", "tips[epsilon=0.02]", "tips[watch_counts=off]"],
    "careless": ["tips[epsilon=0.6]", "tips[epsilon=0.7]", "random"],
}


@pytest.mark.parametrize("runs", [3, 5, 10])
@pytest.mark.parametrize(
    ("spreads", "luck"),
    [((0.04, 0.015), 0.08), ((0.003, 0.003), 0.12)],
    ids=["runs matter", "deals matter"],
)
def test_the_intervals_cover_95_percent(runs, spreads, luck):
    rng, covered, means = np.random.default_rng(runs), [], (0.45, 0.42)
    truths = 0.45, 0.45, 0.03, 0.03, stats.norm.cdf(0.03 / np.hypot(*spreads))
    for _ in range(300):
        shared, own = luck * rng.standard_normal((2, 60))
        first, second = (
            rng.binomial(4, (rng.normal(mean, spread, (runs, 1)) + by_set).clip(0, 1)) / 4
            for mean, spread, by_set in zip(
                means, spreads, (shared, (shared + own) / 2), strict=True
            )
        )
        found = (
            over_runs.mean(first),
            over_runs.mean(first, IQM),
            over_runs.difference(first, second),
            over_runs.difference(first, second, IQM),
            over_runs.improvement(first, second),
        )
        covered.append([lo <= t <= hi for (_, (lo, hi)), t in zip(found, truths, strict=True)])
    *coverage, of_improvement = np.mean(covered, axis=0)
    assert coverage == pytest.approx([0.958] * 4, abs=0.038)
    assert of_improvement >= 0.95


@pytest.mark.parametrize("rival_spread", [0, 0.01])
def test_the_leading_intervals_hold_where_one_run_in_ten_collapses(rival_spread):
    rng, covered = np.random.default_rng(0), []

    def runs(count):
        return np.where(rng.random(count) < 0.1, 0.05, rng.normal(0.4, 0.01, count))

    true_iqm = stats.trim_mean(runs(10**6), 0.25)
    for _ in range(600):
        strengths = runs(10), rng.normal(0.35, rival_spread, 10)
        first, second = (rng.binomial(4, one[:, None], (10, 2000)) / 4 for one in strengths)
        found = {
            true_iqm: over_runs.mean(first, IQM),
            true_iqm - 0.35: over_runs.difference(first, second, IQM),
            0.9: over_runs.improvement(first, second),
        }
        covered.append([low <= truth <= high for truth, (_, (low, high)) in found.items()])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_without_luck_the_figures_are_scipys():
    a, b = np.array([0.3, 0.5, 0.35, 0.42, 0.9]), np.array([0.2, 0.33, 0.42])
    first, second = (np.tile(runs[:, None], 9) for runs in (a, b))
    assert over_runs.mean(first).interval == pytest.approx(
        stats.ttest_1samp(a, 0).confidence_interval()
    )
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert over_runs.difference(first, second).interval == pytest.approx(welch)
    assert over_runs.mean(first, IQM).value == pytest.approx((0.35 + 0.42 + 0.5) / 3)
    yuen = stats.ttest_ind(a, b, equal_var=False, trim=0.25).confidence_interval()
    assert over_runs.difference(first, second, IQM).interval == pytest.approx(yuen)
    three_of_three = stats.binomtest(3, 3).proportion_ci()
    assert over_runs.improvement(first + 1, second).interval == pytest.approx(three_of_three)
    pairs = stats.mannwhitneyu(a, b).statistic
    assert over_runs.improvement(first, second).value == pytest.approx(pairs / 15)


def test_each_run_scores_what_it_does_in_the_arena():
    field = {"greedy": 1, "tips": 2}
    result = pe.compare(METHODS, field, QUICK, 200, 3)
    careful, careless = result.methods
    for run in (*careful.runs, careless.runs[2]):
        alone = pe.run_arena([run.name, field], QUICK, 200, 3).agents[0]
        assert (run.score, run.score_ci) == (alone.win_rate, alone.win_rate_ci)
    assert careful.mean == pytest.approx(np.mean([run.score for run in careful.runs]))
    (gap,) = result.differences
    assert (gap.value, gap.improvement) == (pytest.approx(careful.mean - careless.mean), 1)
    assert 0 < gap.ci[0] < gap.value < gap.ci[1]
    assert "careful over careless" in str(result)


def test_where_points_count_they_are_the_score():
    result = pe.compare({"a": ["tips", "greedy"]}, "greedy", "daihinmin", 10, max_hands=10)
    alone = pe.run_arena(["tips", "greedy"], "daihinmin", 10, max_hands=10).agents[0]
    assert result.methods[0].runs[0].score == pytest.approx(alone.points_per_hand)
    assert "Par is 3 points a hand" in str(result)


def test_users_runs_meet_the_same_deals_and_each_only_once():
    class Collector:
        def __init__(self):
            self.hands = []

        def act(self, observations, masks, context):
            self.hands += [row[:52].tobytes() for row in observations[context.first]]
            return masks.argmax(axis=1)

    one, other = Collector(), Collector()
    assert not pe.compare({"mine": [one, other]}, "greedy", matches=16, max_hands=1).duplicate
    assert one.hands == other.hands
    assert len(set(one.hands)) == 16


def test_the_command_takes_lists_patterns_and_repeats_and_writes_its_files(tmp_path):
    pytest.importorskip("matplotlib")
    files = "--csv", tmp_path / "runs.csv", "--report", tmp_path / "runs.html"
    methods = (
        f"<b>={SAMPLES}/checkpoint-1*.safetensors",
        "s= tips[keep_sets=off,epsilon=.1], greedy",
        "s=tips",
    )
    ran = president(
        "compare", *methods, "--against= Population [Held_Out]", "--matches=8", "--json", *files
    )
    (tmp_path / "result.json").write_text(ran.out)
    result = pe.read_result(tmp_path / "result.json")
    assert json.loads(result.to_json()) == json.loads(ran.out)
    assert [len(method.runs) for method in result.methods] == [2, 3]
    curve = pe.read_curve(SAMPLES / "checkpoint-1.safetensors")
    assert result.methods[0].runs[1].curve == [[point["steps"], point["tips"]] for point in curve]
    rows = list(csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_text())))
    assert [float(row["win_rate"]) for row in rows[2:]] == [r.score for r in result.methods[1].runs]
    page = (tmp_path / "runs.html").read_text()
    assert (page.count('src="data:image/svg'), "<b>" in page) == (2, False)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("a=tips b=tips,greedy", "'a' has 1"),
        ("tips greedy", "name=run,run"),
        ("tips[keep_sets=off]", "name=run,run"),
        ("a=nowhere/*", "No run of 'a' matches"),
        ("a=", "No run of 'a' matches"),
        ("a=tips,greedy --against pool[tips=much]", "weight of 'tips'"),
        ("a=tips,greedy --against population[test]", "Unknown pool"),
    ],
)
def test_bad_input_is_refused(typed, message):
    assert message in president("compare", *typed.split()).err


def test_runs_that_never_win_still_get_an_interval():
    assert over_runs.mean(np.zeros((3, 20))).interval[1] == 0.05


def test_methods_are_compared_by_their_interquartile_means():
    one_collapsed = [*METHODS["careful"], "random"]
    result = pe.compare({"a": one_collapsed, "b": METHODS["careless"]}, "greedy", QUICK, 100)
    (a, b), (gap,) = result.methods, result.differences
    assert (gap.value, gap.mean) == pytest.approx((a.iqm - b.iqm, a.mean - b.mean))
    assert gap.value > gap.mean
    assert re.search(r"runs \| +interquartile mean \|", str(result))


def test_one_run_is_not_taken_for_several(tmp_path):
    run, mine = SAMPLES / "checkpoint-1.safetensors", f"{ROOT}/agents/example.py:Cautious"
    own = pe.make_agent(mine)
    repeats = [
        [run] * 3,
        [run, shutil.copy(run, tmp_path / "copy")],
        [run, pe.make_agent(run)],
        ["tips[epsilon=0.1]", " Tips [epsilon=.10]"],
        [mine, mine.replace("agents/", "agents/./")],
        [own, own],
    ]
    for runs in repeats:
        with pytest.raises(pe.PresidentError, match="'a' has one run twice"):
            pe.compare({"a": runs}, "greedy", QUICK, 8)


def test_no_interval_of_points_starts_below_the_last_places():
    call = {"rules": "daihinmin", "matches": 5, "max_hands": 10}
    result = pe.compare({"a": ["random", "tips[epsilon=0.9]"]}, "champion", **call)
    (method,), alone = result.methods, pe.run_arena(["random", "champion"], **call).agents[0]
    intervals = method.iqm_ci, method.mean_ci, method.runs[0].score_ci, alone.points_per_hand_ci
    assert [low for low, _ in intervals] == [1] * 4
