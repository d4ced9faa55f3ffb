"""An observation read back as cards, for people who write agents."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from president_env.encoding.notation import move_name, set_name
from president_env.encoding.v0 import layout_of
from president_env.errors import PresidentError
from president_env.options import Rules, RulesLike, make_rules
from president_env.rules.cards import RANKS, card_name
from president_env.rules.play_rules import SETTINGS
from president_env.rules.state import PHASES


@dataclass(frozen=True)
class SeatView:
    """What one seat knows. Lists by seat start with this seat and follow the turn order.

    Cards are ranks such as "T", lowest first; under `higher_suit`, names such as "TD".
    """

    hand: list[str]
    moves: dict[str, int]  # the action of each legal move; empty without a mask
    phase: str
    to_beat: list[str]  # empty when leading
    owner: int | None  # the seat that laid it
    unseen: list[str]  # the cards in all other hands
    gave: list[str]
    got: list[str]
    revolution: bool
    play_rules: dict[str, Any]
    cards: list[int]  # by seat: how many
    played: list[list[str]]  # by seat, as ranks
    passed_on: list[list[str]]  # by seat: sets such as "77"
    titles: list[int] | None  # by seat: place in the last hand, 0 for the President
    scores: list[int]  # by seat


def observation_slices(rules: RulesLike = "classic") -> dict[str, slice]:
    """Where each named part of an observation lies."""
    return dict(layout_of(make_rules(rules)).slices)


def read_observation(observation: Any, mask: Any = None, rules: RulesLike = "classic") -> SeatView:
    """One observation, and optionally its mask, as cards and moves."""
    layout = layout_of(make_rules(rules))
    for name, row, size in (
        ("observation", observation, layout.size),
        ("mask", mask, layout.actions),
    ):
        if row is not None and np.shape(row) != (size,):
            raise PresidentError(
                f"Under these rules one {name} has shape ({size},), not {np.shape(row)}."
            )
    observation = np.ascontiguousarray(observation, np.int8)
    seats = layout.seats(observation)

    def ones(name: str) -> list[int]:
        return observation[layout.slices[name]].nonzero()[0].tolist()

    def cards(name: str) -> list[str]:
        if layout.suits:
            return [card_name(card) for card in ones(name)]
        if name == "hand":
            return [RANKS[card >> 2] for card in ones(name)]
        return _ranks(observation[layout.slices[name]])

    if len(ones("phase")) != 1:
        raise PresidentError("This is not an observation of the game: it is in no one phase.")
    phase = PHASES[ones("phase")[0]]
    actions = [] if mask is None else np.flatnonzero(mask).tolist()
    return SeatView(
        hand=cards("hand"),
        moves={move_name(layout, action, phase == "give"): action for action in actions},
        phase=phase,
        to_beat=cards("to_beat"),
        owner=next(iter(ones("owner")), None),
        unseen=cards("unseen"),
        gave=cards("gave"),
        got=cards("got"),
        revolution=bool(ones("revolution")),
        play_rules=dict(SETTINGS[bit] for bit in ones("play_rules")),
        cards=seats["cards"].tolist(),
        played=[_ranks(counts) for counts in seats["played"]],
        passed_on=[
            [set_name(n) for n in range(52) if sizes[n >> 2] >> (n & 3) & 1]
            for sizes in seats["passed_on"].tolist()
        ],
        titles=(seats["title"] - 1).tolist() if seats["title"][0] else None,
        scores=seats["score"].tolist(),
    )


def describe_view(observation: np.ndarray, rules: Rules) -> str:
    view = read_observation(observation, rules=rules)
    return (
        f"phase {view.phase}; holding {' '.join(view.hand)}; "
        f"to beat {''.join(view.to_beat) or 'nothing'}; hand sizes from this seat {view.cards}"
    )


def _ranks(counts: np.ndarray) -> list[str]:
    return [rank for rank, count in zip(RANKS, counts.tolist(), strict=True) for _ in range(count)]
