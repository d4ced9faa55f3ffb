"""`make_agent`: from a name, a checkpoint or a user's class to an agent."""

import functools
import hashlib
import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from president_env.agents.base import Agent
from president_env.agents.checkpoint import Checkpoint, load_checkpoint
from president_env.agents.neural import NeuralAgent
from president_env.agents.scripted import TipsAgent, greedy_agent
from president_env.agents.uniform import RandomAgent
from president_env.engine.observation import layout_of
from president_env.engine.rules import PRESETS, Rules, RulesLike, make_rules, rules_label
from president_env.engine.shuffle import check_seed
from president_env.errors import PresidentError, brief, one_of, unknown

AgentLike: TypeAlias = str | os.PathLike[str] | Agent

BUILT_IN = ("random", "greedy", "tips", "search", "champion")
WEIGHTS = Path(__file__).parent / "weights"
_SWITCH = {"on": True, "true": True, "off": False, "false": False}


def make_agent(
    agent: AgentLike,
    rules: RulesLike | None = None,
    seed: int | None = None,
    *,
    backend: str = "auto",
    **options: Any,
) -> Agent:
    """An agent for a table with these rules.

    Args:
        agent: "random", "greedy", "tips", "search" or "champion"; a run's folder or a checkpoint
            file; or "module:Class" or "file.py:Class". Options may follow in brackets, as in
            "tips[keep_sets=off]". An object with an `act` method is returned as it is.
        rules: by default a checkpoint's own rules, and otherwise the classic game.
        seed: for agents that draw random numbers.
        backend: where the scripted agents and `search` run.
        options: the same as those in brackets.
    """
    if not isinstance(agent, str | os.PathLike):
        return _checked(agent, brief(agent))
    name, typed = split_options(os.fspath(agent))
    options, seed = typed | options, check_seed(seed)
    table = make_rules("classic" if rules is None else rules)
    if isinstance(agent, str) and name.lower() in BUILT_IN:
        return _built_in(name.lower(), table, seed, backend, options)
    if (source := class_source(name)) is not None:
        return _users_agent(*source, table, seed, options)
    if isinstance(agent, str) and not os.path.exists(name) and not re.search(r"[/\\.]", name):
        raise unknown("agent", name, [*BUILT_IN, "a run's folder", "module:Class", "file.py:Class"])
    if name.endswith(".py"):
        raise PresidentError(f"Name the agent's class too, as in {name}:MyAgent.")
    checkpoint = load_checkpoint(name)
    table = checkpoint.rules if rules is None else table
    return NeuralAgent(checkpoint, table, seed, **_only(options, "sample"))


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """ "tips[keep_sets=off]" as a name and its options."""
    text = text.strip()
    found = re.fullmatch(r"([^\[]+)\[(.*)\]", text)
    if not found or os.path.exists(text):
        return text, {}
    options: dict[str, Any] = {}
    for item in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", found[2]):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise PresidentError(f"Write an agent's option as name=value, not {brief(item)}.")
        number = int(value) if re.fullmatch(r"[0-9]{1,18}", value) else value
        options[key] = _SWITCH.get(value.lower(), number)
    return found[1].strip(), options


def class_source(name: str) -> tuple[str, str] | None:
    """The module or file and the class that `name` points to, if it points to a class."""
    source, _, class_name = name.rpartition(":")
    if source and class_name.strip().isidentifier() and not os.path.exists(name):
        return source.strip(), class_name.strip()
    return None


def _only(options: dict[str, Any], *known: str) -> dict[str, Any]:
    if options and not known:
        raise PresidentError(f"This agent takes no options, but got {', '.join(options)}.")
    return {one_of("option", name, known): value for name, value in options.items()}


def _built_in(name: str, rules: Rules, seed: int, backend: str, options: dict[str, Any]) -> Agent:
    if name == "tips":
        return TipsAgent(rules, backend, **options)
    if name == "champion":
        return NeuralAgent(champion(rules), rules, seed, **_only(options, "sample"))
    if name == "search":
        from president_env.agents.search import SearchAgent

        options = _only(options, "playout", "worlds")
        playout = make_agent(options.pop("playout", "tips"), rules, seed, backend=backend)
        return SearchAgent(rules, playout, seed, backend, **options)
    _only(options)
    return RandomAgent(rules, seed) if name == "random" else greedy_agent(rules, backend)


def champion(rules: Rules) -> Checkpoint:
    """The shipped agent that was trained on this table's spaces."""
    for name, preset in PRESETS.items():
        if layout_of(preset) is layout_of(rules):
            return _shipped(name)
    raise PresidentError(
        f"No champion fits '{rules_label(rules)}'. There is one for four players without decrees "
        "(classic) and one for six with them (drinking), neither with higher_suit. "
        "Use 'search', or train one: president train --self-play."
    )


@functools.cache
def _shipped(name: str) -> Checkpoint:
    return load_checkpoint(WEIGHTS / f"{name}.safetensors")


def _users_agent(
    source: str, class_name: str, rules: Rules, seed: int, options: dict[str, Any]
) -> Agent:
    name = f"{source}:{class_name}"
    if source.endswith(".py") and not os.path.isfile(source):
        raise PresidentError(f"Cannot load {name}: there is no file {source}.")
    try:
        module = _from_file(source) if source.endswith(".py") else importlib.import_module(source)
        factory = getattr(module, class_name)
        wanted = inspect.signature(factory).parameters
        takes_all = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
        offered = {k: v for k, v in (("rules", rules), ("seed", seed)) if takes_all or k in wanted}
        agent = factory(**offered, **options)
    except Exception as error:
        raise PresidentError(f"Cannot load {name}: {type(error).__name__}: {error}") from error
    return _checked(agent, name)


def _from_file(path: str) -> ModuleType:
    """Run a user's file once for each content that it has had."""
    source = Path(path).read_bytes()
    name = "president_agent_" + hashlib.sha256(os.fsencode(Path(path).resolve()) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(Path(path).resolve())
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _checked(agent: Any, name: str) -> Agent:
    if isinstance(agent, type):
        raise PresidentError(f"{name} is a class. Pass an instance of it.")
    if not callable(getattr(agent, "act", None)):
        raise PresidentError(f"{name} is not an agent: it has no act(observations, masks) method.")
    return agent


def agent_name(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return str(getattr(agent, "name", type(agent).__name__))


def reseed(agent: Agent, seed: int) -> None:
    """Call the agent's optional `seed` method."""
    if callable(method := getattr(agent, "seed", None)):
        method(seed)
