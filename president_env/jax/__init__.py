"""President in JAX, with the conventions of Pgx. Needs the `jax` extra."""

from president_env.errors import require

require("jax", "jax")

from president_env.jax.environment import Env, State, make  # noqa: E402
from president_env.jax.networks import load_agent, network_inputs  # noqa: E402

__all__ = ["Env", "State", "load_agent", "make", "network_inputs"]
