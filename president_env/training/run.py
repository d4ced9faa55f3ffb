"""`train`: from its arguments to a run that is ready to go."""

import os
from pathlib import Path
from typing import Any

from president_env.agents.network import NeuralAgent
from president_env.agents.pools import Opponents
from president_env.agents.registry import AgentLike, entrant, name_of, one_or_more
from president_env.agents.trained_rules import rules_for
from president_env.errors import PresidentError
from president_env.files import PathLike
from president_env.networks.checkpoint import Checkpoint
from president_env.options import RulesLike, make_rules, split_rule_options
from president_env.training import config_file
from president_env.training.folder import RunFolder
from president_env.training.loop import Callback, Run
from president_env.training.mixed import is_mixed
from president_env.training.plan import Request


def train(
    out: PathLike,
    rules: RulesLike | None = None,
    *,
    opponents: Opponents | None = None,
    self_play: bool = False,
    network: Any = None,
    trainer: Any = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    device: str | None = None,
    resume: bool = False,
    progress: bool = False,
    start_from: AgentLike | None = None,
    config: PathLike | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> Path:
    """Train an agent in the folder `out`, which `make_agent` then takes.

    Args:
        rules: by default those of the checkpoint that it starts from or plays against, and else the
            classic game. With "mixed", self-play draws tables of all sizes and house rules from the
            seed, and the agent can then play any table.
        opponents: one seat learns against these, or a pool; by default "tips". It does so by
            MaskablePPO, unless a `network` or a `trainer` is given.
        self_play: instead, one policy learns in all seats.
        network: the class of your own `torch.nn.Module`, or "file.py:Class" or "module:Class".
        trainer: likewise, your own algorithm: see `Trainer`. Without `opponents` it plays itself.
        minutes: the budget; by default five.
        steps: the budget in decisions. Unlike one in minutes, it gives a run that repeats exactly,
            with the same number of jobs on the same machine.
        seed: by default 0.
        jobs: the processes that play and learn together. By default there is one for each core that
            this process may use, and only one on a GPU or against opponents that are objects.
        ray: HOST:PORT of a Ray cluster, or "auto", on which all jobs but the first run.
        device: torch's. By default, or with "auto", it is a GPU if there is one.
        resume: go on with the run in `out`: for this much more, or else to its budget's end.
        start_from: a checkpoint, a run's folder or "champion", whose policy the run starts with.
            The default settings are then gentler.
        config: a run's `config.toml`, which gives whatever the other arguments do not. Any class
            that it names is loaded.
        callback: called at each evaluation with the metrics and the agent as it then is. If it
            returns False, the run is saved and stops.
        settings: the trainer's, such as `widths` and `rate`, and any option of the rules.
    """
    if self_play and opponents is not None:
        raise PresidentError("Self-play has no opponents: give one or the other.")
    if trainer is None and self_play:
        trainer = "self_play"
    given = {
        "rules": rules or None,
        "opponents": [] if self_play else opponents,
        "network": network,
        "trainer": trainer,
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "jobs": jobs,
        "device": device,
        "start_from": start_from,
        "settings": settings,
    }
    if config is not None:
        given = _over_config(given, config, resume)
    folder = RunFolder(out, resume)
    request = _request(given, folder.saved)
    start = None if request.start_from is None else policy_of(request.start_from, request.rules)
    run = Run(folder, request, start, given["jobs"], ray, given["device"] or "auto")
    return run.go(progress, callback)


def _over_config(given: dict[str, Any], path: PathLike, resume: bool) -> dict[str, Any]:
    """Return the arguments, with those of a file in the place of any that are None."""
    path = Path(path, config_file.FILE_NAME) if os.path.isdir(path) else path
    stored = config_file.read_config(path)
    for name in stored.get("objects", []):
        if given.get(str(name)) is None and not (resume and name == "start_from"):
            raise PresidentError(f"That run got its {name} as an object, so pass {name}= again.")
    if resume or given["minutes"] is not None or given["steps"] is not None:
        stored |= {"minutes": None, "steps": None}
    if resume:  # the checkpoint has all that the run has come from
        stored["start_from"] = None
    if given["opponents"] and stored.get("trainer") == "self_play":
        stored["trainer"] = "best_response"
    settings = stored["settings"] | {name.lower(): v for name, v in given["settings"].items()}
    merged = {name: stored.get(name) if value is None else value for name, value in given.items()}
    return merged | {"settings": settings}


def _request(given: dict[str, Any], saved: Checkpoint | None) -> Request:
    """Return what is asked, with its rules found."""
    rules, start_from = given["rules"], given["start_from"]
    if saved and start_from is not None:
        raise PresidentError("Resume a run or start from a policy, not both.")
    options, settings = split_rule_options(given["settings"])
    mixed = is_mixed(rules) if rules else bool(saved and saved.training.get("mixed"))
    if mixed and options:
        raise PresidentError(
            f"Mixed tables draw their own options, so {min(options)} cannot be set."
        )
    if mixed or not rules:
        earlier = saved if start_from is None or mixed else policy_of(start_from, None)
        rules = earlier.rules if earlier else rules_for(one_or_more(given["opponents"]), None)
    return Request(
        rules=make_rules(rules, **options),
        mixed=mixed,
        trainer=given["trainer"],
        network=given["network"],
        opponents=given["opponents"],
        seed=given["seed"],
        minutes=given["minutes"],
        steps=given["steps"],
        start_from=start_from,
        settings=settings,
    )


def policy_of(agent: AgentLike, rules: RulesLike | None) -> Checkpoint:
    """Return the network of an agent to start from, for these rules or else for its own."""
    found = entrant(agent, rules)
    given = found.given if isinstance(found.given, NeuralAgent) else None
    policy = given.checkpoint.for_rules(given.rules) if given else found.policy
    if policy is None:
        raise PresidentError(f"{name_of(agent)} has no weights to start from.")
    if len(policy.layers) < 2 and not policy.graph:
        raise PresidentError(f"{name_of(agent)} has no hidden layer, which the trainers need.")
    return policy if rules is None else policy.for_rules(make_rules(rules))
