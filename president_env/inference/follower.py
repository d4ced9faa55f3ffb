"""Following a hand that is refereed elsewhere, as one player sees it."""

from collections.abc import Sequence

import numpy as np

from president_env.card_text import card_names
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import Engine, backend_of
from president_env.errors import PresidentError
from president_env.options import Rules, opening_cards, tributes
from president_env.rules.cards import deck_of, in_rising_order, single_cards


class Follower:
    """An engine of one game at a suited table, in which only `player`'s cards are true.

    The other hands are stand-ins, and trade cards whenever a move shows where one lay. So the
    engine gives that player the very observations and history that the referee's would.
    """

    def __init__(self, rules: Rules, player: int) -> None:
        self.engine = Engine(1, rules, 0, "numpy", autoreset=False, history=True)
        self.rules, self.player = rules, player

    def deal(
        self,
        hand: int,
        sizes: Sequence[int],
        seating: Sequence[int],
        titles: Sequence[int] | None,
        scores: Sequence[int],
        number: int,
    ) -> None:
        """Start hand `number` of a match, from 0. Lists are by player, but for the turn order.

        `hand` is the player's word of cards, with any tribute to them. `sizes` are as dealt.
        """
        rules, hands, players = self.rules, [0] * len(sizes), list(range(len(sizes)))
        hands[self.player], place = hand, titles[self.player] if titles else len(sizes)
        if titles and place < 2:  # we take our highest cards for the tribute, from the lowest hand
            payer, due = titles.index(len(sizes) - 1 - place), tributes(rules)[place]
            hands[payer] = sum(self._rising(hand)[::-1][:due])
            hands[self.player] ^= hands[payer]
            players.insert(0, players.pop(payer))
        rest = self._rising(deck_of(rules) & ~hand)
        for player in players:
            wanted = sizes[player] - hands[player].bit_count()
            hands[player], rest = hands[player] | sum(rest[:wanted]), rest[wanted:]
        if rest or [cards.bit_count() for cards in hands] != list(sizes):
            raise PresidentError(f"Hands of {list(sizes)} cards do not fit ours and the deck.")
        position = {"seating": seating, "titles": titles, "scores": scores}
        self.engine.reset(0, position | {"deals": [list(map(card_names, hands))]})
        backend_of(self.engine).s.game.hand[0] = number

    def _rising(self, cards: int) -> list[int]:
        return [in_rising_order(card, True) for card in single_cards(in_rising_order(cards, True))]

    def cards(self, player: int) -> int:
        """Return a player's word of cards."""
        s = backend_of(self.engine).s
        return int(s.seat.hand[s.player.seat[player]])

    def lead_from(self, player: int) -> None:
        """Learn who leads the hand, and so holds the opening card (U8)."""
        backend = backend_of(self.engine)
        self._move_to(player, opening_cards(self.rules)[1])
        game, seat = backend.s.game, backend.s.player.seat[player]
        game.turn[0], game.leader[0], game.opener[0] = seat, seat, seat + 1
        backend.refresh()

    def step(self, action: int) -> None:
        """Make the move of whoever acts, with cards that they turn out to have held."""
        self._move_to(self.engine.player.item(), encoding_of(self.rules).moves[action].cards)
        self.engine.step([action])

    def _move_to(self, player: int, cards: int) -> None:
        """Trade with the other stand-ins until this one holds the cards, if that can be done."""
        backend, others = backend_of(self.engine), set(range(self.rules.players)) - {self.player}
        hands, seats = backend.s.seat.hand, backend.s.player.seat
        spare = single_cards(self.cards(player) & ~cards) * (player in others)
        for card, traded in zip(single_cards(cards & ~self.cards(player)), spare, strict=False):
            for holder in (other for other in others - {player} if self.cards(other) & card):
                hands[seats[np.array([holder, player])]] ^= card | traded
        backend.refresh()
