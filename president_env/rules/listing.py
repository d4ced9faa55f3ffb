"""Listing the legal moves. This only proposes what a hand can make: `is_legal` has the rules.

A suited table has some 2,600 actions, of which about six are legal. `put_legal` and `only_legal`
have their numba versions in `numba_ops.py`. JAX judges every action instead.
"""

import numpy as np

from president_env.rules.cards import DECK, JOKER, SINGLES, card_flags, whole_ranks
from president_env.rules.legal import (
    acting_chair,
    allowed_sets,
    as_words,
    is_legal,
    legal_decrees,
    legal_with_jokers,
)
from president_env.rules.moves import (
    CARDS_OF,
    FIRST_JOKER,
    LONE_JOKER,
    LONGEST,
    SHORTEST,
    SUBSETS,
    move_table,
)
from president_env.rules.ops import (
    Blocks,
    Games,
    Ints,
    Rows,
    add_moves,
    bit_length,
    lookup,
    portable,
    ranks_in,
    some,
    where,
)
from president_env.rules.state import LONG, PASS, Setup, State

_MOVES = move_table(suits=True)
_DECLARED = sum(move.kind == "set" and move.wild > 0 for move in _MOVES) // 13  # sets of a rank


def _by_four_bits(first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the 3s' sets from `first` on some suits can make, and some sizes have."""
    bits, sizes = np.arange(16)[:, None], np.array([m.size for m in _MOVES[first : first + count]])
    held = CARDS_OF[first : first + count] & 15 & ~bits == 0
    return as_words(held), as_words(bits >> sizes.clip(1, 4) - 1 & 1)


_HELD, _SIZED = _by_four_bits(0, SUBSETS)
_HELD_WILD, _SIZED_WILD = _by_four_bits(LONE_JOKER + 1, _DECLARED)
# By the joker's place and the length: the action that bit 0 of a word of lowest cards would be.
_SEQUENCES = np.zeros((LONGEST + 1) * 16, np.int64)
for _action, _move in enumerate(_MOVES):
    if _move.kind == "sequence" and _move.suits == 1:
        _SEQUENCES[16 * _move.wild + _move.size] = _action - 4 * (_move.rank + 1)


@portable
def propose_moves(s: State, t: Setup, g: Games, moves: Blocks) -> None:
    """Add each legal action of a suited table to `moves`, in rising order, and some others too."""
    hand, legal = s.seat.hand[acting_chair(s, t, g)], s.game.legal[g]
    sets = legal | (s.game.to_beat[g] == LONE_JOKER)  # a single 3 may be the 3♠
    for rank in ranks_in(whole_ranks(hand) & sets):
        held, sizes = hand >> 4 * rank & 15, sets >> 4 * rank & 15
        add_moves(moves, SUBSETS * rank, lookup(_HELD, held) & lookup(_SIZED, sizes), SUBSETS)
    add_moves(
        moves, t.pass_action, legal >> PASS | legal_decrees(s, g) << 1, 16 if t.decrees else 1
    )
    joker, allowed = hand >> 4 * JOKER, allowed_sets(s, t, g)
    if t.jokers and some(joker != 0):
        add_moves(moves, LONE_JOKER, joker, 1)
        for rank in ranks_in(whole_ranks(hand) & allowed & ~SINGLES):
            held, sizes = hand >> 4 * rank & 15, allowed >> 4 * rank & 15
            filled = lookup(_HELD_WILD, held) & lookup(_SIZED_WILD, sizes)
            add_moves(moves, LONE_JOKER + 1 + _DECLARED * rank, filled * joker, _DECLARED)
    if t.sequences:
        wanted = (allowed >> LONG & 1 == 1) | (s.game.top[g] == LONG)
        cards = ((hand & DECK) << 4) * wanted
        if some(cards & (cards >> 4 & cards >> 8 | (cards >> 4 | cards >> 8) * joker) != 0):
            _propose_sequences(moves, cards, joker)


@portable
def _propose_sequences(moves: Blocks, cards: Ints, joker: Ints) -> None:
    """Propose the sequences in `cards`, a word whose ranks start one below the 3."""
    before = cards * 0 - 1  # the lowest cards of the unbroken runs that reach the joker's place
    for wild in range(LONGEST + 1):
        if wild > 1:
            before = before & cards >> 4 * (wild - 2)
        lowest = before * joker if wild else before
        if not some(lowest != 0):
            return
        for size in range(max(wild, 1), LONGEST + 1):
            if size > wild:
                lowest = lowest & cards >> 4 * (size - 1)
            if not some(lowest != 0):
                break
            if size >= SHORTEST:
                add_moves(moves, lookup(_SEQUENCES, 16 * wild + size), lowest, 64)


def legal_pairs(s: State, t: Setup, g: Games) -> tuple[np.ndarray, np.ndarray]:
    """Return the row (M,) and the action (M,) of a suited table's legal moves, in that order."""
    propose_moves(s, t, g, blocks := [])  # type: ignore[var-annotated]
    if isinstance(g, int):
        every = (first + k for first, w in blocks for k in range(w.bit_length()) if w >> k & 1)
        actions = np.array([action for action in every if is_legal(s, t, g, action)], np.int64)
        return 0 * actions, actions
    firsts, words = np.array([f for f, _ in blocks]), np.stack([w for _, w in blocks], axis=1)
    rows, block = np.divmod(np.flatnonzero(words != 0), len(blocks))
    found, bits = np.divmod(np.flatnonzero(card_flags(words[rows, block], 64)), 64)
    rows, actions = rows[found], firsts[block[found]] + bits
    legal = is_legal(s, t, rows + g.start if type(g) is slice else g[rows], actions)
    return rows[legal], actions[legal]


def put_legal(s: State, t: Setup, g: Games, out: Rows, row: Games, width: int) -> None:
    """Write a suited table's mask."""
    rows, actions = legal_pairs(s, t, g)
    masks = np.asarray(out).reshape(-1, width)
    masks[:] = 0
    masks[rows, actions] = 1


def only_legal(s: State, t: Setup, g: Games) -> Ints:
    """Return `only_move` at a suited table."""
    rows, actions = legal_pairs(s, t, g)
    if isinstance(g, int):
        return actions.item() if len(actions) == 1 else -1
    only, counts = np.full_like(s.game.legal[g], -1), np.bincount(rows)
    only[rows] = np.where(counts[rows] == 1, actions, -1)
    return only


@portable
def only_move(s: State, t: Setup, g: Games) -> Ints:
    """Return the action of a seat that has no choice, or else -1."""
    if t.suits:
        return only_legal(s, t, g)
    legal = s.game.legal[g]
    action = where(legal & (legal - 1) == 0, bit_length(legal) - 1, -1)
    if t.jokers:
        one, two = legal_with_jokers(s, t, g, 1), legal_with_jokers(s, t, g, 2)
        action = where(one | two == 0, action, where(legal | two == 0, FIRST_JOKER, -1))
    return action
