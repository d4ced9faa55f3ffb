"""Resolving a run from its defaults, its arguments and its checkpoint."""

import dataclasses
import importlib
import numbers
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from president_env.agents.pools import Opponents
from president_env.agents.registry import BUILT_IN, AgentLike, name_of, one_or_more
from president_env.agents.users import UsersClass, names_a_class
from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError, brief, known_keyword, require, whole_number
from president_env.networks.checkpoint import Checkpoint
from president_env.options import Rules, judged_by_points, rules_label, spell
from president_env.rules.shuffle import check_seed
from president_env.training.config import (
    FINE_TUNING,
    FROM_SCRATCH,
    MIRROR_DESCENT,
    MIXED,
    MOST_ROWS,
    SHARE_OF_A_JOB,
    STEPS_FOR_A_SHARE,
    Config,
    SelfPlayConfig,
    TablesConfig,
    like_default,
    make_config,
    own_defaults,
)

DEFAULT_MINUTES = 5.0
# "best_response" is the trainer of self-play, in one seat against opponents.
OUR_TRAINERS = ("maskable_ppo", "self_play", "best_response")
_NAMES_A_CLASS = re.compile(r":\s*[^\W\d]\w*\s*($|[\[\],=])")  # anywhere within an agent's name


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `train`. None leaves one to the saved run, or else to its default."""

    rules: Rules
    mixed: bool = False
    trainer: Any = None  # one of `OUR_TRAINERS`, or a user's class or its name
    network: Any = None  # a user's class or its name
    opponents: Opponents | None = None
    seed: int | None = None
    minutes: float | None = None
    steps: int | None = None
    start_from: AgentLike | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run that is ready to go. Every job gets a copy."""

    rules: Rules
    config: Any  # a `BaseConfig` of the kind that the trainer needs
    own_settings: dict[str, Any]  # of a user's trainer
    users_trainer: Any  # a class, a `UsersClass` or None
    users_network: Any  # likewise
    opponents: list[Any]
    start: Checkpoint | None  # the network that it goes on from
    resuming: Checkpoint | None  # that too, if it is this run's own
    jobs: int
    training: dict[str, Any]  # what every checkpoint stores: what was asked, and how far it has got
    seed: int  # of this stretch of the run

    @property
    def mixed(self) -> bool:
        return self.training["mixed"]

    def network(self) -> Any:
        """Return the class of the user's network, or None."""
        return _loaded(self.users_network)

    def trainer(self) -> Any:
        """Return the trainer's class. Ours import torch, so they are looked up only now."""
        if self.users_trainer is not None:
            return _loaded(self.users_trainer)
        if self.training["trainer"] == "maskable_ppo":
            require("sb3_contrib", "train")
            return importlib.import_module("president_env.training.maskable").MaskableTrainer
        return importlib.import_module("president_env.training.self_play").SelfPlay

    def settings(self) -> Any:
        """Return the instance of the trainer's `Settings`, or None if it has none."""
        if self.users_trainer is None:
            return self.config
        kind = getattr(self.trainer(), "Settings", None)
        return kind and kind(**self.own_settings)


