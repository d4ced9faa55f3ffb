"""The options of a table, as one frozen value."""

import contextlib
import dataclasses
import functools
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from president_env.card_text import RANKS, card_names, parse_cards
from president_env.errors import (
    PresidentError,
    as_list,
    brief,
    known_keyword,
    on_off,
    one_of,
    reason,
    unknown,
    whole_number,
)
from president_env.files import read_text
from president_env.pickling import Picklable
from president_env.power_text import Powers, read_powers, spell_powers, two_powers

MAX_PLAYERS = 8
MAX_SCORE = 10_000

ON_OFF = (False, True)
CHOICES: dict[str, tuple[Any, ...]] = {
    "opening": ("three_of_clubs", "draw", "card", "holder"),
    "later_lead": ("president", "scum", "holder"),
    "reseat": ON_OFF,
    "decrees": ON_OFF,
    "equal_rank": ("never", "any", "higher_suit"),
    "match_skips": ON_OFF,
    "bigger_sets": ON_OFF,
    "twos": ("high", "clear", "clear_any"),
    "social_fours": ON_OFF,
    "pass_locks": ON_OFF,
    "quads": ("plain", "clear", "revolution"),
    "wild_jokers": ON_OFF,
    "eights_clear": ON_OFF,
    "jack_back": ON_OFF,
    "forbidden_finish": ON_OFF,
    "sequences": ("none", "disjoint", "overlapping"),
    "suit_lock": ON_OFF,
    "spade_three": ON_OFF,
    "jokers_beyond": ON_OFF,
    "own_play": ON_OFF,
    "lead_pass": ON_OFF,
    "deal_from": ("dealers_left", "president"),
    "blind_tribute": ON_OFF,
    "presidents_fall": ON_OFF,
    "give_back": ("any", "lowest"),
}
# P1: two powers have options of their own. `Rules` keeps them there, whichever way they are given.
SPELLINGS = {"eights_clear": ("8", "clear"), "jack_back": ("J", "back")}
# U13: no option of the one group may be changed together with one of the other.
SUITED_PLAY = ("sequences", "suit_lock", "spade_three", "jokers_beyond")
DRINKING_PLAY = ("decrees", "match_skips", "bigger_sets", "social_fours", "twos", "equal_rank")
RANGES = {
    "players": (2, MAX_PLAYERS),
    "target": (1, MAX_SCORE),
    "max_hands": (1, MAX_SCORE),
    "jokers": (0, 2),
    "ranks": (2, 13),
    "hand_size": (1, 27),
    "shuffle_seats": (1, 100),
}


