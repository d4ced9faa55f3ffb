"""Worlds: whole positions that agree with an observation, with the unseen cards dealt at random."""

from collections.abc import Callable
from typing import Any

import numpy as np

from president_env.backends.numpy_backend import NumpyBackend
from president_env.encoding.v0 import check_rows, layout_of
from president_env.engine.engine import Engine
from president_env.engine.tables import Tables
from president_env.engine.unseen import Knowledge, word
from president_env.errors import whole_number
from president_env.options import Rules, RulesLike, make_rules
from president_env.rules.cards import card_count
from president_env.rules.legal import face_of, find_legal
from president_env.rules.ops import bit_length
from president_env.rules.shuffle import check_seed
from president_env.rules.state import EMPTY, PUBLIC_BYTES


def sample_worlds(
    observations: Any,
    worlds: int = 1,
    rules: RulesLike = "classic",
    seed: int | None = None,
    backend: str = "auto",
    *,
    reward: str = "points",
) -> Engine:
    """An engine with `worlds` games for each observation; game `i * worlds + w` is from row `i`.

    The observer is player 0, and the others follow in turn order. Every way of dealing the unseen
    cards that the observer cannot rule out is equally likely. Where moves name no suits, suits
    are arbitrary.
    """
    rules, seed = make_rules(rules), check_seed(seed)
    observations = check_rows("observations", observations, layout_of(rules).size)
    worlds = whole_number("worlds", worlds, 1, 2**32)
    tables = sample_tables(observations, worlds, rules, np.random.default_rng(seed), reward)
    return Engine._on(tables.copy_of(tables.everyone, backend), seed)


def _any_deals(known: Knowledge, worlds: int, rng: np.random.Generator) -> np.ndarray:
    return known.deal(np.arange(len(known.observations)).repeat(worlds), rng)


def sample_tables(
    observations: np.ndarray,
    worlds: int,
    rules: Rules,
    rng: np.random.Generator,
    reward: str,
    deals: Callable[[Knowledge, int, np.random.Generator], np.ndarray] = _any_deals,
) -> Tables:
    """The worlds, on the numpy back end."""
    tables = Tables(len(observations) * worlds, rules, "numpy", reward)
    assert isinstance(tables.backend, NumpyBackend)
    s, t, layout, n = tables.s, tables.backend.t, tables.layout, rules.players
    known = Knowledge(observations, layout, t.exchange)
    rows = np.arange(len(observations)).repeat(worlds)
    held = deals(known, worlds, rng)
    part, seats = known.part, known.seats

    top = known.face(part("to_beat"))
    size = part("to_beat").sum(axis=1, dtype=np.int64)
    last_place = seats["title"].argmax(axis=1)
    game = {
        "phase": part("phase").argmax(axis=1),
        "turn": part("turn").argmax(axis=1),
        "top": np.where(size > 0, (bit_length(top) - 1 & ~3) + size - 1, EMPTY),
        "top_face": top,
        "run": part("run")[:, 0],
        "revolution": part("revolution")[:, 0],
        "leader": last_place if t.scum_leads else seats["title"].argmin(axis=1),
        "titled": seats["title"][:, 0] > 0,
        "holding": word(seats["place"] == 0),
        "hand": (t.max_hands - part("hands_left")[:, 0].astype(np.int64)),
        **{name: word(part(name)) for name in ("passed", "owner", "last", "play_rules")},
    }
    for name, values in game.items():
        getattr(s.game, name)[:] = values[rows]
    s.game.unplayed[:] = face_of(t, held.sum(axis=1))
    s.game.key[:] = rng.integers(2**63, size=len(rows))

    s.seat.public[:] = observations[rows, layout.seats_at :].reshape(-1, PUBLIC_BYTES)
    s.seat.hand[:] = s.player.dealt[:] = held.ravel()
    s.seat.gave[:], s.seat.got[:] = (faces.ravel() for faces in known.exchanges(rows, held))
    s.seat.player[:] = s.player.seat[:] = np.tile(np.arange(n), len(rows))
    s.player.order[:] = seats["title"].argsort(axis=1, kind="stable")[rows].ravel()
    s.player.score[:] = seats["score"][rows].ravel()
    known.require(card_count(held) == seats["cards"][rows], rows)
    find_legal(s, t, tables.everyone)
    return tables
