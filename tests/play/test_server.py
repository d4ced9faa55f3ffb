import collections
import json
import mimetypes
import re
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest

import president_env as pe
from president_env.options import OPTIONS, PRESETS
from president_env.play.addresses import clean_host, url_of
from president_env.play.lobby import in_players_words, rules_of_fields
from president_env.play.names import short_names
from president_env.play.replay import by_cards
from president_env.play.seat import Seat, opponent
from tests.helpers import ROOT

pytest.importorskip("flask")
from president_env.play import server

NEW = {"preset": "classic", "options": {}, "opponents": [0]}


@pytest.fixture
def client():
    return server.make_app(["greedy", "champion"], PRESETS["classic"], seed=1).test_client()


def others_played(client, url, state):
    """The state once it is the person's turn, with all the scenes on the way."""
    while state["waiting"]:
        later = client.post(f"{url}/next", json={"step": state["step"]}).json
        state = later | {"scenes": state["scenes"] + later["scenes"]}
    return state


def open_table(client, **changes):
    state = client.post("/api/tables", json=NEW | changes).json
    return (url := f"/api/tables/{state['table']}"), others_played(client, url, state)


@pytest.mark.parametrize(
    "changes",
    [{}, {"preset": "drinking"}, {"options": {"equal_rank": "higher_suit", "players": 5}}],
    ids=["classic", "drinking", "house"],
)
def test_a_whole_match_shows_no_hidden_card_and_downloads(client, changes, tmp_path):
    options = changes.get("options", {}) | {"max_hands": 3}
    url, state = open_table(client, **changes | {"options": options})
    assert client.get(f"{url}/record").status_code == 400
    scenes = list(state["scenes"])
    while state["choices"]:
        move = " ".join(state["choices"][0]["cards"]) or state["choices"][0]["move"]
        state = client.post(f"{url}/moves", json={"move": move, "step": state["step"]}).json
        state = others_played(client, url, state)
        scenes += state["scenes"]
    known = set()
    for scene in scenes:
        if any(event["kind"] == "deal" for event in scene["events"]):
            known = set()
        known |= set(scene["players"][0]["hand"])
        for event in scene["events"]:
            if event["kind"] in ("play", "social") or 0 in (event["player"], event["other"]):
                known |= set(event["cards"])
        text = json.dumps(scene, ensure_ascii=False).replace("10", "T")
        text = text.translate(str.maketrans("♦♣♥♠", "DCHS"))
        assert set(re.findall(r"\b[2-9TJQKA][DCHS]\b", text)) <= known
    (tmp_path / "match").write_bytes(client.get(f"{url}/record").data)
    scores = [player["score"] for player in scenes[-1]["players"]]
    assert next(pe.read_records(tmp_path / "match")).result["scores"] == scores


def test_a_refused_move_names_its_rule_and_a_stale_one_is_dropped(client):
    url, state = open_table(client)
    before = client.get(url).json
    refused = client.post(f"{url}/moves", json={"move": "KKKK", "step": state["step"]})
    assert (refused.status_code, "Not allowed" in refused.json["error"]) == (400, True)
    assert client.post(f"{url}/moves", json={"move": "pass", "step": -1}).status_code == 409
    assert client.get(url).json == before


def test_a_hint_gives_the_champions_probabilities(client):
    url, state = open_table(client)
    hint = client.get(f"{url}/hint").json
    assert hint["agent"] == "champion"
    assert {move for move, _ in hint["moves"]} == {choice["move"] for choice in state["choices"]}
    assert sum(odds for _, odds in hint["moves"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"json": NEW, "headers": {"Origin": "http://other.test"}}, 403),
        ({"json": NEW, "headers": {"Host": "other.test"}}, 400),
        ({"json": NEW | {"padding": "x" * 20_000}}, 413),
        ({"json": NEW | {"opponents": ["agents/example.py:Cautious"]}}, 400),
        ({"json": NEW | {"opponents": [2]}}, 400),
        ({"json": NEW | {"opponents": []}}, 400),
        ({"json": NEW | {"preset": "tests/samples/house.toml"}}, 400),
        ({"json": NEW | {"options": {"players": 99}}}, 400),
        ({"json": NEW | {"options": {"players": 5}, "opponents": [1]}}, 400),
        ({"json": [NEW]}, 400),
        ({"data": json.dumps(NEW)}, 415),
    ],
)
def test_bad_requests_are_refused(client, sent, status):
    response = client.post("/api/tables", **sent)
    assert (response.status_code, list(response.json)) == (status, ["error"])


def test_open_tables_are_capped(client, monkeypatch):
    monkeypatch.setattr(server, "MAX_TABLES", 2)
    (url, _), _ = open_table(client), open_table(client)
    assert client.post("/api/tables", json=NEW).status_code == 429
    client.delete(url)
    assert client.get(url).status_code == 404
    assert client.post("/api/tables", json=NEW).status_code == 200


@pytest.mark.parametrize("typed", ["0.0.0.0", "::", "::1", "[::1]", "LOCALHOST", " 127.0.0.1 "])
def test_the_address_that_is_printed_is_one_that_is_answered(typed):
    url = url_of(host := clean_host(typed), 8000)
    assert urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
    client = server.make_app(["greedy"], PRESETS["classic"], host).test_client()
    assert client.get("/api/lobby", base_url=url).status_code == 200
    assert client.get("/api/lobby", base_url="http://other.example").status_code == 400


