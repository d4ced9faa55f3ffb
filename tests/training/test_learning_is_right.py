"""Tests that fail when the learning is wrong, on games so small that the answer is known."""

import dataclasses

import numpy as np
import pytest

import president_env as pe
from president_env.agents.graph import network_agent
from president_env.encoding.lists import lists_of
from president_env.networks.batches import Batch
from president_env.training.config import Config

torch = pytest.importorskip("torch")
from president_env.training.experience import Experience, Turn, lambda_returns  # noqa: E402
from president_env.training.ppo import Minibatch  # noqa: E402
from tests.training.trainers import played, worker  # noqa: E402

RULES = pe.Rules(players=3, max_hands=1)
# Player 0 is President by leading the 2, and last by leading the 3. The others have one card.
POSITION = {"deals": [["3C 2C", "KC", "AC"]], "leader": 0}
GOOD, BAD, REWARDS = 48, 0, (1.0, 0.25, -1.0)
KINDS = pytest.mark.parametrize("kind", ["self_play", "maskable_ppo"])


def learner(kind, **settings):
    """A worker whose every hand starts from `POSITION`."""
    settings = {"widths": (16,), "tables": 32, "batch": 128, "rewards": REWARDS} | settings
    if kind == "maskable_ppo":
        one = worker(RULES, kind, ["greedy"], **settings)
        one.trainer.env.tables.set_options(POSITION)
    else:
        one = worker(RULES, kind, match_weight=0, **settings)
        one.trainer.tables.collectors[0].engine.reset(0, POSITION)
    return one


def start(version=0):
    engine = pe.Engine(1, RULES, version=version)
    engine.reset(0, POSITION)
    return engine.observe(), engine.action_mask()


def odds(one):
    return network_agent(one.checkpoint(), RULES).probabilities(*start())[0]


@KINDS
@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_the_winning_move_becomes_likely(kind, optimizer):
    trainer = learner(kind, optimizer=optimizer, entropy=0.0)
    assert odds(trainer)[[GOOD, BAD]] == pytest.approx([0.5, 0.5], abs=0.1)
    for _ in range(40):
        trainer.learn(0)
    assert odds(trainer)[GOOD] > 0.95


@KINDS
def test_the_entropy_bonus_keeps_the_other_move_alive(kind):
    # Advantages are scaled to a spread of 1, so a bonus under 1.4 would be outweighed at any odds.
    trainers = [learner(kind, entropy=weight) for weight in (0.0, 1.0)]
    bold = trainers[1].trainer
    bold.config = dataclasses.replace(bold.config, entropy=3.0)
    for trainer in trainers * 30:
        trainer.learn(0)
    without, with_bonus = (odds(trainer)[BAD] for trainer in trainers)
    assert 3 * without < with_bonus < 0.5


def test_each_decision_is_paid_the_place_of_the_seat_that_made_it():
    experience = played(learner("self_play").trainer, gae_lambda=1.0)
    actions, seats = experience.positions.actions[experience.chosen], experience.players % 3
    holds_the_3 = experience.positions.by_position["inputs"][:, 0] == 1
    leads = (seats == 0) & (actions == GOOD) & holds_the_3
    assert leads.sum() > 20
    assert experience.returns[leads] == pytest.approx(1.0, abs=1e-5)
    # Player 1 has one choice. If they beat the 3, they are out first, or just after player 0.
    kings = experience.returns[(seats == 1) & (actions == 40)]
    assert len(kings) > 5
    assert set(kings.round(3)) <= {1.0, 0.25}


def test_the_critic_learns_the_value_of_the_position():
    one = learner("self_play", entropy=0.0)
    for _ in range(25):
        one.learn(0)
    experience = played(one.trainer)
    leads = experience.values[experience.players % 3 == 0]
    assert np.median(leads) == pytest.approx(1.0, abs=0.15)


def test_values_and_beliefs_are_learnt():
    """The deal never changes: the next seat holds the king, and the last the ace."""
    settings = {"optimizer": "adam", "rate": 0.01, "widths": (64,), "keep": 1, "batch": 32}
    one = learner("self_play", entropy=0.0, version=1, **settings)
    for done in range(40):
        one.learn(done / 40)
    agent, (observation, _) = network_agent(one.checkpoint(), RULES), start(1)
    assert agent.value(observation) == pytest.approx(1.0, abs=0.1)
    expected = np.zeros((2, 14))
    expected[0, 10] = expected[1, 11] = 1
    assert agent.beliefs(observation)[0] @ np.arange(5) == pytest.approx(expected, abs=0.1)


