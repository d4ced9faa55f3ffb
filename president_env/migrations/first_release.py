"""The pickles of commit 219138a."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.scripted.agent import TipsAgent
from president_env.agents.scripted.uniform import RandomAgent
from president_env.agents.search.agent import SearchAgent
from president_env.card_text import card_names
from president_env.engine.checks import Lock
from president_env.engine.engine import Engine
from president_env.engine.game import match_of
from president_env.engine.match import Match
from president_env.envs.learner_seats import LearnerSeats
from president_env.migrations.second_release import featurizer
from president_env.options import Rules
from president_env.render.shown_game import ShownGame
from president_env.rules.setup import Position
from president_env.rules.shuffle import game_keys
from president_env.rules.state import EMPTY

Old: TypeAlias = Any  # an object's attributes


def _engine(tables: Old, seed: int | None = None) -> Engine:
    """Rebuild an engine from the attributes of the old class `Tables`."""
    t, n, numbers = tables["setup"][0], tables["rules"].players, np.arange(tables["size"])
    parts = zip(("game", "seat", "player"), tables["fields"], strict=True)
    fields = {
        f"{part}.{name}": array if part == "game" else array.reshape(-1, n, *array.shape[1:])
        for part, arrays in parts
        for name, array in arrays.items()
    }
    fields["game.top"] = np.where(fields["game.top"] == 52, EMPTY, fields["game.top"])
    position = {
        "deals": tuple(map(tuple, tables["deals"].tolist())),
        "titles": tuple(t["first_order"][:n].argsort().tolist()) if t["first_titled"] else (),
        "scores": tuple(t["first_scores"][:n].tolist()) if t["first_scores"].any() else (),
        "leader": None if t["first_leader"] < 0 else int(t["first_leader"]),
    }
    payoff = tuple(t["place_rewards"][:n].tolist()), bool(t["win_reward"]), float(t["sip_cost"])
    state: Old = {"format_version": 1, "environment_version": 0, "outcome": None, "log": None}
    state |= {name: tables[name] for name in ("rules", "threads")}
    state |= {"backend": tables["backend_name"], "modes": (True, False), "numbers": numbers}
    keys = fields["game.key"].copy() if seed is None else game_keys(seed, numbers)
    engine = Engine.__new__(Engine)
    engine.__setstate__(
        state | {"payoff": payoff, "position": position, "keys": keys, "fields": fields}
    )
    return engine


def _game(old: Old) -> ShownGame:
    """Rebuild a game that kept its moves and no events, by playing them again."""
    tables, origin = vars(old["_tables"]), old["_origin"]
    if origin is None:
        return ShownGame(Match(_engine(tables)))
    tables["fields"][0]["match"] -= 1
    match, position = Match(_engine(tables)), origin["position"]
    deals = [list(map(card_names, deal)) for deal in position.deals]
    match.start(
        None,
        {key: value for key, value in vars(position).items() if value != ()} | {"deals": deals},
    )
    for actions in old["_actions"]:
        for action in actions:
            match.play(action)
    return ShownGame(match)


def upgrade_aec(old: Old) -> Old:
    """Return today's state for an AEC environment."""
    match, started, seed = match_of(old["_game"]), old["_match"] >= 0, old.pop("_seed")
    if not started:
        match.engine.reset(seed)
    limits = {"_max_turns": -1, "_turns_left": -1}
    return old | limits | {"_match": match, "_started": started, "_lock": Lock()}


def _learner_seats(old: Old) -> LearnerSeats:
    engine, agents = _engine(vars(old["tables"]), old["_seed"]), old["_agents"]
    seats = LearnerSeats(engine.num_games, ["random"] * len(agents), engine.rules, "raise")
    engine.autoreset, seats.engine, seats.seating.engine = False, engine, engine
    for number, (agent, name) in enumerate(zip(agents, old["_names"], strict=True)):
        seats.seating.agents[number] = seats.seating.agents[number]._replace(agent=agent, name=name)
    seats.seed, seats.started, seats.player = old["_seed"], old["_started"], old["_player"]
    seats.substitute, seats.positioned = old["_substitute"], old["_position"] != Position()
    seats.learner, seats.over = old["learner"], engine.finished()
    seats.unpaid = old["_unpaid"][seats.everyone, seats.learner]
    others = (np.arange(engine.rules.players) - seats.learner[:, None]) % engine.rules.players
    seats.seated = np.where(others > 0, (others - 1) % len(agents), -1)
    return seats


def _tips(old: Old) -> TipsAgent:
    switches = dict(zip(old["_switches"].dtype.names, old["_switches"].item(), strict=True))
    return TipsAgent(old["rules"], "auto" if old["backend"] == "numba" else "numpy", 0, switches)


def _neural(old: Old) -> NeuralAgent:
    agent, reader = NeuralAgent.__new__(NeuralAgent), old.pop("_reader")
    inputs = featurizer(old["rules"], reader.features, reader.by_strength)
    agent.__setstate__(old | {"input_maker": inputs})
    return agent


def _becoming(convert: Callable[[Old], object]) -> type:
    """Make a stand-in for an old class. Given its state, an instance becomes today's object."""

    def set_state(instance: Any, old: Old) -> None:
        new = convert(old)
        instance.__class__, instance.__dict__ = type(new), vars(new)

    return type("Old", (), {"__setstate__": set_state})


class _Tuple(tuple):
    def __new__(cls, *items: Any) -> "_Tuple":
        return super().__new__(cls, items)


NAMES: dict[str, dict[str, Any]] = {
    "engine.rules": {"Rules": Rules},
    "engine.setup": {"Position": Position},
    "engine.tables": {"Tables": SimpleNamespace},
    "engine.observation": {"Layout": SimpleNamespace, "Field": _Tuple},
    "engine.batch": {"Engine": _becoming(lambda old: _engine(vars(old["_tables"]), old["_seed"]))},
    "engine.game": {"FinishedHand": _Tuple},
    "ui": {},
    "ui.shown_game": {"ShownGame": _becoming(_game)},
    "envs.one_seat": {"OneSeat": _becoming(_learner_seats)},
    "agents.uniform": {"RandomAgent": RandomAgent},
    "agents.scripted": {"TipsAgent": _becoming(_tips)},
    "agents.reader": {"Reader": SimpleNamespace},
    "agents.neural": {"NeuralAgent": _becoming(_neural)},
    "agents.search": {"SearchAgent": SearchAgent},
}
