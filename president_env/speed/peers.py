"""Other libraries' games as contenders. None of them has President, and none is a dependency."""

import importlib
import warnings
from typing import Any

import numpy as np

from president_env.speed.timing import GAMES, Contender, aec_loop, jax_loop

INSTALL = "pip install pgx open-spiel rlcard pygame-ce"


def pgx_game(name: str, games: int = GAMES, turns: int = 200, scan: bool = False) -> Contender:
    """Set up a game of Pgx, under its own `auto_reset`."""
    jax, pgx = map(importlib.import_module, ("jax", "pgx"))
    env, auto_reset = pgx.make(name), importlib.import_module("pgx.experimental").auto_reset
    first = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.PRNGKey(0), games))
    return jax_loop(auto_reset(env.step, env.init), first, turns, scan)


def pettingzoo_connect_four() -> Contender:
    """Set up PettingZoo's own Connect Four, under the same loop as our AEC environment."""
    with warnings.catch_warnings(action="ignore"):  # of a newer way to make it, which 1.24 lacks
        env = importlib.import_module("pettingzoo.classic.connect_four_v3").env()
    return aec_loop(env, 5000)


def open_spiel_dou_dizhu() -> Contender:
    """Set up OpenSpiel's Dou Dizhu with lists of actions, as a mask would have 26,000 entries."""
    game = importlib.import_module("pyspiel").load_game("dou_dizhu")
    rng, games = np.random.default_rng(0), list[list[tuple[bool, int]]]()
    for _ in range(400):
        state = game.new_initial_state()
        games.append([])
        while not state.is_terminal():
            games[-1].append((not state.is_chance_node(), int(rng.choice(state.legal_actions()))))
            state.apply_action(games[-1][-1][1])

    def replay() -> None:
        for actions in games:
            state = game.new_initial_state()
            for chosen, action in actions:
                if chosen:
                    state.observation_tensor()
                    state.legal_actions()
                state.apply_action(action)

    moves = sum(chosen for actions in games for chosen, _ in actions)
    return Contender(4 * game.observation_tensor_size(), moves, replay)


def rlcard_dou_dizhu() -> Contender:
    """Set up RLCard's Dou Dizhu, whose steps give an observation and the legal actions."""
    env: Any = importlib.import_module("rlcard").make("doudizhu")
    rng, games = np.random.default_rng(0), list[list[int]]()
    for seed in range(40):
        env.seed(seed)
        state, _ = env.reset()
        games.append([])
        while not env.is_over():
            games[-1].append(int(rng.choice(list(state["legal_actions"]))))
            state, _ = env.step(games[-1][-1])

    def replay() -> None:
        for seed, actions in enumerate(games):
            env.seed(seed)
            env.reset()
            for action in actions:
                env.step(action)

    # A byte an entry. The peasants, who make most of the moves, see more than the landlord.
    return Contender(max(env.state_shape)[0], sum(map(len, games)), replay)
