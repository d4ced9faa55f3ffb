"""Which ranks have which power (P1), in the form that the rule functions read.

A *word of ranks* has all four bits of each rank in it, so it is also the word of that rank's cards
and of its sets. A play has a power if the ranks that it covers meet that power's word.
"""

from collections.abc import Mapping
from typing import NamedTuple

from president_env.card_text import RANK_NAMES
from president_env.power_text import CLEARING, POWERS
from president_env.rules.cards import DECK, JOKERS
from president_env.rules.ops import Ints


class PowerRanks(NamedTuple):
    """The word of ranks for each power. `Setup` has fields of the same names."""

    clearing: Ints  # `clear` and `burn` (P2, P3)
    burning: Ints  # P3
    skipping: Ints  # P4
    lowering: Ints  # P5
    turning: Ints  # `back` (P6)


def power_ranks(powers: Mapping[str, str]) -> PowerRanks:
    """Return the words for a mapping from ranks to their powers."""

    def with_any(*wanted: str) -> int:
        ranks = (RANK_NAMES.index(rank) for rank, power in powers.items() if power in wanted)
        return sum(15 << 4 * rank for rank in ranks) & (DECK | JOKERS)

    return PowerRanks(
        clearing=with_any(*CLEARING),
        burning=with_any("burn"),
        skipping=with_any("skip"),
        lowering=with_any("lower"),
        turning=with_any("back"),
    )


def power_numbers(powers: Mapping[str, str]) -> int:
    """Return a word with four bits for each rank: 1 + its power's place in `POWERS`, or 0."""
    return sum(POWERS.index(power) + 1 << 4 * RANK_NAMES.index(r) for r, power in powers.items())
