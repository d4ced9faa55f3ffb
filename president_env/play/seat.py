"""A person's match against agents. The browser table and the terminal both play through it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from president_env.agents.registry import Entrant, best_network, entrant
from president_env.agents.seating import Seating
from president_env.arena.records import Record
from president_env.engine.game import Game
from president_env.engine.match import new_match
from president_env.engine.refusal import OPENING_RULE
from president_env.errors import IllegalMoveError, PresidentError
from president_env.options import Rules
from president_env.render.frames import Frame, frame_of, frames_after
from president_env.render.narration import Narrator
from president_env.rules.cards import card_names, parse_cards, split_cards

THE_GAME = np.zeros(1, np.int64)
PERSON = 0


def best_agent(rules: Rules) -> Entrant:
    return entrant(best_network(rules), rules)


def ranked_moves(adviser: Seating, game: Game) -> list[tuple[str, float]]:
    """The legal moves, with the adviser's probability of each, likeliest first."""
    odds = adviser.preferences(THE_GAME)[0]
    moves = [(move, float(odds[action])) for move, action in game.legal_moves().items()]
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
        self.narrator = Narrator(self.game)
        by_player = zip([self.adviser, *self.opponents], seeds, strict=True)
        self._seating = Seating(self.match.engine, [(a.build(s), a.name) for a, s in by_player])
        names = ["You", *(f"{_short(a.name)} {p}" for p, a in enumerate(self.opponents, 1))]
        self.frame = frame_of(self.narrator, PERSON, names)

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
        typed = move.strip().lower().removeprefix("give")
        if self.match.cards_of(action) and all(suit is not None for _, suit in split_cards(typed)):
            picked = card_names(parse_cards(typed))
            if not set(picked) <= set(self.narrator.hands()[PERSON]):
                raise IllegalMoveError("Not allowed: those cards are not in your hand.")
            if game.phase == "open" and "3C" not in picked:
                raise IllegalMoveError(f"Not allowed: {OPENING_RULE}.")
            self.narrator.choose_suits(action, picked)
        return self._move(action) + self.wait()

    def wait(self) -> list[Frame]:
        """Let the others play."""
        game, frames = self.game, []
        while not self.match.over:
            if (p := game.player) != PERSON:
                actions = self._seating.ask(THE_GAME, p)
                self._seating.vet(THE_GAME, actions, p)
                frames += self._move(actions.item())
            elif list(game.legal_moves()) == ["pass"]:
                frames += self._move(game.action("pass"))
            else:
                break
        return frames

    def _move(self, action: int) -> list[Frame]:
        self.match.play(action)
        self.narrator.follow()
        self.moves += 1
        frames = frames_after(self.frame, self.narrator)
        self.frame = frames[-1]
        return frames

    def choices(self) -> list[dict[str, Any]]:
        """The person's legal moves, each with cards that would make it."""
        game = self.game
        moves = {} if self.match.over or game.player != PERSON else game.legal_moves()
        return [
            {"move": move, "cards": self.match.cards_of(action)} for move, action in moves.items()
        ]

    def hint(self) -> list[tuple[str, float]]:
        if not self.choices():
            raise PresidentError("There is no move of yours to hint at.")
        return ranked_moves(self._seating, self.game)

    def record(self) -> Record:
        return Record.from_game(self.game, ["person", *(agent.name for agent in self.opponents)])


def _short(name: str) -> str:
    return name.rstrip("/\\").replace("\\", "/").split("[")[0].split("/")[-1].split(":")[-1][:16]
