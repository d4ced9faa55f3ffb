"""All the hands by seat, for a critic."""

import gymnasium
import numpy as np
import pytest

import president_env as pe

CARDS = [pe.observation_slices("drinking")[f"cards_{seat}"].start for seat in range(6)]


def agree(hidden, observations):
    """Seats are as in the observation, which has the own hand and every hand's size."""
    hidden, observations = hidden.reshape(-1, 6, 13, 4), observations.reshape(-1, 342)
    own = observations[:, :52].reshape(-1, 13, 4).sum(axis=2)
    sizes = hidden.sum(axis=(2, 3))
    return (hidden[:, 0].sum(axis=2) == own).all() and (sizes == observations[:, CARDS]).all()


def test_the_engines_seats_are_those_of_the_observation_after_reseating():
    engine, greedy = pe.Engine(30, "drinking", 0), pe.make_agent("greedy", "drinking")
    for _ in range(160):
        engine.step(greedy.act(engine.observe(), engine.action_mask()))
    assert agree(engine.hidden(), engine.observe())
    assert agree(engine.hidden([2, 5], [7, 3]), engine.observe([2, 5], [7, 3]))
    assert not agree(engine.hands(), engine.observe(0)), "by player it would be wrong"


def test_every_environment_has_it():
    pytest.importorskip("stable_baselines3")
    aec, single = pe.env("drinking"), gymnasium.make("President-v0", rules="drinking").unwrapped
    vector = gymnasium.make_vec("President-v0", 3, rules="drinking").unwrapped
    sb3 = pe.PresidentVecEnv(3, rules="drinking", seed=0)
    for env in (aec, single, vector):
        env.reset(seed=0)
    sb3.reset()
    for _ in range(30):
        for _ in range(5):
            aec.step(aec.last()[0]["action_mask"].argmax())
        assert agree(aec.hidden("player_2"), aec.observe("player_2")["observation"])
        for env in (single, vector, sb3):
            observations = env.step(env.action_masks().argmax(axis=-1))[0]
            assert agree(env.hidden(), observations)
    assert np.array_equal(sb3.env_method("hidden", indices=[2]), sb3.hidden()[2:])


def test_records_give_it_and_the_history_as_labels(tmp_path):
    pe.run_arena(["tips", "greedy"], "drinking", 6, max_hands=3, record=tmp_path / "games.jsonl")
    records = list(pe.read_records(tmp_path / "games.jsonl"))[:1]
    arrays = pe.records_to_arrays(records, hidden=True, history=True)
    assert agree(arrays["hidden"], arrays["observations"])
    laid = np.isin(arrays["history"][..., 0], (0, 1)) * arrays["history"][..., 4]
    assert (laid.sum(axis=1) + arrays["hidden"].sum(axis=(1, 2)) == 52).all()
    assert "hidden" not in pe.records_to_arrays(records)
