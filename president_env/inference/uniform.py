"""Determinizations, or *worlds*: whole positions that agree with an observation."""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from president_env.backends.base import attributes
from president_env.backends.choice import choose_backend
from president_env.encoding.reader import (
    Seen,
    as_word,
    check_observations,
    read_jack_back,
    read_trick_reversed,
)
from president_env.encoding.versions import encoding_for, starts
from president_env.engine.checks import as_integers, check_memory
from president_env.engine.engine import Engine, backend_of, blank_engine
from president_env.engine.other_tables import check_table, refuse_strangers
from president_env.engine.settings import Settings, usable_cores
from president_env.errors import PresidentError, on_off, whole_number
from president_env.inference.history import MISFIT, History
from president_env.inference.knowledge import Knowledge
from president_env.options import Rules, RulesLike, make_rules, must_open_with_card, tributes
from president_env.rules.cards import JOKER, card_count
from president_env.rules.legal import face_of, find_legal
from president_env.rules.moves import PLAIN_SET_OF, SET_OF
from president_env.rules.ops import bit_length
from president_env.rules.play_rules import play_rules_word
from president_env.rules.setup import RewardLike, make_payoff
from president_env.rules.shuffle import check_seed, generator_of
from president_env.rules.state import DECREE, EMPTY, GIVE, MAX_SHOWN, OPEN, Setup, State


def sample_worlds(
    observations: ArrayLike,
    worlds: int = 1,
    rules: RulesLike | None = None,
    seed: int | np.random.Generator | None = None,
    backend: str = "auto",
    *,
    history: ArrayLike | None = None,
    reward: RewardLike = "points",
    autoreset: bool = True,
    skip_forced: bool = False,
    likelihood: Callable[[np.ndarray], np.ndarray] | None = None,
    candidates: int = 8,
    scores: ArrayLike | None = None,
    hands_left: ArrayLike | None = None,
    **options: Any,
) -> Engine:
    """Return an engine of `worlds` games for each row. Game `i * worlds + w` is from row `i`.

    The observer is player 0, and the others follow in turn order. Every way of dealing the unseen
    cards that the observer cannot rule out is equally likely. Where moves name no suits, suits
    are arbitrary. The engine has the observations' version.

    Args:
        rules: the table's own, since an observation does not show them all. Further keywords
            override its options. Without any it assumes the classic game, and warns.
        seed: a number, or a generator to draw from.
        history: shape (N, T, k), each observer's whole hand so far. The worlds then keep it, and
            record what follows.
        reward: as for `Engine`, like `backend`, `autoreset` and `skip_forced`. Forced turns are
            skipped from the first step on.
        likelihood: favours some deals. It gets `candidates` for each world, as cards by
            observation, deal, seat and rank, and returns a weight for each deal.
        scores: by observation and seat. Needed only where an observation cannot show one:
            before version 2, 127 is the most that fits.
        hands_left: by observation, likewise.
    """
    table = make_rules("classic" if rules is None else rules, **options)
    encoding = encoding_for(table, np.shape(observations)[1:])
    seen = Seen(encoding, check_observations(encoding, observations))
    worlds = whole_number("worlds", worlds, 1, 2**32)
    size = whole_number("The number of games", len(seen) * worlds, 1, 2**40)
    candidates = whole_number("candidates", candidates, 1, 2**20)
    check_memory(size * (candidates if likelihood else 1), encoding, 0)
    payoff, backend = make_payoff(table, reward, 0.0), choose_backend(backend)
    known = Knowledge(seen, table)
    _check_rules(seen, table)
    scores, hands_left = match_standing(seen, table, scores, hands_left)
    played = (table.max_hands or 0) - hands_left
    if rules is None and not options:
        warnings.warn(
            "sample_worlds assumes the classic rules, which an observation cannot confirm. "
            "Pass the table's own as rules=.",
            stacklevel=2,
        )

    seed = check_seed(seed) if seed is None else seed
    rng, rows = generator_of(seed), np.arange(len(seen)).repeat(worlds)
    if likelihood:
        held = _likely_deals(known, worlds, candidates, rng, likelihood)
    else:
        held = known.deal(rows, rng)
    own_seed = 0 if isinstance(seed, np.random.Generator) else int(seed)  # for a later `reset`

    logged = history is not None
    settings = Settings(table, payoff, "numpy", usable_cores(), logged, version=encoding.version)
    engine = blank_engine(settings, size, own_seed)
    s, t = backend_of(engine).s, backend_of(engine).t
    s.game.key[:] = rng.integers(2**63, size=size)
    s.game.hand[:], s.player.score[:] = played[rows], scores[rows].ravel()
    _fill(s, t, known, rows, held)
    if logged:
        _keep_history(engine, History(history, seen), rows)
    if backend != "numpy":
        filled = engine
        engine = blank_engine(dataclasses.replace(settings, backend=backend), size, own_seed)
        engine[:] = filled
    engine.autoreset = on_off("autoreset", autoreset)
    engine.skip_forced = on_off("skip_forced", skip_forced)
    return engine


