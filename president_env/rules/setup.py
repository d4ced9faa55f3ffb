"""Turning rules, a reward scheme and a starting position into the engine's `Setup`."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from president_env.encoding.v0 import layout_of
from president_env.errors import PresidentError, brief, one_of, whole_number
from president_env.options import MAX_SCORE, Rules, points_by_place, suits_matter
from president_env.rules.cards import parse_cards
from president_env.rules.play_rules import ALL_SETTINGS, play_rules_word
from president_env.rules.state import SETUP

MAX_DEALS = 100_000


@dataclass(frozen=True)
class Position:
    """How a match starts. Everything is by player number."""

    deals: tuple[tuple[int, ...], ...] = ()
    titles: tuple[int, ...] = ()  # each player's place in the hand before, 0 for the President
    scores: tuple[int, ...] = ()
    leader: int | None = None


def read_position(options: Mapping[str, Any] | None, players: int) -> Position:
    """The position that `reset(options=...)` asks for. Other keys are not ours to judge."""
    if options is None:
        return Position()
    if not isinstance(options, Mapping):
        raise PresidentError(f"options must be a dict, not {brief(options)}.")

    def by_player(name: str, high: int) -> tuple[int, ...]:
        if options.get(name) is None:
            return ()
        values = _listed(name, options[name], players)
        return tuple(whole_number(f"Each of {name}", value, 0, high) for value in values)

    titles, leader = by_player("titles", players - 1), options.get("leader")
    if len(set(titles)) < len(titles):
        raise PresidentError(f"titles must give each player a different place, not {titles}.")
    listed = () if options.get("deals") is None else _listed("deals", options["deals"])
    if len(listed) > MAX_DEALS:
        raise PresidentError(f"At most {MAX_DEALS:,} deals can be fixed.")
    deals = tuple(_read_deal(deal, number, players) for number, deal in enumerate(listed, 1))
    if leader is not None:
        leader = whole_number("leader", leader, 0, players - 1)
        if deals and not deals[0][leader]:
            raise PresidentError(f"The leader, player {leader}, is dealt no cards.")
    return Position(deals, titles, by_player("scores", MAX_SCORE), leader)


def _listed(name: str, value: Any, players: int | None = None) -> Any:
    listed = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
    if not listed or (players is not None and len(value) != players):
        wanted = f"a list with an entry for each of the {players} players" if players else "a list"
        raise PresidentError(f"{name} must be {wanted}, not {brief(value)}.")
    return value


def _read_deal(deal: Any, number: int, players: int) -> tuple[int, ...]:
    hands: list[int] = []
    for player, cards in enumerate(_listed(f"Deal {number}", deal, players)):
        try:
            hands.append(parse_cards(cards, taken=sum(hands)))
        except PresidentError as error:
            raise PresidentError(f"Deal {number}, player {player}: {error}") from None
    if sum(hand != 0 for hand in hands) < 2:
        raise PresidentError(f"Deal {number} must give cards to at least two players.")
    return tuple(hands)


def make_setup(rules: Rules, reward: str, sip_cost: float) -> np.ndarray:
    """An array of one SETUP, for matches that start from nothing."""
    reward = one_of("reward", reward, ("points", "place", "win"))
    if not isinstance(sip_cost, numbers.Real) or not math.isfinite(sip_cost):
        raise PresidentError(f"sip_cost must be a finite number, not {brief(sip_cost)}.")
    setup, layout, n = np.zeros(1, SETUP), layout_of(rules), rules.players
    t = setup[0]
    t["players"] = n
    t["draw"] = rules.opening == "draw"
    t["scum_leads"] = rules.later_lead == "scum"
    t["reseat"], t["decrees"] = rules.reseat, rules.decrees
    t["equal_rank"], t["suits"] = rules.equal_rank != "never", suits_matter(rules)
    t["exchange"] = rules.exchange[0], rules.exchange[1] if n > 3 else 0  # H5
    t["points"][:n] = points_by_place(rules)
    t["target"], t["max_hands"] = rules.target, rules.max_hands or 0
    t["play_rules"] = play_rules_word(rules)
    t["possible_rules"] = ALL_SETTINGS if rules.decrees else t["play_rules"]
    by_place = {"points": points_by_place(rules), "place": np.linspace(1, -1, n), "win": 0}
    t["place_rewards"][:n] = by_place[reward]
    t["win_reward"], t["sip_cost"] = reward == "win", sip_cost
    t["pass_action"], t["card_width"] = layout.pass_action, layout.card_width
    t["cards_at"] = layout.start("to_beat")
    return with_position(setup, Position())


def with_position(setup: np.ndarray, position: Position) -> np.ndarray:
    setup = setup.copy()
    t = setup[0]
    n = t["players"]
    t["first_titled"] = bool(position.titles)
    t["first_order"][:n] = np.argsort(position.titles or range(n))
    t["first_scores"][:n] = position.scores or 0
    t["first_leader"] = -1 if position.leader is None else position.leader
    return setup
