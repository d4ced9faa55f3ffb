"""An agent's seat at a UECda referee. It sees what `Engine` would show it there."""

import socket

import numpy as np

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating, illegal, substitutes
from president_env.arena import statistics
from president_env.encoding.versions import encoding_of
from president_env.engine.ended import EndedHand
from president_env.engine.match import THE_GAME
from president_env.errors import PresidentError, reason
from president_env.inference.follower import Follower
from president_env.options import Rules, points_by_place
from president_env.rules.cards import single_cards
from president_env.rules.moves import action_for
from president_env.uecda import wire
from president_env.uecda.wire import Link, PeerError, Status


class Client:
    """A contestant that plays from `join` until the referee ends the run.

    Attributes:
        points: by match and hand, what it has scored. A last hand in stalemate is never told.
        illegal: how many of the agent's moves were illegal, and were replaced.
        refused: how many legal plays the referee refused.
    """

    def __init__(self, agent: Entrant, rules: Rules, seed: int) -> None:
        self.name, self.rules, self.moves = agent.name, rules, encoding_of(rules).moves
        self.follower = Follower(rules, 0)
        self.seating = Seating(self.follower.engine, [(agent.build(seed), agent.name)])
        self.points: list[list[int]] = []
        self.illegal = self.refused = self._number = 0
        self._scores, self._unscored = np.zeros(wire.PLAYERS, int), False

    def join(self, host: str, port: int) -> None:
        """Connect to a referee, and play until it ends the run."""
        try:
            connection = socket.create_connection((host, port), timeout=10)
        except (OSError, UnicodeError) as error:
            raise PresidentError(f"No referee answers at {host}, port {port}: {error}.") from None
        with connection:
            # It may wait for the other clients, and for their thinking, as long as it likes.
            self.link = link = Link(connection, "The referee", None)
            link.send(wire.greeting(self.name))
            self.follower.player = link.number()
            if not 0 <= self.follower.player < wire.PLAYERS:
                raise link.nonsense("a player's number that is not from 0 to 4")
            while self._play_hand() != wire.ALL_OVER:
                pass

    def _play_hand(self) -> int:
        """Play a hand, and return the referee's last number, which says whether another follows."""
        link, opening = self.link, self.link.cards()
        self._count_hand(Status.of(opening))
        self._deal(opening)
        gifts = self._choose_gifts(Status.of(opening).to_give)
        turn = link.cards()
        self._finish_exchange(opening, gifts, turn)
        while (state := self._take_turn(turn)) == wire.GOES_ON:
            turn = link.cards()
        if state not in (wire.HAND_OVER, wire.ALL_OVER):
            raise link.nonsense(f"{state} for the state of the match")
        return state

    def _count_hand(self, status: Status) -> None:
        """Count a hand's points, which are never sent.

        They follow from the titles, which a match's first hand lacks.
        """
        if not status.opening:
            raise self.link.nonsense("a hand that does not start with its deal")
        if any(status.titles) and self.points:
            self._check(sorted(status.titles) == list(range(wire.PLAYERS)), "the titles")
            points = np.take(points_by_place(self.rules), status.titles)
            self._scores, self._number = self._scores + points, self._number + 1
            self.points[-1] += [int(points[self.follower.player])] * self._unscored
        else:
            self._scores, self._number = 0 * self._scores, 0
            self.points.append([])
            self.seating.sit_down(THE_GAME)

    def _deal(self, opening: np.ndarray) -> None:
        status, last = Status.of(opening), (self.rules.max_hands or 1) - 1
        try:
            self.follower.deal(
                wire.cards_in(opening),
                status.sizes,
                status.seating,
                status.titles if any(status.titles) else None,
                self._scores.clip(0, self.rules.target).tolist(),
                min(self._number, last),
            )
        except ValueError as error:
            raise self.link.nonsense(f"a deal that cannot be ({reason(error)})") from None

    def _choose_gifts(self, count: int) -> int:
        """Choose and send the cards that the agent gives back, and return their word."""
        follower, gifts = self.follower, 0
        while gifts.bit_count() < count:
            action = follower.engine.legal_actions().item(0)  # the other pair's, which is hidden
            if follower.engine.player.item() == follower.player:
                gifts |= self.moves[action := self._ask()].cards
            self._check(self._giving(), "the exchange")
            follower.step(action)
        if count > 0:
            self.link.send(wire.hand_grid(gifts))
        return gifts

    def _giving(self) -> bool:
        engine = self.follower.engine
        return bool(engine.observe()[0, encoding_of(self.rules).slices["owed_0"]].any())

    def _finish_exchange(self, opening: np.ndarray, gifts: int, turn: np.ndarray) -> None:
        """Deal again, now that the first turn shows what we got and who leads.

        A gift of two cards travels as one message, so both ends take it as given lowest first.
        """
        follower, titles = self.follower, Status.of(opening).titles
        self._deal(opening)
        ours = single_cards(gifts or wire.cards_in(turn) & ~follower.cards(follower.player))
        pair = titles[follower.player], wire.PLAYERS - 1 - titles[follower.player]
        while self._giving():
            known = ours and titles[follower.engine.player.item()] in pair
            any_card = follower.engine.legal_actions().item(0)
            self._follow(action_for(ours.pop(0), True) if known else any_card)
        self._check(0 <= (leader := Status.of(turn).mover) < wire.PLAYERS, "who leads")
        follower.lead_from(leader)

    def _take_turn(self, turn: np.ndarray) -> int:
        """Follow one turn, and make it if it is ours. Return the referee's state of the match."""
        link, follower, status = self.link, self.follower, Status.of(turn)
        self._check(status.mover == follower.engine.player.item(), "whose turn it is")
        self._check(wire.cards_in(turn) == follower.cards(follower.player), "our cards")
        if status.your_turn:
            link.send(wire.move_grid(self.moves[action := self._ask()], bool(status.revolution)))
            self.refused += link.number() != wire.ACCEPTED and action != wire.PASS
        result = link.cards()
        passed = Status.of(result).sizes[status.mover] == status.sizes[status.mover]
        self._follow(wire.PASS if passed else wire.action_in(result))
        ended, places, _ = follower.engine.outcome
        self._check(ended.item() == ((state := link.number()) != wire.GOES_ON), "the hand's end")
        # Lots that we did not draw show only in the next hand's titles.
        self._unscored = passed and Status.of(result).sizes[follower.player] > 0
        if ended.item():
            ours = np.arange(wire.PLAYERS)[None] == follower.player
            undrawn = np.array(Status.of(result).sizes) * passed > 0
            self.seating.end_hands(THE_GAME, ours - 1, lambda hand: self._without(undrawn, hand))
        if ended.item() and not self._unscored:
            self.points[-1].append(points_by_place(self.rules)[places[0, follower.player]])
        return state

    def _without(self, undrawn: np.ndarray, ended: EndedHand) -> EndedHand:
        """Drop the places and points of these players (players,).

        A stalemate's lots, which decide them, are not sent.
        """
        unknown, points = undrawn[ended.players], np.take(points_by_place(self.rules), ended.places)
        return ended._replace(
            places=np.where(unknown, -1, ended.places), scores=ended.scores - points * unknown
        )

    def _ask(self) -> int:
        """Return the agent's move. As in the arena, it is not asked where it has no choice."""
        if (legal := self.follower.engine.legal_actions()).size == 1:
            return legal.item()
        actions, unusable = self.seating.ask_noting_stand_ins(THE_GAME)
        if not unusable and not illegal(legal, actions).item():
            return actions.item()
        self.illegal += 1
        return substitutes(legal, wire.PASS).item()

    def _follow(self, action: int) -> None:
        try:
            self.follower.step(action)
        except PresidentError:
            self._check(False, "what may be played")

    def _check(self, agreed: bool, what: str) -> None:
        if not agreed:
            raise PeerError(f"The referee and we disagree on {what}. Does it play other rules?")

    def summary(self) -> str:
        """Say what it has scored. The interval is over whole matches, since titles tie hands."""
        totals, hands = (np.array(list(map(f, self.points))) for f in (sum, len))
        value, (low, high) = statistics.points_per_hand(totals, hands, self.rules)
        interval = f" ({low:.3f} to {high:.3f})" * (len(hands) > 1)
        return (
            f"{self.name}: {value:.3f}{interval} points a hand in {hands.sum():,} hands, where par "
            f"is 3. Plays refused: {self.refused}. Illegal moves replaced: {self.illegal}."
        )
