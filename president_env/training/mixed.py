"""The tables of `--rules mixed`."""

import contextlib
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from president_env.card_text import RANK_NAMES
from president_env.errors import PresidentError
from president_env.options import (
    CHOICES,
    PRESETS,
    SPELLINGS,
    Rules,
    make_rules,
    smallest_hand,
    suits_visible,
)
from president_env.power_text import POWERS

SIDE_BY_SIDE = 12  # tables at a time. Table `number` takes the place of `number - SIDE_BY_SIDE`.
# For each option, the chance that a table changes it, and the values that it may then have.
# A seed's tables follow from these and their order, so later options and values stay out.
_CHANGES: dict[str, tuple[float, tuple[Any, ...]]] = {
    option: (0.45, CHOICES[option]) for option in takewhile("sequences".__ne__, CHOICES)
} | {
    "opening": (0.45, ("three_of_clubs", "draw")),
    "later_lead": (0.45, ("president", "scum")),
    "equal_rank": (0.5, ("never", "never", "any", "any", "higher_suit")),
    "decrees": (0.3, (False, True)),
    "eights_clear": (0.7, (False, True)),
    "jack_back": (0.7, (False, True)),
    "forbidden_finish": (0.7, (False, True)),
    "players": (1.0, (2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8)),
    "exchange": (0.5, ((0, 0), (1, 0), (1, 1), (2, 0), (2, 1), (2, 1), (3, 2))),
    "points": (0.25, ((1,), (3, 2, 1), (3, 1), (5, 4, 3, 2, 1))),
    "target": (0.25, (3, 5, 7, 15)),
    "max_hands": (0.08, (1, 3, 5)),
    "jokers": (0.55, (1, 2, 2)),
    "ranks": (0.15, (4, 6, 8, 9, 10, 11)),
    "hand_size": (0.25, (3, 4, 5, 6, 7, 8, 10, 13)),
}
# These are drawn after the others, and so change none of those.
POWERS_CHANCE = 0.4  # that a table gives powers to some more ranks
MOST_POWERS = 3
FALL_CHANCE = 0.25
LOWEST_CHANCE = 0.2  # that only the lowest cards are given back


def is_mixed(rules: object) -> bool:
    return isinstance(rules, str) and rules.strip().lower() == "mixed"


def house_table(rng: np.random.Generator) -> Rules:
    """Draw one of the two games, with some of the options of `_CHANGES` changed."""
    while True:
        changes = {
            option: values[rng.integers(len(values))]
            for option, (chance, values) in _CHANGES.items()
            if rng.random() < chance
        }
        with contextlib.suppress(PresidentError):  # H13
            rules = make_rules("classic" if rng.random() < 0.65 else "drinking", **changes)
            if smallest_hand(rules) >= 3:  # or there is nothing to choose
                return rules


def _with_family_rules(rules: Rules, rng: np.random.Generator) -> Rules:
    """Draw whether the President falls, which cards are given back, and some powers."""
    give_back = "lowest" if rng.random() < LOWEST_CHANCE else "any"
    rules = make_rules(rules, presidents_fall=rng.random() < FALL_CHANCE, give_back=give_back)
    ranks = RANK_NAMES[: rules.ranks] + "X" * bool(rules.jokers)
    count = rng.integers(1, MOST_POWERS + 1) if rng.random() < POWERS_CHANCE else 0
    for rank in rng.permutation(list(ranks))[:count].tolist():
        pair = rank, POWERS[rng.integers(len(POWERS))]
        if pair not in SPELLINGS.values():  # which have had their draw
            with contextlib.suppress(PresidentError):  # P9
                rules = make_rules(rules, powers=[*dict(rules.powers).items(), pair])
    return rules


def training_table(seed: int, number: int, presets: Sequence[str], suits: bool = True) -> Rules:
    """Return a table to train at. Among those played side by side, the `presets` come first.

    Without `suits`, no table is drawn whose suits are visible.
    """
    if (place := number % SIDE_BY_SIDE) < len(presets):
        return PRESETS[presets[place]]
    rng = np.random.default_rng([seed, number])
    while suits_visible(rules := house_table(rng)) and not suits:
        pass
    return _with_family_rules(rules, rng)


EVALUATION_TABLES = (
    PRESETS["classic"],
    PRESETS["drinking"],
    make_rules(players=3, jokers=2, quads="revolution", eights_clear=True, forbidden_finish=True),
    make_rules(players=5, jokers=1, jack_back=True, pass_locks=True),
    make_rules("drinking", players=8, jokers=2, wild_jokers=False, decrees=False),
    make_rules(players=2, opening="draw", ranks=8, hand_size=8, equal_rank="higher_suit"),
)
