"""The events that the rules have recorded, with named cards and as sentences."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from president_env.card_text import (
    RANK_NAMES,
    SUITS,
    card_names,
    parse_cards,
    pretty,
    split_cards,
    suit_signs,
)
from president_env.encoding.notation import declared_name
from president_env.encoding.words import SENTENCES, setting_words
from president_env.engine.game import Game, match_of
from president_env.engine.refusal import opening_rule
from president_env.errors import IllegalMoveError
from president_env.options import all_powers, must_open_with_card
from president_env.power_text import CLEARING, plural
from president_env.render.suits import ShownSuits
from president_env.rules import events
from president_env.rules.events import cards_moved, unpack_event, unpack_move
from president_env.rules.moves import Move
from president_env.rules.play_rules import SETTINGS
from president_env.rules.titles import title_names

_KINDS = {
    events.PLAYED: "play",
    events.SOCIAL: "social",
    events.PASSED: "pass",
    events.SKIPPED: "skipped",
    events.CLEARED: "trick",
    events.REVOLUTION: "revolution",
    events.WENT_OUT: "out",
    events.DECREED: "decree",
    events.TRIBUTE: "tribute",
    events.GAVE: "give",
    events.JACK_BACK: "jack_back",
    events.FOULED: "foul",
    events.FELL: "fall",
    events.LOCKED: "lock",
    events.STALEMATE: "stalemate",
    events.DEALT: "deal",
    events.REFILLED: "refill",
    events.PLACED: "hand",
    events.WON: "match",
}
_BANNERS = {
    "revolution": "Revolution",
    "lock": "Locked",
    "lower": "Turned for one play",
    "foul": "Forbidden finish",
    "fall": "The fall",
}


class Event(NamedTuple):
    """An event names its cards, even hidden ones: see `visible_cards`."""

    kind: str
    player: int
    cards: Sequence[str] = ()
    other: int | None = None  # who received the cards; only the two may see them
    blind: bool = False  # not even the receiver may
    note: str = ""  # a decree in words, a joker's declaration, locked suits, a title or a rank
    pile: Sequence["Event"] = ()  # the plays of the trick that it ends
    order: Sequence[int] = ()  # at a hand's end, the players by place; or the match's winners
    gains: Sequence[int] = ()  # and the points by player
    move: Move = Move("pass")  # of a play


class Narrator:
    """The teller of a game. Call `follow` after each move.

    Args:
        discreet: draw lots for the suits that are shown: see `suits.py`. The match must have been
            followed from its start.
    """

    def __init__(self, game: Game, discreet: bool = False) -> None:
        self.game, self.match = game, match_of(game)
        self._discreet = discreet and not self.match.encoding.suits
        self._powers = all_powers(game.rules)
        self._deals = iter(self.match.deals)  # which grows as the match goes on
        self.events: list[Event] = []  # from the latest move on
        self.hand: list[Event] = []  # from the latest deal on
        self.pile: list[Event] = []  # the plays of this trick
        self.faces = ShownSuits()
        self.refills = game.refills()  # kept, since counting them reads the whole match
        # The hand and the event that come next. The latest move may be in the hand before this.
        self._next = max(len(self.match.events()) - 2, 0), 0
        self.follow()

    def follow(self) -> None:
        """Read the events that the rules have recorded since the last call."""
        hands, (first, start) = self.match.events(), self._next
        words = [word for hand in hands[first:] for word in hand][start:]
        self._next = len(hands) - 1, len(hands[-1])
        # One sentence tells a whole tribute, one all the places, and one all the winners.
        for (kind, *_), group in itertools.groupby(enumerate(words), _sentence):
            self._tell(kind, [unpack_event(word)[1:] for _, word in group])

    def _tell(self, kind: int, parts: list[tuple[int, int]]) -> None:
        """Make one event of the recorded ones that share a sentence, each a player and detail."""
        player, detail = parts[0]
        event = Event(_KINDS[kind], player)
        if kind in events.MOVES:
            self.events = []
        if kind in (events.PLAYED, events.SOCIAL):
            move = self.match.encoding.moves[unpack_move(detail)[0]]
            note = declared_words(declared_name(move))
            event = event._replace(cards=self._cards(parts), note=note, move=move)
            self.pile.append(event)
        elif kind in (events.TRIBUTE, events.GAVE):
            receiver = unpack_move(detail)[1]
            event = event._replace(cards=self._cards(parts, receiver), other=receiver)
            event = event._replace(blind=kind == events.TRIBUTE and self.game.rules.blind_tribute)
        elif kind == events.DECREED:
            decree = self.match.encoding.moves[detail].decree
            event = event._replace(note=SENTENCES[SETTINGS[decree - 1]] if decree else "")
        elif kind == events.LOCKED:
            event = event._replace(note=suit_signs(self.pile[-1].move.suits))
        elif kind == events.JACK_BACK:
            event = event._replace(note=self._rank_with("back"))
        elif kind == events.FELL:
            event = event._replace(note=title_names(self.game.rules)[0])
        elif kind == events.CLEARED:
            if rank := self._rank_with(*CLEARING):
                self._add(Event("cut", player, note=rank))
            event, self.pile = event._replace(pile=self.pile), []
        elif kind == events.PLACED:
            order = [player for player, _ in parts]
            gains = [events.unpack_placing(detail)[0] for _, detail in sorted(parts)]
            event = event._replace(note=title_names(self.game.rules)[0])
            event, self.pile = event._replace(order=order, gains=gains, pile=self.pile), []
        elif kind == events.WON:
            event = event._replace(order=[player for player, _ in parts])
        elif kind == events.REFILLED:
            self.refills = self.game.refills()
        elif kind == events.DEALT:
            self.hand, self.faces = [], ShownSuits(next(self._deals) if self._discreet else ())
        self._add(event)
        if kind == events.PLAYED and self._rank_with("lower") and not self._rank_with(*CLEARING):
            self._add(Event("lower", player, note=self._rank_with("lower")))

    def _add(self, event: Event) -> None:
        self.events.append(event)
        self.hand.append(event)

    def _rank_with(self, *wanted: str) -> str:
        """Return the name of a rank that gives the trick's latest play such a power, or else ""."""
        covered = self.pile[-1].move.covered if self.pile and self.pile[-1].kind == "play" else 0
        ranks = (rank for rank, power in self._powers.items() if power in wanted)
        return next((rank for rank in ranks if covered >> 4 * RANK_NAMES.index(rank) & 1), "")

    def _cards(self, parts: list[tuple[int, int]], receiver: int | None = None) -> list[str]:
        """Return the cards that leave a player's hand, as they are shown."""
        cards = sum(cards_moved(self.match.encoding.moves, detail) for _, detail in parts)
        opening = len(self.hand) == 1 and must_open_with_card(self.game.rules)  # C3
        return self.faces.leave(cards, parts[0][0], receiver, "3C" * opening)

    def hands(self) -> list[list[str]]:
        """Return each player's cards, in the suits in which they are shown."""
        return list(map(self.faces.of, self.game.hands()))

    def choose_suits(self, action: int, move: str) -> list[str]:
        """Show and return a legal move's cards as the ones played, if it names all its suits.

        Where moves name ranks only, suits decide nothing and the engine picks its own.
        """
        taken, typed = self.match.cards_of(action), move.strip().lower().removeprefix("give")
        if not taken or self.match.encoding.suits or any(s is None for _, s in split_cards(typed)):
            return []
        wanted = card_names(parse_cards(typed))
        if not set(wanted) <= set(self.hands()[self.game.player]):
            raise IllegalMoveError("Not allowed: those cards are not in your hand.")
        if self.game.phase == "open" and "3C" not in wanted:
            raise IllegalMoveError(f"Not allowed: {opening_rule(self.game.rules)}.")
        self.faces.choose(taken, wanted)
        return wanted


