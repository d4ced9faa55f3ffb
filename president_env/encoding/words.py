"""The options in a player's words."""

from typing import Any

from president_env.card_text import pretty
from president_env.options import SPELLINGS, spell
from president_env.power_text import plural

SENTENCES: dict[tuple[str, Any], str] = {
    ("opening", "three_of_clubs"): "Whoever holds the 3♣ opens the match with a set that has it.",
    ("opening", "draw"): "The lowest card drawn deals first, and the player on their left leads.",
    ("opening", "card"): "Whoever holds the opening card opens the match with a play that has it.",
    ("opening", "holder"): "Whoever holds the opening card opens the match, with any play.",
    ("equal_rank", "never"): "A set of the same rank does not beat it.",
    ("equal_rank", "any"): "A set of the same size and rank may be laid on it too.",
    ("equal_rank", "higher_suit"): (
        "A set of the same size and rank goes on it if its best suit is higher (♦ ♣ ♥ ♠)."
    ),
    ("match_skips", False): "Matching a rank skips nobody.",
    ("match_skips", True): "Matching the rank on top skips a player for each such card there.",
    ("bigger_sets", False): "More cards do not beat fewer.",
    ("bigger_sets", True): "More cards beat fewer, whatever the ranks.",
    ("twos", "high"): "2s are the highest rank, and no more.",
    ("twos", "clear"): "A legal set of 2s clears the table, and its player leads again.",
    ("twos", "clear_any"): "Any 2s go on anything and clear the table; their player leads again.",
    ("social_fours", False): "4s are ordinary cards.",
    ("social_fours", True): "Any 4s go on anything, and the set under them is still to beat.",
    ("pass_locks", False): "A player who passes may play later in the trick.",
    ("pass_locks", True): "A player who passes sits out until the table is cleared.",
    ("quads", "plain"): "Four of a kind has no special power.",
    ("quads", "clear"): "Four cards of a rank on top, in one play or several, clear the table.",
    ("quads", "revolution"): "Four of a kind in one play reverses the rank order.",
    ("forbidden_finish", True): (
        "Whoever goes out on a joker, on clearing 8s or on the top rank (the bottom one in a "
        "revolution) takes the worst place left."
    ),
    ("sequences", "disjoint"): (
        "Three or more ranks in a row of one suit are a sequence. Only one as long goes on it, "
        "with every rank above all that it covers."
    ),
    ("sequences", "overlapping"): (
        "Three or more ranks in a row of one suit are a sequence. Only a higher one as long goes "
        "on it."
    ),
    ("suit_lock", True): (
        "A play in the very suits of the one that it covers locks the trick to those suits. A lone "
        "joker is free of that."
    ),
    ("spade_three", True): "The 3♠ beats a lone joker, and clears the table.",
    ("jokers_beyond", True): (
        "A wild joker may be a set's fifth card, or stand below the 3 or above the 2 in a sequence."
    ),
    ("own_play", True): (
        "When the turn comes back, whoever played last may beat their own play. The trick ends "
        "when they pass."
    ),
    ("lead_pass", True): (
        "A leader may pass. After 20 passes in a row, the places left are drawn by lot."
    ),
    ("deal_from", "president"): "The first card of the deal goes to the winner of the last hand.",
    ("blind_tribute", True): "Whoever gets tribute is not told which of their cards it was.",
    ("presidents_fall", True): (
        "When somebody else comes first, the winner of the last hand is out at once, in the worst "
        "place left."
    ),
}
# For each power: what the lobby calls it, and what a set with it does. `{}` is as in "10s".
POWER_WORDS = {
    "clear": ("clear the table", "A legal set of {} clears the table, and its player leads again."),
    "burn": (
        "clear anything",
        "Any {} go on anything and clear the table; their player leads again.",
    ),
    "skip": ("skip players", "A set of {} skips one player for each of its cards."),
    "lower": (
        "ask for lower",
        "A set of {} reverses the rank order for as long as it is the one to beat.",
    ),
    "back": (
        "reverse the trick",
        "A set of {} reverses the rank order until the table is cleared.",
    ),
}
SENTENCES |= {
    (option, True): POWER_WORDS[power][1].format(plural(rank))
    for option, (rank, power) in SPELLINGS.items()
}
# For each option: what a player calls it, and what it is for where no sentence above says.
OPTION_WORDS = {
    "players": ("Players", "How many sit at the table, you included."),
    "opening": ("First lead", ""),
    "later_lead": ("Later leads", "Who leads each hand after the first."),
    "exchange": ("Exchange", "The cards that the President and the Vice-President get, as in 2,1."),
    "reseat": ("Change seats", "After each hand, everybody sits in the finishing order."),
    "decrees": ("Decrees", "Before each later hand, the President may change one rule."),
    "points": ("Points", "What each place scores, from the first, as in 2,1."),
    "target": ("Play to", "The score that wins the match."),
    "max_hands": ("Most hands", "The match ends after so many in any case, or none."),
    "equal_rank": ("Equal ranks", ""),
    "match_skips": ("Matching skips", ""),
    "bigger_sets": ("Bigger sets win", ""),
    "twos": ("2s", ""),
    "social_fours": ("Social 4s", ""),
    "pass_locks": ("A pass is final", ""),
    "quads": ("Four of a kind", ""),
    "jokers": ("Jokers", "They beat every rank."),
    "wild_jokers": ("Wild jokers", "A joker may also fill out a set."),
    "eights_clear": ("8s clear", ""),
    "jack_back": ("Jack-back", ""),
    "forbidden_finish": ("Forbidden finish", ""),
    "ranks": ("Ranks", "A smaller deck has only the lowest so many."),
    "hand_size": ("Cards each", "The rest stay face down. With none, the whole deck is dealt."),
    "sequences": ("Sequences", "Ranks in a row of one suit, laid together."),
    "suit_lock": ("Suit lock", ""),
    "spade_three": ("3♠ beats the joker", ""),
    "jokers_beyond": ("Jokers go beyond", ""),
    "opening_card": ("Opening card", "The card whose holder leads, where a card decides that."),
    "own_play": ("Beat your own play", ""),
    "lead_pass": ("A leader may pass", ""),
    "shuffle_seats": ("Draw for seats", "Seats are drawn anew after so many hands, or none."),
    "deal_from": ("First card dealt", "Who is served first, and so may get a card more."),
    "blind_tribute": ("Blind tribute", ""),
    "powers": ("Powers", "What a set of some rank does, beside beating lower ones."),
    "presidents_fall": ("The President's fall", ""),
    "give_back": ("Cards given back", "Which cards the winners may give back in the exchange."),
}
VALUE_WORDS = {
    "three_of_clubs": "the 3♣",
    "draw": "by a draw",
    "card": "the opening card",
    "holder": "the opening card's holder",
    "dealers_left": "the dealer's left",
    "president": "the President",
    "scum": "last place",
    "any": "always",
    "lowest": "only the lowest",
    "higher_suit": "in a higher suit",
    "high": "only high",
    "clear": "clear the table",
    "clear_any": "clear anything",
}


def option_name(option: str) -> str:
    """Return what a player calls an option."""
    return OPTION_WORDS.get(option, [option.replace("_", " ").capitalize()])[0]


def value_words(option: str, value: object) -> str:
    """Return what a player calls one of an option's values."""
    if (option, value) == ("give_back", "any"):
        return "any cards"
    if option == "opening_card":
        return pretty([str(value)])
    return VALUE_WORDS.get(spell(value), spell(value))


def setting_words(option: str, value: object) -> str:
    """Return an option and its value in a player's words, as in "Social 4s: on"."""
    return f"{option_name(option)}: {value_words(option, value)}"
