"""Turning an agent's skill down, and the population's habits."""

import numpy as np
import pytest

import president_env as pe
from president_env.agents.scripted.habits import HABITS
from president_env.agents.shipped import OTHER_NETWORKS, WEIGHTS
from tests.helpers import play, table


def positions(rules="classic", games=400):
    engine, agent = pe.Engine(games, rules, 0, skip_forced=True), pe.make_agent("random", rules, 0)
    for _ in range(7):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
    return engine.observe(), engine.action_mask()


def after(hands, moves, scores=None):
    """The game after these moves, and the observation and mask of whoever is next."""
    env = table(*hands, scores=scores)
    if moves:
        play(env, moves)
    seen = env.last()[0]
    return env.game, (seen["observation"][None], seen["action_mask"][None])


def test_a_temperature_divides_a_networks_logits():
    seen = positions()
    own = pe.make_agent("champion").probabilities(*seen).astype(float)
    warm = pe.make_agent("champion[temperature=2]").probabilities(*seen)
    assert warm == pytest.approx(own**0.5 / (own**0.5).sum(axis=1, keepdims=True), abs=1e-6)
    cold = pe.make_agent("champion", temperature=0)
    assert cold.act(*seen).tolist() == own.argmax(axis=1).tolist()
    drawing = pe.make_agent("champion[sample=on, Epsilon=0]")
    assert drawing.probabilities(*seen) == pytest.approx(own, abs=1e-6)


def test_without_logits_it_favours_the_moves_next_to_the_agents_own():
    game, seen = after(("3 5 7 9", "4 6", "8 T"), "3, 4, pass")
    weights = pe.make_agent("greedy[temperature=3]", game.rules).probabilities(*seen)[0]
    assert weights[weights > 0] == pytest.approx(
        np.exp(-np.arange(4)) / np.exp(-np.arange(4)).sum()
    )


@pytest.mark.parametrize("rules", ["classic", "drinking", "daihinmin"])
def test_epsilon_is_the_share_of_random_moves(rules):
    _, masks = seen = positions(rules)
    moves = pe.make_agent("tips[epsilon=0.4]", rules, 1).act(*seen)
    assert masks[np.arange(len(moves)), moves].all()
    changed = moves != pe.make_agent("tips", rules).act(*seen)
    assert changed.mean() == pytest.approx(0.4 * np.mean(1 - 1 / masks.sum(axis=1)), abs=0.06)


@pytest.mark.parametrize(
    "name", ["random", "search[worlds=2]", "expert[budget=1000]", "generalist", "spoiler"]
)
def test_every_kind_of_agent_takes_both(name):
    agent = pe.make_agent(name, temperature=1.5, epsilon="0.1", seed=0)
    assert pe.run_arena([agent, "tips"], matches=8, max_hands=1).duplicate


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("tips[epsilon=2]", "epsilon must be a number from 0 to 1"),
        ("tips[epsilon=on]", "epsilon must be"),
        ("champion[temperature=nan]", "temperature must be"),
        ("champion[temperature=-1]", "temperature must be"),
        ("champion[temperature=2,sample=off]", "leave out sample"),
        ("greedy[temprature=2]", "Did you mean 'temperature'"),
    ],
)
def test_bad_values_are_refused(agent, message):
    with pytest.raises(pe.PresidentError, match=message):
        pe.make_agent(agent)


MANY = "4 4 5 5 6 6 7 7 8"


@pytest.mark.parametrize(
    ("habit", "hands", "moves", "scores", "usual", "own"),
    [
        ("hoarder", ("K 9 9 2", "A " + MANY, "3 T T T"), "K", None, "A", "pass"),
        ("spender", ("3 9 9 9", "Q " + MANY, "3 T T T"), "3", None, "8", "Q"),
        ("spoiler", ("9 9 9 9", "J J " + MANY, "3 T T T"), "9", [3, 0, 0], "pass", "J"),
        ("spoiler", ("9 9 9 9", "J J " + MANY, "3 T T T"), "9", [0, 3, 0], "pass", "pass"),
        ("spoiler", ("3 9 9 9", "Q " + MANY, "3 T T T"), "3", [0, 0, 3], "8", "Q"),
        ("helper", ("K 9 9 2", "3 T T T", "A " + MANY), "K, pass", None, "A", "pass"),
        ("helper", ("K 9 9 2", "A " + MANY, "3 T T T"), "K", None, "A", "A"),
        ("helper", ("4 4 9 9", "3 T", "J J Q Q Q"), "", None, "44", "4"),
    ],
)
def test_each_habit_shows_where_it_should(habit, hands, moves, scores, usual, own):
    game, seen = after(hands, moves, scores)
    chosen = [pe.make_agent(name, game.rules).act(*seen)[0] for name in ("tips", habit)]
    assert chosen == [game.action(usual), game.action(own)]


@pytest.mark.parametrize("rules", ["drinking", "daihinmin", pe.Rules(jokers=2, quads="revolution")])
def test_the_habits_play_legally_at_other_tables(rules):
    result = pe.run_arena([list(HABITS), list(HABITS)], rules, 24, max_hands=3)
    assert result.matches >= 24


def test_the_population_is_large_enough_and_light():
    assert len(set(pe.POPULATION)) >= 12
    assert set(pe.HELD_OUT) < set(pe.POPULATION)
    assert sum((WEIGHTS / f"{n}.safetensors").stat().st_size for n in OTHER_NETWORKS) < 3e6
