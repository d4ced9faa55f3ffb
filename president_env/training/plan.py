"""Resolving a run from its defaults, its arguments and its checkpoint. It reads no file."""

import dataclasses
import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from president_env.agents.pools import Opponents
from president_env.agents.registry import BUILT_IN, AgentLike, name_of, one_or_more
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError, brief, whole_number
from president_env.networks.checkpoint import Checkpoint
from president_env.options import Rules, judged_by_points, rules_label, spell
from president_env.rules.shuffle import check_seed
from president_env.training.config import (
    FINE_TUNING,
    MIRROR_DESCENT,
    MIXED,
    Config,
    SelfPlayConfig,
    make_config,
)

DEFAULT_MINUTES = 5.0


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `train`. None leaves one to the saved run, or else to its default."""

    rules: Rules
    mixed: bool = False
    trainer: str | None = None  # "maskable_ppo", "self_play" or "best_response"
    opponents: Opponents | None = None
    seed: int | None = None
    minutes: float | None = None
    steps: int | None = None
    start_from: AgentLike | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run that is ready to go."""

    rules: Rules
    config: Config
    opponents: list[Any]
    start: Checkpoint | None  # the network that it goes on from
    training: dict[str, Any]  # what every checkpoint stores: what was asked, and how far it has got


def resolve(request: Request, saved: Checkpoint | None, start: Checkpoint | None) -> Plan:
    """Plan a request. `saved` is the run to resume, or `start` the policy to begin with."""
    before = saved.training if saved else {}
    trainer = request.trainer or before.get("trainer", "maskable_ppo")
    if request.mixed and trainer != "self_play":
        raise PresidentError("Mixed tables are for self-play only.")
    if request.opponents is None and before.get("opponent_objects"):
        raise PresidentError(
            "This run played against objects, which a checkpoint cannot hold. Resume it from "
            "Python, and pass them again as opponents=."
        )
    usual = before.get("opponents", [] if trainer == "self_play" else "tips")
    opponents = one_or_more(usual if request.opponents is None else request.opponents)
    config = _config(request, trainer, saved or start, resuming=saved is not None)
    asked = {
        "trainer": trainer,
        "opponents": list(map(_name, opponents)),
        "opponent_objects": any(map(_has_object, opponents)),
        "seed": before.get("seed", 0) if request.seed is None else check_seed(request.seed),
        "mixed": request.mixed,
    }
    if saved:
        was = asked | {"mixed": False} | before | {"rules": rules_label(saved.rules)}
        for name, value in (asked | {"rules": rules_label(request.rules)}).items():
            if was[name] != value:
                raise PresidentError(f"The saved run has {name} {was[name]}, not {value}.")
    training: dict[str, Any] = {"steps": 0, "seconds": 0.0, "evaluations": []} | before | asked
    training |= {"config": dataclasses.asdict(config), "budget": _budget(request, training)}
    if request.start_from is not None:
        training["start_from"] = _name(request.start_from)
    return Plan(
        rules=request.rules,
        config=config,
        opponents=opponents,
        start=saved or start,
        training=training,
    )


def _name(agent: Any) -> Any:
    if isinstance(agent, Mapping):
        return {_name(member): float(weight) for member, weight in agent.items()}
    name = name_of(agent)
    # Stored as it is, a folder's name would mean the built-in agent on resuming.
    hidden = isinstance(agent, os.PathLike) and name.lower() in (*BUILT_IN, "population")
    return f"./{name}" if hidden else name


def _has_object(opponent: object) -> bool:
    """Return whether an opponent, or any in a pool, cannot be made again from its name."""
    members = opponent if isinstance(opponent, Mapping) else [opponent]
    return not all(isinstance(member, str | os.PathLike) for member in members)


def _config(request: Request, trainer: str, start: Checkpoint | None, resuming: bool) -> Config:
    """Return the settings: the request's, over a resumed run's, over the table's defaults."""
    kind = Config if trainer == "maskable_ppo" else SelfPlayConfig
    needed = 1 if request.mixed else encoding_of(request.rules).version
    defaults: dict[str, Any] = (MIXED if request.mixed else {}) | {"version": needed}
    if judged_by_points(request.rules):  # one hand hardly moves the chance of winning such a match
        defaults["match_weight"] = 0.0
    heads_up = (request.rules.players, request.rules.max_hands) == (2, 1)
    if heads_up and trainer == "self_play" and not (request.mixed or start):
        defaults |= MIRROR_DESCENT
    fixed = []
    if start:
        its_own, fixed = start.training.get("config", {}), ["widths", "history", "version"]
        defaults["version"] = start.version
        if resuming:
            defaults |= {"match_weight": 0.0} | its_own  # format 1 knew no match_weight
            # Without a match_weight, its network has no inputs for the scores.
            fixed += ["optimizer", "appraise", *["match_weight"] * (not defaults["match_weight"])]
        else:
            defaults |= FINE_TUNING | {"widths": [len(bias) for _, bias in start.layers[:-1]]}
            # Other rewards would spend the run on changing its aim.
            defaults |= {name: its_own[name] for name in its_own.keys() & {"rewards", "history"}}
    was, config = make_config(kind, defaults, {}), make_config(kind, defaults, request.settings)
    if config.version < needed or request.mixed and start and start.featurizer.name != "general":
        raise PresidentError(
            f"These tables need version {needed}, and any network from its self-play."
        )
    encoding_of(request.rules, config.version)
    if request.mixed and config.rewards:
        raise PresidentError("Mixed tables differ in their places, so rewards cannot be set.")
    if isinstance(config, SelfPlayConfig) and config.presets and not request.mixed:
        raise PresidentError("presets is a setting of --rules mixed only.")
    for name in fixed:
        if getattr(config, name, None) != (value := getattr(was, name, None)):
            raise PresidentError(
                f"The network that this run goes on from has {name} {spell(value)}, which cannot "
                "change."
            )
    config.place_rewards(request.rules)
    return config


def _budget(request: Request, training: dict[str, Any]) -> list[Any]:
    """Return the unit, "steps" or "seconds", and the total at which the run ends."""
    minutes, steps = request.minutes, request.steps
    if minutes is not None and steps is not None:
        raise PresidentError("Give minutes or steps, not both.")
    if steps is not None:
        return ["steps", training["steps"] + whole_number("steps", steps, 1, 10**13)]
    if minutes is None and "budget" in training:
        unit, total = training["budget"]
        if training[unit] >= total:
            raise PresidentError("This run has used its budget. Add --minutes or --steps for more.")
        return [unit, total]
    minutes = DEFAULT_MINUTES if minutes is None else minutes
    if not isinstance(minutes, numbers.Real) or not 0 < minutes <= 10**6:
        raise PresidentError(f"minutes must be above 0, up to a million, not {brief(minutes)}.")
    return ["seconds", training["seconds"] + 60 * float(minutes)]
