"""`Engine`: many whole matches, stepped together."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from president_env.engine.tables import Tables
from president_env.errors import whole_number
from president_env.options import Rules, RulesLike, make_rules
from president_env.rules.cards import card_flags
from president_env.rules.setup import read_position
from president_env.rules.shuffle import check_seed
from president_env.rules.turn import MATCH_ENDED


class Engine:
    """A batch of matches. Each step is one turn in every game; a finished match restarts at once.

    Args:
        num_games: how many tables.
        rules: a preset's name, a TOML file or a `Rules`. Further keywords override its options.
        seed: with a game's number, fixes all its deals. None draws a fresh seed.
        backend: "numpy", "numba", or "auto" for numba where it is installed.
        reward: "points", "place" or "win".
        sip_cost: charged for each sip, when the hand ends.
        threads: the most that numba uses on large batches. By default, one for each core.

    Every array that it returns is new.
    """

    def __init__(
        self,
        num_games: int,
        rules: RulesLike = "classic",
        seed: int | None = None,
        backend: str = "auto",
        *,
        reward: str = "points",
        sip_cost: float = 0.0,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        rules, self._seed = make_rules(rules, **options), check_seed(seed)
        self._tables = Tables(num_games, rules, backend, reward, sip_cost, threads)
        self._tables.start(self._seed)

    @classmethod
    def _on(cls, tables: Tables, seed: int) -> "Engine":
        engine = cls.__new__(cls)
        engine._tables, engine._seed = tables, seed
        return engine

    @property
    def num_games(self) -> int:
        return self._tables.size

    @property
    def rules(self) -> Rules:
        return self._tables.rules

    @property
    def backend(self) -> str:
        return self._tables.backend_name

    @property
    def player(self) -> np.ndarray:
        """Who acts, shape (N,)."""
        return np.array(self._tables.s.game.actor, np.int64)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start new matches. A position in `options` starts every match until the next reset."""
        position = read_position(options, self.rules.players)
        match = int(self._tables.s.game.match.max()) + 1
        if seed is not None:
            self._seed, match = check_seed(seed), 0
        self._tables.start(self._seed, match=match, position=position)

    def observe(self, player: int | None = None) -> np.ndarray:
        """What `player` sees, shape (N, D). By default, whoever acts."""
        seer = -1 if player is None else whole_number("player", player, 0, self.rules.players - 1)
        return self._tables.observe(self._tables.everyone, seer)

    def action_mask(self) -> np.ndarray:
        """The legal actions of whoever acts, shape (N, A)."""
        return self._tables.masks(self._tables.everyone)

    def hands(self) -> np.ndarray:
        """Who holds card `4 * rank + suit`, shape (N, players, 52). Privileged: not for agents."""
        s = self._tables.s
        shape = self.num_games, self.rules.players
        words = np.take_along_axis(s.seat.hand.reshape(shape), s.player.seat.reshape(shape), axis=1)
        return card_flags(words).view(np.int8)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """Make one move in every game. Returns rewards (N, players) and which matches ended (N,).

        An illegal action in any game raises `IllegalMoveError`, and no game changes.
        """
        tables = self._tables
        actions = tables.checked(tables.everyone, actions)
        rewards, ended = tables.outcomes()
        tables.step(tables.everyone, actions, rewards, ended, restart=True)
        return rewards, ended == MATCH_ENDED
