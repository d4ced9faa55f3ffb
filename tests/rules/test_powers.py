"""A small example of each of P1 to P9. `test_against_reference.py` mixes them with all else."""

import dataclasses
import json

import numpy as np
import pytest

import president_env as pe
from president_env.options import make_rules, rules_from_json, rules_label, rules_to_json
from tests.helpers import play, president, ranks, table

FAMILY = {"7": "lower", "T": "burn"}
DRAWN = {"rules": "daihinmin", "shuffle_seats": None, "own_play": False}


def legal(env):
    return set(env.game.legal_moves())


def place(env, player):
    observation = env.observe(f"player_{player}")["observation"]
    return observation[pe.observation_slices(env.rules)["place_0"]].item()


def test_p1_the_two_older_options_are_spellings_of_powers():
    spelt = pe.Rules(eights_clear=True, jack_back=True)
    assert pe.Rules(powers={8: "clear", "j": "back"}) == spelt
    assert "powers" not in rules_to_json(pe.Rules(powers="8:clear"))


def test_p1_a_sequence_has_the_power_of_each_rank_and_a_joker_beyond_the_2_has_none():
    hands = "4H 5H 6H KS AS 2S XB", "3C 9C", "7D 8D 9D 3H", "3D 3S"
    powers = {"4": "skip", "5": "skip", "6": "back", "X": "clear"}
    env = table(*hands, **DRAWN, powers=powers)
    assert (play(env, "4H 5H 6H").player, legal(env)) == (3, {"pass"})
    assert pe.read_observation(env.observe("player_3")["observation"]).revolution
    assert play(table(*hands, **DRAWN, powers=powers), "AS 2S X=US").to_beat() is not None
    assert play(table(*hands, **DRAWN, powers=powers), "X").to_beat() is None


def test_p1_social_fours_have_no_power_and_are_no_forbidden_finish():
    options = {"social_fours": True, "forbidden_finish": True, "powers": {4: "clear"}}
    env = table("9 3", "4", "K 5", **options)
    assert (play(env, "9, 4").to_beat(), place(env, 1)) == ("9", 1)


def test_p2_a_clear_must_be_legal_and_skips_nobody():
    env = table("T 3", "9 4", "K 5", powers={9: "clear"})
    play(env, "T")
    assert legal(env) == {"pass"}
    env = table("6 3", "9 4", "K 5", powers={9: "clear"})
    assert (play(env, "6, 9").to_beat(), env.game.player) == (None, 1)


def test_p3_any_number_of_a_burning_rank_goes_on_anything_and_is_a_forbidden_finish():
    env = table("2 2 3", "T T T", "K 5", powers=FAMILY, forbidden_finish=True)
    play(env, "22")
    assert legal(env) == {"T", "TT", "TTT", "pass"}
    assert (play(env, "TTT").to_beat(), place(env, 1)) == (None, 3)


def test_p4_each_card_skips_a_player_on_top_of_a_match_and_never_past_its_player():
    hands = "5 5 5 3", "5 4", "6 6", "7 7", "8 8"
    assert play(table(*hands, powers={5: "skip"}), "55").player == 3
    env = table("5 3", "6 4", "6 4", "7 7", "5 8", powers="5:skip", equal_rank="any")
    assert play(env, "5").player == 2
    matching = {"powers": "5:skip", "equal_rank": "any", "match_skips": True}
    assert play(table("5 3", "6 4", "5 4", "7 7", "9 8", **matching), "5, 5").player == 0
    env = table(*hands[:3], powers={5: "skip"})
    assert (play(env, "555").to_beat(), env.game.player) == (None, 0)


def test_p5_the_order_is_turned_for_one_play_and_jokers_stay_on_top():
    env = table("7 3", "6 9 XB", "8 4", jokers=1, wild_jokers=False, powers=FAMILY)
    play(env, "7")
    assert legal(env) == {"6", "X", "pass"}
    with pytest.raises(pe.IllegalMoveError, match=r"on 7s the rank must be lower than 7 \(P5\)"):
        play(env, "9")
    play(env, "6")
    assert legal(env) == {"8", "pass"}


def test_p5_in_a_revolution_it_asks_for_a_higher_rank():
    env = table("5 5 5 5 7 3", "6 9", "8 4", quads="revolution", powers=FAMILY)
    play(env, "5555, pass, pass, 7")
    assert legal(env) == {"9", "pass"}


def test_p6_only_the_first_back_of_a_trick_turns_it():
    env = table("9 3", "6 K", "4 Q", powers={9: "back", 6: "back"})
    play(env, "9, 6")
    assert legal(env) == {"4", "pass"}


FALL = {"titles": [0, 1, 2, 3], "leader": 1, "exchange": (0, 0), "presidents_fall": True}


def test_p7_the_president_falls_with_unseen_cards_and_takes_no_more_turns():
    env = table("A A", "5", "6 3", "7 4", **FALL)
    play(env, "5")
    view = pe.read_observation(env.observe("player_2")["observation"])
    assert (view.unseen, view.fallen) == (list("47AA"), 2)
    assert (place(env, 0), pe.EVENTS[env.history("player_2")[2, 0]]) == (4, "fall")
    assert play(env, "6, 7").player == 2
    assert play(env, "pass, 4").titles() == [3, 0, 2, 1]


