"""Our networks as pure JAX functions."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.registry import AgentLike, make_agent
from president_env.backends.base import attributes
from president_env.backends.tracing import Written, per_game, traced
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import encoding_of, starts, version_0_columns
from president_env.errors import PresidentError, brief
from president_env.networks import suited
from president_env.networks.columns import cut_columns
from president_env.networks.featurizers import Featurizer, set_words
from president_env.networks.forward import forward, scored_logits, with_ties
from president_env.networks.layout import Row
from president_env.networks.outlook import moves, position
from president_env.networks.outlook.rivals import read_rivals
from president_env.options import RulesLike


def network_inputs(
    maker: Featurizer,
) -> Callable[[jax.Array, jax.Array], tuple[jax.Array, jax.Array]]:
    """Return `pe.network_inputs(...)` as a function of one observation and mask."""
    featurize = per_game(functools.partial(_featurize, maker))

    def checked(observation: jax.Array, mask: jax.Array) -> tuple[jax.Array, jax.Array]:
        _check_shapes(maker.encoding, observation, mask)
        return featurize(observation, mask)

    return checked


def _featurize(featurizer: Featurizer, observations: Any, masks: Any) -> tuple[Any, Any]:
    """Return a traced batch's inputs (N, inputs) and slots (N, A, k), for illegal actions too."""
    encoding, description, games = featurizer.encoding, featurizer.description, len(masks)
    observations, masks = observations.astype(jnp.int8), masks.astype(jnp.int8)
    inputs = cut_columns(featurizer.columns, observations, jnp)
    if description is None:
        return inputs, jnp.tile(
            jnp.arange(encoding.actions, dtype=jnp.int16)[:, None], (games, 1, 1)
        )
    at = attributes(starts(encoding))
    suits = encoding.suits
    sets = jnp.bitwise_or.reduce(jnp.where(masks, set_words(encoding), 0), axis=1)
    table = at, suits, encoding.players, featurizer.powers
    facts = traced(description.read_facts)(*table, observations, sets, 0)
    out, slots = Written(games), dict[tuple[int, int], jax.Array]()
    traced(description.write_inputs)(facts, at, suits, observations, 0, Row(out, 0, 0))
    by_move = description.Facts(*(column[:, None] for column in facts))
    traced(description.write_slots)(
        by_move, jnp.asarray(description.move_codes(encoding)), slots, 0
    )
    stacked = jnp.stack(jnp.broadcast_arrays(*slots.values()), axis=2)
    derived = out.rows(featurizer.inputs - len(featurizer.columns))
    return jnp.hstack([inputs, derived]), stacked.astype(jnp.int16)


def _outlooks(featurizer: Featurizer, observations: Any) -> tuple[Any, Any]:
    """Return the outlook of a traced batch (N, P), and that of every action (N, A, Q)."""
    encoding = featurizer.encoding
    at, games, actions = attributes(starts(encoding)), len(observations), encoding.actions
    observations = observations.astype(jnp.int8)
    facts = traced(suited.read_facts)(
        at, True, encoding.players, featurizer.powers, observations, 0, 0
    )
    rivals = traced(read_rivals)(facts, at, observations, 0)
    of_positions, of_moves = Written(games), Written(games * actions)
    traced(position.write_position)(facts, rivals, at, observations, 0, Row(of_positions, 0, 0))
    facts, rivals = jax.tree.map(lambda column: column.repeat(actions), (facts, rivals))
    every_action = jnp.tile(jnp.arange(actions, dtype=jnp.int64), games)
    traced(moves.write_move)(facts, rivals, every_action, Row(of_moves, 0, 0))
    return of_positions.rows(position.SIZE), of_moves.rows(moves.SIZE).reshape(games, actions, -1)


def _check_shapes(encoding: Encoding, observation: jax.Array, mask: jax.Array) -> None:
    if (observation.shape, mask.shape) != ((encoding.size,), (encoding.actions,)):
        raise PresidentError(
            f"This takes one observation and mask of {encoding}, not shapes {observation.shape} "
            f"and {mask.shape}. For a batch, use jax.vmap."
        )


def load_agent(
    agent: AgentLike, rules: RulesLike | None = None, *, version: int | None = None, **options: Any
) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Load a champion, the generalist or a checkpoint as a function of an observation and mask.

    It returns a logit for each action, and -inf for an illegal one. Unless it samples, the agent
    plays their `argmax`. The arguments are those of `make_agent`.
    """
    found = make_agent(agent, rules, 0, version=version, **options)
    if not isinstance(found, NeuralAgent) or not found.checkpoint.layers:
        raise PresidentError(
            f"Only a network of dense layers can run under JAX, and {brief(agent)} is none."
        )
    checkpoint, featurizer = found.checkpoint, found.featurizer
    encoding, describe = encoding_of(found.rules, found.version), network_inputs(featurizer)
    outlooks = per_game(functools.partial(_outlooks, featurizer))

    def by_slots(observation: jax.Array, mask: jax.Array) -> Any:
        if found.version != featurizer.version:
            observation = observation[version_0_columns(found.rules)]
        inputs, slots = describe(observation, mask[: featurizer.encoding.actions])
        outputs = forward(checkpoint.layers, inputs, jnp)  # type: ignore[arg-type]
        return jnp.pad(outputs[slots].sum(axis=1), (0, len(mask) - len(slots)))

    def by_outlook(observation: jax.Array, mask: jax.Array) -> Any:
        of_position, of_moves = outlooks(observation)
        layers, rows = (checkpoint.layers, checkpoint.move_layers), np.zeros(len(mask), np.int32)
        scores = scored_logits(*layers, of_position[None], of_moves, rows, jnp)
        return with_ties(jnp.where(mask, scores, -jnp.inf), jnp)  # type: ignore[arg-type]

    def logits(observation: jax.Array, mask: jax.Array) -> jax.Array:
        _check_shapes(encoding, observation, mask)
        with jax.default_matmul_precision("highest"):
            scores = (by_outlook if checkpoint.move_layers else by_slots)(observation, mask)
        return jnp.where(mask, scores, -jnp.inf)

    return logits