def resolve(
    request: Request, saved: Checkpoint | None, start: Checkpoint | None, jobs: int
) -> Plan:
    """Plan a request. `saved` is the run to resume, or `start` the policy to begin with."""
    before = saved.training if saved else {}
    users_trainer = None if request.trainer in OUR_TRAINERS else _users("trainer", request.trainer)
    users_network = _users("network", request.network)
    _check_code_is_given(request, before, saved or start)
    if users_trainer is not None:
        trainer = _class_name(request.trainer)
    else:
        trainer = request.trainer or before.get("trainer", "maskable_ppo")
        scores_moves = bool(start and start.move_layers)
        # SB3's policy can be neither of those.
        if trainer == "maskable_ppo" and (users_network is not None or scores_moves):
            trainer = "best_response"
    plays_alone = trainer == "self_play" or users_trainer is not None
    usual = before.get("opponents", [] if plays_alone else "tips")
    opponents = one_or_more(usual if request.opponents is None else request.opponents)
    if plays_alone == bool(opponents) and users_trainer is None and not saved:
        raise PresidentError(
            f"The trainer {trainer} {'has no' if opponents else 'needs'} opponents."
        )
    if request.mixed and (opponents or not plays_alone):
        raise PresidentError("Mixed tables are for self-play only.")

    asked = {
        "trainer": trainer,
        "opponents": list(map(_name, opponents)),
        "opponent_objects": any(map(_has_object, opponents)),
        "seed": before.get("seed", 0) if request.seed is None else check_seed(request.seed),
        "mixed": request.mixed,
    }
    if users_network is not None:
        asked["network"] = _class_name(request.network)
    if saved:
        _check_same_run(asked | {"rules": rules_label(request.rules)}, saved)
    training: dict[str, Any] = {"steps": 0, "seconds": 0.0, "evaluations": []} | before | asked
    budget = _budget(request, training)
    shares = shares_within(budget, jobs)
    config, own = _settings(request, trainer, _loaded(users_trainer), saved, start, shares)
    training |= {"config": dataclasses.asdict(config) | own, "budget": budget}
    if request.start_from is not None:
        training["start_from"] = _name(request.start_from)
    if objects := _objects(request, training):
        training["objects"] = objects
    return Plan(
        rules=request.rules,
        config=config,
        own_settings=own,
        users_trainer=users_trainer,
        users_network=users_network,
        opponents=opponents,
        start=saved or start,
        resuming=saved,
        jobs=jobs,
        training=training,
        seed=seed_after(training),
    )


