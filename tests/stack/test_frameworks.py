"""The recipes in train/, against the real libraries: `make test-stack`."""

import importlib.metadata
import tomllib

import pytest

import president_env as pe
from tests.helpers import ROOT
from train import local_ray, rllib_ppo, tianshou_dqn, torchrl_rollouts

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", ["numpy", "gymnasium", "pettingzoo"])
def test_this_environment_has_the_oldest_version_that_we_declare(name):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"{name}>={importlib.metadata.version(name).removesuffix('.0')}" in declared


def test_torchrl_collects_a_masked_match():
    rollout = torchrl_rollouts.collect()  # an illegal action would raise
    own_score = pe.observation_slices()["score_0"].start
    assert rollout["next", "done"][-1].all()
    for player in (f"player_{p}" for p in range(4)):
        shown = rollout["next", player, "observation", "observation"][-1, 0, own_score]
        assert rollout["next", player, "reward"].sum() == shown


def test_tianshou_learns_on_the_one_seat_environment():
    rules = pe.Rules(max_hands=1)
    before, after = (
        pe.run_arena([tianshou_dqn.train(steps), "greedy"], rules, 2000, 7006).agents[0]
        for steps in (256, 30_000)
    )
    assert after.win_rate_ci[0] > before.win_rate_ci[1]


def test_rllib_learns_on_two_runners_and_takes_a_seat_in_the_arena(tmp_path):
    with local_ray.local_cluster(nodes=1, cpus=3) as cluster:
        cluster.connect()
        rllib_ppo.train(tmp_path / "policy.npz")
    seated = f"{ROOT}/train/rllib_ppo.py:Policy[path={tmp_path}/policy.npz]"
    assert pe.run_arena([seated, "greedy"], seed=7007).agents[0].win_rate_ci[0] > 0.3


def test_torchrl_makes_the_one_seat_environment_by_name():
    from torchrl.envs import GymEnv

    assert GymEnv("president_env:President-v0").rollout(5)["observation"].shape == (5, 270)
