import numpy as np
import pytest
from hypothesis import assume, example, given

import president_env as pe
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of, full_encoding
from president_env.inference.history import History
from president_env.inference.past import Past
from president_env.options import PRESETS, make_rules
from president_env.rules.state import GIVE
from tests.strategies import examples, rule_sets, seeds


def random_play(rules, seed, turns):
    """The engine, and for each event of its hand that was a move: what the mover saw."""
    engine = pe.Engine(1, rules, seed, history=True, version=full_encoding(rules).version)
    agent, looks = pe.make_agent("random", rules, seed, version=engine.version), {}
    for _ in range(turns):
        event = (engine.history()[0, :, 0] >= 0).sum()
        looks[event] = engine.observe(), engine.action_mask(), engine.history()
        engine.step(agent.act(*looks[event][:2]))
    return engine, looks


def past_of(engine, history=None, backend="auto"):
    seen = Seen(full_encoding(engine.rules), engine.observe())
    history = History(engine.history() if history is None else history, seen)
    worlds = pe.sample_worlds(
        seen.observations, 1, engine.rules, 0, backend, skip_forced=True, history=history.rows
    )
    return seen, history, Past(worlds, history)


@examples(30)
@given(rule_sets, seeds)
@example(PRESETS["classic"], 0)
@example(PRESETS["classic"], 100)
@example(PRESETS["drinking"], 150)
@example(make_rules("daihinmin", max_hands=5, target=99), 170)
def test_with_its_true_cards_a_seat_sees_each_earlier_turn_as_it_did(rules, seed):
    assume(rules.target < 100 and (rules.max_hands or 0) < 100)
    engine, looks = random_play(rules, seed, 20 + seed % 200)
    seen, history, past = past_of(engine, backend=("auto", "numpy")[seed % 3 == 1])
    assert history.is_whole(rules).all()
    for turn, event in enumerate(past.event):
        then = Seen(seen.encoding, looks[event][0])
        if then["phase"][0, GIVE] and rules.decrees:
            continue  # it does not know the rules from before the decree
        again = past.suppose(np.array([turn]), *map(then.face, ("hand", "gave", "got")))
        assert again.observe().tolist() == then.observations.tolist()
        assert again.action_mask().tolist() == looks[event][1].tolist()
        # A hidden exchange has the right cards, though not always in the order of giving.
        np.testing.assert_array_equal(np.sort(again.history(), 1), np.sort(looks[event][2], 1))


def test_a_history_that_began_late_is_not_whole():
    engine, agent = pe.Engine(2, seed=0, version=1), pe.make_agent("greedy", version=1)
    for turn in range(8):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
        if turn == 3:
            engine.start_history()
    seen = Seen(encoding_of(engine.rules, 1), engine.observe())
    assert not History(engine.history(), seen).is_whole(engine.rules).any()


@pytest.mark.parametrize(("column", "value"), [("seat", 4), ("seat", -2), ("action", 999)])
def test_a_spoilt_history_is_refused(column, value):
    engine = random_play(PRESETS["classic"], 0, 12)[0]
    history = engine.history()
    history[0, 0, pe.HISTORY_COLUMNS.index(column)] = value
    with pytest.raises(pe.PresidentError, match="history is not that of"):
        past_of(engine, history)
    with pytest.raises(pe.PresidentError, match="Its shape is"):
        past_of(engine, history[0])