def _sentence(numbered: tuple[int, int]) -> tuple[int, int]:
    """Return a key that is equal for neighbouring events that are told together."""
    kind, player, _ = unpack_event(numbered[1])
    return kind, {events.TRIBUTE: player, events.PLACED: 0, events.WON: 0}.get(kind, numbered[0])


def move_words(move: str) -> str:
    """Turn a move's notation into the words that a player would say."""
    if move.startswith("decree"):
        option, _, value = move.removeprefix("decree ").partition("=")
        return f"the decree “{setting_words(option, value)}”" if value else "no decree"
    if move == "pass":
        return move
    named, _, declared = move.removeprefix("give ").partition("=")
    cards = pretty(re.findall(f".[{SUITS}]?", named))
    return f"{'give ' * move.startswith('give')}{cards} {declared_words(declared)}".strip()


def declared_words(declared: str) -> str:
    """Word what a joker is declared as, such as "as 9♦". No declaration gives an empty text."""
    if declared in ("", "*"):
        return declared and "as a fifth card"
    ends = {"L": "below the 3", "U": "above the 2"}
    return (
        ends[declared[0]] + pretty(declared[1])
        if declared[0] in ends
        else f"as {pretty([declared])}"
    )


def witnesses(event: Event) -> list[int] | None:
    """Return the players who may see an event's cards (C10, U12), or None if all may."""
    if event.other is None:
        return None
    return [event.player] if event.blind else [event.player, event.other]


