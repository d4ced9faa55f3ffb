import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import president_env as pe
from president_env.agents.scripted.tips import SWITCHES
from tests.helpers import play, some_looks, table
from tests.strategies import examples, rule_sets, seeds


def choice(env, agent, **options):
    seen = env.observe(env.agent_selection)
    agent = pe.make_agent(agent, env.rules, 0, backend="numpy", **options)
    action = agent.act(seen["observation"][None], seen["action_mask"][None])[0]
    return next(move for move, number in env.game.legal_moves().items() if number == action)


@examples(30)
@given(rule_sets, seeds)
def test_agents_play_legally_and_alike_on_both_back_ends(rules, seed):
    observations, masks = some_looks(rules, every=5, games=16, seed=seed, backend="numba")
    for name in ("random", "greedy", "tips"):
        numpy, numba = (pe.make_agent(name, rules, 0, backend=b) for b in ("numpy", "numba"))
        actions = numpy.act(observations, masks)
        assert masks[np.arange(len(masks)), actions].all()
        assert np.array_equal(actions, numba.act(observations, masks))
    assert np.array_equal(actions[-4:], numpy.act(observations[-4:], masks[-4:]))


def test_random_is_uniform_over_legal_moves():
    seen = table("3 3 7 K", "4", "5").observe("player_0")
    batch = (np.tile(seen[key], (4000, 1)) for key in ("observation", "action_mask"))
    moves, counts = np.unique(
        pe.make_agent("random", pe.Rules(players=3), 0).act(*batch), return_counts=True
    )
    assert moves.tolist() == [0, 1, 16, 40]
    assert stats.chisquare(counts).pvalue > 0.001


def test_greedy_plays_the_lowest_rank_with_the_most_cards():
    observations, masks = some_looks("classic", turns=300)
    for mask, action in zip(masks, pe.make_agent("greedy").act(observations, masks), strict=True):
        legal = mask.nonzero()[0]
        assert action == legal[legal // 4 == legal[0] // 4].max()


FULL = "3 6 6 8 8 Q", "3 6 6 8 Q Q"
TIP_CASES = {
    "count_top_cards": (("K 4 4 4 5", "3 5 7 9 2", *FULL), "K", "2", "pass"),
    "lead_low_singles": (("3 3 5 7 7 9 9 K", "4 4", *FULL), "", "33", "5"),
    "keep_sets": (("5 4 4 4", "7 7 9 9 J J", *FULL), "5", "7", "pass"),
    "duck_and_rebound": (("9 4 4 4", "3 5 7 2", *FULL), "9", "2", "pass"),
    "watch_counts": (("4 9 9", "K", *FULL), "", "4", "99"),
}


@pytest.mark.parametrize("tip", TIP_CASES)
def test_each_tip_changes_greedys_move_as_it_says(tip):
    hands, moves, greedy, with_tip = TIP_CASES[tip]
    env = table(*hands)
    if moves:
        play(env, moves)
    assert choice(env, "greedy") == greedy
    assert choice(env, "tips", **{name: name == tip for name in SWITCHES}) == with_tip


def test_return_junk_breaks_no_pair():
    env = table("3 3 7 9", "4 5", "6 8", "T J Q", titles=[0, 1, 2, 3])
    assert (choice(env, "greedy"), choice(env, "tips")) == ("give 3", "give 7")


def test_with_a_pair_and_a_two_it_takes_the_trick_first():
    env = table("4 4 4", "7 7 2", *FULL)
    play(env, "4")
    assert choice(env, "tips") == "2"


def test_at_the_drinking_table_it_matches_and_keeps_its_fours():
    env = table("9 3 3", "4 5 5 9 K", "6 7 8 A A 2", rules="drinking")
    play(env, "9")
    assert (choice(env, "greedy"), choice(env, "tips")) == ("4", "9")


@pytest.mark.parametrize(("rules", "floor"), [("classic", 0.6), ("drinking", 0.33)])
def test_tips_clearly_beats_greedy(rules, floor):
    assert pe.run_arena(["tips", "greedy"], rules, 600, 7001).agents[0].win_rate_ci[0] > floor


@pytest.mark.parametrize("name", ["random", "tips", "champion", "search"])
def test_bad_batches_are_refused(name):
    agent, (observations, masks) = pe.make_agent(name), some_looks("classic", games=2, turns=1)
    with pytest.raises(pe.PresidentError, match=r"observations\[None\]"):
        agent.act(observations[0], masks[0])
    with pytest.raises(pe.PresidentError, match="2 observations but 1 masks"):
        agent.act(observations, masks[:1])
    with pytest.raises(pe.PresidentError, match="no legal move"):
        agent.act(observations, masks * 0)
    assert agent.act(observations[:0], masks[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("hands", "moves", "options", "greedy", "tips"),
    [
        (("K 4 4 4", "3 5 7 9 XB", *FULL), "K", {"jokers": 1}, "X", "pass"),
        (("K 4 4 4", "3 XB", *FULL), "K", {"jokers": 1}, "X", "X"),
        (("7 7 XB", "4 4", *FULL), "", {"jokers": 1}, "77", "77X"),
        (("7 XB", "4 4", *FULL), "", {"jokers": 1, "forbidden_finish": True}, "7", "X"),
        (("7 2", "4 4", *FULL), "", {"forbidden_finish": True}, "7", "2"),
        (("K 4 4 4", "2", *FULL), "K", {"forbidden_finish": True}, "2", "pass"),
    ],
    ids=["saves a joker", "spends it late", "goes out", "sheds it", "sheds a 2", "does not foul"],
)
def test_tips_plays_the_house_rules_sensibly(hands, moves, options, greedy, tips):
    env = table(*hands, **options)
    if moves:
        play(env, moves)
    assert (choice(env, "greedy"), choice(env, "tips")) == (greedy, tips)


@examples(25)
@given(rule_sets, seeds, st.booleans())
def test_scripts_play_in_the_compiled_loop_as_they_do_turn_by_turn(rules, seed, skip_forced):
    engines = [pe.Engine(12, rules, seed, b, skip_forced=skip_forced) for b in ("numpy", "numba")]
    agents = [pe.make_agent(name, rules) for name in ("tips", "greedy")]
    seats = np.random.default_rng(seed).integers(-1, 2, (12, rules.players))
    for _ in range(8):
        told = [(*e.play(agents, seats), *e.outcome, e.observe()) for e in engines]
        assert all(map(np.array_equal, *told))
        assert (engines[0].outcome.hand_ended | (seats[range(12), engines[0].player] < 0)).all()
        for engine in engines:
            engine.step(engine.action_mask().argmax(axis=1))


@pytest.mark.parametrize("seats", [[0, 0, 0, 1], [0, 0, -2, 0], [0, 0, 0], [[0.5] * 4]])
def test_bad_seats_are_refused(seats):
    with pytest.raises(pe.PresidentError, match="seats"):
        pe.Engine(1).play([pe.make_agent("tips")], seats)
