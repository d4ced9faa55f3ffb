"""An observation read back as cards, for people who write agents."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from president_env.card_text import RANK_NAMES, card_names
from president_env.encoding.notation import move_name, set_name
from president_env.encoding.reader import Seen, check_masks, check_observations
from president_env.encoding.versions import encoding_for, encoding_of, encoding_shown
from president_env.errors import PresidentError
from president_env.options import RulesLike, make_rules, rules_label
from president_env.pickling import Picklable
from president_env.rules.play_rules import SETTINGS
from president_env.rules.state import PHASES


@dataclass(frozen=True)
class SeatView(Picklable):
    """What one seat knows. Lists by seat start with this seat and follow the turn order.

    Cards are ranks such as "T", lowest first; where suits are visible, names such as "TD". A
    joker is "X".
    """

    hand: list[str]
    moves: dict[str, int]  # the action of each legal move; empty without a mask
    phase: str
    to_beat: list[str]  # empty when leading
    owner: int | None  # the seat that laid it
    unseen: list[str]  # the cards in all other hands, or face down
    gave: list[str]
    got: list[str]
    revolution: bool  # low ranks beat high ones now, for whatever reason
    play_rules: dict[str, Any]
    cards: list[int]  # by seat: how many
    played: list[list[str]]  # by seat: as ranks, or in version 2 as cards
    passed_on: list[list[str]]  # by seat: sets such as "77"
    titles: list[int] | None  # by seat: place in the last hand, 0 for the President
    scores: list[int]  # by seat
    passed: list[bool] = field(default_factory=list)  # by seat: has passed in this trick
    top_move: str | None = None  # in version 2: the play to beat, with its joker's declaration
    locked: bool = False  # plays must have its suits
    fallen: int | None = None  # the seat of a President who is out with cards in hand (P7)


def observation_slices(
    rules: RulesLike = "classic", *, version: int | None = None, **options: Any
) -> dict[str, slice]:
    """Return where each named part of an observation lies."""
    return dict(encoding_of(make_rules(rules, **options), version).slices)


def read_observation(
    observation: Any, mask: Any = None, rules: RulesLike | None = None, **options: Any
) -> SeatView:
    """Read one observation, and any mask, as cards and moves. Its size tells its version.

    A row of a later version shows its own table. One of version 0 needs `rules`, unless classic.
    """
    table = make_rules("classic" if rules is None else rules, **options)
    encoding = encoding_for(table, np.shape(observation)[-1:])
    if shown := encoding_shown(np.asarray(observation)):
        if shown is not encoding and (rules is not None or options):
            raise PresidentError(
                f"This observation is not from a table under '{rules_label(table)}'."
            )
        encoding = shown
    for name, row, size in (
        ("observation", observation, encoding.size),
        ("mask", mask, encoding.actions),
    ):
        if row is not None and np.shape(row) != (size,):
            raise PresidentError(
                f"Under these rules one {name} has shape ({size},), not {np.shape(row)}."
            )
    seen = Seen(encoding, check_observations(encoding, np.asarray(observation)[None]))
    seats, phase = seen.seats[0], PHASES[seen.which("phase")[0]]

    def ones(name: str) -> list[int]:
        return seen[name][0].nonzero()[0].tolist()

    def cards(name: str) -> list[str]:
        if encoding.suits:
            return _names(seen.bits(name).item())
        return _ranks(seen.counts(name)[0])

    legal: Any = [] if mask is None else check_masks(encoding, np.asarray(mask)[None])
    actions = np.flatnonzero(legal).tolist()
    suited, top = encoding.version == 2, seen.action_to_beat().item()
    played = [_ranks(counts) for counts in seen.played()[0]]
    if suited:
        played = list(map(_names, seen.played_faces()[0].tolist()))
    return SeatView(
        hand=cards("hand"),
        moves={move_name(encoding, action, phase == "give"): action for action in actions},
        phase=phase,
        to_beat=cards("to_beat"),
        owner=next(iter(ones("owner")), None),
        unseen=cards("unseen"),
        gave=cards("gave"),
        got=cards("got"),
        revolution=bool(seen.reversed[0]),
        play_rules=dict(SETTINGS[bit] for bit in ones("play_rules")),
        cards=seats["cards"].tolist(),
        played=played,
        passed_on=[
            [set_name(n) for n in range(52) if sizes[n >> 2] >> (n & 3) & 1]
            for sizes in seats["passed_on"].tolist()
        ],
        titles=(seats["title"] - 1).tolist() if seats["title"][0] else None,
        scores=(seen.exact("exact_scores")[0, : len(seats)] if suited else seats["score"]).tolist(),
        passed=(seen["passed"][0, : encoding.players] == 1).tolist(),
        top_move=move_name(encoding, top) if suited and top != encoding.pass_action else None,
        locked=bool(suited and seen["locked"].any()),
        fallen=next(iter(np.flatnonzero(seen.cards_in_play()[0] != seats["cards"]).tolist()), None),
    )


def describe_view(view: SeatView) -> str:
    """Describe the position in one line, for an error message."""
    return (
        f"phase {view.phase}; holding {' '.join(view.hand)}; "
        f"to beat {''.join(view.to_beat) or 'nothing'}; hand sizes from this seat {view.cards}; "
        f"legal moves {', '.join(view.moves)}"
    )


def _names(cards: int) -> list[str]:
    return [name.replace("XB", "X") for name in card_names(cards)]


def _ranks(counts: np.ndarray) -> list[str]:
    return [
        rank for rank, count in zip(RANK_NAMES, counts.tolist(), strict=False) for _ in range(count)
    ]
