"""What the browser's lobby offers, in a player's words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from president_env.agents.registry import entrant
from president_env.agents.shipped import best_network
from president_env.card_text import RANK_NAMES, card_name, pretty
from president_env.encoding.words import (
    OPTION_WORDS,
    POWER_WORDS,
    SENTENCES,
    VALUE_WORDS,
    option_name,
    value_words,
)
from president_env.errors import PresidentError
from president_env.options import (
    CHOICES,
    OPTIONS,
    RANGES,
    SPELLINGS,
    Rules,
    all_powers,
    make_rules,
    spell,
)
from president_env.power_text import CLEARING, POWERS, plural

OPPONENTS = {
    "champion": "A strong network, for the classic game, the drinking game or Daihinmin.",
    "search": "Plays each move out in many imagined deals. It thinks a little.",
    "tips": "Follows six pieces of folk advice. A fair match for a casual player.",
    "greedy": "Always plays its lowest cards. Easy.",
    "random": "Plays any legal move. Very easy.",
    "generalist": "A strong network that plays any rules but those of Daihinmin on suits.",
    "expert": "A strong network that works out the other hands and looks ahead.",
}
_PRESETS = {
    "classic": "Four players. The losers pay their best cards to the winners.",
    "drinking": "Six players, with skips, social 4s, decrees and a hat.",
    "daihinmin": "The Japanese game for five, with sequences, suit locks and revolutions.",
    "small": "One hand of three cards for two: a puzzle more than a game.",
    "house": "The rules that this table was opened with.",
}
_GROUPS = {
    "The match": "players points target max_hands presidents_fall reseat shuffle_seats",
    "The deck": "jokers wild_jokers ranks hand_size",
    "The deal and the exchange": (
        "opening opening_card later_lead deal_from exchange give_back blind_tribute decrees"
    ),
    "Playing a trick": "equal_rank match_skips bigger_sets pass_locks own_play lead_pass",
    "Special cards": "twos social_fours quads forbidden_finish",
    "Suits": "sequences suit_lock spade_three jokers_beyond",
}
_MAY_BE_NONE = [option for option in OPTIONS if getattr(Rules, option) is None]
_POWER_FIELDS = {f"power_{rank}": rank for rank in RANK_NAMES}  # `powers` has a field for each rank
_LISTED: dict[str, Sequence[object]] = {
    name: range(RANGES[name][0], RANGES[name][1] + 1) for name in ("players", "jokers", "ranks")
}
_LISTED["opening_card"] = list(map(card_name, range(52)))


def describe_lobby(
    agents: Sequence[str], presets: Mapping[str, Rules], rules: Rules
) -> dict[str, Any]:
    """Return the opponents, presets and options that the page offers, for JSON."""
    groups = {
        group: {option: _described(option) for option in options.split()}
        for group, options in _GROUPS.items()
    }
    groups["Powers"] = {field: _described_rank(rank) for field, rank in _POWER_FIELDS.items()}
    return {
        "agents": list(agents),
        "presets": {name: _spelt(preset) for name, preset in presets.items()},
        "preset": next(name for name, preset in presets.items() if preset == rules),
        "decrees": {f"decree {o}={spell(v)}": text for (o, v), text in SENTENCES.items()},
        "about_agents": [
            OPPONENTS.get(name, "Named when this table was opened.") for name in agents
        ],
        "about_presets": {name: _PRESETS[name] for name in presets},
        "groups": groups,
    }


def rules_of_fields(preset: Rules, fields: Mapping[str, Any]) -> Rules:
    """Return the rules that the lobby's fields name. A field that is left out is as in `preset`."""
    powers = all_powers(preset) | {r: fields[f] for f, r in _POWER_FIELDS.items() if f in fields}
    options: dict[str, Any] = dict.fromkeys(SPELLINGS, False)
    options["powers"] = {rank: power for rank, power in powers.items() if power != "none"}
    options |= {name: value for name, value in fields.items() if name not in _POWER_FIELDS}
    # An empty field means none, where an option can be that.
    options |= {name: None for name in _MAY_BE_NONE if options.get(name) == ""}
    return make_rules(preset, **options)


def fitting_opponents(agents: Sequence[str], rules: Rules) -> dict[str, Any]:
    """Return the numbers of the agents that can sit at this table, and of the one to suggest."""
    fitting = [number for number, name in enumerate(agents) if _fits(name, rules)]
    best = [n for n in fitting if agents[n] not in OPPONENTS or agents[n] == best_network(rules)]
    return {"fitting": fitting, "suggested": next(iter(best or fitting), None)}


def _fits(name: str, rules: Rules) -> bool:
    try:
        policy = entrant(name, rules, "numpy").policy
        return not policy or bool(policy.for_rules(rules))
    except PresidentError:
        return False


def _spelt(rules: Rules) -> dict[str, str]:
    """Return what each of the lobby's fields shows for these rules."""
    options, powers = " ".join(_GROUPS.values()).split(), all_powers(rules)
    fields = {option: spell(getattr(rules, option)) for option in options}
    return fields | {field: powers.get(rank, "none") for field, rank in _POWER_FIELDS.items()}


def _described_rank(rank: str) -> dict[str, Any]:
    """Return the field for one rank's power, in the form of `_described`."""
    values = [["none", "no power", ""]]
    for power in CLEARING if rank == "X" else POWERS:
        words, sentence = POWER_WORDS[power]
        values.append([power, words, sentence.format(plural(rank))])
    return {"name": plural(rank).capitalize(), "about": "", "values": values}


def _described(option: str) -> dict[str, Any]:
    """Return an option for the lobby: its name, and words and a line for each of its values."""
    about = OPTION_WORDS.get(option, ("", ""))[1] or SENTENCES.get((option, True), "")
    values = [
        [
            spell(value),
            value_words(option, value),
            SENTENCES.get((option, value), about),
        ]
        for value in CHOICES.get(option, _LISTED.get(option, ()))
    ]
    return {"name": option_name(option), "about": about, "values": values}


def in_players_words(message: str) -> str:
    """Return an error's message, without the options' own names and the rules' numbers."""

    def words(found: re.Match[str]) -> str:
        if found[1] not in OPTIONS:
            return f"“{VALUE_WORDS[found[0]]}”" if found[0] in VALUE_WORDS else found[0]
        value = f": {value_words(found[1], found[2])}" if found[2] else ""
        return f"“{option_name(found[1])}{value}”"

    def cards(found: re.Match[str]) -> str:
        return pretty(found[0].strip("'").split())

    card = "(?:[2-9TJQKA][DCHS]|X[BR])"
    message = re.sub(rf"'(?:{card} ?)+'|\b{card}\b", cards, message)
    message = re.sub(r" \([CDHPU]\d+(, [CDHPU]\d+)*\)", "", message)
    # An option whose name is also a word is known by where it stands.
    plain = r"[a-z]+(?==)|^[a-z]+|(?<=Each of )[a-z]+|(?<=lower )exchange|reseat"
    message = re.sub(rf"\b([a-z]+_[a-z_]+|{plain})(?:=(\w+(?:,\w+)*))?", words, message)
    message = re.sub(r", not '\s*'\.", ", and cannot be empty.", message)
    return re.sub(r", not '(.*)'\.", r", not “\1”.", message)
