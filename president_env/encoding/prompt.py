"""One seat's view in words, as a prompt that is enough to play from.

It is made from that seat's observation and history alone, so it can tell nothing hidden. Cards are
written as moves are, everywhere.
"""

import functools
import re
from collections.abc import Sequence

import numpy as np

from president_env.card_text import RANK_NAMES, SUIT_SIGNS, SUITS, counted
from president_env.encoding.explain import explain
from president_env.encoding.history import EVENTS
from president_env.encoding.notation import move_name
from president_env.encoding.reader import Seen
from president_env.encoding.seat_view import SeatView, read_observation
from president_env.encoding.versions import encoding_for, encoding_of
from president_env.encoding.words import SENTENCES
from president_env.options import Rules, suits_visible
from president_env.rules.titles import title_names

LEGAL_MOVES = "Your legal moves: "
_EVENTS = {
    "play": "played {move}",
    "social": "played {move}, which left the set to beat as it was",
    "pass": "passed",
    "skip": "missed a turn",
    "clear": "got the lead, and the table was cleared",
    "revolution": "reversed the rank order",
    "out": "went out",
    "decree": "chose {move}",
    "tribute": "paid {move} to {receiver}",
    "give": "gave {move} back to {receiver}",
    "jack_back": "reversed the rank order for that trick",
    "foul": "went out on a forbidden play",
    "fall": "fell, for not coming first, and took the worst place left",
}
_TASKS = {
    "play": "to play",
    "open": "to open, with the opening card",
    "give": "to give a card back",
    "decree": "to decree",
}


@functools.lru_cache(maxsize=64)
def _introduction(rules: Rules) -> str:
    """Return the part that is the same at every turn of a table."""
    suits = suits_visible(rules)
    notation = [
        "T is the ten.",
        *["X is a joker."] * (rules.jokers > 0),
        "A card is its rank and then its suit: D, C, H or S." if suits else "Suits do not matter.",
        f"A move names each of its cards, so a pair is like {'4H4S' if suits else '44'}.",
        *["X=5H is the joker standing for 5H."]
        * (encoding_of(rules).version == 2 and rules.jokers),
    ]
    lines = [
        "You are playing the card game President. Your aim is to win the match, by getting rid of "
        "your cards before the others do.",
        "Rules:",
        *(f"- {_in_notation(sentence)}" for sentence in explain(rules)),
        " ".join(notation),
        'End your reply with a line that has "Move: " and exactly one of your legal moves, written '
        "as it is listed. Only that line is read, and nothing may follow it.",
    ]
    return "\n".join(lines)


def _in_notation(sentence: str) -> str:
    tens = re.sub(rf"(?<=8 9 )10|10(?=[{SUIT_SIGNS}])", "T", sentence)
    return tens.translate(str.maketrans(SUIT_SIGNS, SUITS))


def prompt(
    rules: Rules,
    observation: np.ndarray,
    mask: np.ndarray | None,
    history: np.ndarray,
    players: Sequence[int],
    scores: Sequence[int],
    hand: int,
) -> str:
    """Write one row's prompt. `players` and `scores` are by seat, and `hand` counts from 1.

    The mask is None unless the observer is to act.
    """
    view = read_observation(observation, mask, rules)
    encoding = encoding_for(rules, observation.shape)
    names = ["You", *(f"player_{player}" for player in players[1:])]
    told = []
    for kind, seat, receiver, *_, action in history[history[:, 0] >= 0].tolist():
        move = move_name(encoding, action) if action >= 0 else "a card"
        taker = names[receiver].lower()
        told.append(f"{names[seat]} {_EVENTS[EVENTS[kind]].format(move=move, receiver=taker)}.")
    lines = [
        _introduction(rules),
        "",
        f"This is hand {hand}. So far:" if told else f"This is hand {hand}, which has just begun.",
        *told,
        "The players, in turn order:",
        *_seats(rules, view, names, scores),
        *_in_force(rules, view),
        f"Your cards: {' '.join(view.hand) or 'none'}",
        f"Cards that are hidden from you: {' '.join(view.unseen) or 'none'}",
    ]
    if view.phase == "over":
        return "\n".join([*lines, "The match is over."])
    seen = Seen(encoding, observation[None])
    if view.owner is not None:
        top = view.top_move or "".join(view.to_beat)
        lines.append(f"To beat: {top}, from {names[view.owner].lower()}.")
    elif view.phase in ("play", "open"):
        lines.append("The table is empty.")
    actor = names[seen.which("turn").item()]
    lines.append(f"{actor} {'are' if actor == 'You' else 'is'} {_TASKS[view.phase]}.")
    return "\n".join(lines + [LEGAL_MOVES + ", ".join(view.moves)] * bool(view.moves))


def _seats(rules: Rules, view: SeatView, names: list[str], scores: Sequence[int]) -> list[str]:
    lines = []
    for seat, name in enumerate(names):
        still_in = view.cards[seat] > 0 and seat != view.fallen
        facts = [
            counted(view.cards[seat], "card") if still_in else "out",
            counted(scores[seat], "point"),
            *([title_names(rules)[view.titles[seat]]] if view.titles else []),
            *["passed in this trick"] * (view.passed[seat] and still_in),
        ]
        lines.append(f"- {name}: {', '.join(facts)}")
    return lines


def _in_force(rules: Rules, view: SeatView) -> list[str]:
    changed = (item for item in view.play_rules.items() if item[1] != getattr(rules, item[0]))
    lines = [f"By decree: {SENTENCES[setting]}" for setting in changed]
    if view.revolution:
        lines.append(f"The order is reversed, so {RANK_NAMES[0]} is the highest rank now.")
    return lines + ["The trick is locked to the suits of the play to beat."] * view.locked
