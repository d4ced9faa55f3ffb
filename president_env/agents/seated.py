"""Asking agents for moves at a batch of tables, and naming the one that fails."""

from collections.abc import Sequence

import numpy as np

from president_env.agents.base import Agent
from president_env.encoding.seat_view import describe_view
from president_env.engine.refusal import legal_moves, refusal
from president_env.engine.tables import Tables, as_actions
from president_env.errors import PresidentError


class AgentError(PresidentError):
    """An agent crashed or played illegally. The message has its name and the position."""


def ask(tables: Tables, games: np.ndarray, agent: Agent, name: str) -> np.ndarray:
    """The agent's moves in these games, all checked."""
    try:
        actions = agent.act(tables.observe(games), tables.masks(games))
    except Exception as error:
        raise AgentError(
            f"Agent {name} crashed with {type(error).__name__}: {error}\n"
            + _crash_site(tables, games, agent)
        ) from error
    try:
        actions = as_actions(actions, len(games))
    except PresidentError as error:
        raise AgentError(f"Agent {name}: {error}\n{_position(tables, games[0])}") from None
    row = tables.backend.first_illegal(games, actions)
    if row >= 0:
        reason = refusal(tables, int(games[row]), int(actions[row]))
        raise AgentError(
            f"Agent {name} played illegally. {reason}\n{_position(tables, games[row])}"
        )
    return actions


def ask_each(
    tables: Tables,
    games: np.ndarray,
    who: np.ndarray,
    agents: Sequence[Agent],
    names: Sequence[str],
) -> np.ndarray:
    """The move in each game of the agent that `who` numbers for it."""
    if len(agents) == 1:
        return ask(tables, games, agents[0], names[0])
    actions = np.empty(len(games), np.int64)
    for number, agent in enumerate(agents):
        rows = (who == number).nonzero()[0]
        if len(rows):
            actions[rows] = ask(tables, games[rows], agent, names[number])
    return actions


def _crash_site(tables: Tables, games: np.ndarray, agent: Agent) -> str:
    """Try the batch one position at a time, to find one that is to blame."""
    for row in range(len(games)):
        one = games[row : row + 1]
        try:
            agent.act(tables.observe(one), tables.masks(one))
        except Exception:
            return _position(tables, one[0])
    return f"No single position of its {len(games)} does it. The first was:\n" + _position(
        tables, games[0]
    )


def _position(tables: Tables, g: int) -> str:
    view = describe_view(tables.observe(tables.everyone[g : g + 1])[0], tables.rules)
    return (
        f"Position: player {tables.s.game.actor[g]}, hand {tables.s.game.hand[g] + 1}; {view}; "
        f"legal moves {', '.join(legal_moves(tables, int(g)))}."
    )
