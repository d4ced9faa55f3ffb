"""Game records: one match to a line of JSON, in the game's notation."""

import codecs
import collections
import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from president_env.card_text import card_names
from president_env.encoding.versions import encoding_of
from president_env.engine.game import Game, match_of
from president_env.engine.match import Match, new_match
from president_env.engine.replaying import Replay, in_batches
from president_env.errors import PresidentError, brief
from president_env.files import FileKind, PathLike, appending, check_output, has_content, replacing
from president_env.options import Rules, rules_from_json, rules_to_json
from president_env.pickling import Picklable
from president_env.rules.events import PLACED, STALEMATE
from president_env.version import check_versions

# Format 2 adds "seating" and "lots" to `start`, and format 3 `illegal` and `cut_short`. A record
# has the first format that can hold it.
FORMAT_VERSION = 3
_OF_FORMAT_3 = ("illegal", "cut_short")
# In bytes. A classic match takes about 5,000. One to the highest target, among eight players with
# one point a hand, has up to 80,000 hands of at most 4,000.
MAX_LINE = 400_000_000
LONG_LINE = 20_000_000  # a line is read past this only if it starts as a record does
RECORDS = FileKind("a file of game records", rb'(\xef\xbb\xbf)?\s*(\Z|\{[^\n]*"players": *\[)')


@dataclass(frozen=True)
class Record(Picklable):
    """A finished match. Lists are by player number.

    Attributes:
        illegal: where they were counted, each player's illegal moves and its decisions.
        cut_short: whether the match was stopped. Its `max_hands` is then the hands that it had.
    """

    rules: Rules
    players: list[str]
    start: dict[str, Any]  # the rest of its position, and what fell by lot, as `reset` takes them
    deals: list[list[str]]  # by hand, before the exchange
    moves: list[list[str]]  # by hand, forced moves included
    result: dict[str, Any]  # "scores", and "order": the players by place in each hand
    illegal: list[list[int]] | None = None
    cut_short: bool = False

    @classmethod
    def from_game(cls, game: Game, players: Sequence[str] | None = None) -> "Record":
        """Return the record of the match that an AEC environment's `game` has finished."""
        match, n = match_of(game), game.rules.players
        if not match.over or match.position is None:
            raise PresidentError("Only a match that was played to its end here has a record.")
        if players is not None and len(players) != n:
            raise PresidentError(f"Name all {n} players, not {len(players)}.")
        start: dict[str, Any] = {
            "titles": list(match.position.titles),
            "scores": list(match.position.scores),
        }
        start = {name: values for name, values in start.items() if values}
        leader = {} if match.position.leader is None else {"leader": match.position.leader}
        result = _result(match)
        if seatings := match.seatings if game.rules.shuffle_seats else match.position.seatings:
            start["seating"] = list(map(list, seatings))
        if any(match.players_in(STALEMATE)):
            start["lots"] = result["order"]
        return cls(
            game.rules,
            [f"player_{p}" for p in range(n)] if players is None else list(map(str, players)),
            start | leader,
            [[" ".join(card_names(hand)) for hand in deal] for deal in match.deals],
            match.moves(),
            result,
        )

    def replay(self) -> Iterator[tuple[Game, int]]:
        """Yield each position with its action. The one `Game` moves on as the loop does.

        Every move is checked, and at the end the result.
        """
        match = start_of(self)
        game = Game(match)
        for action in checked_actions(self, match):
            yield game, action
            match.play(action)

    def to_json(self) -> str:
        version = encoding_of(self.rules).version
        stored = {k: value for k, value in vars(self).items() if value or k not in _OF_FORMAT_3}
        needed = 2 if self.start.keys() & {"seating", "lots"} else 1
        needed = 3 if stored.keys() & _OF_FORMAT_3 else needed
        versions = {"format_version": needed, "environment_version": version}
        line = json.dumps(versions | stored | {"rules": rules_to_json(self.rules)})
        if len(line) >= MAX_LINE:
            raise PresidentError(f"This record is over {MAX_LINE:,} bytes, and could not be read.")
        return line


def start_of(record: Record) -> Match:
    """Return the record's match as it was dealt, before its first move."""
    return new_match(record.rules, 0, record.start | {"deals": record.deals})


def checked_actions(record: Record, match: Match) -> Iterator[int]:
    """Yield the record's actions. The caller plays each in `match` before asking for the next."""
    game = Game(match)
    for hand, moves in enumerate(record.moves, 1):
        for number, move in enumerate(moves, 1):
            try:
                if match.hands_finished >= hand:
                    raise PresidentError("the hand is already over.")
                action = game.action(move)
                match.check(action)
            except PresidentError as error:
                raise PresidentError(f"hand {hand}, move {number}: {error}") from None
            yield action
        if match.hands_finished < hand:
            raise PresidentError(f"the moves of hand {hand} stop before its end.")
    if not match.over:
        raise PresidentError("the moves stop before the match's end.")
    if record.result != _result(match):
        raise PresidentError(f"the moves lead to another result: {brief(_result(match))}.")


def _result(match: Match) -> dict[str, Any]:
    return {"scores": Game(match).scores(), "order": list(match.players_in(PLACED))}


def record_choices(match: Match, chosen: Iterable[int], players: Sequence[str]) -> Record:
    """Return the record of a new match, from the moves that were not forced."""
    choices = iter(chosen)
    while not match.over:
        legal = (match.look(match.player)[1] != 0).nonzero()[0]
        match.play(next(choices) if len(legal) > 1 else legal.item())
    return Record.from_game(Game(match), players)


