"""The rules traced by JAX, on a batch whose games are rows of uint32. Imports JAX."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from president_env.backends.base import Backend, attributes
from president_env.backends.jax_state import Columns, Layout, Traced, Words
from president_env.backends.tracing import NEVER, Factor, Rows, Table, Written, traced
from president_env.encoding.fields import Encoding
from president_env.encoding.versions import starts, write_mask, write_observation
from president_env.rules.legal import find_legal, is_legal
from president_env.rules.state import GOES_ON, MATCH_ENDED, OVER, PUBLIC, field_names
from president_env.rules.turn import begin, end_hand, forced_move, take_turn

# A batch's games are gathered in this many parts, for work that only some of them need.
ENDING_PARTS, FORCED_PARTS = 48, 4


class FixedDeals:
    """A position's `Deals` (hands, players), which traced numbers may index."""

    def __init__(self, words: np.ndarray) -> None:
        self.words = words

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: tuple[jax.Array, int]) -> jax.Array:
        return jnp.asarray(self.words).at[index].get(mode="clip")


class JaxBackend:
    """The rules as functions of a batch's `words`. They must run with 64-bit values."""

    def __init__(
        self,
        setup: np.ndarray,
        deals: np.ndarray,
        encoding: Encoding,
        restart: bool,
        skip_forced: bool,
    ) -> None:
        def traceable(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return Table(value)
            if isinstance(value, float) and value:
                return Factor(value)
            return NEVER if value is False else value

        self.t = SimpleNamespace(**{k: traceable(v) for k, v in vars(attributes(setup)).items()})
        self.encoding, self.at = encoding, attributes(starts(encoding))
        self.layout = Layout(self.t.players, self.t.log_size, encoding.suits)
        self.deals, self.restart, self.skip_forced = FixedDeals(deals), restart, skip_forced

    def open(self, batch: Words | Columns) -> tuple[Traced, Rows]:
        """Return the state, and all its games."""
        batch = batch if isinstance(batch, Columns) else self.layout.to_columns(batch)
        return self.layout.unpack(batch), Rows(jnp.ones(len(batch.log), bool))

    def begin(self, keys: jax.Array) -> Columns:
        """Start the first match of each of these keys (N,)."""
        s, g = self.open(tuple(jnp.zeros((len(keys), n), jnp.uint32) for n in self.layout.widths))
        s.game.key[g] = keys
        traced(begin)(s, self.t, self.deals, g)
        if self.skip_forced:
            forced = traced(forced_move)(s, self.t, g)
            s, g = self.open(self._play_on(self.layout.pack(s), forced, False))
        s.game.ended[g] = GOES_ON  # no step has ended a match, as `has_restarted` would think
        return self.layout.pack(s)

    def adopt(self, source: Backend) -> Words:
        """Take over the games of another back end, where they stand. This is not traced."""
        fields = source.fields()
        public = np.ascontiguousarray(fields.pop("seat.public")).view(PUBLIC)[..., 0]
        for name in field_names(PUBLIC):
            by_rank = public[name].ndim == 3
            fields[f"seat.{name}"] = public[name] @ 16 ** np.arange(13) if by_rank else public[name]
        fields["game.ended"] = np.full(source.size, GOES_ON)
        rows = {name: values.reshape(source.size, -1) for name, values in fields.items()}
        logs = [source.log.astype(np.uint32)] * self.layout.has_log
        return tuple(map(jnp.asarray, (*self.layout.blocks_of(rows), *logs)))

    def hidden(self, words: Words, players: jax.Array) -> jax.Array:
        """Return the cards (N, players, 52 or 54) by seat, counted from these players (N,)."""
        (s, g), n = self.open(words), self.t.players
        hands = [s.seat.hand[g + (s.player.seat[g + players] + k) % n] for k in range(n)]
        cards = jnp.arange(52 + 2 * self.encoding.jokers)
        return (jnp.stack(hands, axis=1)[..., None] >> cards & 1).astype(jnp.int8)

    def step(self, words: Words, actions: jax.Array) -> tuple[Columns, jax.Array]:
        """Return the next state, and which actions (N,) were legal. Only those games have moved."""
        (s, g), actions = self.open(words), actions.astype(jnp.int64)
        inside = (actions >= 0) & (actions < self.t.actions)
        legal = inside & traced(is_legal)(s, self.t, g, actions * inside)
        s.game.ended[g] = GOES_ON
        if self.skip_forced:
            actions = jnp.where(legal, actions, -1)
            return self._play_on(self.layout.pack(s), actions, self.restart), legal
        return self._take_turn(s, Rows(legal), actions * legal, self.restart), legal

    def has_restarted(self, words: Words) -> jax.Array:
        """Return whether the latest step ended a match and began the next, shape (N,)."""
        s, g = self.open(words)
        return (s.game.ended[g] == MATCH_ENDED) & self.restart

    def _take_turn(self, s: Traced, g: Rows, actions: jax.Array, restart: bool) -> Columns:
        def end(batch: Columns, _: jax.Array) -> tuple[Columns, jax.Array]:
            s, g = self.open(batch)
            traced(end_hand)(s, self.t, self.deals, g, restart)
            traced(find_legal)(s, self.t, g)
            return self.layout.pack(s), g * 0 - 1

        traced(take_turn)(s, self.t, self.deals, g, actions, restart)
        return _until_done(end, self.layout.pack(s), jnp.where(s.game.ending, 0, -1), ENDING_PARTS)

    def _play_on(self, batch: Columns, actions: jax.Array, restart: bool) -> Columns:
        """Make the moves that are not -1, and then the forced ones."""

        def move(batch: Columns, actions: jax.Array) -> tuple[Columns, jax.Array]:
            s, _ = self.open(batch)
            batch = self._take_turn(s, Rows(actions >= 0), actions.clip(0), restart)
            s, g = self.open(batch)
            return batch, traced(forced_move)(s, self.t, g)

        return _until_done(move, batch, actions, FORCED_PARTS)

    def observe(self, batch: Words | Columns, players: jax.Array | None = None) -> jax.Array:
        """Return what `players` (N,) see, shape (N, D). By default it is whoever acts."""
        s, g = self.open(batch)
        out = Written(len(g.mask))
        seat = s.game.turn[g] if players is None else s.player.seat[g + players]
        traced(write_observation)(s, self.t, self.at, g, seat, out, 0)
        return out.rows(self.encoding.size)

    def report(self, batch: Columns) -> dict[str, Any]:
        """Return what a step gives out, by the names of the environment's `State`."""
        (s, g), out = self.open(batch), Written(len(batch.log))
        traced(write_mask)(s, self.t, self.at, g, out, 0)
        over, ended = s.game.phase[g] == OVER, s.game.ended[g]
        rewards = jnp.stack([s.player.reward[g + p] for p in range(self.t.players)], axis=1)
        return {
            "observation": self.observe(batch),
            # As in Pgx, so that a softmax over the legal actions of a finished match is finite.
            "legal_action_mask": (out.rows(self.encoding.actions) != 0) | over[:, None],
            "current_player": s.game.actor[g].astype(jnp.int32),
            "rewards": jnp.where((ended != GOES_ON)[:, None], rewards, 0).astype(jnp.float32),
            "terminated": over | (ended == MATCH_ENDED),
            "hand_ended": ended != GOES_ON,
            "words": self.layout.to_rows(batch),
        }


def _until_done(
    work: Callable[[Columns, jax.Array], tuple[Columns, jax.Array]],
    batch: Columns,
    tasks: jax.Array,
    parts: int,
) -> Columns:
    """Gather games whose task is not -1, a part of the batch at a time. `work` gives their next."""
    size = -(-len(tasks) // parts)

    def some_more(carried: tuple[Columns, jax.Array]) -> tuple[Columns, jax.Array]:
        (words, log), tasks = carried
        (games,) = jnp.nonzero(tasks >= 0, size=size, fill_value=len(tasks))
        some = Columns(words.at[:, games].get(mode="clip"), log.at[games].get(mode="clip"))
        done, next_tasks = work(some, tasks.take(games, fill_value=-1))
        words = words.at[:, games].set(done.words, mode="drop")
        log = log.at[games].set(done.log, mode="drop")
        return Columns(words, log), tasks.at[games].set(next_tasks, mode="drop")

    carried = batch, tasks.astype(jnp.int64)
    return jax.lax.while_loop(lambda carried: (carried[1] >= 0).any(), some_more, carried)[0]
