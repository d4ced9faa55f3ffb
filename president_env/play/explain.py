"""A table's rules in plain sentences."""

from president_env.card_text import RANKS
from president_env.options import Rules, deck_size, points_by_place, tributes
from president_env.render.narration import pretty
from president_env.render.words import SENTENCES
from president_env.rules.play_rules import PLAY_RULES, SWITCHES
from president_env.rules.titles import is_drinking, title_names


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


def explain(rules: Rules) -> list[str]:
    titles, (most, fewer) = title_names(rules), tributes(rules)
    lines = [
        *_the_deck(rules),
        SENTENCES["opening", rules.opening],
        "The leader lays one to four cards of one rank, and cannot pass.",
        "In turn, each player lays as many cards of a higher rank, or passes.",
        SENTENCES["equal_rank", rules.equal_rank],
        *(SENTENCES[option, getattr(rules, option)] for option in PLAY_RULES),
        *(
            SENTENCES[option, True]
            for option in SWITCHES
            if getattr(rules, option) and (option, True) in SENTENCES
        ),
        "When the turn returns to whoever played last, the table is cleared and they lead.",
        f"Places go by the order of running out of cards: {', '.join(titles)}.",
    ]
    if rules.reseat:
        lines.append("After each hand the players sit in their finishing order.")
    trades = [(titles[0], titles[-1], most), (titles[1], titles[-2], fewer)]
    for taker, giver, count in trades:
        if count:
            cards = "card" if count == 1 else f"{count} cards"
            giver = "player next to last" if giver == "Constituent" else giver
            lines.append(
                f"After each later deal the {giver} gives their highest {cards} to the {taker}, "
                f"who gives back any {cards}."
            )
    if not any(count for _, _, count in trades):
        lines.append("No cards are exchanged.")
    if rules.decrees:
        lines.append(
            "Before each later hand the President may decree a change to one rule: on skips, "
            "bigger sets, 2s, 4s, passing and four of a kind. It holds until changed again."
        )
    leader = titles[0 if rules.later_lead == "president" else -1]
    lines.append(f"The {leader} leads every hand after the first.")
    if is_drinking(rules):
        lines.append(
            "A pass or a skip costs a sip, and social 4s cost everybody one. The Asshole wears the "
            "hat and refills the cups of the President and Vice-President, which hold ten sips."
        )
    limit = f", or after hand {rules.max_hands} in any case" if rules.max_hands else ""
    return [
        *lines,
        f"Points by place: {', '.join(map(str, points_by_place(rules)))}.",
        f"The match ends when one player is alone in front with {rules.target} or more{limit}.",
    ]
