"""Playing one block of matches: the unit of work, and of the agents' randomness.

A *set* is one match for each rotation of the line-up round the table. In duplicate play its
matches share their deals. A block always holds the same sets and seeds its agents the same way,
so no result depends on how blocks are spread over processes or machines.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from president_env.agents.registry import Entrant
from president_env.agents.seated import ask_each
from president_env.arena.records import Record, record_choices
from president_env.engine.game import new_game
from president_env.engine.tables import Tables
from president_env.options import Rules
from president_env.rules.scoring import win_shares
from president_env.rules.setup import Position
from president_env.rules.turn import MATCH_ENDED

SETS_PER_BLOCK = 128


@dataclass(frozen=True)
class Block:
    rules: Rules
    agents: tuple[Entrant, ...]
    lineup: tuple[int, ...]  # the agent in each slot; rotation r seats slot j as player j + r
    seed: int
    sets: range
    duplicate: bool = True
    backend: str = "auto"
    record: bool = False

    @property
    def matches(self) -> int:
        return len(self.sets) * self.rules.players

    def game_numbers(self) -> np.ndarray:
        players = self.rules.players
        matches = np.arange(self.sets.start * players, self.sets.stop * players)
        return matches // players if self.duplicate else matches

    def slots(self) -> np.ndarray:
        """By match and player: the slot that sits there."""
        seats = np.arange(self.rules.players)
        return np.tile((seats - seats[:, None]) % len(seats), (len(self.sets), 1))


def alone_against(one: int, field: int, players: int) -> tuple[int, ...]:
    return (one, *[field] * (players - 1))


class Tally(NamedTuple):
    """Sums over the matches of each set. The first axis is the set, the second the slot."""

    wins: np.ndarray  # a shared first place counts in part
    points: np.ndarray
    places: np.ndarray  # third axis: hands finished in each place
    ahead: np.ndarray  # third axis: matches with a higher score than that slot; ties count half
    titles: np.ndarray  # (sets, last place, next place), for all slots together


def play_block(
    block: Block, on_matches: Callable[[int], object] | None = None
) -> tuple[Tally, list[Record]]:
    """The block's tally and, if it is recorded, the record of each match."""
    players, slots = block.rules.players, block.slots()
    used, who = np.unique(np.array(block.lineup)[slots], return_inverse=True)
    who = who.reshape(slots.shape)
    agents, names = [], [block.agents[number].name for number in used]
    for number in used:
        seed = (
            np.random.SeedSequence([block.seed, block.sets.start, number]).generate_state(1).item()
        )
        agents.append(block.agents[number].build(seed))

    tables = Tables(len(slots), block.rules, block.backend, threads=1)
    tables.start(block.seed, block.game_numbers())
    rewards, ended = tables.outcomes()
    playing = tables.everyone
    tables.skip_forced(playing, rewards, ended)
    hands, reported = _HandCounter(tables), 0
    chosen: list[list[int]] = [[] for _ in playing] if block.record else []
    # One thread: a matrix product's rounding may depend on how it is split.
    with _blas().limit(limits=1, user_api="blas"):
        while len(playing):
            actors = who[playing, tables.s.game.actor[playing]]
            actions = ask_each(tables, playing, actors, agents, names)
            if block.record:
                for g, action in zip(playing.tolist(), actions.tolist(), strict=True):
                    chosen[g].append(action)
            tables.step(playing, actions, rewards, ended, to_choice=True)
            if len(finished := ended.nonzero()[0]):
                hands.count(finished)
                playing, ended[:] = playing[ended[playing] != MATCH_ENDED], 0
                if on_matches:
                    before, reported = reported, _matches_worth(tables, playing)
                    on_matches(reported - before)

    def by_slot(by_player: np.ndarray) -> np.ndarray:
        return by_player[tables.everyone[:, None], slots.argsort(axis=1)]

    scores = by_slot(tables.s.player.score.reshape(-1, players)).astype(np.int64)
    by_match = (
        win_shares(scores),
        scores,
        by_slot(hands.places),
        (np.sign(scores[:, :, None] - scores[:, None]) + 1) / 2,
        hands.titles,
    )
    sums = (x.reshape(-1, players, *x.shape[1:]).sum(axis=1).astype(np.float32) for x in by_match)
    numbers, records = block.game_numbers().tolist(), []
    for g, actions_chosen in enumerate(chosen):
        game = new_game(block.rules, block.seed, Position(), block.backend, numbers[g])
        records.append(record_choices(game, actions_chosen, [names[n] for n in who[g]]))
    return Tally(*sums), records


def _matches_worth(tables: Tables, playing: np.ndarray) -> int:
    """Unfinished matches count in part, or a slow agent would show no progress for minutes."""
    best = tables.s.player.score.reshape(tables.size, -1)[playing].max(axis=1)
    return int(tables.size - len(playing) + np.minimum(best / tables.rules.target, 0.95).sum())


class _HandCounter:
    """Counts places and changes of title, by match."""

    def __init__(self, tables: Tables) -> None:
        players = tables.rules.players
        self._tables, self._by_place = tables, np.arange(players)
        self._last_place = np.full((tables.size, players), -1)
        self.places = np.zeros((tables.size, players, players), np.int32)
        self.titles = np.zeros((tables.size, players, players), np.int32)

    def count(self, games: np.ndarray) -> None:
        g = games[:, None]
        order = self._tables.s.player.order[g * len(self._by_place) + self._by_place]
        self.places[g, order, self._by_place] += 1
        before = self._last_place[g, order]
        self.titles[g, before, self._by_place] += before >= 0
        self._last_place[g, order] = self._by_place


_blas = functools.cache(ThreadpoolController)
