"""The agents, the sampled worlds and the arena, at the table of the contest."""

import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import fingerprint
from president_env.options import make_rules
from president_env.play import replay
from president_env.play.review import Coach
from tests.agents.test_scripted import choice
from tests.helpers import play, president, some_looks, table

SHORT = make_rules("daihinmin", max_hands=10)


def at(hand, others, before="", **options):
    env = table(hand, *others.split("/"), rules="daihinmin", shuffle_seats=None, **options)
    if before:
        play(env, before)
    return env


OTHERS = "4C 6C 9C QC AC 2C / 4S 7C TC JC KS 2H"


@pytest.mark.parametrize(
    ("hand", "others", "before", "leader", "tips", "greedy"),
    [
        ("4H 5H 6H 9S KD", OTHERS, "", 0, "4H5H6H", "4H5H6H"),
        ("5H 6H 7H 9S KD", OTHERS, "4S", 2, "9S", "5H"),
        ("9H TH JH 3D KD", "4C 6C 9C / 3S 4S 5S 2H", "3S 4S 5S", 2, "9HTHJH", "9HTHJH"),
        ("5D 8H", OTHERS, "", 0, "8H", "5D"),
        ("3S 5D 9D 9H KD", "4C 6C 9C / XB 4S 2H", "X", 2, "3S", "3S"),
        ("5D 6S JS 3D QH", "4C KC 9C / 4S 5S 2H", "4S", 2, "6S", "5D"),
        ("KD XB", OTHERS, "", 0, "KDX=KC", "KD"),
        ("4H 6S 2D 2S", OTHERS, "4H, pass, pass", 0, "6S", "6S"),
        ("4H 2D 2S 3C", OTHERS, "4H, pass, pass", 0, "pass", "2D"),
    ],
    ids=[
        "leads a sequence",
        "keeps it whole",
        "answers with one",
        "cuts to go out",
        "counters the joker",
        "locks a suit that it tops",
        "goes out with the joker",
        "sheds on its own play",
        "keeps its 2s there",
    ],
)
def test_the_scripted_agents(hand, others, before, leader, tips, greedy):
    env = at(hand, others, before, leader=leader)
    assert (choice(env, "tips"), choice(env, "greedy")) == (tips, greedy)


def test_tips_keeps_a_lone_joker_from_the_three_of_spades():
    def answer(last_card):
        return choice(at("XB 4D 5H", f"6C {last_card} / 2S 4S", "2S", leader=2), "tips")

    assert (answer("3S"), answer("3H")) == ("pass", "X")


def test_an_agent_plays_alike_from_masks_and_from_lists():
    engine, tips = pe.Engine(16, SHORT, 0), pe.make_agent("tips", SHORT)
    other, ended = engine[:], np.zeros(16, bool)
    rewards, _ = other.play([tips], [0] * 5)
    while not ended.all():
        paid, _ = engine.step(
            tips.act(engine.observe(None, ~ended), engine.action_mask(~ended)), ~ended
        )
        assert np.array_equal(paid[engine.hand_ended], rewards[~ended][engine.hand_ended])
        ended[~ended] = engine.hand_ended


def test_the_arena_leads_with_points_a_hand_and_tips_earns_more():
    result = pe.run_arena(["tips", "greedy"], SHORT, 60, 7003)
    assert result.agents[0].points_per_hand_ci[0] > 3.5
    assert "Par is 3 points a hand" in str(result)
    assert result.environment_version == 2


def test_search_finds_the_lock_that_wins():
    env = at("9S 9H 3D", "TS 2C / 4H JC", "4H", leader=2, max_hands=1)
    assert choice(env, "search", playout="random") == "9H"


def worlds(env, player, count=300):
    seen = env.observe(f"player_{player}")["observation"][None]
    return pe.sample_worlds(seen, count, env.rules, 0).hands()


def test_in_every_world_the_leader_holds_the_three_of_diamonds():
    env = at("4H 9S", "3D 5C KS / 7C KD AD", "5C", leader=None)
    hands = worlds(env, 0)
    assert hands[:, 1, 0].all()
    assert 0.2 < hands[:, 1, 43].mean() < 0.5


def test_a_blind_tribute_bounds_the_payers_cards_by_the_takers_own():
    env = at("4H 9S KD", "5C AS 2C / 3D 6C 7C JD QC", titles=[0, 1, 2], leader=None)
    play(env, "give 4H, give 9S")
    ever = worlds(env, 0)[:, 2].any(axis=0).nonzero()[0]
    assert (ever > 37).sum() == 0  # nothing above the Q♣, its second highest card
    assert len(ever) == 6


