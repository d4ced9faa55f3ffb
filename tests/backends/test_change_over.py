"""`auto` changes from numpy to numba at any moment, and nobody can tell."""

import collections
import functools
import itertools
import pickle
import time

import gymnasium
import numpy as np
import pytest

import president_env as pe
from president_env import progress
from president_env.agents.shipped import WEIGHTS
from president_env.backends import cache, choice
from president_env.engine.game import match_of
from president_env.networks.checkpoint import load_checkpoint
from tests.helpers import some_looks
from tests.released import play_on, started

numba = pytest.importorskip("numba")
from president_env.backends.jit import KERNELS, Kernel  # noqa: E402

NEVER = 10**9


class ReadyAfter:
    """Stands for the cache, which is complete after so many looks."""

    def __init__(self, looks):
        self.left, self.ready = looks, False

    def look(self):
        self.ready, self.left = self.left == 0, self.left - 1
        return self.ready


def at_moments(monkeypatch, work, *moments):
    """What `work` returns with no change-over, and with one after each of these many looks."""
    found = []
    for looks in (NEVER, *moments):
        monkeypatch.setattr(choice, "_auto", auto := ReadyAfter(looks))
        found.append(work())
        assert auto.ready == (looks < NEVER)
    return found


POOL = {"tips": 1, "champion[sample=on]": 1, "random": 1}
THINGS = {
    "engine": lambda: pe.Engine(12, "drinking", 1, history=True, sip_cost=0.1, target=3),
    "jokers": lambda: pe.Engine(3, seed=1, jokers=2, skip_forced=True, target=3),
    "aec": lambda: started(pe.env(target=3), seed=2),
    "gymnasium": lambda: started(gymnasium.make("President-v0", target=3), seed=3),
    "vector": lambda: started(gymnasium.make_vec("President-v1", 9, opponents=POOL), seed=4),
}


@pytest.mark.parametrize("name", THINGS)
def test_the_games_are_the_same_whenever_it_happens(name, monkeypatch):
    def play():
        return play_on(THINGS[name](), 250 if name == "aec" else 40)

    assert len(set(at_moments(monkeypatch, play, 0, 1, 2, 3, 4, *[17, 30] * (name != "aec")))) == 1


def test_an_engine_changes_over_in_a_step_and_keeps_its_outcome_and_history(monkeypatch):
    monkeypatch.setattr(choice, "_auto", auto := ReadyAfter(NEVER))
    engine, fixed = (pe.Engine(9, seed=0, backend=b, history=True) for b in ("auto", "numpy"))
    for one in (engine, fixed):
        one.play([pe.make_agent("tips")], [0, 0, 0, 0])
    stored, auto.ready = pickle.dumps(engine), True
    assert (engine.backend, engine[:].backend) == ("numpy", "numba")
    assert pickle.loads(stored).backend == "numba"
    for one in (engine, fixed):
        one.reset(games=[0])
    assert (engine.backend, fixed.backend) == ("numba", "numpy")
    np.testing.assert_equal((engine.outcome, engine.history()), (fixed.outcome, fixed.history()))


def test_a_table_changes_over_when_a_hand_ends(monkeypatch):
    monkeypatch.setattr(choice, "_auto", auto := ReadyAfter(NEVER))
    env = started(pe.env(), seed=0)
    auto.ready = True
    while not any(env.rewards.values()):
        env.step(min(env.game.legal_moves().values()))
    assert match_of(env.game).backend.name == "numba"


def test_a_batch_that_does_not_fit_twice_stays_on_numpy(monkeypatch):
    def no_room(*_):
        raise pe.PresidentError("It needs more memory.")

    monkeypatch.setattr(choice, "_auto", ReadyAfter(1))
    engine = pe.Engine(9, seed=0)
    monkeypatch.setattr("president_env.engine.settings.check_memory", no_room)
    engine.step(engine.action_mask().argmax(axis=1))
    assert (engine.backend, engine.hands().sum(axis=(1, 2)).tolist()) == ("numpy", [51] * 9)


