"""Our client and referee against each other, and against bytes that the contest's referee sent.

`uecda-referee.npz` holds all that was said in seven hands at the C referee of kit 20180826. Players
1 and 2 were the kit's default client and Blauweregen's policy, and the others were ours.
"""

import contextlib
import json
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import president_env as pe
from president_env.agents.registry import entrant
from president_env.card_text import card_names, parse_cards
from president_env.encoding.notation import parse_move
from president_env.encoding.versions import encoding_of
from president_env.engine.match import new_match
from president_env.uecda import referee as referee_module
from president_env.uecda import wire
from president_env.uecda.client import Client
from president_env.uecda.referee import Referee, listen
from president_env.uecda.wire import Link, PeerError, Status
from tests.helpers import SAMPLES, president

ENCODING = encoding_of(wire.contest_rules())


class Diary:
    """Notes all that it is given. It plays by that alone, and passes if it is `idle`."""

    def __init__(self, idle=False):
        self.pages, self.hands, self.idle = [], [], idle

    def end_hand(self, ended):
        self.hands.append(ended._replace(key=None))

    def act(self, observations, masks, context):
        legal = masks[0].nonzero()[0]
        self.pages.append(
            (observations.copy(), legal, context.history, context.first, context.text)
        )
        if masks[0, wire.PASS] and self.idle and len(self.pages) % 30:
            return [wire.PASS]
        if not masks[0, wire.PASS]:  # the lowest gift first, as the protocol has it
            return legal[:1]
        return [legal[zlib.crc32(observations) % len(legal)]]


def run(rules, seated, joining, matches=1, seconds=20.0, seed=0):
    """A referee with its agents, and a thread for each function of a port that joins it."""
    table, records = Referee([entrant(agent, rules) for agent in seated], rules, seed), []
    with listen(wire.HOST, 0) as server, ThreadPoolExecutor(5) as threads:
        port, error, futures = server.getsockname()[1], None, []

        def accept():
            """Each client starts only now, so that they get their numbers in order."""
            futures.append(threads.submit(joining[len(futures)], port))
            return server.accept()

        try:
            with table.seated(SimpleNamespace(accept=accept, close=server.close), seconds):
                table.play(matches, records.append, lambda: None)
        except PeerError as caught:
            error = str(caught)
    return table, records, error, [future.exception() for future in futures]


def joining(client):
    return lambda port: client.join(wire.HOST, port)


@pytest.mark.parametrize("idle", [False, True], ids=["playing", "stalemates"])
def test_a_client_sees_exactly_what_the_engine_would_show_its_seat(idle):
    rules = wire.contest_rules(4)
    here, there = ([Diary(idle) for _ in range(5)] for _ in range(2))
    _, expected, _, _ = run(rules, here, [], matches=2)
    clients = [Client(entrant(agent, rules), rules, 0) for agent in there]
    _, records, error, failures = run(rules, [], list(map(joining, clients)), matches=2)
    assert (error, failures) == (None, [None] * 5)
    assert [record.moves for record in records] == [record.moves for record in expected]
    assert ("lots" in records[0].start) == idle
    for player, (ours, theirs) in enumerate(zip(here, there, strict=True)):
        assert len(ours.pages) > 30
        np.testing.assert_equal(theirs.pages, ours.pages)
        assert clients[player].refused == clients[player].illegal == 0
        assert len(theirs.hands) == 8
        for told, true in zip(theirs.hands, ours.hands, strict=True):
            drawn = told.places < 0
            points = (5 - true.places) * drawn
            known = true._replace(
                places=np.where(drawn, -1, true.places), scores=true.scores - points
            )
            np.testing.assert_equal(tuple(told), tuple(known))
        assert any((told.places < 0).any() for told in theirs.hands) == idle
        if not idle:
            scores = [record.result["scores"][player] for record in records]
            assert list(map(sum, clients[player].points)) == scores


