"""A position as one seat may see it, in plain data. Text, pictures and pages all draw from this."""

import functools
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from president_env.card_text import SUITS, card_names, pretty, suit_signs
from president_env.encoding.notation import declared_name
from president_env.encoding.words import setting_words
from president_env.engine.match import Match
from president_env.options import all_powers, hands_decide, rules_label, spell
from president_env.render.narration import (
    Event,
    Narrator,
    banner,
    declared_words,
    tell,
    visible_cards,
    witnesses,
)
from president_env.rules.titles import is_drinking, title_names

NOBODY = -1  # as a seer, it sees only what all may
_label = functools.lru_cache(maxsize=64)(rules_label)  # which a replay needs for every frame


class PlayerFrame(TypedDict):
    """This is what a frame shows of one player."""

    name: str
    cards: int
    hand: list[str] | None  # None if it is hidden
    title: str | None
    hat: bool
    finished: str | None  # the title that they have just earned
    passed: bool
    skipped: bool
    owes: int
    score: int
    sips: int
    refills: int


class Play(TypedDict):
    """This is one play on the pile."""

    player: int
    cards: Sequence[str]  # with a declared joker in its place
    social: bool
    joker: str  # what it is declared as, in words
    stands_for: list[str]  # and as the rank and the suit for its corner


class Secret(TypedDict):
    """Who may see the cards of an exchange, and what the others are told of it."""

    witnesses: list[int]
    text: str


class Told(TypedDict):
    """An event as one seat may hear of it."""

    kind: str
    player: int
    other: int | None
    cards: Sequence[str]
    text: str
    banner: str
    secret: NotRequired[Secret]  # only where all hands are open, so that a page can hide it again


class Frame(TypedDict):
    """A position to show. The browser gets it as JSON, with players named by their numbers."""

    rules: str
    drinking: bool
    titles: list[str]
    target: int
    hands: int | None  # how many the match has, where its target does not matter
    hand: int  # from 1
    phase: str
    turn: int | None
    seer: int | None
    seating: list[int]
    players: list[PlayerFrame]
    pile: list[Play]  # of this trick
    order: str  # what has turned the rank order round and which cards win, if anything has
    locked: str  # the signs of the suits that plays must have, if any
    decrees: list[str]  # in notation, and `in_force` in words
    in_force: list[str]
    events: list[Told]  # since the frame before
    result: NotRequired[dict[str, list[int]]]  # at a hand's end: its "order" and "gains"
    note: NotRequired[str]  # advice on the next move


def frame_of(narrator: Narrator, seer: int | None, names: Sequence[str] | None = None) -> Frame:
    """Return the position as player `seer` may see it. With no `seer`, all hands are open."""
    game, rules, hands = narrator.game, narrator.game.rules, narrator.hands()
    names = names or [f"player_{p}" for p in range(rules.players)]
    match, drinking, over = narrator.match, is_drinking(rules), game.phase == "over"
    titles, words = game.titles(), title_names(rules)
    places, owed = match.by_player("place"), match.by_player("owed")
    latest = dict.fromkeys(match.players_with("passed"), "pass") | _latest_in_trick(narrator.hand)
    if not over:
        latest.pop(game.player, None)
    scores, sips, refills = game.scores(), game.sips(), narrator.refills
    players: list[PlayerFrame] = [
        {
            "name": names[p],
            "cards": len(hands[p]),
            "hand": hands[p] if seer in (None, p) else None,
            "title": words[titles[p]] if titles else None,
            "hat": bool(drinking and titles and titles[p] == rules.players - 1),
            "finished": words[places[p] - 1] if places[p] else None,
            "passed": latest.get(p) == "pass",
            "skipped": latest.get(p) == "skipped",
            "owes": owed[p],
            "score": scores[p],
            "sips": sips[p],
            "refills": refills[p],
        }
        for p in range(rules.players)
    ]
    decreed = [(k, v) for k, v in game.play_rules().items() if v != getattr(rules, k)]
    return {
        "rules": _label(rules),
        "drinking": drinking,
        "titles": words,
        "target": rules.target,
        "hands": rules.max_hands if hands_decide(rules) else None,
        "hand": match.hands_finished + (not over),
        "phase": game.phase,
        "turn": None if over else game.player,
        "seer": seer,
        "seating": game.seating(),
        "players": players,
        "pile": _pile(narrator.pile) or _guessed_pile(narrator),
        "order": _order(match),
        "locked": suit_signs(match.encoding.moves[match.number("to_beat")].suits) * game.locked(),
        "decrees": [f"{option}={spell(value)}" for option, value in decreed],
        "in_force": [setting_words(*setting) for setting in decreed],
        "events": told(narrator.events, names, seer, drinking),
    }


