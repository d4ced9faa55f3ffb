"""Learning from experience by PPO (Schulman et al., 2017), with a critic that sees all hands."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from president_env.errors import PresidentError
from president_env.training.config import SelfPlayConfig
from president_env.training.dense import Critic, ValueAndBeliefs, value_and_belief_losses
from president_env.training.devices import to_device
from president_env.training.experience import Experience
from president_env.training.network import Network, Outputs

CLIP = 0.2  # PPO's usual bound on how far a move's probability is pushed in one round
CRITIC_WIDTH = 64  # for a module that shows the critic no hidden layer of its own
# The value and belief network shares only the bound on the gradient's norm with the policy. Its
# loss is so small that it has no say there, and the optimizers do not go by a loss's scale.
VALUE_NETWORK_WEIGHT = 0.003
# Action values share all their hidden layers with the policy. At this weight their loss shapes
# those layers too, which is much of what they gain.
ACTION_VALUE_WEIGHT = 20


class Minibatch(NamedTuple):
    """N decisions to take one step on."""

    experience: Experience
    weights: np.ndarray  # (N,): a sum with these estimates the mean over the whole round
    advantages: np.ndarray  # (N,), over `std`
    std: float  # of the advantages in the round


class ActorCritic(nn.Module):
    """A network, the critic that trains it, and perhaps a value and belief network beside them.

    Args:
        hands: the shape of one position's `Experience.hands`.
        action_values: go by the network's action values, and train them.
    """

    def __init__(
        self,
        network: Network,
        hands: tuple[int, int],
        value_network: ValueAndBeliefs | None,
        action_values: bool,
    ) -> None:
        super().__init__()
        if action_values and network.sample_outputs.action_values is None:
            raise PresidentError(
                f"The network {network.name} gives no action values. Leave action_values off, or "
                "train president_env:MoveScorer or a network that returns them."
            )
        self.network, self.by_action_values = network, action_values
        seats, entries = hands
        if (features := network.sample_outputs.features) is None:
            self.critic = Critic(1 + seats * entries, CRITIC_WIDTH)
        else:
            width = features.shape[1]
            self.critic = Critic(width + (seats - 1) * entries, max(width // 2, 1))
        self.value_network = value_network
        self.to(network.device)

    def values(self, outputs: Outputs, hands: np.ndarray) -> Tensor:
        """Return the values (N,) of the positions, given the hidden hands."""
        values = self._critic_values(outputs, hands)
        if not self.by_action_values:
            return values
        assert outputs.action_values is not None
        expected = outputs.log_probabilities().exp() * outputs.action_values
        return values.index_add(0, outputs.rows, expected)

    def _critic_values(self, outputs: Outputs, hands: np.ndarray) -> Tensor:
        """Return the critic's values (N,), which correct the network's own by the hidden hands.

        With action values, a move is worth the critic's value of its position plus its own.
        """
        device = self.network.device
        own = torch.zeros(len(hands), device=device) if outputs.values is None else outputs.values
        own = own.detach()
        if outputs.features is None:
            seen, held = own[:, None], hands
        else:  # those tell of the actor's own hand already
            seen, held = outputs.features, hands[:, 1:]
        with self.network.autocast():
            held_too = to_device(held.reshape(len(held), -1), device).to(seen.dtype)
            return own + self.critic(torch.cat([seen, held_too], dim=1))[:, 0].float()

    def loss(
        self, minibatch: Minibatch, config: SelfPlayConfig, entropy_weight: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return PPO's clipped loss with the critic's, and the metrics."""
        experience, device = minibatch.experience, self.network.device
        returns = to_device(experience.returns, device)
        advantages = to_device(minibatch.advantages, device)
        # The ratios undo any exploration. Entropy needs none, since it is of all moves, drawn or
        # not.
        weights = to_device(minibatch.weights * experience.ratios, device)
        move_weights = to_device(minibatch.weights.repeat(experience.positions.counts), device)

        outputs = self.network(experience.positions)
        log_probabilities = outputs.log_probabilities()
        probabilities, chosen = log_probabilities.exp(), to_device(experience.chosen, device)
        predicted = self._critic_values(outputs, experience.hands)
        expected_gain: Tensor | float = 0.0
        if self.by_action_values:
            # The action values are a control variate. They give a gradient for every move, and the
            # drawn one adds only what they failed to foresee, so their errors cause no bias.
            assert outputs.action_values is not None
            predicted = predicted + outputs.action_values.index_select(0, chosen)
            advantages = (returns - predicted.detach()) / minibatch.std
            gains = outputs.action_values.detach() / minibatch.std
            expected_gain = (probabilities * gains).dot(move_weights)

        before = to_device(experience.log_probabilities, device)
        log_ratio = log_probabilities.index_select(0, chosen) - before
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
        surrogate = torch.minimum(ratio * advantages, clipped * advantages).dot(weights)
        entropy = -(probabilities * log_probabilities).dot(move_weights)
        value_loss = (predicted - returns).square().dot(weights)

        value_weight = ACTION_VALUE_WEIGHT if self.by_action_values else 1
        loss = value_weight * value_loss - surrogate - expected_gain - entropy_weight * entropy
        if outputs.values is not None:
            loss = loss + (outputs.values - returns).square().dot(weights)
        if config.kl:  # estimated from the moves that were drawn
            loss = loss + config.kl * (ratio * log_ratio - ratio + 1).dot(weights)
        metrics = {
            "train/entropy": entropy,
            "train/value_loss": value_loss,
            "train/clip_fraction": (ratio != clipped).float().mean(),
        }
        return loss, metrics

    def value_network_loss(self, minibatch: Minibatch) -> Tensor:
        """Return the loss of the value and belief network, which sees only what the policy does."""
        assert self.value_network is not None
        experience, device = minibatch.experience, self.network.device
        inputs = to_device(experience.positions.by_position["inputs"], device)
        with self.network.autocast():
            outputs = self.value_network(inputs.float()).float()
        held = to_device(experience.hands[:, 1:].reshape(experience.size, -1), device)
        losses = value_and_belief_losses(outputs, held, to_device(experience.returns, device))
        weights = to_device(minibatch.weights * experience.ratios, device)
        return VALUE_NETWORK_WEIGHT * losses.dot(weights)
