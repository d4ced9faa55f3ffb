"""From rules, rewards and a starting position to the `Setup` that the rule functions read."""

import functools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from president_env.errors import PresidentError, brief, one_of
from president_env.options import (
    PRESETS,
    Rules,
    all_powers,
    higher_suit_wins,
    must_open_with_card,
    odd_cards,
    opening_cards,
    points_by_place,
    smallest_hand,
    suits_visible,
    tributes,
)
from president_env.pickling import Picklable
from president_env.rules.cards import deck_of
from president_env.rules.events import log_size
from president_env.rules.moves import action_count, offered, pass_action
from president_env.rules.play_rules import ALL_SETTINGS, SWITCHES, play_rules_word
from president_env.rules.powers import power_numbers, power_ranks
from president_env.rules.state import LOT_SHIFT, RANDOM_DEAL, SEAT_SHIFT, SETUP, field_names

RewardLike: TypeAlias = str | Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Position(Picklable):
    """How a match starts. Everything is by player number."""

    deals: tuple[tuple[int, ...], ...] = ()
    titles: tuple[int, ...] = ()  # each player's place in the hand before, 0 for the President
    scores: tuple[int, ...] = ()
    leader: int | None = None
    seatings: tuple[tuple[int, ...], ...] = ()  # by hand: the players in turn order
    lots: tuple[tuple[int, ...], ...] = ()  # by hand: their order in a stalemate

    def words(self, players: int) -> np.ndarray:
        """Return all that is fixed by hand, as the rules' `Deals` of shape (hands, players)."""
        hands = max(map(len, (self.deals, self.seatings, self.lots)))
        words = np.full((hands, players), RANDOM_DEAL, np.int64)
        words[: len(self.deals)] = np.reshape(self.deals, (-1, players))
        for orders, shift in ((self.seatings, SEAT_SHIFT), (self.lots, LOT_SHIFT)):
            words[: len(orders)] |= np.reshape(orders, (-1, players)).argsort(axis=1) + 1 << shift
        return words


# The fields in which a table may differ from a preset, and still run on that preset's machine code.
_FREE = "scum_leads target max_hands play_rules win_reward sip_cost first_titled first_leader"
_SPECIALISED = "classic", "daihinmin"  # the presets that have such code
# So have the plain tables: those of four without suits, history, or the contest's ways of passing.
PLAIN = {"players": 4} | dict.fromkeys(
    ("suits", "sequences", "suit_lock", "spade_three", "own_play", "lead_pass", "log_size"), 0
)


class Payoff(NamedTuple):
    """The payoff says what a hand's end pays, and whether winning the match pays too."""

    by_place: tuple[float, ...]
    for_winning: bool
    sip_cost: float


def make_payoff(rules: Rules, reward: RewardLike, sip_cost: float) -> Payoff:
    """Read an environment's `reward` and `sip_cost` into what each place pays."""
    n = rules.players
    if not _finite(sip_cost):
        raise PresidentError(f"sip_cost must be a finite number, not {brief(sip_cost)}.")
    if isinstance(reward, list | tuple | np.ndarray):
        by_place = np.array(reward, object).tolist()
        if not (isinstance(by_place, list) and len(by_place) == n and all(map(_finite, by_place))):
            raise PresidentError(
                f"reward needs a finite number for each of the {n} places, not {brief(reward)}."
            )
        return Payoff(tuple(map(float, by_place)), False, float(sip_cost))
    named = {"points": points_by_place(rules), "place": np.linspace(1, -1, n), "win": (0,) * n}
    name = one_of("reward", reward, named)
    return Payoff(tuple(map(float, named[name])), name == "win", float(sip_cost))


def _finite(number: object) -> bool:
    return isinstance(number, numbers.Real) and math.isfinite(number)


def make_setup(
    rules: Rules, payoff: Payoff | None = None, position: Position | None = None, log: bool = False
) -> np.ndarray:
    """Return an array of one SETUP record, by default for points from a match's usual start."""
    payoff = payoff or make_payoff(rules, "points", 0)
    setup = _filled(rules, payoff, position or Position(), log)
    for preset in _SPECIALISED:
        setup[preset] = all(setup[name] == value for name, value in preset_play(preset).items())
    setup["plain"] = all(setup[name] == value for name, value in PLAIN.items())
    return setup


@functools.cache
def preset_play(preset: str) -> dict[str, int]:
    """Return the fields that a turn reads, as a preset has them without history."""
    rules = PRESETS[preset]
    setup = _filled(rules, make_payoff(rules, "points", 0), Position(), False)[0]
    numbers = (name for name in field_names(SETUP) if not SETUP[name].shape)
    return {
        name: setup[name].item()
        for name in numbers
        if name not in (*_FREE.split(), *_SPECIALISED, "plain")
    }


def _filled(rules: Rules, payoff: Payoff, position: Position, history: bool) -> np.ndarray:
    """Return the SETUP record, but for the fields that choose among the compiled variants."""
    setup, n = np.zeros(1, SETUP), rules.players
    t = setup[0]
    t["players"] = n
    t["draw"] = rules.opening == "draw"
    t["first_card"], t["holder_card"] = opening_cards(rules)
    t["must_open"], t["offers"] = must_open_with_card(rules), offered(rules)
    t["sequences"], t["disjoint"] = rules.sequences != "none", rules.sequences == "disjoint"
    t["shuffle_seats"] = rules.shuffle_seats or 0
    t["from_president"] = rules.deal_from == "president"
    t["scum_leads"] = rules.later_lead == "scum"
    for option in SWITCHES:
        t[option] = getattr(rules, option)
    for power, ranks in power_ranks(all_powers(rules))._asdict().items():
        t[power] = ranks
    t["power_numbers"] = power_numbers(dict(rules.powers))
    t["gives_lowest"] = rules.give_back == "lowest"
    t["equal_rank"], t["suits"] = rules.equal_rank != "never", suits_visible(rules)
    t["higher_suit"] = higher_suit_wins(rules)
    t["jokers"], t["ranks"], t["hand_size"] = rules.jokers, rules.ranks, rules.hand_size or 0
    t["deck"], t["whole_rounds"] = deck_of(rules), smallest_hand(rules)
    t["odd_cards"] = odd_cards(rules)
    t["exchange"] = tributes(rules)
    t["points"][:n] = points_by_place(rules)
    t["target"], t["max_hands"] = rules.target, rules.max_hands or 0
    t["play_rules"] = play_rules_word(rules)
    t["possible_rules"] = ALL_SETTINGS if rules.decrees else t["play_rules"]
    t["place_rewards"][:n], t["win_reward"], t["sip_cost"] = payoff
    t["first_titled"] = bool(position.titles)
    t["first_order"][:n] = np.argsort(position.titles or range(n))
    t["first_scores"][:n] = position.scores or 0
    t["first_leader"] = -1 if position.leader is None else position.leader
    t["pass_action"], t["actions"] = pass_action(suits_visible(rules)), action_count(rules)
    t["log_size"] = log_size(rules) if history else 0
    return setup
