"""`make_agent`: from a name, a checkpoint or a user's class to an agent."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from president_env.agents.base import Agent
from president_env.agents.blame import reseed
from president_env.agents.network import NeuralAgent
from president_env.networks.checkpoint import FILE_NAME, Checkpoint, load_checkpoint
from president_env.agents.scripted.agent import TipsAgent, greedy_agent
from president_env.agents.scripted.uniform import RandomAgent
from president_env.agents.search.agent import SearchAgent
from president_env.agents.search.expert import ExpertAgent
from president_env.agents.users import UsersClass, checked_agent, names_a_class
from president_env.backends.choice import choose_backend
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import fitted
from president_env.errors import SWITCH, PresidentError, brief, one_of, unknown
from president_env.options import (
    PRESETS,
    Rules,
    RulesLike,
    later_options,
    make_rules,
    rules_label,
    split_rule_options,
)
from president_env.rules.shuffle import check_seed


class Entrant(NamedTuple):
    """An agent whose files have been read. It can be sent to another process and built there."""

    name: str
    build: Callable[[int], Agent]  # from a seed
    policy: Checkpoint | None = None  # of a trained agent
    given: Agent | None = None  # the user's own object, which `build` only reseeds
    users_code: bool = False  # it runs code that is not ours, which could remember a deal


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Entrant

BUILT_IN = ("random", "greedy", "tips", "search", "champion", "generalist", "expert")
# A user's own option may be the text "yes" or "no". Ours take those as switches too.
_AS_SWITCH = {word: on for word, on in SWITCH.items() if word not in ("yes", "no")}
_OUR_CLASSES = (RandomAgent, TipsAgent, SearchAgent, NeuralAgent, ExpertAgent)
WEIGHTS = Path(__file__).parent / "weights"


def make_agent(
    agent: AgentLike,
    rules: RulesLike | None = None,
    seed: int | None = None,
    *,
    backend: str = "auto",
    version: int | None = None,
    **options: Any,
) -> Agent:
    """An agent for a table with these rules.

    Args:
        agent: "random", "greedy", "tips", "search", "champion", "generalist" or "expert"; a run's
            folder or a checkpoint file; or "module:Class" or "file.py:Class". Options may follow
            in brackets, as in "tips[keep_sets=off]". An object with an `act` method is returned as
            it is, or fitted to any rules that are given.
        rules: by default a checkpoint's own rules, and otherwise the classic game.
        seed: for agents that draw random numbers.
        backend: where the scripted agents and the searches run.
        version: of the observations that it will be given. By default a network's own, and
            otherwise the table's.
        options: the same as those in brackets. An option of the rules changes the rules.
    """
    if not isinstance(agent, str | os.PathLike):
        return _fitted_object(checked_agent(agent, brief(agent)), rules, options)
    rules, options = _split_off_rules(agent, rules, options)
    return entrant(agent, rules, backend, version, **options).build(check_seed(seed))


def _fitted_object(agent: Agent, rules: RulesLike | None, options: dict[str, Any]) -> Agent:
    changes, others = split_rule_options(options)
    if others:
        raise PresidentError(f"This agent is already made, so {min(others)} cannot be set.")
    if rules is None and not changes:
        return agent
    return fitted(agent, make_rules(rules or getattr(agent, "rules", "classic"), **changes))


def _runs_users_code(agent: object) -> bool:
    """Whether an object is anything but one of our agents, as it was made."""
    if type(agent) not in _OUR_CLASSES or "act" in vars(agent):
        return True
    return isinstance(agent, SearchAgent) and _runs_users_code(agent.playout)


def _split_off_rules(
    agent: str | os.PathLike[str], rules: RulesLike | None, options: dict[str, Any]
) -> tuple[RulesLike | None, dict[str, Any]]:
    changes, name = split_rule_options(options)[0], split_options(os.fspath(agent))[0]
    if changes and names_a_class(name):  # a keyword that its constructor takes is its own
        own = UsersClass(name, Rules(), {}).keywords(changes)
        changes = {option: value for option, value in changes.items() if option not in own}
    if not changes:
        return rules, options
    if rules is None:
        trained = os.path.exists(name) and not _is_ours(name)
        rules = load_checkpoint(name).rules if trained else "classic"
    return make_rules(rules, **changes), {k: v for k, v in options.items() if k not in changes}


def entrant(
    agent: AgentLike,
    rules: RulesLike | None,
    backend: str = "auto",
    version: int | None = None,
    /,
    **options: Any,
) -> Entrant:
    if isinstance(agent, Entrant):
        return agent
    if not isinstance(agent, str | os.PathLike):
        name = str(getattr(agent, "name", type(agent).__name__))
        given = checked_agent(agent, brief(agent))
        return Entrant(
            name, functools.partial(reseed, given), given=given, users_code=_runs_users_code(given)
        )
    label = os.fspath(agent).strip()
    name, typed = split_options(label)
    options, table = typed | options, make_rules("classic" if rules is None else rules)
    ours = name.lower() if isinstance(agent, str) and _is_ours(name) else None
    if ours in ("champion", "generalist"):
        shipped = champion(table) if ours == "champion" else _shipped(ours)
        return _neural(label, shipped, table, version, options)
    if ours == "expert":
        known = table, choose_backend(backend), version, _only(options, "budget")
        return Entrant(label, functools.partial(_expert, *known))
    if ours:
        how = choose_backend(backend), encoding_of(table, version).version
        if ours == "search":
            return _search(label, table, *how, options)
        return Entrant(label, _scripted(ours, table, *how, options))
    if names_a_class(name):
        return Entrant(label, UsersClass(name, table, options, version), users_code=True)
    if isinstance(agent, str) and not os.path.exists(name) and not re.search(r"[/\\.]", name):
        raise unknown("agent", name, [*BUILT_IN, "a run's folder", "module:Class", "file.py:Class"])
    if name.endswith(".py"):
        raise PresidentError(f"Name the agent's class too, as in {name}:MyAgent.")
    if name.lower().endswith(".zip"):
        raise PresidentError(
            f"{name} looks like an SB3 model, and loading one runs pickled code. "
            "If you trust it, seat it through agents/sb3_model.py (see docs/agents.md)."
        )
    checkpoint = load_checkpoint(name)
    return _neural(
        label, checkpoint, checkpoint.rules if rules is None else table, version, options
    )


def _is_ours(name: str) -> bool:
    """A run's folder with one of the newer names keeps the meaning that it had before them."""
    newer = name.lower() in ("generalist", "expert")
    return name.lower() in BUILT_IN and not (newer and Path(name, FILE_NAME).is_file())


