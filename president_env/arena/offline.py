"""Records as arrays, for imitation and offline reinforcement learning."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from president_env.arena.records import Record, checked_actions, start_of
from president_env.errors import PresidentError, on_off
from president_env.rules.setup import RewardLike

DECISIONS = ("observations", "masks", "actions", "players", "matches")
TRANSITIONS = ("rewards", "hand_ends", "match_ends", "next")


def records_to_arrays(
    records: Iterable[Record],
    forced: bool = False,
    *,
    transitions: bool = False,
    hidden: bool = False,
    history: bool = False,
    reward: RewardLike = "points",
    sip_cost: float = 0.0,
    version: int | None = None,
) -> dict[str, np.ndarray]:
    """A row for each decision: "observations", "masks", "actions", "players" and "matches".

    Args:
        forced: also have rows for turns with one legal move.
        transitions: add what followed for that player, up to their next row: "rewards",
            "hand_ends", "match_ends", and that row's index as "next", or -1 at the match's end.
        hidden: add "hidden", all the hands as `Engine.hidden` gives them: labels for beliefs.
        history: add "history", the hand so far as that player saw it.
        reward: as for the environments, like `sip_cost` and `version`.
    """
    forced, transitions = on_off("forced", forced), on_off("transitions", transitions)
    extras = [name for name, on in (("hidden", hidden), ("history", history)) if on_off(name, on)]
    parts, rows = list[dict[str, np.ndarray]](), 0
    for number, record in enumerate(records):
        part = _arrays_of(record, forced, extras, reward=reward, sip_cost=sip_cost, version=version)
        part["matches"] = np.full(len(part["actions"]), number)
        part["next"][part["next"] >= 0] += rows
        parts.append(part)
        rows += len(part["actions"])
        if any(part[name].shape[1:] != parts[0][name].shape[1:] for name in part):
            raise PresidentError(f"Record {number + 1} has other spaces than the first one.")
    if not parts:
        raise PresidentError("There are no records.")
    names = *DECISIONS, *extras, *TRANSITIONS * transitions
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def _arrays_of(
    record: Record, forced: bool, extras: list[str], **settings: Any
) -> dict[str, np.ndarray]:
    match = start_of(record, **settings)
    turns, paid = [], []  # the rewards of each hand, after so many turns
    for action in checked_actions(record, match):
        more = (getattr(match.engine, name)()[0] for name in extras)
        turns.append((*match.look(match.player), action, match.player, *more))
        if rewards := match.play(action):
            paid.append((len(turns), rewards))
    names = *DECISIONS[:-1], *extras
    columns = dict(zip(names, map(np.array, zip(*turns, strict=True)), strict=True))
    kept = (forced | (columns["masks"].sum(axis=1) > 1)).nonzero()[0]
    arrays = {name: column[kept] for name, column in columns.items()}

    arrays["rewards"], arrays["next"] = np.zeros(len(kept), np.float32), np.full(len(kept), -1)
    arrays["hand_ends"] = np.zeros(len(kept), bool)
    for player in np.unique(arrays["players"]):
        own = (arrays["players"] == player).nonzero()[0]
        arrays["next"][own[:-1]] = own[1:]
        for turn, rewards in paid:
            # A hand that ended before the player had any choice pays with their first one.
            row = own[max(kept[own].searchsorted(turn) - 1, 0)]
            arrays["rewards"][row] += rewards[player]
            arrays["hand_ends"][row] = True
    return arrays | {"match_ends": arrays["next"] < 0}