class Tape:
    """Stands for a connection: it reads recorded bytes, and keeps what is written."""

    def __init__(self, numbers):
        self.left, self.written = numbers.astype(">i4").tobytes(), b""

    def recv(self, count):
        data, self.left = self.left[: min(count, 100)], self.left[min(count, 100) :]
        return data

    def sendall(self, data):
        self.written += data

    def __enter__(self):
        return self

    def ignore(self, *_):
        pass

    setsockopt = settimeout = close = __exit__ = ignore


def messages(numbers, player):
    """What the referee said to a player after the greeting. The contest's leaves noise in grids."""
    link, found = Link(Tape(numbers[1:]), "tape", None), []

    def grid():
        found.append(link.grid()[:7].copy())
        found[-1][5, 8:] = 0
        found[-1][6, 5:10] *= found[-1][5, 0]  # and overwrites the titles as players go out
        return found[-1]

    state = wire.HAND_OVER
    while state != wire.ALL_OVER:
        if state == wire.HAND_OVER:
            grid()
        if grid()[5, 3] == player:
            found.append(link.number())
        grid()
        found.append(state := link.number())
    return found


@pytest.fixture
def tapes():
    with np.load(SAMPLES / "uecda-referee.npz") as stored:
        return dict(stored)


def test_our_referee_says_what_the_contests_said_to_the_same_clients(tapes, monkeypatch):
    theirs = [messages(tapes[f"to_{player}"], player) for player in range(5)]
    openings = [[m for m in told if np.ndim(m) and m[5, 0]] for told in theirs]
    deals = []
    for grids in zip(*openings, strict=True):
        hands, titles = list(map(wire.cards_in, grids)), Status.of(grids[0]).titles
        for place in (0, 1) if any(titles) else ():  # the rich were shown their tribute too
            hands[titles.index(place)] &= ~hands[titles.index(4 - place)]
        deals.append(list(map(card_names, hands)))
    position = {"deals": deals, "seating": [Status.of(grid).seating for grid in openings[0]]}
    monkeypatch.setattr(referee_module, "new_match", lambda *table: new_match(*table, position))

    table, clients = (
        Referee([], wire.contest_rules(7), 0),
        [Tape(tapes[f"from_{p}"]) for p in range(5)],
    )
    server = Tape(np.zeros(0))
    server.accept = iter([(client, None) for client in clients]).__next__
    with table.seated(server, 1):
        table.play(1, bool, lambda: None)
    assert table.names == ["tips", "default", "KleinBlauw", "random", "random"]
    for player, client in enumerate(clients):
        assert client.left == b""
        np.testing.assert_equal(
            messages(np.frombuffer(client.written, ">i4"), player), theirs[player]
        )


class Repeating:
    """Makes the plays of a tape, whose gifts are in one message."""

    def __init__(self, sent):
        self.grids, self.gifts = list(sent.reshape(-1, 8, 15)[1:]), []

    def act(self, observations, masks):
        view = pe.read_observation(observations[0], masks[0])
        if view.phase == "give":
            self.gifts = self.gifts or card_names(wire.cards_in(self.grids.pop(0)))
            return [parse_move(ENCODING, self.gifts.pop(), True)]
        return [wire.action_in(self.grids.pop(0))]


@pytest.mark.parametrize("player", [1, 2])
def test_our_client_follows_the_contests_referee_from_another_clients_seat(
    player, tapes, monkeypatch
):
    tape, rules, sent = Tape(tapes[f"to_{player}"]), wire.contest_rules(), tapes[f"from_{player}"]
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: tape)
    client = Client(entrant(agent := Repeating(sent.astype(">i4")), rules), rules, 0)
    ask = client._ask

    def asking():  # the tape has the forced passes too
        if client.follower.engine.legal_actions().size == 1:
            agent.grids.pop(0)
        return ask()

    client._ask = asking
    client.join(wire.HOST, wire.PORT)
    ours, theirs = (x.reshape(-1, 8, 15)[1:] for x in (np.frombuffer(tape.written, ">i4"), sent))
    assert list(map(wire.cards_in, ours)) == list(map(wire.cards_in, theirs))
    assert (tape.left, len(client.points[0]), client.refused, client.illegal) == (b"", 7, 0, 0)


