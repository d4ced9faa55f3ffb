"""`make_agent`: from a name, a checkpoint or a user's class to an agent."""

import dataclasses
import functools
import os
import re
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from president_env.agents.base import BuiltIn
from president_env.agents.blame import reseed
from president_env.agents.graph import network_agent
from president_env.agents.network import NeuralAgent
from president_env.agents.noisy import NoisyAgent
from president_env.agents.scripted.agent import TipsAgent
from president_env.agents.scripted.habits import HABITS, HabitAgent
from president_env.agents.scripted.tips import SWITCHES
from president_env.agents.scripted.uniform import RandomAgent
from president_env.agents.search.agent import SearchAgent
from president_env.agents.search.expert import ExpertAgent
from president_env.agents.shipped import (
    OTHER_NETWORKS,
    network_named,
    quicker_network,
    search_networks,
)
from president_env.agents.users import UsersClass, checked_agent, names_a_class
from president_env.backends.choice import choose_backend
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent, fitted
from president_env.errors import SWITCH, PresidentError, brief, one_of, unknown
from president_env.networks.checkpoint import Checkpoint, load_checkpoint
from president_env.options import Rules, RulesLike, make_rules, split_rule_options
from president_env.pickling import is_ours
from president_env.rules.shuffle import check_seed


class Entrant(NamedTuple):
    """An agent whose files have been read. It can be sent to another process and built there."""

    name: str
    build: Callable[[int], Agent]  # from a seed
    policy: Checkpoint | None = None  # of a trained agent
    given: Agent | None = None  # the user's own object, which `build` only reseeds
    users_code: bool = False  # it runs code that is not ours, which could remember a deal


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Entrant

NETWORKS = ("champion", "generalist", *OTHER_NETWORKS)
BUILT_IN = ("random", "greedy", "tips", *HABITS, *NETWORKS, "search", "expert")
NOISE = ("temperature", "epsilon")  # options of every agent
# A user's own option may be the text "yes" or "no". Ours take those as switches too.
_AS_SWITCH = {word: on for word, on in SWITCH.items() if word not in ("yes", "no")}


def make_agent(
    agent: AgentLike,
    rules: RulesLike | None = None,
    seed: int | None = None,
    *,
    backend: str = "auto",
    version: int | None = None,
    **options: Any,
) -> Agent:
    """Make an agent for a table with these rules.

    Args:
        agent: "random", "greedy", "tips", "search", "champion", "generalist", "expert" or a name in
            `POPULATION`; a run's folder or a checkpoint file; or "module:Class" or "file.py:Class".
            Options may follow in brackets, as in "tips[epsilon=0.1]". An object with an `act`
            method is returned as it is, or fitted to any rules and noise that are given.
        rules: by default a checkpoint's own rules, and otherwise the classic game.
        seed: for agents that draw random numbers.
        backend: where the scripted agents and the searches run.
        version: of the observations that it will be given. By default a network's own, and
            otherwise the table's.
        options: the same as those in brackets. An option of the rules changes the rules.
    """
    if not isinstance(agent, str | os.PathLike):
        return _fitted_object(checked_agent(agent, brief(agent)), rules, seed, options)
    rules, options = _split_off_rules(agent, rules, options)
    return entrant(agent, rules, backend, version, **options).build(check_seed(seed))


def _fitted_object(
    agent: Agent, rules: RulesLike | None, seed: int | None, options: dict[str, Any]
) -> Agent:
    changes, others = split_rule_options(options)
    noise = _take_noise(others)
    if others:
        raise PresidentError(f"This agent is already made, so {min(others)} cannot be set.")
    if rules is None and not (changes or noise):
        return agent
    table = make_rules(rules or getattr(agent, "rules", "classic"), **changes)
    agent = fitted(agent, table)
    if not noise:
        return agent
    noisy = NoisyAgent(agent, table, **noise)
    noisy.name = f"{name_of(agent)}[{','.join(f'{k}={v}' for k, v in noise.items())}]"  # type: ignore[attr-defined]
    return reseed(noisy, check_seed(seed))


