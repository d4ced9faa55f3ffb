"""The JAX version of each operation in `ops.py` and `shuffle.py`. Imports JAX.

Portable code is traced for a whole batch, with 64-bit values. Every branch is taken: `those` only
narrows a mask, and the state's fields write under that mask.
"""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from president_env.encoding.v0 import put_sets
from president_env.rules import legal, listing, ops, play_rules, shuffle, turn
from president_env.rules.cards import sets_from_counts
from president_env.rules.ops import Bools, Ints
from president_env.rules.state import PUBLIC, Deals, SeatFields, Setup, State, field_names

# XLA is many times faster at turning blocks of so many words than whole rows, whose columns collide
# in the processor's cache.
BLOCK = 16


class Rows:
    """A stand-in for `g`, and for an index into arrays by seat: some games, and a row of each."""

    def __init__(self, mask: jax.Array, offset: Ints = 0) -> None:
        self.mask, self.offset = mask, offset

    def __add__(self, offset: Ints) -> "Rows":
        return Rows(self.mask, self.offset + offset)

    def __sub__(self, offset: Ints) -> "Rows":
        return self + -offset

    def __mul__(self, zero: int) -> jax.Array:
        return jnp.full(self.mask.shape, zero, jnp.int64)


class _Never(int):
    """A condition that no game can meet at this table, so that its branch is not even traced."""

    def __and__(self, other: Any) -> Any:
        return self

    def __or__(self, other: Any) -> Any:
        return other


NEVER = _Never()


class Table:
    """An array of the setup, which traced numbers may index."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __getitem__(self, index: Ints) -> Any:
        return _lookup(self.values, index)


class Factor(float):
    """A number whose products are rounded at once. Fused with a sum, they would differ a bit."""

    def __mul__(self, numbers: Ints) -> Any:
        return stored(float(self) * numbers[:, None])[:, 0]


class Written:
    """A stand-in for `out`. For each byte it notes a 32-bit value, a shift and a mask."""

    def __init__(self, games: int) -> None:
        self.games, self.values = games, list[jax.Array]()
        self.sources: dict[int, tuple[int, int, int]] = {}
        self.whole: jax.Array | None = None  # rows that were made in one piece

    def put(self, at: int, word: Ints, bits: int, count: int) -> None:
        """Write `count` numbers of so many bits each, from the low end of `word`."""
        word, each = jnp.broadcast_to(jnp.asarray(word, jnp.int64), self.games), 32 // bits
        for nth in range(count):
            if nth % each == 0:
                self.values.append((word >> bits * nth).astype(jnp.uint32))
            self.sources[at + nth] = len(self.values) - 1, bits * (nth % each), (1 << bits) - 1

    def rows(self, width: int) -> jax.Array:
        """Return the rows (N, width). Bytes go into words before the batch is transposed."""
        if self.whole is not None:
            return self.whole
        sources = [self.sources[at % width] for at in range(-(-width // 4) * 4)]
        index, shift, mask = np.array(sources, np.uint32).reshape(-1, 4, 3).T
        values = jnp.stack(self.values)
        bytes_ = (
            (values[index[k]] >> shift[k, :, None] & mask[k, :, None]) << 8 * k for k in range(4)
        )
        words = stored(functools.reduce(operator.or_, bytes_))
        rows = stored(jnp.hstack([words[at : at + BLOCK].T for at in range(0, len(words), BLOCK)]))
        return jax.lax.bitcast_convert_type(rows, jnp.int8).reshape(self.games, -1)[:, :width]


def stored(array: jax.Array) -> jax.Array:
    """Really put an array in memory, since XLA does not vectorise through a transposition.

    On a CPU it ignores its own barrier, so this scatters to nowhere.
    """
    return array.at[np.full(2, len(array)), np.zeros(2, int)].set(0, mode="drop")


def _known(value: Ints) -> bool:
    return isinstance(value, int | np.integer | np.bool_)


def _where(condition: Bools, yes: Ints, otherwise: Ints) -> Any:
    if _known(condition):
        return yes if condition else otherwise
    return jnp.where(condition, yes, otherwise)


def _those(values: Ints, condition: Bools) -> Any:
    if isinstance(values, Rows) and not _known(condition):
        return Rows(values.mask & condition.astype(bool), values.offset)
    return values


def _lookup(table: np.ndarray, index: Ints) -> Any:
    if _known(index):
        return table.item(index)
    return jnp.asarray(table).take(index.astype(jnp.int32), mode="clip")


def _word(digits: jax.Array, bits: int) -> jax.Array:
    return (digits.astype(jnp.int64) << bits * jnp.arange(digits.shape[1])).sum(axis=1)


def _put_seats(
    out: Written, row: Ints, at: int, seats: SeatFields, table: Rows, first: Ints, n: int
) -> None:
    for k in range(n):
        chair = table + jnp.where(first + k < n, first + k, first + k - n)
        for name in field_names(PUBLIC):
            value, start = getattr(seats, name)[chair], PUBLIC.fields[name][1]  # type: ignore[index]
            digits = (4, 13) if PUBLIC[name].shape else (8, 1)
            out.put(at + k * PUBLIC.itemsize + start, value, *digits)


def _clear_public(seats: SeatFields, chair: Rows) -> None:
    for name in field_names(PUBLIC):
        getattr(seats, name)[chair] = 0


def _deal_piles(s: Any, t: Setup, g: Rows, number: Ints, size: int) -> Any:
    """Deal as `shuffle.deal_piles` does, for a traced batch and without sorting."""
    key, counter = s.game.key[g], s.game.match[g] << 24 ^ number
    cards = shuffle.cards_in(t.deck)[:, None]
    hashes = shuffle.card_hash(
        shuffle.mix(key.astype(jnp.uint64), counter.astype(jnp.uint64)), jnp.asarray(cards)
    )
    # Card by card, because XLA would put all the pairs in memory before it sums along an axis.
    hashes = stored(hashes)
    lower = [(other < hashes).astype(jnp.int64) for other in hashes]
    positions = stored(sum(lower[1:], lower[0]))
    cards = cards.astype(np.int64)
    for player in range(t.players):
        theirs = (player * size <= positions) & (positions < (player + 1) * size)
        s.player.dealt[g + player] = jnp.where(theirs, 1 << cards, 0).sum(axis=0)
    later = positions - t.players * size
    odd = (later >= 0) & (later < t.odd_cards)
    return jnp.where(odd, cards << 6 * later.clip(0, 7), 0).sum(axis=0)


def _all_legal(s: State, t: Setup, g: Rows) -> jax.Array:
    """Return whether each of the table's actions is legal, shape (N, actions)."""
    return traced(legal.is_legal)(s, t, g, jnp.arange(t.actions, dtype=jnp.int64)[:, None]).T


