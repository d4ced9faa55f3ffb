import collections
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import president_env as pe
from tests.helpers import ROOT

QUICK = {"max_hands": 1}


def line_ups(kind, opponents, later=None, matches=40):
    """The infos of finished episodes. `later` takes over once the first matches have begun."""
    if kind == "sb3":
        pytest.importorskip("stable_baselines3")
        env = pe.PresidentVecEnv(8, opponents, seed=0, **QUICK)
        env.reset()
    else:
        make = gymnasium.make if kind == "single" else gymnasium.make_vec
        env = make(
            "President-v0", *[8] * (kind == "vector"), opponents=opponents, **QUICK
        ).unwrapped
        env.reset(seed=0)
    if later:
        env.set_opponents(later)
    found = []
    while len(found) < matches:
        *_, over, infos = [
            part
            for n, part in enumerate(env.step(env.action_masks().argmax(axis=-1)))
            if n != 3 or kind == "sb3"
        ]
        if kind == "sb3":
            found += [info for info, done in zip(infos, over, strict=True) if done]
        elif kind == "vector":
            found += [
                {k: infos[k][g] for k in ("player", "seats", "scores")} for g in over.nonzero()[0]
            ]
        elif over:
            found.append(infos)
            env.reset()
    return found


KINDS = pytest.mark.parametrize("kind", ["single", "vector", "sb3"])


@KINDS
def test_a_pool_is_drawn_by_weight_for_each_seat_and_match(kind):
    infos = line_ups(kind, {"tips": 1, "greedy": 3, "random": 0}, matches=200)
    counts = collections.Counter(name for info in infos for name in info["seats"])
    assert set(counts) == {"learner", "tips", "greedy"}
    assert counts["greedy"] / (3 * len(infos)) == pytest.approx(0.75, abs=0.06)
    assert np.mean([len(set(info["seats"])) == 3 for info in infos]) == pytest.approx(0.56, abs=0.1)
    assert all(info["seats"][info["player"]] == "learner" for info in infos)
    assert all(sorted(info["scores"]) == [0, 0, 1, 2] for info in infos)


@KINDS
def test_new_opponents_come_with_each_tables_next_match(kind):
    tables = [sorted(set(info["seats"]))[0] for info in line_ups(kind, "greedy", later="champion")]
    assert tables.count("greedy") == (1 if kind == "single" else 8)
    assert tables[-1] == "champion"


def test_the_names_in_the_infos_are_of_those_who_really_played():
    infos = line_ups("vector", {"champion": 1, "random": 1}, matches=300)
    points = collections.defaultdict(list)
    for info in infos:
        for name, score in zip(info["seats"], info["scores"], strict=True):
            points[name].append(score)
    assert np.mean(points["champion"]) > 4 * np.mean(points["random"])


def test_networks_in_a_pool_play_as_they_do_alone():
    one, other = (pe.make_agent("champion") for _ in range(2))
    pooled, alone = (line_ups("vector", o) for o in ({one: 1, other: 1}, "champion"))
    assert [info["scores"].tolist() for info in pooled] == [i["scores"].tolist() for i in alone]
    assert len({name for info in pooled for name in info["seats"]}) == 3


@pytest.mark.parametrize("pool", [{}, {"tips": 0}, {"tips": -1}, {"tips": "a"}, {"tips": np.nan}])
def test_a_bad_pool_is_refused(pool):
    with pytest.raises(pe.PresidentError, match="weight"):
        gymnasium.make_vec("President-v0", 2, opponents=pool)


def test_an_opponent_from_a_file_unpickles_in_another_process(tmp_path):
    env = gymnasium.make("President-v0", opponents=f"{ROOT}/agents/example.py:Cautious")
    action = int(env.reset(seed=0)[1]["action_mask"].argmax())
    (tmp_path / "env").write_bytes(pickle.dumps(env))
    code = f"import pickle; print(pickle.load(open('env', 'rb')).step({action})[0].tolist())"
    ran = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.strip() == str(env.step(action)[0].tolist()), ran.stderr


def test_the_single_environments_info_always_has_the_same_keys():
    env = gymnasium.make("President-v0", **QUICK)
    infos, over = [env.reset(seed=0)[1]], False
    while not over:
        _, _, over, _, info = env.step(infos[-1]["action_mask"].argmax())
        infos.append(info)
    assert len(infos) > 2
    assert {frozenset(info) for info in infos} == {frozenset(infos[0])}
