"""Actions as text, both ways."""

import re

from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, brief, one_of
from president_env.options import clean_value, spell
from president_env.rules.actions import JOKERS_IN, SET_OF, SUBSETS, action_for
from president_env.rules.cards import JOKER, RANK_NAMES, card_names, parse_cards, split_cards
from president_env.rules.play_rules import DECREES, PLAY_RULES, SETTINGS


def set_name(set_: int, jokers: int = 0) -> str:
    return RANK_NAMES[set_ >> 2] * ((set_ & 3) + 1 - jokers) + "X" * jokers


def takes_cards(encoding: Encoding, action: int) -> bool:
    """Whether it lays or gives any: it is neither the pass nor a decree."""
    return not 0 <= action - encoding.pass_action <= DECREES


def set_of(encoding: Encoding, action: int) -> int:
    """The set, `4 * rank + size - 1`, of an action that takes cards."""
    if not encoding.suits:
        return SET_OF.item(action)
    return 4 * (action // SUBSETS) + (action % SUBSETS + 1).bit_count() - 1


def jokers_in(encoding: Encoding, action: int) -> int:
    return 0 if encoding.suits else JOKERS_IN.item(action)


def named_cards(action: int) -> int:
    """The cards that an action names under `higher_suit`."""
    return (action % SUBSETS + 1) << 4 * (action // SUBSETS)


def move_name(encoding: Encoding, action: int, giving: bool = False) -> str:
    if action == encoding.pass_action:
        return "pass"
    if action == encoding.pass_action + 1:
        return "decree none"
    if not takes_cards(encoding, action):
        option, value = SETTINGS[action - encoding.pass_action - 2]
        return f"decree {option}={spell(value)}"
    if encoding.suits:
        cards = "".join(card_names(named_cards(action)))
    else:
        cards = set_name(set_of(encoding, action), jokers_in(encoding, action))
    return f"give {cards}" if giving else cards


def parse_move(encoding: Encoding, text: str, giving: bool) -> int:
    """The action for a move as people type it: "77", "7 7", "10", "7X", "p", "give 7♥"."""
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
    ranks = [rank for rank, _ in split if rank != JOKER]
    jokers = len(split) - len(ranks)
    if jokers and (encoding.suits or encoding.version == 0):
        raise PresidentError("This table has no jokers (H6).")
    if len(set(ranks)) > 1 or len(split) > 4 or jokers > 2:
        raise PresidentError(f"{brief(text)} is not a set: one to four cards of one rank (C4).")
    if encoding.suits:
        return action_for(parse_cards(cards), True)
    others = (1 << len(ranks)) - 1 << 4 * max(ranks, default=0)
    return action_for(others | (1 << jokers) - 1 << 4 * JOKER, False)


def _parse_decree(encoding: Encoding, words: str) -> int:
    if encoding.actions == encoding.pass_action + 1:
        raise PresidentError("This table has no decrees (D11).")
    if words == "none":
        return encoding.pass_action + 1
    option, _, value = words.partition("=")
    option = one_of("play rule", re.sub(r"\s+", "_", option.strip()), PLAY_RULES)
    return encoding.pass_action + 2 + SETTINGS.index((option, clean_value(option, value)))
