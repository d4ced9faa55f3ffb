"""The state under JAX: rows of uint32 for each game, and its fields as portable code uses them.

Imports JAX.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from president_env.backends.tracing import BLOCK, Rows, stored
from president_env.rules.ops import Ints
from president_env.rules.state import GAME, PLAYER, SEAT, State, field_names

# Blocks of shape (N, BLOCK), and last the log, if there is one.
Words: TypeAlias = tuple[jax.Array, ...]
Traced: TypeAlias = Any  # a `State` whose fields are each a `Field`, and whose log is a `Log`


class Columns(NamedTuple):
    """A batch of N games transposed, so that the rules read one word of all games as a row."""

    words: jax.Array  # (words, N)
    log: jax.Array  # (N, log_size)


class Place(NamedTuple):
    """Where one value lies in a game's row. A field by rank has four bits for each rank."""

    word: int
    shift: int
    bits: int
    is_float: bool

    def read(self, words: list[jax.Array]) -> jax.Array:
        """Return the value (N,) in 64 bits, from a batch's words, each of shape (N,)."""
        word = words[self.word]
        if self.is_float:
            return word.view(jnp.float32).astype(jnp.float64)
        if self.bits == 64:
            return word.astype(jnp.int64) | words[self.word + 1].astype(jnp.int64) << 32
        at_the_top = word.view(jnp.int32) << 32 - self.shift - self.bits  # so the sign is kept
        return (at_the_top >> 32 - self.bits).astype(jnp.int64)

    def write(self, words: list[Any], value: jax.Array) -> None:
        """Put the value (N,) into the list of words, and keep their other bits."""
        if self.is_float:
            words[self.word] = value.astype(jnp.float32).view(jnp.uint32)
        elif self.bits < 32:
            mask = np.uint32((1 << self.bits) - 1 << self.shift)
            words[self.word] = (
                words[self.word] & ~mask | value.astype(jnp.uint32) << self.shift & mask
            )
        else:
            for half in range(self.bits // 32):
                words[self.word + half] = (value >> 32 * half).astype(jnp.uint32)


class Field:
    """One field, with a value of shape (N,) for each of its rows. It is unpacked at first use."""

    def __init__(self, words: list[jax.Array], places: list[Place]) -> None:
        self.words, self.places = words, places
        self.values, self.changed = dict[int, jax.Array](), set[int]()

    def _value(self, row: int) -> jax.Array:
        if row not in self.values:
            self.values[row] = self.places[row].read(self.words)
        return self.values[row]

    def __getitem__(self, index: Rows | tuple[Rows, Any]) -> jax.Array:
        if isinstance(index, tuple):
            return self[index[0]] >> 4 * index[1] & 15
        if isinstance(index.offset, int):
            return self._value(index.offset)
        value = self._value(0)
        for row in range(1, len(self.places)):
            value = jnp.where(index.offset == row, self._value(row), value)
        # Or XLA would pick the row again inside everything that depends on it.
        return stored(value[None])[0]

    def __setitem__(self, index: Rows | tuple[Rows, Any], value: Ints) -> None:
        if isinstance(index, tuple):
            shift, index = 4 * index[1], index[0]
            value = self[index] & ~(15 << shift) | value << shift
        if self.places[0].is_float:
            value = jnp.asarray(value, jnp.float32)
        known = isinstance(index.offset, int)
        for row in [index.offset] if known else range(len(self.places)):
            here = index.mask if known else index.mask & (index.offset == row)
            self.values[row] = jnp.where(here, value, self._value(row))
            self.changed.add(row)


class Log:
    """This stands in for the state's log (N, log_size), and writes only under a mask."""

    def __init__(self, words: jax.Array) -> None:
        self.words, self.games = words, jnp.arange(len(words))

    def __getitem__(self, index: Rows) -> jax.Array:
        return self.words[self.games, index.offset].astype(jnp.int64)

    def __setitem__(self, index: Rows, value: Ints) -> None:
        slots = jnp.where(index.mask, index.offset, self.words.shape[1])
        self.words = self.words.at[self.games, slots].set(jnp.uint32(value), mode="drop")


class Layout:
    """Where each field of a game lies in its row. `records` are those of `State`'s three parts."""

    def __init__(
        self,
        players: int,
        log_size: int,
        suits: bool,
        records: tuple[np.dtype, ...] = (GAME, SEAT, PLAYER),
    ) -> None:
        self.places: dict[tuple[str, ...], list[Place]] = {}
        fields = []
        for part, record in zip(State._fields, records, strict=False):
            for name in field_names(record):
                if suits or name != "laid":  # it would cost the classic game a block more
                    bits = 64 if record[name].shape else 8 * record[name].itemsize
                    fields.append((bits, part, name, record[name].kind == "f"))
        at, self.has_log = 0, log_size > 0  # an empty array would be refused by Orbax
        for bits, part, name, is_float in sorted(fields, reverse=True):  # so that none straddles
            starts = range(at, at := at + bits * (1 if part == "game" else players), bits)
            self.places[part, name] = [
                Place(*divmod(start, 32), bits, is_float) for start in starts
            ]
        self.widths = (BLOCK,) * -(-at // (32 * BLOCK)) + (log_size,) * self.has_log

    def to_columns(self, words: Words) -> Columns:
        """Transpose a batch from the form that users hold to the one that the rules read."""
        *blocks, log = words if self.has_log else (*words, words[0][:, :0])
        return Columns(stored(jnp.vstack([stored(block.T) for block in blocks])), log)

    def to_rows(self, columns: Columns) -> Words:
        """Undo `to_columns`."""
        blocks = tuple(block.T for block in jnp.split(columns.words, len(columns.words) // BLOCK))
        return (*blocks, columns.log) if self.has_log else blocks

    def unpack(self, batch: Columns) -> Traced:
        """Return the batch as a state that portable code can read and write."""
        columns = list(batch.words)
        parts: dict[str, dict[str, Field]] = {}
        for (part, name), places in self.places.items():
            parts.setdefault(part, {})[name] = Field(columns, places)
        spaces = {part: SimpleNamespace(**fields) for part, fields in parts.items()}
        return State(**spaces, log=Log(batch.log))  # type: ignore[arg-type]

    def blocks_of(self, fields: dict[str, np.ndarray]) -> list[np.ndarray]:
        """Pack fields such as "seat.hand" (N, rows) into blocks (N, BLOCK), with 0 for others."""
        blocks = len(self.widths) - self.has_log
        columns = list(np.zeros((blocks * BLOCK, len(fields["game.key"])), np.uint32))
        for name, places in self.places.items():
            for place, column in zip(
                places, np.transpose(fields.get(".".join(name), ())), strict=False
            ):
                place.write(columns, column)
        return np.split(np.stack(columns, axis=1), blocks, axis=1)

    def pack(self, s: Traced) -> Columns:
        """Return the batch with all that was written since `unpack`."""
        columns = list(s.game.key.words)
        for part, name in self.places:
            field = getattr(getattr(s, part), name)
            for row in sorted(field.changed):
                field.places[row].write(columns, field.values[row])
        return Columns(stored(jnp.stack(columns)), s.log.words)
