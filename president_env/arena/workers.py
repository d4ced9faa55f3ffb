"""Playing blocks in other processes, with the result that this one would get."""

import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

import cloudpickle
import joblib

from president_env.agents.blame import FAILURES, cause
from president_env.agents.pools import members_of
from president_env.agents.registry import Entrant
from president_env.arena.matches import Block, Tally, play_block
from president_env.arena.records import Record
from president_env.engine.asking import names_context
from president_env.errors import PresidentError


class StaysHere(Exception):
    """An agent would not play in another process as it does in this one. The message says why."""


class Played(NamedTuple):
    """A worker sends this back for a block: its tally or what stopped it, and its records."""

    tally: Tally | None  # None if the block stopped, or does not count
    records: list[Record]
    stop: Exception | None


def parcels(blocks: Sequence[Block]) -> tuple[list[bytes], list[tuple[Block, list[int]]]]:
    """Pickle each agent that plays once, and return each block with its parcels for agents."""
    numbers, packed, bare = dict[int, int](), list[bytes](), []
    for block in blocks:
        agents = [block.agents[number] for number in sorted(set(block.lineup))]
        for agent in agents:
            if numbers.setdefault(id(agent), len(packed)) == len(packed):
                try:
                    packed.append(cloudpickle.dumps(agent))
                except FAILURES as error:
                    raise StaysHere(f"{agent.name} cannot be pickled ({cause(error)})") from None
        bare.append((dataclasses.replace(block, agents=()), [numbers[id(a)] for a in agents]))
    return packed, bare


def play_parcels(block: Block, *packed: bytes) -> Played:
    """Play a block with fresh copies of its agents, so that none remembers another block."""
    try:
        agents = dict(zip(sorted(set(block.lineup)), map(cloudpickle.loads, packed), strict=True))
    except FAILURES as error:
        return Played(None, [], StaysHere(f"an agent cannot be unpickled ({cause(error)})"))
    entrants = tuple(agents.get(number, agents[max(agents)]) for number in range(max(agents) + 1))
    records: list[Record] = []
    try:
        members = [member for entry in agents.values() for member in members_of(entry)]
        before = list(map(_memory, members))
        tally = play_block(dataclasses.replace(block, agents=entrants), None, records.append)
        for agent, memory in zip(members, before, strict=True):
            if _memory(agent) != memory:
                why = "keeps state from call to call, which no `seed` method of its own resets"
                return Played(None, [], StaysHere(f"{agent.name} {why}"))
    except PresidentError as error:
        return Played(None, records, error)
    return Played(tally, records, None)


def _memory(agent: Entrant) -> object:
    """Return what a user's object would bring to the next block, unless it takes a `context`."""
    if agent.given is None or names_context(agent.given.act):
        return None
    try:
        return joblib.hash(agent.build(0))
    except PresidentError:
        raise
    except Exception:  # as for a local class, which only cloudpickle takes
        return cloudpickle.dumps(agent.given)


def play_in_processes(blocks: Sequence[Block], jobs: int) -> Iterator[Played]:
    """Yield the blocks' outcomes from so many worker processes."""
    packed, bare = parcels(blocks)
    here = os.getcwd(), list(sys.path)
    tasks = (joblib.delayed(_play_as_in)(*here, b, *(packed[n] for n in ns)) for b, ns in bare)
    try:
        yield from joblib.Parallel(jobs, return_as="generator", batch_size=1)(tasks)
    except BrokenExecutor:
        raise PresidentError("A worker process died. Try with one job, to see why.") from None


def _play_as_in(folder: str, path: list[str], block: Block, *packed: bytes) -> Played:
    """Play a block in the caller's folder. joblib keeps its workers, each where it started."""
    os.chdir(folder)
    sys.path[:] = path
    return play_parcels(block, *packed)