def _keep_history(engine: Engine, history: History, rows: np.ndarray) -> None:
    if not (whole := history.is_whole(engine.rules)).all():
        raise PresidentError(f"{MISFIT} Row {whole.argmin()} does not hold its whole hand.")
    history.write(engine, rows)
    s = backend_of(engine).s  # of these two, versions 0 and 1 show neither
    s.game.passes[:] = history.passes()[rows] * engine.rules.lead_pass
    s.player.laid[:] = history.played[rows].ravel() * history.faces.suits
    examples, length = rows.searchsorted(np.arange(len(whole))), history.rows.shape[1]
    if not np.array_equal(engine.history(0, examples)[:, :length], history.rows):
        raise PresidentError(MISFIT)


def _check_rules(seen: Seen, rules: Rules) -> None:
    """Refuse an observation that shows itself to be from another table."""
    left, phase, limit = hands_shown(seen), seen.which("phase"), rules.max_hands or 0
    exchanged = np.maximum(seen["gave"].sum(axis=1), seen["got"].sum(axis=1))
    strangers = {
        "play rules": (seen.bits("play_rules") != play_rules_word(rules)) & (not rules.decrees),
        "max_hands": (left > limit) | ((left == 0) & (limit > 0)),
        "opening": (phase == OPEN) & (not must_open_with_card(rules)),
        "decrees": (phase == DECREE) & (not rules.decrees),
        "exchange": exchanged > max(tributes(rules)),
    }
    if seen.encoding.version > 0:
        strangers["target"] = seen.number("rule_target") != min(rules.target, MAX_SHOWN)
    for what, strange in strangers.items():
        refuse_strangers(rules, what, strange)
    check_table(rules, seen.encoding, seen.observations)


def hands_shown(seen: Seen) -> np.ndarray:
    """Return the hands left (N,). Only version 2 can show more than 127."""
    if seen.encoding.version == 2:
        return seen.exact("exact_hands_left")[:, 0]
    return seen.number("hands_left")


