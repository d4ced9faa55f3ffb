"""Reading the position that `reset(options=...)` asks for."""

import difflib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.card_text import card_names, parse_cards
from president_env.encoding.reader import as_word
from president_env.errors import PresidentError, brief, whole_number
from president_env.options import MAX_SCORE, Rules
from president_env.rules.cards import deck_of
from president_env.rules.setup import Position
from president_env.rules.state import RANDOM_DEAL

KEYS = ("deals", "titles", "scores", "leader", "seating", "lots")
MAX_DEALS = 100_000


def read_position(options: Mapping[str, Any] | None, rules: Rules, warn: bool = True) -> Position:
    """Read a position from `options`. Wrappers have keys of their own, so only near misses warn."""
    if options is None:
        return Position()
    players = rules.players
    if not isinstance(options, Mapping):
        raise PresidentError(f"options must be a dict, not {brief(options)}.")
    for key in options.keys() - KEYS if warn else ():
        for meant in difflib.get_close_matches(str(key)[:80].strip().lower(), KEYS, 1, 0.75):
            warnings.warn(
                f"The key {brief(key)} in options is ignored. Did you mean {meant!r}?", stacklevel=3
            )

    def by_player(name: str, high: int) -> tuple[int, ...]:
        if options.get(name) is None:
            return ()
        values = _listed(name, options[name], players)
        return tuple(whole_number(f"Each of {name}", value, 0, high) for value in values)

    titles, leader = by_player("titles", players - 1), options.get("leader")
    if len(set(titles)) < len(titles):
        raise PresidentError(f"titles must give each player a different place, not {titles}.")
    listed = () if options.get("deals") is None else _listed("deals", options["deals"])
    if len(listed) > MAX_DEALS:
        raise PresidentError(f"At most {MAX_DEALS:,} deals can be fixed.")
    deals = tuple(_read_deal(deal, number, rules) for number, deal in enumerate(listed, 1))
    if leader is not None:
        leader = whole_number("leader", leader, 0, players - 1)
        if deals and not deals[0][leader]:
            raise PresidentError(f"The leader, player {leader}, is dealt no cards.")
    seatings, lots = (_read_orders(name, options.get(name), players) for name in KEYS[-2:])
    return Position(deals, titles, by_player("scores", MAX_SCORE), leader, seatings, lots)


def _read_orders(name: str, given: object, players: int) -> tuple[tuple[int, ...], ...]:
    """Read an order of all players for each of the first hands. One order is the first hand's."""
    orders = () if given is None else _listed(name, given)
    if len(orders) > MAX_DEALS:
        raise PresidentError(f"{name} can be fixed for at most {MAX_DEALS:,} hands.")
    if len(orders) and not isinstance(next(iter(orders)), Sequence | np.ndarray):
        orders = [orders]
    found = tuple(
        tuple(
            whole_number(f"Each of {name}", p, 0, players - 1)
            for p in _listed(name, order, players)
        )
        for order in orders
    )
    for order in found:
        if len(set(order)) < players:
            raise PresidentError(f"{name} must name each player once, not {order}.")
    return found


def read_hands(
    hands: ArrayLike, games: int, leader: int | None, seating: object, rules: Rules
) -> tuple[np.ndarray, Position]:
    """Turn flags (N, players, cards) into words, and return the position that they start from."""
    flags, shape = np.asarray(hands), (games, rules.players, 54 if rules.jokers else 52)
    if flags.shape != shape or not ((flags == 0) | (flags == 1)).all():
        raise PresidentError(f"hands must be zeros and ones of shape {shape}, not {flags.shape}.")
    words, start = as_word(flags != 0), read_position({"leader": leader, "seating": seating}, rules)
    dealt = np.bitwise_or.reduce(words, axis=1)
    faults = {
        "deals a card twice": dealt != words.sum(axis=1),
        "has a card that this table's deck lacks (H6, H11)": dealt & ~deck_of(rules) != 0,
        "must give cards to at least two players": np.count_nonzero(words, axis=1) < 2,
        "gives the leader no cards": (words[:, leader or 0] == 0) & (leader is not None),
    }
    for fault, found in faults.items():
        if found.any():
            raise PresidentError(f"Row {found.argmax()} of hands {fault}.")
    if len(start.seatings) > 1:
        raise PresidentError("Here seating is one order of the players, for the first hand.")
    return words | start.words(rules.players).sum(axis=0) & ~RANDOM_DEAL, start


def _listed(name: str, value: Any, players: int | None = None) -> Any:
    listed = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
    if not listed or (players is not None and len(value) != players):
        wanted = f"a list with an entry for each of the {players} players" if players else "a list"
        raise PresidentError(f"{name} must be {wanted}, not {brief(value)}.")
    return value


def _read_deal(deal: Any, number: int, rules: Rules) -> tuple[int, ...]:
    hands: list[int] = []
    for player, cards in enumerate(_listed(f"Deal {number}", deal, rules.players)):
        try:
            hands.append(parse_cards(cards, taken=sum(hands)))
        except PresidentError as error:
            raise PresidentError(f"Deal {number}, player {player}: {error}") from None
    if strangers := card_names(sum(hands) & ~deck_of(rules)):
        raise PresidentError(f"Deal {number}: this table's deck has no {strangers[0]} (H6, H11).")
    if sum(hand != 0 for hand in hands) < 2:
        raise PresidentError(f"Deal {number} must give cards to at least two players.")
    return tuple(hands)
