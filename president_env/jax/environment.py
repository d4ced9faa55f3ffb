"""One match as pure functions, for `jit`, `vmap` and `scan`."""

import copy
import dataclasses
import functools
import importlib.util
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from president_env.backends.jax_backend import JaxBackend
from president_env.backends.jax_state import Columns, Words
from president_env.backends.tracing import per_game
from president_env.encoding.history import event_columns, is_told
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import Engine, backend_of
from president_env.engine.positions import read_position
from president_env.errors import PresidentError, on_off, whole_number
from president_env.options import Rules, RulesLike, make_rules
from president_env.pickling import Picklable
from president_env.rules.events import HAND_SLOT, HEADER, NEXT_SLOT
from president_env.rules.setup import RewardLike, make_payoff, make_setup
from president_env.rules.shuffle import check_seed, key_of_game, seed_word


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State(Picklable):
    """One match, and what its latest step gave out.

    Attributes:
        observation: what the player to act sees, as int8.
        legal_action_mask: booleans. As in Pgx, all are true once the match is over.
        current_player: who is to act.
        rewards: by player, for the latest step.
        terminated: the match is over; with `autoreset`, the latest step ended one.
        truncated: false until you set it, as for a time limit. The match then stays as it is.
        hand_ended: the latest step ended a hand.
        illegal_action: the latest action was illegal, and so nothing moved.
        words: the whole position, with all hands. Privileged: not for agents.
    """

    observation: jax.Array
    legal_action_mask: jax.Array
    current_player: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    hand_ended: jax.Array
    illegal_action: jax.Array
    words: Words

    def replace(self, **changes: Any) -> "State":
        """Return a copy with these fields changed.

        Pgx's `auto_reset` moves a match's last `rewards` and `terminated` into a new state. So
        where both are given, `hand_ended` follows `terminated` unless it is given too.
        """
        if {"rewards", "terminated"} <= changes.keys():
            changes.setdefault("hand_ended", changes["terminated"])
        return dataclasses.replace(self, **changes)


def _register_with_flax() -> None:
    from flax import serialization

    def restore(state: State, stored: dict[str, Any]) -> State:
        return State(**serialization.from_state_dict(vars(state), stored))

    serialization.register_serialization_state(
        State, lambda state: serialization.to_state_dict(vars(state)), restore
    )


if importlib.util.find_spec("flax"):
    _register_with_flax()