def test_the_posterior_keeps_the_history_and_explains_the_moves():
    engine, agent = (
        pe.Engine(1, "daihinmin", 1, history=True),
        pe.make_agent("random", "daihinmin", 0),
    )
    engine.reset(1, {"titles": range(5)})
    for _ in range(40):
        engine.step(agent.act(engine.observe(), engine.action_mask()))
    found, weights = pe.infer_worlds(engine.observe(), engine.history(), agent, 4, "daihinmin", 0)
    assert np.array_equal(found.observe(), engine.observe().repeat(4, axis=0))
    assert np.array_equal(found.history(), engine.history().repeat(4, axis=0))
    assert weights.sum(axis=1) == pytest.approx(1)


def test_a_users_own_policy_can_be_searched_over():
    observations, masks = some_looks(make_rules(SHORT, max_hands=1), every=40, games=2)
    expert = pe.make_agent("expert[policy=random,budget=1000]", SHORT, 0, max_hands=1)
    assert masks[np.arange(len(masks)), expert.act(observations, masks)].all()


def test_the_expert_improves_on_the_champion_and_review_keeps_to_the_quicker_network():
    expert, champion = pe.make_agent("expert", SHORT), pe.make_agent("champion", SHORT)
    assert fingerprint(expert.policy.checkpoint) == fingerprint(champion.checkpoint)
    assert not expert.others.checkpoint.move_layers
    assert pe.make_agent("expert[policy=champion]", SHORT).others is None
    for quick in (Coach(SHORT).judges[0], pe.make_agent("expert[depth=4]", SHORT)):
        assert not quick.policy.checkpoint.move_layers
        assert quick.others is None


@pytest.mark.parametrize("sign", [1, -1], ids=["first is best", "last is best"])
def test_the_expert_chooses_by_the_points_to_come_and_reports_the_hands_own(sign, monkeypatch):
    def worth(*_):
        return lambda places, *_: -sign * places[:, 0]

    monkeypatch.setattr("president_env.agents.search.expert.PointsToCome", worth)
    monkeypatch.setattr("president_env.agents.search.expert.PLAUSIBLE_REGRET", np.inf)
    monkeypatch.setattr("president_env.agents.search.expert.MARGIN_FOR_REGRET", 1e-9)
    env = at("4H 2S", "KC / AC", leader=0)
    assert (choice(env, "expert") == "2S") == (sign == 1), "only the 2 makes it first"
    seen = env.last()[0]
    values = pe.make_agent("expert", env.rules, 0).values(*(seen[name][None] for name in seen))
    by_move = {name: values[0, action] for name, action in env.game.legal_moves().items()}
    assert by_move["2S"] == pytest.approx(env.rules.points[0])
    assert by_move["4H"] < by_move["2S"]


def test_advice_knows_sequences_jokers_and_locks():
    def moves(*words):
        ran = president(
            "advise", "9H", "10♥", "JH", "9S", "TS", "X", "--rules", "daihinmin", *words
        )
        assert ran.status == 0, ran.err
        return {line.split()[0] for line in ran.out.split("Assumed")[0].splitlines()[1:]}

    assert {"9HTHJH", "9STSX=JS"} < moves("--beat", "4h 5h 6h", "--played", "3C 3D")
    assert moves("--beat", "5S", "--locked") == {"9S", "TS", "X", "pass"}
    assert "--locked needs" in president("advise", "9", "--locked").err


def test_a_person_plays_at_the_terminal_and_the_record_replays(tmp_path):
    path, rules = tmp_path / "game.jsonl", ("--rules", "daihinmin", "--set", "max_hands=1")
    ran = president(
        "play",
        *rules,
        "--seed",
        1,
        "--opponents",
        "tips",
        "--record",
        path,
        typed="hint\n5 6\n" + "p\n" * 60,
    )
    assert "would play" in ran.out
    assert "needs a suit" in ran.out
    assert "Daifugo" in ran.out
    (record,) = pe.read_records(path)
    assert record.result["scores"][0] == 1
    assert president("replay", path, "--html", tmp_path / "a.html", "--agent", "tips").status == 0


def test_the_table_shows_a_lock_a_declared_joker_and_a_stalemate():
    env = at("4H 4S 9D", "6H XB KS", "4H 4S, 6H X=6S", render_mode="rgb_array", max_hands=1)
    assert "Locked to ♥ ♠" in str(env.game)
    assert "To beat: 6♥ joker as 6♠" in str(env.game)
    locked = env.render()
    assert (
        locked
        != at(
            "4H 4S 9D", "6H XB KS", "4H 4S, 6H X=6D", render_mode="rgb_array", max_hands=1
        ).render()
    ).any()
    assert "drawn by lot" in str(play(env, ",".join(["pass"] * 20)))
    record = pe.Record.from_game(env.game)
    assert len(replay.record_frames(record, 0, None)) > 22
