import pickle
import re
import threading

import numpy as np
import pytest
from hypothesis import example, given

import president_env as pe
from president_env.agents.text import agent as text
from president_env.agents.text.replies import read_move
from president_env.encoding.notation import move_name
from president_env.encoding.versions import encoding_of
from president_env.options import PRESETS, make_rules
from tests.helpers import play, table
from tests.strategies import examples, rule_sets, seeds

THINKING = "I could lead 55, or keep **AA** for later. If I play 66, player_2 wins the trick.\n"


def read(reply, rules="drinking", giving=False):
    encoding = encoding_of(PRESETS[rules])
    return move_name(encoding, read_move(reply, encoding, giving), giving)


@pytest.mark.parametrize("reasoning", ["", THINKING, "<think>Move: 55</think>", "Move: 55\nNo.\n"])
@pytest.mark.parametrize(
    "reply",
    [
        "Move: 77",
        "**Move:** 77\r\n\r\n",
        "### MOVE: **7 7**.",
        "Move:\n77",
        "It is low. Move: 77",
        "Final answer: 7♥ 7♠",
        "```\nMove: `77`\n```",
        '{"why": "low", "move": "77"}',
        "<move>77</move>",
        r"So it is $\boxed{\text{77}}$.",
    ],
)
def test_a_marked_answer_at_the_end_is_the_move(reasoning, reply):
    assert read(reasoning + reply) == "77"


@pytest.mark.parametrize("reasoning", ["", "<think>Move: 55</think>", "55?</THINKING>\n"])
@pytest.mark.parametrize("reply", ["77", " 7 7.\r\n", "**77**", "[77]", "```\n77\n```"])
def test_so_is_a_reply_that_is_only_a_move(reasoning, reply):
    assert read(reasoning + reply) == "77"


def test_the_other_kinds_of_move_are_read_too():
    assert [read(reply) for reply in ("pass.", "Move: Pass", "**10**")] == ["pass", "pass", "T"]
    assert read("Move: give 4", giving=True) == read("Move: 4", giving=True) == "give 4"
    assert read("Move: decree twos=clear_any") == "decree twos=clear_any"
    assert read("Move: 5H 6H X=7H.", "daihinmin") == "5H6HX=7H"
    assert read("**9D9C9H9SX=***", "daihinmin") == "9D9C9H9SX=*"
    assert read("Move: 7s", "daihinmin") == "7S"
    assert [read(f"Move: {cards}") for cards in ("seven of clubs", "a a", "A")] == ["7", "AA", "A"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "The opponent's last move: 9\nI'll play K.",
        "The opponent's last move: 9",
        "The obvious move is K, but I want to keep it.\nI pass.",
        "I play the 9 (a pair of them).",
        "Move: 9 (a pair of them)",
        "Move: 55\nNo, wait. I would rather pass.",
        "Move: 55 or 77",
        "Move: 7, 77",
        "Move: 7s",
        "Move: a joker",
        "Move: 55?",
        "I could lead\n55",
        "7\n77",
        "I would not play **55**.",
        "<think>Perhaps this.\nMove: 55",
        "<think>Move: 55</think>",
        "<think>Hm.</think>Move: 77\n[THINK]Or rather\nMove: 55",
        "<move>55</move> would be a mistake",
        "Your legal moves: 55",
        "Error: 429",
        "The opponent's last " + " " * 191 + "move: 9",
        "[7]" * 330_000,
    ],
    ids=lambda reply: reply[:30],
)
def test_it_never_guesses(reply):
    with pytest.raises(pe.PresidentError, match=r"does not end with|is not (a|one) move"):
        read_move(reply, encoding_of(pe.Rules(jokers=2)), False)


def last_listed(prompt):
    return "Move: " + prompt.rpartition("Your legal moves: ")[2].split(", ")[-1]


@examples(20)
@given(rule_sets, seeds)
@example(make_rules("drinking", max_hands=2), 0)
@example(make_rules("daihinmin", max_hands=2), 0)
def test_every_listed_move_can_be_copied_from_the_prompt(rules, seed):
    engine = pe.Engine(1, rules, seed, history=True, skip_forced=True)
    random, asked = pe.make_agent("random", rules, seed), []
    for turn in range(60):
        masks, (prompt,) = engine.action_mask(), engine.text()
        listed = prompt.rpartition("\nYour legal moves: ")[2].split(", ")
        move = listed[turn % len(listed)]
        agent = pe.text_agent(lambda _, move=move: f"Move: {move}", 1)
        context = pe.Context([0], [True], list, text=engine.text)
        assert agent.act(None, masks, context) == masks[0].nonzero()[0][turn % len(listed)]
        assert agent.counts["asked_again"] == 0
        asked.append(prompt.partition("\n\n")[0])
        engine.step(random.act(engine.observe(), masks))
    assert len(set(asked)) == 1, "the constant part comes first"


def test_the_prompt_has_the_rules_the_hand_and_the_position_in_one_notation():
    env = table("3 T T", "5 J", "6 Q")
    play(env, "3, 5, pass")
    constant, position = env.text().split("\n\n")
    assert "Ranks rise 3 4 5 6 7 8 9 T J Q K A 2." in constant
    assert "Your aim is to win the match" in constant
    assert position.splitlines() == [
        "This is hand 1. So far:",
        "You played 3.",
        "player_1 played 5.",
        "player_2 passed.",
        "The players, in turn order:",
        "- You: 2 cards, 0 points",
        "- player_1: 1 card, 0 points",
        "- player_2: 2 cards, 0 points, passed in this trick",
        "Your cards: T T",
        "Cards that are hidden from you: 6 J Q",
        "To beat: 5, from player_1.",
        "You are to play.",
        "Your legal moves: T, pass",
    ]
    assert env.text("player_1").endswith("player_0 is to play.")


