"""When the scripted agents spend a joker. Portable code, like the tips."""

from typing import Any

import numpy as np

from president_env.agents.scripted.hand_facts import HandFacts
from president_env.encoding.reader import read_filled_sets
from president_env.rules.cards import card_count, mirror
from president_env.rules.moves import FIRST_JOKER, FIRST_WILD
from president_env.rules.ops import (
    Games,
    Ints,
    bit_length,
    get_number,
    lowest_bit,
    no,
    portable,
    where,
)
from president_env.rules.state import PASS, Setup


@portable
def _filled(facts: HandFacts, sets: Ints, jokers: int) -> Ints:
    """Return the action that fills out the weakest of these sets, or PASS."""
    set_ = bit_length(mirror(lowest_bit(sets), facts.mirrored)) - 1
    block = 3 * (jokers - 1) + (set_ & 3)
    return where(sets == 0, PASS, FIRST_WILD + 13 * block + (set_ >> 2))


@portable
def _or_else(action: Ints, other: Ints) -> Ints:
    return where(action == PASS, other, action)


@portable
def with_jokers(
    facts: HandFacts, t: Setup, on: Any, masks: np.ndarray, i: Games, action: Ints, bad: Ints
) -> Ints:
    """Return the action to take, now that jokers may be spent.

    `action` is the best move without them, and `bad` counts our ranks that win no trick.

    `greedy` spends one whenever it would otherwise pass. `tips` spends one to go out, or to take a
    trick once the hand is near its end, and fills out only whole ranks.
    """
    one = mirror(read_filled_sets(masks, i, 1), facts.mirrored)
    two = mirror(read_filled_sets(masks, i, 2), facts.mirrored)
    single = where(get_number(masks, i, FIRST_JOKER) != 0, FIRST_JOKER, PASS)
    pair = where(get_number(masks, i, FIRST_JOKER + 1) != 0, FIRST_JOKER + 1, PASS)
    if not on.use_special_cards:
        cheapest = _or_else(_filled(facts, one, 1), _filled(facts, two, 2))
        return _or_else(action, _or_else(cheapest, _or_else(single, pair)))

    ranks, whole = card_count(facts.whole), facts.whole
    if t.forbidden_finish:  # a joker must go before the last safe card does
        safe = whole & ~facts.forbidden
        whole = where(card_count(safe) == 1, whole & ~safe | (facts.held & ~facts.whole), whole)
    cheapest = _or_else(_or_else(_filled(facts, one & whole, 1), single), pair)
    cheapest = _or_else(cheapest, _filled(facts, two & whole, 2))
    if t.forbidden_finish:
        urgent = no(facts.giving) & (card_count(facts.whole & ~facts.forbidden) <= 2) & (ranks > 0)
        return where(
            urgent,
            _or_else(cheapest, action),
            where(facts.answering, action, _or_else(action, cheapest)),
        )

    with_all = where(
        facts.jokers == 1, _filled(facts, one & whole, 1), _filled(facts, two & whole, 2)
    )
    out = where(ranks == 1, with_all, where((ranks == 0) & (facts.jokers == 2), pair, PASS))
    worth_it = no(facts.answering) | (bad <= facts.jokers + 1) | (facts.shortest <= 2)
    return _or_else(out, _or_else(action, where(worth_it, cheapest, PASS)))
