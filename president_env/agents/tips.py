"""The six strategy tips, each as a function that narrows the sets worth playing.

Each takes the `Outlook` and a word of candidate sets, and returns those that it still likes; none
at all means a pass. Of what is left the agent plays as `greedy` does, so with every tip switched
off it is `greedy`. The numbers in the tips were tuned on matches with seeds below 1,000.
"""

from typing import Any

from president_env.agents.outlook import Outlook, mirror, read_outlook, whole_ranks
from president_env.engine.cards import SINGLES, card_count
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
def count_top_cards(o: Outlook, sets: Ints, legal: Ints, k: Any) -> Ints:
    """Save the cards that cannot be beaten, and spend them when the lead is worth having."""
    bad, winners = bad_sets(o), card_count(o.held & o.sure)
    early = o.answering & (bad > winners + k[0]) & (o.shortest > k[1])
    sets = where(early, sets & ~o.sure, sets)
    late = o.answering & (bad <= winners + k[2]) & (bad <= k[3])
    sets = where(late & (legal & o.sure & o.whole != 0) , legal & o.sure & o.whole, sets)
    # With at most one bad rank left, winning each trick in turn goes out by force.
    run_out = no(o.giving) & (bad <= 1) & (legal & o.sure != 0)
    return prefer(where(run_out, legal & o.sure, sets), o.whole, run_out)


@portable
def lead_low_singles(o: Outlook, sets: Ints, k: Any) -> Ints:
    """Lead a lone 3, 4 or 5 ahead of a lower set: it will never beat anything."""
    return prefer(sets, o.whole & SINGLES & below(3), o.leading & (o.cards >= k[4]))


@portable
def keep_sets(o: Outlook, sets: Ints, k: Any) -> Ints:
    """Answer with a whole rank, and rather pass than split one, unless its cards are high."""
    fair = o.whole | ~below(k[5])
    pressed = (o.cards <= k[6]) | (o.shortest <= k[7])
    sets = prefer(sets, fair, o.answering)
    sets = prefer(sets, o.whole & below(k[8]), o.answering)
    return where(o.answering & no(pressed), sets & fair, sets)


@portable
def duck_and_rebound(o: Outlook, sets: Ints, k: Any) -> Ints:
    """The first time round, let the others spend their high cards before we spend ours."""
    costly = (sets & below(k[9]) == 0) & (o.to_beat & below(k[10]) != 0)
    patient = (o.cards >= k[11]) & (o.shortest >= k[12]) & (o.opponents >= k[13])
    return where(o.answering & o.first_round & costly & patient, 0, sets)


@portable
def return_junk(o: Outlook, sets: Ints, k: Any) -> Ints:
    """Give back the lowest lone card. Failing that, a card from three or four of a kind: it
    breaks no pair, and the receiver can hardly hold its like."""
    sets = prefer(sets, o.whole & below(k[14]), o.giving)
    no_lone = sets & o.whole & below(k[14]) == 0
    return prefer(sets, o.held >> 2 & below(k[15]), o.giving & no_lone)


@portable
def watch_counts(o: Outlook, sets: Ints, legal: Ints, k: Any) -> Ints:
    """Offer no cheap single to a player with one card. With two ranks left, take the trick with
    the top card and go out on the rest."""
    danger = (o.shortest == 1) & no(o.giving) & ((o.next_cards == 1) | (k[16] == 0))
    sets = prefer(sets, ~SINGLES, danger & o.leading)
    only_singles = danger & (sets & ~SINGLES == 0) & (o.opponents <= k[17])
    sets = where(only_singles & (o.leading | (k[18] == 1)), highest_bit(legal & SINGLES) | legal & ~SINGLES, sets)
    top_card = highest_bit(o.whole) & legal & ~below(k[19])
    return where((card_count(o.whole) == 2) & (top_card != 0) & no(o.giving) & (o.answering | (k[20] == 1)), top_card, sets)


@portable
def use_special_cards(o: Outlook, sets: Ints, k: Any) -> Ints:
    """Keep 2s and 4s, which are never hard to play, until nothing else goes. Match to skip."""
    special = o.clearing | o.social
    sets = prefer(sets, ~special, o.cards > 0)
    sets = prefer(sets, o.matching & o.whole & below(k[21]), o.answering)
    sets = prefer(sets, o.clearing, k[22] == 1)
    # One 2 clears as well as two, and one 4 claims a trick as well as two.
    one_at_a_time = (sets & ~special == 0) & (o.held & ~special != 0)
    sets = where(one_at_a_time & (k[23] == 1), lowest_bit(sets), sets)
    hold = one_at_a_time & o.answering & (o.to_beat & below(k[24]) & SINGLES != 0) & (o.to_beat & 2 * SINGLES == 0) & (bad_sets(o) >= k[25])
    return where(hold, 0, sets)


@portable
def choose(guide: Any, on: Any, observations: Any, i: Games, legal: Ints, k: Any) -> Ints:
    """The set to play or give, as `4 * rank + size - 1`, or PASS. Later tips overrule earlier."""
    o = read_outlook(guide, observations, i)
    sets = legal = mirror(legal, o.mirrored)
    if on.keep_sets:
        sets = keep_sets(o, sets, k)
    if on.use_special_cards:
        sets = use_special_cards(o, sets, k)
    if on.return_junk:
        sets = return_junk(o, sets, k)
    if on.lead_low_singles:
        sets = lead_low_singles(o, sets, k)
    if on.duck_and_rebound:
        sets = duck_and_rebound(o, sets, k)
    if on.watch_counts:
        sets = watch_counts(o, sets, legal, k)
    if on.count_top_cards:
        sets = count_top_cards(o, sets, legal, k)
    return where(sets == 0, PASS, bit_length(mirror(weakest(sets), o.mirrored)) - 1)
