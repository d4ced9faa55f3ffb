"""A network's inputs, compiled. Imports numba.

In each kernel `rows` and `codes` are the legal moves, in the order of their rows.
"""

from typing import Annotated, Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from president_env.networks.general import read_general_facts, write_inputs, write_slots
from president_env.networks.strength import GRADE_EDGES, NO_TRAIT, SPLITS, TRAIT_STARTS
from president_env.backends.jit import Int8Rows, Int8s, Int16Rows, Int64s, Kernel, array_of
from president_env.backends.kernels import Starts
from president_env.encoding.reader import read_card_count, read_held_sets, read_sets
from president_env.rules.cards import SINGLES, mirror
from president_env.rules.ops import get_bits, get_number, lookup, portable, put_bits, put_nibbles

_GRADE = np.searchsorted(GRADE_EDGES, np.arange(65))  # by a count of bits


@Kernel
def describe_all(
    starts: Starts,
    suits: bool,
    observations: Int8Rows,
    rows: Int64s,
    codes: Int64s,
    inputs: Int8Rows,
    slots: Int16Rows,
) -> None:
    """Version 1."""
    at, move = starts[0], 0
    for i in range(len(observations)):
        facts = read_general_facts(at, suits, observations, i)
        write_inputs(facts, at, suits, observations, i, inputs)
        while move < len(rows) and rows[move] == i:
            write_slots(facts, codes[move], slots, move)
            move += 1


@intrinsic
def _count(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@portable
def _grades(unseen: int, longest: int, set_: int) -> tuple[int, int]:
    rank, spare = set_ & ~3, set_ & 3
    ways = (unseen >> spare & (15 >> spare) * SINGLES) * (longest > spare)
    return lookup(_GRADE, _count(ways >> rank + 4)), lookup(_GRADE, _count(ways & (1 << rank) - 1))


@portable
def _put_hand(whole: int, unseen: int, longest: int, out: Any, i: int, done: int) -> None:
    """Sets by size and grade as nibbles, and then their number and the hand's two ends as bits."""
    small_over = big_over = small_under = big_under = weakest = strongest = ranks = 0
    while whole:
        set_, whole = trailing_zeros(whole), whole & whole - 1
        (over, under), odd, big = _grades(unseen, longest, set_), 8 * (set_ & 1), set_ >> 1 & 1
        small_over += 1 - big << 4 * (odd + over)
        big_over += big << 4 * (odd + over)
        small_under += 1 - big << 4 * (odd + under)
        big_under += big << 4 * (odd + under)
        told = (2 << (set_ & 3)) - 1 | (1 << min(over + 1 >> 1, 3)) - 1 << 4
        weakest |= told << 7 * min(ranks, 3)
        strongest, ranks = (strongest << 7 | told) & (1 << 21) - 1, ranks + 1
    for nth, word in enumerate((small_over, big_over, small_under, big_under)):
        put_nibbles(out, i, done + 16 * nth, word)
    ends = weakest & (1 << 21) - 1 | strongest << 21
    put_bits(out, i, done + 64, (1 << min(ranks, 10)) - 1 >> 1 | ends << 9, 51)


@Kernel
def describe_by_strength(
    starts: Starts,
    suits: bool,
    players: int,
    actions: int,
    columns: Annotated[np.ndarray, array_of(np.uint16)],
    bits: Int8s,
    low: Int8s,
    high: Int8s,
    observations: Int8Rows,
    masks: Int8Rows,
    rows: Int64s,
    codes: Int64s,
    inputs: Int8Rows,
    slots: Int16Rows,
) -> None:
    """Version 0: what `extract` and `Strength` make, several times faster.

    `columns` to `high` are the features, `masks` are of sets, and a move's code is its action and
    its set.
    """
    at, move = starts[0], 0
    for i in range(len(observations)):
        seen, cut = observations[i], inputs[i]
        for k in range(len(columns)):
            cut[k] = seen[columns[k]]
        for k in range(len(columns)):
            cut[k] = max(min(np.int8((cut[k] & bits[k]) - low[k]), high[k]), np.int8(0))

        turned, longest = get_number(observations, i, at.reversed) == 1, 0
        for seat in range(1, players):
            longest = max(longest, read_card_count(at, seat, observations, i))
        held = mirror(read_held_sets(at, suits, observations, i), turned)
        unseen = mirror(read_sets(at.unseen, suits, observations, i), turned)
        top = mirror(read_sets(at.to_beat, suits, observations, i), turned)
        legal = mirror(get_bits(masks, i, 0, 52), turned)
        whole, top_set = held & ~(held >> 1 & 7 * SINGLES), 63 - leading_zeros(top | 1)
        _put_hand(whole, unseen, longest, inputs, i, len(columns))
        grade = _grades(unseen, longest, top_set)[0]
        word = 1 << (top_set & 3) | (1 << grade) - 1 << 4 if top else 0
        word |= (1 << min(_count(legal & whole), 4)) - 1 << 11
        word |= (1 << min(_count(legal & ~whole), 2)) - 1 << 15
        put_bits(inputs, i, len(columns) + 115, word, 17)

        while move < len(rows) and rows[move] == i:
            action, set_ = codes[move] >> 8, codes[move] & 255
            rank, spare = min(set_ & ~3, 48), set_ & 3
            rank = 48 - rank if turned else rank
            left, weaker = max(_count(held >> rank & 15) - spare - 1, 0), (1 << rank) - 1
            kind, (over, under) = 2 * spare + (left > 0), _grades(unseen, longest, rank + spare)
            traits = (
                4 * (lookup(SPLITS, spare) + left) + min(_count(whole & weaker), 3),
                8 * kind + over,
                8 * spare + under,
                4 * kind + min(_count(legal & whole & weaker & SINGLES << spare), 3),
                4 * spare + min(_count(whole >> rank + 4), 3),
            )
            slots[move, 0] = action
            for nth, trait in enumerate(traits):
                slot = lookup(TRAIT_STARTS, nth) + trait if set_ < 52 else NO_TRAIT
                slots[move, nth + 1] = actions + slot
            move += 1
