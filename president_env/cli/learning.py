"""`president train`, `export` and `exploit`."""

import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import president_env as pe
from president_env.cli import options
from president_env.cli.options import assignments, table_rules
from president_env.errors import PresidentError, brief, one_of
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint
from president_env.options import OPTIONS, rules_label

Minutes = Annotated[float | None, Option(help="How long to train.  [default: 5]")]
Steps = Annotated[int | None, Option(help="Instead, how many decisions to learn from.")]
Device = Annotated[
    str | None, Option(help="auto, cpu, cuda, or any other device of torch.  [default: auto]")
]
Network = Annotated[str | None, Option(metavar="FILE.py:CLASS", help="Your own torch module.")]
Jobs = Annotated[int | None, Option(help="Processes that train.  [default: one for each core]")]
MAX_SEEDS = 1000


def train(
    out: Annotated[Path, Option(help="The run's folder. It is then an agent.")],
    opponents: options.Opponents = None,
    self_play: Annotated[bool, Option("--self-play", help="One policy in all seats.")] = False,
    network: Network = None,
    trainer: Annotated[
        str | None, Option(metavar="FILE.py:CLASS", help="Your own algorithm.")
    ] = None,
    minutes: Minutes = None,
    steps: Steps = None,
    rules: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="A preset, a TOML file, or mixed: many tables."),
    ] = None,
    changes: options.Changes = None,
    seed: Annotated[
        int | None, Option(help="Fixes the deals and first weights.  [default: 0]")
    ] = None,
    seeds: Annotated[
        str | None, Option(metavar="0-4", help="Make a run for each seed: OUT-0, OUT-1 and so on.")
    ] = None,
    jobs: Jobs = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster.")] = None,
    device: Device = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    start_from: Annotated[
        str | None,
        Option(metavar="AGENT", help="Start with this policy: champion, a run or a checkpoint."),
    ] = None,
    config: Annotated[
        Path | None, Option(help="A run's config.toml, for all that is not given here.")
    ] = None,
    tune: Annotated[
        list[str] | None,
        Option(
            metavar="SETTING=VALUE", help="Change the trainer, as in widths=256,256. May repeat."
        ),
    ] = None,
) -> None:
    """Train an agent: against opponents (by default tips), or by self-play."""
    from president_env.training.config import KEYWORDS_OF_TRAIN
    from president_env.training.folder import RunFolder

    settings: dict[str, Any] = assignments("--tune", tune)
    if misplaced := [name for name in settings if name.lower() in (*OPTIONS, *KEYWORDS_OF_TRAIN)]:
        raise PresidentError(f"Unknown setting {brief(misplaced[0])}. It is not one for --tune.")
    settings |= {one_of("option", k, OPTIONS): v for k, v in assignments("--set", changes).items()}
    if seeds is not None and seed is not None:
        raise PresidentError("Give --seed or --seeds, not both.")
    runs = {out: seed} if seeds is None else {Path(f"{out}-{n}"): n for n in _seeds(seeds)}
    # Of several runs, those that have not begun start now, and those that are done stay so.
    begun = {run: resume and (seeds is None or (run / FILE_NAME).exists()) for run in runs}
    folders = {run: RunFolder(run, begun[run]) for run in runs}  # refuse before any has trained
    for run, folder in folders.items():
        if seeds is not None and folder.finished and minutes is None and steps is None:
            continue
        try:
            pe.train(
                run,
                rules,
                opponents=opponents or None,
                self_play=self_play,
                network=network,
                trainer=trainer,
                minutes=minutes,
                steps=steps,
                seed=runs[run],
                jobs=jobs,
                ray=ray,
                device=device,
                resume=begun[run],
                start_from=None if begun[run] and seeds else start_from,
                config=config,
                progress=True,
                **settings,
            )
        except KeyboardInterrupt:
            if folder.checkpoint.exists():
                again = ["president", "train", "--resume", "--out", str(run)]
                again += ["--config", str(folder.config)] if _runs_own_code(folder.config) else []
                print(
                    f"Stopped. The checkpoint can play, or go on: {shlex.join(again)}",
                    file=sys.stderr,
                )
            raise
        _report(run)
    if len(runs) > 1:
        method = f"{out.name}={','.join(map(str, runs))}"
        print("To compare: " + shlex.join(["president", "compare", method]))


