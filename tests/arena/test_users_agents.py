"""Agents that misbehave, or that cannot travel to another process."""

import json
import os
import threading

import numpy as np
import pytest

import president_env as pe
from tests.helpers import president

QUICK = {"matches": 1040, "max_hands": 1}  # three blocks
FILE = """import sys
class Mine:
    def act(self, observations, masks):
        {line}
"""


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("line", ["return 1 / 0", "sys.exit(0)"])
def test_a_crash_names_the_agent_and_its_own_line_and_fails(line, jobs, tmp_path):
    (tmp_path / "mine.py").write_text(FILE.format(line=line))
    ran = president("arena", f"{tmp_path}/mine.py:Mine", "tips", "--jobs", jobs)
    assert (ran.status, ran.out) == (1, "")
    assert f"mine.py, line 4: {line}" in ran.err
    assert "Mine crashed" in ran.err
    assert "president_env" not in ran.err


class Restless:
    calls = 0

    def act(self, observations, masks):
        self.calls += 1
        return masks.argmax(axis=1) if self.calls % 7 else 52 - masks[:, ::-1].argmax(axis=1)


class Scribbler:
    def act(self, observations, masks):
        actions = masks.argmax(axis=1)
        observations[:], masks[:] = 0, 0
        return actions


class Locked(Scribbler):
    def __init__(self):
        self.lock = threading.Lock()


@pytest.mark.parametrize(("kind", "why"), [(Restless, "keeps state"), (Locked, "be pickled")])
def test_an_agent_that_cannot_travel_plays_here_and_says_why(kind, why):
    with pytest.warns(UserWarning, match=why):
        two = pe.run_arena([kind(), "tips"], jobs=2, **QUICK)
    assert two == pe.run_arena([kind(), "tips"], **QUICK)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_agent_may_write_into_its_input():
    one, two = (pe.run_arena([Scribbler(), "tips"], jobs=n, **QUICK) for n in (1, 2))
    assert one == two


def test_a_file_is_found_after_a_change_of_directory(tmp_path, monkeypatch):
    results = []
    for folder, line in (("a", "argmax(axis=1)"), ("b", "cumsum(axis=1).argmax(axis=1)")):
        os.mkdir(tmp_path / folder)
        monkeypatch.chdir(tmp_path / folder)
        (tmp_path / folder / "mine.py").write_text(FILE.format(line=f"return masks.{line}"))
        results += [pe.run_arena(["mine.py:Mine", "tips"], jobs=n, **QUICK) for n in (1, 2)]
    assert results[0] == results[1] != results[2] == results[3]


class Careless:
    """Plays its lowest move, but names no action at all where that would be a pair."""

    def __init__(self):
        self.wrong = self.asked = 0

    def act(self, observations, masks):
        actions = masks.argmax(axis=1)
        wrong = masks[np.arange(len(masks)), actions + 1] == 1
        self.wrong, self.asked = self.wrong + wrong.sum(), self.asked + len(masks)
        return np.where(wrong, 999, actions)


def test_an_illegal_move_can_be_substituted_and_counted(tmp_path):
    with pytest.raises(pe.PresidentError, match="Careless played illegally"):
        pe.run_arena([Careless(), "tips"], matches=8)
    agents, path = [Careless(), "tips"], tmp_path / "result.json"
    result = pe.run_arena(agents, matches=8, on_illegal="substitute", record=tmp_path / "games")
    careless, tips = result.agents
    assert (careless.illegal_moves, careless.decisions) == (agents[0].wrong, agents[0].asked)
    assert (careless.illegal_moves > 20, tips.illegal_moves) == (True, 0)
    assert "illegal" in str(result)
    assert len(list(pe.read_records(tmp_path / "games"))) == 8
    path.write_text(result.to_json())
    assert pe.read_result(path) == result


@pytest.mark.parametrize("agents", [["tips", "random"], ["tips", "tips", "random"]])
def test_a_few_matches_give_intervals_that_are_possible_and_no_points(agents):
    stored = json.loads(pe.run_arena(agents, matches=2).to_json())
    for agent in stored["agents"]:
        low, high = agent["win_rate_ci"]
        assert 0 <= low < high <= 1
        assert 0 <= agent["points_per_hand_ci"][0] < agent["points_per_hand_ci"][1] <= 2
        assert agent["rating_ci"][1] - agent["rating_ci"][0] > 50
    for pairing in stored["pairings"]:
        assert (
            -1 <= pairing["win_rate_difference_ci"][0] < pairing["win_rate_difference_ci"][1] <= 1
        )
