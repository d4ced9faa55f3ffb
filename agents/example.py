"""Your own agent in a few lines: president arena agents/example.py:Cautious greedy"""

import numpy as np

import president_env as pe


class Cautious:
    """Plays its lowest cards, but never splits a rank to answer."""

    def __init__(self, rules="classic"):
        self.rules = rules

    def act(self, observations, masks):
        pairs = zip(observations, masks, strict=True)
        return np.array([self.choose(pe.read_observation(o, m, self.rules)) for o, m in pairs])

    def choose(self, view):
        # view.hand is like ["3", "7", "7"], and view.moves like {"7": 16, "77": 17, "pass": 52}.
        for move, action in view.moves.items():
            if view.hand.count(move[0]) == len(move):
                return action
        return view.moves.get("pass", min(view.moves.values()))
