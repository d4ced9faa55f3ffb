"""Masked rollouts through TorchRL's PettingZoo wrapper: `python train/torchrl_rollouts.py`."""

import torch
from torchrl.envs import PettingZooWrapper

import president_env as pe


def collect(steps=2000, seed=0):
    """One match of random legal play, as a TensorDict with a group for each player."""
    torch.manual_seed(seed)
    env = PettingZooWrapper(pe.env(), use_mask=True, categorical_actions=True, seed=seed)
    return env.rollout(steps)


if __name__ == "__main__":
    rollout = collect()
    for player in ("player_0", "player_1", "player_2", "player_3"):
        print(player, "scored", rollout["next", player, "reward"].sum().item())
