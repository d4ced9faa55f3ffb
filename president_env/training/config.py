"""The settings of a trainer."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from president_env.agents.places import place_values
from president_env.errors import (
    PresidentError,
    as_list,
    brief,
    known_keyword,
    on_off,
    one_of,
    whole_number,
)
from president_env.options import OPTIONS, PRESETS, Rules
from president_env.training.mixed import SIDE_BY_SIDE
from president_env.version import ENVIRONMENT_VERSIONS

STEPS_IN_ROUND = 16  # at each table
MOST_ROWS = 2**20  # tables, or decisions in a minibatch


@dataclass(frozen=True)
class BaseConfig:
    """The settings of every trainer.

    Attributes:
        widths: the hidden layers of our network, or of a user's whose class names `widths`.
        tables: games played side by side, in all jobs. A round has `STEPS_IN_ROUND` turns at each.
        history: also put what each seat has played and passed on into our network's inputs.
        rewards: what each place in a hand is worth. By default it follows from the rules.
        version: of the observations. By default the table's, and 1 for mixed tables.
    """

    widths: tuple[int, ...] = (128, 128, 128)
    tables: int = 512
    history: bool = False
    rewards: tuple[float, ...] = ()
    version: int = 0

    def place_rewards(self, rules: Rules) -> np.ndarray:
        """Return the reward for each place, shape (players,)."""
        if len(self.rewards) not in (0, rules.players):
            raise PresidentError(f"rewards needs a number for each of the {rules.players} places.")
        return np.array(self.rewards, float) if self.rewards else place_values(rules)


@dataclass(frozen=True)
class TablesConfig(BaseConfig):
    """The settings of any trainer that plays at our `Tables`, as a user's does.

    Attributes:
        match_weight: how much of the reward is the change in the probability of winning the match.
        presets: with mixed rules, the named games that keep a place among the twelve tables.
    """

    tables: int = 2048
    match_weight: float = 0.7
    presets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Config(BaseConfig):
    """The settings of MaskablePPO. The defaults suit a few minutes on two cores.

    Attributes:
        batch: decisions in one minibatch, of all jobs together.
        rate: the learning rate at the start. It falls in a straight line.
        final_rate: the learning rate at the end.
        entropy: the weight of the entropy bonus at the start. It falls likewise.
        final_entropy: that weight at the end.
        gae_lambda: how far advantages trust the hand's outcome over the critic.
        optimizer: "soap", or torch's stock "adam".
        warm_up: the share of the run, at its start, in which the policy stays as it is.
    """

    batch: int = 2048
    rate: float = 3e-3
    final_rate: float = 0.0
    entropy: float = 0.05
    final_entropy: float = 0.005
    gae_lambda: float = 0.65
    optimizer: str = "soap"
    warm_up: float = 0.0

    def schedule(self, progress: float) -> tuple[float, float]:
        """Return the learning rate and the entropy weight at this fraction of the run."""
        entropy = self.entropy + progress * (self.final_entropy - self.entropy)
        return max(self.rate + progress * (self.final_rate - self.rate), self.rate / 50), entropy


@dataclass(frozen=True)
class SelfPlayConfig(Config, TablesConfig):
    """The settings of self-play and best responses. With less entropy they settle early.

    Attributes:
        keep: the share of decisions that are learnt from. The most telling ones are favoured.
        temperature: above 1, the moves of training are drawn more at random than the policy says.
        appraise: from version 1 on, also train the value and belief network. With `appraise=off` it
            is not trained. If the starting checkpoint has one, it is copied unchanged.
        kl: the weight of a KL penalty towards the policy that played the round. With the entropy
            bonus, that is magnetic mirror descent. Above 0, the checkpoint samples its moves.
        action_values: the network also learns the value of each move, which guides its policy.
        prune: learn without the moves whose logit is so far below the best, or with all at 0.
    """

    tables: int = 2048
    batch: int = 4096
    rate: float = 4e-3
    entropy: float = 0.12
    final_entropy: float = 0.03
    gae_lambda: float = 0.7
    keep: float = 1.0
    temperature: float = 1.0
    appraise: bool = True
    kl: float = 0.0
    action_values: bool = False
    prune: float = 0.0


# With more jobs these defaults grow, so that each job has so much, or all of the default if that is
# less. With a smaller share it would spend its time on small calls and on waiting for the others.
SHARE_OF_A_JOB = {"tables": 2048, "batch": 1024}
# A budget in steps pays for one share in so many. More would leave it too few updates to learn in.
STEPS_FOR_A_SHARE = 5_000_000
MIXED = {
    "widths": (256, 128, 128),
    "tables": 6144,
    "version": 1,
    "presets": ("classic",) * 2 + ("drinking",) * 4,
}
# For self-play at one kind of table, from an untrained network. Most of its decisions teach little,
# so it is quicker to learn from the telling ones alone, in more and bolder updates.
FROM_SCRATCH = {"keep": 0.25, "batch": 2048, "rate": 7e-3, "entropy": 0.15}
# Magnetic mirror descent (Sokota et al., 2023), for one hand between two. There an equilibrium
# cannot be beaten, and reaching one takes a mixed strategy, perfect recall and unbiased returns.
MIRROR_DESCENT = {
    "kl": 1.0,
    "rate": 8e-3,
    "entropy": 0.3,
    "final_entropy": 0.08,
    "temperature": 2,  # it must also learn where it seldom goes, since a best response will
    "gae_lambda": 1.0,
    "match_weight": 0.0,
    "history": True,
    "widths": (128, 128),
}
# For going on from a good policy, which a critic that knows nothing yet would shake apart.
FINE_TUNING = {"rate": 2e-4, "entropy": 0.01, "final_entropy": 0.002, "batch": 4096, "warm_up": 0.1}
RANGES = {"keep": (0.01, 1), "temperature": (1, 100), "prune": (0, 100)}  # others are from 0 to 1
SETTINGS = tuple(field.name for field in dataclasses.fields(SelfPlayConfig))
KEYWORDS_OF_TRAIN = (
    *("out", "rules", "opponents", "self_play", "network", "trainer", "minutes", "steps", "seed"),
    *("jobs", "ray", "device", "resume", "progress", "start_from", "config", "callback"),
)
AnyConfig = TypeVar("AnyConfig", bound=BaseConfig)


def make_config(
    kind: type[AnyConfig], defaults: dict[str, Any], settings: dict[str, Any]
) -> AnyConfig:
    """Make a config from Python values or typed text. `settings` override `defaults`."""
    own = {field.name for field in dataclasses.fields(kind)}
    settings = {known_keyword("setting", name, SETTINGS): value for name, value in settings.items()}
    if foreign := settings.keys() - own:
        raise PresidentError(f"{min(foreign)} is a setting of --self-play only.")
    return kind(**{k: _clean(k, value) for k, value in (defaults | settings).items() if k in own})


def own_defaults(trainer: object) -> dict[str, Any]:
    """Return the fields of a user's trainer's `Settings`, if it has any, with their defaults."""
    if (kind := getattr(trainer, "Settings", None)) is None:
        return {}
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else None
    if fields is None or not all(
        isinstance(f.default, bool | int | float | str | tuple) for f in fields
    ):
        raise PresidentError(
            "A trainer's Settings must be a dataclass, and each field must have a default that is "
            "a number, a switch, a text or a tuple of numbers."
        )
    if taken := {field.name for field in fields} & {*OPTIONS, *KEYWORDS_OF_TRAIN}:
        raise PresidentError(f"A trainer's setting cannot be called {min(taken)}, which is taken.")
    # A field such as `rate: float = 1` takes fractions too.
    return {f.name: float(f.default) if f.type in (float, "float") else f.default for f in fields}  # type: ignore[arg-type]


def like_default(name: str, value: Any, default: Any) -> Any:
    """Return a user's own setting in its default's type, from a Python value or typed text."""
    try:
        if isinstance(default, bool):
            return on_off(name, value)
        if isinstance(default, tuple):
            return tuple(like_default(name, one, (*default, 0.0)[0]) for one in as_list(value))
        if isinstance(default, str):
            return value.strip()
        number = float(value)
        if math.isfinite(number) and (isinstance(default, float) or number.is_integer()):
            return type(default)(number)
    except (ValueError, TypeError, AttributeError):
        pass
    raise PresidentError(f"{name} must be like its default, {default!r}, and not {brief(value)}.")


def _clean(name: str, value: Any) -> Any:
    """Return the value that a setting stores, from a Python value or from typed text."""
    low, high = RANGES.get(name, (0, 1))
    try:
        listed = as_list(value)
        if name == "rewards":
            return tuple(map(float, np.asarray_chkfinite(listed, float)))
        if name == "widths":
            whole_number("The number of widths", len(listed), 1, 16)
            return tuple(whole_number("A width", int(width), 1, 4096) for width in listed)
        if name == "presets":
            whole_number("The number of presets", len(listed), 0, SIDE_BY_SIDE)
            return tuple(one_of("preset", preset, PRESETS) for preset in listed)
        if name in ("tables", "batch"):
            return whole_number(name, int(value), 2, MOST_ROWS)
        if name == "version":
            return whole_number(name, int(value), 0, max(ENVIRONMENT_VERSIONS))
        if name in ("history", "appraise", "action_values"):
            return on_off(name, value)
        if name == "optimizer":
            return one_of(name, value, ("soap", "adam"))
        if low <= float(value) <= high:
            return float(value)
    except PresidentError:
        raise
    except (ValueError, TypeError, OverflowError):
        pass
    wanted = {"widths": "whole numbers such as 256,256"}
    wanted["presets"] = "names such as classic,drinking"
    wanted["rewards"] = "numbers such as 1,0.4,0,0"
    wanted |= dict.fromkeys(("tables", "batch", "version"), "a whole number")
    wanted.setdefault(name, f"from {low} to {high}")
    raise PresidentError(f"{name} must be {wanted[name]}, not {brief(value)}.")
