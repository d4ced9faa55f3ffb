"""All the hands at a table, as the critic reads them and as the beliefs must predict them."""

import numpy as np

from president_env.encoding.reader import Seen
from president_env.engine.engine import Engine
from president_env.networks.checkpoint import BELIEF
from president_env.networks.general import ranks_by_strength
from president_env.options import Rules
from president_env.rules.cards import JOKER, flags_by_rank

_AT_LEAST = np.tri(5, 4, -1, np.int8).view(np.uint32).ravel()  # by count: a flag for each size


def hands_shape(rules: Rules, by_strength: bool) -> tuple[int, int]:
    """Return the seats, and the entries for each, that `all_hands` gives."""
    return (1 + BELIEF[0], BELIEF[1]) if by_strength else (rules.players, 52)


def all_hands(engine: Engine, games: np.ndarray, seen: Seen, by_strength: bool) -> np.ndarray:
    """Return what each seat holds (N, seats, entries), in turn order from whoever acts.

    The entries are a flag for each set or, `by_strength`, the cards of each rank in the order that
    is in force, jokers last. That is the order of the beliefs, and it has eight seats at any table.
    """
    players, cards = engine.rules.players, engine.hidden(None, games)
    counts = flags_by_rank(cards)
    if not by_strength:
        return _AT_LEAST.take(counts).view(np.int8).reshape(len(games), players, 52)
    hands = np.zeros((len(games), *hands_shape(engine.rules, True)), np.int8)
    usual, turned = ranks_by_strength(np.arange(2), engine.rules.ranks)[:, :JOKER]
    mirrored = seen.reversed_for_the_trick
    hands[:, :players, :JOKER] = counts.take(usual, axis=2)
    hands[mirrored, :players, :JOKER] = counts[mirrored].take(turned, axis=2)
    if seen.encoding.jokers:
        hands[:, :players, JOKER] = cards[..., 52] + cards[..., 53]
    return hands
