"""`infer_worlds`: the posterior over hidden cards, given that the others follow a policy."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.agents.registry import AgentLike, entrant
from president_env.agents.search.policies import Sampling
from president_env.encoding.reader import Seen
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import fitted
from president_env.engine.engine import Engine
from president_env.engine.policy import logits_method
from president_env.errors import PresidentError, whole_number
from president_env.inference.history import History
from president_env.inference.posterior import Posterior
from president_env.inference.uniform import sample_worlds
from president_env.options import RulesLike
from president_env.rules.shuffle import generator_of

FEWEST_HANDS = 4000  # that are tried for each seat. With fewer, a handful get all the weight.


def infer_worlds(
    observations: ArrayLike,
    histories: ArrayLike,
    policy: AgentLike,
    worlds: int = 1,
    rules: RulesLike | None = None,
    seed: int | np.random.Generator | None = None,
    *,
    candidates: int = 8,
    **settings: Any,
) -> tuple[Engine, np.ndarray]:
    """Sample worlds as `sample_worlds` does, and weight them by the others' moves.

    This is importance sampling from the posterior, given that every other seat drew its moves from
    the policy's softmax. It returns the engine, whose games keep their history, and weights
    of shape (N, worlds) that add up to 1 in each row. Where the possible deals are fewer than
    the worlds, the weights are exact. But an exchange between two other seats is only modelled.

    Args:
        histories: shape (N, T, k), each observer's whole hand so far.
        policy: any agent with `evaluate_moves` or `probabilities`, or its name. It may read a
            `context`.
        candidates: for each world, how many hands are tried for each other seat.
        settings: the other keywords of `sample_worlds`, but for `likelihood`.
    """
    if "likelihood" in settings:
        raise PresidentError("Here the policy is the likelihood: leave that out.")
    rng = generator_of(seed)
    dealt = sample_worlds(observations, 1, rules, rng, history=histories, **settings)
    rows = dealt.num_games
    worlds = whole_number("worlds", worlds, 1, max(10_000_000 // rows, 1))
    tried = worlds * whole_number(
        "candidates", candidates, 1, max(100_000_000 // rows // worlds, 1)
    )
    found = entrant(policy, dealt.rules)
    agent = fitted(found.given or found.build(0), dealt.rules)
    if logits_method(agent) is None:
        raise PresidentError(
            f"{found.name} has no `probabilities` or `evaluate_moves`, which inference needs."
        )

    history = History(histories, Seen(encoding_of(dealt.rules, dealt.version), dealt.observe(0)))
    posterior = Posterior(history, dealt, Sampling(agent), rng)
    distinct, _ = posterior.worlds(np.full(rows, max(tried, FEWEST_HANDS)), np.full(rows, worlds))
    if not distinct.counts.all():
        raise PresidentError(
            f"{found.name} would not have made the moves of row {distinct.counts.argmin()} in any "
            "deal that was tried. Soften the policy, or raise candidates."
        )
    # Where fewer deals are possible than worlds are wanted, they repeat and share their weight.
    counts = distinct.counts[:, None]
    which = np.arange(worlds) % counts
    weights = np.take_along_axis(distinct.first(np.arange(rows), distinct.counts)[0], which, axis=1)
    copies = (worlds - which - 1) // counts + 1
    return distinct.engine[(distinct.starts[:, None] + which).ravel()], weights / copies
