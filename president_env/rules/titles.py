"""What the places are called."""

from president_env.options import Rules


def is_drinking(rules: Rules) -> bool:
    """Whether the table uses the drinking game's words, and shows its sips and its hat."""
    return rules.reseat or rules.decrees or rules.social_fours or rules.match_skips


def title_names(rules: Rules) -> list[str]:
    """By place (C8, D9)."""
    above = ["President", "Vice-President"][: rules.players - 1]
    if is_drinking(rules):
        return [*above, *["Constituent"] * (rules.players - 3), "Asshole"]
    below = [*["Citizen"] * (rules.players - 4), "Vice-Scum"] if rules.players > 3 else []
    return [*above, *below, "Scum"]
