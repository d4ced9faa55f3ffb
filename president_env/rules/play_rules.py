"""The play rules of one game as a word: one bit for each value that an option can have."""

from typing import Any

import numpy as np

from president_env.options import Rules
from president_env.rules.ops import Bools, Games, Ints, lookup, portable

# What a decree can choose (D11). Actions and observations are numbered by this list, so it is
# frozen: a later option is not decreed, and does not belong here.
PLAY_RULES: dict[str, tuple[Any, ...]] = {
    "match_skips": (False, True),
    "bigger_sets": (False, True),
    "twos": ("high", "clear", "clear_any"),
    "social_fours": (False, True),
    "pass_locks": (False, True),
    "quads": ("plain", "clear", "revolution"),
}
SETTINGS = [(option, value) for option, values in PLAY_RULES.items() for value in values]
ALL_SETTINGS = (1 << len(SETTINGS)) - 1
DECREES = 1 + len(SETTINGS)  # "decree none", then one for each setting


def _bit(option: str, value: object) -> int:
    return 1 << SETTINGS.index((option, value))


MATCH_SKIPS = _bit("match_skips", True)
BIGGER_SETS = _bit("bigger_sets", True)
TWOS_ON_ANYTHING = _bit("twos", "clear_any")
TWOS_CLEAR = _bit("twos", "clear") | TWOS_ON_ANYTHING
SOCIAL_FOURS = _bit("social_fours", True)
PASS_LOCKS = _bit("pass_locks", True)
QUADS_CLEAR = _bit("quads", "clear")
REVOLUTIONS = _bit("quads", "revolution")

# By decree: the bits of the option that it changes.
_REPEALED = np.array(
    [0] + [sum(_bit(option, value) for value in PLAY_RULES[option]) for option, _ in SETTINGS],
    np.int64,
)


def play_rules_word(rules: Rules) -> int:
    return sum(_bit(option, getattr(rules, option)) for option in PLAY_RULES)


def play_rules_of(word: int) -> dict[str, Any]:
    return dict(setting for bit, setting in enumerate(SETTINGS) if word >> bit & 1)


@portable
def in_force(s: Any, t: Any, g: Games, rule: int) -> Bools:
    """Whether `rule` holds. A plain False at tables where it never can, so they pay nothing."""
    if t.possible_rules & rule == 0:
        return False
    return s.game.play_rules[g] & rule != 0


@portable
def open_decrees(play_rules: Ints) -> Ints:
    """D11: declining, and each value that a play rule does not now have."""
    return 1 | (ALL_SETTINGS ^ play_rules) << 1


@portable
def decreed(play_rules: Ints, decree: Ints) -> Ints:
    return play_rules & ~lookup(_REPEALED, decree) | (1 << decree) >> 1
