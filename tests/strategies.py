"""Hypothesis strategies that several tests share."""

import contextlib
import os

from hypothesis import settings
from hypothesis import strategies as st

from president_env import PresidentError, Rules
from president_env.options import SUITED_PLAY, suited_options
from president_env.power_text import POWERS


def _rules_or_none(**options):
    # P9 would refuse most of what is drawn, so what it does not allow is mended first.
    suited_play = any(options.get(name) not in (None, False, "none") for name in SUITED_PLAY)
    powers = options["powers"] = dict(options["powers"])
    for rank, power in powers.items():
        if power == "burn" and suited_play or rank == "X" and power != "burn":
            powers[rank] = "clear"
    options["eights_clear"] &= "8" not in powers
    options["jack_back"] &= "J" not in powers
    with contextlib.suppress(PresidentError):  # H13, U13
        return Rules(**options)


_options = dict(  # noqa: C408
    players=st.integers(2, 8),
    opening=st.sampled_from(["three_of_clubs", "draw"]),
    later_lead=st.sampled_from(["president", "scum"]),
    exchange=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    reseat=st.booleans(),
    decrees=st.booleans(),
    points=st.sampled_from([(2, 1), (1,), (3, 2, 1), (0, 2), (5, 4, 3, 2, 1)]),
    target=st.integers(1, 6),
    max_hands=st.sampled_from([None, 2, 4]),
    equal_rank=st.sampled_from(["never", "any", "higher_suit"]),
    match_skips=st.booleans(),
    bigger_sets=st.booleans(),
    twos=st.sampled_from(["high", "clear", "clear_any"]),
    social_fours=st.booleans(),
    pass_locks=st.booleans(),
    quads=st.sampled_from(["plain", "clear", "revolution"]),
    jokers=st.sampled_from([0, 2, 1]),
    wild_jokers=st.sampled_from([True, False]),
    eights_clear=st.booleans(),
    jack_back=st.booleans(),
    forbidden_finish=st.booleans(),
    ranks=st.sampled_from([13, 13, 13, 9, 6, 4, 2]),
    hand_size=st.sampled_from([None, None, None, 1, 4, 6]),
    powers=st.dictionaries(st.sampled_from("3456789TJQKA2X"), st.sampled_from(POWERS), max_size=5),
    presidents_fall=st.booleans(),
    give_back=st.sampled_from(["any", "lowest"]),
)
# Daihinmin's options: first those that any table can have, and then those that U13 keeps apart.
_later = _options | dict(  # noqa: C408
    opening=st.sampled_from(["three_of_clubs", "draw", "draw", "card", "holder"]),
    later_lead=st.sampled_from(["president", "scum", "holder"]),
    opening_card=st.sampled_from(["3C", "3D", "4S", "8H"]),
    own_play=st.booleans(),
    lead_pass=st.booleans(),
    shuffle_seats=st.sampled_from([None, 1, 2]),
    deal_from=st.sampled_from(["dealers_left", "president"]),
    blind_tribute=st.booleans(),
    jokers=st.sampled_from([0, 1]),
    hand_size=st.sampled_from([None] * 5 + [5]),
)
_drinking = "decrees", "match_skips", "bigger_sets", "social_fours", "twos", "equal_rank", "reseat"
_japanese = {name: values for name, values in _later.items() if name not in _drinking} | dict(  # noqa: C408
    sequences=st.sampled_from(["disjoint", "overlapping", "none"]),
    suit_lock=st.booleans(),
    spade_three=st.booleans(),
    jokers_beyond=st.booleans(),
    quads=st.sampled_from(["revolution", "plain"]),
    jokers=st.sampled_from([1, 1, 0]),
    wild_jokers=st.sampled_from([True, True, False]),
    players=st.sampled_from([2, 3, 3, 4, 5, 8]),
)
_kinds = (st.builds(_rules_or_none, **kind).filter(bool) for kind in (_options, _later, _japanese))
rule_sets = st.one_of(*_kinds)
rule_sets_of_version_1 = rule_sets.filter(lambda rules: not suited_options(rules))
seeds = st.integers(0, 2**32)


def examples(count):
    """So many in the bounds-checked pass of `make test-slow`, and a quarter of them otherwise."""
    return settings(max_examples=count if os.environ.get("NUMBA_BOUNDSCHECK") else count // 4)
