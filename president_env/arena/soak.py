"""Random play over random rule sets, with the game's invariants checked at every step."""

import numpy as np

from president_env.agents.scripted.uniform import random_actions
from president_env.engine.tables import Tables
from president_env.errors import PresidentError, whole_number
from president_env.options import CHOICES, MAX_PLAYERS, Rules, points_by_place
from president_env.progress import progress_bar
from president_env.rules.cards import DECK, card_count
from president_env.rules.shuffle import check_seed
from president_env.rules.state import GIVE
from president_env.rules.turn import MATCH_ENDED

GAMES, TURNS = 256, 1000  # under each rule set


def soak(
    steps: int, seed: int, backend: str = "auto", progress: bool = False
) -> tuple[int, int, int]:
    """Returns how many steps, hands and rule sets were played. Raises at the first fault."""
    rule_sets = -(-whole_number("steps", steps, 1, 10**12) // (GAMES * TURNS))
    rng, hands = np.random.default_rng(check_seed(seed)), 0
    with progress_bar(progress) as update:
        for done in range(1, rule_sets + 1):
            tables = Tables(GAMES, _random_rules(rng), backend)
            tables.start(int(rng.integers(2**63)))
            hands += _play(tables, rng)
            update(done / rule_sets, f"{done * GAMES * TURNS:,} steps")
    return rule_sets * GAMES * TURNS, hands, rule_sets


def _random_rules(rng: np.random.Generator) -> Rules:
    return Rules(
        players=int(rng.integers(3, MAX_PLAYERS + 1)),
        exchange=tuple(rng.integers(0, 4, 2).tolist()),
        points=(4, *rng.integers(0, 4, rng.integers(1, 4)).tolist()),
        target=int(rng.integers(1, 20)),
        max_hands=int(rng.integers(0, 5)) or None,
        **{option: values[rng.integers(len(values))] for option, values in CHOICES.items()},
    )


def _play(tables: Tables, rng: np.random.Generator) -> int:
    rules, games, hands = tables.rules, tables.everyone, 0
    turns_in_hand, earned = np.zeros(GAMES, int), np.zeros((GAMES, rules.players))
    for turn in range(TURNS):
        masks = tables.masks(games)
        checks = _invariants(tables, masks) | {
            # At worst everybody passes on each card, after six cards given back and a decree.
            "every hand ends": turns_in_hand <= 52 * rules.players + 7,
            "rewards add up to the scores": earned == tables.s.player.score.reshape(GAMES, -1),
        }
        for invariant, holds in checks.items():
            if not holds.all():
                g = holds.reshape(GAMES, -1).all(axis=1).argmin()
                raise PresidentError(f"Broken: {invariant}. Game {g}, turn {turn}, {rules}.")
        rewards, ended = tables.outcomes()
        actions = tables.checked(games, random_actions(masks, rng))
        tables.step(games, actions, rewards, ended, restart=True)
        if (np.sort(rewards) != np.outer(ended != 0, sorted(points_by_place(rules)))).any():
            raise PresidentError(f"Broken: a hand pays each place once. Turn {turn}, {rules}.")
        earned = (earned + rewards) * (ended != MATCH_ENDED)[:, None]
        turns_in_hand = (turns_in_hand + 1) * (ended == 0)
        hands += int(np.count_nonzero(ended))
    return hands


def _invariants(tables: Tables, masks: np.ndarray) -> dict[str, np.ndarray]:
    """Each is true for every game, or for every entry of every game."""
    s, layout, games = tables.s, tables.layout, tables.everyone
    hands, players = s.seat.hand.reshape(GAMES, -1), s.seat.player.reshape(GAMES, -1)
    observations = tables.observe(games)
    seats, held = layout.seats(observations), np.bitwise_or.reduce(hands, axis=1)
    unplayed = card_count(held[:, None] >> 4 * np.arange(13) & 15)
    return {
        "no card is in two hands": (hands.sum(axis=1) == held) & (held & ~DECK == 0),
        "cards are conserved": unplayed + seats["played"].sum(axis=1) == 4,
        "hand sizes are shown rightly": card_count(hands) == s.seat.cards.reshape(GAMES, -1),
        "every player has one seat": np.sort(players) == np.arange(layout.players),
        "the player to act sits at the turn": players[games, s.game.turn] == s.game.actor,
        "the player to act has cards": seats["cards"][:, 0] > 0,
        "the player to act has a move": masks.any(axis=1),
        "cards are owed only in the exchange": seats["owed"].any(axis=1) == (s.game.phase == GIVE),
        "observations stay in their space": (observations >= 0) & (observations <= layout.high),
    }
