"""PettingZoo's older habit: `from president_env import president_v0`, then `president_v0.env()`."""

from president_env.envs.aec import PresidentV0

env = raw_env = PresidentV0

__all__ = ["env", "raw_env"]
