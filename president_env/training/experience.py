"""What playing hands over to learning: decisions, and the returns that came of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.networks.batches import Batch


class Experience(NamedTuple):
    """N decisions of the network. Each array has a row for each.

    Attributes:
        positions: what the network was given, to be given to it again.
        choices: the place of the chosen move among its position's legal ones.
        returns: what came of the decision: the hand's reward, or a λ-return.
        log_probabilities: of the chosen move, by the softmax of the network's logits.
        ratios: that probability, over the one with which the move was really drawn.
        values: what the network expected, or 0 if it has no values.
        hands: all the hands, the actor's first. They are only for a critic or a target.
    """

    positions: Batch
    choices: np.ndarray
    returns: np.ndarray
    log_probabilities: np.ndarray
    ratios: np.ndarray
    values: np.ndarray
    hands: np.ndarray
    players: np.ndarray  # `table * players + player`

    @property
    def size(self) -> int:
        """N, the number of decisions."""
        return len(self.choices)

    @property
    def chosen(self) -> np.ndarray:
        """The index (N,) of each chosen move among the logits (M,) of all the positions."""
        return self.positions.starts() + self.choices

    def take(self, rows: np.ndarray) -> "Experience":
        """Return the decisions of these rows."""
        arrays = (array.take(rows, axis=0) for array in self[1:])
        return Experience(self.positions.take(rows), *arrays)

    @classmethod
    def joined(cls, parts: Sequence["Experience"]) -> "Experience":
        """Put experience end to end, as for a replay buffer."""
        if len(parts) == 1:
            return parts[0]
        positions, *arrays = zip(*parts, strict=True)
        return cls(Batch.joined(positions), *map(np.concatenate, arrays))


class Turn(NamedTuple):
    """The decisions at one turn of every table, and what the hands that it ended pay."""

    decisions: Experience
    paid: np.ndarray = np.empty(0, np.int64)  # numbered like `Experience.players`
    rewards: np.ndarray = np.empty(0)


def lambda_returns(turns: Sequence[Turn], players: int, gae_lambda: float | None) -> np.ndarray:
    """Return each decision's λ-return along its player's own turns, or NaN if none has followed.

    What follows a move that the policy would seldom make counts less for the player's earlier turns
    (as in Retrace). So at a high temperature it expects the others to slip, but not itself. With
    None for `gae_lambda`, a return is the hand's reward, and NaN until the hand has ended.
    """
    ahead = np.full(players, np.nan, np.float32)  # what follows each player's latest decision
    returns = []
    for decisions, paid, rewards in reversed(turns):
        ahead[paid] = rewards
        returns.append(ahead[decisions.players])
        if gae_lambda is not None:
            trace = gae_lambda * np.minimum(decisions.ratios, 1)
            advantages = np.nan_to_num(returns[-1] - decisions.values)
            ahead[decisions.players] = decisions.values + trace * advantages
    return np.concatenate(returns[::-1])
