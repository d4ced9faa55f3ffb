"""Playing one block of matches: the unit of work, and of the agents' randomness.

A *set* is one match for each rotation of one seating round the table. In duplicate play its
matches share their deals. A block always holds the same sets and seeds its agents the same way,
so no result depends on how blocks are spread over processes or machines.
"""

import contextlib
import dataclasses
import enum
import functools
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from president_env.agents.blame import AgentError
from president_env.agents.pools import Entry, Pool, PoolEntrant, members_of
from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating, illegal, substitutes
from president_env.arena.journal import JournalledSeating, connected
from president_env.arena.records import Record, record_choices
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import needs_history
from president_env.engine.engine import Engine, Outcome
from president_env.engine.match import new_match
from president_env.options import Rules
from president_env.rules.scoring import win_shares
from president_env.rules.shuffle import mix

SETS_PER_BLOCK = 128


class Deals(enum.Enum):
    """Which matches of a line-up share their deals, and so are not independent."""

    DUPLICATE = enum.auto()  # all those of a set
    PLAIN = enum.auto()  # none, but other line-ups meet the same deals
    OWN = enum.auto()  # none, and no other line-up meets them


@dataclass(frozen=True)
class Block:
    """A block says who plays which sets, and how. Its result depends on nothing else."""

    rules: Rules
    agents: tuple[Entry, ...]
    lineup: tuple[int, ...]  # the agent in each slot
    seed: int
    sets: range
    duplicate: bool | None = None  # by default, wherever no user's code plays
    backend: str = "auto"
    record: bool = False
    substitute: bool = False  # for an illegal move, instead of stopping
    fixture: int = 0  # its number in the run
    shuffled: bool = False  # each set seats the slots in an order of its own
    stream: int | None = None  # of independent deals, whoever plays. Each number gives others.
    journal: str | None = None

    def players(self) -> list[tuple[Entrant, int]]:
        """Return the agents that may play, pools' members included, each with its seed."""
        found: list[tuple[Entrant, int]] = []
        for number in sorted(set(self.lineup)):
            members = members_of(self.agents[number])
            seeds = np.random.SeedSequence([self.seed, self.sets.start, number])
            found += zip(members, seeds.generate_state(len(members)).tolist(), strict=True)
        return found

    def who(self) -> np.ndarray:
        """Return which of its `players` sits where, shape (matches, players).

        A pool's draws depend on the match and the slot alone, so all line-ups meet the same ones.
        """
        n, first = self.rules.players, 0
        by_slot = np.empty((self.matches, n), int)
        salt = np.random.SeedSequence([self.seed, 1]).generate_state(1, np.uint64)
        lots = mix(salt, np.arange(self.sets.start * n, self.sets.stop * n, dtype=np.uint64))
        for number in sorted(set(self.lineup)):
            entry, slots = self.agents[number], np.equal(self.lineup, number)
            weights = np.array(entry.weights if isinstance(entry, PoolEntrant) else [1])
            pool = Pool(first + np.arange(len(weights)), np.tile(weights / weights.max(), (n, 1)))
            by_slot, first = np.where(slots, pool.draw(lots), by_slot), first + len(weights)
        return np.take_along_axis(by_slot, self.slots(), axis=1)

    def first_key(self) -> int:
        """Return the first key of its contexts: the same on any machine, and no other block's."""
        run = np.random.SeedSequence([self.seed, self.fixture, self.sets.start, *self.lineup])
        return run.generate_state(1, np.uint64).item() >> 2

    @property
    def name(self) -> str:
        """What a journal calls it."""
        return f"{self.fixture}/{self.sets.start}"

    @property
    def matches(self) -> int:
        return len(self.sets) * self.rules.players

    @property
    def fresh_deals(self) -> bool:
        """Whether its deals must be met nowhere else, since a user's code could remember them."""
        return not self.duplicate and any(self.agents[n].users_code for n in self.lineup)

    @property
    def is_duplicate(self) -> bool:
        """Whether the matches of a set share their deals."""
        return self.duplicate is not False and self.stream is None and not self.fresh_deals

    def game_numbers(self) -> np.ndarray:
        """Return the number (matches,) by which each match is dealt."""
        players = self.rules.players
        matches = np.arange(self.sets.start * players, self.sets.stop * players)
        if self.stream is not None:
            return matches + (self.stream << 32)
        if self.fresh_deals:
            return matches + (self.fixture + 1 << 32)
        return matches // players if self.is_duplicate else matches

    def deals(self) -> Deals:
        """Say how its matches are dealt, for the intervals."""
        if self.is_duplicate:
            return Deals.DUPLICATE
        return Deals.OWN if self.fresh_deals and self.stream is None else Deals.PLAIN

    def slots(self) -> np.ndarray:
        """Return the slot (matches, players) of the line-up that each player has."""
        seats = np.arange(self.rules.players)
        orders = np.tile(seats, (len(self.sets), 1))
        if self.shuffled:
            # By lot and not in turn, so that the sets stay independent, as the intervals assume.
            salt = np.random.SeedSequence([self.seed]).generate_state(1, np.uint64)
            lots = mix(salt, np.array(self.sets, np.uint64))
            orders = mix(lots[:, None], seats.astype(np.uint64)).argsort(axis=1)
        return orders[:, (seats - seats[:, None]) % len(seats)].reshape(-1, len(seats))


