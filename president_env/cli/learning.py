"""`president train` and `exploit`."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import president_env as pe
from president_env.cli import options
from president_env.cli.options import assignments, table_rules
from president_env.errors import PresidentError, one_of
from president_env.networks.checkpoint import FILE_NAME, load_checkpoint
from president_env.options import OPTIONS, rules_label

Minutes = Annotated[float | None, Option(help="How long to train.  [default: 5]")]
Steps = Annotated[int | None, Option(help="Instead, how many decisions to learn from.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, or any other device of torch.")]


def train(
    out: Annotated[Path, Option(help="The run's folder. It is then an agent.")],
    opponents: options.Opponents = None,
    self_play: Annotated[bool, Option("--self-play", help="One policy in all seats.")] = False,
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
    device: Device = "auto",
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out.")] = False,
    start_from: Annotated[
        str | None,
        Option(metavar="AGENT", help="Start with this policy: champion, a run or a checkpoint."),
    ] = None,
    tune: Annotated[
        list[str] | None,
        Option(
            metavar="SETTING=VALUE", help="Change the trainer, as in widths=256,256. May repeat."
        ),
    ] = None,
) -> None:
    """Train an agent: MaskablePPO against opponents (by default tips), or self-play."""
    from president_env.training.config import SETTINGS
    from president_env.training.curve import CURVE_FILE

    settings: dict[str, Any] = {
        one_of("setting", k, SETTINGS): v for k, v in assignments("--tune", tune).items()
    }
    settings |= {one_of("option", k, OPTIONS): v for k, v in assignments("--set", changes).items()}
    try:
        pe.train(
            out,
            rules,
            opponents=opponents or None,
            self_play=self_play,
            minutes=minutes,
            steps=steps,
            seed=seed,
            device=device,
            resume=resume,
            start_from=start_from,
            progress=True,
            **settings,
        )
    except KeyboardInterrupt:
        if (out / FILE_NAME).exists():
            again = shlex.join(["president", "train", "--resume", "--out", str(out)])
            print(f"Stopped. The checkpoint can play, or go on: {again}", file=sys.stderr)
        raise
    checkpoint = load_checkpoint(out)
    training = checkpoint.training
    wins = {name: w for name, w in training["evaluations"][-1].items() if name != "steps"}
    table = "mixed tables" if training.get("mixed") else rules_label(checkpoint.rules)
    minutes = training["seconds"] / 60
    print(f"Trained for {training['steps']:,} steps in {minutes:.1f} minutes ({table}).")
    print(
        "Matches won: " + ", ".join(f"{w[0]:.0%} against {name}" for name, w in wins.items()) + "."
    )
    print(f"The learning curve is in {out / CURVE_FILE}.")
    print("For intervals: " + shlex.join(["president", "arena", str(out), "tips"]))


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
    device: Device = "auto",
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
            device=device,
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
