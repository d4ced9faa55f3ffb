import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import entrant
from president_env.engine.engine import backend_of
from president_env.networks.featurizers import Features
from president_env.options import make_rules
from president_env.training.config import STEPS_IN_ROUND, SelfPlayConfig

torch = pytest.importorskip("torch")
from president_env.training.rollout import Decisions, Hands, Step, credit, draw, join, other_hands  # noqa: E402
from president_env.training.self_play import SelfPlay  # noqa: E402
from president_env.training.win_probability import MatchScore, WinProbability  # noqa: E402


def trainer(rules, opponent=None, tables=16, **settings):
    config = SelfPlayConfig(widths=(8,), tables=tables, batch=128, **{"match_weight": 0} | settings)
    return SelfPlay(
        rules, config, 0, torch.device("cpu"), opponent and entrant(opponent, rules), None
    )


def rounds(learner, count):
    worker = learner.workers[0]
    return [worker.play(learner.network, learner.chances) for _ in range(count)]


def turn(player, value, rewards=(), ratio=1):
    decisions = Decisions(None, None, np.array([player]), None, None, np.array([value]), ratio)
    return Step(decisions, np.arange(len(rewards)), np.array(rewards))


def test_rewards_are_credited_along_each_players_own_turns_and_within_the_hand():
    turns = [turn(0, 0.0), turn(1, 8.0), turn(0, 2.0, (4.0, -1.0)), turn(1, 5.0), turn(1, 7.0)]
    assert credit(turns, 2, 0.5) == pytest.approx([3, -1, 4, 7, np.nan], nan_ok=True)


@pytest.mark.parametrize(("ratio", "earlier"), [(0, 2), (0.5, 0), (1, -2), (3, -2)])
def test_a_slip_is_not_held_against_the_players_earlier_turns(ratio, earlier):
    assert credit([turn(0, 1.0), turn(0, 2.0, (-6.0,), ratio)], 1, 0.5).tolist() == [earlier, -6]


@pytest.mark.parametrize(("temperature", "rate"), [(1, 0.1), (2, 0.25)])
def test_a_temperature_evens_the_draws_and_the_ratios_undo_it(temperature, rate):
    encoded, logs = Features(None, np.full(20_000, 2), None, None), np.log([0.9, 0.1] * 20_000)
    drawn, ratios = draw(encoded, logs, temperature, np.random.default_rng(0))
    assert np.array_equal(drawn // 2, np.arange(20_000))
    assert (drawn % 2).mean() == pytest.approx(rate, abs=0.01)
    assert (drawn % 2 * ratios).mean() == pytest.approx(0.1, abs=0.006)


def test_a_decision_that_waits_for_its_return_is_learnt_from_once():
    played = rounds(trainer(pe.Rules()), 12)
    ready = sum(np.isfinite(rollout.returns).sum() for rollout in played)
    waiting = played[-1].decisions.who[np.isnan(played[-1].returns)]
    tables = len(set(played[0].decisions.who // 4))
    assert len(set(waiting)) == len(waiting) > 0
    assert ready + len(waiting) == 12 * STEPS_IN_ROUND * tables


@pytest.mark.parametrize(
    "rules", [pe.Rules(target=4), make_rules("drinking", max_hands=2)], ids=["classic", "drinking"]
)
def test_the_standings_follow_the_engine(rules):
    learner = trainer(rules)
    worker, matches = learner.workers[0], 0
    for _ in range(40):
        rounds(learner, 1)
        before, after, over = worker.hands
        matches += over.sum()
        assert np.array_equal(after.scores - before.scores, np.maximum(2 - after.places, 0))
        assert np.array_equal(after.hands, before.hands + 1)
        s = backend_of(worker.engine).s
        assert np.array_equal(worker.match_score.scores, worker.engine.scores())
        assert worker.match_score.hands.tolist() == s.game.hand.tolist()
    assert matches == s.game.match.sum() > 0


def test_a_best_response_learns_only_from_its_own_seat():
    who = join(rounds(trainer(pe.Rules(), "tips", tables=2), 30)).decisions.who
    assert set(who) == {4 * table + table % 4 for table in range(8)}


def test_moves_are_drawn_as_likely_as_the_network_says():
    learner = trainer(pe.Rules(), tables=512)
    learner.network.policy.weight.data *= 100
    drawn = rounds(learner, 1)[0].decisions
    logs, _ = learner.network(drawn.features, drawn.hidden)
    odds = logs.detach().exp().numpy()
    assert np.exp(drawn.log_probabilities).mean() == pytest.approx(
        (odds**2).sum() / len(drawn.who), abs=0.015
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_one_thread_or_two_repeat_themselves_and_leave_torch_as_it_was(threads):
    before, weights = torch.get_num_threads(), []
    torch.set_num_threads(threads)
    try:
        for _ in range(2):
            learner = trainer(pe.Rules(), match_weight=0.5, keep=0.5, temperature=2)
            for _ in range(6):
                learner.learn(0)
            weights.append(learner.checkpoint().layers[0][0])
        assert torch.get_num_threads() == len(learner.workers) == threads
    finally:
        torch.set_num_threads(before)
    assert np.array_equal(*weights)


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

    worker = trainer(pe.Rules(), match_weight=0.5, rewards=(4.0, 0, 0, 8)).workers[0]
    hands = Hands(None, MatchScore(None, np.array([[0, 1, 2, 3]]), None, None), None)
    assert worker._rewards(hands, Chances()).tolist() == [[5.5, 0, 0, 3.5]]


def test_the_critic_sees_the_other_hands_in_turn_order():
    engine = pe.Engine(1)
    engine.reset(0, {"deals": [["3C", "4C", "5C 5D", "6C"]], "leader": 1})
    hidden = other_hands(engine, np.array([0]), None, general=False).reshape(3, 13, 4).sum(axis=2)
    assert hidden[:, :4].tolist() == [[0, 0, 2, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
