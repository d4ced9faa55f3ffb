"""Records as arrays, for imitation and offline reinforcement learning."""

import collections
from collections.abc import Iterable

import numpy as np

from president_env.arena.records import Record
from president_env.engine.replaying import Replay, in_batches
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
    """Turn records into arrays with a row for each decision.

    They are "observations", "masks", "actions", "players" and "matches".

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
    parts, matches, rows = list[dict[str, np.ndarray]](), 0, 0
    for batch in in_batches(records, lambda record: record):
        try:
            replay = Replay(batch, reward, sip_cost, history="history" in extras, version=version)
            found = _decisions(replay, forced, extras)
        except PresidentError:
            for record in batch:  # one at a time, to find the fault
                collections.deque(record.replay(), 0)
            raise
        for record, paid, part in zip(batch, replay.rewards, found, strict=True):
            hand_ends = np.cumsum(list(map(len, record.moves)))
            part |= _transitions(part["players"], part.pop("turns"), hand_ends, paid)
            part["matches"] = np.full(len(part["actions"]), matches)
            part["next"][part["next"] >= 0] += rows
            parts.append(part)
            matches, rows = matches + 1, rows + len(part["actions"])
            if any(part[name].shape[1:] != parts[0][name].shape[1:] for name in part):
                raise PresidentError(f"Record {matches} has other spaces than the first one.")
    if not parts:
        raise PresidentError("There are no records.")
    names = *DECISIONS, *extras, *TRANSITIONS * transitions
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def _decisions(replay: Replay, forced: bool, extras: list[str]) -> list[dict[str, np.ndarray]]:
    """Return each record's rows. "turns" has how many moves of its match came before each."""
    engine, steps = replay.engine, []
    turns = np.zeros(engine.num_games, np.int64)
    for games, actions in replay.turns():
        masks = engine.action_mask(games)
        kept = forced | (np.count_nonzero(masks, axis=1) > 1)
        some = games[kept]
        looks = engine.observe(None, some), masks[kept], actions[kept], engine.to_act(some)
        more = (getattr(engine, name)(None, some) for name in extras)
        steps.append((some, turns[some], *looks, *more))
        turns[games] += 1
    games, *columns = map(np.concatenate, zip(*steps, strict=True))
    ends = np.bincount(games, minlength=len(turns)).cumsum()[:-1]
    names = "turns", *DECISIONS[:-1], *extras
    return [
        {name: column[rows] for name, column in zip(names, columns, strict=True)}
        for rows in np.split(games.argsort(kind="stable"), ends)
    ]


def _transitions(
    players: np.ndarray, turns: np.ndarray, hand_ends: np.ndarray, paid: list[np.ndarray]
) -> dict[str, np.ndarray]:
    """Return what followed each row of a match, whose hands paid so much after so many moves."""
    rewards, following = np.zeros(len(turns), np.float32), np.full(len(turns), -1)
    ended = np.zeros(len(turns), bool)
    for player in np.unique(players):
        own = (players == player).nonzero()[0]
        following[own[:-1]] = own[1:]
        # A hand that ended before the player had any choice pays with their first one.
        rows = own[np.maximum(turns[own].searchsorted(hand_ends) - 1, 0)]
        np.add.at(rewards, rows, [hand[player] for hand in paid])
        ended[rows] = True
    return dict(zip(TRANSITIONS, (rewards, ended, following < 0, following), strict=True))
