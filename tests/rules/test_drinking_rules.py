"""One small example for each rule of seeds/drinking.md."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from scipy import stats

import president_env as pe
from tests.helpers import play, ranks, table

drinking = partial(table, rules="drinking")


def test_d1_the_draw_favours_nobody():
    leaders = pe.Engine(6000, "drinking", seed=0).player
    assert stats.chisquare(np.bincount(leaders, minlength=6)).pvalue > 0.001


def test_d1_the_asshole_deals_later_hands():
    env = drinking("3 K", "5", "6", "7", "8", leader=1, reseat=False)
    game = play(env, "5, 6, 7, 8")
    assert list(map(len, game.hands())) == [10, 11, 11, 10, 10]


def test_d2_the_dealers_left_gets_the_first_odd_card_and_leads():
    env = pe.env("drinking")
    for seed in range(6):
        env.reset(seed=seed)
        sizes = list(map(len, env.game.hands()))
        assert np.roll(sizes, -env.game.player).tolist() == [9, 9, 9, 9, 8, 8]


def test_d3_a_bigger_set_beats_any_smaller_one():
    env = drinking("K 3", "5 5 6 7 8 9 Q", "3 3")
    assert list(play(env, "K").legal_moves()) == ["55", "pass"]


def test_d4_an_equal_rank_goes_and_under_higher_suit_needs_the_best_suit():
    hands = "KH 3", "KD KS 5", "6 7"
    assert list(play(drinking(*hands), "K").legal_moves()) == ["K", "KK", "pass"]
    env = drinking(*hands, equal_rank="higher_suit")
    assert list(play(env, "KH").legal_moves()) == ["KS", "KDKS", "pass"]


def test_d5_the_second_king_skips_one_player_and_the_third_skips_two():
    env = drinking("K 3", "K 3", "5 6", "K 3", "5 6", "5 6")
    assert [play(env, "K").player for _ in range(3)] == [1, 3, 0]
    assert env.game.sips() == [0, 0, 1, 0, 1, 1]


def test_d5_skipping_stops_at_the_one_who_played():
    game = play(drinking("K K 3", "K K 3", "5 6"), "KK, KK")
    assert (game.player, game.to_beat(), game.sips()) == (1, None, [1, 0, 1])


def test_d6_twos_clear_the_table():
    game = play(drinking("9 3", "2 5", "2 6"), "9, 2")
    assert (game.player, game.to_beat()) == (1, None)
    assert play(drinking("9 3", "2", "2 6"), "9, 2").player == 2


@pytest.mark.parametrize(("twos", "moves"), [("clear", ["pass"]), ("clear_any", ["2", "pass"])])
def test_d6_one_two_goes_on_a_pair_only_with_clear_any(twos, moves):
    assert list(play(drinking("9 9 3", "2 5", "6 7", twos=twos), "99").legal_moves()) == moves


def test_d7_social_fours_leave_the_set_to_beat_but_can_win_the_trick():
    env = drinking("K K 3", "4 5", "6 7")
    assert play(env, "KK, 4").to_beat() == "KK"
    game = play(env, "pass, pass")
    assert (game.player, game.to_beat()) == (1, None)


def test_d7_fours_that_are_led_pass_the_lead_on():
    game = play(drinking("4 3", "5 6", "7 8"), "4")
    assert (game.player, list(game.legal_moves())) == (1, ["5", "6"])


def test_d8_sips_for_a_pass_and_for_a_social_even_when_out():
    env = drinking("9", "5 6", "4 7")
    assert play(env, "9, pass").sips() == [0, 1, 0]
    assert play(env, "4").sips() == [1, 2, 1]


def test_d8_a_hands_final_play_skips_nobody():
    assert play(drinking("K", "K", "5 6"), "K, K").sips() == [0, 0, 0]


def test_d9_the_asshole_wears_the_hat_and_refills_after_ten_sips():
    leads = "3 5 6 7 8 9 T J Q K"
    env = drinking("3", "5", f"{leads} A", titles=[0, 1, 2], leader=2, decrees=False)
    assert "Asshole (hat)" in str(env.game)
    for lead in leads.split():
        assert env.game.refills() == [0, 0, 0]
        play(env, f"{lead}, pass, pass")
    assert (env.game.sips(), env.game.refills()) == ([10, 10, 0], [0, 0, 2])


def test_d10_the_finishing_order_becomes_the_turn_order():
    env = drinking("7 8", "6", "5", leader=2, then=[("3 9", "5 9", "6 9")], decrees=False)
    game = play(env, "5, pass, 6")
    assert (game.seating(), game.scores(), game.player) == ([2, 1, 0], [0, 1, 2], 2)
    assert play(env, "6").player == 1


def test_d11_a_decree_changes_one_rule_until_the_match_ends():
    deal = "5", "6", "7"
    env = drinking(*deal, then=[deal, deal])
    game = play(env, "5, 6")
    assert (game.phase, game.player, len(game.legal_moves())) == ("decree", 0, 9)
    assert "decree twos=clear" not in game.legal_moves()
    play(env, "decree twos=high, 5, 6, decree none")
    assert game.play_rules()["twos"] == "high"
    assert "Decrees in force: twos=high" in str(game)
    env.reset()
    assert game.play_rules()["twos"] == "clear"


def test_d11_decrees_differ_within_a_batch():
    engine = pe.Engine(200, "drinking", seed=0)
    agent = pe.make_agent("random", "drinking", seed=0)
    for _ in range(200):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
    in_force = engine.observe()[:, pe.observation_slices("drinking")["play_rules"]]
    assert len(Counter(map(bytes, in_force))) > 8


def test_h1_a_pass_locks_the_player_out_of_the_trick():
    env = table("3 4", "K 5", "6 7", "8 9", pass_locks=True)
    assert play(env, "3, pass, 6, 8, pass").player == 2


def test_h2_four_of_a_rank_on_top_clear_and_skip_nobody():
    game = play(drinking("9 9 3", "9 9 5", "6 7", "8 8", quads="clear"), "99, 99")
    assert (game.player, game.to_beat(), game.sips()) == (1, None, [0] * 4)


def test_h3_a_revolution_reverses_the_ranks_at_once():
    env = table("9 9 9 9 3", "5 5 5 5 K K K K", "6 7", quads="revolution")
    assert list(play(env, "9999").legal_moves()) == ["5555", "pass"]
    assert "Revolution" in str(env.game)
    assert "Revolution: low" not in str(play(env, "5555"))


def test_h4_last_place_leads():
    env = table("3", "4", "5", titles=[0, 2, 1], leader=None, exchange=(0, 0), later_lead="scum")
    assert env.game.player == 1


def test_h5_three_players_have_one_exchange_and_player_0_gets_the_odd_card():
    env = table("3 4", "5 K", "6 A 2", titles=[0, 1, 2], leader=None)
    assert ranks(env.game) == ["34A2", "5K", "6"]
    env.reset(seed=0)
    assert list(map(len, env.game.hands())) == [18, 17, 17]