def test_an_arena_with_networks_and_searches_has_one_result(monkeypatch):
    agents = ["expert[budget=1000]", "generalist", "search[worlds=2]", "tips"]
    monkeypatch.setattr("president_env.arena.statistics.RESAMPLES", 2)

    def measure():
        return pe.run_arena(agents, matches=4, table=True, max_hands=1, ranks=5).to_json()

    assert len(set(at_moments(monkeypatch, measure, 200))) == 1


@pytest.mark.parametrize("version", [0, 1])
def test_a_network_gives_the_same_probabilities_to_the_last_bit(version, monkeypatch):
    engine = pe.Engine(100, seed=0, backend="numpy", version=version)
    agent = pe.make_agent(["champion", "generalist"][version])

    def ask():
        return agent.probabilities(engine.observe(), engine.action_mask()).tobytes()

    assert len(set(at_moments(monkeypatch, ask, 0))) == 1


@pytest.mark.parametrize("self_play", [False, True])
@pytest.mark.slow
def test_training_gives_the_same_weights(self_play, tmp_path, monkeypatch):
    pytest.importorskip("sb3_contrib")
    runs, tiny = itertools.count(), {"widths": (8,), "tables": 80, "batch": 256, "max_hands": 1}

    def train():
        run = pe.train(tmp_path / str(next(runs)), self_play=self_play, steps=3000, **tiny)
        return load_checkpoint(run).layers[0][0].tobytes()

    assert len(set(at_moments(monkeypatch, train, 0, 150))) == 1


def test_a_long_run_that_gets_no_machine_code_compiles_its_own(monkeypatch):
    starts, auto = [], choice.Auto()
    monkeypatch.setattr(cache, "is_complete", lambda _: False)
    monkeypatch.setattr(choice, "_start_compiler", lambda: starts.append(1))
    found = []
    for wall, processor in [(0, 100), (1, 101), (70, 30), (71, 61)]:
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda wall=wall: wall)
            patch.setattr(time, "process_time", lambda processor=processor: processor)
            found.append(auto.look())
    assert (found, starts) == ([False, False, False, True], [1])


def test_a_budget_in_minutes_leaves_out_a_wait_for_the_compiler(tmp_path, monkeypatch, capsys):
    pytest.importorskip("sb3_contrib")
    real, waited = time.monotonic, [0]
    monkeypatch.setattr(time, "monotonic", lambda: real() + sum(waited))
    monkeypatch.setattr(progress, "_waits", [])

    def an_hours_wait(*_):
        with progress.waiting_for_the_compiler():
            waited.append(3600)

    pe.train(tmp_path, steps=3000, widths=(8,), tables=16, batch=128, callback=an_hours_wait)
    assert (len(waited) > 2, load_checkpoint(tmp_path).training["seconds"] < 3600) == (True, True)
    assert capsys.readouterr().err.count("\n") == 1


def test_every_kernel_is_called_with_the_types_that_it_declares(monkeypatch):
    calls = collections.Counter()

    def run(kernel, *arguments):
        if calls[kernel.name] < 20:
            assert tuple(map(numba.typeof, arguments)) == kernel.argument_types, kernel.name
        calls[kernel.name] += 1
        return vars(kernel)["run"](*arguments)

    def keep(kernel, function):
        vars(kernel)["run"] = function

    checked = property(lambda kernel: functools.partial(run, kernel), keep)
    monkeypatch.setattr(Kernel, "run", checked, raising=False)
    for rules in (pe.Rules(max_hands=1, equal_rank="higher_suit"), pe.Rules(max_hands=1)):
        calls.clear()
        pe.run_arena(["expert[budget=1000]", "tips"], rules, 4)
        pe.make_agent("tips", rules).act(*some_looks(rules, turns=1))
    for network in ("champion", WEIGHTS / "daihinmin-rollouts.safetensors"):
        pe.make_agent(network, "daihinmin").act(*some_looks("daihinmin", turns=1))
    engine = pe.Engine(1, "daihinmin")
    pe.move_features(engine.observe(), engine.legal_actions(), "daihinmin")
    for name in ("aec", "gymnasium"):
        play_on(THINGS[name](), 2)
    assert set(calls) == {kernel.name for kernel in KERNELS}
