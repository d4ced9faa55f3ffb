"""Actions as text, both ways."""

import re

from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, brief, one_of
from president_env.options import clean_value, spell
from president_env.rules.cards import RANKS, card_names, parse_cards, split_cards
from president_env.rules.legal import SUBSETS
from president_env.rules.play_rules import PLAY_RULES, SETTINGS


def set_name(set_: int) -> str:
    return RANKS[set_ >> 2] * ((set_ & 3) + 1)


def set_of(encoding: Encoding, action: int) -> int:
    """The set, `4 * rank + size - 1`, that an action below the pass plays or gives."""
    if not encoding.suits:
        return action
    return 4 * (action // SUBSETS) + (action % SUBSETS + 1).bit_count() - 1


def named_cards(action: int) -> int:
    """The cards that an action names under `higher_suit`."""
    return (action % SUBSETS + 1) << 4 * (action // SUBSETS)


def move_name(encoding: Encoding, action: int, giving: bool = False) -> str:
    if action == encoding.pass_action:
        return "pass"
    if action == encoding.pass_action + 1:
        return "decree none"
    if action > encoding.pass_action:
        option, value = SETTINGS[action - encoding.pass_action - 2]
        return f"decree {option}={spell(value)}"
    cards = "".join(card_names(named_cards(action))) if encoding.suits else set_name(action)
    return f"give {cards}" if giving else cards


def parse_move(encoding: Encoding, text: str, giving: bool) -> int:
    """The action for a move as people type it: "77", "7 7", "10", "p", "give 7♥"."""
    if len(text) > 100:
        raise PresidentError(f"{brief(text)} is too long to be a move.")
    words = text.strip().lower()
    if words in ("p", "pass"):
        return encoding.pass_action
    if words.startswith("decree") or "=" in words or words == "none":
        return _parse_decree(encoding, words.removeprefix("decree").strip())
    if words.startswith("give") and not giving:
        raise PresidentError(f"{brief(text)} gives a card, but no card is owed now (C10).")
    cards = words.removeprefix("give")
    try:
        split = split_cards(cards)
    except PresidentError:
        split = []
    if not split:
        raise PresidentError(f"{brief(text)} is not a move. Moves look like 7, 77, pass or give 7.")
    if len({rank for rank, _ in split}) > 1 or len(split) > 4:
        raise PresidentError(f"{brief(text)} is not a set: one to four cards of one rank (C4).")
    rank = split[0][0]
    if encoding.suits:
        return SUBSETS * rank + (parse_cards(cards) >> 4 * rank) - 1
    return 4 * rank + len(split) - 1


def _parse_decree(encoding: Encoding, words: str) -> int:
    if encoding.actions == encoding.pass_action + 1:
        raise PresidentError("This table has no decrees (D11).")
    if words == "none":
        return encoding.pass_action + 1
    option, _, value = words.partition("=")
    option = one_of("play rule", re.sub(r"\s+", "_", option.strip()), PLAY_RULES)
    return encoding.pass_action + 2 + SETTINGS.index((option, clean_value(option, value)))
