"""Shuffling without a generator: a deck is a pure function of (key, match, hand).

Each card gets a hash, and the deck is the cards in the order of their hashes. `numba_ops.py`
finds the same order under numba.
"""

import functools

import numpy as np

from president_env.errors import whole_number
from president_env.rules.cards import card_flags
from president_env.rules.ops import Games, Ints, portable
from president_env.rules.state import Setup, State

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_30, _27, _31, _6 = np.uint64(30), np.uint64(27), np.uint64(31), np.uint64(6)


@portable
def mix(key: Ints, counter: Ints) -> Ints:
    """Return SplitMix64's output number `counter` for `key`. Both are uint64."""
    x = key + _GOLDEN + counter * _GOLDEN
    x = (x ^ x >> _30) * _MIX_1
    x = (x ^ x >> _27) * _MIX_2
    return x ^ x >> _31


@portable
def card_hash(deck: Ints, card: Ints) -> Ints:
    """Return a card's hash. Its number fills the low bits, so that no two hashes tie."""
    return mix(deck, card) << _6 | card


def check_seed(seed: object) -> int:
    """Return the seed as an int, or a fresh one for None."""
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    return whole_number("seed", seed, 0, 2**256 - 1)


def generator_of(seed: int | np.random.Generator | None) -> np.random.Generator:
    """Return a user's own generator, or one from their seed."""
    return np.random.default_rng(
        seed if isinstance(seed, np.random.Generator) else check_seed(seed)
    )


def seed_word(seed: int) -> int:
    """Fold a seed of any size into 64 bits."""
    if seed >> 64:  # such as the entropy of a SeedSequence
        return np.random.SeedSequence(seed).generate_state(1, np.uint64).item()
    return seed


def key_of_game(seed: Ints, number: Ints) -> Ints:
    """Return the keys (N,) of games, from their seeds and numbers. All are arrays of uint64."""
    return mix(mix(seed, seed ^ seed), number)


def game_keys(seed: int, numbers: np.ndarray) -> np.ndarray:
    """Return the int64 keys (N,) of the games with these numbers (N,), under one seed."""
    word = np.array([seed_word(seed)], np.uint64)
    return key_of_game(word, numbers.astype(np.uint64)).view(np.int64)


@functools.cache
def cards_in(deck: int) -> np.ndarray:
    """Return the numbers of a deck's cards, rising, as uint64."""
    return card_flags(np.array(deck), 54).nonzero()[0].astype(np.uint64)


def deal_piles(s: State, t: Setup, g: Games, number: Ints, size: int) -> Ints:
    """Put `size` cards of the match's deck `number` in each player's `dealt`.

    Returns the table's odd cards, which follow in the deck, six bits each.
    """
    key = np.array(s.game.key[g], np.int64, ndmin=1).view(np.uint64)
    counter = np.array(s.game.match[g] << 24 ^ number, np.int64, ndmin=1).view(np.uint64)
    hashes = card_hash(mix(key, counter)[:, None], cards_in(t.deck))
    hashes.sort(axis=1)
    deck, dealt = hashes.view(np.int64) & 63, t.players * size
    piles = (1 << deck[:, :dealt]).reshape(-1, t.players, size) @ np.ones(size, np.int64)
    np.asarray(s.player.dealt).reshape(-1, t.players)[g] = piles
    if not t.odd_cards:
        return 0
    odd = deck[:, dealt : dealt + t.odd_cards] @ (1 << 6 * np.arange(t.odd_cards, dtype=np.int64))
    return odd if isinstance(g, np.ndarray) else int(odd[0])
