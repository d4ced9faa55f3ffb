"""Coaching: a player's most costly choices in a hand, judged by `expert` from what they saw.

A move is judged by the chance of winning the match and by the place in this hand. The chance alone
tells nothing to a player who is far behind.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict, cast

import numpy as np

from president_env.agents.network import NeuralAgent
from president_env.agents.registry import make_agent
from president_env.agents.search.expert import ExpertAgent
from president_env.agents.shipped import quicker_network
from president_env.card_text import RANK_NAMES, card_names
from president_env.encoding.notation import move_name
from president_env.encoding.versions import full_encoding
from president_env.options import Rules, judged_by_points
from president_env.render.frames import Frame
from president_env.render.narration import Narrator, move_words
from president_env.render.text import describe_frame
from president_env.rules.moves import Move

REMEASURED, SHOWN = 6, 3  # of the choices that look costliest
BUDGET = 20_000
A_PLACE = 0.1  # what one counts for, beside the chance of the match
CLEAR, LEAST_GAIN = 2.0, 0.011  # a gain must be above so many standard errors, and above this
NOTHING_FOUND = (
    "No other choice would clearly have changed your result. That may be because your moves were "
    "sound, or because your cards left you little to decide."
)


class Choice(NamedTuple):
    """A choice is a move that was not forced, with all that its player could see."""

    frame: Frame
    cards: list[str]  # of the move, as they were shown
    observation: np.ndarray  # in the full encoding, like the mask
    mask: np.ndarray
    action: int
    scores: np.ndarray  # by seat, from the player who chooses
    hands_left: int


class Finding(TypedDict):
    """A move for which the coach has measured a better one. The browser gets it as JSON."""

    scene: Frame
    played: list[str]  # the cards of each, from the scene's hand
    better: list[str]
    text: str


def choice_at(narrator: Narrator, frame: Frame, action: int) -> list[Choice]:
    """Return the move that is about to be made, unless it is forced."""
    match = narrator.match
    engine, version = match.engine, full_encoding(match.rules).version
    if (mask := engine.action_mask(version=version)[0]).sum() == 1:
        return []
    seating, limit = engine.seating()[0], engine.rules.max_hands
    scores = engine.scores()[0, np.roll(seating, -seating.tolist().index(match.player))]
    hands_left = limit - match.hands_finished if limit else 0
    cards = narrator.faces.of(match.cards_of(action))
    observation = engine.observe(version=version)[0]
    return [Choice(frame, cards, observation, mask, action, scores, hands_left)]


class Coach:
    """The coach has a judge for the place in the hand and, where that differs, for the match."""

    def __init__(self, rules: Rules) -> None:
        self.rules, self.encoding = rules, full_encoding(rules)
        measures: list[dict[str, Any]] = [
            {"leaf_value": lambda places, *_: -A_PLACE * places[:, 0]}
        ]
        if not (judged_by_points(rules) or rules.max_hands == 1):  # where the hand is all
            measures.append({})
        options: dict[str, Any] = {"version": self.encoding.version, "budget": BUDGET}
        if quicker := quicker_network(rules):  # the champion would keep a player waiting
            options["policy"] = NeuralAgent(quicker.for_rules(rules), rules)
        self.judges = [
            cast(ExpertAgent, make_agent("expert", rules, 0, **options, **by)) for by in measures
        ]

    def review(self, choices: Sequence[Choice]) -> list[Finding]:
        """Return the choices that clearly lost the most, costliest first."""
        if not choices:
            return []
        made, rows = np.array([choice.action for choice in choices]), np.arange(len(choices))
        worth = self._measure(choices, np.array([choice.mask for choice in choices]))[0].sum(axis=0)
        best, costs = np.nanargmax(worth, axis=1), np.nanmax(worth, axis=1) - worth[rows, made]
        if not len(rows := np.argsort(-costs)[: min(REMEASURED, np.count_nonzero(costs > 0))]):
            return []

        # The best of many noisy values looks better than it is, so those are measured again.
        costliest, lines = [choices[row] for row in rows.tolist()], np.arange(len(rows))
        pairs, best, made = np.zeros(worth[rows].shape, np.int8), best[rows], made[rows]
        pairs[lines, best] = pairs[lines, made] = 1
        values, errors = self._measure(costliest, pairs)
        was, would_be = values[:, lines, made], values[:, lines, best]
        gains, margins = would_be - was, np.maximum(CLEAR * errors[:, lines, best], LEAST_GAIN)
        clear = gains > margins
        sound = clear.any(axis=0) & (gains > -margins).all(axis=0) & (gains.sum(axis=0) > 0)
        return [
            self._finding(costliest[n], best[n], np.where(clear, [was, would_be], np.nan)[..., n].T)
            for n in np.argsort(-gains.sum(axis=0))
            if sound[n]
        ][:SHOWN]

    def _measure(self, choices: Sequence[Choice], masks: np.ndarray) -> np.ndarray:
        """Return the values of these moves and their errors, shape (2, judges, N, A)."""
        found = [
            judge.estimates(
                np.array([choice.observation for choice in choices]),
                masks,
                reference=np.array([choice.action for choice in choices]),
                scores=[choice.scores for choice in choices],
                hands_left=[choice.hands_left for choice in choices],
            )
            for judge in self.judges
        ]
        return np.stack(found, axis=1)

    def _finding(self, choice: Choice, better: int, values: np.ndarray) -> Finding:
        """Word a finding. `values` (judges, 2) are of the move and the better, or NaN if alike."""
        frame = choice.frame
        done, _ = self._verb_forms(choice.action, frame)
        _, to_do = self._verb_forms(better, frame)
        sentences = [f"You {done}. It was better to {to_do}."]
        if np.isfinite(values[0]).all():
            was, would_be = 1 - values[0] / A_PLACE
            sentences.append(
                f"On average you would then finish this hand in place {would_be:.1f}, "
                f"instead of {was:.1f}."
            )
        if len(values) > 1 and np.isfinite(values[1]).all():
            was, would_be = values[1]
            sentences.append(
                f"Your chance of winning the match would be {would_be:.0%}, instead of {was:.0%}."
            )
        hand = frame["players"][frame["turn"] or 0]["hand"] or []
        instead = _cards_for(self.encoding.moves[better], [*choice.cards, *hand])
        return {
            "scene": frame,
            "played": choice.cards,
            "better": instead,
            "text": " ".join(sentences),
        }

    def _verb_forms(self, action: int, frame: Frame) -> tuple[str, str]:
        """Return a move as in "You played 7 7", and as in "to play 7 7"."""
        words = move_words(move_name(self.encoding, int(action)))
        if words == "pass":
            return "passed", "pass"
        verbs = {"give": ("gave", "give"), "decree": ("chose", "choose")}
        done, to_do = verbs.get(frame["phase"], ("played", "play"))
        article = "the " * (self.encoding.moves[action].size == 1)
        return f"{done} {article}{words}", f"{to_do} {article}{words}"


def _cards_for(move: Move, hand: list[str]) -> list[str]:
    """Return the cards of a move. Where it names no suits, they are the hand's first that fit."""
    if move.suits:
        return card_names(move.cards)
    alike = [card for card in dict.fromkeys(hand) if card[0] == RANK_NAMES[move.rank]]
    jokers = [card for card in dict.fromkeys(hand) if card[0] == "X"]
    return alike[: move.size - move.jokers] + jokers[: move.jokers]


def review_text(hand: int, findings: Sequence[Finding]) -> str:
    """Return a hand's findings for the terminal, each under its position."""
    parts = [
        f"{describe_frame(found['scene'], events=False)}\n{found['text']}" for found in findings
    ]
    return "\n\n".join(parts or [f"Hand {hand}. {NOTHING_FOUND}"])