def _take_noise(options: dict[str, Any], its_own: Sequence[str] = ()) -> dict[str, Any]:
    """Remove the options of `NoisyAgent` and return them, but for those that are `its_own`."""
    typed = [name for name in options if name.lower() in NOISE and name not in its_own]
    return {name.lower(): options.pop(name) for name in typed}


def runs_users_code(agent: object) -> bool:
    """Return whether an object is anything but one of our agents, as it was made."""
    if not (isinstance(agent, BuiltIn) and is_ours(agent)):
        return True
    parts = (part for name, part in vars(agent).items() if not name.startswith("_"))
    return any(runs_users_code(part) if hasattr(part, "act") else callable(part) for part in parts)


def fingerprint(thing: object) -> object:
    """Return what tells our agents apart, as JSON can hold it: their options and weights.

    It is None for a user's agent, whose play may depend on anything.
    """
    if isinstance(thing, Checkpoint):
        layers = *thing.layers, *thing.move_layers
        weights = b"".join(array.tobytes() for layer in layers for array in layer)
        return zlib.crc32(weights + thing.graph)
    if isinstance(thing, BuiltIn) and is_ours(thing):
        left_out = {"rules", "backend"}
        # Stored journals do not have these options.
        left_out |= {name for name in ("depth", "others") if getattr(thing, name, None) is None}
        names = (name for name in thing.ARGUMENTS if name not in left_out)
        return {
            thing.STORED_AS.get(name, name): fingerprint(getattr(thing, name)) for name in names
        }
    return thing if isinstance(thing, int | float | str | dict) else None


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
        trained = os.path.exists(name) and name.lower() not in BUILT_IN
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
    """Read an agent's name, options and files into an `Entrant`, or wrap an object as one."""
    if isinstance(agent, Entrant):
        return agent
    label = name_of(agent)
    if not isinstance(agent, str | os.PathLike):
        given = checked_agent(agent, brief(agent))
        build = functools.partial(reseed, given)
        return Entrant(label, build, given=given, users_code=runs_users_code(given))
    name, typed = split_options(label)
    options, table = typed | options, make_rules("classic" if rules is None else rules)
    is_users = names_a_class(name)
    maybe_its_own = [option for option in options if is_users and option.lower() in NOISE]
    its_own = UsersClass(name, table, {}).keywords(maybe_its_own) if maybe_its_own else ()
    noise = _take_noise(options, its_own)
    if "temperature" in noise and "sample" in options:
        raise PresidentError("A temperature says how the moves are drawn, so leave out sample.")
    if is_users:
        found = Entrant(label, UsersClass(name, table, options, version), users_code=True)
    elif isinstance(agent, str) and name.lower() in BUILT_IN:
        found = _built_in(label, name.lower(), table, backend, version, options)
    else:
        checkpoint = _checkpoint(name, typed=isinstance(agent, str))
        table = checkpoint.rules if rules is None else table
        found = _neural(label, checkpoint, table, version, options)
    if not noise:
        return found
    return found._replace(
        build=lambda seed: reseed(NoisyAgent(found.build(seed), table, **noise), seed)
    )


def _built_in(
    label: str, name: str, rules: Rules, backend: str, version: int | None, options: dict[str, Any]
) -> Entrant:
    if name in NETWORKS:
        return _neural(label, network_named(name, rules), rules, version, options)
    if name in ("search", "expert"):
        return _searching(label, name, rules, choose_backend(backend), version, options)
    version = encoding_of(rules, version).version
    if name != "tips":
        options = _only(options) | dict.fromkeys(SWITCHES, False)
    if name == "random":
        return Entrant(label, _builder(RandomAgent, rules, version))
    if name in HABITS:
        return Entrant(label, _builder(HabitAgent, rules, choose_backend(backend), version, name))
    return Entrant(label, _builder(TipsAgent, rules, choose_backend(backend), version, options))


def _checkpoint(name: str, typed: bool) -> Checkpoint:
    """Load the checkpoint at a path, or else say what a `typed` name may have meant."""
    if typed and not os.path.exists(name) and not re.search(r"[/\\.]", name):
        raise unknown("agent", name, [*BUILT_IN, "a run's folder", "module:Class", "file.py:Class"])
    if name.endswith(".py"):
        raise PresidentError(f"Name the agent's class too, as in {name}:MyAgent.")
    if name.lower().endswith(".zip"):
        raise PresidentError(
            f"{name} looks like an SB3 model, and loading one runs pickled code. "
            "If you trust it, seat it through agents/sb3_model.py (see docs/agents.md)."
        )
    return load_checkpoint(name)


