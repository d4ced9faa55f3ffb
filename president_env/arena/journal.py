"""The journal: every decision of a run, kept as it is made, so that a stopped run can go on.

A block asks its agents in a fixed order. So a run that resumes plays the journal's answers until
they run out, gives each agent back its state, and is then where the stopped run was.
"""

import contextlib
import itertools
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from president_env.agents.blame import blaming
from president_env.agents.registry import runs_users_code
from president_env.agents.seating import Seating
from president_env.agents.text.agent import TextAgent
from president_env.arena.agent_state import AgentState, describe
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine
from president_env.errors import PresidentError
from president_env.files import FileKind, PathLike, check_output

# SQLite's `user_version`. Format 2 adds the tables `replies` and `provisional`, and more of an
# agent's state.
FORMAT_VERSION = 2
APPLICATION = b"Pres"  # its `application_id`
JOURNAL = FileKind("an arena's journal", rb"SQLite format 3\0.{52}" + APPLICATION)
TABLES = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {int.from_bytes(APPLICATION)};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS rounds (first_set PRIMARY KEY, about);
    CREATE TABLE IF NOT EXISTS calls (block, call, actions, checksum, PRIMARY KEY (block, call));
    CREATE TABLE IF NOT EXISTS states (block, agent, call, state, PRIMARY KEY (block, agent));
    CREATE TABLE IF NOT EXISTS replies (block, call, counts, PRIMARY KEY (block, call));
    CREATE TABLE IF NOT EXISTS provisional (block PRIMARY KEY);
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


def begin(
    path: PathLike, first_set: int, fixtures: list[dict[str, object]], unvouched: Sequence[str]
) -> str:
    """Start the journal of these fixtures, or check that it is theirs. Return its full path.

    Args:
        unvouched: the names of the agents that run a user's code, unless the user has said that
            they are the journal's. Nothing else could tell: a function may ask any model.
    """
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
            added = "INSERT OR IGNORE INTO rounds VALUES (?, ?)", (first_set, _json(about))
            is_new = journal.execute(*added).rowcount
        found = journal.execute("SELECT about FROM rounds WHERE first_set = ?", (first_set,))
        stored = _parsed(found.fetchone()[0])
        has_moves = not is_new and journal.execute("SELECT 1 FROM calls").fetchone()
    if others := [key for key in about if _json(about[key]) != _json(stored.get(key))]:
        raise PresidentError(
            f"{path} is the journal of another run: it differs in {', '.join(others)}. Repeat "
            "that run's call, or choose another name."
        )
    if has_moves and unvouched:
        raise PresidentError(
            f"{path} holds the moves of an agent called {unvouched[0]}, and cannot tell whether "
            "your code is still that agent. If it is, go on with same_agents=True, or "
            "--same-agents. Otherwise choose another name for the journal."
        )
    return path


def mark_provisional(path: str, block: str, provisional: bool) -> None:
    """Note whether a block's moves are from copies of its agents that may lack their state."""
    add, remove = "REPLACE INTO provisional VALUES (?)", "DELETE FROM provisional WHERE block = ?"
    with connected(path) as journal, journal:
        journal.execute(add if provisional else remove, (block,))


def drop_provisional(path: str, block: str) -> None:
    """Forget a block's moves if they are provisional, so that the agents themselves make them."""
    with connected(path) as journal, journal:
        if journal.execute("DELETE FROM provisional WHERE block = ?", (block,)).rowcount:
            for table in ("calls", "states", "replies"):
                journal.execute(f"DELETE FROM {table} WHERE block = ?", (block,))


