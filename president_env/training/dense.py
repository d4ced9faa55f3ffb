"""Our own dense networks: the default policy, the critic, and values and beliefs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from president_env.networks.batches import Sizes
from president_env.networks.checkpoint import BELIEF, VALUE_OUTPUTS
from president_env.networks.forward import Layers
from president_env.training.state import as_array

# The last layer starts so much smaller, so that all moves start about as likely.
FIRST_LOGITS = 0.05


class DenseNetwork(nn.Module):
    """Dense layers on the featurizer's inputs. A move's logit is the sum of its slots' outputs.

    It is trained as any user's module is. Since it names `rows`, its moves come without padding.
    """

    def __init__(self, sizes: Sizes, widths: Sequence[int] = (128, 128, 128)) -> None:
        super().__init__()
        self.trunk = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise((sizes.inputs, *widths)))
        self.policy = nn.Linear(widths[-1], sizes.outputs)
        with torch.no_grad():
            self.policy.weight *= FIRST_LOGITS

    def forward(self, inputs: Tensor, slots: Tensor, rows: Tensor) -> tuple[Tensor, None, Tensor]:
        """Return the logits (M,), no values, and for the critic the last hidden layer (N, H)."""
        hidden = inputs
        for layer in self.trunk:
            hidden = layer(hidden).relu_()
        outputs = self.policy(hidden)
        picks = slots + outputs.shape[1] * rows[:, None]
        picked = outputs.flatten().index_select(0, picks.flatten())
        return picked.view(picks.shape).float().sum(dim=1), None, hidden

    def dense_layers(self) -> list[nn.Module]:
        """Return the layers, which a checkpoint then holds in the place of a graph."""
        return [*self.trunk, self.policy]


class Critic(nn.Sequential):
    """A value network that also sees the hidden hands, and so exists only for training.

    Seeing them takes much of the luck out of the advantages.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(nn.Linear(inputs, width), nn.ReLU(True), nn.Linear(width, 1))


class ValueAndBeliefs(nn.Sequential):
    """Values and beliefs for a search. It shares no layer with the policy, which it would slow."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(
            nn.Linear(inputs, width),
            nn.ReLU(True),
            nn.Linear(width, width),
            nn.ReLU(True),
            nn.Linear(width, VALUE_OUTPUTS),
        )


def value_and_belief_losses(outputs: Tensor, held: Tensor, returns: Tensor) -> Tensor:
    """Return each position's squared error of the value plus cross-entropy of the beliefs (N,).

    `outputs` are those of `ValueAndBeliefs`, and `held` (N, 7 * 14) are the true counts of cards.
    """
    values, logits = outputs[:, 0], outputs[:, 1:].view(len(outputs), -1, BELIEF[-1])
    # Transposed, because on a CPU a softmax along so short a last axis is three times slower.
    log_beliefs = logits.mT.log_softmax(dim=1)
    nll = -log_beliefs.gather(1, held.long()[:, None]).sum(dim=(1, 2))
    return (values - returns).square() + nll


def export_layers(modules: Iterable[nn.Module]) -> Layers:
    """Return the weight and the bias of each dense layer, as a checkpoint keeps them."""
    dense = (module for module in modules if isinstance(module, nn.Linear))
    return [(as_array(layer.weight), as_array(layer.bias)) for layer in dense]


def load_layers(modules: Iterable[nn.Module], layers: Layers) -> None:
    """Copy a checkpoint's weights and biases into the dense layers among `modules`."""
    dense = (module for module in modules if isinstance(module, nn.Linear))
    for layer, (weight, bias) in zip(dense, layers, strict=True):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
