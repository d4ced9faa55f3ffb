"""The method. Random legal actions are recorded first and then replayed against the clock, so
that no contender pays for choosing them, and each makes an observation and a mask at every step.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from president_env.progress import progress_bar

GAMES = 4096


class Contender(NamedTuple):
    observation_bytes: int
    steps: int  # in one replay
    replay: Callable[[], object]
    rewind: Callable[[], object] = lambda: None  # before each replay, off the clock
    cores: int = 1


@contextlib.contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Keep this thread, and those that it starts, on the first cores. Only Linux offers this."""
    with threadpool_limits(cores):  # numpy's threads are already running, on any core
        if not hasattr(os, "sched_setaffinity"):
            yield
            return
        before = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(before)[:cores])
        try:
            yield
        finally:
            os.sched_setaffinity(0, before)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def rate(contender: Contender) -> float:
    with pinned(contender.cores):
        contender.rewind()
        return contender.steps / timed(contender.replay)[1]


def race(contenders: Mapping[str, Contender], rounds: int, progress: bool) -> dict[str, np.ndarray]:
    """Steps a second, by round. Contenders take turns, so that a slow spell slows them all."""
    rates = {name: np.zeros(rounds) for name in contenders}
    with progress_bar(progress) as update:
        for number in range(rounds):
            for name, contender in contenders.items():
                update(number / rounds, name)
                rates[name][number] = rate(contender)
    return rates


def jax_loop(step_one: Callable[..., Any], first: Any, turns: int) -> Contender:
    """A JAX environment under `jit` and `vmap`, with one call for each step."""
    import jax

    @jax.jit
    def choose(key: Any, masks: Any) -> Any:
        return jax.random.categorical(key, jax.numpy.log(masks))

    step, games = jax.jit(jax.vmap(step_one)), len(first.rewards)
    state, recorded = first, []
    for keys in jax.random.split(jax.random.PRNGKey(1), (turns, games)):
        recorded.append((choose(keys[0], state.legal_action_mask), keys))
        state = step(state, *recorded[-1])

    def replay() -> None:
        state = first
        for actions, keys in recorded:
            state = step(state, actions, keys)
        jax.block_until_ready(state)

    return Contender(first.observation[0].nbytes, games * turns, replay)


def aec_loop(env: Any, steps: int) -> Contender:
    """PettingZoo's own loop. Resets and the steps after a game's end cost time but do not count."""
    rng, games, moves = np.random.default_rng(0), list[list[int | None]](), 0
    while moves < steps:
        env.reset(seed=len(games))
        games.append([])
        for _ in env.agent_iter():
            seen, _, over, _, _ = env.last()
            games[-1].append(None if over else int(rng.choice(seen["action_mask"].nonzero()[0])))
            env.step(games[-1][-1])
            moves += not over

    def replay() -> None:
        for seed, actions in enumerate(games):
            env.reset(seed=seed)
            for _, action in zip(env.agent_iter(), actions, strict=True):
                env.last()
                env.step(action)

    return Contender(seen["observation"].nbytes, moves, replay)
