"""One hand as an OpenSpiel game. Needs the `openspiel` extra."""

import dataclasses
import functools
from typing import Any

import numpy as np

from president_env.encoding.notation import move_name
from president_env.encoding.seat_view import read_observation
from president_env.engine.deals import Deals
from president_env.engine.engine import Engine
from president_env.errors import PresidentError, require
from president_env.options import RulesLike, make_rules, points_by_place, preset_and_changes
from president_env.rules.cards import RANK_NAMES, card_name

pyspiel: Any = require("pyspiel", "openspiel")

REMEMBERED = 20_000  # positions, since solvers walk the same tree again and again
_TYPE = pyspiel.GameType(
    short_name="president",
    long_name="President",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.CONSTANT_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=8,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={"rules": "classic"},
)


class _Node:
    """A position that never changes, so that clones share it."""

    def __init__(self, deals: Deals, sizes: Any, counts: np.ndarray, step: int = 0) -> None:
        self.deals, self.sizes, self.counts, self.step = deals, sizes, counts, step
        self.moves: tuple[tuple[int, int], ...] = ()  # each with its player
        self.player, self.returns = pyspiel.PlayerId.CHANCE, [0.0] * deals.rules.players
        self.engine: Any = None
        self.odds = list(enumerate(deals.size_odds.tolist())) if sizes is None else self._deal_on()
        self.actions = [action for action, _ in self.odds]
        if not self.odds:
            self._read(deals.engine(self.counts[None], "auto", True))

    def _deal_on(self) -> list[tuple[int, float]]:
        """Up to the next step of the deal that is not certain."""
        while self.step < self.counts.size:
            at = divmod(self.step, self.counts.shape[1])
            odds = self.deals.odds(self.counts[None], self.sizes[None], *at)[0]
            if np.count_nonzero(odds) > 1:
                return [(more, chance) for more, chance in enumerate(odds.tolist()) if chance]
            self.counts[at] += odds.argmax()
            self.step += 1
        return []

    def _read(self, engine: Engine) -> None:
        self.engine, self.actions = engine, engine.action_mask()[0].nonzero()[0].tolist()
        self.player = engine.player.item() if self.actions else pyspiel.PlayerId.TERMINAL

    def __deepcopy__(self, memo: object) -> "_Node":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        made = _Node, (self.deals, self.sizes, self.counts, self.step)
        return _replayed, (*made, [action for _, action in self.moves])


def _replayed(kind: type, arguments: tuple[Any, ...], actions: list[int]) -> _Node:
    return functools.reduce(_after, actions, kind(*arguments))


@functools.lru_cache(REMEMBERED)
def _after(node: _Node, action: int) -> _Node:
    if node.engine is None:
        if action not in node.actions:
            raise PresidentError(f"The deal cannot go on with {action}, only with {node.actions}.")
        counts = node.counts.copy()
        if node.sizes is None:
            return _Node(node.deals, node.deals.sizes[action], counts)
        counts.flat[node.step] += action
        return _Node(node.deals, node.sizes, counts, node.step + 1)
    after, engine = object.__new__(_Node), node.engine[0]
    vars(after).update(vars(node), moves=(*node.moves, (node.player, action)))
    after.returns = engine.step([action])[0][0].tolist()
    after._read(engine)
    return after


class PresidentGame(pyspiel.Game):
    """Its one parameter is a preset with any changes, as in "classic;players:3;exchange:1+0"."""

    def __init__(self, params: dict[str, str] | None = None) -> None:
        preset, *changes = (params or {}).get("rules", "classic").replace("+", ",").split(";")
        options = dict(change.partition(":")[::2] for change in changes)
        self.rules = dataclasses.replace(make_rules(preset, **options), max_hands=1)
        self.deals, points = Deals(self.rules), points_by_place(self.rules)
        info = pyspiel.GameInfo(
            num_distinct_actions=self.deals.encoding.actions,
            max_chance_outcomes=max(5, len(self.deals.sizes)),
            num_players=self.rules.players,
            min_utility=min(points),
            max_utility=max(points),
            utility_sum=sum(points),
            max_game_length=int(self.deals.sizes[0].sum()) * self.rules.players,
        )
        super().__init__(_TYPE, info, params or {})
        sizes = self.deals.sizes[0] if len(self.deals.sizes) == 1 else None
        self.root = _Node(self.deals, sizes, self.deals.blank(1)[0])

    def max_chance_nodes_in_history(self) -> int:
        return 1 + self.root.counts.size

    def new_initial_state(self) -> "PresidentState":
        return PresidentState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        if (
            params
            or iig_obs_type
            and not (
                iig_obs_type.public_info
                and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
            )
        ):
            raise PresidentError("The only observers are of one player's view, with no parameters.")
        return _Observer(self, bool(iig_obs_type and iig_obs_type.perfect_recall))

    def state_with(self, counts: np.ndarray, moves: Any) -> "PresidentState":
        """The state after this deal and these moves."""
        state = self.new_initial_state()
        while (node := state.node).engine is None:
            if node.sizes is None:
                state.apply_action(self.deals.sizes.tolist().index(counts.sum(axis=1).tolist()))
            else:
                state.apply_action(int((counts - node.counts).flat[node.step]))
        for _, action in moves:
            state.apply_action(action)
        return state


