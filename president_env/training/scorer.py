"""`MoveScorer`: our network for version 2, which scores each move by its outlook."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from president_env.networks.batches import Sizes
from president_env.networks.forward import Layers
from president_env.training.dense import FIRST_LOGITS, export_layers

# The logits (M,), no values, the trunk's last layer (N, H), and any action values (M,).
Scores: TypeAlias = tuple[Tensor, None, Tensor, Tensor | None]
# A move's logit rises by 1 for so much action value. A policy gradient hardly moves a logit that is
# very low, so without this a rare winning move would never be tried. At a third of it, the noise in
# the action values did harm.
VALUE_FOR_A_LOGIT = 0.06


class MoveScorer(nn.Module):
    """Dense layers on the outlook of a position, and then on that of each of its moves.

    It is for version 2, where it learns more quickly than our default network does. The first
    half of the `widths` are the position's layers, and the others a move's. With `action_values`
    it also learns the value of each move, and adds a multiple of that to the move's logit.
    """

    def __init__(
        self, sizes: Sizes, widths: Sequence[int] = (96, 64, 64, 48), action_values: bool = False
    ) -> None:
        super().__init__()
        if len(widths) < 2:
            raise ValueError("it needs at least two widths")
        own, of_moves = widths[: len(widths) // 2], widths[len(widths) // 2 :]
        self.trunk = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise((sizes.outlook, *own)))
        self.context = nn.Linear(own[-1], of_moves[0])
        self.move = nn.Linear(sizes.move_outlook, of_moves[0])
        head = [nn.Linear(a, b) for a, b in pairwise((*of_moves, 1))]
        self.head = nn.ModuleList(head)
        self.action_value = nn.Linear(of_moves[-1], 1) if action_values else None
        with torch.no_grad():
            head[-1].weight *= FIRST_LOGITS
            if self.action_value:  # so that a run can start from a policy, and not change it
                self.action_value.weight.zero_()

    def forward(self, outlook: Tensor, move_outlook: Tensor, rows: Tensor) -> Scores:
        """Return the logits (M,), no values, a layer (N, H) for the critic, and action values."""
        hidden = outlook
        for layer in self.trunk:
            hidden = layer(hidden).relu_()
        # One fused product, with the bias added once for each position and not for each move.
        context = (self.context(hidden) + self.move.bias).index_select(0, rows)
        of_moves = torch.addmm(context, move_outlook, self.move.weight.T).relu_()
        *inner, last = self.head
        for layer in inner:
            of_moves = layer(of_moves).relu_()
        logits = last(of_moves)[:, 0].float()
        if self.action_value is None:
            return logits, None, hidden, None
        action_values = self.action_value(of_moves)[:, 0].float()
        return logits + action_values.detach() / VALUE_FOR_A_LOGIT, None, hidden, action_values

    def dense_layers(self) -> list[nn.Module]:
        """Return the position's layers, which a checkpoint holds in the place of a graph."""
        return [*self.trunk, self.context]

    def move_layers(self) -> list[nn.Module]:
        """Return a move's layers, which it holds beside them."""
        return [self.move, *self.head]


def compiled_scores(
    scorer: MoveScorer, outlook: Tensor, move_outlook: Tensor, rows: Tensor
) -> Scores:
    """Run the scorer's forward pass in compiled code, without gradients. It needs numba.

    `outlook` (N, P) describes the positions and `move_outlook` (M, Q) their legal moves. `rows`
    (M,) has each move's position. The outputs are those of `MoveScorer.forward`.
    """
    from president_env.networks.sparse_layers import SparseLayers

    trunk = SparseLayers(export_layers(scorer.trunk))
    hidden = torch.from_numpy(trunk(outlook.numpy())).relu_()
    *inner, last = export_move_layers(scorer)
    if scorer.action_value:  # as a second output
        (values,) = export_layers([scorer.action_value])
        last = np.concatenate([last[0], values[0]]), np.concatenate([last[1], values[1]])
    given = move_outlook.numpy(), scorer.context(hidden).numpy(), rows.numpy()
    outputs = torch.from_numpy(SparseLayers([*inner, last])(*given).T.copy())
    return outputs[0], None, hidden, outputs[1] if scorer.action_value else None


def export_move_layers(scorer: Any) -> Layers:
    """Return the weights of a move's layers, with any action values' part in the logit."""
    *inner, (weight, bias) = export_layers(scorer.move_layers())
    if action_value := getattr(scorer, "action_value", None):
        ((its_weight, its_bias),) = export_layers([action_value])
        weight = weight + its_weight / VALUE_FOR_A_LOGIT
        bias = bias + its_bias / VALUE_FOR_A_LOGIT
    return [*inner, (weight, bias)]
