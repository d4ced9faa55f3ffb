"""The pickles of commit 2cce3b4, in which most objects were their attributes."""

import time
from types import SimpleNamespace

import numpy as np

from president_env.agents.base import BuiltIn
from president_env.agents.network import NeuralAgent
from president_env.agents.pools import Pool
from president_env.agents.search.expert import ExpertAgent
from president_env.engine.engine import Engine
from president_env.engine.match import Match
from president_env.migrations.states import (
    upgrade_events,
    upgrade_fields,
    upgrade_log,
    upgrade_words,
)
from president_env.networks.checkpoint import Checkpoint
from president_env.networks.featurizers import Featurizer, featurizer_name
from president_env.options import Rules, suits_visible
from president_env.pickling import Stored
from president_env.rules.moves import pass_action


def featurizer(
    rules: Rules, features: np.ndarray, by_strength: bool, version: int = 0
) -> Featurizer:
    """Make the featurizer that an `InputMaker` with these arguments was."""
    return Featurizer(featurizer_name(by_strength, version), rules, version, features)


def upgrade(thing: object, old: Stored) -> Stored:
    """Return today's state for an object that was pickled as a dict, mostly of its attributes."""
    if isinstance(thing, BuiltIn | Engine | Checkpoint | Featurizer):
        return _agent(thing, old) if not old.pop("format_version", None) else _versioned(thing, old)
    if isinstance(thing, Match):
        hands = (np.array(hand, np.int32) for hand in old["_finished"])
        suits = suits_visible(old["rules"])
        finished = [upgrade_events(hand, suits).tolist() for hand in hands]
        return old | {"_finished": finished, "seatings": []}
    if "words" in old:  # a JAX state
        suits = old["legal_action_mask"].shape[-1] > pass_action(True)
        return old | {"words": upgrade_words(old["words"], old["rewards"].shape[-1], suits)}
    later: dict[str, Stored] = {  # attributes that the first pickles of these classes lack
        "LearnerSeats": {"backend": "auto"},
        "PresidentVecEnv": {"_made_at": time.time(), "_own": {"opponents": {}}},
        "PresidentVectorEnv": {"_limit": None},
    }
    return next((later[k.__name__] for k in type(thing).__mro__ if k.__name__ in later), {}) | old


def _versioned(thing: object, old: Stored) -> Stored:
    if not isinstance(thing, Engine):
        return old
    suits = suits_visible(old["rules"])
    log = None if old["log"] is None else upgrade_log(old["log"], suits)
    return old | {"fields": upgrade_fields(old["fields"], suits), "log": log}


def _agent(thing: object, old: Stored) -> Stored:
    state: Stored = {"version": 0} | old
    if "_rng" in state:
        state["rng"] = state.pop("_rng")
    if isinstance(thing, NeuralAgent):
        layers = [(weight.T, bias) for weight, bias in state.pop("_layers")]
        values = state.pop("_appraiser", ())
        state["checkpoint"] = Checkpoint(state.pop("input_maker"), layers, values)
    elif isinstance(thing, ExpertAgent):
        del state["_trust"]  # it learns the others' styles anew
        state.pop("_playouts", None)
    return state


NAMES: dict[str, Stored] = {
    "agents.neural.agent": {"NeuralAgent": NeuralAgent},
    "agents.neural.inputs": {"InputMaker": featurizer},
    "agents.search.judge": {"Judge": SimpleNamespace},
    "agents.search.playouts": {"Playouts": SimpleNamespace},
    "agents.search.quick_network": {"QuickNetwork": SimpleNamespace},
    "agents.search.trust": {"Trust": SimpleNamespace},
    "envs.pools": {"Pool": Pool},
}
