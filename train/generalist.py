"""Train the shipped generalist: `python train/generalist.py`.

It first imitates the two champions, and then plays itself at mixed tables. Run it again to go on
after a stop. The network alone is then copied into the package. The card in agents/ gives cost and
results.
"""

import dataclasses
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import typer
from torch import nn

import president_env as pe
from president_env.agents.shipped import WEIGHTS
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint, save_checkpoint

WIDTHS = (256, 160, 128)
TEACHERS = {"classic": 2560, "drinking": 1536}  # and the tables at which each plays
SELF_PLAY = {"batch": 8192, "keep": 0.3, "gae_lambda": 0.75}
EVEN = {"tables": 12_288, "rate": 1.5e-3, "entropy": 0.05, "final_entropy": 0.01, "warm_up": 0.01}
# The drinking game is the slowest to learn. Values and beliefs stay those of the more even mix.
MOSTLY_DRINKING = {
    "presets": ("classic",) + ("drinking",) * 8,
    "appraise": False,
    "tables": 6144,
    "rate": 1e-3,
    "entropy": 0.035,
    "final_entropy": 0.005,
    "warm_up": 0.02,
}
STAGES = [(170_000_000, EVEN), (164_000_000, MOSTLY_DRINKING)]  # decisions, and settings


def imitate(out: Path, updates: int) -> None:
    """Learn the champions' probabilities, in games that they play by those probabilities."""
    torch.manual_seed(0)
    rng, encode = np.random.default_rng(0), pe.network_inputs(version=1)
    sizes = pairwise((encode.inputs, *WIDTHS, encode.outputs))
    network = nn.Sequential(*[m for a, b in sizes for m in (nn.Linear(a, b), nn.ReLU())][:-1])
    optimizer = pe.Soap(network.parameters())
    tables = [
        (
            pe.Engine(size, name, 1, skip_forced=True, version=1),
            pe.make_agent("champion", name, version=1),
        )
        for name, size in TEACHERS.items()
    ]
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - update / updates)
        optimizer.zero_grad()
        for engine, teacher in tables:
            observations, masks = engine.observe(), engine.action_mask()
            odds, (inputs, slots) = (
                teacher.probabilities(observations, masks),
                encode(observations, masks),
            )
            rows, actions = map(torch.from_numpy, masks.nonzero())
            outputs = network(torch.from_numpy(inputs).float())
            legal = outputs[rows[:, None], torch.from_numpy(slots)[rows, actions].long()].sum(dim=1)
            logits = torch.full(masks.shape, -1e4).index_put((rows, actions), legal)
            nn.functional.cross_entropy(logits, torch.from_numpy(odds)).backward()
            engine.step(
                np.where(masks, np.log(odds + 0.01) + rng.gumbel(size=odds.shape), -np.inf).argmax(
                    axis=1
                )
            )
        optimizer.step()
    pe.save_agent(out, network, inputs=encode)


def train(
    updates: int = 1500,
    share: float = 1.0,
    runs: Path = Path("runs"),
    out: Path = WEIGHTS / "generalist.safetensors",
) -> None:
    """So many updates of imitation, and then this share of each stage of self-play."""
    runs.mkdir(parents=True, exist_ok=True)
    if not (start := runs / "generalist-imitation.safetensors").exists():
        imitate(start, updates)
    for seed, (steps, settings) in enumerate(STAGES):
        run, steps = runs / f"generalist-{seed + 1}", round(share * steps)
        if not (run / FILE_NAME).exists():
            how = {"self_play": True, "steps": steps, "seed": seed, "progress": True}
            pe.train(run, "mixed", start_from=start, **how, **SELF_PLAY | settings)
        elif load_checkpoint(run).training["steps"] < steps:
            pe.train(run, resume=True, progress=True)
        start = run
    save_checkpoint(out, dataclasses.replace(load_checkpoint(start), trainer_state={}))


if __name__ == "__main__":
    typer.run(train)