@dataclass(frozen=True, kw_only=True)
class Rules(Picklable):
    """The rules of one table. The defaults are the classic game.

    Attributes:
        players: 2 to 8.
        opening: who starts a match: the holder of the "three_of_clubs" with that card, or a
            player by a "draw". Or the holder of `opening_card`: with that "card", or as its
            "holder" with any play.
        later_lead: who leads the later hands: the "president", the "scum", or the "holder" of
            `opening_card`.
        exchange: the cards that the President and the Vice-President receive, 0 to 3 each.
        reseat: the finishing order becomes the turn order.
        decrees: the President may change one play rule before each later hand.
        points: points by place; later places get none.
        target: the score that wins the match.
        max_hands: ends the match after this many hands in any case.
        equal_rank: a set may cover its equal "never", in "any" case, or with a "higher_suit".
        match_skips: covering a set with the same rank skips players.
        bigger_sets: more cards beat fewer, whatever the ranks.
        twos: 2s are only "high", "clear" the table, or also go on anything ("clear_any").
        social_fours: 4s go on anything and leave the set to beat as it is.
        pass_locks: a player who passes sits out the rest of the trick.
        quads: four of a rank are "plain", "clear" the table, or start a "revolution".
        jokers: 0 to 2 join the deck, above all ranks. Not under "higher_suit".
        wild_jokers: jokers may also fill out a set.
        eights_clear: a set of 8s clears the table.
        jack_back: a set of jacks reverses the rank order until the table is cleared.
        forbidden_finish: going out on a joker, clearing 8s or the top rank takes the worst place.
        ranks: the deck has only the lowest so many.
        hand_size: deal only so many cards each, and leave the rest face down. It needs a "draw".
        sequences: three or more consecutive ranks of a suit are a play. It is beaten by a higher
            one, which may be "overlapping" or must be "disjoint". By default there are "none".
        suit_lock: a play in the suits of the one that it covers binds the trick to those suits.
        spade_three: the 3♠ beats a lone joker, and clears the table.
        jokers_beyond: a wild joker may be a set's fifth card, or go past the end of the ranks.
        opening_card: the card that `opening` and `later_lead` name.
        own_play: whoever played last may beat their own play when the turn comes back.
        lead_pass: a leader may pass. Twenty passes in a row end the hand by lot.
        shuffle_seats: the turn order is drawn anew after so many hands, up to 100.
        deal_from: the first card goes to the "dealers_left", or to the "president".
        blind_tribute: whoever receives tribute is not told which cards it was.
        powers: a power for each of some ranks, as in `{"10": "burn", "7": "lower"}`. A play of
            such a rank may "clear" the table; "burn" it, and so also go on anything; "skip" a
            player for each card; ask for a "lower" play next; or turn the order "back" for the
            trick. They are kept as pairs, but for those that `eights_clear` and `jack_back` spell.
        presidents_fall: a President who does not come first again takes the worst place at once.
        give_back: in the exchange "any" card may be given back, or only one of the "lowest" rank.
    """

    players: int = 4
    opening: str = "three_of_clubs"
    later_lead: str = "president"
    exchange: tuple[int, int] = (2, 1)
    reseat: bool = False
    decrees: bool = False
    points: tuple[int, ...] = (2, 1)
    target: int = 11
    max_hands: int | None = None
    equal_rank: str = "never"
    match_skips: bool = False
    bigger_sets: bool = False
    twos: str = "high"
    social_fours: bool = False
    pass_locks: bool = False
    quads: str = "plain"
    jokers: int = 0
    wild_jokers: bool = True
    eights_clear: bool = False
    jack_back: bool = False
    forbidden_finish: bool = False
    ranks: int = 13
    hand_size: int | None = None
    sequences: str = "none"
    suit_lock: bool = False
    spade_three: bool = False
    jokers_beyond: bool = False
    opening_card: str = "3C"
    own_play: bool = False
    lead_pass: bool = False
    shuffle_seats: int | None = None
    deal_from: str = "dealers_left"
    blind_tribute: bool = False
    powers: Powers | Mapping[Any, str] = ()
    presidents_fall: bool = False
    give_back: str = "any"

    def __post_init__(self) -> None:
        for option in OPTIONS:
            object.__setattr__(self, option, clean_value(option, getattr(self, option)))
        self._spell_powers()
        if self.max_hands is None and len(set(points_by_place(self))) == 1:
            raise PresidentError(
                f"With points={spell(self.points)} every place scores alike and the match cannot "
                "end. Make the points differ, or set max_hands."
            )
        _check_deck(self)
        _check_suits_and_seats(self)

    def _spell_powers(self) -> None:
        """Move each power that has an option of its own there, so that equal tables are equal."""
        powers = dict(self.powers)
        for option, (rank, power) in SPELLINGS.items():
            if powers.get(rank) == power:
                del powers[rank]
                object.__setattr__(self, option, True)
            elif rank in powers and getattr(self, option):
                raise two_powers(rank, power, powers[rank], f"set {option}=off")
        object.__setattr__(self, "powers", tuple(powers.items()))


OPTIONS = tuple(field.name for field in dataclasses.fields(Rules))
_FIRST_OPTIONS = OPTIONS[:16]  # of the first release. Later ones go at the end of `Rules`.
RulesLike: TypeAlias = Rules | str | os.PathLike[str]


def points_by_place(rules: Rules) -> tuple[int, ...]:
    """Return the points of each place, with a 0 for those that the option leaves out."""
    return (rules.points + (0,) * MAX_PLAYERS)[: rules.players]


def all_powers(rules: Rules) -> dict[str, str]:
    """Return the power of each rank that has one, however it is spelt, lowest rank first (P1)."""
    spelt = [pair for option, pair in SPELLINGS.items() if getattr(rules, option)]
    return dict(read_powers([*dict(rules.powers).items(), *spelt]))


