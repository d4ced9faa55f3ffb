"""An agent's view of a position that a person describes in part."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating
from president_env.card_text import RANK_NAMES, card_name, card_names, split_cards
from president_env.encoding.notation import move_name, parse_move
from president_env.encoding.reader import Seen
from president_env.encoding.v2 import CARDS
from president_env.encoding.versions import encoding_of, full_encoding
from president_env.engine.game import Game
from president_env.engine.match import Match, new_match
from president_env.errors import PresidentError, whole_number
from president_env.inference.uniform import sample_worlds
from president_env.options import Rules, deck_size, hand_sizes, suits_visible
from president_env.rules.cards import JOKER, deck_of
from president_env.rules.tricks import is_revolutionary

GUESSES = 32


class Advice(NamedTuple):
    """Advice is each move with its probability, and what was assumed to get those."""

    moves: list[tuple[str, float]]  # likeliest first
    assumptions: list[str]


class _Known(NamedTuple):
    """What a person's description fixes of a position. Cards are their numbers."""

    own: list[int]
    top: list[int]  # the cards to beat
    gone: list[int]  # that are said to have been played
    rest: list[int]  # all others
    face_down: int  # how many of those were never dealt
    sizes: Sequence[int]  # of the others' hands, in turn order
    owner: int  # the seat that laid the play to beat
    to_beat: str  # that play, in notation


def advise(
    agent: Entrant,
    rules: Rules,
    hand: str,
    beat: str = "",
    played: str = "",
    cards: Sequence[int] | None = None,
    by: int | None = None,
    revolution: bool | None = None,
    locked: bool = False,
) -> Advice:
    """Return an agent's probability for each move, and what was assumed about the position.

    `cards` are the others' hand sizes in turn order; number `by` of them laid `beat`.

    By default there is a revolution only if `beat` has just started one.
    """
    encoding = full_encoding(rules)
    move = (
        encoding.moves[parse_move(encoding, beat, False)]
        if encoding.version == 2 and beat.strip()
        else None
    )
    own, top, gone = _take_cards(rules, hand, card_names(move.cards) if move else beat, played)
    revolts = is_revolutionary(len(top), bool(move and move.kind == "sequence"))
    if locked and not (rules.suit_lock and move and move.suits):
        raise PresidentError("--locked needs suit_lock, and a play to beat that has suits (U6).")
    if not own:
        raise PresidentError("Name the cards in your hand.")
    if not move and len({card >> 2 for card in top} - {JOKER}) > 1:
        raise PresidentError(f"{beat!r} is not a set: one to four cards of one rank (C4).")
    if by is not None and not top:
        raise PresidentError("--by says who laid the set to beat. Name that with --beat.")
    others, assumptions = rules.players - 1, ["It is a match's first hand: no titles or scores."]
    rest = [card for card in _deck(rules) if card not in own + top + gone]
    owner = whole_number("by", others if by is None else by, 1, others) if top else 0
    if top and by is None:
        assumptions.append("The player before you led the set to beat (--by).")
    if revolution:
        _check_revolution(rules, own, top)
    elif revolution is None and rules.quads == "revolution" and not revolts:
        assumptions.append("No revolution is in force (--revolution).")
    if rules.suit_lock and top and not locked:
        assumptions.append("The suits are not locked (--locked).")
    laid = np.eye(rules.players, dtype=int)[owner] * len(top)
    most = len(rest) - max(4 * bool(revolution) - len(gone) - 4 * revolts, 0)
    face_down = deck_size(rules) - sum(hand_sizes(rules))
    if cards is None:
        most = min(most, len(rest) - face_down)
        cards = _likely_sizes(rules, len(own), laid, most, bool(played))
        assumptions.append(f"The others hold {', '.join(map(str, cards))} cards (--cards).")
    if len(cards) != others or min(cards) < 0 or not 0 < sum(cards) <= most:
        raise PresidentError(
            f"Give the hand sizes of the {others} others, together from 1 to the "
            f"{most} cards that they can hold."
        )
    _check_sizes(rules, np.array([len(own), *cards]) + laid)
    if sum(cards) > len(rest) - face_down:
        raise PresidentError(f"With {face_down} cards face down, the others cannot hold so many.")
    if unknown := len(rest) - face_down - sum(cards):
        assumptions.append(
            f"{unknown} more cards have been played (--played): "
            f"this is the mean over {GUESSES} random guesses at which."
        )
    if unknown or gone:
        assumptions.append("Who played which earlier card is random, and no earlier pass counts.")

    to_beat = beat if move else "".join(map(card_name, top))
    known = _Known(own, top, gone, rest, face_down, sizes=cards, owner=owner, to_beat=to_beat)
    rng = np.random.default_rng(0)
    looks = [_guess(rules, known, revolution, locked, rng) for _ in range(GUESSES)]
    left = np.full(GUESSES, rules.max_hands or 0)
    engine = sample_worlds(np.concatenate(looks), 1, rules, 0, "numpy", hands_left=left)
    adviser = agent.build(0)
    seating = Seating(engine, [(adviser, agent.name)], version=encoding_of(rules).version)
    probabilities = seating.preferences(np.arange(GUESSES))
    legal = engine.action_mask()[0].nonzero()[0].tolist()
    moves = [
        (move_name(encoding, action), float(probabilities[:, action].mean())) for action in legal
    ]
    return Advice(sorted(moves, key=lambda move: -move[1]), assumptions)


