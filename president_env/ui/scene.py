"""A position as one seat may see it, in plain data. Text, pictures and pages all draw from this."""

import copy
from collections.abc import Sequence
from typing import Any, TypeAlias

from president_env.engine.cards import SUITS
from president_env.engine.rules import rules_label, spell
from president_env.engine.titles import is_drinking, title_names
from president_env.ui.story import Event, Story, tell, visible_cards

Scene: TypeAlias = dict[str, Any]


def scene_of(story: Story, seer: int | None, names: Sequence[str] | None = None) -> Scene:
    """With no `seer`, all hands are open."""
    game, rules, hands = story.game, story.game.rules, story.hands()
    names = names or [f"player_{p}" for p in range(rules.players)]
    s, drinking, over = game._tables.s, is_drinking(rules), game.phase == "over"
    titles, words = game.titles(), title_names(rules)
    places, owed = game._by_player(s.seat.place), game._by_player(s.seat.owed)
    passed = game._players_in(int(s.game.passed[0]))
    skipped = [event.player for event in story.events if event.kind == "skipped"]
    scores, sips, refills = game.scores(), game.sips(), game.refills()
    players = [
        {
            "name": names[p],
            "cards": len(hands[p]),
            "hand": hands[p] if seer in (None, p) else None,
            "title": words[titles[p]] if titles else None,
            "hat": bool(drinking and titles and titles[p] == rules.players - 1),
            "finished": words[places[p] - 1] if places[p] else None,
            "passed": p in passed,
            "skipped": p in skipped,
            "owes": owed[p],
            "score": scores[p],
            "sips": sips[p],
            "refills": refills[p],
        }
        for p in range(rules.players)
    ]
    decrees = [f"{k}={spell(v)}" for k, v in game.play_rules().items() if v != getattr(rules, k)]
    return {
        "rules": rules_label(rules),
        "drinking": drinking,
        "titles": words,
        "target": rules.target,
        "hand": int(s.game.hand[0]) + (not over),
        "phase": game.phase,
        "turn": None if over else game.player,
        "seer": seer,
        "seating": game.seating(),
        "players": players,
        "pile": _pile(story.pile) or _guessed_pile(story),
        "revolution": game._revolution(),
        "decrees": decrees,
        "events": _told(story.events, names, seer, drinking),
    }


def _pile(plays: Sequence[Event]) -> list[dict[str, Any]]:
    return [{"player": e.player, "cards": e.cards, "social": e.kind == "social"} for e in plays]


def _guessed_pile(story: Story) -> list[dict[str, Any]]:
    """A copy of a position has no past: show the set to beat in suits that nobody holds."""
    game = story.game
    if (top := game.to_beat()) is None:
        return []
    held = {card for hand in game.hands() for card in hand}
    gone = [top[0] + suit for suit in SUITS if top[0] + suit not in held][: len(top)]
    cards = [top[at : at + 2] for at in range(0, len(top), 2)] if top[-1] in SUITS else gone
    return _pile([Event("play", game._players_in(int(game._tables.s.game.owner[0]))[0], cards)])


def _told(
    events: Sequence[Event], names: Sequence[str], seer: int | None, drinking: bool
) -> list[dict[str, Any]]:
    return [
        {
            "kind": event.kind,
            "player": event.player,
            "other": event.other,
            "cards": visible_cards(event, seer),
            "text": tell(event, names, seer),
        }
        for event in events
        if drinking or event.kind != "refill"
    ]


def scenes_after(before: Scene, story: Story) -> list[Scene]:
    """What to show for the latest move.

    The engine clears a trick or deals again at once, so the last play gets a scene of its own.
    """
    after = scene_of(story, before["seer"], [player["name"] for player in before["players"]])
    ending = next((event for event in story.events if event.kind in ("trick", "hand")), None)
    if ending is None:
        return [after]
    cut = [event["kind"] for event in after["events"]].index(ending.kind)
    if ending.kind == "trick":
        last = copy.deepcopy(after) | {"pile": _pile(ending.detail)}
        last["players"][story.events[0].player]["passed"] = story.events[0].kind == "pass"
        for player, earlier in zip(last["players"], before["players"], strict=True):
            player["passed"] |= earlier["passed"]
    else:
        last = copy.deepcopy(before) | {"pile": _pile(ending.detail["pile"])}
        last["result"] = {key: ending.detail[key] for key in ("order", "gains")}
        finisher, cards = last["players"][story.events[0].player], story.events[0].cards
        finisher |= {"cards": finisher["cards"] - len(cards), "hand": finisher["hand"] and []}
        for place, p in enumerate(ending.detail["order"]):
            totals = {key: after["players"][p][key] for key in ("score", "sips", "refills")}
            last["players"][p] |= totals | {"finished": after["titles"][place]}
        cut += 1
    last |= {"turn": None, "events": after["events"][:cut]}
    return [last, after | {"events": after["events"][cut:]}]


def to_beat(scene: Scene) -> dict[str, Any] | None:
    """The play that must be beaten: social 4s lie on top of it."""
    return next((play for play in reversed(scene["pile"]) if not play["social"]), None)
