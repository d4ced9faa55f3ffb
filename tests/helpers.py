"""Short ways to set up a position, to play it, and to run the command line."""

import io
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import president_env as pe
from president_env.cli import main

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "samples"


def slow(*values):
    """Cases of a parametrized test that are left to `make test-slow`."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def with_suits(hands):
    """Hands such as "3 7 7H", with a free suit for each card that has none. Clubs come last."""
    named = {card for hand in hands for card in hand.split() if len(card) == 2}

    def card(name):
        if len(name) == 1:
            name = next(name + suit for suit in "DHSC" if name + suit not in named)
            named.add(name)
        return name

    return [[card(name) for name in hand.split()] for hand in hands]


def table(*hands, rules="classic", leader=0, titles=None, scores=None, then=(), **options):
    """An environment that deals these hands, and `then` in the hands that follow."""
    env = pe.env(rules, players=len(hands), backend="numpy", **options)
    deals = [with_suits(deal) for deal in (hands, *then)]
    position = {"deals": deals, "leader": leader, "titles": titles, "scores": scores}
    env.reset(seed=0, options=position)
    return env


def play(env, moves):
    """Make moves such as "77, pass, give 3". Returns the game."""
    for move in moves.split(","):
        env.step(env.game.action(move))
    return env.game


def ranks(game):
    return ["".join(card[0] for card in hand) for hand in game.hands()]


def positions(rules, games=64, turns=150, seed=0, backend="numpy", version=None):
    """Yields an engine before each turn of random play."""
    engine = pe.Engine(games, rules, seed, backend, version=version)
    agent = pe.make_agent("random", rules, seed, version=version)
    for _ in range(turns):
        yield engine
        engine.step(agent.act(engine.observe(), engine.action_mask()))


def some_looks(rules, every=10, **options):
    """Observations and masks from all stages of a match."""
    engines = enumerate(positions(rules, **options))
    looks = [(e.observe(), e.action_mask()) for turn, e in engines if turn % every == 0]
    return tuple(map(np.concatenate, zip(*looks, strict=True)))


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def president(*words, typed=""):
    """Run the command line in this process. A traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.multiple(sys, argv=["president", *map(str, words)], stdin=io.StringIO(typed)),
        mock.patch("threading.excepthook", threading.__excepthook__),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    if isinstance(status, str):
        return Ran(1, out.getvalue(), err.getvalue() + status)
    return Ran(status, out.getvalue(), err.getvalue())
