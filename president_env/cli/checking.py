"""`president compile`, `bench` and `soak`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from president_env.cli import options
from president_env.errors import PresidentError, one_of, require
from president_env.files import check_output


def compile() -> None:
    """Compile the numba back end ahead of its first use."""
    from president_env.compiling import precompile

    if (folder := precompile()) is None:
        raise PresidentError(
            "No compiled code was saved. Set NUMBA_CACHE_DIR to a folder with room, and leave "
            "NUMBA_DISABLE_JIT unset."
        )
    print(f"The compiled code is in {folder}.")


def bench(
    peers: Annotated[
        bool, Option("--peers", help="Also time Pgx, OpenSpiel, RLCard and PettingZoo.")
    ] = False,
    scaling: Annotated[
        bool, Option("--scaling", help="Instead, time and memory from 1 game to a million.")
    ] = False,
    device: Annotated[
        bool,
        Option("--device", help="Instead, JAX at several batch sizes, on a GPU if it has one."),
    ] = False,
    exact: Annotated[
        bool, Option("--exact", help="Instead, exact exploitability beside OpenSpiel's.")
    ] = False,
    rounds: Annotated[int, Option(min=1, max=1000, help="How often each row is timed.")] = 5,
    chart: Annotated[Path | None, Option(help="Draw the figures in this picture file.")] = None,
) -> None:
    """Measure the environment's speed on one core."""
    from president_env.arena.text import as_text
    from president_env.backends.choice import numba_works
    from president_env.compiling import precompile
    from president_env.speed import bench

    if numba_works() and not device:
        precompile()  # or `auto` would be timed on numpy
    if device or exact:
        print(
            as_text([bench.exact_answers(True) if exact else bench.on_device(peers, rounds, True)])
        )
        return
    if chart:
        check_output(chart, bench.CHART)
        one_of("kind of picture", chart.suffix, (".png", ".svg", ".pdf"))
        require("matplotlib", "plot")
    print(as_text([bench.scaling(True) if scaling else bench.compare(peers, rounds, chart, True)]))


def soak(
    steps: Annotated[int, Option(help="At least this many.")] = 100_000_000,
    seed: options.Seed = 0,
    backend: options.Backend = "auto",
) -> None:
    """Play randomly under random rules, checking the game's invariants."""
    from president_env.arena import soak

    counts = soak.soak(steps, seed, backend, progress=True)
    print("No invariant broke in {:,} steps and {:,} hands under {:,} rule sets.".format(*counts))
