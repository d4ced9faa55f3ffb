"""What commit 2cce3b4 added to what can be stored: version 1, pools, every agent, and checkpoints.

`python -m tests.released_agents FOLDER`, run from the repository's root, wrote `samples/pickles-2`.
Like `released.py`, it uses only public names.
"""

import json
import lzma
import pickle
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import gymnasium
import numpy as np

import president_env as pe
from tests.released import play_on, some_action, started

V0, V1 = "president_env:President-v0", "president_env:President-v1"
JOKERS = pe.Rules(players=3, jokers=2, jack_back=True, eights_clear=True, target=3)
SCRIPTS = {"tips[keep_sets=off]": 2, "greedy": 1, "random": 1}
TINY = {"widths": (8,), "tables": 48, "batch": 256, "steps": 1}
TURNS = {"networks": 10, "searches": 0}  # rounding may turn a network's move; searches may improve


def turns_for(name):
    return TURNS.get(name.rpartition("-")[2], 120)


def in_mid_game(folder):
    """Each thing, by the name of its file."""
    own_file = Path(tempfile.gettempdir(), "president-sample", "example.py")
    own_file.parent.mkdir(exist_ok=True)
    shutil.copy("agents/example.py", own_file)
    saved = pe.make_agent(folder / "saved.safetensors")
    networks = {"champion[sample=on]": 1, saved: 1, pe.make_agent(folder / "mixed.safetensors"): 1}
    searches = ["expert[budget=1000]", "search[worlds=2]", "generalist"]
    things = {
        "engine": pe.Engine(9, JOKERS, 1, history=True, skip_forced=True, game_numbers=[4] * 9),
        "aec": started(pe.env(JOKERS, max_cycles=9999), seed=2),
        "gymnasium-pool": started(gymnasium.make(V1, opponents=SCRIPTS, rules=JOKERS), seed=3),
        "vector-pool": started(
            gymnasium.make_vec(V1, 5, opponents=[SCRIPTS, "tips"], rules=JOKERS, history=True),
            seed=4,
        ),
        "sb3-pool": started(pe.PresidentVecEnv(5, SCRIPTS, seed=5, dtype=np.float32, max_hands=2)),
        "gymnasium-file": started(gymnasium.make(V0, opponents=f"{own_file}:Cautious"), seed=6),
        "vector-networks": started(gymnasium.make_vec(V0, 4, opponents=networks), seed=7),
        "gymnasium-searches": started(gymnasium.make(V0, opponents=searches), seed=8),
    }
    for name, thing in things.items():
        if name == "sb3-pool":  # so that tables differ in their pools
            thing.set_opponents({"greedy": 1, "tips": 1}, indices=[1, 3])
        play_on(thing, 19)
    return things


def others():
    """Things that are not played on."""
    import pyspiel

    engine, game = pe.Engine(1, JOKERS, 9), pe.openspiel_game("small")
    engine.step(some_action(engine.action_mask(), 0))
    state = game.new_initial_state()
    while state.is_chance_node() or state.current_player() == 0:
        state.apply_action(state.legal_actions()[-1])
    env = started(pe.env(JOKERS), seed=10)
    while env.game.phase != "over":
        env.step(min(env.game.legal_moves().values()))
    return {
        "rules": JOKERS,
        "spec": gymnasium.make(V1, opponents=SCRIPTS, rules=JOKERS).spec,
        "outcome": engine.outcome,
        "view": pe.read_observation(engine.observe()[0], engine.action_mask()[0], JOKERS),
        "inputs": [pe.network_inputs(history=True), pe.network_inputs(JOKERS)],
        "game": env.game,
        "record": pe.Record.from_game(env.game),
        "arena": pe.run_arena(["tips", "greedy"], JOKERS, 6, on_illegal="substitute"),
        "trial": pe.run_tips_trial(matches=4, fields=["greedy"], target=3),
        "benchmark": pe.read_result(Path(__file__).parent / "samples" / "benchmark-1.json"),
        "exploitability": pe.exploitability("tips"),
        "openspiel": [state, pyspiel.serialize_game_and_state(game, state), str(state)],
    }


def write_checkpoints(folder):
    """One of each kind that had no sample, each with what its trainer needs to go on."""
    runs = {
        "mixed": {"rules": "mixed", "self_play": True},
        "pool": {"rules": JOKERS, "opponents": SCRIPTS},
    }
    for name, how in runs.items():
        with tempfile.TemporaryDirectory() as run:
            pe.train(run, **how, **TINY, optimizer="adam")
            shutil.copy(Path(run, "checkpoint.safetensors"), folder / f"{name}.safetensors")
    weight = np.random.default_rng(0).normal(size=(53, 270))
    pe.save_agent(folder / "saved.safetensors", [(weight / 10, np.zeros(53))])


def probabilities(path):
    agent = pe.make_agent(path)
    engine = pe.Engine(8, agent.rules, 11, version=agent.version)
    for turn in range(12):
        engine.step(some_action(engine.action_mask(), turn))
    return agent.probabilities(engine.observe(), engine.action_mask())


def position(thing):
    """A checksum of the cards at a one-seat table."""
    return f"{zlib.crc32(str(thing.unwrapped.game.hands()).encode()):08x}"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    write_checkpoints(folder)
    things, rest = in_mid_game(folder), others()
    for name, thing in (things | {"others": rest}).items():
        (folder / f"{name}.pickle.xz").write_bytes(lzma.compress(pickle.dumps(thing)))
    futures = {"searches-position": position(things["gymnasium-searches"])}
    futures |= {name: play_on(thing, turns_for(name)) for name, thing in things.items()}
    spec = gymnasium.make(V1, opponents=SCRIPTS, jokers=1, target=3).spec
    futures["spec"] = play_on(started(gymnasium.make(spec), seed=0), 100)
    (folder / "spec.json").write_text(spec.to_json() + "\n")
    (folder / "arena.json").write_text(rest["arena"].to_json() + "\n")
    (folder / "futures.json").write_text(json.dumps(futures, indent=2) + "\n")
    found = {path.stem: probabilities(path) for path in folder.glob("*.safetensors")}
    np.savez_compressed(folder / "probabilities.npz", **found)