def test_it_asks_again_once_with_the_reason_and_counts_what_it_cannot_use():
    env, prompts = table("3 T T", "5 J", "6 Q"), []
    play(env, "3, 5, pass")
    for replies, move, counts in ((["Move: TT", "T"], "T", (1, 0)), (["?", None], "pass", (1, 1))):
        agent = pe.text_agent(lambda prompt, r=replies: prompts.append(prompt) or r.pop(0))
        context = pe.Context([0], [True], list, text=lambda: [env.text()])
        masks = env.observe("player_0")["action_mask"][None]
        assert agent.act(None, masks, context) == env.game.action(move)
        assert (agent.counts["asked_again"], agent.counts["unusable"]) == counts
    assert prompts[1].startswith(prompts[0])
    assert prompts[1].endswith("TT is not a legal move now.\nYour legal moves: T, pass")


def test_a_failing_call_is_tried_again_and_then_stops_the_run(monkeypatch):
    monkeypatch.setattr(text, "PAUSES", (0, 0, 0))
    calls = iter(range(10**6))
    agent = pe.text_agent(lambda prompt: 1 / (next(calls) > 2) and last_listed(prompt), 1)
    pe.run_arena([agent, "tips"], "small", matches=8)
    assert agent.counts["failed_calls"] == 3
    assert agent.counts["decisions"] == next(calls) - 3 > 0
    with pytest.raises(pe.PresidentError, match="ZeroDivisionError"):
        pe.run_arena([pe.text_agent(lambda _: 1 / 0), "tips"], "small", matches=8)


def test_calls_run_side_by_side():
    engine, together = pe.Engine(4, seed=0, opening="draw"), threading.Barrier(4, timeout=20)
    agent = pe.text_agent(lambda prompt: (together.wait(), last_listed(prompt))[1], 4)
    engine.start_history()
    context = pe.Context(range(4), [True] * 4, list, text=engine.text)
    actions = agent.act(None, engine.action_mask(), context)
    assert np.array_equal(actions, engine.legal_actions().max(axis=1))


def test_it_pickles_and_refuses_what_is_no_function():
    assert pickle.loads(pickle.dumps(pe.text_agent(last_listed))).name == "last_listed"
    with pytest.raises(pe.PresidentError, match="must be a function"):
        pe.text_agent("a model's name")


def patchy(prompt):
    """A model whose reply is useless in some positions, also when it is asked again."""
    position = prompt.partition("\n\nYour reply could not")[0]
    return "Error: 429" if len(position) % 3 == 0 else last_listed(prompt)


class Wrapped:
    def __init__(self):
        self.inner = pe.text_agent(patchy, 1)

    def act(self, observations, masks, context):
        return self.inner.act(observations, masks, context)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("how", [{}, {"on_illegal": "substitute"}, {"jobs": 2}, {"journal": "j"}])
def test_the_arena_counts_unusable_replies_as_illegal(how, tmp_path, monkeypatch, small_blocks):
    monkeypatch.chdir(tmp_path)
    pe.run_arena([alone := pe.text_agent(patchy), "tips"], "small", 40)
    counts = alone.counts["unusable"], alone.counts["decisions"]
    assert 0 < counts[0] < counts[1]
    result = pe.run_arena([Wrapped(), "tips"], "small", 40, record="games", **how)
    if "journal" in how:
        assert pe.run_arena([Wrapped(), "tips"], "small", 40, same_agents=True, **how) == result
    for found in (result, pe.records_to_result(pe.read_records("games"))):
        talker = next(agent for agent in found.agents if agent.name == "Wrapped")
        assert (talker.illegal_moves, talker.decisions) == counts
    assert re.search(r"Wrapped +\| +{} \| +{} ".format(*counts), str(result))
    assert ",{},{},".format(*counts) in result.to_csv()


def test_so_does_every_other_result(tmp_path, monkeypatch):
    monkeypatch.setattr("president_env.arena.benchmark.SETS", 2)
    measures = [
        lambda agent: pe.compare({"a": [agent, "tips"]}, "greedy", "small", 20),
        lambda agent: pe.compare({"a": ["greedy", "tips"]}, agent, "small", 20),
        lambda agent: pe.run_tips_trial("small", 8, fields=[agent]),
        pe.run_benchmark,
    ]
    for measure in measures:
        result = measure(agent := pe.text_agent(patchy, 1))
        counts = agent.counts["unusable"], agent.counts["decisions"]
        assert re.search(r"\| +{:,} \| +{:,} ".format(*counts), str(result))
        (tmp_path / "result").write_text(result.to_json())
        assert str(pe.read_result(tmp_path / "result")) == str(result)
        if hasattr(result, "to_csv"):
            assert ",{},{},".format(*counts) in result.to_csv()
    with pytest.raises(pe.PresidentError, match="a reply that cannot be used"):
        pe.exploitability(pe.text_agent(patchy, 1))


@pytest.mark.parametrize(("matches", "message"), [(2000, "'Error: 429'"), (4, "has no result")])
def test_a_run_in_which_no_reply_can_be_used_stops(matches, message):
    agent = pe.text_agent(lambda _: "Error: 429", 1)
    with pytest.raises(pe.PresidentError, match=message):
        pe.run_arena([agent, "tips"], "small", matches)
    assert agent.counts["decisions"] <= text.PATIENCE
