"""Checking the numbers that callers hand in, before any of them is used as an index."""

import operator
import threading
from typing import Any, TypeAlias

import numpy as np
import psutil
from numpy.typing import ArrayLike

from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, brief
from president_env.pickling import rebuild
from president_env.rules.state import GAME, PLAYER, SEAT, field_names

GamesLike: TypeAlias = ArrayLike | slice | None  # game numbers, one number, or a mask of the batch
_INT64 = np.dtype(np.int64)


class Lock(type(threading.RLock())):  # type: ignore[misc]
    """A lock that makes threads take turns at one object. A copy or a pickle gets a new one."""

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("Lock",)


def as_integers(name: str, given: object) -> np.ndarray:
    """Return a new int64 array, which nobody can change between its check and its use."""
    if type(given) is np.ndarray and given.dtype is _INT64:
        return given.copy()
    try:
        array = np.asarray(given)
    except (ValueError, TypeError):
        raise PresidentError(f"{name} must be an array of integers, not {brief(given)}.") from None
    if array.dtype.kind not in "iu" and array.size:
        raise PresidentError(f"{name} must be integers, not {array.dtype} of shape {array.shape}.")
    if array.dtype == np.uint64:
        array = np.minimum(array, np.uint64(2**63 - 1))  # so that none turns negative
    return array.astype(np.int64, order="C")


def as_actions(actions: object, count: int) -> np.ndarray:
    """Return `count` actions as a new int64 array. They may still be out of range."""
    array = as_integers("Actions", actions)
    if array.shape != (count,):
        raise PresidentError(f"Expected one action a game, shape ({count},), not {array.shape}.")
    return array


def as_action(action: Any) -> int:
    """Read one action, from a Python or numpy integer or an array of no dimensions."""
    try:
        if not isinstance(action, bool | np.bool_):
            return operator.index(action)
    except TypeError:
        pass
    raise PresidentError(f"An action must be one integer, not {brief(action)}.")


def as_games(games: GamesLike, size: int, distinct: bool = False) -> np.ndarray:
    """Read game numbers (N,) from an array, a list, one number, a slice or a mask of the batch."""
    if isinstance(games, slice):
        return np.arange(*games.indices(size), dtype=np.int64)
    if isinstance(games, list) and games and isinstance(games[0], bool | np.bool_):
        games = np.array(games)
    if isinstance(games, np.ndarray) and games.dtype == bool:
        if games.shape != (size,):
            raise PresidentError(f"A mask of games has shape ({size},), not {games.shape}.")
        games = games.nonzero()[0]
    games = as_integers("games", games)
    if games.ndim != 1:
        if games.ndim:
            raise PresidentError(f"games must be a list of numbers, not of shape {games.shape}.")
        games = games.reshape(1)
    check_below("Game", games, size)
    if distinct and np.count_nonzero(games[1:] <= games[:-1]):
        ordered = np.sort(games)
        if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
            raise PresidentError(f"Game {twice[0]} is named twice.")
    return games


def as_seats(seats: ArrayLike, shape: tuple[int, int], agents: int) -> np.ndarray:
    """Read each player's agent (N, players), or -1. One row serves for all games."""
    seats = as_integers("seats", seats)
    if seats.shape not in (shape, shape[1:]):
        raise PresidentError(f"seats must have shape {shape} or {shape[1:]}, not {seats.shape}.")
    if seats.size and not -1 <= seats.flat[seats.argmin()] <= seats.flat[seats.argmax()] < agents:
        raise PresidentError(f"Each of seats is -1, or the index of one of the {agents} agents.")
    return seats if seats.ndim == 2 else np.tile(seats, (shape[0], 1))


def check_below(name: str, numbers: np.ndarray, limit: int) -> None:
    """Raise unless each of the int64 `numbers` is from 0 to below `limit`."""
    unsigned = numbers.view(np.uint64)
    if len(numbers) and unsigned.item(worst := unsigned.argmax()) >= limit:
        raise PresidentError(f"{name} {numbers[worst]} is out of range 0 to {limit - 1}.")


def check_memory(size: int, encoding: Encoding, log_size: int) -> None:
    """Refuse a batch that would not fit in the free memory."""
    by_chair = len(field_names(SEAT)) + len(field_names(PLAYER))
    state = 8 * (len(field_names(GAME)) + encoding.players * by_chair) + 4 * log_size  # at the most
    needed = size * (state + 2 * (encoding.size + encoding.actions))
    if needed > 2**26 and needed > (free := psutil.virtual_memory().available):
        raise PresidentError(
            f"{size:,} games need about {needed / 2**30:,.1f} GiB of memory, "
            f"and {free / 2**30:,.1f} GiB are free. Use a smaller batch."
        )
