"""An agent's view of a position that a person describes in part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.agents.base import preferences
from president_env.agents.registry import Entrant
from president_env.engine.game import Game, new_game
from president_env.errors import PresidentError, whole_number
from president_env.options import Rules, suits_matter
from president_env.rules.cards import RANKS, card_name, card_names, split_cards
from president_env.rules.setup import Position

GUESSES = 32


class Advice(NamedTuple):
    moves: list[tuple[str, float]]  # likeliest first
    assumptions: list[str]


def advise(
    agent: Entrant,
    rules: Rules,
    hand: str,
    beat: str = "",
    played: str = "",
    cards: Sequence[int] | None = None,
    by: int | None = None,
) -> Advice:
    """`cards` are the others' hand sizes in turn order; number `by` of them laid `beat`."""
    own, top, gone = _take_cards(rules, hand, beat, played)
    if not own:
        raise PresidentError("Name the cards in your hand.")
    if len({card >> 2 for card in top}) > 1:
        raise PresidentError(f"{beat!r} is not a set: one to four cards of one rank (C4).")
    others, assumptions = rules.players - 1, ["It is a match's first hand: no titles or scores."]
    rest = [card for card in range(52) if card not in own + top + gone]
    if cards is None:
        total = len(rest) if played else min(len(rest), len(own) * others)
        cards = [len(part) for part in np.array_split(range(total), others)]
        assumptions.append(f"The others hold {', '.join(map(str, cards))} cards (--cards).")
    if len(cards) != others or min(cards) < 0 or not 0 < sum(cards) <= len(rest):
        raise PresidentError(
            f"Give the hand sizes of the {others} others, together from 1 to the "
            f"{len(rest)} cards that are left."
        )
    if top and by is None:
        assumptions.append("The player before you led the set to beat (--by).")
    owner = whole_number("by", others if by is None else by, 1, others) if top else 0
    if unknown := len(rest) - sum(cards):
        assumptions.append(
            f"{unknown} more cards have been played (--played): "
            f"this is the mean over {GUESSES} random guesses at which."
        )
    if unknown or gone:
        assumptions.append("Who played which earlier card is random, and no earlier pass counts.")

    rng, looks = np.random.default_rng(0), []
    for _ in range(GUESSES):
        *hands, spare = np.split(rng.permutation(np.array(rest, int)), np.cumsum(cards))
        piles = [own, *(pile.tolist() for pile in hands)]
        piles[owner] = piles[owner] + top
        game = _position(rules, piles, owner, top)
        observation, mask = game._look(0)
        history = game._tables.layout.seats(observation)["played"]
        for card in rng.permutation(gone + spare.tolist()).astype(int):
            dealt = history.sum(axis=1) + np.array([len(own), *cards])
            history[dealt.argmin(), card >> 2] += 1
        looks.append((observation, mask))
    odds = preferences(agent.build(0), *map(np.array, zip(*looks, strict=True))).mean(axis=0)
    moves = [(move, float(odds[action])) for move, action in game.legal_moves().items()]
    return Advice(sorted(moves, key=lambda move: -move[1]), assumptions)


def _take_cards(rules: Rules, *texts: str) -> list[list[int]]:
    """The cards of each text. Those typed without a suit get one that is free."""
    typed = [split_cards(text) for text in texts]
    named = [4 * rank + suit for cards in typed for rank, suit in cards if suit is not None]
    if twice := [card for card in set(named) if named.count(card) > 1]:
        raise PresidentError(f"The card {card_name(twice[0])} is named twice.")
    free = [[card for card in range(4 * r, 4 * r + 4) if card not in named] for r in range(13)]

    def take(rank: int, suit: int | None) -> int:
        if suit is not None:
            return 4 * rank + suit
        if suits_matter(rules):
            raise PresidentError(
                f"Suits matter at this table: write {RANKS[rank]}H, not {RANKS[rank]}."
            )
        if not free[rank]:
            raise PresidentError(f"More than four cards of rank {RANKS[rank]} are named.")
        return free[rank].pop()

    return [[take(*card) for card in cards] for cards in typed]


def _position(rules: Rules, piles: list[list[int]], owner: int, top: list[int]) -> Game:
    """Deal the piles; the owner leads `top`, and the others pass until it is our turn."""
    deal = tuple(sum(1 << card for card in pile) for pile in piles)
    game = new_game(rules, 0, Position(deals=(deal,), leader=owner))
    if top:
        game._play(game.action("".join(card_names(sum(1 << card for card in top)))))
        while game.player != 0 and game.to_beat():
            game._play(game.action("pass"))
        if not game.to_beat():
            raise PresidentError("Under these rules that set leaves nothing for you to beat.")
    return game
