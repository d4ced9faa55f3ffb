"""Choosing among the versions, and what lets one piece of portable code serve them all."""

import functools

import numpy as np

from president_env.encoding import v0, v1, v2
from president_env.encoding.fields import Encoding, Starts
from president_env.encoding.v0 import write_mask_0, write_observation_0
from president_env.encoding.v1 import write_mask_1, write_observation_1
from president_env.encoding.v2 import write_own_fields
from president_env.errors import PresidentError, whole_number
from president_env.options import Rules, suited_options, suits_visible
from president_env.rules.listing import put_legal
from president_env.rules.ops import Games, Ints, Rows, portable
from president_env.rules.state import Setup, State
from president_env.version import ENVIRONMENT_VERSIONS

_NAMES = tuple(v2.describe(4, False).starts)  # it has the fields of all


def versions_for(rules: Rules) -> range:
    """Return the versions that can hold a table. The first is its default."""
    return range(2 if suited_options(rules) else 1 if rules.jokers else 0, 2 + suits_visible(rules))


def encoding_of(rules: Rules, version: int | None = None) -> Encoding:
    """Return the encoding of a table, by default in the first version that can hold it."""
    if version is not None and (type(version) is not int or version not in ENVIRONMENT_VERSIONS):
        version = whole_number("version", version, 0, max(ENVIRONMENT_VERSIONS))
    return _encoding(rules, version)


@functools.lru_cache(maxsize=1024)
def _encoding(rules: Rules, version: int | None) -> Encoding:
    possible = versions_for(rules)
    version = possible[0] if version is None else version
    if version not in possible:
        if version == 2:
            cause, n = "is for tables whose suits are visible", possible[-1]
        else:
            cause, n = f"has no place for {(suited_options(rules) or ['jokers'])[0]}", possible[0]
        raise PresidentError(
            f"Version {version} {cause}. Use version {n}: version={n}, President-v{n} or "
            f"president_v{n}."
        )
    if version == 2:
        return v2.describe(rules.players, rules.jokers > 0)
    if version == 1:
        return v1.describe(rules.players, suits_visible(rules), rules.jokers > 0)
    return v0.describe(rules.players, suits_visible(rules), rules.decrees)


def full_encoding(rules: Rules) -> Encoding:
    """Return the first encoding that shows all of a table's options and the state of its match."""
    return encoding_of(rules, max(versions_for(rules)[0], 1))


def version_of(agent: object) -> int | None:
    """Return the version that an agent reads, or None for the table's. Other values are ignored."""
    version = getattr(agent, "version", None)
    return version if type(version) is int and version in ENVIRONMENT_VERSIONS else None


def encoding_for(rules: Rules, shape: tuple[int, ...]) -> Encoding:
    """Return the one encoding whose observations have this shape, or else the default."""
    possible = [encoding_of(rules, version) for version in versions_for(rules)]
    return next((encoding for encoding in possible if shape == (encoding.size,)), possible[0])


def encoding_shown(observation: np.ndarray) -> Encoding | None:
    """Return the encoding that an observation of version 1 or 2 tells by itself, or None."""
    for any_table in (
        v1.describe(2, False, False),
        v1.describe(2, True, False),
        v2.describe(2, False),
    ):
        if observation.shape == (any_table.size,):
            players = observation[any_table.starts["rule_players"]]
            if players not in range(2, v1.SEATS + 1):
                raise PresidentError(f"This is no observation: it shows {players} players.")
            jokers = bool(observation[any_table.starts["rule_jokers"]])
            if any_table.version == 2:
                return v2.describe(int(players), jokers)
            return v1.describe(int(players), any_table.suits, jokers)
    return None


@functools.cache
def starts(encoding: Encoding) -> np.ndarray:
    """Return an encoding as one record of a fixed type, which portable code calls `at`.

    It has the `version` and where each field starts, or -1 for one that this version lacks.
    """
    values = encoding.version, *(encoding.starts.get(name, -1) for name in _NAMES)
    return np.array([values], [(name, np.int64) for name in ("version", *_NAMES)])


@functools.cache
def version_0_columns(rules: Rules) -> np.ndarray:
    """Return the columns (D,) of a version 1 observation that are the version 0 observation."""
    old, new = encoding_of(rules, 0), encoding_of(rules, 1)
    at = new.slices | {"revolution": new.slices["reversed"]}
    return np.concatenate([at[field.name].start + np.arange(field.size) for field in old.fields])


@portable
def write_observation(
    s: State, t: Setup, at: Starts, g: Games, seat: Ints, out: Rows, row: Games
) -> None:
    """Write what `seat` sees into a row of `out`, in the version that `at` describes."""
    if at.version == 0:
        write_observation_0(s, t, at, g, seat, out, row)
    else:
        write_observation_1(s, t, at, g, seat, out, row)
        if at.version == 2:
            write_own_fields(s, t, at, g, seat, out, row)


@portable
def write_mask(s: State, t: Setup, at: Starts, g: Games, out: Rows, row: Games) -> None:
    """Write the mask of whoever acts into a row of `out`, in the version that `at` describes."""
    if t.suits:
        put_legal(s, t, g, out, row, at.actions)
    elif at.version == 0:
        write_mask_0(s, t, g, out, row)
    else:
        write_mask_1(s, t, g, out, row)
