"""The browser table's server. Needs the `web` extra."""

import contextlib
import dataclasses
import mimetypes
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from president_env.card_text import card_names, pretty
from president_env.encoding.explain import for_players
from president_env.errors import PresidentError, one_of, reason
from president_env.options import PRESETS, Rules, opening_cards
from president_env.play.addresses import answers_to
from president_env.play.lobby import (
    describe_lobby,
    fitting_opponents,
    in_players_words,
    rules_of_fields,
)
from president_env.play.replay import by_cards, preferences_line
from president_env.play.review import NOTHING_FOUND, Coach
from president_env.play.seat import Seat, opponent
from president_env.render.frames import Frame
from president_env.rules.shuffle import check_seed

MAX_REQUEST_BYTES = 16_384
MAX_TABLES = 200
MAX_CONNECTIONS = 4 * MAX_TABLES  # a browser keeps a few open; most systems allow a process 1,024
THREADS = 64  # so many tables can think at once before another has to wait
IDLE_SECONDS = 3600  # after which a table gives way to a new one, if all are taken
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Many Windows machines have another type for scripts, and the browser then refuses to run them.
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


@dataclasses.dataclass
class _Table:
    seat: Seat
    used_at: float = dataclasses.field(default_factory=time.monotonic)
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class OpenTables:
    """The tables in play. Each has an id that cannot be guessed, and a lock of its own."""

    def __init__(self) -> None:
        self._lock, self._tables = threading.Lock(), dict[str, _Table]()

    def open(self, seat: Seat) -> str:
        """Add a table and return its id. At the limit, an idle or finished one gives way."""
        with self._lock:
            if len(self._tables) >= MAX_TABLES:
                idle = time.monotonic() - IDLE_SECONDS
                spare = [
                    k for k, t in self._tables.items() if t.used_at < idle or t.seat.match.over
                ]
                if not spare:
                    flask.abort(429, f"All {MAX_TABLES} tables are taken. Try again later.")
                del self._tables[min(spare, key=lambda key: self._tables[key].used_at)]
            self._tables[key := secrets.token_urlsafe(16)] = _Table(seat)
            return key

    @contextlib.contextmanager
    def seat(self, key: str) -> Iterator[Seat]:
        """Yield a table's seat under its lock, or answer 404."""
        if not (table := self._tables.get(key)):
            flask.abort(404, "This table has closed. Start a new match.")
        table.used_at = time.monotonic()
        with table.lock:
            yield table.seat

    def close(self, key: str) -> None:
        with self._lock:
            self._tables.pop(key, None)


def make_app(
    agents: Sequence[str], rules: Rules, host: str = "127.0.0.1", seed: int | None = None
) -> flask.Flask:
    """Make the web app.

    Requests choose among `agents` by number. With a `seed`, every table gets the same deals.
    """
    app, tables = flask.Flask(__name__), OpenTables()
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    presets = PRESETS if rules in PRESETS.values() else {"house": rules} | PRESETS

    @app.before_request
    def refuse_other_origins() -> None:
        request = flask.request
        if not answers_to(host, request.host):
            flask.abort(400, "This server does not answer to that name.")
        if request.origin not in (None, f"{request.scheme}://{request.host}"):
            flask.abort(403, "Requests from other sites are refused.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(PresidentError)
    def refuse(error: PresidentError) -> Any:
        return {"error": in_players_words(reason(error))}, 400

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.get("/")
    def page() -> Any:
        return app.send_static_file("index.html")

    @app.get("/api/lobby")
    def lobby() -> Any:
        return describe_lobby(agents, presets, rules)

    def chosen_rules() -> Rules:
        preset = presets[one_of("preset", _field("preset", str), presets)]
        return rules_of_fields(preset, _field("options", dict))

    @app.post("/api/opponents")
    def opponents_that_fit() -> Any:
        return fitting_opponents(agents, chosen_rules())

    @app.post("/api/tables")
    def open_table() -> Any:
        table_rules, chosen = chosen_rules(), _field("opponents", list)
        if len(chosen) > 7 or any(type(n) is not int or not 0 <= n < len(agents) for n in chosen):
            raise PresidentError("Choose each opponent by its number in the lobby's list.")
        opponents = [opponent(agents[number], table_rules) for number in chosen]
        seat = Seat(table_rules, opponents, check_seed(seed))
        return _state(seat, [seat.frame]) | {"table": tables.open(seat)}

    @app.get("/api/tables/<table>")
    def look(table: str) -> Any:
        with tables.seat(table) as seat:
            return _state(seat, [seat.frame]) | {"log": seat.log()}

    @app.delete("/api/tables/<table>")
    def leave(table: str) -> Any:
        tables.close(table)
        return {}

    @app.post("/api/tables/<table>/moves")
    def move(table: str) -> Any:
        with tables.seat(table) as seat:
            _check_step(seat)
            return _state(seat, seat.play(_field("move", str)))

    @app.post("/api/tables/<table>/next")
    def next_move(table: str) -> Any:
        """Make one of the others' moves. No answer waits for those, so the page asks for each."""
        with tables.seat(table) as seat:
            _check_step(seat)
            return _state(seat, seat.next_move() if seat.waiting else [seat.frame])

    @app.get("/api/tables/<table>/hint")
    def hint(table: str) -> Any:
        with tables.seat(table) as seat:
            moves, adviser = by_cards(seat.hint()), seat.adviser.name
            cards, text = seat.hinted_cards(moves[0][0]), preferences_line(adviser, moves)
            if seat.game.phase == "give" and len(cards) > 1:
                text = f"{adviser} would give {pretty(cards)}"
            return {"agent": adviser, "moves": moves, "cards": cards, "text": text}

    @app.get("/api/tables/<table>/hands")
    def finished_hands(table: str) -> Any:
        with tables.seat(table) as seat:
            return {"scenes": seat.endings}

    @app.get("/api/tables/<table>/reviews/<int:hand>")
    def review_hand(table: str, hand: int) -> Any:
        with tables.seat(table) as seat:
            if not 1 <= hand <= seat.match.hands_finished:
                raise PresidentError("Only a finished hand has a review.")
            choices = seat.made.get(hand, [])
        return {"findings": Coach(seat.game.rules).review(choices), "otherwise": NOTHING_FOUND}

    @app.get("/api/tables/<table>/record")
    def record(table: str) -> Any:
        with tables.seat(table) as seat:
            line = seat.record().to_json() + "\n"
        download = {"Content-Disposition": "attachment; filename=president.jsonl"}
        return flask.Response(line, mimetype="application/jsonl", headers=download)

    return app


def _field(name: str, kind: type) -> Any:
    try:
        body = flask.request.get_json()
    except RecursionError:
        body = None
    if not isinstance(body, dict) or not isinstance(body.get(name), kind):
        raise PresidentError(f"The request needs {name!r}, as a JSON {kind.__name__}.")
    return body[name]


def _check_step(seat: Seat) -> None:
    if _field("step", int) != seat.moves:
        flask.abort(409, "The game has moved on.")


def _state(seat: Seat, frames: list[Frame]) -> dict[str, Any]:
    game = seat.game
    return {
        "scenes": frames,
        "choices": seat.choices(),
        "exact_suits": seat.match.encoding.suits,
        "opening_card": card_names(opening_cards(game.rules)[0]),
        "step": seat.moves,
        "waiting": seat.waiting,
        "rules": for_players(dataclasses.replace(game.rules, **game.play_rules())),
    }
