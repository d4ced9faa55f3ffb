"""`greedy` and `tips`: running the tips over a batch, on either back end."""

from typing import Any

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.scripted.tips import SWITCHES, choose
from president_env.backends.base import attributes
from president_env.backends.jit import choose_backend
from president_env.backends.numpy_backend import FEW
from president_env.encoding.notation import set_of
from president_env.encoding.v0 import encoding_of
from president_env.errors import on_off, one_of
from president_env.options import Rules
from president_env.rules.legal import SUBSETS
from president_env.rules.ops import get_bits


class TipsAgent:
    """Plays by the tips that are switched on. It never decrees."""

    def __init__(self, rules: Rules, backend: str = "auto", /, **switches: bool) -> None:
        self.rules, self.backend = rules, choose_backend(backend)
        self.switches = dict.fromkeys(SWITCHES, True)
        for name, value in switches.items():
            self.switches[one_of("tip", name, SWITCHES)] = on_off(name, value)
        self._encoding = encoding = encoding_of(rules)
        on = self.switches | {"suits": encoding.suits, "equal_rank": rules.equal_rank != "never"}
        kind = [("players", np.int64), *((name, bool) for name in on)]
        self._on = np.array([(rules.players, *on.values())], kind)
        self._plain = attributes(encoding.starts), attributes(self._on)

    def __getstate__(self) -> dict[str, Any]:
        return {"rules": self.rules, "backend": self.backend, "switches": self.switches}

    def __setstate__(self, state: dict[str, Any]) -> None:
        backend = "auto" if state["backend"] == "numba" else "numpy"  # it opens without numba
        TipsAgent.__init__(self, state["rules"], backend, **state["switches"])

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        encoding = self._encoding
        observations, masks = check_batch(encoding, observations, masks)
        if encoding.suits:
            actions = self._choose_with_suits(observations, masks)
        else:
            actions = self._choose(observations, masks)
        if self.rules.decrees:
            decline = encoding.pass_action + 1
            actions[masks[:, decline] != 0] = decline
        return check_chosen(actions, masks)

    def _choose(self, observations: np.ndarray, sets: np.ndarray) -> np.ndarray:
        chosen = np.empty(len(sets), np.int64)
        if self.backend == "numba":
            from president_env.agents.scripted.kernel import choose_all

            choose_all(self._encoding.starts, self._on, observations, sets, chosen)
        else:
            for i in range(len(sets)) if len(sets) <= FEW else [np.arange(len(sets))]:
                chosen[i] = choose(*self._plain, observations, i, get_bits(sets, i, 0, 52))
        return chosen

    def _choose_with_suits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose a set as usual, and play it in the lowest suits that are legal."""
        sizes = np.array([set_of(self._encoding, action) for action in range(SUBSETS)])
        by_rank = masks[:, : 13 * SUBSETS].reshape(-1, 13, SUBSETS)
        sets = np.stack([by_rank[..., sizes == size].max(axis=2) for size in range(4)], axis=2)
        rank, size = np.divmod(
            self._choose(observations, np.ascontiguousarray(sets.reshape(-1, 52))), 4
        )
        fitting = by_rank[np.arange(len(masks)), rank % 13] * (sizes == size[:, None])
        return SUBSETS * rank + fitting.argmax(axis=1) * (rank < 13)


def greedy_agent(rules: Rules, backend: str) -> TipsAgent:
    return TipsAgent(rules, backend, **dict.fromkeys(SWITCHES, False))
