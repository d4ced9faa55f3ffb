"""Collecting experience: acting, rewards, the hidden hands, and returns."""

import numpy as np
import pytest

import president_env as pe
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import backend_of
from president_env.networks.batches import Batch
from president_env.options import make_rules
from president_env.training.config import STEPS_IN_ROUND, TablesConfig
from tests.helpers import positions

torch = pytest.importorskip("torch")
from president_env.training.acting import draw  # noqa: E402
from president_env.training.experience import Experience, Turn, lambda_returns  # noqa: E402
from president_env.training.hidden import all_hands  # noqa: E402
from president_env.training.rewards import Hands, MatchScore, Rewards, WinProbability  # noqa: E402
from tests.training.trainers import played, worker  # noqa: E402


def trainer(rules, opponents=None, **settings):
    settings = {"widths": (8,), "tables": 16, "batch": 128, "match_weight": 0} | settings
    return worker(
        rules, "best_response" if opponents else "self_play", opponents, **settings
    ).trainer


def turn(player, value, rewards=(), ratio=1):
    decision = Experience(*[None] * 4, ratio, np.array([value]), None, np.array([player]))
    return Turn(decision, np.arange(len(rewards)), np.array(rewards))


def test_rewards_are_credited_along_each_players_own_turns_and_within_the_hand():
    turns = [turn(0, 0.0), turn(1, 8.0), turn(0, 2.0, (4.0, -1.0)), turn(1, 5.0), turn(1, 7.0)]
    assert lambda_returns(turns, 2, 0.5) == pytest.approx([3, -1, 4, 7, np.nan], nan_ok=True)
    assert lambda_returns(turns, 2, None) == pytest.approx([4, -1, 4, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(("ratio", "earlier"), [(0, 2), (0.5, 0), (1, -2), (3, -2)])
def test_a_slip_is_not_held_against_the_players_earlier_turns(ratio, earlier):
    turns = [turn(0, 1.0), turn(0, 2.0, (-6.0,), ratio)]
    assert lambda_returns(turns, 1, 0.5).tolist() == [earlier, -6]


@pytest.mark.parametrize(
    ("temperature", "epsilon", "rate"), [(1, 0, 0.1), (2, 0, 0.25), (0, 0.3, 0.15), (1, 0.5, 0.3)]
)
def test_exploration_evens_the_draws_and_the_ratios_undo_it(temperature, epsilon, rate):
    batch, logits = Batch(np.full(20_000, 2), *[None] * 5), 5 + np.log([0.9, 0.1] * 20_000)
    drawn = draw(batch, logits, temperature, epsilon, np.random.default_rng(0))
    assert drawn.choices.mean() == pytest.approx(rate, abs=0.01)
    assert (drawn.choices * drawn.ratios).mean() == pytest.approx(0.1, abs=0.006)
    assert np.exp(drawn.log_probabilities) == pytest.approx(0.9 - 0.8 * drawn.choices)


@pytest.mark.parametrize("gae_lambda", [0.7, None])
def test_a_decision_that_waits_for_its_return_is_learnt_from_once(gae_lambda):
    learner = trainer(pe.Rules(), rewards=(4, 3, 2, 1))
    rounds = Experience.joined([played(learner, gae_lambda=gae_lambda) for _ in range(12)])
    waiting = learner.tables.collectors[0]._waiting[0].decisions.players
    assert rounds.size + len(waiting) == 12 * STEPS_IN_ROUND * 16
    assert (len(set(waiting)) == len(waiting)) == (gae_lambda is not None)
    assert (set(rounds.returns) == {1, 2, 3, 4}) == (gae_lambda is None)


@pytest.mark.parametrize(
    "rules", [pe.Rules(target=4), make_rules("drinking", max_hands=2)], ids=["classic", "drinking"]
)
def test_the_standings_follow_the_engine(rules, monkeypatch):
    learner, ended, matches = trainer(rules), [], 0
    collector = learner.tables.collectors[0]
    monkeypatch.setattr(learner.tables.rewards, "learn", ended.extend)
    for _ in range(40):
        played(learner)
        before, after, over = ended.pop()[1]
        matches += over.sum()
        assert np.array_equal(after.scores - before.scores, np.maximum(2 - after.places, 0))
        assert np.array_equal(after.hands, before.hands + 1)
        s = backend_of(collector.engine).s
        assert np.array_equal(collector.match_score.scores, collector.engine.scores())
        assert collector.match_score.hands.tolist() == s.game.hand.tolist()
    assert matches == s.game.match.sum() > 0


def test_against_opponents_it_learns_only_from_its_own_seat_and_meets_the_whole_pool():
    learner = trainer(pe.Rules(target=2), {"tips": 1, "greedy": 1}, tables=2)
    collector, line_ups, players = learner.tables.collectors[0], set(), set()
    for _ in range(30):
        players |= set(played(learner).players)
        line_ups.add(tuple(collector.seats[0]))
    assert players == {4 * table + table % 4 for table in range(8)}
    assert len(line_ups) > 2
    assert {seats[0] for seats in line_ups} == {-1}


def test_moves_are_drawn_as_likely_as_the_network_says():
    learner = trainer(pe.Rules(), tables=512)
    learner.network.module.policy.weight.data *= 100
    drawn = played(learner)
    odds = learner.network(drawn.positions).log_probabilities().detach().exp().numpy()
    assert np.exp(drawn.log_probabilities) == pytest.approx(odds[drawn.chosen], abs=0.02)
    assert odds[drawn.chosen].mean() == pytest.approx((odds**2).sum() / drawn.size, abs=0.015)


@pytest.mark.parametrize("players", [3, None], ids=["one table", "any table"])
def test_the_chance_of_winning_the_match_is_learnt(players):
    """Places are drawn by lot, and the first to take two hands wins."""
    torch.manual_seed(0)
    rng, chances = np.random.default_rng(0), WinProbability(players)
    rules = pe.Rules(players=3, points=(1,), target=2)

    def match_score(scores):
        places = rng.permuted(np.tile(np.arange(3), (len(scores), 1)), axis=1)
        return MatchScore(scores, places, np.ones_like(scores), scores.sum(axis=1))

    for _ in range(400):
        before = match_score(rng.integers(0, 2, (256, 3)))
        after = match_score(before.scores)
        after = after._replace(scores=after.scores + (after.places == 0), hands=after.hands + 1)
        over = after.scores.max(axis=1) == 2
        chances.learn([(rules, before, after, over)])
    found = chances(rules, match_score(np.array([[1, 0, 0], [1, 1, 0]]))).exp().detach().numpy()
    assert found == pytest.approx(np.array([[17, 5, 5], [12, 12, 3]]) / 27, abs=0.04)
    assert np.array_equal(
        chances.rewards(rules, before, after, over)[over] > 0, after.places[over] == 0
    )


def test_the_reward_is_a_blend_of_the_place_and_the_change_in_the_chance_of_the_match():
    class Chances:
        def trust(self):
            return 0.5

        def rewards(self, *_):
            return np.array([[10.0, 0, 0, -10]])

    rewards = Rewards(TablesConfig(match_weight=0.5, rewards=(4.0, 0, 0, 8)), 4)
    rewards.chances = Chances()
    hands = Hands(None, MatchScore(None, np.array([[0, 1, 2, 3]]), None, None), None)
    assert rewards.of(pe.Rules(), hands).tolist() == [[5.5, 0, 0, 3.5]]


def test_the_critic_sees_the_hands_in_turn_order():
    engine = pe.Engine(1)
    engine.reset(0, {"deals": [["3C", "4C", "5C 5D", "6C"]], "leader": 1})
    hands = all_hands(engine, np.array([0]), None, by_strength=False).reshape(4, 13, 4).sum(axis=2)
    assert hands[:, :4].tolist() == [[0, 1, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1], [1, 0, 0, 0]]


@pytest.mark.parametrize("ranks", [13, 9])
def test_the_targets_of_the_beliefs_are_the_true_hands_in_either_order(ranks):
    """A value network that knew the targets exactly must come out as knowing the true hands."""
    rules = pe.Rules(players=3, ranks=ranks, jokers=2, quads="revolution", jack_back=True)
    agent, orders = pe.make_agent("generalist", rules), set()
    for engine in positions(rules, games=16, turns=60):
        seen = Seen(encoding_of(rules), engine.observe())
        targets = all_hands(engine, np.arange(16), seen, by_strength=True)[:, 1:]
        logits = 50 * (targets[..., None] == np.arange(5)).reshape(16, -1)
        agent._values_and_beliefs = lambda _, logits=logits: np.insert(logits, 0, 0, axis=1)
        true = np.pad(engine.hidden()[:, 1:], ((0, 0), (0, 0), (0, 2))).reshape(16, 2, 14, 4).sum(3)
        assert np.array_equal(agent.beliefs(seen.observations).argmax(axis=3), true)
        orders |= set(seen.reversed)
    assert orders == {False, True}
