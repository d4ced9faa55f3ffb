"""Write docs/reference.md from the docstrings: `python docs/write_reference.py`."""

import inspect
import re
from collections import ChainMap
from functools import cached_property
from pathlib import Path

import president_env as pe
from president_env import jax
from president_env.agents.network import NeuralAgent
from president_env.agents.search.expert import ExpertAgent
from president_env.agents.text.agent import TextAgent
from president_env.arena.exact import Exploitability
from president_env.encoding.seat_view import SeatView
from president_env.engine.ended import EndedHand
from president_env.engine.engine import Outcome
from president_env.engine.game import Game
from president_env.engine.policy import Evaluation
from president_env.engine.view import EngineView
from president_env.envs.learner_view import LearnerView
from president_env.envs.single import PresidentEnv
from president_env.envs.vector import PresidentVectorEnv
from president_env.networks.batches import Sizes
from president_env.networks.featurizers import Featurizer
from president_env.training.experience import Experience
from president_env.training.network import Network, Outputs
from president_env.training.tables import Tables

PAGE = Path(__file__).with_name("reference.md")
RETURNED = {  # what public calls give back, under the names by which users meet them
    "engine.outcome": Outcome,
    "engine.ended_hand(...)": EndedHand,
    "env.game": Game,
    "gymnasium.make(...)": PresidentEnv,
    "gymnasium.make_vec(...)": PresidentVectorEnv,
    "pe.read_observation(...)": SeatView,
    "pe.network_inputs(...)": Featurizer,
    "pe.exploitability(...)": Exploitability,
    'pe.make_agent("generalist")': NeuralAgent,
    'pe.make_agent("expert")': ExpertAgent,
    "pe.text_agent(...)": TextAgent,
    "agent.evaluate_moves(...)": Evaluation,
    "sizes": Sizes,
    "job.network()": Network,
    "network(positions)": Outputs,
    "job.tables(...)": Tables,
    "tables.play(...)": Experience,
    "president_env.jax.make(...)": jax.Env,
    "env.init(key)": jax.State,
}
EXTRAS = (  # the names that need an extra, and so are not in `__all__`
    *("Job", "MoveScorer", "PresidentVecEnv", "Soap", "Trainer"),
    *("openspiel_agent", "openspiel_game", "openspiel_policy"),
)
OPERATORS = {"__getitem__": "[games]", "__setitem__": "[games] = saved", "__call__": None}


def signature(function):
    """Without annotations, which the docstrings put in words."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def markdown(thing):
    text = re.sub(r"(?m)^(Args|Attributes):\n", "", inspect.getdoc(thing) or "")
    text = re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^ {8}", "  ", text)


def members(kind):
    views = (base for base in kind.__mro__[1:] if issubclass(base, EngineView | LearnerView))
    for name, member in ChainMap(*map(vars, (*views, kind))).items():
        member = getattr(member, "__func__", member)
        if name.startswith("_") and name not in OPERATORS:
            continue
        if isinstance(member, property | cached_property) and member.__doc__:
            yield f"`.{name}`: {markdown(member)}"
        elif inspect.isfunction(member) and member.__doc__:
            call = (
                OPERATORS.get(name)
                or f"{'' if name in OPERATORS else '.' + name}{signature(member)}"
            )
            yield f"`{call}`: {markdown(member)}"


def section(name, thing):
    yield f"## `{name}`"
    if not callable(thing):
        yield "A text." if isinstance(thing, str) else f"`{thing}`"
        return
    error = isinstance(thing, type) and issubclass(thing, Exception)
    if name not in RETURNED and not error and thing not in (pe.Agent, pe.Trainer, pe.Job):
        yield f"`{name}{signature(thing)}`"
    yield markdown(thing)
    if isinstance(thing, type):
        yield from members(thing)


def reference():
    names = sorted([*pe.__all__, *EXTRAS], key=str.lower)
    things = {f"pe.{name}": getattr(pe, name) for name in names}
    for name in ("make", "load_agent", "network_inputs"):
        things[f"president_env.jax.{name}"] = getattr(jax, name)
    things |= RETURNED
    parts = [
        "# Reference",
        "[`write_reference.py`](write_reference.py) makes it from the docstrings.",
    ]
    parts += [part for name, thing in things.items() for part in section(name, thing)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
