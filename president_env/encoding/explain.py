"""A table's rules in plain sentences."""

from president_env.card_text import RANKS, counted, pretty
from president_env.encoding.words import POWER_WORDS, SENTENCES
from president_env.options import (
    Rules,
    all_powers,
    deck_size,
    hands_decide,
    later_options,
    points_by_place,
    suits_visible,
    tributes,
)
from president_env.power_text import CLEARING, plural
from president_env.rules.play_rules import PLAY_RULES
from president_env.rules.titles import is_drinking, title_names

_RULES_THAT_ARE_OFF = {
    SENTENCES[option, getattr(Rules, option)] for option in PLAY_RULES if option != "pass_locks"
}


def _the_deck(rules: Rules) -> list[str]:
    dealt = f"get {rules.hand_size} each of" if rules.hand_size else "share"
    rest = ", and the rest stay face down" if rules.hand_size else ""
    ranks = pretty(RANKS[: rules.ranks])
    lines = [f"{rules.players} players {dealt} {deck_size(rules)} cards{rest}. Ranks rise {ranks}."]
    if rules.jokers:
        jokers = "The joker beats" if rules.jokers == 1 else "The two jokers beat"
        wild = "A joker may also fill out any set." if rules.wild_jokers else "Jokers are not wild."
        lines.append(f"{jokers} every rank, whichever way the order runs. {wild}")
    return lines


def _powers(rules: Rules) -> list[str]:
    """Explain the powers that have no option of their own, and how they meet the other rules."""
    present = RANKS[: rules.ranks] + "X" * bool(rules.jokers)
    powers = {rank: power for rank, power in dict(rules.powers).items() if rank in present}
    lines = [
        POWER_WORDS[power][1].format(plural(rank) + " alone" * (rank == "X"))
        for rank, power in powers.items()
    ]
    if list(all_powers(rules).values()).count("back") > 1:
        lines.append("Once the order has turned for a trick, no later play turns it back.")
    if powers and rules.sequences != "none":
        lines.append("A sequence has the powers of all the ranks that it covers.")
    if "4" in powers and (rules.social_fours or rules.decrees):
        lines.append("Social 4s have no other power.")
    clearing = [plural(rank) for rank, power in powers.items() if power in CLEARING and rank != "X"]
    if clearing and rules.forbidden_finish:
        lines.append(f"Going out on {' or '.join(clearing)} takes the worst place left too.")
    return lines


def _suited_details(rules: Rules) -> list[str]:
    """Explain the details of U2 and U4 that apply at this table."""
    lines = []
    if suits_visible(rules) and rules.jokers and rules.wild_jokers:
        lines.append("A joker among other cards is declared as one card, and counts as that.")
    if rules.sequences != "none" and rules.eights_clear:
        lines.append("A sequence that covers the 8 clears the table too.")
    if rules.sequences != "none" and rules.quads == "revolution":
        lines.append("A sequence of five or more reverses the order too.")
    return lines


def for_players(rules: Rules) -> list[str]:
    """Explain the aim, and the rules that are in force."""
    aim = "The aim is to get rid of all your cards. The sooner you are out, the better your place."
    return [aim, *(sentence for sentence in explain(rules) if sentence not in _RULES_THAT_ARE_OFF)]


def explain(rules: Rules) -> list[str]:
    """Explain all the rules, also the usual house rules that this table does not have."""
    titles, (most, fewer) = title_names(rules), tributes(rules)
    card, must_lead = pretty([rules.opening_card]), "" if rules.lead_pass else ", and cannot pass"
    lines = [
        *_the_deck(rules),
        SENTENCES["opening", rules.opening].replace("opening card", card),
        f"The leader lays one to four cards of one rank{must_lead}.",
        "In turn, each player lays as many cards of a higher rank, or passes.",
        SENTENCES["equal_rank", rules.equal_rank],
        *(SENTENCES[o, getattr(rules, o)] for o in PLAY_RULES if o != "twos" or rules.ranks == 13),
        *filter(None, (SENTENCES.get((o, getattr(rules, o))) for o in later_options(rules))),
        *_powers(rules),
        *_suited_details(rules),
        "When the trick ends, the table is cleared and whoever played last leads."
        if rules.own_play
        else "When the turn returns to whoever played last, the table is cleared and they lead.",
        f"Places go by the order of running out of cards: {', '.join(titles)}.",
    ]
    if rules.reseat:
        lines.append("After each hand the players sit in their finishing order.")
    if rules.shuffle_seats:
        hands = counted(rules.shuffle_seats, "hand")
        lines.append(f"The seats are drawn by lot, and again after every {hands}.")
    trades = [(titles[0], titles[-1], most), (titles[1], titles[-2], fewer)]
    for taker, giver, count in trades:
        if count:
            cards = "card" if count == 1 else f"{count} cards"
            giver = "player next to last" if giver == "Constituent" else giver
            lines.append(
                f"After each later deal the {giver} gives their highest {cards} to the {taker}, "
                f"who gives back {'any' if rules.give_back == 'any' else 'their lowest'} {cards}."
            )
    if not any(count for _, _, count in trades):
        lines.append("No cards are exchanged.")
    if rules.decrees:
        lines.append(
            "Before each later hand the President may decree a change to one rule: on skips, "
            "bigger sets, 2s, 4s, passing and four of a kind. It holds until changed again."
        )
    leader = {"president": titles[0], "scum": titles[-1]}.get(
        rules.later_lead, f"holder of the {card}"
    )
    if rules.max_hands != 1:
        lines.append(f"The {leader} leads every hand after the first.")
    if is_drinking(rules):
        lines.append(
            "A pass or a skip costs a sip, and social 4s cost everybody one. The Asshole wears the "
            "hat and refills the cups of the President and Vice-President, which hold ten sips."
        )
    limit = f", or after hand {rules.max_hands} in any case" if rules.max_hands else ""
    end = f"The match ends when one player is alone in front with {rules.target} or more{limit}."
    if hands_decide(rules):
        end = (
            f"The match is {counted(rules.max_hands or 0, 'hand')}, and the highest total wins it."
        )
    return [*lines, f"Points by place: {', '.join(map(str, points_by_place(rules)))}.", end]
