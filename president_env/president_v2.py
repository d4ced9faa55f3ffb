"""PettingZoo's older habit: `from president_env import president_v2`, then `president_v2.env()`."""

from president_env.envs.aec import PresidentV2

env = raw_env = PresidentV2

__all__ = ["env", "raw_env"]