def alone_against(one: int, field: int, players: int) -> tuple[int, ...]:
    """Return the line-up in which agent `one` sits among copies of agent `field`."""
    return (one, *[field] * (players - 1))


class Tally(NamedTuple):
    """Sums over the matches of each set. The first axis is the set, the second the slot."""

    wins: np.ndarray  # a shared first place counts in part
    points: np.ndarray
    places: np.ndarray  # third axis: hands finished in each place
    ahead: np.ndarray  # third axis: matches with a higher score than that slot; ties count half
    titles: np.ndarray  # (sets, last place, next place), for all slots together
    illegal: np.ndarray  # third axis: the illegal moves, and all decisions; 0 if not counted

    def illegal_moves(self, slots: int | slice = 0) -> tuple[int, int] | tuple[None, None]:
        """Return the illegal moves and the decisions of these slots, if they were counted."""
        counts = self.illegal[:, slots].reshape(-1, 2).sum(axis=0, dtype=np.int64)
        return (int(counts[0]), int(counts[1])) if counts[1] else (None, None)


def play_block(
    block: Block,
    on_matches: Callable[[int], object] | None = None,
    on_record: Callable[[Record], object] = lambda _: None,
) -> Tally:
    """Play a block. If it is recorded, finished matches go to `on_record`, also after a stop."""
    with connected(block.journal) if block.journal else contextlib.nullcontext() as journal:
        play = _Play(block, journal)
        try:
            # One thread: a matrix product's rounding may depend on how it is split.
            with _blas().limit(limits=1, user_api="blas"):
                play.run(on_matches)
            if block.sets.start == 0:  # the first block is the largest
                play.check_replies()
        finally:
            for g in np.flatnonzero(play.finished).tolist() if block.record else ():
                on_record(play.record(g))
    return play.tally()


