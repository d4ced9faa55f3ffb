"""One hand as an OpenSpiel game. Needs the `openspiel` extra."""

import collections
import dataclasses
import functools
from typing import Any

import numpy as np

from president_env.encoding.notation import move_name
from president_env.engine.deals import Deals, step_without_lots
from president_env.engine.engine import Engine
from president_env.envs.openspiel_observer import Observer, cards_text, kind_name, moves_text
from president_env.errors import PresidentError, on_off, require
from president_env.options import RulesLike, make_rules, points_by_place, preset_and_changes

pyspiel: Any = require("pyspiel", "openspiel")

# Solvers walk the same tree again and again, so positions are remembered. One takes about a
# kilobyte, and thirty more while it has its engine.
REMEMBERED, ENGINES = 20_000, 256
_with_engines: collections.deque["_Node"] = collections.deque()


def _game_type(zero_sum: bool) -> Any:
    utility = pyspiel.GameType.Utility
    return pyspiel.GameType(
        short_name="president",
        long_name="President",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=utility.ZERO_SUM if zero_sum else utility.CONSTANT_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=8,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={"rules": "classic", "zero_sum": False},
    )


class _Node:
    """A position that never changes, so that clones share it."""

    def __init__(self, deals: Deals, sizes: Any, counts: np.ndarray, step: int = 0) -> None:
        self.deals, self.sizes, self.counts, self.step = deals, sizes, counts, step
        self.moves: tuple[tuple[int, int], ...] = ()  # each with its player
        self.player, self.returns = pyspiel.PlayerId.CHANCE, [0.0] * deals.rules.players
        self._engine: Engine | None = None
        self.outcomes = (
            list(enumerate(deals.size_probabilities.tolist())) if sizes is None else self._deal_on()
        )
        self.actions = [action for action, _ in self.outcomes]
        self.dealt = not self.outcomes
        if self.dealt:
            self._read(self.engine())

    def engine(self) -> Engine:
        """Return the position of a hand that is dealt. Callers step only copies of it."""
        if (engine := self._engine) is None:
            engine = self.deals.engine(self.counts[None], "auto", True)
            for _, action in self.moves:
                engine.step([action])
            self._keep(engine)
        return engine

    def _keep(self, engine: Engine) -> None:
        self._engine = engine
        _with_engines.append(self)
        if len(_with_engines) > ENGINES:
            _with_engines.popleft()._engine = None

    def _deal_on(self) -> list[tuple[int, float]]:
        """Deal up to the next step that is not certain, and return that step's outcomes."""
        while self.step < self.counts.size:
            at = divmod(self.step, self.counts.shape[1])
            probabilities = self.deals.probabilities(self.counts[None], self.sizes[None], *at)[0]
            if np.count_nonzero(probabilities) > 1:
                return [
                    (more, chance) for more, chance in enumerate(probabilities.tolist()) if chance
                ]
            self.counts[at] += probabilities.argmax()
            self.step += 1
        return []

    def _read(self, engine: Engine) -> None:
        self.actions = [action for action in engine.legal_actions()[0].tolist() if action >= 0]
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
    if not node.dealt:
        if action not in node.actions:
            raise PresidentError(f"The deal cannot go on with {action}, only with {node.actions}.")
        counts = node.counts.copy()
        if node.sizes is None:
            return _Node(node.deals, node.deals.sizes[action], counts)
        counts.flat[node.step] += action
        return _Node(node.deals, node.sizes, counts, node.step + 1)
    after, engine = object.__new__(_Node), node.engine()[0]
    vars(after).update(vars(node), moves=(*node.moves, (node.player, action)))
    after.returns = step_without_lots(engine, [action])[0][0].tolist()
    after._read(engine)
    after._keep(engine)
    return after


