"""Cards as bits of one word, and their names.

Card `4 * rank + suit` is that bit of a word, so each rank has four bits of its own. The same
numbering serves for sets: bit `4 * rank + size - 1` stands for `size` cards of that rank.
The jokers are the two cards of a fourteenth rank.
"""

import re
from collections.abc import Iterable

import numpy as np

from president_env.errors import PresidentError, brief
from president_env.options import Rules
from president_env.rules.ops import Bools, Ints, portable, some, where

RANKS = "3456789TJQKA2"  # C2
RANK_NAMES = RANKS + "X"
COLOURS = "BR"  # H6: the jokers have these for suits
SUITS = "DCHS"  # D1
SUIT_SIGNS = "♦♣♥♠"
FOUR, EIGHT, JACK, TWO, JOKER = map(RANK_NAMES.index, "48J2X")
CLUBS = SUITS.index("C")
THREE_OF_CLUBS = 1 << CLUBS
DECK = (1 << 52) - 1
JOKERS = 3 << 4 * JOKER
SINGLES = DECK // 15  # the lowest bit of every rank
_ONES = SINGLES | 1 << 4 * JOKER

_TYPED = str.maketrans("♦♣♥♠♢♧♡♤", SUITS * 2, "\ufe0e\ufe0f")
_RANK_WORDS = "three four five six seven eight nine ten jack queen king ace two"
_SUIT_WORDS = dict(zip(("diamond", "club", "heart", "spade"), SUITS, strict=True))
_WORDS = dict(zip(_RANK_WORDS.split(), RANKS, strict=True)) | {"deuce": "2", "of": "", "joker": "X"}
_WORDS |= _SUIT_WORDS | {f"{word}s": suit for word, suit in _SUIT_WORDS.items()}


@portable
def rank_counts(cards: Ints) -> Ints:
    """How many cards of each rank, as a number in that rank's four bits."""
    pairs = cards - (cards >> 1 & 5 * _ONES)
    return (pairs & 3 * _ONES) + (pairs >> 2 & 3 * _ONES)


@portable
def sets_from_counts(counts: Ints) -> Ints:
    """Every set that can be made from so many cards of each rank."""
    two_or_three, four = counts >> 1 & _ONES, counts >> 2 & SINGLES
    return counts + two_or_three + 3 * (counts & two_or_three) + 11 * four  # 0, 1, 3, 7, 15


@portable
def sets_in(cards: Ints) -> Ints:
    return sets_from_counts(rank_counts(cards))


def card_count(cards: Ints) -> Ints:
    """How many of the low 56 bits are set. Portable code may call it: numba has its own version."""
    counts = rank_counts(cards)
    return (counts + (counts >> 4) & 0x0F0F0F0F0F0F0F) % 255


@portable
def whole_ranks(sets: Ints) -> Ints:
    """All four bits of each rank that has any."""
    return ((sets | sets >> 1 | sets >> 2 | sets >> 3) & SINGLES) * 15


@portable
def mirror(sets: Ints, mirrored: Bools) -> Ints:
    """The sets with the thirteen ranks in the opposite order, in the games that are `mirrored`."""
    if not some(mirrored):
        return sets
    reflection = sets * 0
    for rank in range(13):
        reflection |= (sets >> 4 * rank & 15) << 4 * (12 - rank)
    return where(mirrored, reflection, sets)


def deck_of(rules: Rules) -> int:
    """The table's deck as a word (C1, H6, H11)."""
    return (1 << 4 * rules.ranks) - 1 | (1 << rules.jokers) - 1 << 4 * JOKER


def card_flags(words: np.ndarray, count: int = 52) -> np.ndarray:
    """The low bits of each word, as booleans along a new last axis."""
    octets = words.astype("<i8", order="C")[..., None].view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)


def card_name(card: int) -> str:
    return RANK_NAMES[card >> 2] + (COLOURS if card >> 2 == JOKER else SUITS)[card & 3]


def card_names(cards: int) -> list[str]:
    """The cards of a word, lowest first."""
    return [card_name(card) for card in range(54) if cards >> card & 1]


def tidy(text: str) -> str:
    """Cards as people type them ("10♥, 7 c, ace of spades") in our notation ("TH7CAS")."""
    text = re.sub(r"\b(?:(b)lack|(r)ed)\s*joker\b", r"x\1\2", text.lower().replace("🃏", " x "))
    text = re.sub("[a-z]{2,}", _read_word, text)
    return re.sub(r"[\s,]+", "", text).upper().translate(_TYPED).replace("10", "T")


def _read_word(found: re.Match[str]) -> str:
    word = found[0]
    if word in _WORDS:
        return _WORDS[word]
    if word[:-1] in _WORDS or word == "sixes":
        raise PresidentError(f"{word!r} does not say how many. Name each card, as in J J.")
    if not re.fullmatch("[dchs]?([tjqka][dchs]?|x[br]?)*", word):
        raise PresidentError(f"{brief(word)} is not a card. Write one as TD or ten of diamonds.")
    return word


def split_cards(cards: object) -> list[tuple[int, int | None]]:
    """The rank, and the suit where one is given, of each card in a text or a list of names."""
    if isinstance(cards, str):
        names = re.findall(f"X[{COLOURS}]|.[{SUITS}]?", tidy(cards))
    elif isinstance(cards, Iterable):
        names = [tidy(str(name)) for name in cards]
    else:
        raise PresidentError(f"Expected cards such as ['3C', 'TD'], not {brief(cards)}.")
    for name in names:
        if not re.fullmatch(f"[{RANKS}][{SUITS}]?|X[{COLOURS}]?", name):
            raise PresidentError(
                f"{brief(name)} is not a card. Write a rank ({' '.join(RANKS)}), "
                f"then a suit ({' '.join(SUITS)}), as in TD. A joker is X."
            )
    suits = {suit: number for named in (SUITS, COLOURS) for number, suit in enumerate(named)}
    return [(RANK_NAMES.index(name[0]), suits.get(name[1:])) for name in names]


def parse_cards(cards: object, taken: int = 0) -> int:
    """The word for some named cards, none of which may be among `taken`."""
    word = 0
    for rank, suit in sorted(split_cards(cards), key=lambda card: card[1] is None):
        if suit is None and rank == JOKER:
            suit = (word | taken) >> 4 * JOKER & 1  # the black one, unless that is gone
        if suit is None:
            raise PresidentError(f"The card {RANKS[rank]} needs a suit, as in {RANKS[rank]}H.")
        if (word | taken) >> (4 * rank + suit) & 1:
            raise PresidentError(f"The card {card_name(4 * rank + suit)} is dealt twice.")
        word |= 1 << (4 * rank + suit)
    return word
