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
        "minutes": 85,
        "widths": (256, 192, 192),
        "history": True,
        "tables": 2048,
        "batch": 6144,
        "rate": 2e-3,
        "final_entropy": 0.008,
    },
    "drinking": {"minutes": 15, "widths": (192, 128, 128), "tables": 512, "batch": 3072},
}

if __name__ == "__main__":
    rules = sys.argv[1]
    run = pe.train(f"runs/champion-{rules}", rules, self_play=True, progress=True, **RECIPES[rules])
    policy = dataclasses.replace(load_checkpoint(run), trainer_state={})
    save_checkpoint(WEIGHTS / f"{rules}.safetensors", policy)