def _guess(
    rules: Rules, known: _Known, revolution: bool | None, locked: bool, rng: np.random.Generator
) -> np.ndarray:
    """Return the observation (1, D) of one random position that fits the description."""
    *hands, spare = np.split(rng.permutation(np.array(known.rest, int)), np.cumsum(known.sizes))
    piles = [known.own, *(pile.tolist() for pile in hands)]
    piles[known.owner] = piles[known.owner] + known.top
    match = _position(rules, piles, known.owner, known.to_beat)
    seen = Seen(match.encoding, match.engine.observe(0))
    played = known.gone + spare.tolist()[known.face_down :]
    for card in rng.permutation(played).astype(int).tolist():
        _show_as_played(seen, rules, card, np.array([len(known.own), *known.sizes]))
    if revolution is not None:
        seen["reversed"][:] ^= seen["revolution"] ^ revolution
        seen["revolution"][:] = revolution
    if locked:
        seen["locked"][:] = 1
    return seen.observations


def _show_as_played(seen: Seen, rules: Rules, card: int, holding: np.ndarray) -> None:
    """Write a card into an observation, as played by the seat that has had the fewest."""
    seat = (seen.played()[0].sum(axis=1) + holding).argmin()
    if seen.encoding.version == 2:
        seen["played_cards"][0, CARDS * seat + card] = 1
    if card >> 2 == JOKER:
        seen["jokers_played"][0, seat] += 1
    else:
        seen.seats["played"][0, seat, card >> 2] += 1
    if rules.hand_size:  # H12: a deal's missing cards are unseen until then
        seen["unseen"][0, card if seen.encoding.suits else card >> 2] -= 1


def _deck(rules: Rules) -> list[int]:
    return [card for card in range(54) if deck_of(rules) >> card & 1]


def _check_sizes(rules: Rules, held: np.ndarray) -> None:
    """Refuse hands that no deal gives. `held` counts the set to beat in its owner's hand."""
    dealt = np.array(hand_sizes(rules))
    if (np.sort(held)[::-1] > dealt).any():
        raise PresidentError(
            f"Hands of {', '.join(map(str, held))} cards, with the set to beat, cannot be: "
            f"this table is dealt {', '.join(map(str, dealt))}."
        )


def _likely_sizes(
    rules: Rules, own: int, laid: np.ndarray, left: int, told_played: bool
) -> list[int]:
    """Guess even sizes for the others' hands: all that is left if possible, or else like ours."""
    dealt = np.array(hand_sizes(rules))
    room = (dealt[1:] if own > dealt[-1] else dealt[:-1]) - laid[1:]
    total = left if told_played and left <= room.sum() else min(left, own * len(room), room.sum())
    sizes = np.zeros_like(room)
    for _ in range(total):
        sizes[np.where(sizes < room, sizes, 99).argmin()] += 1
    return sizes.tolist()


def _check_revolution(rules: Rules, own: list[int], top: list[int]) -> None:
    if rules.quads != "revolution":
        raise PresidentError("This table has no revolutions. Add --set quads=revolution (H3).")
    if len(top) < 4 and not rules.jokers and len({card >> 2 for card in own + top}) == rules.ranks:
        raise PresidentError("A revolution takes four of a kind, and no rank can be all gone (H3).")


def _take_cards(rules: Rules, *texts: str | list[str]) -> list[list[int]]:
    """Return the cards of each text. Those typed without a suit get one that is free."""
    typed = [split_cards(text) for text in texts]
    named = [4 * rank + suit for cards in typed for rank, suit in cards if suit is not None]
    if twice := [card for card in set(named) if named.count(card) > 1]:
        raise PresidentError(f"The card {card_name(twice[0])} is named twice.")
    deck = _deck(rules)
    for rank, suit in (card for cards in typed for card in cards):
        if 4 * rank + (suit or 0) not in deck:
            name = RANK_NAMES[rank] if suit is None else card_name(4 * rank + suit)
            raise PresidentError(f"This table's deck has no {name} (H6, H11).")
    free = [[card for card in deck if card >> 2 == r and card not in named] for r in range(14)]

    def take(rank: int, suit: int | None) -> int:
        if suit is not None:
            return 4 * rank + suit
        if suits_visible(rules) and rank != JOKER:
            raise PresidentError(
                f"Suits matter at this table: write {RANK_NAMES[rank]}H, not {RANK_NAMES[rank]}."
            )
        if not free[rank]:
            many = (
                "the deck's jokers" if rank == JOKER else f"four cards of rank {RANK_NAMES[rank]}"
            )
            raise PresidentError(f"More than {many} are named.")
        return free[rank].pop()

    return [[take(*card) for card in cards] for cards in typed]


def _position(rules: Rules, piles: list[list[int]], owner: int, top: str) -> Match:
    """Deal the piles; the owner leads `top`, and the others pass until it is our turn."""
    deal = [list(map(card_name, pile)) for pile in piles]
    position = {"deals": [deal], "leader": owner, "seating": range(rules.players)}
    match = new_match(rules, 0, position, version=full_encoding(rules).version)
    if top:
        game = Game(match)
        match.play(game.action(top))
        while game.player != 0 and game.to_beat():
            match.play(game.action("pass"))
        if not game.to_beat() or match.hands_finished:
            raise PresidentError("Under these rules that play leaves nothing for you to beat.")
    return match
