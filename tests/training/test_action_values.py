"""PPO with action values, and learning without the hopeless moves."""

import numpy as np
import pytest

import president_env as pe
from president_env.agents.graph import network_agent
from president_env.networks.batches import sample_positions
from president_env.networks.checkpoint import load_checkpoint
from president_env.options import make_rules

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402

from president_env.training import curve  # noqa: E402
from president_env.training.ppo import Minibatch  # noqa: E402
from tests.training.trainers import played, worker  # noqa: E402

DAIHINMIN = make_rules("daihinmin")
TINY = {"widths": (16, 16, 8), "tables": 32, "batch": 128, "action_values": True}


class Table(nn.Module):
    """A logit and an action value for each rank of card. Its moves come padded."""

    def __init__(self, sizes):
        super().__init__()
        self.logits, self.action_values = nn.Linear(14, 1), nn.Linear(14, 1)

    def forward(self, moves):
        cards = moves[..., pe.move_slices()["cards"]]
        return self.logits(cards)[..., 0], None, None, self.action_values(cards)[..., 0]


def at_the_fork(**settings):
    """Player 0 is paid 1 for leading the 2, and -1 for leading the 3."""
    rules = pe.Rules(players=3, max_hands=1)
    settings = TINY | {"rewards": (1, 0.25, -1), "match_weight": 0, "optimizer": "adam"} | settings
    trainer = worker(rules, network=Table, **settings).trainer
    trainer.tables.collectors[0].engine.reset(0, {"deals": [["3C 2C", "KC", "AC"]], "leader": 0})
    return trainer


def a_lead(trainer):
    experience = played(trainer)
    has_the_2 = np.add.reduceat(experience.positions.actions == 48, experience.positions.starts())
    has_the_3 = experience.positions.actions[experience.positions.starts()] == 0
    return experience.take(np.flatnonzero(has_the_2 & has_the_3)[:1])


def test_it_learns_what_each_move_brings_and_plays_the_better():
    trainer = at_the_fork(rate=0.03, entropy=0.0, temperature=100, gae_lambda=1)
    for _ in range(40):
        trainer.learn(0)
    outputs = trainer.network(a_lead(trainer).positions)
    three, two = outputs.action_values.tolist()
    assert two - three > 1
    assert outputs.log_probabilities().exp()[1] > 0.9


def test_wrong_action_values_do_not_bias_the_policys_gradient():
    trainer = at_the_fork()
    lead, module = a_lead(trainer), trainer.network.module
    both = lead.take(np.zeros(2, int))
    probabilities = trainer.network(lead.positions).log_probabilities().exp().detach().numpy()
    both = both._replace(
        choices=np.arange(2), returns=np.array([-1.0, 1]), log_probabilities=np.log(probabilities)
    )
    # The mean return is 2p - 1, where p is the sigmoid of the 2's logit less the 3's.
    exact = 2 * probabilities.prod()
    for spread in 0, 1, 5:
        nn.init.uniform_(module.action_values.weight, -spread, spread)
        loss, _ = trainer.model.loss(
            Minibatch(both, probabilities, np.zeros(2), 1), trainer.config, 0
        )
        gradient = torch.autograd.grad(-loss, module.logits.weight)[0][0]
        assert gradient[[0, 12]].tolist() == pytest.approx([-exact, exact], abs=0.02)


def test_a_positions_value_is_the_mean_of_its_moves_under_the_policy():
    trainer = at_the_fork()
    lead = a_lead(trainer)
    outputs = trainer.network(lead.positions)._replace(logits=torch.tensor([1.0, 3]).log())
    without, found = (
        trainer.model.values(outputs._replace(action_values=torch.tensor(values)), lead.hands)
        for values in ([0.0, 0], [4.0, 8])
    )
    assert (found - without).item() == pytest.approx(7)


def test_the_scorer_gives_the_same_logits_in_learning_in_acting_and_from_its_checkpoint():
    one = worker(DAIHINMIN, network=pe.MoveScorer, **TINY)
    network = one.trainer.network
    network.in_bfloat16 = False
    nn.init.normal_(network.module.action_value.weight)
    learning = network(network.sample())
    with torch.no_grad():
        acting = network(network.sample())
    for name in ("logits", "features", "action_values"):
        torch.testing.assert_close(
            getattr(acting, name), getattr(learning, name), atol=1e-4, rtol=0
        )

    observations, legal, _ = sample_positions(DAIHINMIN, 2)
    logits = network_agent(one.checkpoint(), DAIHINMIN).evaluate_moves(observations, legal).logits
    assert logits[legal >= 0] == pytest.approx(learning.logits.tolist(), abs=3e-4)


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_pruning_keeps_the_likely_moves_and_the_drawn_one(epsilon):
    rounds = []
    for prune in 0, 2:
        trainer = worker(DAIHINMIN, network=pe.MoveScorer, **TINY).trainer
        trainer.network.in_bfloat16 = False
        trainer.network.module.head[-1].weight.data *= 2000
        rounds.append(played(trainer, prune=prune, epsilon=epsilon))
    whole, pruned = rounds
    assert np.array_equal(*(one.positions.actions[one.chosen] for one in rounds))
    assert np.array_equal(whole.returns, pruned.returns)

    logits, rows = trainer.network(whole.positions).logits.detach().numpy(), whole.positions.rows()
    kept = logits >= np.maximum.reduceat(logits, whole.positions.starts())[rows] - 2
    kept[whole.chosen] = True
    assert 0.1 < kept.mean() < 0.9
    assert np.array_equal(pruned.positions.actions, whole.positions.actions[kept])
    now = trainer.network(pruned.positions).log_probabilities().detach().numpy()
    assert pruned.log_probabilities == pytest.approx(now[pruned.chosen], abs=1e-3)


def test_a_run_resumes_with_its_action_values_and_cannot_drop_them(tmp_path, monkeypatch):
    monkeypatch.setattr(curve, "MATCHES", 5)
    monkeypatch.setattr("president_env.training.loop.EVALUATIONS", 1)
    run = pe.train(tmp_path, DAIHINMIN, self_play=True, network=pe.MoveScorer, steps=1, **TINY)
    before = load_checkpoint(run)
    assert before.trainer_state["network.action_value.weight"].any()
    after = load_checkpoint(pe.train(run, resume=True, steps=1, rate=0))
    assert np.array_equal(after.move_layers[-1][0], before.move_layers[-1][0])
    with pytest.raises(pe.PresidentError, match="action_values on"):
        pe.train(run, resume=True, steps=1, action_values=False)


def test_a_network_without_action_values_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(pe.PresidentError, match="gives no action values"):
        pe.train(tmp_path / "run", self_play=True, steps=1, action_values=" On ")
    assert not (tmp_path / "run").exists()
