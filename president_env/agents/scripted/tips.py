"""The six strategy tips, each as a function that narrows the sets worth playing.

Each takes the `HandFacts` and a word of candidate sets, and returns those that it still likes; none
at all means a pass. Of what is left the agent plays as `greedy` does, so with every tip switched
off it is `greedy`. The numbers in the tips were tuned on matches with seeds below 1,000.
"""

from typing import Any

import numpy as np

from president_env.agents.scripted.hand_facts import HandFacts, read_facts
from president_env.agents.scripted.jokers import with_jokers
from president_env.card_text import RANKS
from president_env.encoding.fields import Starts
from president_env.rules.cards import SINGLES, TWO, card_count, mirror, whole_ranks
from president_env.rules.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    get_bits,
    get_number,
    highest_bit,
    lowest_bit,
    no,
    portable,
    where,
)
from president_env.rules.state import PASS, Setup

TIPS = (
    "count_top_cards",
    "lead_low_singles",
    "keep_sets",
    "duck_and_rebound",
    "return_junk",
    "watch_counts",
)
# Not folk advice for the classic game, where it does nothing: sense about the house rules.
SWITCHES = (*TIPS, "use_special_cards")
SETTINGS = np.dtype([(name, bool) for name in SWITCHES])  # the switches as a record

SIX, NINE, TEN, QUEEN, KING, ACE = map(RANKS.index, "69TQKA")


@portable
def below(rank: int) -> int:
    """Return all sets under a rank, counted from 0 for the weakest."""
    return (1 << 4 * rank) - 1


@portable
def prefer(sets: Ints, liked: Ints, when: Bools) -> Ints:
    """Keep only the liked sets, if there are any."""
    return where(when & (sets & liked != 0), sets & liked, sets)


@portable
def weakest(sets: Ints) -> Ints:
    """Return the lowest rank, with as many cards as there are."""
    return highest_bit(sets & whole_ranks(lowest_bit(sets)))


@portable
def bad_sets(facts: HandFacts) -> Ints:
    """Return how many of our ranks we cannot play and be sure of the next lead."""
    return card_count(facts.whole & ~facts.sure & ~facts.social)


@portable
def count_top_cards(facts: HandFacts, sets: Ints, legal: Ints) -> Ints:
    """Save the cards that cannot be beaten, and spend them when the lead is worth having."""
    bad, winners = bad_sets(facts), card_count(facts.held & facts.sure)
    early = facts.answering & (bad > winners) & (facts.shortest > 2)
    sets = where(early, sets & ~facts.sure, sets)
    # With at most one bad rank left, winning each trick in turn goes out by force.
    run_out = no(facts.giving) & (bad <= 1) & (legal & facts.sure != 0)
    return prefer(where(run_out, legal & facts.sure, sets), facts.whole, run_out)


@portable
def lead_low_singles(facts: HandFacts, sets: Ints) -> Ints:
    """Early on, lead a lone 3, 4 or 5 ahead of a lower set: it will never beat anything."""
    return prefer(sets, facts.whole & SINGLES & below(SIX), facts.leading & (facts.cards >= 8))


@portable
def keep_sets(facts: HandFacts, sets: Ints) -> Ints:
    """Answer with a whole rank, and rather pass than split one, until the hand nears its end.
    Aces and 2s may be split: each can win a trick."""
    fair = facts.whole | ~below(ACE)
    pressed = (facts.cards <= 5) | (facts.shortest <= 2)
    sets = prefer(sets, fair, facts.answering)
    return where(facts.answering & no(pressed), sets & fair, sets)


@portable
def duck_and_rebound(facts: HandFacts, sets: Ints) -> Ints:
    """The first time round, spend no 2 on a cheap set: let the others spend their high cards."""
    costly = (sets & below(TWO) == 0) & (facts.to_beat & below(TEN) != 0)
    patient = (facts.cards >= 4) & (facts.shortest >= 2) & (facts.opponents >= 2)
    return where(facts.answering & facts.first_round & costly & patient, 0, sets)


@portable
def return_junk(facts: HandFacts, sets: Ints) -> Ints:
    """Give back the lowest lone card. Failing that, a low card from three or four of a kind: it
    breaks no pair, and the receiver can hardly hold its like."""
    lone = sets & facts.whole & below(KING)
    return prefer(sets, where(lone != 0, lone, facts.held >> 2 & below(NINE)), facts.giving)


