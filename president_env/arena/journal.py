"""The journal: every decision of a run, kept as it is made, so that a stopped run can go on.

A block asks its agents in a fixed order. So a run that resumes plays the journal's answers until
they run out, gives each agent back its state, and is then where the stopped run was.
"""

import contextlib
import itertools
import json
import os
import random
import sqlite3
import warnings
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from president_env.agents.base import BuiltIn
from president_env.agents.blame import blaming
from president_env.agents.network import shares_inputs
from president_env.agents.seating import Seating
from president_env.agents.text.agent import TextAgent
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine
from president_env.errors import PresidentError
from president_env.files import FileKind, PathLike, check_output
from president_env.networks.checkpoint import Checkpoint
from president_env.pickling import is_ours

FORMAT_VERSION = 1  # SQLite's `user_version`
APPLICATION = b"Pres"  # its `application_id`
JOURNAL = FileKind("an arena's journal", rb"SQLite format 3\0.{52}" + APPLICATION)
TABLES = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {int.from_bytes(APPLICATION)};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS rounds (first_set PRIMARY KEY, about);
    CREATE TABLE IF NOT EXISTS calls (block, call, actions, checksum, PRIMARY KEY (block, call));
    CREATE TABLE IF NOT EXISTS states (block, agent, call, state, PRIMARY KEY (block, agent));
    COMMIT;
"""


@contextlib.contextmanager
def connected(path: PathLike) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the journal, and turn SQLite's errors into ours."""
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as journal:
            journal.execute("PRAGMA synchronous = NORMAL")  # a commit need not wait for the disk
            yield journal
    except sqlite3.IntegrityError:
        raise PresidentError(f"Another run is writing to the journal {path}.") from None
    except sqlite3.Error as error:
        raise PresidentError(f"Cannot use the journal {path}: {error}.") from None


