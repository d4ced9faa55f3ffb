"""A best response to an agent: how much one seat can win against a table of its frozen copies."""

import tempfile
from typing import Any

from president_env.agents.registry import AgentLike, entrant
from president_env.arena.contest import run_arena
from president_env.arena.results import ArenaResult
from president_env.arena.schedule import sets_for
from president_env.files import PathLike
from president_env.options import RulesLike, make_rules, split_rule_options
from president_env.training.folder import RunFolder
from president_env.training.plan import Request
from president_env.training.run import Callback, Run

# Bolder than other fine-tuning, since it is meant to leave the policy that it starts from.
OWN_WEIGHTS = {"rate": 6e-4, "warm_up": 0.0}


def exploit(
    agent: AgentLike,
    rules: RulesLike = "classic",
    *,
    minutes: float | None = None,
    steps: int | None = None,
    own_weights: bool = False,
    matches: int = 4000,
    out: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> ArenaResult:
    """Train a best response to an agent, and measure it on other deals.

    The result's first agent is the response. What it wins is a lower bound on how beatable the
    agent is. The arguments not listed here are those of `train`.

    Args:
        own_weights: start from a copy of the agent.
        matches: for measuring the response.
        out: keep the response's run in this folder.
    """
    options, settings = split_rule_options(settings)
    rules = make_rules(rules, **options)
    sets_for(matches, rules.players)  # refuse a bad number before the training
    start, settings = (agent, OWN_WEIGHTS | settings) if own_weights else (None, settings)
    request = Request(
        rules=rules,
        trainer="best_response",
        opponents=agent,
        seed=seed,
        minutes=minutes,
        steps=steps,
        start_from=start,
        settings=settings,
    )
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(RunFolder(out or scratch, resume=False), request)
        response = entrant(run.go(device, progress, callback), rules)
    agents = [response._replace(name="best response"), agent]
    return run_arena(agents, rules, matches, seed, progress=progress)
