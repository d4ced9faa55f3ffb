"""The settings of a trainer."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

from president_env.errors import PresidentError, brief, one_of, whole_number


@dataclass(frozen=True)
class Config:
    """The defaults suit a few minutes on two cores.

    Attributes:
        widths: the hidden layers.
        tables: games played side by side. Each round learns from about a hand at each.
        batch: decisions in one update.
        rate: the learning rate at the start. It falls in a straight line.
        entropy: the weight of the entropy bonus at the start. It falls likewise.
        final_entropy: that weight at the end.
        gae_lambda: how far advantages trust the hand's outcome over the critic.
        history: also show the network what each seat has played and passed on.
    """

    widths: tuple[int, ...] = (128, 128, 128)
    tables: int = 512
    batch: int = 2048
    rate: float = 3e-3
    entropy: float = 0.05
    final_entropy: float = 0.005
    gae_lambda: float = 0.65
    history: bool = False

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy weight at this fraction of the run."""
        entropy = self.entropy + progress * (self.final_entropy - self.entropy)
        return self.rate * max(1 - progress, 0.02), entropy


SETTINGS = tuple(field.name for field in dataclasses.fields(Config))


def make_config(stored: dict[str, Any], settings: dict[str, Any]) -> Config:
    """A config from Python values or typed text. `settings` override what a run has stored."""
    asked = stored | {one_of("setting", name, SETTINGS): value for name, value in settings.items()}
    return Config(**{name: _clean(name, value) for name, value in asked.items()})


def _clean(name: str, value: Any) -> Any:
    try:
        if name == "widths":
            listed = re.findall(r"[^\s,()\[\]]+", value) if isinstance(value, str) else value
            whole_number("The number of widths", len(listed), 1, 16)
            return tuple(whole_number("A width", int(width), 1, 4096) for width in listed)
        if name in ("tables", "batch"):
            return whole_number(name, int(value), 2, 2**20)
        if name == "history":
            return {"on": True, "true": True, "off": False, "false": False}[str(value).lower()]
        if 0 <= float(value) <= 1:
            return float(value)
    except PresidentError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError):
        pass
    wanted = {"widths": "whole numbers such as 256,256", "history": "on or off"}
    wanted |= dict.fromkeys(("tables", "batch"), "a whole number")
    raise PresidentError(f"{name} must be {wanted.get(name, 'from 0 to 1')}, not {brief(value)}.")
