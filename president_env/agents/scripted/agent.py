"""`greedy` and `tips`: running the tips over a batch, on either back end."""

from typing import Any

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.scripted.tips import SETTINGS, SWITCHES, choose
from president_env.backends.base import Script, attributes
from president_env.backends.choice import choose_backend, runs_on_numba
from president_env.backends.numpy_backend import FEW
from president_env.encoding.suits import in_lowest_suits, masks_of_sets
from president_env.encoding.versions import encoding_of, starts, version_at
from president_env.inference.uniform import check_table
from president_env.errors import on_off, one_of
from president_env.options import Rules
from president_env.rules.play_rules import ALL_SETTINGS
from president_env.rules.setup import Position, make_payoff, make_setup


class TipsAgent:
    """Plays by the tips that are switched on. It never decrees."""

    def __init__(self, rules: Rules, backend: str, version: int, /, **switches: bool) -> None:
        self.rules, self.backend, self.version = rules, choose_backend(backend), version
        self.switches = dict.fromkeys(SWITCHES, True)
        for name, value in switches.items():
            self.switches[one_of("tip", name, SWITCHES)] = on_off(name, value)
        self._encoding = encoding = encoding_of(rules, version)
        self._on = np.array([tuple(self.switches.values())], SETTINGS)
        self._script = None if encoding.suits else Script(choose, self._on, rules, version)
        self._setup = make_setup(rules, make_payoff(rules, "points", 0), Position(), False)
        self._setup["possible_rules"] = ALL_SETTINGS  # it goes by those that it is shown

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rules", "backend", "version", "switches")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        backend = "numpy" if state["backend"] == "numpy" else "auto"  # it opens without numba
        TipsAgent.__init__(self, state["rules"], backend, state["version"], **state["switches"])

    def for_rules(self, rules: Rules) -> "TipsAgent":
        """The same agent for another table."""
        return TipsAgent(rules, self.backend, version_at(rules, self.version), **self.switches)

    def portable_script(self) -> Script | None:
        """For `Engine.play`, unless the suits must be picked or somebody has replaced `act`."""
        return None if "act" in vars(self) else self._script

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(self._encoding, observations, masks)
        check_table(self.rules, self._encoding, observations)
        if self._encoding.suits:
            actions = in_lowest_suits(self._choose(observations, masks_of_sets(masks)), masks)
        else:
            actions = self._choose(observations, masks)
        return check_chosen(actions, masks)

    def _choose(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        chosen, at = np.empty(len(masks), np.int64), starts(self._encoding)
        if runs_on_numba(self.backend):
            from president_env.agents.scripted.kernel import choose_all

            choose_all(at, self._setup, self._on, observations, masks, chosen)
        else:
            known = attributes(at), attributes(self._setup), attributes(self._on)
            for i in range(len(masks)) if len(masks) <= FEW else [np.arange(len(masks))]:
                chosen[i] = choose(*known, observations, masks, i)
        return chosen


def greedy_agent(rules: Rules, backend: str, version: int) -> TipsAgent:
    return TipsAgent(rules, backend, version, **dict.fromkeys(SWITCHES, False))
