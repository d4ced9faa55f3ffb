"""`greedy` and `tips`: running the tips over a batch, on either back end."""

from collections.abc import Mapping

import numpy as np

from president_env.agents.base import BuiltIn, check_chosen
from president_env.agents.scripted.suits import choose_suited
from president_env.agents.scripted.tips import SETTINGS, SWITCHES, choose
from president_env.backends.base import Script, attributes
from president_env.backends.choice import choose_backend, runs_on_numba
from president_env.backends.numpy_backend import FEW
from president_env.encoding.lists import Pairs
from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of, starts
from president_env.engine.other_tables import check_table
from president_env.errors import on_off, one_of
from president_env.options import Rules
from president_env.rules.play_rules import ALL_SETTINGS
from president_env.rules.setup import make_setup


class TipsAgent(BuiltIn):
    """An agent that plays by the tips that are switched on, by default all. It never decrees."""

    ARGUMENTS = ("rules", "backend", "version", "switches")

    def __init__(
        self, rules: Rules, backend: str, version: int, switches: Mapping[str, object]
    ) -> None:
        self.rules, self.backend, self.version = rules, choose_backend(backend), version
        self.switches = dict.fromkeys(SWITCHES, True)
        for name, value in switches.items():
            self.switches[one_of("tip", name, SWITCHES)] = on_off(name, value)
        self._encoding = encoding_of(rules, version)
        self._on = np.array([tuple(self.switches.values())], SETTINGS)
        self._script = Script(choose, self._on, rules, version, TipsAgent.act)
        self._setup = make_setup(rules)
        self._setup["possible_rules"] = ALL_SETTINGS  # it goes by those that it is shown

    @property
    def script(self) -> Script | None:
        """Its `act` as portable code, or None where suits must be picked, which takes numpy."""
        return None if self._encoding.suits else self._script

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(self._encoding, observations, masks)
        check_table(self.rules, self._encoding, observations)
        if not self._encoding.suits:
            return check_chosen(self._choose(observations, masks), masks)
        seen, sensible = Seen(self._encoding, observations), self.switches["use_special_cards"]
        chosen = choose_suited(seen, Pairs.of_masks(masks), self.rules, sensible, self._choose)
        return check_chosen(chosen, masks)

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