def _order(match: Match) -> str:
    revolution, back = match.number("revolution"), match.number("jack_back")
    turning = [rank for rank, power in all_powers(match.rules).items() if power == "back"]
    back_words = "jack-back" if turning == ["J"] else "turned back"
    causes = ["revolution"] * revolution + [back_words] * back
    if match.reversed != revolution ^ back:
        causes.append("turned for one play")
    winners = "low" if match.reversed else "high"
    return f"{' and '.join(causes).capitalize()}: {winners} cards win" if causes else ""


def _latest_in_trick(events: Sequence[Event]) -> dict[int, str]:
    """Return what each player did last since the table was cleared."""
    latest: dict[int, str] = {}
    for event in events:
        if event.kind in ("trick", "hand"):
            latest = {}
        elif event.kind in ("play", "social", "pass", "skipped"):
            latest[event.player] = event.kind
    return latest


def _pile(plays: Sequence[Event]) -> list[Play]:
    return [_play(event) for event in plays]


def _play(event: Event) -> Play:
    cards, move = list(event.cards), event.move
    if move.wild:
        cards.insert(move.wild - 1, cards.pop())
    declared = declared_name(move)
    if declared == "*":
        stands_for = ["5th"]
    else:
        beyond = {"L": "<3", "U": ">2"}
        stands_for = [beyond.get(part) or pretty([part]) for part in declared]
    return {
        "player": event.player,
        "cards": cards,
        "social": event.kind == "social",
        "joker": event.note,
        "stands_for": stands_for,
    }


def _guessed_pile(narrator: Narrator) -> list[Play]:
    """Show the set to beat in suits that nobody holds, since a game without history has no past."""
    game = narrator.game
    if (top := game.to_beat()) is None:
        return []
    owner, encoding = narrator.match.players_with("owner")[0], narrator.match.encoding
    if encoding.suits:
        move = encoding.moves[narrator.match.number("to_beat")]
        note = declared_words(declared_name(move))
        return _pile([Event("play", owner, card_names(move.cards), note=note, move=move)])
    held = {card for hand in game.hands() for card in hand}
    alike = [top[0] + suit for suit in SUITS if top[0] != "X"] + ["XB", "XR"]
    gone = [card for card in alike if card not in held][: len(top)]
    return _pile([Event("play", owner, gone)])


def told(
    events: Sequence[Event], names: Sequence[str], seer: int | None, drinking: bool
) -> list[Told]:
    """Return the events as `seer` may hear of them. Refills are told only at a drinking table."""
    return [_told(event, names, seer) for event in events if drinking or event.kind != "refill"]


def _told(event: Event, names: Sequence[str], seer: int | None) -> Told:
    heard: Told = {
        "kind": event.kind,
        "player": event.player,
        "other": event.other,
        "cards": visible_cards(event, seer),
        "text": tell(event, names, seer),
        "banner": banner(event),
    }
    if seer is None and (allowed := witnesses(event)):
        heard["secret"] = {"witnesses": allowed, "text": tell(event, names, NOBODY)}
    return heard


def _copy(frame: Frame) -> Frame:
    """Return a frame whose own entries, and those of its players, can be changed."""
    return frame | {"players": [player.copy() for player in frame["players"]]}


def frames_after(before: Frame, narrator: Narrator) -> list[Frame]:
    """Return what to show for the latest move.

    The engine clears a trick or deals again at once, so the last play gets a frame of its own.
    """
    after = frame_of(narrator, before["seer"], [player["name"] for player in before["players"]])
    ending = next((event for event in narrator.events if event.kind in ("trick", "hand")), None)
    if ending is None:
        return [after]
    cut = [event["kind"] for event in after["events"]].index(ending.kind)
    if ending.kind == "trick":
        last, latest = _copy(after), _latest_in_trick(narrator.hand[:-1])
        for p, player in enumerate(last["players"]):
            player["passed"], player["skipped"] = (latest.get(p) == k for k in ("pass", "skipped"))
    else:
        last = _copy(before)
        last.pop("note", None)  # advice on the move before
        last["result"] = {"order": list(ending.order), "gains": list(ending.gains)}
        finisher, cards = last["players"][narrator.events[0].player], narrator.events[0].cards
        kept = finisher["hand"] and [card for card in finisher["hand"] if card not in cards]
        finisher |= {"cards": finisher["cards"] - len(cards), "hand": kept}
        for p, title in zip(ending.order, after["titles"], strict=True):
            now, shown = after["players"][p], last["players"][p]
            shown |= {"score": now["score"], "sips": now["sips"], "refills": now["refills"]}
            shown["finished"] = title
        cut += 1
    last |= {"turn": None, "pile": _pile(ending.pile), "events": after["events"][:cut]}
    return [last, after | {"events": after["events"][cut:]}]


def to_beat(frame: Frame) -> Play | None:
    """Return the play that must be beaten: social 4s lie on top of it."""
    return next((play for play in reversed(frame["pile"]) if not play["social"]), None)
