"""Replaying recorded matches side by side, on one engine.

An engine's fixed deals are for its whole batch. They are read only where a hand starts, and a
record says where that is. So each match takes those few steps alone, with its own deals in place.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from president_env.backends.choice import runs_on_numba
from president_env.encoding.fields import Encoding
from president_env.encoding.notation import parse_move
from president_env.engine.engine import Engine, backend_of
from president_env.engine.positions import read_position
from president_env.errors import PresidentError
from president_env.options import Rules
from president_env.rules.setup import RewardLike, make_payoff, make_setup
from president_env.rules.state import GIVE

MOVES_IN_A_BATCH, MATCHES_IN_A_BATCH = 200_000, 2048
FEW_MOVES = 5000  # which numpy replays before numba could load
Item = TypeVar("Item")


class Recorded(Protocol):
    """What a replay reads of a game record."""

    @property
    def rules(self) -> Rules: ...
    @property
    def start(self) -> dict[str, Any]: ...
    @property
    def deals(self) -> list[list[str]]: ...
    @property
    def moves(self) -> list[list[str]]: ...
    @property
    def result(self) -> dict[str, Any]: ...


def in_batches(
    items: Iterable[Item], record_of: Callable[[Item], Recorded]
) -> Iterator[list[Item]]:
    """Yield runs of records with equal rules. Those before an error come out before it does."""
    batch, moves = list[Item](), 0
    try:
        for item in items:
            full = moves > MOVES_IN_A_BATCH or len(batch) == MATCHES_IN_A_BATCH
            if batch and (full or record_of(item).rules != record_of(batch[0]).rules):
                yield batch
                batch, moves = [], 0
            batch.append(item)
            moves += sum(map(len, record_of(item).moves))
    except PresidentError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


@functools.lru_cache(maxsize=10_000)
def _read_move(encoding: Encoding, move: str) -> int:
    """Return twice the move's action, plus 1 if it says that it gives a card."""
    return 2 * parse_move(encoding, move, True) + move.strip().lower().startswith("give")


class Replay:
    """Some records of one set of rules. Game g of `engine` plays record g.

    A record with a fault raises `PresidentError`. `Record.replay` says what and where it is.

    Attributes:
        rewards: for each record, what each of its hands has paid (players,).
    """

    def __init__(
        self,
        records: Sequence[Recorded],
        reward: RewardLike = "points",
        sip_cost: float = 0.0,
        **settings: Any,
    ) -> None:
        rules, self.records = records[0].rules, records
        many = sum(len(hand) for record in records for hand in record.moves) > FEW_MOVES
        backend = "numba" if many and runs_on_numba("auto") else "numpy"
        self.engine = Engine(len(records), rules, 0, backend, autoreset=False, **settings)
        payoff, history = make_payoff(rules, reward, sip_cost), self.engine.has_history
        self._tables = []
        for g, record in enumerate(records):
            position = read_position(record.start | {"deals": record.deals}, rules)
            setup = make_setup(rules, payoff, position, history)
            self._tables.append((setup, position.words(rules.players)))
            backend_of(self.engine).configure(*self._tables[g])
            self.engine.reset(0, games=[g])
        self.rewards: list[list[np.ndarray]] = [[] for _ in records]
        self._orders: list[list[list[int]]] = [[] for _ in records]

    def turns(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield games (G,) with the actions (G,) that they take next, until all have ended."""
        engine, records = self.engine, self.records
        read = functools.partial(_read_move, backend_of(engine).encoding)
        for hand in range(max(len(record.moves) for record in records)):
            games = np.array([g for g, record in enumerate(records) if hand < len(record.moves)])
            lengths = np.array([len(records[g].moves[hand]) for g in games])
            _check(lengths.all())
            # The hands are lined up at their ends, so that all their last moves come together.
            moves = np.full((len(games), lengths.max()), -1)
            for row, g in enumerate(games):
                moves[row, -lengths[row] :] = list(map(read, records[g].moves[hand]))
            for turn, column in enumerate(moves.T, 1):
                playing, codes = games[column >= 0], column[column >= 0]
                _check((backend_of(engine).s.game.phase[playing[codes & 1 == 1]] == GIVE).all())
                yield playing, codes >> 1
                if turn < moves.shape[1]:
                    engine.step(codes >> 1, playing)
                    _check(not engine.hand_ended.any())
            for g, action in zip(games.tolist(), moves[:, -1:] >> 1, strict=True):
                self._end_hand(g, action)
        for record, scores, order in zip(records, engine.scores(), self._orders, strict=True):
            _check(record.result == {"scores": scores.tolist(), "order": order})
        _check(engine.finished().all())

    def _end_hand(self, g: int, action: np.ndarray) -> None:
        backend_of(self.engine).configure(*self._tables[g])
        self.rewards[g].append(self.engine.step(action, [g])[0][0])
        ended, places, _ = self.engine.outcome
        _check(ended[0])
        self._orders[g].append(places[0].argsort().tolist())


def _check(holds: object) -> None:
    if not holds:
        raise PresidentError("the moves do not lead to the record's result.")
