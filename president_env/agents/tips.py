"""The six strategy tips, each as a function that narrows the sets worth playing.

Each takes the `Outlook` and a word of candidate sets, and returns those that it still likes; none
at all means a pass. Of what is left the agent plays as `greedy` does, so with every tip switched
off it is `greedy`. The numbers in the tips were tuned on matches with seeds below 1,000.
"""

from typing import Any

from president_env.agents.outlook import Outlook, mirror, read_outlook, whole_ranks
from president_env.engine.cards import RANKS, SINGLES, TWO, card_count
from president_env.engine.ops import (
    Bools,
    Games,
    Ints,
    bit_length,
    highest_bit,
    lowest_bit,
    no,
    portable,
    where,
)
from president_env.engine.state import PASS

TIPS = (
    "count_top_cards",
    "lead_low_singles",
    "keep_sets",
    "duck_and_rebound",
    "return_junk",
    "watch_counts",
)
# Not folk advice for the classic game, where it does nothing: sense about 2s, 4s and matches.
SWITCHES = (*TIPS, "use_special_cards")

SIX, NINE, TEN, QUEEN, KING, ACE = map(RANKS.index, "69TQKA")


@portable
def below(rank: int) -> int:
    """All sets under a rank, counted from 0 for the weakest."""
    return (1 << 4 * rank) - 1


@portable
def prefer(sets: Ints, liked: Ints, when: Bools) -> Ints:
    """Keep only the liked sets, if there are any."""
    return where(when & (sets & liked != 0), sets & liked, sets)


@portable
def weakest(sets: Ints) -> Ints:
    """The lowest rank, with as many cards as there are."""
    return highest_bit(sets & whole_ranks(lowest_bit(sets)))


@portable
def bad_sets(o: Outlook) -> Ints:
    """How many of our ranks we cannot play and be sure of the next lead."""
    return card_count(o.whole & ~o.sure & ~o.social)


@portable
def count_top_cards(o: Outlook, sets: Ints, legal: Ints) -> Ints:
    """Save the cards that cannot be beaten, and spend them when the lead is worth having."""
    bad, winners = bad_sets(o), card_count(o.held & o.sure)
    early = o.answering & (bad > winners) & (o.shortest > 2)
    sets = where(early, sets & ~o.sure, sets)
    # With at most one bad rank left, winning each trick in turn goes out by force.
    run_out = no(o.giving) & (bad <= 1) & (legal & o.sure != 0)
    return prefer(where(run_out, legal & o.sure, sets), o.whole, run_out)


@portable
def lead_low_singles(o: Outlook, sets: Ints) -> Ints:
    """Early on, lead a lone 3, 4 or 5 ahead of a lower set: it will never beat anything."""
    return prefer(sets, o.whole & SINGLES & below(SIX), o.leading & (o.cards >= 8))


@portable
def keep_sets(o: Outlook, sets: Ints) -> Ints:
    """Answer with a whole rank, and rather pass than split one, until the hand nears its end.
    Aces and 2s may be split: each can win a trick."""
    fair = o.whole | ~below(ACE)
    pressed = (o.cards <= 5) | (o.shortest <= 2)
    sets = prefer(sets, fair, o.answering)
    return where(o.answering & no(pressed), sets & fair, sets)


@portable
def duck_and_rebound(o: Outlook, sets: Ints) -> Ints:
    """The first time round, spend no 2 on a cheap set: let the others spend their high cards."""
    costly = (sets & below(TWO) == 0) & (o.to_beat & below(TEN) != 0)
    patient = (o.cards >= 4) & (o.shortest >= 2) & (o.opponents >= 2)
    return where(o.answering & o.first_round & costly & patient, 0, sets)


@portable
def return_junk(o: Outlook, sets: Ints) -> Ints:
    """Give back the lowest lone card. Failing that, a low card from three or four of a kind: it
    breaks no pair, and the receiver can hardly hold its like."""
    lone = sets & o.whole & below(KING)
    return prefer(sets, where(lone != 0, lone, o.held >> 2 & below(NINE)), o.giving)


@portable
def watch_counts(o: Outlook, sets: Ints, legal: Ints) -> Ints:
    """Offer no cheap single when the next player has one card. With two ranks left, take the
    trick with the 2s and go out on the rest."""
    danger = (o.next_cards == 1) & no(o.giving)
    sets = prefer(sets, ~SINGLES, danger & o.leading)
    only_singles = danger & (sets & ~SINGLES == 0) & (o.opponents <= 2)
    sets = where(only_singles, highest_bit(legal & SINGLES) | legal & ~SINGLES, sets)
    twos = o.whole & legal & ~below(TWO)
    return where((card_count(o.whole) == 2) & (twos != 0) & no(o.giving), twos, sets)


@portable
def use_special_cards(o: Outlook, sets: Ints) -> Ints:
    """Keep 2s and 4s, which are never hard to play, until nothing else goes. Match to skip."""
    special = o.clearing | o.social
    sets = prefer(sets, ~special, True)
    sets = prefer(sets, o.matching & o.whole & below(TWO), o.answering)
    sets = prefer(sets, o.clearing, True)
    # One 2 clears as well as two, and one 4 claims a trick as well as two.
    spending = (sets & ~special == 0) & (o.held & ~special != 0)
    sets = where(spending, lowest_bit(sets), sets)
    cheap_single = (o.to_beat & below(QUEEN) != 0) & (o.to_beat & ~SINGLES == 0)
    return where(spending & cheap_single & (bad_sets(o) >= 3), 0, sets)


@portable
def choose(guide: Any, on: Any, observations: Any, i: Games, legal: Ints) -> Ints:
    """The set to play or give, as `4 * rank + size - 1`, or PASS. Later tips overrule earlier."""
    o = read_outlook(guide, observations, i)
    sets = legal = mirror(legal, o.mirrored)
    if on.keep_sets:
        sets = keep_sets(o, sets)
    if on.use_special_cards:
        sets = use_special_cards(o, sets)
    if on.return_junk:
        sets = return_junk(o, sets)
    if on.lead_low_singles:
        sets = lead_low_singles(o, sets)
    if on.duck_and_rebound:
        sets = duck_and_rebound(o, sets)
    if on.watch_counts:
        sets = watch_counts(o, sets, legal)
    if on.count_top_cards:
        sets = count_top_cards(o, sets, legal)
    return where(sets == 0, PASS, bit_length(mirror(weakest(sets), o.mirrored)) - 1)