def record_so_far(match: Match, players: Sequence[str]) -> Record | None:
    """Return the finished hands of a stopped match as a shorter match, or None if it has none."""
    if not (hands := match.hands_finished):
        return None
    position = {
        "deals": [[" ".join(card_names(hand)) for hand in deal] for deal in match.deals[:hands]],
        "lots": list(match.players_in(PLACED))[:hands],
        "seating": match.seatings[:hands] if match.rules.shuffle_seats else None,
    }
    shorter = new_match(dataclasses.replace(match.rules, max_hands=hands), 0, position)
    for move in itertools.chain(*match.moves()[:hands]):
        shorter.play(Game(shorter).action(move))
    return dataclasses.replace(Record.from_game(Game(shorter), players), cut_short=True)


def read_records(path: PathLike, check: bool = True) -> Iterator[Record]:
    """Yield a file's records, one at a time. With `check`, they are replayed first, in batches."""
    numbered = ((number, _read_line(path, number, line)) for number, line in _lines(path))
    for batch in in_batches(numbered, itemgetter(1)) if check else ([one] for one in numbered):
        sound = not check or _replays([record for _, record in batch])
        for number, record in batch:
            if not sound:  # one at a time, to find the fault
                _check_line(path, number, record)
            yield record


def _replays(records: list[Record]) -> bool:
    try:
        collections.deque(Replay(records).turns(), 0)
    except PresidentError:
        return False
    return True


def read_record(path: PathLike, match: int) -> Record:
    """Read one match, from 1, whatever damage the other lines have."""
    count = 0
    for count, (number, line) in enumerate(_lines(path), 1):
        if count == match:
            _check_line(path, number, record := _read_line(path, number, line))
            return record
    raise PresidentError(f"There is no match {match} in {path}: it holds {count}.")


def _lines(path: PathLike) -> Iterator[tuple[int, bytes]]:
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(LONG_LINE), b""), 1):
                if len(line) == LONG_LINE and not line.endswith(b"\n"):
                    if not re.match(RECORDS.start, line):
                        raise PresidentError(f"{path}, line {number}: it is not a record.")
                    line += file.readline(MAX_LINE + 1 - LONG_LINE)
                if len(line) > MAX_LINE:
                    raise PresidentError(f"{path}, line {number}: it is over {MAX_LINE:,} bytes.")
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line
    except OSError as error:
        raise PresidentError(f"Cannot read {path}: {error.strerror}.") from None


@contextlib.contextmanager
def _at_line(path: PathLike, number: int) -> Iterator[None]:
    try:
        yield
    except PresidentError as error:
        raise PresidentError(f"{path}, line {number}: {error}") from None


def _read_line(path: PathLike, number: int, line: bytes) -> Record:
    with _at_line(path, number):
        return _parse(line)


def _check_line(path: PathLike, number: int, record: Record) -> None:
    with _at_line(path, number):
        collections.deque(record.replay(), 0)


def _parse(line: bytes) -> Record:
    """Read one line as a record, and check its types. The moves are not replayed here."""
    try:
        stored = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise PresidentError(f"it is not JSON in UTF-8: {error}.") from None
    if not isinstance(stored, dict):
        raise PresidentError("it is not a JSON object.")
    try:
        check_versions(stored, FORMAT_VERSION)
        names = [field.name for field in dataclasses.fields(Record)]
        record = Record(**{k: stored[k] for k in names if k in stored or k not in _OF_FORMAT_3})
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
    if record.illegal is not None and not _counts(record.illegal, record.rules.players):
        raise PresidentError("illegal must hold two whole numbers for each player.")
    return record


def _counts(value: object, players: int) -> bool:
    if not isinstance(value, list) or len(value) != players:
        return False
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in value):
        return False
    return all(type(count) is int and 0 <= count < 2**31 for pair in value for count in pair)


def _texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def write_records(path: PathLike, records: Iterable[Record], *, overwrite: bool = False) -> None:
    """Stream records to a file, which appears only when it is whole.

    Args:
        overwrite: replace the records that the file holds. Otherwise that is refused, unless the
            new ones start with them. A file of another kind is never replaced.
    """
    check_output(path, RECORDS)
    keeping = has_content(path) and not overwrite
    earlier = read_records(path, check=False) if keeping else iter(())
    refusal = PresidentError(
        f"{path} holds other records. Choose another name, or pass overwrite=True."
    )
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="") as file:
        for record in records:
            line, old = record.to_json(), next(earlier, None)
            if old and old.to_json() != line:
                raise refusal
            file.write(line + "\n")
        if next(earlier, None):
            raise refusal


@contextlib.contextmanager
def record_appender(
    path: PathLike | None, repeated: bool = False
) -> Iterator[Callable[[Record], object]]:
    """Yield a function that adds a match to the file, if there is one, as it is played.

    Whatever stops the play, the finished matches are kept. With `repeated`, a journal gives the
    run's earlier matches again, so those that the file already has are left out.
    """
    if path is None:
        yield lambda record: None
        return
    check_output(path, RECORDS)
    lines = _lines(path) if repeated and has_content(path) else ()
    known = collections.Counter(hash(line.strip()) for _, line in lines)
    stop = None
    with appending(path) as scratch, open(scratch, "wb") as file:

        def add(record: Record) -> None:
            line = record.to_json().encode()
            if known[hash(line)]:
                known[hash(line)] -= 1  # equal agents may play equal matches, and each counts
            else:
                file.write(line + b"\n")

        try:
            yield add
        except BaseException as error:
            if not file.tell() or isinstance(error, OSError):  # which may have cut a line short
                raise
            stop = error
    if stop:
        raise stop
