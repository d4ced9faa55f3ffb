"""Train the shipped generalist by self-play at mixed tables: `python train/generalist.py`.

Run it again to go on after a stop. The network alone is then copied into the package. The card in
agents/ gives cost and results.
"""

import dataclasses
from pathlib import Path

import typer

import president_env as pe
from president_env.agents.neural.checkpoint import FILE_NAME, load_checkpoint, save_checkpoint
from president_env.agents.registry import WEIGHTS

SETTINGS = {
    "widths": (448, 320, 256),
    "tables": 36_864,
    "batch": 12_288,
    "keep": 0.4,
    "rate": 1.5e-3,
    "entropy": 0.1,
    "final_entropy": 0.02,
    "gae_lambda": 0.75,
}


def train(
    minutes: float = 20,
    run: Path = Path("runs/generalist"),
    out: Path = WEIGHTS / "generalist.safetensors",
) -> None:
    """The default budget suits a large GPU with 16 cores."""
    if (run / FILE_NAME).exists():
        pe.train(run, resume=True, progress=True)
    else:
        pe.train(run, "mixed", self_play=True, minutes=minutes, progress=True, **SETTINGS)
    save_checkpoint(out, dataclasses.replace(load_checkpoint(run), trainer_state={}))


if __name__ == "__main__":
    typer.run(train)
