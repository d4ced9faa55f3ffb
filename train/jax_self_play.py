"""Self-play PPO in JAX, in one file. Playing and learning are one compiled program.

    python train/jax_self_play.py --minutes 3 --out runs/jax.safetensors
    president arena runs/jax.safetensors greedy

The tables are shared among all the devices that JAX sees. One network plays every seat. A hand is
an episode for each seat, and is rewarded by place.
"""

import functools
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import typer
from jax.sharding import PartitionSpec

import president_env as pe
import president_env.jax

STEPS = 32  # at each table in one round
UPDATES = 16  # in one round. Playing is cheap, so no decision is used twice.
RATE = 2e-3  # falls to nothing in a straight line
ENTROPY = 0.08, 0.015  # the weight of the bonus, at the start and at the end
GAE_LAMBDA = 0.7
CLIP = 0.2
DEVICES = "devices"
OPTIMIZER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


class Decisions(NamedTuple):
    inputs: jax.Array
    slots: jax.Array  # for each action, the outputs that add up to its logit
    masks: jax.Array
    actions: jax.Array
    log_probabilities: jax.Array
    values: jax.Array


def new_layers(key, sizes):
    """Dense layers. The last has the policy's outputs, and then the value."""
    keys, draw = jax.random.split(key, len(sizes)), jax.nn.initializers.lecun_normal()
    layers = [
        (draw(k, shape), jnp.zeros(shape[1]))
        for k, shape in zip(keys, pairwise(sizes), strict=False)
    ]
    return [*layers[:-1], (0.05 * layers[-1][0], layers[-1][1])]


def network(layers, inputs, slots, masks):
    """The log-probability of each action, and the value of each position."""
    x = inputs.astype(jnp.float32)
    for number, (weight, bias) in enumerate(layers):
        x = (jax.nn.relu(x) if number else x) @ weight + bias
    # Moves that are alike share outputs: what is learnt about one rank holds for the others.
    logits = jax.vmap(lambda outputs, chosen: outputs[chosen].sum(axis=1))(x, slots)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e4)), x[:, -1]


def of_actions(logs, actions):
    return jnp.take_along_axis(logs, actions[:, None], axis=1)[:, 0]


def play(env, encode, layers, state, key):
    """One round at every table. Returns the state, the decisions, and their returns."""

    def turn(state, key):
        seen = (
            *jax.vmap(encode)(state.observation, state.legal_action_mask),
            state.legal_action_mask,
        )
        logs, values = network(layers, *seen)
        actions = jax.random.categorical(key, logs)
        after = jax.vmap(env.step)(state, actions)
        acting = jnp.arange(env.num_players) == state.current_player[:, None]
        decisions = Decisions(*seen, actions, of_actions(logs, actions), values)
        return after, (decisions, acting, after.rewards, after.hand_ended)

    def credit(ahead, step):
        """Each seat keeps its own account of what lies ahead: the reward, or its next decision."""
        values, acting, rewards, ended = step
        ahead = jnp.where(ended[:, None], rewards, ahead)
        returns = jnp.where(acting, ahead, 0).sum(axis=1)  # NaN while nothing has followed
        estimate = values + GAE_LAMBDA * jnp.nan_to_num(returns - values)
        return jnp.where(acting, estimate[:, None], ahead), returns

    state, (decisions, *rest) = jax.lax.scan(turn, state, jax.random.split(key, STEPS))
    unknown = jnp.full_like(state.rewards, jnp.nan)
    return (
        state,
        decisions,
        jax.lax.scan(credit, unknown, (decisions.values, *rest), reverse=True)[1],
    )


def loss(layers, batch, returns, advantages, entropy_weight):
    logs, values = network(layers, batch.inputs, batch.slots, batch.masks)
    ratio = jnp.exp(of_actions(logs, batch.actions) - batch.log_probabilities)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(logs) * logs).sum(axis=1)
    losses = (values - jnp.nan_to_num(returns)) ** 2 - gain - entropy_weight * entropy
    return jnp.where(jnp.isnan(returns), 0, losses).mean()


def one_round(env, encode, learner, state, key, progress):
    """On one device, with its share of the tables. The devices average their gradients."""
    playing, shuffling = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(DEVICES)))
    state, decisions, returns = play(env, encode, learner[0], state, playing)
    advantages = jnp.nan_to_num(returns - decisions.values)
    advantages /= jnp.sqrt(jax.lax.pmean((advantages**2).mean(), DEVICES)) + 1e-8
    rows = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (decisions, returns, advantages))
    entropy_weight = ENTROPY[0] + progress * (ENTROPY[1] - ENTROPY[0])

    def update(learner, chosen):
        layers, moments = learner
        gradients = jax.grad(loss)(layers, *jax.tree.map(lambda x: x[chosen], rows), entropy_weight)
        steps, moments = OPTIMIZER.update(jax.lax.pmean(gradients, DEVICES), moments)
        layers = jax.tree.map(lambda x, step: x - RATE * (1 - progress) * step, layers, steps)
        return (layers, moments), None

    order = jax.random.permutation(shuffling, returns.size).reshape(UPDATES, -1)
    return jax.lax.scan(update, learner, order)[0], state


def train(
    out: Path = Path("runs/jax.safetensors"),
    rules: str = "classic",
    minutes: float = 3.0,
    tables: int = 512,
    width: int = 128,
    seed: int = 0,
) -> Path:
    """Train by self-play at so many tables on each device, and save the policy as a checkpoint."""
    out.parent.mkdir(parents=True, exist_ok=True)
    maker = pe.network_inputs(rules, scores=True)
    # Only the top places score, so they are worth most. Turns with one legal move teach nothing.
    by_place = np.linspace(1, 0, maker.rules.players) ** 2
    reward = 2 * (by_place - by_place.mean())
    env = president_env.jax.make(rules, reward=reward, autoreset=True, skip_forced=True)

    mesh = jax.sharding.Mesh(jax.devices(), (DEVICES,))
    each, same = PartitionSpec(DEVICES), PartitionSpec()
    shared = functools.partial(jax.shard_map, mesh=mesh, check_vma=False)
    work = functools.partial(one_round, env, president_env.jax.network_inputs(maker))
    work = jax.jit(shared(work, in_specs=(same, each, same, same), out_specs=(same, each)))

    key, dealing, drawing = jax.random.split(jax.random.key(seed), 3)
    deal = jax.jit(shared(jax.vmap(env.init), in_specs=each, out_specs=each))
    state = deal(jax.random.split(dealing, tables * mesh.size))
    layers = new_layers(drawing, (maker.inputs, width, width, maker.outputs + 1))
    learner = jax.device_put((layers, OPTIMIZER.init(layers)), jax.NamedSharding(mesh, same))
    learner, state = jax.block_until_ready(
        work(learner, state, key, 0.0)
    )  # compiles, off the clock

    started, rounds, reported = time.monotonic(), 1, -1
    while (progress := (time.monotonic() - started) / (60 * minutes)) < 1:
        turn_key = jax.random.fold_in(key, rounds := rounds + 1)
        learner, state = jax.block_until_ready(work(learner, state, turn_key, progress))
        if int(10 * progress) > reported:
            reported, steps = int(10 * progress), rounds * STEPS * tables * mesh.size
            print(f"{progress:4.0%}  {steps:13,} decisions on {mesh.size} devices")
    layers = [(np.array(weight.T), np.array(bias)) for weight, bias in learner[0]]
    return pe.save_agent(out, [*layers[:-1], [part[:-1] for part in layers[-1]]], inputs=maker)


if __name__ == "__main__":
    typer.run(train)
