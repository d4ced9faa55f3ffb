"""Game records: one match to a line of JSON, in the game's notation."""

import codecs
import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from president_env.encoding.notation import move_name
from president_env.engine.game import Game, new_game
from president_env.errors import PresidentError, brief
from president_env.files import PathLike, replacing
from president_env.options import Rules, rules_from_json
from president_env.rules.cards import card_names
from president_env.rules.setup import read_position
from president_env.version import ENVIRONMENT_VERSION, check_versions

FORMAT_VERSION = 1
MAX_LINE = 20_000_000  # bytes; a classic match takes about 5,000


@dataclass(frozen=True)
class Record:
    """A finished match. Lists are by player number."""

    rules: Rules
    players: list[str]
    start: dict[str, Any]  # any of "titles", "scores" and "leader", as `reset` takes them
    deals: list[list[str]]  # by hand, before the exchange
    moves: list[list[str]]  # by hand, forced moves included
    result: dict[str, Any]  # "scores", and "order": the players by place in each hand

    @classmethod
    def from_game(cls, game: Game, players: Sequence[str] | None = None) -> "Record":
        """The record of the match that an AEC environment's `game` has finished."""
        if not game._over or not game._finished:
            raise PresidentError("Only a match that was played to its end here has a record.")
        n, position = game.rules.players, game._position
        if players is not None and len(players) != n:
            raise PresidentError(f"Name all {n} players, not {len(players)}.")
        start = {"titles": list(position.titles), "scores": list(position.scores)}
        start = {name: values for name, values in start.items() if values}
        leader = {} if position.leader is None else {"leader": position.leader}
        layout, moves = game._tables.layout, []
        for actions, hand in zip(game._actions, game._finished, strict=False):
            moves.append([move_name(layout, a, i < hand.given) for i, a in enumerate(actions)])
        return cls(
            game.rules,
            [f"player_{p}" for p in range(n)] if players is None else list(map(str, players)),
            start | leader,
            [[" ".join(card_names(hand)) for hand in deal] for deal in game._deals],
            moves,
            _result(game),
        )

    def replay(self) -> Iterator[tuple[Game, int]]:
        """Each position with the action taken in it. The one `Game` moves on as the loop does.

        Every move is checked, and at the end the result.
        """
        game = self._new_game()
        for hand, moves in enumerate(self.moves, 1):
            for number, move in enumerate(moves, 1):
                try:
                    if len(game._finished) >= hand:
                        raise PresidentError("the hand is already over.")
                    action = game.action(move)
                    game._check(action)
                except PresidentError as error:
                    raise PresidentError(f"hand {hand}, move {number}: {error}") from None
                yield game, action
                game._play(action)
            if len(game._finished) < hand:
                raise PresidentError(f"the moves of hand {hand} stop before its end.")
        if not game._over:
            raise PresidentError("the moves stop before the match's end.")
        if self.result != _result(game):
            raise PresidentError(f"the moves lead to another result: {brief(_result(game))}.")

    def _new_game(self) -> Game:
        position = read_position(self.start | {"deals": self.deals}, self.rules.players)
        return new_game(self.rules, 0, position)

    def to_json(self) -> str:
        versions = {"format_version": FORMAT_VERSION, "environment_version": ENVIRONMENT_VERSION}
        return json.dumps(versions | vars(self) | {"rules": dataclasses.asdict(self.rules)})


def _result(game: Game) -> dict[str, Any]:
    return {"scores": game.scores(), "order": [hand.order for hand in game._finished]}


def record_choices(game: Game, chosen: Iterable[int], players: Sequence[str]) -> Record:
    """The record of a new game, from the moves that were not forced."""
    choices = iter(chosen)
    while not game._over:
        legal = game._look(game.player)[1].nonzero()[0]
        game._play(next(choices) if len(legal) > 1 else legal.item())
    return Record.from_game(game, players)


def read_records(path: PathLike, check: bool = True) -> Iterator[Record]:
    """A file's records, one at a time. With `check`, each is replayed first."""
    for number, line in _lines(path):
        yield _read_line(path, number, line, check)


def read_record(path: PathLike, match: int) -> Record:
    """One match, from 1, whatever damage the other lines have."""
    count = 0
    for count, (number, line) in enumerate(_lines(path), 1):
        if count == match:
            return _read_line(path, number, line, check=True)
    raise PresidentError(f"There is no match {match} in {path}: it holds {count}.")


def _lines(path: PathLike) -> Iterator[tuple[int, bytes]]:
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
                if len(line) > MAX_LINE:
                    raise PresidentError(f"{path}, line {number}: it is over {MAX_LINE:,} bytes.")
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line
    except OSError as error:
        raise PresidentError(f"Cannot read {path}: {error.strerror}.") from None


def _read_line(path: PathLike, number: int, line: bytes, check: bool) -> Record:
    try:
        record = _parse(line)
        if check:
            sum(1 for _ in record.replay())
    except PresidentError as error:
        raise PresidentError(f"{path}, line {number}: {error}") from None
    return record


def _parse(line: bytes) -> Record:
    try:
        stored = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise PresidentError(f"it is not JSON in UTF-8: {error}.") from None
    if not isinstance(stored, dict):
        raise PresidentError("it is not a JSON object.")
    try:
        check_versions(stored, FORMAT_VERSION)
        record = Record(**{field.name: stored[field.name] for field in dataclasses.fields(Record)})
    except KeyError as error:
        raise PresidentError(f"it has no {error}.") from None
    record = dataclasses.replace(record, rules=rules_from_json(record.rules))
    if not _texts(record.players) or len(record.players) != record.rules.players:
        raise PresidentError(f"players must be a list of {record.rules.players} names.")
    if not isinstance(record.start, dict) or not isinstance(record.result, dict):
        raise PresidentError("start and result must be objects.")
    if not isinstance(record.moves, list) or not all(map(_texts, record.moves)):
        raise PresidentError('moves must hold a list for each hand, such as ["33", "pass"].')
    if not isinstance(record.deals, list) or len(record.deals) != len(record.moves):
        raise PresidentError(f"deals must hold one deal for each of the {len(record.moves)} hands.")
    return record


def _texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


@contextlib.contextmanager
def record_writer(path: PathLike) -> Iterator[Callable[[Record], object]]:
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="") as file:
        yield lambda record: file.write(record.to_json() + "\n")


def write_records(path: PathLike, records: Iterable[Record]) -> None:
    """Stream records to a file, which appears only when it is whole."""
    with record_writer(path) as write:
        for record in records:
            write(record)


def records_to_arrays(records: Iterable[Record], forced: bool = False) -> dict[str, np.ndarray]:
    """A row for each decision: "observations", "masks", "actions", "players" and "matches".

    Turns with one legal move are left out unless `forced`.
    """
    parts: list[list[np.ndarray]] = []
    for match, record in enumerate(records):
        turns = [(*game._look(game.player), a, game.player, match) for game, a in record.replay()]
        columns = [np.array(column) for column in zip(*turns, strict=True)]
        parts.append([column[forced | (columns[1].sum(axis=1) > 1)] for column in columns])
        if [c.shape[1:] for c in parts[-1]] != [c.shape[1:] for c in parts[0]]:
            raise PresidentError(f"Record {match + 1} has other spaces than the first one.")
    if not parts:
        raise PresidentError("There are no records.")
    names = "observations", "masks", "actions", "players", "matches"
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
