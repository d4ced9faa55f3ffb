"""The two ways in which `Engine.play` lets agents move: as compiled scripts, or turn by turn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from president_env.backends.base import Script
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of, version_of
from president_env.engine.asker import Asker
from president_env.engine.asking import Agent
from president_env.engine.checks import as_actions
from president_env.options import Rules
from president_env.rules.state import HAND_ENDED


def scripts_of(agents: Sequence[Agent], rules: Rules) -> list[Script]:
    """Return all the agents' scripts, if one kernel can run them at this table. Otherwise none."""
    found: list[Script] = []
    for agent in agents:
        script = getattr(agent, "script", None)
        if not isinstance(script, Script) or hasattr(agent, "end_hand"):
            return []
        if getattr(agent.act, "__func__", None) is not script.act:  # a subclass or a wrapper
            return []
        if not (script.rules is rules or script.rules == rules):
            return []
        if found and (script.choose, script.version) != (found[0].choose, found[0].version):
            return []
        found.append(script)
    return found


class Players(Asker):
    """The contexts that an engine gives to agents, from one call of its `play` to the next."""

    def __init__(self, engine: Any) -> None:
        self._lots = engine.lots()
        super().__init__(engine)
        self._listeners: np.ndarray | None = None  # by game and player: an agent, or None

    def listen(self, agents: Sequence[Agent], seats: np.ndarray, games: np.ndarray) -> None:
        """Note which of the agents in the seats (N, players) of these games have an `end_hand`."""
        listening = [agent if hasattr(agent, "end_hand") else None for agent in agents]
        if any(agent is not None for agent in listening):
            self.notice_restarts(games)
            if self._listeners is None:
                self._listeners = np.full(self._asked.shape, None)
        if self._listeners is not None:
            self._listeners[games] = None
            for number, agent in enumerate(listening):
                rows, players = (seats == number).nonzero()
                self._listeners[games[rows], players] = np.fromiter([agent], object)

    def tell_listeners(self, games: np.ndarray) -> None:
        """Call those agents where the latest step, which was in these games, ended a hand."""
        if self._listeners is None or not len(games := games[self.engine.hand_ended]):
            return
        seated = self._listeners[games]
        names = np.vectorize(id)(seated)
        for agent in {id(a): a for a in seated.ravel().tolist() if a is not None}.values():
            rows, players = (names == id(agent)).nonzero()
            agent.end_hand(self.ended_hand(games[rows], players, version_of(agent)))
        self.notice_restarts(games)

    def notice_restarts(self, games: np.ndarray) -> None:
        """Look for matches that have restarted by themselves in any step since the last call."""
        self.sit_down(games[self.engine.lots(games) != self._lots[games]])

    def sit_down(self, games: np.ndarray) -> None:
        super().sit_down(games)
        self._lots[games] = self.engine.lots(games)


def has_no_past(engine: Any) -> bool:
    """Return whether every game stands before the first event of its match."""
    seen = Seen(encoding_of(engine.rules, engine.version), engine.observe())
    return not (seen.played().any() or seen.seats["title"].any())


def play_by_turns(
    players: Players,
    agents: Sequence[Agent],
    remember: Sequence[bool],
    seats: np.ndarray,
    games: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Let the agents move until a hand ends or the turn is the caller's.

    It returns the rewards (N, players) and what ended (N,). Agents that `remember` get a context.
    """
    engine = players.engine
    if any(remember):
        players.notice_restarts(games)
    rewards, ended = np.zeros(seats.shape, np.float32), np.zeros(len(games), np.int8)
    rows = (~engine.finished(games)).nonzero()[0]
    while True:
        who = seats[rows, engine.to_act(games[rows])]
        rows, who = rows[who >= 0], who[who >= 0]
        if not len(rows):
            return rewards, ended
        actions = np.empty(len(rows), np.int64)
        for number, agent in enumerate(agents):
            if len(asked := games[rows[theirs := who == number]]):
                chosen = players.call(agent.act, remember[number], version_of(agent), asked)
                actions[theirs] = as_actions(chosen, len(asked))
        rewards[rows], done = engine.step(actions, games[rows])
        over = engine.hand_ended
        ended[rows], rows = over * HAND_ENDED + done, rows[~over]
