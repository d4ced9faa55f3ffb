"""What a hand's outcome is worth to an agent that wants to win the match."""

import numpy as np

from president_env.options import Rules, points_by_place


def place_values(rules: Rules) -> np.ndarray:
    """Return each place's worth (players,): its points, and its title's head start next hand."""
    points = np.array(points_by_place(rules), float)
    head_start = np.linspace(1, -1, rules.players) * (0.5 if any(rules.exchange) else 0.15)
    values = 0.8 * points / max(points.max(), 1) + head_start * (rules.max_hands != 1)
    return values - values.mean()
