"""The play rules of one game as a word: one bit for each value that an option can have."""

import numpy as np

from president_env.options import CHOICES, ON_OFF, Rules
from president_env.rules.ops import Bools, Games, Ints, lookup, portable
from president_env.rules.state import Setup, State

# What a decree can choose (D11). Actions and observations are numbered by this list, so it is
# frozen: a later option is not decreed, and does not belong here.
PLAY_RULES: dict[str, tuple[object, ...]] = {
    "match_skips": (False, True),
    "bigger_sets": (False, True),
    "twos": ("high", "clear", "clear_any"),
    "social_fours": (False, True),
    "pass_locks": (False, True),
    "quads": ("plain", "clear", "revolution"),
}
SETTINGS = [(option, value) for option, values in PLAY_RULES.items() for value in values]
# The on-or-off options that hold for a whole match. Each is a field of `Setup` by its own name.
SWITCHES = tuple(o for o, values in CHOICES.items() if values == ON_OFF and o not in PLAY_RULES)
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
    """Return the word of the play rules with which a match starts."""
    return sum(_bit(option, getattr(rules, option)) for option in PLAY_RULES)


def play_rules_of(word: int) -> dict[str, object]:
    """Return the value of each play rule in a word."""
    return dict(setting for bit, setting in enumerate(SETTINGS) if word >> bit & 1)


@portable
def in_force(s: State, t: Setup, g: Games, rule: int) -> Bools:
    """Return whether `rule` holds. Where it never can, a plain False costs those tables nothing."""
    if t.possible_rules & rule == 0:
        return False
    return s.game.play_rules[g] & rule != 0


@portable
def open_decrees(play_rules: Ints) -> Ints:
    """Return the open decrees: declining, and each value that a play rule does not have (D11)."""
    return 1 | (ALL_SETTINGS ^ play_rules) << 1


@portable
def decreed(play_rules: Ints, decree: Ints) -> Ints:
    """Return the word of play rules after a decree (D11)."""
    return play_rules & ~lookup(_REPEALED, decree) | (1 << decree) >> 1
