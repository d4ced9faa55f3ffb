"""Where self-play's time goes, and what a second job gains, as docs/speed.md has them.

python train/profile_self_play.py daihinmin
"""

import cProfile
import multiprocessing
import pstats
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import torch
import typer

import president_env as pe
from president_env.options import make_rules
from president_env.training import helpers
from president_env.training.devices import computing_on
from president_env.training.group import Group
from president_env.training.plan import Plan, Request, resolve
from president_env.training.worker import Worker

CPU = torch.device("cpu")
WARM_UP = 25  # rounds, after which the optimizer finds its axes as seldom as in most of a run
ROUNDS = 3  # for one timing


def plan_for(rules: str, jobs: int) -> Plan:
    return resolve(Request(rules=make_rules(rules), trainer="self_play"), None, None, jobs)


def rate(worker: Worker, rounds: int = ROUNDS) -> float:
    """Learn for so many rounds, and return the decisions a second."""
    started = time.perf_counter()
    decisions = sum(worker.order("learn", 0.5)[0] for _ in range(rounds))
    return decisions / (time.perf_counter() - started)


def neighbour(rules: str, pipe: Connection) -> None:
    """Be another run of one job, which learns whenever it is told to."""
    with computing_on(1):
        worker = Worker(plan_for(rules, 1), Group(), CPU)
        while rounds := pipe.recv():
            pipe.send(rate(worker, rounds))


def print_parts(worker: Worker) -> None:
    with cProfile.Profile() as profile:
        rate(worker, 5 * ROUNDS)
    calls = pstats.Stats(profile).stats  # type: ignore[attr-defined]
    seconds = {f"{Path(file).stem}.{name}": call[3] for (file, _, name), call in calls.items()}
    whole, playing = seconds["self_play.learn"], seconds["tables.play"]
    parts = {
        "gradients": whole - playing - seconds["soap.step"],
        "the optimizer": seconds["soap.step"],
        "the network's choice of moves": seconds["tables._evaluate"],
        "the engine, the inputs and the returns": playing - seconds["tables._evaluate"],
    }
    for name, part in parts.items():
        print(f"{part / whole:4.0%}  {name}")


def main(rules: str, timings: int = 15) -> None:
    """Time one job, two jobs, and two separate runs of one job, in turns."""
    pe.precompile()
    pipe, far_end = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=neighbour, args=(rules, far_end)).start()
    with computing_on(1), helpers.leading(helpers.Helpers(1), plan_for(rules, 2), "cpu") as group:
        one, two = Worker(plan_for(rules, 1), Group(), CPU), Worker(plan_for(rules, 2), group, CPU)

        def apart(rounds: int = ROUNDS) -> float:
            pipe.send(rounds)
            return rate(one, rounds) + pipe.recv()

        apart(WARM_UP)
        rate(two, WARM_UP)
        rates, waiting = [], []
        for _ in range(timings):
            group.seconds, started = 0.0, time.perf_counter()
            together = rate(two)
            waiting.append(group.seconds / (time.perf_counter() - started))
            rates.append((rate(one), together, apart()))
        print_parts(one)
    pipe.send(0)
    alone, together, separately = np.transpose(rates)
    print(f"One job: {np.median(alone):,.0f} decisions a second.")
    for name, ratios in (("Two jobs", together / alone), ("Two separate runs", separately / alone)):
        low, middle, high = np.quantile(ratios, [0.25, 0.5, 0.75])
        print(f"{name}: {middle:.2f} times that (quartiles {low:.2f} and {high:.2f}).")
    print(f"The first of two jobs sends or waits for {np.median(waiting):.0%} of its time.")


if __name__ == "__main__":
    typer.run(main)
