"""A person's match against agents. The browser table and the terminal both play through it."""

import collections
import dataclasses
import itertools
from collections.abc import Hashable, Sequence
from typing import TypedDict

import numpy as np

from president_env.agents.registry import Entrant, entrant
from president_env.agents.seating import Seating
from president_env.agents.shipped import best_network
from president_env.arena.records import Record
from president_env.engine.game import Game
from president_env.engine.match import THE_GAME, Match, new_match
from president_env.errors import IllegalMoveError, PresidentError
from president_env.options import Rules
from president_env.play.declarations import effect_of
from president_env.play.names import short_names
from president_env.play.review import Choice, choice_at
from president_env.render.frames import Frame, Told, frame_of, frames_after, told
from president_env.render.narration import Narrator, move_words

PERSON = 0


class Offer(TypedDict):
    """A legal move of the person's."""

    move: str
    words: str
    cards: list[str]  # that would make it
    effect: int  # among moves of the same cards, it differs where the choice matters


def best_agent(rules: Rules) -> Entrant:
    """Return the strongest shipped network that fits this table."""
    return entrant(best_network(rules), rules)


def opponent(name: str, rules: Rules) -> Entrant:
    """Return an opponent for one table. Scripts are quick there on numpy, and need no compiler."""
    return entrant(
        name, rules, "auto" if name.lower().startswith(("search", "expert")) else "numpy"
    )


def ranked_moves(adviser: Seating, game: Game) -> list[tuple[str, float]]:
    """Return the legal moves, with the adviser's probability of each, likeliest first."""
    probabilities = adviser.preferences(THE_GAME)[0]
    moves = [(move, float(probabilities[action])) for move, action in game.legal_moves().items()]
    return sorted(moves, key=lambda move: -move[1])


class Seat:
    """The person is player 0. Agents move, and forced passes are made, until they have a say."""

    def __init__(self, rules: Rules, opponents: Sequence[Entrant], seed: int) -> None:
        others = rules.players - 1
        if len(opponents) not in (1, others):
            raise PresidentError(f"Name one opponent, or one for each of the {others} other seats.")
        self.opponents = list(opponents) * (others // len(opponents))
        seeds = np.random.SeedSequence(seed).generate_state(rules.players).tolist()
        self.match, self.moves = new_match(rules, seed), 0
        self.game, self.adviser = Game(self.match), best_agent(rules)
        self.narrator = Narrator(self.game, discreet=True)
        by_player = zip([self.adviser, *self.opponents], seeds, strict=True)
        self._seating = Seating(self.match.engine, [(a.build(s), a.name) for a, s in by_player])
        shown = short_names([agent.name for agent in self.opponents])
        names = ["You", *(f"{name} {p}" for p, name in enumerate(shown, 1))]
        self.frame = frame_of(self.narrator, PERSON, names)
        self.made: dict[int, list[Choice]] = {}  # by hand, for its review
        self.endings: list[Frame] = []  # of each finished hand, with its result
        self._picked: dict[int, str] = {}  # by the move's number: with the suits that they chose

    def play(self, move: str) -> list[Frame]:
        """Make the person's move, typed or as the cards that they picked."""
        game = self.game
        if self.match.over or game.player != PERSON:
            raise PresidentError(
                "The match is over." if self.match.over else "It is not your turn."
            )
        action = game.action(move)
        if action not in game.legal_moves().values():
            raise IllegalMoveError(f"Not allowed: {self.match.broken_rule(action)}.")
        if picked := self.narrator.choose_suits(action, move):
            self._picked[self.moves] = "give " * (game.phase == "give") + "".join(picked)
        self.made.setdefault(self.frame["hand"], []).extend(
            choice_at(self.narrator, self.frame, action)
        )
        return self._move(action)

    @property
    def waiting(self) -> bool:
        """Whether the next move is not the person's to choose."""
        game = self.game
        return not self.match.over and (
            game.player != PERSON or list(game.legal_moves()) == ["pass"]
        )

    def wait(self) -> list[Frame]:
        """Let the others play."""
        frames = []
        while self.waiting:
            frames += self.next_move()
        return frames

    def next_move(self) -> list[Frame]:
        """Make one move that the person is waiting for."""
        if (p := self.game.player) == PERSON:
            return self._move(self.game.action("pass"))
        actions = self._seating.ask(THE_GAME, p)
        self._seating.vet(THE_GAME, actions, p)
        return self._move(actions.item())

    def _move(self, action: int) -> list[Frame]:
        if self.match.play(action):
            self._seating.end_hands(THE_GAME, np.arange(self.game.rules.players)[None])
        self.narrator.follow()
        self.moves += 1
        frames = frames_after(self.frame, self.narrator)
        self.frame = frames[-1]
        self.endings += [frame for frame in frames if "result" in frame]
        return frames

    def log(self) -> list[Told]:
        """Return the hand so far, as the person saw it."""
        names = [player["name"] for player in self.frame["players"]]
        return told(self.narrator.hand, names, PERSON, self.frame["drinking"])

    def choices(self) -> list[Offer]:
        """Return the person's legal moves."""
        game = self.game
        moves = {} if self.match.over or game.player != PERSON else game.legal_moves()
        cards = {action: self.match.cards_of(action) for action in moves.values()}
        readings = collections.Counter(tuple(these) for these in cards.values() if these)
        effects: dict[Hashable, int] = {}  # a number for each
        offers: list[Offer] = []
        for move, action in moves.items():
            ambiguous = readings[tuple(cards[action])] > 1
            effect = effect_of(self.match, action) if ambiguous else None
            offers.append(
                {
                    "move": move,
                    "words": move_words(move),
                    "cards": self.narrator.faces.of(cards[action]),
                    "effect": effects.setdefault(effect, len(effects)),
                }
            )
        return offers

    def hint(self) -> list[tuple[str, float]]:
        """Return the person's legal moves with the adviser's probabilities, likeliest first."""
        if self.match.over or self.game.player != PERSON:
            raise PresidentError("There is no move of yours to hint at.")
        return ranked_moves(self._seating, self.game)

    def hinted_cards(self, move: str) -> list[str]:
        """Return the cards of a hinted move and, for a gift, of the adviser's further gifts too."""
        match = Match(self.match.engine[0])
        game, cards = Game(match), match.cards_of(self.game.action(move))
        if game.phase == "give":
            adviser = Seating(match.engine, [(self.adviser.build(0), self.adviser.name)])
            for _ in range(self.frame["players"][PERSON]["owes"] - 1):
                match.play(game.action(move))
                move = ranked_moves(adviser, game)[0][0]
                cards += match.cards_of(game.action(move))
        return self.narrator.faces.of(cards)

    def record(self) -> Record:
        """Return the finished match's record, with the suits that the person picked."""
        record = Record.from_game(self.game, ["person", *(agent.name for agent in self.opponents)])
        numbers = itertools.count()
        moves = [[self._picked.get(next(numbers), move) for move in hand] for hand in record.moves]
        return dataclasses.replace(record, moves=moves)
