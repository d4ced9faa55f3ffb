"""What Gymnasium, PettingZoo and SB3 promise their users."""

import random
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest

import president_env as pe
from tests.helpers import ROOT, some_looks

ID = "President-v0"


def lowest(env):
    return env.unwrapped.action_masks().argmax(axis=-1)


def test_a_generator_that_is_assigned_decides_the_deals():
    def first_look(seed):
        env = gymnasium.make(ID)
        env.np_random = np.random.default_rng(seed)
        return env.reset()[0].tolist()

    assert first_look(1) == first_look(1) != first_look(2)


def test_a_seed_of_128_bits_is_taken_whole():
    looks = [gymnasium.make(ID).reset(seed=s)[0].tolist() for s in (2**127, 2**127, 2**126, 0)]
    assert looks[0] == looks[1]
    assert len(set(map(tuple, looks))) == 3


def test_a_list_of_seeds_deals_each_table_as_a_single_environment():
    observations, _ = gymnasium.make_vec(ID, 3).reset(seed=[7, 2, 7])
    assert observations.tolist() == [
        gymnasium.make(ID).reset(seed=s)[0].tolist() for s in (7, 2, 7)
    ]


def test_a_reset_mask_resets_only_its_tables():
    envs = gymnasium.make_vec(ID, 3)
    envs.reset(seed=0)
    before = envs.step(lowest(envs))[0]
    after, _ = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert (before != after).any(axis=1).tolist() == [False, True, False]


def test_max_episode_steps_truncates_and_restarts():
    envs = gymnasium.make_vec(ID, 2, max_episode_steps=3)
    envs.reset(seed=0)
    assert [envs.step(lowest(envs))[3][0] for _ in range(7)] == [0, 0, 1, 0, 0, 0, 1]


def test_hasattr_answers_before_a_reset():
    assert not hasattr(gymnasium.make(ID).unwrapped, "game")
    assert not hasattr(pe.env(), "game")


def test_max_cycles_truncates_a_table():
    registry = hasattr(pettingzoo, "make")
    env = pettingzoo.make("aec", "president_v0", max_cycles=2) if registry else pe.env(max_cycles=2)
    env.reset(seed=0)
    moves = 0
    for _ in env.agent_iter():
        seen, _, over, cut, _ = env.last()
        assert not over
        moves += not cut
        env.step(None if cut else seen["action_mask"].argmax())
    assert moves == 8


def test_an_unknown_keyword_is_pythons_error_and_ours():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        pe.env(frameskip=1)
    assert isinstance(caught.value, pe.PresidentError)


def test_a_near_miss_in_options_gets_a_warning_and_other_keys_do_not(recwarn):
    pe.env().reset(options={"colour": 1, "options": 2})
    assert not recwarn
    with pytest.warns(UserWarning, match="Did you mean 'deals'"):
        gymnasium.make(ID).reset(options={"deal": []})


def test_sb3_honours_indices_and_fills_its_infos():
    pytest.importorskip("stable_baselines3")
    env = pe.PresidentVecEnv(4, "greedy", seed=0, max_hands=1)
    before = env.reset()
    assert np.array_equal(
        env.env_method("action_masks", indices=[3, 0]), env.action_masks()[[3, 0]]
    )
    assert len(env.get_attr("rules", -1)) == len(env.env_is_wrapped(gymnasium.Wrapper, 2)) == 1
    env.set_attr("note", "x", indices=1)
    assert env.get_attr("note", 1) == ["x"]
    env.set_attr("opponents", "tips", indices=[2])
    assert env.get_attr("opponents") == ["greedy", "greedy", "tips", "greedy"]
    ((observation, info),) = env.env_method("reset", indices=2)
    assert (set(info["seats"]), (observation != before[2]).any()) == ({"learner", "tips"}, True)
    with pytest.raises(pe.PresidentError, match="cannot change"):
        env.set_attr("reward", "win")
    infos = [info for _ in range(30) for info in env.step(env.action_masks().argmax(axis=1))[3]]
    assert all(info["TimeLimit.truncated"] is False for info in infos)
    assert {tuple(info["episode"]) for info in infos if "episode" in info} == {("r", "l", "t")}


def test_a_normalised_sb3_model_is_seated_with_its_statistics_and_reseeds_nothing(tmp_path):
    torch, contrib = map(pytest.importorskip, ("torch", "sb3_contrib"))
    from stable_baselines3.common.vec_env import VecNormalize

    env = VecNormalize(pe.PresidentVecEnv(8))
    model = contrib.MaskablePPO("MlpPolicy", env, n_steps=16, seed=5).learn(256)
    assert np.mean(model.rollout_buffer.observations % 1 != 0) > 0.5, "it learns from what it saw"
    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "statistics.pkl")

    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before, name = generators(), f"{ROOT}/agents/sb3_model.py:SB3Model"
    agent = pe.make_agent(name, path=tmp_path / "model.zip", normalize=tmp_path / "statistics.pkl")
    assert generators() == before
    observations, masks = some_looks("classic")
    own = model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)[0]
    assert np.array_equal(agent.act(observations, masks), own)
    assert (pe.make_agent(name, path=tmp_path / "model.zip").act(observations, masks) != own).any()


def test_normalising_whole_numbers_is_refused_with_a_way_that_works():
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    whole = vec_env.DummyVecEnv([lambda: gymnasium.make("President-v0")])
    for tables in (whole, pe.PresidentVecEnv(2, dtype=np.int8)):
        with pytest.raises(pe.PresidentError, match="whole numbers"):
            vec_env.VecNormalize(tables).reset()
        assert vec_env.VecNormalize(tables, norm_obs=False).reset().dtype == np.int8
    wrapped = gymnasium.wrappers.DtypeObservation(gymnasium.make("President-v0"), np.float32)
    normalised = vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: wrapped]))
    assert normalised.reset().dtype == normalised.observation_space.dtype == np.float32


def test_minari_records_the_infos_with_their_masks(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make("President-v0", max_hands=1), record_infos=True)
    for seed in range(2):
        infos, over = [env.reset(seed=seed)[1]], False
        while not over:
            *_, over, _, info = env.step(infos[-1]["action_mask"].argmax())
            infos.append(info)
    with warnings.catch_warnings(action="ignore"):  # of the metadata that is left out
        stored = env.create_dataset("president/test-v0")[1].infos
    for key in ("action_mask", "scores", "player"):
        assert np.array_equal(stored[key], [info[key] for info in infos])


@pytest.mark.parametrize("tables", [(), (3,)], ids=["single", "vector"])
def test_numpy_to_torch_converts_the_infos_and_leaves_the_names(tables):
    torch, _ = map(pytest.importorskip, ("torch", "array_api_compat"))
    wrappers = gymnasium.wrappers.vector if tables else gymnasium.wrappers
    make = gymnasium.make_vec if tables else gymnasium.make
    env = wrappers.NumpyToTorch(make("President-v0", *tables, max_hands=1))
    info, over = env.reset(seed=0)[1], False
    while not np.any(np.asarray(over)):
        *_, over, _, info = env.step(info["action_mask"].argmax(dim=-1))
    assert isinstance(info["scores"], torch.Tensor)
    assert {"learner", "tips"} <= set(np.ravel(info["seats"]))