class Env:
    """What `make` returns. Its methods are for one game: use `jax.vmap` for a batch.

    Attributes:
        rules: of the table.
        num_players: as in Pgx, like `num_actions` and `observation_shape`.
        version: of the observations and masks.
    """

    def __init__(self, rules: Rules, backend: JaxBackend, settings: dict[str, Any]) -> None:
        self._settings = settings  # the keywords of `make`
        self.rules, self.num_players, self._backend = rules, rules.players, backend
        self.version, self.num_actions = backend.encoding.version, backend.encoding.actions
        self.observation_shape = (backend.encoding.size,)
        self._init, self._from_seed = per_game(self._init_all), per_game(self._all_from_seed)
        self._step, self._history = per_game(self._step_all), per_game(self._histories)
        self._observe, self._hidden = per_game(backend.observe), per_game(backend.hidden)
        self._resume = per_game(self._resume_all)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(make, **self._settings), (self.rules,)

    def init(self, key: jax.Array) -> State:
        """Start a new match, with all its deals fixed by this random key."""
        return self._init(jax.random.bits(key, (2,), jnp.uint32))

    def init_from_seed(self, seed: Any, game: Any = 0) -> State:
        """Start the match that `Engine(n, seed=seed)` deals to this game. Restarts agree too."""
        if not isinstance(seed, jax.Array):
            seed = seed_word(check_seed(seed))
        if not isinstance(game, jax.Array):
            game = whole_number("game", game, 0, 2**63 - 1)
        return self._from_seed(_halves(seed), _halves(game))

    def from_engine(self, engine: Engine) -> State:
        """Return an engine's games as a batch of states, as they stand and with their deals.

        So anything that an engine can reach is a start: a deal of your own, the middle of a hand,
        or sampled worlds. Call it outside `jit`.
        """
        if not isinstance(engine, Engine) or engine.rules != self.rules:
            raise PresidentError("from_engine takes an Engine with this environment's rules.")
        source = backend_of(engine)
        if self._backend.t.log_size and not engine.has_history:
            raise PresidentError("These games have no history, and this environment records it.")
        dealt = source.s.game.hand.min(initial=2**30) + 1
        if not np.array_equal(source.deals[dealt:], self._backend.deals.words[dealt:]):
            raise PresidentError("These games have fixed deals to come: give make that position.")
        return jax.vmap(self._resume)(self._backend.adopt(source))

    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """Make a move. `key` is not used, since the state has its deals.

        Traced code cannot raise, so an illegal action moves nothing, pays nothing and sets
        `illegal_action`. A match that is over stays so, whatever the action. So does one whose
        `truncated` or `terminated` you have set, even with `autoreset`.
        """
        action = jnp.asarray(action)
        if action.shape or state.rewards.ndim != 1 or not jnp.issubdtype(action.dtype, jnp.integer):
            raise PresidentError("step takes one game and one integer. For a batch, use jax.vmap.")
        return self._step(self._own(state), action, state.terminated, state.truncated)

    def observe(self, state: State, player_id: Any = None) -> jax.Array:
        """Return what a player sees, shape (D,). By default it is whoever acts."""
        return self._observe(self._own(state), self._player(state, player_id))

    def history(self, state: State, player_id: Any = None) -> jax.Array:
        """Return the hand so far (T, k), as in `Engine.history`. This needs `history=True`."""
        if not self._backend.t.log_size:
            raise PresidentError("This environment records no history: make it with history=True.")
        return self._history(self._own(state), self._player(state, player_id))

    def hidden(self, state: State, player_id: Any = None) -> jax.Array:
        """Return all hands (players, cards) by seat from a player's. This is privileged."""
        return self._hidden(self._own(state), self._player(state, player_id))

    def _own(self, state: State) -> Words:
        if [block.shape for block in state.words] != [(n,) for n in self._backend.layout.widths]:
            raise PresidentError("This is not the state of one game of this environment.")
        return state.words

    def _player(self, state: State, player: Any) -> Any:
        if player is None or isinstance(player, jax.Array):
            return state.current_player if player is None else player
        return whole_number("player_id", player, 0, self.num_players - 1)

    def _init_all(self, keys: jax.Array) -> State:
        return self._begin(_whole(keys))

    def _all_from_seed(self, seeds: jax.Array, games: jax.Array) -> State:
        return self._begin(key_of_game(_whole(seeds), _whole(games)))

    def _begin(self, keys: jax.Array) -> State:
        return self._first_state(self._backend.begin(keys.astype(jnp.int64)))

    def _resume_all(self, words: Words) -> State:
        return self._first_state(self._backend.layout.to_columns(words))

    def _first_state(self, batch: Columns) -> State:
        no = jnp.zeros(len(batch.log), bool)
        return State(**self._backend.report(batch), truncated=no, illegal_action=no)

    def _step_all(
        self, words: Words, actions: jax.Array, terminated: jax.Array, truncated: jax.Array
    ) -> State:
        # With autoreset, the `terminated` that a step gave out belongs to the match before.
        terminated = terminated.astype(bool) & ~self._backend.has_restarted(words)
        stopped = terminated | (truncated := truncated.astype(bool))
        batch, legal = self._backend.step(words, jnp.where(stopped, -1, actions.astype(jnp.int64)))
        told = self._backend.report(batch)
        told["terminated"] |= terminated
        told["legal_action_mask"] |= terminated[:, None]
        illegal = ~legal & ~told["terminated"] & ~truncated
        return State(**told, truncated=truncated, illegal_action=illegal)

    def _histories(self, words: Words, players: jax.Array) -> jax.Array:
        """Return the histories (N, T, k) of a batch, as `write_history` does in numpy."""
        (s, g), encoding = self._backend.open(words), self._backend.encoding
        log = s.log.words.astype(jnp.int32)
        ring, first = log.shape[1] - HEADER, log[:, HAND_SLOT, None]
        events = jnp.take_along_axis(log, HEADER + (first + jnp.arange(ring)) % ring, axis=1)
        told = (jnp.arange(ring) < (log[:, NEXT_SLOT, None] - first) % ring) & is_told(events)
        later = told.sum(axis=1, keepdims=True) - told.cumsum(axis=1)
        told &= later < encoding.history_length  # as in `write_history`, the oldest go first
        order = jnp.argsort(~told, axis=1, stable=True)[:, : encoding.history_length]
        events, told = (jnp.take_along_axis(x, order, axis=1) for x in (events, told))
        seats = jnp.stack([s.player.seat[g + p] for p in range(self.num_players)], axis=1)
        seats = (seats - s.player.seat[g + players][:, None]) % self.num_players
        rows = jnp.arange(len(log))[:, None]
        found = event_columns(encoding, self.rules.blind_tribute, events, seats, rows, jnp)
        padding = (0, 0), (0, encoding.history_length - found.shape[1]), (0, 0)
        return jnp.pad(jnp.where(told[..., None], found, -1), padding, constant_values=-1)


def _halves(number: Any) -> Any:
    """Split 64 bits into two uint32, which pass through a 32-bit program."""
    if isinstance(number, jax.Array):
        high = number >> 32 if number.dtype.itemsize == 8 else number * 0
        return jnp.stack([number, high]).astype(jnp.uint32)
    return np.array(divmod(number, 2**32)[::-1], np.uint32)


def _whole(halves: jax.Array) -> jax.Array:
    return halves[:, 0].astype(jnp.uint64) | halves[:, 1].astype(jnp.uint64) << 32


def make(
    rules: RulesLike = "classic",
    *,
    reward: RewardLike = "points",
    sip_cost: float = 0.0,
    autoreset: bool = False,
    skip_forced: bool = False,
    history: bool = False,
    version: int | None = None,
    position: Mapping[str, Any] | None = None,
    **options: Any,
) -> Env:
    """Make an environment. It takes `Engine`'s arguments, but a finished match stays finished.

    With `autoreset` it restarts within the step, which costs far less than `init` at every step.
    Every match starts from `position`, which is what `Engine.reset` takes as its options.
    """
    rules = make_rules(rules, **options)
    payoff, start = make_payoff(rules, reward, sip_cost), read_position(position, rules)
    setup = make_setup(rules, payoff, start, on_off("history", history))
    modes = on_off("autoreset", autoreset), on_off("skip_forced", skip_forced)
    settings: dict[str, Any] = {"reward": copy.copy(reward), "sip_cost": sip_cost}
    settings |= {"autoreset": autoreset, "skip_forced": skip_forced}
    settings |= {"history": history, "version": version, "position": copy.deepcopy(position)}
    backend = JaxBackend(setup, start.words(rules.players), encoding_of(rules, version), *modes)
    return Env(rules, backend, settings)