def _seeds(typed: str) -> list[int]:
    """Read seeds such as "0-4" or "1, 3, 7-9"."""
    seeds: list[int] = []
    for item in re.sub(r"\s*(-|–|\.\.)\s*", "-", typed).replace(",", " ").split():
        found = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", item)
        some = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(some) <= MAX_SEEDS - len(seeds):
            seeds = []
            break
        seeds += some
    if not seeds or len(set(seeds)) < len(seeds):
        raise PresidentError(
            f"--seeds takes up to {MAX_SEEDS:,} different seeds, as in 0-4 or 1,3,7, not "
            f"{brief(typed)}."
        )
    return seeds


def _runs_own_code(config: Path) -> bool:
    """Return whether a run names a class, which resuming loads only from a file that is named."""
    from president_env.training.config_file import read_config

    entries = read_config(config) if config.exists() else {}
    return any(":" in str(entries.get(name)) for name in ("network", "trainer", "opponents"))


def _report(run: Path) -> None:
    from president_env.training.curve import CURVE_FILE

    checkpoint = load_checkpoint(run)
    training = checkpoint.training
    wins = {name: w for name, w in training["evaluations"][-1].items() if name != "steps"}
    table = "mixed tables" if training.get("mixed") else rules_label(checkpoint.rules)
    minutes = training["seconds"] / 60
    print(f"Trained for {training['steps']:,} steps in {minutes:.1f} minutes ({table}).")
    print(
        "Matches won: " + ", ".join(f"{w[0]:.0%} against {name}" for name, w in wins.items()) + "."
    )
    print(f"The learning curve is in {run / CURVE_FILE}.")
    print("For intervals: " + shlex.join(["president", "arena", str(run), "tips"]))


def export(
    agent: Annotated[str, Argument(help="A run's folder, a checkpoint, or a shipped network.")],
    file: Annotated[Path, Argument(help="Its name ends in .onnx or .safetensors.")],
    rules: options.Preset = None,
    changes: options.Changes = None,
) -> None:
    """Write a trained agent as one file, without its trainer's state."""
    from president_env.training.saving import export_agent

    export_agent(agent, file, table_rules(rules, changes, [agent]) if rules or changes else None)
    print(f"Wrote {file}. To measure it: " + shlex.join(["president", "arena", str(file), "tips"]))


def exploit(
    agent: options.Agent,
    minutes: Minutes = None,
    steps: Steps = None,
    own_weights: Annotated[
        bool, Option("--own-weights", help="Start from the agent's own weights.")
    ] = False,
    matches: Annotated[int, Option(help="For measuring the trained response.")] = 4000,
    search_matches: Annotated[
        int | None, Option(help="For measuring the search; 0 for none.  [default: 1,500 hands]")
    ] = None,
    out: Annotated[Path | None, Option(help="Keep the trained response in this folder.")] = None,
    rules: options.Preset = None,
    changes: options.Changes = None,
    seed: options.Seed = 0,
    network: Network = None,
    jobs: Jobs = None,
    device: Device = None,
    exact: Annotated[
        bool, Option("--exact", help="Instead, walk the whole of one hand; by default of small.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Train and search for a best response to an agent: a lower bound on how beatable it is."""
    if exact:
        if minutes or steps or own_weights or out or search_matches:
            raise PresidentError("--exact trains nothing: leave out the options of training.")
        found = pe.exploitability(agent, table_rules(rules, changes, [agent], "small"))
        print(found.to_json() if as_json else found)
        return
    with tempfile.TemporaryDirectory() as scratch:
        result = pe.exploit(
            agent,
            table_rules(rules, changes, [agent]),
            minutes=minutes,
            steps=steps,
            own_weights=own_weights,
            matches=matches,
            search_matches=search_matches,
            out=out or scratch,
            seed=seed,
            network=network,
            jobs=jobs,
            device=device or "auto",
            progress=True,
        )
        training = load_checkpoint(out or scratch).training
    if as_json:
        print(result.to_json())
        return
    print(result)
    trained = f"{training['steps']:,} steps of training in {training['seconds'] / 60:.1f} minutes"
    searched = result.agents[0].name.endswith("(search)")
    way = f"By search, which did better than {trained}" if searched else f"After {trained}"
    print(
        f"\n{way}, one seat wins {result.agents[0].win_rate:.1%} against {agent}. "
        "This is a lower bound."
    )