def hands_decide(rules: Rules) -> bool:
    """Return whether the number of hands ends a match, since nobody can reach the target before."""
    return rules.max_hands is not None and (rules.max_hands - 1) * max(rules.points) < rules.target


def judged_by_points(rules: Rules) -> bool:
    """Return whether a match is many hands that no target cuts short, so that points tell most."""
    hands = rules.max_hands or 0
    return hands >= 10 and hands * max(points_by_place(rules)) < rules.target


def tributes(rules: Rules) -> tuple[int, int]:
    """Return the cards that the President and the Vice-President really receive (H5)."""
    return rules.exchange[0], rules.exchange[1] if rules.players > 3 else 0


def suits_visible(rules: Rules) -> bool:
    """Return whether a rule reads suits, so that moves name their cards for all to see (U1)."""
    return higher_suit_wins(rules) or bool(suited_options(rules))


def suited_options(rules: Rules) -> list[str]:
    """Return the options that are on, among those that make a table need version 2."""
    reading = {
        "sequences": rules.sequences != "none",
        "suit_lock": rules.suit_lock,
        "spade_three": rules.spade_three,
        # A fifth card is a declared joker (U2), and no earlier version has an action for it.
        "jokers_beyond": rules.jokers_beyond and rules.jokers and rules.wild_jokers,
        "opening": rules.opening in ("card", "holder"),
        "later_lead": rules.later_lead == "holder",
    }
    return [option for option, on in reading.items() if on]


def opening_cards(rules: Rules) -> tuple[int, int]:
    """Return the words of the cards that lead a first hand and a later one, or 0 for none (U8)."""
    named = parse_cards(rules.opening_card)
    first = {"draw": 0, "three_of_clubs": parse_cards("3C")}.get(rules.opening, named)
    return first, named * (rules.later_lead == "holder")


def must_open_with_card(rules: Rules) -> bool:
    """Return whether a match's first play must hold the card that chose its leader (C3, U8)."""
    return rules.opening in ("three_of_clubs", "card")


def higher_suit_wins(rules: Rules) -> bool:
    """Return whether a suit can beat another (D4). Suits may be visible without that."""
    return rules.equal_rank == "higher_suit"


def deck_size(rules: Rules) -> int:
    return 4 * rules.ranks + rules.jokers


def smallest_hand(rules: Rules) -> int:
    """Return the cards that every player is dealt, before any odd ones."""
    return rules.hand_size or deck_size(rules) // rules.players


def odd_cards(rules: Rules) -> int:
    """Return how many cards are dealt after the last whole round (D2, H12)."""
    return 0 if rules.hand_size else deck_size(rules) % rules.players


def hand_sizes(rules: Rules) -> list[int]:
    """Return the cards that each seat is dealt, from the seat that gets the first card."""
    return [smallest_hand(rules) + (seat < odd_cards(rules)) for seat in range(rules.players)]


def same_hands(one: Rules, other: Rules) -> bool:
    """Return whether two tables differ in nothing but the length of the match."""
    differing = {option for option in OPTIONS if getattr(one, option) != getattr(other, option)}
    return differing <= {"target", "max_hands"}


def later_options(rules: Rules) -> list[str]:
    """Return the options that are on, among those that version 0 does not show."""
    later = OPTIONS[len(_FIRST_OPTIONS) :]
    return [option for option in later if getattr(rules, option) != getattr(Rules, option)]


def _check_deck(rules: Rules) -> None:
    """Refuse a deck that cannot serve this table (H13)."""
    cards, tribute = smallest_hand(rules), max(tributes(rules))
    if rules.jokers and higher_suit_wins(rules):
        raise PresidentError("Jokers have no suit, so they cannot join higher_suit (H13).")
    if rules.hand_size and rules.opening != "draw":
        raise PresidentError(
            "With hand_size nobody may hold the card that opens: set opening=draw (H13)."
        )
    if cards * rules.players > deck_size(rules):
        raise PresidentError(
            f"A deck of {deck_size(rules)} cannot give {rules.players} players {cards} cards "
            "each (H13)."
        )
    if cards <= tribute:
        raise PresidentError(
            f"A hand of {cards} needs more cards than the tribute of {tribute}. Deal more, or "
            "lower exchange (H13)."
        )


