"""The population: classic opponents of many strengths and styles."""

# Weakest first, by what each wins against three `tips`. docs/agents.md has the figures.
POPULATION = (
    "random",
    "greedy",
    "spender",
    "helper",
    "tips[epsilon=0.1]",
    "hoarder",
    "survivor",
    "spoiler",
    "gambler",
    "tips",
    "novice",
    "champion[temperature=3]",
    "rival",
    "champion[temperature=1]",
    "champion",
)
# The benchmark's fourth field, so their play is frozen and nothing should train against them.
HELD_OUT = ("spender", "helper", "survivor", "spoiler", "rival")
NAMED_POOLS = {
    "population": POPULATION,
    "population[held_out]": HELD_OUT,
    "population[training]": tuple(name for name in POPULATION if name not in HELD_OUT),
}
