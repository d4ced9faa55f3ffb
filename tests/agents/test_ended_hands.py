"""What an agent is told of who sits where and of each finished hand, wherever it sits."""

import gymnasium
import numpy as np
import pytest
from hypothesis import example, given

import president_env as pe
from president_env.agents.registry import entrant
from president_env.engine.game import match_of
from president_env.options import make_rules, points_by_place
from president_env.play.seat import Seat
from tests.strategies import examples, rule_sets, seeds

SHORT = make_rules("drinking", max_hands=3)


class Listener:
    """It fails unless each ended hand goes on from what it saw while it played that hand."""

    def __init__(self):
        self.saw, self.hands, self.over = {}, {}, set()

    def act(self, observations, masks, context):
        for key, history, players in zip(
            context.key, context.history, context.players, strict=True
        ):
            assert key not in self.over
            self.saw[key] = history[history[:, 0] >= 0], players
        return masks.argmax(axis=1)

    def end_hand(self, ended):
        for key, history, places, scores, players, over in zip(*ended, strict=True):
            assert key not in self.over
            if key in self.saw:
                before, seated = self.saw.pop(key)
                assert np.array_equal(history[: len(before)], before)
                assert np.array_equal(players, seated)
            out = history[history[:, 0] == pe.EVENTS.index("out"), 1]
            assert places[out].tolist() == list(range(len(places) - 1)), "the hand is whole"
            self.hands.setdefault(key, []).append((places, scores, players))
            self.over |= {key} if over else set()

    def check(self, rules, matches):
        assert len(self.over) == matches
        for key in self.over:
            totals = np.zeros(rules.players, int)
            assert len(self.hands[key]) == rules.max_hands
            for places, scores, players in self.hands[key]:
                totals[players] += np.take(points_by_place(rules), places)
                assert np.array_equal(scores, totals[players])


@examples(40)
@given(rule_sets.filter(lambda rules: (rules.hand_size or 9) > 1), seeds)
@example(SHORT, 0)
@example(make_rules("daihinmin", max_hands=2, shuffle_seats=1), 0)
def test_an_ended_hand_is_what_a_match_that_stops_there_shows(rules, seed):
    engine, random = pe.Engine(3, rules, seed, history=True), pe.make_agent("random", rules, seed)
    for _ in range(150):
        before = engine[:]
        observer, seated = engine.player, engine.players_by_seat()
        _, done = engine.step(actions := random.act(engine.observe(), engine.action_mask()))
        hand_ended, places, scores = engine.outcome
        for g in np.flatnonzero(hand_ended):
            ended = engine.ended_hand(observer[g], g)
            earlier = before.history(None, g)[0]
            count = (earlier[:, 0] >= 0).sum()
            assert np.array_equal(ended.history[0, :count], earlier[:count])
            assert ended.history[0, count, [1, -1]].tolist() == [0, actions[g]]
            assert not (ended.history[0, count:, 0] == pe.EVENTS.index("tribute")).any()
            assert np.array_equal(ended.players[0], seated[g])
            assert np.array_equal(ended.places[0], places[g, seated[g]])
            assert np.array_equal(ended.scores[0], scores[g, seated[g]])
            assert ended.match_over.tolist() == [done[g]]


def test_without_an_ended_hand_or_a_history_it_says_so():
    with pytest.raises(pe.PresidentError, match="No hand has ended in game 0"):
        pe.Engine(1, history=True).ended_hand(0)
    engine = pe.Engine(1, seed=0)
    engine.step(engine.legal_actions()[:, 0])
    for call in (lambda: engine.ended_hand(0), lambda: engine.play([Listener()], [0] * 4)):
        with pytest.raises(pe.PresidentError, match="history=True"):
            call()


def test_in_the_arena():
    pe.run_arena([listener := Listener(), "tips"], SHORT, matches=12)
    listener.check(SHORT, 12)


def test_in_engine_play_also_when_the_callers_step_ends_the_hand():
    engine, listener, ended = pe.Engine(6, SHORT, 0), Listener(), 0
    while ended < 12:
        ended += engine.play([listener], [-1, -1, -1, 0, -1, 0])[1].sum()
        ours = np.flatnonzero(~np.isin(engine.player, [3, 5]))
        ended += engine.step(engine.legal_actions(ours)[:, 0], ours)[1].sum()
    listener.check(SHORT, 2 * ended)


