"""Making the environments known to Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo


def register() -> None:
    gymnasium.register(
        "President-v0",
        entry_point="president_env.envs.single:PresidentEnv",
        vector_entry_point="president_env.envs.vector:PresidentVectorEnv",
    )
    if hasattr(pettingzoo, "register"):  # from 1.27 on
        pettingzoo.register("aec", "president_v0", "president_env.envs.aec:PresidentAEC")
