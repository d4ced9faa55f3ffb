"""Hypothesis strategies that several tests share."""

import contextlib
import os

from hypothesis import settings
from hypothesis import strategies as st

from president_env import PresidentError, Rules


def _rules_or_none(**options):
    with contextlib.suppress(PresidentError):  # H13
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
)
rule_sets = st.builds(_rules_or_none, **_options).filter(bool)
seeds = st.integers(0, 2**32)


def examples(count):
    """So many in the bounds-checked pass of `make test-slow`, and a quarter of them otherwise."""
    return settings(max_examples=count if os.environ.get("NUMBA_BOUNDSCHECK") else count // 4)
