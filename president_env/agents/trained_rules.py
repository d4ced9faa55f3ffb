"""The rules to play by where none are given: those that the agents were trained on."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from president_env.agents.base import BuiltIn
from president_env.agents.network import NeuralAgent
from president_env.agents.pools import agents_in
from president_env.agents.registry import BUILT_IN, Entrant, name_of, split_options
from president_env.errors import PresidentError
from president_env.networks.checkpoint import load_checkpoint
from president_env.options import Rules, RulesLike, make_rules, rules_label

# The options by which one agent holds another.
_INNER_AGENTS = ("policy", "others", "playout", "agent")


def rules_for(
    agents: Iterable[Any], rules: RulesLike | None, otherwise: str = "classic", /, **options: Any
) -> Rules:
    """Return the given rules or else the agents' own, with any options changed.

    Only a checkpoint has rules of its own, and not one that was trained on mixed tables. Without
    any, the rules are `otherwise`. Agents that disagree are refused.
    """
    if rules is not None:
        return make_rules(rules, **options)
    found: dict[Rules, str] = {}
    for agent in (member for given in agents for member in agents_in(given)):
        for own in _trained_on(agent):
            found.setdefault(make_rules(own, **options), name_of(agent))
    if len(found) > 1:
        one, other, *_ = (f"{name} for '{rules_label(own)}'" for own, name in found.items())
        raise PresidentError(
            f"These agents were trained for different tables: {one}, and {other}. Say which rules "
            "to play, with --rules or rules=."
        )
    return next(iter(found), None) or make_rules(otherwise, **options)


def _trained_on(agent: Any) -> Iterator[Rules]:
    """Yield the rules of an agent's checkpoint, which may be the policy of a search."""
    if isinstance(agent, Entrant):
        return
    if isinstance(agent, NeuralAgent):
        if not agent.checkpoint.training.get("mixed"):
            yield agent.rules
    elif isinstance(agent, BuiltIn):
        for inner in _INNER_AGENTS:
            yield from _trained_on(getattr(agent, inner, None))
    elif isinstance(agent, str | os.PathLike):
        name, options = split_options(os.fspath(agent))
        if isinstance(agent, str) and name.lower() in BUILT_IN:
            for option, value in options.items():
                yield from _trained_on(value if option.lower() in _INNER_AGENTS else None)
        elif os.path.exists(name) and not name.lower().endswith((".py", ".zip")):
            checkpoint = load_checkpoint(name)
            if not checkpoint.training.get("mixed"):
                yield checkpoint.rules
