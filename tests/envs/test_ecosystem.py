"""What users' tools rely on. The numbers are those of the guarantees in docs/environment.md."""

import copy
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given, settings

import president_env as pe
from president_env import president_v0
from president_env.engine.game import match_of
from tests.helpers import SAMPLES, play, table, with_suits
from tests.strategies import rule_sets, seeds

ID = "president_env:President-v0"
SHORT = {"deals": [with_suits(["3 K", "4 4", "5 5", "6 6"])] * 2, "leader": 0}


def turns(env, seed=0):
    """Yields each agent with what `last` gives it, and then plays at random."""
    env.reset(seed=seed)
    rng = np.random.default_rng(seed)
    for agent in env.agent_iter():
        last = env.last()
        yield agent, *last
        env.step(None if last[2] else rng.choice(last[0]["action_mask"].nonzero()[0]))


def vec_env(*args, **options):
    pytest.importorskip("stable_baselines3")
    return pe.PresidentVecEnv(*args, **options)


def test_1_all_agents_terminate_together():
    env = pe.env()
    for agent, _, _, over, truncated, _ in turns(env):
        assert set(env.terminations.values()) == {over}
        assert not truncated
        assert over or (len(env.agents) == 4 and env.game.hands()[int(agent[-1])])


def test_2_aec_pays_each_reward_once():
    env, paid = pe.env("drinking"), np.zeros(6)
    for agent, _, reward, *_ in turns(env):
        paid[int(agent[-1])] += reward
    assert paid.tolist() == env.game.scores()


def test_2_one_seat_is_paid_its_own_score():
    env, score = gymnasium.make(ID, opponents="random", player=2), 0
    _, info = env.reset(seed=0)
    over = False
    while not over:
        assert env.unwrapped.game.player == 2
        _, reward, over, _, info = env.step(info["action_mask"].argmax())
        score += reward
    assert score == env.unwrapped.game.scores()[2] > 0


def test_2_and_10_an_sb3_row_is_one_seats_match_with_its_last_observation():
    env, own_score = vec_env(16, "greedy", seed=0), pe.observation_slices()["score_0"].start
    env.reset()
    returns, matches = np.zeros(16), 0
    while matches < 20:
        observations, rewards, done, infos = env.step(env.action_masks().argmax(axis=1))
        returns += rewards
        for g in done.nonzero()[0]:
            assert returns[g] == infos[g]["terminal_observation"][own_score]
            assert returns[g] == infos[g]["episode"]["r"]
            assert observations[g, own_score] == 0
            returns[g], matches = 0, matches + 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_3_copies_keep_the_game_and_its_future(clone):
    def ending(env):
        while env.game.phase != "over":
            env.step(min(env.game.legal_moves().values()))
        env.reset()
        return env.game.hands(), env.state().tolist()

    env = pe.env()
    env.reset(seed=3)
    play(env, "3")
    assert ending(clone(env)) == ending(env)

    env = gymnasium.make(ID, opponents="random")
    env.reset(seed=3)
    for _ in range(30):
        twin, action = clone(env), env.unwrapped.action_masks().argmax()
        assert np.array_equal(twin.step(action)[0], env.step(action)[0])


def test_4_what_is_returned_is_fresh():
    def parts(thing):
        if isinstance(thing, dict | list | tuple):
            inside = thing.values() if isinstance(thing, dict) else thing
            return [thing] * isinstance(thing, dict) + [p for x in inside for p in parts(x)]
        return [thing] * isinstance(thing, np.ndarray)

    engine, aec = pe.Engine(2, seed=0), table("3 4", "5 6", "7 8")
    single, vector, sb3 = gymnasium.make(ID), gymnasium.make_vec(ID, 2), vec_env(2, seed=0)
    kept = [single.reset(seed=0), vector.reset(seed=0), sb3.reset()]
    for _ in range(3):
        kept += [engine.observe(), engine.action_mask(), engine.player]
        kept += [aec.last(), aec.observe("player_0"), aec.state(), aec.infos, aec.rewards]
        aec.step(min(aec.game.legal_moves().values()))
        kept.append(engine.step(engine.action_mask().argmax(axis=1)))
        kept.append(single.step(single.unwrapped.action_masks().argmax()))
        kept += [env.step(env.action_masks().argmax(axis=1)) for env in (vector, sb3)]
    found = parts(kept)
    assert len(set(map(id, found))) == len(found)
    arrays = [part for part in found if isinstance(part, np.ndarray)]
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


