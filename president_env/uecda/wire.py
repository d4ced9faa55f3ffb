"""The messages of UECda's protocol, version 20070. docs/daihinmin.md has their order.

A message is one number, or a *grid* of 8 rows of 15. Its first five rows hold cards, and the next
two the state of the hand. Every number is 32 bits, big-endian.
"""

import functools
import socket
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.encoding.reader import as_word
from president_env.errors import PresidentError
from president_env.options import Rules, make_rules
from president_env.rules.cards import DECK, JOKER, card_flags
from president_env.rules.moves import LONE_JOKER, Move, move_table, pass_action

HOST, PORT, VERSION = "127.0.0.1", 42485, 20070
PLAYERS, HANDS = 5, 100
PASS = pass_action(suits=True)
ACCEPTED, REFUSED = 9, 8  # the referee's answer to a move. A pass on cards is answered as refused.
GOES_ON, HAND_OVER, ALL_OVER = range(3)
NOBODY = 6  # is to move, in the grid that opens a hand

_NUMBER, _SHAPE = np.dtype(">i4"), (8, 15)
_ROWS = np.array([2, 3, 1, 0])  # of our suits ♦ ♣ ♥ ♠
_CARD, _JOKER = 1, 2  # in a cell
_NAME_LENGTH = 13


def contest_rules(hands: int = HANDS) -> Rules:
    """Return the one set of rules that the protocol can carry, for matches of so many hands."""
    return make_rules("daihinmin", max_hands=hands)


class PeerError(PresidentError):
    """The other end stalled, sent nonsense or left. The message names it."""


class Status(NamedTuple):
    """Rows 5 and 6 of a grid from the referee. Lists are by player, but for the seating."""

    sizes: Sequence[int]
    titles: Sequence[int]  # the places in the hand before; all 0 in a match's first
    seating: Sequence[int]
    opening: bool = False  # the grid opens a hand
    to_give: int = 0
    your_turn: bool = False
    mover: int = NOBODY
    empty: bool = False  # the table is
    revolution: bool = False
    locked: bool = False

    @classmethod
    def of(cls, grid: np.ndarray) -> "Status":
        """Read the state out of a grid."""
        opening, to_give, your_turn, mover, empty, _, revolution, locked = grid[5, :8].tolist()
        sizes, titles, seating = grid[6].reshape(3, PLAYERS).tolist()
        return cls(
            sizes, titles, seating, opening, to_give, your_turn, mover, empty, revolution, locked
        )

    def on(self, cards: np.ndarray) -> np.ndarray:
        """Return a grid with these cards and this state."""
        grid = blank_grid()
        grid[:5], grid[6] = cards[:5], [*self.sizes, *self.titles, *self.seating]
        grid[5, :5] = self.opening, self.to_give, self.your_turn, self.mover, self.empty
        grid[5, 6:8] = self.revolution, self.locked
        return grid


def blank_grid() -> np.ndarray:
    return np.zeros(_SHAPE, _NUMBER)


def greeting(name: str) -> np.ndarray:
    """Return a client's first message, with the protocol's version and its name."""
    grid, letters = blank_grid(), name.encode("ascii", "replace")[:_NAME_LENGTH]
    grid[0, 0], grid[1, : len(letters)] = VERSION, list(letters)
    return grid


def name_in(greeting: np.ndarray) -> str:
    """Return a client's name, with nothing in it that a terminal would obey."""
    letters = "".join(chr(c) if c == 0 or 32 <= c < 127 else "?" for c in greeting[1].tolist())
    return letters.partition("\0")[0].strip()


def hand_grid(cards: int) -> np.ndarray:
    """Return the grid of a word of cards, as a hand or a gift."""
    grid = blank_grid()
    grid[_ROWS, 1:14] = card_flags(np.array(cards)).reshape(13, 4).T
    grid[4, 1] = _JOKER * (cards >> 4 * JOKER)
    return grid


def cards_in(grid: np.ndarray) -> int:
    """Return the word of the cards in a grid, wherever its joker lies."""
    named = int(as_word((grid[_ROWS, 1:14] == _CARD).T.ravel()))
    return named | int((grid[:5] == _JOKER).any()) << 4 * JOKER


def move_grid(move: Move, reversed_order: bool = False) -> np.ndarray:
    """Return a play's grid, with its joker on the card that it stands for. A pass has no cards."""
    grid = hand_grid(move.cards & DECK)
    if move.declared:
        grid[_ROWS[move.declared[1]], move.declared[0] + 1] = _JOKER
    elif move.wild:
        grid[4, move.rank + 1] = _JOKER
    elif move.jokers:
        grid[0, 0 if reversed_order else 14] = _JOKER
    return grid


@functools.cache
def _actions() -> dict[bytes, int]:
    moves = enumerate(move_table(suits=True))
    return {move_grid(m)[:5].tobytes(): action for action, m in moves if m.kind != "decree"}


def action_in(grid: np.ndarray) -> int:
    """Return the action that a grid plays, or -1 if its cards are no play."""
    if np.count_nonzero(grid[:5]) == 1 and (grid[:4] == _JOKER).any():
        return LONE_JOKER
    return _actions().get(grid[:5].tobytes(), -1)


class Link:
    """A connection to the peer called `name`, who has so many `seconds` for each message."""

    def __init__(self, connection: socket.socket, name: str, seconds: float | None) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.connection, self.name, self.seconds = connection, name, seconds

    def send(self, *messages: np.ndarray | int) -> None:
        """Send them in one write, since the contest's referee reads a grid in one call."""
        try:
            self.connection.settimeout(self.seconds)
            self.connection.sendall(b"".join(np.asarray(m, _NUMBER).tobytes() for m in messages))
        except OSError as error:
            raise self._lost(error) from None

    def number(self) -> int:
        """Receive one number."""
        return self._read(1).item()

    def grid(self) -> np.ndarray:
        """Receive one grid, of shape (8, 15)."""
        return self._read(_SHAPE[0] * _SHAPE[1]).reshape(_SHAPE)

    def cards(self) -> np.ndarray:
        """Receive a grid, whose first five rows must hold nothing but cards."""
        if not np.isin((grid := self.grid())[:5], (0, _CARD, _JOKER)).all():
            raise self.nonsense("numbers that are no cards")
        return grid

    def nonsense(self, what: str) -> PeerError:
        """Return the error that blames the peer for `what` it sent."""
        return PeerError(f"{self.name} sent nonsense: {what}.")

    def _read(self, count: int) -> np.ndarray:
        data, size, started = b"", count * _NUMBER.itemsize, time.monotonic()
        try:
            while len(data) < size:
                left = self.seconds and max(self.seconds - (time.monotonic() - started), 1e-3)
                self.connection.settimeout(left)
                if not (more := self.connection.recv(size - len(data))):
                    raise ConnectionResetError
                data += more
        except OSError as error:
            raise self._lost(error) from None
        return np.frombuffer(data, _NUMBER)

    def _lost(self, error: OSError) -> PeerError:
        if isinstance(error, TimeoutError):
            return PeerError(f"{self.name} stalled for {self.seconds:g} seconds.")
        return PeerError(f"{self.name} left.")
