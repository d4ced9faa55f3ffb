"""What the end of a hand is worth for the rest of a match, among players who all play alike."""

import dataclasses

import numpy as np

from president_env.agents.seating import Seating
from president_env.encoding.lists import best_listed
from president_env.engine.asking import Agent
from president_env.engine.engine import Engine
from president_env.engine.policy import draws_its_moves, reads_context
from president_env.options import Rules, points_by_place

TABLES = 256  # that are played, to see how places follow from titles
HANDS = 4  # at each of them
FUTURES = 768  # simulated matches
SHORTEST = 20  # hands that a simulated match may go on for; then whoever leads has won
LONGEST = 500  # likewise, however far off the target is
REMEMBERED = 100_000
LASTING = 20  # hands, after which a title has no effect left


class PointsToCome:
    """The points that a place brings in its own hand, and through its title in the later ones.

    Places follow from titles as a Markov chain, which is counted in a few hands of self-play.
    """

    def __init__(self, rules: Rules, policy: Agent, backend: str) -> None:
        shuffles = _observed_shuffles(rules, policy, backend)
        transitions = np.eye(rules.players)[shuffles].mean(axis=0)  # by title and place
        points = np.array(points_by_place(rules), float)
        by_hands = [points]
        for _ in range(LASTING):
            by_hands.append(points + transitions @ by_hands[-1])
        # On the scale of one hand's points, so that the search's margins hold for any hands left.
        totals = np.array(by_hands)
        totals -= totals.mean(axis=1, keepdims=True)
        self._values = totals * points.std() / totals.std(axis=1, keepdims=True).clip(1e-9)

    def __call__(
        self, places: np.ndarray, scores: np.ndarray, hands_left: np.ndarray
    ) -> np.ndarray:
        """Return the worth (G,) of player 0's place, as a `LeafValue`. Par is 0."""
        later_hands = np.where(hands_left > 0, hands_left - 1, LASTING).clip(0, LASTING)
        return self._values[later_hands, places[:, 0]]


class MatchChances:
    """The chance of winning the match, from simulated futures.

    A future is a string of the hands that were seen, each a shuffle of the last one's places.
    """

    def __init__(self, rules: Rules, policy: Agent, backend: str) -> None:
        self.rules, self._known = rules, dict[bytes, float]()
        places, rng = np.tile(np.arange(rules.players), (FUTURES, 1)), np.random.default_rng(0)
        shuffles = places if rules.max_hands == 1 else _observed_shuffles(rules, policy, backend)
        points = [places * 0]
        # After so many hands the mean score is at the target, and a few more settle any tie.
        hands = rules.target * rules.players // max(sum(points_by_place(rules)), 1) + 6
        for _ in range(min(max(hands, SHORTEST), LONGEST, rules.max_hands or LONGEST)):
            places = np.take_along_axis(rng.choice(shuffles, FUTURES), places, axis=1)
            points.append(points[-1] + np.take(points_by_place(rules), places))
        # The points still to come, by title, hand and future.
        self._points = np.array(points, np.int32).transpose(2, 0, 1).copy()

    def __call__(
        self, places: np.ndarray, scores: np.ndarray, hands_left: np.ndarray
    ) -> np.ndarray:
        """Return the probability (G,) that player 0 wins the match, as a `LeafValue`.

        `hands_left` still counts the hand that has ended, and is 0 for no limit.
        """
        by_place = np.take_along_axis(scores, places.argsort(axis=1), axis=1)
        keys = np.column_stack([hands_left, places[:, 0], by_place]).astype(np.int16)
        distinct, rows = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_inverse=True)
        if len(self._known) > REMEMBERED:
            self._known.clear()
        for key in set(wanted := distinct.tolist()) - self._known.keys():
            self._known[key] = self._simulate(np.frombuffer(key, np.int16))
        return np.array([self._known[key] for key in wanted])[rows]

    def _simulate(self, key: np.ndarray) -> float:
        totals = self._points[:, : key[0] or None] + key[2:, None, None]
        leading = totals == (best := totals.max(axis=0))
        leaders = leading.sum(axis=0, dtype=np.int8)
        over = (best >= self.rules.target) & (leaders == 1)  # C13
        over[-1] = True
        end = over.argmax(axis=0), np.arange(FUTURES)
        return float((leading[key[1]][end] / leaders[end]).mean())


def _observed_shuffles(rules: Rules, policy: Agent, backend: str) -> np.ndarray:
    """Return the place (hands, players) that each title took, in later hands of self-play.

    The policy is asked only for its logits, so that no generator or memory of its own moves on.
    """
    rules = dataclasses.replace(rules, target=max(rules.target, 3 * max(rules.points)))
    engine = Engine(TABLES, rules, 0, backend, skip_forced=True, history=reads_context(policy))
    seating, games = Seating(engine, [(policy, "policy")]), np.arange(TABLES)
    titles = np.full((TABLES, rules.players), -1)
    shuffles: list[np.ndarray] = []
    rng = np.random.default_rng(0)
    while len(shuffles) < TABLES * (HANDS - 1):
        legal, evaluation = seating.evaluate(games)
        noise = rng.gumbel(size=legal.shape) if draws_its_moves(policy) else 0
        done = engine.step(best_listed(legal, evaluation.logits + noise))[1]
        seating.sit_down(games[done])
        ended, places, _ = engine.outcome
        later = ended & (titles[:, 0] >= 0)
        shuffles += list(np.take_along_axis(places[later], titles[later].argsort(axis=1), axis=1))
        titles[ended], titles[done] = places[ended], -1
    return np.array(shuffles)
