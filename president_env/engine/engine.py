"""`Engine`: many whole matches, stepped together or in any part."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from president_env.backends.base import Backend
from president_env.backends.choice import choose_backend, runs_on_numba
from president_env.backends.numba_backend import NumbaBackend
from president_env.backends.numpy_backend import NumpyBackend
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent, fitted, names_context, needs_history
from president_env.engine.autoplay import Players, has_no_past, play_by_turns, scripts_of
from president_env.engine.checks import GamesLike, Lock, as_actions, as_games, as_integers, as_seats
from president_env.engine.positions import read_hands, read_position
from president_env.engine.refusal import refusal
from president_env.engine.settings import Settings, usable_cores
from president_env.engine.view import EngineView
from president_env.errors import IllegalMoveError, PresidentError, brief, on_off, whole_number
from president_env.options import RulesLike, make_rules, rules_label
from president_env.pickling import Picklable, Stored, rebuild
from president_env.rules.setup import Payoff, Position, RewardLike, make_payoff
from president_env.rules.shuffle import check_seed, game_keys
from president_env.rules.state import GOES_ON, MATCH_ENDED


class Outcome(NamedTuple):
    """What a step did, row by row, before any match restarted.

    Attributes:
        hand_ended: shape (N,).
        places: by player, 0 for the President; -1 where no hand ended. Shape (N, players).
        scores: by player, with that hand's points. Shape (N, players).
    """

    hand_ended: np.ndarray
    places: np.ndarray
    scores: np.ndarray

    def __reduce__(self) -> tuple[object, ...]:
        return rebuild, ("Outcome", *self)


class Engine(EngineView, Picklable):
    """A batch of matches. The environments, the arena, the search and the trainers all run on it.

    Where a method takes `games`, it works on those alone, at a cost in proportion, and has a row
    for each in their order. They are game numbers, a slice or a mask; by default the whole batch.
    Every array that it returns is new, bad input changes nothing, and threads take turns.

    Args:
        num_games: how many tables.
        rules: a preset's name, a TOML file or a `Rules`. Further keywords override its options.
        seed: with a game's number, fixes all its deals. None draws a fresh seed.
        backend: "numpy", "numba", or "auto", which changes over from numpy to numba as soon as the
            machine code is ready. All three play identical games.
        reward: "points", "place", "win", or a number for each place.
        sip_cost: charged for each sip, when the hand ends.
        threads: the most that numba uses on large batches. By default, one for each core.
        autoreset: a finished match restarts within the step. Otherwise it waits for `reset`, with
            no legal move. It is an attribute too, and may be changed between calls.
        skip_forced: each step and reset goes on through the turns that have one legal move. A step
            ends one hand at most, so a hand with no choice at all waits for its last move. It is an
            attribute too.
        history: record the events that `history` gives.
        game_numbers: the number by which each game is dealt; by default 0, 1, 2 and so on. Games
            with one number get the same deals.
        version: of the observations and masks. By default the first that can hold the table:
            0, or 1 with jokers, or 2 with Daihinmin's rules on suits.
    """

    __iter__ = None  # `engine[some]` does not make it a sequence

    def __init__(
        self,
        num_games: int,
        rules: RulesLike = "classic",
        seed: int | None = None,
        backend: str = "auto",
        *,
        reward: RewardLike = "points",
        sip_cost: float = 0.0,
        threads: int | None = None,
        autoreset: bool = True,
        skip_forced: bool = False,
        history: bool = False,
        game_numbers: Sequence[int] | np.ndarray | None = None,
        version: int | None = None,
        **options: Any,
    ) -> None:
        rules, seed = make_rules(rules, **options), check_seed(seed)
        size = whole_number("The number of games", num_games, 1, 2**40)
        threads = whole_number("threads", usable_cores() if threads is None else threads, 1, 4096)
        payoff, history = make_payoff(rules, reward, sip_cost), on_off("history", history)
        self.autoreset = on_off("autoreset", autoreset)
        self.skip_forced = on_off("skip_forced", skip_forced)
        backend, version = choose_backend(backend), encoding_of(rules, version).version
        self._allocate(Settings(rules, payoff, backend, threads, history, version=version), size)
        self._numbers = self._backend.everyone
        if game_numbers is not None:
            self._numbers = as_integers("game_numbers", game_numbers)
            if self._numbers.shape != (size,) or self._numbers.min() < 0:
                raise PresidentError(f"game_numbers needs {size:,} numbers, from 0 up.")
        self._keys = game_keys(seed, self._numbers)  # what `reset` deals from
        self._begin(self._backend.everyone, self._keys, 0)

    def _allocate(self, settings: Settings, size: int) -> None:
        self._use(settings, settings.make_backend(size))
        self._lock = Lock()
        self._contexts: Players | None = None  # made when `play` first needs them
        # The latest step's games, until their outcome is read out of the state.
        self._stepped: np.ndarray | Outcome | None = None

    def _use(self, settings: Settings, backend: Backend) -> None:
        self._settings, self._backend = settings, backend
        self._awaits_numba = settings.backend == "auto" and backend.name == "numpy"

    def _move_games(self, settings: Settings) -> None:
        """Go on with the same games in a new back end."""
        backend = settings.make_backend(self.num_games)
        backend.copy_games(slice(None), self._backend, backend.everyone)
        self._use(settings, backend)

    def _change_over(self) -> None:
        """Move to numba if it is ready. Only calls that play or restart games do so."""
        if runs_on_numba("auto"):
            try:
                self._move_games(self._settings)
            except (PresidentError, MemoryError):  # there is no room for the batch twice
                self._awaits_numba = False

    # Playing.

    def step(self, actions: ArrayLike, games: GamesLike = None) -> tuple[np.ndarray, np.ndarray]:
        """Make one move in each game. Return rewards (N, players) and which matches ended (N,).

        An illegal action in any game raises `IllegalMoveError`, and no game changes.
        """
        with self._lock:
            if self._awaits_numba:
                self._change_over()
            backend, games = self._backend, self._games(games, distinct=True)
            actions = as_actions(actions, len(games))
            if (row := backend.first_illegal(games, actions)) >= 0:
                reason = refusal(backend, self.rules, games.item(row), actions.item(row))
                raise IllegalMoveError(f"Game {games[row]}: " * (backend.size > 1) + reason)
            result = backend.step(games, actions, bool(self.autoreset), bool(self.skip_forced))
            self._stepped = games
            if self._contexts:
                self._contexts.tell_listeners(games)
            return result

    def play(
        self, agents: Sequence[Agent], seats: ArrayLike, games: GamesLike = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Let agents move until a hand ends or the turn is the caller's. It counts as one step.

        If an agent fails or plays illegally, no game changes. Under numba, `greedy` and `tips` play
        here several times faster than through `act`.

        Args:
            agents: each with an `act(observations, masks)`. One that names `context` gets it. Its
                history needs `history=True`, unless no game has had a move yet. One with an
                `end_hand` is told of each hand, also if a later `step` is what ends it.
            seats: by game and player, an index into `agents`, or -1 for a seat of the caller's.
        """
        with self._lock:
            if self._awaits_numba:
                self._change_over()
            backend, games = self._backend, self._games(games, distinct=True)
            seats = as_seats(seats, (len(games), self.rules.players), len(agents))
            agents = [fitted(agent, self.rules) for agent in agents]
            if self._contexts:
                self._contexts.listen((), seats, games)
            if isinstance(backend, NumbaBackend) and (scripts := scripts_of(agents, self.rules)):
                restart, skip_forced = bool(self.autoreset), bool(self.skip_forced)
                result = backend.play(games, scripts, seats, restart, skip_forced)
            else:
                result = self._play_by_turns(agents, seats, games)
            self._stepped = games
            return result

    def _play_by_turns(
        self, agents: Sequence[Agent], seats: np.ndarray, games: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Do what `play` does through each agent's `act`, and undo it all if one fails."""
        remember = [names_context(agent.act) for agent in agents]
        if any(map(needs_history, agents)) and not self.has_history and has_no_past(self):
            self.start_history()
        if any(hasattr(agent, "end_hand") for agent in agents):
            self._observers(None, games, of_history=True)  # it raises now, and not after a move
        self._contexts = self._contexts or Players(self)
        self._contexts.listen(agents, seats, games)
        saved, outcome = self[games] if len(games) else None, self._settle_outcome()
        try:
            rewards, ended = play_by_turns(self._contexts, agents, remember, seats, games)
        except BaseException:
            if saved:
                self[games] = saved
            self._stepped = outcome
            raise
        self._backend.s.game.ended[games] = ended
        return rewards, ended == MATCH_ENDED

    def _forget_contexts(self, games: np.ndarray) -> None:
        """Void what agents remember of these games, which were restarted or replaced."""
        if self._contexts:
            self._contexts.sit_down(games)

    @property
    def outcome(self) -> Outcome:
        """The `Outcome` of the latest step. A reset in between does not change it."""
        with self._lock:
            outcome = self._settle_outcome()
            if outcome is None:
                raise PresidentError("There is no outcome before the first step.")
            return Outcome(outcome.hand_ended.copy(), outcome.places.copy(), outcome.scores.copy())

    @property
    def hand_ended(self) -> np.ndarray:
        """Whether the latest step ended a hand, shape (N,). It is quicker than `outcome`."""
        with self._lock:
            if isinstance(self._stepped, np.ndarray):
                return self._backend.s.game.ended[self._stepped] != GOES_ON
            return self.outcome.hand_ended

    def _settle_outcome(self) -> Outcome | None:
        """Read it out of the state, before anything but a step changes that."""
        if not isinstance(self._stepped, np.ndarray):
            return self._stepped
        games = self._stepped
        places, scores = np.empty((2, len(games), self.rules.players), np.int64)
        self._backend.outcome(games, places.reshape(-1), scores.reshape(-1))
        self._stepped = Outcome(self.hand_ended, places, scores)
        return self._stepped

    def reset(
        self,
        seed: int | Sequence[int | None] | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        games: GamesLike = None,
    ) -> None:
        """Start new matches: the seed's first, or with no seed the next.

        Args:
            seed: one for all, or a list with one for each game, which is then dealt as game 0 of
                that seed. None in the list means that game's next match.
            options: a position, which starts every match until the whole batch is reset again.
            games: only these start. The position belongs to the whole batch, and stays as it is.
        """
        with self._lock:
            if self._awaits_numba:
                self._change_over()
            position, whole = read_position(options, self.rules), games is None
            games, s = self._games(games, distinct=True), self._backend.s.game
            if not whole and position not in (Position(), self._settings.position):
                raise PresidentError("A position is for the whole batch: reset all games to it.")
            if whole:
                keys, matches = self._keys.copy(), np.full(len(games), s.match.max(initial=-1) + 1)
            else:
                keys, matches = s.key[games], s.match[games] + 1
            if seed is not None:
                seeded, fresh = self._keys_for(seed, games)
                keys[seeded], matches[seeded], self._keys[games[seeded]] = fresh, 0, fresh
            if whole and position != self._settings.position:
                self._settings = dataclasses.replace(self._settings, position=position)
                self._backend.configure(*self._settings.arrays)
            self._settle_outcome()
            self._begin(games, keys, matches)

    def deal(
        self,
        hands: ArrayLike,
        leader: int | None = None,
        games: GamesLike = None,
        *,
        seating: Sequence[int] | None = None,
    ) -> None:
        """Start each game's match again with its own cards, in the shape that `hands()` gives.

        Args:
            leader: who leads, with any set. By default the rules say.
            seating: the players in turn order, likewise.
        """
        with self._lock:
            games = self._games(games, distinct=True)
            words, start = read_hands(hands, len(games), leader, seating, self.rules)
            settings = dataclasses.replace(self._settings, backend="numpy", position=start)
            dealt = settings.make_backend(len(games))
            assert isinstance(dealt, NumpyBackend)
            dealt.copy_games(slice(None), self._backend, games)
            dealt.begin_with(words, bool(self.skip_forced))
            self._settle_outcome()
            self._backend.copy_games(games, dealt, dealt.everyone)
            self._forget_contexts(games)

    def _keys_for(self, seed: Any, games: np.ndarray) -> tuple[Any, np.ndarray]:
        """Return the rows that get a seed, and their keys."""
        if not isinstance(seed, list | tuple | range) and np.ndim(seed) != 1:
            return slice(None), game_keys(check_seed(seed), self._numbers[games])
        if len(seed) != len(games):
            raise PresidentError(f"Give one seed, or one for each of the {len(games)} games.")
        rows = [row for row, one in enumerate(seed) if one is not None]
        keys = [game_keys(check_seed(seed[row]), np.zeros(1)).item() for row in rows]
        return rows, np.array(keys, np.int64)

    def _begin(self, games: np.ndarray, keys: np.ndarray, matches: np.ndarray | int) -> None:
        self._backend.s.game.key[games], self._backend.s.game.match[games] = keys, matches
        self._backend.begin(games, bool(self.skip_forced))
        self._forget_contexts(games)

    def start_history(self) -> None:
        """Record events from now on, if it does not yet. A hand in progress lacks its past."""
        with self._lock:
            if not self._settings.history:
                self._move_games(dataclasses.replace(self._settings, history=True))

    # Copying and restoring.

    def __getitem__(self, games: GamesLike) -> "Engine":
        """Return an independent copy of these games and their future. They may repeat."""
        with self._lock:
            games, copy = as_games(games, self.num_games), type(self).__new__(type(self))
            copy._allocate(self._settings, len(games))
            copy._backend.copy_games(slice(None), self._backend, games)
            copy._numbers, copy._keys = self._numbers[games], self._keys[games]
            copy.autoreset, copy.skip_forced = self.autoreset, self.skip_forced
            return copy

    def __setitem__(self, games: GamesLike, saved: "Engine") -> None:
        """Put the games of `saved` in the place of these: one for each, or its only one in all.

        They bring their cards, scores, history and future deals, and take this engine's settings.
        """
        if not isinstance(saved, Engine):
            raise PresidentError(f"Games are restored from an Engine, not {brief(saved)}.")
        first, second = sorted((self, saved), key=id)  # one order, or two threads could deadlock
        with first._lock, second._lock:
            games = as_games(games, self.num_games, distinct=True)
            if saved.num_games not in (1, len(games)):
                raise PresidentError(f"{saved.num_games} games cannot replace {len(games)}.")
            self._check_fits(saved)
            self._settle_outcome()
            self._backend.copy_games(games, saved._backend, saved._backend.everyone)
            self._forget_contexts(games)

    def _check_fits(self, saved: "Engine") -> None:
        ours, theirs = self._settings, saved._settings
        if ours is theirs:
            return
        if ours.rules != theirs.rules:
            labels = rules_label(theirs.rules), rules_label(ours.rules)
            raise PresidentError("Games under the rules '{}' do not fit '{}'.".format(*labels))
        if ours.history and not theirs.history:
            raise PresidentError("These games have no history, and this engine records it.")
        dealt = saved._backend.s.game.hand.min(initial=2**30) + 1
        if not np.array_equal(ours.arrays[1][dealt:], theirs.arrays[1][dealt:]):
            raise PresidentError("These games have other fixed deals to come than this engine.")

    def _state(self) -> Stored:
        """Return its games as plain values and named arrays, the same for any back end."""
        with self._lock:
            settings, outcome = self._settings, self._settle_outcome()
            return {
                "environment_version": self.version,
                **{name: getattr(settings, name) for name in ("rules", "backend", "threads")},
                "payoff": tuple(settings.payoff),
                "position": vars(settings.position),
                "modes": (self.autoreset, self.skip_forced),
                "numbers": self._numbers.copy(),
                "keys": self._keys.copy(),
                "outcome": None if outcome is None else tuple(outcome),
                "fields": {name: array.copy() for name, array in self._backend.fields().items()},
                "log": self._backend.log.copy() if settings.history else None,
            }

    def _restore(self, state: Stored) -> None:
        # The back ends agree, so a pickle opens without numba.
        backend = choose_backend("numpy" if state["backend"] == "numpy" else "auto")
        settings = Settings(
            rules=state["rules"],
            payoff=Payoff(*state["payoff"]),
            backend=backend,
            threads=state["threads"],
            history=state["log"] is not None,
            position=Position(**state["position"]),
            version=state["environment_version"],
        )
        self._allocate(settings, len(state["keys"]))
        self._numbers, self._keys = state["numbers"], state["keys"]
        self.autoreset, self.skip_forced = state["modes"]
        self._stepped = state["outcome"] and Outcome(*state["outcome"])
        fields = self._backend.fields()
        for name, values in state["fields"].items():
            fields[name][:] = values
        if settings.history:
            self._backend.log[:] = state["log"]


def backend_of(engine: Engine) -> Backend:
    """Return the unchecked state, for the rest of this folder: `Game` and sampled worlds.

    Ask again after a step or a reset, in which `auto` may change over.
    """
    return engine._backend


def change_over(engine: Engine) -> None:
    """Let `auto` move to numba if that is ready, for a caller that steps the back end itself."""
    if engine._awaits_numba:
        engine._change_over()


def blank_engine(settings: Settings, size: int, seed: int) -> Engine:
    """Make an engine whose games the caller must fill in."""
    engine = Engine.__new__(Engine)
    engine._allocate(settings, size)
    engine._numbers = engine._backend.everyone
    engine._keys = game_keys(seed, engine._numbers)
    engine.autoreset, engine.skip_forced = True, False
    return engine