def one_or_more(agents: Any) -> list[AgentLike]:
    several = isinstance(agents, list | tuple) and not isinstance(agents, Entrant)
    return list(agents) if several else [agents]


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
        options[key] = _AS_SWITCH.get(value.lower(), number)
    return found[1].strip(), options


def _only(options: dict[str, Any], *known: str) -> dict[str, Any]:
    if options and not known:
        raise PresidentError(f"This agent takes no options, but got {', '.join(options)}.")
    return {one_of("option", name, known): value for name, value in options.items()}


def _neural(
    name: str, checkpoint: Checkpoint, rules: Rules, version: int | None, options: dict[str, Any]
) -> Entrant:
    policy = dataclasses.replace(checkpoint, trainer_state={})
    build = functools.partial(
        NeuralAgent, policy, rules, version=version, **_only(options, "sample")
    )
    return Entrant(name, build, policy)


def _search(
    name: str, rules: Rules, backend: str, version: int, options: dict[str, Any]
) -> Entrant:
    options = _only(options, "playout", "worlds")
    playout = entrant(options.pop("playout", "tips"), rules, backend)

    def build(seed: int) -> Agent:
        policy = fitted(playout.build(seed), rules)
        return SearchAgent(rules, policy, seed, backend, version, **options)

    return Entrant(name, build, users_code=playout.users_code)


def _scripted(
    name: str, rules: Rules, backend: str, version: int, options: dict[str, Any]
) -> Callable[[int], Agent]:
    if name == "tips":
        return lambda seed: TipsAgent(rules, backend, version, **options)
    _only(options)
    if name == "random":
        return functools.partial(RandomAgent, rules, version)
    return lambda seed: greedy_agent(rules, backend, version)


def _expert(
    rules: Rules, backend: str, version: int | None, options: dict[str, Any], seed: int
) -> Agent:
    reader = NeuralAgent(_shipped("generalist"), rules, 0)
    start = champion(rules) if best_network(rules) == "champion" else _shipped("generalist")
    start = dataclasses.replace(start, rules=rules)  # it is our choice, so there is no warning
    return ExpertAgent(
        rules, NeuralAgent(start, rules, 0, version=version), reader, seed, backend, **options
    )


def best_network(rules: Rules) -> str:
    """A champion where one fits and can see all the rules in play, and otherwise the generalist."""
    fits = encoding_of(rules) in (encoding_of(PRESETS[name]) for name in ("classic", "drinking"))
    return "champion" if fits and not later_options(rules) else "generalist"


def champion(rules: Rules) -> Checkpoint:
    """The shipped agent that was trained on this table's spaces."""
    for name in ("classic", "drinking"):
        if encoding_of(PRESETS[name]) is encoding_of(rules):
            return _shipped(name)
    raise PresidentError(
        f"No champion fits '{rules_label(rules)}'. There is one for four players without decrees "
        "(classic) and one for six with them (drinking), neither with higher_suit or jokers. "
        "Use 'generalist', which plays every table."
    )


@functools.cache
def _shipped(name: str) -> Checkpoint:
    return load_checkpoint(WEIGHTS / f"{name}.safetensors")
