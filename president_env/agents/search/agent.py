"""`search`: determinized search with no training, on worlds that simple suspicions favour."""

import functools

import numpy as np

from president_env.agents.base import BuiltIn, check_chosen
from president_env.agents.blame import reseed
from president_env.agents.places import place_values
from president_env.agents.search.determinized import (
    DeterminizedSearch,
    LeafValue,
    Margin,
    Positions,
    Sampler,
    users_worlds,
)
from president_env.agents.search.policies import seated_everywhere
from president_env.encoding.reader import Seen, check_batch
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Agent, Context, fitted, names_context
from president_env.errors import PresidentError, whole_number
from president_env.inference.heuristic import likelihood
from president_env.inference.uniform import hands_shown, least_scores, sample_worlds
from president_env.inference.weighted import WeightedWorlds
from president_env.options import Rules

ROLLOUTS_AT_ONCE = 8192  # their state stays in the processor's cache
MARGIN = Margin(errors=0.5, gain=0.0)
AMBITION = 1.6  # only the leader wins a match, so the top places count for more than their points


class SearchAgent(BuiltIn):
    """An agent that rolls each legal move out in so many `worlds`, with `playout` as the policy."""

    ARGUMENTS = ("rules", "playout", "backend", "version", "worlds", "sampler", "leaf_value")

    def __init__(
        self,
        rules: Rules,
        playout: Agent,
        backend: str,
        version: int,
        worlds: int = 192,
        sampler: Sampler | None = None,
        leaf_value: LeafValue | None = None,
    ) -> None:
        self.rules, self.backend, self.version = rules, backend, version
        self.playout, self.sampler, self.leaf_value = fitted(playout, rules), sampler, leaf_value
        self.worlds = whole_number("worlds", worlds, 1, 20_000)
        self._search = DeterminizedSearch(self.playout, leaf_value or self._value_of_places)

    @property
    def wants_context(self) -> bool:
        return self.sampler is not None or names_context(self.playout.act)

    def seed(self, seed: int) -> None:
        super().seed(seed)
        reseed(self.playout, seed + 1)

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        encoding = encoding_of(self.rules, self.version)
        observations, masks = check_batch(encoding, observations, masks)
        if self.wants_context and context is None:
            raise PresidentError("This search's playout or sampler reads history: pass a context.")
        seen, actions = Seen(encoding, observations), check_chosen(masks.argmax(axis=1), masks)
        positions = Positions(
            seen,
            candidates=masks != 0,
            reference=actions,
            budget=np.full(len(seen), 1e12),  # every world is used
            scores=least_scores(seen, self.rules)[0],
            hands_left=hands_shown(seen),
            history=context.history if context and self.wants_context else None,
        )
        moves = np.count_nonzero(masks, axis=1)
        choosing = (moves > 1).nonzero()[0]
        batches = moves[choosing].cumsum() * self.worlds // ROLLOUTS_AT_ONCE
        for batch in np.unique(batches):
            rows = choosing[batches == batch]
            actions[rows] = self._choose(positions.take(rows))
        return actions

    def _choose(self, positions: Positions) -> np.ndarray:
        worlds = self._worlds(positions)
        seating, games = seated_everywhere(self.playout, worlds.engine), worlds.starts
        seating.vet(games, own_moves := seating.ask(games))
        return self._search.best_moves(positions._replace(reference=own_moves), worlds, MARGIN)

    def _worlds(self, positions: Positions) -> WeightedWorlds:
        if self.sampler:
            return users_worlds(self.sampler, positions, self.worlds, self.rules, self.rng)
        engine = sample_worlds(
            positions.seen.observations,
            self.worlds,
            self.rules,
            self.rng,
            self.backend,
            history=positions.history,
            likelihood=functools.partial(likelihood, positions.seen, self.rules),
            scores=positions.scores,
            hands_left=positions.hands_left,
        )
        return WeightedWorlds.of(engine, len(positions.seen))

    def _value_of_places(self, places: np.ndarray, *_: np.ndarray) -> np.ndarray:
        stakes = place_values(self.rules)
        return ((stakes - stakes.min()) ** AMBITION)[places[:, 0]]
