"""An `act` that names `context` is told whose each row is, wherever it sits."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import president_env as pe
from tests.helpers import ROOT, president
from tests.witness import Witness

BY_NAME = f"{ROOT}/tests/witness.py:Witness"


def test_in_the_arena_each_seat_of_each_match_has_its_own_key(small_blocks):
    witness = Witness()
    pe.run_arena(["tips", witness], matches=72, target=3)  # three blocks
    assert len(witness.seen) == 3 * 72


@pytest.mark.parametrize("agent", [Witness, lambda: BY_NAME], ids=["object", "file"])
def test_jobs_do_not_change_what_an_agent_with_memory_does(agent, small_blocks):
    one, two = (pe.run_arena([agent(), "tips"], matches=40, target=2, jobs=n) for n in (1, 2))
    assert one == two


def test_a_fresh_worker_blames_no_agent_for_what_our_own_imports_do():
    code = f"""
import president_env as pe
pe.run_arena([{BY_NAME!r}, "tips"], matches=520, max_hands=1, jobs=2)
"""
    strict = "-W", "error:Playing on in this process"
    ran = subprocess.run([sys.executable, *strict, "-c", code], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("kind", ["single", "vector", "sb3"])
def test_in_the_one_seat_environments(kind):
    witness = Witness()
    if kind == "single":
        env = gymnasium.make("President-v0", opponents=witness, max_hands=2).unwrapped
    elif kind == "vector":
        env = gymnasium.make_vec("President-v0", 5, opponents=witness, max_hands=2)
    else:
        env = pe.PresidentVecEnv(5, witness, max_hands=2)
    for _ in range(2):
        env.reset()
        for _ in range(80):
            if env.step(env.action_masks().argmax(axis=-1))[2] is True:
                env.reset()
    assert len(witness.seen) > 9


@pytest.mark.slow
def test_as_a_trainers_opponent(tmp_path):
    pytest.importorskip("sb3_contrib")
    tiny = {"widths": (8,), "tables": 4, "steps": 300, "max_hands": 1}
    opponent, frozen = Witness(), Witness()
    pe.train(tmp_path, opponents=opponent, **tiny)
    pe.exploit(frozen, matches=8, search_matches=0, **tiny)
    assert min(len(opponent.seen), len(frozen.seen)) > 24


def test_in_the_terminal():
    moves = "3\n4\n5\n6\n7\n8\n9\n10\nj\nq\nk\na\n2\nP\n" * 60
    table = "--opponents", BY_NAME, "--set", "max_hands=2", "--seed", "0"  # which ends in no tie
    ran = president("play", *table, typed=moves)
    assert (ran.status, "the match." in ran.out) == (0, True)


def test_history_shows_the_turns_that_an_agent_was_not_asked_about():
    class Counting:
        asked = passes = 0

        def act(self, observations, masks, context):
            assert (masks.sum(axis=1) > 1).all()
            kinds, seats = context.history[..., 0], context.history[..., 1]
            self.passes += ((kinds == pe.EVENTS.index("pass")) & (seats == 0)).sum()
            return masks.argmax(axis=1)  # never a pass

    pe.run_arena([agent := Counting(), "tips"], matches=8)
    assert agent.passes > 100


def test_history_cannot_be_read_after_the_games_have_moved_on():
    class Late:
        def act(self, observations, masks, context):
            self.context = context
            return masks.argmax(axis=1)

    pe.run_arena([agent := Late(), "tips"], matches=8, max_hands=1)
    with pytest.raises(pe.PresidentError, match="within act"):
        _ = agent.context.history


def test_a_view_says_who_has_passed_in_this_trick():
    env = pe.env()
    env.reset(options={"deals": [["3C 4C", "5C 6C", "7C 8C", "9C TC"]]})
    for move in ("3", "pass", "7"):
        env.step(env.game.action(move))
    assert pe.read_observation(env.last()[0]["observation"]).passed == [False, False, True, False]


@pytest.mark.parametrize("name", ["random", "tips", "champion", "search[worlds=2]"])
def test_built_in_agents_refuse_spoilt_inputs_and_take_exact_ones(name):
    engine = pe.Engine(6, seed=0)
    observations, masks = engine.observe(), engine.action_mask()
    expected = pe.make_agent(name, seed=0).act(observations, masks)
    exact = observations.astype(np.float32), masks.astype(bool)
    assert np.array_equal(pe.make_agent(name, seed=0).act(*exact), expected)
    one_nan = np.where(np.arange(observations.size).reshape(6, -1) == 900, np.nan, observations)
    for spoilt in (observations / 127, one_nan, observations - observations.mean(axis=0)):
        with pytest.raises(pe.PresidentError, match="scaled, normalised"):
            pe.make_agent(name).act(spoilt, masks)
    with pytest.raises(pe.PresidentError, match="0 and -inf"):
        pe.make_agent(name).act(observations, np.where(masks, 0, -np.inf))


def test_in_an_engines_play_across_hands_restarts_and_the_callers_steps():
    engine, witness, matches = pe.Engine(3, seed=0, max_hands=2), Witness(), 0
    for call in range(130):
        matches += engine.play([witness], [-1, 0, 0, 0])[1].sum()
        games = (engine.player == 0).nonzero()[0]
        matches += engine.step(engine.action_mask(games).argmax(axis=1), games)[1].sum()
        if call in (50, 51):
            engine.reset(seed=0)
    assert len(witness.seen) >= 3 * matches > 9


def test_an_engine_never_gives_a_history_without_its_start():
    engine = pe.Engine(3, seed=0)
    engine.step(engine.action_mask().argmax(axis=1))
    with pytest.raises(pe.PresidentError, match="history=True"):
        engine.play([Witness()], [0, 0, 0, 0])


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_a_failure_in_the_middle_of_an_engines_play_changes_nothing(backend):
    class LateCheat:
        calls = 0

        def act(self, observations, masks):
            self.calls += 1
            return masks.argmax(axis=1) if self.calls < 9 else masks.argmin(axis=1)

    engine = pe.Engine(5, seed=0, backend=backend, history=True)
    engine.step(engine.action_mask().argmax(axis=1))
    before = engine.observe(), engine.history(), engine.outcome
    with pytest.raises(pe.IllegalMoveError):
        engine.play([LateCheat()], [0, 0, 0, 0], games=[1, 3])
    np.testing.assert_equal((engine.observe(), engine.history(), engine.outcome), before)
