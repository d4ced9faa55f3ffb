"""The population's networks, and its table in docs/agents.md: `python train/population.py`.

It trains each network that the package does not have, and measures every member. The benchmark
depends on the held-out networks, so a new one needs a new name.
"""

import dataclasses
import re
from pathlib import Path

import numpy as np

import president_env as pe
from president_env.agents.shipped import WEIGHTS
from president_env.networks.checkpoint import load_checkpoint, save_checkpoint

PAGE = Path(__file__).parent.parent / "docs" / "agents.md"
SEED, MATCHES = 2029, 4000
SELF_PLAY = {"self_play": True, "keep": 1, "batch": 4096, "rate": 4e-3, "entropy": 0.12}
# All are such self-play at the classic table. The rewards are for each place in a hand.
RECIPES = {
    "novice": {"seed": 1, "steps": 1_000_000},
    "survivor": {
        "seed": 2,
        "steps": 8_000_000,
        "rewards": (0.4, 0.4, 0.4, -1.2),
        "match_weight": 0,
    },
    "gambler": {
        "seed": 3,
        "steps": 8_000_000,
        "rewards": (1.5, -0.5, -0.5, -0.5),
        "match_weight": 0,
    },
    "rival": {"seed": 4, "steps": 16_000_000},
}
HEADER = [
    "member",
    "wins against `tips`",
    "passes",
    "answers with an ace or 2",
    "covers the leader",
    "covers the next seat",
    "agrees most with",
]


def ship(name: str, run: Path) -> None:
    policy = dataclasses.replace(load_checkpoint(run), trainer_state={})
    save_checkpoint(WEIGHTS / f"{name}.safetensors", policy)


def positions() -> tuple[np.ndarray, np.ndarray]:
    """Real choices from all stages of the champion's matches: observations and masks."""
    engine = pe.Engine(512, seed=SEED, skip_forced=True)
    player, seen = pe.make_agent("champion[sample=on]", seed=SEED), []
    for _ in range(300):
        seen.append((engine.observe(), engine.action_mask()))
        engine.step(player.act(*seen[-1]))
    observations, masks = (np.concatenate(part) for part in zip(*seen[::5], strict=True))
    return observations, masks


def table() -> str:
    seen = positions()
    views = list(map(pe.read_observation, *seen))
    answering = np.array([bool(view.to_beat) for view in views])
    owners = np.array([view.owner or 0 for view in views])
    scores, cards = (np.array([getattr(view, x) for view in views]) for x in ("scores", "cards"))
    leaders = np.where(np.sort(scores)[:, -1] > np.sort(scores)[:, -2], scores.argmax(axis=1), -1)
    of_leader = answering & (owners > 0) & (owners == leaders)
    of_next = answering & (owners == 1 + (cards[:, 1:] > 0).argmax(axis=1))
    moves = {name: pe.make_agent(name, seed=SEED).act(*seen) for name in pe.POPULATION}
    rows = [HEADER, ["---"] * len(HEADER)]
    for name, own in moves.items():
        wins = pe.run_arena([name, "tips"], matches=MATCHES, seed=SEED, progress=True).agents[0]
        passes, high = own == 52, (own >= 4 * 11) & (own < 52)
        shares = passes[answering], high[answering], ~passes[of_leader], ~passes[of_next]
        alike = {other: np.mean(own == moves[other]) for other in moves if other != name}
        nearest = max(alike, key=alike.get)
        rows.append(
            [
                f"`{name}`" + " (held out)" * (name in pe.HELD_OUT),
                "{:.1%} ({:.1f}–{:.1f})".format(wins.win_rate, *100 * np.array(wins.win_rate_ci)),
                *(f"{share.mean():.0%}" for share in shares),
                f"`{nearest}`, {alike[nearest]:.0%}",
            ]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    for name, recipe in RECIPES.items():
        if not (WEIGHTS / f"{name}.safetensors").exists():
            ship(name, pe.train(Path("runs", name), progress=True, **SELF_PLAY, **recipe))
    rows = table()
    pattern = re.escape(rows.splitlines()[0]) + r"\n(\|.*\n)+"
    PAGE.write_text(re.sub(pattern, rows, PAGE.read_text("utf-8")), "utf-8")
