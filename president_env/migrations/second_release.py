"""The pickles of commit 2cce3b4, in which agents and networks were their attributes."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.scripted.agent import TipsAgent
from president_env.agents.scripted.uniform import RandomAgent
from president_env.agents.search.agent import SearchAgent
from president_env.agents.search.expert import ExpertAgent
from president_env.networks.checkpoint import Checkpoint, featurizer_name
from president_env.networks.featurizers import Featurizer
from president_env.options import Rules


def featurizer(
    rules: Rules, features: np.ndarray, by_strength: bool, version: int = 0
) -> Featurizer:
    return Featurizer(featurizer_name(by_strength, version), rules, version, features)


def upgrade(thing: object, old: dict[str, Any]) -> dict[str, Any]:
    """Today's state for the attributes that an agent was pickled with."""
    state: dict[str, Any] = {"format_version": 1, "version": 0} | old
    if "_rng" in state:
        state["rng"] = state.pop("_rng")
    if isinstance(thing, NeuralAgent):
        layers = [(weight.T, bias) for weight, bias in state.pop("_layers")]
        values = state.pop("_appraiser", ())
        state["checkpoint"] = Checkpoint(state.pop("input_maker"), layers, values)
    elif isinstance(thing, ExpertAgent):
        state["credits"] = vars(state.pop("_trust"))["_credits"]
        state.pop("_playouts", None)
    elif not isinstance(thing, RandomAgent | SearchAgent | TipsAgent):
        raise TypeError(f"No release has pickled a {type(thing).__name__} in this form.")
    return state


NAMES: dict[str, dict[str, Any]] = {
    "agents.neural.agent": {"NeuralAgent": NeuralAgent},
    "agents.neural.inputs": {"InputMaker": featurizer},
    "agents.search.judge": {"Judge": SimpleNamespace},
    "agents.search.playouts": {"Playouts": SimpleNamespace},
    "agents.search.quick_network": {"QuickNetwork": SimpleNamespace},
    "agents.search.trust": {"Trust": SimpleNamespace},
}