def test_advantages_against_a_worked_example():
    """A seat's values are 0.2, 0.5 and 0.1, and it is paid 1: errors of 0.3, -0.4 and 0.9."""

    def turn(value, *rewards):
        decision = Experience(*[None] * 4, np.ones(1), np.array([value]), None, np.array([0]))
        return Turn(decision, np.arange(len(rewards)), np.array(rewards))

    advantages = lambda_returns([turn(0.2), turn(0.5), turn(0.1, 1.0)], 1, 0.5) - [0.2, 0.5, 0.1]
    assert advantages == pytest.approx([0.3 - 0.2 + 0.225, -0.4 + 0.45, 0.9])


def test_the_self_play_network_spreads_all_its_probability_over_the_legal_moves():
    network, engine = learner("self_play").trainer.network, pe.Engine(50, RULES, 0)
    masks = engine.action_mask()
    batch = Batch.of(network.arguments, network.featurizer, engine.observe(), lists_of(masks))
    logs = network(batch).log_probabilities()
    assert masks[batch.rows(), batch.actions].sum() == masks.sum() == len(logs)
    assert np.bincount(batch.rows(), logs.detach().exp()) == pytest.approx(1, abs=1e-4)


def test_maskable_ppo_learns_with_the_masks_and_is_stock_under_adam():
    trainer = learner("maskable_ppo", optimizer="adam").trainer
    trainer.learn(0)
    buffer = trainer.model.rollout_buffer
    assert set(buffer.action_masks.sum(axis=-1).ravel()) <= {1, 2}
    assert type(trainer.model.policy.optimizer) is torch.optim.Adam


def policy_gradient(advantage, ratio=1.0, drawn_ratio=1.0, kl=0.0):
    """Of one decision, whose move has become `ratio` times as likely since it was made."""
    trainer = learner("self_play", kl=kl).trainer
    one = played(trainer).take(np.array([0]))
    one = one._replace(
        log_probabilities=one.log_probabilities - np.log(ratio), ratios=np.array([drawn_ratio])
    )
    loss, _ = trainer.model.loss(
        Minibatch(one, np.ones(1), np.array([advantage]), 1), trainer.config, 0
    )
    return torch.autograd.grad(loss, trainer.network.module.policy.bias)[0].numpy()


@pytest.mark.parametrize(
    ("case", "times"),
    [
        ({"advantage": 0.0}, 0),
        ({"advantage": -2.0}, -2),
        ({"advantage": 1.0, "drawn_ratio": 0.25}, 0.25),
        ({"advantage": 1.0, "ratio": 1.1}, 1.1),
        ({"advantage": 1.0, "ratio": 1.3}, 0),
        ({"advantage": -1.0, "ratio": 1.3}, -1.3),
        ({"advantage": 1.0, "ratio": 0.7}, 0.7),
        ({"advantage": -1.0, "ratio": 0.7}, 0),
        ({"advantage": 0.0, "ratio": 2.0, "kl": 0.5}, -np.log(2)),
    ],
)
def test_the_gradient_is_that_of_ppos_clipped_objective(case, times):
    assert (unit := policy_gradient(1.0)).any()
    assert policy_gradient(**case) == pytest.approx(times * unit, abs=0.01)


@pytest.mark.parametrize(("norm", "clipped"), [(0.5, 0.5), (4.0, 1.0)])
def test_only_a_gradient_longer_than_1_is_shrunk(norm, clipped):
    trainer = learner("self_play", optimizer="adam").trainer
    bias = trainer.network.module.policy.bias
    bias.grad = torch.full_like(bias, norm / len(bias) ** 0.5)
    trainer.optimizer.step()
    assert bias.grad.norm().item() == pytest.approx(clipped, rel=1e-5)


@KINDS
def test_the_policy_waits_while_the_critic_warms_up(kind):
    trainer = learner(kind, warm_up=0.5)
    before = odds(trainer)
    for progress in (0.4, 0.5):
        trainer.learn(progress)
        assert np.array_equal(odds(trainer), before) == (progress < 0.5)


def test_the_rate_and_the_entropy_bonus_fall_in_straight_lines():
    config = Config(rate=0.01, final_rate=0.0, entropy=0.1, final_entropy=0.02)
    assert config.schedule(0.25) == pytest.approx((0.0075, 0.08))
    assert config.schedule(1) == pytest.approx((0.01 / 50, 0.02)), "the rate has a floor"


def test_for_maskable_ppo_each_hand_is_an_episode():
    settings = {"widths": (8,), "tables": 16, "rewards": (4, 3, 2, 1)}
    env = worker(pe.Rules(), "maskable_ppo", ["greedy"], **settings).trainer.env
    env.reset()
    steps = [env.step(env.tables.action_masks().argmax(axis=1))[1:3] for _ in range(20)]
    rewards, dones = np.array(steps).swapaxes(0, 1)
    assert rewards.any()
    assert np.array_equal(dones, rewards > 0)