def shares_within(budget: list[Any], jobs: int) -> int:
    """Return for how many of the jobs the default tables and minibatches may grow."""
    unit, total = budget
    return min(jobs, max(total // STEPS_FOR_A_SHARE, 1)) if unit == "steps" else jobs


def seed_after(training: dict[str, Any]) -> int:
    """Hash a run's seed, so that it meets neither the arena's deals nor, resumed, its own again."""
    return np.random.SeedSequence([training["seed"], training["steps"], 1]).generate_state(1).item()


def _users(what: str, given: Any) -> Any:
    """Return a user's class as it can be sent to the other jobs, or None if none is given."""
    if isinstance(given, str):
        if not names_a_class(given.strip()):
            raise PresidentError(
                f"Name a {what} as file.py:Class or module:Class, not {brief(given)}."
            )
        return UsersClass(given.strip(), Rules(), {})
    torch = sys.modules.get("torch")
    if given is not None and (not callable(given) or torch and isinstance(given, torch.nn.Module)):
        raise PresidentError(f"{what} must be a class, which each job builds, and not an instance.")
    return given


def _loaded(given: Any) -> Any:
    return given.load() if isinstance(given, UsersClass) else given


def _class_name(given: Any) -> str:
    """Return the name by which a class was given, or else its module's and its own."""
    if isinstance(given, str):
        return given.strip()
    given = getattr(given, "func", given)  # of a `functools.partial`
    return f"{given.__module__}:{getattr(given, '__qualname__', type(given).__name__)}"


def _objects(request: Request, training: dict[str, Any]) -> list[str]:
    """Return the arguments that were given as objects, and that no name could bring back."""
    objects = ["opponents"] if training["opponent_objects"] else []
    if request.start_from is not None and _has_object(request.start_from):
        objects.append("start_from")
    for name, given in (("network", request.network), ("trainer", request.trainer)):
        if callable(given):
            module, _, within = _class_name(given).partition(":")
            importable = getattr(sys.modules.get(module), "__spec__", None) and module != "__main__"
            if not (importable and getattr(sys.modules[module], within, None) is given):
                objects.append(name)
    return objects


def _check_code_is_given(
    request: Request, before: dict[str, Any], start: Checkpoint | None
) -> None:
    """Refuse to go on by code that only a checkpoint names, since that may be anybody's file."""
    if request.opponents is None and before.get("opponent_objects"):
        raise PresidentError(
            "This run played against objects, which a checkpoint cannot hold. Resume it from "
            "Python, and pass them again as opponents=."
        )
    stored = before.get("opponents", [])
    names = [name for one in stored for name in (one if isinstance(one, Mapping) else [one])]
    needed = {
        "opponents": next((name for name in names if _NAMES_A_CLASS.search(name)), None),
        "trainer": None if before.get("trainer") in OUR_TRAINERS else before.get("trainer"),
        "network": start.training.get("network", "file.py:Class")
        if start and start.graph
        else None,
    }
    for argument, name in needed.items():
        if name and getattr(request, argument) is None:
            raise PresidentError(
                f"This needs your own code, and none is run on a checkpoint's word. Give it again, "
                f"as in --{argument} {brief(name)} or {argument}=."
            )


def _check_same_run(asked: dict[str, Any], saved: Checkpoint) -> None:
    defaults = {"mixed": False, "network": "of our own"}
    was: dict[str, Any] = asked | defaults | saved.training | {"rules": rules_label(saved.rules)}
    for name, value in asked.items():
        same = was[name] == value
        if name in ("trainer", "network"):  # a class may be named through another path or module
            same = str(was[name]).rpartition(":")[2] == value.rpartition(":")[2]
        if not same:
            raise PresidentError(f"The saved run has {name} {was[name]}, not {value}.")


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


def _settings(
    request: Request,
    trainer: str,
    users_trainer: Any,
    saved: Checkpoint | None,
    start: Checkpoint | None,
    shares: int,
) -> tuple[Any, dict[str, Any]]:
    """Return the run's config, and the settings that are a user's trainer's own."""
    if users_trainer is None:
        kind = Config if trainer == "maskable_ppo" else SelfPlayConfig
        return _config(request, kind, {}, saved or start, saved is not None, shares), {}
    defaults = own_defaults(users_trainer)
    ours = [field.name for field in dataclasses.fields(TablesConfig)]
    spelt = {name.lower(): name for name in (*ours, *defaults)}
    given = {spelt[known_keyword("setting", k, spelt)]: v for k, v in request.settings.items()}
    # Its `Settings` may also give other defaults for ours, such as `tables`.
    shared = dataclasses.replace(request, settings={k: v for k, v in given.items() if k in ours})
    config = _config(shared, TablesConfig, defaults, saved or start, saved is not None, shares)
    values = defaults | (saved.training["config"] if saved else {}) | given
    values |= dataclasses.asdict(config)
    return config, {
        name: like_default(name, values[name], usual) for name, usual in defaults.items()
    }


def _config(
    request: Request,
    kind: Any,
    trainers_defaults: dict[str, Any],
    start: Checkpoint | None,
    resuming: bool,
    shares: int,
) -> Any:
    """Return the settings: the request's, over a resumed run's, over the table's defaults."""
    needed = 1 if request.mixed else encoding_of(request.rules).version
    defaults: dict[str, Any] = (MIXED if request.mixed else {}) | {"version": needed}
    if judged_by_points(request.rules):  # one hand hardly moves the chance of winning such a match
        defaults["match_weight"] = 0.0
    heads_up = (request.rules.players, request.rules.max_hands) == (2, 1)
    if request.trainer == "self_play" and not (request.mixed or start):
        defaults |= MIRROR_DESCENT if heads_up else FROM_SCRATCH
    defaults |= trainers_defaults
    for name, share in SHARE_OF_A_JOB.items():
        if usual := defaults.get(name, getattr(kind, name, 0)):
            defaults[name] = min(max(usual, min(usual, share) * shares), MOST_ROWS)
    fixed = []
    if start:
        its_own, fixed = start.training.get("config", {}), ["widths", "history", "version"]
        defaults["version"] = start.version
        if resuming:
            defaults |= {"match_weight": 0.0} | its_own  # format 1 knew no match_weight
            # Without a match_weight, its network has no inputs for the scores.
            fixed += ["match_weight"] * (not defaults["match_weight"])
            fixed += ["optimizer", "appraise", "action_values"]
        else:
            widths = [len(bias) for _, bias in (*start.layers[:-1], *start.move_layers[:-1])]
            defaults |= FINE_TUNING | {"widths": widths or its_own.get("widths", kind.widths)}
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
    if isinstance(config, TablesConfig) and config.presets and not request.mixed:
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
