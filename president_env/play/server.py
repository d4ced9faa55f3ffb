"""The browser table's server. Needs the `web` extra."""

import dataclasses
import mimetypes
import secrets
import threading
import time
from collections.abc import Sequence
from typing import Any

import flask
from werkzeug.exceptions import HTTPException

from president_env.agents.registry import entrant
from president_env.errors import PresidentError, one_of, reason
from president_env.options import CHOICES, PRESETS, Rules, make_rules, spell
from president_env.play.addresses import answers_to
from president_env.play.explain import SENTENCES, explain
from president_env.play.seat import Seat
from president_env.render.frames import Frame
from president_env.rules.shuffle import check_seed

MAX_REQUEST_BYTES = 16_384
MAX_TABLES = 200
IDLE_SECONDS = 3600  # after which a table gives way to a new one, if all are taken
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Many Windows machines have another type for scripts, and the browser then refuses to run them.
TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


class OpenTables:
    """The open tables. Each has an id that cannot be guessed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._seats: dict[str, tuple[float, Seat]] = {}

    def open(self, seat: Seat) -> str:
        if len(self._seats) >= MAX_TABLES:
            idle = time.monotonic() - IDLE_SECONDS
            spare = [key for key, (at, old) in self._seats.items() if at < idle or old.match.over]
            if not spare:
                flask.abort(429, f"All {MAX_TABLES} tables are taken. Try again later.")
            del self._seats[min(spare, key=lambda key: self._seats[key][0])]
        table = secrets.token_urlsafe(16)
        self._seats[table] = time.monotonic(), seat
        return table

    def seat(self, table: str) -> Seat:
        if table not in self._seats:
            flask.abort(404, "This table has closed. Start a new match.")
        self._seats[table] = time.monotonic(), self._seats[table][1]
        return self._seats[table][1]

    def close(self, table: str) -> None:
        self._seats.pop(table, None)


def make_app(
    agents: Sequence[str], rules: Rules, host: str = "127.0.0.1", seed: int | None = None
) -> flask.Flask:
    """Requests choose among `agents` by number. With a `seed`, every table gets the same deals."""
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
        return {"error": reason(error)}, 400

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> Any:
        return {"error": error.description}, error.code

    @app.get("/")
    def page() -> Any:
        return app.send_static_file("index.html")

    @app.get("/api/lobby")
    def lobby() -> Any:
        return {
            "agents": list(agents),
            "presets": {name: _spelt(preset) for name, preset in presets.items()},
            "preset": next(name for name, preset in presets.items() if preset == rules),
            "choices": {option: list(map(spell, values)) for option, values in CHOICES.items()},
            "decrees": {f"decree {o}={spell(v)}": text for (o, v), text in SENTENCES.items()},
        }

    @app.post("/api/tables")
    def open_table() -> Any:
        preset = presets[one_of("preset", _field("preset", str), presets)]
        table_rules, chosen = (
            make_rules(preset, **_field("options", dict)),
            _field("opponents", list),
        )
        if len(chosen) > 7 or any(type(n) is not int or not 0 <= n < len(agents) for n in chosen):
            raise PresidentError("Choose each opponent by its number in the lobby's list.")
        with tables.lock:
            opponents = [entrant(agents[number], table_rules) for number in chosen]
            seat = Seat(table_rules, opponents, check_seed(seed))
            frames = [seat.frame, *seat.wait()]
            return _state(seat, frames) | {"table": tables.open(seat)}

    @app.get("/api/tables/<table>")
    def look(table: str) -> Any:
        with tables.lock:
            seat = tables.seat(table)
            seat.wait()
            return _state(seat, [seat.frame])

    @app.delete("/api/tables/<table>")
    def leave(table: str) -> Any:
        with tables.lock:
            tables.close(table)
        return {}

    @app.post("/api/tables/<table>/moves")
    def move(table: str) -> Any:
        with tables.lock:
            seat = tables.seat(table)
            if _field("step", int) != seat.moves:
                flask.abort(409, "The game has moved on.")
            return _state(seat, seat.play(_field("move", str)))

    @app.get("/api/tables/<table>/hint")
    def hint(table: str) -> Any:
        with tables.lock:
            seat = tables.seat(table)
            return {"agent": seat.adviser.name, "moves": seat.hint()}

    @app.get("/api/tables/<table>/record")
    def record(table: str) -> Any:
        with tables.lock:
            line = tables.seat(table).record().to_json() + "\n"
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


def _spelt(rules: Rules) -> dict[str, str]:
    return {option: spell(value) for option, value in dataclasses.asdict(rules).items()}


def _state(seat: Seat, frames: list[Frame]) -> dict[str, Any]:
    game = seat.game
    return {
        "scenes": frames,
        "choices": seat.choices(),
        "exact_suits": seat.match.encoding.suits,
        "step": seat.moves,
        "rules": explain(dataclasses.replace(game.rules, **game.play_rules())),
    }