@settings(max_examples=15)
@given(rule_sets, seeds)
def test_5_moving_hidden_cards_changes_nothing_for_a_seat(rules, seed):
    env, rng = pe.env(rules, backend="numpy"), np.random.default_rng(seed)
    for number, _ in zip(range(200), turns(env, seed), strict=False):
        if number % 5 == 0:
            twin, watcher = copy.deepcopy(env), int(rng.integers(rules.players))
            seats = match_of(twin.game).backend.s.seat
            others = [seat for seat, p in enumerate(env.game.seating()) if p != watcher]
            for hidden in (seats.hand, seats.gave, seats.got):
                hidden[others] = np.roll(hidden[others], 1)
            seen, twins = (e.observe(f"player_{watcher}") for e in (env, twin))
            assert all(np.array_equal(seen[key], twins[key]) for key in seen)
            assert watcher == env.game.player or not seen["action_mask"].any()


def test_5_a_forced_pass_looks_like_a_chosen_one():
    forced, chosen = table("9 3", "4 5", "K 6", "7 8"), table("9 3", "4 K", "5 6", "7 8")
    for env in (forced, chosen):
        play(env, "9, pass")
    assert np.array_equal(*(env.observe("player_0")["observation"] for env in (forced, chosen)))


def test_6_options_survive_resets_and_unknown_keys_are_ignored():
    env = pe.env(players=5, reward="place")
    env.reset(seed=1, options={"options": 1})
    env.reset(seed=2)
    assert len(env.game.hands()) == 5

    vector, restarts, over = gymnasium.make_vec(ID, 2, max_hands=1), 0, np.zeros(2, bool)
    first, _ = vector.reset(seed=0, options=SHORT | {"colour": "red"})
    for _ in range(10):
        restarting = over
        observations, _, over, *_ = vector.step(vector.action_masks().argmax(axis=1))
        assert np.array_equal(observations[restarting], first[restarting])
        restarts += restarting.sum()
    assert restarts >= 4


def test_7_masks_are_int8_and_offered_everywhere():
    aec, single = table("3", "4", "5"), gymnasium.make(ID)
    mask = aec.last()[0]["action_mask"]
    assert aec.action_space("player_0").sample(mask) == 0
    _, info = single.reset(seed=0)
    assert np.array_equal(info["action_mask"], single.get_wrapper_attr("action_masks")())
    assert info["action_mask"][single.action_space.sample(info["action_mask"])]
    masks = gymnasium.make_vec(ID, 8).reset(seed=0)[1]["action_mask"]
    assert masks.dtype == np.int8
    assert masks.any(axis=1).all()


def test_8_infos_are_numeric_and_keep_their_keys():
    env = pe.env(max_hands=2)
    for *_, info in turns(env):
        assert [info, *env.infos.values()] == [{"illegal_action": False}] * (1 + len(env.agents))


def test_9_it_is_registered_and_has_a_state():
    makers = [president_v0.env, president_v0.raw_env]
    if hasattr(pettingzoo, "make"):
        makers.append(lambda **options: pettingzoo.make("aec", "president_v0", **options))
    for make in makers:
        env = make(players=5)
        env.reset(seed=0)
        assert env.state_space.contains(env.state())


def test_10_the_vector_environment_resets_on_the_next_step_and_ignores_that_action():
    env = gymnasium.make_vec(ID, 4, on_illegal="raise", max_hands=1, opponents="random")
    assert env.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(env)
    _, info = env.reset(seed=0)
    over = np.zeros(4, bool)
    for _ in range(60):
        restarting, actions = over, np.where(over, 999, info["action_mask"].argmax(axis=1))
        _, rewards, over, _, info = env.step(actions)
        assert not (rewards + over)[restarting].any()
    assert env.episode_count > 8


def test_11_loading_an_agent_unpickles_nothing_and_leaves_numpy_alone(monkeypatch):
    monkeypatch.setattr(pickle, "loads", None)
    monkeypatch.setattr(pickle, "load", None)
    before = np.random.get_state()[1].tolist()  # noqa: NPY002
    agent, engine = (
        pe.make_agent(SAMPLES / "checkpoint-1.safetensors"),
        pe.Engine(9, backend="numpy"),
    )
    engine.step(agent.act(engine.observe(), engine.action_mask()))
    assert np.random.get_state()[1].tolist() == before  # noqa: NPY002
