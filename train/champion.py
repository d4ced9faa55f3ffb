"""Train a shipped champion by self-play: `python train/champion.py classic` or `drinking`.

The policy alone is then copied into the package. The cards in agents/ give cost and results.
"""

import dataclasses
import sys

import president_env as pe
from president_env.agents.checkpoint import load_checkpoint, save_checkpoint
from president_env.agents.registry import WEIGHTS

RECIPES = {
    "classic": {
        "minutes": 118,
        "widths": (256, 160, 128),
        "history": True,
        "tables": 4096,
        "batch": 8192,
        "rate": 3e-3,
        "entropy": 0.12,
        "final_entropy": 0.025,
        "gae_lambda": 0.75,
        "match_weight": 0.7,
        # In proportion to the chance of winning the match after each place, in self-play.
        "rewards": (1.15, 0.1, -0.6, -0.65),
    },
    "drinking": {"minutes": 6},
}

if __name__ == "__main__":
    rules = sys.argv[1]
    out = f"runs/champion-{rules}"
    pe.train(out, rules, self_play=True, progress=True, **RECIPES[rules])
    policy = dataclasses.replace(load_checkpoint(out), trainer_state={})
    save_checkpoint(WEIGHTS / f"{rules}.safetensors", policy)
