"""The earlier turns of a hand, as the other seats would have seen them with other cards."""

import numpy as np

from president_env.engine.engine import Engine, backend_of
from president_env.errors import IllegalMoveError, PresidentError
from president_env.inference.history import MISFIT, History
from president_env.options import must_open_with_card, opening_cards
from president_env.rules.dealing import pick_up_cards, retire_empty_hands
from president_env.rules.events import GAVE, PASSED, PLAYED, SOCIAL
from president_env.rules.state import GIVE, OPEN


class Past:
    """The M moves of other seats that the observers saw, from one sampled world for each history.

    Cards are faces (see `faces.py`). The turns are in the order of position, seat and time.

    Attributes:
        position: shape (M,), the row of each turn.
        seat: shape (M,), whose turn it was.
        event: shape (M,), its place in the history.
        opener: shape (N,), the seat that has had to open with its card, or -1.
    """

    def __init__(self, worlds: Engine, history: History) -> None:
        rules, self._worlds, self._history = worlds.rules, worlds, history
        plays, gifts = np.isin(history.kind, (PLAYED, SOCIAL, PASSED)), history.kind == GAVE
        turns = (plays | gifts) & (history.seat > 0) & (history.action >= 0)
        by_seat = turns[:, None] & history.by.swapaxes(1, 2)
        self.position, self.seat, self.event = by_seat.nonzero()
        lead = np.arange(len(plays)), plays.argmax(axis=1)
        opening = history.laid[lead] & (opening_cards(rules)[0] if history.faces.suits else 15) != 0
        opening &= ~history.seen.seats["title"].any(axis=1) & must_open_with_card(rules)  # C3, U8
        self.opener = np.where(opening, history.seat[lead], -1)
        if not len(self.position):
            return

        self._turns = engine = self._before_the_lead(history.seat[lead].clip(0))[self.position]
        for event in np.flatnonzero(plays.any(axis=0)):
            if len(later := ((self.event > event) & plays[self.position, event]).nonzero()[0]):
                try:
                    engine.step(history.action[self.position[later], event], later)
                except IllegalMoveError:
                    raise PresidentError(MISFIT) from None

        # At the turn of a gift, it and the later gifts are still owed.
        s, giving = backend_of(engine).s, gifts[self.position, self.event].nonzero()[0]
        rows = self.position[giving]
        chairs = giving[:, None] * rules.players + np.arange(rules.players)
        to_come = gifts[rows] & (np.arange(gifts.shape[1]) >= self.event[giving, None])
        owed, due = (
            (to_come[..., None] & who[rows]).sum(1, np.int8) for who in (history.by, history.to)
        )
        s.seat.owed[chairs] += owed
        s.seat.cards[chairs] += owed - due
        s.game.phase[giving], s.game.turn[:] = GIVE, self.seat

    def _before_the_lead(self, leaders: np.ndarray) -> Engine:
        played, faces = self._history.played, self._history.faces
        start = self._worlds[:]
        start.skip_forced, backend = False, backend_of(start)
        s, t, games = backend.s, backend.t, backend.everyone
        titles, owed = s.seat.title.copy(), s.seat.owed.copy()
        whole_hands = faces.of(s.seat.hand).reshape(played.shape) + played
        s.player.dealt[:] = faces.dealt(whole_hands).ravel()
        pick_up_cards(s, t, games)
        retire_empty_hands(s, t, games)
        s.seat.title[:], s.seat.owed[:], s.game.turn[:] = titles, owed, leaders
        s.game.phase[self.opener >= 0] = OPEN
        backend.refresh()
        return start

    def suppose(
        self, turns: np.ndarray, hand: np.ndarray, gave: np.ndarray, got: np.ndarray
    ) -> Engine:
        """Make a game at each of these turns, only to be observed: other seats do not add up."""
        engine = self._turns[turns]
        chairs = np.arange(len(turns)) * engine.rules.players + self.seat[turns]
        cards = self._history.faces.cards(hand), gave, got
        return self._with_cards(engine, chairs, cards, self.position[turns], self.event[turns])

    def now(
        self, positions: np.ndarray, hands: np.ndarray, gave: np.ndarray, got: np.ndarray
    ) -> Engine:
        """Make worlds of these positions (G,) with other hidden cards, all (G, players)."""
        cards = self._history.faces.dealt(hands).ravel(), gave.ravel(), got.ravel()
        return self._with_cards(self._worlds[positions], slice(None), cards, positions, None)

    def _with_cards(
        self,
        engine: Engine,
        chairs: np.ndarray | slice,
        cards: tuple[np.ndarray, np.ndarray, np.ndarray],
        positions: np.ndarray,
        ends: np.ndarray | None,
    ) -> Engine:
        backend = backend_of(engine)
        seat = backend.s.seat
        seat.hand[chairs], seat.gave[chairs], seat.got[chairs] = cards
        backend.refresh()
        if backend.log.size:
            self._history.write(engine, positions, ends)
        return engine
