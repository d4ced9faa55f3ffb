"""Where self-play's time goes, and how soon it beats `tips`, as docs/speed.md has them.

taskset -c 0 python train/profile_self_play.py daihinmin
"""

import cProfile
import pstats
import tempfile
from pathlib import Path

import numpy as np
import torch
import typer

import president_env as pe


def main(rules: str, minutes: float = 3) -> None:
    """Train on one thread, since the profiler sees no other."""
    torch.set_num_threads(1)
    pe.precompile()
    curve: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder, cProfile.Profile() as profile:
        pe.train(
            out=Path(folder, "run"),
            rules=rules,
            self_play=True,
            minutes=minutes,
            callback=lambda row, _: curve.append(row),
        )
    calls = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    seconds = {f"{Path(file).stem}.{name}": call[3] for (file, _, name), call in calls.items()}
    learning, playing = seconds["self_play.learn"], seconds["rollout.play"]
    environment = learning * np.median([row["time/environment_share"] for row in curve[1:]])
    parts = {
        "the engine and the network's inputs": environment,
        "choosing moves": playing - environment,
        "gradients": learning - playing - seconds["soap.move"],
        "the optimizer": seconds["soap.move"],
        "the learning curve": seconds["curve.evaluate"] + seconds["curve.draw_curve"],
    }
    for name, part in parts.items():
        print(f"{part / sum(parts.values()):4.0%}  {name}")
    print(f"{curve[-1]['steps'] / learning:,.0f} decisions a second. Matches won against `tips`:")
    for row in curve:
        print("{seconds:5.0f} s  {tips:.1%} ({tips_low:.1%} to {tips_high:.1%})".format(**row))


if __name__ == "__main__":
    typer.run(main)