@portable
def watch_counts(facts: HandFacts, sets: Ints, legal: Ints) -> Ints:
    """Offer no cheap single when the next player has one card. With two ranks left, take the
    trick with the 2s and go out on the rest."""
    danger = (facts.next_cards == 1) & no(facts.giving)
    sets = prefer(sets, ~SINGLES, danger & facts.leading)
    only_singles = danger & (sets & ~SINGLES == 0) & (facts.opponents <= 2)
    sets = where(only_singles, highest_bit(legal & SINGLES) | legal & ~SINGLES, sets)
    twos = facts.whole & legal & ~below(TWO)
    return where((card_count(facts.whole) == 2) & (twos != 0) & no(facts.giving), twos, sets)


@portable
def use_special_cards(facts: HandFacts, sets: Ints) -> Ints:
    """Keep 2s and 4s, which are never hard to play, until nothing else goes. Match to skip."""
    special = facts.clearing | facts.social
    sets = prefer(sets, ~special, True)
    sets = prefer(sets, facts.matching & facts.whole & below(TWO), facts.answering)
    sets = prefer(sets, facts.clearing, True)
    # One 2 clears as well as two, and one 4 claims a trick as well as two.
    spending = (sets & ~special == 0) & (facts.held & ~special != 0)
    sets = where(spending, lowest_bit(sets), sets)
    cheap_single = (facts.to_beat & below(QUEEN) != 0) & (facts.to_beat & ~SINGLES == 0)
    return where(spending & cheap_single & (bad_sets(facts) >= 3), 0, sets)


@portable
def finish_cleanly(facts: HandFacts, sets: Ints, legal: Ints) -> Ints:
    """H10: shed the forbidden cards in good time, and keep a safe one to go out on."""
    safe, playing = facts.whole & ~facts.forbidden, no(facts.giving)
    shedding = legal & facts.forbidden & facts.whole
    late = playing & (card_count(safe) <= 2) & (safe != 0)
    sets = where(late & (shedding != 0), shedding, sets)
    burdened = (facts.held & facts.forbidden != 0) | (facts.jokers > 0)
    # Whoever stays in the hand does no worse than by a foul.
    doomed = (safe == 0) & (card_count(facts.whole) == 1) & (facts.jokers == 0)
    ruinous = where(doomed, facts.whole, safe * (burdened & (card_count(safe) == 1))) * playing
    kept, other = sets & ~ruinous, legal & ~ruinous
    return where(facts.answering | (kept != 0), kept, where(other != 0, other, sets))


@portable
def on_own_play(facts: HandFacts, legal: Ints) -> Ints:
    """U9: take the lead. But while the others must sit out, first shed whole ranks for nothing."""
    return (legal & facts.whole & ~facts.sure & below(ACE) & ~facts.forbidden) * facts.pass_locks


@portable
def choose(
    at: Starts, t: Setup, on: Any, observations: np.ndarray, masks: np.ndarray, i: Games
) -> Ints:
    """Choose the action as if suits did not matter. Later tips overrule earlier ones.

    `on` has the switches. Of the setup it reads only the rules.
    """
    facts = read_facts(at, t, observations, i)
    sets = legal = mirror(get_bits(masks, i, 0, 52), facts.mirrored)
    if on.keep_sets:
        sets = keep_sets(facts, sets)
    if on.use_special_cards:
        sets = use_special_cards(facts, sets)
    if on.return_junk:
        sets = return_junk(facts, sets)
    if on.lead_low_singles:
        sets = lead_low_singles(facts, sets)
    if on.duck_and_rebound:
        sets = duck_and_rebound(facts, sets)
    if on.watch_counts:
        sets = watch_counts(facts, sets, legal)
    if on.count_top_cards:
        sets = count_top_cards(facts, sets, legal)
    if on.use_special_cards and t.forbidden_finish:
        sets = finish_cleanly(facts, sets, legal)
    own_play = facts.own_play & on.use_special_cards
    if t.own_play:
        sets = where(own_play, on_own_play(facts, legal), sets)
    action = where(sets == 0, PASS, bit_length(mirror(weakest(sets), facts.mirrored)) - 1)
    if t.jokers:
        spending = with_jokers(facts, t, on, masks, i, action, bad_sets(facts))
        action = where(own_play & t.own_play, action, spending)
    if t.decrees:
        action = where(get_number(masks, i, PASS + 1) != 0, PASS + 1, action)
    return action
