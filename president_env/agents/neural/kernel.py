"""Version 1's inputs, compiled. Imports numba."""

from typing import Any

from president_env.agents.neural.general import read_general_facts, write_inputs, write_slots
from president_env.backends.jit import Kernel


@Kernel
def describe_all(
    starts: Any, suits: bool, observations: Any, rows: Any, codes: Any, inputs: Any, slots: Any
) -> None:
    """`rows` and `codes` are the legal moves, in the order of their rows."""
    at, move = starts[0], 0
    for i in range(len(observations)):
        facts = read_general_facts(at, suits, observations, i)
        write_inputs(facts, at, suits, observations, i, inputs)
        while move < len(rows) and rows[move] == i:
            write_slots(facts, codes[move], slots, move)
            move += 1
