"""Who races, who is compared with whom, and the tables and the chart."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

from president_env.arena.text import Section
from president_env.backends.choice import numba_works
from president_env.engine.settings import usable_cores
from president_env.errors import PresidentError, require
from president_env.files import FileKind, PathLike, replacing
from president_env.options import Rules, make_rules, rules_label
from president_env.progress import progress_bar
from president_env.speed import ours, peers
from president_env.speed.timing import GAMES, Contender, pinned, race, rate, timed

LEDUC, CONNECT_FOUR = "Pgx Leduc hold'em", "PettingZoo Connect Four"
DUMMY, ONE_THREAD = "one seat, DummyVecEnv", "Engine, numba, 65,536 games"
CHART = FileKind("a chart by matplotlib", rb".*(Matplotlib version|Matplotlib v|matplotlib.org)")
LEDUC_SCANNED = f"{LEDUC}, moves drawn in scan"
NETWORK = "one seat, against a network"
_large = partial(ours.engine, "numba", games=65_536, turns=150)
_daihinmin = partial(ours.engine, rules="daihinmin", turns=240)  # two hands and more

# Each row: how to make it, what it needs installed, and the row that it is compared with.
Row = tuple[Callable[[], Contender], str, str | None]
OURS: dict[str, Row] = {
    "Engine, numba": (partial(ours.engine, "numba"), "numba", LEDUC),
    "Engine, numpy": (partial(ours.engine, "numpy"), "numpy", LEDUC),
    "JAX": (ours.jax_engine, "jax", LEDUC),
    "JAX, moves drawn in scan": (partial(ours.jax_engine, scan=True), "jax", LEDUC_SCANNED),
    "Engine, numba, drinking": (
        partial(ours.engine, "numba", "drinking"),
        "numba",
        "Engine, numba",
    ),
    "Engine, numpy, drinking": (
        partial(ours.engine, "numpy", "drinking"),
        "numpy",
        "Engine, numpy",
    ),
    "Engine, numba, jokers, 8s and revolutions": (
        partial(ours.engine, "numba", Rules(jokers=2, eights_clear=True, quads="revolution")),
        "numba",
        "Engine, numba",
    ),
    "Engine, numba, daihinmin, lists": (partial(_daihinmin, "numba", lists=True), "numba", LEDUC),
    "Engine, numba, daihinmin, masks": (partial(_daihinmin, "numba"), "numba", LEDUC),
    "Engine, numpy, daihinmin, lists": (partial(_daihinmin, "numpy", lists=True), "numpy", LEDUC),
    ONE_THREAD: (_large, "numba", None),
    f"{ONE_THREAD}, two cores": (partial(_large, cores=2), "numba", ONE_THREAD),
    "AEC loop, numba": (partial(ours.aec, "numba"), "numba", CONNECT_FOUR),
    "AEC loop, numpy": (partial(ours.aec, "numpy"), "numpy", CONNECT_FOUR),
    "one seat, PresidentVecEnv": (partial(ours.one_seat, True), "sb3_contrib", DUMMY),
    DUMMY: (partial(ours.one_seat, False), "sb3_contrib", None),
    NETWORK: (partial(ours.against_networks, 1), "sb3_contrib", None),
    "one seat, against a pool of 16": (partial(ours.against_networks, 16), "sb3_contrib", NETWORK),
    "self-play, with learning": (ours.self_play, "torch", None),
    "tips against tips (whole matches)": (ours.tips_matches, "numpy", None),
    "records to arrays (whole matches)": (ours.records, "numpy", None),
    "ceiling: only copying the bytes": (ours.copying, "numpy", None),
}
PEERS: dict[str, Row] = {
    LEDUC: (partial(peers.pgx_game, "leduc_holdem"), "pgx", None),
    LEDUC_SCANNED: (partial(peers.pgx_game, "leduc_holdem", scan=True), "pgx", None),
    "Pgx Kuhn poker": (partial(peers.pgx_game, "kuhn_poker"), "pgx", None),
    "Pgx Connect Four": (partial(peers.pgx_game, "connect_four"), "pgx", None),
    "OpenSpiel Dou Dizhu": (peers.open_spiel_dou_dizhu, "pyspiel", None),
    CONNECT_FOUR: (peers.pettingzoo_connect_four, "pygame", None),
    "RLCard Dou Dizhu": (peers.rlcard_dou_dizhu, "rlcard", None),
}
SIZES = (1, 16, 256, 4096, 65_536, 1_000_000)
EXACT_GAMES: list[tuple[dict[str, int], bool]] = [  # changes to `small`, and whether OpenSpiel runs
    ({}, True),
    ({"players": 3, "hand_size": 2}, True),
    ({"ranks": 5, "hand_size": 4}, False),
    ({"ranks": 4, "hand_size": 5}, False),
]
DEVICE_SIZES = (1024, 16_384, 262_144)


def compare(with_peers: bool, rounds: int, chart: PathLike | None, progress: bool) -> Section:
    """Time each of our paths, and with `with_peers` the other libraries, in the same rounds."""
    if with_peers and not all(find_spec(needed) for _, needed, _ in PEERS.values()):
        raise PresidentError(f"The peers are not all installed: {peers.INSTALL}")
    rows = OURS | PEERS if with_peers else dict(OURS)
    if usable_cores() < 2:
        del rows[f"{ONE_THREAD}, two cores"]
    missing = sorted({needed for _, needed, _ in rows.values() if not find_spec(needed)})
    contenders: dict[str, Contender] = {}
    if find_spec("jax"):
        require("jax", "jax").config.update("jax_platforms", "cpu")
    with progress_bar(progress) as update:
        for name, (make, needed, _) in rows.items():
            update(len(contenders) / len(rows), f"recording {name}")
            if needed not in missing:
                with pinned(2 if name.endswith("two cores") else 1):
                    contenders[name] = make()
    rates = race(contenders, rounds, progress)
    if chart is not None:
        _draw(
            chart, {name: float(np.median(r)) for name, r in rates.items() if "matches" not in name}
        )

    table = []
    for name, contender in contenders.items():
        other, ratio = rows[name][2], ["", ""]
        if other in rates:
            low, middle, high = np.quantile(rates[name] / rates[other], [0, 0.5, 1])
            ratio = [f"{middle:.2f} ({low:.2f} to {high:.2f})", other]
        table.append(
            [name, _rounded(np.median(rates[name])), str(contender.observation_bytes), *ratio]
        )
    caption = (
        f"Steps a second on one core, with observation and mask; batches of {GAMES:,} games.\n"
        f"Medians of {rounds} rounds; ratios are within a round, with their range."
        + with_peers * "\nNo peer has President, so each plays a game of its own."
        + bool(missing) * f"\nRows are left out for want of {', '.join(missing)}."
    )
    return Section(caption, ["what", "steps/s", "observation bytes", "ratio", "to"], table)


def on_device(with_peers: bool, rounds: int, progress: bool) -> Section:
    """Time JAX on its default device, which is a GPU wherever it finds one."""
    device, table = require("jax", "jax").devices()[0], []
    if with_peers and not find_spec("pgx"):
        raise PresidentError(f"Pgx is not installed: {peers.INSTALL}")
    for games in DEVICE_SIZES[: 2 if device.platform == "cpu" else None]:
        contenders = {"JAX": ours.jax_engine(games, 200)}
        if with_peers:
            contenders[LEDUC] = peers.pgx_game("leduc_holdem", games)
        rates = race(
            {n: c._replace(cores=usable_cores()) for n, c in contenders.items()}, rounds, progress
        )
        table.append([f"{games:,}", *(_rounded(np.median(r)) for r in rates.values())])
        table[-1] += [f"{np.median(rates['JAX'] / rates[LEDUC]):.2f}"] if with_peers else []
    caption = f"Steps a second on {device.device_kind}, as medians of {rounds} rounds:"
    return Section(caption, ["games", "JAX", *[LEDUC, "ratio"] * with_peers], table)


def exact_answers(progress: bool) -> Section:
    """Time `exploitability` beside OpenSpiel's `nash_conv` of uniform play, on the same game."""
    from president_env.arena.exact import exploitability
    from president_env.envs.openspiel import openspiel_game, pyspiel

    theirs = require("open_spiel.python.algorithms.exploitability", "openspiel").nash_conv
    uniform = require("open_spiel.python.policy", "openspiel").UniformRandomPolicy
    exploitability("random")  # loads the compiled code
    table = []
    with pinned(1), progress_bar(progress) as update:
        for done, (options, beside) in enumerate(EXACT_GAMES):
            rules = make_rules("small", **options)
            update(done / len(EXACT_GAMES), rules_label(rules))
            found, seconds = timed(partial(exploitability, "random", rules))
            table.append([rules_label(rules), f"{found.histories:,}", f"{seconds:.3f}", "", ""])
            for column in (3, 4) if beside else ():
                game = openspiel_game(rules)
                by_python = partial(theirs, game, uniform(game))
                by_cpp = partial(pyspiel.nash_conv, game, pyspiel.UniformPolicy(), True)
                _, their_seconds = timed(by_python if column == 3 else by_cpp)
                table[-1][column] = f"{their_seconds / seconds:.0f}"
    header = ["game", "histories", "seconds", "times OpenSpiel's Python", "times its C++"]
    return Section("NashConv of uniform play, on one core:", header, table)