def visible_cards(event: Event, seer: int | None) -> Sequence[str]:
    """Return an event's cards, or none if they change hands where `seer` may not see them."""
    allowed = witnesses(event)
    return event.cards if seer is None or allowed is None or seer in allowed else ()


def tell(event: Event, names: Sequence[str], seer: int | None) -> str:
    """Tell the event in a sentence, without the cards that `seer` may not see."""
    name, count = names[event.player], len(event.cards)
    s, es, are = ("", "", "are") if name == "You" else ("s", "es", "is")
    cards = pretty(visible_cards(event, seer)) or ("a card" if count == 1 else f"{count} cards")
    within = ["you" if name == "You" else name for name in names]
    other = "" if event.other is None else within[event.other]
    ranks = plural(event.note) if event.kind in ("jack_back", "lower", "cut") else ""
    if event.kind == "decree" and not event.note:
        return f"{name} decline{s} to decree."
    if event.kind == "match" and len(event.order) > 1:
        *others, last = name, *(within[player] for player in event.order[1:])
        return f"{', '.join(others)} and {last} win the match together."
    return {
        "deal": "The cards are dealt.",
        "tribute": f"{name} pay{s} {cards} to {other}.",
        "give": f"{name} give{s} {cards} to {other}.",
        "decree": f"{name} decree{s}: {event.note}",
        "pass": f"{name} pass{es}.",
        "play": f"{name} play{s} {cards} {event.note}".strip() + ".",
        "social": f"{name} play{s} {cards}: social, everybody sips!",
        "skipped": f"{name} {are} skipped.",
        "revolution": "Revolution: the rank order turns round.",
        "jack_back": f"{ranks.capitalize()}: the rank order turns round for this trick.",
        "lower": f"{ranks.capitalize()}: the rank order turns round for the next play.",
        "lock": f"The trick is locked to {event.note}.",
        "cut": f"The {ranks.removesuffix('s')} cuts the trick short.",
        "fall": f"{name} fall{s} as {event.note}, and take{s} the worst place left.",
        "stalemate": "Twenty passes in a row: the places left are drawn by lot.",
        "foul": f"{name} {are} out on a forbidden card, and take{s} the worst place left.",
        "out": f"{name} {are} out.",
        "refill": f"{name} refill{s} a cup.",
        "trick": f"The table is cleared, and {within[event.player]} lead{s}.",
        "hand": f"The hand is over: {within[event.player]} {are} {event.note}.",
        "match": f"{name} win{s} the match.",
    }[event.kind]


def banner(event: Event) -> str:
    """Return the word or two that announce an event on the table, if it calls for any."""
    if event.kind == "cut":
        return f"{pretty([event.note]).capitalize()} cuts"
    if event.kind == "jack_back":
        return "Jack-back" if event.note == "J" else "Turned back"
    return _BANNERS.get(event.kind, "")