def _check_suits_and_seats(rules: Rules) -> None:
    """Refuse the options that do not go together (U13, P9)."""

    def changed(*options: str) -> list[str]:
        values = ((option, getattr(rules, option)) for option in options)
        return [f"{o}={spell(value)}" for o, value in values if value != getattr(Rules, o)]

    ours, others = changed(*SUITED_PLAY), changed(*DRINKING_PLAY)
    others += ["quads=clear"] * (rules.quads == "clear")
    if ours and others:
        raise PresidentError(
            f"{ours[0]} cannot join {others[0]}: they disagree on what covers a play (U13)."
        )
    if ours and "burn" in dict(rules.powers).values():
        raise PresidentError(
            f"{ours[0]} cannot join a rank that burns: they disagree on what covers a play (P9)."
        )
    if rules.jokers > 1 and (suited := suited_options(rules)):
        raise PresidentError(
            f"With {changed(*suited)[0]} a move names its cards, and has room for one joker (U13)."
        )
    if rules.shuffle_seats and rules.reseat:
        raise PresidentError("shuffle_seats and reseat both set the turn order: keep one (U13).")
    if RANKS.index(rules.opening_card[0]) >= rules.ranks:
        raise PresidentError(f"A deck of {rules.ranks} ranks has no {rules.opening_card} (U8).")


def spell(value: object) -> str:
    """Return an option's value as it is typed in a decree or after `--set`."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or value == ():
        return "none"
    if isinstance(value, tuple):
        return spell_powers(value) if isinstance(value[0], tuple) else ",".join(map(str, value))
    return str(value)


def clean_value(option: str, value: Any) -> Any:
    """Return the value that an option stores, from a Python value or from typed text."""
    if CHOICES.get(option) == ON_OFF:
        return on_off(option, value)
    if option in CHOICES:
        choices, choice = CHOICES[option], re.sub(r"[\s-]+", "_", str(value).strip().lower())
        if choice not in choices:
            allowed = ", ".join(map(spell, choices))
            raise PresidentError(f"{option} cannot be {brief(value)}. Allowed: {allowed}.")
        return choice
    if option in ("exchange", "points"):
        return _clean_list(option, value)
    if option == "opening_card":
        return _clean_card(value)
    if option == "powers":
        return read_powers(value)
    if getattr(Rules, option) is None and str(value).strip().lower() == "none":
        return None
    return whole_number(option, _as_number(value), *RANGES[option])


@functools.lru_cache(maxsize=256)
def _card_named(text: str) -> str | None:
    with contextlib.suppress(PresidentError):
        if len(names := card_names(parse_cards(text))) == 1 and names[0][0] != "X":
            return names[0]
    return None


def _clean_card(value: object) -> str:
    if not (name := _card_named(str(value)[:100])):
        raise PresidentError(f"opening_card is one card but a joker, as in 3D, not {brief(value)}.")
    return name


def _as_number(value: Any) -> Any:
    digits = r"\s*([0-9]{1,9}|[0-9]{1,3}([,\s_][0-9]{3}){1,2})\s*"  # as in 10,000
    typed = isinstance(value, str) and re.fullmatch(digits, value)
    return int(re.sub(r"\D", "", value)) if typed else value


def _clean_list(option: str, value: Any) -> tuple[int, ...]:
    fewest, most, highest = (2, 2, 3) if option == "exchange" else (1, MAX_PLAYERS, 100)
    items = as_list(value)
    if not isinstance(items, list | tuple) or not fewest <= len(items) <= most:
        count = fewest if fewest == most else f"{fewest} to {most}"
        raise PresidentError(
            f"{option} takes {count} numbers from 0 to {highest}, such as 2,1, not {brief(value)}."
        )
    return tuple(whole_number(f"Each of {option}", _as_number(n), 0, highest) for n in items)


PRESETS = {
    "classic": Rules(),
    "drinking": Rules(
        players=6,
        opening="draw",
        exchange=(0, 0),
        reseat=True,
        decrees=True,
        equal_rank="any",
        match_skips=True,
        bigger_sets=True,
        twos="clear",
        social_fours=True,
    ),
    "daihinmin": Rules(
        players=5,
        opening="holder",
        later_lead="holder",
        points=(5, 4, 3, 2, 1),
        target=MAX_SCORE,
        max_hands=100,
        pass_locks=True,
        quads="revolution",
        jokers=1,
        eights_clear=True,
        sequences="disjoint",
        suit_lock=True,
        spade_three=True,
        jokers_beyond=True,
        opening_card="3D",
        own_play=True,
        lead_pass=True,
        shuffle_seats=3,
        deal_from="president",
        blind_tribute=True,
    ),
    "small": Rules(
        players=2,
        opening="draw",
        exchange=(0, 0),
        points=(1,),
        max_hands=1,
        equal_rank="any",
        forbidden_finish=True,
        ranks=3,
        hand_size=3,
    ),
}


def make_rules(rules: RulesLike = "classic", /, **options: Any) -> Rules:
    """Return the rules of a preset, a TOML file or a `Rules`, with any options changed."""
    if not isinstance(rules, Rules):
        rules = _named_rules(rules)
    return dataclasses.replace(rules, **_by_option(options, OPTIONS)) if options else rules


def split_rule_options(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split keywords into the options of the rules, and all others."""
    ours = {name: value for name, value in keywords.items() if name in OPTIONS}
    return ours, {name: value for name, value in keywords.items() if name not in OPTIONS}


