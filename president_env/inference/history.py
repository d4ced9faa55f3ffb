"""A batch of histories: reading them, and writing them into the logs of sampled worlds."""

import numpy as np
from numpy.typing import ArrayLike

from president_env.encoding.history import HISTORY_COLUMNS
from president_env.encoding.reader import Seen
from president_env.engine.checks import as_integers
from president_env.engine.engine import Engine, backend_of
from president_env.errors import PresidentError
from president_env.inference.faces import Faces, highest_cards, lowest_cards
from president_env.options import Rules, tributes
from president_env.rules import events
from president_env.rules.cards import JOKER
from president_env.rules.events import GAVE, HAND_SLOT, HEADER, NEXT_SLOT, TRIBUTE
from president_env.rules.exchange import giving_action
from president_env.rules.moves import LONGEST, faces_by_action

MISFIT = "The history is not that of the observations."


class History:
    """The histories of N observations, checked and cut to their T events.

    Attributes:
        kind: shape (N, T), like `seat`, `receiver` and `action`.
        cards: shape (N, T), the face of each event's cards; 0 for none, and for a hidden card.
        laid: the same for sets alone.
        by: shape (N, T, players), whose event it is.
        to: likewise, who got a card of the exchange.
        played: shape (N, players), the face of all the cards that each seat has laid.
    """

    def __init__(self, given: ArrayLike | None, seen: Seen) -> None:
        rows, n = as_integers("history", given), seen.encoding.players
        if rows.ndim != 3 or (len(rows), rows.shape[2]) != (len(seen), len(HISTORY_COLUMNS)):
            raise PresidentError(f"{MISFIT} Its shape is {rows.shape}.")
        self.seen, self.faces = seen, Faces(seen.encoding.suits)
        self.rows = rows = rows[:, : (rows[..., 0] >= 0).sum(axis=1).max(initial=1)]
        self.kind, self.seat, self.receiver, *_, self.action = np.moveaxis(rows, 2, 0)
        self.by, self.to = (seat[..., None] == np.arange(n) for seat in (self.seat, self.receiver))
        highest = events.FELL, n - 1, n - 1, JOKER, LONGEST, 15, 2, seen.encoding.actions - 1
        inside = (rows >= -1).all() and (rows <= highest).all()
        if not inside or (self.by.any(axis=2) != (self.kind >= 0)).any():
            raise PresidentError(MISFIT)
        self.cards = faces_by_action(seen.encoding.suits)[self.action] * (self.action >= 0)
        self.laid = self.cards * np.isin(self.kind, (events.PLAYED, events.SOCIAL))
        self.played = self.by_seat(self.laid)

    def by_seat(self, values: np.ndarray) -> np.ndarray:
        """Return the sums (N, players) of `values` (N, T) over each seat's own events."""
        return (values[..., None] * self.by).sum(axis=1)

    def is_whole(self, rules: Rules) -> np.ndarray:
        """Return whether each row (N,) holds its whole hand. An engine may begin to record late."""
        seen = self.seen
        played = seen.played() @ 16 ** np.arange(13 + seen.encoding.jokers)
        exchanged = (seen.seats["title"][:, 0] > 0) & any(tributes(rules))
        paid = (self.kind == TRIBUTE).any(axis=1)
        by_rank = Faces(suits=False).of(self.faces.cards(self.played))
        cut = (self.kind >= 0).sum(axis=1) >= seen.encoding.history_length
        return (by_rank == played).all(axis=1) & (paid == exchanged) & ~cut

    def passes(self) -> np.ndarray:
        """Return how many passes (N,) have followed the last play."""
        since = (self.laid != 0)[:, ::-1].cumsum(axis=1) == 0
        return (since & (self.kind == events.PASSED)[:, ::-1]).sum(axis=1)

    def write(self, engine: Engine, rows: np.ndarray, ends: np.ndarray | None = None) -> None:
        """Make these rows (G,), each up to its end, the logs of the engine's games.

        A card that the observer did not see is filled in from that game's own exchange.
        """
        backend, told = backend_of(engine), self.kind >= 0
        if told.shape[1] >= backend.log.shape[1] - HEADER:
            raise PresidentError(f"{MISFIT} It is too long.")
        cards, giver, receiver = self.faces.cards(self.cards), self.seat, self.receiver.clip(0)
        detail = events.move_detail(self.action.clip(0), cards, receiver)
        words = (events.pack_event(self.kind, giver, detail) * told)[rows]

        for kind, first_cards in ((TRIBUTE, highest_cards), (GAVE, lowest_cards)):
            hidden = (self.kind == kind) & (self.cards == 0)
            nth = ((hidden[..., None] & self.by).cumsum(axis=1) * self.by).sum(axis=2)
            games, at = hidden[rows].nonzero()
            event, tables = (rows[games], at), games * engine.rules.players
            # Of a supposed past turn, only the seat that acts has its cards right.
            seat, acting = backend.s.seat, receiver[event] == backend.s.game.turn[games]
            face = np.where(
                acting, seat.got[tables + receiver[event]], seat.gave[tables + giver[event]]
            )
            moved = self.faces.cards(face)
            card = first_cards(moved, nth[event]) ^ first_cards(moved, nth[event] - 1)
            action = giving_action(card, self.faces.suits)
            words[games, at] |= events.pack_event(0, 0, events.move_detail(action, card, 0))
        backend.log[:, HEADER : HEADER + words.shape[1]] = words
        backend.log[:, HAND_SLOT] = 0
        backend.log[:, NEXT_SLOT] = told.sum(axis=1)[rows] if ends is None else ends
