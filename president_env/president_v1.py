"""PettingZoo's older habit: `from president_env import president_v1`, then `president_v1.env()`."""

from president_env.envs.aec import PresidentV1

env = raw_env = PresidentV1

__all__ = ["env", "raw_env"]
