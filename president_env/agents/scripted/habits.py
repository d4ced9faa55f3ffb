"""Four scripted players, each `tips` with one habit of its own. The benchmark freezes their play.

A habit takes the `Turns` and the move of `tips`, and returns the move to make. Moves are counted
within each row's list of legal ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from president_env.agents.base import BuiltIn
from president_env.agents.scripted.agent import TipsAgent
from president_env.encoding.lists import lists_of
from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of
from president_env.errors import one_of
from president_env.options import Rules
from president_env.rules.cards import JOKER, TWO
from president_env.rules.state import GIVE

HIGH = TWO - 1  # in the usual order, the aces and all that beats them
EARLY, NEARLY_OUT = 9, 4  # cards in hand


class Turns(NamedTuple):
    """N positions with up to K legal moves each. Seats are counted from the player's own."""

    strengths: np.ndarray  # (N, K): from 0 for the weakest rank; -1 for a move that lays nothing
    whole: np.ndarray  # (N, K): whether it leaves no card of its rank
    passing: np.ndarray  # (N,): the pass, or -1 if there is none
    leading: np.ndarray  # (N,)
    owner: np.ndarray  # (N,): who laid the play to beat, or -1
    neighbour: np.ndarray  # (N,): the next seat that has cards
    leader: np.ndarray  # (N,): the seat that alone has the highest score, or -1
    cards: np.ndarray  # (N, players)

    def strength(self, moves: np.ndarray) -> np.ndarray:
        """Return the strength (N,) of one move of each row."""
        return self.strengths[np.arange(len(moves)), moves]

    def highest(self, when: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """Return the strongest play (N,), and if possible one that splits no rank."""
        worth = np.where(self.strengths < 0, -1, self.strengths + 20 * self.whole)
        return np.where(when & (worth.max(axis=1) >= 0), worth.argmax(axis=1), otherwise)

    def passes(self, when: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """Return the pass (N,) in the rows where `when` holds and passing is allowed."""
        return np.where(when & (self.passing >= 0) & ~self.leading, self.passing, otherwise)


def hoarder(turns: Turns, move: np.ndarray) -> np.ndarray:
    """Return moves (N,) that pass rather than spend a high card, early in a hand."""
    return turns.passes((turns.strength(move) >= HIGH) & (turns.cards[:, 0] > EARLY), move)


def spender(turns: Turns, move: np.ndarray) -> np.ndarray:
    """Return moves (N,) that answer with the highest play at once, early in a hand."""
    return turns.highest((turns.owner > 0) & (turns.cards[:, 0] >= EARLY), move)


def spoiler(turns: Turns, move: np.ndarray) -> np.ndarray:
    """Never let a play of the match's leader stand, and answer high when the leader is next."""
    stands = (turns.owner == turns.leader) & (move == turns.passing)
    return turns.highest(
        (turns.leader > 0) & (turns.owner > 0) & (stands | (turns.neighbour == turns.leader)), move
    )


def helper(turns: Turns, move: np.ndarray) -> np.ndarray:
    """Spend no high card on a play of the next seat, and lead it the lowest card to go out on."""
    lowest = np.where(turns.strengths < 0, 99, turns.strengths).argmin(axis=1)
    nearly_out = turns.cards[np.arange(len(move)), turns.neighbour] <= NEARLY_OUT
    others = np.count_nonzero(turns.cards, axis=1) > 2  # left with the neighbour, it plays to win
    move = np.where(turns.leading & nearly_out & others, lowest, move)
    costly = (turns.strength(move) >= HIGH) & (turns.cards[:, 0] > NEARLY_OUT)
    return turns.passes((turns.owner == turns.neighbour) & costly & others, move)


HABITS: dict[str, Callable[[Turns, np.ndarray], np.ndarray]] = {
    habit.__name__: habit for habit in (hoarder, spender, spoiler, helper)
}


class HabitAgent(BuiltIn):
    """An agent that plays as `tips` does, but for one of the `HABITS`."""

    ARGUMENTS = ("rules", "backend", "version", "habit")

    def __init__(self, rules: Rules, backend: str, version: int, habit: str) -> None:
        self.rules, self.backend, self.version = rules, backend, version
        self.habit, self._encoding = one_of("habit", habit, HABITS), encoding_of(rules, version)
        self._tips = TipsAgent(rules, backend, version, {})
        # By action, and last for the -1 that pads a list.
        moves = [(move.rank, move.size) for move in self._encoding.moves]
        self._ranks, self._sizes = np.array([*moves, (0, 0)]).clip(0).T

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        observations, masks = check_batch(self._encoding, observations, masks)
        legal, usual = lists_of(masks), self._tips.act(observations, masks)
        turns = self.turns(Seen(self._encoding, observations), legal)
        moves = HABITS[self.habit](turns, (legal == usual[:, None]).argmax(axis=1))
        return legal[np.arange(len(legal)), moves].astype(np.int64)

    def turns(self, seen: Seen, legal: np.ndarray) -> Turns:
        """Read what the habits need from the observations and their lists of moves (N, K)."""
        ranks, sizes, cards = self._ranks[legal], self._sizes[legal], seen.cards_in_play()
        plays = (sizes > 0) & (seen.which("phase") != GIVE)[:, None]
        strengths = np.where(seen.reversed[:, None] & (ranks < JOKER), TWO - ranks, ranks)
        held = np.take_along_axis(np.pad(seen.counts("hand"), ((0, 0), (0, 1))), ranks, axis=1)
        scores = seen.seats["score"]
        best = scores == scores.max(axis=1, keepdims=True)
        owner = _the_one(seen["owner"] != 0)
        return Turns(
            strengths=np.where(plays, strengths, -1),
            whole=sizes >= held,
            passing=_the_one(legal == self._encoding.pass_action),
            leading=plays.any(axis=1) & (owner < 0),
            owner=owner,
            neighbour=1 + (cards[:, 1:] > 0).argmax(axis=1),
            leader=_the_one(best),
            cards=cards,
        )


def _the_one(flags: np.ndarray) -> np.ndarray:
    """Return the index (N,) of each row's only flag, or -1."""
    return np.where(flags.sum(axis=1) == 1, flags.argmax(axis=1), -1)
