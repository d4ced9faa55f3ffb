"""Stepping some games while the rest wait, copying and restoring them, skipping forced turns."""

import copy
import itertools
import threading

import gymnasium
import numpy as np
import pytest
from hypothesis import given

import president_env as pe
from tests.helpers import positions
from tests.strategies import examples, rule_sets, seeds

BACKENDS = pytest.mark.parametrize("backend", ["numpy", "numba"])


def lowest(engine, games=None):
    return engine.action_mask(games).argmax(axis=1)


def everything(engine, games=None):
    parts = engine.observe(None, games), engine.action_mask(games), engine.hands(games)
    return [part.tolist() for part in (*parts, engine.history(None, games), engine.scores(games))]


@examples(10)
@given(rule_sets, seeds)
def test_a_game_is_the_same_whichever_others_move_with_it(rules, seed):
    rng, size = np.random.default_rng(seed), 24
    numpy, numba = (pe.Engine(size, rules, seed, b, history=True) for b in ("numpy", "numba"))
    alone = numba[5]
    for _ in range(200):
        games = rng.permutation(size)[: rng.integers(0, size)]
        masks = numpy.action_mask(games)
        actions = (masks * rng.uniform(1, 2, masks.shape)).argmax(axis=1)
        results = [(*e.step(actions, games), *e.outcome) for e in (numpy, numba)]
        assert all(map(np.array_equal, *results))
        if 5 in games:
            own = *alone.step(actions[games == 5]), *alone.outcome
            assert all(map(np.array_equal, own, (part[games == 5] for part in results[0])))
    assert everything(numpy) == everything(numba)
    assert everything(numpy, [5]) == everything(alone)


@BACKENDS
@pytest.mark.parametrize("autoreset", [True, False])
def test_the_outcome_is_from_before_any_restart(backend, autoreset):
    engine = pe.Engine(12, seed=0, backend=backend, autoreset=autoreset, max_hands=1)
    engine.reset(0, {"deals": [["3C", "4C", "5C", "6C 7C"]], "leader": 1, "scores": [0, 0, 0, 5]})
    for move in (4, 8):
        engine.step([move] * 12)
        assert not engine.outcome.hand_ended.any()
        assert (engine.outcome.places == -1).all()
    for moves in ([12] * 12, [52] * 12):
        engine.step(moves)
    rewards, done = engine.step([16], games=[7])
    assert (rewards.tolist(), done.tolist()) == ([[0, 2, 1, 0]], [True])
    assert [part.tolist() for part in engine.outcome] == [[True], [[3, 0, 1, 2]], [[0, 2, 1, 5]]]
    assert engine.finished().nonzero()[0].tolist() == [7] * (not autoreset)
    if not autoreset:
        assert not engine.action_mask([7]).any()
        with pytest.raises(pe.IllegalMoveError, match="match is over"):
            engine.step([0], [7])
        engine.reset(games=[7])
        assert engine.outcome.places.tolist() == [[3, 0, 1, 2]]
    assert engine.hands([7]).sum() == 5
    assert engine.hands([6]).sum() == 2


@BACKENDS
@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda engine: None,
        lambda engine: engine.reset(),
        lambda engine: engine.reset(games=[0]),
        lambda engine: engine.deal(engine.hands([0]), games=[0]),
        lambda engine: engine.__setitem__([0, 2], engine[[2, 0]]),
        lambda engine: engine.start_history(),
    ],
)
def test_which_hands_ended_holds_until_the_next_step(backend, meanwhile):
    engine = pe.Engine(3, seed=0, backend=backend, players=2)
    engine.reset(0, {"deals": [["3C 4C", "5C 6C"]]})
    for moves in ([0, 0, 0], [8, 8, 52]):
        engine.step(moves)
    _, done = engine.step([4, 52], games=[2, 0])
    meanwhile(engine)
    assert engine.hand_ended.tolist() == [True, False]
    assert (done.dtype, done.tolist()) == (bool, [False, False])  # the matches go on


@BACKENDS
def test_a_reset_by_hand_deals_what_an_automatic_one_does(backend):
    auto, manual = (
        pe.Engine(20, seed=3, backend=backend, autoreset=on, target=3) for on in (True, False)
    )
    matches = 0
    for _ in range(600):
        actions = lowest(auto)
        auto.step(actions)
        done = manual.step(actions)[1]
        manual.reset(games=done)
        matches += done.sum()
        assert np.array_equal(auto.observe(), manual.observe())
    assert matches > 20


@examples(8)
@given(rule_sets, seeds)
def test_skipping_forced_turns_plays_the_same_games(rules, seed):
    plain = pe.Engine(12, rules, seed, "numba", history=True)
    fast = [
        pe.Engine(12, rules, seed, b, history=True, skip_forced=True) for b in ("numpy", "numba")
    ]
    for _ in range(60):
        paid = np.zeros((12, rules.players))
        actions = lowest(fast[0])
        while len(behind := (plain.observe() != fast[0].observe()).any(axis=1).nonzero()[0]):
            assert (plain.action_mask(behind).sum(axis=1) == 1).all()
            plain.step(lowest(plain, behind), behind)
        assert everything(plain) == everything(fast[0]) == everything(fast[1])
        paid += plain.step(actions)[0]
        rewards = [engine.step(actions)[0] for engine in fast]
        while len(behind := (plain.observe() != fast[0].observe()).any(axis=1).nonzero()[0]):
            assert (plain.action_mask(behind).sum(axis=1) == 1).all()
            paid[behind] += plain.step(lowest(plain, behind), behind)[0]
        assert paid.tolist() == rewards[0].tolist() == rewards[1].tolist()


