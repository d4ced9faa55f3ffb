"""`move_features`: a row of numbers for each legal move, for a network that scores moves."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.backends.base import attributes
from president_env.encoding.fields import Encoding, slices_of
from president_env.encoding.lists import Pairs, check_lists
from president_env.encoding.reader import check_observations
from president_env.encoding.versions import encoding_for, starts
from president_env.engine.other_tables import check_table
from president_env.networks import move_fields
from president_env.networks.featurizers import compiled_for
from president_env.networks.layout import Row
from president_env.options import Rules, RulesLike, make_rules
from president_env.rules.setup import make_setup

_setup_of = functools.lru_cache(maxsize=64)(make_setup)


def move_features(
    observations: ArrayLike, legal: ArrayLike, rules: RulesLike = "classic", **options: Any
) -> np.ndarray:
    """Describe each listed move by its cards, by what it does and by the hand that it leaves.

    It returns int8 of shape (N, K, F), with zeros for the padding. `move_slices` names the columns,
    which are the same at every table. They come from the observations alone, so they cannot leak.

    Args:
        observations: shape (N, D), in any version.
        legal: shape (N, K), as `Engine.legal_actions` gives them.
        rules: the table's. Further keywords override its options.
    """
    rules = make_rules(rules, **options)
    encoding = encoding_for(rules, np.shape(observations)[1:])
    observations = check_observations(encoding, observations)
    check_table(rules, encoding, observations)
    legal = check_lists(legal, len(observations), encoding.actions)
    features = np.zeros((*legal.shape, move_fields.SIZE), np.int8)
    features[legal >= 0] = describe_moves(rules, encoding, observations, legal)
    return features


def move_slices(rules: RulesLike = "classic", **options: Any) -> dict[str, slice]:
    """Return where each field lies in the last axis of `move_features`, by its name."""
    make_rules(rules, **options)  # so that bad rules are refused here too
    return slices_of(move_fields.FIELDS)


def describe_moves(
    rules: Rules, encoding: Encoding, observations: np.ndarray, legal: np.ndarray
) -> np.ndarray:
    """Return the features (M, F) of the moves in checked lists (N, K), without any padding."""
    at, setup, table = starts(encoding), _setup_of(rules), move_fields.by_action(encoding.suits)
    out = np.empty((np.count_nonzero(legal >= 0), move_fields.SIZE), np.int8)
    if compiled_for(len(observations)):
        from president_env.networks import kernels

        kernels.describe_moves(at, setup, table, observations, legal, out)
    elif len(out):
        rows, actions = Pairs.of_lists(legal)
        t, every = attributes(setup), np.arange(len(observations))
        position = move_fields.read_position(attributes(at), t, observations, every)
        by_move = move_fields.Position(*(column.take(rows) for column in position))
        move_fields.write_move(by_move, t, table, actions, Row(out, slice(None), 0))
    return out
