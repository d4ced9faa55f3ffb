"""What every back end offers to `Engine`, and the part that is the same in all.

`games` is always a contiguous int64 array of games that exist. Where a method changes them, none
comes twice. Row `i` of an argument or a result belongs to game `games[i]`.
"""

import abc
import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.lists import lists_of
from president_env.encoding.versions import write_mask, write_observation
from president_env.options import Rules
from president_env.rules.events import HAND_SLOT, HEADER, NEXT_SLOT
from president_env.rules.legal import is_legal
from president_env.rules.ops import Games, Rows, each, first_row, portable, where
from president_env.rules.state import (
    GAME,
    GOES_ON,
    PLAYER,
    PRIVATE,
    Deals,
    Setup,
    State,
    field_names,
)
from president_env.rules.turn import take_turn

LANES = 16  # numba copies so many moves at once, so a buffer of them needs this much to spare
NOBODY = np.zeros(0, np.int64)  # as the players who observe: whoever is to act


class Script(NamedTuple):
    """An agent's `act` as portable code, which can play inside the compiled loop."""

    choose: Callable[..., Any]  # (at, t, settings, observations, masks, row) -> action
    settings: np.ndarray  # one record
    rules: Rules
    version: int
    act: Callable[..., Any]  # the function that it stands for


class Backend(abc.ABC):
    """A back end holds the state of a batch, and runs the rules on it. It trusts its indices."""

    name: ClassVar[str]
    s: State  # each field as an array, whatever the memory behind it

    def __init__(self, size: int, encoding: Encoding, log_size: int, threads: int) -> None:
        self.size, self.encoding, self.threads = size, encoding, threads
        self.everyone = np.arange(size, dtype=np.int64)
        self.log = np.zeros((size, log_size), np.int32)

    def configure(self, setup: np.ndarray, deals: np.ndarray) -> None:
        """Take one SETUP record, and the fixed deals as words (hands, players)."""
        self.t: Setup = attributes(setup)
        self.deals = deals

    @abc.abstractmethod
    def begin(self, games: np.ndarray, skip_forced: bool) -> None:
        """Start the matches that the games' keys and match numbers name."""

    @abc.abstractmethod
    def refresh(self) -> None:
        """Find who acts and what is legal in all games, after cards were written into the state."""

    @abc.abstractmethod
    def first_illegal(self, games: np.ndarray, actions: np.ndarray) -> int:
        """Return the row of the first illegal action, or -1. The actions may be any numbers."""

    @abc.abstractmethod
    def step(
        self, games: np.ndarray, actions: np.ndarray, restart: bool, skip_forced: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Make legal moves. Return the rewards (N, players), and which matches ended (N,)."""

    @abc.abstractmethod
    def outcome(self, games: np.ndarray, places: np.ndarray, scores: np.ndarray) -> None:
        """Fill two flat arrays, as `write_outcome` does."""

    @abc.abstractmethod
    def observe(self, encoding: Encoding, games: np.ndarray, players: np.ndarray) -> np.ndarray:
        """Return what `players` (N,) see, shape (N, D). With `NOBODY` it is whoever acts."""

    @abc.abstractmethod
    def masks(self, encoding: Encoding, games: np.ndarray) -> np.ndarray:
        """Return the masks (N, A) of whoever acts."""

    def legal_actions(self, games: np.ndarray) -> np.ndarray:
        """Return the legal actions as lists (N, K). A back end may have a quicker way."""
        return lists_of(self.masks(self.encoding, games))

    @abc.abstractmethod
    def single_turn(self, action: int) -> tuple[int, np.ndarray, np.ndarray]:
        """Run `turn_and_look`. Return its code, the observation (D,) and the mask (A,)."""

    @abc.abstractmethod
    def blocks(self) -> list[np.ndarray]:
        """Return the state's own memory, as arrays with an entry for each game."""

    def fields(self) -> dict[str, np.ndarray]:
        """Return the state by name, as views with a row a game. All back ends agree on it."""
        names = field_names(GAME), ("public", *PRIVATE), field_names(PLAYER)
        found = {}
        for part, fields in zip(("game", "seat", "player"), names, strict=True):
            for name in fields:
                values = getattr(getattr(self.s, part), name)
                shape = () if part == "game" else (self.encoding.players, *values.shape[1:])
                found[f"{part}.{name}"] = values.reshape(self.size, *shape)
        return found

    def copy_games(self, games: np.ndarray | slice, source: "Backend", chosen: np.ndarray) -> None:
        """Put the source's `chosen` games in the place of these."""
        if source.name == self.name:
            pairs = list(zip(self.blocks(), source.blocks(), strict=True))
        else:
            pairs = list(zip(self.fields().values(), source.fields().values(), strict=True))
        if self.log.size and source.log.size:
            pairs.append((self.log, source.log))
        for ours, theirs in pairs:
            ours[games] = theirs[chosen]

    def by_player(self, values: np.ndarray, games: np.ndarray) -> np.ndarray:
        """Return a field of the seats or the players, shape (N, players)."""
        return values.reshape(self.size, self.encoding.players)[games].astype(np.int64)

    def events(self, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the present hands' events, end to end: the row (E,) of each, and its word (E,)."""
        first, ring = self.log[games, HAND_SLOT].astype(np.int64), self.log.shape[1] - HEADER
        counts = (self.log[games, NEXT_SLOT] - first) % ring
        rows = np.arange(len(games)).repeat(counts)
        slots = np.arange(len(rows)) + (first - counts.cumsum() + counts)[rows]
        return rows, self.log[games[rows], HEADER + slots % ring]


@functools.lru_cache(maxsize=64)
def _attributes(kind: np.dtype, data: bytes) -> SimpleNamespace:
    values = np.frombuffer(data, kind)[0].item()
    return SimpleNamespace(**dict(zip(field_names(kind), values, strict=True)))


def attributes(record: np.ndarray) -> Any:
    """Return an array of one record as Python values, for portable code that is not compiled."""
    return _attributes(record.dtype, record.tobytes())


@portable
def write_outcome(
    s: State, t: Setup, g: Games, places: np.ndarray, scores: np.ndarray, row: Games
) -> None:
    """Write each player's score after the latest step, and their place or else -1."""
    ended = s.game.ended[g] != GOES_ON
    table = first_row(g, t.players)
    at = first_row(row, t.players)
    for player in each(t.players, g):
        ours = table + player
        places[at + player] = where(ended, s.player.last_place[ours], -1)
        scores[at + player] = where(ended, s.player.last_score[ours], s.player.score[ours])


@portable
def turn_and_look(
    s: State, t: Setup, at: Starts, deals: Deals, action: int, view: Rows, mask: Rows
) -> int:
    """Check and make a move in game 0, and write what the next player sees.

    Returns `4 * next player + what ended`, or -1 for an illegal move.
    """
    if not (0 <= action < t.actions and is_legal(s, t, 0, action)):
        return -1
    s.game.ended[0] = GOES_ON
    take_turn(s, t, deals, 0, action, False)
    write_observation(s, t, at, 0, s.game.turn[0], view, 0)
    write_mask(s, t, at, 0, mask, 0)
    return 4 * s.game.actor[0] + s.game.ended[0]
