"""The settings of a trainer."""

import dataclasses
from dataclasses import dataclass
from typing import Any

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
from president_env.options import PRESETS, Rules
from president_env.training.mixed import SIDE_BY_SIDE
from president_env.version import ENVIRONMENT_VERSIONS

STEPS_IN_ROUND = 16  # at each table


@dataclass(frozen=True)
class Config:
    """The settings of MaskablePPO. The defaults suit a few minutes on two cores.

    Attributes:
        widths: the hidden layers.
        tables: games played side by side. Each round learns from `STEPS_IN_ROUND` at each.
        batch: decisions in one minibatch.
        rate: the learning rate at the start. It falls in a straight line.
        final_rate: the learning rate at the end.
        entropy: the weight of the entropy bonus at the start. It falls likewise.
        final_entropy: that weight at the end.
        gae_lambda: how far advantages trust the hand's outcome over the critic.
        history: also show the network what each seat has played and passed on.
        rewards: what each place in a hand is worth. By default it follows from the rules.
        optimizer: "soap", or torch's stock "adam".
        warm_up: the share of the run, at its start, in which the policy stays as it is.
        version: of the observations. By default the table's, and 1 for mixed tables.
    """

    widths: tuple[int, ...] = (128, 128, 128)
    tables: int = 512
    batch: int = 2048
    rate: float = 3e-3
    final_rate: float = 0.0
    entropy: float = 0.05
    final_entropy: float = 0.005
    gae_lambda: float = 0.65
    history: bool = False
    rewards: tuple[float, ...] = ()
    optimizer: str = "soap"
    warm_up: float = 0.0
    version: int = 0

    def place_rewards(self, rules: Rules) -> np.ndarray:
        """Return the reward for each place, shape (players,)."""
        if len(self.rewards) not in (0, rules.players):
            raise PresidentError(f"rewards needs a number for each of the {rules.players} places.")
        return np.array(self.rewards, float) if self.rewards else place_values(rules)

    def schedule(self, progress: float) -> tuple[float, float]:
        """Return the learning rate and the entropy weight at this fraction of the run."""
        entropy = self.entropy + progress * (self.final_entropy - self.entropy)
        return max(self.rate + progress * (self.final_rate - self.rate), self.rate / 50), entropy


@dataclass(frozen=True)
class SelfPlayConfig(Config):
    """The settings of self-play and best responses. With less entropy they settle early.

    Attributes:
        match_weight: how much of the reward is the change in the probability of winning the match.
        keep: the share of decisions that are learnt from. The most telling ones are favoured.
        temperature: above 1, the moves of training are drawn more at random than the policy says.
        presets: with mixed rules, the named games that keep a place among the twelve tables.
        appraise: from version 1 on, also train the value and belief network. Without, the run keeps
            any that it starts from.
        kl: the weight of a KL penalty towards the policy that played the round. With the entropy
            bonus, that is magnetic mirror descent. Above 0, the checkpoint samples its moves.
    """

    tables: int = 2048
    batch: int = 4096
    rate: float = 4e-3
    entropy: float = 0.12
    final_entropy: float = 0.03
    gae_lambda: float = 0.7
    match_weight: float = 0.7
    keep: float = 1.0
    temperature: float = 1.0
    presets: tuple[str, ...] = ()
    appraise: bool = True
    kl: float = 0.0


MIXED = {
    "widths": (256, 128, 128),
    "tables": 6144,
    "version": 1,
    "presets": ("classic",) * 2 + ("drinking",) * 4,
}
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
RANGES = {"keep": (0.01, 1), "temperature": (1, 100)}  # other fractions go from 0 to 1
SETTINGS = tuple(field.name for field in dataclasses.fields(SelfPlayConfig))


def make_config(kind: type[Config], defaults: dict[str, Any], settings: dict[str, Any]) -> Config:
    """Make a config from Python values or typed text. `settings` override `defaults`."""
    own = {field.name for field in dataclasses.fields(kind)}
    settings = {known_keyword("setting", name, SETTINGS): value for name, value in settings.items()}
    if foreign := settings.keys() - own:
        raise PresidentError(f"{min(foreign)} is a setting of --self-play only.")
    return kind(**{k: _clean(k, value) for k, value in (defaults | settings).items() if k in own})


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
            return whole_number(name, int(value), 2, 2**20)
        if name == "version":
            return whole_number(name, int(value), 0, max(ENVIRONMENT_VERSIONS))
        if name in ("history", "appraise"):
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