def least_scores(seen: Seen, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest scores (N, players) that fit the observations, and which are exact.

    No entry goes above 127, but version 1 also shows the points that are missing to the target.
    """
    scores = seen.seats["score"].astype(np.int64)
    certain = scores < MAX_SHOWN
    if seen.encoding.version == 2:
        return seen.exact("exact_scores")[:, : rules.players], certain | True
    if seen.encoding.version == 1:
        needs = seen["needs"][:, : rules.players].astype(np.int64)
        told = ~certain & (needs < MAX_SHOWN)
        scores[told] = np.maximum(rules.target - needs[told], MAX_SHOWN)
        certain |= told & (needs > 0)
    return scores, certain


def match_standing(
    seen: Seen, rules: Rules, scores: ArrayLike | None, hands_left: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the true scores (N, players) and hands left (N,), as given or as observed."""
    least, certain = least_scores(seen, rules)
    shown, limit = seen.number("hands_left"), rules.max_hands or 0
    if scores is None and certain.all():
        scores = least
    if hands_left is None and (limit == MAX_SHOWN or seen.encoding.version == 2):
        hands_left = hands_shown(seen)
    hands_left = _uncapped("hands_left", shown, hands_left)
    if hands_left.max(initial=0) > limit:
        raise PresidentError(f"hands_left cannot be above max_hands, which is {limit}.")
    return _uncapped("scores", seen.seats["score"], scores), hands_left


def _uncapped(name: str, shown: np.ndarray, given: ArrayLike | None) -> np.ndarray:
    """Return the true numbers behind entries that stop at 127: as `given`, or else as shown."""
    if given is None:
        if (shown == MAX_SHOWN).any():
            raise PresidentError(
                f"An observation shows {name} of {MAX_SHOWN}, which stands for any larger number "
                f"too. Pass the true {name}=, of shape {shown.shape}."
            )
        return shown.astype(np.int64)
    true = as_integers(name, given)
    if (
        true.shape != shown.shape
        or (np.minimum(true, MAX_SHOWN) != shown).any()
        or true.max(initial=0) >> 30
    ):
        raise PresidentError(f"{name} must have shape {shown.shape}, and fit the observations.")
    return true


def _likely_deals(
    known: Knowledge,
    worlds: int,
    candidates: int,
    rng: np.random.Generator,
    likelihood: Callable[..., np.ndarray],
) -> np.ndarray:
    """Return deals (N * worlds, players), resampled from uniform ones by their likelihood."""
    positions, drawn = len(known.seen), worlds * candidates
    held = known.deal(np.arange(positions).repeat(drawn), rng).reshape(positions, drawn, -1)
    weights = np.asarray(likelihood(known.counts(held)), float)
    if weights.shape != (positions, drawn) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise PresidentError(
            f"A likelihood gives finite weights from 0 up, shape {(positions, drawn)}."
        )
    if not (possible := np.count_nonzero(weights, axis=1)).all():
        raise PresidentError(
            f"The likelihood rules out all {drawn:,} deals that were tried for row "
            f"{possible.argmin()}. Soften it, or raise candidates."
        )
    weights = weights / weights.max(axis=1, keepdims=True)
    # The first arrivals of a race at these rates are a weighted draw without replacement.
    with np.errstate(divide="ignore"):
        kept = (rng.exponential(size=weights.shape) / weights).argsort(axis=1)[:, :worlds]
    for row in (possible < worlds).nonzero()[0]:  # so few deals are possible that they must repeat
        kept[row] = rng.choice(drawn, worlds, p=weights[row] / weights[row].sum())
    return np.take_along_axis(held, kept[..., None], axis=1).reshape(positions * worlds, -1)


def _fill(s: State, t: Setup, known: Knowledge, rows: np.ndarray, held: np.ndarray) -> None:
    """Write the positions of these rows of the observations, with these cards, into the state."""
    seen, seats = known.seen, known.seats
    to_beat = seen.action_to_beat()
    top = np.where(to_beat == t.pass_action, EMPTY, (SET_OF if t.suits else PLAIN_SET_OF)[to_beat])
    at, everyone = attributes(starts(seen.encoding)), np.arange(len(seen))
    jack_back = read_jack_back(at, t, seen.observations, everyone)
    game = {
        "jack_back": jack_back,
        "revolution": read_trick_reversed(at, t, seen.observations, everyone) ^ jack_back,
        "run": seen.number("run"),
        "top": top,
        "to_beat": to_beat,
        "leader": (np.argmax if t.scum_leads else np.argmin)(seats["title"], axis=1),
        "titled": seats["title"][:, 0] > 0,
        "holding": as_word(seats["place"] == 0),
        **{name: seen.which(name) for name in ("phase", "turn")},
        **{name: seen.bits(name) for name in ("passed", "owner", "last", "play_rules")},
    }
    if seen.encoding.version == 2:
        game |= {name: seen.number(name) for name in ("locked", "passes")}
        # Before the lead of a later hand, the rules have still to find the holder.
        undecided = np.isin(game["phase"], (GIVE, DECREE)) & (t.holder_card != 0)
        game["opener"] = bit_length(seen.bits("opener") & (1 << t.players) - 1) + undecided
    for name, values in game.items():
        getattr(s.game, name)[:] = values[rows]
    s.game.unplayed[:] = face_of(t, known.cards[rows])

    public = np.ascontiguousarray(seats).view(np.int8)
    s.seat.public[:] = public[rows].reshape(s.seat.public.shape)
    s.seat.jokers_played[:] = seen.played()[rows, :, JOKER:].sum(axis=2).ravel()
    s.player.laid[:] = seen.played_faces()[rows].ravel() * t.suits
    s.seat.hand[:] = s.player.dealt[:] = held.ravel()
    s.seat.gave[:], s.seat.got[:] = (faces.ravel() for faces in known.exchanges.usual(rows, held))
    s.seat.player[:] = s.player.seat[:] = np.tile(np.arange(t.players), len(rows))
    s.player.order[:] = seats["title"].argsort(axis=1, kind="stable")[rows].ravel()
    known.require(card_count(held) == seats["cards"][rows], rows)
    find_legal(s, t, np.arange(len(rows)))
