"""Making the environments known to Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo

from president_env.version import ENVIRONMENT_VERSIONS


def register() -> None:
    """Register each version with Gymnasium, and with a PettingZoo that has a registry."""
    for version in ENVIRONMENT_VERSIONS:
        gymnasium.register(
            f"President-v{version}",
            entry_point="president_env.envs.single:PresidentEnv",
            vector_entry_point="president_env.envs.vector:PresidentVectorEnv",
            kwargs={"version": version} | ({"rules": "daihinmin"} if version == 2 else {}),
        )
        # Gymnasium calls an environment out of date if its registry has a higher version under the
        # same name. Ours stand side by side, so each later one is filed under a name of its own.
        if version:
            gymnasium.registry[f"President-v{version}"].name = f"President-v{version}"
        if hasattr(pettingzoo, "register"):  # from 1.27 on
            entry_point = f"president_env.envs.aec:PresidentV{version}"
            pettingzoo.register("aec", f"president_v{version}", entry_point)