def test_p7_a_fall_can_end_the_hand_and_a_foul_topples_nobody():
    three = FALL | {"titles": [0, 1, 2]}
    assert play(table("A A", "5", "6 3", **three), "5").titles() == [2, 0, 1]
    env = table("A A", "2", "6", "7 4", **FALL, forbidden_finish=True)
    play(env, "2")
    assert place(env, 0) == 0
    assert play(env, "pass, pass, pass, 6").titles() == [2, 3, 0, 1]


def test_p7_a_step_that_skips_forced_moves_still_reports_every_hand():
    rules = make_rules(players=3, opening="draw", hand_size=1, exchange=(0, 0), max_hands=6)
    engine = pe.Engine(64, rules, 0, "numpy", skip_forced=True, presidents_fall=True, target=99)
    hands, over = np.zeros(64, int), np.zeros(64, bool)
    while not over.all():
        _, done = engine.step(engine.legal_actions()[:, 0])
        hands += engine.outcome.hand_ended & ~over
        over |= done
    assert (hands == 6).all()


def test_p8_only_the_lowest_rank_goes_back_and_nobody_else_sees_which_that_is():
    def dealt(lowest):
        hands = f"{lowest} 9 9", "5 A", "7 T K", "J Q 2"
        return table(*hands, titles=[0, 1, 2, 3], leader=None, give_back="lowest", version=1)

    env = dealt("4")
    assert legal(env) == {"give 4"}
    with pytest.raises(pe.IllegalMoveError, match=r"lowest rank .* \(P8\)"):
        play(env, "give 9")
    beats = pe.observation_slices(version=1)["beats"]
    seen = (table.observe("player_1")["observation"][beats] for table in (env, dealt("6")))
    assert np.array_equal(*seen)
    assert ranks(play(env, "give 4, give 9"))[3] == "49J"


@pytest.mark.parametrize(
    ("rules", "powers", "reason"),
    [
        ("classic", "10:burn,T:skip", "10s cannot both burn and skip"),
        ("classic", {"t": "clear", 10: "back"}, "10s cannot both clear and back"),
        ("daihinmin", "8:skip", "set eights_clear=off"),
        ("classic", "X:lower", "can only clear or burn"),
        ("daihinmin", "10:burn", "cannot join a rank that burns"),
    ],
)
def test_p9_refusals_give_their_reasons(rules, powers, reason):
    with pytest.raises(pe.PresidentError, match=rf"{reason}.*\(P9\)"):
        make_rules(rules, powers=powers)


@pytest.mark.parametrize(
    "typed",
    [
        "10:burn,7:lower",
        " 7 : Lower , t:BURN ",
        "ten=burn; 7=lower",
        "T:burn 7:lower 10:burn",
        '{10 = "burn", 7 = "lower"}',
        {10: "burn", "7": "lower"},
    ],
)
def test_powers_are_read_as_people_type_them(typed):
    rules = make_rules(powers=typed)
    assert dict(rules.powers) == FAMILY
    assert rules_label(rules) == "classic, powers=7:lower,10:burn"
    assert rules_from_json(json.loads(json.dumps(rules_to_json(rules)))) == rules
    assert dataclasses.replace(rules, powers="none") == pe.Rules()


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("10", "as in 10:burn"),
        ("1:burn", "is not a rank"),
        ("77:burn", "is not a rank"),
        ("10s:burn", "is one card"),
        ("10:brun", "burn"),
        (5, "as in 10:burn"),
    ],
)
def test_unreadable_powers_name_the_cause(typed, cause):
    with pytest.raises(pe.PresidentError, match=cause):
        make_rules(powers=typed)


def test_a_rules_file_and_set_give_one_table_which_the_rules_command_explains(tmp_path):
    file = tmp_path / "family.toml"
    file.write_text('powers = { 10 = "burn", 7 = "lower" }\ngive_back = "lowest"\n')
    told = president("rules", file).out
    typed = "--set", "powers=10:burn,7:lower", "--set", "give_back=lowest"
    assert president("rules", *typed).out == told
    for words in ("Any 10s go on anything", "A set of 7s reverses", "their lowest 2 cards"):
        assert words in told


def test_a_new_mix_of_powers_compiles_nothing():
    pytest.importorskip("numba")
    from president_env.backends.jit import KERNELS

    def kernels_after(**options):
        engine = pe.Engine(40, seed=0, backend="numba", version=1, **options)
        agent = pe.make_agent("generalist", engine.rules)
        for _ in range(5):
            engine.step(agent.act(engine.observe(), engine.action_mask()))
        return {kernel.name: kernel.run for kernel in KERNELS if kernel.loaded}

    before = kernels_after(players=5)
    assert kernels_after(powers="3:skip,9:back,K:burn,5:lower", presidents_fall=True) == before
