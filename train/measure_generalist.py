"""The generalist against `tips` at a dozen random tables: `python train/measure_generalist.py`.

Two tables are drawn for each number of players from 3 to 8, as training draws its own but from
another seed. It prints the table of the card in agents/.
"""

import dataclasses

import numpy as np
import typer

import president_env as pe
from president_env.training.mixed import house_table


def measure(agent: str = "generalist", matches: int = 600, seed: int = 2026) -> None:
    """So many matches at each table."""
    rng, times_par = np.random.default_rng(seed), []
    for players in sorted(2 * [*range(3, 9)]):
        while (rules := house_table(rng)).players != players:
            pass
        result = pe.run_arena([agent, "tips"], rules, matches, seed).agents[0]
        changes = dataclasses.asdict(rules).items() - dataclasses.asdict(pe.Rules()).items()
        options = ", ".join(f"{name}={value}" for name, value in sorted(changes))
        (low, high), rate = result.win_rate_ci, result.win_rate
        times_par.append(rate * players)
        print(f"| {options} | {rate:.1%} ({low:.1%} to {high:.1%}) | {times_par[-1]:.2f} |")
    print(f"{np.mean(times_par):.2f} times par on average, and {min(times_par):.2f} at the worst.")


if __name__ == "__main__":
    typer.run(measure)
