"""The earlier turns of a hand, as the other seats would have seen them with other cards.

It is for tables where suits do not matter. Cards are `rank_counts` here, which add and subtract.
"""

from typing import Any

import numpy as np

from president_env.backends.base import attributes
from president_env.encoding.history import HISTORY_COLUMNS
from president_env.encoding.reader import Seen
from president_env.engine.checks import as_integers
from president_env.engine.engine import Engine, backend_of
from president_env.errors import IllegalMoveError, PresidentError
from president_env.options import Rules, tributes
from president_env.rules.cards import JOKER, rank_counts, sets_from_counts
from president_env.rules.dealing import pick_up_cards, retire_empty_hands
from president_env.rules.events import GAVE, PASSED, PLAYED, SOCIAL, TRIBUTE
from president_env.rules.setup import Position, make_payoff, make_setup
from president_env.rules.state import GIVE, OPEN

_MISFIT = "The history is not that of the observations."


class History:
    """`Engine.history`, checked. Its arrays are by position and event.

    Attributes:
        cards: of each event; 0 for none, and for a hidden card.
        laid: the same for sets alone.
        by: with a last axis of seats, whose event it is.
        to: likewise, who got a card of the exchange.
        played: by position and seat, all the cards laid.
    """

    def __init__(self, given: Any, seen: Seen) -> None:
        rows, n = as_integers("history", given), seen.encoding.players
        if rows.ndim != 3 or (len(rows), rows.shape[2]) != (len(seen), len(HISTORY_COLUMNS)):
            raise PresidentError(f"{_MISFIT} Its shape is {rows.shape}.")
        self.rows = rows = rows[:, : (rows[..., 0] >= 0).sum(axis=1).max(initial=1)]
        self.kind, self.seat, receiver, rank, count, _, jokers, self.action = rows.transpose(
            2, 0, 1
        )
        self.by, self.to = (seats[..., None] == np.arange(n) for seats in (self.seat, receiver))
        if (self.by.any(axis=2) != (self.kind >= 0)).any():
            raise PresidentError(_MISFIT)
        self.cards = ((count - jokers << 4 * rank.clip(0)) + (jokers << 4 * JOKER)) * (rank >= 0)
        self.laid = self.cards * np.isin(self.kind, (PLAYED, SOCIAL))
        self.played = self.by_seat(self.laid)

    def by_seat(self, values: np.ndarray) -> np.ndarray:
        """The sums over each seat's own events."""
        return (values[..., None] * self.by).sum(axis=1)

    def is_whole(self, seen: Seen, rules: Rules) -> np.ndarray:
        """It is not if the engine began to record in the middle of the hand."""
        played = seen.played() @ (1 << 4 * np.arange(13 + seen.encoding.jokers))
        exchanged = (seen.seats["title"][:, 0] > 0) & any(tributes(rules))
        paid = (self.kind == TRIBUTE).any(axis=1)
        return (self.played == played).all(axis=1) & (paid == exchanged)


class Past:
    """The other seats' moves that the observer saw, from a sampled world for each history.

    Attributes:
        position: of each of those turns. They are in the order of position, seat and time.
        seat: whose turn it was.
        event: its row in the history.
    """

    def __init__(self, worlds: Engine, history: History) -> None:
        rules, self._worlds = worlds.rules, worlds
        plays, gifts = np.isin(history.kind, (PLAYED, SOCIAL, PASSED)), history.kind == GAVE
        turns = (plays | gifts) & (history.seat > 0) & (history.action >= 0)
        self.position, self.seat, self.event = (
            turns[:, None] & history.by.swapaxes(1, 2)
        ).nonzero()
        if not len(self.position):
            return

        start = self._before_the_lead(history, plays.argmax(axis=1))
        self._turns = engine = start[self.position]
        for event in np.flatnonzero(plays.any(axis=0)):
            if len(later := ((self.event > event) & plays[self.position, event]).nonzero()[0]):
                try:
                    engine.step(history.action[self.position[later], event], later)
                except IllegalMoveError:
                    raise PresidentError(_MISFIT) from None

        # At the turn of a gift, it and the later gifts are still owed.
        s, giving = backend_of(engine).s, gifts[self.position, self.event].nonzero()[0]
        rows, chairs = (
            self.position[giving],
            giving[:, None] * rules.players + np.arange(rules.players),
        )
        to_come = gifts[rows] & (np.arange(gifts.shape[1]) >= self.event[giving, None])
        owed, due = (
            (to_come[..., None] & who[rows]).sum(1, np.int8) for who in (history.by, history.to)
        )
        s.seat.owed[chairs] += owed
        s.seat.cards[chairs] += owed - due
        s.game.phase[giving], s.game.turn[:] = GIVE, self.seat

    def _before_the_lead(self, history: History, events: np.ndarray) -> Engine:
        """`events` are those of the first leads."""
        played = history.played
        start, rules = self._worlds[:], self._worlds.rules
        t = attributes(make_setup(rules, make_payoff(rules, "points", 0), Position(), False))
        start.skip_forced, s, games = False, backend_of(start).s, backend_of(start).everyone
        titles, owed = s.seat.title.copy(), s.seat.owed.copy()
        s.player.dealt[:] = _dealt(rank_counts(s.seat.hand).reshape(played.shape) + played)
        pick_up_cards(s, t, games)
        retire_empty_hands(s, t, games)
        s.seat.title[:], s.seat.owed[:], s.game.turn[:] = (
            titles,
            owed,
            history.seat[games, events].clip(0),
        )
        threes = history.laid[games, events] & 15 != 0
        s.game.phase[threes & (s.game.titled == 0) & (not t.draw)] = OPEN  # C3
        backend_of(start).refresh()
        return start

    def suppose(
        self, turns: np.ndarray, hand: np.ndarray, gave: np.ndarray, got: np.ndarray
    ) -> Engine:
        """A game at each of these turns, only to be observed: its other seats do not add up."""
        engine = self._turns[turns]
        chairs = np.arange(len(turns)) * engine.rules.players + self.seat[turns]
        return _with_cards(engine, chairs, sets_from_counts(hand), gave, got)

    def now(
        self, positions: np.ndarray, hands: np.ndarray, gave: np.ndarray, got: np.ndarray
    ) -> Engine:
        """Worlds of these positions in which the unseen cards lie differently. All are by seat."""
        cards = _dealt(hands), gave.ravel(), got.ravel()
        return _with_cards(self._worlds[positions], slice(None), *cards)


def _with_cards(
    engine: Engine, chairs: np.ndarray | slice, hand: np.ndarray, gave: np.ndarray, got: np.ndarray
) -> Engine:
    seat = backend_of(engine).s.seat
    seat.hand[chairs], seat.gave[chairs], seat.got[chairs] = hand, gave, got
    backend_of(engine).refresh()
    return engine


def _dealt(hands: np.ndarray) -> np.ndarray:
    """Cards for all seats, with none twice."""
    return np.diff(sets_from_counts(hands.cumsum(axis=1)), axis=1, prepend=0).ravel()
