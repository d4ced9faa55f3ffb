"""Tianshou's masked DQN on the one-seat environment: `python train/tianshou_dqn.py`."""

import gymnasium
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import president_env as pe


class MaskInObservation(gymnasium.ObservationWrapper):
    """Tianshou looks for the mask in the observation, under these two names."""

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks().astype(bool)}


def make_env():
    options = {"opponents": "greedy", "on_illegal": "raise", "reward": "place", "max_hands": 1}
    return MaskInObservation(gymnasium.make("president_env:President-v0", **options))


class QAgent:
    """The learnt policy as an agent for the arena."""

    def __init__(self, policy):
        self.policy = policy

    def act(self, observations, masks):
        return self.policy(Batch(obs={"obs": observations, "mask": masks}, info={})).act


def train(steps=100_000, seed=0):
    torch.manual_seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (Tianshou explores with the global generator)
    one, envs = make_env().unwrapped, DummyVectorEnv([make_env] * 16)
    envs.seed(seed)
    shapes = {"state_shape": one.observation_space.shape, "action_shape": int(one.action_space.n)}
    model = Net(**shapes, hidden_sizes=[128, 128])
    policy = DiscreteQLearningPolicy(model=model, action_space=one.action_space, eps_training=0.1)
    optimizer = AdamOptimizerFactory(lr=1e-3)
    dqn = DQN(policy=policy, optim=optimizer, n_step_return_horizon=12, target_update_freq=200)
    collector = Collector(dqn, envs, VectorReplayBuffer(50_000, 16), exploration_noise=True)
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=256,
            update_step_num_gradient_steps_per_sample=1 / 16,
            batch_size=128,
            show_progress=False,
        )
    )
    return QAgent(policy)


if __name__ == "__main__":
    print(pe.run_arena([train(), "greedy"], pe.Rules(max_hands=1)))
