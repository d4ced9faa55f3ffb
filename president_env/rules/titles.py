"""What the places are called."""

from president_env.options import Rules


def is_drinking(rules: Rules) -> bool:
    """Return whether the table uses the drinking game's words, and shows its sips and its hat."""
    return rules.decrees or rules.social_fours or rules.reseat and rules.match_skips


def is_daihinmin(rules: Rules) -> bool:
    """Return whether the table uses the Japanese titles. One borrowed rule is not enough."""
    return (rules.sequences != "none") + rules.suit_lock + rules.spade_three > 1


def place_names(rules: Rules) -> list[str]:
    """Return the titles, with the place where several share one."""
    titles = title_names(rules)
    return [
        f"{title} ({n})" if titles.count(title) > 1 else title for n, title in enumerate(titles, 1)
    ]


def title_names(rules: Rules) -> list[str]:
    """Return the title of each place (C8, D9)."""
    classic = "President", "Vice-President", "Citizen", "Vice-Scum", "Scum"
    japanese = "Daifugo", "Fugo", "Heimin", "Hinmin", "Daihinmin"
    first, second, middle, next_to_last, last = japanese if is_daihinmin(rules) else classic
    above = [first, second][: rules.players - 1]
    if is_drinking(rules):
        return [*above, *["Constituent"] * (rules.players - 3), "Asshole"]
    below = [*[middle] * (rules.players - 4), next_to_last] if rules.players > 3 else []
    return [*above, *below, last]
