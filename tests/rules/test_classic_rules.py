"""One small example for each rule of seeds/classic.md."""

import pytest

import president_env as pe
from tests.helpers import play, ranks, table


def test_c1_four_players_hold_thirteen_cards_and_take_turns_by_number():
    env = pe.env()
    env.reset(seed=0)
    hands = env.game.hands()
    assert list(map(len, hands)) == [13] * 4
    assert len({card for hand in hands for card in hand}) == 52
    env = table("3 9", "4 9", "5 9", "6 9", leader=2)
    assert [play(env, move).player for move in ("5", "6", "9")] == [3, 0, 1]


def test_c2_ranks_rise_to_the_two_which_has_no_other_power():
    env = table("T 3", "3 9 T J Q K A 2", "2S 3", "5 6")
    assert list(play(env, "T").legal_moves()) == ["J", "Q", "K", "A", "2", "pass"]
    game = play(env, "2")
    assert (game.player, game.to_beat(), list(game.legal_moves())) == (2, "2", ["pass"])


def test_c3_the_three_of_clubs_opens():
    env = table("3 5", "4 6", "3C 3 3 K", "7 8", leader=None)
    assert (env.game.player, list(env.game.legal_moves())) == (2, ["3", "33", "333"])
    assert "3C" not in play(env, "3").hands()[2]


def test_c4_a_leader_lays_any_part_of_a_rank_and_cannot_pass():
    env = table("7 7 7 7 K", "3", "4", "5")
    assert list(env.game.legal_moves()) == ["7", "77", "777", "7777", "K"]
    with pytest.raises(pe.IllegalMoveError, match=r"a leader cannot pass \(C4\)"):
        play(env, "pass")


def test_c5_an_answer_has_the_same_size_and_a_higher_rank():
    env = table("7 7 3", "5 5 7 7 8 9 9 9", "4", "5")
    assert list(play(env, "77").legal_moves()) == ["99", "pass"]


def test_c6_a_pass_costs_only_that_turn():
    env = table("3 4", "K 5", "6 7", "8 9")
    game = play(env, "3, pass, 6, pass, pass")
    assert (game.player, list(game.legal_moves())) == (1, ["K", "pass"])


def test_c7_the_trick_ends_when_the_turn_comes_round():
    game = play(table("3 4", "K 5", "6 7", "8 9"), "3, K, pass, pass, pass")
    assert (game.player, game.to_beat()) == (1, None)


def test_c7_everybody_may_beat_a_last_set_and_then_the_next_player_leads():
    env = table("3 4", "K", "6 7", "8 9")
    game = play(env, "3, K, pass, pass")
    assert (game.player, game.to_beat()) == (0, "K")
    assert (play(env, "pass").player, game.to_beat()) == (2, None)


def test_c8_places_go_by_running_out_and_the_last_player_plays_no_more():
    env = table("6", "3 7", "4", "5", leader=2)
    assert play(env, "4, 5, 6").titles() == [2, 3, 0, 1]


def exchange():
    return table("3 3 9", "4 8", "5 Q K", "6 7 A 2", titles=[0, 1, 2, 3], leader=None)


def test_c9_tribute_is_the_highest_cards_and_no_action():
    assert ranks(exchange().game) == ["339A2", "48K", "5Q", "67"]


def test_c10_the_president_and_then_the_vice_give_back_any_cards_in_private():
    env = exchange()
    assert list(env.game.legal_moves()) == ["give 3", "give 9", "give A", "give 2"]
    assert [play(env, move).player for move in ("give 3", "give 2")] == [0, 1]
    assert ranks(play(env, "give 4")) == ["39A", "8K", "45Q", "3672"]
    views = [pe.read_observation(env.observe(agent)["observation"]) for agent in env.agents]
    moved = [("".join(view.gave), "".join(view.got)) for view in views]
    assert moved == [("32", "A2"), ("4", "K"), ("K", "4"), ("A2", "32")]


def test_c11_the_president_leads_later_hands_with_any_set():
    env = table("3C 5", "9 K", "4 6", "7 8", titles=[2, 0, 1, 3], leader=None, exchange=(0, 0))
    assert (env.game.player, list(env.game.legal_moves())) == (1, ["9", "K"])


def test_c12_a_hand_pays_two_and_one():
    env = table("6", "3 7", "4", "5", leader=2)
    assert play(env, "4, 5, 6").scores() == [0, 0, 2, 1]
    assert list(env.rewards.values()) == [0, 0, 2, 1]


@pytest.mark.parametrize(
    ("scores", "max_hands", "over"),
    [
        ([9, 0, 0, 0], None, True),
        ([8, 0, 0, 0], None, False),
        ([9, 10, 0, 0], None, False),
        ([9, 10, 0, 0], 1, True),
        ([0, 0, 0, 0], 1, True),
    ],
)
def test_c13_the_match_ends_with_one_player_in_front_at_eleven(scores, max_hands, over):
    env = table("3", "4", "5", "6", scores=scores, max_hands=max_hands)
    play(env, "3, 4, 5")
    assert list(env.terminations.values()) == [over] * 4
    assert not any(env.truncations.values())
