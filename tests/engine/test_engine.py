import copy
import pickle

import numpy as np
import pytest
from scipy import stats

import president_env as pe
from president_env.arena import soak
from president_env.backends import numba_backend, numpy_backend
from president_env.engine.engine import backend_of
from president_env.speed.ours import bytes_a_game
from tests.helpers import positions

pytestmark = pytest.mark.parametrize("backend", ["numpy", "numba"])


def lowest(engine):
    return engine.action_mask().argmax(axis=1)


def later_deals(games, seed, backend, agent):
    """Game 0's first deals, across matches. There is no exchange to alter them."""
    rules = pe.Rules(exchange=(0, 0), max_hands=2)
    engine, agent = pe.Engine(games, rules, seed, backend), pe.make_agent(agent, rules, 0)
    deals = [engine.hands()[0].tobytes()]
    while len(deals) < 5:
        rewards, _ = engine.step(agent.act(engine.observe(), engine.action_mask()))
        deals += [engine.hands()[0].tobytes()] * bool(rewards[0].any())
    return deals


def test_a_deal_depends_on_neither_moves_nor_batch_size_nor_back_end(backend):
    deals = later_deals(30, 5, backend, "random")
    assert deals == later_deals(1, 5, "numpy", "greedy")
    assert len(set(deals)) == 5


def test_neighbouring_seeds_share_no_deals(backend):
    hands = [pe.Engine(500, seed=seed, backend=backend).hands() for seed in (0, 1)]
    assert len({deal.tobytes() for deal in np.concatenate(hands)}) == 1000


def test_every_card_goes_to_every_player_equally_often(backend):
    counts = pe.Engine(20_000, seed=0, backend=backend).hands().sum(axis=0, dtype=int)
    assert stats.chi2_contingency(counts).pvalue > 0.001


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda a: np.append(a[:-1], 52), r"Game 19: .*'pass'.*\(C4\)\. Legal moves: 3 \(0\)"),
        (lambda a: np.append(a[:-1], 53), "out of range 0 to 52"),
        (lambda a: np.append(a[:-1], -1), "out of range"),
        (lambda a: np.append(a[:-1], 2**40), "out of range"),
        (lambda a: a[:-1], r"shape \(20,\)"),
        (lambda a: a[:, None], r"shape \(20,\)"),
        (lambda a: a.astype(float), "must be integers"),
        (lambda a: None, "shape"),
    ],
)
def test_a_bad_action_is_named_and_changes_no_game(backend, spoil, message):
    engine = pe.Engine(20, seed=0, backend=backend)
    before = engine.observe()
    with pytest.raises(pe.PresidentError, match=message):
        engine.step(spoil(lowest(engine)))
    assert np.array_equal(engine.observe(), before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deals": [[["3C"], ["3c"], ["4C"], ["5C"]]]}, "3C is dealt twice"),
        ({"deals": [[["3C"], ["1X"], ["4C"], ["5C"]]]}, "player 1: '1X' is not a card"),
        ({"deals": [[["3C"], ["4C"]]]}, "each of the 4 players"),
        ({"deals": [[["3C"], [], [], []]]}, "at least two players"),
        ({"titles": [0, 0, 1, 2]}, "a different place"),
        ({"scores": [0, 0, 0, -1]}, "scores must be a whole number"),
        ({"leader": 4}, "leader must be"),
    ],
)
def test_a_bad_position_is_named_and_changes_nothing(backend, options, message):
    engine = pe.Engine(3, seed=0, backend=backend)
    before = engine.hands()
    with pytest.raises(pe.PresidentError, match=message):
        engine.reset(1, options)
    assert np.array_equal(engine.hands(), before)


def test_cards_may_be_typed_as_people_type_them(backend):
    clean, typed = (pe.Engine(1, seed=0, backend=backend) for _ in range(2))
    clean.reset(0, {"deals": [[["3C", "TH"], ["AS"], ["2D"], ["5C"]]]})
    typed.reset(0, {"deals": [["3♣, 10♥️", [" as "], "2 d", ("5c",)]]})
    assert np.array_equal(clean.hands(), typed.hands())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_plays_on_alike_and_apart(backend, clone):
    *_, engine = positions("drinking", 12, 40, backend=backend)
    twin = clone(engine)
    for one in (engine, twin):
        for _ in range(250):
            one.step(lowest(one))
    assert np.array_equal(engine.observe(), twin.observe())


def test_large_batches_are_split_without_changing_any_game(backend, monkeypatch):
    *_, whole = positions("classic", 101, backend=backend)
    monkeypatch.setattr(numba_backend, "PER_THREAD", 16)
    monkeypatch.setattr(numpy_backend, "CHUNK", 32)
    monkeypatch.setattr("president_env.engine.engine.usable_cores", lambda: 3)
    *_, split = positions("classic", 101, backend=backend)
    assert np.array_equal(whole.observe(), split.observe())
    with pytest.raises(pe.IllegalMoveError, match="Game 100"):
        split.step(np.append(lowest(split)[:-1], 99))


def test_a_game_takes_under_two_kilobytes(backend):
    bytes_a_game(backend, 1)  # loads the compiled code
    assert 300 < bytes_a_game(backend, 20_000) < 2048


def test_a_batch_that_cannot_fit_is_refused(backend):
    with pytest.raises(pe.PresidentError, match="GiB of memory"):
        pe.Engine(10**11, backend=backend)


def test_the_soak_passes_and_notices_a_lost_card(backend, monkeypatch):
    monkeypatch.setattr(soak, "TURNS", 150)
    steps, hands, rule_sets = soak.soak(100_000, 0, backend)
    assert (steps, rule_sets) == (115_200, 3)
    assert hands > 300

    def short_of_a_card(*settings):
        engine = pe.Engine(*settings)
        hands = backend_of(engine).s.seat.hand
        hands[0] &= hands[0] - 1
        return engine

    monkeypatch.setattr(soak, "Engine", short_of_a_card)
    with pytest.raises(pe.PresidentError, match="Broken: cards are conserved"):
        soak.soak(1, 0, backend)
