"""An example of each of U1 to U13."""

import collections
import zlib

import numpy as np
import pytest

import president_env as pe
from president_env.encoding.versions import encoding_of
from president_env.options import PRESETS, make_rules
from president_env.training.mixed import training_table
from tests.helpers import play, president, table


def daihinmin(*hands, **options):
    return table(*hands, rules="daihinmin", **{"shuffle_seats": None} | options)


def plays(env):
    return set(env.game.legal_moves()) - {"pass"}


def refused(env, move):
    with pytest.raises(pe.IllegalMoveError) as caught:
        play(env, move)
    return str(caught.value)


@pytest.mark.parametrize(
    "option",
    [
        {"sequences": "overlapping"},
        {"suit_lock": True},
        {"spade_three": True},
        {"opening": "card"},
        {"opening": "holder"},
        {"later_lead": "holder"},
        {"jokers_beyond": True, "jokers": 1},
    ],
    ids=str,
)
def test_u1_a_rule_that_reads_suits_needs_version_2_which_has_one_shape(option):
    for players in (2, 8):
        engine = pe.Engine(1, players=players, **option)
        assert (engine.version, engine.observe().shape, engine.action_mask().shape) == (
            2,
            (1, 1203),
            (1, 2621),
        )
    with pytest.raises(
        pe.PresidentError, match=f"no place for {next(iter(option))}. Use version 2"
    ):
        pe.Engine(1, version=1, **option)


def test_u1_the_other_options_stay_in_the_old_versions_which_show_them_in_spare_entries():
    options = {
        "own_play": True,
        "lead_pass": True,
        "shuffle_seats": 2,
        "deal_from": "president",
        "blind_tribute": True,
    }
    for at, (option, value) in enumerate(options.items()):
        assert pe.Engine(1, **{option: value}).version == 0
        seen = pe.Engine(1, version=1, **{option: value}).observe()[0]
        assert seen[pe.observation_slices(version=1)["rule_later"]].nonzero()[0].tolist() == [at]
    with pytest.raises(pe.PresidentError, match="for tables whose suits are visible"):
        pe.Engine(1, version=2)


def test_u1_tribute_takes_diamonds_before_clubs():
    env = daihinmin("3H", "KC KD KH 4S", titles=[0, 1], leader=None)
    assert env.game.hands() == [["3H", "KD", "KH"], ["4S", "KC"]]


def test_u2_each_of_the_2605_plays_has_one_action_and_one_name():
    moves = encoding_of(PRESETS["daihinmin"]).moves
    kinds = collections.Counter((m.kind, m.size > 1) for m in moves if m.size)
    assert kinds == {("set", False): 53, ("set", True): 520, ("sequence", True): 2032}
    deck = [rank + suit for rank in "3456789TJQKA2" for suit in "DCHS"]
    env = daihinmin(" ".join([*deck[1:], "XB"]), deck[0])
    named = env.game.legal_moves()
    assert len(named) > 2400
    assert all(env.game.action(name) == action for name, action in named.items())


def test_u2_a_joker_counts_as_its_card_even_one_that_its_player_keeps():
    env = daihinmin("7H 7S XB", "9H 9S 9D")
    assert play(env, "7H X=7S").hands()[0] == ["7S"]
    play(env, "9H 9S")
    assert env.game.locked()


@pytest.mark.parametrize(
    "typed",
    [
        "9H TH X=JH",
        "x=jh th 9h",
        "X=JH9HTH",
        "10♥, 9♥, 🃏 = J♥\ufe0f",
        " joker=Jh 9 h 10 h\r\n",
        "XB=JH 9H TH",
    ],
)
def test_u2_a_move_is_read_in_any_order_and_as_people_type_it(typed):
    game = daihinmin("9H TH XB", "4S").game
    assert game.action(typed) == game.legal_moves()["9HTHX=JH"]


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("5H 6H X", "say what the joker stands for: X=4H or X=7H"),
        ("5H 6H X=9H", "X=4H or X=7H"),
        ("5H X=", "declare a joker as one card"),
        ("X=5H", "X alone"),
        ("AH 2H 3H", "neither a set"),
        ("5H 6H", "neither a set"),
        ("5 6 7", "needs a suit"),
    ],
)
def test_u2_a_move_that_is_ambiguous_or_none_says_so(typed, told):
    game = daihinmin("5H 7H XB", "4S").game
    assert game.action("5H X 7H") == game.legal_moves()["5H7HX=6H"]
    with pytest.raises(pe.PresidentError, match=told):
        game.action(typed)


@pytest.mark.parametrize(
    ("sequences", "answers"),
    [("disjoint", {"8S9STS"}), ("overlapping", {"6S7S8S", "7S8S9S", "8S9STS"})],
)
def test_u3_a_sequence_is_beaten_by_a_higher_one_of_its_length(sequences, answers):
    env = daihinmin("5H 6H 7H 3C", "5S 6S 7S 8S 9S TS KD KC KH", sequences=sequences)
    play(env, "5H 6H 7H")
    assert plays(env) == answers
    assert "only a sequence of 3 cards" in refused(env, "KD KC KH")
    assert "must be higher" in refused(env, "5S 6S 7S")