def _put_legal(s: State, t: Setup, g: Rows, out: Written, row: int, width: int) -> None:
    out.whole = jnp.pad(_all_legal(s, t, g), ((0, 0), (0, width - t.actions))).astype(jnp.int8)


def _only_legal(s: State, t: Setup, g: Rows) -> jax.Array:
    found = _all_legal(s, t, g)
    # In 32 bits, since a caller's own `jit` lowers this where there are no wider ones.
    first = jax.lax.argmax(found, 1, jnp.int32).astype(jnp.int64)
    return jnp.where(found.sum(axis=1) == 1, first, -1)


def _note_ending(s: State, t: Setup, deals: Deals, g: Rows, restart: bool) -> None:
    """Only note a hand's end. It is rare and most of the work, so the caller runs it apart."""
    vars(s.game)["ending"] = g.mask


_OPERATIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    ops.where: _where,
    ops.some: lambda condition: not _known(condition) or condition,
    ops.those: _those,
    ops.first_row: lambda g, players: g,
    ops.by_rank: lambda chair, rank: (chair, rank),
    ops.each: lambda count, g: range(count),
    ops.lookup: _lookup,
    ops.bit_length: lambda word: 64 - jax.lax.clz(jnp.asarray(word, jnp.int64)),
    ops.put_bits: lambda out, row, at, word, width: out.put(at, word, 1, width),
    put_sets: lambda out, row, at, counts, width: out.put(at, sets_from_counts(counts), 1, width),
    ops.put_nibbles: lambda out, row, at, word: out.put(at, word, 4, 16),
    ops.put_number: lambda out, row, at, number: out.put(at, number, 8, 1),
    ops.put_seats: _put_seats,
    ops.get_bits: lambda rows, row, at, width: _word(rows[:, at : at + width], 1),
    ops.get_nibbles: lambda rows, row, at: _word(rows[:, at : at + 13], 4),
    ops.get_number: lambda rows, row, at: rows[:, at].astype(jnp.int64),
    ops.clear_public: _clear_public,
    listing.put_legal: _put_legal,
    listing.only_legal: _only_legal,
    shuffle.deal_piles: _deal_piles,
    play_rules.in_force: lambda s, t, g, rule: (
        play_rules.in_force(s, t, g, rule) if t.possible_rules & rule else NEVER
    ),
    turn.end_hand: _note_ending,
}


class _Names(dict):
    """A module's globals, in which each portable function and operation is its traced version."""

    def __init__(self, names: dict[str, Any]) -> None:
        super().__init__(__builtins__=names["__builtins__"])
        self.names = names

    def __missing__(self, name: str) -> Any:
        value = self.names[name]
        if isinstance(value, types.FunctionType):
            return _OPERATIONS.get(value) or (traced(value) if value in ops.PORTABLE else value)
        return value


@functools.cache
def traced(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a portable function's twin, which calls JAX's operations."""
    return types.FunctionType(function.__code__, _Names(function.__globals__), function.__name__)


def per_game(batched: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of one game from one of a batch, which runs as written under `vmap`.

    Only its inside has 64-bit values, so the caller's program may stay at 32.
    """

    @jax.jit
    def wide(*arguments: Any) -> Any:
        with (
            jax.enable_x64(True),
            jax.numpy_rank_promotion("allow"),
            jax.numpy_dtype_promotion("standard"),
        ):
            return batched(*arguments)

    many = jax.custom_batching.custom_vmap(wide)

    @many.def_vmap
    def merged(size: int, is_batched: Any, *arguments: Any) -> Any:
        def merge(x: jax.Array, has_axis: bool) -> jax.Array:
            x = x if has_axis else jnp.broadcast_to(x, (size, *x.shape))
            return x.reshape(size * x.shape[1], *x.shape[2:])

        results = many(*jax.tree.map(merge, list(arguments), is_batched))
        results = jax.tree.map(lambda x: x.reshape(size, len(x) // size, *x.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    def one(*arguments: Any) -> Any:
        results = many(*jax.tree.map(lambda x: jnp.asarray(x)[None], arguments))
        return jax.tree.map(lambda x: x[0], results)

    return one
