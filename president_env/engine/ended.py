"""A finished hand as one seat saw it, read back from the log."""

from typing import NamedTuple

import numpy as np

from president_env.backends.base import Backend
from president_env.encoding.fields import Encoding
from president_env.encoding.history import write_history
from president_env.errors import PresidentError
from president_env.pickling import rebuild
from president_env.rules.events import (
    DEALT,
    HEADER,
    NEXT_SLOT,
    PLACED,
    WON,
    unpack_event,
    unpack_placing,
)


class EndedHand(NamedTuple):
    """N finished hands, each as one seat saw it. Seats count from that one, as they sat in it.

    Attributes:
        key: shape (N,), the seat's `Context.key`. From `Engine.ended_hand` it is the game's number.
        history: shape (N, T, k), the whole hand.
        places: by seat, 0 for the President. Shape (N, players), like the next two.
        scores: by seat, with this hand's points.
        players: the player in each seat.
        match_over: shape (N,), whether this hand ended its match.
    """

    key: np.ndarray
    history: np.ndarray
    places: np.ndarray
    scores: np.ndarray
    players: np.ndarray
    match_over: np.ndarray

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("EndedHand", *self)


def read_ended(
    backend: Backend, encoding: Encoding, games: np.ndarray, observers: np.ndarray
) -> EndedHand:
    """Return each game's latest finished hand. The next may be dealt, with other seats."""
    n, ring = encoding.players, backend.log.shape[1] - HEADER
    rows, slots = np.arange(len(games))[:, None], np.arange(ring)
    words = backend.log[
        games[:, None], HEADER + (backend.log[games, NEXT_SLOT, None] + slots) % ring
    ]
    kinds = unpack_event(words)[0]  # the oldest first
    end = ((kinds == PLACED) * slots).max(axis=1, keepdims=True)
    if not end.all():
        raise PresidentError(f"No hand has ended in game {games[end.argmin()]}.")
    # A slot that was never written is 0, which no event is.
    start = ((((kinds == DEALT) | (words == 0)) & (slots < end)) * slots).max(axis=1, keepdims=True)
    _, by_place, details = unpack_event(words[rows, end + np.arange(1 - n, 1)])
    places = by_place.argsort(axis=1)
    seats = unpack_placing(details)[1][rows, places]
    seats = (seats - seats[rows, observers[:, None]]) % n
    own = (start < slots) & (slots < end)
    players = seats.argsort(axis=1)
    return EndedHand(
        key=games.copy(),
        history=write_history(
            encoding, backend.t.blind_tribute, own.nonzero()[0], words[own], seats
        ),
        places=places[rows, players],
        scores=backend.by_player(backend.s.player.last_score, games)[rows, players],
        players=players,
        match_over=((kinds == WON) & (slots == end + 1)).any(axis=1),
    )