def name_of(agent: AgentLike) -> str:
    """Return what results and infos call an agent."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return str(getattr(agent, "name", type(agent).__name__))


def one_or_more(agents: Any) -> list[AgentLike]:
    """Return a list or tuple of agents as a list, and anything else as a list of one."""
    several = isinstance(agents, list | tuple) and not isinstance(agents, Entrant)
    return list(agents) if several else [agents]


def split_list(text: str) -> list[str]:
    """Return the items between commas. A comma within square brackets belongs to its item."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter == "[") - (letter == "]")
        if letter == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items if item.strip()]


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    """Split "tips[keep_sets=off]" into a name and its options."""
    text = text.strip()
    found = re.fullmatch(r"([^\[]+)\[(.*)\]", text)
    if not found or os.path.exists(text):
        return text, {}
    options: dict[str, Any] = {}
    for item in split_list(found[2]):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise PresidentError(f"Write an agent's option as name=value, not {brief(item)}.")
        number = int(value) if re.fullmatch(r"[0-9]{1,18}", value) else value
        options[key] = _AS_SWITCH.get(value.lower(), number)
    return found[1].strip(), options


def _only(options: dict[str, Any], *known: str) -> dict[str, Any]:
    """Check that the options are among the known ones. An error also names those of any agent."""
    return {one_of("option", name, known + NOISE): value for name, value in options.items()}


def _builder(kind: Callable[..., Agent], *arguments: Any, **options: Any) -> Callable[[int], Agent]:
    return lambda seed: reseed(kind(*arguments, **options), seed)


def _neural(
    name: str, checkpoint: Checkpoint, rules: Rules, version: int | None, options: dict[str, Any]
) -> Entrant:
    policy = dataclasses.replace(checkpoint, trainer_state={})
    build = _builder(network_agent, policy, rules, version=version, **_only(options, "sample"))
    return Entrant(name, build, policy)


def _searching(
    name: str, kind: str, rules: Rules, backend: str, version: int | None, options: dict[str, Any]
) -> Entrant:
    """Make `search` or `expert`, each with a policy that is an agent in its own right."""
    own = ("playout", "worlds") if kind == "search" else ("policy", "others", "budget", "depth")
    options = _only(options, *own, "sampler", "leaf_value")
    functions = options.keys() & {"sampler", "leaf_value"}
    for option in functions:
        if not callable(options[option]):
            raise PresidentError(f"{option} must be a function, not {brief(options[option])}.")
    others = entrant(options.pop("others"), rules, backend) if "others" in options else None
    if kind == "search":
        policy = entrant(options.pop("playout", "tips"), rules, backend)
    elif "policy" in options:
        policy = entrant(options.pop("policy"), rules, backend, version)
    else:  # made over for this table, since our own choice needs no warning
        network, with_values = search_networks(rules)
        quicker = quicker_network(rules)
        # Where there is a quicker network, the champion's values are borrowed from that.
        if options.get("depth") is not None and (quicker or not network.has_values):
            network = with_values
        elif quicker and others is None:  # most moves of a rollout are the others'
            others = _neural("others", quicker.for_rules(rules), rules, version, {})
        policy = _neural("policy", network.for_rules(rules), rules, version, {})

    def make() -> Agent:
        if kind == "search":
            table = encoding_of(rules, version).version
            return SearchAgent(rules, policy.build(0), backend, table, **options)
        _, with_beliefs = search_networks(rules)
        belief_network = NeuralAgent(with_beliefs.for_rules(rules), rules)
        model = others.build(0) if others else None
        return ExpertAgent(
            rules, policy.build(0), belief_network, backend, version, others=model, **options
        )

    users_code = policy.users_code or bool(others and others.users_code) or bool(functions)
    return Entrant(name, _builder(make), users_code=users_code)
