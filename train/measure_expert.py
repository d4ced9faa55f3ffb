"""The expert's strength against its budget: `python train/measure_expert.py 3000 10000`.

It prints rows for the card in agents/. The wins are those of
`president arena "expert[budget=3000]" champion` with the same matches and seed.
"""

import time

import numpy as np
import typer

import president_env as pe


class Timed:
    """Counts the processor's time for the turns that have more than one legal move."""

    def __init__(self, agent: pe.Agent) -> None:
        self.agent, self.version, self.seed = agent, agent.version, agent.seed
        self.seconds, self.choices = 0.0, 0

    def act(self, observations: np.ndarray, masks: np.ndarray, context: pe.Context) -> np.ndarray:
        started = time.process_time()
        actions = self.agent.act(observations, masks, context)
        self.seconds += time.process_time() - started
        self.choices += np.count_nonzero(masks.sum(axis=1) > 1)
        return actions


def measure(
    budgets: list[int],
    matches: int = 400,
    rules: str = "classic",
    against: str = "champion",
    seed: int = 2029,
) -> None:
    """So many matches for each budget."""
    for budget in budgets:
        expert = Timed(pe.make_agent("expert", rules, budget=budget))
        result = pe.run_arena([expert, against], rules, matches, seed, progress=True)
        rate, (low, high) = result.agents[0].win_rate, result.agents[0].win_rate_ci
        won, cost = f"{rate:.1%} ({low:.1%} to {high:.1%})", expert.seconds / expert.choices
        print(f"| {budget:,} | {cost:.3f} s | {won} | {result.matches:,} |", flush=True)


if __name__ == "__main__":
    typer.run(measure)
