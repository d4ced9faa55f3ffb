"""`Game`: one match, in the words of the game."""

from typing import Any

import numpy as np

from president_env.card_text import card_names
from president_env.encoding.notation import move_name, parse_move, set_name
from president_env.engine.match import Match
from president_env.engine.refusal import legal_moves
from president_env.options import Rules
from president_env.pickling import Picklable
from president_env.rules.events import REFILLED
from president_env.rules.play_rules import play_rules_of
from president_env.rules.state import EMPTY, PHASES


class Game(Picklable):
    """The match that an environment is playing. Lists are by player number."""

    def __init__(self, match: Match) -> None:
        self._match = match

    @property
    def rules(self) -> Rules:
        """The rules that the match started with."""
        return self._match.rules

    @property
    def player(self) -> int:
        """Who is to act."""
        return self._match.player

    @property
    def phase(self) -> str:
        """One of "open", "play", "give", "decree" and "over"."""
        return PHASES[self._match.number("phase")]

    def legal_moves(self) -> dict[str, int]:
        """Return the action of each legal move, by the move's notation."""
        return legal_moves(self._match.backend, 0)

    def action(self, move: str) -> int:
        """Return the action of a move as people type it, legal or not."""
        return parse_move(self._match.encoding, move, self.phase == "give")

    def hands(self) -> list[list[str]]:
        """Return everybody's cards, lowest first. This is privileged, and not for agents."""
        return [card_names(hand) for hand in self._match.by_player("hand")]

    def to_beat(self) -> str | None:
        """Return the play to beat, in notation, or None on an empty table."""
        match = self._match
        if match.number("top") == EMPTY:
            return None
        if match.encoding.suits:
            return move_name(match.encoding, match.number("to_beat"))
        return set_name(match.number("top"))

    def locked(self) -> bool:
        """Return whether a play must have the suits of the one to beat (U6)."""
        return bool(self._match.number("locked"))

    def play_rules(self) -> dict[str, Any]:
        """Return the value that each play rule has now, after any decrees."""
        return play_rules_of(self._match.number("play_rules"))

    def seating(self) -> list[int]:
        """Return the players in turn order."""
        return self._match.engine.seating()[0].tolist()

    def titles(self) -> list[int] | None:
        """Return each player's place in the last hand, 0 for the President, or None before one."""
        order = self._match.backend.s.player.order
        return np.argsort(order).tolist() if self._match.number("titled") else None

    def scores(self) -> list[int]:
        """Return the points so far."""
        return self._match.engine.scores()[0].tolist()

    def sips(self) -> list[int]:
        """Return the sips taken in this match (D8)."""
        in_hand = 0 if self._match.over else np.array(self._match.by_player("sips"))
        return (self._match.backend.s.player.sips + in_hand).tolist()

    def refills(self) -> list[int]:
        """Return the cups that each player has refilled for the top two titles (D9)."""
        servers = [player for hand in self._match.players_in(REFILLED) for player in hand]
        return [servers.count(player) for player in range(self.rules.players)]


def match_of(game: Game) -> Match:
    """Return the match behind a game, to show or record it. A `Game` offers no way to move."""
    return game._match