def _named_rules(name: object) -> Rules:
    """Return a preset by its name, or the rules in a TOML file."""
    if isinstance(name, str) and name.strip().lower() in PRESETS:
        return PRESETS[name.strip().lower()]
    if not isinstance(name, str | os.PathLike):
        raise PresidentError(f"rules must be a preset, a TOML file or a Rules, not {brief(name)}.")
    if not (os.fspath(name).lower().endswith(".toml") or os.path.isfile(name)):
        raise unknown("rules", name, [*PRESETS, "FILE.toml"])
    text = read_text(name, limit=100_000)
    try:
        options = _by_option(tomllib.loads(text), ("preset", *OPTIONS))
        if not options:
            raise PresidentError("it sets no option.")
        preset = one_of("preset", options.pop("preset", "classic"), PRESETS)
        return make_rules(preset, **options)
    except PresidentError as error:
        raise PresidentError(f"{name}: {reason(error)}") from None
    except (ValueError, RecursionError) as error:
        raise PresidentError(
            f'{name} is not TOML: {error}. Write lines such as players = 5 and twos = "clear".'
        ) from None


def _by_option(typed: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    options = {}
    for name, value in typed.items():
        option = known_keyword("option", name, known)
        if option in options:
            raise PresidentError(f"The option {option} is given twice.")
        options[option] = value
    return options


def rules_to_json(rules: Rules) -> dict[str, Any]:
    """Return the rules for JSON. A later option that is off is left out, so no file changes."""
    stored = {option: getattr(rules, option) for option in (*_FIRST_OPTIONS, *later_options(rules))}
    return stored | ({"powers": dict(rules.powers)} if rules.powers else {})


def rules_from_json(stored: object) -> Rules:
    """Return the rules that `rules_to_json` stored. A missing option has its classic value."""
    if not isinstance(stored, dict):
        raise PresidentError(f"rules must be an object of options, not {brief(stored)}.")
    return make_rules("classic", **stored)


def preset_and_changes(rules: Rules) -> list[str]:
    """Return the nearest preset and what differs from it, as in ["classic", "players=5"]."""

    def label(name: str) -> list[str]:
        changed = (o for o in OPTIONS if getattr(rules, o) != getattr(PRESETS[name], o))
        return [name, *(f"{option}={spell(getattr(rules, option))}" for option in changed)]

    named = (name for name, preset in PRESETS.items() if preset.ranks == 13 or rules.ranks < 13)
    return min(map(label, named), key=len)


def rules_label(rules: Rules) -> str:
    """Name the rules for people, as in "classic, players=5"."""
    return ", ".join(preset_and_changes(rules))
