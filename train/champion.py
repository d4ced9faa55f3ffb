"""Train a shipped champion by self-play: `python train/champion.py classic` or `drinking`.

The policy alone is then copied into the package. The cards in agents/ give cost and results.
"""

import dataclasses
import sys

from president_env.agents.checkpoint import load_checkpoint, save_checkpoint
from president_env.agents.registry import WEIGHTS
from president_env.training.run import Run

CLASSIC = {
    "widths": (256, 160, 128),
    "history": True,
    "tables": 4096,
    "final_entropy": 0.025,
    "match_weight": 0.7,
    # In proportion to the chance of winning the match after each place, in self-play.
    "rewards": (1.15, 0.1, -0.6, -0.65),
}
CAREFUL = {"batch": 8192, "rate": 3e-3, "entropy": 0.12, "gae_lambda": 0.75}
# At a table that makes slips, it learns not to count on the others to play just as it would.
CARELESS = {
    "temperature": 3,
    "keep": 0.25,
    "batch": 4096,
    "rate": 1.5e-3,
    "entropy": 0.04,
    "gae_lambda": 0.8,
}
# The minutes and settings of each stage. A stage starts from the last one's policy.
RECIPES = {
    "classic": [(66, CLASSIC | CAREFUL), (53.5, CLASSIC | CARELESS)],
    "drinking": [(6, {})],
}


def train_stage(rules, stage, policy):
    minutes, settings = RECIPES[rules][stage]
    out = f"runs/champion-{rules}-{stage + 1}"
    run = Run(out, rules, "self_play", opponents=None, seed=stage, settings=settings, resume=False)
    run.start_from = policy
    run.go(minutes, None, "auto", progress=True)
    return dataclasses.replace(load_checkpoint(out), trainer_state={})


if __name__ == "__main__":
    rules, policy = sys.argv[1], None
    for stage in range(len(RECIPES[rules])):
        policy = train_stage(rules, stage, policy)
    save_checkpoint(WEIGHTS / f"{rules}.safetensors", policy)
