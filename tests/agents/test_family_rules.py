"""Agents, inference, records and words at tables with powers, the fall and forced gifts."""

import numpy as np
import pytest

import president_env as pe
from president_env.options import make_rules
from president_env.play.replay import record_frames
from president_env.training.mixed import training_table
from tests.helpers import play, table

FAMILY = make_rules(
    powers="10:burn,7:lower,8:skip,9:back", presidents_fall=True, give_back="lowest", max_hands=3
)
SUITED = make_rules(
    "daihinmin", powers="7:lower,5:skip,X:clear", presidents_fall=True, give_back="lowest"
)


@pytest.mark.parametrize(
    "agent", ["greedy", "tips", "generalist", "search[worlds=8]", "expert[budget=1000]"]
)
def test_every_agent_plays_a_familys_table(agent):
    result = pe.run_arena([agent, "random"], FAMILY, matches=8, seed=1)
    assert result.agents[0].points_per_hand > result.agents[1].points_per_hand


@pytest.mark.filterwarnings("ignore:This network was trained for")
@pytest.mark.parametrize("agent", ["tips", "champion", "expert[budget=1000]"])
def test_they_play_one_with_suits_too(agent):
    result = pe.run_arena([agent, "random"], SUITED, matches=5, seed=1, max_hands=3)
    assert result.agents[0].points_per_hand > 3


def test_tips_sheds_its_lowest_card_on_a_rank_that_asks_for_lower():
    env = table("7 K", "3 6 A", "8 4", powers="7:lower")
    play(env, "7")
    seen = env.observe("player_1")
    agent = pe.make_agent("tips", env.rules)
    assert agent.act(seen["observation"][None], seen["action_mask"][None]) == env.game.action("3")


@pytest.mark.parametrize("version", [0, 1])
def test_move_features_show_what_each_power_does(version):
    env = table("3 7 8 9 T K", "4 5", "6 Q", powers=dict(FAMILY.powers), version=version)
    moves = env.game.legal_moves()
    observation, legal = env.observe("player_0")["observation"][None], [list(moves.values())]
    features, at = pe.move_features(observation, legal, env.rules)[0], pe.move_slices()
    shown = {
        move: [row[at[name]].item() for name in ("clears", "skips", "jack_back")]
        for move, row in zip(moves, features, strict=True)
    }
    plain = {"3": [0, 0, 0], "K": [0, 0, 0]}
    assert shown == plain | {"7": [0, 0, 2], "8": [0, 1, 0], "9": [0, 0, 1], "T": [2, 0, 0]}
    answers = dict(zip(moves, features[:, at["unseen_answers"]].sum(axis=1), strict=True))
    assert (answers["7"], answers["8"]) == (3, 1), "the 4, 5 and 6 beat the 7, and the queen the 8"


def test_our_networks_tell_a_rank_that_clears_from_one_that_does_not():
    def slots(**options):
        env = table("3 T", "4 5", version=1, exchange=(0, 0), **options)
        observation = env.observe("player_0")["observation"][None]
        return pe.network_inputs(env.rules, version=1).listed(observation, [[0, 28]]).slots

    plain, with_power = slots(), slots(powers="10:clear")
    assert np.array_equal(plain[0], with_power[0])
    assert not np.array_equal(plain[1], with_power[1])


def test_the_scum_knows_that_the_president_kept_nothing_below_the_gifts():
    hands = "6 8 9 K", "3 3 A", "4 5 T", "7 J Q 2"
    env = table(*hands, titles=[0, 1, 2, 3], leader=None, give_back="lowest")
    play(env, "give 6, give 8, give 3")
    observation, history = env.observe("player_3")["observation"][None], env.history("player_3")
    uniform = pe.sample_worlds(observation, 300, env.rules, 0)
    policy = pe.make_agent("generalist", env.rules, version=1)
    newer = pe.sample_worlds(observation, 1, env.rules, 0).observe(0, version=1)
    inferred, weights = pe.infer_worlds(newer, history[None], policy, 50, env.rules, 0)
    for held in (uniform.hands()[:, 1], inferred.hands()[weights[0] > 0, 1]):
        assert not held[:, :20].any(), "nothing below an 8"
        assert len(np.unique(held, axis=0)) > 1


def test_a_fallen_presidents_cards_are_inferred_and_stay_out_of_play():
    options = {"titles": [0, 1, 2, 3], "leader": 1, "exchange": (0, 0), "presidents_fall": True}
    env = table("A A", "5", "6 3", "7 4", **options, version=1)
    play(env, "5")
    observation, history = env.observe("player_2")["observation"][None], env.history("player_2")
    policy = pe.make_agent("generalist", env.rules)
    worlds, weights = pe.infer_worlds(observation, history[None], policy, 8, env.rules, 0)
    worlds = worlds[np.flatnonzero(weights[0])]
    assert (worlds.hands().sum(axis=2) == [2, 2, 2, 0]).all()
    assert len(np.unique(worlds.hands()[:, 2], axis=0)) > 1
    worlds.step([env.game.action("6")] * worlds.num_games)
    worlds.step([env.game.action("pass")] * worlds.num_games)
    assert (worlds.player == 0).all()


def test_a_record_replays_and_its_log_tells_each_power_and_the_fall(tmp_path):
    pe.run_arena(["random", "tips"], FAMILY, matches=8, seed=0, record=tmp_path / "games.jsonl")
    records = list(pe.read_records(tmp_path / "games.jsonl"))
    assert {record.rules for record in records} == {FAMILY}
    frames = [frame for record in records for frame in record_frames(record, None, None)]
    told = " ".join(event["text"] for frame in frames for event in frame["events"])
    for words in (
        "The 10 cuts the trick short.",
        "7s: the rank order turns round for the next play.",
        "9s: the rank order turns round for this trick.",
        "is skipped.",
        "falls as President",
    ):
        assert words in told
    assert "Turned for one play: low cards win" in {frame["order"] for frame in frames}


def test_a_prompt_explains_the_powers_and_shows_a_fallen_president_as_out():
    options = {"titles": [0, 1, 2, 3], "leader": 1, "exchange": (0, 0), "presidents_fall": True}
    env = table("A A", "5", "6 3", "7 4", **options, powers="10:burn")
    play(env, "5")
    prompt = env.text("player_2")
    for words in ("Any 10s go on anything", "player_0 fell", "- player_0: out"):
        assert words in prompt


def test_the_openspiel_game_keeps_its_powers_in_its_name():
    pyspiel = pytest.importorskip("pyspiel")
    game = pe.openspiel_game("small", powers="3:skip,4:lower")
    assert pyspiel.load_game(str(game)).rules == game.rules
    assert dict(game.rules.powers) == {"3": "skip", "4": "lower"}
    pyspiel.random_sim_test(game, num_sims=5, serialize=False, verbose=False)


def test_mixed_tables_draw_every_power_the_fall_and_forced_gifts():
    tables = [training_table(0, number, ()) for number in range(200)]
    powers = {power for rules in tables for _, power in rules.powers}
    assert powers == {"clear", "burn", "skip", "lower", "back"}
    assert {(rules.presidents_fall, rules.give_back) for rules in tables} == {
        (falls, gifts) for falls in (False, True) for gifts in ("any", "lowest")
    }