def test_u3_a_sequence_goes_on_no_set_and_lower_ones_win_in_a_revolution():
    env = daihinmin("4H 4S 4D 9D TD JD QD KD 3C", "4C 5C 6C 7C 8C 9C TC JC QC KC AC 2C")
    play(env, "4H 4S 4D")
    assert "goes on no set" in refused(env, "9C TC JC")
    play(env, "pass, pass, 9D TD JD QD KD")
    assert plays(env) == {"4C5C6C7C8C"}


def test_u4_one_sequence_can_clear_the_table_and_start_a_revolution():
    env = daihinmin("4H 5H 6H 7H XB 3C", "2S")
    game = play(env, "4H 5H 6H 7H X=8H")
    view = pe.read_observation(env.last()[0]["observation"])
    assert (game.player, game.to_beat(), view.revolution) == (0, None, True)
    env = daihinmin("9H TH JH QH 3C", "2S")
    play(env, "9H TH JH QH")
    assert not pe.read_observation(env.last()[0]["observation"]).revolution


def test_u4_a_sequence_turns_the_order_with_a_jack_and_fouls_with_an_8():
    env = daihinmin("TH JH QH 3C", "4S 5S 6S KS AS 2S", jack_back=True)
    play(env, "TH JH QH")
    assert plays(env) == {"4S5S6S"}
    game = play(daihinmin("7H 8H 9H", "4S", forbidden_finish=True, max_hands=1), "7H 8H 9H")
    assert game.titles() == [1, 0]


def test_u5_a_joker_is_a_fifth_card_and_that_is_a_revolution():
    env = daihinmin("9D 9C 9H 9S XB 3C", "4D 4C 4H 4S")
    game = play(env, "9D 9C 9H 9S X=*")
    view = pe.read_observation(env.last()[0]["observation"])
    assert (view.revolution, view.top_move, plays(env)) == (True, "9D9C9H9SX=*", set())
    assert "the play to beat has 5 cards" in refused(env, "4D 4C 4H 4S")
    assert game.to_beat() == view.top_move


def test_u5_a_joker_beyond_an_end_is_compared_as_that_rank():
    env = daihinmin("JH QH KH 3C", "AS 2S XB")
    play(env, "JH QH KH")
    assert plays(env) == {"AS2SX=US"}
    env = daihinmin("3H 4H XB 3C", "5S 6S 7S")
    play(env, "X=LH 3H 4H")
    assert plays(env) == {"5S6S7S"}
    assert "(U5)" in refused(daihinmin("3H 4H XB", "5S", jokers_beyond=False), "X=LH 3H 4H")
    assert "this table's deck" in refused(daihinmin("5H 6H XB", "5S", ranks=4), "5H 6H X=7H")


def test_u6_the_very_same_suits_lock_the_trick_and_a_lone_joker_ends_that():
    env = daihinmin("4H 9H 3S 3C", "5H 6D", "7S 7H XB 3D")
    assert play(env, "4H, 5H").locked()
    assert plays(env) == {"7H", "X"}
    assert "locked to ♥" in refused(env, "7S")
    assert not play(env, "X").locked()
    assert not play(daihinmin("4H 4S 3C", "5H 5D 3D"), "4H 4S, 5H 5D").locked()


def test_u7_the_three_of_spades_beats_a_lone_joker_and_clears():
    env = daihinmin("XB 4C", "3S 3H 2D")
    play(env, "X")
    assert plays(env) == {"3S"}
    assert "only the 3♠" in refused(env, "3H")
    game = play(env, "3S")
    assert (game.player, game.to_beat()) == (1, None)


def test_u8_the_holder_of_the_opening_card_leads():
    hands = "4H 9S", "5D 6D 7D 6H KS"
    env = daihinmin(*hands, leader=None, opening="card", opening_card="6♦")
    assert set(env.game.legal_moves()) == {"6D", "6D6H", "5D6D7D"}
    assert "must contain the 6♦" in refused(env, "pass")
    assert "KS" in plays(daihinmin(*hands, leader=None, opening_card="6D"))
    assert daihinmin("4D 9S", "4C KS", leader=None).game.player == 1  # nobody has the 3♦


def test_u8_a_later_hand_is_led_by_whoever_holds_it_after_the_exchange():
    env = daihinmin("3D 5H 6H", "4C 7S 9S KS", titles=[0, 1], leader=None)
    assert not env.last()[0]["observation"][pe.observation_slices(env.rules)["opener"]].any()
    assert play(env, "give 5H, give 3D").player == 1


