"""Train a shipped champion by self-play: `python train/champion.py classic` or `drinking`.

The policy alone is then copied into the package. The cards in agents/ give cost and results.
"""

import dataclasses
import sys

import president_env as pe
from president_env.agents.checkpoint import load_checkpoint, save_checkpoint
from president_env.agents.registry import WEIGHTS

# Each stage resumes the one before, and keeps the settings that it does not name.
RECIPES = {
    "classic": [
        {
            "minutes": 61.4,
            "widths": (256, 192, 192),
            "history": True,
            "tables": 2048,
            "batch": 6144,
            "rate": 2e-3,
            "final_rate": 5.55e-4,
            "final_entropy": 0.0197,
        },
        {
            "minutes": 33,
            # In proportion to the chance of winning the match after each place, in self-play.
            "rewards": (1.15, 0.1, -0.6, -0.65),
            "gae_lambda": 0.85,
            "batch": 8192,
            "rate": 3e-3,
            "final_rate": 0,
            "final_entropy": 0.005,
        },
    ],
    "drinking": [{"minutes": 15, "widths": (192, 128, 128), "tables": 512, "batch": 3072}],
}

if __name__ == "__main__":
    rules = sys.argv[1]
    out = f"runs/champion-{rules}"
    for stage, settings in enumerate(RECIPES[rules]):
        pe.train(out, rules, self_play=True, resume=stage > 0, progress=True, **settings)
    policy = dataclasses.replace(load_checkpoint(out), trainer_state={})
    save_checkpoint(WEIGHTS / f"{rules}.safetensors", policy)
