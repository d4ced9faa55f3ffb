"""Playthroughs that pin each version. `python -m tests.encoding.test_golden` rewrites them."""

import random
import zlib

import pytest

import president_env as pe
from tests.helpers import ROOT

TABLES = {
    "classic": {},
    "drinking": {"rules": "drinking"},
    "higher_suit": {"equal_rank": "higher_suit", "decrees": True, "quads": "revolution"},
    "classic-1": {"version": 1},
    "drinking-1": {"rules": "drinking", "version": 1},
    "higher_suit-1": {"equal_rank": "higher_suit", "players": 3, "jack_back": True, "version": 1},
    "jokers-1": {
        "players": 5,
        "jokers": 2,
        "quads": "revolution",
        "eights_clear": True,
        "jack_back": True,
        "forbidden_finish": True,
        "pass_locks": True,
        "later_lead": "scum",
        "points": (3, 2, 1),
    },
    "daihinmin-2": {"rules": "daihinmin"},
    "opening_card-2": {
        "rules": "drinking",
        "players": 3,
        "jokers": 1,
        "opening": "card",
        "opening_card": "5H",
        "own_play": True,
    },
    "short_deck-1": {
        "players": 8,
        "jokers": 1,
        "wild_jokers": False,
        "ranks": 9,
        "hand_size": 4,
        "opening": "draw",
        "exchange": (1, 0),
        "target": 200,
    },
}


def playthrough(rules, backend):
    env, chooser = pe.env(**TABLES[rules], backend=backend, max_hands=3), random.Random(0)
    env.reset(seed=0)
    game, lines = env.game, ["# player, move (action), legal moves, CRC-32 of all that is seen"]
    while game.phase != "over":
        if len(lines) == 1 or any(env.rewards.values()):
            lines += ["", *(f"{p} holds {' '.join(hand)}" for p, hand in enumerate(game.hands()))]
        moves, mask = game.legal_moves(), env.observe(env.agent_selection)["action_mask"]
        move = list(moves)[int(chooser.random() ** 3 * len(moves))]
        seen = zlib.crc32(env.state().tobytes() + mask.tobytes())
        if "-" in rules:
            seen = zlib.crc32(env.history(env.agent_selection).tobytes(), seen)
        lines.append(
            f"{game.player} {f'{move} ({moves[move]})':12} {' | '.join(moves)}  {seen:08x}"
        )
        env.step(moves[move])
        if any(env.rewards.values()):
            lines.append(f"rewards {list(env.rewards.values())}, sips {game.sips()}")
    return "\n".join(lines) + "\n"


def golden_file(rules):
    return ROOT / "tests" / "golden" / f"{rules}.txt"


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("rules", TABLES)
def test_each_version_plays_as_it_always_has(rules, backend):
    assert playthrough(rules, backend) == golden_file(rules).read_text()


if __name__ == "__main__":
    for name in TABLES:
        golden_file(name).write_text(playthrough(name, "numpy"))
