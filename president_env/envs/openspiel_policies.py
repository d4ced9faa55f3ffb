"""Our agents as OpenSpiel's policies, and the other way round. Needs the `openspiel` extra."""

from typing import Any

import numpy as np

from president_env.agents.base import draw_actions
from president_env.agents.registry import AgentLike, entrant
from president_env.agents.seating import Seating
from president_env.encoding.history import HISTORY_COLUMNS
from president_env.encoding.reader import Seen, check_batch
from president_env.engine.asking import Context, fitted
from president_env.envs.openspiel import PresidentGame
from president_env.errors import PresidentError, brief, require
from president_env.options import Rules
from president_env.rules.cards import card_flags

Policy: Any = require("open_spiel.python.policy", "openspiel").Policy


def _ours(game: Any) -> PresidentGame:
    if not isinstance(game, PresidentGame):
        raise PresidentError(f"Expected a game from openspiel_game, not {brief(game)}.")
    return game


class _AgentAsPolicy(Policy):
    def __init__(self, agent: AgentLike, game: PresidentGame) -> None:
        super().__init__(game, list(range(game.rules.players)))
        found = entrant(agent, game.rules)
        self.seated = fitted(found.build(0), game.rules), found.name

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        if len(actions := state.legal_actions()) == 1:
            return {actions[0]: 1.0}
        seating = Seating(state.node.engine()[0], [self.seated])
        probabilities = seating.policy(np.zeros(1, np.int64))[0]
        return {action: probabilities.item(action) for action in actions}


def openspiel_policy(agent: AgentLike, game: Any) -> Any:
    """Wrap one of our agents as an OpenSpiel policy for `game`, asked as `exploitability` asks."""
    return _AgentAsPolicy(agent, _ours(game))


class _PolicyAsAgent:
    """This agent rebuilds an OpenSpiel state from each row's history, and asks the policy."""

    name = "openspiel"

    def __init__(self, policy: Any, game: PresidentGame) -> None:
        self.policy, self.game, self.version = policy, game, game.deals.encoding.version
        self.seed(0)

    @property
    def rules(self) -> Rules:
        return self.game.rules

    def seed(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        return draw_actions(self.probabilities(observations, masks, context), self._rng)

    def probabilities(
        self, observations: np.ndarray, masks: np.ndarray, context: Context
    ) -> np.ndarray:
        deals = self.game.deals
        seen = Seen(deals.encoding, check_batch(deals.encoding, observations, masks)[0])
        probabilities = np.zeros(masks.shape)
        if seen.seats["title"].any():
            raise PresidentError("An OpenSpiel policy knows only a first hand: set max_hands=1.")
        hands = seen.counts("hand")
        if deals.encoding.suits:
            hands = card_flags(seen.bits("hand"), len(deals.supply))
        events = context.history[..., [HISTORY_COLUMNS.index(name) for name in ("seat", "action")]]
        for row, told in enumerate(events):
            leader, n = max(int(told[0, 0]), 0), self.game.rules.players
            moves = [((seat - leader) % n, action) for seat, action in told.tolist() if action >= 0]
            known = deals.laid_by_player(moves)
            sizes = np.roll(seen.seats["cards"][row], -leader) + known.sum(axis=1)
            known[-leader] += hands[row]
            # A policy reads only what its player knows, so any deal that fits will do.
            state = self.game.state_with(
                deals.completed(known, sizes, np.random.default_rng(0)), moves
            )
            for action, chance in self.policy.action_probabilities(state).items():
                probabilities[row, action] = chance
        return probabilities


def openspiel_agent(policy: Any, game: Any) -> Any:
    """Wrap an OpenSpiel policy for `game` as an agent, for its table with `max_hands=1`."""
    return _PolicyAsAgent(policy, _ours(game))
