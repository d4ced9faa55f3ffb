"""Actions as text, both ways."""

import functools
import re

from president_env.card_text import (
    RANK_NAMES,
    RANKS,
    SUITS,
    card_names,
    parse_cards,
    split_cards,
    tidy,
)
from president_env.encoding.fields import Encoding
from president_env.errors import PresidentError, brief, one_of
from president_env.options import clean_value, spell
from president_env.rules.cards import DECK, JOKER
from president_env.rules.moves import Move, action_for, decree_action, move_table
from president_env.rules.play_rules import PLAY_RULES, SETTINGS

# U2: a joker, and the card that it stands for. L is below the 3, U above the 2, and * a fifth card.
_DECLARATION = re.compile(
    r"(?:xb?|(?:black\s*)?joker|🃏)\s*=\s*(?:(\*)|(10|[2-9tjqkalu])\s*([dchs♦♣♥♠♢♧♡♤]))"
)


def set_name(set_: int, jokers: int = 0) -> str:
    """Return a set in notation, such as "77" or, with one of its cards a joker, "7X"."""
    return RANK_NAMES[set_ >> 2] * ((set_ & 3) + 1 - jokers) + "X" * jokers


def declared_name(move: Move) -> str:
    """Return what a move's joker is declared as, such as "9D", "LS" or "*", or else ""."""
    if not (declared := move.declared):
        return "*" if move.wild else ""
    return f"L{RANKS}U"[declared[0] + 1] + SUITS[declared[1]]


def _cards_name(move: Move) -> str:
    return "".join(card_names(move.cards & DECK)) + f"X={declared_name(move)}" * (move.wild > 0)


def move_name(encoding: Encoding, action: int, giving: bool = False) -> str:
    """Return an action in notation, such as "77", "pass" or "decree none"."""
    move = encoding.moves[action]
    if move.set is not None:
        cards = _cards_name(move) if move.suits else set_name(move.set, move.jokers)
        return f"give {cards}" if giving else cards
    if move.decree:
        option, value = SETTINGS[move.decree - 1]
        return f"decree {option}={spell(value)}"
    return "pass" if move.kind == "pass" else "decree none"


def parse_move(encoding: Encoding, text: str, giving: bool) -> int:
    """Read the action of a move as people type it: "77", "7 7", "10", "7X", "p", "give 7♥".

    Where suits are visible a move names its cards, in any order: "7H 7S", "5H 6H X=7H".
    """
    if len(text) > 100:
        raise PresidentError(f"{brief(text)} is too long to be a move.")
    words = text.strip().lower()
    if words in ("p", "pass"):
        return encoding.pass_action
    declaration = _DECLARATION.search(words)
    words = _DECLARATION.sub(" x ", words)
    if re.search(r"(\b|[dchs])(xb?|joker)\s*=", words):
        raise PresidentError(f"{brief(text)}: declare a joker as one card, as in X=9D (U2).")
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
    if jokers and (encoding.version == 0 or encoding.suits and not encoding.jokers):
        raise PresidentError("This table has no jokers (H6).")
    if encoding.version == 2:
        return _suited_action(text, parse_cards(cards), declaration)
    if declaration:
        raise PresidentError("A joker is declared only where suits are visible: write 7X (U2).")
    if len(set(ranks)) > 1 or len(split) > 4 or jokers > 2:
        raise PresidentError(f"{brief(text)} is not a set: one to four cards of one rank (C4).")
    if encoding.suits:
        return action_for(parse_cards(cards), True)
    others = (1 << len(ranks)) - 1 << 4 * max(ranks, default=0)
    return action_for(others | (1 << jokers) - 1 << 4 * JOKER, False)


@functools.cache
def _readings() -> dict[int, dict[str, int]]:
    """Map each word of real cards to the action for each declaration of its joker."""
    found: dict[int, dict[str, int]] = {}
    for action, move in enumerate(move_table(suits=True)):
        found.setdefault(move.cards, {})[declared_name(move)] = action
    return found


def _suited_action(text: str, cards: int, declaration: re.Match[str] | None) -> int:
    if not (readings := _readings().get(cards)):
        raise PresidentError(
            f"{brief(text)} is neither a set of one rank (C4), nor a sequence of three or more "
            "ranks in one suit (U3)."
        )
    if len(readings) == 1 and not declaration:
        return next(iter(readings.values()))
    fifth, rank, suit = declaration.groups("") if declaration else ("", "", "")
    if (typed := fifth or rank.upper().replace("10", "T") + tidy(suit)) not in readings:
        choices = " or ".join(f"X={name}" if name else "X alone" for name in readings)
        raise PresidentError(f"In {brief(text)}, say what the joker stands for: {choices} (U2).")
    return readings[typed]


def _parse_decree(encoding: Encoding, words: str) -> int:
    if not any(move.kind == "decree" for move in encoding.moves):
        raise PresidentError("This table has no decrees (D11).")
    if words == "none":
        return decree_action(0, encoding.suits)
    option, _, value = words.partition("=")
    option = one_of("play rule", re.sub(r"\s+", "_", option.strip()), PLAY_RULES)
    return decree_action(1 + SETTINGS.index((option, clean_value(option, value))), encoding.suits)
