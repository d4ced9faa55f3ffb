"""Our networks as pure JAX functions."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from president_env.networks import general
from president_env.agents.network import NeuralAgent
from president_env.networks.columns import extract
from president_env.networks.featurizers import InputMaker
from president_env.networks.strength import Strength
from president_env.agents.registry import AgentLike, make_agent
from president_env.backends.base import attributes
from president_env.backends.tracing import Written, per_game, traced
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of, starts, version_0_columns
from president_env.errors import PresidentError, brief
from president_env.options import RulesLike


def network_inputs(
    maker: InputMaker,
) -> Callable[[jax.Array, jax.Array], tuple[jax.Array, jax.Array]]:
    """What `pe.network_inputs(...)` does, for one observation and mask: its inputs and slots."""
    encoding = maker.encoding

    def describe_all(observations: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array]:
        observations, games = observations.astype(jnp.int8), len(observations)
        if maker.general:
            return _general(maker, observations)
        inputs = extract(maker.features, observations, jnp)
        rows, actions = np.divmod(np.arange(games * encoding.actions), encoding.actions)
        slots = jnp.asarray(actions)[None]
        if maker.by_strength:
            found = Strength(Seen(encoding, observations, jnp), masks.astype(jnp.int8))
            inputs = jnp.concatenate([inputs, found.inputs()], axis=1)
            slots = jnp.concatenate([slots, encoding.actions + found.traits(rows, actions)])
        return inputs, slots.T.reshape(games, encoding.actions, -1).astype(jnp.int16)

    describe = per_game(describe_all)

    def checked(observation: jax.Array, mask: jax.Array) -> tuple[jax.Array, jax.Array]:
        _check_shapes(encoding, observation, mask)
        return describe(observation, mask)

    return checked


def _check_shapes(encoding: Any, observation: jax.Array, mask: jax.Array) -> None:
    if (observation.shape, mask.shape) != ((encoding.size,), (encoding.actions,)):
        raise PresidentError(
            f"This takes one observation and mask of {encoding}, not shapes {observation.shape} "
            f"and {mask.shape}. For a batch, use jax.vmap."
        )


def _general(maker: InputMaker, observations: jax.Array) -> tuple[jax.Array, jax.Array]:
    at, suits = attributes(starts(maker.encoding)), maker.encoding.suits
    facts = traced(general.read_general_facts)(at, suits, observations, 0)
    out, slots = Written(len(observations)), dict[tuple[int, int], jax.Array]()
    traced(general.write_inputs)(facts, at, suits, observations, 0, out)
    by_move = general.Facts(*(column[:, None] for column in facts))
    traced(general.write_slots)(by_move, jnp.asarray(general.move_codes(maker.encoding)), slots, 0)
    stacked = jnp.stack(jnp.broadcast_arrays(*slots.values()), axis=2)
    return out.rows(general.INPUTS), stacked.astype(jnp.int16)


def load_agent(
    agent: AgentLike, rules: RulesLike | None = None, *, version: int | None = None, **options: Any
) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """A champion, the generalist or a checkpoint, as a function of one observation and mask.

    It returns a logit for each action, and -inf for an illegal one. The agent plays their `argmax`.
    The arguments are those of `make_agent`.
    """
    found = make_agent(agent, rules, 0, version=version, **options)
    if not isinstance(found, NeuralAgent):
        raise PresidentError(f"Only a network can run under JAX, and {brief(agent)} is none.")
    maker, layers = found.input_maker, found.policy().layers
    encoding, describe = encoding_of(found.rules, found.version), network_inputs(maker)

    def logits(observation: jax.Array, mask: jax.Array) -> jax.Array:
        _check_shapes(encoding, observation, mask)
        if found.version != maker.version:
            observation = observation[version_0_columns(found.rules)]
        inputs, slots = describe(observation, mask[: maker.encoding.actions])
        x = inputs.astype(jnp.float32)
        for number, (weight, bias) in enumerate(layers):
            x = jnp.dot(jax.nn.relu(x) if number else x, weight.T, precision="highest") + bias
        summed = jnp.pad(x[slots].sum(axis=1), (0, len(mask) - len(slots)))
        return jnp.where(mask, summed, -jnp.inf)

    return logits
