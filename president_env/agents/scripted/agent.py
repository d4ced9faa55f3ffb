"""`greedy` and `tips`: running the tips over a batch, on either back end."""

from types import SimpleNamespace

import numpy as np

from president_env.agents.base import check_batch, check_chosen
from president_env.agents.scripted.hand_facts import reading_guide
from president_env.agents.scripted.tips import SWITCHES, choose
from president_env.backends.jit import choose_backend
from president_env.backends.numpy_backend import FEW
from president_env.encoding.notation import set_of
from president_env.encoding.v0 import layout_of
from president_env.errors import PresidentError, brief, one_of
from president_env.options import Rules
from president_env.rules.legal import SUBSETS
from president_env.rules.ops import get_bits
from president_env.rules.state import field_names


class TipsAgent:
    """Plays by the tips that are switched on. It never decrees."""

    def __init__(self, rules: Rules, backend: str = "auto", /, **switches: bool) -> None:
        self.rules, self.backend = rules, choose_backend(backend)
        on = dict.fromkeys(SWITCHES, True)
        for name, value in switches.items():
            if not isinstance(value, bool | np.bool_):
                raise PresidentError(f"{name} must be on or off, not {brief(value)}.")
            on[one_of("tip", name, SWITCHES)] = bool(value)
        self._layout = layout_of(rules)
        self._guide = reading_guide(self._layout, rules.equal_rank != "never")
        self._switches = np.array([tuple(on.values())], [(name, bool) for name in on])
        self._plain = _attributes(self._guide), _attributes(self._switches)

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        layout = self._layout
        observations, masks = check_batch(layout, observations, masks)
        if layout.suits:
            actions = self._choose_with_suits(observations, masks)
        else:
            actions = self._choose(observations, masks)
        if self.rules.decrees:
            decline = layout.pass_action + 1
            actions[masks[:, decline] != 0] = decline
        return check_chosen(actions, masks)

    def _choose(self, observations: np.ndarray, sets: np.ndarray) -> np.ndarray:
        chosen = np.empty(len(sets), np.int64)
        if self.backend == "numba":
            from president_env.agents.scripted.kernel import choose_all

            choose_all(self._guide, self._switches, observations, sets, chosen)
        else:
            for i in range(len(sets)) if len(sets) <= FEW else [np.arange(len(sets))]:
                chosen[i] = choose(*self._plain, observations, i, get_bits(sets, i, 0, 52))
        return chosen

    def _choose_with_suits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose a set as usual, and play it in the lowest suits that are legal."""
        sizes = np.array([set_of(self._layout, action) for action in range(SUBSETS)])
        by_rank = masks[:, : 13 * SUBSETS].reshape(-1, 13, SUBSETS)
        sets = np.stack([by_rank[..., sizes == size].max(axis=2) for size in range(4)], axis=2)
        rank, size = np.divmod(self._choose(observations, sets.reshape(-1, 52)), 4)
        fitting = by_rank[np.arange(len(masks)), rank % 13] * (sizes == size[:, None])
        return SUBSETS * rank + fitting.argmax(axis=1) * (rank < 13)


def greedy_agent(rules: Rules, backend: str) -> TipsAgent:
    return TipsAgent(rules, backend, **dict.fromkeys(SWITCHES, False))


def _attributes(record: np.ndarray) -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(field_names(record.dtype), record[0].item(), strict=True)))
