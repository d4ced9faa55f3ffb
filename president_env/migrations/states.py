"""Games as earlier releases stored them: the cards to beat, and cards in place of actions."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from president_env.rules import events
from president_env.rules.cards import DECK, JOKER
from president_env.rules.events import HEADER, move_detail, unpack_event
from president_env.rules.moves import action_for, actions_showing, decree_action, pass_action
from president_env.rules.state import GAME, PLAYER, SEAT

if TYPE_CHECKING:
    from president_env.backends.jax_state import Words

_ADDED = ("to_beat", "locked", "passes", "opener", "laid")


def upgrade_fields(fields: dict[str, np.ndarray], suits: bool) -> dict[str, np.ndarray]:
    """Upgrade an engine's fields by name."""
    fields = dict(fields)
    fields["game.to_beat"] = actions_showing(fields.pop("game.top_face"), suits)
    if suits:
        dealt = np.take_along_axis(
            fields["player.dealt"], fields["seat.player"].astype(int), axis=1
        )
        had = dealt + fields["seat.got"] - fields["seat.gave"]
        fields["player.laid"] = had & DECK & ~fields["seat.hand"]
    return fields


def upgrade_events(words: np.ndarray, suits: bool) -> np.ndarray:
    """Return the same events, of any shape, with today's details."""
    return np.vectorize(functools.partial(_event, suits), [words.dtype])(words)


def upgrade_log(log: np.ndarray, suits: bool) -> np.ndarray:
    """Return the logs (..., log_size) with today's details."""
    return np.concatenate([log[..., :HEADER], upgrade_events(log[..., HEADER:], suits)], axis=-1)


@functools.cache
def _event(suits: bool, word: int) -> int:
    kind, player, detail = unpack_event(int(word))
    cards = (detail & 15) << 4 * (detail >> 4 & 15) | (detail >> 8 & 3) << 4 * JOKER
    if kind == events.PASSED:
        detail = pass_action(suits)
    elif kind == events.DECREED:
        detail = decree_action(detail, suits)
    elif kind in events.WITH_ACTION and cards:
        detail = move_detail(action_for(cards, suits), cards, detail >> 10)
    return events.pack_event(kind, player, detail)


def upgrade_words(words: "Words", players: int, suits: bool) -> "Words":
    """Upgrade the blocks of a JAX state, which may have any leading axes."""
    import jax

    from president_env.backends.jax_state import Layout
    from president_env.backends.tracing import BLOCK

    def kept(record: np.dtype) -> list[tuple]:
        return [(name, record[name]) for name in record.names or () if name not in _ADDED]

    batch = words[0].shape[:-1]
    blocks = [np.asarray(b).reshape(-1, b.shape[-1]) for b in words if b.shape[-1] == BLOCK]
    logs = [upgrade_log(np.asarray(b), suits) for b in words if b.shape[-1] > BLOCK]
    records = (
        np.dtype([*kept(GAME), ("top_face", "i8")]),
        np.dtype(kept(SEAT)),
        np.dtype(kept(PLAYER)),
    )
    old, new = Layout(players, 0, suits, records), Layout(players, 0, suits)
    with jax.enable_x64(True):
        columns = list(np.hstack(blocks).T)
        fields = {
            ".".join(name): np.stack([place.read(columns) for place in places], axis=1)
            for name, places in old.places.items()
        }
        upgraded = new.blocks_of(upgrade_fields(fields, suits))
    blocks = [block.reshape(*batch, -1) for block in upgraded]
    return tuple(map(jax.numpy.asarray, (*blocks, *logs)))