@pytest.mark.parametrize(
    ("move", "cells"),
    [
        ("3S 3C", {(0, 1): 1, (3, 1): 1}),
        ("X=LH 3H 4H", {(1, 0): 2, (1, 1): 1, (1, 2): 1}),
        ("AD 2D X=UD", {(2, 12): 1, (2, 13): 1, (2, 14): 2}),
        ("9S 9H 9D 9C X=*", {(0, 7): 1, (1, 7): 1, (2, 7): 1, (3, 7): 1, (4, 7): 2}),
        ("X", {(0, 14): 2}),
    ],
)
def test_a_play_lies_in_the_cells_that_the_contest_names(move, cells):
    grid = wire.move_grid(ENCODING.moves[action := parse_move(ENCODING, move, False)])
    assert {cell: grid[cell] for cell in zip(*grid.nonzero(), strict=True)} == cells
    assert wire.action_in(grid) == action


def test_cards_that_are_no_play_are_no_action():
    for cards in ("X", "3S 4H", "3S 7D 7H"):  # a joker alone may not lie in the fifth row
        assert wire.action_in(wire.hand_grid(parse_cards(cards))) == -1


def stranger(answer, name="odd\x1b[2J"):
    """A client that sends `answer(link, turns so far)` whenever it must give or play."""

    def join(port):
        with (
            socket.create_connection((wire.HOST, port)) as connection,
            contextlib.suppress(PeerError),
        ):
            link, asked = Link(connection, "referee", 20), 0
            link.send(wire.greeting(name))
            link.number()
            while True:
                status = Status.of(link.grid())
                if status.to_give or status.your_turn:
                    answer(link, asked := asked + 1)
                if not status.opening:
                    if status.your_turn:
                        link.number()
                    link.grid()
                    link.number()

    return join


def test_an_illegal_play_counts_as_a_pass_and_is_counted():
    no_play = stranger(lambda link, _: link.send(wire.hand_grid(parse_cards("3S 9H KD"))))
    table, (record,), error, _ = run(wire.contest_rules(2), ["tips"] * 4, [no_play])
    *ours, odd = table.result().agents
    assert (error, odd.name, odd.places[-1]) == (None, "odd?[2J", 1)
    assert odd.illegal_moves == odd.decisions > 5
    assert [agent.illegal_moves for agent in ours] == [0] * 4
    assert {action for game, action in record.replay() if game.player == 4} == {wire.PASS}


class Cheat:
    def act(self, observations, masks):
        return [-1] if masks[0, wire.PASS] == 0 else masks.argmax(axis=1)


def test_whoever_gives_a_card_that_they_may_not_loses_their_best(monkeypatch):
    deal = ["3D 4D 2C 2D", "5C 5S", "6C 6S", "7C 7S", "8C 8S 9C"]
    position = {"deals": [deal], "titles": range(5)}
    monkeypatch.setattr(referee_module, "new_match", lambda *table: new_match(*table, position))
    table, (record,), _, _ = run(wire.contest_rules(1), [Cheat(), *["tips"] * 4], [])
    assert (record.moves[0][:2], table.result().agents[0].illegal_moves) == (
        ["give 2D", "give 2C"],
        1,
    )


@pytest.mark.parametrize(
    ("misdeed", "told"),
    [
        (lambda link: None, "stalled for 0.5 seconds"),
        (lambda link: link.connection.send(b"\0" * 100), "stalled for 0.5 seconds"),
        (lambda link: link.send(wire.blank_grid() + 7), "sent nonsense: numbers that are no cards"),
        (lambda link: link.connection.close(), "left"),
    ],
    ids=["stalls", "stops short", "nonsense", "leaves"],
)
def test_a_client_that_fails_is_named_and_finished_matches_are_kept(misdeed, told):
    failing = stranger(
        lambda link, n: link.send(wire.blank_grid()) if n < 45 else misdeed(link), "bad"
    )
    table, records, error, _ = run(wire.contest_rules(1), ["tips"] * 4, [failing], 9, seconds=0.5)
    assert error == f"Player 4 (bad) {told}."
    assert 0 < len(records) == table.result().matches < 9


