"""Refereeing UECda on our engine, for our agents and outside clients alike."""

import contextlib
import dataclasses
import socket
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating, illegal
from president_env.arena.matches import Deals, tally_matches
from president_env.arena.records import Record, record_so_far
from president_env.arena.results import ArenaResult
from president_env.arena.standings import LineUp, Standings
from president_env.engine.game import Game
from president_env.engine.match import THE_GAME, new_match
from president_env.errors import PresidentError
from president_env.options import Rules
from president_env.render.narration import Narrator
from president_env.rules.cards import in_rising_order, single_cards
from president_env.rules.moves import action_for
from president_env.uecda import wire
from president_env.uecda.wire import Link, Status


def listen(host: str, port: int) -> socket.socket:
    """Return a socket that listens at this address, or raise an error that says why not."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise PresidentError(f"Cannot listen on {host}, port {port}: {error}.") from None


class Referee:
    """The agents are players 0 and up. Clients take the other numbers as they connect."""

    def __init__(self, agents: Sequence[Entrant], rules: Rules, seed: int) -> None:
        if len(agents) > wire.PLAYERS:
            raise PresidentError(f"The table has {wire.PLAYERS} seats, not {len(agents)}.")
        self.rules, self.seed, self.names = rules, seed, [agent.name for agent in agents]
        self.match = new_match(rules, seed)
        self.game, self.links = Game(self.match), dict[int, Link]()
        seeds = np.random.SeedSequence(seed).generate_state(wire.PLAYERS).tolist()
        built = ((agent.build(seeds[player]), agent.name) for player, agent in enumerate(agents))
        self.seating = Seating(self.match.engine, built)
        # Of each finished match: its places by hand, its scores, and its illegal moves and all.
        self._finished: list[tuple[list[list[int]], list[int], np.ndarray]] = []

    @contextlib.contextmanager
    def seated(self, server: socket.socket, seconds: float) -> Iterator[None]:
        """Wait for a client in each empty seat. Each then has so many seconds for a message."""
        with contextlib.ExitStack() as connections:
            for player in range(len(self.names), wire.PLAYERS):
                connection = connections.enter_context(server.accept()[0])
                link = Link(connection, f"Player {player}", seconds)
                if (greeting := link.grid())[0, 0] != wire.VERSION:
                    raise link.nonsense(f"a greeting that is not of version {wire.VERSION}")
                self.names.append(wire.name_in(greeting) or f"player_{player}")
                link.name, self.links[player] = f"{link.name} ({self.names[-1]})", link
                link.send(player)
            server.close()  # so that a sixth client is told at once
            yield

    def play(
        self, matches: int, on_record: Callable[[Record], object], on_hand: Callable[[], object]
    ) -> None:
        """Play so many matches. Whatever stops it, `result` has those that were finished.

        The finished hands of a match that is stopped go to `on_record` as a shorter match.
        """
        try:
            self._play(matches, on_record, on_hand)
        except BaseException:
            if not self.match.over and (record := record_so_far(self.match, self.names)):
                on_record(self._with_illegal_moves(record))
            raise

    def _with_illegal_moves(self, record: Record) -> Record:
        return dataclasses.replace(record, illegal=self._illegal.tolist())

    def _play(
        self, matches: int, on_record: Callable[[Record], object], on_hand: Callable[[], object]
    ) -> None:
        for number in range(matches):
            if number:
                self.match.start()
                self.seating.sit_down(THE_GAME)
            self.narrator, places = Narrator(self.game), []
            self._illegal = np.zeros((wire.PLAYERS, 2), np.int64)
            while not self.match.over:
                last_words = self._play_hand()
                self.seating.end_hands(THE_GAME, np.arange(wire.PLAYERS)[None])
                places.append(self.game.titles() or [])
                if self.match.over:
                    self._finished.append((places, self.game.scores(), self._illegal))
                    on_record(self._with_illegal_moves(Record.from_game(self.game, self.names)))
                all_over = self.match.over and number == matches - 1
                self._tell_all(last_words, wire.ALL_OVER if all_over else wire.HAND_OVER)
                on_hand()

    def _play_hand(self) -> np.ndarray:
        """Play a hand, and return its last grid, which the caller sends with what follows."""
        game, hand = self.game, self.match.hands_finished
        sizes, titles = [cards.bit_count() for cards in self.match.deals[-1]], game.titles()
        status = Status(sizes, titles or [0] * wire.PLAYERS, game.seating())
        self._exchange(status)
        standing = wire.blank_grid()
        while True:
            status = status._replace(
                sizes=self.match.by_player("cards"),
                mover=game.player,
                empty=game.to_beat() is None,
                revolution=self.match.reversed,
                locked=game.locked(),
            )
            hands = self.match.by_player("hand")
            for player, link in self.links.items():
                theirs = status._replace(your_turn=player == game.player)
                link.send(theirs.on(wire.hand_grid(hands[player])))
            action, sent = self._move(status)
            if action != wire.PASS:
                standing = sent
            elif status.empty:
                standing = wire.blank_grid()
            result = self._make(action, status).on(standing)
            if self.match.hands_finished > hand:
                return result
            self._tell_all(result, wire.GOES_ON)

    def _tell_all(self, result: np.ndarray, state: int) -> None:
        for link in self.links.values():
            link.send(result, state)

    def _exchange(self, status: Status) -> None:
        """Show the deal, and take the gifts. Only those who got tribute see their hand with it."""
        match, owed = self.match, self.match.by_player("owed")
        for player, client in self.links.items():
            cards = match.by_player("hand")[player] if owed[player] else match.deals[-1][player]
            client.send(
                status._replace(opening=True, to_give=owed[player]).on(wire.hand_grid(cards))
            )
        while self.game.phase == "give":
            player, gifts = self.game.player, 0
            hand, count = match.by_player("hand")[player], match.by_player("owed")[player]
            if link := self.links.get(player):
                gifts = wire.cards_in(link.cards())
            elif (action := self._ask()) >= 0:
                gifts, count = match.encoding.moves[action].cards, 1
            if wrong := gifts.bit_count() != count or bool(gifts & ~hand):  # it loses its best
                best = single_cards(in_rising_order(hand, True))[-count:]
                gifts = in_rising_order(sum(best), True)
            self._illegal[player] += wrong, 1
            for card in single_cards(gifts):
                match.play(action_for(card, True))

    def _ask(self) -> int:
        """Return the move of the agent that is to act, or -1 if that is illegal."""
        if (legal := self.match.engine.legal_actions()).size == 1:
            return legal.item()
        actions, unusable = self.seating.ask_noting_stand_ins(THE_GAME, self.game.player)
        return -1 if unusable or illegal(legal, actions).item() else actions.item()

    def _move(self, status: Status) -> tuple[int, np.ndarray]:
        """Return the next action and its grid. An illegal play counts as a pass."""
        legal = self.match.engine.legal_actions()[0].tolist()
        if link := self.links.get(status.mover):
            action = wire.action_in(sent := link.cards())
            accepted = action in legal and (action != wire.PASS or status.empty)
            link.send(wire.ACCEPTED if accepted else wire.REFUSED)
        else:
            action = self._ask()
            sent = wire.move_grid(self.match.encoding.moves[action], status.revolution)
        wrong = action not in legal
        self._illegal[status.mover] += wrong, wrong or len(legal) > 1
        return wire.PASS if wrong else action, sent

    def _make(self, action: int, status: Status) -> Status:
        """Make a move. Return the state after it but before any clearing."""
        self.match.play(action)
        self.narrator.follow()
        if action == wire.PASS:
            return status
        move = self.match.encoding.moves[action]
        told = {event.kind for event in self.narrator.events}
        return status._replace(
            sizes=[size - move.size * (p == status.mover) for p, size in enumerate(status.sizes)],
            empty=False,
            revolution=status.revolution ^ ("revolution" in told),
            locked="lock" in told or status.locked and move.suits != 0,
        )

    def result(self) -> ArenaResult | None:
        """Return the arena's result for the finished matches, if there are any."""
        if not self._finished:
            return None
        places, scores, illegal_moves = map(np.array, zip(*self._finished, strict=True))
        matches, players = np.arange(len(scores)), tuple(range(wire.PLAYERS))
        hands = [(matches, of_hand) for of_hand in places.swapaxes(0, 1)]
        tally = tally_matches(hands, scores, illegal_moves, np.tile(players, (len(matches), 1)))
        standings = Standings(
            self.rules, "table", [LineUp.in_every_set(players, tally, 1, Deals.PLAIN)]
        )
        return standings.result(
            self.names, self.seed, duplicate=False, substitute=True, shuffled=True
        )
