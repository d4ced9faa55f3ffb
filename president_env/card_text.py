"""The names of cards, and reading them as people type them. Card `4 * rank + suit` is that bit."""

import functools
import re
from collections.abc import Iterable, Sequence

from president_env.errors import PresidentError, brief

RANKS = "3456789TJQKA2"  # C2
RANK_NAMES = RANKS + "X"
COLOURS = "BR"  # H6: the jokers have these for suits
SUITS = "DCHS"  # D1
SUIT_SIGNS = "♦♣♥♠"
JOKER = RANK_NAMES.index("X")

_TYPED = str.maketrans("♦♣♥♠♢♧♡♤", SUITS * 2, "\ufe0e\ufe0f")
_RANK_WORDS = "three four five six seven eight nine ten jack queen king ace two"
_SUIT_WORDS = dict(zip(("diamond", "club", "heart", "spade"), SUITS, strict=True))
_WORDS = dict(zip(_RANK_WORDS.split(), RANKS, strict=True)) | {"deuce": "2", "of": "", "joker": "X"}
_WORDS |= _SUIT_WORDS | {f"{word}s": suit for word, suit in _SUIT_WORDS.items()}


def card_name(card: int) -> str:
    """Return a card's name, such as "TD", or "XB" for the black joker."""
    return RANK_NAMES[card >> 2] + (COLOURS if card >> 2 == JOKER else SUITS)[card & 3]


_CARDS: dict[str, tuple[int, int | None]] = {card_name(card): divmod(card, 4) for card in range(54)}
_CARDS |= {name: (rank, None) for rank, name in enumerate(RANK_NAMES)}


def card_names(cards: int) -> list[str]:
    """Return the cards of a word, lowest first."""
    return [card_name(card) for card in range(54) if cards >> card & 1]


def suit_signs(suits: int) -> str:
    """Return the signs of some suits, which are the bits of a number: "♦ ♠"."""
    return " ".join(sign for suit, sign in enumerate(SUIT_SIGNS) if suits >> suit & 1)


def tidy(text: str) -> str:
    """Put cards as people type them ("10♥, 7 c, ace of spades") in our notation ("TH7CAS")."""
    text = re.sub(r"\b(?:(b)lack|(r)ed)\s*joker\b", r"x\1\2", text.lower().replace("🃏", " x "))
    text = re.sub("[a-z]{2,}", lambda word: _read_word(word[0]), text)
    return re.sub(r"[\s,]+", "", text).upper().translate(_TYPED).replace("10", "T")


@functools.lru_cache(maxsize=256)
def _read_word(word: str) -> str:
    if word in _WORDS:
        return _WORDS[word]
    if word[:-1] in _WORDS or word == "sixes":
        raise PresidentError(f"{word!r} does not say how many. Name each card, as in J J.")
    if not re.fullmatch("[dchs]?([tjqka][dchs]?|x[br]?)*", word):
        raise PresidentError(f"{brief(word)} is not a card. Write one as TD or ten of diamonds.")
    return word


def split_cards(cards: object) -> list[tuple[int, int | None]]:
    """Return the rank, and any suit, of each card in a text or a list of names."""
    if isinstance(cards, str):
        names = re.findall(f"X[{COLOURS}]|.[{SUITS}]?", tidy(cards))
    elif isinstance(cards, Iterable):
        names = [tidy(str(name)) for name in cards]
    else:
        raise PresidentError(f"Expected cards such as ['3C', 'TD'], not {brief(cards)}.")
    for name in names:
        if name not in _CARDS:
            raise PresidentError(
                f"{brief(name)} is not a card. Write a rank ({' '.join(RANKS)}), "
                f"then a suit ({' '.join(SUITS)}), as in TD. A joker is X."
            )
    return [_CARDS[name] for name in names]


def parse_cards(cards: object, taken: int = 0) -> int:
    """Return the word for some named cards, none of which may be among `taken`."""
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


def pretty(cards: Sequence[str]) -> str:
    """Write cards as they are printed on cards: "10♥ 10♠". A card may be only a rank."""
    named = " ".join("joker" if card[0] == "X" else card for card in cards)
    named = named.replace(" joker joker", " and two jokers").replace("joker joker", "two jokers")
    return named.replace("T", "10").translate(str.maketrans(SUITS, SUIT_SIGNS))


def counted(count: int, word: str) -> str:
    """Write a count with its noun, as in "1 card" and "2 cards"."""
    return f"{count} {word}{'s' * (count != 1)}"
