"""What each move did, told from how the position changed. No rule is applied here."""

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from president_env.engine.game import Game, new_game
from president_env.rules.cards import SUIT_SIGNS, SUITS, card_names
from president_env.rules.scoring import win_shares


class Event(NamedTuple):
    kind: str
    player: int
    cards: Sequence[str] = ()
    other: int | None = None  # who received the cards; only the two may see them
    detail: Any = None


class Narrator:
    """A game that is played through `play`, so that it can be told."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.moves = 0
        self.pile: list[Event] = []  # the plays of this trick
        self._faces: dict[str, str] = {}
        self.events = self._deal()  # of the latest move

    def hands(self) -> list[list[str]]:
        return [self._shown(hand) for hand in self.game.hands()]

    def _shown(self, cards: Sequence[str]) -> list[str]:
        shown = {self._faces.get(card, card) for card in cards}
        return [card for card in _DECK if card in shown]

    def choose_suits(self, action: int, wanted: Sequence[str]) -> None:
        """Show the cards that a person picked as the ones played.

        Where moves name ranks only, suits decide nothing and the engine picks its own.
        """
        real = {self._faces.get(card, card): card for card in self.game.hands()[self.game.player]}
        taken = self.game._cards_of(action)
        spare = [shown for shown in self._shown(taken) if shown not in wanted]
        chosen = [shown for shown in wanted if real[shown] not in taken]
        for one, other in zip(spare, chosen, strict=True):
            self._faces |= {real[one]: other, real[other]: one}

    def play(self, action: int) -> list[Event]:
        game = self.game
        game._check(action)
        player, phase, name = game.player, game.phase, game._move_name(action)
        sips, refills, scores = game.sips(), game.refills(), game.scores()
        cards, hand = self._shown(game._cards_of(action)), game.hands()[player]
        upside_down, sizes = game._revolution(), list(map(len, game.hands()))
        ended = game._play(action) is not None
        drunk = [now - before for now, before in zip(game.sips(), sips, strict=True)]

        if phase == "decree":
            events = [Event("decree", player, detail=name.removeprefix("decree "))]
        elif phase == "give":
            taker = next(p for p, held in enumerate(game.hands()) if len(held) > sizes[p])
            events = [Event("give", player, cards, taker)]
        elif not cards:
            events = [Event("pass", player)]
        else:
            events = [Event("social" if drunk[player] else "play", player, cards)]
            self.pile.append(events[0])
            events += [
                Event("skipped", p) for p, count in enumerate(drunk) if count > drunk[player]
            ]
            if not ended and game._revolution() != upside_down:
                events.append(Event("revolution", player))
            if len(cards) == len(hand):
                events.append(Event("out", player))
        for server, (now, before) in enumerate(zip(game.refills(), refills, strict=True)):
            events += [Event("refill", server)] * (now - before)
        if ended:
            events += self._end_hand(scores)
        elif self.pile and game.to_beat() is None:
            events.append(Event("trick", game.player, detail=self.pile))
            self.pile = []
        self.moves, self.events = self.moves + 1, events
        return events

    def _end_hand(self, before: list[int]) -> list[Event]:
        game = self.game
        order, scores = game._finished[-1].order, game.scores()
        gains = [now - then for now, then in zip(scores, before, strict=True)]
        events = [
            Event("hand", order[0], detail={"order": order, "gains": gains, "pile": self.pile})
        ]
        self.pile = []
        if game._over:
            shares = win_shares(scores)
            return events + [Event("match", p) for p in order if shares[p]]
        self._faces = {}
        return events + self._deal()

    def _deal(self) -> list[Event]:
        """The deal, and any tribute: the cards that are no longer where they were dealt."""
        hands, events = self.game.hands(), [Event("deal", self.game.player)]
        for giver, dealt in enumerate(self.game._deals[-1]):
            for taker, hand in enumerate(hands):
                moved = [card for card in card_names(dealt) if card in hand]
                if moved and taker != giver:
                    events.append(Event("tribute", giver, moved, taker))
        return events


_DECK = card_names(2**52 - 1)
_shadows: weakref.WeakKeyDictionary[Game, tuple[object, Narrator]] = weakref.WeakKeyDictionary()


def story_of(game: Game) -> Narrator:
    """The narrator of an environment's game. A shadow replays it, so that stepping pays nothing."""
    if game._origin is None:
        narrator = Narrator(game)
        narrator.events = []
        return narrator
    if game not in _shadows or _shadows[game][0] is not game._actions:
        _shadows[game] = game._actions, Narrator(new_game(game.rules, **game._origin))
    narrator = _shadows[game][1]
    for action in [action for hand in game._actions for action in hand][narrator.moves :]:
        narrator.play(action)
    return narrator


def pretty(cards: Sequence[str]) -> str:
    """Cards as they are printed on cards: "10♥ 10♠"."""
    return " ".join(card[0].replace("T", "10") + SUIT_SIGNS[SUITS.index(card[1])] for card in cards)


def visible_cards(event: Event, seer: int | None) -> Sequence[str]:
    private = event.other is not None and seer not in (None, event.player, event.other)
    return () if private else event.cards


def tell(event: Event, names: Sequence[str], seer: int | None) -> str:
    """The event in a sentence, without the cards that `seer` may not see."""
    name, count = names[event.player], len(event.cards)
    s, es, are = ("", "", "are") if name == "You" else ("s", "es", "is")
    cards = pretty(visible_cards(event, seer)) or ("a card" if count == 1 else f"{count} cards")
    other = "" if event.other is None else names[event.other].replace("You", "you")
    if event.kind == "decree" and event.detail == "none":
        return f"{name} decline{s} to decree."
    return {
        "deal": "The cards are dealt.",
        "tribute": f"{name} pay{s} {cards} to {other}.",
        "give": f"{name} give{s} {cards} to {other}.",
        "decree": f"{name} decree{s} {event.detail}.",
        "pass": f"{name} pass{es}.",
        "play": f"{name} play{s} {cards}.",
        "social": f"{name} play{s} {cards}: social, everybody sips!",
        "skipped": f"{name} {are} skipped.",
        "revolution": "Revolution: the rank order turns round.",
        "out": f"{name} {are} out.",
        "refill": f"{name} refill{s} a cup.",
        "trick": f"The table is cleared, and {name.replace('You', 'you')} lead{s}.",
        "hand": f"The hand is over: {name.replace('You', 'you')} {are} President.",
        "match": f"{name} win{s} the match.",
    }[event.kind]