def test_u9_a_player_may_beat_their_own_play_until_they_pass():
    env = daihinmin("4H 6S 9D 3C", "5C KS", "7C KD")
    assert play(env, "4H, pass, pass").to_beat() == "4H"
    assert play(env, "6S").player == 0  # the others have passed, and sit out
    game = play(env, "pass")
    assert (game.player, game.to_beat()) == (0, None)
    env = daihinmin("4H 6S 3C", "5C KS", pass_locks=False)
    assert play(env, "4H, pass, 6S").player == 1
    assert play(env, "pass, pass").to_beat() is None


def test_u10_if_all_pass_the_lead_the_same_leader_starts_again():
    env = daihinmin("4H 9S", "5C KS", "7C KD", leader=1)
    assert play(env, "pass").player == 2
    assert (play(env, "pass, pass").player, "5C" in plays(env)) == (1, True)


def test_u10_twenty_passes_end_the_hand_and_the_places_left_are_drawn_fairly():
    engine, deal = (
        pe.Engine(600, "daihinmin", 0, players=3, exchange=(0, 0)),
        ["4H", "5C 6S", "7C KD"],
    )
    engine.reset(0, {"deals": [deal], "leader": 0})
    engine.step(engine.legal_actions()[:, 0])
    for _ in range(20):
        assert not engine.hand_ended.any()
        engine.step(np.full(600, 195))
    ended, places, _ = engine.outcome
    assert ended.all()
    assert (places[:, 0] == 0).all()
    assert 250 < (places[:, 1] == 1).sum() < 350


def test_u11_seats_are_drawn_every_third_hand_by_the_seed_alone():
    def seatings(agent):
        engine, found = pe.Engine(1, "daihinmin", 3, "numpy"), []
        while len(found) < 7:
            found.append(engine.seating()[0].tolist())
            first = found[-1].index(engine.outcome.places.argmin()) if len(found) > 1 else 0
            sizes = engine.hands()[0].sum(axis=1)
            if len(found) > 1:  # as before the tribute
                sizes -= np.array([2, 1, 0, -1, -2])[engine.outcome.places[0]]
            assert sizes[np.roll(found[-1], -first)].tolist() == [11, 11, 11, 10, 10]
            engine.play([pe.make_agent(agent, "daihinmin", 0)], [0] * 5)
        return found

    found = seatings("random")
    assert found == seatings("greedy") == [found[0]] * 3 + [found[3]] * 3 + [found[6]]
    assert found[0] != found[3] != found[6]


def test_u11_a_position_sets_the_turn_order():
    env = pe.env(players=3)
    env.reset(options={"deals": [["4H 9S", "5C KS", "7C KD"]], "seating": [0, 2, 1], "leader": 0})
    assert (env.game.seating(), play(env, "4").player) == ([0, 2, 1], 2)
    for seating, told in (([0, 0, 1], "each player once"), ([0, 1], "each of the 3 players")):
        with pytest.raises(pe.PresidentError, match=told):
            env.reset(options={"seating": seating})


@pytest.mark.parametrize("rules", ["daihinmin", "classic"])
def test_u12_nothing_tells_which_cards_were_the_tribute(rules):
    def shown(*hands):
        env = table(
            *hands,
            rules=rules,
            titles=[0, 1],
            leader=None,
            blind_tribute=True,
            exchange=(1, 0),
            shuffle_seats=None,
        )
        return [
            (
                env.observe(agent)["observation"].tolist(),
                env.history(agent).tolist(),
                env.text(agent),
            )
            for agent in env.agents
        ]

    one, other = shown("4H KS", "5C 6D AD"), shown("4H AD", "5C 6D KS")
    assert one[0] == other[0]
    assert all(ours != theirs for ours, theirs in zip(one[1], other[1], strict=True))


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"jokers": 2}, "room for one joker"),
        ({"reseat": True}, "shuffle_seats and reseat"),
        ({"hand_size": 5}, "set opening=draw"),
        ({"decrees": True}, "sequences=disjoint cannot join decrees=on"),
        ({"quads": "clear", "sequences": "none"}, "suit_lock=on cannot join quads=clear"),
        ({"twos": "clear"}, "cannot join twos=clear"),
        ({"opening_card": "X"}, "one card but a joker"),
        ({"opening_card": "KS", "ranks": 8}, "has no KS"),
    ],
    ids=str,
)
def test_u13_options_that_do_not_go_together_are_refused(options, told):
    with pytest.raises(pe.PresidentError, match=told):
        make_rules("daihinmin", **options)


def test_the_preset_has_its_own_titles_and_is_explained():
    told = president("rules", "daihinmin").out
    for words in (
        "Daifugo, Fugo, Heimin, Hinmin, Daihinmin",
        "holder of the 3♦",
        "100 hands",
        "3♠",
    ):
        assert words in told


def test_a_seed_draws_the_mixed_tables_that_it_drew_in_commit_2cce3b4():
    tables = [training_table(7, number, ()) for number in range(300)]
    assert zlib.crc32(repr([list(vars(t).values())[:23] for t in tables]).encode()) == 970036633
    assert {encoding_of(table).version for table in tables} == {0, 1}