def scaling(progress: bool) -> Section:
    """Measure the time and the memory for each game, from one game to a million."""
    backends, table = ["numba", "numpy"] if numba_works() else ["numpy"], []
    with progress_bar(progress) as update:
        for done, games in enumerate(SIZES):
            update(done / len(SIZES), f"{games:,} games")
            table.append([f"{games:,}"])
            for backend in backends:
                contender = ours.engine(backend, games=games, turns=30)
                median = np.median([rate(contender) for _ in range(3 if games > GAMES else 15)])
                del contender
                table[-1] += [f"{1e9 / median:,.0f}", f"{ours.bytes_a_game(backend, games):,.0f}"]
    header = [f"{backend} {unit}" for backend in backends for unit in ("ns", "bytes")]
    caption = "Time for a step and peak memory, for each game, over a match's first 30 turns:"
    return Section(caption, ["games", *header], table)


def _rounded(steps: float) -> str:
    return f"{float(f'{steps:.3g}'):,.0f}"


def _draw(path: PathLike, rates: dict[str, float]) -> None:
    figure = require("matplotlib.figure", "plot").Figure((8, 6.5), layout="constrained")
    axes, names = figure.subplots(), sorted(rates, key=rates.__getitem__)
    colours = [
        "#9a9a9a" if n in PEERS else "#f2c14e" if "ceiling" in n else "#1d6b47" for n in names
    ]
    bars = axes.barh(names, [rates[name] for name in names], color=colours, log=True)
    axes.bar_label(bars, [_rounded(rates[name]) for name in names], padding=3, fontsize="small")
    axes.set(
        xlabel="steps a second (green: President; grey: peers)", xlim=(1e3, 6 * max(rates.values()))
    )
    axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=100)