class _Play:
    """A block's matches, side by side on one engine."""

    def __init__(self, block: Block, journal: sqlite3.Connection | None) -> None:
        self.block, self.slots, self.who, n = block, block.slots(), block.who(), block.rules.players
        self.names = [player.name for player, _ in block.players()]
        agents = [player.build(seed) for player, seed in block.players()]
        self.engine = Engine(
            block.matches,
            block.rules,
            block.seed,
            block.backend,
            threads=1,
            autoreset=False,
            skip_forced=True,
            history=any(map(needs_history, agents)),
            game_numbers=block.game_numbers(),
        )
        seats = self.engine, zip(agents, self.names, strict=True), block.first_key()
        self.seating = (
            JournalledSeating(*seats, journal, block.name, block.substitute)
            if journal
            else Seating(*seats)
        )
        self.finished = np.zeros(block.matches, bool)
        self.chosen: list[list[int]] = [[] for _ in range(block.matches * block.record)]
        self.illegal = np.zeros((block.matches, n, 2), np.int32)
        self.hands: list[tuple[np.ndarray, np.ndarray]] = []  # matches, and places by player

    def run(self, on_matches: Callable[[int], object] | None) -> None:
        """Play every match to its end. `on_matches` is told how many more are done."""
        engine, seating, playing = self.engine, self.seating, np.arange(self.block.matches)
        reported = 0
        while len(playing):
            if self.block.record or self.block.substitute or self.block.journal:
                players = engine.to_act(playing)
                who = self.who[playing, players]
                self._review(playing, players, actions := seating.ask(playing, who))
                _, done = seating.step(playing, actions, who)
            else:
                _, done = seating.advance(playing, self.who.take(playing, 0))
            if len(rows := (outcome := engine.outcome).hand_ended.nonzero()[0]):
                self.hands.append((playing[rows], outcome.places[rows]))
                self.finished[playing] = done
                seating.end_hands(playing[rows], self.who[playing[rows]])
                playing = playing[~done]
                if on_matches:
                    before, reported = reported, self._matches_worth(outcome, done)
                    on_matches(reported - before)

    def _review(self, playing: np.ndarray, players: np.ndarray, actions: np.ndarray) -> None:
        """Replace illegal actions if the block allows it, and note the choices for the records."""
        legal = self.engine.legal_actions(playing)
        if self.block.substitute:
            wrong = illegal(legal, actions)
            actions[wrong] = substitutes(legal[wrong], encoding_of(self.block.rules).pass_action)
            self.illegal[playing, players] += np.stack([wrong, np.ones_like(wrong)], axis=1)
        if self.block.record:
            rows = (legal >= 0).sum(axis=1) > 1
            for g, action in zip(playing[rows].tolist(), actions[rows].tolist(), strict=True):
                self.chosen[g].append(action)

    def check_replies(self) -> None:
        """Refuse the result of an agent none of whose replies could be used."""
        for number, name in enumerate(self.names):
            unusable, decisions = self.seating.replies[self.who == number].sum(axis=0)
            if unusable == decisions > 0:
                raise AgentError(
                    f"Agent {name} has no result: none of its {decisions:,} decisions got a reply "
                    "that could be used."
                )

    def _illegal_moves(self, games: int | slice = slice(None)) -> np.ndarray:
        """Return each player's illegal moves and decisions (..., players, 2), where counted."""
        replies = self.seating.replies[games]
        return self.illegal[games] + replies * (1, 0) if self.block.substitute else replies

    def _matches_worth(self, outcome: Outcome, done: np.ndarray) -> int:
        """Count the matches, unfinished ones in part, so that slow agents show progress."""
        best = outcome.scores[~done].max(axis=1)
        rules, hands = self.block.rules, sum(len(games) for games, _ in self.hands)
        by_score = self.finished.sum() + np.minimum(best / rules.target, 0.95).sum()
        return int(max(by_score, hands / (rules.max_hands or np.inf)))

    def record(self, g: int) -> Record:
        """Replay match `g` from its choices, to find its deals and its forced moves."""
        block = self.block
        number = block.game_numbers()[g : g + 1]
        match = new_match(block.rules, block.seed, None, block.backend, game_numbers=number)
        record = record_choices(match, self.chosen[g], [self.names[n] for n in self.who[g]])
        illegal = self._illegal_moves(g)
        return dataclasses.replace(record, illegal=illegal.tolist()) if illegal.any() else record

    def tally(self) -> Tally:
        """Return the sums over each set's matches."""
        by_match = tally_matches(
            self.hands, self.engine.scores(), self._illegal_moves(), self.slots
        )
        n = self.block.rules.players
        return Tally(*(x.reshape(-1, n, *x.shape[1:]).sum(1).astype(np.float32) for x in by_match))


def tally_matches(
    hands: Sequence[tuple[np.ndarray, np.ndarray]],
    scores: np.ndarray,
    illegal_moves: np.ndarray,
    slots: np.ndarray,
) -> Tally:
    """Return a tally in which each of M matches is a set of its own.

    Args:
        hands: as they ended, some matches (G,) and the places (G, players) in their hands.
        scores: shape (M, players), like `slots`.
        illegal_moves: shape (M, players, 2), as in `Tally.illegal`.
    """
    n, matches = scores.shape[1], np.arange(len(scores))[:, None]
    games, places = map(np.concatenate, zip(*hands, strict=True))
    in_order = games.argsort(kind="stable")
    games, places = games[in_order, None], places[in_order]
    later = (games[1:] == games[:-1]).nonzero()[0]

    def count(games: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        cells = ((games * n + rows) * n + columns).ravel()
        return np.bincount(cells, minlength=len(matches) * n * n).reshape(-1, n, n)

    def by_slot(by_player: np.ndarray) -> np.ndarray:
        return by_player[matches, slots.argsort(axis=1)]

    scores = by_slot(scores)
    return Tally(
        wins=win_shares(scores),
        points=scores,
        places=by_slot(count(games, np.arange(n), places)),
        ahead=(np.sign(scores[:, :, None] - scores[:, None]) + 1) / 2,
        titles=count(games[later], places[later], places[later + 1]),
        illegal=by_slot(illegal_moves),
    )


_blas = functools.cache(ThreadpoolController)
