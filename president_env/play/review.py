"""Coaching: a player's most costly choices in a hand, judged by `expert` from what they saw."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict, cast

import numpy as np

from president_env.agents.registry import make_agent
from president_env.agents.search.expert import ExpertAgent, plays_for_points
from president_env.encoding.notation import move_name
from president_env.encoding.versions import full_encoding
from president_env.engine.match import Match
from president_env.options import Rules
from president_env.render.frames import Frame
from president_env.render.narration import move_words
from president_env.render.text import describe_frame

SHOWN = 3
CLEAR = 2.0  # standard errors, below which a difference is noise


class Choice(NamedTuple):
    frame: Frame
    observation: np.ndarray  # in the full encoding, like the mask
    mask: np.ndarray
    action: int
    scores: np.ndarray  # by seat, from the player who chooses
    hands_left: int


class Finding(TypedDict):
    """A move that the coach would not have made. The browser gets it as JSON."""

    scene: Frame
    played: str
    better: str
    cost: float  # in the coach's `values`, like its standard `error`
    error: float
    clear: bool  # the cost is beyond noise
    text: str


def choice_at(match: Match, frame: Frame, action: int) -> list[Choice]:
    """The move that is about to be made, unless it is forced."""
    engine, version = match.engine, full_encoding(match.rules).version
    if (mask := engine.action_mask(version=version)[0]).sum() == 1:
        return []
    seating, limit = engine.seating()[0], engine.rules.max_hands
    scores = engine.scores()[0, np.roll(seating, -seating.tolist().index(match.player))]
    hands_left = limit - match.hands_finished if limit else 0
    return [Choice(frame, engine.observe(version=version)[0], mask, action, scores, hands_left)]


def make_coach(rules: Rules) -> ExpertAgent:
    return cast(ExpertAgent, make_agent("expert", rules, 0, version=full_encoding(rules).version))


def review(coach: ExpertAgent, choices: Sequence[Choice]) -> list[Finding]:
    """The choices that lost the most by the coach's `values`, costliest first."""
    if not choices:
        return []
    _, *columns = zip(*choices, strict=True)
    seen, masks, made, scores, hands_left = map(np.array, columns)
    values = coach.estimates(seen, masks, made, None, scores, hands_left).values
    best = np.nanargmax(values, axis=1)
    costs = np.nanmax(values, axis=1) - values[np.arange(len(made)), made]
    rows = np.argsort(-costs)[: min(SHOWN, np.count_nonzero(costs > 0))]
    # The best of many noisy values looks better than it is, so those are measured again.
    pairs, lines = np.zeros_like(masks[rows]), np.arange(len(rows))
    pairs[lines, best[rows]] = pairs[lines, made[rows]] = 1
    values, errors = coach.estimates(
        seen[rows], pairs, made[rows], None, scores[rows], hands_left[rows]
    )
    costs, errors = values[lines, best[rows]] - values[lines, made[rows]], errors[lines, best[rows]]
    found = zip(rows, costs, errors, strict=True)
    findings = [_finding(coach.rules, choices[row], best[row], *figures) for row, *figures in found]
    return sorted(findings, key=lambda finding: (not finding["clear"], -finding["cost"]))


def _finding(rules: Rules, choice: Choice, better: int, cost: float, error: float) -> Finding:
    encoding, giving = full_encoding(rules), choice.frame["phase"] == "give"
    played, instead = (move_name(encoding, int(a), giving) for a in (choice.action, better))
    clear, margin = bool(cost > max(CLEAR * error, 0.001)), 100 * CLEAR * error
    moves = f"The move was {move_words(played)}, and expert prefers {move_words(instead)}."
    verdict = "The difference is within noise."
    if clear and plays_for_points(rules):
        verdict = f"That cost about {cost:.2f} (±{CLEAR * error:.2f}) points."
    elif clear:
        verdict = f"That cost about {100 * cost:.1f} (±{margin:.1f}) in 100 matches."
    return {
        "scene": choice.frame,
        "played": played,
        "better": instead,
        "cost": float(cost),
        "error": float(error),
        "clear": clear,
        "text": f"{moves} {verdict}",
    }


def review_text(hand: int, findings: Sequence[Finding]) -> str:
    parts = [
        f"{describe_frame(found['scene'], events=False)}\n{found['text']}" for found in findings
    ]
    return "\n\n".join(parts or [f"Hand {hand}: expert found no better move."])
