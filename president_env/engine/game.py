"""`Game`: one match, in the words of the game."""

import dataclasses
import operator
from typing import Any, NamedTuple

import numpy as np

from president_env.encoding.notation import move_name, parse_move, set_name
from president_env.engine.refusal import legal_moves, refusal
from president_env.engine.tables import Tables
from president_env.errors import IllegalMoveError, PresidentError, brief
from president_env.options import Rules
from president_env.rules.cards import card_names
from president_env.rules.legal import cards_of
from president_env.rules.play_rules import play_rules_of
from president_env.rules.setup import Position
from president_env.rules.state import EMPTY, GIVE, PHASES
from president_env.rules.turn import MATCH_ENDED

CUP = 10  # D9: sips in a cup


class FinishedHand(NamedTuple):
    order: list[int]  # players by place
    sips: list[int]  # by player, in the match so far
    given: int = 0  # how many of its first moves gave cards back


class Game:
    """The match that an environment is playing. Lists are by player number."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._action_count = tables.layout.actions
        self._rewards = np.zeros(tables.rules.players, np.float32)
        self._ended = np.zeros(1, np.int8)
        self._origin: dict[str, Any] | None = None  # what `new_game` needs to start it again

    # For the environments and the other faces of the package.

    def _start(self, seed: int, match: int, position: Position, number: int = 0) -> None:
        self._tables.start(seed, np.array([number]), match, position)
        self._follow(position)
        self._origin = {"seed": seed, "position": position, "number": number, "match": match}

    def _follow(self, position: Position) -> None:
        """Take up the match that the tables have just started."""
        self._player, self._over = int(self._tables.s.game.actor[0]), self.phase == "over"
        if self.rules.opening == "draw" and not position.titles:
            position = dataclasses.replace(position, leader=self._player)  # as the draw fell
        self._position = position
        self._actions: list[list[int]] = [[]]  # by hand
        self._owed = int(self._tables.s.seat.owed.sum())
        self._deals: list[tuple[int, ...]] = [tuple(self._tables.s.player.dealt.tolist())]
        self._finished: list[FinishedHand] = []
        self._next_look: tuple[np.ndarray, np.ndarray] | None = None

    def _play(self, action: Any) -> list[float] | None:
        """Make a move, or raise and change nothing. Returns the rewards if a hand ends."""
        if type(action) is not int:
            action = as_action(action)
        code = -1
        if 0 <= action < self._action_count:
            code, view, mask = self._tables.backend.single_turn(action, self._rewards, self._ended)
        if code < 0:
            raise IllegalMoveError(refusal(self._tables, 0, action))
        self._player, self._next_look = code >> 2, (view, mask)
        self._actions[-1].append(action)
        return self._end_hand(code & 3 == MATCH_ENDED) if code & 3 else None

    def _check(self, action: int) -> None:
        self._tables.checked(self._tables.everyone, [action])

    def _end_hand(self, over: bool) -> list[float]:
        players = self._tables.s.player
        self._over = over
        self._finished.append(
            FinishedHand(players.order.tolist(), players.sips.tolist(), self._owed)
        )
        if not over:
            self._actions.append([])
            self._owed = int(self._tables.s.seat.owed.sum())
            self._deals.append(tuple(players.dealt.tolist()))
        rewards: list[float] = self._rewards.tolist()
        self._rewards[:] = 0
        return rewards

    def _look(self, player: int) -> tuple[np.ndarray, np.ndarray]:
        """A player's observation and mask, both new arrays."""
        look, tables = self._next_look, self._tables
        if player != self._player:
            mask = np.zeros(self._action_count, np.int8)
        elif look is None:
            mask = tables.masks(tables.everyone)[0]
        else:
            self._next_look = None
            return look
        return tables.observe(tables.everyone, player)[0], mask

    def _cards_of(self, action: int) -> list[str]:
        """The cards that a legal action plays or gives."""
        tables = self._tables
        if action >= tables.layout.pass_action:
            return []
        hand = int(tables.s.seat.hand[tables.s.game.turn[0]])
        return card_names(cards_of(tables.layout, hand, action)[0])

    def _revolution(self) -> bool:
        return bool(self._tables.s.game.revolution[0])

    def _by_player(self, by_seat: np.ndarray) -> list[Any]:
        return by_seat[self._tables.s.player.seat].tolist()

    def _players_in(self, seats: int) -> list[int]:
        return [player for seat, player in enumerate(self.seating()) if seats >> seat & 1]

    # The position.

    @property
    def rules(self) -> Rules:
        return self._tables.rules

    @property
    def player(self) -> int:
        """Who is to act."""
        return self._player

    @property
    def phase(self) -> str:
        """One of "open", "play", "give", "decree" and "over"."""
        return PHASES[self._tables.s.game.phase[0]]

    def legal_moves(self) -> dict[str, int]:
        """The action of each legal move, by the move's notation."""
        return legal_moves(self._tables, 0)

    def action(self, move: str) -> int:
        """The action of a move as people type it, legal or not."""
        return parse_move(self._tables.layout, move, self._tables.s.game.phase[0] == GIVE)

    def hands(self) -> list[list[str]]:
        """Everybody's cards, lowest first. Privileged: not for agents."""
        return [card_names(hand) for hand in self._by_player(self._tables.s.seat.hand)]

    def to_beat(self) -> str | None:
        """The set to beat, in notation, or None on an empty table."""
        game = self._tables.s.game
        if game.top[0] == EMPTY:
            return None
        if self._tables.layout.suits:
            return "".join(card_names(int(game.top_face[0])))
        return set_name(int(game.top[0]))

    def play_rules(self) -> dict[str, Any]:
        """The value that each play rule has now, after any decrees."""
        return play_rules_of(int(self._tables.s.game.play_rules[0]))

    def seating(self) -> list[int]:
        """The players in turn order."""
        return self._tables.s.seat.player.tolist()

    def titles(self) -> list[int] | None:
        """Each player's place in the last finished hand, 0 for the President; None before one."""
        s = self._tables.s
        return np.argsort(s.player.order).tolist() if s.game.titled[0] else None

    def scores(self) -> list[int]:
        return self._tables.s.player.score.tolist()

    def sips(self) -> list[int]:
        s = self._tables.s
        in_hand = 0 if self._over else np.array(self._by_player(s.seat.sips))
        return (s.player.sips + in_hand).tolist()

    def refills(self) -> list[int]:
        """D9: how many cups each player has refilled for the President and the Vice-President."""
        refills = [0] * self.rules.players
        first = FinishedHand(np.argsort(self._position.titles).tolist(), list(refills))
        sips_after = [*(hand.sips for hand in self._finished), self.sips()]
        for (order, before, _), after in zip([first, *self._finished], sips_after, strict=True):
            for holder in order[:2]:
                refills[order[-1]] += after[holder] // CUP - before[holder] // CUP
        return refills

    def _move_name(self, action: int) -> str:
        return move_name(self._tables.layout, action, self.phase == "give")


def as_action(action: Any) -> int:
    """One action, from a Python or numpy integer or an array of no dimensions."""
    try:
        if not isinstance(action, bool | np.bool_):
            return operator.index(action)
    except TypeError:
        pass
    raise PresidentError(f"An action must be one integer, not {brief(action)}.")


def new_game(
    rules: Rules,
    seed: int,
    position: Position,
    backend: str = "numpy",
    number: int = 0,
    match: int = 0,
) -> Game:
    """A game for reading and showing. numpy steps one game quickly, with nothing to compile."""
    game = Game(Tables(1, rules, backend))
    game._start(seed, match, position, number)
    return game
