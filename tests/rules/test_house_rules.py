"""A small example of each of H6 to H13, and of two players."""

import numpy as np
import pytest

import president_env as pe
from tests.helpers import play, ranks, table


def legal(env):
    return set(env.game.legal_moves())


def places(env):
    return env.game.titles()


def test_h6_jokers_are_above_all_in_either_order_and_clear_nothing():
    env = table(
        "5 5 5 5 2 3",
        "XB 6 3",
        "XR 7",
        jokers=2,
        quads="revolution",
        twos="clear",
        wild_jokers=False,
    )
    play(env, "5555, pass, pass, 3")
    assert legal(env) == {"X", "pass"}
    assert play(env, "X").to_beat() == "X"
    assert legal(env) == {"pass"}


def test_h6_jokers_are_the_first_tribute_and_may_go_back():
    env = table("3 4 5", "6 7", "2 XB A", jokers=1, titles=[0, 1, 2], leader=None)
    assert ranks(env.game) == ["3452X", "67", "A"]
    assert ranks(play(env, "give X, give 3")) == ["452", "67", "3AX"]


def test_h7_wild_jokers_count_as_their_rank_in_every_rule():
    env = table("7 7 7 XB XR 3", "3 4 4 4 4", "9 K", jokers=2, quads="revolution")
    assert legal(env) == {
        *["3", "7", "77", "777", "X", "XX", "3X", "3XX", "7X", "77X", "777X", "7XX", "77XX"]
    }
    assert play(env, "77XX").to_beat() == "7777"
    assert legal(env) == {"4444", "pass"}


def test_h7_a_run_with_wild_jokers_can_pass_four():
    env = table("7 7 XB 3", "7 7 XR 4", "9 K", jokers=2, equal_rank="any", quads="clear")
    assert (play(env, "77X, 77X").to_beat(), env.game.player) == (None, 1)


def test_h8_eights_clear_only_as_a_legal_play():
    env = table("7 9 3", "8 8 4", "K 5", eights_clear=True)
    assert (play(env, "7, 8").to_beat(), env.game.player) == (None, 1)
    env = table("9 3", "8 4", "K 5", eights_clear=True)
    play(env, "9")
    assert legal(env) == {"pass"}


def test_h9_jacks_reverse_the_order_once_and_for_one_trick():
    env = table("J 5 3 3", "J Q 4", "9 K 6", jack_back=True, equal_rank="any")
    play(env, "J, J")
    assert legal(env) == {"6", "9", "pass"}
    play(env, "9, 5, pass, pass, 3")
    assert legal(env) == {"4", "Q", "pass"}


def test_h9_in_a_revolution_jacks_bring_back_the_usual_order():
    env = table("5 5 5 5 J 3", "Q 4", "9 K", jack_back=True, quads="revolution")
    play(env, "5555, pass, pass, J")
    assert legal(env) == {"Q", "pass"}


@pytest.mark.parametrize(
    ("last", "options", "foul"),
    [
        ("2", {}, True),
        ("A", {}, False),
        ("8", {}, False),
        ("8", {"eights_clear": True}, True),
        ("XB", {"jokers": 1}, True),
        ("9", {"ranks": 7}, True),
    ],
)
def test_h10_a_forbidden_finish_takes_the_worst_place(last, options, foul):
    env = table(last, "4", "5 6", forbidden_finish=True, max_hands=1, **options)
    play(env, last[0] + ("" if options.get("eights_clear") else ", pass, pass") + ", 4")
    assert places(env) == ([2, 0, 1] if foul else [0, 1, 2])


def test_h10_follows_the_revolution_before_the_set_and_ignores_jack_back():
    rules = {"forbidden_finish": True, "quads": "revolution", "jack_back": True, "max_hands": 1}
    for hands, moves, expected in [
        (("5 5 5 5 3", "4 6"), "5555, pass, 3", [1, 0]),
        (("5 5 5 5 2", "4 6"), "5555, pass, 2", [0, 1]),
        (("3 3 3 3", "4 6"), "3333", [0, 1]),
        (("J 5", "3"), "J, 3", [1, 0]),
    ]:
        env = table(*hands, **rules)
        play(env, moves)
        assert places(env) == expected, hands


def test_h11_a_small_deck_has_only_the_lowest_ranks():
    hands = pe.Engine(50, seed=0, ranks=5, jokers=1).hands().sum(axis=1)
    assert (hands == np.r_[np.ones(20), np.zeros(32), 1, 0]).all()
    with pytest.raises(pe.PresidentError, match="deck has no 8D"):
        table("3", "8", ranks=5)


@pytest.mark.parametrize("version", [0, 1])
def test_h12_nothing_tells_the_other_hand_from_the_cards_face_down(version):
    seen = []
    for other in ("5 6 7", "5 K 2"):
        env = table("3 4 9", other, opening="draw", hand_size=3, version=version)
        play(env, "3, 5")
        look = env.observe("player_0")
        seen.append(
            [*map(list, look.values()), env.history("player_0").tolist(), env.text("player_0")]
        )
    assert seen[0] == seen[1]
    view = pe.read_observation(look["observation"], None, env.rules)
    assert (len(view.unseen), view.cards) == (48, [2, 2])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"jokers": 1, "equal_rank": "higher_suit"}, "no suit"),
        ({"hand_size": 5}, "nobody may hold the card that opens"),
        ({"hand_size": 14, "opening": "draw"}, "cannot give 4 players 14"),
        ({"ranks": 2}, "more cards than the tribute"),
    ],
)
def test_h13_refuses_with_the_reason(options, reason):
    with pytest.raises(pe.PresidentError, match=rf"{reason}.*\(H13\)"):
        pe.Rules(**options)


def test_two_players_exchange_only_as_president_and_scum():
    env = table("3 4 5", "6 K A", titles=[0, 1], leader=None, exchange=(1, 3))
    assert (ranks(play(env, "give 3")), env.game.phase) == (["45A", "36K"], "play")
    assert "Vice" not in str(env.game)


@pytest.mark.parametrize(
    ("hands", "before", "move", "options", "reason"),
    [
        (("7 3", "4 5"), "", "7X", {"version": 1}, "no jokers .H6"),
        (("7 XB", "4 5"), "", "7X", {"jokers": 1, "wild_jokers": False}, "not wild.*H7"),
        (("7 XB", "4 5"), "", "7XX", {"jokers": 2}, "not in the hand"),
        (("XB 3", "2 5"), "X", "2", {"jokers": 1}, "above the jokers .H6"),
        (("J 3", "K 5"), "J", "K", {"jack_back": True}, "lower than J .H9"),
        (("7 3", "4 5"), "", "decree none", {"version": 1}, "no decrees"),
    ],
)
def test_a_refused_move_names_the_rule(hands, before, move, options, reason):
    env = table(*hands, **options)
    if before:
        play(env, before)
    with pytest.raises(pe.IllegalMoveError, match=reason):
        play(env, move)


@pytest.mark.parametrize("typed", ["7X", "x 7", "7♥, joker", "seven red joker", "7 🃏", "7h xb"])
def test_jokers_as_people_type_them(typed):
    game = table("7 XB", "4", jokers=2).game
    assert game.action(typed) == game.legal_moves()["7X"]
