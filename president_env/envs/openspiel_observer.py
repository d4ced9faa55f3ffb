"""The states of the OpenSpiel game as strings and tensors. Needs the `openspiel` extra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from president_env.card_text import RANK_NAMES, card_name
from president_env.encoding.notation import move_name
from president_env.encoding.seat_view import read_observation
from president_env.engine.deals import Deals
from president_env.errors import require

Private: Any = require("pyspiel", "openspiel").PrivateInfoType


def kind_name(deals: Deals, kind: int) -> str:
    """Return a kind's name: its card where suits are visible, and otherwise its rank."""
    return card_name(kind) if deals.encoding.suits else RANK_NAMES[kind]


def cards_text(deals: Deals, counts: np.ndarray) -> str:
    """Write a hand from its counts (kinds,)."""
    return "".join(kind_name(deals, kind) * n for kind, n in enumerate(counts.tolist()))


def moves_text(deals: Deals, moves: Sequence[tuple[int, int]]) -> str:
    return " |" + "".join(f" {move_name(deals.encoding, action)}" for _, action in moves)


class Observer:
    """What an `IIGObservationType` asks for. By default that is our own observation.

    Any other is made of a private part, the cards as they were dealt, and a public part, the sizes
    of the hands and the moves so far.
    """

    def __init__(self, deals: Deals, longest_game: int, asked: Any) -> None:
        self.deals, self.kinds, n = deals, deals.supply.nonzero()[0], deals.rules.players
        self.public = not asked or asked.public_info
        self.private = asked.private_info if asked else Private.SINGLE_PLAYER
        own = self.private == Private.SINGLE_PLAYER
        self.ours = own and self.public and not (asked and asked.perfect_recall)
        parts = {
            "observation": (self.ours, (deals.encoding.size,)),
            "player": (own, (n,)),
            "sizes": (self.public, (n,)),
            "dealt": (self.private != Private.NONE, (n,) * (not own) + (len(self.kinds),)),
            "moves": (self.public, (longest_game, 1 + len(self.kinds))),  # a pass, or cards by kind
            # By move: 2 + the rank and 1 + the suit that its joker is declared as.
            "declared": (
                self.public and deals.encoding.suits and deals.encoding.jokers,
                (longest_game, 2),
            ),
        }
        shapes = {name: shape for name, (shown, shape) in parts.items() if shown}
        shapes = {"observation": shapes["observation"]} if self.ours else shapes
        ends = np.cumsum([0, *map(np.prod, shapes.values())])
        self.tensor = np.zeros(ends[-1], np.float32)
        self.dict = {
            name: self.tensor[start:end].reshape(shape)
            for (name, shape), start, end in zip(shapes.items(), ends, ends[1:], strict=False)
        }

    def set_from(self, state: Any, player: int) -> None:
        self.tensor[:], node = 0, state.node
        if not node.dealt:
            return
        if self.ours:
            self.tensor[:] = node.engine().observe(player)[0]
            return
        if self.private == Private.SINGLE_PLAYER:
            self.dict["player"][player] = 1
            self.dict["dealt"][:] = node.counts[player, self.kinds]
        elif self.private == Private.ALL_PLAYERS:
            self.dict["dealt"][:] = node.counts[:, self.kinds]
        if self.public:
            self.dict["sizes"][:] = node.sizes
            for row, (_, action) in zip(self.dict["moves"], node.moves, strict=False):
                row[0] = action == self.deals.encoding.pass_action
                row[1:] = self.deals.laid(action)[self.kinds]
            for row, (_, action) in zip(self.dict.get("declared", ()), node.moves, strict=False):
                row[:] = np.add(self.deals.encoding.moves[action].declared or (-2, -1), (2, 1))

    def string_from(self, state: Any, player: int) -> str:
        node, deals = state.node, self.deals
        who = f"player {player}" if self.private == Private.SINGLE_PLAYER else "the table"
        if not node.dealt:
            return f"{who} waits for the deal"
        if self.ours:
            return str(read_observation(node.engine().observe(player)[0], None, deals.rules))
        hands = {Private.SINGLE_PLAYER: node.counts[[player]], Private.ALL_PLAYERS: node.counts}
        cards = " / ".join(cards_text(deals, held) for held in hands.get(self.private, ()))
        if not self.public:
            return f"{who}: {cards}"
        return f"{who} of {node.sizes.tolist()}: {cards}{moves_text(deals, node.moves)}"
