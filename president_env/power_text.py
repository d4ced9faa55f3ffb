"""The option `powers` as people write it: a mapping, or a text such as "10:burn,7:lower"."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

from president_env.card_text import RANK_NAMES, pretty, split_cards
from president_env.errors import PresidentError, as_list, brief, one_of

POWERS = ("clear", "burn", "skip", "lower", "back")  # observations number them from 1 in this order
CLEARING = ("clear", "burn")
LONGEST_TEXT = 1000  # characters, where all fourteen ranks take about 150
Powers: TypeAlias = tuple[tuple[str, str], ...]  # each a rank's name and its power, lowest first
_HOW = "Give each rank's power, as in 10:burn,7:lower"


def read_powers(given: Any) -> Powers:
    """Return the powers in a mapping, a list of pairs or a text. Refuse what P9 does by itself."""
    found: dict[str, str] = {}
    for typed_rank, typed_power in _pairs(given):
        rank, power = _rank(typed_rank), one_of("power", typed_power, POWERS)
        if found.setdefault(rank, power) != power:
            raise two_powers(rank, found[rank], power)
        if rank == "X" and power not in CLEARING:
            raise PresidentError(f"Jokers alone can only clear or burn, and not {power} (P9).")
    return tuple(sorted(found.items(), key=lambda pair: RANK_NAMES.index(pair[0])))


def spell_powers(powers: Powers) -> str:
    """Return the powers as they are typed after `--set powers=`."""
    return ",".join(f"{rank.replace('T', '10')}:{power}" for rank, power in powers)


def plural(rank: str) -> str:
    """Return a rank's cards in a player's words, such as "10s" or "jacks"."""
    return {"J": "jack", "Q": "queen", "K": "king", "A": "ace"}.get(rank, pretty([rank])) + "s"


def two_powers(rank: str, one: str, other: str, advice: str = "keep one") -> PresidentError:
    """Return the error for a rank that is given two powers."""
    return PresidentError(f"The {plural(rank)} cannot both {one} and {other}: {advice} (P9).")


def _pairs(given: Any) -> list[Any]:
    pairs = given
    if given is None or isinstance(given, str) and given.strip().lower() == "none":
        pairs = []
    elif isinstance(given, str) and len(given) <= LONGEST_TEXT:
        joined = re.sub(r"\s*[:=]\s*", ":", re.sub("[{}\"';]", " ", given))
        pairs = [item.split(":") for item in as_list(joined)]
    elif isinstance(given, Mapping):
        pairs = list(given.items())
    listed = isinstance(pairs, list | tuple) and len(pairs) <= LONGEST_TEXT
    if not (listed and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs)):
        raise PresidentError(f"powers cannot be {brief(given)}. {_HOW}.")
    return list(pairs)


def _rank(typed: object) -> str:
    try:
        ((rank, suit),) = split_cards(str(typed)[:LONGEST_TEXT])
    except (PresidentError, ValueError):
        raise PresidentError(
            f"In powers, {brief(typed)} is not a rank. Write one of 3 to 10, J, Q, K, A and 2, or "
            "X for the jokers."
        ) from None
    if suit is not None:
        raise PresidentError(f"In powers, {brief(typed)} is one card, and not a rank. {_HOW}.")
    return RANK_NAMES[rank]
