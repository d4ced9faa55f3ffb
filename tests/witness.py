"""Agents that tests seat by their file's name."""

import time

import numpy as np

import president_env as pe


class Witness:
    """Has a memory, and fails if its context is ever wrong."""

    def __init__(self, rules="classic"):
        self.rules, self.seen = rules, {}

    def act(self, observations, masks, context):
        assert len(set(context.key)) == len(masks)
        actions = []
        rows = observations, masks, context.key.tolist(), context.first, context.history
        for observation, mask, key, first, history in zip(*rows, strict=True):
            view = pe.read_observation(observation, mask, self.rules)
            assert first == (key not in self.seen)
            assert not first or view.titles is None
            turns, titles, scores, hand = self.seen.get(key, (0, None, view.scores, view.hand))
            assert all(np.greater_equal(view.scores, scores))
            assert titles or view.titles or set(view.hand) <= set(hand), "it is the same seat"
            own_plays = history[(history[:, 0] == pe.EVENTS.index("play")) & (history[:, 1] == 0)]
            assert own_plays[:, pe.HISTORY_COLUMNS.index("count")].sum() == len(view.played[0])
            self.seen[key] = turns + 1, view.titles, view.scores, view.hand
            actions.append(mask.nonzero()[0][turns % 3 == 2 and -1 or 0])
        return np.array(actions)


class Slow:
    """Thinks for seconds, when the seat before it has laid the set to beat."""

    def act(self, observations, masks):
        if pe.read_observation(observations[0]).owner == 3:
            time.sleep(4)
        return masks.argmax(axis=1)


class Fickle:
    """Its weights depend on the order of the moves so far, which no observation shows."""

    def act(self, observations, masks, context):
        return self.probabilities(observations, masks, context).argmax(axis=1)

    def probabilities(self, observations, masks, context):
        actions = context.history[..., -1].astype(int)
        mood = (actions + 1) @ np.arange(actions.shape[1]) + observations[:, :52] @ np.arange(52)
        weights = masks * (1 + (mood[:, None] * np.arange(masks.shape[1])) % 7)
        return weights / weights.sum(axis=1, keepdims=True)
