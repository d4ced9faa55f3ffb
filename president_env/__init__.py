"""President for reinforcement learning. The names in `__all__` are the whole public interface."""

import importlib
from typing import TYPE_CHECKING, Any

from president_env.agents.inferring import infer_worlds
from president_env.agents.population import HELD_OUT, POPULATION
from president_env.agents.registry import make_agent
from president_env.encoding.history import EVENTS, HISTORY_COLUMNS
from president_env.encoding.seat_view import observation_slices, read_observation
from president_env.engine.asking import Agent, Context
from president_env.engine.engine import Engine
from president_env.engine.policy import Policy
from president_env.envs.aec import PresidentAEC as env
from president_env.envs.registration import register as _register
from president_env.errors import IllegalMoveError, PresidentError
from president_env.inference.uniform import sample_worlds
from president_env.networks.featurizers import network_inputs
from president_env.networks.move_features import move_features, move_slices
from president_env.options import Rules
from president_env.pickling import ReleasedModules as _ReleasedModules
from president_env.version import __version__

if TYPE_CHECKING:
    from president_env.agents.text.agent import text_agent
    from president_env.arena.benchmark import run_benchmark
    from president_env.arena.comparison import compare
    from president_env.arena.contest import run_arena
    from president_env.arena.exact import exploitability
    from president_env.arena.offline import records_to_arrays
    from president_env.arena.recorded import records_to_result
    from president_env.arena.records import Record, read_records, write_records
    from president_env.arena.results import read_result
    from president_env.arena.trial import run_tips_trial
    from president_env.compiling import precompile
    from president_env.envs.openspiel import openspiel_game as openspiel_game
    from president_env.envs.openspiel_policies import openspiel_agent as openspiel_agent
    from president_env.envs.openspiel_policies import openspiel_policy as openspiel_policy
    from president_env.envs.sb3 import PresidentVecEnv as PresidentVecEnv
    from president_env.training.best_response import exploit
    from president_env.training.curve import read_curve
    from president_env.training.job import Job as Job
    from president_env.training.job import Trainer as Trainer
    from president_env.training.run import train
    from president_env.training.saving import save_agent
    from president_env.training.scorer import MoveScorer as MoveScorer
    from president_env.training.soap import Soap as Soap

# These load at first use: scipy and torch take seconds to import.
_LAZY = {
    "Job": "training.job",
    "MoveScorer": "training.scorer",
    "PresidentVecEnv": "envs.sb3",
    "Record": "arena.records",
    "Soap": "training.soap",
    "Trainer": "training.job",
    "compare": "arena.comparison",
    "exploit": "training.best_response",
    "exploitability": "arena.exact",
    "openspiel_agent": "envs.openspiel_policies",
    "openspiel_game": "envs.openspiel",
    "openspiel_policy": "envs.openspiel_policies",
    "precompile": "compiling",
    "read_curve": "training.curve",
    "read_records": "arena.records",
    "read_result": "arena.results",
    "records_to_arrays": "arena.offline",
    "records_to_result": "arena.recorded",
    "run_arena": "arena.contest",
    "run_benchmark": "arena.benchmark",
    "run_tips_trial": "arena.trial",
    "save_agent": "training.saving",
    "text_agent": "agents.text.agent",
    "train": "training.run",
    "write_records": "arena.records",
}

# Job, MoveScorer, PresidentVecEnv, Soap, Trainer and the openspiel_ names are public too. Listed
# here, they would break `import *` without their extras.
__all__ = [
    "EVENTS",
    "HELD_OUT",
    "HISTORY_COLUMNS",
    "POPULATION",
    "Agent",
    "Context",
    "Engine",
    "IllegalMoveError",
    "Policy",
    "PresidentError",
    "Record",
    "Rules",
    "__version__",
    "compare",
    "env",
    "exploit",
    "exploitability",
    "infer_worlds",
    "make_agent",
    "move_features",
    "move_slices",
    "network_inputs",
    "observation_slices",
    "precompile",
    "read_curve",
    "read_observation",
    "read_records",
    "read_result",
    "records_to_arrays",
    "records_to_result",
    "run_arena",
    "run_benchmark",
    "run_tips_trial",
    "sample_worlds",
    "save_agent",
    "text_agent",
    "train",
    "write_records",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'president_env' has no attribute {name!r}")
    return getattr(importlib.import_module(f"president_env.{_LAZY[name]}"), name)


_register()
_ReleasedModules.install()