class PresidentGame(pyspiel.Game):
    """A match's first hand, as OpenSpiel's game "president".

    Its parameter `rules` is a preset with any changes, as in "classic;players:3;exchange:1+0".

    With `zero_sum`, the mean of the points is taken off every return.
    """

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = params or {}
        preset, *changes = params.get("rules", "classic").replace("+", ",").split(";")
        options = dict(change.partition(":")[::2] for change in changes)
        self.rules = dataclasses.replace(make_rules(preset, **options), max_hands=1)
        self.deals, points = Deals(self.rules), points_by_place(self.rules)
        zero_sum = params.get("zero_sum", False)
        self.par = sum(points) / len(points) if zero_sum else 0.0
        info = pyspiel.GameInfo(
            num_distinct_actions=self.deals.encoding.actions,
            max_chance_outcomes=max(5, len(self.deals.sizes)),
            num_players=self.rules.players,
            min_utility=min(points) - self.par,
            max_utility=max(points) - self.par,
            utility_sum=0 if zero_sum else sum(points),
            max_game_length=self.deals.longest_hand(),
        )
        super().__init__(_game_type(zero_sum), info, params)
        sizes = self.deals.sizes[0] if len(self.deals.sizes) == 1 else None
        self.root = _Node(self.deals, sizes, self.deals.blank(1)[0])

    def __setstate__(self, text: str) -> None:
        """Restore the game. From its pickled name, OpenSpiel would restore only the C++ part."""
        params = pyspiel.game_parameters_from_string(text)
        PresidentGame.__init__(self, {key: params[key] for key in params.keys() - {"name"}})

    def max_chance_nodes_in_history(self) -> int:
        return 1 + self.root.counts.size

    def new_initial_state(self) -> "PresidentState":
        return PresidentState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        if params:
            raise PresidentError("This game's observers take no parameters.")
        return Observer(self.deals, self.max_game_length(), iig_obs_type)

    def state_with(self, counts: np.ndarray, moves: Any) -> "PresidentState":
        """Return the state after this deal and these moves."""
        state = self.new_initial_state()
        while not (node := state.node).dealt:
            if node.sizes is None:
                state.apply_action(self.deals.sizes.tolist().index(counts.sum(axis=1).tolist()))
            else:
                state.apply_action(int((counts - node.counts).flat[node.step]))
        for _, action in moves:
            state.apply_action(action)
        return state


class PresidentState(pyspiel.State):
    """A state points at a `_Node`, so that a clone copies nothing."""

    def __init__(self, game: PresidentGame) -> None:
        super().__init__(game)
        self.node = game.root

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return not self.node.actions

    def returns(self) -> list[float]:
        par = self.get_game().par * self.is_terminal()
        return [points - par for points in self.node.returns]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self.node.outcomes)

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.actions)

    def _apply_action(self, action: int) -> None:
        self.node = _after(self.node, action)

    def _action_to_string(self, player: int, action: int) -> str:
        node = self.node
        if player != pyspiel.PlayerId.CHANCE:
            return move_name(node.deals.encoding, action)
        if node.dealt:  # a chance action means something only at its own step of the deal
            return f"chance outcome {action}"
        if node.sizes is None:
            return f"hands of {node.deals.sizes[action].tolist()}"
        receiver, kind = divmod(node.step, node.counts.shape[1])
        return f"player {receiver} gets {action} x {kind_name(node.deals, kind)}"

    def resample_from_infostate(self, player_id: int, probability_sampler: Any) -> "PresidentState":
        """Return the same moves, with the cards that this player has not seen dealt anew."""
        node, rng = self.node, np.random.default_rng(int(probability_sampler() * 2**53))
        if not node.dealt:
            raise PresidentError("There is nothing to resample before the cards are dealt.")
        known = node.deals.laid_by_player(node.moves)
        known[player_id] = node.counts[player_id]
        return self.get_game().state_with(node.deals.completed(known, node.sizes, rng), node.moves)

    def __str__(self) -> str:
        deals, counts = self.node.deals, self.node.counts
        hands = " / ".join(cards_text(deals, held) for held in counts)
        return hands + moves_text(deals, self.node.moves)


pyspiel.register_game(_game_type(False), PresidentGame)


def openspiel_game(rules: RulesLike = "classic", *, zero_sum: bool = False, **options: Any) -> Any:
    """Return a first hand as a `pyspiel.Game`. Player 0 leads, and returns are points.

    With `zero_sum` they are the points less their mean, for algorithms that need a zero-sum game.
    """
    named = ";".join(preset_and_changes(make_rules(rules, **options)))
    params: dict[str, Any] = {"rules": named.replace("=", ":").replace(",", "+")}
    if on_off("zero_sum", zero_sum):
        params["zero_sum"] = True
    return pyspiel.load_game("president", params)