def begin(path: PathLike, first_set: int, fixtures: list[dict[str, object]]) -> str:
    """Start the journal of these fixtures, or check that it is theirs. Return its full path."""
    check_output(path, JOURNAL)
    with connected(path := os.path.abspath(path)) as journal:
        if (version := journal.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise PresidentError(
                f"{path}: its format version is {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade president-env."
            )
        journal.executescript(TABLES + "PRAGMA journal_mode = WAL;")
        about = {key: _runs_of(fixture[key] for fixture in fixtures) for key in fixtures[0]}
        with journal:
            journal.execute("INSERT OR IGNORE INTO rounds VALUES (?, ?)", (first_set, _json(about)))
        found = journal.execute("SELECT about FROM rounds WHERE first_set = ?", (first_set,))
        stored = _parsed(found.fetchone()[0])
    if others := [key for key in about if _json(about[key]) != _json(stored.get(key))]:
        raise PresidentError(
            f"{path} is the journal of another run: it differs in {', '.join(others)}. Repeat "
            "that run's call, or choose another name."
        )
    return path


def _runs_of(values: Iterable[object]) -> list[object]:
    """Drop the repeats in a row, so that another line-up is not also another seed."""
    return [value for value, _ in itertools.groupby(values)]


def fingerprint(thing: object) -> object:
    """Return what tells our agents of one name apart: their options and weights.

    A user's agent has none, so that a run can go on once a fault in its code is mended.
    """
    if isinstance(thing, Checkpoint):
        return zlib.crc32(b"".join(array.tobytes() for layer in thing.layers for array in layer))
    if isinstance(thing, BuiltIn) and is_ours(thing):
        names = (name for name in thing.ARGUMENTS if name not in ("rules", "backend"))
        return {name: fingerprint(getattr(thing, name)) for name in names}
    return thing if isinstance(thing, int | float | str | dict) else None


class JournalledSeating(Seating):
    """Agents that are asked only for the decisions that the journal does not have for this block.

    Args:
        substitute: whether an illegal move will be replaced. If not, it is not kept either.
    """

    retries = False  # each try would be paid for

    def __init__(
        self,
        engine: Engine,
        agents: Iterable[tuple[Agent, str]],
        first_key: int,
        journal: sqlite3.Connection,
        block: str,
        substitute: bool,
    ) -> None:
        super().__init__(engine, agents, first_key)
        self.journal, self.block, self.substitute, self.calls = journal, block, substitute, 0
        rows = "SELECT actions, checksum FROM calls WHERE block = ? ORDER BY call"
        self.answers = journal.execute(rows, (block,)).fetchall()
        rows = "SELECT agent, call, state FROM states WHERE block = ?"
        self.states = {(n, call): state for n, call, state in journal.execute(rows, (block,))}

    def ask(self, games: np.ndarray, who: np.ndarray | int = 0) -> np.ndarray:
        who, actions = np.broadcast_to(who, games.shape), np.empty(len(games), np.int64)
        for rows in self._calls(who):
            ask = self._replay if self.calls < len(self.answers) else self._ask_and_keep
            actions[rows] = ask(games[rows], who[rows])
            self.calls += 1
        return actions

    def _calls(self, who: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows of each call. All networks share one, as they do without a journal."""
        networks = np.isin(who, [n for n, s in self.agents.items() if shares_inputs(s.agent)])
        if networks.any():
            yield networks.nonzero()[0]
        for number in np.unique(who[~networks]).tolist():
            rows, agent = (who == number).nonzero()[0], self.agents[number].agent
            # A language model is paid by the row, so a failure must lose only the rows under way.
            size = agent.workers if isinstance(agent, TextAgent) else len(rows)
            yield from np.split(rows, range(size, len(rows), size))

    def _ask_and_keep(self, games: np.ndarray, who: np.ndarray) -> np.ndarray:
        """Ask the agents, and commit their moves (N,) and their states together."""
        if self.calls == len(self.answers) > 0:
            self._warn_of_lost_memory()
        actions = super().ask(games, who)
        if not self.substitute:
            self.vet(games, actions, who)
        stored = actions.clip(-1, 2**15 - 1).astype("<i2").tobytes()
        states = []
        for number in np.unique(who).tolist():
            with blaming(self.agents[number].name):
                state = {path: _state_of(part) for path, part in self._parts(number)}
                states.append((self.block, number, self.calls, _json(state)))
        with self.journal:
            call = self.block, self.calls, stored, _checksum(games, stored)
            self.journal.execute("INSERT INTO calls VALUES (?, ?, ?, ?)", call)
            self.journal.executemany("REPLACE INTO states VALUES (?, ?, ?, ?)", states)
        return actions

    def _replay(self, games: np.ndarray, who: np.ndarray) -> np.ndarray:
        stored, checksum = self.answers[self.calls]
        if not isinstance(stored, bytes) or checksum != _checksum(games, stored):
            raise sqlite3.DatabaseError("its moves do not fit these matches")
        for number in np.unique(who).tolist():
            if not self._forgets(number):
                self.note_asked(games[who == number])
            if state := self.states.get((number, self.calls)):
                state = _parsed(state)
                with blaming(self.agents[number].name):
                    for path, part in self._parts(number):
                        if path in state:
                            _restore(part, state[path])
        return np.frombuffer(stored, "<i2")

    def _parts(self, number: int) -> Iterator[tuple[str, Any]]:
        return _stateful_parts(self.agents[number].agent, "", set())

    def _forgets(self, number: int) -> bool:
        """Return whether an agent may have a memory that the journal cannot give back."""
        seated = self.agents[number]
        kept = is_ours(seated.agent) or hasattr(seated.agent, "save_memory")
        return seated.remembers and not kept

    def _warn_of_lost_memory(self) -> None:
        for number in filter(self._forgets, self.agents):
            warnings.warn(
                f"If {self.agents[number].name} remembers its own turns, it has lost those of the "
                "matches under way. A journal keeps what `save_memory` gives: see docs/arena.md.",
                stacklevel=1,
            )


def _stateful_parts(agent: object, path: str, met: set[int]) -> Iterator[tuple[str, Any]]:
    """Yield an agent that can save its memory, its generators, and those of agents within it."""
    met.add(id(agent))
    if hasattr(agent, "save_memory"):
        yield path, agent
    for name, part in getattr(agent, "__dict__", {}).items():
        if isinstance(part, np.random.Generator | random.Random):
            yield f"{path}.{name}", part
        elif hasattr(part, "act") and id(part) not in met:
            yield from _stateful_parts(part, f"{path}.{name}", met)


def _state_of(part: Any) -> object:
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    return part.getstate() if isinstance(part, random.Random) else part.save_memory()


def _restore(part: Any, state: Any) -> None:
    if isinstance(part, np.random.Generator):
        part.bit_generator.state = state
    elif isinstance(part, random.Random):
        part.setstate((state[0], tuple(state[1]), state[2]))
    else:
        part.load_memory(state)


def _checksum(games: np.ndarray, actions: bytes) -> int:
    return zlib.crc32(games.astype("<i4").tobytes() + actions)


def _json(value: object) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _parsed(text: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise sqlite3.DatabaseError("it is damaged") from None
