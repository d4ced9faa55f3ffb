"""The networks that come with the package, and which of them suits a table."""

import functools
from pathlib import Path

from president_env.encoding.versions import encoding_of
from president_env.errors import PresidentError
from president_env.networks.checkpoint import Checkpoint, load_checkpoint
from president_env.options import PRESETS, Rules, later_options, rules_label, suited_options

WEIGHTS = Path(__file__).parent / "weights"
CHAMPIONS = ("classic", "drinking", "daihinmin")
OTHER_NETWORKS = ("novice", "survivor", "gambler", "rival")  # of the population, for four players


@functools.cache
def shipped(name: str) -> Checkpoint:
    """Load one of the package's own checkpoints, once."""
    return load_checkpoint(WEIGHTS / f"{name}.safetensors")


def best_network(rules: Rules) -> str:
    """Name a champion where one fits and sees all the rules in play, or else the generalist."""
    fits = encoding_of(rules) in (encoding_of(PRESETS[name]) for name in CHAMPIONS)
    return (
        "champion" if suited_options(rules) or fits and not later_options(rules) else "generalist"
    )


def search_networks(rules: Rules) -> tuple[Checkpoint, Checkpoint]:
    """Load the network that `expert` rolls out by default, and one with values and beliefs."""
    with_values = quicker_network(rules) or shipped("generalist")
    return network_named(best_network(rules), rules), with_values


def quicker_network(rules: Rules) -> Checkpoint | None:
    """Load the network that stands in for the champion in rollouts, or return None.

    Only the champion for visible suits needs one, since it scores each move by itself.
    """
    return shipped("daihinmin-rollouts") if suited_options(rules) else None


def network_named(name: str, rules: Rules) -> Checkpoint:
    """Load a shipped network. "champion" is the one that was trained on this table's spaces."""
    if name in OTHER_NETWORKS:
        return shipped(name)
    if suited_options(rules):
        if name == "generalist":
            raise PresidentError(
                f"generalist reads version 1, which has no place for {suited_options(rules)[0]}. "
                "Use 'champion', which plays every table of version 2."
            )
        return shipped("daihinmin")
    if name == "generalist":
        return shipped(name)
    for preset in CHAMPIONS:
        if encoding_of(PRESETS[preset]) is encoding_of(rules):
            return shipped(preset)
    raise PresidentError(
        f"No champion fits '{rules_label(rules)}'. There is one for four players without decrees "
        "(classic), one for six with them (drinking), and one for version 2 (daihinmin). "
        "Use 'generalist', which plays this table."
    )
