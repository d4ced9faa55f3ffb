"""Spreading line-ups over blocks, and blocks over processes or machines."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from president_env.agents.registry import fingerprint
from president_env.arena.journal import begin, drop_provisional
from president_env.arena.matches import SETS_PER_BLOCK, Block, Tally, play_block
from president_env.arena.records import Record
from president_env.arena.workers import Played, StaysHere, play_in_processes
from president_env.errors import PresidentError, on_off, whole_number
from president_env.files import PathLike
from president_env.options import rules_to_json
from president_env.progress import progress_bar

MAX_MATCHES = 10_000_000


def sets_for(matches: int, players: int, lineups: int = 1) -> int:
    """Return how many whole sets hold at least so many matches. An interval needs two."""
    return max(2, -(-whole_number("matches", matches, 1, MAX_MATCHES // lineups) // players))


@dataclass(frozen=True)
class Schedule:
    """A schedule says where blocks are played: here, in `jobs` processes, or on Ray."""

    jobs: int = 1
    ray: str | None = None
    progress: bool = False
    journal: PathLike | None = None
    same_agents: bool = False  # the user says that their code is what the journal knows

    def __post_init__(self) -> None:
        whole_number("jobs", self.jobs, 1, 512)
        if self.journal is not None and self.ray is not None:
            raise PresidentError("A journal is a file of this machine, so it cannot go with ray.")
        if on_off("same_agents", self.same_agents) and self.journal is None:
            raise PresidentError("same_agents is for going on from a journal, and none is named.")

    def play(
        self, fixtures: Sequence[Block], on_record: Callable[[Record], object] = lambda _: None
    ) -> list[Tally]:
        """Play and tally each fixture: a `Block` of any size that starts at a whole block."""
        abouts = list(map(_about, fixtures))  # so a bad agent fails before any match is played
        path = None
        if self.journal is not None:
            users = [p.name for fixture in fixtures for p, _ in fixture.players() if p.users_code]
            unvouched = [] if on_off("same_agents", self.same_agents) else users
            path = begin(self.journal, fixtures[0].sets.start, abouts, unvouched)
        owners, blocks = [], []
        for number, fixture in enumerate(fixtures):
            for start in range(0, len(fixture.sets), SETS_PER_BLOCK):
                sets = fixture.sets[start : start + SETS_PER_BLOCK]
                owners.append(number)
                blocks.append(dataclasses.replace(fixture, sets=sets, fixture=number, journal=path))
        total, done = sum(block.matches for block in blocks), 0
        tallies: list[list[Tally]] = [[] for _ in fixtures]
        with progress_bar(self.progress) as update:

            def count(matches: int) -> None:
                nonlocal done
                done += matches
                update(done / total, f"{done:,} of {total:,} matches")

            for tally, owner in zip(self._run(blocks, count, on_record), owners, strict=True):
                tallies[owner].append(tally)
        return [joined(parts) for parts in tallies]

    def _run(
        self,
        blocks: list[Block],
        count: Callable[[int], None],
        on_record: Callable[[Record], object],
    ) -> Iterator[Tally]:
        """Yield the blocks' tallies in order. What cannot be played elsewhere is played here."""
        done = 0
        try:
            with warnings.catch_warnings(), contextlib.closing(self._elsewhere(blocks)) as played:
                warnings.filterwarnings("ignore", ".*tasks.* (cancelled|not used)")  # by joblib
                for tally, records, stop in played:
                    for record in records:
                        on_record(record)
                    if stop or not tally:
                        raise stop  # type: ignore[misc]
                    count(blocks[done].matches)
                    done += 1
                    yield tally
        except StaysHere as why:
            warnings.warn(
                f"Playing on in this process alone, so that the result stays the same: {why}.",
                stacklevel=4,
            )
        for block in blocks[done:]:
            if block.journal:
                drop_provisional(block.journal, block.name)
            yield play_block(block, count if self.progress else None, on_record)

    def _elsewhere(self, blocks: list[Block]) -> Generator[Played, None, None]:
        if self.ray is not None:
            from president_env.arena.cluster import play_on_ray

            yield from play_on_ray(blocks, self.ray)
        elif (jobs := min(self.jobs, len(blocks))) > 1:
            yield from play_in_processes(blocks, jobs)


def _about(fixture: Block) -> dict[str, object]:
    """Return all that decides a fixture's matches, as a journal keeps it."""
    return {
        "rules": rules_to_json(fixture.rules),
        "seed": fixture.seed,
        "number of matches": fixture.matches,
        "agents": [[p.name, fingerprint(p.build(0))] for p, _ in fixture.players()],
        "line-up": [fixture.agents[number].name for number in fixture.lineup],
        "deals": [fixture.is_duplicate, fixture.stream],
        "seating": fixture.shuffled,
        "on_illegal": fixture.substitute,
    }


def joined(tallies: Sequence[Tally]) -> Tally:
    """Return the tallies of successive sets as one."""
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))