@BACKENDS
def test_a_step_reports_one_hand_even_where_no_seat_has_a_choice(backend):
    engine = pe.Engine(9, seed=0, backend=backend, players=3, exchange=(0, 0), skip_forced=True)
    engine.reset(0, {"deals": [["5C", "4C", "3C"]] * 3, "leader": 0})
    for hand in range(1, 4):
        assert engine.step(lowest(engine))[0].sum(axis=1).tolist() == [3] * 9
        assert engine.outcome.scores.sum() == 27 * hand


@pytest.mark.parametrize(("source", "target"), [*itertools.product(["numpy", "numba"], repeat=2)])
def test_a_copy_is_independent_and_restores_its_games_with_their_future(source, target):
    engine = pe.Engine(16, "drinking", 0, source, history=True)
    for _ in range(70):
        engine.step(lowest(engine))
    before, saved = everything(engine, [3, 3, 9]), engine[[3, 3, 9]]
    for _ in range(300):
        engine.step(lowest(engine))
    assert everything(saved) == before
    other = pe.Engine(10, "drinking", 1, target, history=True)
    untouched = everything(other, [1, 2])
    other[[8, 0, 4]] = saved
    assert everything(other, [1, 2]) == untouched
    for _ in range(300):
        other.step(lowest(other))
    assert everything(other, [8, 0, 4]) == everything(engine, [3, 3, 9])


@BACKENDS
def test_even_a_shallow_copy_shares_nothing(backend):
    *_, engine = positions("classic", 10, 5, backend=backend)
    before, twin = engine.observe(), copy.copy(engine)
    twin.step(lowest(twin))
    assert np.array_equal(engine.observe(), before)


@BACKENDS
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e: e.observe(games=[20]), "Game 20 is out of range 0 to 19"),
        (lambda e: e.action_mask([-1]), "Game -1 is out of range"),
        (lambda e: e.history(games=np.array([2**63], np.uint64)), "out of range"),
        (lambda e: e.hands([0.5]), "must be integers"),
        (lambda e: e.observe(4), "player must be"),
        (lambda e: e.observe([0, 9], [1, 2]), "Player 9 is out of range"),
        (lambda e: e.observe([0], [1, 2]), "one for each of the 2 games"),
        (lambda e: e.step(lowest(e, [1, 4, 1]), [1, 4, 1]), "Game 1 is named twice"),
        (lambda e: e.step([*lowest(e, [1]), 52], [1, 4]), "Game 4: Illegal move"),
        (lambda e: e.step([0], [1, 4]), r"shape \(2,\)"),
        (lambda e: e.reset(games=[3, 20]), "out of range"),
        (lambda e: e.reset(games=np.ones(3, bool)), "mask of games"),
        (lambda e: e.reset(options={"leader": 1}, games=[0]), "whole batch"),
        (lambda e: e[[[1]]], "list of numbers"),
        (lambda e: e.__setitem__([0, 0], e[[1, 2]]), "named twice"),
        (lambda e: e.__setitem__([0, 1, 2], e[[1, 2]]), "2 games cannot replace 3"),
        (lambda e: e.__setitem__(0, pe.Engine(1, target=5)), "do not fit"),
        (lambda e: e.__setitem__(0, pe.Engine(1)), "no history"),
        (lambda e: e.__setitem__(0, None), "from an Engine"),
        (lambda e: e.outcome, "before the first step"),
    ],
)
def test_bad_numbers_are_refused_with_nothing_changed(backend, call, message):
    engine = pe.Engine(20, seed=0, backend=backend, history=True)
    before = everything(engine)
    with pytest.raises(pe.PresidentError, match=message):
        call(engine)
    assert everything(engine) == before


@BACKENDS
def test_a_few_games_of_a_large_batch_cost_little_memory(backend):
    tracemalloc = pytest.importorskip("tracemalloc")
    engine, some = pe.Engine(50_000, seed=0, backend=backend), np.arange(100, 120)

    def use():
        engine.step(lowest(engine, some), some)
        engine[some] = engine[some[::-1]]
        engine.reset(games=some)
        return engine.observe(None, some), engine.outcome

    use()
    tracemalloc.start()
    use()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000  # one int64 for each game of the batch would be 400,000


@BACKENDS
def test_a_match_that_ends_before_the_learners_turn_pays_and_terminates(backend):
    env = gymnasium.make(
        "President-v0", opponents="greedy", max_hands=1, reward="place", backend=backend
    )
    _, info = env.reset(options={"deals": [["3C", "4C", "5C", "6C"]], "leader": 1})
    assert env.step(info["action_mask"].argmax())[1:3] == (-1, True)


@BACKENDS
def test_threads_on_one_engine_take_turns(backend):
    shared, apart = (pe.Engine(64, seed=0, backend=backend) for _ in range(2))

    def play(engine, games):
        for _ in range(150):
            engine.step(lowest(engine, games), games)

    halves = np.arange(64).reshape(2, 32)
    threads = [threading.Thread(target=play, args=(shared, half)) for half in halves]
    for thread in threads:
        thread.start()
    play(apart, None)
    for thread in threads:
        thread.join()
    assert np.array_equal(shared.observe(), apart.observe())


@BACKENDS
def test_threads_on_one_table_get_right_results_or_a_clear_error(backend):
    env, failures = pe.env(backend=backend, target=30), []
    env.reset(seed=0)

    def play():
        while env.game.phase != "over":
            try:
                env.step(env.last()[0]["action_mask"].argmax())
            except pe.PresidentError:
                pass  # the other thread moved first
            except Exception as error:
                failures.append(error)
                return

    threads = [threading.Thread(target=play) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures
    assert sum(1 for _ in pe.Record.from_game(env.game).replay()) > 500  # which checks each move
