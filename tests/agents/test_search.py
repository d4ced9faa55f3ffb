import functools

import numpy as np
import pytest
from hypothesis import given, settings

import president_env as pe
from president_env.agents.search.determinized import DeterminizedSearch
from president_env.card_text import RANKS
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.inference.heuristic import likelihood
from tests.agents.test_scripted import choice
from tests.helpers import play, some_looks, table
from tests.strategies import rule_sets, seeds


@settings(max_examples=10)
@given(rule_sets, seeds)
def test_it_plays_legally_and_alike_on_both_back_ends(rules, seed):
    observations, masks = some_looks(rules, every=13, games=3, seed=seed)
    agents = (pe.make_agent("search[worlds=4]", rules, 0, backend=b) for b in ("numpy", "numba"))
    numpy, numba = (agent.act(observations, masks) for agent in agents)
    assert masks[np.arange(len(masks)), numpy].all()
    assert np.array_equal(numpy, numba)


@pytest.mark.parametrize("playout", ["greedy", "random"])
def test_it_finds_a_sure_win_that_its_playout_policy_misses(playout):
    env = table("3 2", "K", "Q", "J")
    assert choice(env, "greedy") == "3"
    assert choice(env, "search", playout=playout) == "2"


def test_it_improves_on_its_playout_policy():
    result = pe.run_arena(
        ["search[playout=greedy,worlds=16]", "greedy"], pe.Rules(target=5), 120, 7002
    )
    assert result.agents[0].win_rate_ci[0] > 0.3


def ranks_held(env, seat, believing):
    """The mean count of each rank in the hand of this seat, counted from whoever acts."""
    seen = Seen(encoding_of(env.rules), env.last()[0]["observation"][None])
    belief = functools.partial(likelihood, seen, env.rules) if believing else None
    worlds = pe.sample_worlds(seen.observations, 2000, env.rules, 0, likelihood=belief)
    return worlds.hands()[:, seat].reshape(-1, 13, 4).sum(axis=2).mean(axis=0)


def test_it_suspects_that_a_passer_had_no_cheap_answer():
    env = table("5 9", "3", "K", "4")
    play(env, "5, pass")
    assert ranks_held(env, 3, False)[RANKS.index("9")] == pytest.approx(1 / 3, abs=0.04)
    assert ranks_held(env, 3, True)[RANKS.index("9")] == pytest.approx(1 / 11, abs=0.04)


def test_it_suspects_that_the_president_has_better_cards_than_the_scum():
    env, greedy = pe.env(), pe.make_agent("greedy")
    env.reset(seed=1)
    while True:
        seen = env.last()[0]
        view = pe.read_observation(seen["observation"], seen["action_mask"])
        if view.phase == "play" and view.titles and view.titles[0] == 2:
            break
        env.step(greedy.act(seen["observation"][None], seen["action_mask"][None])[0])

    def lead_in_top_cards(believing):
        president, scum = (ranks_held(env, view.titles.index(place), believing) for place in (0, 3))
        return (president - scum)[-2:].sum()

    assert lead_in_top_cards(True) > lead_in_top_cards(False) + 1


def test_its_playouts_are_in_worlds_that_follow_those_suspicions(monkeypatch):
    env, held = table("5 9", "3", "K", "4"), []
    play(env, "5, pass")

    def note(_, worlds, chosen, actions, hands_left):
        held.append(
            worlds.engine.hands(chosen)[:, 3].reshape(-1, 13, 4)[:, RANKS.index("9")].sum(axis=1)
        )
        return np.zeros(len(actions))

    monkeypatch.setattr(DeterminizedSearch, "_roll_out", note)
    choice(env, "search", worlds=2000)
    assert np.mean(held) == pytest.approx(1 / 11, abs=0.04)
