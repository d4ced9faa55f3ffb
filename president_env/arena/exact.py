"""Exact exploitability: walking every deal and every move of one hand."""

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from president_env.agents.registry import AgentLike, entrant
from president_env.agents.seating import Seating
from president_env.agents.trained_rules import rules_for
from president_env.arena.best_response import BestResponse, after_moves, information_sets
from president_env.arena.text import Section, as_text
from president_env.encoding.lists import lists_of, random_listed
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent, fitted
from president_env.engine.deals import Deals, step_without_lots
from president_env.engine.engine import Engine
from president_env.engine.policy import draws_its_moves, reads_context
from president_env.errors import PresidentError
from president_env.options import Rules, RulesLike, rules_label, rules_to_json
from president_env.pickling import Picklable

MAX_DEALS, MAX_HISTORIES = 200_000, 1_000_000_000
AT_ONCE = 20_000  # histories. A level is walked in such parts, which bounds the memory.
ASKED_AT_ONCE = 4096
COUNTED = 10**12  # deals, past which a refusal does not give their number
SAMPLES = 2000  # for the estimate of a game's histories


@dataclass(frozen=True)
class Exploitability(Picklable):
    """What best responses gain against one agent in all seats, in points for one hand.

    Seats count from the one that leads.

    Attributes:
        values: by seat, what it expects.
        best_responses: by seat, the most that any player could expect there against the others.
        nash_conv: the sum of the differences. It is 0 just at an equilibrium.
        deals: how many the game has, like `histories` (positions) and `information_sets`.
        deterministic: the agent does not sample, so it was taken to be sure of each move.
        best_response: the agent that gets `best_responses`, in whichever seat it sits.
    """

    agent: str
    rules: Rules
    values: list[float]
    best_responses: list[float]
    nash_conv: float
    deals: int
    histories: int
    information_sets: int
    deterministic: bool
    best_response: BestResponse | None = field(default=None, compare=False, repr=False)

    def to_json(self) -> str:
        """Return one JSON object with these attributes, but for the agent in `best_response`."""
        versions = {"format_version": 1, "environment_version": encoding_of(self.rules).version}
        figures = {name: value for name, value in vars(self).items() if name != "best_response"}
        return json.dumps(versions | figures | {"rules": rules_to_json(self.rules)}, indent=2)

    def __str__(self) -> str:
        pairs = enumerate(zip(self.values, self.best_responses, strict=True))
        rows = [
            [str(n), f"{own:.6f}", f"{best:.6f}", f"{best - own:.6f}"] for n, (own, best) in pairs
        ]
        caption = (
            f"{self.agent} in every seat, for one hand ({rules_label(self.rules)}).\n"
            f"{self.deals:,} deals, {self.histories:,} histories and "
            f"{self.information_sets:,} information sets. Seat 0 leads."
        )
        sure = "\nIt plays by no probabilities, so it is taken to make the same move every time."
        table = as_text([Section(caption, ["seat", "points", "best response", "gain"], rows)])
        return f"{table}\n\nNashConv: {self.nash_conv:.6f}" + sure * self.deterministic


def exploitability(
    agent: AgentLike, rules: RulesLike | None = None, *, backend: str = "auto", **options: Any
) -> Exploitability:
    """Compute how much a perfect opponent gains against an agent, in a match's first hand.

    It measures the policy that plays in the arena. The agent is asked once for each information
    set: by its `probabilities`, or by `act` if it has none or its `sample` is False. It may read
    `context.history`, but each row is `first` and has a key of its own. A game of more than 200,000
    deals or a billion histories is refused. The rules are by default those of the agent's
    checkpoint, and else "small".
    """
    rules = dataclasses.replace(rules_for([agent], rules, "small", **options), max_hands=1)
    deals, measured = Deals(rules), entrant(agent, rules, backend)
    if (count := deals.count(COUNTED)) > MAX_DEALS:
        raise _too_large(f"{count:,} deals" if count <= COUNTED else f"over {COUNTED:.0e} deals")
    walk, (counts, chances) = _Walk(fitted(measured.build(0), rules), measured.name), deals.every()
    if (estimate := _estimated_histories(deals, counts)) > MAX_HISTORIES:
        raise _too_large(f"about {estimate:.2g} histories")
    by_player = counts.reshape(-1, counts.shape[2])
    hands = np.unique(by_player, axis=0, return_inverse=True)[1].reshape(counts.shape[:2])
    public = np.unique(counts.sum(axis=2), axis=0, return_inverse=True)[1].ravel()
    order, reach = public.argsort(kind="stable"), np.tile(chances[:, None], rules.players + 1)
    engine = deals.engine(counts[order], backend, walk.reads_history)
    walk.histories = len(counts)
    start = _Level(public[order], np.zeros(len(order), np.uint64), hands[order], reach[order])
    best = walk.below(engine, start).sum(axis=0)
    keys, actions = map(np.concatenate, zip(*walk.best_moves, strict=True))
    return Exploitability(
        agent=measured.name,
        rules=rules,
        values=walk.values.tolist(),
        best_responses=best.tolist(),
        nash_conv=max(float((best - walk.values).sum()), 0.0),
        deals=len(counts),
        histories=walk.histories,
        information_sets=walk.information_sets,
        deterministic=not draws_its_moves(walk.agent),
        best_response=BestResponse(f"best response to {measured.name}", rules, keys, actions),
    )


