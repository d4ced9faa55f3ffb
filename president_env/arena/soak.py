"""Random play over random rule sets, with the game's invariants checked at every step."""

import contextlib

import numpy as np

from president_env.card_text import RANK_NAMES, card_name
from president_env.encoding.lists import random_listed
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.engine import Engine
from president_env.errors import PresidentError, whole_number
from president_env.options import (
    CHOICES,
    DRINKING_PLAY,
    MAX_PLAYERS,
    SUITED_PLAY,
    Rules,
    points_by_place,
)
from president_env.power_text import POWERS
from president_env.progress import progress_bar
from president_env.rules.cards import card_flags, deck_of
from president_env.rules.shuffle import check_seed
from president_env.rules.state import GIVE
from president_env.rules.turn import most_turns_a_card

GAMES, TURNS = 256, 1000  # under each rule set


def soak(
    steps: int, seed: int, backend: str = "auto", progress: bool = False
) -> tuple[int, int, int]:
    """Play at least so many steps. Return the steps, hands and rule sets, or raise a fault."""
    rule_sets = -(-whole_number("steps", steps, 1, 10**12) // (GAMES * TURNS))
    rng, hands = np.random.default_rng(check_seed(seed)), 0
    with progress_bar(progress) as update:
        for done in range(1, rule_sets + 1):
            hands += _play(
                Engine(GAMES, _random_rules(rng), int(rng.integers(2**63)), backend), rng
            )
            update(done / rule_sets, f"{done * GAMES * TURNS:,} steps")
    return rule_sets * GAMES * TURNS, hands, rule_sets


def _random_rules(rng: np.random.Generator) -> Rules:
    """Draw every option at random, until the options go together."""
    while True:
        with contextlib.suppress(PresidentError):  # H13, U13, P9
            options = {
                option: values[rng.integers(len(values))] for option, values in CHOICES.items()
            }
            # U13 refuses most mixtures of these two groups, so one of them stays as in classic.
            classic = (SUITED_PLAY, DRINKING_PLAY)[rng.integers(2)]
            ranks = rng.permutation(list(RANK_NAMES))[: max(rng.integers(-3, 6), 0)].tolist()
            powers = {rank: POWERS[rng.integers(len(POWERS))] for rank in ranks}
            return Rules(
                players=int(rng.integers(2, MAX_PLAYERS + 1)),
                exchange=tuple(rng.integers(0, 4, 2).tolist()),
                points=(4, *rng.integers(0, 4, rng.integers(1, 4)).tolist()),
                target=int(rng.integers(1, 20)),
                max_hands=int(rng.integers(0, 5)) or None,
                jokers=int(rng.integers(3)),
                ranks=min(int(rng.integers(2, 26)), 13),
                hand_size=max(int(rng.integers(-12, 12)), 0) or None,
                opening_card=card_name(int(rng.integers(52) if rng.random() < 0.3 else 0)),
                shuffle_seats=max(int(rng.integers(-6, 4)), 0) or None,
                powers=powers,
                **{option: value for option, value in options.items() if option not in classic},
            )


def _play(engine: Engine, rng: np.random.Generator) -> int:
    """Play random moves for `TURNS` steps, and return how many hands ended."""
    rules, hands = engine.rules, 0
    turns_in_hand, earned = np.zeros(GAMES, int), np.zeros((GAMES, rules.players))
    for turn in range(TURNS):
        legal = engine.legal_actions()
        checks = _invariants(engine, legal) | {
            # At worst everybody passes on each card, after six cards given back and a decree.
            "every hand ends": turns_in_hand <= 54 * most_turns_a_card(rules) + 7,
            "rewards add up to the scores": earned == engine.scores(),
        }
        for invariant, holds in checks.items():
            if not holds.all():
                g = holds.reshape(GAMES, -1).all(axis=1).argmin()
                raise PresidentError(f"Broken: {invariant}. Game {g}, turn {turn}, {rules}.")
        rewards, done = engine.step(random_listed(legal, rng))
        ended = engine.outcome.hand_ended
        if (np.sort(rewards) != np.outer(ended, sorted(points_by_place(rules)))).any():
            raise PresidentError(f"Broken: a hand pays each place once. Turn {turn}, {rules}.")
        earned = (earned + rewards) * ~done[:, None]
        turns_in_hand = (turns_in_hand + 1) * ~ended
        hands += int(np.count_nonzero(ended))
    return hands


def _invariants(engine: Engine, legal: np.ndarray) -> dict[str, np.ndarray]:
    """Return the invariants by name, each as booleans whose first axis is the game."""
    encoding, n = encoding_of(engine.rules), engine.rules.players
    seen, hands, seating = Seen(encoding, engine.observe()), engine.hands(), engine.seating()
    seats, holders = seen.seats, hands.sum(axis=1, dtype=np.int8)
    turn = (seating == engine.player[:, None]).argmax(axis=1)
    in_turn = np.take_along_axis(seating, (turn[:, None] + np.arange(n)) % n, axis=1)
    sizes = np.take_along_axis(hands.sum(axis=2, dtype=np.int8), in_turn, axis=1)
    firsts = np.arange(0, holders.shape[1], 4)
    own, unseen = seen.counts("hand"), seen.counts("unseen")
    deck = np.add.reduceat(
        card_flags(np.array(deck_of(engine.rules)), holders.shape[1]), firsts, dtype=np.int8
    )
    face_down = own + unseen - np.add.reduceat(holders, firsts, axis=1, dtype=np.int8)
    lying = deck.sum() - n * engine.rules.hand_size if engine.rules.hand_size else 0
    return {
        "no card is in two hands": holders <= 1,
        "cards are conserved": (own + unseen + seen.played().sum(axis=1) == deck)
        & (face_down >= 0)
        & (face_down.sum(axis=1, keepdims=True) == lying),
        "every player has one seat": np.sort(seating) == np.arange(n),
        "hand sizes are shown rightly, from the player to act": sizes == seats["cards"],
        "the player to act has cards": seats["cards"][:, 0] > 0,
        "the player to act is still in": seats["place"][:, 0] == 0,
        "only a fallen President is out with cards": (seen.cards_in_play() == seats["cards"])
        | engine.rules.presidents_fall & (seats["title"] == 1),
        "the player to act has a move": legal[:, 0] >= 0,
        "cards are owed only in the exchange": seats["owed"].any(axis=1) == seen["phase"][:, GIVE],
        "observations stay in their space": seen.observations.view(np.uint8) <= encoding.high,
    }
