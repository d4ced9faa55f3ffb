"""Hypothesis strategies that several tests share."""

from hypothesis import strategies as st

from president_env import Rules

rule_sets = st.builds(
    Rules,
    players=st.integers(3, 8),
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
)
seeds = st.integers(0, 2**32)
