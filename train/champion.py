"""Train a shipped champion by self-play: `python train/champion.py classic`, or another preset.

The network is then copied into the package. The cards in agents/ give cost and results.
`daihinmin-rollouts` is the quicker network, which `expert` and Review use at Daihinmin.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np

import president_env as pe
from president_env.agents.shipped import WEIGHTS, shipped
from president_env.networks.checkpoint import Checkpoint, load_checkpoint, save_checkpoint

CLASSIC = {
    "widths": (256, 160, 128),
    "history": True,
    "tables": 4096,
    "final_entropy": 0.025,
    "match_weight": 0.7,
    "warm_up": 0,
    # In proportion to the chance of winning the match after each place, in self-play.
    "rewards": (1.15, 0.1, -0.6, -0.65),
}
CAREFUL = {"keep": 1, "batch": 8192, "rate": 3e-3, "entropy": 0.12, "gae_lambda": 0.75}
# At a table that makes slips, it learns not to count on the others to play just as it would.
CARELESS = {
    "temperature": 3,
    "keep": 0.25,
    "batch": 4096,
    "rate": 1.5e-3,
    "entropy": 0.04,
    "gae_lambda": 0.8,
}
DRINKING = {"keep": 1, "batch": 4096, "rate": 4e-3, "entropy": 0.12}
DAIHINMIN = {
    "tables": 4096,
    "keep": 0.35,
    "gae_lambda": 0.75,
    "final_entropy": 0.015,
    "widths": (256, 160),
    "match_weight": 0,
    "version": 2,
}
POLICY = {"batch": 4096, "rate": 3e-3, "entropy": 0.09, "appraise": False}
SETTLING = {"rate": 5e-4, "entropy": 0.015, "warm_up": 0.05}
# Values and beliefs would slow the long stage by a third. They are learnt with the policy fixed.
BELIEFS = {"rate": 6e-3, "entropy": 0.01, "warm_up": 1, "batch": 1024}
DEEPER = {
    "widths": (256, 160, 160),
    "tables": 8192,
    "batch": 8192,
    "rate": 1.6e-3,
    "entropy": 0.05,
    "final_entropy": 0.012,
    "warm_up": 0.02,
    "appraise": False,
}
SCORER = DAIHINMIN | {
    "widths": (288, 192, 192, 128, 96),
    "action_values": True,
    "gae_lambda": 0.4,  # action values are good enough to be trusted soon
    "prune": 8,
    "tables": 6144,
    "batch": 6144,
    "rate": 3.2e-3,
    "entropy": 0.12,
    "final_entropy": 0.02,
    "appraise": False,
    # In proportion to the points that a place brings, in its hand and through the title it gives.
    "rewards": (0.85, 0.46, -0.11, -0.49, -0.71),
}
# Each stage's minutes and settings. A stage starts from the last one's policy, with a new critic.
RECIPES = {
    "classic": [(66, CLASSIC | CAREFUL), (53.5, CLASSIC | CARELESS)],
    "drinking": [(6, DRINKING)],
    "daihinmin": [(82, SCORER)],
    "daihinmin-rollouts": [
        (55, DAIHINMIN | POLICY),
        (7, DAIHINMIN | SETTLING),
        (6, DAIHINMIN | BELIEFS),
        (30, DAIHINMIN | DEEPER),
    ],
}


def with_layers(run: Path, count: int) -> Path:
    """The run; or its policy with one more hidden layer, which changes nothing until it learns."""
    policy = dataclasses.replace(load_checkpoint(run), trainer_state={}, training={})
    *hidden, last = policy.layers
    if policy.move_layers or len(hidden) >= count:
        return run
    width = len(hidden[-1][1])
    same = np.eye(width, dtype=np.float32), np.zeros(width, np.float32)
    deeper = run.with_name("deeper.safetensors")
    save_checkpoint(deeper, dataclasses.replace(policy, layers=[*hidden, same, last]))
    return deeper


def train(name: str, runs: Path) -> Checkpoint:
    """Run the stages of the recipe that has this name, and return the network to ship."""
    rules, run = name.removesuffix("-rollouts"), None
    for seed, (minutes, settings) in enumerate(RECIPES[name]):
        out = runs / f"champion-{name}-{seed + 1}"
        how = {"self_play": True, "minutes": minutes, "seed": seed, "progress": True}
        if run:
            how["start_from"] = with_layers(run, len(settings["widths"]))
        elif name == "daihinmin":
            how["network"] = pe.MoveScorer
        run = pe.train(out, rules, **how, **settings)
    trained = dataclasses.replace(load_checkpoint(run), trainer_state={})
    if name == "daihinmin":  # which learns no values or beliefs of its own
        return dataclasses.replace(trained, value_layers=shipped("daihinmin-rollouts").value_layers)
    return trained


if __name__ == "__main__":
    name = sys.argv[1]
    save_checkpoint(WEIGHTS / f"{name}.safetensors", train(name, Path("runs")))