def _too_large(size: str) -> PresidentError:
    return PresidentError(
        f"This game has {size}, and the limits are {MAX_DEALS:,} deals and {MAX_HISTORIES:,} "
        "histories. Lower ranks, hand_size or players, or use the preset small."
    )


def _estimated_histories(deals: Deals, counts: np.ndarray) -> float:
    """Return Knuth's estimate, in which a random path stands for the product of its choices."""
    rng = np.random.default_rng(0)
    engine = deals.engine(rng.choice(counts, SAMPLES), "numpy", False)
    games, weights = np.arange(SAMPLES), np.full(SAMPLES, float(len(counts)))
    histories = weights.mean()
    while len(games):
        masks = engine.action_mask(games)
        weights = weights * masks.sum(axis=1)
        histories += weights.sum() / SAMPLES
        going = ~engine.step(random_listed(lists_of(masks), rng), games)[1]
        games, weights = games[going], weights[going]
    return histories


class _Level(NamedTuple):
    """Histories after equally many moves, in the order of `public`."""

    public: np.ndarray  # equal where the moves so far are. All moves of a first hand are public.
    paths: np.ndarray  # a hash of those moves, which a best response can work out for itself
    hands: np.ndarray  # by player: equal where the cards that they were dealt are
    reach: np.ndarray  # by player, the chance of it if they play to get there; last, as it is

    def take(self, rows: Any) -> "_Level":
        return _Level(*(column[rows] for column in self))


class _Walk:
    """The walk goes through the game tree depth first, with many histories side by side."""

    def __init__(self, agent: Agent, name: str) -> None:
        self.agent, self.name = agent, name
        self.reads_history = reads_context(agent)
        self.values: Any = 0.0
        self.histories = self.information_sets = 0
        self.best_moves: list[tuple[np.ndarray, np.ndarray]] = []  # information sets, and actions

    def below(self, engine: Engine, level: _Level) -> np.ndarray:
        """Return what each best response earns (histories, players) from here, times its reach."""
        actor, histories = engine.player, np.arange(engine.num_games)
        known = level.public * (level.hands.max() + 1) + level.hands[histories, actor]
        _, examples, sets = np.unique(known, return_index=True, return_inverse=True)
        masks = engine.action_mask(examples)
        probabilities = self._policy(engine, examples, masks)
        parents, actions = masks[sets].nonzero()
        public = level.public[parents] * masks.shape[1] + actions
        order = public.argsort(kind="stable")
        parents, actions, public = parents[order], actions[order], public[order]
        self.histories += len(parents)
        self.information_sets += len(examples)
        if self.histories > MAX_HISTORIES:
            raise _too_large(f"over {MAX_HISTORIES:,} histories")

        edges = np.arange(len(parents))
        movers = actor[parents]
        moves = sets[parents] * masks.shape[1] + actions
        reach = level.reach[parents] * probabilities.take(moves)[:, None]
        reach[edges, movers] = level.reach[parents, movers]
        earned, paths = np.empty_like(reach[:, :-1]), after_moves(level.paths[parents], actions)
        reached = _Level(public, paths, level.hands[parents], reach)
        # An information set lies within one public history, so the parts do not cut through those.
        cuts = np.unique(public.searchsorted(public[::AT_ONCE])).tolist()
        for part in map(slice, cuts, [*cuts[1:], None]):
            earned[part] = self._after(engine[parents[part]], actions[part], reached.take(part))

        # Whoever acts takes the move that is best over the histories that they cannot tell apart.
        totals = np.bincount(moves, earned[edges, movers], masks.size).reshape(masks.shape)
        best = np.where(masks, totals, -np.inf).argmax(axis=1)
        chosen = examples[choosing := masks.sum(axis=1) > 1]
        seen = Seen(encoding_of(engine.rules), engine.observe(None, chosen))
        keys = information_sets(level.paths[chosen], seen)
        self.best_moves.append((keys, best[choosing].astype(np.int16)))
        earned[edges, movers] *= actions == best[sets[parents]]
        return np.stack([np.bincount(parents, own, len(histories)) for own in earned.T], axis=1)

    def _after(self, engine: Engine, actions: np.ndarray, level: _Level) -> np.ndarray:
        """Return `below` (histories, players) for the histories that these actions lead to."""
        rewards, over = step_without_lots(engine, actions)
        self.values = self.values + level.reach[:, -1] @ rewards
        earned = level.reach[:, :-1] * rewards
        if len(going := (~over).nonzero()[0]):
            level = level.take(going)
            numbered = np.r_[0, np.diff(level.public) != 0].cumsum()
            engine = engine[going] if len(going) < len(over) else engine
            earned[going] = self.below(engine, level._replace(public=numbered))
        return earned

    def _policy(self, engine: Engine, examples: np.ndarray, masks: np.ndarray) -> np.ndarray:
        probabilities, choosing = masks.astype(float), (masks.sum(axis=1) > 1).nonzero()[0]
        for start in range(0, len(choosing), ASKED_AT_ONCE):
            rows = choosing[start : start + ASKED_AT_ONCE]
            seating = Seating(engine[examples[rows]], [(self.agent, self.name)])
            probabilities[rows] = seating.policy(np.arange(len(rows)))[:, : masks.shape[1]]
        return probabilities
