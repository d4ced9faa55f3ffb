"""Objects in mid-game, and what becomes of them. A release's pickles of these stay in the samples.

`python -m tests.released FOLDER` writes new samples. It uses only public names, so that it runs
unchanged on every release.
"""

import json
import pickle
import sys
import zlib
from pathlib import Path

import gymnasium
import numpy as np

import president_env as pe

ID = "president_env:President-v0"
HOUSE = {"players": 5, "equal_rank": "higher_suit", "quads": "revolution", "target": 4}
POSITION = {
    "deals": [["3C 7D 7H", "5S TH", "KC 4D 9S", "2D 2S"]] * 2,
    "titles": [2, 0, 3, 1],
    "scores": [1, 0, 3, 0],
}


def some_action(masks, turn):
    """A legal action for each row that depends on no generator."""
    legal_so_far = np.cumsum(masks, axis=-1)
    return (legal_so_far > (turn * 7 + 3) % legal_so_far[..., -1:]).argmax(axis=-1)


def play_on(thing, turns):
    """Play so many turns. Returns a checksum of all that was given out."""
    seen = []
    for turn in range(turns):
        if isinstance(thing, pe.Engine):
            seen += [thing.observe(), thing.action_mask(), thing.hands()]
            seen += thing.step(some_action(thing.action_mask(), turn))
            if turn == turns - 20:
                thing.reset()
        elif isinstance(thing, pe.env):
            if thing.game.phase == "over":
                seen.append(pe.Record.from_game(thing.game).to_json().encode())
                thing.reset()
            look, reward, *_ = thing.last()
            seen += [*look.values(), reward, thing.state(), thing.game.refills()]
            thing.step(some_action(look["action_mask"], turn))
        elif isinstance(thing, gymnasium.Env):
            *step, _ = thing.step(some_action(thing.unwrapped.action_masks(), turn))
            seen += step + [thing.reset()[0] for _ in range(step[2])]
        else:
            seen += thing.step(some_action(thing.action_masks(), turn))[:3]
    as_bytes = (x if isinstance(x, bytes) else np.asarray(x, "<f4").tobytes() for x in seen)
    return f"{zlib.crc32(b''.join(as_bytes)):08x}"


def started(env, **how):
    env.reset(**how)
    return env


def in_mid_game():
    """Each thing, by the name of its file."""
    looks = pe.Engine(3, seed=1).observe()
    opponents = ["tips[keep_sets=off]", "random", "search[worlds=2,playout=random]"]
    things = {
        "engine-numba": pe.Engine(12, "drinking", 1, "numba", reward="win", sip_cost=0.25),
        "engine-numpy": pe.Engine(12, seed=2, backend="numpy", reward="place", **HOUSE),
        "engine-position": started(pe.Engine(3, max_hands=3), seed=3, options=POSITION),
        "engine-worlds": pe.sample_worlds(looks, 3, seed=4),
        "aec-classic": started(pe.env(on_illegal="substitute", target=4), seed=5),
        "aec-drinking": started(pe.env("drinking", "place", backend="numpy", target=4), seed=6),
        "aec-position": started(pe.env(render_mode="ansi", target=7), seed=7, options=POSITION),
        "gymnasium": started(gymnasium.make(ID, opponents=opponents, target=3), seed=8),
        "gymnasium-champion": started(
            gymnasium.make(ID, opponents="champion", rules="drinking", player=2), seed=9
        ),
        "vector": started(gymnasium.make_vec(ID, 9, opponents="random", max_hands=2), seed=10),
        "sb3": started(pe.PresidentVecEnv(9, "greedy", seed=11, reward="place", max_hands=2)),
    }
    for name, thing in things.items():
        play_on(thing, 19 if name.endswith("position") else 110)
    return things


def turns_for(name):
    """Past a match's end, except where a network's rounding could turn a move."""
    return {"gymnasium-champion": 10, "gymnasium": 60}.get(name, 400)


def champions_probabilities(rules):
    engine, champion, found = pe.Engine(8, rules, 12), pe.make_agent("champion", rules), []
    for turn in range(200):
        if turn % 10 == 0:
            found.append(champion.probabilities(engine.observe(), engine.action_mask()))
        engine.step(some_action(engine.action_mask(), turn))
    return np.concatenate(found)


if __name__ == "__main__":
    folder, futures = Path(sys.argv[1]), {}
    folder.mkdir()
    spec = gymnasium.make(ID, opponents="greedy", rules="drinking", players=4).spec
    others = {
        "rules": pe.Rules(**HOUSE),
        "spec": gymnasium.make(ID, rules=pe.Rules(**HOUSE)).spec,
        "unstarted": [pe.env(), gymnasium.make(ID)],
        "result": pe.run_arena(["tips", "greedy"], matches=8),
    }
    things = in_mid_game()
    for name, thing in (things | others).items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(thing))
    futures = {name: play_on(thing, turns_for(name)) for name, thing in things.items()}
    futures["spec"] = play_on(started(gymnasium.make(spec), seed=0), 100)
    (folder / "spec.json").write_text(spec.to_json() + "\n")
    (folder / "futures.json").write_text(json.dumps(futures, indent=2) + "\n")
    odds = {rules: champions_probabilities(rules) for rules in ("classic", "drinking")}
    np.savez_compressed(folder / "champions.npz", **odds)
