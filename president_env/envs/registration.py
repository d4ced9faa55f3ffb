"""Making the environments known to Gymnasium and PettingZoo."""

import warnings

import gymnasium
import pettingzoo

from president_env.version import ENVIRONMENT_VERSIONS


def register() -> None:
    # Gymnasium takes the higher number for a replacement, but version 0 is still the default.
    warnings.filterwarnings("ignore", ".*President-v0 is out of date", DeprecationWarning)
    for version in ENVIRONMENT_VERSIONS:
        gymnasium.register(
            f"President-v{version}",
            entry_point="president_env.envs.single:PresidentEnv",
            vector_entry_point="president_env.envs.vector:PresidentVectorEnv",
            kwargs={"version": version},
        )
        if hasattr(pettingzoo, "register"):  # from 1.27 on
            entry_point = f"president_env.envs.aec:PresidentV{version}"
            pettingzoo.register("aec", f"president_v{version}", entry_point)
