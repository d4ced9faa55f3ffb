"""A best response to an agent: how much one seat can win against a table of its frozen copies."""

import math
import tempfile
import time
import warnings
from typing import Any

from president_env.agents.noisy import NoisyAgent
from president_env.agents.registry import AgentLike, Entrant, entrant
from president_env.agents.search.agent import SearchAgent
from president_env.agents.search.expert import ExpertAgent
from president_env.agents.trained_rules import rules_for
from president_env.arena.contest import run_arena
from president_env.arena.results import ArenaResult
from president_env.arena.schedule import MAX_MATCHES, sets_for
from president_env.engine.policy import logits_method
from president_env.errors import whole_number
from president_env.files import PathLike
from president_env.options import Rules, RulesLike, judged_by_points, split_rule_options
from president_env.training.folder import RunFolder
from president_env.training.loop import Callback, Run
from president_env.training.plan import Request
from president_env.training.run import policy_of

# Bolder than other fine-tuning, since it is meant to leave the policy that it starts from.
OWN_WEIGHTS = {"rate": 6e-4, "warm_up": 0.0}
SEARCH_BUDGET = 10_000  # of `expert`
SEARCH_WORLDS = 64  # of `search`
SEARCH_HANDS = 1500  # against the champion, about seven minutes on one core
# A user's code may be slow, and a hand with search asks it as often as a thousand without.
SEARCH_SECONDS = 600
SEARCH_COST = 1000


def exploit(
    agent: AgentLike,
    rules: RulesLike | None = None,
    *,
    minutes: float | None = None,
    steps: int | None = None,
    own_weights: bool = False,
    matches: int = 4000,
    search_matches: int | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    network: Any = None,
    jobs: int | None = None,
    device: str = "auto",
    progress: bool = False,
    callback: Callback | None = None,
    **settings: Any,
) -> ArenaResult:
    """Look for a best response to an agent in two ways, and give the better one's result.

    One is trained against the agent. The other searches, with the agent as its model of the table.
    The result's first agent is the response whose interval starts higher. What it wins is a lower
    bound on how beatable the agent is. The arguments not listed here are those of `train`.

    Args:
        rules: by default those of the agent's checkpoint, and else classic.
        own_weights: start from a copy of the agent.
        matches: for measuring the trained response.
        search_matches: for measuring the search, or 0 for none. By default about 1,500 hands'
            worth, at most `matches`, and against a user's code what fits in about ten minutes.
            An agent that searches itself is not searched against.
        out: keep the trained response's run in this folder.
    """
    options, settings = split_rule_options(settings)
    rules = rules_for([agent], rules, **options)
    sets_for(matches, rules.players)  # refuse a bad number before the training
    if search_matches is not None:
        whole_number("search_matches", search_matches, 0, MAX_MATCHES)
    start, settings = (agent, OWN_WEIGHTS | settings) if own_weights else (None, settings)
    request = Request(
        rules=rules,
        trainer="best_response",
        network=network,
        opponents=agent,
        seed=seed,
        minutes=minutes,
        steps=steps,
        start_from=start,
        settings=settings,
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(out or scratch, resume=False)
        policy = policy_of(agent, rules) if own_weights else None
        run = Run(folder, request, policy, jobs, None, device)
        response = entrant(run.go(progress, callback), rules)
    agents = [response._replace(name="best response"), agent]
    started = time.perf_counter()
    results = [trained := run_arena(agents, rules, matches, seed, progress=progress)]
    if search_matches is None:
        search_matches = _affordable(trained, time.perf_counter() - started)
    if search_matches and (search := _search_against(agent, rules)):
        other_deals = (trained.seed or 0) ^ 1
        results.append(
            run_arena([search, agent], rules, search_matches, other_deals, progress=progress)
        )
    figure = "points_per_hand_ci" if judged_by_points(rules) else "win_rate_ci"
    return max(results, key=lambda result: getattr(result.agents[0], figure)[0])


def _affordable(trained: ArenaResult, seconds: float) -> int:
    """Return the search's matches, from those of the trained response and the time they took."""
    hands = sum(trained.sets["hands"]) / sum(trained.sets["seats"]) if trained.sets else 1
    matches = min(trained.matches, math.ceil(SEARCH_HANDS / hands))
    if trained.duplicate:  # no user's code plays
        return matches
    matches = min(matches, int(SEARCH_SECONDS * trained.matches / (SEARCH_COST * seconds)))
    if matches < 2 * trained.rules.players:
        warnings.warn(
            "This agent is too slow to search with in ten minutes. To do so anyway, give "
            "search_matches.",
            stacklevel=3,
        )
        return 0
    return matches


def _search_against(agent: AgentLike, rules: Rules) -> Entrant | None:
    """Return `expert` with the agent as its policy, or `search` if it has no logits."""
    model = entrant(agent, rules)
    built = model.given or model.build(0)
    if isinstance(
        built.agent if isinstance(built, NoisyAgent) else built, SearchAgent | ExpertAgent
    ):
        return None  # each of its moves in a rollout would be a search
    if logits_method(built):
        search = entrant("expert", rules, policy=model, budget=SEARCH_BUDGET)
    else:
        search = entrant("search", rules, playout=model, worlds=SEARCH_WORLDS)
    return search._replace(name="best response (search)")
