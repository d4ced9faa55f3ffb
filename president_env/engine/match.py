"""`Match`: playing an engine of one game move by move, and keeping all that happens in it."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from president_env.card_text import card_names
from president_env.encoding.notation import move_name
from president_env.engine.checks import as_action
from president_env.engine.engine import Engine, backend_of, change_over
from president_env.engine.positions import read_position
from president_env.engine.refusal import broken_rule, refusal
from president_env.errors import IllegalMoveError
from president_env.options import Rules
from president_env.pickling import Picklable, Stored
from president_env.rules import events
from president_env.rules.events import HAND_SLOT, HEADER, NEXT_SLOT, unpack_event, unpack_move
from president_env.rules.legal import cards_of, order_reversed
from president_env.rules.setup import Position
from president_env.rules.state import MATCH_ENDED, OVER

THE_GAME = np.zeros(1, np.int64)  # as the `games` of an engine that has one


class Match(Picklable):
    """One match on an engine, which must be stepped only from here. `Game` reads it for users."""

    def __init__(self, engine: Engine) -> None:
        """Take the game up where it is. Only after `start` is its whole past known."""
        engine.start_history()
        self.engine, self.rules = engine, engine.rules
        self._attach()
        self._follow(None)

    def _attach(self) -> None:
        self.backend = backend_of(self.engine)
        self.encoding = self.backend.encoding

    def start(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start a match, with the arguments of `Engine.reset`."""
        try:
            self.engine.reset(seed, options)
        finally:
            self._attach()  # `auto` may have changed over
        self._follow(read_position(options, self.rules, warn=False))

    def _follow(self, position: Position | None) -> None:
        s = self.backend.s
        self.player, self.over = int(s.game.actor[0]), bool(s.game.phase[0] == OVER)
        if position and self.rules.opening == "draw" and not position.titles:
            position = dataclasses.replace(position, leader=self.player)  # as the draw fell
        self.position = position  # None if the match was taken up
        self.deals: list[list[int]] = [s.player.dealt.tolist()]  # by hand and player
        self.seatings: list[list[int]] = [s.seat.player.tolist()]  # by hand, the turn order
        self._finished: list[list[int]] = []  # the events of each hand before the present one
        self._hand_slot: int = self.backend.log.item(HAND_SLOT)
        self._next_look: tuple[np.ndarray, np.ndarray] | None = None

    def play(self, action: Any) -> list[float] | None:
        """Make a move, or raise and change nothing. Return the rewards if a hand ends."""
        if type(action) is not int:
            action = as_action(action)
        code = -1
        if 0 <= action < self.encoding.actions:
            code, view, mask = self.backend.single_turn(action)
        if code < 0:
            raise IllegalMoveError(refusal(self.backend, self.rules, 0, action))
        self.player, self._next_look = code >> 2, (view, mask)
        return self._end_hand(code & 3 == MATCH_ENDED) if code & 3 else None

    def _end_hand(self, over: bool) -> list[float]:
        change_over(self.engine)
        self._attach()
        self.over, players = over, self.backend.s.player
        if not over:
            self._finished.append(self._events_until(HAND_SLOT))
            self._hand_slot = self.backend.log.item(HAND_SLOT)
            self.deals.append(players.dealt.tolist())
            self.seatings.append(self.backend.s.seat.player.tolist())
        return players.reward.tolist()

    def _events_until(self, marker: int) -> list[int]:
        log = self.backend.log[0]
        start, stop = HEADER + self._hand_slot, HEADER + log.item(marker)
        if start <= stop:
            return log[start:stop].tolist()
        return log[start:].tolist() + log[HEADER:stop].tolist()

    @property
    def hands_finished(self) -> int:
        return int(self.backend.s.game.hand[0])

    def look(self, player: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a player's observation (D,) and mask (A,), both new arrays."""
        look = self._next_look
        if player != self.player:
            mask = np.zeros(self.encoding.actions, np.int8)
        elif look is None:
            mask = self.engine.action_mask()[0]
        else:
            self._next_look = None
            return look
        return self.engine.observe(player)[0], mask

    def events(self) -> list[list[int]]:
        """Return the words that the rules have recorded, by hand. They hold hidden cards."""
        return [*self._finished, self._events_until(NEXT_SLOT)]

    def players_in(self, kind: int) -> Iterator[list[int]]:
        """Yield the players of each event of this kind, by hand."""
        for hand in self.events():
            yield [player for found, player, _ in map(unpack_event, hand) if found == kind]

    def moves(self) -> list[list[str]]:
        """Return the moves in notation, by hand."""
        return [
            [
                move_name(self.encoding, unpack_move(detail)[0], kind == events.GAVE)
                for kind, _, detail in map(unpack_event, hand)
                if kind in events.MOVES
            ]
            for hand in self.events()
        ]

    def check(self, action: int) -> None:
        """Raise what `play` would."""
        if self.backend.first_illegal(self.backend.everyone, np.array([action], np.int64)) >= 0:
            raise IllegalMoveError(refusal(self.backend, self.rules, 0, action))

    def broken_rule(self, action: int) -> str:
        """Name the rule that an illegal action breaks."""
        return broken_rule(self.backend, self.rules, 0, action)

    def cards_of(self, action: int) -> list[str]:
        """Return the cards that a legal action plays or gives."""
        s = self.backend.s
        if not self.encoding.moves[action].size:
            return []
        return card_names(cards_of(self.backend.t, int(s.seat.hand[s.game.turn[0]]), action)[0])

    @property
    def reversed(self) -> bool:
        """Whether low ranks beat high ones now."""
        return bool(order_reversed(self.backend.s, self.backend.t, 0))

    def by_player(self, field: str) -> list[int]:
        """Return a field of the seats."""
        s = self.backend.s
        return getattr(s.seat, field)[s.player.seat].tolist()

    def players_with(self, field: str) -> list[int]:
        """Return the players whose seats a field of the game marks, such as "passed"."""
        seats = self.number(field)
        return [
            p for seat, p in enumerate(self.backend.s.seat.player.tolist()) if seats >> seat & 1
        ]

    def number(self, field: str) -> int:
        """Return a field of the game."""
        return int(getattr(self.backend.s.game, field)[0])

    def _state(self) -> Stored:
        kept = {k: v for k, v in vars(self).items() if k not in ("backend", "encoding")}
        return kept | {"_next_look": None}

    def _restore(self, state: Stored) -> None:
        super()._restore(state)
        self._attach()


def new_match(
    rules: Rules,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    backend: str = "numpy",
    **settings: Any,
) -> Match:
    """Make a match for reading and showing, on numpy, which has nothing to compile."""
    match = Match(Engine(1, rules, seed, backend, history=True, **settings))
    match.start(seed, options)
    return match
