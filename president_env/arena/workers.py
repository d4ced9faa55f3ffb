"""Playing blocks in other processes, with the result that this one would get."""

import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import NamedTuple

import cloudpickle
import joblib

# Importing this draws from `random`. Within a block, that would be taken for an agent's doing.
import rich.style  # noqa: F401

from president_env.agents.blame import FAILURES, cause, reseed
from president_env.agents.pools import Entry, members_of
from president_env.arena.agent_state import describe, digests, shared_values
from president_env.arena.journal import mark_provisional
from president_env.arena.matches import Block, Tally, play_block
from president_env.arena.records import Record
from president_env.errors import PresidentError
from president_env.stopping import end_with_parent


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
                    packed.append(cloudpickle.dumps((agent, _shared_values(agent))))
                except FAILURES as error:
                    raise StaysHere(f"{agent.name} cannot be pickled ({cause(error)})") from None
        bare.append((dataclasses.replace(block, agents=()), [numbers[id(a)] for a in agents]))
    return packed, bare


def _shared_values(entry: Entry) -> dict[str, str]:
    users = (member for member in members_of(entry) if member.users_code)
    return {path: value for agent in users for path, value in shared_values(agent.build(0)).items()}


def play_parcels(block: Block, *packed: bytes) -> Played:
    """Play a block with fresh copies of its agents, so that none remembers another block."""
    try:
        entries, at_home = zip(*map(cloudpickle.loads, packed), strict=True)
    except FAILURES as error:
        return Played(None, [], StaysHere(f"an agent cannot be unpickled ({cause(error)})"))
    agents = dict(zip(sorted(set(block.lineup)), entries, strict=True))
    entrants = tuple(agents.get(number, agents[max(agents)]) for number in range(max(agents) + 1))
    records: list[Record] = []
    try:
        for entry, values in zip(entries, at_home, strict=True):
            if changed := values.items() ^ _shared_values(entry).items():
                why = f"finds another {describe(min(changed)[0])} in another process"
                return Played(None, [], StaysHere(f"{entry.name} {why}"))
        # Any state that one of these has after the block, it would have brought to the next.
        users = [m for entry in agents.values() for m in members_of(entry) if m.users_code]
        probes = [(agent.name, agent.build(0)) for agent in users]
        before = [digests(probe) for _, probe in probes]
        if block.journal and users:
            mark_provisional(block.journal, block.name, True)
        tally = play_block(dataclasses.replace(block, agents=entrants), None, records.append)
        for (name, probe), was in zip(probes, before, strict=True):
            if changed := was.items() ^ digests(reseed(probe, 0)).items():
                why = f"keeps state in {describe(min(changed)[0])}, which no `seed` method resets"
                return Played(None, [], StaysHere(f"{name} {why}"))
        if block.journal and users:
            mark_provisional(block.journal, block.name, False)
    except PresidentError as error:
        return Played(None, records, error)
    return Played(tally, records, None)


def play_in_processes(blocks: Sequence[Block], jobs: int) -> Iterator[Played]:
    """Yield the blocks' outcomes from so many worker processes."""
    packed, bare = parcels(blocks)
    here = os.getcwd(), list(sys.path)
    tasks = (joblib.delayed(_play_as_in)(*here, b, *(packed[n] for n in ns)) for b, ns in bare)
    try:
        with_parent = {"initializer": end_with_parent, "initargs": (os.getpid(),)}
        yield from joblib.Parallel(jobs, "loky", "generator", batch_size=1, **with_parent)(tasks)
    except BrokenExecutor:
        raise PresidentError("A worker process died. Try with one job, to see why.") from None


def _play_as_in(folder: str, path: list[str], block: Block, *packed: bytes) -> Played:
    """Play a block in the caller's folder. joblib keeps its workers, each where it started."""
    os.chdir(folder)
    sys.path[:] = path
    return play_parcels(block, *packed)
