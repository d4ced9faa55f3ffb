"""PettingZoo's older habit: `from president_env import president_v0`, then `president_v0.env()`."""

from president_env.envs.aec import PresidentAEC

env = raw_env = PresidentAEC

__all__ = ["env", "raw_env"]
