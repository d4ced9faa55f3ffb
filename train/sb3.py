"""The MaskablePPO figures in docs/training.md: `python train/sb3.py`. Takes about 20 minutes."""

import president_env as pe

RUNS = [("classic", 0), ("classic", 1), ("classic", 2), ("drinking", 0)]

if __name__ == "__main__":
    for rules, seed in RUNS:
        out = f"runs/sb3-{rules}-{seed}"
        pe.train(out, rules, opponents="tips", minutes=5, seed=seed, progress=True)
        for opponent in ("greedy", "tips"):
            print(pe.run_arena([out, opponent], rules, matches=6000, seed=2026), end="\n\n")
