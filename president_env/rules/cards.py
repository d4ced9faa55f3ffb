"""Cards as bits of one word, and their names.

Card `4 * rank + suit` is that bit of a word, so each rank has four bits of its own. The same
numbering serves for sets: bit `4 * rank + size - 1` stands for `size` cards of that rank.
"""

import re
from collections.abc import Iterable

import numpy as np

from president_env.errors import PresidentError, brief
from president_env.rules.ops import Ints, portable

RANKS = "3456789TJQKA2"  # C2
SUITS = "DCHS"  # D1
SUIT_SIGNS = "♦♣♥♠"
FOUR, TWO = RANKS.index("4"), RANKS.index("2")
CLUBS = SUITS.index("C")
THREE_OF_CLUBS = 1 << CLUBS
DECK = (1 << 52) - 1
SINGLES = DECK // 15  # the lowest bit of every rank

_TYPED = str.maketrans("♦♣♥♠♢♧♡♤", SUITS * 2, "\ufe0e\ufe0f")
_RANK_WORDS = "three four five six seven eight nine ten jack queen king ace two"
_SUIT_WORDS = dict(zip(("diamond", "club", "heart", "spade"), SUITS, strict=True))
_WORDS = dict(zip(_RANK_WORDS.split(), RANKS, strict=True)) | {"deuce": "2", "of": ""}
_WORDS |= _SUIT_WORDS | {f"{word}s": suit for word, suit in _SUIT_WORDS.items()}


@portable
def rank_counts(cards: Ints) -> Ints:
    """How many cards of each rank, as a number in that rank's four bits."""
    pairs = cards - (cards >> 1 & 5 * SINGLES)
    return (pairs & 3 * SINGLES) + (pairs >> 2 & 3 * SINGLES)


@portable
def sets_from_counts(counts: Ints) -> Ints:
    """Every set that can be made from so many cards of each rank."""
    two_or_three, four = counts >> 1 & SINGLES, counts >> 2 & SINGLES
    return counts + two_or_three + 3 * (counts & two_or_three) + 11 * four  # 0, 1, 3, 7, 15


@portable
def sets_in(cards: Ints) -> Ints:
    return sets_from_counts(rank_counts(cards))


@portable
def card_count(cards: Ints) -> Ints:
    counts = rank_counts(cards)
    return (counts + (counts >> 4) & 0x0F0F0F0F0F0F0F) % 255


def card_flags(words: np.ndarray) -> np.ndarray:
    """The 52 bits of each word, as booleans along a new last axis."""
    octets = words.astype("<i8", order="C")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=52, bitorder="little").view(bool)


def card_name(card: int) -> str:
    return RANKS[card >> 2] + SUITS[card & 3]


def card_names(cards: int) -> list[str]:
    """The cards of a word, lowest first."""
    return [card_name(card) for card in range(52) if cards >> card & 1]


def tidy(text: str) -> str:
    """Cards as people type them ("10♥, 7 c, ace of spades") in our notation ("TH7CAS")."""
    text = re.sub("[a-z]{2,}", _read_word, text.lower())
    return re.sub(r"[\s,]+", "", text).upper().translate(_TYPED).replace("10", "T")


def _read_word(found: re.Match[str]) -> str:
    word = found[0]
    if word in _WORDS:
        return _WORDS[word]
    if word[:-1] in _WORDS or word == "sixes":
        raise PresidentError(f"{word!r} does not say how many. Name each card, as in J J.")
    if not re.fullmatch("[dchs]?([tjqka][dchs]?)*", word):
        raise PresidentError(f"{brief(word)} is not a card. Write one as TD or ten of diamonds.")
    return word


def split_cards(cards: object) -> list[tuple[int, int | None]]:
    """The rank, and the suit where one is given, of each card in a text or a list of names."""
    if isinstance(cards, str):
        names = re.findall(f".[{SUITS}]?", tidy(cards))
    elif isinstance(cards, Iterable):
        names = [tidy(str(name)) for name in cards]
    else:
        raise PresidentError(f"Expected cards such as ['3C', 'TD'], not {brief(cards)}.")
    for name in names:
        if not re.fullmatch(f"[{RANKS}][{SUITS}]?", name):
            raise PresidentError(
                f"{brief(name)} is not a card. Write a rank ({' '.join(RANKS)}), "
                f"then a suit ({' '.join(SUITS)}), as in TD."
            )
    return [(RANKS.index(name[0]), SUITS.index(name[1]) if name[1:] else None) for name in names]


def parse_cards(cards: object, taken: int = 0) -> int:
    """The word for some named cards, none of which may be among `taken`."""
    word = 0
    for rank, suit in split_cards(cards):
        if suit is None:
            raise PresidentError(f"The card {RANKS[rank]} needs a suit, as in {RANKS[rank]}H.")
        if (word | taken) >> (4 * rank + suit) & 1:
            raise PresidentError(f"The card {card_name(4 * rank + suit)} is dealt twice.")
        word |= 1 << (4 * rank + suit)
    return word