def test_at_a_persons_table():
    listener = Listener()
    seat = Seat(SHORT, [entrant(listener, SHORT)], 0)
    while seat.wait() is not None and not seat.match.over:
        seat.play(next(iter(seat.game.legal_moves())))
    listener.check(SHORT, 5)


def test_as_the_opponent_of_a_best_response(tmp_path):
    pytest.importorskip("torch")
    listener, rules = Listener(), make_rules("small", forbidden_finish=False)
    pe.exploit(
        listener,
        rules,
        steps=200,
        matches=2,
        search_matches=0,
        tables=4,
        batch=64,
        widths=[8],
        out=tmp_path,
    )
    assert len(listener.over) > 50
    listener.check(rules, len(listener.over))


@pytest.mark.parametrize("kind", ["single", "vector", "sb3"])
def test_a_learner_gets_the_same_as_its_opponents(kind):
    learner, opponent = Listener(), Listener()
    settings = {"opponents": opponent, "rules": SHORT, "history": True}
    if kind == "sb3":
        pytest.importorskip("stable_baselines3")
        env = pe.PresidentVecEnv(3, seed=0, **settings)
        env.reset()
    else:
        make = gymnasium.make if kind == "single" else gymnasium.make_vec
        env = make("President-v0", **settings, **({"num_envs": 3} if kind == "vector" else {}))
        (env := env.unwrapped).reset(seed=0)
    while len(learner.over) < 4:
        context, masks = env.context(), np.atleast_2d(env.action_masks())
        playing = [key not in learner.over for key in context.key]
        actions = learner.act(None, masks, context) if all(playing) else masks.argmax(axis=1)
        assert np.array_equal(context.text, np.atleast_1d(env.text()))
        over = env.step(actions.item() if kind == "single" else actions)[2]
        for ended in env.ended_hands():
            learner.end_hand(ended)
        if kind == "single" and over:
            env.reset()
    learner.check(SHORT, len(learner.over))
    opponent.check(SHORT, 5 * len(learner.over))
    assert not learner.over & opponent.over


def test_an_end_hand_that_crashes_is_named():
    listener = Listener()
    listener.end_hand = lambda ended: 1 / 0
    with pytest.raises(pe.PresidentError, match="Listener crashed with ZeroDivisionError"):
        pe.run_arena([listener, "tips"], "small", matches=2)


@pytest.mark.parametrize("rules", ["classic", "drinking", "daihinmin"])
def test_nothing_that_a_seat_is_told_depends_on_the_cards_that_it_cannot_see(rules):
    engine = pe.Engine(1, rules, 3, history=True, max_hands=9)
    greedy, hands = pe.make_agent("greedy", engine.rules), 0
    while hands == 0 or engine.hands().sum() > 40:
        engine.step(greedy.act(engine.observe(), engine.action_mask()))
        hands += engine.hand_ended.item()
    looks = engine.observe(), 20, engine.rules, 0
    worlds = pe.sample_worlds(*looks, history=engine.history())
    assert len(np.unique(worlds.hidden(), axis=0)) == 20
    assert len(set(worlds.text())) == len(np.unique(worlds.players_by_seat(), axis=0)) == 1


def test_an_ended_hand_hides_the_other_pairs_exchange_and_the_last_cards():
    told = []
    for last, tribute in (("4H 6H KS", "K"), ("3C 7C AS", "A")):
        env = pe.env(exchange=(1, 0), players=3)
        env.reset(0, {"deals": [["5D", "2S", last]], "titles": [0, 1, 2]})
        for move in (f"give {tribute}", "5", "2"):
            env.step(env.game.action(move))
        told.append([tuple(match_of(env.game).engine.ended_hand(player)) for player in (1, 0)])
    np.testing.assert_equal(told[0][0], told[1][0])
    assert not np.array_equal(told[0][1][1], told[1][1][1]), "the President saw the exchange"