def _runs_of(values: Iterable[object]) -> list[object]:
    """Drop the repeats in a row, so that another line-up is not also another seed."""
    return [value for value, _ in itertools.groupby(values)]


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
        self.saved = {(n, call): state for n, call, state in journal.execute(rows, (block,))}
        rows = "SELECT call, counts FROM replies WHERE block = ?"
        self.saved_replies = dict(journal.execute(rows, (block,)))
        self.states = {
            number: AgentState(seated.agent, runs_users_code(seated.agent))
            for number, seated in self.agents.items()
        }

    def ask(self, games: np.ndarray, who: np.ndarray | int = 0) -> np.ndarray:
        who, actions = np.broadcast_to(who, games.shape), np.empty(len(games), np.int64)
        for rows in self._calls(who):
            ask = self._replay if self.calls < len(self.answers) else self._ask_and_keep
            actions[rows] = ask(games[rows], who[rows])
            self.calls += 1
        return actions

    def _calls(self, who: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the rows of each call. All networks share one, as they do without a journal."""
        networks = np.isin(who, [n for n, s in self.agents.items() if s.featurizer])
        if networks.any():
            yield networks.nonzero()[0]
        for number in np.unique(who[~networks]).tolist():
            rows, agent = (who == number).nonzero()[0], self.agents[number].agent
            # A language model is paid by the row, so a failure must lose only the rows under way.
            size = agent.workers if isinstance(agent, TextAgent) else len(rows)
            yield from np.split(rows, range(size, len(rows), size))

    def _ask_and_keep(self, games: np.ndarray, who: np.ndarray) -> np.ndarray:
        """Ask the agents, and commit their moves (N,) and their states together."""
        seats = games, self.engine.to_act(games)
        replies_before = self.replies[seats]
        actions = super().ask(games, who)
        if not self.substitute:
            self.vet(games, actions, who)
        stored = actions.clip(-1, 2**15 - 1).astype("<i2").tobytes()
        replies = (self.replies[seats] - replies_before).astype(np.int8)
        states = []
        for number in np.unique(who).tolist():
            with blaming(self.agents[number].name):
                states.append((self.block, number, self.calls, _json(self.states[number].save())))
        with self.journal:
            call = self.block, self.calls, stored, _checksum(games, stored)
            self.journal.execute("INSERT INTO calls VALUES (?, ?, ?, ?)", call)
            self.journal.executemany("REPLACE INTO states VALUES (?, ?, ?, ?)", states)
            if replies.any():
                counts = self.block, self.calls, replies.tobytes()
                self.journal.execute("INSERT INTO replies VALUES (?, ?, ?)", counts)
        return actions

    def _replay(self, games: np.ndarray, who: np.ndarray) -> np.ndarray:
        """Return the journal's moves (N,), and give each agent its state after its last call."""
        stored, checksum = self.answers[self.calls]
        replies = self.saved_replies.get(self.calls, bytes(2 * len(games)))
        sound = isinstance(stored, bytes) and checksum == _checksum(games, stored)
        if not sound or not isinstance(replies, bytes) or len(replies) != 2 * len(games):
            raise sqlite3.DatabaseError("its moves do not fit these matches")
        self.note_asked(games)
        counts = np.frombuffer(replies, np.int8).reshape(-1, 2)
        self.replies[games, self.engine.to_act(games)] += counts
        for number in np.unique(who).tolist():
            if state := self.saved.get((number, self.calls)):
                self._give_back(number, _parsed(state))
        return np.frombuffer(stored, "<i2")

    def _give_back(self, number: int, state: dict[str, Any]) -> None:
        name = self.agents[number].name
        with blaming(name):
            lost = self.states[number].restore(state, self.agents[number].remembers)
        if lost:
            raise PresidentError(
                f"The journal cannot give {name} back {describe(lost[0])}, which changed as it "
                "played, so the result would not be that of an unbroken run. Give the agent "
                "`save_memory` and `load_memory`, and start a new journal. If that state does not "
                "affect its moves, they may do nothing, and this journal then goes on."
            )


def _checksum(games: np.ndarray, actions: bytes) -> int:
    return zlib.crc32(games.astype("<i4").tobytes() + actions)


def _json(value: object) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _parsed(text: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise sqlite3.DatabaseError("it is damaged") from None