def test_scripts_have_their_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    client = server.make_app(["greedy"], PRESETS["classic"]).test_client()
    assert client.get("/static/table.js").mimetype == "text/javascript"


def test_an_agent_with_memory_sits_at_the_table():
    agents = [f"{ROOT}/tests/witness.py:Witness"]
    client = server.make_app(agents, PRESETS["classic"], seed=1).test_client()
    url, state = open_table(client, options={"max_hands": 2})
    while state["choices"]:
        sent = {"move": state["choices"][0]["move"], "step": state["step"]}
        state = others_played(client, url, client.post(f"{url}/moves", json=sent).json)
    assert state["scenes"][-1]["phase"] == "over"


def test_the_server_answers_with_two_connections_open_for_each_of_its_tables():
    command = [sys.executable, "-m", "president_env", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r":(\d+)/", process.stdout.readline())[1])
            browsers = [HTTPConnection("127.0.0.1", port, 5) for _ in range(2 * server.MAX_TABLES)]
            for browser in browsers:
                browser.request("GET", "/")
                assert b"President" in browser.getresponse().read()
            for browser in browsers:
                browser.close()
        finally:
            process.terminate()


def test_the_lobby_has_each_option_once(client):
    groups = client.get("/api/lobby").json["groups"].values()
    by_rank = [f"power_{rank}" for rank in "3456789TJQKA2X"]
    others = set(OPTIONS) - {"powers", "eights_clear", "jack_back"}
    assert sorted(field for group in groups for field in group) == sorted([*others, *by_rank])


@pytest.mark.parametrize("preset", PRESETS)
def test_the_lobbys_fields_give_each_preset_back(client, preset):
    fields = client.get("/api/lobby").json["presets"][preset]
    assert rules_of_fields(PRESETS["classic"], fields) == PRESETS[preset]


def test_no_refusal_in_the_lobby_speaks_in_the_options_own_names(client):
    groups = client.get("/api/lobby").json["groups"].values()
    choices = {
        field: [value for value, *_ in about["values"]] or ["", " ", "x", "0", "3", "9", "2,1"]
        for group in groups
        for field, about in group.items()
    }
    rng, refusals = np.random.default_rng(0), set()
    for _ in range(1500):
        fields = rng.choice(list(choices), 4, replace=False).tolist()
        options = {field: rng.choice(choices[field]).item() for field in fields}
        try:
            rules_of_fields(PRESETS[rng.choice(list(PRESETS))], options)
        except pe.PresidentError as error:
            refusals.add(in_players_words(str(error)))
    assert len({refusal[:20] for refusal in refusals}) > 15
    notation = r"\w[_=]\w|reseat|''|' '|\b[2-9TJQKA][DCHS]\b|\([A-Z]\d+\)"
    assert [refusal for refusal in refusals if re.search(notation, refusal)] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "many"}, "“Play to” must be a whole number"),
        ({"points": "0"}, "With “Points: 0” every place"),
        ({"points": "1,1,1,1"}, "With “Points: 1,1,1,1” every place"),
        ({"points": "2,x"}, "Each of “Points” must"),
        ({"exchange": "1"}, "“Exchange” takes"),
        ({"ranks": "2", "exchange": "3,1"}, "or lower “Exchange”."),
    ],
)
def test_a_refused_option_is_named_as_the_lobby_names_it(client, options, words):
    assert words in client.post("/api/opponents", json=NEW | {"options": options}).json["error"]


@pytest.mark.slow
def test_the_suits_that_are_shown_tell_nothing_of_what_is_left():
    """Whether more of the rank are held, by the suit of an opponent's lone card or tribute."""
    more = collections.defaultdict(list)
    for seed in range(25):
        seat = Seat(rules := pe.Rules(max_hands=3), [opponent("random", rules)], seed)
        while not seat.match.over:
            _ = seat.next_move() if seat.waiting else seat.play(seat.choices()[0]["move"])
            for event in seat.narrator.events[: 1 if seat.frame["phase"] == "play" else 0]:
                if event.kind == "play" and event.player and len(event.cards) == 1:
                    (card,), held = event.cards, seat.narrator.hands()[event.player]
                    more[card[1]].append(any(other[0] == card[0] for other in held))
    assert np.ptp([np.mean(more[suit]) for suit in "DCHS"]) < 0.13


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["tips", "tips", "agents/example.py:Cautious"], ["tips", "tips", "Cautious"]),
        ([f"runs/selfplay-2026-12-29-seed{n}" for n in (1, 2)], ["…seed1", "…seed2"]),
        (
            [f"runs/seed{n}/checkpoint.safetensors" for n in (1, 2)],
            ["…seed1/checkp…", "…seed2/checkp…"],
        ),
        (["tips[keep_sets=off]", "tips[return_junk=off]"], ["…eep_sets=off]", "…urn_junk=off]"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, shown):
    assert short_names(names) == shown


def test_a_hint_counts_the_declarations_of_a_joker_together():
    moves = [("5H", 0.3), ("KDX=KC", 0.25), ("KD", 0.25), ("KDX=KH", 0.2)]
    assert by_cards(moves) == [("KDX=KC", 0.45), ("5H", 0.3), ("KD", 0.25)]
