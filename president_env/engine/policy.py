"""The one way to ask an agent for its logits, and a base class for agents that play by them."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.encoding.lists import Pairs, best_listed, by_action, lists_of
from president_env.encoding.reader import check_batch
from president_env.encoding.versions import encoding_of, version_of
from president_env.engine.asking import Agent, Context, names_context, takes
from president_env.errors import PresidentError, brief
from president_env.options import Rules


class Evaluation:
    """What a policy makes of N positions. It unpacks as `logits, values`.

    Attributes:
        logits: shape (N, K), for the listed moves, with -inf for the padding.
    """

    def __init__(self, logits: np.ndarray, values: Callable[[], Any] = lambda: None) -> None:
        self.logits, self._values = logits, values

    @functools.cached_property
    def values(self) -> np.ndarray | None:
        """The reward (N,) that it expects of the hand, or None. It is computed only if read."""
        return self._values()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.logits, self.values))


class Seeded:
    """An agent with a generator of its own."""

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def seed(self, seed: int) -> None:
        """Start its random choices anew from this seed."""
        self.rng = np.random.default_rng(seed)


class Policy(Seeded):
    """An agent that plays by its logits. Write `evaluate_moves`, and the rest follows from it.

    Such an agent is asked with lists of moves, so no masks are made for it.

    Attributes:
        sample: it draws its moves from the softmax. Otherwise it plays the likeliest.
        featurizer: None, or what `network_inputs` gave. In a pool, an `evaluate_moves` that names
            `features` is then given what its `listed` returns, which is made once for all the
            policies there. Elsewhere `features` is None.
    """

    sample = False
    featurizer: Any = None

    def evaluate_moves(self, observations: np.ndarray, legal: np.ndarray) -> Any:
        """Return the logits (N, K) of the listed moves, and the positions' values (N,) or None.

        `legal` (N, K) has each row's legal actions, padded with -1, and the logits of the padding
        are ignored. A value is the reward that the seat can expect of the hand. If the method
        names `context`, it gets one.
        """
        raise PresidentError(f"{type(self).__name__} must define evaluate_moves.")

    def beliefs(self, observations: np.ndarray) -> np.ndarray | None:
        """Return the probability that each other seat holds 0 to 4 cards of each rank, or None.

        The shape is (N, players - 1, 14, 5), and the jokers are the last rank. A search uses them
        to propose hidden hands.
        """
        return None

    def for_rollouts(self) -> "Policy":
        """Return a policy for a search to use in its place: quicker, with nearly its logits."""
        return self

    @property
    def wants_context(self) -> bool:
        return takes(self.evaluate_moves, "context") or player_of(self.act) is None

    def choose(self, observations: np.ndarray, legal: np.ndarray, **offered: Any) -> np.ndarray:
        """Return its actions (N,) from lists (N, K). It passes on a `context` or `features`."""
        logits = _evaluated(self.evaluate_moves, observations, legal, **offered).logits
        if self.sample:
            logits = logits + self.rng.gumbel(size=logits.shape)  # the Gumbel-max trick
        return best_listed(legal, logits)

    def act(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """Return its actions (N,) for observations (N, D) and masks (N, A)."""
        return self.choose(*self._listed(observations, masks), context=context)

    def probabilities(
        self, observations: np.ndarray, masks: np.ndarray, context: Context | None = None
    ) -> np.ndarray:
        """Return the softmax (N, A) of its logits over the legal moves, whatever `sample` is."""
        observations, legal = self._listed(observations, masks)
        logits = _evaluated(self.evaluate_moves, observations, legal, context).logits
        return by_action(legal, softmax(logits), np.shape(masks)[1])

    def _listed(self, observations: ArrayLike, masks: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the observations and the masks' lists, checked if it says what table it is for."""
        rules, version = getattr(self, "rules", None), version_of(self)
        if isinstance(rules, Rules) and version is not None:
            observations, masks = check_batch(encoding_of(rules, version), observations, masks)
        legal = lists_of(np.asarray(masks))
        if legal[:, 0].min(initial=0) < 0:
            row = legal[:, 0].argmin()
            raise PresidentError(f"Row {row} has no legal move: it is not that seat's turn.")
        return np.asarray(observations), legal