class PresidentState(pyspiel.State):
    def __init__(self, game: PresidentGame) -> None:
        super().__init__(game)
        self.node = game.root

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return not self.node.actions

    def returns(self) -> list[float]:
        return self.node.returns

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return self.node.odds

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.actions

    def _apply_action(self, action: int) -> None:
        self.node = _after(self.node, action)

    def _action_to_string(self, player: int, action: int) -> str:
        node = self.node
        if player != pyspiel.PlayerId.CHANCE:
            return move_name(node.deals.encoding, action)
        if node.sizes is None:
            return f"hands of {node.deals.sizes[action].tolist()}"
        receiver, kind = divmod(node.step, node.counts.shape[1])
        return f"player {receiver} gets {action} x {_name(node.deals, kind)}"

    def resample_from_infostate(self, player_id: int, probability_sampler: Any) -> "PresidentState":
        """The same moves, with the cards that this player has not seen dealt anew."""
        node, rng = self.node, np.random.default_rng(int(probability_sampler() * 2**53))
        if node.engine is None:
            raise PresidentError("There is nothing to resample before the cards are dealt.")
        known = cards_laid(node.deals, node.moves)
        known[player_id] = node.counts[player_id]
        return self.get_game().state_with(node.deals.completed(known, node.sizes, rng), node.moves)

    def __str__(self) -> str:
        return " / ".join(_cards(self.node, p) for p in range(len(self.node.counts))) + _moves(
            self.node
        )


def _name(deals: Deals, kind: int) -> str:
    return card_name(kind) if deals.encoding.suits else RANK_NAMES[kind]


def _cards(node: _Node, player: int) -> str:
    return "".join(_name(node.deals, k) * n for k, n in enumerate(node.counts[player].tolist()))


def _moves(node: _Node) -> str:
    return " |" + "".join(f" {move_name(node.deals.encoding, action)}" for _, action in node.moves)


def cards_laid(deals: Deals, moves: Any) -> np.ndarray:
    counts = deals.blank(1)[0] * 0
    for player, action in moves:
        counts[player] += deals.laid(action)
    return counts


class _Observer:
    """Our observation; or with recall the player, their deal, and each move's cards."""

    def __init__(self, game: PresidentGame, recall: bool) -> None:
        self.recall, n, kinds = recall, game.rules.players, game.deals.supply.nonzero()[0]
        shapes: dict[str, tuple[int, ...]] = {"observation": (game.deals.encoding.size,)}
        if recall:
            shapes = {"player": (n,), "sizes": (n,), "dealt": (len(kinds),)}
            shapes["moves"] = game.max_game_length(), 1 + len(kinds)  # a pass, or cards by kind
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor, self.kinds = np.zeros(ends[-1], np.float32), kinds
        parts = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: part.reshape(shape) for (name, shape), part in parts}

    def set_from(self, state: PresidentState, player: int) -> None:
        self.tensor[:], node = 0, state.node
        if node.engine is None:
            return
        if not self.recall:
            self.tensor[:] = node.engine.observe(player)[0]
            return
        self.dict["player"][player], self.dict["sizes"][:] = 1, node.sizes
        self.dict["dealt"][:] = node.counts[player, self.kinds]
        for row, (_, action) in zip(self.dict["moves"], node.moves, strict=False):
            row[0], row[1:] = (
                action == node.deals.encoding.pass_action,
                node.deals.laid(action)[self.kinds],
            )

    def string_from(self, state: PresidentState, player: int) -> str:
        node = state.node
        if node.engine is None:
            return f"player {player} waits for the deal"
        if self.recall:
            return f"player {player} of {node.sizes.tolist()}: {_cards(node, player)}{_moves(node)}"
        return str(read_observation(node.engine.observe(player)[0], None, node.deals.rules))


pyspiel.register_game(_TYPE, PresidentGame)


def openspiel_game(rules: RulesLike = "classic", **options: Any) -> Any:
    """A match's first hand as a `pyspiel.Game`. Player 0 leads, and returns are points."""
    named = ";".join(preset_and_changes(make_rules(rules, **options)))
    return pyspiel.load_game("president", {"rules": named.replace("=", ":").replace(",", "+")})
