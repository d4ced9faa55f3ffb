"""This package's contenders."""

import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np

from president_env.agents.registry import entrant, make_agent
from president_env.arena.contest import run_arena
from president_env.arena.matches import Block, play_block
from president_env.arena.offline import records_to_arrays
from president_env.arena.records import read_records
from president_env.encoding.lists import lists_of, random_listed
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import Engine
from president_env.envs.aec import PresidentAEC
from president_env.envs.single import PresidentEnv
from president_env.errors import require
from president_env.options import PRESETS, RulesLike
from president_env.speed.timing import GAMES, Contender, aec_loop, jax_loop

TURNS = 800  # longer than most classic matches, so deals, exchanges and restarts all count
SEATS = 1024
CLASSIC = encoding_of(PRESETS["classic"])


def engine(
    backend: str,
    rules: RulesLike = "classic",
    games: int = GAMES,
    turns: int = TURNS,
    cores: int = 1,
    lists: bool = False,
) -> Contender:
    """Set up an engine whose steps give a mask or, with `lists`, the `legal_actions`."""
    batch, recorded = Engine(games, rules, 0, backend, threads=cores), []
    rng, legal = np.random.default_rng(0), batch.legal_actions if lists else batch.action_mask
    for _ in range(turns):
        recorded.append(random_listed(batch.legal_actions(), rng))
        batch.step(recorded[-1])

    def replay() -> None:
        for actions in recorded:
            batch.observe()
            legal()
            batch.step(actions)

    return Contender(
        batch.observe()[0].nbytes, games * turns, replay, lambda: batch.reset(0), cores
    )


def jax_engine(games: int = GAMES, turns: int = 400, scan: bool = False) -> Contender:
    """Set up the JAX environment, which restarts its matches within the step."""
    import jax

    from president_env.jax import make

    env = make(autoreset=True)
    first = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    return jax_loop(lambda state, action, _: env.step(state, action), first, turns, scan)


def bytes_a_game(backend: str, games: int) -> float:
    """Measure the peak memory of making and stepping an engine, with an observation and a mask."""
    tracemalloc.start()
    batch = Engine(games, seed=0, backend=backend)
    _, masks = batch.observe(), batch.action_mask()
    batch.step(masks.argmax(axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / games


def aec(backend: str) -> Contender:
    """Set up the classic table under PettingZoo's loop."""
    return aec_loop(PresidentAEC(backend=backend), 30_000)


def against_networks(count: int) -> Contender:
    """Set up a pool of copies of the champion, each with weights of its own."""
    return one_seat(True, {make_agent("champion"): 1 for _ in range(count)}, 60)


def one_seat(native: bool, opponents: Any = "tips", turns: int = 200) -> Contender:
    """Set up a one-seat environment, stepped as MaskablePPO steps it."""
    masks_of = require("sb3_contrib.common.maskable.utils", "train").get_action_masks
    if native:
        from president_env.envs.sb3 import PresidentVecEnv

        env: Any = PresidentVecEnv(SEATS, opponents)
    else:
        env = require("stable_baselines3.common.vec_env", "train").DummyVecEnv(
            [PresidentEnv] * SEATS
        )

    def rewind() -> None:
        env.seed(0)
        env.reset()

    rewind()
    rng, recorded = np.random.default_rng(0), []
    for _ in range(turns if native else 10):
        recorded.append(random_listed(lists_of(masks_of(env)), rng))
        env.step(recorded[-1])

    def replay() -> None:
        for actions in recorded:
            masks_of(env)
            env.step(actions)

    return Contender(CLASSIC.size, SEATS * len(recorded), replay, rewind)


def self_play() -> Contender:
    """Set up `president train --self-play`. A step is a decision, played and learnt from."""
    from president_env.training.config import STEPS_IN_ROUND
    from president_env.training.devices import choose_device, computing_on
    from president_env.training.group import Group
    from president_env.training.plan import Request, resolve
    from president_env.training.worker import Worker

    tables, rounds = 2 * SEATS, 2
    request = Request(rules=PRESETS["classic"], trainer="self_play", settings={"tables": tables})
    worker = Worker(resolve(request, None, None, jobs=1), Group(), choose_device("cpu"))

    def replay() -> None:
        with computing_on(1):
            for _ in range(rounds):
                worker.learn(0)

    replay()
    return Contender(CLASSIC.size, rounds * STEPS_IN_ROUND * tables, replay)


def tips_matches() -> Contender:
    """Set up whole matches as the arena plays them. Here choosing the moves is timed too."""
    rules = PRESETS["classic"]
    agents = entrant("tips", rules), entrant("tips", rules)
    blocks = [Block(rules, agents, (0, 1, 1, 1), seed, range(128)) for seed in range(4)]

    def replay() -> None:
        for block in blocks:
            play_block(block)

    replay()
    return Contender(CLASSIC.size, sum(block.matches for block in blocks), replay)


def records() -> Contender:
    """Set up a file of records, whose matches are read, checked and turned into arrays."""
    folder, count = tempfile.TemporaryDirectory(), 256
    run_arena(["tips", "greedy"], matches=count, record=Path(folder.name, "records"))

    def replay() -> None:
        records_to_arrays(read_records(Path(folder.name, "records")))

    return Contender(CLASSIC.size, count, replay)


def copying() -> Contender:
    """Set up the ceiling, which only copies a batch of observations and masks."""
    rows = np.ones((GAMES, CLASSIC.size + CLASSIC.actions), np.int8)

    def replay() -> None:
        for _ in range(TURNS):
            rows.copy()

    return Contender(CLASSIC.size, GAMES * TURNS, replay)