def player_of(act: Callable[..., Any]) -> Policy | None:
    """Return the policy whose `choose` does all that this `act` does, unless it was replaced."""
    return act.__self__ if getattr(act, "__func__", None) is Policy.act else None  # type: ignore[attr-defined]


def logits_method(agent: object) -> Callable[..., Any] | None:
    """Return the agent's `evaluate_moves`, or else its `probabilities`, or else None."""
    probabilities = getattr(agent, "probabilities", None)
    derived = getattr(probabilities, "__func__", None) is Policy.probabilities
    # A subclass or a wrapper that has changed only `probabilities` means those.
    if probabilities and not derived and "evaluate_moves" not in vars(type(agent)):
        return probabilities
    return getattr(agent, "evaluate_moves", None)


def reads_context(agent: Agent) -> bool:
    """Return whether it takes a context to act or to give its logits, and so may read history."""
    method = logits_method(agent)
    return names_context(agent.act) or (method is not None and names_context(method))


def draws_its_moves(agent: object) -> bool:
    """Return whether it draws from the softmax of its logits. With `sample=False` it does not."""
    return logits_method(agent) is not None and getattr(agent, "sample", True) is not False


def evaluate(
    agent: Agent,
    observations: np.ndarray,
    legal: np.ndarray,
    actions: int,
    context: Context | None = None,
) -> Evaluation:
    """Ask any agent that has a `logits_method` about these lists (N, K), and check its answer.

    `actions` is the size of the masks that an agent with only `probabilities` is given.
    """
    method = logits_method(agent)
    if method is None:
        raise PresidentError("It has neither `evaluate_moves` nor `probabilities`.")
    if method == getattr(agent, "evaluate_moves", None):
        return _evaluated(method, observations, legal, context=context)
    masks = Pairs.of_lists(legal).masks(len(legal), actions)
    given = method(observations, masks, **({"context": context} if names_context(method) else {}))
    listed = np.take_along_axis(
        np.asarray(given, float).reshape(masks.shape), legal.clip(0), axis=1
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return Evaluation(_masked(np.log(listed), legal))


def _evaluated(
    method: Callable[..., Any],
    observations: np.ndarray,
    legal: np.ndarray,
    context: Context | None = None,
    features: object = None,
) -> Evaluation:
    """Call an `evaluate_moves` with what it names, and check what it returns."""
    named: dict[str, Any] = {}
    if names_context(method):
        if context is None:
            raise PresidentError("This policy reads a context, so pass one.")
        named["context"] = context
    if takes(method, "features"):
        named["features"] = features
    answer = method(observations, legal, **named)
    if isinstance(answer, Evaluation):
        return Evaluation(_masked(answer.logits, legal), lambda: answer.values)
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise PresidentError(
            f"evaluate_moves must return logits and values, or None for those, not {brief(answer)}."
        )
    logits, values = answer
    return Evaluation(_masked(logits, legal), lambda: _checked_values(values, len(legal)))


def _masked(logits: ArrayLike, legal: np.ndarray) -> np.ndarray:
    """Return the logits (N, K) with -inf for the padding, or refuse ones that give no softmax."""
    logits = np.asarray(logits)
    if logits.shape != legal.shape:
        raise PresidentError(
            f"The logits must be shaped like the lists of moves, {legal.shape}, not {logits.shape}."
        )
    logits = np.where(legal >= 0, logits, -np.inf)
    if not np.isfinite(logits.max(axis=1)).all():
        raise PresidentError(
            "It gives the legal moves no probabilities from 0 up: a logit is NaN or +inf, or all "
            "of a row's are -inf."
        )
    return logits


def _checked_values(values: ArrayLike | None, rows: int) -> np.ndarray | None:
    if values is None:
        return None
    if (values := np.asarray(values, float)).shape != (rows,) or not np.isfinite(values).all():
        raise PresidentError(f"The values must be finite numbers of shape {(rows,)}, or None.")
    return values


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the probabilities that these logits give, along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
