"""RLlib's multi-agent PPO on the AEC environment, with one masked policy in all seats.

python train/rllib_ppo.py runs/rllib.npz
president arena "train/rllib_ppo.py:Policy[path=runs/rllib.npz]" greedy
"""

import sys
from pathlib import Path

import numpy as np

import president_env as pe

SLICES = pe.observation_slices()


def inputs(observations):
    """Ones for "at least k" of each count: far easier to learn from than the counts."""
    counts = np.concatenate([observations[..., SLICES[n]] for n in ("to_beat", "unseen")], -1)
    sizes = np.concatenate([observations[..., SLICES[f"cards_{seat}"]] for seat in range(4)], -1)
    parts = [observations[..., SLICES[name]] for name in ("hand", "phase", "owner")]
    parts += [counts >= k for k in range(1, 5)] + [sizes >= k for k in (1, 2, 3, 5, 8)]
    return np.concatenate(parts, -1, dtype=np.float32)


class Policy:
    """The trained policy as an agent for the arena. It needs only numpy."""

    def __init__(self, path):
        with np.load(path) as stored:
            self.arrays = list(stored.values())

    def act(self, observations, masks):
        x = inputs(observations)
        for layer, (weight, bias) in enumerate(zip(*[iter(self.arrays)] * 2, strict=True)):
            x = (np.maximum(x, 0) if layer else x) @ weight.T + bias
        return np.where(masks, x, -np.inf).argmax(axis=1)


def train(out, rounds=25, runners=2):
    """Needs a running Ray."""
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule
    from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
    from ray.tune import register_env
    from torch import nn

    class Masked(TorchRLModule, ValueFunctionAPI):
        def setup(self):
            width = len(inputs(self.observation_space["observation"].low))
            self.policy, self.critic = (
                nn.Sequential(nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, outputs))
                for outputs in (self.action_space.n, 1)
            )

        def _inputs(self, batch):
            return torch.from_numpy(inputs(batch[Columns.OBS]["observation"].numpy()))

        def _forward(self, batch, **_):
            illegal = batch[Columns.OBS]["action_mask"] == 0
            logits = self.policy(self._inputs(batch)).masked_fill(illegal, -1e4)
            return {Columns.ACTION_DIST_INPUTS: logits}

        def compute_values(self, batch, embeddings=None):
            return self.critic(self._inputs(batch))[:, 0]

    # One hand to an episode, so that each reward is close to the moves that earned it.
    register_env("president", lambda _: PettingZooEnv(pe.env(reward="place", max_hands=1)))
    config = (
        PPOConfig()
        .environment("president", disable_env_checking=True)  # RLlib's check ignores masks
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=16)
        .multi_agent(policies={"all"}, policy_mapping_fn=lambda *_, **__: "all")
        .rl_module(rl_module_spec=RLModuleSpec(Masked))
        .training(lr=3e-3, gamma=1.0, lambda_=0.8, entropy_coeff=0.01, use_kl_loss=False)
        .training(train_batch_size_per_learner=8000, minibatch_size=1000, num_epochs=3)
        .debugging(seed=0, log_level="ERROR")
    )
    algorithm = config.build_algo()
    for number in range(1, rounds + 1):
        algorithm.train()
        print(f"round {number} of {rounds}", flush=True)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    np.savez(out, *(p.detach().numpy() for p in algorithm.get_module("all").policy.parameters()))
    algorithm.stop()


if __name__ == "__main__":
    from local_ray import local_cluster

    with local_cluster(nodes=1, cpus=3) as cluster:
        cluster.connect()
        train(sys.argv[1], *map(int, sys.argv[2:]))
