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
    """A contender can replay a fixed number of steps, again and again."""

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
    """Return what the work gives, and the seconds that it took."""
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def rate(contender: Contender) -> float:
    """Return the steps a second of one replay, on the contender's cores."""
    with pinned(contender.cores):
        contender.rewind()
        return contender.steps / timed(contender.replay)[1]


def race(contenders: Mapping[str, Contender], rounds: int, progress: bool) -> dict[str, np.ndarray]:
    """Return steps a second, by round. Contenders take turns, so a slow spell slows them all."""
    rates = {name: np.zeros(rounds) for name in contenders}
    with progress_bar(progress) as update:
        for number in range(rounds):
            for name, contender in contenders.items():
                update(number / rounds, name)
                rates[name][number] = rate(contender)
    return rates


def jax_loop(step_one: Callable[..., Any], first: Any, turns: int, scan: bool = False) -> Contender:
    """Set up a JAX environment under `jit` and `vmap`, with one call for each step.

    With `scan`, all the steps are one call, which also draws the moves, on the clock.
    """
    import jax

    games, actions = first.legal_action_mask.shape
    triangle = np.tri(actions, dtype=np.float32).T

    def choose(key: Any, masks: Any) -> Any:
        # As products, since on a CPU `categorical` or `cumsum` would cost as much as the step.
        totals = masks.astype(np.float32) @ triangle
        before = totals <= jax.random.uniform(key, (games, 1)) * totals[:, -1:]
        return (before.astype(np.float32) @ triangle[0]).astype(np.int32)

    def turn(state: Any, key: Any) -> tuple[Any, tuple[Any, Any]]:
        moves = choose(key, state.legal_action_mask), jax.random.split(key, games)
        return step(state, *moves), moves

    step, keys = jax.jit(jax.vmap(step_one)), jax.random.split(jax.random.PRNGKey(1), turns)
    size, steps = first.observation[0].nbytes, games * turns
    if scan:
        play = jax.jit(lambda state: jax.lax.scan(lambda *x: (turn(*x)[0], None), state, keys))
        jax.block_until_ready(play(first))
        return Contender(size, steps, lambda: jax.block_until_ready(play(first)))

    state, recorded = first, []
    for key in keys:
        state, moves = turn(state, key)
        recorded.append(moves)

    def replay() -> None:
        state = first
        for moves in recorded:
            state = step(state, *moves)
        jax.block_until_ready(state)

    return Contender(size, steps, replay)


def aec_loop(env: Any, steps: int) -> Contender:
    """Set up PettingZoo's loop. Resets and steps after a game's end take time but do not count."""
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
