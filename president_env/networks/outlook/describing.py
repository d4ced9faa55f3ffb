"""The outlook of a batch, in compiled code where there is any and otherwise with numpy."""

import numpy as np

from president_env.backends.base import attributes
from president_env.encoding.fields import Encoding
from president_env.encoding.lists import Pairs
from president_env.encoding.versions import starts
from president_env.errors import PresidentError
from president_env.networks import suited
from president_env.networks.featurizers import compiled_for
from president_env.networks.layout import Row
from president_env.networks.outlook import moves, position
from president_env.networks.outlook.rivals import Rivals, read_rivals
from president_env.rules.powers import PowerRanks


def describe_outlook(
    encoding: Encoding, powers: PowerRanks, observations: np.ndarray, legal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outlook of each position (N, P) and listed move (M, Q), from checked arrays."""
    if encoding.version != 2:
        raise PresidentError("The outlook is made from observations of version 2, as at Daihinmin.")
    of_positions = np.empty((len(observations), position.SIZE), np.int8)
    of_moves = np.empty((np.count_nonzero(legal >= 0), moves.SIZE), np.int8)
    if compiled_for(len(observations)):
        from president_env.networks import kernels

        table = starts(encoding), powers
        kernels.describe_outlook(*table, observations, legal, of_positions, of_moves)
    elif len(observations):
        at, every = attributes(starts(encoding)), np.arange(len(observations))
        facts = suited.read_facts(at, True, encoding.players, powers, observations, 0, every)
        rivals = read_rivals(facts, at, observations, every)
        position.write_position(facts, rivals, at, observations, every, Row(of_positions, every, 0))
        rows, actions = Pairs.of_lists(legal)
        if len(rows):
            facts = suited.Facts(*(column.take(rows) for column in facts))
            rivals = Rivals(*(column.take(rows) for column in rivals))
            moves.write_move(facts, rivals, actions, Row(of_moves, slice(None), 0))
    return of_positions, of_moves
