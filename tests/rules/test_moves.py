"""Compiled code decodes actions by arithmetic, which must agree with the table of moves."""

import pytest

import president_env as pe
from president_env.backends.base import attributes
from president_env.encoding.versions import encoding_of
from president_env.rules.cards import DECK, JOKERS, rank_counts
from president_env.rules.legal import cards_of
from president_env.rules.moves import FIRST_JOKER, FIRST_WILD, Move, action_for, move_table
from president_env.rules.setup import make_setup
from president_env.rules.titles import title_names


@pytest.mark.parametrize("options", [{}, {"jokers": 2}, {"equal_rank": "higher_suit"}])
def test_the_rules_lay_the_cards_that_the_table_names(options):
    rules = pe.Rules(**options)
    t = attributes(make_setup(rules))
    sets = [(a, move) for a, move in enumerate(encoding_of(rules).moves) if move.kind == "set"]
    assert len(sets) == (195 if t.suits else 119 if t.jokers else 52)
    for action, move in sets:
        cards, face, rank, size = cards_of(t, DECK | JOKERS, action)
        assert (rank, size, action_for(cards, t.suits)) == (move.rank, move.size, action)
        assert face == (move.cards if t.suits else rank_counts(move.cards))


def test_the_numbers_are_those_of_the_manual():
    plain, suited = move_table(False), move_table(True)
    assert (len(plain), len(suited), FIRST_JOKER, FIRST_WILD) == (135, 2621, 68, 70)
    assert plain[17] == Move("set", rank=4, size=2)
    assert plain[52:54] == suited[195:197] == (Move("pass"), Move("decree"))
    assert plain[70 + 3 * 13 + 4] == Move("set", rank=4, size=3, jokers=2)
    assert (suited[211], suited[212].cards, suited[589].cards) == (
        Move("set", 13, 1, 1),
        2 | 1 << 52,
        0x111,
    )
    assert suited[15 * 4 + 9 - 1] == Move("set", rank=4, size=2, suits=9)


@pytest.mark.parametrize("option", ["reseat", "match_skips"])
def test_one_borrowed_rule_does_not_make_a_drinking_game(option):
    assert title_names(pe.Rules(**{option: True}))[-1] == "Scum"
