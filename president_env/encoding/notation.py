"""Actions as text, both ways."""

import re

from president_env.card_text import RANK_NAMES, card_names, parse_cards, split_cards
from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, brief, one_of
from president_env.options import clean_value, spell
from president_env.rules.cards import JOKER
from president_env.rules.moves import action_for, decree_action
from president_env.rules.play_rules import PLAY_RULES, SETTINGS


def set_name(set_: int, jokers: int = 0) -> str:
    return RANK_NAMES[set_ >> 2] * ((set_ & 3) + 1 - jokers) + "X" * jokers


def move_name(encoding: Encoding, action: int, giving: bool = False) -> str:
    move = encoding.moves[action]
    if move.set is not None:
        cards = "".join(card_names(move.cards)) if move.suits else set_name(move.set, move.jokers)
        return f"give {cards}" if giving else cards
    if move.decree:
        option, value = SETTINGS[move.decree - 1]
        return f"decree {option}={spell(value)}"
    return "pass" if move.kind == "pass" else "decree none"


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
    if not any(move.kind == "decree" for move in encoding.moves):
        raise PresidentError("This table has no decrees (D11).")
    if words == "none":
        return decree_action(0, encoding.suits)
    option, _, value = words.partition("=")
    option = one_of("play rule", re.sub(r"\s+", "_", option.strip()), PLAY_RULES)
    return decree_action(1 + SETTINGS.index((option, clean_value(option, value))), encoding.suits)