def test_the_hands_before_a_client_leaves_are_kept_as_a_shorter_match(tmp_path):
    def answer(link, number):
        return link.send(wire.blank_grid()) if number < 160 else link.connection.close()

    table, records, error, _ = run(wire.contest_rules(8), ["tips"] * 4, [stranger(answer)], 9)
    *whole, cut = records
    assert "left" in error
    assert (cut.cut_short, len(whole)) == (True, 1)
    assert 3 < cut.rules.max_hands == table.match.hands_finished  # past a draw for seats
    assert cut.result["scores"] == table.game.scores()
    pe.write_records(tmp_path / "games", records)
    assert list(pe.read_records(tmp_path / "games")) == records
    assert pe.records_to_result(records).matches == pe.records_to_result([cut]).matches == 1


def test_a_client_of_another_version_is_turned_away():
    def silent_greeting(port):
        with socket.create_connection((wire.HOST, port)) as connection:
            Link(connection, "referee", 5).send(wire.blank_grid())

    table, _, error, _ = run(wire.contest_rules(1), ["tips"] * 4, [silent_greeting])
    assert (error, table.result()) == (
        "Player 4 sent nonsense: a greeting that is not of version 20070.",
        None,
    )


def test_a_client_names_a_referee_that_makes_no_sense(tapes, monkeypatch):
    rules, rng, told = wire.contest_rules(), np.random.default_rng(0), set()
    for _ in range(40):
        numbers = tapes["to_0"][:3000].copy()
        numbers[rng.choice(np.flatnonzero(numbers[:900]))] = rng.choice([0, 1, 2, 7, -3, 10**6])
        monkeypatch.setattr(socket, "create_connection", lambda *_, n=numbers, **__: Tape(n))
        with pytest.raises(PeerError, match="The referee") as caught:
            Client(entrant("tips", rules), rules, 0).join(wire.HOST, wire.PORT)
        told.add(str(caught.value).split()[2])
    assert told == {"sent", "and", "left."}


def test_the_commands_play_each_other_and_keep_the_record(tmp_path, monkeypatch):
    servers, path, rules = [], tmp_path / "games.jsonl", wire.contest_rules(10)
    client = Client(entrant("greedy", rules), rules, 0)

    def listening(*address):
        servers.append(listen(*address))
        threading.Thread(target=client.join, args=servers[0].getsockname()).start()
        return servers[0]

    monkeypatch.setattr(referee_module, "listen", listening)
    words = "--port", 0, "--matches", 2, "--hands", 10, "--json", "--record", path
    ran = president("uecda", "referee", "tips", "tips", "random", "random", *words)
    assert "Waiting at 127.0.0.1, port" in ran.err
    (tmp_path / "result.json").write_text(ran.out)
    result, records = pe.read_result(tmp_path / "result.json"), list(pe.read_records(path))
    points = np.mean([record.result["scores"] for record in records], axis=0) / 10
    assert [agent.points_per_hand for agent in result.agents] == pytest.approx(points)
    assert (json.loads(ran.out)["matches"], records[1].players[4]) == (2, "greedy")
    assert str(result).index("points a hand |") < str(result).index("match wins |")


def test_the_commands_refuse_what_cannot_be():
    with listen(wire.HOST, 0) as server:
        port = server.getsockname()[1]
        assert "Cannot listen on 127.0.0.1" in president("uecda", "referee", "--port", port).err
    assert "No referee answers" in president("uecda", "join", "tips", "--port", port).err
    assert "5 seats, not 6" in president("uecda", "referee", *["tips"] * 6).err
    assert "--timeout must be" in president("uecda", "referee", "--timeout", "nan").err
